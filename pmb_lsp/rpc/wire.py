"""One JSON message a line, over a socket.

A connection opens with a `Hello`, which says what follows: API calls, an MCP session, or a request to stop.
"""

import json
import socket
from contextlib import suppress
from typing import Any, Literal, TypedDict

from pmb_lsp.domain import errors

MAX_MESSAGE_BYTES = 256 * 1024 * 1024
# Where the relay puts a tool call's idempotency key, inside `_meta`.
MCP_KEY = "pmb-lsp/key"

Purpose = Literal["api", "mcp", "stop"]


class Hello(TypedDict):
    token: str
    purpose: Purpose
    checkout: str
    author: str
    conversation: str | None


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._reader = connection.makefile("rb")

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, method: str, arguments: dict[str, Any], key: str | None = None) -> Any:
        self.send({"method": method, "arguments": arguments, "key": key})
        return result_of(self.receive())

    def send(self, message: object) -> None:
        self.socket.sendall(encode(message))

    def receive(self) -> Any:
        return json.loads(self.receive_line())

    def receive_line(self) -> bytes:
        line = self._reader.readline(MAX_MESSAGE_BYTES)
        if not line.endswith(b"\n"):
            raise ConnectionError("the connection was closed")
        return line

    def close(self) -> None:
        with suppress(OSError):  # the other end may have gone first
            self.socket.shutdown(socket.SHUT_RDWR)
        self._reader.close()
        self.socket.close()


def encode(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def failure(error: errors.PmbError) -> dict[str, Any]:
    return {"error": {"type": type(error).__name__, "message": str(error)}}


def result_of(reply: dict[str, Any]) -> Any:
    if error := reply.get("error"):
        raise getattr(errors, error["type"], errors.PmbError)(error["message"])
    return reply["result"]
