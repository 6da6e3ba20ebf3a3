"""A window costs as much as several tests, so the tests share one. Each has a new home, server and engine."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.editors.vscode.code_server import CodeServer, install_extensions
from tests.editors.vscode.window import Window
from tests.install.index import Index
from tests.story.play import FILE
from tests.support.machine import PMB_LSP, REPOSITORY, Machine, Project

SCREENSHOTS = REPOSITORY / ".cache" / "screenshots"
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"]
# VS Code looks up a few hosts of its own accord.
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_INDEX_OR_PROXY = re.compile(r"PIP_|UV_|\w+_PROXY", re.IGNORECASE)


class SharedWindow:
    def __init__(self, browser, editor):
        self.editor = editor
        self.machine = editor.machine
        first = self.machine.project()
        first.write(".vscode/settings.json", "{}")  # so that VS Code watches this folder from the start
        first.git("add", ".")
        first.git("commit", "-qm", "Add settings")
        self.root, self.commit = first.root, first.git("rev-parse", "HEAD").strip()
        self._serve(self.machine)
        self.window = Window(browser, editor, folder=self.root).open_trust().trust().ready()

    def hand_over(self, machine):
        """The project as it was committed, served from this machine's home."""
        project, before, self.machine = Project(machine, self.root), self.machine, machine
        project.git("reset", "-q", "--hard", self.commit)
        project.git("clean", "-qfdx")
        self.editor.configure({})
        self._serve(machine)
        self.window.reset()
        if before is not self.editor.machine:
            before.close()  # not sooner, or the language server would start its engine again
        return project

    def _serve(self, machine):
        homes = " ".join(f"{name}='{machine.env[name]}'" for name in ("HOME", "PMB_LSP_HOME"))
        self.editor.write_script("pmb-lsp", f"{homes} exec '{PMB_LSP}' \"$@\"")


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
def proxy(tmp_path_factory):
    """The shared window's `http.proxy`: a package index that has nothing, and notes what it is asked."""
    with Index(tmp_path_factory.mktemp("index") / "empty") as index:
        yield index


@pytest.fixture(scope="package")
def shared(tmp_path_factory, browser, extensions, proxy):
    editor = CodeServer(Machine(tmp_path_factory.mktemp("shared")), extensions, {"http.proxy": proxy.url})
    editor.env = {name: value for name, value in editor.env.items() if not _INDEX_OR_PROXY.match(name)}
    editor.put_on_path(Path(sys.executable).with_name("pytest"))
    try:
        shared = SharedWindow(browser, editor.start(trusting=False))
        yield shared
    finally:
        editor.machine.close()
    shared.machine.close()
    shared.window.page.close()


@pytest.fixture
def editor(shared):
    """With this checkout's pmb-lsp on its PATH."""
    return shared.editor


@pytest.fixture
def project(shared, tmp_path):
    return shared.hand_over(Machine(tmp_path))


@pytest.fixture
def window(shared, project, request):
    """With the project's main file open. Each window's last look is kept in .cache/screenshots."""
    yield shared.window
    shared.window.page.screenshot(path=SCREENSHOTS / f"vscode-{request.node.name}.png")


@pytest.fixture
def open_window(browser, editor, project, request):
    """For a test that needs a window of its own."""
    windows, others = [], editor.extension_hosts()

    def open_window(**what):
        windows.append(
            Window(browser, editor, **(what or {"folder": project.root, "file": project.root / FILE}))
        )
        return windows[-1]

    yield open_window
    for number, window in enumerate(windows):
        window.page.screenshot(path=SCREENSHOTS / f"vscode-{request.node.name}-{number}.png")
        window.page.close()
    editor.end_windows(keep=others)
