"""Reads what pmb-ai remembered, from its store or its exports."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field
from ulid import ULID

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import PERSON, agent
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import read_item
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS, GOAL_STATUSES, LESSON_KINDS, keyed_body, plain
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import well_formed
from pmb_lsp.domain.times import DAY, parse_moment
from pmb_lsp.exchange.archive.memories import Moment, new_record, revised
from pmb_lsp.exchange.archive.schema import checked, validated
from pmb_lsp.exchange.json_files import document_in
from pmb_lsp.exchange.records import Format, ImportBatch, Part, Record
from pmb_lsp.exchange.texts import read_for_import, text_in
from pmb_lsp.store import peer as tables
from pmb_lsp.store.foreign import Snapshot, snapshot, table_names

_AUTHOR = agent("pmb-ai")  # pmb-ai seldom says who wrote a memory

_KINDS = {
    **{kind: kind for kind in ("activity", "goal", "milestone", "preference", "summary")},
    "git": "activity",
    "goal_update": "activity",
    "reflection": "summary",
}
_TYPED_BY_A_PERSON = ("cli-note", "note")
_LISTED = re.compile(
    r"^## (?P<type>\w+) \(\d+\)\s*$"
    r"|^- \*\*(?P<time>[\d-]+ [\d:]+)\*\*(?: \S(?P<kind>lesson|failure))?(?P<archived> `\[archived\]`)? - "
    r"(?P<content>(?s:.*?))\s*\n\s*- _from: [^\n]* importance (?P<importance>[\d.]+)_\s*$",
    re.MULTILINE,
)
_TITLE = re.compile(r"^# PMB memory export\b", re.MULTILINE)
_FOLLOWS = {1: "followed", 0: "ignored", -1: "not_applicable"}
_GUESSED = "auto-detected"  # from words that a lesson shares with a turn's work, which is no evidence
_NOT_THEIRS = ("anchor", "scope", "rule", "timestamp")


def _decoded(value: object) -> object:
    return (json.loads(value) if isinstance(value, str) and value else value) or {}


class _Event(BaseModel):
    ulid: str
    type: str
    content: Annotated[str, BeforeValidator(lambda raw: well_formed(raw) if isinstance(raw, str) else raw)]
    timestamp: Annotated[Moment, Field(ge=0)]
    importance: float | None = None
    metadata: Annotated[dict[str, Any], BeforeValidator(_decoded)] = {}
    archived: bool = False
    archived_at: Moment | None = None
    session: str | None = None


class _Export(BaseModel):
    events: list[_Event]


def _read_events(rows: object, path: Path) -> list[_Event]:
    return list(validated(_Export, {"events": rows}, path).events)


def _listed_events(text: str, path: Path) -> list[_Event]:
    """Its Markdown export, which keeps little more than the texts."""
    rows: list[Record] = []
    section = "fact"
    for match in _LISTED.finditer(text):
        section = match["type"] or section
        if not match["type"]:
            metadata = {"kind": match["kind"]} if match["kind"] else {}
            known = {"type": section, "metadata": metadata, "archived": bool(match["archived"])}
            at = parse_moment(match["time"], f"a time in {path}")
            name = f"#{len(rows)} {match['content']}"
            rows.append(match.groupdict() | known | {"ulid": name, "timestamp": at})
    if (said := re.search(r"· (\d+) memories_", text)) and int(said[1]) > len(rows):
        raise InvalidInputError(f"cannot import {path}: only {len(rows)} of its {said[1]} memories are whole")
    return _read_events(rows, path)


def _id_of(name: str, at: float) -> str:
    """pmb-ai's ids are not ULIDs, so one is derived, the same at each import."""
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=10).digest()
    return str(ULID(int(at * 1000).to_bytes(6) + digest))


def _records_of(events: list[_Event]) -> dict[str, Record]:
    """By the ids that they had."""
    by_id = {event.ulid: event for event in events if event.content.strip()}
    updates = defaultdict(list)
    for event in events:
        goal = by_id.get(str(event.metadata.get("goal_ulid")))
        if event.type == "goal_update" and goal and goal.type == "goal":
            updates[goal.ulid].append(event)
            by_id.pop(event.ulid, None)
    return {
        name: _with_final_state(_with_goal_updates(_record(event, by_id), updates[name]), event)
        for name, event in by_id.items()
    }


def _record(event: _Event, others: dict[str, _Event]) -> Record:
    rest = dict(event.metadata)
    kind, content, details = _body(event, rest)
    source, parent = rest.get("source"), others.get(str(rest.pop("parent_ulid", "")))
    details |= {"project": str(project)} if (project := rest.pop("project", None)) else {}
    details |= {"source": AUTOWRITE} if source == AUTOWRITE else {}
    details["pmb_ai"] = rest if event.ulid.startswith("#") else {"id": event.ulid} | rest
    importance = min(max(0.5 if event.importance is None else event.importance, 0), 1)
    # Its notes are plain facts. An agent can give a lesson any metadata, a note's source too.
    is_typed = source in _TYPED_BY_A_PERSON and kind not in LESSON_KINDS and rest.get("actor") != "agent"
    return new_record(
        *(_id_of(event.ulid, event.timestamp), kind),
        redact(content, parent.content if parent else ""),  # the main fact may be what marks it a secret
        *(PERSON if is_typed else _AUTHOR, event.timestamp),
        details=details,
        importance=importance,
        pinned=importance == 1,
        session=event.session or None,
        parent_id=parent and _id_of(parent.ulid, parent.timestamp),
    )


def _body(event: _Event, rest: Record) -> tuple[str, str, Record]:
    """The kind, text and details. It removes from `rest` the metadata that it uses."""
    kind, content = _KINDS.get(event.type, "fact"), event.content.strip()
    key = [f"keyed_fact_{part}" for part in ("subject", "attribute", "value")]
    if all(rest.get(name) not in (None, "") for name in key):
        rest.pop("keyed_fact_key", None)
        content, keyed = keyed_body(*(str(rest.pop(name)) for name in key))
        return "keyed_fact", content, dict(keyed)
    if kind == "fact" and rest.get("kind") in (*LESSON_KINDS, "decision"):
        return rest.pop("kind"), content, {}
    if kind == "goal":
        kind = rest.pop("kind") if rest.get("kind") in GOAL_KINDS else kind
        standing = _goal_state(rest.pop("goal_status", None), rest.pop("goal_progress", None))
        is_dated = isinstance(due := rest.get("due_at"), int | float) and 0 < due < 1e11
        return kind, content, standing | {"due_at": rest.pop("due_at") if is_dated else None}
    details: Record = {name: str(rest.pop(name)) for name in ("activity_kind", "chain_name") if name in rest}
    return "decision" if details.get("activity_kind") == "decision" else kind, content, details


def _goal_state(status: object, progress: object) -> Record:
    return {
        "status": status if status in GOAL_STATUSES else "pending",
        "progress": min(max(progress, 0), 100) if isinstance(progress, int | float) else 0,
    }


def _with_goal_updates(record: Record, updates: list[_Event]) -> Record:
    """A goal's updates are events of their own there, and its revisions here."""
    now = record["details"]
    before = [(each.metadata.get("old_status"), each.metadata.get("old_progress")) for each in updates]
    first, *later = [*(now | _goal_state(*state) for state in before), now]
    record = record | {"details": first}
    for update, details in zip(updates, later, strict=True):
        record = revised(record, "update", update.timestamp, details=details, reason=update.content or None)
    return record


def _with_final_state(record: Record, event: _Event) -> Record:
    replaced_at = event.metadata.get("valid_to") if record["kind"] == "keyed_fact" else None
    if isinstance(replaced_at, int | float):
        return revised(record, "supersede", replaced_at, state="superseded")
    if not (event.archived or event.archived_at):
        return record
    by_itself = event.metadata.keys() & {"archived_reason", "merged_into"}
    action, state = ("archive", "archived") if by_itself else ("forget", "forgotten")
    return revised(record, action, event.archived_at or record["revised_at"], state=state, reason="in pmb-ai")


def _parts_of(path: Path) -> list[Part]:
    if "events" in table_names(path):
        with snapshot(path) as store:
            return [Part(path)] if tables.is_peer_store(store) else []
    text = text_in(path)
    return [Part(path)] if document_in(text, path, "n_events") or _TITLE.search(text, 0, 1_000) else []


def _read(part: Part) -> ImportBatch:
    if table_names(path := part.path / part.name):
        with snapshot(path) as store:
            return _read_store(store)
    document = document_in(text := read_for_import(path), path, "n_events")
    events = _read_events(document.get("events"), path) if document else _listed_events(text, path)
    return ImportBatch(sections=checked({"memories": list(_records_of(events).values())}, path))


def _read_store(store: Snapshot) -> ImportBatch:
    """Only the store has follow marks, and writes that pmb-ai acknowledged and never made."""
    problems: list[str] = []
    records = _records_of(_read_events(tables.events(store), store.path))
    memories = list(records.values())
    # A batch may have been written in part, or made good since. A keyed value may have come back.
    written = {plain(each["content"]): each for each in memories}
    for row in tables.unwritten(store):
        for tree in _outbox_trees(row, f"{store.path}, outbox row {row['id']}", problems):
            main = written.get(plain(tree[0]["content"]), tree[0])
            for each in tree:
                twin = written.get(text := plain(each["content"]))
                if twin is None or (twin["state"] == "superseded" and twin["revised_at"] < each["timestamp"]):
                    written[text] = each if each is tree[0] else each | {"parent_id": main["id"]}
                    memories.append(written[text])
    sections = checked({"memories": memories, "conversations": _conversations(store, records)}, store.path)
    return ImportBatch(sections=sections, problems=problems)


def _outbox_trees(row: Record, place: str, problems: list[str]) -> Iterator[list[Record]]:
    try:
        items = list(json.loads(row["items"]))
    except (ValueError, TypeError):
        problems.append(f"skipped {place}: it is no JSON list")
        return
    for number, raw in enumerate(items):
        try:
            yield _outbox_records(raw, (row["id"], number), parse_moment(row["created_at"], "created_at"))
        except InvalidInputError as error:
            problems.append(f"skipped {place}, item {number + 1}: {error}")


def _outbox_records(raw: Any, place: tuple[int, int], at: float) -> list[Record]:
    """The item, and its subfacts."""
    known = {name: raw[name] for name in raw if name not in _NOT_THEIRS} if isinstance(raw, dict) else raw
    item = read_item(known, lambda path: Anchor("file", path), None)
    draft = item.draft
    shared = {"details": draft.details, "pinned": draft.pinned, "importance": draft.importance}
    return [
        new_record(_id_of(f"{place} {number} {text}", at), draft.kind, text, _AUTHOR, at, **shared)
        for number, text in enumerate([draft.content, *item.subfacts])
    ]


def _conversations(store: Snapshot, records: dict[str, Record]) -> list[Record]:
    """Showings, with the marks that agents gave. It knows no turns, so they move no verdict."""
    showings = defaultdict(list)
    for row in tables.surfaces(store):
        if row["lesson_ulid"] not in records:
            continue
        at, note = parse_moment(row["surfaced_at"], f"surfaced_at in {store.path}"), row["follow_note"]
        is_marked = row["followed"] in _FOLLOWS and not str(note).startswith(_GUESSED)
        mark = {"status": _FOLLOWS.get(row["followed"]), "source": "agent", "author": _AUTHOR, "turn": None}
        marks = [mark | {"note": note or None, "at": row["followed_at"] or at}] if is_marked else []
        shown = {"memory_id": records[row["lesson_ulid"]]["id"], "revision": 1, "wording": 1, "turn": None}
        name = f"pmb-ai-{row['session_id'] or int(at // DAY)}"
        showings[name].append(shown | {"channel": "pmb-ai", "at": at, "until": at, "marks": marks})
    empty: Record = {"turns": [], "catches": [], "draws": []}
    return [{"id": name, "showings": shown, **empty} for name, shown in showings.items()]


FORMAT = Format(name="pmb-ai", noun="pmb-ai's memory", holds="memories", parts_of=_parts_of, read=_read)
