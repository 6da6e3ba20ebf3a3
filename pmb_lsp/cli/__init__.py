"""The `pmb-lsp` command. Wiring only; what is slow to import is imported where it is used."""

import io
import sys

import click

from pmb_lsp import __version__
from pmb_lsp.cli import code, config, correcting, doctor, engine, evidence, reading, servers
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import printable
from pmb_lsp.workspace.logs import log_to_stderr

_SECTIONS = {
    "Remember and find": [
        correcting.remember,
        reading.recall,
        reading.list_memories,
        reading.show,
        reading.history,
    ],
    "Correct": [
        reading.review,
        correcting.edit,
        correcting.confirm,
        correcting.forget,
        correcting.restore,
        correcting.pin,
    ],
    "Code": [code.outline, code.graph],
    "Evidence": [evidence.run, evidence.impact],
    "Servers": [servers.serve, servers.mcp],
    "Upkeep": [engine.status, engine.warmup, engine.reindex, engine.stop, config.config, doctor.doctor],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:8}", each.get_short_help_str(70)) for each in commands])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (PmbError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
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
    command_line(prog_name="pmb-lsp")
