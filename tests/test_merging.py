"""A merge loses nothing, and a guess hides nothing unsaid."""

import pytest

from tests.editors.dashboard.served import Served
from tests.story.play import FILE
from tests.support.agent import ToolError
from tests.test_duplicates import RESTATED, RULE, record_all


@pytest.fixture
def ruled(project):
    lesson = project.ask("remember", "No floats", "--at", FILE, "--rule", "float($X)")["id"]
    project.ask("pin", lesson)
    return lesson


def pin_and_rule(project, memory_id):
    memory = project.ask("show", memory_id)
    return memory["pinned"], memory["details"].get("rule")


def test_a_pin_and_a_rule_carry_over_and_go_back_with_an_undo(project, ruled):
    twin, had = project.remember("Floats are banned"), pin_and_rule(project, ruled)

    said = project.run("duplicates", "--merge", ruled, twin).stdout

    assert pin_and_rule(project, twin) == had == (True, {"pattern": "float($X)", "language": "python"})
    assert all(each in said for each in ("pin", "float($X)", "the whole project"))
    project.ask("undo", ruled)
    assert (pin_and_rule(project, twin), pin_and_rule(project, ruled)) == ((False, None), had)
    project.ask("undo", ruled)
    assert pin_and_rule(project, twin) == had


def test_a_rule_that_is_carried_over_reaches_the_shared_file(project, ruled):
    twin = project.remember("Floats are banned")
    file = project.root / project.ask("share", twin)["file"]

    project.ask("duplicates", "--merge", ruled, twin)
    assert "float($X)" in file.read_text()
    project.ask("restore", ruled)
    assert "float($X)" not in file.read_text()


def test_a_merge_that_would_drop_a_rule_is_refused(project, agent, ruled):
    other = project.ask("remember", "No prints", "--at", FILE, "--rule", "print($X)")["id"]
    fact = agent.record("Floats are banned", type="fact")

    for survivor in (other, fact):
        assert "float($X)" in project.refusal("duplicates", "--merge", ruled, survivor)
    assert len(project.contents()) == 3


@pytest.mark.parametrize("side", ["memory", "other"])
def test_a_pair_is_not_decided_once_a_side_has_been_reworded(semantic_project, side):
    project, served = semantic_project, Served(semantic_project)
    record_all(project.agent(), ["Exports time out after 30 seconds", "Exports time out after 60 seconds"])
    project.ask("warmup")
    [pair] = project.ask("duplicates")["pairs"]
    project.ask("edit", pair[side]["id"], "--text", "Invoices are signed")

    for action in pair["actions"]:
        if action["command"] != "pmb.forget" or action["argument"]["id"] == pair[side]["id"]:
            refusal = served.act(action["command"], action["argument"], status=409)
            assert "Invoices are signed" in refusal["message"]
    assert len(project.contents()) == 2


def test_a_guess_leaves_a_persons_lesson_alone_and_is_shown_in_review(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    first_mine = [
        project.remember("Large files are stored in S3."),
        agent.record("Big files are stored in S3."),
    ]
    first_theirs = [
        agent.record("Run the linter before you push."),
        project.remember("Run the linter before you push!"),
    ]
    kept, merged = record_all(agent, [RULE, RESTATED])
    project.ask("warmup")

    assert {each["id"] for each in project.ask("list")} == {*first_mine, *first_theirs, kept}
    assert project.ask("duplicates")["total"] == 2
    [entry] = (each for each in project.ask("review") if each["id"] == kept)
    assert RESTATED in entry["reasons"][0]
    assert entry["actions"][0]["argument"]["id"] == merged
    project.ask("confirm", kept)
    assert kept not in [each["id"] for each in project.ask("review")]


def test_a_person_who_writes_what_was_merged_away_keeps_their_words(semantic_project):
    project = semantic_project
    mine = project.remember("Log errors with the request id.")
    text = "Errors should be logged together with the request id."
    theirs = (agent := project.agent()).record(text)
    project.ask("warmup")
    agent.call("judge_duplicates", ulid=theirs, other=mine, same=True)

    assert project.remember(text) not in (mine, theirs)


def test_an_agent_cannot_merge_away_what_has_come_to_stand_for_a_persons_words(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    texts = ["Log errors with the request id.", "Errors should be logged together with the request id."]
    older, newer = record_all(agent, texts)
    mine = project.remember("Say which call went wrong")
    project.ask("warmup")
    assert agent.call("judge_duplicates")["pairs"]

    project.ask("duplicates", "--merge", mine, newer)

    assert agent.call("judge_duplicates")["pairs"] == []
    with pytest.raises(ToolError, match="only a person"):
        agent.call("judge_duplicates", ulid=newer, other=older, same=True)
