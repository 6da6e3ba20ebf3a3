"""The evidence in words, the same in every editor and in the terminal. Only a trial is worded as a cause."""

from collections.abc import Iterator

from pmb_lsp.domain.text import count
from pmb_lsp.earned.evidence import Evidence, Totals
from pmb_lsp.earned.statistics import FALSE_ALARM_RATE, MIN_N, Tally

_SOURCES = {"person": "your mark", "rule": "its rule", "agent": "the agent's word", "inference": "inference"}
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


def summary(evidence: Evidence) -> str:
    """For a lens. It leads with what is known from the first day."""
    life, tried = evidence.lifetime, evidence.current.trial_verdict
    marked, shown, caught = life.follow_through, life.tally("shown").n, life.tally("caught").n
    parts = [f"followed {marked.passed}/{marked.n}" if marked.n else f"shown {shown}×"]
    if not (marked.n or shown):
        parts = ["not shown yet"]
    if caught:
        parts.append(f"caught {caught}×")
    if tried in ("helps", "hurts"):
        parts.append(f"{tried} (trial)")
    elif evidence.on_trial:
        parts.append("on trial")
    elif marked.n or shown:
        parts.append(evidence.verdict)
    return " · ".join(parts)


def explanation(evidence: Evidence) -> list[str]:
    """For a hover."""
    lines = [*_use(evidence), *_observed(evidence)] or [
        "No agent has been shown it yet, so there is no evidence either way."
    ]
    if evidence.on_trial or evidence.current.tally("given", "withheld").n:
        lines.append(f"Randomised trial: {trial_result(evidence.current)}")
    if (edited := evidence.current.tally("edited")).n:
        lines.append(
            f"In the editor: checks passed after {edited.passed} of {count(edited.n, 'edit')} of its code. "
            "That is kept apart from agents' turns."
        )
    return lines


def trial_result(totals: Totals) -> str:
    given, withheld = totals.tally("given"), totals.tally("withheld")
    return (
        f"a verified success in {given.passed} of {count(given.n, 'conversation')} that got it, and in "
        f"{withheld.passed} of {withheld.n} that did not. {_TRIAL_VERDICTS[totals.trial_verdict]}"
    )


def _use(evidence: Evidence) -> Iterator[str]:
    life = evidence.lifetime
    marked, shown, inapplicable = life.follow_through, life.tally("shown").n, life.tally("not_applicable").n
    if shown or marked.n:
        sources = [f"{n} by {name}" for each, name in _SOURCES.items() if (n := life.tally(f"by_{each}").n)]
        yield (
            f"Shown to agents {count(shown, 'time')}: "
            f"followed {marked.passed}, ignored {marked.n - marked.passed}"
            + (f" ({', '.join(sources)})" if sources else "")
            + (f", not applicable {inapplicable}." if inapplicable else ".")
        )
    if caught := life.tally("caught").n:
        yield f"Its rule caught {count(caught, 'line')} that agents wrote."
    if evidence.follow_status == "USEFUL":
        yield "Follow status: USEFUL, as it is mostly followed."
    if evidence.follow_status == "DEAD":
        yield "Follow status: DEAD, as it is mostly ignored. It may need other words, or a checkable rule."


def _observed(evidence: Evidence) -> Iterator[str]:
    if not (evidence.lifetime.tally("shown").n or evidence.lifetime.follow_through.n):
        return
    with_it, baseline = evidence.current.tally("with"), evidence.project.tally("baseline")
    if with_it.n:
        yield f"With it, {_rate(with_it)}."
    if with_it.n and baseline.n:
        yield f"With no lesson, {_rate(baseline)}."
    yield f"Verdict: {evidence.verdict}. {_reason(evidence, with_it, baseline)}"
    if compared := _FOLLOW_VERDICTS.get(evidence.follow_verdict):
        yield compared


def _rate(tally: Tally) -> str:
    low, high = tally.interval
    return (
        f"checks passed in {tally.passed} of {count(tally.n, 'conversation')} "
        f"(95% Wilson interval {low:.0%} to {high:.0%})"
    )


def _reason(evidence: Evidence, with_it: Tally, baseline: Tally) -> str:
    if with_it.n < MIN_N:
        missing = count(MIN_N - with_it.n, "more conversation")
        return f"It needs at least {missing} with this wording and a check."
    if baseline.n < MIN_N:
        missing = count(MIN_N - baseline.n, "more conversation")
        return f"It needs at least {missing} with no lesson to compare with."
    if evidence.verdict == "unverified":
        return (
            "The difference so far could be chance. Even a large one takes dozens of conversations to show."
        )
    more_or_less = "more" if evidence.verdict == "useful" else "less"
    return f"Checks pass {more_or_less} often when it is shown. That is observed; only a trial shows a cause."
