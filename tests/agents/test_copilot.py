"""The real Copilot CLI, which also runs the hooks that are written for Claude Code and VS Code."""

import json
import os

import pytest

from pmb_lsp.workspace.launcher import launcher_path
from tests.agents.clis import Copilot, CopilotWithPatches
from tests.agents.test_agents import (
    ALSO_CHANGE,
    BROKEN,
    FACT,
    FIXED,
    MONEY,
    NEVER_RUN,
    NEVER_WRITE,
    ON_A_FILE,
    ORDER,
    PROMPT,
    STANDING,
    TESTS,
    arrival,
    assert_one_passed_turn_and_no_lesson_from,
    connected,
)

pytestmark = pytest.mark.agents

GOAL = "Move the ledger to whole cents before the audit"
ALL = ("copilot", "vscode", "claude-code")


@pytest.mark.parametrize("wired", [["vscode"], ["claude-code"], ALL], ids="+".join)
def test_each_event_counts_once_and_as_copilots_whichever_hooks_it_runs(project, wired):
    project.write(rota := str(project.root / "shifts/rota.txt"), "Monday\n")
    project.remember(ON_A_FILE, "shifts/rota.txt")
    project.ask("remember", NEVER_RUN, "--never-run", "touch", "--enforce")
    project.ask("remember", ALSO_CHANGE, "--also-change", "CHANGES.md", "--enforce")
    project.ask("config", "set", "inject.standing_tokens", "105")
    items = [{"type": "lesson", "content": STANDING, "always": True}, {"type": "goal", "title": GOAL}]
    project.agent().call("record_batch", items=items)
    project.ask("pin", next(each["id"] for each in project.ask("list") if each["content"] == STANDING))
    cli = connected(Copilot, project, *wired)
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)
    calls = [cli.read(rota), cli.shell(TESTS), cli.shell(TESTS), cli.shell("touch forbidden"), *mend]

    requests = cli.converse(PROMPT, [*calls, None, cli.shell(TESTS)])

    assert [arrival(each, requests) for each in (STANDING, GOAL, ON_A_FILE)] == [0, 0, 1]
    assert requests[-1].count("This call was refused") == requests[-1].count("Your turn is not finished") == 1
    assert not (project.root / "forbidden").exists()
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("fail",), ("pass",)]
    assert project.query("SELECT actor, ending, result FROM turns") == [(cli.author, "stop", "pass")]
    stopped = project.query("SELECT outcome FROM chances WHERE outcome IN ('refused', 'sent_back')")
    assert sorted(stopped) == [("refused",), ("sent_back",)]
    told = project.ask("told")
    assert {each["agent"] for each in told} == {"copilot-cli"}
    assert all(json.dumps(each["text"], ensure_ascii=False)[1:-1] in requests[-1] for each in told)
    assert not (project.machine.home / "unknown-payloads").exists()


def test_every_tool_runs_when_pmb_lsp_is_gone_from_all_the_files_that_it_reads(project):
    cli = connected(Copilot, project, *ALL)
    launcher_path(project.machine.home).unlink()
    cli.path = cli.path.partition(os.pathsep)[2]
    money = str(project.root / MONEY)

    requests = cli.converse(
        PROMPT, [cli.shell("touch allowed"), cli.read(money), *cli.edit(money, BROKEN, FIXED)]
    )

    assert "Denied" not in requests[-1]
    assert (project.root / "allowed").exists()
    assert FIXED in (project.root / MONEY).read_text()


def test_it_has_the_tools_and_hooks_in_all_projects_once_it_is_connected_for_the_user(project):
    cli = connected(Copilot, project, "copilot --user")

    cli.converse(PROMPT, [cli.memory("record_batch", items=[{"type": "fact", "content": FACT}])])

    assert [(each["content"], each["author"]) for each in project.ask("list")] == [(FACT, cli.author)]
    assert project.query("SELECT actor, ending FROM turns") == [(cli.author, "stop")]


def test_a_check_counts_once_when_it_is_read_later_or_its_output_is_long(project):
    cli = connected(Copilot, project)
    later = [cli.shell(f"sleep 3; {TESTS}", mode="async", shellId="tests"), *[cli.read_shell("tests")] * 2]
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    cli.converse(PROMPT, [*later, *mend, cli.shell(f"seq 30000; {TESTS} | cat")])

    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("unknown",), ("fail",), ("pass",)]


@pytest.mark.parametrize("kind", [Copilot, CopilotWithPatches], ids=["create", "apply_patch"])
def test_each_way_to_write_a_file_can_be_refused(kind, project):
    project.ask("remember", NEVER_WRITE, "--never-write", r"print\(", "--enforce")
    cli, money = connected(kind, project), str(project.root / MONEY)
    create = [cli.create(str(project.root / "new.py"), "print(1)\n")]
    forbidden = create if kind is Copilot else cli.edit(money, BROKEN, "    print(amount)")

    requests = cli.converse(PROMPT, [*forbidden, *cli.edit(money, BROKEN, FIXED)])

    assert "This call was refused" in requests[1]
    assert FIXED in (project.root / MONEY).read_text()
    assert not (project.root / "new.py").exists()


def test_a_subagents_subagent_works_in_the_main_agents_turn(project):
    cli = connected(Copilot, project)
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    cli.converse(PROMPT, [cli.subagent(), *mend, cli.shell(TESTS)], [cli.subagent(), cli.shell(TESTS)])

    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
    assert project.query("SELECT ending, result FROM turns") == [("stop", "pass")]


def test_another_hooks_reason_for_going_on_makes_no_lesson_and_splits_no_turn(project):
    cli = connected(Copilot, project)
    project.write("refusal.json", json.dumps({"decision": "block", "reason": ORDER}))
    refuse_once = {"type": "command", "command": "[ -e ~/refused ] || { touch ~/refused; cat refusal.json; }"}
    project.write(".github/hooks/other.json", json.dumps({"hooks": {"Stop": [refuse_once]}}))
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    requests = cli.converse(PROMPT, [cli.shell(TESTS), None, *mend, cli.shell(TESTS)])

    assert ORDER in requests[2]
    assert_one_passed_turn_and_no_lesson_from(project, ORDER)
