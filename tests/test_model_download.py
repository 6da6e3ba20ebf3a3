"""What the model's download sends, and by which way. The hub and the proxy are the tests' own."""

import http.server
import os
import re
import socketserver
import threading
import time
from contextlib import contextmanager

import pytest

from pmb_lsp.cli.common import progress_bar
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.vectors.model import RERANKER, Model
from pmb_lsp.workspace.settings import Settings

DEFAULT = Model.chosen_in(Settings())
TOKEN = "made-up"


class Hub(http.server.BaseHTTPRequestHandler):
    """Has no files. Like the real one, it tells a stranger that a private model does not exist."""

    def do_GET(self):
        self.server.tokens.append(token := self.headers["Authorization"])
        self.server.paths.append(self.path)
        is_refused = self.server.is_private and not token
        self.send_response(401 if is_refused else 404)
        self.send_header("X-Error-Code", "RepoNotFound" if is_refused else "EntryNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET  # noqa: N815


class SocksProxy(socketserver.StreamRequestHandler):
    """Accepts a SOCKS 5 connection to a host's name, and then answers as that host."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        Hub(self.request, self.client_address, self.server)


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.tokens, server.hosts, server.paths, server.is_private = [], [], [], False
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in [each for each in os.environ if each.startswith("HF_") or each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (tmp_path / "token").write_text(TOKEN)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("PMB_LSP_CACHE", str(tmp_path / "cache"))
    with serving(Hub) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://{server.address}")
        yield server


def try_to_fetch(model):
    with pytest.raises(UnavailableError, match="could not get the model"):
        model.fetch()


@pytest.mark.parametrize(
    ("model", "is_private"),
    [(DEFAULT, False), (DEFAULT, True), (RERANKER, True), (Model("someone/public", "onnx"), False)],
)
def test_no_token_is_sent_for_a_public_model_even_to_a_mirror_that_asks(hub, model, is_private):
    hub.is_private = is_private

    try_to_fetch(model)

    assert set(hub.tokens) == {None}


@pytest.mark.parametrize("model", [DEFAULT, RERANKER])
def test_the_products_own_models_are_asked_for_by_commit(hub, model):
    try_to_fetch(model)

    assert re.fullmatch(f"/{model.name}/resolve/[0-9a-f]{{40}}/.+", hub.paths[0])


def test_a_download_draws_no_bar_in_a_log(capsys):
    with progress_bar("Downloading the model", "B") as show:
        show(1, 2)
        time.sleep(0.6)  # a bar would appear after half a second
        show(2, 2)

    assert capsys.readouterr().err == ""


def test_the_token_is_sent_for_a_private_model_that_the_user_chose(hub):
    hub.is_private = True

    try_to_fetch(Model("mine/private", "onnx"))

    assert (hub.tokens[0], hub.tokens[-1]) == (None, f"Bearer {TOKEN}")


@pytest.mark.parametrize(
    ("variable", "scheme"), [("ALL_PROXY", "socks5"), ("http_proxy", "socks5h"), ("all_proxy", "socks")]
)
def test_the_download_goes_through_a_socks_proxy(hub, monkeypatch, variable, scheme):
    monkeypatch.setenv("HF_ENDPOINT", f"http://localhost:{hub.server_address[1]}")
    with serving(SocksProxy) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://{proxy.address}/")
        try_to_fetch(DEFAULT)

    assert (set(proxy.hosts), set(proxy.tokens), hub.tokens) == ({"localhost"}, {None}, [])
