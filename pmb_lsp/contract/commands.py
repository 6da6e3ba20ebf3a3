"""The `pmb.*` commands by name, as actions and the editors give them. Each takes one object."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.duplicates import Revisions
from pmb_lsp.contract.impact import Impact, describe_impact
from pmb_lsp.contract.pages import history_page, memory_page, told_page
from pmb_lsp.contract.selection import SelectionChanged, selection_menu, verb_of
from pmb_lsp.contract.views import Action, Place
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.triggers import TRIGGER_KEYS

_Value = TypeVar("_Value")


class Argument:
    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise InvalidInputError("a command takes one object as its argument")
        self._fields = fields
        self.rule = fields.get("rule")  # a pattern or an object; the engine checks it
        self.triggers = {key: fields[key] for key in TRIGGER_KEYS if key in fields}
        self.is_user_wide = fields.get("scope") == "user"
        self.revision = self.get("revision", int)  # the one that the person saw

    @property
    def id(self) -> str:
        return self.require("id", str)

    @property
    def seen(self) -> dict[str, Any]:
        return {"memory_id": self.id, "revision": self.revision}

    @property
    def revisions(self) -> Revisions:
        return self.revision, self.get("otherRevision", int)

    @property
    def cursor(self) -> str | None:
        """An anchor on `line` of the file at `path`, which the language server makes of `uri`."""
        line = self.get("line", int)
        return None if line is None else f"{self.require('path', str)}:{line + 1}"

    def get(self, name: str, kind: type[_Value]) -> _Value | None:
        value = self._fields.get(name)
        if value is not None and type(value) is not kind:
            raise InvalidInputError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
        return value

    def require(self, name: str, kind: type[_Value]) -> _Value:
        if (value := self.get(name, kind)) is None:
            raise InvalidInputError(f"{name} is missing")
        return value


def _impact(api: Api, argument: Argument) -> Impact:
    return api.evidence.impact(window_days=argument.get("windowDays", int) or 30)


def place_of(api: Api, argument: Argument) -> Place | None:
    """Of a memory's code, or of its line in a rules file."""
    locate = api.rules_files.locate if argument.get("rulesFile", bool) else api.browsing.locate
    return locate(memory_id=argument.id)


def _actions_of(row: object) -> list[Action]:
    actions = Argument(row).get("actions", list) or []
    for action in map(Argument, actions):
        action.require("label", str)
        action.require("command", str)
        Argument(action.require("argument", dict)).get("id", str)
    return actions


def _change_each(api: Api, name: str, argument: Argument) -> SelectionChanged:
    if argument.get("id", str) is not None:
        raise InvalidInputError("give either id or ids")
    seen = argument.get("revisions", dict) or {}
    revisions = {memory_id: Argument(seen).require(memory_id, int) for memory_id in seen}
    verb = verb_of(name, lambda switch: argument.get(switch, bool) is not False)
    return api.selection.change(verb=verb, ids=argument.require("ids", list), revisions=revisions)


HANDLERS: dict[str, Callable[[Api, Argument], object]] = {
    "pmb.show": lambda api, argument: memory_page(api.browsing.show(memory_id=argument.id, patient=False)),
    "pmb.locate": lambda api, argument: _as_uri(place_of(api, argument)),
    "pmb.reanchor": lambda api, argument: api.corrections.edit(
        **argument.seen, text=None, anchor=argument.cursor, rule=None, why=None
    ),
    "pmb.allow": lambda api, argument: api.corrections.allow(
        memory_id=argument.id, path=argument.require("path", str), line=argument.require("line", int)
    ),
    "pmb.delete": lambda api, argument: api.corrections.delete(
        **argument.seen, along=argument.get("along", list)
    ),
    "pmb.forget": lambda api, argument: api.corrections.forget(**argument.seen),
    "pmb.confirm": lambda api, argument: api.corrections.confirm(**argument.seen),
    "pmb.origin": lambda api, argument: api.transcripts.origin(memory_id=argument.id),
    "pmb.accept": lambda api, argument: api.corrections.accept(
        memory_id=argument.id, proposal=argument.get("proposal", str), enforce=argument.get("enforce", bool)
    ),
    "pmb.history": lambda api, argument: history_page(api.browsing.history(memory_id=argument.id)),
    "pmb.move": lambda api, argument: api.corrections.move(
        **argument.seen, scope=argument.require("scope", str)
    ),
    "pmb.share": lambda api, argument: api.team.share(
        **argument.seen, shared=argument.get("shared", bool) is not False
    ),
    "pmb.merge": lambda api, argument: api.pairs.merge(
        memory_id=argument.id, into=argument.require("into", str), revisions=argument.revisions
    ),
    "pmb.keepApart": lambda api, argument: api.pairs.keep_apart(
        memory_id=argument.id, other=argument.require("other", str), revisions=argument.revisions
    ),
    "pmb.restore": lambda api, argument: api.corrections.restore(memory_id=argument.id),
    "pmb.markFollowed": lambda api, argument: api.evidence.mark_lesson(memory_id=argument.id, followed=True),
    "pmb.markIgnored": lambda api, argument: api.evidence.mark_lesson(memory_id=argument.id, followed=False),
    "pmb.pin": lambda api, argument: api.corrections.pin(
        **argument.seen, pinned=argument.get("pinned", bool) is not False
    ),
    "pmb.edit": lambda api, argument: api.corrections.edit(
        **argument.seen,
        text=argument.get("text", str),
        anchor=argument.get("anchor", str),
        rule=argument.rule,
        why=argument.get("why", str),
        triggers=argument.triggers,
        enforce=argument.get("enforce", bool),
    ),
    "pmb.remember": lambda api, argument: api.memories.remember(
        text=argument.require("text", str),
        anchor=argument.get("anchor", str) or (None if argument.is_user_wide else argument.cursor),
        rule=argument.rule,
        scope=argument.get("scope", str) or "project",
        source=argument.get("source", str),
        triggers=argument.triggers,
        enforce=argument.get("enforce", bool),
    ),
    "pmb.undo": lambda api, argument: api.corrections.undo(
        # A trial of memory as a whole has no id.
        memory_id=argument.get("id", str) if argument.get("change", str) else argument.id,
        revision=argument.revision,
        change=argument.get("change", str),
    ),
    "pmb.selection": lambda _, argument: selection_menu([*map(_actions_of, argument.require("rows", list))]),
    "pmb.review": lambda api, _: api.browsing.review(),
    "pmb.list": lambda api, argument: api.browsing.memories(
        kind=argument.get("kind", str),
        forgotten=bool(argument.get("forgotten", bool)),
        with_actions=bool(argument.get("actions", bool)),
    ),
    "pmb.recall": lambda api, argument: api.search.recall(
        query=argument.require("query", str),
        top_k=argument.get("topK", int) or 10,
        kind=argument.get("kind", str),
    ),
    "pmb.impact": _impact,
    "pmb.report": lambda api, argument: {
        "text": printable("\n".join(describe_impact(_impact(api, argument))))
    },
    "pmb.told": lambda api, argument: told_page(api.browsing.told(limit=argument.get("limit", int) or 20)),
    "pmb.why": lambda api, argument: api.browsing.why(
        memory_id=argument.id, turn=argument.get("turn", int), limit=argument.get("limit", int) or 20
    ),
    "pmb.status": lambda api, _: api.admin.status(),
    "pmb.trial": lambda api, argument: api.evidence.set_trial(
        memory_id=argument.get("id", str), running=argument.require("on", bool)
    ),
}


def perform(api: Api, name: str, fields: object) -> Any:
    if name not in HANDLERS:
        raise InvalidInputError(f"unknown command {name}")
    argument = Argument(fields)
    if argument.get("ids", list) is not None:
        return _change_each(api, name, argument)
    return HANDLERS[name](api, argument)


def _as_uri(place: Place | None) -> dict[str, object] | None:
    return {"uri": Path(place["path"]).as_uri(), "line": place["line"]} if place else None
