"""Imports in steps. Each write can be made again without effect, which is all that resuming needs."""

import hashlib
import time
from functools import partial
from pathlib import Path

from pmb_lsp.code.files import saved_source
from pmb_lsp.contract.transcripts import RULES, ImportReport, ImportSource, empty_report
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import PERSON, is_agent, is_outsider
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.transcripts.commented_code import locate_comment
from pmb_lsp.engine.transcripts.discovery import find_at, find_usual
from pmb_lsp.engine.transcripts.rule_import import import_rules, lesson_view
from pmb_lsp.engine.transcripts.rules import imported_rules, is_retired
from pmb_lsp.exchange.formats import FORMATS
from pmb_lsp.exchange.records import Conversation, Message, Note, Part
from pmb_lsp.recall.words import terms
from pmb_lsp.store.proposals import Proposal
from pmb_lsp.workspace.files import read_source

_STEP_SECONDS = 0.3
_MESSAGES_PER_COMMIT = 100  # few enough that a hook never waits long for the lock


def find_imports(request: Request, path: str | None, homes: dict[str, str]) -> list[ImportSource]:
    checkout = request.caller.checkout
    found, rules = find_at(checkout, Path(path)) if path else find_usual(checkout, homes)
    if not path:  # a rules file that is gone still has lessons to retire
        named = (m.details["rules_file"] for m in imported_rules(request.engine) if not is_retired(m))
        rules += [checkout.root / name for name in dict.fromkeys(named) if not Path(name).is_absolute()]
    with request.engine.locked():
        stamps = request.engine.records.transcripts.stamps()
    parts = [(RULES, Part(file)) for file in dict.fromkeys(rules)]
    return [
        ImportSource(
            format=name,
            path=str(part.path),
            part=part.name,
            changed=(known := stamps.get(_label(part))) is None or known != _stamp(name, part),
        )
        for name, part in parts + [(format_.name, part) for format_, part in found]
    ]


def import_step(request: Request, sources: list[ImportSource], dry_run: bool) -> ImportReport:
    report, deadline = empty_report(), time.monotonic() + _STEP_SECONDS
    for source in sources:
        try:
            _import(request, source, report, dry_run)
        except OSError as error:
            report["problems"].append(f"cannot read {source['path']}: {error.strerror}")
        except InvalidInputError as error:
            report["problems"].append(str(error))
        report["sources"] += 1
        if time.monotonic() > deadline:
            break
    return report


def _import(request: Request, source: ImportSource, report: ImportReport, dry_run: bool) -> None:
    if not source["changed"] and source["format"] != RULES:
        return
    part = Part(Path(source["path"]), source["part"])
    stamp = _stamp(source["format"], part)  # first, so that what is added meanwhile counts as new
    if source["format"] == RULES:
        import_rules(
            request.engine, request.caller, part.path, partial(_glob_anchor, request), report, dry_run=dry_run
        )
    else:
        _import_conversations(request, source["format"], part, report, dry_run)
    if source["changed"] and not dry_run:
        with request.engine.locked():
            request.engine.records.transcripts.note_import(_label(part), stamp)


def _import_conversations(
    request: Request, name: str, part: Part, report: ImportReport, dry_run: bool
) -> None:
    reading = FORMATS[name].read(part)
    report["skipped"] += reading.skipped
    for conversation in reading.conversations:
        with request.engine.locked():
            known = request.engine.records.transcripts.keys_of(conversation.id)
        # Lessons go first: once its message is stored, a person's note is not looked at again.
        for note in reading.notes:
            is_due = note.said.key not in known or is_outsider(note.said.speaker)
            if note.conversation == conversation.id and is_due:
                _take_note(request, note, str(part.path), report, dry_run)
        new = [message for message in conversation.messages if message.key not in known]
        for start in range(0, 0 if dry_run else len(new), _MESSAGES_PER_COMMIT):
            _store(request, conversation, part, new[start : start + _MESSAGES_PER_COMMIT])
        report["conversations"] += bool(new)
        report["messages"] += len(new)


def _store(request: Request, conversation: Conversation, part: Part, messages: list[Message]) -> None:
    indexed = [(message, terms(message.text)) for message in messages]
    # No memory changes, so this is no `engine.commit`, which would have every editor redraw.
    with request.engine.locked(), request.engine.tables["project"].database.transaction():
        request.engine.records.transcripts.note_transcript(
            conversation.id, conversation.agent, str(part.path)
        )
        for message, words in indexed:
            request.engine.records.transcripts.add(conversation.id, message, words)


def _take_note(request: Request, note: Note, path: str, report: ImportReport, dry_run: bool) -> None:
    draft, speaker, importer = _draft(request, note), note.said.speaker, request.caller.author
    if not is_outsider(speaker):
        # An agent could have written the file, so what it imports is its own word.
        _keep(request, draft, importer if is_agent(importer) else speaker, path, report, dry_run)
        return
    with request.engine.locked():
        twins = request.engine.ever_identical(draft.identity)
        trusted = next((each for each in twins if _was_trusted(each, draft, speaker)), None)
        if twins and not trusted:
            return
        propose = partial(_propose, request, draft, speaker, trusted)
        stored = None if dry_run else request.engine.commit(None, propose)
    report["proposals"].append(lesson_view(draft, stored, speaker, path))


def _propose(request: Request, draft: Draft, author: str, trusted: Memory | None) -> str:
    """It waits in the archive, where no agent is told of it, until a person accepts it."""
    table = request.engine.tables["project"]
    if trusted:
        table.revise(trusted, "archive", author, "its writer is outside the project", state="archived")
    waiting = table.get(trusted.id) if trusted else table.add(draft, author, state="archived")
    why = f"it was asked for in a review, {draft.session}"
    proposal = Proposal(waiting.id, waiting.revision, draft.content, why, author, time.time())
    request.engine.records.proposals.save(proposal)
    return waiting.id


def _draft(request: Request, note: Note) -> Draft:
    return Draft(
        kind="lesson",
        content=note.content,
        occurred_at=min(note.said.at or time.time(), time.time()),
        anchor=_commented_code(request, note),
        session=note.conversation,
        details={"source": note.source},
    )


def _commented_code(request: Request, note: Note) -> Anchor | None:
    is_path = note.path and note.path.isprintable()
    if not (source := saved_source(request.caller.checkout, note.path) if is_path else None):
        return None
    try:
        return request.resolve_anchor(locate_comment(source, note.hunk))
    except (NotFoundError, InvalidInputError):
        return None  # in a nested repository, or changed just now


def _glob_anchor(request: Request, pattern: str | None) -> Anchor | None:
    try:
        return request.resolve_anchor(pattern) if pattern else None
    except NotFoundError:
        return Anchor("glob", str(pattern))  # such files may come


def _keep(
    request: Request, draft: Draft, author: str, path: str, report: ImportReport, dry_run: bool
) -> None:
    with request.engine.locked():
        twins = request.engine.ever_identical(draft.identity)
        if any(_stands_in_for(twin, draft) for twin in twins):
            return
        add = partial(request.engine.tables["project"].add, draft, author)
        stored = None if dry_run else request.engine.commit(None, lambda: add().id)
    report["lessons"].append(lesson_view(draft, stored, author, path))


def _was_trusted(twin: Memory, draft: Draft, outsider: str) -> bool:
    """Earlier versions stored anyone's comment as a person's lesson."""
    as_a_person = f"{PERSON}:{outsider.partition(':')[2]}"
    return twin.is_as_recorded and (twin.author, twin.session) == (as_a_person, draft.session)


def _stands_in_for(twin: Memory, draft: Draft) -> bool:
    """Whether a memory that has, or had, the same words makes this one a repeat or an undoing."""
    if is_retired(twin) or is_outsider(twin.revised_by):
        return False
    is_rejected = twin.state != "live" or twin.identity != draft.identity
    return is_rejected or "glob" not in twin.details


def _label(part: Part) -> str:
    return redact(f"{part.path}#{part.name}", may_be_an_id=True)


def _stamp(name: str, part: Part) -> str:
    if name == RULES:
        return hashlib.blake2b((read_source(part.path) or "").encode(), digest_size=16).hexdigest()
    return FORMATS[name].stamp(part)
