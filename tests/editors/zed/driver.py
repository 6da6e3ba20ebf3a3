"""Real Zed with the built extension, on a virtual screen that is typed at and read."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from tests.editors.zed.model import Model
from tests.editors.zed.screen import Screen
from tests.support.machine import PMB_LSP, REPOSITORY

EXTENSION = REPOSITORY / "editors" / "zed"
WASM = EXTENSION / "target" / "wasm32-unknown-unknown" / "release" / "pmb_zed.wasm"
BINARY = Path(os.environ.get("ZED_BINARY", REPOSITORY / ".cache/tools/zed/lib/zed/zed-editor"))
# Zed's command lies in bin, beside lib/zed or libexec.
COMMANDS = next((each / "bin" for each in BINARY.parents if (each / "bin" / "zed").exists()), BINARY.parent)
RESTART_SERVER = "F6"
SYSTEM = ["/usr/bin", "/bin"]
_SECONDS_TO_START = 10
_NOT_INHERITED = ("WAYLAND_", "ZED_", "PYENV_", "DBUS_")


class Zed:
    def __init__(self, machine):
        self.screen = Screen(machine.folder)
        self.model = Model()
        self.process = None
        self.log = machine.folder / "zed.log"
        user = Path(machine.env["HOME"])
        self.config = user / ".config" / "zed"
        self.env = {name: value for name, value in machine.env.items() if not name.startswith(_NOT_INHERITED)}
        self.env |= {
            "DISPLAY": self.screen.display,
            "RUST_LIB_BACKTRACE": "0",  # or each logged error holds up the window for seconds
            "SHELL": "/bin/sh",
            "ZED_ALLOW_ROOT": "true",
            "ZED_ALLOW_EMULATED_GPU": "1",
            "MOCK_API_KEY": "made-up",
            "VK_ICD_FILENAMES": str(next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))),
        }
        installed = user / ".local/share/zed/extensions/installed/pmb"
        for folder in (installed, self.config):
            folder.mkdir(parents=True)
        shutil.copy(EXTENSION / "extension.toml", installed)
        shutil.copy(WASM, installed / "extension.wasm")
        keys = {RESTART_SERVER.lower(): "editor::RestartLanguageServer"}
        (self.config / "keymap.json").write_text(json.dumps([{"context": "Editor", "bindings": keys}]))
        self.configure()
        self.set_path(Path(PMB_LSP).parent, COMMANDS, *SYSTEM)

    def set_path(self, *folders):
        """In the profile too: Zed asks a login shell, which sets its own."""
        self.env["PATH"] = os.pathsep.join(map(str, folders))
        (Path(self.env["HOME"]) / ".profile").write_text(f"export PATH='{self.env['PATH']}'\n")

    def configure(self, **more):
        models = [{"name": "mock", "max_tokens": 200_000}]
        settings = {
            "session": {"trust_all_worktrees": True},
            "telemetry": {"diagnostics": False, "metrics": False},
            "auto_update": False,
            "auto_install_extensions": {"html": False},
            "context_server_timeout": 600,
            "global_lsp_settings": {"request_timeout": 600},
            "proxy": self.model.url,
            "languages": {"Python": {"language_servers": ["pmb-lsp"]}},
            "lsp": {"pmb-lsp": {"initialization_options": {"firstStart": False}}},
            "jupyter": {"enabled": False},
            "edit_predictions": {"provider": "none"},
            "language_models": {
                "openai_compatible": {"Mock": {"api_url": self.model.url, "available_models": models}}
            },
            "agent": {
                "default_model": {"provider": "Mock", "model": "mock"},
                "tool_permissions": {"default": "allow"},
                "notify_when_agent_waiting": "never",
            },
            # Each frame is drawn by the CPU, and large, plain letters are read best.
            "cursor_blink": False,
            "terminal": {"blinking": "off"},
            "theme": "One Light",
            "buffer_font_features": {"calt": False},
            "project_panel": {"starts_open": False},
            "git": {"inline_blame": {"enabled": False}},
        }
        (self.config / "settings.json").write_text(json.dumps(settings | more))

    def start(self, *paths, cwd):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([BINARY, *paths], cwd=cwd, env=self.env, stdout=log, stderr=log)
        self.screen.wait_until(self._has_tried_the_server, "Zed never tried to start the server")

    def open_window(self, *paths):
        subprocess.run([COMMANDS / "zed", "--new", *paths], env=self.env, check=True, timeout=300)

    def answer(self, button, *, until):
        """Zed restarts a server once it has found a Python, so the question may come twice."""

        def is_answered():
            if is_asked := self.screen.find("Never ask again"):
                self.screen.click_if_shown(button)
            return until() and not is_asked

        self.screen.wait_until(is_answered, f"{button!r} had no effect")

    def task(self, name):
        self.screen.press("alt+shift+t")
        self.screen.wait_for("run a command")
        self.screen.type(name)
        self.screen.wait_for(f"pmb: {name}")
        self.screen.enter()  # a click could land where the row was before the list narrowed

    def ask_agent(self, tool, **arguments):
        """What the tool answers when Zed's own agent calls it."""
        self.model.call = (tool, arguments)
        self.screen.press("ctrl+shift+question")
        self.screen.wait_for("the Zed Agent")
        self.screen.enter("?")
        result = self.model.result()
        self.screen.press("ctrl+alt+b")
        self.screen.wait_until_gone("the Zed Agent")
        return result

    def close(self):
        if self.process:
            self.screen.photograph("last")
            self.process.kill()
            self.process.wait()
        self.model.close()
        self.screen.close()

    def _has_tried_the_server(self):
        """Zed starts none for a file that opened before the extension had loaded, until it is told to."""
        time.sleep(_SECONDS_TO_START)
        if not (has_tried := re.search("start(ing)? language server", self.log.read_text())):
            self.screen.press(RESTART_SERVER)
        return has_tried
