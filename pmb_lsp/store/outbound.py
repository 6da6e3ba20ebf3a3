"""What a store holds, in the records of an export. Row numbers and this machine's checkouts stay behind."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from pmb_lsp.store.foreign import Row, Snapshot

_MEMORIES = """
    SELECT id, kind, author, session, parent_id, occurred_at AS timestamp, content, state, scope, anchor,
           pinned, importance, details, number AS revision, wording, action, reason, revised_by, revised_at
    FROM memories JOIN revisions ON memory_id = id WHERE state NOT IN ('deleted', 'moved') ORDER BY id, number
"""
_FIXED = ("id", "kind", "author", "session", "parent_id", "timestamp")
_CHECKS = """
    SELECT turn_id, source, command, exit_code, iif(saw_output, excerpt, NULL) AS excerpt, kind, runner,
           selection, result, seconds, error, at
    FROM outcomes WHERE turn_id IS {} NULL ORDER BY at, id
"""
# A turn that is still open ends with the export.
_TURNS = """
    SELECT id, conversation, actor, agent_turn, started_at, coalesce(ended_at, active_at) AS ended_at,
           coalesce(ending, 'export') AS ending, result,
           coalesce(doubt, (SELECT 'contested' FROM contests WHERE turn_id = id)) AS doubt
    FROM turns ORDER BY id
"""
_SHOWINGS = """
    SELECT id, conversation, memory_id, revision, wording, turn_id AS turn, channel, at, until
    FROM surfacings WHERE NOT pending ORDER BY id
"""
_MARKS = (
    "SELECT surfacing_id, status, source, author, note, turn_id AS turn, at FROM follow_marks ORDER BY id"
)
_DRAWS = """
    SELECT conversation, nullif(subject, '') AS memory_id, wording, withheld, probability,
           turn_id AS turn, at, rule, closed_at
    FROM draws
"""
_CHANCES = """
    SELECT conversation, memory_id, wording, rule, outcome, turn_id AS turn, at, told FROM chances ORDER BY id
"""


def count_memories(stores: Sequence[Snapshot]) -> int:
    return sum(next(store.rows("SELECT count(*) AS n FROM memories"))["n"] for store in stores)


def sections(stores: Sequence[Snapshot]) -> dict[str, Iterable[Row]]:
    """Each is read as it is asked for."""
    readers = {
        "deleted": _deleted,
        "deletion_keys": _deletion_keys,
        "proposals": lambda store: store.rows("SELECT * FROM proposals"),
        "shares": lambda store: store.rows("SELECT * FROM shares ORDER BY rowid"),
        "branches": _branches,
        "conversations": _conversations,
        "checks": lambda store: _grouped(store.rows(_CHECKS.format("")), "turn_id")[None],
        "trials": lambda store: store.rows(
            "SELECT nullif(subject, '') AS memory_id, started_at, stopped_at FROM trials"
        ),
        "fixes": lambda store: _with_lists(store, "fixes", "places", "commands"),
        "transcripts": _transcripts,
    }
    return {"memories": _memories(stores)} | {
        name: chain.from_iterable(map(read, stores)) for name, read in readers.items()
    }


def _memories(stores: Sequence[Snapshot]) -> Iterator[Row]:
    # A memory that has changed scope is in both files, and the higher revision is the real one.
    newest: dict[str, int] = {}
    for row in (row for store in stores for row in store.rows("SELECT id, revision FROM memories")):
        newest[row["id"]] = max(row["revision"], newest.get(row["id"], 0))
    for store in stores:
        trails = {row["memory_id"]: row for row in store.rows("SELECT * FROM trails")}
        for memory_id, rows in groupby(store.rows(_MEMORIES), itemgetter("id")):
            *earlier, memory = map(_decoded, rows)
            if memory["revision"] == newest[memory_id]:
                past = [{key: value for key, value in each.items() if key not in _FIXED} for each in earlier]
                yield memory | {"earlier": past, "trail": _trail(memory, trails.get(memory_id))}


def _decoded(row: Row) -> Row:
    anchor = row["anchor"] and json.loads(row["anchor"])
    return row | {"anchor": anchor, "pinned": bool(row["pinned"]), "details": json.loads(row["details"])}


def _trail(memory: Row, trail: Row | None) -> list[Row]:
    """None is of use once the memory has been given another anchor."""
    marks = memory["anchor"] and memory["anchor"]["fingerprint"]
    since = marks["sighting"]["since"] if marks else memory["revised_at"]
    return json.loads(trail["sightings"]) if trail and trail["anchored_at"] == since else []


def _deleted(store: Snapshot) -> Iterator[Row]:
    rows = store.rows(
        "SELECT id, scope, memories.revision, revised_by, revised_at, identity"
        " FROM memories JOIN revisions ON memory_id = id WHERE state = 'deleted' ORDER BY id, number"
    )
    for _, group in groupby(rows, itemgetter("id")):
        revisions = list(group)
        digests = [each.pop("identity") for each in revisions]
        yield revisions[-1] | {"digests": digests}


def _deletion_keys(store: Snapshot) -> Iterator[Row]:
    return store.rows(
        "SELECT DISTINCT scope, lower(hex(key)) AS key FROM revisions, erasure_key WHERE state = 'deleted'"
    )


def _branches(store: Snapshot) -> Iterator[Row]:
    """What any clone can make sense of. Reflogs are this one's own."""
    for row in store.rows("SELECT record FROM branches ORDER BY id"):
        record = json.loads(row["record"])
        yield {name: record[name] for name in ("id", "name", "tip", "commits", "merged", "is_gone")}


def _conversations(store: Snapshot) -> Iterator[Row]:
    checks = _grouped(store.rows(_CHECKS.format("NOT")), "turn_id")
    marks = _grouped(store.rows(_MARKS), "surfacing_id")
    turns, showings, catches, draws, chances = (
        _grouped(store.rows(sql), "conversation")
        for sql in (_TURNS, _SHOWINGS, "SELECT * FROM catches", _DRAWS, _CHANCES)
    )
    for name in sorted({*turns, *showings, *catches, *draws, *chances}):
        places = {turn["id"]: place for place, turn in enumerate(turns[name])}
        for turn in turns[name]:
            turn["checks"] = checks[turn.pop("id")]
        for showing in showings[name]:
            showing["marks"] = marks[showing.pop("id")]
        its_marks = [mark for showing in showings[name] for mark in showing["marks"]]
        for each in (*showings[name], *draws[name], *chances[name], *its_marks):
            each["turn"] = places.get(each["turn"])
        yield {
            "id": name,
            "turns": turns[name],
            "showings": showings[name],
            "catches": catches[name],
            "draws": [draw | {"withheld": bool(draw["withheld"])} for draw in draws[name]],
            "chances": [
                each | {"told": None if each["told"] is None else bool(each["told"])}
                for each in chances[name]
            ],
        }


def _with_lists(store: Snapshot, table: str, *columns: str) -> Iterator[Row]:
    for row in store.rows(f"SELECT * FROM {table}"):
        yield row | {name: json.loads(row[name]) for name in columns}


def _transcripts(store: Snapshot) -> Iterator[Row]:
    for row in store.rows("SELECT id, agent, transcript AS path FROM transcripts"):
        sql = "SELECT key, speaker, at, text FROM messages WHERE conversation = ? ORDER BY at, id"
        yield row | {"messages": list(store.rows(sql, row["id"]))}


def _grouped(rows: Iterable[Row], column: str) -> defaultdict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.pop(column)].append(row)
    return groups
