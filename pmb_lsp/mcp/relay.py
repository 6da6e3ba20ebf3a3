"""Carries an agent's MCP session to the engine, and across the engine's restarts."""

import json
import logging
import os
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from pmb_lsp.domain.errors import InvalidInputError, PmbError, UnavailableError
from pmb_lsp.domain.nesting import TOO_DEEP, require_shallow
from pmb_lsp.domain.text import well_formed
from pmb_lsp.rpc.client import KEEPS_STOPPING, MAX_ATTEMPTS
from pmb_lsp.rpc.wire import MAX_REQUEST_BYTES, MCP_KEY, TOO_LARGE, Channel, encode

log = logging.getLogger(__name__)

_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_PARTING_SECONDS = 3
_ID = rb'"id"\s*:\s*(?:(\d+)|"([\w .:-]*)")(?=\s*[,}])'
_EDGE_BYTES = 200

_Message = dict[str, Any]


class Relay:
    def __init__(self, connect: Callable[[], Channel], output: BinaryIO) -> None:
        self._connect = connect
        self._output = output
        self._output_lock = threading.Lock()
        self._link_lock = threading.RLock()
        self._channel: Channel | None = None
        self._pump_thread: threading.Thread | None = None
        self._handshake: dict[str, _Message] = {}  # what a new engine must hear first
        self._unanswered: dict[str | int, _Message] = {}
        self._answered = threading.Condition()
        self._attempts = 0
        self._discovery: str | int | None = None  # the id of a request for the newer protocol

    def run(self, source: BinaryIO) -> None:
        while line := source.readline(MAX_REQUEST_BYTES):
            if len(line) == MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                self._refuse(_id_in(line, _skip_line(source)), _INVALID_REQUEST, TOO_LARGE)
            elif line.strip() and (message := self._parse(line)):
                self._forward(message)
        self._part()

    def _parse(self, line: bytes) -> _Message | None:
        try:
            return _checked(json.loads(line))
        except ValueError:
            self._refuse(None, _PARSE_ERROR, "the line is not JSON")
        except RecursionError:
            self._refuse(_id_in(line, line), _INVALID_REQUEST, f"the message {TOO_DEEP}")
        except InvalidInputError as error:
            self._refuse(_id_in(line, line), _INVALID_REQUEST, str(error))
        return None

    def _forward(self, message: _Message) -> None:
        method, params = message.get("method"), message.get("params")
        if isinstance(params, dict) and method == "tools/call":
            meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
            params["_meta"] = {**meta, MCP_KEY: os.urandom(12).hex()}
        with self._link_lock:
            is_cancel = isinstance(params, dict) and method == "notifications/cancelled"
            if is_cancel and isinstance(request_id := message["params"].get("requestId"), str | int):
                self._unanswered.pop(request_id, None)
            if method and "id" in message:
                self._unanswered[message["id"]] = message
            if method == "notifications/initialized":
                self._handshake[method] = message
            if method == "server/discover":
                self._discovery = message.get("id")
            if method == "initialize" and self._discovery is not None:
                self._fall_back(self._discovery)
            elif self._channel:
                _send(self._channel, message)
            if self._unanswered and not self._channel:
                self._reconnect()

    def _fall_back(self, discovery: str | int) -> None:
        """Copilot gives up on the newer protocol while an engine starts, and the SDK would hold it to that.

        So the session is ended, and its reader opens another for what is unanswered.
        """
        self._discovery = None
        self._settle(discovery)
        if self._channel:
            with suppress(OSError):  # the engine went first
                self._channel.socket.shutdown(socket.SHUT_WR)

    def _reconnect(self) -> None:
        """Open a session, and send what is unanswered. The keys stop a write from being made twice."""
        try:
            channel = self._resume()
        except PmbError as error:
            log.error("%s", error)
            self._attempts = 0
            for request_id in list(self._unanswered):
                self._refuse(request_id, _INTERNAL_ERROR, str(error))
                self._settle(request_id)
            return
        self._channel = channel
        self._pump_thread = threading.Thread(target=self._pump, args=[channel], daemon=True)
        waiting = list(self._unanswered.values())
        self._pump_thread.start()
        for message in waiting:
            _send(channel, message)

    def _resume(self) -> Channel:
        while self._attempts < MAX_ATTEMPTS:
            self._attempts += 1
            channel = self._connect()
            try:
                for message in self._handshake.values():
                    _send(channel, message)
                    if "id" in message:
                        channel.receive_line()  # the agent had this answer from the first engine
            except ConnectionError:
                channel.close()
            else:
                return channel
        raise UnavailableError(KEEPS_STOPPING)

    def _pump(self, channel: Channel) -> None:
        while line := _receive(channel):
            reply = json.loads(line)
            request = None if "method" in reply else self._unanswered.get(reply.get("id"))
            if request and request["method"] == "initialize" and "result" in reply:
                self._handshake = {"initialize": request, **self._handshake}
            self._write(line)
            if request:
                self._attempts = 0
                self._settle(request["id"])
        with self._link_lock:
            channel.close()
            self._channel = None
            if self._unanswered:  # otherwise a stopped engine stays stopped until it is needed
                self._reconnect()

    def _part(self) -> None:
        """Deliver the last answers, then wait for the engine to end the conversation."""
        with self._answered:
            self._answered.wait_for(lambda: not self._unanswered, _PARTING_SECONDS)
        self._unanswered.clear()
        channel, pump = self._channel, self._pump_thread
        if channel and pump:
            with suppress(OSError):  # the engine went first
                channel.socket.shutdown(socket.SHUT_WR)
            pump.join(1)

    def _settle(self, request_id: str | int) -> None:
        with self._answered:
            self._unanswered.pop(request_id, None)
            self._answered.notify_all()

    def _refuse(self, request_id: str | int | None, code: int, reason: str) -> None:
        self._write(encode({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": reason}}))

    def _write(self, line: bytes) -> None:
        with self._output_lock, suppress(BrokenPipeError):  # the agent has gone, and stdin's end follows
            self._output.write(line)
            self._output.flush()


def _checked(message: Any) -> _Message:
    """The SDK drops what it cannot read without an answer, and the agent would wait for ever."""
    if isinstance(message, dict) and message.get("id", 0) is None:
        del message["id"]  # some clients write a notification so
    if not isinstance(message, dict) or type(message.get("id", 0)) not in (str, int):
        raise InvalidInputError("a message must be an object, with a string or an integer as its id")
    is_shaped = isinstance(message.get("method", ""), str) and isinstance(message.get("params"), dict | None)
    if message.get("jsonrpc") != "2.0" or not is_shaped:
        raise InvalidInputError(
            'a message needs "jsonrpc": "2.0", text as its method, and an object as its params'
        )
    require_shallow(message, "the message")
    return message


def _skip_line(source: BinaryIO) -> bytes:
    """Gives the line's end."""
    end = b""
    while not end.endswith(b"\n") and (more := source.readline(1 << 20)):
        end = (end + more)[-_EDGE_BYTES:]
    return end


def _id_in(start: bytes, end: bytes) -> str | int | None:
    """Of a message that was not read. Clients put the id before the parameters, or last."""
    first = re.match(rb"\s*\{[^{\[]*?" + _ID, start[:_EDGE_BYTES])
    found = first or re.search(_ID + rb"[^}\]]*\}\s*\Z", end[-_EDGE_BYTES:])
    return found and (int(found[1]) if found[1] else found[2].decode())


def _send(channel: Channel, message: _Message) -> None:
    # The SDK cannot parse half a surrogate pair, which JavaScript makes when it cuts a string.
    line = well_formed(json.dumps(message, ensure_ascii=False)).encode() + b"\n"
    with suppress(ConnectionError):  # the reader sees the same loss, and recovers from it
        channel.socket.sendall(line)


def _receive(channel: Channel) -> bytes | None:
    try:
        return channel.receive_line()
    except ConnectionError:
        return None
