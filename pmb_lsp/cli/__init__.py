"""The `pmb-lsp` command. Wiring only; what is slow to import is imported where it is used."""

import os
import sys
from importlib import import_module

import click

from pmb_lsp import __version__
from pmb_lsp.domain.errors import PmbError, SupersededError
from pmb_lsp.domain.text import printable
from pmb_lsp.workspace.logs import log_to_stderr

# The commands of each section of the help, by their modules. A module is imported only when it is needed.
_SECTIONS = {
    "Set up": {"wiring": "setup connect disconnect", "shell": "shell-init", "imports": "import"},
    "Remember and find": {
        "revisions": "remember",
        "memories": "recall list show history search-history handoff told",
    },
    "Review and revise": {
        "memories": "review",
        "revisions": "edit confirm accept undo forget forget-auto restore delete redact pin",
    },
    "Browse, move and share": {
        "dashboard": "dashboard",
        "duplicates": "duplicates",
        "exports": "export",
        "team": "share token host",
    },
    "Code": {"diff_check": "check", "code": "outline graph"},
    "Evidence": {"checks": "run", "audit": "audit", "evidence": "impact trial"},
    "Upkeep": {
        "engine": "status warmup reindex stop",
        "backups": "backup restore-backup",
        "config": "config",
        "doctor": "doctor",
    },
    "Run by editors, agents and scripts": {
        "servers": "serve mcp",
        "hook": "hook",
        "picker": "pick",
        "checks": "classify",
    },
}
_MODULES = {name: module for each in _SECTIONS.values() for module in each for name in each[module].split()}


def _load(name: str) -> click.Command:
    members = vars(import_module(f"pmb_lsp.cli.{_MODULES[name]}")).values()
    return next(each for each in members if isinstance(each, click.Command) and each.name == name)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            names = " ".join(section.values()).split()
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
