"""What the dashboard asks of a store."""

from pmb_lsp.store.database import Database


def newest_revision(database: Database) -> int:
    return int(database.execute("SELECT coalesce(max(sequence), 0) FROM revisions")[0][0])


def revised_after(database: Database, sequence: int) -> list[str]:
    return [
        row[0] for row in database.execute("SELECT memory_id FROM revisions WHERE sequence > ?", sequence)
    ]


def most_observed(database: Database) -> list[str]:
    """The subjects that have any evidence: those with the most outcomes first, then the most shown."""
    rows = database.execute(
        "SELECT subject FROM totals WHERE n > 0 GROUP BY subject"
        " ORDER BY sum(n * (measure = 'with')) DESC, sum(n) DESC, subject DESC"
    )
    return [row[0] for row in rows]
