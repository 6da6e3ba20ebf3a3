"""Runs what a button asks for, and says what was done and what would undo it."""

import json
from collections.abc import Callable
from typing import Any, NotRequired, TypedDict

from pmb_lsp.contract import secrets
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import ON_A_MEMORY, Argument
from pmb_lsp.contract.impact import trial_progress
from pmb_lsp.contract.views import MemoryView
from pmb_lsp.dashboard import settings
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import headline

_HEADLINE_LENGTH = 70
# By the action that a revision records.
_DONE = {
    "confirm": "Confirmed",
    "edit": "Saved",
    "forget": "Forgotten",
    "merge": "Merged",
    "move": "Moved",
    "pin": "Pinned",
    "restore": "Restored",
    "undo": "Undone",
    "unpin": "Unpinned",
}


class Done(TypedDict):
    message: str
    undo: NotRequired[dict[str, Any]]  # a request
    go: NotRequired[str]  # where to, when the page's subject is no more


def run(api: Api, body: bytes) -> Done:
    """The body is `{command, argument}`, as in the actions of review's entries."""
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"the request is not JSON: {error}") from error
    command, argument = Argument(fields).require("command", str), Argument(fields.get("argument"))
    if command in _OTHERS:
        return _OTHERS[command](api, argument)
    if command in ON_A_MEMORY:
        return _revise(api, command, argument)
    raise InvalidInputError(f"the dashboard has no command {headline(command, 40)!r}")


def _revise(api: Api, command: str, argument: Argument) -> Done:
    before = api.browsing.show(memory_id=argument.require("id", str), patient=False)
    if argument.rule and isinstance(argument.rule, str):  # the form has no field for its language
        argument.rule = before["details"].get("rule", {}) | {"pattern": argument.rule}
    answer = ON_A_MEMORY[command](api, before["id"], argument)
    also = answer.get("also") if isinstance(answer, dict) else None
    *_, after = (each for each in api.browsing.history(memory_id=before["id"]) if each["id"] == before["id"])
    if after["revision"] == before["revision"]:  # an undo would take back an older change
        return {"message": f"As it was: {_quoted(after)}"}
    return {
        "message": f"{_DONE.get(after['action'], 'Done')}: {_quoted(after)} {also or ''}".rstrip(),
        "undo": _request("pmb.undo", id=after["id"], revision=after["revision"]),
    }


def _remember(api: Api, argument: Argument) -> Done:
    text, anchor = argument.require("text", str), argument.get("anchor", str)
    lesson = api.memories.remember(text=text, anchor=anchor, scope="project", rule=None)
    return {"message": f"Remembered: {_quoted(lesson)}"}


def _delete(api: Api, argument: Argument) -> Done:
    deleted = api.corrections.delete(
        memory_id=argument.require("id", str), revision=argument.revision, along=argument.get("along", list)
    )
    sentences = ["Erased.", deleted["also"], f"Copies may remain in: {'; '.join(deleted['unreachable'])}"]
    return {"message": " ".join(filter(None, sentences)), "go": "timeline"}


def _set_trial(api: Api, argument: Argument) -> Done:
    memory_id, running = argument.get("id", str), argument.require("on", bool)
    trial = api.evidence.set_trial(memory_id=memory_id, running=running)
    if trial["reason"]:
        return {"message": trial_progress(trial)}
    return {
        "message": "The trial has started." if running else "The trial has stopped.",
        "undo": _request("pmb.trial", id=memory_id, on=not running),
    }


def _share(api: Api, argument: Argument) -> Done:
    shared = argument.require("shared", bool)
    lesson = api.team.share(memory_id=argument.require("id", str), shared=shared, revision=argument.revision)
    return {
        "message": f"{'Wrote' if shared else 'Removed'} {lesson['file']}. Commit that for your team.",
        "undo": _request("pmb.share", id=lesson["id"], shared=not shared),
    }


def _set(api: Api, argument: Argument) -> Done:
    scope, key, text = argument.require("scope", str), argument.require("key", str), argument.get("text", str)
    before = settings.change(api, scope, key, text)
    if key == "secrets.patterns" and text and (stored := secrets.summary(api.secrets.find())):
        return {"message": f"Saved {key}. {stored}.", "go": "secrets"}
    return {
        "message": f"{'Reset' if text is None else 'Saved'} {key}.",
        "undo": _request("config", scope=scope, key=key, text=before),
    }


def _redact(api: Api, _: Argument) -> Done:
    return {"message": f"Redacted. Copies may remain in: {'; '.join(api.secrets.redact())}", "go": "settings"}


_OTHERS: dict[str, Callable[[Api, Argument], Done]] = {
    "pmb.remember": _remember,
    "pmb.share": _share,
    "pmb.trial": _set_trial,
    "delete": _delete,
    "config": _set,
    "redact": _redact,
}


def _request(command: str, **argument: object) -> dict[str, Any]:
    return {"command": command, "argument": argument}


def _quoted(memory: MemoryView) -> str:
    return f"“{headline(memory['content'], _HEADLINE_LENGTH)}”"
