"""VS Code, as code-server, on a scratch machine."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.machine import REPOSITORY, eventually

CODE_SERVER = shutil.which(os.environ.get("CODE_SERVER", "code-server"))
VSIX = REPOSITORY / "editors" / "vscode" / "pmb-lsp.vsix"
PROBE = Path(__file__).with_name("probe")
# All that is on the editor's PATH until a test adds more: no Python, no uv and no pmb-lsp.
_TOOLS = "bash sh git node cat dirname env id ps readlink realpath sed sleep uname".split()  # noqa: SIM905
_SETTINGS = {
    "chat.disableAIFeatures": False,
    "editor.cursorBlinking": "solid",  # every frame is drawn in software
    "editor.minimap.enabled": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.defaultProfile.linux": "bash",
    "terminal.integrated.enablePersistentSessions": False,
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.stickyScroll.enabled": False,
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


def install_extensions(machine):
    """The built package, as a user installs it, and the probe."""
    assert CODE_SERVER, "code-server is missing: run make test-editors EDITORS=vscode"
    folder = machine.folder / "extensions"
    shutil.copytree(PROBE, folder / "test.probe-1.0.0")
    editor = CodeServer(machine, folder)
    subprocess.run([*editor.command, "--install-extension", VSIX], env=editor.env, check=True)
    return folder


class CodeServer:
    def __init__(self, machine, extensions, user_settings=None):
        self.machine = machine
        self.bin = machine.folder / "bin"
        self.data = machine.folder / "vscode"
        self.command = [CODE_SERVER, "--user-data-dir", self.data, "--extensions-dir", extensions]
        # VSCODE_CLI keeps it from taking PATH from a login shell.
        self.env = machine.env | {"PATH": str(self.bin), "EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
        self.process = None
        self.bin.mkdir()
        Path(machine.env["HOME"]).mkdir()
        searched = os.pathsep.join([str(Path(CODE_SERVER).parent), os.environ["PATH"]])
        for tool in filter(None, (shutil.which(name, path=searched) for name in _TOOLS)):
            self.put_on_path(tool)
        self._write_settings("User", _SETTINGS | (user_settings or {}))
        self.configure({})

    def put_on_path(self, program, name=None):
        (self.bin / (name or Path(program).name)).symlink_to(program)

    def write_script(self, name, text):
        (script := self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
        return script

    def configure(self, settings):
        """Replaces the machine's settings. Unlike the user's, an open window follows those."""
        self._write_settings("Machine", settings)

    def _write_settings(self, scope, settings):
        file, text = self.data / scope / "settings.json", json.dumps(settings)
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists() or file.read_text() != text:
            file.with_suffix(".new").write_text(text)
            file.with_suffix(".new").replace(file)  # or VS Code might read half of it

    def start(self, *, trusting=True):
        flags = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
        flags += ["--disable-workspace-trust"] if trusting else []
        log = self.machine.folder / "code-server.log"
        with log.open("w") as output:
            self.process = psutil.Popen(
                [*self.command, *flags], env=self.env, cwd=self.data, stdout=output, stderr=output
            )
        self.url = eventually(lambda: re.search(r"listening on (http://\S+/)", log.read_text()))[1]
        self.machine.clients.append(self)
        return self

    def running(self, *last_arguments):
        return self._descendants(lambda arguments: tuple(arguments[-len(last_arguments) :]) == last_arguments)

    def log(self):
        """The extension's, from every window."""
        return "".join(file.read_text() for file in self.data.glob("logs/**/PMB.log"))

    def extension_hosts(self):
        """One for each window."""
        return (
            self._descendants(lambda arguments: "--type=extensionHost" in arguments) if self.process else []
        )

    def end_windows(self, keep):
        """A closed tab's extension host would wait hours for it to come back."""
        for host in set(self.extension_hosts()) - set(keep):
            _end([host, *self._descendants(_is_no_engine, host)])

    def close(self):
        _end([*self._descendants(_is_no_engine), self.process])

    def _descendants(self, matches, parent=None):
        found = []
        for process in (parent or self.process).children(recursive=True):
            with suppress(psutil.Error):  # it has ended meanwhile
                found += [process] if matches(process.cmdline()) else []
        return found


def _is_no_engine(arguments):
    return "pmb_lsp.daemon" not in arguments


def _end(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
