"""The repository as a marketplace of Claude Code's, with the real command line."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import tomlkit

from tests.agents.clis import ClaudeCode
from tests.agents.test_agents import BROKEN, FIXED, MONEY, PROMPT, STANDING, TESTS, arrival
from tests.install.installers import BORROWED_DEPENDENCIES, PYTHON
from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.agents

ADDRESS = "https://example.invalid/pmb-lsp.git"
FACT = "The accountant closes the books on the third Tuesday"
SOURCES = (".claude-plugin", "editors", "pmb_lsp", "pyproject.toml", "README.md", "LICENSE")


class WithPlugin(ClaudeCode):
    more_env = ()

    def command(self, prompt):
        return [*super().command(prompt), "mcp__plugin_pmb-lsp_pmb"]

    def env(self):
        return super().env() | dict(self.more_env)

    def memory(self, tool, **arguments):
        return super().memory(tool, **arguments) | {"name": f"mcp__plugin_pmb-lsp_pmb__{tool}"}

    def plugin(self, *arguments):
        env = self.env() | {
            "HOME": str(self.home),
            "PATH": self.path,
            "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        }
        command = [self.command("")[0], "plugin", *map(str, arguments)]
        finished = subprocess.run(command, env=env, cwd=self.home, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr

    def findings(self):
        checks = json.loads(self.project.run("doctor", "--json", env={"PATH": self.path}).stdout)["checks"]
        return [(each["level"], each["detail"]) for each in checks if each["check"] == self.name]


@pytest.mark.parametrize("is_connected", [False, True], ids=["claude-code", "claude-code-connected-too"])
def test_the_plugin_delivers_and_refuses_and_no_event_counts_twice(project, is_connected):
    cli = WithPlugin(project)
    if is_connected:
        project.printed("connect", cli.name, env={"PATH": cli.path})
    project.ask("remember", STANDING, "--always")
    rule = project.ask("remember", "Empty files confuse the packager", "--never-run", "touch", "--enforce")

    cli.plugin("install", "pmb-lsp", "--marketplace", REPOSITORY)
    calls = [
        cli.shell("touch empty"),
        cli.shell(TESTS),
        *cli.edit(str(project.root / MONEY), BROKEN, FIXED),
        cli.shell(TESTS),
        cli.memory("record_batch", items=[{"type": "fact", "content": FACT}]),
    ]
    requests = cli.converse(PROMPT, calls)

    assert arrival(STANDING, requests) == 0
    assert not (project.root / "empty").exists()
    assert len(project.query(f"SELECT 1 FROM chances WHERE memory_id = '{rule['id']}'")) == 1
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
    assert project.query("SELECT actor, ending, result FROM turns") == [(cli.author, "stop", "pass")]
    assert [each["author"] for each in project.ask("list") if each["content"] == FACT] == [cli.author]
    assert [level for level, _ in cli.findings()] == ["ok", *["warning"] * 2 * is_connected]
    assert "can stop Claude Code" in project.run("doctor", env={"PATH": cli.path}).stdout
    assert project.ask("connect", cli.name)["files"] == []
    cli.plugin("disable", "pmb-lsp")
    assert ("ok", "our plugin is on") not in cli.findings()


@pytest.mark.parametrize("kind", [WithPlugin], ids=["claude-code"])
def test_a_plugin_from_a_git_address_installs_its_own_server(kind, project):
    cli, origin = kind(project), project.machine.folder / "origin"
    for name in project.git("-C", str(REPOSITORY), "ls-files", *SOURCES).splitlines():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, origin / name)
    package = tomlkit.parse((origin / "pyproject.toml").read_text())
    package["project"]["dependencies"] = []  # it borrows them
    (origin / "pyproject.toml").write_text(tomlkit.dumps(package))
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"]):
        project.git("-C", str(origin), *step)
    (cli.home / ".gitconfig").write_text(f'[url "{origin.as_uri()}"]\ninsteadOf = {ADDRESS}\n')
    cli.path = ":".join([str(Path(PYTHON).parent), *cli.path.split(":")[1:]])  # with no pmb-lsp
    cli.plugin("install", "pmb-lsp", "--marketplace", ADDRESS)
    plugins = cli.home / ".claude/plugins"
    [root], data = plugins.glob("cache/pmb-lsp/pmb-lsp/*"), plugins / "data/pmb-lsp-pmb-lsp"

    # The agent has no network, so this stands in for its first start.
    places = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(data), "PATH": cli.path}
    env = project.machine.env | BORROWED_DEPENDENCIES | places
    start = '{"hook_event_name":"SessionStart"}'
    said = subprocess.check_output([root / "pmb-lsp", "hook", cli.name], input=start, text=True, env=env)
    assert "is installing" in json.loads(said)["systemMessage"]
    subprocess.run([root / "pmb-lsp", "mcp"], input="", env=env, cwd=project.root, check=True)  # it waits
    project.ask("remember", STANDING, "--always")
    cli.more_env = BORROWED_DEPENDENCIES

    requests = cli.converse(PROMPT, [cli.memory("record_batch", items=[{"type": "fact", "content": FACT}])])

    assert arrival(STANDING, requests) == 0
    assert FACT in project.contents()
    cli.plugin("uninstall", "pmb-lsp")
    assert not data.exists()
