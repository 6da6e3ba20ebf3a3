"""The help of `check`, and its messages for bad usage. A plain call does without click."""

import sys
from pathlib import Path

import click

from pmb_lsp.check.process import FORMAT_NAMES, run


@click.command()
@click.option("--staged", is_flag=True, help="Check what is staged, as a pre-commit hook does.")
@click.option("--base", metavar="REF", help="Check all that has changed since this branch parted from REF.")
@click.option("--format", "format_", type=click.Choice(FORMAT_NAMES), default="text", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="A folder of the repository (default: this one).",
)
def check(staged: bool, base: str | None, format_: str, as_json: bool, workspace: Path) -> None:
    """Apply the shared rules to the changes in the working tree.

    It applies patterns, never_write and also_change from the files in .pmb-lsp/lessons, and needs no engine
    or memory. It exits with 1 if a rule is broken, and with 2 on an error.

    \b
    Examples:
      pmb-lsp check --staged
      pmb-lsp check --base origin/main --format github
    """
    sys.exit(run(workspace, staged, base, "json" if as_json else format_))
