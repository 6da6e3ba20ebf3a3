"""Installing the server. Each test has an empty home and a bare PATH."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.code_server import CodeServer
from tests.install.installers import BORROWED_DEPENDENCIES, PYTHON, UV_ALONE
from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = [pytest.mark.editors, pytest.mark.timeout(900)]

INSTALL_SECONDS = 900


@pytest.fixture
def editor(machine, extensions):
    return CodeServer(machine, extensions)


@pytest.fixture
def project(machine):
    project = machine.project()
    project.remember("Mind the cents", f"{FILE}::to_cents")
    project.run("stop")
    return project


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
    windows[0].says_once("Installing PMB's server")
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
