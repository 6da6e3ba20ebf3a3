"""The web server: its socket, its routes, and its connections to the engine."""

import errno
import json
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any, TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pmb_lsp.contract.api import Api
from pmb_lsp.dashboard import actions, pages
from pmb_lsp.dashboard.guard import Guard
from pmb_lsp.dashboard.markup import render
from pmb_lsp.domain import errors
from pmb_lsp.rpc.client import Client
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.rpc.dispatch import explained
from pmb_lsp.rpc.wire import LOOPBACK, data_of

USUAL_PORT = 8765
_MAX_BODY_BYTES = 4 * 1024 * 1024
_STATUSES = {
    errors.InvalidInputError: 400,
    errors.RefusedError: 403,
    errors.NotFoundError: 404,
    errors.ChangedMeanwhileError: 409,
    errors.UnavailableError: 503,
}

_Answer = TypeVar("_Answer")


class Dashboard:
    def __init__(self, connector: Connector, port: int | None) -> None:
        """It listens once this returns. An engine that cannot start is reported here, not in a page."""
        self._connector = connector
        self._idle_clients: LifoQueue[Client] = LifoQueue()
        self._socket = _listen(port)
        self._ask(lambda api: api.admin.status())
        token, origin = secrets.token_urlsafe(24), f"http://{LOOPBACK}:{self._socket.getsockname()[1]}"
        routes = [
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route("/changes", self._changes),
            Route("/act", self._act, methods=["POST"]),
            Route("/", self._page),
            Route("/{name}", self._page),
        ]
        site = Starlette(routes=[Mount(f"/{token}", routes=routes)], max_body_size=_MAX_BODY_BYTES)
        guard = Guard(site, token)
        self.url, self.url_for_one_visit = f"{origin}/{token}/", f"{origin}/{guard.ticket}"
        # No access log: every path holds the token.
        config = uvicorn.Config(
            guard, log_config=None, log_level="error", access_log=False, lifespan="off", ws="none"
        )
        self.server = uvicorn.Server(config)

    def run(self) -> None:
        with suppress(KeyboardInterrupt):  # the usual way to stop it
            self.server.run([self._socket])
        while not self._idle_clients.empty():
            self._idle_clients.get().close()

    def _page(self, request: Request) -> Response:
        name, query = request.path_params.get("name", "overview"), dict(request.query_params)
        frame = {
            "page": name,
            "query": query,
            "project": self._connector.checkout.root.name,
            "author": self._connector.author,
            "theme": request.cookies.get("pmb-theme"),
        }
        try:
            shown = self._ask(lambda api: pages.contents(api, name, query))
            return HTMLResponse(render(name, frame | shown))
        except Exception as error:  # noqa: BLE001 - a failure is contained to its request
            problem, status = _failure(error)
            return HTMLResponse(render("error", frame | problem), status)

    async def _changes(self, request: Request) -> Response:
        """A long poll."""
        since = request.query_params.get("since", "")
        count = int(since) if since.isdecimal() and len(since) < 20 else -1
        return await self._json(lambda api: api.editor.wait_for_change(since=count)["count"])

    async def _act(self, request: Request) -> Response:
        body = await request.body()
        return await self._json(lambda api: actions.run(api, body))

    async def _json(self, question: Callable[[Api], Any]) -> Response:
        try:
            answer, status = await run_in_threadpool(self._ask, question), 200
        except Exception as error:  # noqa: BLE001 - a failure is contained to its request
            answer, status = _failure(error)
        return Response(json.dumps(answer), status, media_type="application/json")

    def _ask(self, question: Callable[[Api], _Answer]) -> _Answer:
        """A connection serves one thread at a time, and a long poll must not hold up a page."""
        try:
            client = self._idle_clients.get_nowait()
        except Empty:
            client = Client(lambda: self._connector.connect("api"))
        try:
            return question(client.api)
        finally:
            self._idle_clients.put(client)


def _failure(error: Exception) -> tuple[dict[str, Any], int]:
    failure = explained(error)
    return {"message": str(failure), **data_of(failure)}, _STATUSES.get(type(failure), 500)


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = "another program has it" if error.errno == errno.EADDRINUSE else error.strerror
        message = f"cannot listen on port {port}: {cause}. --port 0 takes a free one"
        raise errors.UnavailableError(message) from error
    # Connections inherit this. Without it, a small answer waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
