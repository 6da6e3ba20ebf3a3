"""An agent that moves between worktrees. The samples were captured from the real Claude Code."""

import json
from pathlib import Path

import pytest

from pmb_lsp.workspace.checkout import find_checkout
from tests.support.agent import ToolError
from tests.support.hooked import GREEN, RED

SAMPLES = Path(__file__).with_name("hook_samples") / "claude-code-worktree.jsonl"
MONEY, NESTED, BESIDE = "ledgerly/money.py", ".claude/worktrees/fix", "../fix"
TASK, RULE = f"Fix the rounding in {MONEY}", "Never print money amounts"
LINE = "    return int(float(amount) * 100)"
PRINTING, MENDED = f"    print(amount)\n{LINE}", "    return int(Decimal(amount) * 100)"
BREACH = f"your edit breaks it at {MONEY}:7"

anywhere = pytest.mark.parametrize("folder", [NESTED, BESIDE], ids=["nested", "beside"])


def add_worktree(project, folder=NESTED):
    """It has a file that no other checkout has, named after its branch."""
    project.git("worktree", "add", "-q", folder)
    worktree = type(project)(project.machine, (project.root / folder).resolve())
    worktree.write(f"{worktree.root.name}.py", "def only_here():\n    pass\n")
    worktree.git("add", ".")
    worktree.git("commit", "-qm", "Add a file")
    return worktree


def prompted(project):
    claude = project.hooked()
    claude.prompt(TASK)
    return claude


def announce(claude, **fields):
    claude.tool("mcp__pmb__lessons_at", {}, "PreToolUse", **fields)
    return claude.sent[-1]["tool_use_id"]


def finds(tools, path, call=None):
    """Whether an MCP call is answered in a checkout that has this file."""
    meta = {"_meta": {"claudecode/toolUseId": call}} if call else {}
    answer = tools.request("tools/call", {"name": "lessons_at", "arguments": {"anchor": path}, **meta})
    return not answer.get("isError")


def journal(project):
    return [each["content"] for each in project.ask("list") if each["kind"] == "activity"]


def results(project):
    return [result for (result,) in project.query("SELECT result FROM turns ORDER BY id")]


@pytest.fixture
def rule(project):
    return project.ask("remember", RULE, "--at", f"{MONEY}::to_cents", "--rule", "print($$$)")["id"]


def test_hooks_and_calls_follow_claude_code_into_a_worktree_and_out_of_it(project):
    project.write("app.py", "def total(prices):\n    return sum(prices)\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Add up prices")
    project.ask("remember", "Never use float for totals", "--at", "app.py::total", "--rule", "float($X)")
    claude, tools, told, found = project.hooked(), project.agent("claude-code"), {}, []

    for line in SAMPLES.read_text().replace("/home/dev/project", str(project.root)).splitlines():
        payload = json.loads(line)
        tool, given = payload.get("tool_name"), payload.get("tool_input")
        if tool == "EnterWorktree":
            add_worktree(project)
        elif tool == "ExitWorktree":
            project.git("worktree", "remove", "--force", NESTED)
        elif tool == "Edit":
            file = Path(given["file_path"])
            file.write_text(file.read_text().replace(given["old_string"], given["new_string"]))
        told[tool] = claude.send(payload)
        if payload["hook_event_name"] == "PreToolUse":
            found.append([finds(tools, path, payload["tool_use_id"]) for path in ("app.py", "fix.py")])

    assert "your edit breaks it at app.py:2" in told["Edit"]
    assert found == [[True, True], [True, False]]
    assert project.query("SELECT checkout, ending, doubt FROM turns") == [(str(project.root), "stop", None)]


@anywhere
def test_the_turn_goes_along_with_its_runs_follow_through_and_journal_line(project, rule, folder):
    claude = prompted(project)
    claude.ran("pytest tests/test_money.py", RED, 1)
    claude.project = worktree = add_worktree(project, folder)

    assert BREACH in claude.edit(MONEY, LINE, PRINTING)
    project.pytest()  # the person's, in the checkout that the agent has left
    project.write("ledgerly/mine.py", "print('mine')\n")
    claude.tests(passed=True)
    claude.stop()

    assert project.query("SELECT checkout, result FROM turns") == [(str(worktree.root), "pass")]
    assert project.query("SELECT turn_id FROM outcomes ORDER BY id") == [(1,), (None,), (1,)]
    assert project.impact_of(rule)["times_ignored"] == 1
    assert journal(worktree) == [f"Edited {MONEY}::to_cents. `pytest` passed."]


def test_work_in_a_worktree_is_judged_after_the_agent_has_left_it(project, rule):
    claude = prompted(project)
    claude.project = worktree = add_worktree(project)
    claude.edit(MONEY, LINE, MENDED)
    claude.tests(passed=True)
    claude.project = project
    claude.stop()

    assert project.impact_of(rule)["times_followed"] == 1
    assert journal(worktree) == [f"Edited {MONEY}::to_cents. `pytest` passed."]


def test_a_shell_edit_is_seen_among_the_many_new_files_of_a_worktree(project, rule):
    for number in range(210):
        project.write(f"data/{number}.txt", "text\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Add data")
    claude = prompted(project)
    claude.project = worktree = add_worktree(project)
    claude.read(MONEY)
    worktree.write(MONEY, (worktree.root / MONEY).read_text().replace(LINE, PRINTING))
    claude.ran("python rewrite.py")
    claude.stop()

    assert project.impact_of(rule)["times_ignored"] == 1


@anywhere
def test_an_edit_by_absolute_path_moves_the_agent_until_it_edits_elsewhere(project, rule, folder):
    claude, tools = prompted(project), project.agent("claude-code")
    worktree = add_worktree(project, folder)

    claude.read(worktree.root / MONEY)
    assert not finds(tools, "fix.py", announce(claude))
    assert BREACH in claude.edit(worktree.root / MONEY, LINE, PRINTING)
    claude.ran(f"git fetch && cd {folder} && pytest", RED, 1)
    claude.ran("git worktree list")
    assert finds(tools, "fix.py", announce(claude))
    claude.stop()
    claude.prompt("Carry on with that")
    assert finds(tools, "fix.py", announce(claude))
    claude.edit(MONEY, LINE, MENDED)
    assert not finds(tools, "fix.py", announce(claude))

    assert project.query("SELECT checkout, selection, result FROM outcomes") == [
        (str(worktree.root), "", "fail")
    ]


@anywhere
def test_a_run_in_a_worktree_that_is_only_visited_is_no_check_of_the_work(project, folder):
    claude = prompted(project)
    add_worktree(project, folder)
    claude.tests(passed=True)
    claude.ran(f"cd {folder} && pytest", RED, 1)
    claude.stop()

    assert results(project) == ["pass"]


def test_calls_return_to_the_agents_own_folder_when_the_worktree_is_removed(project):
    claude, tools = prompted(project), project.agent("claude-code")
    claude.edit(add_worktree(project, BESIDE).root / MONEY, LINE, MENDED)
    project.git("worktree", "remove", "--force", BESIDE)

    assert finds(tools, MONEY)
    assert finds(tools, MONEY, announce(claude))
    claude.stop()
    assert project.query("SELECT checkout, ending FROM turns") == [(str(project.root), "stop")]


@pytest.mark.parametrize("began_in", [".", NESTED], ids=["entered", "started-there"])
def test_claude_code_stays_with_the_project_when_its_own_folder_is_removed(project, began_in):
    worktree, claude = add_worktree(project), project.hooked()
    claude.project = worktree
    claude.prompt(TASK)
    project.git("worktree", "remove", NESTED)
    (stranded := project.machine.folder / ".claude-empty-WEjwkC" / "shell").mkdir(parents=True)

    stop = json.dumps(claude.sent[-1] | {"hook_event_name": "Stop", "cwd": str(stranded)})
    project.run("hook", "claude-code", input=stop, env={"CLAUDE_PROJECT_DIR": str(project.root / began_in)})

    assert project.query("SELECT checkout, ending FROM turns") == [(str(project.root), "stop")]


def test_an_isolated_subagent_works_in_its_worktree_while_its_parent_stays(project, rule):
    claude, tools = prompted(project), project.agent("claude-code")
    claude.tests(passed=False)
    worktree = add_worktree(project)
    its = {"agent_id": "a1", "cwd": str(worktree.root)}
    claude.event("SubagentStart", **its)
    worktree.write(MONEY, (worktree.root / MONEY).read_text().replace(LINE, PRINTING))

    assert BREACH in claude.tool("Edit", {"file_path": str(worktree.root / MONEY)}, **its)
    claude.tool("Bash", {"command": "pytest"}, tool_response={"stdout": GREEN}, **its)
    calls = [announce(claude, **its), announce(claude)]
    assert [finds(tools, "fix.py", call) for call in calls] == [True, False]
    claude.stop()

    assert project.query("SELECT checkout, result FROM turns") == [(str(project.root), "fail")]
    assert journal(worktree) == [f"Edited {MONEY}::to_cents. `pytest` passed."]


def test_two_conversations_that_began_in_one_checkout_each_keep_their_worktree(project):
    pairs = [(prompted(project), project.agent("claude-code")) for _ in range(2)]
    for (claude, _), name in zip(pairs, ("one", "two"), strict=True):
        claude.project = add_worktree(project, f".claude/worktrees/{name}")
    calls = [announce(claude) for claude, _ in pairs]

    assert finds(pairs[0][1], "one.py", calls[0])
    assert finds(pairs[1][1], "two.py", calls[1])
    pairs[0][0].tests(passed=True)
    pairs[1][0].tests(passed=False)
    assert results(project) == ["pass", "fail"]


def test_codex_is_not_moved_by_the_folder_of_one_command_but_by_a_patch(project, rule):
    worktree, tools = add_worktree(project, BESIDE), project.agent("codex-mcp-client")

    def send(name, cwd=project.root, **fields):
        payload = {"session_id": "s", "turn_id": "t", "cwd": str(cwd), "hook_event_name": name, **fields}
        return project.run("hook", "codex", input=json.dumps(payload)).stdout

    send("UserPromptSubmit", prompt=TASK)
    send("PostToolUse", worktree.root, tool_name="Bash", tool_input={"command": "git log"})
    assert not finds(tools, "fix.py")
    worktree.write(MONEY, (worktree.root / MONEY).read_text().replace(LINE, PRINTING))
    patch = f"*** Begin Patch\n*** Update File: {BESIDE}/{MONEY}\n*** End Patch\n"
    assert BREACH in send("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
    send("PreToolUse", tool_name="mcp__pmb__lessons_at", tool_use_id="call_1")
    assert finds(tools, "fix.py")


def test_an_agent_that_moves_is_told_the_standing_lessons_that_only_that_worktree_has(project):
    project.agent().record("Write in British English", always=True)
    claude = project.hooked()
    assert "British" in claude.start()
    claude.prompt(TASK)
    claude.project = worktree = add_worktree(project)
    worktree.write(".pmb-lsp/lessons/sign.md", "---\nalways: true\n---\n\nSign every message\n")

    told = claude.read("fix.py")

    assert ("Sign every message" in told, "British" in told) == (True, False)


def test_a_goal_that_is_set_after_a_move_belongs_to_the_worktrees_branch(project):
    claude, tools = prompted(project), project.agent("claude-code")
    claude.project = worktree = add_worktree(project)
    announce(claude)

    tools.call("record_batch", items=[{"type": "goal", "title": "Round half to even"}])

    assert ["half to even" in each.hooked().start() for each in (worktree, project)] == [True, False]


def test_an_agent_that_moves_is_told_that_branchs_goals_once(project):
    worktree, claude = add_worktree(project), project.hooked()
    for each, goal in ((project, "Ship the ledger"), (worktree, "Round half to even")):
        each.agent().record(None, "goal", title=goal)
    told = claude.start() + claude.prompt(TASK)
    assert "half to even" not in told

    for claude.project in (worktree, project, worktree):
        told += claude.read(MONEY)

    assert (told.count("Ship the ledger"), told.count("half to even")) == (1, 1)


def test_calls_get_a_shared_lesson_as_the_agents_present_worktree_words_it(project):
    file = ".pmb-lsp/lessons/cents.md"
    project.write(file, f"---\nanchor: {MONEY}\n---\n\nRound cents down\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Share a lesson")
    claude, tools, worktree = prompted(project), project.agent("claude-code"), add_worktree(project)
    worktree.write(file, (worktree.root / file).read_text().replace("down", "up"))

    heard = []
    for claude.project in (worktree, project):
        announce(claude)
        heard += [each["content"] for each in tools.call("lessons_at", anchor=MONEY)]

    assert heard == ["Round cents up", "Round cents down"]


def test_an_agent_that_comes_back_is_told_this_checkouts_wording_again(project):
    fronts = {"cents": f"anchor: {MONEY}", "euros": "always: true"}

    def word(checkout, way):
        for name, front in fronts.items():
            checkout.write(f".pmb-lsp/lessons/{name}.md", f"---\n{front}\n---\n\nRound {name} {way}\n")

    word(project, "down")
    project.git("add", ".")
    project.git("commit", "-qm", "Share two lessons")
    word(worktree := add_worktree(project), "up")
    claude = prompted(project)

    for claude.project, way in ((worktree, "up"), (project, "down"), (worktree, "up")):
        told = claude.read(MONEY)
        assert [name for name in fronts if f"Round {name} {way}" in told] == [*fronts]
        assert not claude.read(MONEY)


@anywhere
def test_without_hooks_an_absolute_anchor_is_looked_up_in_its_worktree(project, agent, folder):
    worktree = add_worktree(project, folder)
    anchor = f"{worktree.root}/fix.py::only_here"

    lesson = agent.record("Keep this one empty", anchor=anchor)

    found = [(each["ulid"], each["anchor"]) for each in agent.call("lessons_at", anchor=anchor)]
    assert found == [(lesson, "fix.py::only_here")]
    with pytest.raises(ToolError, match="is in another worktree"):
        agent.call("lessons_at", anchor=f"{folder}/fix.py")


def test_a_nested_worktrees_files_are_not_the_main_checkouts(project):
    worktree = add_worktree(project)
    project.git("init", "-q", "vendored")
    main = find_checkout(project.root)

    assert main.relative(worktree.root / MONEY) is None
    assert main.worktree_of(worktree.root / MONEY).relative(worktree.root / MONEY) == MONEY
    assert main.worktree_of(Path("vendored/a.py")) == main
    assert main.worktree_of(project.machine.project("other").root) is None
