"""The evidence in words, the same wherever a lesson is shown. Only a trial is worded as a cause."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pmb_lsp.domain.evidence import Repeats
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import format_day, local_day
from pmb_lsp.evidence.record import Evidence, Trial, TrialArms
from pmb_lsp.evidence.recurrence import Difference, Group, Recurrence, group_of
from pmb_lsp.evidence.statistics import FALSE_ALARM_RATE, MIN_N, Tally
from pmb_lsp.evidence.totals import Totals

_SOURCES = {"person": "your mark", "rule": "its rule", "agent": "the agent's word", "inference": "inference"}
_UNSHOWN = "No agent has been shown"
_TRIED = {"helps": "helps (trial)", "hurts": "hurts (trial)"}
_IN_TRIAL = {"running": "on trial", "paused": "trial paused"}
OBSERVED = {"useful": "more passes (observed)", "harmful": "fewer passes (observed)"}
FOLLOW_STATUSES = {"USEFUL": "mostly followed", "DEAD": "mostly ignored"}
_FOLLOW_VERDICTS = {
    "helps": "Checks pass more often when it is followed than when it is ignored. That too is only observed.",
    "hurts": "Checks pass less often when it is followed than when it is ignored. That too is only observed.",
}
_TRIAL_VERDICTS = {
    "helps": "It helps.",
    "hurts": "It hurts.",
    "inconclusive": "The difference so far could be chance.",
    "insufficient": f"It needs at least {MIN_N} of each.",
}
_DIFFERENCES = {
    "fewer_breaches": "fewer breaches",
    "more_breaches": "more breaches",
    "inconclusive": "that could be chance",
    "insufficient": "too few to compare",
}


class Side(NamedTuple):
    label: str
    group: Group
    figures: str


class Comparison(NamedTuple):
    name: str
    without: Side
    with_it: Side
    difference: Difference
    remark: str  # that difference in words

    @property
    def sentence(self) -> str:
        sides = "; ".join(f"{each.label}, {each.figures}" for each in (self.without, self.with_it))
        return f"{sides[0].upper()}{sides[1:]}: {self.remark}."


def caveat(comparisons: int) -> str:
    expected = (
        f", so expect up to {comparisons * FALSE_ALARM_RATE:.2g} false verdicts among the "
        f"{count(comparisons, 'comparison')} with enough data"
    )
    return (
        "Outside a trial these are observations, and confounded: a lesson may surface on harder or easier "
        "work, it is often written just after a bad run, and an agent may report that it followed one once "
        "it has seen the result. "
        "Each conversation counts once in a verdict. Where there is no difference, each kind of verdict is "
        f"still given to at most 1 lesson in {1 / FALSE_ALARM_RATE:.0f}{expected if comparisons else ''}."
    )


def standing(evidence: Evidence) -> str | None:
    """The one label that goes with a lesson: a trial's verdict, else its state, else what was observed."""
    in_trial = _IN_TRIAL.get(evidence.trial.state) if evidence.trial else None
    return trial_standing(evidence) or in_trial or OBSERVED.get(evidence.verdict)


def trial_standing(evidence: Evidence) -> str | None:
    return _TRIED.get(evidence.trial_arms.verdict)


def summary(evidence: Evidence, today: date | None) -> str:
    """For a lens. It leads with a trial's verdict, and otherwise with what is known from the first day."""
    recurrence, label = evidence.recurrence or evidence.suggested, standing(evidence)
    if recurrence and recurrence.chances.n:
        parts = [kept_or_broken(recurrence, recurrence.chances)]
        parts += [f"stopped {recurrence.stopped:,}×"] if recurrence.stopped else []
        if recurrence.last_broken is not None:
            last = "last broken" if recurrence.can_be_seen_kept else "last"
            parts.append(f"{last} {format_day(local_day(recurrence.last_broken), today)}")
        parts += ["suggested rule"] if evidence.suggested else []
    else:
        parts = _showing_summary(evidence)
        is_used = evidence.current.follow_through.n or evidence.current.tally("shown").n
        label = label or (evidence.verdict if is_used else None)
    if evidence.repeats:
        parts.append(said_again(evidence.repeats))
    if label:
        parts.insert(0 if trial_standing(evidence) else len(parts), label)
    return " · ".join(parts)


def said_again(repeats: Repeats) -> str:
    return f"said again {repeats.n:,}×"


def times_repeated(repeats: Repeats) -> str:
    return f"{count(repeats.n, 'time')}, last {format_day(local_day(repeats.last_at), None)}"


def kept_or_broken(recurrence: Recurrence, chances: Tally) -> str:
    if not recurrence.can_be_seen_kept:
        return f"broken {count(chances.failed, 'time')}"
    return f"kept {chances.passed:,} of {count(chances.n, 'time')}" if chances.n else "no chance yet"


def explanation(evidence: Evidence) -> list[str]:
    """For a hover."""
    recurrence = evidence.recurrence
    lines = [*(_recurrence(recurrence) if recurrence else ()), *_use(evidence), *_observed(evidence)]
    if evidence.suggested:
        lines.insert(0, _suggested(evidence.suggested))
    if evidence.repeats:
        lines.insert(0, f"You had to say it again {times_repeated(evidence.repeats)}.")
    if trial := evidence.trial:
        verdict = f"Verdict: {tried}. " if (tried := trial_standing(evidence)) else ""
        result = trial_result(evidence.trial_arms)
        lines.insert(0, f"{verdict}Its randomised trial is {_state(trial)}. So far, {result}")
    if (edited := evidence.current.tally("edited")).n:
        lines.append(
            f"In the editor: checks passed after {edited.passed} of {count(edited.n, 'edit')} of its code. "
            "That is kept apart from agents' turns."
        )
    return lines


def is_bare_notice(line: str) -> bool:
    """The line of an explanation that says only that no agent was shown the lesson."""
    return line.startswith(_UNSHOWN) and ". " not in line


def comparisons(recurrence: Recurrence, before: Group | None = None) -> Iterator[Comparison]:
    def compared(name: str, *groups: tuple[str, Group]) -> Comparison:
        without, with_it = (
            Side(label, each, kept_or_broken(recurrence, each.chances)) for label, each in groups
        )
        difference = recurrence.difference(with_it.group, without.group)
        remark = _DIFFERENCES[difference] if recurrence.can_be_seen_kept else "only breaches can be seen"
        return Comparison(name, without, with_it, difference, f"{remark} (observed)")

    told, untold, earlier = recurrence.told, recurrence.untold, recurrence.told_earlier_words
    if before and before.chances.n:
        since = group_of(recurrence.totals, "chance").without(before)
        yield compared("existed", ("before it existed", before), ("since", since))
    if told.chances.n or untold.chances.n:
        yield compared("told", ("when not told", untold), ("when told", told))
    if earlier.chances.n:
        yield compared("reworded", ("with its earlier words", earlier), ("with these", told))


def trial_result(arms: TrialArms) -> str:
    given, withheld = arms.given, arms.withheld
    aside = " The count began again when the lesson was reworded." if arms.was_reworded else ""
    if arms.set_aside:
        aside += f" It leaves out {count(arms.set_aside, 'conversation')} with another rule or outcome."
    if not (given.n or withheld.n):
        return f"no conversation has counted.{aside}"
    if arms.outcome == "breaches":
        what, in_given, in_withheld = "a breach of its rule", given.failed, withheld.failed
    else:
        what, in_given, in_withheld = "a verified success", given.passed, withheld.passed
    return (
        f"{what} in {in_given} of {count(given.n, 'conversation')} that got it, and in "
        f"{in_withheld} of {withheld.n} that did not. {_TRIAL_VERDICTS[arms.verdict]}{aside}"
    )


def observed_difference(evidence: Evidence) -> str:
    """For an observed verdict: what was seen, what else may explain it, and what would tell."""
    how, work = ("more", "easier") if evidence.verdict == "useful" else ("less", "harder")
    if evidence.trial and evidence.trial.is_open:
        advice = f"Its trial is {_state(evidence.trial)}."
    elif evidence.can_be_tried:
        advice = "Start a trial to find out."
    else:
        advice = "A trial would tell, but only of a live lesson that is neither pinned nor enforced."
    return f"checks pass {how} often when it is shown, but it may just come up on {work} work. {advice}"


def _state(trial: Trial) -> str:
    return f"{trial.state}, as {trial.reason}" if trial.reason else trial.state


def _has_chances(evidence: Evidence) -> bool:
    return bool(evidence.suggested or (evidence.recurrence and evidence.recurrence.chances.n))


def _showing_summary(evidence: Evidence) -> list[str]:
    current = evidence.current
    marked, shown, caught = current.follow_through, current.tally("shown").n, current.tally("caught").n
    if marked.n:
        parts = [f"followed {marked.passed}/{marked.n}"]
    elif shown:
        parts = [f"shown {shown}×"]
    else:
        parts = ["reworded, not shown yet" if evidence.lifetime.tally("shown").n else "not shown yet"]
    return [*parts, f"caught {caught}×"] if caught else parts  # by a release that recorded no chances


def _recurrence(recurrence: Recurrence) -> Iterator[str]:
    if not recurrence.chances.n:
        seen = "No chance to keep its rule" if recurrence.can_be_seen_kept else "No breach of its rule"
        yield f"{seen} has been seen yet."
        return
    sentences = [f"Its rule was {kept_or_broken(recurrence, recurrence.chances)}."]
    if recurrence.last_broken is not None:
        sentences.append(f"It was last broken {format_day(local_day(recurrence.last_broken), None)}.")
    if recurrence.stopped:
        sentences.append(f"Enforcement stopped {count(recurrence.stopped, 'breach', 'breaches')}.")
    yield " ".join(sentences)
    yield from (each.sentence for each in comparisons(recurrence))
    if (reminded := recurrence.current.tally("reminded")).n:
        yield f"When told only after a breach, {kept_or_broken(recurrence, reminded)}."


def _suggested(recurrence: Recurrence) -> str:
    day = recurrence.last_broken and format_day(local_day(recurrence.last_broken), None)
    return (
        f"The rule that its words suggest was {kept_or_broken(recurrence, recurrence.chances)}"
        f"{f', and last broken {day}' if day else ''}. It is only counted until you accept it."
    )


def _use(evidence: Evidence) -> Iterator[str]:
    current = evidence.current
    shown, unseen = current.tally("shown").n, current.tally("marked_unseen")
    earlier = evidence.lifetime.tally("shown").n - shown
    own_mark = f"marked it {'followed' if unseen.passed else 'ignored'}."
    if shown:
        yield _showings(current) + (f" Before that, you {own_mark}" if unseen.n else "")
    else:
        unshown = f"{_UNSHOWN} {'these words' if earlier else 'it'} yet"
        ending = "." if _has_chances(evidence) else ", so there is no evidence either way."
        yield f"{unshown}. You {own_mark}" if unseen.n else unshown + ending
    if earlier:
        yield f"Earlier wordings were shown {count(earlier, 'time')}, which no longer counts."
    if (caught := current.tally("caught").n) and not _has_chances(evidence):
        yield f"Its rule caught {count(caught, 'line')} that agents wrote."
    if status := FOLLOW_STATUSES.get(evidence.follow_status):
        remedy = "to be enforced" if evidence.recurrence else "a checkable rule"
        advice = f" It may need other words, or {remedy}." if evidence.follow_status == "DEAD" else ""
        yield f"It is {status}.{advice}"


def _showings(totals: Totals) -> str:
    marked = totals.tally(*(f"by_{each}" for each in _SOURCES))
    sources = [f"{n} by {name}" for each, name in _SOURCES.items() if (n := totals.tally(f"by_{each}").n)]
    marks = f"followed {marked.passed}, ignored {marked.failed}"
    marks += f" ({', '.join(sources)})" if sources else ""
    marks += f", not applicable {n}" if (n := totals.tally("not_applicable").n) else ""
    return f"Shown to agents {count(totals.tally('shown').n, 'time')}: {marks}."


def _observed(evidence: Evidence) -> Iterator[str]:
    if not (evidence.current.tally("shown").n or evidence.current.follow_through.n):
        return
    with_it, baseline = evidence.current.tally("with"), evidence.project.tally("baseline")
    if with_it.n:
        yield f"With it, {_rate(with_it)}."
    if with_it.n and baseline.n:
        yield f"With no lesson, {_rate(baseline)}."
    if trial_standing(evidence):
        yield "Those rates are only observed. Go by the trial."
        return
    if observed := OBSERVED.get(evidence.verdict):
        yield f"{observed.capitalize()}: {observed_difference(evidence)}"
    else:
        yield f"Verdict: {evidence.verdict}. {_what_is_missing(with_it, baseline)}"
    if compared := _FOLLOW_VERDICTS.get(evidence.follow_verdict):
        yield compared


def _rate(tally: Tally) -> str:
    interval = "95% Wilson interval {:.0%} to {:.0%}".format(*tally.interval)
    return f"checks passed in {tally.passed} of {count(tally.n, 'conversation')} ({interval})"


def _what_is_missing(with_it: Tally, baseline: Tally) -> str:
    for tally, which in ((with_it, "this wording and a check"), (baseline, "no lesson to compare with")):
        if tally.n < MIN_N:
            return f"It needs at least {count(MIN_N - tally.n, 'more conversation')} with {which}."
    return "The difference so far could be chance. Even a large one takes dozens of conversations to show."
