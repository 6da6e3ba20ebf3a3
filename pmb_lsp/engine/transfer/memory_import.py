"""Imports a source of whole memories: an export, a store, a vault, pmb-ai's memory or a list."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ulid import ULID

from pmb_lsp.contract.transfer import ImportedLesson, MemoryPreview
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError, UnavailableError
from pmb_lsp.domain.memory import GOAL_KINDS, LESSON_KINDS, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.agent_writes import editing_agent
from pmb_lsp.engine.rules_files.sync import keep_without_files
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.steps import Steps
from pmb_lsp.engine.transfer.memories import Taken, take_memories
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.engine.transfer.shared_lessons import Source, other_signer
from pmb_lsp.exchange.archive.memories import new_record
from pmb_lsp.exchange.archive.translation import Translation, chunks, credit_to_teammate, memory_chunks
from pmb_lsp.exchange.records import Format, ImportBatch, Part, Record, Sections
from pmb_lsp.exchange.rules_files.authors import Authors
from pmb_lsp.recall.words import terms
from pmb_lsp.store.inbound import Inbound
from pmb_lsp.store.shares import Link
from pmb_lsp.workspace.checkout import git_name
from pmb_lsp.workspace.offers import withdraw_offer
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings_transfer import bring_settings, take_exported_settings

_PREVIEWED = 20

Writer = Callable[[Record], int]  # it says how much of the record was new


class _DryRunError(Exception):
    """Rolls a dry run back."""


def import_memories(run: ImportRun, format_: Format, part: Part) -> Steps:
    """The report is filled in at the end, so an engine that takes over starts this source again."""
    request, report, name = run.request, run.report, format_.name
    by_agent, own_name = is_agent(request.author), git_name(request.checkout)
    if by_agent and name in ("export", "store"):
        raise RefusedError(
            f"{part.path} says what people wrote and decided, so an agent cannot import it; "
            "ask the user to run this in their own terminal"
        )
    try:
        batch = format_.read(part)
    except OSError as error:
        raise UnavailableError(f"cannot read {error.filename or part.path}: {error.strerror}") from error
    memories = batch.sections.get("memories") or _listed_memories(run, batch, part.path)
    sections = ({} if by_agent else batch.sections) | {"memories": memories}
    teammate = "" if batch.made_by.casefold() == own_name.casefold() else batch.made_by
    sections, private = credit_to_teammate(sections, teammate) if teammate else (sections, [])

    notices = _take_settings(run, batch, own_name)  # first, so that its patterns redact what follows
    taken: list[Taken] = []
    new = Counter[str]()
    is_whole, links = name in ("export", "store"), _links_in(batch.sections)
    signer = (
        other_signer(request.engine, memories, links, own_name) if is_whole and not batch.made_by else None
    )
    is_mine = is_whole and not (teammate or signer)
    source = Source({each["id"] for each in sections["memories"]}, links, is_mine, is_whole and not is_mine)
    yield from _store(run, sections, source, taken, new, is_one_store=is_whole or name == "vault")

    outcomes = Counter(each.outcome for each in taken)
    added = [each.record for each in taken if each.outcome == "added"]
    if not run.dry_run:
        keep_without_files(request, {path for each in added if (path := each["details"].get("rules_file"))})
    is_unsigned = name in ("export", "vault") and not batch.made_by
    unsigned = added if is_unsigned else []
    user_wide = {each["id"]: redact(each["content"]) for each in unsigned if each["scope"] == "user"}
    report["format"], report["problems"], report["taken_as_own"] = name, batch.problems, list(user_wide)
    report["added"], report["updated"] = outcomes["added"], outcomes["updated"]
    report["unchanged"], report["sources"] = outcomes["unchanged"], 1
    report["messages"], report["evidence"] = new["transcripts"], new["conversations"] + new["checks"]
    report["lessons"] = [_lesson(run, each, part.path) for each in added if each["kind"] in LESSON_KINDS]
    report["left_out"] = [{"id": each.id, "why": each.why} for each in taken if each.why]
    report["left_out"] += [{"id": each, "why": f"it is a user-wide memory of {teammate}"} for each in private]
    changed = [each for each in taken if each.outcome in ("added", "updated")]
    run.preview = MemoryPreview(
        found=len(taken),
        teammate=teammate,
        own_name=own_name,
        changes=[_change_line(each) for each in changed[:_PREVIEWED]],
        is_unsigned=bool(user_wide or (unsigned and name == "export")),
        user_wide=user_wide,
        lost_marks=by_agent and bool(batch.sections.get("conversations")),
        notices=_adopt_settings(run, part.path) if name == "store" else notices,
    )
    if signer:
        cause = f"The files of the lessons that it shared are by {signer}, and your git name is {own_name}"
        run.preview["notices"].append(f"{cause}, so it changes no shared lesson here.")


def _listed_memories(run: ImportRun, batch: ImportBatch, file: Path) -> list[Record]:
    if not batch.items:
        return []
    authors = Authors(file, run.request.author, editing_agent(run.request.engine, file))
    now, records = time.time(), []
    for number, item in enumerate(batch.items, 1):
        goal = {"status": "pending", "progress": 0, "due_at": None} if item.kind in GOAL_KINDS else {}
        content = require_text(item.text, f"item {number} of {file}")
        details = {"source": "list", "heading": item.heading, **goal}
        author = authors.of(item.words)
        records.append(new_record(str(ULID()), item.kind, content, author, now, details=details))
    return records


def _links_in(sections: Sections) -> dict[str, list[Link]]:
    links = defaultdict(list)
    for each in sections.get("shares", ()):
        links[each["memory_id"]].append(Link(each["name"], each.get("file_id", "")))
    return links


def _store(
    run: ImportRun,
    sections: Sections,
    source: Source,
    taken: list[Taken],
    new: Counter[str],
    *,
    is_one_store: bool,
) -> Steps:
    """Adds what became of each memory to `taken`, and each other section's count of news to `new`."""
    translation, total = Translation(), sum(map(len, sections.values()))
    for chunk, kin in memory_chunks(sections["memories"], is_one_store=is_one_store):
        for each in take_memories(run.request, [*map(translation.memory, chunk)], kin, source, run.dry_run):
            translation.note(each.record, each.id, each.wordings, each.outcome)
            taken.append(each)
        yield len(taken), total
    done = len(taken)
    for name, write in _writers_for(run.request.engine, run.request.root).items():
        for chunk in chunks(translation.section(name, sections.get(name, []))):
            new[name] += _take_records(run, write, chunk)
            done = min(done + len(chunk), total)
            yield done, total


def _take_settings(run: ImportRun, batch: ImportBatch, own_name: str) -> list[str]:
    engine, checkout = run.request.engine, run.request.checkout
    is_own = batch.made_by.casefold() == own_name.casefold()
    taking = take_exported_settings(
        batch.settings, engine.store, checkout, is_own=is_own, dry_run=run.dry_run
    )
    notices = list(taking)
    engine.reload_settings()
    return notices


def _adopt_settings(run: ImportRun, path: Path) -> list[str]:
    earlier = StoreFolder(path if path.is_dir() else path.parent)
    store = run.request.engine.store
    if not run.dry_run:
        withdraw_offer(str(store.path))
    return list(bring_settings(earlier, store, run.request.checkout, dry_run=run.dry_run))


def _lesson(run: ImportRun, record: Record, path: Path) -> ImportedLesson:
    return ImportedLesson(
        id=None if run.dry_run else record["id"],
        content=redact(record["content"]),
        heading=redact(record["details"].get("heading", "")),
        author=record["author"],
        anchor=record["anchor"] and str(Anchor(**record["anchor"])),
        path=str(path),
    )


def _change_line(taken: Taken) -> str:
    record = taken.record
    state = "" if record["state"] == "live" else f" ({record['state']})"
    return f"{'+' if taken.outcome == 'added' else '~'} {record['kind']}{state}: {redact(record['content'])}"


def _take_records(run: ImportRun, writer: Writer, records: list[Record]) -> int:
    new: list[int] = []

    def write() -> None:
        new.extend(map(writer, in_scope))
        if run.dry_run:
            raise _DryRunError

    for scope in run.request.engine.tables:
        if in_scope := [record for record in records if record.get("scope", "project") == scope]:
            with suppress(_DryRunError):
                run.request.engine.commit(None, write, scope)
    return sum(new)


def _writers_for(engine: Engine, root: str) -> dict[str, Writer]:
    """In order. Even deletions follow the memories: a person may have stored a deleted text again."""
    tables = engine.tables
    inbound = Inbound(tables["project"].database, root)
    return {
        "deletion_keys": lambda record: tables[record["scope"]].adopt_key(bytes.fromhex(record["key"])),
        "deleted": partial(_take_deletion, engine),
        "proposals": inbound.proposal,
        "branches": inbound.branch,
        "conversations": inbound.conversation,
        "checks": inbound.check,
        # A trial withholds lessons, so it runs only where a person starts it.
        "trials": lambda record: inbound.trial(record | {"stopped_at": record["stopped_at"] or time.time()}),
        "fixes": inbound.fix,
        "transcripts": partial(_take_messages, engine),
    }


def _take_deletion(engine: Engine, record: Record) -> bool:
    """It keeps a text out. It erases nothing, since a file can be mistaken and that cannot be undone."""
    if any(table.history(record["id"]) for table in engine.tables.values()):
        return False
    known = {name: value for name, value in record.items() if name != "digests"}
    blank: Record = {"kind": "fact", "content": "", "state": "deleted", "action": "delete"}
    memory = Memory(**known | blank, author=record["revised_by"], occurred_at=record["revised_at"])
    engine.tables[record["scope"]].adopt_deleted(memory, record["digests"])
    return True


def _take_messages(engine: Engine, record: Record) -> int:
    transcripts = engine.records.transcripts
    if not transcripts.transcript_of(record["id"]):
        transcripts.note_transcript(record["id"], record["agent"], record["path"])
    known = transcripts.keys_of(record["id"])
    new = [message for message in record["messages"] if message["key"] not in known]
    for each in new:
        text = redact(each["text"])
        transcripts.add(record["id"], (each["key"], each["speaker"], each["at"], text), terms(text))
    return len(new)
