"""Holds a hook's event back, for as long as the hook allows, until the engine has read what it needs."""

import time
from collections.abc import Callable

from pmb_lsp.engine.agent.events import WRITING
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.jobs import Jobs
from pmb_lsp.engine.rules_files.sync import changed_rules_files
from pmb_lsp.engine.team.sync import has_unread_files
from pmb_lsp.vectors.index import VectorIndex

_POLL_SECONDS = 0.01
# For this long an engine is slowed by its own first work, such as following every anchor.
_YOUNG_SECONDS = 10
# More memories than this could not be encoded while a hook waits.
_SHORT_BACKLOG = 300


class WarmUp:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._young_until = time.monotonic() + _YOUNG_SECONDS

    def is_cold(self, request: Request, kind: str) -> bool:
        """It takes no lock of the engine's, since the hook must hear this at once."""
        if kind == "attempt":  # it needs only the lessons, and holds up the agent's every call
            return _awaits_files(request, kind)
        return (
            _awaits_files(request, kind)
            or time.monotonic() < self._young_until
            or request.engine.vectors.state in ("idle", "loading")
            or request.tracker.is_starting
            or changed_rules_files(request) is not None
        )

    def wait(self, request: Request, kind: str, seconds: float) -> None:
        """Every event needs the shared files, a start the anchors too, and a prompt also the model."""
        engine, deadline = request.engine, time.monotonic() + seconds

        def wait_while(is_busy: Callable[[], bool]) -> None:
            while is_busy() and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)

        if kind != "attempt":
            with engine.locked():
                engine.want_model(searching=True)
        if _awaits_files(request, kind):
            self._jobs.read_shared_files_aside(request).join(seconds)
        if kind in ("start", "compacted", "subagent_start", "prompt"):
            wait_while(lambda: request.tracker.is_starting)
        if kind == "prompt":
            wait_while(lambda: _is_nearly_ready(engine.vectors))


def _awaits_files(request: Request, kind: str) -> bool:
    """An event that may have changed them has them read itself, once it is on record."""
    is_first = request.checkout.root not in request.engine.workbench.shared_folders
    return is_first or (kind not in WRITING and has_unread_files(request))


def _is_nearly_ready(vectors: VectorIndex) -> bool:
    """A download is never waited for."""
    is_encoding = vectors.state == "ready" and not vectors.is_complete
    return vectors.state == "loading" or (is_encoding and vectors.backlog <= _SHORT_BACKLOG)
