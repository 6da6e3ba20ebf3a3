"""Writes the reference pages from the code: `make references`. A test checks that they are current."""

import json

import click

from pmb_lsp.cli import command_line
from pmb_lsp.lsp.commands import COMMANDS
from pmb_lsp.mcp.server import LISTING
from pmb_lsp.workspace.settings import ADVANCED, SETTINGS
from tests.support.machine import REPOSITORY

FOLDER = REPOSITORY / "docs" / "reference"
_NOTICE = "<!-- Written by `make references`. Change the code, not this page. -->"


def settings():
    def table(keys):
        rows = (
            f"| `{key}` | `{json.dumps(SETTINGS[key].default)}` | {SETTINGS[key].metadata['meaning']} |"
            for key in keys
        )
        return ["| Key | Default | Meaning |", "|---|---|---|", *rows]

    common = [key for key in SETTINGS if key not in ADVANCED]
    return [
        "# Settings",
        "",
        "Change them with [`config`](../command-line.md#settings).",
        "",
        *table(common),
        "",
        "## Advanced",
        "",
        *table(ADVANCED),
    ]


def commands():
    root = click.Context(command_line, None, "pmb-lsp", terminal_width=100, **command_line.context_settings)
    lines = ["# Commands"]
    for name in command_line.list_commands(root):
        command = command_line.get_command(root, name)
        lines += ["", f"## {name}", "", "```", command.get_help(click.Context(command, root, name)), "```"]
    return lines


def protocols():
    lines = ["# Tools and editor commands", "", "## MCP", "", "| Tool | As agents are told |", "|---|---|"]
    for tool in LISTING:
        arguments = (
            f"{name}={json.dumps(schema['default'])}" if "default" in schema else name
            for name, schema in tool.input_schema["properties"].items()
        )
        lines.append(f"| `{tool.name}({', '.join(arguments)})` | {tool.description} |")
    return [*lines, "", "## LSP", "", *(f"- `{name}`" for name in sorted(COMMANDS))]


def pages():
    return {
        FOLDER / f"{page.__name__}.md": "\n".join([_NOTICE, *page(), ""])
        for page in (settings, commands, protocols)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8")
