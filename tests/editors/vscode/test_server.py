"""Getting the server, and what is said when that fails. Each test has an empty home and a bare PATH."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.code_server import CodeServer
from tests.editors.vscode.window import START_SECONDS
from tests.install.index import Index
from tests.install.installers import BORROWED_DEPENDENCIES, PYTHON, UV_ALONE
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


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def says_once(window, pattern):
    expect(window.messages).to_have_text([re.compile(pattern)], timeout=START_SECONDS * 1000)


@pytest.mark.timeout(INSTALL_SECONDS + 300)
@pytest.mark.parametrize("installer", [pytest.param("uv", marks=pytest.mark.slow), "pip"])
def test_two_windows_install_the_carried_wheel_once(project, editor, installer, open_window):
    if installer == "uv":
        editor.put_on_path(shutil.which(os.environ.get("UV_BINARY", "uv")), "uv")
        editor.env |= UV_ALONE
    else:
        editor.put_on_path(PYTHON, "python3")
        editor.env |= BORROWED_DEPENDENCIES | {"PIP_NO_DEPS": "1"}
    editor.start()
    windows = [open_window()]
    says_once(windows[0], "Installing PMB's server")
    windows.append(open_window(folder=project.root / "ledgerly", file=project.root / FILE))

    for window in windows:
        expect(window.status.locator(".codicon-loading")).to_have_count(0, timeout=INSTALL_SECONDS * 1000)
        expect(window.lenses).to_contain_text(["Mind the cents"])
        assert window.every_message() == []

    [record] = editor.data.glob("**/servers/*/lib/*/site-packages/pmb_lsp-*.dist-info/INSTALLER")
    assert record.read_text().strip() == installer
    assert len(re.findall(r"\$ .*pip.* install ", editor.log())) == 1
    # Both windows may start an engine; the one that loses the election takes a moment to leave.
    [engine] = eventually(lambda: len(engines := project.machine.engines()) == 1 and engines)
    assert Path(engine.cmdline()[0]).is_relative_to(editor.data)


def test_a_failed_install_went_through_the_editors_proxy(editor, open_window, tmp_path):
    own = re.compile(r"PIP_|UV_|\w+_PROXY", re.IGNORECASE)
    editor.env = {name: value for name, value in editor.env.items() if not own.match(name)}
    editor.put_on_path(PYTHON, "python3")
    with Index(tmp_path / "empty") as index:
        editor.env |= {"PIP_INDEX_URL": f"{index.url}/own", "PIP_CONFIG_FILE": os.devnull}
        editor.configure({"http.proxy": index.url})
        editor.start()

        says_once(open_window(), r"could not install its server\. No matching .+\. Check your connection")

    # Only a proxy is sent the whole address.
    assert any(path.startswith(f"{index.url}/own/") for path in index.asked), index.asked
    assert "ERROR: No matching" in editor.log()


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
