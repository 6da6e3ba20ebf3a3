"""A hook's connection to an engine that is up. Each wait ends at one deadline."""

from __future__ import annotations

import os
import sys
import time

from pmb_lsp import __version__
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.rpc.wire import Channel, dial
from pmb_lsp.workspace import projects
from pmb_lsp.workspace.package import PACKAGE, is_newer, is_outdated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pmb_lsp.agents.events import Event, Injection
    from pmb_lsp.rpc.wire import Purpose


class NewerEngineError(Exception):
    def __init__(self, address: dict[str, Any]) -> None:
        super().__init__(f"the engine is from a newer pmb-lsp ({address['version']}); upgrade this install")
        self.address = address


class Connection:
    def __init__(self, folder: str, agent: str, deadline: float) -> None:
        if not os.path.isdir(folder):
            raise InvalidInputError(f"the workspace {folder} is not a folder")
        folder = os.path.realpath(folder)
        self.root, self.repository = projects.project_roots(folder)
        self.store = ""  # known once the engine has answered
        self.has_engine = False  # even one that is too slow, or fails
        self._author = f"agent:{agent}"
        self._deadline = deadline
        self._channel: Channel
        self._has_warned = False

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def connect(self, *, compare_files: bool = False) -> None:
        """Raises TimeoutError if the engine is too slow, and another OSError if one must be started."""
        address = projects.address_of_engine(self.repository)
        if address is None:
            raise ConnectionError("no engine is running")
        code = (address["version"], address.get("package", ""), address.get("changed_at", 0))
        may_differ = compare_files or code[0] != __version__ or _was_installed_since(address["store"])
        if may_differ and is_outdated(*code):
            self._greet(address, "stop")
            raise ConnectionError("an older engine is leaving")
        try:
            self._greet(address, "api")
        except TimeoutError:
            self.has_engine = True
            raise
        if code[0] != __version__ and is_newer(code[0], __version__):
            raise NewerEngineError(address)
        self.has_engine, self.store = True, address["store"]

    def observe(self, event: Event) -> Injection | None:
        # That takes a few milliseconds, and only finds more if the package was edited by hand.
        self.connect(compare_files=event["kind"] == "start")
        self._channel.socket.settimeout(self._patience())
        injection: Injection | None = self._channel.call("lifecycle.observe", {"event": event})
        return injection

    def delivered(self, injection_id: int) -> None:
        """The engine reads this even if the hook's time runs out before the answer."""
        self._channel.socket.settimeout(None)
        self._channel.call("lifecycle.delivered", {"injection_id": injection_id})

    def warn_once(self, problems: Sequence[str]) -> None:
        for problem in () if self._has_warned else problems:
            print(f"pmb-lsp hook: {problem}", file=sys.stderr, flush=True)
        self._has_warned = True

    def _greet(self, address: dict[str, Any], purpose: Purpose) -> None:
        self._channel = Channel(dial(address["path"], address["port"], self._patience()))
        if welcome := self._channel.greet(address["token"], purpose, self.root, self._author, None):
            self.warn_once(welcome["settings_problems"])

    def _patience(self) -> float:
        if (seconds := self.seconds_left) <= 0:
            raise TimeoutError("the engine did not answer in time")
        return seconds


def _was_installed_since(store: str) -> bool:
    """Since its engine started. An installer always touches the package's own folder."""
    folder = os.stat(PACKAGE)
    return max(folder.st_mtime, folder.st_ctime) > os.path.getmtime(
        os.path.join(store, projects.ADDRESS_FILE)
    )
