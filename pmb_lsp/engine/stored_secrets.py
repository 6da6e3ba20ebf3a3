"""Finds and redacts the secrets that were stored before redaction knew them."""

from dataclasses import dataclass

from pmb_lsp.contract.secrets import StoredSecrets
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError, UnavailableError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.service import Caller
from pmb_lsp.engine.team.redacting import redact_shared_files
from pmb_lsp.recall.words import terms
from pmb_lsp.store.backups import backups_of
from pmb_lsp.store.stored_secrets import find_secrets, redact_store

_OUT_OF_REACH = [
    "other repositories' stores, until you do this there too",
    "git's history and other checkouts, if a lesson was shared; commit its file here",
    "exports, and backups that you keep outside the home",
    "the transcripts of agents",
]


@dataclass(frozen=True)
class Secrets:
    engine: Engine
    caller: Caller

    def find(self) -> StoredSecrets:
        self.engine.reload_settings()
        found = [find_secrets(table.database.path) for table in self.engine.tables.values()]
        with self.engine.locked():
            memories = [self.engine.catalog.find(each) for ids, _ in found for each in ids]
        return {
            "memories": [{"id": each.id, "content": redact(each.content)} for each in memories if each],
            "other_records": sum(others for _, others in found),
        }

    def redact(self) -> list[str]:
        """Returns where copies may remain. The engine then restarts, to drop the texts that it holds."""
        if is_agent(self.caller.author):
            raise RefusedError("only a person can redact what is stored, since that cannot be undone")
        self.engine.reload_settings()
        memory_ids, _ = find_secrets(self.engine.tables["project"].database.path)
        redact_shared_files(self.engine, self.caller.checkout.root, memory_ids)
        missed = []
        with self.engine.locked():
            paths = [table.database.path for table in self.engine.tables.values()]
            for backup in (backup for path in paths for backup in backups_of(path)):
                try:
                    redact_store(backup, terms, is_backup=True)
                except UnavailableError as error:
                    missed.append(f"{backup} ({error})")
            missed += [
                f"{path}-wal, while another process reads it"
                for path in paths
                if not redact_store(path, terms)
            ]
        return [*missed, *_OUT_OF_REACH]
