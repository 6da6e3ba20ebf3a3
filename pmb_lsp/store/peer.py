"""The rows of a pmb-ai store."""

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.store.foreign import Row, Snapshot

_SCHEMA = 6


def is_peer_store(store: Snapshot) -> bool:
    if not {"events", "migrations"} <= store.tables:
        return False
    found = next(store.rows("SELECT max(version) AS version FROM migrations"))["version"] or 0
    if found > _SCHEMA:
        raise InvalidInputError(
            f"{store.path} has schema {found}, from a newer pmb-ai; this pmb-lsp reads up to {_SCHEMA}. "
            "Import the file of `pmb export --format json --include-archived` instead"
        )
    return True


def events(store: Snapshot) -> list[Row]:
    sql = """
        SELECT ulid, event_type AS type, content, metadata_json AS metadata, timestamp, importance,
               archived_at, source_session_id AS session
        FROM events ORDER BY timestamp, id
    """
    return list(store.rows(sql))


def unwritten(store: Snapshot) -> list[Row]:
    """Batches that were acknowledged, and may never have reached the events."""
    sql = "SELECT id, created_at, items_json AS items FROM write_outbox WHERE status != 'done' ORDER BY id"
    return list(store.rows(sql)) if "write_outbox" in store.tables else []


def surfaces(store: Snapshot) -> list[Row]:
    sql = """
        SELECT lesson_ulid, surfaced_at, session_id, followed, follow_note, followed_at
        FROM lesson_surfaces ORDER BY id
    """
    return list(store.rows(sql)) if "lesson_surfaces" in store.tables else []
