"""One JSON message a line, over a socket. Hooks import this, so it imports little."""

from __future__ import annotations

import _socket  # `socket` would take a hook half as long again as Python takes to start
import io

from pmb_lsp.domain import errors
from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NotRequired, TypedDict

    Purpose = Literal["api", "mcp", "stop"]

    class Hook(TypedDict):
        kind: str  # of the event that follows
        seconds: float  # how long a cold engine may go on loading first

    class Hello(TypedDict):
        """A connection's first message. Like the address file, it is read across versions."""

        token: str
        purpose: Purpose
        checkout: str
        author: str
        conversation: str | None
        hook: NotRequired[Hook | None]


LOOPBACK = "127.0.0.1"
# An open port answers at once. Windows takes two seconds to refuse a closed one, which no hook has.
_LOOPBACK_SECONDS = 0.2
_ITEMS_AT_ONCE = 1_000
MAX_MESSAGE_BYTES = 256 * 1024 * 1024
MAX_REQUEST_BYTES = MAX_MESSAGE_BYTES // 2
TOO_LARGE = f"the request is too large: the limit is {MAX_REQUEST_BYTES >> 20} MiB"
# Where the relay puts a tool call's idempotency key, inside `_meta`.
MCP_KEY = "pmb-lsp/key"


class _Incoming(io.RawIOBase):
    def __init__(self, connection: _socket.socket) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._connection.recv_into(buffer)


class Channel:
    def __init__(self, connection: _socket.socket) -> None:
        self.socket = connection
        self._reader = io.BufferedReader(_Incoming(connection))

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def greet(
        self,
        token: str,
        purpose: Purpose,
        checkout: str,
        author: str,
        conversation: str | None,
        hook: Hook | None = None,
    ) -> Any:
        hello: Hello = {
            "token": token,
            "purpose": purpose,
            "checkout": checkout,
            "author": author,
            "conversation": conversation,
            "hook": hook,
        }
        self.send(hello)
        return result_of(self.receive())

    def call(self, method: str, arguments: dict[str, Any], key: str | None = None) -> Any:
        request = encode({"method": method, "arguments": arguments, "key": key})
        if len(request) > MAX_REQUEST_BYTES:
            raise errors.InvalidInputError(TOO_LARGE)
        self.socket.sendall(request)
        return result_of(self.receive())

    def send(self, message: object) -> None:
        self.socket.sendall(encode(message))

    def send_reply(self, reply: dict[str, Any]) -> None:
        """A long list is encoded in parts, since no other thread runs during one call of `dumps`."""
        items = reply.get("result")
        if not isinstance(items, list) or len(items) <= _ITEMS_AT_ONCE:
            self.send(reply)
            return
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            part = json.dumps(items[start : start + _ITEMS_AT_ONCE])[1:-1]
            self.socket.sendall(((", " if start else '{"result": [') + part).encode())
        self.socket.sendall(b"]}\n")

    def receive(self) -> Any:
        return json.loads(self.receive_line())

    def receive_line(self) -> bytes:
        line = self._reader.readline(MAX_MESSAGE_BYTES)
        if not line.endswith(b"\n"):
            raise ConnectionError("the connection was closed")
        return line

    def close(self) -> None:
        try:  # noqa: SIM105 - hooks do not import contextlib
            self.socket.shutdown(_socket.SHUT_RDWR)
        except OSError:  # the other end has gone first
            pass
        self._reader.close()
        self.socket.close()


def dial(path: str | None, port: int | None, seconds: float) -> _socket.socket:
    connection = _socket.socket(getattr(_socket, "AF_UNIX" if path else "AF_INET"))
    try:
        connection.settimeout(seconds if path else min(seconds, _LOOPBACK_SECONDS))
        connection.connect(path or (LOOPBACK, port))
        connection.settimeout(seconds)
    except OSError as error:
        connection.close()
        if not path and isinstance(error, TimeoutError):
            raise ConnectionRefusedError(f"nothing listens on port {port}") from error
        raise
    return connection


def encode(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def failure(error: errors.PmbError) -> dict[str, Any]:
    """A package's own sort of error travels as the nearest one that every client knows."""
    known = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
    return {"error": {"type": known.__name__, "message": str(error), "data": data_of(error)}}


def data_of(error: errors.PmbError) -> dict[str, Any]:
    """What a client needs, beside the message, to try again."""
    return {"revision": error.revision} if isinstance(error, errors.ChangedMeanwhileError) else {}


def result_of(reply: dict[str, Any]) -> Any:
    if error := reply.get("error"):
        raise getattr(errors, error["type"], errors.PmbError)(error["message"], **error.get("data", {}))
    return reply["result"]
