"""Imports conversations and reviews: their messages, and the lessons that people stated in them."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import PERSON, is_agent, is_outsider
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.evidence import Remark
from pmb_lsp.domain.memory import CORRECTION, Draft, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import keeps_out
from pmb_lsp.engine.repeats import read_message
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.transfer.acts import import_acts
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.exchange.records import Conversation, ImportBatch, Message, StatedLesson
from pmb_lsp.exchange.transcripts import message_id
from pmb_lsp.recall.words import terms
from pmb_lsp.store.proposals import Proposal
from pmb_lsp.store.remarks import CLOCK_SLACK

_MESSAGES_PER_COMMIT = 100  # few enough that a hook never waits long for the lock


def import_conversations(run: ImportRun, batch: ImportBatch, file: Path) -> None:
    engine, report = run.request.engine, run.report
    report["skipped"] += batch.skipped
    for conversation in batch.conversations:
        with engine.locked():
            known = engine.records.transcripts.keys_of(conversation.id)
        # Lessons go first: once its message is stored, a person's note is not looked at again.
        notes = {note.said.key: note for note in batch.notes} if batch.replies else {}
        for said in (each for each in batch.replies if each.key not in known):
            _take_reply(run, conversation.id, said, notes.get(said.key), str(file))
        for note in () if batch.replies else batch.notes:
            is_due = note.said.key not in known or is_outsider(note.said.speaker)
            if note.conversation == conversation.id and is_due:
                _take_note(run, note, str(file))
        new = [message for message in conversation.messages if message.key not in known]
        for start in range(0, 0 if run.dry_run else len(new), _MESSAGES_PER_COMMIT):
            _store(engine, conversation, file, new[start : start + _MESSAGES_PER_COMMIT])
        if conversation.acts and not run.dry_run:
            import_acts(run.request, run.placer, conversation, file)
        report["conversations"] += bool(new)
        report["messages"] += len(new)


def locate_comment(source: Source, hunk: str) -> str:
    """An anchor as one would write it: the line if it is still there, else its symbol, else the file.

    The line is the last of the hunk. Its number is of another commit, so only its text is trusted.
    """
    diff = [line for line in hunk.splitlines() if line[1:].strip() and not line.startswith(("@@", "\\"))]
    other_side = "+" if diff and diff[-1].startswith("-") else "-"
    lines = [line[1:] for line in diff if not line.startswith(other_side)]
    for end in range(len(lines), 0, -1):
        if (found := _only_place(source, lines[:end])) is None:
            continue
        if end == len(lines):
            return f"{source.path}:{found + 1}"
        symbol = source.symbol_around(found)
        # The line has changed, as was asked. It was in this symbol if nothing after it left the body.
        depth = symbol and _indent(source.lines[symbol.span.line])
        if symbol and all(_indent(line) > (depth or 0) for line in lines[end:]):
            return f"{source.path}::{symbol.name}"
        break
    return source.path


def _store(engine: Engine, conversation: Conversation, file: Path, messages: list[Message]) -> None:
    indexed = [(message, terms(message.text)) for message in messages]
    # No memory changes, so this is no `engine.commit`, which would have every editor redraw.
    with engine.locked(), engine.tables["project"].database.transaction():
        engine.records.transcripts.note_transcript(conversation.id, conversation.agent, str(file))
        for message, words in indexed:
            engine.records.transcripts.add(conversation.id, message, words)


def _take_reply(
    run: ImportRun, conversation: str, said: Message, note: StatedLesson | None, path: str
) -> None:
    """Counts the lessons that it says again, and keeps what it newly states."""
    engine, remarks = run.request.engine, run.request.engine.records.remarks
    reading = read_message(run.request, said.text)
    remark = Remark(conversation, min(said.at or time.time(), time.time()), "", message_id(said))
    # An agent could have written the file, and these words are shown as the person's.
    is_trusted = not is_agent(run.request.author)
    for lesson, words in reading.repeated if is_trusted and not run.dry_run else ():
        again = remark._replace(words=words)
        with engine.locked():
            if _was_known(lesson, again) and not remarks.has(lesson.id, again):
                engine.commit(None, partial(remarks.add, lesson.id, again, is_repeat=True))
    with engine.locked():  # the agent may have worded it at the time
        is_kept = reading.note and remarks.has_led_to_a_lesson(remark._replace(words=reading.note))
    if note and reading.note and not is_kept:
        _take_note(run, replace(note, content=reading.note), path, remark._replace(words=reading.note))


def _was_known(lesson: Memory, remark: Remark) -> bool:
    """A file's line may have stood there for any time, and transcripts are imported in any order."""
    if "rules_file" in lesson.details or "from_shared_file" in lesson.details:
        return True
    is_from_elsewhere = lesson.details.get("source") == CORRECTION and lesson.session != remark.conversation
    is_earlier = remark.at < lesson.occurred_at - CLOCK_SLACK
    return remark.at > lesson.occurred_at or (is_from_elsewhere and is_earlier)


def _take_note(run: ImportRun, note: StatedLesson, path: str, remark: Remark | None = None) -> None:
    engine, importer, speaker = run.request.engine, run.request.author, note.said.speaker
    draft = Draft(
        kind="lesson",
        content=note.content,
        occurred_at=min(note.said.at or time.time(), time.time()),
        anchor=_comment_anchor(run.request, note.path, note.hunk),
        session=note.conversation,
        details={"source": note.source},
    )
    with engine.locked():
        twins = engine.ever_identical(draft.identity)
        if is_outsider(speaker):
            trusted = next((each for each in twins if _was_trusted(each, draft, speaker)), None)
            if trusted or not twins:
                proposed = run.commit(partial(_propose, engine, draft, speaker, trusted))
                run.list_lesson("proposals", draft, proposed, speaker, path)
        elif not any(keeps_out(twin, draft.identity) for twin in twins):
            author = importer if is_agent(importer) else speaker  # an agent could have written the file
            added = run.commit(partial(_add, engine, draft, author, remark))
            run.list_lesson("lessons", draft, added, author, path)


def _add(engine: Engine, draft: Draft, author: str, remark: Remark | None) -> str:
    lesson = engine.tables["project"].add(draft, author)
    if remark and not is_agent(author):
        engine.records.remarks.add(lesson.id, remark, is_repeat=False)
    return lesson.id


def _propose(engine: Engine, draft: Draft, author: str, trusted: Memory | None) -> str:
    """It waits in the archive, where no agent is told of it, until a person accepts it."""
    table = engine.tables["project"]
    if trusted:
        table.revise(trusted, "archive", author, "its writer is outside the project", state="archived")
    waiting = table.get(trusted.id) if trusted else table.add(draft, author, state="archived")
    why = f"it was asked for in a review, {draft.session}"
    proposal = Proposal(waiting.id, waiting.revision, draft.content, why, author, time.time())
    engine.records.proposals.save(proposal)
    return waiting.id


def _was_trusted(twin: Memory, draft: Draft, outsider: str) -> bool:
    """Earlier versions stored anyone's comment as a person's lesson."""
    as_a_person = f"{PERSON}:{outsider.partition(':')[2]}"
    return twin.is_as_recorded and (twin.author, twin.session) == (as_a_person, draft.session)


def _comment_anchor(request: Request, path: str, hunk: str) -> Anchor | None:
    source = saved_source(request.checkout, path) if path and path.isprintable() else None
    try:
        return request.resolve_anchor(locate_comment(source, hunk)) if source else None
    except (NotFoundError, InvalidInputError):
        return None  # in a nested repository, or changed just now


def _only_place(source: Source, lines: list[str]) -> int | None:
    """Of the last of these. A line alone is known only if it defines a symbol, or is all that there is."""
    wanted = [line.strip() for line in reversed(lines)]
    places = [number for number, line in enumerate(source.lines) if line.strip() == wanted[0]]
    defining = {symbol.span.line for symbol in source.symbols}
    depths = {place: _agreement(source, place, wanted) + (place in defining) for place in places}
    best = [place for place, depth in depths.items() if depth == max(depths.values())]
    return best[0] if len(best) == 1 and depths[best[0]] >= min(2, len(wanted)) else None


def _agreement(source: Source, place: int, wanted: list[str]) -> int:
    above = (line for number in range(place, -1, -1) if (line := source.lines[number].strip()))
    return next((depth for depth, line in enumerate(wanted) if line != next(above, None)), len(wanted))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
