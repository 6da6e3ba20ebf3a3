"""Commands that run and read checks."""

import shlex
import sys
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api, warn, workspace_option
from pmb_lsp.domain.errors import PmbError


@click.command(context_settings={"allow_interspersed_args": False})
@workspace_option
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(command: tuple[str, ...], workspace: Path) -> None:
    """Run a test, build or lint command, and record how it went.

    The command runs in the workspace folder. Its output and exit code pass through unchanged.
    Nothing is stored about a command that is not a known check.

    \b
    Example:
      pmb-lsp run -- pytest -q
    """
    from pmb_lsp.outcomes.classify import classify
    from pmb_lsp.outcomes.passthrough import run_and_watch

    exit_code, output = run_and_watch(command, workspace)
    line = shlex.join(command)
    try:
        if classify(line, exit_code, output):
            engine_api(workspace).evidence.report_command(
                command=line, cwd=str(workspace), exit_code=exit_code, output=output, source="run"
            )
        elif sys.stderr.isatty():
            warn("pmb-lsp: not recorded, as this is not a known test, build or lint command")
    except (PmbError, OSError) as error:
        warn(f"pmb-lsp: the outcome was not recorded: {error}")
    sys.exit(exit_code)
