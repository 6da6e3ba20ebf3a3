"""Serves each connection on a thread of its own, and the events that hooks spooled."""

import hmac
import itertools
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pmb_lsp.contract.api import Api
from pmb_lsp.daemon.left_behind import prepare_offer
from pmb_lsp.daemon.warm_up import WarmUp
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.errors import InvalidInputError, PmbError, UnavailableError
from pmb_lsp.engine.api import Session
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.jobs import Jobs
from pmb_lsp.engine.rules_files.sync import try_rules_files
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.sync import try_shared_files
from pmb_lsp.rpc import spool
from pmb_lsp.rpc.dispatch import answer
from pmb_lsp.rpc.wire import Channel, failure
from pmb_lsp.workspace.checkout import Checkout, find_checkout, find_git_checkout
from pmb_lsp.workspace.registry import is_store_of

if TYPE_CHECKING:
    from pmb_lsp.rpc.wire import Hello

log = logging.getLogger(__name__)


class Host:
    def __init__(self, engine: Engine, token: str) -> None:
        self.stop_requested = threading.Event()
        self._engine = engine
        self._jobs = Jobs(engine)
        self._warm_up = WarmUp(self._jobs)
        self._token = token
        self._rates = Rates()
        self._offering = threading.Lock()
        self._offered_to: set[tuple[Checkout, bool]] = set()
        self._numbers = itertools.count()
        self._connections: dict[int, tuple[socket.socket, threading.Thread]] = {}
        self._last_left = time.monotonic()
        self.backlog = Backlog(engine.store.spool, self._session_for_backlog)

    @property
    def seconds_alone(self) -> float:
        return 0 if self._connections else time.monotonic() - self._last_left

    def admit(self, connection: socket.socket) -> None:
        number = next(self._numbers)
        thread = threading.Thread(target=self._attend, args=[connection, number], daemon=True)
        self._connections[number] = (connection, thread)
        thread.start()

    def close(self) -> None:
        """Ends every connection and job, and closes the engine. A process that exits need not wait so."""
        connections = list(self._connections.values())
        self.hang_up()
        self._engine.changes.announce()  # editors wait for one
        for _, thread in connections:
            thread.join()
        self._jobs.stop()
        self._engine.close()

    def hang_up(self) -> None:
        for connection, _ in list(self._connections.values()):
            with suppress(OSError):  # the client has just left
                connection.shutdown(socket.SHUT_RDWR)

    def _session_for_backlog(self, checkout: Checkout, author: str) -> Session:
        if not is_store_of(self._engine.store, checkout):
            raise InvalidInputError(f"another project is now at {checkout.root}")
        return Session(self._request(next(self._numbers), checkout, author, None), self._jobs)

    def _request(self, number: int, checkout: Checkout, author: str, conversation: str | None) -> Request:
        tracker = self._jobs.tracker_of(checkout)
        return Request(self._engine, tracker, number, checkout, author, conversation, self._jobs.enter)

    def _checkout_at(self, root: Path) -> Checkout:
        """A client that began in a subfolder stays there, though a folder above has since got a memory."""
        found = find_checkout(root)
        if found.root == root or is_store_of(self._engine.store, found):
            return found
        return find_git_checkout(root) or Checkout(root, root)

    def _attend(self, connection: socket.socket, number: int) -> None:
        channel = Channel(connection)
        try:
            self._converse(connection, channel, number)
        except ConnectionError:
            log.debug("client %d left", number)
        except Exception:  # a failure is contained to its connection
            log.exception("client %d was dropped", number)
        finally:
            self._last_left = time.monotonic()
            del self._connections[number]
            channel.close()

    def _converse(self, connection: socket.socket, channel: Channel, number: int) -> None:
        hello: Hello = channel.receive()
        if not hmac.compare_digest(hello["token"], self._token):
            return  # a stale address, to the client; it reads the file again
        if hello["purpose"] == "stop":
            channel.send({"result": None})
            self.stop_requested.set()
            channel.receive_line()  # the connection's end tells the client that the process has gone
            return
        try:
            checkout = self._checkout_at(Path(hello["checkout"]))
        except PmbError as error:
            channel.send(failure(error))
            return
        if not is_store_of(self._engine.store, checkout):
            return  # another project has taken the path; its client looks again, and finds its own store
        with self._offering:
            if (checkout, checkout.is_git) not in self._offered_to:
                prepare_offer(self._engine.store, checkout)
                self._offered_to.add((checkout, checkout.is_git))
        request = self._request(number, checkout, hello["author"], hello["conversation"])
        hook = hello.get("hook")
        is_cold = hook is not None and self._warm_up.is_cold(request, hook["kind"])
        is_slow = is_cold or self._engine.priority.has_long_work or self._engine.vectors.busy
        is_slow |= hook is not None and hook["kind"] == "start"  # its rules files may never have been read
        channel.send({"result": {"settings_problems": self._engine.settings.problems, "is_slow": is_slow}})
        if hook is None:
            try_shared_files(request)  # so that the client finds what was just pulled
            try_rules_files(request)
        elif is_cold:
            self._warm_up.wait(request, hook["kind"], hook["seconds"])
        with self._engine.priority.held() if hook else nullcontext():
            self._serve(connection, channel, hello, request)

    def _serve(self, connection: socket.socket, channel: Channel, hello: "Hello", request: Request) -> None:
        if self._token:  # else this is a front end's own engine, which may be gone in a moment
            self.backlog.drain()
        session = Session(request, self._jobs)

        def bind(key: str | None, author: str | None = None, call: str | None = None) -> Api:
            self._rates.admit(author or hello["author"], self._engine.settings.engine_requests_per_minute)
            return session.api(key, author, call)

        try:
            if hello["purpose"] == "mcp":
                from pmb_lsp.mcp.server import serve_connection

                serve_connection(connection, bind, self._engine.timings)
                return
            while True:
                channel.send_reply(answer(bind, channel.receive(), self._engine.timings))
        finally:
            session.close()


class Rates:
    """Stops a client that has run away in a loop, and leaves the others their share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: dict[str, int] = {}
        self._since = time.monotonic()

    def admit(self, author: str, per_minute: int) -> None:
        with self._lock:
            if (now := time.monotonic()) >= self._since + 60:
                self._counts, self._since = {}, now
            count = self._counts[author] = self._counts.get(author, 0) + 1
        if count > per_minute:
            raise UnavailableError(
                f"too many requests from {author}: the limit is {per_minute:,} a minute "
                "(engine.requests_per_minute). Nothing was done; try again in a minute"
            )


class Backlog:
    """Feeds the engine what hooks spooled while it was away or busy."""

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
