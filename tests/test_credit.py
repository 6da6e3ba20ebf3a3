"""Whose words a corrected memory has."""

from tests.editors.dashboard.served import Served
from tests.story.play import FILE, LINE

CORRECTED = "Parse money with Decimal"


def test_agents_hovers_and_pages_name_who_corrected_a_lesson(project, agent):
    lesson = agent.record("Parse money with float", anchor=f"{FILE}::to_cents")
    project.ask("edit", lesson, "--text", CORRECTED)
    project.ask("pin", lesson)
    editor = project.editor()
    editor.open(FILE)

    [note] = agent.call("prepare", message=CORRECTED)["lessons"]
    [found] = agent.call("recall", query=CORRECTED)["results"]
    assert (note["author"], note["corrected_by"]) == ("agent:test-agent", "person")
    assert found["metadata"]["corrected_by"] == "person"
    assert "the agent test-agent, corrected by a person" in project.hooked().prompt(CORRECTED)
    assert "corrected by a person" in editor.hover(FILE, LINE, 6)
    assert "corrected by person" in project.run("show", lesson).stdout
    assert "corrected by you" in Served(project).page(f"memory?id={lesson}")


def test_the_credit_follows_the_words(project, agent):
    theirs, mine = agent.record("Deploy on Fridays"), project.remember("Round down")

    assert project.ask("pin", theirs)["corrected_by"] is None
    assert project.ask("edit", mine, "--text", "Round up")["corrected_by"] is None
    assert project.ask("edit", theirs, "--text", "Deploy on Mondays")["corrected_by"] == "person"
    assert project.ask("undo", theirs)["corrected_by"] is None
    assert project.ask("undo", theirs)["corrected_by"] == "person"
    project.ask("edit", theirs, "--scope", "user")
    assert project.ask("show", theirs)["corrected_by"] == "person"
