"""Stores imported memories, a few at a time. Taking one again changes nothing, so an import can resume."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.items import require_portable
from pmb_lsp.domain.memory import Details, Memory, Scope, keyed_body
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.triggers import TRIGGER_KEYS, read_triggers, with_triggers
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import History
from pmb_lsp.engine.state.versions import needs_a_file
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.engine.transfer.merger import Decision, Merger, Outcome, decide_edit
from pmb_lsp.engine.transfer.shared_lessons import Source, counterpart, decide_shared, displace
from pmb_lsp.exchange.records import Record
from pmb_lsp.rules.validation import with_existing_rule

_STANDING_FIELDS = ("state", "scope", "pinned", "importance")
_REVISION_FIELDS = ("revision", "wording", "action", "reason", "revised_at")

_Chunk = list[tuple[Record, History]]


class Taken(NamedTuple):
    record: Record
    outcome: Outcome
    id: str  # in this store, which is another if its text was known
    why: str | None
    wordings: dict[int, int]  # the numbers that differ here: theirs, to ours or 0


def take_memories(
    request: Request, records: list[Record], kin: list[str], source: Source, dry_run: bool
) -> list[Taken]:
    """A page that an agent changed is taken as if that agent had imported it."""
    taken: list[Taken] = []
    for agent, group in groupby(records, partial(_agent_behind, request)):
        taken += _take(replace(request, author=agent or request.author), list(group), kin, source, dry_run)
    return taken


def _agent_behind(request: Request, record: Record) -> str | None:
    page = record.get("page")
    if is_agent(request.author) or not (page and (page["edited"] or page["added"])):
        return None
    return last_writer(request.engine, Path(page["path"]))


def _take(
    request: Request, records: list[Record], kin: list[str], source: Source, dry_run: bool
) -> list[Taken]:
    exempt = set() if is_agent(request.author) else set(kin)
    taken: dict[str, Taken] = {}
    chunk: _Chunk = []
    for record in records:
        try:
            chunk.append((record, _history_of(request, record)))
        except InvalidInputError as error:
            taken[record["id"]] = Taken(record, "refused", record["id"], str(error), {})
    with request.engine.workbench.sharing, request.engine.locked():
        if dry_run:
            taken |= {each[0]["id"]: _decide(request, exempt, source, *each)[1] for each in chunk}
        else:
            _store(request, exempt, source, chunk, taken)
    answers = [taken[record["id"]] for record in records]
    root, ids = request.checkout.root, {each.id for each in answers}
    faults = {} if dry_run else mend_shared_files(request.engine, root, ids)
    return [each._replace(why=faults.get(each.id, each.why)) for each in answers]


def _store(request: Request, kin: set[str], source: Source, chunk: _Chunk, taken: dict[str, Taken]) -> None:
    """A scope's file takes only its own writes. Those for the other wait for its turn."""
    engine, decisions = request.engine, []

    def write(scope: Scope) -> None:
        for record, theirs in (each for each in chunk if each[0]["scope"] == scope):
            decision, taken[record["id"]] = _decide(request, kin, source, record, theirs)
            decisions.append((record, decision))
            _apply(request, decision, scope)

    def finish(scope: Scope) -> None:
        for record, decision in decisions:
            if record["scope"] != scope:
                _apply(request, decision, scope)
            elif record["trail"] and decision.adopted and decision.adopted[-1].is_placed:
                engine.trails.save(decision.adopted[-1], tuple(map(Sighting.read, record["trail"])))

    for scope in dict.fromkeys(record["scope"] for record, _ in chunk):
        engine.commit(None, partial(write, scope), scope)
    if any(record["trail"] or decision.outcome == "updated" for record, decision in decisions):
        for scope in engine.tables:
            engine.commit(None, partial(finish, scope), scope)


def _apply(request: Request, decision: Decision, scope: Scope) -> None:
    table = request.engine.tables[scope]
    if decision.adopted and (head := decision.adopted[-1]).scope == scope:
        parent = head.parent_id if head.parent_id and table.history(head.parent_id) else None
        table.adopt([replace(each, parent_id=parent) for each in decision.adopted])
    elif decision.adopted and (left := table.history(decision.id)) and left[-1].state != "moved":
        table.erase(left[-1], "moved", request.author)
    for revision in decision.appended:
        if revision.scope == scope:
            table.append(revision)
    if scope == "project":
        if decision.displaced:
            displace(request.engine, decision.displaced, decision.adopted)
        if request.engine.records.shares.add_earlier(decision.id, decision.links) or decision.displaced:
            request.engine.workbench.shared_folders.clear()  # each checkout matches its files anew


def _decide(
    request: Request, kin: set[str], source: Source, record: Record, theirs: History
) -> tuple[Decision, Taken]:
    is_a_persons_page = "page" in record and record["page"]["added"]
    merger = Merger(request.engine, request.author, () if is_a_persons_page else kin)
    if "page" in record and (
        ours := merger.history(record["id"]) or counterpart(merger, request.engine, theirs, source)
    ):
        editor, page = _credited(request, record["page"]["revised_by"]), record["page"]
        held = _as_shared(request, ours[-1])
        decision = decide_edit(merger, ours, theirs[-1], editor, is_edited=page["edited"], held=held)
    else:
        decision = decide_shared(merger, request.engine, theirs, source)
    if decision.id in request.engine.enforcements and _moves(merger.history(decision.id), decision):
        decision = Decision("kept", decision.id, "it is enforced here, so only you can change its scope")
    # Evidence is of a wording, and goes only to the same words here.
    known = decision.adopted or [*merger.history(decision.id), *decision.appended]
    here = {each.content: each.wording for each in known if each.id == decision.id}
    same = {(each.content, each.wording) for each in known}
    differing = (each for each in theirs if (each.content, each.wording) not in same)
    wordings = {each.wording: here.get(each.content, 0) for each in differing}
    credited = record | {"author": theirs[-1].author}
    return decision, Taken(credited, decision.outcome, decision.id, decision.why, wordings)


def _moves(ours: History, decision: Decision) -> bool:
    return bool(ours and decision.adopted) and decision.adopted[-1].scope != ours[-1].scope


def _as_shared(request: Request, newest: Memory) -> Memory | None:
    """As this checkout has it, if a shared file has a say in it."""
    checkouts = request.engine.checkouts
    is_shared = newest.scope == "project" and (
        needs_a_file(newest) or any(checkouts.versions_held(newest.id))
    )
    return checkouts.as_in(request.checkout.root, newest) if is_shared else None


def _history_of(request: Request, record: Record) -> History:
    *earlier, head = (_revision(request, record, each) for each in (*record["earlier"], record))
    require_portable(head.scope, head.chosen_anchor)
    if "rule" in head.details:
        with_existing_rule(head, head.details["rule"])  # it refuses a pattern that cannot be used
    if "page" in record:
        number = record["page"]["revision"]
        head = replace(head, revision=number, wording=number, anchor=_page_anchor(request, head))
    return [*earlier, head]


def _revision(request: Request, record: Record, fields: Record) -> Memory:
    content, details, at = redact(fields["content"]), fields["details"], record["timestamp"]
    if record["kind"] == "keyed_fact":
        content, keyed = keyed_body(details["subject"], details["attribute"], details["value"])
        details, at = details | keyed, min(at, time.time())  # a future value could never be replaced
    memory = Memory(
        **{name: record[name] for name in ("id", "kind", "session", "parent_id")},
        **{name: fields[name] for name in _STANDING_FIELDS + _REVISION_FIELDS},
        occurred_at=at,
        content=content,
        details=details,
        anchor=fields["anchor"] and Anchor(**fields["anchor"]),
        author=_credited(request, record["author"]),
        revised_by=_credited(request, fields["revised_by"]),
    )
    if details.keys().isdisjoint(TRIGGER_KEYS):
        return memory
    annotated: Details = {"annotated": details["annotated"]} if "annotated" in details else {}
    return replace(memory, details=with_triggers(memory, read_triggers(details)) | annotated)


def _credited(request: Request, author: str) -> str:
    """What an agent imports is an agent's word, whatever its file says."""
    return request.author if is_agent(request.author) and not is_agent(author) else author


def _page_anchor(request: Request, memory: Memory) -> Anchor | None:
    """A page names its code and has no fingerprint. Code that is not there leaves the anchor stale."""
    with request.engine.locked():
        is_new = request.engine.catalog.find(memory.id) is None
    if is_new and memory.anchor and memory.scope == "project":
        with suppress(NotFoundError, InvalidInputError):
            return request.resolve_anchor(str(memory.anchor))
    return memory.anchor
