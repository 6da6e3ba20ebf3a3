"""Past conversations, and what has been imported."""

from pmb_lsp.store.database import Database


class HistoryTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note_transcript(self, conversation: str, agent: str, path: str) -> None:
        """Writes nothing when that is known already."""
        self._database.execute(
            "INSERT INTO conversations VALUES (?, ?, ?) ON CONFLICT (id)"
            " DO UPDATE SET transcript = excluded.transcript WHERE transcript != excluded.transcript",
            *(conversation, agent.removeprefix("agent:"), path),
        )
