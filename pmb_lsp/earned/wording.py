"""The evidence in words, the same in every editor and in the terminal."""

from pmb_lsp.domain.text import count
from pmb_lsp.earned.evidence import Evidence
from pmb_lsp.earned.statistics import MIN_N, Tally

CAVEAT = (
    "These are observations, not causes: a lesson may surface on harder or easier work than the baseline, "
    "and agents report their own follow-through. Each conversation counts once for a lesson. "
    "Of lessons with no effect, up to 1 in 20 may still get a verdict."
)


def summary(evidence: Evidence) -> str:
    if marked := evidence.followed + evidence.ignored:
        return f"followed {evidence.followed}/{marked} · {evidence.verdict}"
    return f"shown {evidence.shown}× · {evidence.verdict}" if evidence.shown else "not shown yet"


def explanation(evidence: Evidence) -> list[str]:
    if not (evidence.shown or evidence.followed or evidence.ignored):
        return ["No agent has been shown it yet, so there is no evidence either way."]
    lines = [
        f"Shown to agents {count(evidence.shown, 'time')}: "
        f"followed {evidence.followed}, ignored {evidence.ignored}."
    ]
    if evidence.when_shown.n:
        lines.append(f"With it, {_rate(evidence.when_shown)}.")
        if evidence.baseline.n:
            lines.append(f"With no lesson, {_rate(evidence.baseline)}.")
    return [*lines, f"Verdict: {evidence.verdict}. {_reason(evidence)}"]


def _rate(tally: Tally) -> str:
    low, high = tally.interval
    return (
        f"checks passed in {tally.passed} of {count(tally.n, 'conversation')} "
        f"(95% Wilson interval {low:.0%} to {high:.0%})"
    )


def _reason(evidence: Evidence) -> str:
    if evidence.verdict == "insufficient":
        missing = count(MIN_N - evidence.when_shown.n, "more conversation")
        return f"It needs at least {missing} that get this wording and run a check."
    if evidence.baseline.n < MIN_N:
        missing = count(MIN_N - evidence.baseline.n, "more conversation")
        return f"It needs at least {missing} with no lesson to compare with."
    if evidence.verdict == "unverified":
        return "The difference so far could be chance."
    more_or_less = "more" if evidence.verdict == "useful" else "less"
    return f"Checks pass {more_or_less} often when it is shown. That is observed, not proven to be the cause."
