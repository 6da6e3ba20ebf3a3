"""The `import` command."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.agents.shells import author_of_shell
from pmb_lsp.cli.common import engine_api, json_option, one_line, progress_bar, report, warn, workspace_option
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.transcripts import (
    ImportedLesson,
    ImportReport,
    ImportSource,
    describe_report,
    describe_sources,
    find_imports,
    run_import,
)
from pmb_lsp.domain.text import count
from pmb_lsp.workspace.checkout import find_checkout, git_name
from pmb_lsp.workspace.earlier_settings import bring_settings
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.offers import withdraw_offer
from pmb_lsp.workspace.registry import StoreFolder, open_store


@click.command("import")
@click.argument("path", required=False, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
@workspace_option
@json_option
def import_path(path: Path | None, dry_run: bool, workspace: Path, as_json: bool) -> None:
    """Import memories, past conversations, rules files or reviews.

    PATH is a file or a folder, whose format is recognised: an export, vault or store of pmb-lsp, a store or
    export of pmb-ai, a Markdown or text list, a transcript, a rules file, or pull-request reviews.

    Without PATH: this repository's conversations with Claude Code, Codex, Gemini CLI and opencode, and its
    rules files. A second run adds only what is new.

    \b
    Examples:
      pmb-lsp import --dry-run
      pmb-lsp import ~/.pmb
      pmb-lsp import ~/memory.json
    """
    from pmb_lsp.cli.memory_import import import_haul
    from pmb_lsp.exchange.hauls import read_haul
    from pmb_lsp.exchange.stores import is_peer_store_of, peer_databases

    api, checkout = engine_api(workspace), find_checkout(workspace)

    def editing_agent(file: Path) -> str | None:
        return api.transfer.editing_agent(path=str(file))

    if path and (haul := read_haul(path, checkout, author_of_shell(os.environ), editing_agent)):
        problems = import_haul(api.transfer, haul, path, git_name(checkout), dry_run=dry_run, as_json=as_json)
        if haul.source == "store":
            store = open_store(home_folder(), checkout)
            earlier = StoreFolder(path if path.is_dir() else path.parent)
            for news in bring_settings(earlier, store, checkout, dry_run=dry_run):
                warn(news)
            if not dry_run:
                withdraw_offer(str(store.path))
    else:
        sources = find_imports(api.history, path)
        problems = import_sources(api, sources, dry_run=dry_run, as_json=as_json)["problems"]
    for database in () if path else peer_databases(Path.home() / ".pmb"):
        if is_peer_store_of(database, checkout):
            warn(f"pmb-ai has a memory of this repository too: `pmb-lsp import {database.parent}` takes it.")
    if problems:
        raise SystemExit(1)


def import_sources(
    api: Api, sources: list[ImportSource], *, dry_run: bool = False, as_json: bool = False
) -> ImportReport:
    def describe(done: ImportReport) -> Iterator[str]:
        if not sources:
            yield "Found no conversations or rules files of this repository."
            return
        yield f"Found {describe_sources(sources)}."
        yield from _listed("+", done["lessons"])
        yield from _listed("?", done["proposals"])
        yield from _listed("~", done["mended"])
        yield from _listed("-", done["retired"])
        if done["lessons"] or done["messages"]:
            yield f"{'Would import' if dry_run else 'Imported'} {describe_report(done)}."
        elif not (done["retired"] or done["mended"]):
            yield "Nothing new."
        yield from _followed(done, dry_run)
        if done["proposals"]:
            rules = count(len(done["proposals"]), "rule")
            left = "Would leave" if dry_run else "Left"
            yield f"{left} {rules} from outside the project as proposals, for `pmb-lsp review`."
        if done["skipped"]:
            yield f"Skipped {count(done['skipped'], 'torn, unknown or non-JSON line')}."
        if done["lessons"] and not dry_run:
            yield "`pmb-lsp forget ID` takes a lesson back for good."

    with progress_bar("Importing", " sources") as show:
        done = run_import(api.history, sources, show, dry_run=dry_run)
    report(done, as_json, describe)
    for problem in done["problems"]:
        warn(problem)
    return done


def _followed(done: ImportReport, dry_run: bool) -> Iterator[str]:
    if done["mended"]:
        lessons = count(len(done["mended"]), "lesson")
        yield f"{'Would mend' if dry_run else 'Mended'} the headings of {lessons}."
    if done["retired"]:
        rules = count(len(done["retired"]), "rule")
        yield f"{'Would retire' if dry_run else 'Retired'} {rules} that no rules file holds any more."


def _listed(sign: str, lessons: list[ImportedLesson]) -> Iterator[str]:
    for lesson in lessons:
        traits = [Path(lesson["path"]).name, lesson["author"], lesson["anchor"]]
        yield f"{sign} {lesson['id'] + '  ' if lesson['id'] else ''}{' · '.join(filter(None, traits))}"
        yield one_line(lesson["content"], 4)
