"""Feeds the engine what hooks spooled while it was away or busy."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from pmb_lsp.domain.author import agent
from pmb_lsp.domain.errors import InvalidInputError, UnavailableError
from pmb_lsp.engine.api import Session
from pmb_lsp.rpc import spool
from pmb_lsp.workspace.checkout import Checkout, find_checkout

log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, folder: Path, open_session: Callable[[Checkout, str], Session]) -> None:
        self._folder = folder
        self._open_session = open_session
        self._draining = threading.Lock()
        self._obstacle = ""

    def drain(self) -> None:
        """Returns once the spool is empty, whichever thread empties it, so that nothing newer overtakes."""
        with self._draining:
            try:
                for spooled in spool.take(self._folder):
                    self._replay(spooled)
            except (UnavailableError, OSError) as error:
                if str(error) != self._obstacle:  # this is tried twice a second
                    log.warning("spooled events must wait: %s", error)
                self._obstacle = str(error)

    def _replay(self, spooled: spool.Spooled) -> None:
        try:
            event, checkout = spooled["event"], find_checkout(Path(spooled["checkout"]))
            with closing(self._open_session(checkout, agent(event["agent"]))) as session:
                session.api(None).lifecycle.observe(event=event)
        except UnavailableError:
            raise
        except InvalidInputError as error:  # its worktree has been removed, say
            log.warning("a spooled event was dropped: %s", error)
        except Exception:  # one bad event must not hold up the rest
            log.exception("a spooled event was dropped")
