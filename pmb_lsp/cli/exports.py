"""The `export` command."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, progress_bar, report, say, store_of, wait_for, warn
from pmb_lsp.contract.transfer import VaultReport
from pmb_lsp.domain.text import count
from pmb_lsp.workspace.checkout import find_checkout, git_name
from pmb_lsp.workspace.settings import saved_settings
from pmb_lsp.workspace.settings_transfer import settings_to_export

_DEFAULT_VAULT = ".agent-memory"
_NAMED = 20


@command()
@click.option("--format", "form", type=click.Choice(["json", "markdown"]), default="json", show_default=True)
@click.option(
    "--out", type=click.Path(allow_dash=True, path_type=Path), help="The file, or the vault's folder."
)
def export(form: str, out: Path | None, workspace: Path) -> None:
    """Write the memory out, as JSON or as an Obsidian vault.

    JSON holds everything, and goes to stdout. A vault holds the live memories and the code's structure, and
    goes to .agent-memory/ in the repository; a page that you edited there is never overwritten.
    `pmb-lsp import` reads both.

    Examples:
      pmb-lsp export --out ~/memory.json
      pmb-lsp export --format markdown --out ~/notes/shop
    """
    if form == "markdown":
        if out == Path("-"):
            raise click.UsageError("a vault is a folder, so it cannot go to stdout")
        _export_vault(str(out.expanduser().absolute()) if out else _DEFAULT_VAULT, workspace)
        return
    from pmb_lsp.exchange.archive.files import export_lines

    # Straight from the files: that is one moment's state, needs no lock, and works when no engine will start.
    checkout = find_checkout(workspace)
    store = store_of(checkout)
    databases = [path for path in (store.database, store.user_database) if path.exists()]
    settings = saved_settings(store)
    for problem in settings.problems:
        warn(f"Warning: {problem}")
    with progress_bar("Exporting", " memories") as show:
        lines = export_lines(databases, git_name(checkout), settings_to_export(settings), show)
        if out is None or out == Path("-"):
            sys.stdout.writelines(lines)
            return
        file = _write_whole(out.expanduser(), lines)
    report({"path": str(file)}, f"Exported to {file}.")


def _write_whole(path: Path, lines: Iterable[str]) -> Path:
    """An earlier export stays until this one is complete."""
    if path.is_dir():
        raise click.UsageError(f"{path} is a folder; a JSON export needs a file's name")
    if path.exists() and not path.is_file():  # such as a pipe
        with path.open("w", encoding="ascii") as stream:
            stream.writelines(lines)
        return path
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".pmb-lsp.{os.getpid()}.draft")
    try:
        draft.touch(mode=0o600)
        with draft.open("w", encoding="ascii", newline="") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        return draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _export_vault(folder: str, workspace: Path) -> None:
    write = partial(engine_api(workspace).transfer.write_vault, folder=folder)
    done: VaultReport = wait_for("Resolving calls", " files", lambda last: write(part="code", begin=not last))
    done = wait_for("Writing pages", " pages", lambda last: write(part="memories", begin=not last))
    path, pages, kept = done["folder"], done["pages"], done["kept"]
    report({"path": path, "pages": pages, "kept": kept})
    say(f"{path} has {count(pages, 'page')}. Start at Index.md.")
    if kept:
        say(f"Left {count(len(kept), 'page')} alone, as edited there or unknown here:")
        say(*(f"  {page}" for page in kept[:_NAMED]))
        say(f"`pmb-lsp import {path}` takes them in. Delete one to have it written anew.")
