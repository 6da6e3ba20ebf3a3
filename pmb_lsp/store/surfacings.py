"""The showings of lessons, and what says whether each was followed."""

import time
from collections import defaultdict
from collections.abc import Iterable

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.evidence import EDITED, LOADED, MARKED, Catch, Follow, Mark, Surfacing, deciding_mark
from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Table

_LARGEST_ID = 2**63 - 1
_NEWEST_MARKS = 2_000
# Hooks of parallel tool calls overlap. After this long, a reply that was not confirmed was not sent.
DELIVERY_SECONDS = 1


class SurfacingTable(Table):
    def add(
        self,
        lesson: Memory,
        channel: str,
        conversation: str,
        turn_id: int | None,
        *,
        pending: bool = False,
        lasting: bool = True,
    ) -> int:
        """Showing the same words again in one turn is the same surfacing.

        What a subagent is shown is not `lasting`: it counts for this turn, and the parent does not have it.
        """
        known = self._value(
            "UPDATE surfacings SET pending = pending AND ?, until = iif(?, NULL, until)"
            " WHERE conversation = ? AND turn_id IS ? AND memory_id = ? AND wording = ?"
            " AND (turn_id IS NOT NULL OR until IS NULL) RETURNING id",
            *(pending, lasting, conversation, turn_id, lesson.id, lesson.wording),
        )
        shown = {"memory_id": lesson.id, "revision": lesson.revision, "wording": lesson.wording}
        where = {"conversation": conversation, "turn_id": turn_id, "channel": channel}
        when = {"at": (now := time.time()), "until": None if lasting else now}
        return known or self._insert("surfacings", **shown, **where, **when, pending=pending)

    def add_loaded(self, lessons: Iterable[Memory], conversation: str, turn_id: int | None) -> None:
        """In one statement, since a rules file may have thousands."""
        self._execute(
            "INSERT INTO surfacings (memory_id, revision, wording, conversation, turn_id, channel, at)"
            " SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),"
            " ?, ?, ?, ? FROM json_each(?)",
            *(conversation, turn_id, LOADED, time.time()),
            [[each.id, each.revision, each.wording] for each in lessons],
        )

    def confirm(self, surfacing_id: int) -> bool:
        """It has reached its agent. False if there is no such surfacing."""
        sql = "UPDATE surfacings SET pending = 0 WHERE id = ? RETURNING id"
        return 0 < surfacing_id <= _LARGEST_ID and bool(self._execute(sql, surfacing_id))

    def lose(self, conversation: str, first: float, last: float) -> bool:
        """What was shown between these moments has left the agent's context. False if nothing has."""
        sql = (
            "UPDATE surfacings SET until = ? WHERE conversation = ? AND until IS NULL AND at BETWEEN ? AND ?"
        )
        return bool(self._execute(f"{sql} RETURNING id", last, conversation, first, last))

    def ignored_in(self, conversation: str) -> set[str]:
        """The lessons that the agent has, and that were ignored after it was last shown them."""
        latest = {each.memory_id: each for each in self.of(conversation) if each.until is None}
        marked = ((key, deciding_mark(each.marks)) for key, each in latest.items())
        return {key for key, mark in marked if mark and mark.status == "ignored"}

    def ignored_since(self, moment: float) -> set[tuple[str, int]]:
        """The id and wording of each lesson whose latest mark says so, among the newest marks."""
        rows = self._execute(
            "SELECT memory_id, wording, status FROM (SELECT * FROM follow_marks ORDER BY id DESC LIMIT ?) m"
            " JOIN surfacings s ON s.id = surfacing_id WHERE m.at > ? AND status != 'not_applicable'"
            " ORDER BY m.id",
            *(_NEWEST_MARKS, moment),
        )
        latest = {(row[0], row[1]): row[2] for row in rows}
        return {lesson for lesson, status in latest.items() if status == "ignored"}

    def present_in(self, conversation: str) -> set[tuple[str, int]]:
        """The id and wording of each lesson that is in the agent's context, or on its way there."""
        rows = self._execute(
            "SELECT DISTINCT memory_id, wording FROM surfacings s WHERE conversation = ? AND until IS NULL"
            " AND (NOT pending OR at > ?"
            " AND turn_id = (SELECT max(id) FROM turns WHERE conversation = s.conversation))",
            *(conversation, time.time() - DELIVERY_SECONDS),
        )
        return {(row[0], row[1]) for row in rows}

    def latest(self, lesson: Memory) -> int | None:
        ids = self._column(
            "SELECT id FROM surfacings WHERE memory_id = ? AND wording = ? AND NOT pending AND channel != ?"
            " ORDER BY id DESC LIMIT 1",
            *(lesson.id, lesson.wording, EDITED),
        )
        return ids[0] if ids else None

    def mark_latest(self, lesson: Memory, status: Follow, author: str) -> int:
        """If no agent has seen the lesson, a stand-in for a showing is marked."""
        surfacing_id = self.latest(lesson) or self.add(lesson, MARKED, f"editor-{lesson.id}", None)
        return self.mark(surfacing_id, Mark(status, "agent" if is_agent(author) else "person"), author)

    def mark(self, surfacing_id: int, mark: Mark, author: str, note: str | None = None) -> int:
        said = {"status": mark.status, "source": mark.source, "turn_id": mark.turn_id, "note": note}
        return self._insert("follow_marks", surfacing_id=surfacing_id, author=author, at=time.time(), **said)

    def unmark(self, mark_id: int) -> None:
        self._execute("DELETE FROM follow_marks WHERE id = ?", mark_id)

    def marks(self, surfacing_id: int) -> tuple[Mark, ...]:
        sql = "SELECT status, source, turn_id FROM follow_marks WHERE surfacing_id = ? ORDER BY id"
        return tuple(Mark(*row) for row in self._execute(sql, surfacing_id))

    def last_marked(self, memory_id: str) -> float:
        rows = self._execute(
            "SELECT coalesce(max(m.at), 0) FROM surfacings s JOIN follow_marks m ON surfacing_id = s.id"
            " WHERE memory_id = ? AND status != 'not_applicable'",
            memory_id,
        )
        return float(rows[0][0])

    def of(self, conversation: str) -> list[Surfacing]:
        marks = defaultdict(list)
        for surfacing_id, *mark in self._execute(
            "SELECT s.id, status, source, m.turn_id FROM surfacings s"
            " JOIN follow_marks m ON surfacing_id = s.id WHERE conversation = ? ORDER BY m.id",
            conversation,
        ):
            marks[surfacing_id].append(Mark(*mark))
        rows = self._execute(
            "SELECT id, memory_id, wording, channel, turn_id, at, until FROM surfacings"
            " WHERE conversation = ? AND NOT pending ORDER BY id",
            conversation,
        )
        return [Surfacing(**dict(row), marks=tuple(marks[row["id"]])) for row in rows]

    def catch(self, conversation: str, lesson: Memory, place: str) -> None:
        self._execute(
            "INSERT INTO catches VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(conversation, lesson.id, place, lesson.wording, time.time()),
        )

    def caught(self, conversation: str) -> set[tuple[str, str]]:
        """The lesson and the place of each."""
        sql = "SELECT memory_id, place FROM catches WHERE conversation = ?"
        return {(row[0], row[1]) for row in self._execute(sql, conversation)}

    def catches(self, conversation: str) -> list[Catch]:
        sql = "SELECT memory_id, wording, at FROM catches WHERE conversation = ?"
        return [Catch(*row) for row in self._execute(sql, conversation)]
