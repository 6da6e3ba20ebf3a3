"""pmb-ai's files. Only its store has follow marks, and writes that it acknowledged and never made."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import read_item
from pmb_lsp.domain.memory import plain
from pmb_lsp.domain.times import DAY, parse_moment
from pmb_lsp.exchange.archive.memories import new_record
from pmb_lsp.exchange.archive.schema import checked
from pmb_lsp.exchange.json_files import document_in
from pmb_lsp.exchange.peer import AUTHOR, id_of, listed_events, read_events, records_of
from pmb_lsp.exchange.records import Format, ImportBatch, Part, Record
from pmb_lsp.exchange.texts import read_for_import, text_in
from pmb_lsp.store import peer
from pmb_lsp.store.foreign import table_names
from pmb_lsp.store.snapshot import Snapshot, snapshot

_TITLE = re.compile(r"^# PMB memory export\b", re.MULTILINE)
_FOLLOWS = {1: "followed", 0: "ignored", -1: "not_applicable"}
_GUESSED = "auto-detected"  # from words that a lesson shares with a turn's work, which is no evidence
_NOT_THEIRS = ("anchor", "scope", "rule", "timestamp")


def _parts_of(path: Path) -> list[Part]:
    if "events" in table_names(path):
        with snapshot(path) as store:
            return [Part(path)] if peer.is_peer_store(store) else []
    text = text_in(path)
    return [Part(path)] if document_in(text, path, "n_events") or _TITLE.search(text, 0, 1_000) else []


def _read(part: Part) -> ImportBatch:
    if table_names(path := part.path):
        with snapshot(path) as store:
            return _read_store(store)
    document = document_in(text := read_for_import(path), path, "n_events")
    events = read_events(document.get("events"), path) if document else listed_events(text, path)
    return ImportBatch(sections=checked({"memories": list(records_of(events).values())}, path))


def _read_store(store: Snapshot) -> ImportBatch:
    problems: list[str] = []
    records = records_of(read_events(peer.events(store), store.path))
    memories = list(records.values())
    # A batch may have been written in part, or made good since. A keyed value may have come back.
    written = {plain(each["content"]): each for each in memories}
    for row in peer.unwritten(store):
        for place, raw in _items(row, f"{store.path}, outbox row {row['id']}", problems):
            try:
                tree = _records(raw, place, parse_moment(row["created_at"], "created_at"))
            except InvalidInputError as error:
                problems.append(f"skipped {store.path}, outbox row {row['id']}, item {place[1] + 1}: {error}")
                continue
            main = written.get(plain(tree[0]["content"]), tree[0])
            for each in tree:
                twin = written.get(text := plain(each["content"]))
                if twin is None or (twin["state"] == "superseded" and twin["revised_at"] < each["timestamp"]):
                    written[text] = each if each is tree[0] else each | {"parent_id": main["id"]}
                    memories.append(written[text])
    sections = checked({"memories": memories, "conversations": _conversations(store, records)}, store.path)
    return ImportBatch(sections=sections, problems=problems)


def _items(row: Record, place: str, problems: list[str]) -> Iterator[tuple[tuple[int, int], Any]]:
    try:
        yield from (((row["id"], number), raw) for number, raw in enumerate(json.loads(row["items"])))
    except (ValueError, TypeError):
        problems.append(f"skipped {place}: it is no JSON list")


def _records(raw: Any, place: tuple[int, int], at: float) -> list[Record]:
    """The item, and its subfacts."""
    known = {name: raw[name] for name in raw if name not in _NOT_THEIRS} if isinstance(raw, dict) else raw
    item = read_item(known, lambda path: Anchor("file", path), None)
    draft = item.draft
    shared = {"details": draft.details, "pinned": draft.pinned, "importance": draft.importance}
    return [
        new_record(id_of(f"{place} {number} {text}", at), draft.kind, text, AUTHOR, at, **shared)
        for number, text in enumerate([draft.content, *item.subfacts])
    ]


def _conversations(store: Snapshot, records: dict[str, Record]) -> list[Record]:
    """Showings, with the marks that agents gave. It knows no turns, so they move no verdict."""
    showings = defaultdict(list)
    for row in peer.surfaces(store):
        if row["lesson_ulid"] not in records:
            continue
        at, note = parse_moment(row["surfaced_at"], f"surfaced_at in {store.path}"), row["follow_note"]
        is_marked = row["followed"] in _FOLLOWS and not str(note).startswith(_GUESSED)
        mark = {"status": _FOLLOWS.get(row["followed"]), "source": "agent", "author": AUTHOR, "turn": None}
        marks = [mark | {"note": note or None, "at": row["followed_at"] or at}] if is_marked else []
        shown = {"memory_id": records[row["lesson_ulid"]]["id"], "revision": 1, "wording": 1, "turn": None}
        name = f"pmb-ai-{row['session_id'] or int(at // DAY)}"
        showings[name].append(shown | {"channel": "pmb-ai", "at": at, "until": at, "marks": marks})
    return [
        {"id": name, "turns": [], "showings": shown, "catches": [], "draws": []}
        for name, shown in showings.items()
    ]


FORMAT = Format(name="pmb-ai", noun="pmb-ai's memory", holds="memories", parts_of=_parts_of, read=_read)
