"""The `pmb.*` commands by name, as review's entries and the editors give them. Each takes one object."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.duplicates import Revisions
from pmb_lsp.contract.impact import describe_impact, trial_progress
from pmb_lsp.contract.naming import named
from pmb_lsp.contract.views import Action, Done, MemoryDetail, Place
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import headline, printable

_Value = TypeVar("_Value")


class Argument:
    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise InvalidInputError("a command takes one object as its argument")
        self._fields = fields
        self.rule = fields.get("rule")  # a pattern or an object; the engine checks it
        self.is_user_wide = fields.get("scope") == "user"
        self.revision = self.get("revision", int)  # the one that the person saw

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


def as_seen(api: Api, memory_id: str, argument: Argument) -> str:
    """The id, for a change that would promote or publish a text that the person has not read."""
    if argument.revision is not None:
        api.corrections.require_unchanged(memory_id=memory_id, revision=argument.revision)
    return memory_id


ON_A_MEMORY: dict[str, Callable[[Api, str, Argument], object]] = {
    "pmb.show": lambda api, memory_id, _: _show(api, memory_id),
    "pmb.locate": lambda api, memory_id, _: _as_uri(api.browsing.locate(memory_id=memory_id)),
    "pmb.reanchor": lambda api, memory_id, argument: api.corrections.edit(
        memory_id=memory_id,
        text=None,
        anchor=argument.cursor,
        rule=None,
        why=None,
        revision=argument.revision,
    ),
    "pmb.allow": lambda api, memory_id, argument: api.corrections.allow(
        memory_id=memory_id, path=argument.require("path", str), line=argument.require("line", int)
    ),
    "pmb.delete": lambda api, memory_id, argument: api.corrections.delete(
        memory_id=memory_id, revision=argument.revision, along=argument.get("along", list)
    ),
    "pmb.forget": lambda api, memory_id, argument: api.corrections.forget(
        memory_id=memory_id, revision=argument.revision
    ),
    "pmb.confirm": lambda api, memory_id, argument: api.corrections.confirm(
        memory_id=memory_id, revision=argument.revision
    ),
    "pmb.origin": lambda api, memory_id, _: api.history.origin(memory_id=memory_id),
    "pmb.undo": lambda api, memory_id, argument: api.corrections.undo(
        memory_id=memory_id, revision=argument.revision
    ),
    "pmb.accept": lambda api, memory_id, argument: api.corrections.accept(
        memory_id=memory_id, proposal=argument.get("proposal", str)
    ),
    "pmb.history": lambda api, memory_id, _: api.browsing.history(memory_id=memory_id),
    "pmb.move": lambda api, memory_id, argument: api.corrections.move(
        memory_id=as_seen(api, memory_id, argument), scope=argument.require("scope", str)
    ),
    "pmb.share": lambda api, memory_id, argument: api.team.share(
        memory_id=as_seen(api, memory_id, argument), shared=argument.get("shared", bool) is not False
    ),
    "pmb.merge": lambda api, memory_id, argument: api.pairs.merge(
        memory_id=memory_id, into=argument.require("into", str), revisions=argument.revisions
    ),
    "pmb.keepApart": lambda api, memory_id, argument: api.pairs.keep_apart(
        memory_id=memory_id, other=argument.require("other", str), revisions=argument.revisions
    ),
    "pmb.restore": lambda api, memory_id, _: api.corrections.restore(memory_id=memory_id),
    "pmb.markFollowed": lambda api, memory_id, _: api.evidence.mark_lesson(
        memory_id=memory_id, followed=True
    ),
    "pmb.markIgnored": lambda api, memory_id, _: api.evidence.mark_lesson(
        memory_id=memory_id, followed=False
    ),
    "pmb.pin": lambda api, memory_id, argument: api.corrections.pin(
        memory_id=as_seen(api, memory_id, argument), pinned=argument.get("pinned", bool) is not False
    ),
    "pmb.edit": lambda api, memory_id, argument: api.corrections.edit(
        memory_id=memory_id,
        text=argument.get("text", str),
        anchor=argument.get("anchor", str),
        rule=argument.rule,
        why=argument.get("why", str),
        revision=argument.revision,
    ),
}
ON_A_REPOSITORY: dict[str, Callable[[Api, Argument], object]] = {
    "pmb.remember": lambda api, argument: api.memories.remember(
        text=argument.require("text", str),
        anchor=argument.get("anchor", str) or (None if argument.is_user_wide else argument.cursor),
        rule=argument.rule,
        scope=argument.get("scope", str) or "project",
        source=argument.get("source", str),
    ),
    "pmb.review": lambda api, _: api.browsing.review(),
    "pmb.list": lambda api, argument: _list(api, argument),
    "pmb.recall": lambda api, argument: api.search.recall(
        query=argument.require("query", str), top_k=argument.get("topK", int) or 10
    ),
    "pmb.impact": lambda api, argument: api.evidence.impact(
        window_days=argument.get("windowDays", int) or 30
    ),
    "pmb.report": lambda api, argument: {
        "text": printable(
            "\n".join(describe_impact(api.evidence.impact(window_days=argument.get("windowDays", int) or 30)))
        )
    },
    "pmb.told": lambda api, argument: api.browsing.told(limit=argument.get("limit", int) or 20),
    "pmb.status": lambda api, _: api.admin.status(),
    "pmb.trial": lambda api, argument: api.evidence.set_trial(
        memory_id=argument.get("id", str), running=argument.require("on", bool)
    ),
}


_DONE = {
    "pmb.remember": "Remembered",
    "pmb.edit": "Edited",
    "pmb.forget": "Forgot",
    "pmb.restore": "Restored",
    "pmb.confirm": "Confirmed",
    "pmb.accept": "Accepted the proposal on",
    "pmb.undo": "Undid the last change to",
    "pmb.move": "Moved",
    "pmb.share": "Shared",
    "pmb.merge": "Merged",
    "pmb.keepApart": "Kept",
    "pmb.reanchor": "Re-anchored",
    "pmb.allow": "Allowed this case of",
    "pmb.pin": "Pinned",
    "pmb.markFollowed": "Marked as followed",
    "pmb.markIgnored": "Marked as ignored",
}


def perform(api: Api, name: str, fields: object) -> Any:
    argument = Argument(fields)
    if name in ON_A_MEMORY:
        answer: Any = ON_A_MEMORY[name](api, argument.require("id", str), argument)
    elif name in ON_A_REPOSITORY:
        answer = ON_A_REPOSITORY[name](api, argument)
    else:
        raise InvalidInputError(f"unknown command {name}")
    if name in (*_DONE, "pmb.delete", "pmb.trial"):
        return {**(answer or {}), **_done(api, name, argument, answer)}
    return answer


def _done(api: Api, name: str, argument: Argument, answer: Any) -> Done:
    if name == "pmb.delete":
        sentences = ["Erased.", answer["also"], f"Copies may remain in: {'; '.join(answer['unreachable'])}."]
        return {"done": " ".join(filter(None, sentences)), "undo": None}
    if name == "pmb.trial":
        on = argument.require("on", bool)
        done = (
            trial_progress(answer) if answer["reason"] else f"The trial has {'started' if on else 'stopped'}."
        )
        return {"done": done, "undo": _undo(name, id=answer["lesson_ulid"], on=not on)}
    memory = answer or api.browsing.show(memory_id=argument.require("id", str), patient=False)
    verb, also, undo = (
        _DONE[name],
        memory.get("also"),
        _undo("pmb.undo", id=memory["id"], revision=memory["revision"]),
    )
    if name == "pmb.share":
        verb = verb if memory["shared"] else "Stopped sharing"
        also = f"{'Wrote' if memory['shared'] else 'Removed'} {memory['file']}. Commit that for your team."
        undo = _undo(name, id=memory["id"], shared=not memory["shared"])
    elif name == "pmb.pin" and not memory["pinned"]:
        verb = "Unpinned"
    elif name == "pmb.remember":
        undo = _undo("pmb.forget", id=memory["id"])
    done = f"{verb} “{headline(memory['content'], 60)}”. {also or ''}".rstrip()
    return {"done": done, "undo": undo if answer and name != "pmb.undo" else None}


def _undo(command: str, **argument: object) -> Action:
    return {"label": "Undo", "command": command, "argument": argument}


def _as_uri(place: Place | None) -> dict[str, object] | None:
    return {"uri": Path(place["path"]).as_uri(), "line": place["line"]} if place else None


def _list(api: Api, argument: Argument) -> object:
    kind, forgotten = argument.get("kind", str), bool(argument.get("forgotten", bool))
    memories = api.browsing.memories(kind=kind, forgotten=forgotten)
    if not argument.get("actions", bool):
        return memories
    details = (api.browsing.show(memory_id=each["id"], patient=False) for each in memories)
    return [{**each, "actions": _actions(each)} for each in details]


def _show(api: Api, memory_id: str) -> dict[str, object]:
    memory = api.browsing.show(memory_id=memory_id, patient=False)
    relatives = api.browsing.relatives(memory_id=memory_id)
    others = relatives["erased_with"]
    erase: Action = {
        "label": "Erase for good",
        "command": "pmb.delete",
        "argument": {"id": memory["id"], "revision": memory["revision"], "along": [m["id"] for m in others]},
        "confirm": f"Erase “{headline(memory['content'], 60)}” and its history for good?"
        + (f" That also erases {named(others)}." if others else ""),
    }
    return {**memory, "subfacts": relatives["subfacts"], "actions": [*_actions(memory), erase]}


def _actions(memory: MemoryDetail) -> list[Action]:
    def action(label: str, command: str, asks: str = "", **argument: object) -> Action:
        seen = {"id": memory["id"], "revision": memory["revision"]}
        offered: Action = {"label": label, "command": command, "argument": seen | argument}
        return {**offered, "asks": asks} if asks else offered

    is_live, is_local = memory["state"] == "live", memory["scope"] == "project"
    is_lesson, on_trial = is_live and memory["status"], memory["trial"] in ("running", "paused")
    is_portable = memory["inferred"] or not memory["anchor"]
    offers = [
        (not is_live, action("Restore", "pmb.restore")),
        (is_live and memory["stale"], action("Still true", "pmb.confirm")),
        (is_live, action("Edit", "pmb.edit", "text")),
        (is_lesson, action("Mark followed", "pmb.markFollowed")),
        (is_lesson, action("Mark ignored", "pmb.markIgnored")),
        (is_live, action("Unpin" if memory["pinned"] else "Pin", "pmb.pin", pinned=not memory["pinned"])),
        (
            is_lesson,
            action("Edit its rule" if "rule" in memory["details"] else "Add a rule", "pmb.edit", "rule"),
        ),
        (is_live and is_local, action("Re-anchor", "pmb.edit", "anchor")),
        (is_lesson and not (on_trial or memory["pinned"]), action("Start a trial", "pmb.trial", on=True)),
        (on_trial, action("Stop its trial", "pmb.trial", on=False)),
        (memory["anchor"], action("Go to its code", "pmb.locate")),
        (memory["session"], action("Show where it came from", "pmb.origin")),
        (True, action("Show its history", "pmb.history")),
        (memory["revision"] > 1, action("Undo the last change", "pmb.undo")),
        (is_live and not is_local, action("Keep to this project", "pmb.move", scope="project")),
        (
            is_live and is_local and is_portable and not memory["shared"],
            action("Use in all my projects", "pmb.move", scope="user"),
        ),
        (
            is_lesson and is_local and not memory["shared"],
            action("Share with the team", "pmb.share", shared=True),
        ),
        (is_lesson and memory["shared"], action("Stop sharing", "pmb.share", shared=False)),
        (is_live, action("Forget", "pmb.forget")),
    ]
    return [each for applies, each in offers if applies]
