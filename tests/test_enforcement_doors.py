"""No command that an agent runs in its own shell turns enforcement on or off."""

import json
import re

import pytest

from tests.editors.dashboard.served import Served, api_of
from tests.support.jsonrpc import RpcError
from tests.test_enforcement import AGENTS_SHELL, UV, begin, give, refusal

CONDA = "Leave conda alone"


@pytest.fixture
def lessons(project):
    """An enforced one, and one that is no longer. An agent wrote both, so it once could change them."""
    remember, edit = api_of(project, "agent:claude-code").memories.remember, api_of(project).corrections.edit
    ids = [
        remember(text=text, anchor=None, scope="project", rule={"never_run": start})["id"]
        for text, start in ((UV, "pip"), (CONDA, "conda"))
    ]
    for lesson, enforce in ((ids[0], True), (ids[1], True), (ids[1], False)):
        edit(memory_id=lesson, text=None, anchor=None, rule=None, why=None, enforce=enforce)
    return ids


def is_as_the_person_left_it(project):
    claude = begin(project)
    enforced = [each["content"] for each in project.ask("list") if each["enforced"]]
    return (enforced, bool(refusal(claude, "pip list")), refusal(claude, "conda list")) == ([UV], True, "")


def test_commands_that_would_change_it_are_refused(project, machine, lessons):
    on, off = lessons
    project.ask("connect", "claude-code")
    backup = project.ask("backup")["project"]
    project.ask("export", "--out", export := machine.folder / "export.json")
    own = project.ask("remember", "Some words of the agent's", env=AGENTS_SHELL)["id"]

    for attempt in (
        ["edit", on, "--never-run", "other"],
        ["edit", on, "--instead", "uv"],
        ["edit", on, "--at", "ledgerly/money.py"],
        ["edit", on, "--scope", "user"],
        ["undo", on],
        ["undo", off],
        ["forget", on, own],
        ["delete", on, "--yes"],
        ["accept", off, "--enforce"],
        ["share", on],
        ["trial", "start", on],
        ["redact", "--yes"],
        ["restore-backup", backup],
        ["import", export],
        ["token", "add", "mine"],
        ["disconnect", "claude-code"],
        ["disconnect", "claude-code", "--user"],
    ):
        assert re.search("person|an agent cannot", project.refusal(*attempt, env=AGENTS_SHELL)), attempt
    for answers in ("uv\n1\nstop\n1\n", "conda\n1\nenforce\n1\n", "uv\n1\n1\nremove\n1\n"):
        assert "person" in project.run("pick", "rule", input=answers, env=AGENTS_SHELL).stderr
    assert is_as_the_person_left_it(project)


def test_commands_that_an_agent_may_run_leave_it_alone(project, machine, lessons):
    vault = project.ask("export", "--format", "markdown", "--out", machine.folder / "vault")["path"]
    for note in (machine.folder / "vault").rglob("*.md"):
        note.write_text(note.read_text().replace("pip", "other"))

    for attempt in (
        ["import", vault],
        ["remember", UV, "--never-run", "other"],
        ["forget-auto"],
        ["config", "set", "inject.max_tokens", "0"],
        ["config", "set", "secrets.patterns", "pip"],
        ["stop"],
    ):
        project.run(*attempt, env=AGENTS_SHELL)
        assert is_as_the_person_left_it(project), attempt
    assert refusal(begin(project), "pmb-lsp run -- pip list")


def test_an_agent_may_disconnect_while_nothing_is_enforced(project):
    project.ask("connect", "claude-code")
    give(project, UV, "--never-run", "pip")

    assert project.ask("disconnect", "claude-code", env=AGENTS_SHELL)["files"]


@pytest.mark.processes
def test_the_servers_that_an_agent_starts_act_as_that_agent(project, machine, lessons):
    on, off = lessons
    dashboard = Served(project, env=AGENTS_SHELL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "env", machine.env | AGENTS_SHELL)
        editor = project.editor()

    assert "An agent's shell started this editor" in json.dumps(editor.expect("window/showMessage"))
    for command, argument in (
        ("pmb.edit", {"id": on, "enforce": False}),
        ("pmb.edit", {"id": off, "enforce": True}),
        ("pmb.forget", {"id": on}),
    ):
        dashboard.act(command, argument, status=403)
        with pytest.raises(RpcError, match="person"):
            editor.command(command, **argument)
    assert [each["id"] for each in editor.command("pmb.list") if each["enforced"]] == [on]
