import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.editors.vscode.code_server import CodeServer, install_extensions
from tests.editors.vscode.window import Window
from tests.story.play import FILE
from tests.support.machine import PMB_LSP, REPOSITORY, Machine

SCREENSHOTS = REPOSITORY / ".cache" / "screenshots"
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"]
# VS Code looks up a few hosts of its own accord.
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """One profile for all, so that the editor's scripts are fetched and compiled once."""
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("chromium"),
            executable_path=chromium,
            args=[*_OFFLINE, _ONLY_LOOPBACK],
            viewport={"width": 1280, "height": 760},
        )


@pytest.fixture(scope="package")
def extensions(tmp_path_factory):
    return install_extensions(Machine(tmp_path_factory.mktemp("install")))


@pytest.fixture(scope="package")
def shared_editor(tmp_path_factory, extensions):
    editor = CodeServer(Machine(tmp_path_factory.mktemp("shared")), extensions)
    editor.put_on_path(PMB_LSP)
    editor.put_on_path(Path(sys.executable).with_name("pytest"))
    yield editor.start()
    editor.close()


@pytest.fixture
def editor(shared_editor):
    """With this checkout's pmb-lsp on its PATH."""
    machine = shared_editor.machine
    machine.clients.clear()
    yield shared_editor
    shared_editor.end_windows()
    shared_editor.configure({})
    machine.close()
    for user_wide in machine.home.glob("user.sqlite*"):
        user_wide.unlink()


@pytest.fixture
def project(editor, tmp_path):
    return editor.machine.project(f"{tmp_path.name}/ledgerly")


@pytest.fixture
def open_window(browser, editor, project, request):
    """Each window's last look is kept in .cache/screenshots."""
    windows = []

    def open_window(**what):
        windows.append(
            Window(browser, editor, **(what or {"folder": project.root, "file": project.root / FILE}))
        )
        return windows[-1]

    yield open_window
    for number, window in enumerate(windows):
        window.page.screenshot(path=SCREENSHOTS / f"vscode-{request.node.name}-{number}.png")
        window.page.close()
