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

from pmb_lsp.domain.author import PERSON, agent
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS, GOAL_STATUSES, LESSON_KINDS, keyed_body
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import well_formed
from pmb_lsp.domain.times import parse_moment
from pmb_lsp.exchange.archive.memories import Moment, new_record, revised
from pmb_lsp.exchange.archive.schema import validated
from pmb_lsp.exchange.records import Record

AUTHOR = agent("pmb-ai")  # it seldom says who wrote a memory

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


def _decoded(value: object) -> object:
    return (json.loads(value) if isinstance(value, str) and value else value) or {}


class Event(BaseModel):
    ulid: str
    type: str
    content: Annotated[
        str, BeforeValidator(lambda text: well_formed(text) if isinstance(text, str) else text)
    ]
    timestamp: Annotated[Moment, Field(ge=0)]
    importance: float | None = None
    metadata: Annotated[dict[str, Any], BeforeValidator(_decoded)] = {}
    archived: bool = False
    archived_at: Moment | None = None
    session: str | None = None


class _Export(BaseModel):
    events: list[Event]


def read_events(rows: object, path: Path) -> list[Event]:
    return list(validated(_Export, {"events": rows}, path).events)


def listed_events(text: str, path: Path) -> list[Event]:
    """Its Markdown export, which keeps little more than the texts."""
    rows: list[Record] = []
    section = "fact"
    for match in _LISTED.finditer(text):
        section = match["type"] or section
        if not match["type"]:
            metadata = {"kind": match["kind"]} if match["kind"] else {}
            known = {"type": section, "metadata": metadata, "archived": bool(match["archived"])}
            at = parse_moment(match["time"], f"a time in {path}")
            rows.append(
                match.groupdict() | known | {"ulid": f"#{len(rows)} {match['content']}", "timestamp": at}
            )
    if (said := re.search(r"· (\d+) memories_", text)) and int(said[1]) > len(rows):
        raise InvalidInputError(f"cannot import {path}: only {len(rows)} of its {said[1]} memories are whole")
    return read_events(rows, path)


def id_of(name: str, at: float) -> str:
    """Its ids are no ULIDs. The same event gets the same one at each import."""
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=10).digest()
    return str(ULID(int(at * 1000).to_bytes(6) + digest))


def records_of(events: list[Event]) -> dict[str, Record]:
    """By the ids that they had."""
    by_id = {event.ulid: event for event in events if event.content.strip()}
    updates = defaultdict(list)
    for event in events:
        goal = by_id.get(str(event.metadata.get("goal_ulid")))
        if event.type == "goal_update" and goal and goal.type == "goal":
            updates[goal.ulid].append(event)
            by_id.pop(event.ulid, None)
    return {
        name: _ended(_progressed(_record(event, by_id), updates[name]), event)
        for name, event in by_id.items()
    }


def _record(event: Event, others: dict[str, Event]) -> Record:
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
        *(id_of(event.ulid, event.timestamp), kind),
        redact(content, parent.content if parent else ""),  # the main fact may be what marks it a secret
        *(PERSON if is_typed else AUTHOR, event.timestamp),
        details=details,
        importance=importance,
        pinned=importance == 1,
        session=event.session or None,
        parent_id=parent and id_of(parent.ulid, parent.timestamp),
    )


def _body(event: Event, rest: Record) -> tuple[str, str, Record]:
    """Takes from `rest` what has a place of its own here."""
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
        standing = _standing(rest.pop("goal_status", None), rest.pop("goal_progress", None))
        is_dated = isinstance(due := rest.get("due_at"), int | float) and 0 < due < 1e11
        return kind, content, standing | {"due_at": rest.pop("due_at") if is_dated else None}
    details: Record = {name: str(rest.pop(name)) for name in ("activity_kind", "chain_name") if name in rest}
    return "decision" if details.get("activity_kind") == "decision" else kind, content, details


def _standing(status: object, progress: object) -> Record:
    return {
        "status": status if status in GOAL_STATUSES else "pending",
        "progress": min(max(progress, 0), 100) if isinstance(progress, int | float) else 0,
    }


def _progressed(record: Record, updates: list[Event]) -> Record:
    """A goal's updates are events of their own there, and its revisions here."""
    if not updates:
        return record
    now = record["details"]

    def standings() -> Iterator[Record]:
        for update in updates:
            yield now | _standing(update.metadata.get("old_status"), update.metadata.get("old_progress"))
        yield now

    first, *later = standings()
    record = record | {"details": first}
    for update, details in zip(updates, later, strict=True):
        record = revised(record, "update", update.timestamp, details=details, reason=update.content or None)
    return record


def _ended(record: Record, event: Event) -> Record:
    replaced_at = event.metadata.get("valid_to") if record["kind"] == "keyed_fact" else None
    if isinstance(replaced_at, int | float):
        return revised(record, "supersede", replaced_at, state="superseded")
    if not (event.archived or event.archived_at):
        return record
    by_itself = event.metadata.keys() & {"archived_reason", "merged_into"}
    action, state = ("archive", "archived") if by_itself else ("forget", "forgotten")
    return revised(record, action, event.archived_at or record["revised_at"], state=state, reason="in pmb-ai")
