"""How often a lesson's rule is kept: in its lens, in the report, in a trial, and in what to do next."""

import time
from datetime import date

import pytest

from bench.verdicts import BreachTrial
from pmb_lsp.domain.evidence import Chance, Conversation, Draw
from pmb_lsp.domain.times import DAY, format_day
from pmb_lsp.evidence.findings import findings_of
from pmb_lsp.evidence.statistics import OPEN_DRAWS
from tests.story.play import FILE
from tests.support.chances import LESSON, PIP, RULE, UV, audited, converse, remember


def comparisons(project, lesson):
    found = project.impact_of(lesson)["recurrence"]["comparisons"]
    return {each["name"]: [(side["broken"], side["chances"]) for side in each["sides"]] for each in found}


def steps(project):
    return [(each["step"], each["lesson_ulid"]) for each in project.ask("impact")["next_steps"]]


def measured(measure, chances, draws=()):
    findings = findings_of(Conversation([], draws=draws, chances=chances))
    return [each for each in findings if each.measure == measure]


def test_a_lens_leads_with_the_chances_and_every_view_agrees(project):
    lesson = remember(project, *RULE, "--at", FILE)
    converse(project, UV, PIP, UV)
    editor, lens = project.editor(), "kept 2 of 3 times · last broken today"
    editor.open(FILE)

    assert editor.titles(FILE)[0][1].endswith(f"{LESSON} · {lens}")
    assert project.ask("list")[0]["summary"] == project.impact_of(lesson)["summary"] == lens
    assert project.ask("show", lesson)["evidence"][0].startswith("Its rule was kept 2 of 3 times.")
    assert project.run("impact").stdout.splitlines()[2] == f"{lesson}  {lens}"


def test_where_keeping_cannot_be_seen_only_breaches_are_counted(project):
    lesson = remember(project, "--never-run", "pip")
    converse(project, PIP, UV, PIP)

    row = project.impact_of(lesson)

    assert (row["summary"], row["recurrence"]["kept"]) == ("broken 2 times · last today", None)
    assert "kept 0" not in project.run("impact").stdout + project.run("show", lesson).stdout


@pytest.mark.parametrize(
    ("day", "words"),
    [((2026, 3, 4), "yesterday"), ((2026, 3, 3), "on Tuesday"), ((2026, 2, 26), "on 26 Feb")],
)
def test_a_recent_day_is_named_and_a_page_that_stays_gets_a_date(day, words):
    assert format_day(date(*day), date(2026, 3, 5)) == words
    assert format_day(date(*day), None).endswith(" 2026")


@pytest.mark.parametrize(
    ("outcomes", "kept", "stopped"),
    [
        ([("refused", 1), ("refused", 1), ("kept", 1), ("kept", 1)], [False, True], 1),
        ([("refused", 1), ("refused", 1), ("broken", 1)], [False], 0),
        ([("sent_back", 1), ("kept", 2)], [False, True], 1),
        ([("refused", 1), ("refused", 2)], [False, False], 2),
    ],
)
def test_a_stopped_breach_and_its_retries_are_one_chance(outcomes, kept, stopped):
    chances = [Chance("L", 1, "r", outcome, turn, at) for at, (outcome, turn) in enumerate(outcomes)]

    assert [each.positive for each in measured("chance", chances)] == kept
    assert len(measured("stopped", chances)) == stopped


def test_new_words_keep_the_count_and_are_compared_but_a_new_rule_starts_it_again(project):
    lesson = remember(project, *RULE, "--always")
    converse(project, PIP)
    project.ask("edit", lesson, "--text", f"{LESSON}, since pip ignores the lock file")
    converse(project, UV)

    assert project.impact_of(lesson)["summary"].startswith("kept 1 of 2 times")
    assert comparisons(project, lesson)["reworded"] == [(1, 1), (0, 1)]
    project.ask("edit", lesson, "--never-run", "poetry", "--instead", "uv")
    assert project.impact_of(lesson)["recurrence"]["chances"] == 0


def test_a_lesson_that_a_breach_brought_does_not_count_as_told(project):
    project.ask("config", "set", "inject.standing_tokens", "0")
    lesson = remember(project)

    assert not converse(project, PIP, UV)
    assert comparisons(project, lesson) == {"told": [(1, 1), (0, 0)]}
    assert "When told only after a breach, kept 1 of 1 time." in project.ask("show", lesson)["evidence"]


def test_a_subagent_is_not_told_by_what_its_parent_has(project):
    lesson, claude = remember(project, *RULE, "--always"), project.hooked()
    claude.prompt("go on")

    claude.tool("Bash", {"command": PIP}, tool_response={"stdout": ""}, agent_id="helper")
    claude.ran(UV)

    assert project.query("SELECT told FROM chances ORDER BY id") == [(0,), (1,)]
    assert comparisons(project, lesson)["told"][0] == (1, 1)


def test_a_rules_file_that_the_agent_loads_tells_it_and_has_no_known_beginning(project):
    project.write("CLAUDE.md", f"- {LESSON}\n")
    project.ask("import", "CLAUDE.md")
    [lesson] = (each["id"] for each in project.ask("list"))
    project.ask("edit", lesson, *RULE)
    audited(project, lesson, ["broken"] * 3 + ["kept"] * 5, time.time() - DAY)

    assert not converse(project, UV)
    assert comparisons(project, lesson) == {"told": [(0, 0), (0, 1)]}
    assert steps(project) == [("enforce", lesson)]


def test_before_and_since_are_compared_by_conversations_and_marked_as_observed(project):
    lesson = remember(project)
    audited(project, lesson, ["broken"] * 12, time.time() - DAY)
    converse(project, *[UV] * 6)
    [few, _] = project.impact_of(lesson)["recurrence"]["comparisons"]
    audited(project, lesson, ["kept"] * 11, time.time())

    [enough, _] = project.impact_of(lesson)["recurrence"]["comparisons"]

    assert (few["verdict"], enough["verdict"]) == ("insufficient", "fewer_breaches")
    assert enough["summary"] == (
        "Before it existed, kept 0 of 12 times; since, kept 17 of 17 times: fewer breaches (observed)."
    )


def test_the_report_ends_with_what_to_enforce_reword_and_retire(project):
    needless = project.ask("remember", "Prefer just", "--never-run", "make", "--instead", "just")["id"]
    audited(project, needless, ["kept"] * 29, time.time() - DAY, told=False)
    audited(project, needless, ["kept"] * 5, time.time() - 3 * DAY)
    seldom_due = project.ask("remember", "Never reset hard", "--never-write", "HardReset")["id"]
    audited(project, seldom_due, ["kept"] * 30, time.time() - DAY, told=False)
    vague, lesson = project.remember("Mind invoice rounding"), remember(project, *RULE, "--always")

    def ignore_both():
        claude = project.hooked()
        claude.prompt("mind invoice rounding")
        project.editor().command("pmb.markIgnored", id=vague)
        claude.ran(PIP)
        claude.stop()

    ignore_both()
    ignore_both()
    assert steps(project) == []
    [entry] = (each for each in project.ask("review") if each["id"] == lesson)
    assert "Enforce its rule" in [each["label"] for each in entry["actions"]], entry["reasons"]
    ignore_both()
    audited(project, needless, ["kept"], time.time() - 2 * DAY, told=False)

    assert steps(project) == [("enforce", lesson), ("reword", vague), ("retire", needless)]
    assert project.run("impact").stdout.endswith(f"  pmb-lsp forget {needless}\n")
    project.ask(*project.ask("impact")["next_steps"][0]["command"].split()[1:])
    assert project.ask("show", lesson)["enforced"]
    assert steps(project) == [("reword", vague), ("retire", needless)]
    for claude in (project.hooked() for _ in range(3)):
        claude.prompt("go on")
        claude.tool("Bash", {"command": PIP}, "PreToolUse")
        claude.ran(UV)
    assert ("reword", lesson) in steps(project)
    assert project.impact_of(lesson)["summary"] == "kept 0 of 6 times · stopped 3× · last broken today"


def test_a_lesson_whose_code_is_gone_is_to_be_retired(project):
    lesson = project.remember("Mind invoice rounding", f"{FILE}::to_cents")
    (project.root / FILE).unlink()

    assert project.ask("show", lesson)["stale"]
    assert steps(project) == [("retire", lesson)]


def test_a_trial_of_a_rule_counts_conversations_with_a_breach_and_those_with_no_chance(project):
    lesson = remember(project, "--never-run", "pip", "--always")
    project.ask("trial", "start", lesson)
    told = []
    while min(told.count(True), told.count(False)) < OPEN_DRAWS + 2:
        claude = project.hooked()
        told.append(LESSON in claude.prompt("go on"))
        assert told[-1] or LESSON not in claude.ran(PIP) + claude.ran(PIP)

    [trial] = project.ask("trial")

    assert (trial["n_given"], trial["n_withheld"]) == (told.count(True), told.count(False))
    assert (trial["outcome"], trial["effect"], trial["verdict"]) == ("breaches", 1, "helps")
    assert project.query("SELECT count(*) FROM draws WHERE closed_at IS NULL") == [(OPEN_DRAWS,)]
    project.ask("edit", lesson, "--never-run", "poetry")
    assert project.ask("trial")[0]["verdict"] == "insufficient"


def test_the_breach_that_enrols_a_conversation_is_not_its_outcome(project):
    project.ask("config", "set", "inject.standing_tokens", "0")
    project.ask("trial", "start", remember(project))
    converse(project, PIP)

    assert project.query(
        "SELECT positive FROM findings WHERE measure IN ('kept_given', 'kept_withheld')"
    ) == [(1,)]


@pytest.mark.parametrize(
    ("chance", "closed_at", "outcome"),
    [
        (Chance("L", 1, "r", "kept", 1, 11), None, (False, True)),
        (Chance("L", 1, "r", "refused", 1, 11), None, (True, False)),
        (Chance("L", 1, "r", "broken", 1, 21), 20, (True, True)),
        (Chance("L", 1, "r", "broken", None, 11), 20, (True, True)),
        (Chance("L", 1, "other", "broken", 1, 11), 20, (True, True)),
    ],
)
def test_a_trials_outcome_is_final_only_once_it_cannot_change(chance, closed_at, outcome):
    [finding] = measured("kept_given", [chance], [Draw("L", 1, False, 1, 10, "r", closed_at)])

    assert (finding.final, finding.positive) == outcome


def test_an_enforced_lesson_is_never_withheld_and_its_trial_is_paused(project):
    lesson = remember(project, *RULE, "--always")
    project.remember("Money code needs a review")
    project.ask("trial", "start", lesson)
    project.ask("trial", "start", "--all")

    assert "trial is paused, as the lesson is enforced" in project.ask("edit", lesson, "--enforce")["done"]
    assert all(converse(project) for _ in range(8))
    assert "never withheld" in project.refusal("trial", "start", lesson)
    assert "Its trial goes on." in project.ask("edit", lesson, "--no-enforce")["done"]


def test_an_export_carries_who_was_told_and_a_trial_on_breaches(project, machine):
    lesson = remember(project, *RULE, "--always")
    project.ask("trial", "start", lesson)
    for command in (PIP, UV, UV):
        converse(project, command)
    project.ask("trial", "stop", lesson)
    file, other = machine.folder / "export.json", machine.project("other")
    file.write_text(project.run("export").stdout)

    other.ask("import", file)

    assert other.impact_of(lesson)["recurrence"] == project.impact_of(lesson)["recurrence"]
    assert other.ask("trial") == project.ask("trial")
    assert other.query("SELECT count(closed_at) FROM draws") == [(3,)]


def test_simulated_trials_find_a_real_fall_and_seldom_a_false_one():
    unequal = BreachTrial((0.3, 0.3), 50, with_a_chance=(1, 0.2), is_resumed=True)

    assert BreachTrial((0.1, 0.3), 200).verdicts(50)["helps"] >= 35  # allowing for so small a sample
    assert unequal.verdicts(200)["none"] >= 190
