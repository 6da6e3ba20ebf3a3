"""Continue's real CLI, which has no hooks."""

import json

import pytest

from tests.agents.clis import PACKAGES, Cli
from tests.agents.stage import URL
from tests.agents.test_agents import FACT

pytestmark = pytest.mark.agents

SETTINGS = f"""\
name: Mine
version: 1.0.0
schema: v1
models:
  - name: mock # on loopback
    provider: openai
    model: gpt-4.1
    apiBase: "{URL}/v1"
    apiKey: made-up
    capabilities: [tool_use]
"""


class Continue(Cli):
    name = "continue"

    def command(self, prompt):
        return ["node", str(PACKAGES / "@continuedev/cli/dist/cn.js"), "--auto", "-p", prompt]

    def env(self):
        return {"CONTINUE_METRICS_ENABLED": "0", "CONTINUE_CLI_ENABLE_TELEMETRY": "0"}

    def files(self):
        """As `connect` has left them, so that the model's address is filled in."""
        return {".continue/config.yaml": (self.home / ".continue/config.yaml").read_text()}


def test_the_cli_gets_the_rule_and_the_tools(project):
    cli = Continue(project)
    project.at(cli.home).write(".continue/config.yaml", SETTINGS)
    project.printed("connect", "continue", "--user", env={"PATH": cli.path})

    record = {"name": "record_batch", "arguments": {"items": [{"type": "fact", "content": FACT}]}}
    first, _ = cli.converse("Look around", [record])

    assert "Project memory (pmb-lsp)" in first
    assert "prepare" in [tool["function"]["name"] for tool in json.loads(first)["tools"]]
    assert project.contents() == [FACT]
