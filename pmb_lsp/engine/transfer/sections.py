"""Imports the sections of an export other than its memories: evidence, proposals and deletions."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.records import Record
from pmb_lsp.recall.words import terms
from pmb_lsp.store.inbound import Inbound


class _RehearsedError(Exception):
    """Rolls a dry run back."""


def take_records(request: Request, section: str, records: list[Record], dry_run: bool) -> int:
    if is_agent(request.caller.author):
        raise RefusedError("only a person can import evidence, proposals and deletions")
    takers = _takers(request)
    take = takers[require_choice(section, "section", list(takers))]
    new: list[int] = []

    def write() -> None:
        new.extend(take(record) for record in batch)
        if dry_run:
            raise _RehearsedError

    for scope in request.engine.tables:
        if batch := [record for record in records if record.get("scope", "project") == scope]:
            with suppress(_RehearsedError):
                request.engine.commit(None, write, scope)
    return sum(new)


def _takers(request: Request) -> dict[str, Callable[[Record], int]]:
    tables = request.engine.tables
    inbound = Inbound(tables["project"].database, request.root)
    return {
        "deletion_keys": lambda record: tables[record["scope"]].adopt_key(bytes.fromhex(record["key"])),
        "deleted": partial(_take_deletion, request),
        "proposals": inbound.proposal,
        "shares": inbound.share,
        "conversations": inbound.conversation,
        "checks": inbound.check,
        # A trial withholds lessons, so it runs only where a person starts it.
        "trials": lambda record: inbound.trial(record | {"stopped_at": record["stopped_at"] or time.time()}),
        "fixes": inbound.fix,
        "transcripts": partial(_take_messages, request),
    }


def _take_deletion(request: Request, record: Record) -> bool:
    """It keeps a text out. It erases nothing, since a file can be mistaken and that cannot be undone."""
    if any(table.history(record["id"]) for table in request.engine.tables.values()):
        return False
    known = {name: value for name, value in record.items() if name != "digests"}
    blank: Record = {"kind": "fact", "content": "", "state": "deleted", "action": "delete"}
    memory = Memory(**known | blank, author=record["revised_by"], occurred_at=record["revised_at"])
    request.engine.tables[record["scope"]].adopt_deleted(memory, record["digests"])
    return True


def _take_messages(request: Request, record: Record) -> int:
    transcripts = request.engine.records.transcripts
    if not transcripts.transcript_of(record["id"]):
        transcripts.note_transcript(record["id"], record["agent"], record["path"])
    known = transcripts.keys_of(record["id"])
    new = [message for message in record["messages"] if message["key"] not in known]
    for each in new:
        text = redact(each["text"])
        transcripts.add(record["id"], (each["key"], each["speaker"], each["at"], text), terms(text))
    return len(new)
