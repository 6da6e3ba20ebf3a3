"""What the dashboard asks of a store."""

from pmb_lsp.store.database import Database


def newest_revision(database: Database) -> int:
    return int(database.execute("SELECT coalesce(max(sequence), 0) FROM revisions")[0][0])


def revised_after(database: Database, sequence: int) -> list[str]:
    return [
        row[0] for row in database.execute("SELECT memory_id FROM revisions WHERE sequence > ?", sequence)
    ]
