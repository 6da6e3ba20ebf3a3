"""Moving memory in and out."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from pmb_lsp.contract.transfer import VaultReport
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.agent_writes import editing_agent
from pmb_lsp.engine.transfer.taking import Taking
from pmb_lsp.engine.transfer.vault import Part, vault_in
from pmb_lsp.exchange.records import Record
from pmb_lsp.recall.words import terms
from pmb_lsp.store.inbound import Inbound
from pmb_lsp.store.transcripts import HistoryTable


class _RehearsedError(Exception):
    """Rolls a dry run back."""


class Transfer(Taking):
    def take_records(self, *, section: str, records: list[Record], dry_run: bool) -> int:
        if is_agent(self.caller.author):
            raise RefusedError("only a person can import evidence, proposals and deletions")
        takers = self._takers()
        take = takers[require_choice(section, "section", list(takers))]
        new: list[int] = []

        def write() -> None:
            new.extend(take(record) for record in batch)
            if dry_run:
                raise _RehearsedError

        for scope in self.engine.tables:
            if batch := [record for record in records if record.get("scope", "project") == scope]:
                with suppress(_RehearsedError):
                    self.engine.commit(None, write, scope)
        return sum(new)

    def editing_agent(self, *, path: str) -> str | None:
        return editing_agent(self.engine, Path(path))

    def write_vault(self, *, folder: str, part: str, begin: bool) -> VaultReport:
        vault = vault_in(self.engine, self.caller.checkout, self.tracker, Path(folder))
        return vault.step(require_choice(part, "part", get_args(Part)), begin=begin)

    def _takers(self) -> dict[str, Callable[[Record], int]]:
        tables = self.engine.tables
        inbound = Inbound(tables["project"].database, self._root)
        return {
            "deletion_keys": lambda record: tables[record["scope"]].adopt_key(bytes.fromhex(record["key"])),
            "deleted": self._take_deletion,
            "proposals": inbound.proposal,
            "shares": inbound.share,
            "conversations": inbound.conversation,
            "checks": inbound.check,
            # A trial withholds lessons, so it runs only where a person starts it.
            "trials": lambda record: inbound.trial(
                record | {"stopped_at": record["stopped_at"] or time.time()}
            ),
            "fixes": inbound.fix,
            "transcripts": self._take_messages,
        }

    def _take_deletion(self, record: Record) -> bool:
        """It keeps a text out. It erases nothing, since a file can be mistaken and that cannot be undone."""
        if any(table.history(record["id"]) for table in self.engine.tables.values()):
            return False
        known = {name: value for name, value in record.items() if name != "digests"}
        blank: Record = {"kind": "fact", "content": "", "state": "deleted", "action": "delete"}
        memory = Memory(**known | blank, author=record["revised_by"], occurred_at=record["revised_at"])
        self.engine.tables[record["scope"]].adopt_deleted(memory, record["digests"])
        return True

    def _take_messages(self, record: Record) -> int:
        history = HistoryTable(self.engine.tables["project"].database)
        if not history.transcript_of(record["id"]):
            history.note_transcript(record["id"], record["agent"], record["path"])
        known = history.keys_of(record["id"])
        new = [message for message in record["messages"] if message["key"] not in known]
        for each in new:
            text = redact(each["text"])
            history.add(record["id"], (each["key"], each["speaker"], each["at"], text), terms(text))
        return len(new)
