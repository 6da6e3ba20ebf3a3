"""Commands about what happened before: importing it, and searching it."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api, json_option, one_line, progress_bar, report, warn, workspace_option
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import format_moment
from pmb_lsp.rpc.api import Api
from pmb_lsp.rpc.history import (
    ImportedLesson,
    ImportReport,
    ImportSource,
    PassageView,
    describe_report,
    describe_sources,
    find_imports,
    run_import,
)


@click.command("import")
@click.argument("path", required=False, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
@workspace_option
@json_option
def import_path(path: Path | None, dry_run: bool, workspace: Path, as_json: bool) -> None:
    """Import past conversations, rules files or pull-request reviews.

    Without PATH: this repository's conversations with Claude Code, Codex, Gemini CLI and opencode, and its
    rules files. PATH is a file or a folder, whose format is recognised. A second run adds only what is new.

    \b
    Examples:
      pmb-lsp import --dry-run
      gh api --paginate 'repos/{owner}/{repo}/pulls/comments' > ~/reviews.json
      pmb-lsp import ~/reviews.json
    """
    api = engine_api(workspace)
    if import_sources(api, find_imports(api.history, path), dry_run=dry_run, as_json=as_json)["problems"]:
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
        yield from _listed("-", done["retired"])
        if done["lessons"] or done["messages"]:
            yield f"{'Would import' if dry_run else 'Imported'} {describe_report(done)}."
        elif not done["retired"]:
            yield "Nothing new."
        if done["retired"]:
            rules = count(len(done["retired"]), "rule")
            yield f"{'Would retire' if dry_run else 'Retired'} {rules} that no rules file holds any more."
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


@click.command()
@click.argument("query")
@workspace_option
@json_option
def search_history(query: str, workspace: Path, as_json: bool) -> None:
    """Search past conversations and the repository's Markdown.

    Conversations are those that `pmb-lsp import` has read.

    \b
    Example:
      pmb-lsp search-history "why did we drop redis"
    """

    def describe(found: dict[str, list[PassageView]]) -> Iterator[str]:
        for passage in found["results"]:
            if "line" in passage:
                yield f"{passage['path']}:{passage['line']}"
            else:
                when = format_moment(passage["timestamp"])
                yield f"{when} · {passage['speaker']} · {passage['agent']} {passage['conversation']}"
            yield textwrap.fill(
                " ".join(passage["content"].split()), 100, initial_indent="  ", subsequent_indent="  "
            )
        if not found["results"]:
            yield "Nothing matches."

    report({"results": engine_api(workspace).history.search_history(query=query)}, as_json, describe)


def _listed(sign: str, lessons: list[ImportedLesson]) -> Iterator[str]:
    for lesson in lessons:
        traits = [Path(lesson["path"]).name, lesson["author"], lesson["anchor"]]
        yield f"{sign} {lesson['id'] + '  ' if lesson['id'] else ''}{' · '.join(filter(None, traits))}"
        yield one_line(lesson["content"], 4)
