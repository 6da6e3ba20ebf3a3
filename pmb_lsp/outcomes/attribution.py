"""Shares one command line's output out among the checks on it."""

from dataclasses import dataclass, replace

from pmb_lsp.domain.evidence import Result
from pmb_lsp.outcomes.reading import endings, result_by_exit_code, result_of, said_by
from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.selection import is_filtered
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.outcomes.sight import Sight
from pmb_lsp.outcomes.summaries import OF_OTHERS, OF_TESTS, Summary


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    step: Step
    runner: Runner
    selection: str
    sight: Sight
    is_here: bool  # a run elsewhere is no check of ours, but its summary is in the output all the same


def result_among(run: Run, runs: list[Run]) -> Result:
    sight = run.sight
    if sight.output is None:
        return result_by_exit_code(run.runner, sight.exit_code, is_filtered(run.selection, run.runner))
    if sight.exit_code is None and _let_a_later_run_start(run, runs):
        sight = replace(sight, exit_code=0)
    inner = _inner_summaries(run, runs)
    alike = [each for each in runs if each.sight.output and _print_alike(each.runner, run.runner)]
    if len(alike) < 2 or not sight.output:
        return result_of(run.runner, run.step, sight, inner, run.step.repeated)
    if (part := _own_part(run, alike, inner or [run.runner.summary])) is not None:
        return result_of(run.runner, run.step, replace(sight, output=part), inner, several_runs=False)
    # The summaries cannot be told apart, so only an exit code can show that this one passed.
    result = result_of(run.runner, run.step, sight, inner, several_runs=True)
    return "unknown" if result == "pass" and sight.exit_code != 0 else result


def _print_alike(one: Runner, other: Runner) -> bool:
    if one.wraps and other.wraps:
        return (one.kind == "test") == (other.kind == "test")
    return one.summary is other.summary


def _own_part(run: Run, alike: list[Run], summaries: list[Summary]) -> str | None:
    """Its share of the output of several runs of one tool, if each of those left one summary."""
    output = run.sight.output or ""
    found = [(end, summary) for summary in summaries for end, _ in endings(summary, output)]
    if len(found) != len(alike) or any(each.step.repeated for each in alike):
        return None
    if any(summary.piecemeal for _, summary in found):
        return None
    cuts = [0, *sorted(end for end, _ in found)[:-1], len(output)]
    at = alike.index(run)
    return output[cuts[at] : cuts[at + 1]]


def _inner_summaries(run: Run, runs: list[Run]) -> list[Summary]:
    """What a script may have printed, less what the line's other commands print."""
    if not run.runner.wraps:
        return []
    possible = OF_TESTS if run.runner.kind == "test" else OF_OTHERS
    return [each for each in possible if all(each is not other.runner.summary for other in runs)]


def _let_a_later_run_start(run: Run, runs: list[Run]) -> bool:
    """In `tsc && jest`, any word from jest shows that tsc succeeded."""
    prints = {each: set(_inner_summaries(each, runs) or [each.runner.summary]) for each in runs}
    return any(
        said_by(summary, later.sight)
        for later in runs[runs.index(run) + 1 :]
        if later.step.in_chain == run.step.chain
        for summary in prints[later].difference(*(prints[other] for other in runs if other is not later))
    )
