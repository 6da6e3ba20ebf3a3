"""Takes in the evidence of an export. Each record is known again by its time, so none is taken twice."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Database
from pmb_lsp.store.foreign import Row

# As SELECT DISTINCT, but it leaps through the index instead of reading all of it.
_CHECKOUTS = """
    WITH RECURSIVE known (name) AS (
        SELECT min(checkout) FROM outcomes
        UNION ALL
        SELECT (SELECT min(checkout) FROM outcomes WHERE checkout > name) FROM known WHERE name NOTNULL
    ) SELECT name FROM known WHERE name NOTNULL
"""


class Inbound:
    """Use it in a transaction. Each method says whether its record brought anything new."""

    def __init__(self, database: Database, checkout: str) -> None:
        self._database = database
        self._checkout = checkout
        self._written = 0

    def conversation(self, record: Row) -> bool:
        before, name = self._written, record["id"]
        sql = "SELECT id, started_at, ending, ended_at FROM turns WHERE conversation = ?"
        known = {row["started_at"]: dict(row) for row in self._database.execute(sql, name)}
        turns = [self._turn(name, turn, known.get(turn["started_at"])) for turn in record["turns"]]

        def placed(each: Row, *dropped: str) -> Row:
            turn_id = None if each["turn"] is None else turns[each["turn"]]
            return _without(each, "turn", *dropped) | {"turn_id": turn_id}

        sql = "SELECT memory_id, at, id FROM surfacings WHERE conversation = ?"
        shown = {(row[0], row[1]): row[2] for row in self._database.execute(sql, name)}
        for showing in record["showings"]:
            number = shown.get((showing["memory_id"], showing["at"]))
            number = number or self._insert("surfacings", placed(showing, "marks"), conversation=name)["id"]
            self._marks(number, [placed(mark) for mark in showing["marks"]])
        for catch in record["catches"]:
            self._insert("catches", catch, conversation=name)
        for draw in record["draws"]:
            subject = draw["memory_id"] or ALL_MEMORY
            self._insert("draws", placed(draw, "memory_id"), conversation=name, subject=subject)
        self._chances(name, [placed(chance) for chance in record.get("chances", ())])
        return self._written > before

    def check(self, record: Row, turn_id: int | None = None) -> bool:
        sql = "SELECT 1 FROM outcomes WHERE checkout = ? AND at = ? AND runner = ? AND selection = ?"
        key = (record["at"], record["runner"], record["selection"])
        if any(self._database.execute(sql, checkout, *key) for checkout in self._checkouts):
            return False
        output = {"excerpt": record["excerpt"] or "", "saw_output": record["excerpt"] is not None}
        return bool(self._insert("outcomes", record | output, turn_id=turn_id, checkout=self._checkout))

    def trial(self, record: Row) -> bool:
        subject = record["memory_id"] or ALL_MEMORY
        return bool(self._insert("trials", _without(record, "memory_id"), subject=subject))

    def fix(self, record: Row) -> bool:
        return bool(self._insert("fixes", record))

    def branch(self, record: Row) -> bool:
        return bool(self._insert("branches", {"id": record["id"], "name": record["name"], "record": record}))

    def proposal(self, record: Row) -> bool:
        sql = "DELETE FROM proposals WHERE memory_id = ? AND at < ?"
        self._database.execute(sql, record["memory_id"], record["at"])
        return bool(self._insert("proposals", record))

    @cached_property
    def _checkouts(self) -> set[str]:
        return {self._checkout, *(row[0] for row in self._database.execute(_CHECKOUTS))}

    def _turn(self, conversation: str, turn: Row, known: Row | None) -> int:
        if known is None:
            here = {"conversation": conversation, "checkout": self._checkout, "active_at": turn["ended_at"]}
            known = self._insert("turns", _without(turn, "checks"), **here)
            self._database.execute("INSERT OR IGNORE INTO unsettled VALUES (?)", conversation)
        elif known["ending"] == "export" and (
            turn["ending"] != "export" or turn["ended_at"] > known["ended_at"]
        ):
            sql = "UPDATE turns SET ending = ?, ended_at = ?, doubt = ?, result = ? WHERE id = ?"
            self._database.execute(
                sql, *map(turn.get, ("ending", "ended_at", "doubt", "result")), known["id"]
            )
            self._written += 1
        else:
            return int(known["id"])
        for check in turn["checks"]:
            self.check(check, known["id"])
        return int(known["id"])

    def _marks(self, surfacing_id: int, marks: list[Row]) -> None:
        """The last mark of a source decides, so an older one must not come in after it."""
        sql = "SELECT source, max(at) FROM follow_marks WHERE surfacing_id = ? GROUP BY source"
        latest = {row[0]: row[1] for row in self._database.execute(sql, surfacing_id)} if marks else {}
        for mark in marks:
            if mark["at"] > latest.get(mark["source"], float("-inf")):
                self._insert("follow_marks", mark, surfacing_id=surfacing_id)

    def _chances(self, conversation: str, chances: list[Row]) -> None:
        """One command line can be several chances at one moment, so they are counted."""
        sql = "SELECT memory_id, rule, at FROM chances WHERE conversation = ?"
        known = Counter(map(tuple, self._database.execute(sql, conversation) if chances else ()))
        for chance in chances:
            key = (chance["memory_id"], chance["rule"], chance["at"])
            known[key] -= 1
            if known[key] < 0:
                self._insert("chances", chance, conversation=conversation)

    def _insert(self, table: str, record: Row, **more: Any) -> Row:
        """The new row, or nothing if its key is taken."""
        row = record | more
        assert all(name.isidentifier() for name in row)
        added = self._database.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            " ON CONFLICT DO NOTHING RETURNING *",
            *row.values(),
        )
        self._written += len(added)
        return dict(added[0]) if added else {}


def hand_over(database: Database, old: Memory, new: Memory, wordings: Mapping[int, Memory | None]) -> None:
    """In a transaction. Gives all that was observed of a memory to the history that takes its place.

    `wordings` has, for each of the old wordings, the latest new revision with its text.
    """
    execute, ids = database.execute, (new.id, old.id)
    numbers = {str(wording): each.wording if each else 0 for wording, each in wordings.items()}
    revisions = {str(wording): each.revision if each else 0 for wording, each in wordings.items()}
    renumbered = "coalesce(json_extract(?, '$.\"' || wording || '\"'), 0)"
    execute(f"UPDATE surfacings SET revision = {renumbered} WHERE memory_id = ?", revisions, old.id)
    for table, key in (
        ("surfacings", "memory_id"),
        ("catches", "memory_id"),
        ("chances", "memory_id"),
        ("draws", "subject"),
    ):
        execute(f"INSERT OR IGNORE INTO unsettled SELECT conversation FROM {table} WHERE {key} = ?", old.id)
        execute(
            f"UPDATE OR IGNORE {table} SET wording = {renumbered}, {key} = ? WHERE {key} = ?", numbers, *ids
        )
    sql = "UPDATE proposals SET revision = iif(revision = ?, ?, 0) WHERE memory_id = ?"
    execute(sql, old.revision, new.revision, old.id)
    for table in ("trials", "calls", "proposals", "watches", "enforcements"):
        key = "subject" if table == "trials" else "memory_id"
        execute(f"UPDATE OR REPLACE {table} SET {key} = ? WHERE {key} = ?", *ids)
    execute("UPDATE injections SET memories = replace(memories, ?2, ?1) WHERE instr(memories, ?2)", *ids)
    execute("DELETE FROM changes WHERE instr(record, ?)", old.id)  # they name revisions by their numbers


def _without(record: Row, *names: str) -> Row:
    return {name: value for name, value in record.items() if name not in names}
