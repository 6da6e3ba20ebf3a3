"""The `export` command."""

import os
import shlex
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
_FORMATS = ["json", "markdown", "rules"]


@command()
@click.option("--format", "form", type=click.Choice(_FORMATS), default="json", show_default=True)
@click.option(
    "--out", type=click.Path(allow_dash=True, path_type=Path), help="The file, or the vault's folder."
)
@click.option("--check", is_flag=True, help="With rules: write nothing, and exit 1 if the block is stale.")
def export(form: str, out: Path | None, check: bool, workspace: Path) -> None:
    """Write the memory out: as JSON, as an Obsidian vault, or into a rules file.

    JSON holds everything, and goes to stdout. A vault holds the live memories and the code's structure, and
    goes to .agent-memory/ in the repository; a page that you edited there is never overwritten.
    `pmb-lsp import` reads both.

    The rules format keeps the shared lessons in a marked block of a file such as AGENTS.md, for agents
    without pmb-lsp. The rest of that file stays as it is.

    Examples:
      pmb-lsp export --out ~/memory.json
      pmb-lsp export --format markdown --out ~/notes/shop
      pmb-lsp export --format rules --out AGENTS.md
    """
    if form == "rules":
        if out is None or out == Path("-"):
            raise click.UsageError(
                "name the rules file, as in: pmb-lsp export --format rules --out AGENTS.md"
            )
        _export_rules(out.expanduser(), check, workspace)
        return
    if check:
        raise click.UsageError("--check goes with --format rules")
    if out:
        _refuse_a_rules_file(out, form)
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


def _refuse_a_rules_file(out: Path, form: str) -> None:
    """A vault would make a folder of that name, and JSON would replace the file."""
    from pmb_lsp.exchange.rules_files.finding import governed_folder

    is_markdown = form == "markdown" and out.suffix.lower() in (".md", ".mdc", ".markdown")
    if (is_markdown or governed_folder(out.as_posix()) is not None) and not out.expanduser().is_dir():
        what = "a vault, which is a folder" if form == "markdown" else "JSON, in place of the whole file"
        raise click.UsageError(
            f"--format {form} writes {what}. To put the shared lessons into {out.name}: {_rules_command(out)}"
        )


def _rules_command(file: Path) -> str:
    return f"pmb-lsp export --format rules --out {shlex.quote(str(file))}"


def _export_rules(file: Path, check: bool, workspace: Path) -> None:
    from pmb_lsp.code.anchors.written import require_inside
    from pmb_lsp.exchange.rules_files.export import plan_export, shared_lessons, write_export
    from pmb_lsp.exchange.shared_files import FOLDER

    root = find_checkout(workspace).root
    if Path(os.path.realpath(file)).is_relative_to(root / FOLDER):
        raise click.UsageError(f"{FOLDER} holds the lessons themselves; give a rules file, such as AGENTS.md")
    lessons = shared_lessons(root, require_inside)
    plan = plan_export(file, lessons)
    if is_written := not (check or plan.is_current):
        write_export(file, plan)
    removed = [{"line": number, "text": text} for number, text in plan.removed]
    listed = {"lessons": plan.listed, "stated_outside": plan.stated_outside, "removed": removed}
    report({"path": str(file.absolute()), "was_current": plan.is_current, "written": is_written, **listed})
    if plan.is_current:
        say(f"The block in {file} is up to date, with {count(plan.listed, 'lesson')}.")
    elif is_written:
        say(f"Wrote {count(plan.listed, 'lesson')} into the block in {file}; commit that to pass them on.")
    else:
        fault = f"The block in {file} is out of date" if plan.had_block else f"{file} has no block of lessons"
        say(f"{fault}. To write it: {_rules_command(file)}")
    if plan.stated_outside:
        say(f"Left out {count(plan.stated_outside, 'lesson')} that the file already states.")
    if not lessons:
        say("No lesson is shared: `pmb-lsp share ID` shares one.")
    if plan.removed:
        warn(f"No shared file has these lines of the block, so they {'would go' if check else 'are gone'}:")
        warn("\n".join(f"  {number}: {text}" for number, text in plan.removed))
        warn(f"If one was edited by hand, put it outside the block, or in {FOLDER}.")
    if check and not plan.is_current:
        raise click.exceptions.Exit(1)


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
