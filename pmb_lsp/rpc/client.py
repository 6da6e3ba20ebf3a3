"""Calls the engine as if it were local, and rides out its death."""

import os
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.views import Progress
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.rpc.wire import Channel

MAX_ATTEMPTS = 5
KEEPS_STOPPING = "the engine keeps stopping; `pmb-lsp doctor` may say why"
_REPLY_SECONDS = 120
_Answer = TypeVar("_Answer", bound=Progress)


class Client:
    """One connection, for one thread at a time. `on_connect` restores what a new engine must know."""

    def __init__(self, connect: Callable[[], Channel], on_connect: Callable[[], None] = lambda: None) -> None:
        services: list[Any] = [_Service(self._call, service.name) for service in fields(Api)]
        self.api = Api(*services)
        self._connect = connect
        self._on_connect = on_connect
        self._channel: Channel | None = None

    def close(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None

    def _call(self, method: str, /, **arguments: Any) -> Any:
        # The key stays the same on each attempt, so a write whose reply was lost is not made twice.
        key = os.urandom(12).hex()
        for _ in range(MAX_ATTEMPTS):
            try:
                return (self._channel or self._open()).call(method, arguments, key)
            except ConnectionError:
                self.close()
            except TimeoutError as error:
                self.close()
                raise UnavailableError(f"the engine did not answer in {_REPLY_SECONDS} seconds") from error
        raise UnavailableError(KEEPS_STOPPING)

    def _open(self) -> Channel:
        self._channel = self._connect()
        self._channel.socket.settimeout(_REPLY_SECONDS)
        self._on_connect()
        return self._channel


class _Service:
    def __init__(self, call: Callable[..., Any], name: str) -> None:
        self._call = call
        self._name = name

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, f"{self._name}.{method}")


def until_complete(step: Callable[[_Answer | None], _Answer], show: Callable[[int, int], None]) -> _Answer:
    """For work that the engine does in steps. Each is given the previous answer, and the first None."""
    answer = step(None)
    while not answer["complete"]:
        show(answer["done"], answer["total"])
        answer = step(answer)
    return answer
