"""The `pmb-lsp` command. Wiring only; what is slow to import is imported where it is used."""

import io
import os
import sys
from importlib import import_module

import click

from pmb_lsp import __version__
from pmb_lsp.domain.errors import PmbError, SupersededError
from pmb_lsp.domain.text import printable
from pmb_lsp.workspace.logs import log_to_stderr

# Each command's module is imported only when it is run. Its function has its name, unless one is given.
_SECTIONS = {
    "Set up": {
        "setup": "wiring",
        "connect": "wiring",
        "disconnect": "wiring",
        "shell-init": "shell",
        "import": "imports:import_path",
    },
    "Remember and find": {
        "remember": "revisions",
        "recall": "memories",
        "list": "memories:list_memories",
        "show": "memories",
        "history": "memories",
        "search-history": "memories",
        "handoff": "memories",
        "told": "memories",
    },
    "Review and revise": {
        "review": "memories",
        "edit": "revisions",
        "confirm": "revisions",
        "accept": "revisions",
        "undo": "revisions",
        "forget": "revisions",
        "forget-auto": "revisions",
        "restore": "revisions",
        "delete": "revisions",
        "redact": "secrets",
        "pin": "revisions",
    },
    "Browse, move and share": {
        "dashboard": "dashboard",
        "duplicates": "duplicates",
        "export": "exports",
        "share": "team",
        "token": "team",
        "host": "team",
    },
    "Code": {"outline": "code", "graph": "code"},
    "Evidence": {"run": "checks", "impact": "evidence", "trial": "evidence"},
    "Upkeep": {
        "status": "engine",
        "warmup": "engine",
        "reindex": "engine",
        "stop": "engine",
        "backup": "backups",
        "restore-backup": "backups",
        "config": "config",
        "doctor": "doctor",
    },
    "Run by editors, agents and scripts": {
        "serve": "servers",
        "mcp": "servers",
        "hook": "hook",
        "pick": "picker",
        "classify": "checks",
    },
}
_COMMANDS = {name: place for commands in _SECTIONS.values() for name, place in commands.items()}


def _load(name: str) -> click.Command:
    module, _, function = _COMMANDS[name].partition(":")
    command: click.Command = getattr(
        import_module(f"pmb_lsp.cli.{module}"), function or name.replace("-", "_")
    )
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:14}", _load(name).get_short_help_str(70)) for name in names])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (PmbError, OSError) as error:
            if isinstance(error, SupersededError) and error.program:
                raise
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="pmb-lsp", message="%(prog)s %(version)s")
def command_line() -> None:
    """A memory for coding agents that lives in your editor and shows whether it helps.

    \b
    Examples:
      pmb-lsp remember "Never use float for money" --at shop/money.py::to_cents
      pmb-lsp recall "how do we round prices"
      pmb-lsp run -- pytest -q
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every character
    log_to_stderr()
    try:
        # On Windows, click would expand an anchor's glob and a rule's $NAME, even in quotes.
        command_line(prog_name="pmb-lsp", windows_expand_args=False)
    except SupersededError as error:
        command = [*(error.program or ()), *sys.argv[1:]]
        if os.name == "nt":  # there, exec returns to the shell at once
            import subprocess

            sys.exit(subprocess.call(command))
        os.execv(command[0], command)
