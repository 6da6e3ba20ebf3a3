"""The evidence in words, the same wherever a lesson is shown. Only a trial is worded as a cause."""

from collections.abc import Iterator

from pmb_lsp.domain.text import count
from pmb_lsp.evidence.record import Evidence, Totals, Trial
from pmb_lsp.evidence.statistics import FALSE_ALARM_RATE, MIN_N, Tally

_SOURCES = {"person": "your mark", "rule": "its rule", "agent": "the agent's word", "inference": "inference"}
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


def caveat(comparisons: int) -> str:
    expected = (
        f", so expect up to {comparisons * FALSE_ALARM_RATE:.2g} false verdicts among the "
        f"{count(comparisons, 'comparison')} with enough data"
    )
    return (
        "Outside a trial these are observations, and confounded: a lesson may surface on harder or easier "
        "work than the baseline, and an agent may report that it followed one once it has seen the result. "
        "Each conversation counts once for a lesson. Where there is no difference, each kind of verdict is "
        f"still given to at most 1 lesson in {1 / FALSE_ALARM_RATE:.0f}{expected if comparisons else ''}."
    )


def standing(evidence: Evidence) -> str | None:
    """The one label that goes with a lesson: a trial's verdict, else its state, else what was observed."""
    in_trial = _IN_TRIAL.get(evidence.trial.state) if evidence.trial else None
    return trial_standing(evidence) or in_trial or OBSERVED.get(evidence.verdict)


def trial_standing(evidence: Evidence) -> str | None:
    return _TRIED.get(evidence.current.trial_verdict)


def summary(evidence: Evidence) -> str:
    """For a lens. It leads with a trial's verdict, and otherwise with what is known from the first day."""
    current = evidence.current
    marked, shown, caught = current.follow_through, current.tally("shown").n, current.tally("caught").n
    if marked.n:
        parts = [f"followed {marked.passed}/{marked.n}"]
    elif shown:
        parts = [f"shown {shown}×"]
    else:
        parts = ["reworded, not shown yet" if evidence.lifetime.tally("shown").n else "not shown yet"]
    if caught:
        parts.append(f"caught {caught}×")
    if tried := trial_standing(evidence):
        parts.insert(0, tried)
    elif label := standing(evidence) or (evidence.verdict if marked.n or shown else None):
        parts.append(label)
    return " · ".join(parts)


def explanation(evidence: Evidence) -> list[str]:
    """For a hover."""
    lines = [*_use(evidence), *_observed(evidence)]
    if trial := evidence.trial:
        verdict = f"Verdict: {tried}. " if (tried := trial_standing(evidence)) else ""
        result = trial_result(evidence.current, evidence.lifetime)
        lines.insert(0, f"{verdict}Its randomised trial is {_state(trial)}. So far, {result}")
    if (edited := evidence.current.tally("edited")).n:
        lines.append(
            f"In the editor: checks passed after {edited.passed} of {count(edited.n, 'edit')} of its code. "
            "That is kept apart from agents' turns."
        )
    return lines


def trial_result(current: Totals, lifetime: Totals) -> str:
    given, withheld = current.tally("given"), current.tally("withheld")
    was_reworded = lifetime.tally("given", "withheld").n > given.n + withheld.n
    anew = " The count began again when the lesson was reworded." if was_reworded else ""
    if not (given.n or withheld.n):
        return f"no conversation has counted.{anew}"
    return (
        f"a verified success in {given.passed} of {count(given.n, 'conversation')} that got it, and in "
        f"{withheld.passed} of {withheld.n} that did not. {_TRIAL_VERDICTS[current.trial_verdict]}{anew}"
    )


def observed_difference(evidence: Evidence) -> str:
    """For an observed verdict: what was seen, what else may explain it, and what would tell."""
    how, work = ("more", "easier") if evidence.verdict == "useful" else ("less", "harder")
    if evidence.trial and evidence.trial.is_open:
        advice = f"Its trial is {_state(evidence.trial)}."
    elif evidence.can_be_tried:
        advice = "Start a trial to find out."
    else:
        advice = "A trial would tell, but only of a live lesson that is not pinned."
    return f"checks pass {how} often when it is shown, but it may just come up on {work} work. {advice}"


def _state(trial: Trial) -> str:
    return f"{trial.state}, as {trial.reason}" if trial.reason else trial.state


def _use(evidence: Evidence) -> Iterator[str]:
    current = evidence.current
    shown, unseen = current.tally("shown").n, current.tally("marked_unseen")
    earlier = evidence.lifetime.tally("shown").n - shown
    own_mark = f"marked it {'followed' if unseen.passed else 'ignored'}."
    if shown:
        yield _showings(current) + (f" Before that, you {own_mark}" if unseen.n else "")
    else:
        unshown = f"No agent has been shown {'these words' if earlier else 'it'} yet"
        yield f"{unshown}. You {own_mark}" if unseen.n else f"{unshown}, so there is no evidence either way."
    if earlier:
        yield f"Earlier wordings were shown {count(earlier, 'time')}, which no longer counts."
    if caught := current.tally("caught").n:
        yield f"Its rule caught {count(caught, 'line')} that agents wrote."
    if status := FOLLOW_STATUSES.get(evidence.follow_status):
        advice = " It may need other words, or a checkable rule." if evidence.follow_status == "DEAD" else ""
        yield f"It is {status}.{advice}"


def _showings(totals: Totals) -> str:
    marked = totals.tally(*(f"by_{each}" for each in _SOURCES))
    sources = [f"{n} by {name}" for each, name in _SOURCES.items() if (n := totals.tally(f"by_{each}").n)]
    marks = f"followed {marked.passed}, ignored {marked.n - marked.passed}"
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
