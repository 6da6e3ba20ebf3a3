"""Getting the server, and what is said when that fails. Each test has an empty home and a bare PATH."""

import os
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.code_server import CodeServer
from tests.editors.vscode.window import START_SECONDS
from tests.story.play import FILE
from tests.support.machine import PMB_LSP, eventually

pytestmark = [pytest.mark.editors, pytest.mark.timeout(900)]

INSTALL_SECONDS = 900
OLDER_SERVER = "import pmb_lsp; pmb_lsp.__version__ = '0.0.1'; from pmb_lsp.cli import main; main()"


@pytest.fixture
def editor(machine, extensions):
    return CodeServer(machine, extensions)


@pytest.fixture
def project(machine):
    project = machine.project()
    project.remember("Mind the cents", f"{FILE}::to_cents")
    project.run("stop")
    return project


@pytest.fixture(params=["pip", "uv"])
def installer(request, editor):
    editor.put_on_path(Path(sys.executable).resolve(), "python3")
    if request.param == "uv":
        editor.put_on_path(shutil.which(os.environ.get("UV_BINARY", "uv")), "uv")
    return request.param


@pytest.fixture
def empty_index():
    """A package index and proxy that has nothing, and notes what it is asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, self.headers["User-Agent"] or ""))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def says_once(window, pattern):
    expect(window.messages).to_have_text([re.compile(pattern)], timeout=START_SECONDS * 1000)


@pytest.mark.timeout(INSTALL_SECONDS + 300)
def test_two_windows_install_the_carried_wheel_once(project, editor, installer, open_window):
    editor.start()
    windows = [open_window(), open_window(folder=project.root / "ledgerly", file=project.root / FILE)]
    says_once(windows[0], "Installing PMB's server")

    for window in windows:
        expect(window.status.locator(".codicon-loading")).to_have_count(0, timeout=INSTALL_SECONDS * 1000)
        expect(window.lenses).to_contain_text(["Mind the cents"])
        assert window.every_message() == []

    [record] = editor.data.glob("**/servers/*/lib/*/site-packages/pmb_lsp-*.dist-info/INSTALLER")
    assert record.read_text().strip() == installer
    assert editor.log().count("pip install") == 1
    # Both windows may start an engine; the one that loses the election takes a moment to leave.
    [engine] = eventually(lambda: len(engines := project.machine.engines()) == 1 and engines)
    assert Path(engine.cmdline()[0]).is_relative_to(editor.data)


def test_a_failed_install_went_through_the_users_index_and_proxy(editor, installer, empty_index, open_window):
    own = re.compile(r"PIP_|UV_|\w+_PROXY", re.IGNORECASE)
    editor.env = {name: value for name, value in editor.env.items() if not own.match(name)}
    settings = Path(editor.env["HOME"], ".config", "pip", "pip.conf")
    settings.parent.mkdir(parents=True)
    settings.write_text(f"[global]\nindex-url = {empty_index.url}/own\n")
    editor.configure({"http.proxy": empty_index.url})
    editor.start()

    window = open_window()

    says_once(window, r"could not install its server \(.+\)\. Check your connection, proxy and package index")
    asked = [path for path, client in empty_index.asked if client.startswith(installer)]
    assert asked
    # Only a proxy is sent the whole address.
    assert all(path.startswith(f"{empty_index.url}/own/") and "pmb" not in path for path in asked), asked


def test_each_wrong_server_gets_one_message_with_a_next_step(project, editor, open_window):
    folder = project.machine.folder
    script(editor.bin / "python3", "exit 1")  # as one that is too old does
    editor.start()
    window = open_window()

    def name(server):
        window.command("Notifications: Clear All Notifications")
        editor.configure({"pmb.serverPath": server})

    says_once(window, "needs Python.*Install Python 3.11 to 3.14, or uv")
    name("pmb-lsp")
    says_once(window, "not the full path of a program. Correct it")
    name(script(folder / "broken", "echo 'No module named pygls' >&2; exit 1"))
    says_once(window, r"did not start \(No module named pygls\). Reinstall it")
    name(script(folder / "older", f'exec {sys.executable} -c "{OLDER_SERVER}" "$@"'))
    says_once(window, "older is 0.0.1, so some commands may fail. Update")
    expect(window.lenses).to_have_count(1)
    window.press("Use the Bundled Server")
    says_once(window, "needs Python")


def test_a_dead_server_is_restarted_until_it_keeps_dying(project, editor, open_window):
    editor.put_on_path(PMB_LSP)
    editor.start()
    window = open_window().ready()

    for text in ("After one death", "After two"):
        [server] = editor.running("serve")
        server.kill()
        project.remember(text, f"{FILE}::to_cents")
        expect(window.lenses.filter(has_text=text)).to_have_count(1)
        assert window.every_message() == []
    editor.running("serve")[0].kill()
    says_once(window, "keeps stopping")

    window.press("Try Again")
    expect(window.lenses).to_have_count(3)
    window.command("PMB: Restart Server")
    project.remember("After a restart", f"{FILE}::format_cents")
    expect(window.lenses).to_have_count(4)
    eventually(lambda: len(editor.running("serve")) == 1)


def test_an_engine_that_cannot_start_gets_one_message(project, editor, open_window):
    database = project.store / "memory.sqlite"
    project.run("stop")
    database.write_bytes(b"not a database" * 1000)
    editor.put_on_path(PMB_LSP)
    editor.start()
    window = open_window().ready()

    says_once(window, "engine could not start")
    window.word("to_cents").click()
    window.page.keyboard.type("more", delay=300)
    window.show_side_view()

    expect(window.page.locator(".sidebar")).to_contain_text("The lessons cannot be read")
    assert len(window.every_message()) == 1


def test_nothing_runs_until_the_folder_is_trusted(editor, open_window):
    editor.put_on_path(PMB_LSP)
    editor.start(trusting=False)
    window = open_window()

    expect(window.word("to_cents")).to_be_visible()
    window.page.locator(".statusbar-item").get_by_text("Restricted Mode").click()
    trust = window.page.get_by_role("button", name="Trust", exact=True)
    expect(trust).to_be_visible()
    assert not editor.running("serve")
    trust.click()

    window.ready()
    assert editor.running("serve")
