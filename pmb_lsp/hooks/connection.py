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
    from pmb_lsp.rpc.wire import Hook, Purpose

# Shares of a hook's time: when to get ready to spool, to give up on the engine, and to exit.
_DOUBT, _GIVE_UP, _EXIT = 0.25, 0.76, 0.9
# Seconds, for a cold engine: when it must stop loading and answer, and then as above. Agents allow ten.
_COLD_ANSWER, _COLD_GIVE_UP, _COLD_EXIT = 6.0, 7.5, 8.5


class Deadline:
    def __init__(self, began: float, seconds: float) -> None:
        self._began = began
        self.doubt_at = began + seconds * _DOUBT
        self.give_up_at = began + seconds * _GIVE_UP
        self.exit_at = began + seconds * _EXIT

    @property
    def seconds_left(self) -> float:
        return self.give_up_at - time.monotonic()

    def seconds_for_loading(self, event: Event) -> float:
        """How long the engine may go on loading before it answers with what it has."""
        seconds = max(self.seconds_left / 2, 0)
        return max(seconds, self._began + _COLD_ANSWER - time.monotonic()) if may_wait(event) else seconds

    def extend(self) -> None:
        self.exit_at = max(self.exit_at, self._began + _COLD_EXIT)
        self.give_up_at = max(self.give_up_at, self._began + _COLD_GIVE_UP)


def may_wait(event: Event) -> bool:
    """For an engine that is cold or busy. These are rare, and what they are told governs all that follows."""
    is_opening = event["kind"] in ("start", "compacted", "subagent_start", "prompt") or "from_above" in event
    return is_opening and event["room"] > 0


def can_be_refused(event: Event) -> bool:
    return event["kind"] == "attempt" or event.get("can_send_back", False)


class NewerEngineError(Exception):
    def __init__(self, address: dict[str, Any]) -> None:
        super().__init__(f"the engine is from a newer pmb-lsp ({address['version']}); upgrade this install")
        self.address = address


class Connection:
    def __init__(self, folder: str, agent: str, deadline: Deadline) -> None:
        if not os.path.isdir(folder):
            raise InvalidInputError(f"the workspace {folder} is not a folder")
        folder = os.path.realpath(folder)
        self.root, self.repository = projects.project_roots(folder)
        self.store = ""  # known once the engine has answered
        self.has_engine = False  # even one that is too slow, or fails
        self._author = f"agent:{agent}"
        self.deadline = deadline
        self._channel: Channel
        self._has_warned = False

    def to(self, root: str) -> Connection:
        """This one, or the same hook's to another project."""
        agent = self._author.removeprefix("agent:")
        return self if root == self.root else Connection(root, agent, self.deadline)

    def connect(self, event: Event | None = None) -> None:
        """Raises TimeoutError if the engine is too slow, and another OSError if one must be started."""
        address = projects.address_of_engine(self.repository)
        if address is None:
            raise ConnectionError("no engine is running")
        code = (address["version"], address.get("package", ""), address.get("changed_at", 0))
        # Comparing the files takes a few milliseconds, and only finds more if they were edited by hand.
        is_start = event is not None and event["kind"] == "start"
        may_differ = is_start or code[0] != __version__ or _was_installed_since(address["store"])
        if may_differ and is_outdated(*code):
            self._greet(address, "stop")
            raise ConnectionError("an older engine is leaving")
        try:
            self._greet(address, "api", event)
        except TimeoutError:
            self.has_engine = True
            raise
        if code[0] != __version__ and is_newer(code[0], __version__):
            raise NewerEngineError(address)
        self.has_engine, self.store = True, address["store"]

    def observe(self, event: Event) -> Injection | None:
        self.connect(event)
        self._channel.socket.settimeout(self._patience())
        event = {**event, "answer_by": time.time() + self.deadline.seconds_left}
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

    def _greet(self, address: dict[str, Any], purpose: Purpose, event: Event | None = None) -> None:
        hook: Hook | None = None
        if event:
            hook = {"kind": event["kind"], "seconds": self.deadline.seconds_for_loading(event)}
        self._channel = Channel(dial(address["path"], address["port"], self._patience()))
        if welcome := self._channel.greet(address["token"], purpose, self.root, self._author, None, hook):
            self.warn_once(welcome["settings_problems"])
            if welcome.get("is_slow") and event and may_wait(event):
                self.deadline.extend()

    def _patience(self) -> float:
        if (seconds := self.deadline.seconds_left) <= 0:
            raise TimeoutError("the engine did not answer in time")
        return seconds


def _was_installed_since(store: str) -> bool:
    """Since its engine started. An installer always touches the package's own folder."""
    folder = os.stat(PACKAGE)
    return max(folder.st_mtime, folder.st_ctime) > os.path.getmtime(
        os.path.join(store, projects.ADDRESS_FILE)
    )
