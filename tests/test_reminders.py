"""A prompt that may correct an agent: the reminder, the agent's wording of it, and saying it again."""

import json
import time
from pathlib import Path

import pytest

from bench.corrections import labelled_repeats
from pmb_lsp.domain.corrections import durable_note, remarks_in
from pmb_lsp.recall.repeats import repeats
from tests.support.transcripts import Worked, converse

SAID = "hm, we should be using the strong types wherever we can"
WORDED = "Pass ids as strong types, not as strings."
LESSON = "Never use float for money; use Decimal."
AGAIN = "I told you not to use floats for prices"
REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file "
    "edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


@pytest.fixture
def agent(project):
    hooked = project.hooked()
    hooked.whole_turn("Add a parser", passed=None)
    return hooked


def record(project, *lessons):
    items = [{"type": "lesson", **({"content": each} if isinstance(each, str) else each)} for each in lessons]
    result = project.agent("claude-code").call("record_batch", items=items)
    assert not result.get("errors")
    return result["ids"]


def home_of(project):
    return Path(project.machine.env["HOME"])


def contents(project):
    return sorted(row[0] for row in project.query("SELECT DISTINCT content FROM revisions"))


def evidence(project, lesson_id):
    return "\n".join(project.ask("show", lesson_id)["evidence"])


def row_of(project, lesson_id):
    rows = project.editor().command("pmb.review")
    return next((each for each in rows if each["id"] == lesson_id), {"reasons": []})


def times_repeated(project, lesson_id):
    return project.impact_of(lesson_id)["times_repeated"]


def send(agent, transcript, event="PostToolUse", **fields):
    return agent.tool(
        "Read", {"file_path": "README.md"}, event, transcript_path=str(transcript.path), **fields
    )


@pytest.mark.parametrize(
    "remark",
    [
        "why did you put the helpers in the package root?",
        "I'd rather have small commits",
        "can we not commit the scratch files?",
        "we use loguru here",
        "you forgot the changelog",
        "please put a line about tabs in CLAUDE.md",
        "Wir verwenden hier Tabs.",
        "te lo dije, los tests van primero",
        "Pourquoi as-tu modifié ce fichier ?",
        "зачем ты трогал миграции?",
        "我说过要先写测试",
        "毎回テストを書いて",
    ],
)
def test_each_kind_of_correcting_remark_is_found_beside_a_long_log(remark):
    log = "2026-01-02 10:00:00 ERROR never call this twice\n" * 400

    assert remarks_in(f"It crashed.\n{log}```\nalways use tabs\n```\n{remark}") == [remark]


def test_a_request_to_remember_brings_what_it_points_at():
    prompt = "Hashes change. The trailer is the stable link. Please remember this."

    assert remarks_in(f"Thanks for the fix. {prompt}") == [prompt]


@pytest.mark.parametrize(
    "prompt",
    [
        "Add a retry to the client",
        "It always fails on the second run",
        "> Never use tabs",
        "Implement the following plan:\n\nNever use tabs.",
        "<task-notification>Never use tabs</task-notification>",
        "Stop hook feedback:\nNever use tabs",
    ],
)
def test_a_task_a_fault_and_what_no_person_typed_have_none(prompt):
    assert remarks_in(prompt) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "let's change this one as well, we always pass a valid id",
        "Your comment claims that the folder is ignored so we don't commit it, which is wrong",
        "The importer gives up on the second page of a long list, we never retry",
    ],
)
def test_the_reason_for_a_request_is_not_kept_as_a_rule(prompt):
    assert durable_note(prompt) is None


def test_no_reversal_or_other_rule_is_taken_for_a_repeat_and_most_repeats_are():
    found = [(is_same, repeats(remark, lesson)) for is_same, remark, lesson in labelled_repeats()]

    assert (False, True) not in found
    assert found.count((True, True)) > 3 * found.count((True, False))


def test_a_line_under_a_forbidding_heading_is_repeated_only_by_a_ban():
    assert repeats("never commit the key", "Commit the key", heading="Not allowed")
    assert not repeats("always commit the key", "Commit the key", heading="Not allowed")


def test_the_reminder_is_one_line_and_comes_once(agent):
    assert sum("record_batch" in line for line in agent.prompt(SAID).splitlines()) == 1
    assert agent.read("README.md") == agent.prompt("Now add a second parser") == ""


@pytest.mark.parametrize("setting", [("corrections.enabled", "false"), ("inject.max_tokens", "0")])
def test_the_reminder_obeys_the_settings(project, agent, setting):
    project.ask("config", "set", *setting)

    assert agent.prompt(SAID) == ""


def test_the_reminder_waits_for_room_that_lessons_leave(project, agent):
    project.remember(lesson := "Amounts here are whole cents, as the bank wants them.", "ledgerly/money.py")
    project.ask("config", "set", "inject.max_tokens", "105")

    told = agent.prompt(f"{SAID}. See ledgerly/money.py")

    assert lesson in told
    assert "record_batch" not in told
    assert "record_batch" in agent.read("README.md")


def test_the_agents_lesson_keeps_the_persons_words_and_stays_the_agents(project, agent):
    editor, anchored = project.editor(), {"content": WORDED, "anchor": "ledgerly/money.py"}
    editor.open("ledgerly/money.py")
    editor.command("pmb.status")
    agent.prompt(f"The build is green. {SAID}, the password=hunter2swordfish9 too. Then go on.")

    worded, unrelated = record(project, anchored, "The staging server restarts at noon.")
    agent.stop()

    assert f"pmb-lsp forget {worded}" in agent.reply["systemMessage"]
    assert unrelated not in agent.reply["systemMessage"]
    assert "You said: “we should be using the strong types" in (shown := evidence(project, worded))
    assert not any(each in shown for each in ("green", "hunter2", "go on"))
    assert "You said" not in evidence(project, unrelated)
    assert project.ask("show", worded)["author"] == "agent:claude-code"
    assert "wherever we can" in str(editor.command("pmb.review"))
    assert "wherever we can" in editor.hover("ledgerly/money.py", 0, 0)
    assert editor.expect("window/showMessageRequest")["actions"] == [{"title": "Undo"}]
    assert "wherever" not in str(project.agent().call("recall", query="strong types"))
    project.ask("share", worded)
    [file] = (project.root / ".pmb-lsp").rglob("*.md")
    assert "wherever" not in file.read_text()
    project.ask("delete", worded, "--yes")
    assert project.query("SELECT * FROM remarks") == []


def test_a_lesson_that_says_the_opposite_gets_no_words(project, agent):
    agent.prompt("can we not mock the database?")

    assert "You said" not in evidence(project, *record(project, "Always mock the database."))


def test_a_lesson_of_a_later_turn_gets_no_words(project, agent):
    agent.whole_turn(SAID, passed=None)
    agent.prompt("Go on")

    assert "You said" not in evidence(project, *record(project, WORDED))


def test_with_two_conversations_open_the_subject_decides(project, agent):
    agent.prompt(SAID)
    (other := project.hooked()).prompt("why did you skip the changelog?")

    [lesson_id] = record(project, WORDED)
    other.stop()

    assert "strong types" in evidence(project, lesson_id)
    assert "systemMessage" not in other.reply


def test_the_agents_wording_of_a_kept_prompt_only_adds_its_triggers(project, agent):
    assert "record_batch" in agent.prompt("No, use pnpm, not npm.")
    wording = "Install packages with pnpm and never with npm, whose lock file differs."

    [lesson_id] = record(project, {"content": wording, "commands": ["npm"], "rule": {"never_run": "npm"}})

    assert contents(project) == ["use pnpm, not npm."]
    lesson = project.ask("show", lesson_id)
    assert (lesson["author"], lesson["commands"], lesson["rule_text"]) == ("person", ["npm"], None)
    assert "new, kept from a correction" in row_of(project, lesson_id)["reasons"]
    assert times_repeated(project, lesson_id) == 0


def test_a_repeat_is_told_counted_once_and_offered_a_rule(project, agent):
    lesson_id = project.remember(LESSON)
    agent.whole_turn("Parse money with float", passed=None)

    told = agent.prompt(AGAIN)
    assert "You have said this before" in agent.reply["systemMessage"]
    record(project, "Never use a float for money.")

    assert LESSON in told
    assert "record_batch" not in told
    assert (contents(project), times_repeated(project, lesson_id)) == ([LESSON], 1)
    assert "said again 1×" in project.impact_of(lesson_id)["summary"]
    assert AGAIN in evidence(project, lesson_id)
    assert any("You have said this before" in each for each in row_of(project, lesson_id)["reasons"])
    assert any("rule" in each["label"] for each in row_of(project, lesson_id)["actions"])
    project.ask("confirm", lesson_id)
    assert "said this before" not in str(row_of(project, lesson_id))


def test_a_repeated_lesson_with_a_rule_is_offered_enforcement(project, agent):
    lesson_id = project.ask("remember", "Use pnpm, not npm.", "--never-run", "npm")["id"]

    agent.prompt("don't use npm")

    assert "Enforce its rule" in [each["label"] for each in row_of(project, lesson_id)["actions"]]
    assert [each["step"] for each in project.ask("impact")["next_steps"]] == ["enforce"]


def test_a_line_that_the_agent_loads_is_told_when_the_person_repeats_it(project, agent):
    project.write("CLAUDE.md", "# Rules\n\n- Run `make lint` before each commit.\n")
    [lesson] = project.ask("import")["lessons"]

    assert lesson["content"] in agent.prompt("you forgot to run make lint before committing")
    assert times_repeated(project, lesson["id"]) == 1


def test_a_repeat_that_only_the_agents_wording_shows_is_counted(project, agent):
    lesson_id = project.remember(WORDED)
    agent.prompt(SAID)

    assert record(project, "Pass the ids as strong types and not as strings.") == [lesson_id]
    assert times_repeated(project, lesson_id) == 1


@pytest.mark.parametrize(
    "prompt", ["From now on use float for money.", "Convert the money from float to Decimal"]
)
def test_a_reversal_and_a_task_are_no_repeat(project, agent, prompt):
    lesson_id = project.remember(LESSON)

    agent.prompt(prompt)

    assert times_repeated(project, lesson_id) == 0


def test_transcripts_count_a_repeat_once_whoever_else_reported_it(project, agent):
    home, lesson_id = home_of(project), project.remember(LESSON)
    agent.whole_turn(AGAIN, passed=None)
    converse(home, project.root, agent.id, "Add a parser", "Done", AGAIN, start=time.time() - 120)
    unhooked = Worked(home, project.root, "unhooked").catch_up().prompt("Add prices").ran("ls")
    unhooked.prompt("Never use float for money.").resumed_as("resumed")

    project.ask("import")
    project.ask("import")

    assert (contents(project), times_repeated(project, lesson_id)) == ([LESSON], 2)


def test_the_note_of_a_rejected_tool_call_counts_as_a_prompt(project, agent):
    transcript = Worked(home_of(project), project.root, agent.id).catch_up().prompt("Install it")
    agent.event("UserPromptSubmit", prompt="Install it", transcript_path=str(transcript.path))
    transcript.ran("cat notes", f"{REJECTED}Never use yarn.").refused("npm i", f"{REJECTED}use pnpm, not npm")

    assert "record_batch" in send(agent, transcript)
    assert "Kept as a lesson" in agent.reply["systemMessage"]
    assert send(agent, transcript) == ""
    project.ask("stop")
    assert send(agent, transcript) == ""
    project.ask("import")
    assert contents(project) == ["use pnpm, not npm"]
    assert project.query("SELECT is_repeat FROM remarks") == [(0,)]


def test_a_note_that_ends_the_turn_is_put_to_the_agent_with_the_next_prompt(project, agent):
    transcript = Worked(home_of(project), project.root, agent.id).catch_up()
    agent.prompt("Install it")
    transcript.catch_up().refused("npm i", REJECTED + SAID)
    agent.event("Stop", transcript_path=str(transcript.path))

    assert "record_batch" in agent.prompt("Go on")


@pytest.mark.parametrize(
    ("marks", "kept"),
    [({}, [LESSON]), ({"commandMode": "task-notification"}, []), ({"origin": {"kind": "peer"}}, [])],
)
def test_a_message_that_was_typed_while_the_agent_worked_is_imported(project, marks, kept):
    path = converse(home_of(project), project.root, "talk", "Add prices", "I am on it.")
    queued = {"type": "queued_command", "prompt": LESSON, **marks}
    with path.open("a") as file:
        print(json.dumps({"type": "attachment", "attachment": queued, "uuid": "queued"}), file=file)

    assert [each["content"] for each in project.ask("import")["lessons"]] == kept
    found = project.ask("search-history", "Decimal")["results"]
    assert [each["content"] for each in found if each["source"] == "conversation"] == kept
