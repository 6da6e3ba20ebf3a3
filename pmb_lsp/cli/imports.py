"""The `import` command."""

from functools import partial
from pathlib import Path

import click

from pmb_lsp.agents import transcript_homes
from pmb_lsp.cli.common import command, engine_api, one_line, report, say, wait_for, warn
from pmb_lsp.contract.transfer import FoundSources, ImportReport, ImportStep, MemoryPreview, TransferApi
from pmb_lsp.domain.text import count

_NAMED = 20


@command("import")
@click.argument("path", required=False, type=click.Path(exists=True, resolve_path=True))
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
def import_path(path: str | None, dry_run: bool, workspace: Path) -> None:
    """Import memories, past conversations, rules files or reviews.

    PATH is a file or a folder, whose format is recognised: an export, vault or store of pmb-lsp, a store or
    export of pmb-ai, a Markdown or text list, a transcript, a rules file, or pull-request reviews.

    Without PATH: this repository's conversations with Claude Code, Codex, Gemini CLI and opencode, and its
    rules files. A second run adds only what is new.

    Examples:
      pmb-lsp import --dry-run
      pmb-lsp import ~/.pmb
      pmb-lsp import ~/memory.json
    """
    transfer = engine_api(workspace).transfer
    found = transfer.find_imports(path=path, homes=transcript_homes(), only_changed=False)
    done = run_import(transfer, found, dry_run=dry_run)
    show_import(found, done, dry_run=dry_run)
    for notice in done["preview"]["notices"] if done["preview"] else found["notices"]:
        warn(notice)
    if done["report"]["problems"]:
        raise SystemExit(1)


def run_import(transfer: TransferApi, found: FoundSources, *, dry_run: bool = False) -> ImportStep:
    step = partial(transfer.import_step, sources=found["sources"], dry_run=dry_run)
    return wait_for("Importing", " items", lambda last: step(last=last))


def show_import(found: FoundSources, done: ImportStep, *, dry_run: bool = False) -> None:
    imported = report(done["report"])
    if not found["sources"]:
        say("Found no conversations or rules files of this repository.")
    elif not (preview := done["preview"]):
        say(f"Found {found['summary']}.")
        _show_lessons(imported, done["summary"], dry_run)
    elif preview["found"] or not imported["problems"]:
        say(f"Found {count(preview['found'], 'memory', 'memories')} in {found['summary']}.")
        _show_memories(imported, preview, dry_run)
    for problem in done["report"]["problems"]:
        warn(problem)


def _show_lessons(done: ImportReport, summary: str, dry_run: bool) -> None:
    _list_lessons(done)
    if done["lessons"] or done["messages"]:
        say(f"{'Would import' if dry_run else 'Imported'} {summary}.")
    elif not (done["retired"] or done["mended"]):
        say("Nothing new.")
    if done["mended"]:
        lessons = count(len(done["mended"]), "lesson")
        say(f"{'Would update' if dry_run else 'Updated'} {lessons} from their rules files.")
    if done["retired"]:
        rules = count(len(done["retired"]), "rule")
        say(f"{'Would retire' if dry_run else 'Retired'} {rules} that no rules file holds any more.")
    if done["proposals"]:
        rules = count(len(done["proposals"]), "rule")
        left = "Would leave" if dry_run else "Left"
        say(f"{left} {rules} from outside the project as proposals, for `pmb-lsp review`.")
    if done["skipped"]:
        say(f"Skipped {count(done['skipped'], 'torn, unknown or non-JSON line')}.")
    if done["messages"] and not dry_run:
        say("`pmb-lsp audit` shows how often your lessons were kept in those conversations.")
    if done["lessons"] and not dry_run:
        say("`pmb-lsp forget ID` takes a lesson back for good.")


def _list_lessons(done: ImportReport) -> None:
    by_sign = {"+": done["lessons"], "?": done["proposals"], "~": done["mended"], "-": done["retired"]}
    for sign, lessons in by_sign.items():
        for lesson in lessons:
            traits = [Path(lesson["path"]).name, lesson["author"], lesson["anchor"]]
            say(f"{sign} {lesson['id'] + '  ' if lesson['id'] else ''}{' · '.join(filter(None, traits))}")
            say(one_line(lesson["content"], 4, lesson["heading"]))


def _show_memories(done: ImportReport, preview: MemoryPreview, dry_run: bool) -> None:
    if preview["teammate"]:
        own_name = preview["own_name"] or "not set"
        say(f"It was made by {preview['teammate']}, and your git name is {own_name}.")
    say(*(one_line(change, 0) for change in preview["changes"]))
    if more := done["added"] + done["updated"] - len(preview["changes"]):
        say(f"  and {more:,} more")
    say(_totals(done, dry_run))
    if left_out := done["left_out"]:
        say(f"Left out {len(left_out):,}:")
        say(*(f"  {each['id']}  {each['why']}" for each in left_out[:_NAMED]))
    if preview["is_unsigned"]:
        say(f"It does not say who made it, so it {'would be' if dry_run else 'was'} taken as your own.")
    if user_wide := preview["user_wide"]:
        memories = count(len(user_wide), "user-wide memory", "user-wide memories")
        say(f"That includes {memories}, for all your projects. To forget any that is someone else's:")
        say(*(one_line(f"pmb-lsp forget {memory_id}  # {text}", 0) for memory_id, text in user_wide.items()))
    if preview["lost_marks"]:
        say("Its follow marks were left out: only a person can import evidence.")


def _totals(done: ImportReport, dry_run: bool) -> str:
    news = [
        done["added"] and count(done["added"], "new memory", "new memories"),
        done["updated"] and f"changes to {count(done['updated'], 'memory', 'memories')}",
        done["evidence"] and count(done["evidence"], "record of evidence", "records of evidence"),
        done["messages"] and count(done["messages"], "message"),
    ]
    said = ", ".join(each for each in news if each)
    known = f" {done['unchanged']:,} already here." if done["unchanged"] else ""
    return (f"{'Would import' if dry_run else 'Imported'} {said}." if said else "Nothing new.") + known
