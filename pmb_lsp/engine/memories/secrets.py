"""Finds and redacts the secrets that were stored before redaction knew them."""

from pmb_lsp.contract.views import StoredSecrets
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.team.repairs import redact_shared_files
from pmb_lsp.recall.words import terms
from pmb_lsp.store.backups import backups_of
from pmb_lsp.store.stored_secrets import find_secrets, redact_store

_OUT_OF_REACH = [
    "other repositories' stores, until you do this there too",
    "git's history and other checkouts, if a lesson was shared; commit its file here",
    "exports, and backups that you keep outside the home",
    "the transcripts of agents",
]


def find_stored(request: Request) -> StoredSecrets:
    engine = request.engine
    engine.reload_settings()
    found = [find_secrets(table.database.path) for table in engine.tables.values()]
    with engine.locked():
        memories = [engine.catalog.find(each) for ids, _ in found for each in ids]
    return {
        "memories": [{"id": each.id, "content": redact(each.content)} for each in memories if each],
        "other_records": sum(others for _, others in found),
    }


def redact_stored(request: Request) -> list[str]:
    """Returns where copies may remain. The engine then restarts, to drop the texts that it holds."""
    engine = request.engine
    request.require_person("redact what is stored, since that cannot be undone")
    engine.reload_settings()
    paths = [table.database.path for table in engine.tables.values()]
    memory_ids = [each for path in paths for each in find_secrets(path)[0]]
    names = redact_shared_files(engine, request.checkout.root, memory_ids)
    missed = []
    engine.code_cache.clear()
    with engine.workbench.erasing:
        for backup in (backup for path in paths for backup in backups_of(path)):
            try:
                redact_store(backup, terms, names, is_backup=True)
            except UnavailableError as error:
                missed.append(f"{backup} ({error})")
    with engine.locked():
        busy = [path for path in paths if not redact_store(path, terms, names)]
    return [*missed, *(f"{path}-wal, while another process reads it" for path in busy), *_OUT_OF_REACH]
