"""Imports the sections of an export other than its memories: evidence, proposals and deletions."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.exchange.records import Record
from pmb_lsp.recall.words import terms
from pmb_lsp.store.inbound import Inbound

Writer = Callable[[Record], int]  # it says how much of the record was new


class _DryRunError(Exception):
    """Rolls a dry run back."""


def take_records(run: ImportRun, writer: Writer, records: list[Record]) -> int:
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


def writers_for(request: Request) -> dict[str, Writer]:
    """In order. Even deletions follow the memories: a person may have stored a deleted text again."""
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
