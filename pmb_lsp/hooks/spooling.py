"""Keeps for the engine what it needs of an event that it missed, and no more."""

from pathlib import Path

from pmb_lsp.agents.events import Event
from pmb_lsp.agents.payloads import MAX_OUTPUT
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.hooks.connection import Connection
from pmb_lsp.outcomes.classify import checks_in
from pmb_lsp.outcomes.output import redacted
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.rpc import spool
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import Settings, load_settings
from pmb_lsp.workspace.settings_shared import in_checkout


def spool_event(store: StoreFolder, connection: Connection, event: Event) -> None:
    settings = load_settings(store)  # first, for the user's own secret patterns
    connection.warn_once(settings.problems)
    kept = event.copy()
    kept["room"] = 0
    if event["kind"] == "prompt":
        kept["prompt"] = redacted(durable_note(event["prompt"]) or "") if settings.corrections_enabled else ""
        kept["prompt_length"] = len(event["prompt"])
    if len(command := event.get("command", "")) > MAX_OUTPUT:
        # Part of a line proves nothing.
        kept["command"], kept["finished"] = redacted(command[-MAX_OUTPUT:]), False
    if output := event.get("output"):
        kept["output"] = redacted(output)
    if event["kind"] == "command" and not _is_check(in_checkout(settings, Path(connection.root)), event):
        # A rule need only know that something ran, which may have been the command that it asks for.
        kept["command"], kept["output"] = "", None
    kept.pop("can_send_back", None)
    spool.put(store.spool, {"checkout": connection.root, "event": kept})


def _is_check(settings: Settings, event: Event) -> bool:
    ran = event["command"], event["exit_code"], event["output"]
    return bool(checks_in(*ran, own=own_checks(settings), shell=event.get("shell")))
