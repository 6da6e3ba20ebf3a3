"""Claude Code's plugin, without Claude Code: its manifest, and the script that finds or installs a server."""

import json
import os
import shutil
import subprocess

import pytest

from pmb_lsp.agents import agent_named
from pmb_lsp.agents.wiring.hook_lines import GUARD
from pmb_lsp.agents.wiring.parts import grouped_hook
from tests.support.machine import REPOSITORY, eventually

PLUGIN = REPOSITORY / "editors" / "claude-code"
PROGRAM = "${CLAUDE_PLUGIN_ROOT}/pmb-lsp"


def test_the_manifest_has_every_hook_that_connect_writes():
    wanted = {}
    for each in agent_named("claude-code").dialect.subscriptions:
        entry = json.dumps(grouped_hook(each, f'"{PROGRAM}" hook claude-code{GUARD}'))
        entry = json.loads(entry.replace("mcp__pmb__", "mcp__plugin_pmb-lsp_pmb__"))
        wanted.setdefault(each.event, []).append(entry)

    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["hooks"] == wanted


class Plugin:
    """On a machine that has no Python, so that every install fails."""

    def __init__(self, folder):
        self.folder, self.data, self.project = folder, folder / 'a "b" é', folder / "clone/pyproject.toml"
        self.script = shutil.copytree(PLUGIN, folder / "clone/editors/claude-code") / "pmb-lsp"
        (folder / "clone/editors/bootstrap.py").touch()
        self.project.write_text("one")
        (folder / "bin").mkdir()
        for name in ("cat", "cksum", "mkdir", "mv", "sed", "tail", "touch", "tr"):
            (folder / "bin" / name).symlink_to(shutil.which(name))

    def program(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def run(self, *arguments, event=""):
        places = {"CLAUDE_PLUGIN_ROOT": self.script.parent, "CLAUDE_PLUGIN_DATA": self.data}
        env = {"HOME": self.folder, "PATH": self.folder / "bin", **places}
        payload = json.dumps({"hook_event_name": event})
        return subprocess.run(
            [self.script, *arguments], env=env, input=payload, text=True, capture_output=True
        )

    def says(self, event):
        finished = self.run("hook", "claude-code", event=event)
        assert finished.returncode == 0
        return finished.stdout and json.loads(finished.stdout)["systemMessage"]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


def test_a_failed_install_is_told_once_and_stops_no_tool(plugin):
    assert "is installing" in plugin.says("SessionStart")

    assert plugin.says("PreToolUse") == ""
    message = eventually(lambda: plugin.says("UserPromptSubmit"))
    assert "It needs Python 3.11 to 3.14" in message
    assert str(plugin.data) in message
    assert plugin.says("Stop") == ""
    server = plugin.run("mcp")
    assert (server.returncode, server.stdout, "It needs Python" in server.stderr) == (1, "", True)


def test_an_editors_server_is_used_while_it_works_and_the_one_on_path_comes_first(plugin):
    launcher = plugin.folder / ".local/share/pmb-lsp/bin/pmb-lsp"
    plugin.program(launcher, 'echo "editor $1"')
    assert plugin.run("mcp").stdout == "editor mcp\n"

    plugin.program(launcher, "exec /removed/python")
    assert "is installing" in plugin.says("SessionStart")

    plugin.program(plugin.folder / "bin/pmb-lsp", 'echo "path $1"')
    assert plugin.run("mcp").stdout == "path mcp\n"


def test_an_update_installs_again_only_for_other_dependencies(plugin):
    plugin.program(plugin.data / "server/bin/pmb-lsp", 'echo \'{"systemMessage": "own"}\'')
    stamp = plugin.data / "server/installed"
    stamp.write_text(subprocess.check_output("cksum", input="one", text=True).strip())
    os.utime(stamp, (0, 0))
    assert plugin.says("SessionStart") == "own"

    plugin.project.write_text("two")
    os.utime(stamp, (0, 0))
    assert "is installing" in plugin.says("SessionStart")
