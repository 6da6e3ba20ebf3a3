"""Runs what a button asks for: one of the server's commands, or a change on the Settings page."""

import json
from typing import NotRequired, TypedDict, cast

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import Argument, perform
from pmb_lsp.contract.selection import SelectionMenu
from pmb_lsp.contract.sentences import secrets_notice
from pmb_lsp.contract.views import Action
from pmb_lsp.dashboard import settings
from pmb_lsp.domain.errors import InvalidInputError


class Toast(TypedDict):
    message: str
    undo: NotRequired[Action | None]
    go: NotRequired[str]  # the page to show it on, if not this one
    is_question: NotRequired[bool]  # nothing was done: send the request again with `agreed`


def run(api: Api, body: bytes) -> Toast | SelectionMenu:
    """The body is `{command, argument}`, as in an action."""
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"the request is not JSON: {error}") from error
    command, argument = Argument(fields).require("command", str), Argument(fields.get("argument"))
    if command == "config":
        return _configure(api, argument)
    if command == "redact":
        copies = "; ".join(api.secrets.redact())
        return {"message": f"Redacted. Copies may remain in: {copies}", "go": "settings"}
    answer = perform(api, command, fields["argument"])
    if command == "pmb.selection":
        return cast(SelectionMenu, answer)
    if "done" not in (answer or ()):
        raise InvalidInputError(f"{command} changes nothing")
    toast = Toast(message=answer["done"], undo=answer["undo"])
    return {**toast, "go": "timeline"} if command == "pmb.delete" else toast


def _configure(api: Api, argument: Argument) -> Toast:
    scope, key, text = argument.require("scope", str), argument.require("key", str), argument.get("text", str)
    value = settings.parse(key, text)
    archived = settings.archived_by(api, scope, value) if key == settings.ARCHIVE_DAYS else None
    if archived and not argument.get("agreed", bool):
        return {"message": f"That archives {archived}, and has no Undo. Go on?", "is_question": True}
    before, done = settings.change(api, scope, key, value), f"{'Reset' if text is None else 'Saved'} {key}."
    if archived:
        return {"message": f"{done} It archives {archived}. Timeline can restore each, under Archived."}
    if key == "secrets.patterns" and text and (stored := secrets_notice(api.secrets.find())):
        return {"message": f"{done} {stored}.", "go": "secrets"}
    undo = Action(label="Undo", command="config", argument={"scope": scope, "key": key, "text": before})
    return {"message": done, "undo": undo}
