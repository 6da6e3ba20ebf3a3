"""The chances to keep each rule, and what each conversation still owes to one."""

from pmb_lsp.domain.evidence import Chance
from pmb_lsp.store.database import Table


class ChanceTable(Table):
    def add(self, conversation: str, chance: Chance) -> None:
        self._insert("chances", conversation=conversation, **chance._asdict())

    def of(self, conversation: str) -> list[Chance]:
        sql = f"SELECT {', '.join(Chance._fields)} FROM chances WHERE conversation = ? ORDER BY id"
        return [Chance(*row) for row in self._execute(sql, conversation)]

    def in_turn(self, conversation: str, turn_id: int | None) -> list[Chance]:
        sql = f"SELECT {', '.join(Chance._fields)} FROM chances WHERE conversation = ? AND turn_id IS ?"
        return [Chance(*row) for row in self._execute(f"{sql} ORDER BY id", conversation, turn_id)]

    def first_watched(self) -> dict[str, float]:
        """By conversation, the first chance that hooks recorded."""
        sql = "SELECT conversation, min(at) FROM chances WHERE turn_id IS NOT NULL GROUP BY conversation"
        return {row[0]: row[1] for row in self._execute(sql)}

    def replace_audited(self, conversation: str, memory_id: str, rule: str, chances: list[Chance]) -> None:
        sql = "DELETE FROM chances WHERE (conversation, memory_id, rule) = (?, ?, ?) AND turn_id IS NULL"
        self._execute(sql, conversation, memory_id, rule)
        for each in chances:
            self.add(conversation, each)


class WatchTable(Table):
    def of(self, conversation: str, checkout: str) -> dict[tuple[str, str], tuple[bool, bool]]:
        """By lesson and rule: whether its files are edited, and whether it is met."""
        sql = "SELECT memory_id, rule, is_edited, is_met FROM watches WHERE conversation = ? AND checkout = ?"
        rows = self._execute(sql, conversation, checkout)
        return {(row[0], row[1]): (bool(row[2]), bool(row[3])) for row in rows}

    def save(self, conversation: str, checkout: str, key: tuple[str, str], state: tuple[bool, bool]) -> None:
        if any(state):
            sql = "REPLACE INTO watches VALUES (?, ?, ?, ?, ?, ?)"
            self._execute(sql, conversation, checkout, *key, *state)
        else:
            sql = "DELETE FROM watches WHERE (conversation, checkout, memory_id, rule) = (?, ?, ?, ?)"
            self._execute(sql, conversation, checkout, *key)
