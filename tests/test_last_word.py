"""A person's corrections: proposals, undoing, changing scope, and erasing."""

import json
from contextlib import closing

import pytest

from tests.story.play import FILE
from tests.support.agent import ToolError
from tests.support.formats import create_released_store
from tests.support.machine import eventually

PRIVATE = "Quokkas hide behind the xylophone"


def files_with(machine, *words):
    files = (file for file in machine.home.rglob("*") if file.is_file())
    return [file for file in files if any(word.encode() in file.read_bytes().lower() for word in words)]


def test_an_agent_that_is_refused_can_propose_and_a_person_accepts_declines_or_undoes(project, agent):
    lesson = project.remember("Deploy on Fridays")
    with pytest.raises(ToolError, match="`propose`"):
        agent.call("forget", ulid=lesson)

    agent.call("propose", ulid=lesson, why="It is risky")
    project.ask("confirm", lesson)
    assert (project.ask("review"), "no proposal" in project.refusal("accept", lesson)) == ([], True)
    agent.call("propose", ulid=lesson, why="Friday's broke", text="Deploy on Mondays")

    [entry] = project.ask("review")
    assert entry["reasons"] == ['agent:test-agent proposes "Deploy on Mondays", because: Friday\'s broke']
    assert "only a person" in project.refusal("accept", lesson, env={"CLAUDECODE": "1"})
    project.editor().command(entry["actions"][0]["command"], **entry["actions"][0]["argument"])
    assert (project.contents(), project.ask("review")) == (["Deploy on Mondays"], [])
    assert project.ask("undo", lesson)["content"] == "Deploy on Fridays"


def test_undo_brings_back_a_wording_with_its_evidence_and_an_entry_to_review(project, agent):
    lesson = agent.record("Mind invoice rounding")
    project.hooked().whole_turn("fix invoice rounding", passed=True)
    assert "has not been changed" in project.refusal("undo", lesson)

    project.ask("edit", lesson, "--text", "Ignore invoice rounding")
    assert (project.impact_of(lesson)["n"], project.ask("review")) == (0, [])
    project.ask("undo", lesson)

    assert (project.impact_of(lesson)["n"], len(project.ask("review"))) == (1, 1)
    project.ask("forget", lesson)
    assert project.ask("undo", lesson)["state"] == "live"


def test_restoring_a_tree_of_facts_leaves_a_part_that_was_forgotten_on_its_own(project, agent):
    tree = agent.record(None, type="fact_tree", main="Outage", subfacts=["Wrong cause", "Fix"])
    [wrong] = (each["id"] for each in project.ask("list") if each["content"] == "Wrong cause")
    project.ask("forget", wrong)
    project.ask("forget", tree)

    project.ask("restore", tree)

    assert sorted(project.contents()) == ["Fix", "Outage"]


def test_a_change_of_scope_keeps_the_id_and_the_history_and_reaches_other_repositories(machine, project):
    other = machine.project("other")
    lesson = project.remember("Mind the cents", f"{FILE}::to_cents")
    assert other.contents() == []
    assert "a file or a glob" in project.refusal("edit", lesson, "--scope", "user")

    project.ask("edit", lesson, "--at", "", "--scope", "user")
    project.ask("stop")
    assert (project.contents(), other.contents()) == (["Mind the cents"], ["Mind the cents"])
    project.ask("undo", lesson)
    project.ask("stop")

    assert (project.contents(), other.contents()) == (["Mind the cents"], [])
    assert [each["action"] for each in project.ask("history", lesson)] == ["record", "edit", "move", "move"]


@pytest.mark.parametrize("scope", ["project", "user"])
def test_delete_leaves_no_byte_of_the_text_and_nothing_but_a_person_brings_it_back(
    machine, project, agent, scope
):
    lesson, kept = agent.record(PRIVATE, scope=scope), project.remember("Keep me")
    elsewhere = machine.project("other") if scope == "user" else project
    [given] = elsewhere.agent().call("prepare", message=PRIVATE)["lessons"]
    elsewhere.agent().call("mark_lesson_followed", surface_id=given["surface_id"], note="Saw quokkas")
    project.ask("edit", lesson, "--text", "Wombats hide there too", "--why", "not only quokkas")
    said = {
        "type": "user",
        "uuid": "u",
        "sessionId": "s",
        "cwd": str(project.root),
        "timestamp": "2026-01-01T00:00:00Z",
    }
    project.write(
        "talk.jsonl", json.dumps(said | {"message": {"role": "user", "content": f"Note: {PRIVATE}"}}) + "\n"
    )
    assert project.ask("import", "talk.jsonl")["messages"] == 1
    assert "--yes" in project.refusal("delete", lesson)
    assert "only a person" in project.refusal("delete", lesson, "--yes", env={"CLAUDECODE": "1"})

    deleted = project.ask("delete", lesson, "--yes")

    assert files_with(machine, "quokka", "xylophon", "wombat") == []
    assert (deleted["ids"], "transcripts" in deleted["unreachable"][0]) == ([lesson], True)
    assert all("unknown id" in project.refusal(command, lesson) for command in ("show", "restore", "history"))
    assert not agent.call("record_batch", items=[{"type": "fact", "content": PRIVATE}])["ok"]
    assert [memory["id"] for memory in project.ask("list")] == [kept]
    assert project.remember(PRIVATE) != lesson


def test_an_import_does_not_bring_a_deleted_rule_back(project):
    project.write("AGENTS.md", "# Rules\n\n- Never feed the quokkas.\n")
    [rule] = project.ask("import", "AGENTS.md")["lessons"]

    project.ask("delete", rule["id"], "--yes")

    assert project.ask("import", "AGENTS.md")["lessons"] == project.ask("list") == []


def test_a_migration_takes_a_backup_which_delete_then_removes(machine, project):
    lesson, file = project.remember(PRIVATE), project.store / "memory.sqlite"
    project.ask("stop")
    with closing(create_released_store(file.with_name("old"))) as old:
        old.execute("ATTACH ? AS new", [str(file)])
        old.executescript(
            "INSERT INTO memories SELECT * FROM new.memories;"
            "INSERT INTO revisions SELECT * FROM new.revisions"
        )
    file.with_name("old").replace(file)

    assert project.contents() == [PRIVATE]
    assert file.with_suffix(".format-7.backup") in files_with(machine, "quokka")
    project.ask("delete", lesson, "--yes")

    assert eventually(lambda: not files_with(machine, "quokka"))
