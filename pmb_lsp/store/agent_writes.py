"""Which files agents have edited, and when their shell commands ran."""

import hashlib
import os
from pathlib import Path

from pmb_lsp.store.database import Table


class AgentWriteTable(Table):
    def note_edit(self, file: Path, actor: str, at: float) -> None:
        self._execute(
            "INSERT INTO agent_edits VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
            " SET actor = excluded.actor, at = excluded.at WHERE excluded.at > at",
            *(_digest(file), actor, at),
        )

    def note_command(self, actor: str, started_at: float, ended_at: float) -> None:
        self._execute("INSERT INTO agent_commands VALUES (?, ?, ?)", actor, started_at, ended_at)

    def editor_since(self, file: Path, moment: float) -> str | None:
        sql = "SELECT actor FROM agent_edits WHERE file = ? AND at >= ?"
        rows = self._execute(sql, _digest(file), moment)
        return rows[0][0] if rows else None

    def running_at(self, moment: float) -> str | None:
        """The agent whose command was running."""
        sql = "SELECT actor FROM agent_commands WHERE ended_at >= ?1 AND started_at <= ?1 LIMIT 1"
        rows = self._execute(sql, moment)
        return rows[0][0] if rows else None


def _digest(file: Path) -> str:
    return hashlib.blake2b(os.fsencode(os.path.realpath(file)), digest_size=16).hexdigest()
