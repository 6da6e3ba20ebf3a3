"""The real Claude Code with its PowerShell tool, which on Windows is its usual shell."""

import os
import sys

import pytest

from tests.agents.clis import ClaudeCode
from tests.agents.test_agents import BROKEN, FIXED, MONEY, NEVER_RUN, connected
from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.agents


class ClaudeCodeInPowerShell(ClaudeCode):
    def __init__(self, project):
        super().__init__(project)
        self.path += os.pathsep + str(REPOSITORY / ".cache/tools/powershell/powershell")

    def command(self, prompt):
        return [*super().command(prompt), "PowerShell"]

    def env(self):
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return super().env() | quiet | {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}

    def shell(self, command):
        return super().shell(command) | {"name": "PowerShell"}


@pytest.mark.parametrize("kind", [ClaudeCodeInPowerShell], ids=["claude-code"])
def test_its_commands_are_refused_and_give_outcomes(kind, project):
    cli = connected(kind, project)
    project.printed("edit", project.remember(NEVER_RUN), "--never-run", "touch", "--enforce")
    tests = cli.shell(f"& '{sys.executable}' -m pytest -q -p no:cacheprovider")
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    cli.converse("Fix the tests", [cli.shell("& 'touch' empty"), tests, *mend, tests])

    assert not (project.root / "empty").exists()
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
