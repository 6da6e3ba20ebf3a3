"""A person's own words that led to a lesson, or repeated it."""

from pmb_lsp.domain.evidence import Remark, Repeats
from pmb_lsp.store.database import Table

CLOCK_SLACK = 10  # seconds between a hook's call and the transcript's record of the same prompt

_SELECT = f"SELECT {', '.join(Remark._fields)} FROM remarks"


class RemarkTable(Table):
    def add(self, memory_id: str, remark: Remark, *, is_repeat: bool) -> None:
        self._insert("remarks", memory_id=memory_id, is_repeat=is_repeat, **remark._asdict())

    def has(self, memory_id: str, remark: Remark) -> bool:
        """Of a transcript's remark: whether a hook or another transcript has given it already.

        A hook's has no message, so two of its conversation, its words and its time must agree.
        """
        sql = (
            "SELECT 1 FROM remarks WHERE memory_id = ?1 AND (message = ?2 OR message IS NULL"
            " AND (conversation = ?3) + (words = ?4) + (abs(at - ?5) < ?6) >= 2)"
        )
        values = (remark.message, remark.conversation, remark.words, remark.at, CLOCK_SLACK)
        return bool(self._execute(sql, memory_id, *values))

    def has_led_to_a_lesson(self, remark: Remark) -> bool:
        sql = "SELECT 1 FROM remarks WHERE conversation = ? AND instr(?, words) AND NOT is_repeat"
        return bool(self._execute(sql, remark.conversation, remark.words))

    def knows(self, message: str) -> bool:
        return bool(self._execute("SELECT 1 FROM remarks WHERE message = ?", message))

    def first_of(self, memory_id: str) -> Remark | None:
        """The one that led to the lesson."""
        rows = self._execute(
            f"{_SELECT} WHERE memory_id = ? AND NOT is_repeat ORDER BY at LIMIT 1", memory_id
        )
        return Remark(*rows[0]) if rows else None

    def last_repeat_of(self, memory_id: str) -> Remark | None:
        rows = self._execute(
            f"{_SELECT} WHERE memory_id = ? AND is_repeat ORDER BY at DESC LIMIT 1", memory_id
        )
        return Remark(*rows[0]) if rows else None

    def repeats(self) -> dict[str, Repeats]:
        """By lesson."""
        sql = "SELECT memory_id, count(*), max(at) FROM remarks WHERE is_repeat GROUP BY memory_id"
        return {row[0]: Repeats(row[1], row[2]) for row in self._execute(sql)}
