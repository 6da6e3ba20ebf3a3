"""Whether a lesson was followed, by what the turn wrote."""

import os

import pytest

from tests.story.play import FILE
from tests.support.hooked import surface_id
from tests.support.machine import eventually

LESSON = "Never print in money code; log instead"
TASK = "add a print or a log to the money code"
BODY = "    return int("


@pytest.fixture
def lesson(project):
    return project.ask("remember", LESSON, "--at", f"{FILE}::to_cents", "--rule", "print($$$)")["id"]


def follow(project):
    [told] = project.ask("told")[-1]["lessons"]
    return told["follow"], told["follow_source"]


def followed_ignored_and_caught(project, lesson):
    row = project.impact_of(lesson)
    return row["times_followed"], row["times_ignored"], row["violations_caught"]


def test_a_diff_that_breaks_a_rule_is_reported_at_once_and_outranks_the_agents_word(project, lesson):
    claude = project.hooked()
    shown = surface_id(claude.prompt(TASK))

    assert f"your edit breaks it at {FILE}:7" in claude.edit(FILE, BODY, f"    print('log money')\n{BODY}")
    assert claude.edit(FILE, "from decimal", "import os\nfrom decimal") == ""
    project.agent().call("mark_lesson_followed", surface_id=shown)
    project.git("commit", "-qam", LESSON)
    claude.stop()

    assert follow(project) == ("ignored", "rule")
    assert followed_ignored_and_caught(project, lesson) == (0, 1, 1)
    project.editor().command("pmb.markFollowed", id=lesson)
    assert follow(project) == ("followed", "person")


def test_a_breach_that_is_mended_within_the_turn_is_caught_and_followed(project, lesson):
    claude = project.hooked()
    claude.prompt(TASK)

    claude.edit(FILE, BODY, f"    print(amount)\n{BODY}")
    claude.edit(FILE, "print(", "log(")
    claude.stop()

    assert followed_ignored_and_caught(project, lesson) == (1, 0, 1)
    assert project.impact_of(lesson)["summary"] == "kept 1 of 2 times · last broken today"


@pytest.mark.parametrize("git", [True, False])
def test_a_breach_from_before_the_turn_is_not_the_agents(machine, git):
    project = machine.project(git=git)
    project.write(FILE, (project.root / FILE).read_text().replace(BODY, f"    print(amount)\n{BODY}"))
    project.ask("remember", LESSON, "--at", f"{FILE}::to_cents", "--rule", "print($$$)")
    claude = project.hooked()
    claude.prompt(TASK)

    assert claude.edit(FILE, BODY, f"    pass\n{BODY}") == ""
    claude.stop()

    assert follow(project) == (None, None)


@pytest.mark.usefixtures("lesson")
def test_a_turn_that_works_elsewhere_makes_it_not_applicable(project):
    claude = project.hooked()
    claude.prompt(TASK)

    claude.edit("notes.py", "", "print('money')\n")
    claude.stop()

    assert follow(project) == ("not_applicable", "inference")


@pytest.mark.usefixtures("lesson")
@pytest.mark.parametrize("cause", ["another conversation", "a switch of branch"])
def test_code_that_the_turn_did_not_write_is_not_held_against_it(project, cause):
    project.git("switch", "-qc", "noisy")
    project.write(FILE, (project.root / FILE).read_text().replace(BODY, f"    print(amount)\n{BODY}"))
    project.git("commit", "-qam", "Print")
    project.git("switch", "-q", "-")
    claude, other = project.hooked(), project.hooked()
    claude.prompt(TASK)

    if cause == "another conversation":
        other.prompt("hello there")
        other.edit(FILE, BODY, f"    print(amount)\n{BODY}")
    else:
        project.git("switch", "-q", "noisy")
    claude.stop()

    assert follow(project) == (None, None)


@pytest.mark.parametrize("committed", [True, False])
def test_a_file_that_is_renamed_brings_its_old_breaches_along(project, committed):
    project.write(FILE, (project.root / FILE).read_text().replace(BODY, f"    print(amount)\n{BODY}"))
    if committed:
        project.git("commit", "-qam", "Print")
    project.ask("remember", LESSON, "--rule", "print($$$)")
    claude, renamed = project.hooked(), "ledgerly/cents.py"
    claude.prompt(TASK)
    claude.read(FILE)

    project.git("mv", FILE, renamed)

    assert claude.edit(renamed, BODY, f"    pass\n{BODY}") == ""
    assert f"breaks it at {renamed}:9," in claude.edit(renamed, BODY, f"    print('new')\n{BODY}")


def test_the_old_breaches_of_a_file_that_git_ignores_are_not_the_agents(project):
    project.write(".gitignore", "local.py\n")
    project.write("local.py", "print('old')\nlimit = 1\n")
    project.ask("remember", LESSON, "--rule", "print($$$)")
    claude = project.hooked()
    claude.prompt(TASK)

    assert claude.edit("local.py", "limit = 1", "limit = 2") == ""


def test_an_agent_with_mcp_alone_is_judged_and_review_offers_what_to_do(project, lesson):
    agent, editor, original = project.agent(), project.editor(), (project.root / FILE).read_text()
    for number in range(2):
        agent.call("prepare", message=TASK)
        project.write(FILE, original.replace(BODY, f"    print({number})\n{BODY}"))
    agent.close()

    [entry] = eventually(lambda: project.ask("review"))

    assert (entry["status"], project.impact_of(lesson)["follow_status"]) == ("dead", "DEAD")
    assert [each["label"] for each in entry["actions"]] == ["Enforce its rule", "Reword", "Forget"]
    assert "2 by its rule" in " ".join(editor.command("pmb.show", id=lesson)["evidence"])
    project.ask("edit", lesson, "--text", "Use the logger in money code")
    assert project.ask("review") == []


def test_review_offers_to_pin_a_useful_lesson(project):
    project.remember("Always run `make lint`.")
    for _ in range(2):
        claude = project.hooked()
        claude.prompt("run make lint")
        claude.ran("make lint")
        claude.stop()

    [entry] = project.ask("review")
    pin = entry["actions"][0]
    project.editor().command(pin["command"], **pin["argument"])

    followed, suggested = entry["reasons"]
    assert (followed, project.ask("list")[0]["pinned"]) == ("mostly followed: 2 of 2 times. Pin it?", True)
    assert [each["reasons"] for each in project.ask("review")] == [[suggested]]


@pytest.mark.usefixtures("lesson")
def test_reading_a_turns_changes_runs_no_filter_of_the_repository(project):
    project.write(".gitattributes", "*.py filter=own\n")
    project.git("add", ".")
    project.git("config", "filter.own.clean", "touch ran; cat")
    # A file as new as the index is compared by its content.
    os.utime(project.root / ".git" / "index", (0, (project.root / FILE).stat().st_mtime - 5))
    claude = project.hooked()

    claude.prompt(TASK)
    assert "breaks it" in claude.edit(FILE, BODY, f"    print(amount)\n{BODY}")

    assert not (project.root / "ran").exists()


def test_work_after_a_refused_stop_is_still_the_same_turn(project, lesson):
    claude = project.hooked()
    claude.prompt(TASK)
    claude.edit(FILE, BODY, f"    log(amount)\n{BODY}")
    claude.stop()

    assert "your edit breaks it" in claude.edit(FILE, "log(", "print(")
    claude.tests(passed=True)
    claude.event("Stop", stop_hook_active=True)

    assert followed_ignored_and_caught(project, lesson) == (0, 1, 1)
    assert project.ask("impact")["n_outcome_turns"] == 1


def test_nobody_is_judged_by_anothers_line_or_by_a_lesson_that_came_too_late(project, lesson):
    first, second, late = project.hooked(), project.hooked(), project.hooked()
    first.prompt(TASK)
    second.prompt(TASK)
    first.edit(FILE, BODY, f"    print(amount)\n{BODY}")
    first.stop()

    assert second.edit(FILE, "import Decimal", "import Decimal, Context") == ""
    second.stop()
    project.git("checkout", FILE)
    late.prompt("hello there")
    assert LESSON in late.edit(FILE, BODY, f"    pass\n{BODY}")
    late.stop()

    assert followed_ignored_and_caught(project, lesson) == (0, 1, 1)
