"""What a subagent of the real agents is told at `SubagentStart`, and whom that is counted for."""

import pytest

from tests.agents.clis import ClaudeCode, Codex
from tests.agents.test_agents import STANDING, connected

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda cli: cli.name)
def test_a_subagent_that_calls_no_tool_gets_the_standing_lessons_as_its_own(kind, project):
    cli = connected(kind, project)
    project.remember(STANDING)

    requests = cli.converse("Look around", [cli.subagent(), cli.shell("sleep 1")])

    assert [each.count(STANDING) for each in (*cli.subagent_requests, requests[-1])] == [1, 1]
    parent, subagent = project.query("SELECT conversation, subagent, text FROM injections ORDER BY id")
    assert (parent[0], bool(parent[1]), bool(subagent[1])) == (subagent[0], False, True)
    assert STANDING in subagent[2]
