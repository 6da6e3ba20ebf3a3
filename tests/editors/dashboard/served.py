"""A running `pmb-lsp dashboard`, a plain HTTP client of it, and a direct line to its engine."""

import http.client
import json
import os
import signal
import subprocess
import threading
from contextlib import closing
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from pmb_lsp.cli.common import connector_for
from pmb_lsp.dashboard.server import Dashboard
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.in_process import NEEDS_PROCESSES, FrontEndsInProcess
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import PMB_LSP

PAGES = ("", "lessons", "review", "map", "timeline", "duplicates", "recall", "performance", "settings")
PAGES += ("told", "why")


class Reply(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


class Served:
    def __init__(self, project, *options, env=None):
        self.process = None
        if isinstance(project.machine, FrontEndsInProcess):
            assert (options, env) == ((), None), NEEDS_PROCESSES
            self._dashboard = Dashboard(connector_for(find_checkout(project.root)), port=0)
            self._thread = threading.Thread(target=self._dashboard.run, daemon=True)
            self._thread.start()
            self.url = self._dashboard.url
        else:
            self.process = subprocess.Popen(
                [PMB_LSP, "dashboard", "--port", "0", *(options or ["--no-open"])],
                cwd=project.root,
                env=project.machine.env | (env or {}),
                stdout=subprocess.PIPE,
                text=True,
            )
            self.url = self.process.stdout.readline().split()[-1]
        project.machine.clients.append(self)
        self.address = urlsplit(self.url)

    def request(self, path, body=None, **headers):
        """A path with no slash in front is under the token."""
        with closing(http.client.HTTPConnection(self.address.netloc, timeout=DEADLINE)) as connection:
            path = path if path.startswith("/") else self.address.path + path
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read().decode(), response.headers)

    def page(self, path):
        reply = self.request(path)
        assert reply.status == 200, reply.text
        return reply.text

    def act(self, command, argument, status=200, label=None):
        """It takes an action's fields."""
        reply = self.request("act", json.dumps({"command": command, "argument": argument}))
        assert reply.status == status, reply.text
        return json.loads(reply.text)

    def close(self):
        if self.process is None:
            self._dashboard.server.should_exit = True
            return self._thread.join(DEADLINE)
        self.process.send_signal(signal.SIGINT)
        self.process.stdout.close()
        return self.process.wait(DEADLINE)


def api_of(project, author="person"):
    """For filling a store quickly."""

    def connect():
        with patch.dict(os.environ, project.machine.env, clear=True):
            return connector_for(find_checkout(project.root), author).connect("api")

    project.machine.clients.append(client := Client(connect))
    return client.api
