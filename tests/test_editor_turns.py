"""A person's edits, and the runs that judge them, as an editor reports both."""

import time

import pytest

from tests.story.play import FILE, LINE
from tests.support.hooked import GREEN, RED

BROKEN = ("float(amount)", "float(amount[1:])")
MENDED = BROKEN[::-1]
OTHER_FUNCTION = ("def format_cents(", "def format_cents(  # for people\n    ")


class Person:
    """Each action returns once the engine has heard of it."""

    def __init__(self, project):
        self.project = project
        self.lesson = project.remember("Mind invoice rounding", f"{FILE}::to_cents")
        self.editor = project.editor()
        self.text = (project.root / FILE).read_text()
        self.editor.open(FILE)
        self.editor.lenses(FILE)

    def types(self, old, new):
        assert old in self.text
        self.text = self.text.replace(old, new, 1)
        self.editor.type(FILE, self.text, (0, 0), (10_000, 0))
        self.editor.lenses(FILE)

    def saves(self, *change):
        if change:
            self.types(*change)
        self.project.write(FILE, self.text)
        self.tells_of_a_save()

    def tells_of_a_save(self):
        self.editor.notify("textDocument/didSave", {"textDocument": {"uri": self.editor.uri(FILE)}})

    def reloads(self):
        self.types(self.text, (self.project.root / FILE).read_text())

    def ran(self, output, command="pytest", began=None):
        report = {
            "command": command,
            "cwd": str(self.project.root),
            "exitCode": int(output == RED),
            "output": output,
            "seconds": time.time() - began if began else 0,
        }
        self.editor.notify("pmb/commandFinished", report)
        self.editor.lenses(FILE)

    def restarts_the_engine(self):
        self.project.run("stop")
        self.editor.lenses(FILE)

    def record(self, lesson=None):
        """How many edits of the lesson's code passed, and of how many."""
        rows = self.project.ask("impact")["lessons"]
        row = next((each for each in rows if each["lesson_ulid"] == (lesson or self.lesson)), None)
        edits = row["n_editor_turns"] if row else 0
        return (round(row["editor_success_rate"] * edits) if edits else 0, edits)


@pytest.fixture
def person(project):
    return Person(project)


def test_breaking_a_function_and_putting_the_committed_text_back_is_a_failure_and_a_pass(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.saves(*MENDED)
    person.ran(GREEN)

    assert "checks passed after 1 of 2 edits" in person.editor.hover(FILE, LINE, 6)
    assert person.project.ask("impact")["n_outcome_turns"] == 0


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_mend_that_is_typed_during_the_failing_run_is_not_blamed_for_it(person, is_saved):
    person.saves(*BROKEN)
    began = time.time()
    time.sleep(1)  # the tests are running
    (person.saves if is_saved else person.types)(*MENDED)
    person.ran(RED, began=began)
    assert person.record() == (0, 1)

    person.saves()
    person.ran(GREEN)
    assert person.record() == (1, 2)


def test_a_slow_run_judges_the_edit_that_it_began_with(person):
    person.saves(*BROKEN)
    person.ran("All checks passed!", "ruff check")
    began = time.time()
    time.sleep(1)  # the tests are running
    person.saves(*MENDED)
    person.ran("All checks passed!", "ruff check")
    person.ran(RED, began=began)

    assert person.record() == (1, 2)


@pytest.mark.parametrize(
    "first", [("All checks passed!", "ruff check"), (GREEN, "pytest tests/test_other.py")], ids=str
)
def test_the_first_check_does_not_decide_alone(person, first):
    person.saves(*BROKEN)
    person.ran(*first)
    person.ran(RED, "pytest tests/test_money.py")
    person.ran(*first)

    assert person.record() == (0, 1)


def test_the_last_run_of_a_check_decides(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.ran(GREEN)

    assert person.record() == (1, 1)


def test_a_run_does_not_judge_what_is_unsaved(person):
    person.types(*BROKEN)
    person.ran(GREEN)
    assert person.record() == (0, 0)

    person.saves()
    person.ran(RED)
    assert person.record() == (0, 1)


def test_an_edit_that_passed_its_tests_is_not_blamed_for_the_next_one(person):
    other = person.project.remember("Cents have two digits", f"{FILE}::format_cents")
    person.saves("float(", "Decimal(")
    person.ran(GREEN)
    person.saves(*OTHER_FUNCTION)
    person.ran(RED)

    assert (person.record(), person.record(other)) == ((1, 1), (0, 1))


def test_an_edit_is_still_judged_after_other_code_has_been_edited(person):
    person.saves(*BROKEN)
    person.ran(GREEN, "pytest tests/test_other.py")
    person.saves(*OTHER_FUNCTION)
    person.ran(RED)
    assert person.record() == (0, 1)

    person.saves("# for people", "# for readers")
    person.ran(GREEN)
    assert person.record() == (1, 1)


def test_a_pass_without_the_edit_does_not_clear_its_failure(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.project.write(FILE, "")
    person.ran(GREEN)

    assert person.record() == (0, 1)


def test_taking_an_edit_back_with_git_is_an_edit(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.project.git("checkout", FILE)
    person.reloads()
    person.ran(GREEN)

    assert person.record() == (1, 2)


def test_what_an_agent_writes_through_the_editor_is_the_agents(person):
    claude = person.project.hooked()
    claude.prompt("hello there")
    person.saves(*BROKEN)
    claude.tool("Edit", {"file_path": str(person.project.root / FILE)})
    person.ran(RED)
    claude.stop()

    assert person.record() == (0, 0)
    assert person.project.ask("impact")["n_outcome_turns"] == 1


def test_a_persons_run_beside_a_working_agent_is_not_the_agents(person):
    claude = person.project.hooked()
    claude.prompt("hello there")
    claude.tests(passed=True)
    person.saves(*BROKEN)
    person.ran(RED)
    claude.stop()

    assert person.record() == (0, 1)
    assert person.project.ask("impact")["baseline_success_rate"] == 1


def test_what_git_checks_out_is_no_edit(project):
    project.git("switch", "-qc", "broken")
    project.write(FILE, (project.root / FILE).read_text().replace(*BROKEN))
    project.git("commit", "-qam", "Break it")
    person = Person(project)

    project.git("switch", "-q", "-")
    person.reloads()
    person.ran(GREEN)
    assert person.record() == (0, 0)

    person.saves(*BROKEN)
    project.git("commit", "-qam", "Break it here too")
    person.ran(RED)
    assert person.record() == (0, 1)


def test_after_an_agent_is_interrupted_a_persons_edits_and_runs_are_their_own(person):
    claude = person.project.hooked()
    claude.prompt("fix invoice rounding")
    claude.read(FILE)

    person.ran(GREEN)
    person.saves(*BROKEN)
    person.ran(RED)
    person.saves(*MENDED)
    person.ran(GREEN)
    person.ran(GREEN)

    assert "checks passed after 1 of 2 edits" in person.editor.hover(FILE, LINE, 6)
    assert person.project.ask("impact")["n_outcome_turns"] == 0


@pytest.mark.parametrize("is_the_agents", [False, True])
def test_a_save_that_overtakes_its_keystrokes_is_the_persons_unless_a_hook_claims_it(person, is_the_agents):
    claude = person.project.hooked()
    claude.prompt("hello there")

    if is_the_agents:
        claude.edit(FILE, *BROKEN)
    else:
        person.project.write(FILE, person.text.replace(*BROKEN))
    person.reloads()
    person.tells_of_a_save()
    person.ran(RED)

    assert person.record() == (0, 0 if is_the_agents else 1)


def test_an_agent_that_only_seemed_interrupted_keeps_its_turn_and_its_run(person):
    claude = person.project.hooked()
    claude.prompt("hello there")

    person.project.write(FILE, person.text.replace(*BROKEN))
    person.reloads()
    person.ran(RED)
    claude.ran("sed -i -f break.sed ledgerly/money.py; pytest", RED, 1)
    claude.stop()

    assert person.record() == (0, 0)
    assert person.project.ask("impact")["n_outcome_turns"] == 1


def test_a_run_after_an_agents_turn_does_not_judge_an_edit_from_before_it(person):
    person.saves("float(", "Decimal(")
    person.ran(GREEN)
    claude = person.project.hooked()
    claude.prompt("hello there")
    claude.edit(FILE, *OTHER_FUNCTION)
    claude.stop()

    person.reloads()
    person.ran(RED)

    assert person.record() == (1, 1)


@pytest.mark.parametrize("first", [("All checks passed!", "ruff check"), (GREEN, "pytest")], ids=str)
def test_runs_after_a_restart_still_judge_an_edit(person, first):
    person.saves(*BROKEN)
    person.ran(*first)
    person.restarts_the_engine()
    person.ran(RED)
    person.ran(RED)
    assert "checks passed after 0 of 1 edit" in person.editor.hover(FILE, LINE, 6)

    person.saves(*MENDED)
    person.ran(GREEN)
    assert person.record() == (1, 2)


def test_a_failure_from_before_a_restart_stands_until_its_own_check_passes(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.restarts_the_engine()
    person.ran("All checks passed!", "ruff check")
    assert person.record() == (0, 1)

    person.ran(GREEN)
    assert person.record() == (1, 1)


def test_an_edit_that_was_undone_while_the_engine_was_stopped_keeps_its_failure(person):
    person.saves(*BROKEN)
    person.ran(RED)
    person.project.run("stop")
    person.project.git("checkout", FILE)
    person.ran(GREEN)

    assert person.record() == (0, 1)


def test_an_agents_prompt_ends_an_edit_for_the_next_engine_too(person):
    person.saves(*BROKEN)
    person.ran(RED)
    claude = person.project.hooked()
    claude.prompt("hello there")
    claude.stop()
    person.restarts_the_engine()
    person.ran(GREEN)

    assert person.record() == (0, 1)
