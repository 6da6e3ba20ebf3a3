"""A machine with chosen agents on it, and a way to see that nothing was left behind."""

import os
import shutil
import tomllib
from pathlib import Path
from unittest import mock

from pmb_lsp.agents.wiring.parts import personal
from tests.support.agent import BareAgent
from tests.support.machine import PMB_LSP

RELEASED = Path(__file__).parents[1] / "released_wiring"
AGENT_HOMES = ("CLAUDE_CONFIG_DIR", "CONTINUE_GLOBAL_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")


def equip(machine, *programs):
    """A machine whose PATH has only git and these, so that no real agent is ever found."""
    folder = machine.folder / "bin"
    folder.mkdir(exist_ok=True)
    for name in ("git", *programs):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to({"git": shutil.which("git"), "pmb-lsp": PMB_LSP}.get(name) or "/bin/sh")
    machine.env = {name: value for name, value in machine.env.items() if name not in AGENT_HOMES}
    machine.env["PATH"] = str(folder)
    Path(machine.env["HOME"]).mkdir(exist_ok=True)
    return Path(machine.env["HOME"])


def snapshot(*folders):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for folder in folders
        for path in folder.rglob("*")
        if ".git" not in path.parts or path.name == "exclude"
    }


def codex_with_its_users_entry(project):
    """Started as Codex starts a server: with next to no environment."""
    user = Path(project.machine.env["HOME"])
    entry = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["pmb"]
    environment = entry["env"] | {"HOME": str(user)}
    agent = BareAgent([entry["command"], *entry["args"]], environment, project.root, "codex")
    project.machine.clients.append(agent)
    return agent


def wire_as_released(project):
    """Writes the files that the first release's `connect` wrote. Returns their texts, by their paths."""
    files = {}
    for file in filter(Path.is_file, RELEASED.rglob("*")):
        name = file.relative_to(RELEASED).as_posix()
        name = name if name == "opencode.json" else f".{name}"
        # A private file names the launcher, and the folders that have been moved.
        files[project.root / name] = file.read_text().replace("{HOOK}", launcher_line(project.machine))
        project.write(name, files[project.root / name])
    return files


def launcher_line(machine):
    with mock.patch.dict(os.environ, machine.env, clear=True):
        return personal().shell_line()
