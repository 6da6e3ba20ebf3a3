"""Every place that shows a lesson says the same of its evidence, and only a trial speaks of a cause."""

import html
import itertools
import re
import time

import pytest

from tests.editors.dashboard.served import Served, api_of
from tests.support.hooked import GREEN, RED

MONEY = "ledgerly/money.py"
LESSON = "Retry a failing upload until it goes through"
TASK = "make the failing upload retry until it goes through"
AS_A_CAUSE = re.compile(r"\b(harmful|useful|dead|helps|hurts)\b", re.IGNORECASE)


class Team:
    """A person and a hooked agent, on a direct line to the engine."""

    def __init__(self, project):
        self.project = project
        self.person, self.agent = api_of(project), api_of(project, "agent:claude-code")
        self._numbers = itertools.count()

    def remember(self, text=LESSON, anchor=f"{MONEY}::to_cents"):
        return self.person.memories.remember(text=text, anchor=anchor, scope="project", rule=None)["id"]

    def converse(self, prompt, *, passes, passes_untold=None):
        """Returns what the agent was told."""
        fields = {"agent": "claude-code", "conversation": f"c{next(self._numbers)}", "room": 9000}

        def tell(kind, **more):
            event = {"id": kind, "kind": kind, "at": time.time(), "cwd": str(self.project.root)}
            if injection := self.agent.lifecycle.observe(event=event | fields | more):
                self.agent.lifecycle.delivered(injection_id=injection["id"])
            return injection["text"] if injection else ""

        told = tell("prompt", prompt=prompt)
        passed = passes if "[lesson" in told or passes_untold is None else passes_untold
        tell("command", command="pytest", exit_code=int(not passed), output=GREEN if passed else RED)
        tell("stop")
        return told

    def try_until_it_hurts(self, lesson):
        self.person.evidence.set_trial(memory_id=lesson, running=True)
        for _ in range(100):
            self.converse(TASK, passes=False, passes_untold=True)
            if self.trial()["verdict"] == "hurts":
                return
        pytest.fail("the trial found nothing")

    def trial(self):
        [trial] = self.person.evidence.trials()
        return trial

    def shown(self, lesson):
        return self.person.browsing.show(memory_id=lesson)

    def lens(self):
        [annotation] = self.person.editor.annotations(path=MONEY)
        return annotation["summary"]

    def hover(self):
        editor = self.project.editor()
        editor.open(MONEY)
        return editor.hover(MONEY, 5, 6)

    def offered_in_review(self):
        return [action["label"] for entry in self.person.browsing.review() for action in entry["actions"]]

    def printed(self, *arguments):
        return self.project.printed(*arguments)


@pytest.fixture
def team(project):
    return Team(project)


def read(served, path):
    """A page's words, without its markup."""
    main = served.page(path).partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def test_a_mark_on_a_lesson_that_was_never_shown_is_no_showing(team):
    lesson = team.remember()
    team.person.evidence.mark_lesson(memory_id=lesson, followed=True)

    assert team.shown(lesson)["evidence"][0] == "No agent has been shown it yet. You marked it followed."

    team.converse(TASK, passes=True)
    team.person.evidence.mark_lesson(memory_id=lesson, followed=True)

    assert team.shown(lesson)["evidence"][0] == (
        "Shown to agents 1 time: followed 1, ignored 0 (1 by your mark). Before that, you marked it followed."
    )
    assert team.lens() == "followed 2/2 · insufficient"


def test_a_reworded_lesson_has_one_figure_everywhere(team, project):
    lesson, served = team.remember(), Served(project)
    for number in range(3):
        team.converse(TASK, passes=True)
        team.person.evidence.mark_lesson(memory_id=lesson, followed=not number)
    project.ask("edit", lesson, "--text", "Retry a failing upload three times")

    def everywhere():
        pages = (read(served, path) for path in ("lessons", f"memory?id={lesson}"))
        return [team.lens(), team.printed("impact"), *pages]

    assert all("reworded, not shown yet" in text and "1/3" not in text for text in everywhere())
    assert "Earlier wordings were shown 3 times" in " ".join(team.shown(lesson)["evidence"])

    team.converse("retry a failing upload three times", passes=True)
    team.person.evidence.mark_lesson(memory_id=lesson, followed=True)

    assert all("followed 1/1" in text for text in everywhere())


def test_a_trial_ends_with_its_lesson(team, project):
    lesson = team.remember()
    team.person.evidence.set_trial(memory_id=lesson, running=True)
    team.person.corrections.delete(memory_id=lesson)

    assert (team.trial()["running"], team.trial()["state"]) == (False, "ended")
    assert "Ended, as the lesson was erased" in team.printed("trial", "stop", lesson.lower())
    assert "unknown id" in project.refusal("trial", "start", lesson)
    assert "An erased lesson ended" in read(Served(project), "lessons")


@pytest.mark.parametrize(("change", "reason"), [("pin", "is pinned"), ("forget", "is forgotten")])
def test_a_trial_that_can_count_nothing_is_paused_and_goes_on_afterwards(team, project, change, reason):
    lesson, served = team.remember(), Served(project)
    team.person.evidence.set_trial(memory_id=lesson, running=True)
    project.ask(change, lesson)

    places = [team.printed("trial"), team.printed("impact"), team.printed("show", lesson)]
    for text in (*places, read(served, "lessons"), read(served, f"memory?id={lesson}")):
        assert re.search(f"[Pp]aused, as the lesson {reason}", " ".join(text.split())), text
    assert (team.trial()["running"], team.shown(lesson)["standing"]) == (False, "trial paused")
    assert "1 trial running" not in read(served, "")

    project.ask("undo", lesson)

    assert (team.trial()["state"], team.lens()) == ("running", "not shown yet · on trial")


def test_a_trial_is_paused_while_its_lessons_code_is_gone(team, project):
    lesson = team.remember()
    team.person.evidence.set_trial(memory_id=lesson, running=True)
    project.write(MONEY, "RATE = 1\n")

    assert team.shown(lesson)["standing"] == "trial paused"
    assert (team.trial()["reason"], team.lens()) == (
        "the lesson's code is gone",
        "not shown yet · trial paused",
    )


def test_a_trial_of_all_memory_is_paused_while_it_has_nothing_to_withhold(team):
    lesson = team.remember()
    assert team.person.evidence.set_trial(memory_id=None, running=True)["state"] == "running"

    team.person.corrections.pin(memory_id=lesson, pinned=True)

    assert team.trial()["state"] == "paused"


def test_stopping_a_trial_that_was_never_started_says_so(team):
    team.person.evidence.set_trial(memory_id=team.remember(), running=True)

    assert "was never started" in team.printed("trial", "stop", "--all")


@pytest.mark.parametrize(("passes", "verdict"), [(False, "harmful"), (True, "useful")])
def test_an_observed_difference_is_worded_as_one_and_a_trial_is_offered(team, project, passes, verdict):
    lesson, served = team.remember(), Served(project)
    for number in range(14):
        team.converse("Hello", passes=not passes)
        team.converse(TASK, passes=passes if number % 2 or number < 10 else not passes)
        team.person.evidence.mark_lesson(memory_id=lesson, followed=True)
    observed = f"{'more' if passes else 'fewer'} passes (observed)"

    showing_it = [
        team.lens(),
        team.hover(),
        *(team.printed(*words) for words in (["impact"], ["review"], ["list"], ["show", lesson])),
        *(read(served, path) for path in ("lessons", "review", "timeline", f"memory?id={lesson}")),
    ]

    for text in showing_it:
        assert observed in text.lower()
        assert not AS_A_CAUSE.search(text), text
    assert project.impact_of(lesson)["verdict"] == verdict
    assert f"pmb-lsp trial start {lesson}" in team.printed("impact")
    assert "Start a trial" in read(served, "lessons")
    assert ("Start a trial" in team.offered_in_review()) == (not passes)

    team.person.evidence.set_trial(memory_id=lesson, running=True)

    assert "Start a trial" not in [
        *team.offered_in_review(),
        *re.findall("Start a trial", read(served, "lessons")),
    ]
    assert team.shown(lesson)["standing"] == "on trial"
    assert "Pin" not in team.offered_in_review()  # that would pause the trial


def test_the_report_lists_every_live_lesson_with_enough_data_first(team):
    team.project.ask("config", "set", "inject.standing_tokens", "0")
    measured = team.remember()
    seen_once = team.remember("Stream yearly statements row by row", None)
    unseen = team.remember("Number invoices inside the transaction", None)
    team.person.corrections.forget(memory_id=team.remember("Keep a changelog", None))
    for number in range(25):
        team.converse("Hello", passes=number > 2)
        team.converse(TASK, passes=number > 1)
    team.converse("stream the yearly statements row by row", passes=False)

    impact, text = team.person.evidence.impact(window_days=30), team.printed("impact")

    assert [row["lesson_ulid"] for row in impact["lessons"]] == [measured, seen_once, unseen]
    assert (impact["signal_sufficiency"], impact["lessons"][1]["lift"]) == ("ok", -0.88)
    assert "No lesson has a verdict yet" in text
    assert text.index(measured) < text.index(seen_once) < text.index(unseen)
    assert re.findall(r"Signal|[-+]\d+ points", text) == ["+4 points"]
    assert re.findall(r"Signal|[-+]\d+ points", read(Served(team.project), "lessons")) == ["+4 points"]


def test_a_trial_that_found_harm_leads_wherever_its_lesson_is_shown(team, project, machine):
    lesson, served, tools = team.remember(), Served(project), project.agent()
    team.try_until_it_hurts(lesson)
    assert team.offered_in_review() == ["Reword", "Stop its trial", "Forget"]
    team.person.evidence.set_trial(memory_id=lesson, running=False)
    project.ask("export", "--format", "markdown", "--out", str(machine.folder / "vault"))
    [page] = [
        text for each in (machine.folder / "vault").rglob("*.md") if "evidence:" in (text := each.read_text())
    ]

    commands = (["impact"], ["review"], ["list"], ["show", lesson], ["recall", TASK], ["told"])
    paths = ("", "lessons", "review", "timeline", "recall?q=upload", f"memory?id={lesson}")
    places = [
        team.lens(),
        team.hover(),
        page,
        team.converse(TASK, passes=False),
        *(team.printed(*words) for words in commands),
        *(read(served, path) for path in paths),
        str(tools.call("recall", query=TASK)),
        str(tools.call("find_lessons", query=TASK)),
        str(tools.call("prepare", message=TASK)),
    ]

    for text in places:
        before, said, _ = text.partition("hurts (trial)")
        assert said, text
        assert not re.search(r"points|[Ss]hown (to agents )?\d|With it,|unverified", before), text
    assert team.offered_in_review() == ["Reword", "Forget"]


def test_the_underline_of_a_rule_says_that_its_lesson_hurts(team, project):
    lesson = team.remember()
    team.try_until_it_hurts(lesson)
    project.ask("edit", lesson, "--rule", "float($X)")
    team.converse(TASK, passes=True)  # the first of a trial on breaches, which has no verdict yet

    [violation] = team.person.editor.violations(path=MONEY)

    assert violation["standing"] == "hurts (trial)"


def test_rewording_a_lesson_says_that_its_trial_counts_anew(team, project):
    lesson = team.remember()
    team.try_until_it_hurts(lesson)

    project.ask("edit", lesson, "--text", "Retry a failing upload three times")

    assert team.shown(lesson)["standing"] == "on trial"
    assert "began again when the lesson was reworded" in team.trial()["summary"]


def test_an_agent_is_not_told_that_it_is_in_a_trial(team, project):
    team.person.evidence.set_trial(memory_id=team.remember(), running=True)

    found = project.agent().call("find_lessons", query=TASK)

    assert LESSON in str(found)
    assert "trial" not in str(found)
