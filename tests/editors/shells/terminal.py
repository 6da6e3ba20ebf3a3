"""A real interactive shell on a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.jsonrpc import DEADLINE

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z]|[=>])|\r")
_RC_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
_PROMPTS = {
    "bash": "PS1='ready> '",
    "zsh": "PS1='ready> '",
    "fish": "function fish_prompt; printf 'ready> '; end",
}
_OWN_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


def init_line(shell):
    return "pmb-lsp shell-init fish | source" if shell == "fish" else f'eval "$(pmb-lsp shell-init {shell})"'


class Terminal:
    def __init__(self, shell, project, *rc_lines):
        machine = project.machine
        user = Path(machine.env["HOME"])
        rc_file = user / _RC_FILES[shell]
        rc_file.parent.mkdir(parents=True, exist_ok=True)
        rc_file.write_text("\n".join([_PROMPTS[shell], *rc_lines, ""]))
        (user / ".config" / "starship.toml").parent.mkdir(exist_ok=True)
        (user / ".config" / "starship.toml").write_text(
            "format = '${status}ready> '\n[status]\ndisabled = false\npipestatus = true\n"
        )
        # Or fish reads every manual page for completions.
        (user / ".cache" / "fish" / "generated_completions").mkdir(parents=True, exist_ok=True)
        path = [Path(sys.executable).parent, os.environ.get("SHELLS_BIN", ""), machine.env["PATH"]]
        self._terminal, theirs = pty.openpty()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _OWN_TERMINAL, shell, "-i"],
            stdin=theirs,
            cwd=project.root,
            env=machine.env | {"PATH": ":".join(map(str, path)), "TERM": "xterm", "LC_ALL": "C.UTF-8"},
        )
        os.close(theirs)
        machine.clients.append(self)
        self._until("ready> ")

    def close(self):
        self._process.send_signal(signal.SIGHUP)
        os.close(self._terminal)
        self._process.wait(DEADLINE)

    def run(self, line):
        """What the terminal shows from the end of the line up to the next prompt."""
        os.write(self._terminal, line.encode() + b"\r")
        return self._until(r"(?s)\n(?!\s*ready> \S)(.*)ready> \s*$")[1]

    def _until(self, pattern):
        raw, deadline = b"", time.monotonic() + DEADLINE
        while not (found := re.search(pattern, _ESCAPE.sub("", raw.decode(errors="replace")))):
            assert select.select([self._terminal], [], [], max(0, deadline - time.monotonic()))[0], raw
            raw += (chunk := os.read(self._terminal, 65536))
            if b"\x1b[0c" in chunk:  # fish waits to hear what the terminal is
                os.write(self._terminal, b"\x1b[?1;2c")
        return found
