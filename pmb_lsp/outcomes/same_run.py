"""Whether two sources have reported one run, and what is then known of it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pmb_lsp.domain.evidence import Check, Run
from pmb_lsp.outcomes.classify import owns_success

# Reports come from processes that start after the run, on a machine that may be busy.
SLACK_SECONDS = 10
JUNIT = "junit"


def twin_among(stored: Sequence[Run], new: Run) -> Run | None:
    """The nearest in time that could be the same run. `stored` is oldest first."""
    same = ((at, each) for at, each in enumerate(stored) if _is_same_run(each, new))
    twins = (each for at, each in same if not any(_overturns(later, each) for later in stored[at + 1 :]))
    return min(twins, key=lambda each: abs(each.at - new.at), default=None)


def _overturns(later: Run, earlier: Run) -> bool:
    """If so, a new report must not merge into the earlier run, where the later one would override it."""
    return later.check.runner == earlier.check.runner and later.check.result != earlier.check.result


def _is_same_run(stored: Run, new: Run) -> bool:
    """One source never reports a run twice, so two tool calls stay two runs."""
    if new.source in stored.source.split():
        return False
    disagree = {stored.check.result, new.check.result} == {"pass", "fail"}
    if JUNIT in (stored.source, new.source):
        return stored.check.kind == new.check.kind and _overlap(stored, new, 0 if disagree else SLACK_SECONDS)
    # `pmb-lsp run` sees globs and variables expanded, where the line around it has them as typed.
    pairs = [(stored, new), (new, stored)]
    is_wrapped = any("run" in a.source.split() and "pmb-lsp" in b.command for a, b in pairs)
    is_same_selection = is_wrapped or stored.check.selection == new.check.selection
    is_same_check = stored.check.runner == new.check.runner and is_same_selection
    one_is_blind = None in (stored.excerpt, new.excerpt) and stored.exit_code == new.exit_code
    return is_same_check and _overlap(stored, new) and (not disagree or one_is_blind)


def merged(stored: Run, new: Run) -> Run:
    """Keeps the fuller source. A JUnit report can fail a run, or show that a silent one had tests."""
    best, other = sorted([stored, new], key=_detail, reverse=True)
    result = best.check.result
    # A report is written after an interruption too, so it passes nothing without an exit code.
    if other.source == JUNIT and (other.check.result == "fail" or _exited_well_unproven(best)):
        result = other.check.result
    return replace(best, check=replace(best.check, result=result), source=f"{stored.source} {new.source}")


def checks_of(runs: Iterable[Run]) -> list[Check]:
    """A full passing run that also wrote a JUnit report clears the failures of earlier reports."""
    checks: list[Check] = []
    for run in runs:
        if _exited_well_unproven(run):  # it is no pass, but it no longer fails
            checks = [each for each in checks if each != replace(run.check, result="fail")]
        checks.append(run.check)
        if JUNIT in run.source.split() and run.check.result == "pass" and not run.check.selection:
            checks.append(replace(run.check, runner=JUNIT))
    return checks


def _exited_well_unproven(run: Run) -> bool:
    """Its own exit code was 0, and its output showed no test, as with `mvn -q test`."""
    is_unproven = run.check.result == "unknown" and run.exit_code == 0 and run.excerpt is not None
    return is_unproven and owns_success(run.check, run.command)


def _detail(run: Run) -> tuple[bool, bool, bool]:
    return run.source != JUNIT, bool(run.excerpt), run.check.result != "unknown"


def _overlap(first: Run, second: Run, slack: float = SLACK_SECONDS) -> bool:
    earlier, later = sorted([first, second], key=lambda run: run.at)
    return later.at - (later.seconds or 0) - slack <= earlier.at
