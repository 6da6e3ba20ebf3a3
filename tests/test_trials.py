"""Randomised trials. The coin is seeded, and each test goes on until it has seen both sides."""

import pytest

from tests.story.play import FILE

LESSON = "Never print in money code"
TASK = "add a print to the money code"


def conversation_where(project, *, withheld):
    for _ in range(40):
        claude = project.hooked()
        if (LESSON not in claude.prompt(TASK)) == withheld:
            return claude
        claude.stop()
    pytest.fail("the coin always fell one way")


def test_without_a_trial_nothing_is_drawn(project):
    project.remember(LESSON)

    assert LESSON in project.hooked().prompt(TASK)
    assert (project.ask("trial"), project.query("SELECT * FROM draws")) == ([], [])


@pytest.mark.parametrize("whole", [False, True])
def test_a_draw_holds_on_every_automatic_path_and_spares_a_pinned_lesson(project, whole):
    lesson = project.ask("remember", LESSON, "--at", FILE, "--rule", "print($$$)")["id"]
    pinned = project.remember("Money code needs a review")
    project.ask("pin", pinned)
    project.ask("trial", "start", "--all" if whole else lesson)
    claude, tools = conversation_where(project, withheld=True), project.agent("claude-code")

    volunteered = [
        claude.read(FILE),
        claude.edit(FILE, "    return int(", "    print(1)\n    return int("),
        claude.start("compact"),
        claude.prompt(TASK),
        *(
            tools.call(name, **given)
            for name, given in [("prepare", {"message": TASK}), ("session_brief", {})]
        ),
        tools.call("project_overview"),
    ]

    assert LESSON not in str(volunteered)
    assert "needs a review" in volunteered[2]
    assert LESSON in str(tools.call("recall", query=TASK))
    assert project.query(f"SELECT withheld, probability FROM draws WHERE conversation = '{claude.id}'") == [
        (1, 0.5)
    ]


def test_a_trial_is_analysed_by_assignment_and_no_check_is_no_success(project):
    lesson = project.remember(LESSON)
    project.editor().command("pmb.trial", id=lesson, on=True)
    given = []
    while min(given.count(True), given.count(False)) < 12:
        claude = project.hooked()
        given.append(LESSON in claude.prompt(TASK))
        if given[-1]:
            claude.tests(passed=True)
        claude.stop()

    trial = project.ask("trial", "stop", lesson)

    assert (trial["n_given"], trial["n_withheld"]) == (given.count(True), given.count(False))
    assert (trial["effect"], trial["verdict"], trial["running"]) == (1, "helps", False)
    assert project.impact_of(lesson)["summary"].startswith("helps (trial)")
    assert "stopped · helps" in project.run("impact").stdout
    assert all(LESSON in project.hooked().prompt(TASK) for _ in range(6))


def test_only_a_person_starts_a_trial_and_never_of_a_pinned_lesson(project):
    lesson = project.remember(LESSON)

    assert "only a person" in project.refusal("trial", "start", lesson, env={"CLAUDECODE": "1"})
    assert "ID|--all" in project.refusal("trial", "start")
    project.ask("pin", lesson)
    assert "never withheld" in project.refusal("trial", "start", lesson)
