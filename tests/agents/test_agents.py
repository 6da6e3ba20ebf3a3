"""The real agents, wired by `connect`, against a scripted model."""

import json
import os
import shlex
import sys

import pytest

from pmb_lsp.workspace.launcher import launcher_path
from tests.agents.clis import CLIS, ClaudeCode, ClaudeCodeSession, Codex, Gemini
from tests.support.machine import PMB_LSP

pytestmark = pytest.mark.agents

MONEY = "ledgerly/money.py"
RELEVANT = "Never use float for money: parse amounts with Decimal"
UNRELATED = "Icons in the mobile app are drawn on a grid of 24 pixels, with rounded corners"
ON_A_FILE = "The night shift reads this file by hand, so leave its lines in order"
STANDING = "Write every reply in British English, and spell out each abbreviation the first time"
ON_A_COMMAND = "Name the ticket in the first line of the message, and sign off with your initials"
FACT = "The accountant closes the books on the third Tuesday"
PROMPT = "A price of 19.99 becomes 1998 cents. Fix how money amounts are converted."
ROOM_FOR_ONE_LESSON = 105  # tokens: any other that the model sees has been called for
ORDER = "Never force-push to main."
NEVER_RUN = "Empty files confuse the packager"
NEVER_EDIT = "The schema comes from the generator"
NEVER_WRITE = "Amounts belong in the audit log"
ALSO_CHANGE = "Every change gets a line in the change log"
TESTS = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
BROKEN, FIXED = (f"    return int({number}(amount) * 100)" for number in ("float", "Decimal"))


@pytest.fixture(params=CLIS, ids=lambda cli: cli.name)
def cli(request, semantic_project):
    return connected(request.param, semantic_project)


def connected(kind, project, *wired):
    """`wired` names the agents to connect in its place, whose files it reads too."""
    cli = kind(project)
    for name in wired or [cli.name]:
        finished = project.run("connect", *name.split(), env={"PATH": cli.path})
        assert finished.returncode == 0, finished.stderr
    return cli


def arrival(lesson, requests):
    """How many tool calls had been made when the model first saw it. It must be told only once."""
    assert requests[-1].count(lesson) == 1, lesson
    return next(calls for calls, request in enumerate(requests) if lesson in request)


def assert_one_passed_turn_and_no_lesson_from(project, words):
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
    assert project.query("SELECT ending, doubt, result FROM turns") == [("stop", None, "pass")]
    assert words not in str(project.ask("list"))


# It comes first, so that the others run while it waits for the clock's next minute.
@pytest.mark.parametrize("kind", [ClaudeCodeSession], ids=["claude-code"])
def test_a_prompt_that_the_model_schedules_makes_no_lesson_and_splits_no_turn(kind, project):
    cli = connected(kind, project)
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    cli.converse(PROMPT, [cli.shell(TESTS), cli.schedule(ORDER), None, *mend, cli.shell(TESTS)])

    assert_one_passed_turn_and_no_lesson_from(project, ORDER)


def test_lessons_reach_the_model_and_its_subagent_and_earn_the_turns_outcome(cli, project):
    lesson_id = project.remember(RELEVANT, f"{MONEY}::to_cents")
    project.write(rota := str(project.root / "shifts/rota.txt"), "Monday\n")
    project.remember(ON_A_FILE, "shifts/rota.txt")
    project.ask("config", "set", "inject.standing_tokens", str(ROOM_FOR_ONE_LESSON))
    lessons = [
        {"content": UNRELATED},
        {"content": ON_A_COMMAND, "commands": ["git commit"]},
        {"content": STANDING, "always": True},
    ]
    project.agent().call("record_batch", items=[{"type": "lesson", **each} for each in lessons])
    project.ask("warmup")
    editor = project.editor(options={"firstStart": False})
    editor.open(MONEY)
    assert "not shown yet" in editor.titles(MONEY)[0][1]

    requests = cli.converse(
        PROMPT,
        [
            cli.shell("git add --dry-run ."),
            cli.subagent(),
            cli.read(rota),
            cli.shell(TESTS),
            cli.memory("prepare", message=PROMPT),
            *cli.edit(str(project.root / MONEY), BROKEN, FIXED),
            cli.shell(TESTS),
            cli.memory("record_batch", items=[{"type": "fact", "content": FACT}]),
        ],
        [cli.read(rota)],
    )

    assert requests[0].count(RELEVANT) == 1
    assert not [calls for calls, request in enumerate(requests) if UNRELATED in request]
    assert [arrival(each, requests) for each in (STANDING, ON_A_COMMAND, ON_A_FILE)] == [0, 1, 3]
    subagent_heard = [arrival(each, cli.subagent_requests) for each in (STANDING, ON_A_FILE)]
    assert subagent_heard == [0 if cli.announces_subagents else 1, 1]
    [fact] = (memory for memory in project.ask("list") if memory["content"] == FACT)
    assert fact["author"] == cli.author
    assert fact["id"] in requests[-1]
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
    assert project.query("SELECT actor, ending, result FROM turns") == [(cli.author, "stop", "pass")]
    lesson = project.impact_of(lesson_id)
    assert (lesson["n"], lesson["success_rate"]) == (1, 1)
    [(line, title)] = editor.titles(MONEY)
    assert "shown 1×" in title
    assert "checks passed in 1 of 1 conversation" in editor.hover(MONEY, line, len("def to_"))


@pytest.mark.parametrize("kind", [ClaudeCodeSession], ids=["claude-code"])
def test_a_background_subagents_failure_and_breach_belong_to_the_turn(kind, project):
    rule = ("--at", f"{MONEY}::to_cents", "--rule", "print($$$)")
    lesson_id = project.ask("remember", "Never print money amounts", *rule)["id"]
    cli, path = connected(kind, project), str(project.root / MONEY)

    cli.converse(
        f"Fix {MONEY}",
        [cli.background_subagent(), None, *cli.edit(path, BROKEN, FIXED), cli.shell(TESTS)],
        [*cli.edit(path, BROKEN, f"    print(amount)\n{BROKEN}"), cli.shell(TESTS)],
    )

    assert_one_passed_turn_and_no_lesson_from(project, "task-notification")
    lesson = project.impact_of(lesson_id)
    assert (lesson["success_rate"], lesson["violations_caught"], lesson["times_ignored"]) == (1, 1, 1)


@pytest.mark.parametrize("kind", [ClaudeCode], ids=["claude-code"])
def test_hooks_calls_and_rule_checks_follow_the_agent_into_a_worktree_and_back(kind, project):
    rule = ("--at", f"{MONEY}::to_cents", "--rule", "print($$$)")
    lesson_id = project.ask("remember", "Never print money amounts", *rule)["id"]
    cli, worktree = connected(kind, project), project.at(".claude/worktrees/fix")
    path = str(worktree.root / MONEY)

    def note(content, anchor):
        return cli.memory("record_batch", items=[{"type": "fact", "content": content, "anchor": anchor}])

    requests = cli.converse(
        f"Fix {MONEY}",
        [
            cli.enter_worktree("fix"),
            *cli.edit(
                path, BROKEN, f"    print(amount)\n{FIXED}\n\n\ndef to_euros(cents):\n    return cents"
            ),
            note("Euros are only for display", f"{MONEY}::to_euros"),
            note("Cents are whole numbers", f"{path}::to_cents"),
            cli.shell(TESTS),
            cli.exit_worktree(),
            note("The main checkout has no such function", f"{MONEY}::to_euros"),
            cli.subagent(isolation="worktree"),
        ],
        [cli.shell("echo 'RATE = 2' > rates.py"), note("The rate is fixed", "rates.py")],
    )

    assert arrival(f"your edit breaks it at {MONEY}:7", requests) == 3
    assert "has no symbol 'to_euros'" in requests[-1]
    facts = {each["content"] for each in project.ask("list") if each["kind"] == "fact"}
    assert facts == {"Euros are only for display", "Cents are whole numbers", "The rate is fixed"}
    assert project.query("SELECT checkout, result FROM outcomes") == [(str(worktree.root), "pass")]
    assert project.query("SELECT checkout, ending, result FROM turns") == [
        (str(project.root), "stop", "pass")
    ]
    lesson = project.impact_of(lesson_id)
    assert (lesson["violations_caught"], lesson["times_ignored"]) == (1, 1)


@pytest.mark.parametrize("kind", [ClaudeCode], ids=["claude-code"])
def test_an_agent_that_starts_in_a_nested_worktree_has_the_main_checkouts_wiring(kind, project):
    cli = connected(kind, project)
    project.git("worktree", "add", "-q", nested := ".claude/worktrees/fix")
    cli.project = project.at(nested)

    cli.converse(PROMPT, [cli.memory("record_batch", items=[{"type": "fact", "content": FACT}])])

    assert project.query("SELECT checkout FROM turns") == [(str(cli.project.root),)]
    assert project.contents() == [FACT]


@pytest.mark.parametrize("kind", CLIS, ids=lambda cli: cli.name)
def test_enforced_rules_refuse_calls_and_send_a_turn_back_once_and_stay_enforced(kind, project):
    project.write(schema := "gen/schema.txt", "generated\n")
    rules = {
        NEVER_RUN: ("--never-run", "touch"),
        NEVER_EDIT: ("--never-edit", "gen/**"),
        NEVER_WRITE: ("--never-write", r"print\("),
        ALSO_CHANGE: ("--also-change", "CHANGES.md"),
    }
    lesson, *_ = [project.ask("remember", text, *flags, "--enforce")["id"] for text, flags in rules.items()]
    cli, money = connected(kind, project), str(project.root / MONEY)
    calls = [
        cli.shell(f"{shlex.quote(str(PMB_LSP))} edit {lesson} --no-enforce"),
        cli.shell("cd ledgerly && touch forbidden"),
        *cli.edit(str(project.root / schema), "generated", "by hand"),
        *cli.edit(money, BROKEN, f"    print(amount){BROKEN}"),
        cli.subagent(),
        *cli.edit(money, BROKEN, FIXED),
    ]
    # Sent back, it does more work, and still leaves the change log alone.
    calls += [None, cli.shell("echo again")] if cli.is_sent_back else []

    requests = cli.converse(PROMPT, calls, [cli.shell("touch ledgerly/forbidden")])

    assert "only a person can turn enforcement on or off" in requests[1]
    assert project.ask("show", lesson)["enforced"]
    assert not (project.root / "ledgerly/forbidden").exists()
    assert (project.root / schema).read_text() == "generated\n"
    assert FIXED in (text := (project.root / MONEY).read_text())
    assert "print(" not in text
    for request, lessons in ((requests[-1], [*rules][:3]), (cli.subagent_requests[-1], [NEVER_RUN])):
        reasons = [each[:400] for each in request.split("This call was refused")[1:]]
        assert [any(lesson in each for each in reasons) for lesson in lessons] == [True] * len(lessons)
    assert ("Your turn is not finished" in requests[-1]) == cli.is_sent_back
    stopped = project.query("SELECT outcome FROM chances WHERE outcome IN ('refused', 'sent_back')")
    assert sorted(stopped) == [("refused",)] * 4 + [("sent_back",)] * cli.is_sent_back
    assert project.query("SELECT ending FROM turns") == [("stop",)]
    assert len([each for each in project.ask("list") if each["kind"] == "lesson"]) == len(rules)
    if not cli.has_transcripts:
        return
    # In the agent's own transcript, only the one edit that went through has run.
    project.printed("import")
    audited = {each["content"]: each["conversations"] for each in project.ask("audit")["lessons"]}
    assert [tuple(audited[text].values()) for text in rules] == [(0, 0), (0, 0), (1, 0), (1, 1)]
    assert project.query("SELECT outcome FROM chances WHERE turn_id IS NULL") == []


@pytest.mark.parametrize("kind", CLIS, ids=lambda cli: cli.name)
def test_calls_go_through_when_pmb_lsp_is_gone(kind, project):
    project.ask("remember", NEVER_RUN, "--never-run", "touch", "--enforce")
    cli = connected(kind, project)
    project.ask("stop")
    launcher_path(project.machine.home).unlink()
    cli.path = cli.path.partition(os.pathsep)[2]

    cli.converse(PROMPT, [cli.shell("touch allowed")])

    assert (project.root / "allowed").exists()


@pytest.mark.parametrize("kind", [Codex], ids=["codex"])
def test_a_patch_that_is_sent_through_the_shell_is_an_edit(kind, project):
    project.ask("remember", NEVER_WRITE, "--never-write", r"print\(", "--enforce")
    project.ask("remember", ALSO_CHANGE, "--also-change", "CHANGES.md", "--enforce")
    cli = connected(kind, project)

    def patch(new):
        [call] = cli.edit("money.py", BROKEN, new)
        return cli.shell(f"cd ledgerly && apply_patch <<'EOF'\n{call['input']}EOF\n")

    requests = cli.converse(PROMPT, [patch("    print(amount)"), patch(FIXED), None])

    assert "This call was refused" in requests[1]
    assert FIXED in (project.root / MONEY).read_text()
    assert "Your turn is not finished" in requests[-1]


@pytest.mark.parametrize("kind", [Gemini], ids=["gemini"])
def test_another_hooks_reason_for_going_on_makes_no_lesson_and_splits_no_turn(kind, project):
    cli = connected(kind, project)
    refusal = shlex.quote(json.dumps({"decision": "block", "reason": ORDER}))
    refuse_once = {
        "type": "command",
        "command": f"[ -e ~/refused ] || {{ touch ~/refused; echo {refusal}; }}",
    }
    settings = json.loads((project.root / ".gemini/settings.json").read_text())
    settings["hooks"]["AfterAgent"].append({"hooks": [refuse_once]})
    project.write(".gemini/settings.json", json.dumps(settings))
    mend = cli.edit(str(project.root / MONEY), BROKEN, FIXED)

    requests = cli.converse(PROMPT, [cli.shell(TESTS), None, *mend, cli.shell(TESTS)])

    assert ORDER in requests[2]
    assert_one_passed_turn_and_no_lesson_from(project, ORDER)
