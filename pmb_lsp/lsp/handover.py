"""Keeps an editor's session through an upgrade. Few editors start a server again when it ends."""

import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

from pmb_lsp.lsp.documents import Document

# What a new server must hear again, beside the open documents.
_SETUP = (
    "initialize",
    "initialized",
    "workspace/didChangeConfiguration",
    "workspace/didChangeWorkspaceFolders",
)


class Handover:
    """Starts the newer install's server, replays the session to it, and from then on only relays."""

    def __init__(self) -> None:
        self._setup: list[dict[str, Any]] = []
        self._unanswered: dict[object, dict[str, Any]] = {}
        self._successor: IO[bytes] | None = None

    @property
    def has_begun(self) -> bool:
        return self._successor is not None

    def hear(self, message: dict[str, Any]) -> None:
        if self._successor:
            body = json.dumps(message).encode()
            with suppress(BrokenPipeError):  # it has ended, and this process ends with it
                self._successor.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
                self._successor.flush()
        elif message.get("method") in _SETUP:
            self._setup.append(message)
        elif "method" in message and isinstance(message.get("id"), str | int):
            self._unanswered[message["id"]] = message

    def answered(self, request_id: object) -> None:
        self._unanswered.pop(request_id, None)

    def begin(
        self, command: list[str], documents: Iterable[Document], write: Callable[[bytes], object]
    ) -> None:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._successor = server.stdin
        threading.Thread(target=_relay_output, args=[server, write], daemon=True).start()
        for message in (*self._setup, *map(_opening, documents), *self._unanswered.values()):
            self.hear(message)


def _opening(document: Document) -> dict[str, Any]:
    item = {"uri": document.uri, "languageId": "", "version": 0, "text": document.text}
    return {"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": item}}


def _relay_output(server: subprocess.Popen[bytes], write: Callable[[bytes], object]) -> None:
    output, is_initialized = server.stdout, False
    assert output
    while head := b"".join(iter(lambda: output.readline().lstrip(b"\r\n"), b"")):
        body = output.read(int(head.partition(b"Content-Length:")[2].split()[0]))
        if is_initialized or "method" in json.loads(body):
            write(head + b"\r\n" + body)
        else:
            is_initialized = True  # the editor had this answer from the first server
    os._exit(server.wait())
