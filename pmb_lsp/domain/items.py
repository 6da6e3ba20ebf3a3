"""Reads the items of `record_batch`."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, get_args

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.memory import GOAL_KINDS, GOAL_STATUSES, Details, Draft, Kind, Scope, keyed_body
from pmb_lsp.domain.redaction import redact_together
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.domain.text import headline, is_blank, require_text
from pmb_lsp.domain.times import parse_moment
from pmb_lsp.domain.triggers import read_triggers, with_triggers

MAX_BATCH_ITEMS = 2_000
MAX_SUBFACTS = 200
MAX_NAME_LENGTH = 1_000
ITEM_TYPES = (*get_args(Kind), "fact_tree")
_REQUIRED = ("content", "main", "title", "chain_name", "subject", "attribute", "value")

_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True, slots=True)
class Item:
    draft: Draft
    subfacts: tuple[str, ...] = ()
    is_dated: bool = False  # else it is of this moment
    twin_id: str | None = None  # a live lesson that says the same in other words


def read_item(raw: object, resolve_anchor: Callable[[str], Anchor], conversation: str | None) -> Item:
    if not isinstance(raw, Mapping):
        raise InvalidInputError("an item must be an object with a type")
    given = {name: value for name, value in raw.items() if value is not None}
    fields = {name: value for name, value in given.items() if name in _REQUIRED or not is_blank(value)}
    item_type = require_choice(fields.get("type"), "type", ITEM_TYPES)
    kind, content, details = _read_body(item_type, fields)
    if fields.get("project"):
        details["project"] = _name(fields, "project")
    if not isinstance(pinned := fields.get("pin", False), bool):
        raise InvalidInputError("pin must be true or false")
    if "rule" in fields:
        details["rule"] = read_rule(fields["rule"])
    now = time.time()
    moment = parse_moment(fields.get("timestamp", now), "timestamp")
    draft = Draft(
        kind=kind,
        content=content,
        details=details,
        pinned=pinned,
        importance=require_number(fields.get("importance", 0.5), "importance", 0, 1),
        scope=require_choice(fields.get("scope", "project"), "scope", get_args(Scope)),
        anchor=resolve_anchor(_name(fields, "anchor")) if "anchor" in fields else None,
        session=_name(fields, "session") if "session" in fields else conversation,
        # A value dated in the future, as a local time without its zone can be, could never be replaced.
        occurred_at=min(moment, now) if kind == "keyed_fact" else moment,
    )
    require_portable(draft.scope, draft.anchor)
    draft = replace(draft, details=with_triggers(draft, read_triggers(fields)))
    if item_type != "fact_tree":
        return Item(draft, is_dated=moment < now)
    # One part may be what marks another as a secret.
    main, *subfacts = redact_together([content, *_read_subfacts(fields)])
    return Item(replace(draft, content=main), tuple(subfacts))


def require_portable(scope: Scope, anchor: Anchor | None) -> None:
    if scope == "user" and anchor and anchor.kind in ("line", "symbol"):
        raise InvalidInputError(
            "a user-wide memory applies to every repository, so its anchor can only be a file or a glob"
        )


def require_choice(value: object, name: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if value == choice:
            return choice
    problem = f"{name} is missing" if value is None else f"unknown {name} {headline(repr(value), 40)}"
    raise InvalidInputError(f"{problem}; use one of: {', '.join(choices)}")


def require_number(value: object, name: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InvalidInputError(f"{name} must be a number from {low} to {high}")
    return value


def _read_body(item_type: Any, fields: Mapping[str, Any]) -> tuple[Kind, str, Details]:
    if item_type == "fact_tree":
        return "fact", _text(fields, "main"), {}
    if item_type == "milestone":
        return "milestone", _text(fields, "title"), {"chain_name": _name(fields, "chain_name")}
    if item_type == "keyed_fact":
        key = (_name(fields, "subject"), _name(fields, "attribute"))
        return "keyed_fact", *keyed_body(*key, _text(fields, "value"))
    if item_type in GOAL_KINDS:
        status = require_choice(fields.get("status", "pending"), "status", GOAL_STATUSES)
        due_at = parse_moment(fields["due_at"], "due_at") if "due_at" in fields else None
        progress = 100 if status == "done" else 0
        return item_type, _text(fields, "title"), {"status": status, "progress": progress, "due_at": due_at}
    if item_type == "activity" and fields.get("kind"):
        # Rules written for pmb-ai record a decision as an activity of that kind.
        kind: Kind = "decision" if fields["kind"] == "decision" else "activity"
        return kind, _text(fields, "content"), {"activity_kind": _name(fields, "kind")}
    return item_type, _text(fields, "content"), {}


def _read_subfacts(fields: Mapping[str, Any]) -> tuple[str, ...]:
    subfacts = fields.get("subfacts", [])
    if not isinstance(subfacts, list) or len(subfacts) > MAX_SUBFACTS:
        raise InvalidInputError(f"subfacts must be a list of at most {MAX_SUBFACTS} texts")
    return tuple(require_text(text, f"subfacts[{index}]") for index, text in enumerate(subfacts))


def _text(fields: Mapping[str, Any], name: str) -> str:
    text = require_text(_spelled(fields.get(name)) if name == "value" else fields.get(name), name)
    if not (own := without_injections(text).strip()):
        raise InvalidInputError(f"{name} only repeats notes that this memory gave, so it was not stored")
    return own


def _name(fields: Mapping[str, Any], name: str) -> str:
    return require_text(_spelled(fields.get(name)), name, MAX_NAME_LENGTH)


def _spelled(value: object) -> object:
    """Agents send a port or a session's number unquoted."""
    return str(value).lower() if isinstance(value, int | float) else value
