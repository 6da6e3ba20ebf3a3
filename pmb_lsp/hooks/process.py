"""One run of a hook: its arguments, its deadline, and the way from stdin to the engine and back."""

from __future__ import annotations

import _thread
import os
import sys
import time

from pmb_lsp.agents import dialect_for, hooked_agent
from pmb_lsp.agents.payloads import digest_of_values
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.quick_imports import json
from pmb_lsp.hooks.connection import Connection, Deadline, NewerEngineError, can_be_refused, may_wait
from pmb_lsp.hooks.routing import routes
from pmb_lsp.workspace.offers import take_offer
from pmb_lsp.workspace.projects import is_enforcing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, TextIO

    from pmb_lsp.agents.dialect import Dialect
    from pmb_lsp.agents.events import Event, Injection

_SECONDS = 1.0
_PROBE_SECONDS = 60.0
_REFUSED = 2  # the exit code, for an agent that hears a refusal in no other way
_MAX_PAYLOAD_BYTES = 64 * 1024 * 1024  # more could not be parsed in time


class UnknownShapeError(Exception):
    """`fault` is kept, so it holds nothing of the payload. `agent` is the sender, if that is known."""

    def __init__(self, fault: str, agent: str = "", cause: Exception | None = None) -> None:
        super().__init__(f"stdin is not an event that pmb-lsp knows: {fault}{f' ({cause})' if cause else ''}")
        self.fault, self.agent = fault, agent


def run(arguments: list[str]) -> NoReturn:
    exit_code = 0
    try:
        began = time.monotonic() - time.process_time()
        nonce = os.environ.get("PMB_LSP_PROBE")
        seconds = _PROBE_SECONDS if nonce else float(os.environ.get("PMB_LSP_HOOK_SECONDS") or _SECONDS)
        deadline = Deadline(began, seconds)
        _thread.start_new_thread(_keep_to, (deadline,))
        exit_code = respond(arguments, deadline, nonce)
    except ValueError as error:  # PMB_LSP_HOOK_SECONDS is no number
        _complain(error)
    finally:
        os._exit(exit_code)


def respond(arguments: list[str], deadline: Deadline, nonce: str | None) -> int:
    """Answers the event on stdin, and returns the exit code. A probe has a nonce, and no event."""
    try:
        agent, workspace = _parse(arguments)
        author = hooked_agent(agent).author
        try:
            dialect, connection, event = _translate(agent, workspace, deadline, is_probe=bool(nonce))
        except UnknownShapeError as error:
            from pmb_lsp.workspace.unknown_payloads import note_unknown_payload

            note_unknown_payload(error.agent or author, error.fault)
            if error.__cause__ or not error.agent:
                raise
            return 0  # an agent may show a complaint at each call, and the note says it all
        try:
            if nonce:
                _probe(connection, dialect, nonce)
            elif event:
                event["hook"] = _own_entry(arguments)
                routed = [(connection.root, event)] if workspace else routes(connection.root, event)
                return _report([(connection.to(root), each) for root, each in routed], dialect)
            else:
                _write(dialect.reply())
        except NewerEngineError as error:
            from pmb_lsp.hooks.fallback import run_newer_hook

            seconds = deadline.seconds_left
            if event and may_wait(event):  # as the newer hook may
                deadline.extend()
            exit_code = run_newer_hook(error, arguments, dialect.payload, seconds)
            return _REFUSED if exit_code == _REFUSED and dialect.refuses_by_exit_code else 0
    except Exception as error:  # noqa: BLE001 - a hook never fails its agent
        _complain(error)
    return 0


def _translate(
    agent: str, workspace: str | None, deadline: Deadline, *, is_probe: bool
) -> tuple[Dialect, Connection, Event | None]:
    dialect = dialect_for(agent, {} if is_probe else _read_payload())
    try:
        if not is_probe and (fault := dialect.fault()):
            raise UnknownShapeError(fault, dialect.author)
        connection = Connection(workspace or dialect.workspace(), dialect.author, deadline)
        return dialect, connection, None if is_probe else dialect.event(connection.root)
    except (TypeError, AttributeError, LookupError, OverflowError) as error:
        raise UnknownShapeError("a field has an unexpected type", dialect.author, error) from error


def _report(targets: list[tuple[Connection, Event]], dialect: Dialect) -> int:
    """One reply holds what each project's engine says."""
    text, notices, unrecorded, reasons = "", [], [], []
    in_text, in_refusal = [], []  # the injections, each with its connection
    for connection, event in targets:
        event["room"] = max(0, event["room"] - len(text.encode(errors="replace")))
        injection = _observe(connection, event)
        if injection and injection.get("refusal") and can_be_refused(event):
            reasons.append(injection["refusal"])
            in_refusal.append((connection, injection["id"]))
        elif injection and 0 < len(injection["text"]) <= event["room"]:
            text += f"{injection['text']}\n"
            in_text.append((connection, injection["id"]))
        notices.append(injection.get("notice", "") if injection else "")
        if injection and injection.get("is_unrecorded"):
            unrecorded.append((connection, event))
        notices.append(_offer(connection, dialect, event))
    # A user-wide rule gives the same reason in each project.
    reason, notice = "\n".join(dict.fromkeys(reasons)), " ".join(filter(None, notices))
    if reason and dialect.refuses_by_exit_code:
        _write(reason, sys.stderr)
    else:
        _write(dialect.refusal(reason, notice) if reason else dialect.reply(text.strip(), notice))
    for connection, injection_id in in_refusal or in_text:  # a refusal has no place for the text
        if injection_id:
            connection.delivered(injection_id)
    for connection, event in unrecorded:
        from pmb_lsp.hooks.fallback import spool_for_later

        spool_for_later(connection, event)
    return _REFUSED if reason and dialect.refuses_by_exit_code else 0


def _observe(connection: Connection, event: Event) -> Injection | None:
    try:
        return connection.observe(event)
    except (OSError, UnavailableError):
        is_due = can_be_refused(event) and not connection.has_engine and is_enforcing(connection.repository)
        if event["kind"] == "attempt" and not is_due:
            return None
        if is_due:  # before the import, which a busy machine may not finish in the usual time
            connection.deadline.extend()
        from pmb_lsp.hooks.fallback import observe_or_spool

        return observe_or_spool(connection, event, waits=is_due or may_wait(event))


def _offer(connection: Connection, dialect: Dialect, event: Event) -> str:
    """It is made once, so only where the agent shows it to the person."""
    if (
        connection.store
        and event["kind"] in ("start", "prompt")
        and dialect.reply(notice="?") != dialect.reply()
    ):
        offer = take_offer(connection.store, "hook")
        return f"pmb-lsp: {offer['message']}" if offer else ""
    return ""


def _probe(connection: Connection, dialect: Dialect, nonce: str) -> None:
    from pmb_lsp.hooks.fallback import require_engine

    require_engine(connection)
    _write(dialect.reply(nonce))


def _parse(arguments: list[str]) -> tuple[str, str | None]:
    # A shell that does not end a command at a semicolon, such as cmd, hands us the wiring's guard.
    if arguments and arguments[0].endswith(";"):
        return arguments[0].removesuffix(";"), None
    words = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    match words:
        case [agent]:
            return agent, None
        case [agent, "--workspace", folder] | ["--workspace", folder, agent]:
            return agent, folder
    raise ValueError("usage: pmb-lsp hook AGENT [--workspace DIR]")


def _own_entry(arguments: list[str]) -> str:
    """What tells this hook from the others that an agent may run: the user's, the project's, a plugin's."""
    return digest_of_values([sys.argv[0], *arguments, os.environ.get("CLAUDE_PLUGIN_ROOT")])


def _read_payload() -> dict[str, Any]:
    """Stops at the end of the JSON object, since some agents never close stdin."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > _MAX_PAYLOAD_BYTES:
            raise ValueError(f"the event is too large: the limit is {_MAX_PAYLOAD_BYTES >> 20} MiB")
        # A full buffer, whose size is a multiple of this, ends in a brace only by chance.
        if len(data) % 4096 and chunk.rstrip().endswith(b"}"):
            try:
                return _decoded(data)
            except UnknownShapeError:  # more is to come
                continue
    return _decoded(data)


def _decoded(data: bytearray) -> dict[str, Any]:
    try:
        encoding = "utf-8" if data[:1] == b"{" and data[1:2] != b"\0" else json.detect_encoding(data)
        payload = json.loads(data.decode(encoding, errors="replace").lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise UnknownShapeError("it is not JSON", cause=error) from error
    if not isinstance(payload, dict):
        raise UnknownShapeError("it is not a JSON object")
    return payload


def _write(reply: str, stream: TextIO | None = None) -> None:
    buffer = (stream or sys.stdout).buffer
    buffer.write(reply.encode(errors="replace"))
    buffer.flush()


def _complain(error: Exception) -> None:
    from pmb_lsp.domain.redaction import redact

    print(f"pmb-lsp hook: {redact(str(error))}", file=sys.stderr, flush=True)


def _keep_to(deadline: Deadline) -> None:
    time.sleep(max(0, deadline.doubt_at - time.monotonic()))
    _thread.start_new_thread(_load_fallback, ())
    while (seconds := deadline.exit_at - time.monotonic()) > 0:  # it may be extended meanwhile
        time.sleep(seconds)
    os._exit(0)


def _load_fallback() -> None:
    """While a slow engine is awaited, since there would be no time for it afterwards."""
    import pmb_lsp.hooks.fallback
    import pmb_lsp.hooks.spooling  # noqa: F401
