"""Turns: from a prompt to a stop, or a person's edit of a lesson's code."""

import json
import math
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pmb_lsp.domain.evidence import Result, Turn
from pmb_lsp.store.database import Table

_TURNS = """
    SELECT id, conversation, actor, started_at, ended_at,
           iif(doubt IS NULL AND NOT EXISTS (SELECT 1 FROM contests WHERE turn_id = id), result, 'unknown')
    FROM turns
"""
_HOOKED = "EXISTS (SELECT 1 FROM conversations c WHERE c.id = conversation AND hooked)"
# A hooked turn that no stop ended was interrupted, or lost events.
_UNLESS_STOPPED = f"doubt = coalesce(doubt, iif(ending IS NULL AND {_HOOKED}, 'no_stop', NULL))"
_OF_A_TURN = (
    "outcomes",
    "contests",
    "surfacings",
    "follow_marks",
    "draws",
    "turn_aliases",
    "calls",
    "chances",
)
_CLOCK_SLACK_SECONDS = 5
_TURNS_OF_A_CONVERSATION = 20  # seldom more


def _future() -> float:
    """A later moment was recorded before the clock was set back."""
    return time.time() + _CLOCK_SLACK_SECONDS


class TurnTable(Table):
    def begin(
        self, conversation: str, actor: str, checkout: str, at: float, agent_turn: str | None = None
    ) -> int:
        self.end(conversation, "next_turn", at)
        whose = {"conversation": conversation, "actor": actor, "agent_turn": agent_turn}
        return self._insert("turns", **whose, checkout=checkout, started_at=at, active_at=at)

    def touch(self, turn_id: int) -> None:
        self._execute("UPDATE turns SET active_at = ? WHERE id = ?", time.time(), turn_id)

    def move(self, turn_id: int, checkout: str) -> None:
        sql = "UPDATE turns SET checkout = ? WHERE id = ? AND checkout != ? AND ended_at IS NULL"
        self._execute(sql, checkout, turn_id, checkout)

    def checkout_of(self, turn_id: int) -> str:
        return str(self._value("SELECT checkout FROM turns WHERE id = ?", turn_id))

    def stop(self, turn_id: int, at: float) -> None:
        """Also for a stop that comes late, after the turn was given up on."""
        self._execute(
            "UPDATE turns SET ending = 'stop', ended_at = coalesce(ended_at, ?),"
            " doubt = nullif(doubt, 'no_stop') WHERE id = ?",
            *(at, turn_id),
        )

    def resume(self, turn_id: int) -> None:
        """Another tool's hook can refuse a stop, and the agent then works on. A second stop is not needed."""
        self._execute(
            "UPDATE turns SET ended_at = NULL WHERE id = ? AND ending = 'stop'"
            " AND id = (SELECT max(id) FROM turns later WHERE later.conversation = turns.conversation)",
            turn_id,
        )

    def go_on(self, conversation: str, agent_turn: str | None, since: float) -> int | None:
        """Carries the latest turn on under a further id, if it is open or has stopped since that moment."""
        latest = "id = (SELECT max(id) FROM turns WHERE conversation = ?)"
        turn = self._last(
            f"{latest} AND (ended_at IS NULL OR ending = 'stop' AND ended_at > ?)", conversation, since
        )
        if turn is None:
            return None
        self.resume(turn.id)
        if agent_turn:
            sql = "INSERT OR IGNORE INTO turn_aliases VALUES (?, ?, ?)"
            self._execute(sql, conversation, agent_turn, turn.id)
        return turn.id

    def join_to_previous(self, turn_id: int) -> int:
        """Gives all that an ended turn has to the one before it in its conversation, whose id is returned."""
        turn = self.get(turn_id)
        previous = self._value(
            "SELECT max(id) FROM turns WHERE conversation = ? AND id < ?", turn.conversation, turn_id
        )
        for table in _OF_A_TURN:
            self._execute(f"UPDATE {table} SET turn_id = ? WHERE turn_id = ?", previous, turn_id)
        self._execute(
            "INSERT INTO turn_aliases SELECT conversation, agent_turn, ? FROM turns"
            " WHERE id = ? AND agent_turn IS NOT NULL",
            *(previous, turn_id),
        )
        self._execute("DELETE FROM turns WHERE id = ?", turn_id)
        self._execute("UPDATE turns SET ended_at = ? WHERE id = ?", turn.ended_at, previous)
        return int(previous)

    def end(self, conversation: str, ending: str, at: float) -> None:
        self._execute(
            f"UPDATE turns SET ending = ?, ended_at = ?, {_UNLESS_STOPPED}"
            " WHERE conversation = ? AND ended_at IS NULL",
            *(ending, at, conversation),
        )

    def any_idle(self, idle_seconds: float) -> bool:
        sql = "SELECT 1 FROM turns WHERE ended_at IS NULL AND active_at NOT BETWEEN ? AND ?"
        return bool(self._execute(sql, time.time() - idle_seconds, _future()))

    def end_idle(self, idle_seconds: float) -> None:
        """And those during which the clock was set back, since the order of their runs is lost."""
        self._execute(
            f"UPDATE turns SET ending = 'idle', ended_at = active_at + ?, {_UNLESS_STOPPED}"
            " WHERE ended_at IS NULL AND active_at < ?",
            *(idle_seconds, time.time() - idle_seconds),
        )
        self._execute(
            "UPDATE turns SET ending = 'clock', ended_at = active_at, doubt = 'clock'"
            " WHERE ended_at IS NULL AND active_at > ?",
            _future(),
        )

    def cut_short(self) -> None:
        """Turns that a dead engine left open may have had outcomes that nobody saw. Hooks spool theirs."""
        self._execute(
            "UPDATE turns SET ending = 'cut', ended_at = active_at, doubt = 'cut_short'"
            f" WHERE ended_at IS NULL AND NOT {_HOOKED}"
        )

    def doubt(self, turn_id: int, reason: str) -> None:
        self._execute("UPDATE turns SET doubt = ? WHERE id = ?", reason, turn_id)

    def await_stop(self, turn_id: int) -> None:
        """It may have been interrupted, so it is unknown until its stop comes."""
        sql = "UPDATE turns SET doubt = 'no_stop' WHERE id = ? AND doubt IS NULL AND ending IS NULL"
        self._execute(sql, turn_id)

    def adopt(self, conversation: str, agent_turn: str | None) -> bool:
        """Whether this prompt is that of a turn whose other events overtook it, which is now whole."""
        overtaken = "conversation = ? AND agent_turn = ? AND doubt = 'no_prompt'"
        sql = f"UPDATE turns SET doubt = NULL WHERE {overtaken} RETURNING id"
        return bool(self._execute(sql, conversation, agent_turn))

    def set_result(self, turn_id: int, result: Result) -> None:
        self._execute("UPDATE turns SET result = ? WHERE id = ?", result, turn_id)

    def get(self, turn_id: int) -> Turn:
        return self._select("WHERE id = ?", turn_id)[0]

    def of(self, conversation: str) -> list[Turn]:
        return self._select("WHERE conversation = ? ORDER BY id", conversation)

    def find_by_id(self, turn_id: int) -> Turn | None:
        return self._last("id = ?", turn_id) if abs(turn_id) < 2**63 else None

    def newest_of_agents(self, limit: int) -> list[Turn]:
        return self._select("WHERE actor LIKE 'agent%' ORDER BY id DESC LIMIT ?", limit)

    def recent_conversations(self, limit: int) -> list[str]:
        turns = self.newest_of_agents(limit * _TURNS_OF_A_CONVERSATION)
        return [*dict.fromkeys(turn.conversation for turn in turns)][:limit]

    def open_in(self, conversation: str) -> Turn | None:
        last = self._last("conversation = ?", conversation)
        return last if last and last.ended_at is None else None

    def find(self, conversation: str, agent_turn: str | None, at: float) -> Turn | None:
        """The turn that an event belongs to: by the agent's id for it, else by its time."""
        if agent_turn:
            named = "conversation = ? AND agent_turn = ?"
            aliased = f"id = (SELECT turn_id FROM turn_aliases WHERE {named})"
            return self._last(named, conversation, agent_turn) or self._last(
                aliased, conversation, agent_turn
            )
        begun = "(started_at <= ? OR started_at > ?)"
        return self._last(f"conversation = ? AND {begun}", conversation, at, _future())

    def all_open(self) -> list[Turn]:
        return self._select("WHERE ended_at IS NULL")

    def open_at(self, checkout: str, moment: float) -> list[Turn]:
        return [turn for turn in self._open_since(checkout, moment) if turn.started_at <= moment]

    def overlapping(self, checkout: str, turn: Turn) -> list[Turn]:
        """Other conversations' turns that have been open at any time since this one began."""
        others = self._open_since(checkout, turn.started_at)
        return [each for each in others if each.conversation != turn.conversation]

    def _open_since(self, checkout: str, moment: float) -> list[Turn]:
        """Two queries, since each has an index and their union has none."""
        since = "WHERE checkout = ? AND ended_at > ? AND ended_at < ?"
        ended = self._select(since, checkout, moment, _future())
        return self._select("WHERE checkout = ? AND ended_at IS NULL", checkout) + ended

    def _last(self, condition: str, *values: Any) -> Turn | None:
        rows = self._select(f"WHERE {condition} ORDER BY id DESC LIMIT 1", *values)
        return rows[0] if rows else None

    def _select(self, clauses: str, *values: Any) -> list[Turn]:
        return [Turn(*row) for row in self._execute(f"{_TURNS} {clauses}", *values)]


class CheckoutState(NamedTuple):
    last_saved_at: float
    head: str


@dataclass(slots=True)
class Edit:
    """A saved change of one lesson's code, which a run has seen. Its result is that of its turn."""

    turn_id: int
    lesson_id: str
    path: str
    digest: int
    saved_at: float
    replaced_at: float = math.inf
    outcomes: dict[int, CheckoutState] = field(default_factory=dict)  # those that saw it, by id


class OpenEditTable(Table):
    def of(self, checkout: str) -> list[Edit]:
        rows = self._execute(
            "SELECT turn_id, lesson_id, path, digest, started_at AS saved_at, replaced_at, outcomes"
            " FROM open_edits CROSS JOIN turns ON id = turn_id WHERE checkout = ?",  # CROSS: no scan of turns
            checkout,
        )
        return [_edit(row) for row in rows]

    def save(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._execute(
                "INSERT INTO open_edits VALUES (?, ?, ?, ?, ?, ?)",
                *(edit.turn_id, edit.lesson_id, edit.path, edit.digest, edit.replaced_at),
                [[outcome_id, *state] for outcome_id, state in edit.outcomes.items()],
            )

    def close(self, edits: Iterable[Edit]) -> None:
        """Their turns keep the results that they have."""
        for edit in edits:
            self._execute("DELETE FROM open_edits WHERE turn_id = ?", edit.turn_id)


def _edit(row: sqlite3.Row) -> Edit:
    outcomes = {outcome_id: CheckoutState(*state) for outcome_id, *state in json.loads(row["outcomes"])}
    return replace(Edit(**dict(row)), outcomes=outcomes)
