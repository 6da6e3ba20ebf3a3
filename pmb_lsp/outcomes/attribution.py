"""Attributes one command line's output to the checks on it."""

from dataclasses import dataclass, replace
from functools import partial

from pmb_lsp.domain.evidence import Result
from pmb_lsp.outcomes.result import Delegates, endings, result_by_exit_code, result_of, said_by
from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.selection import is_filtered
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.outcomes.sight import Sight
from pmb_lsp.outcomes.summaries import OF_OTHERS, OF_TESTS, Summary
from pmb_lsp.outcomes.tallies import said_by_tallies


@dataclass(frozen=True, slots=True, eq=False)
class Invocation:
    """One runner on a command line."""

    step: Step
    runner: Runner
    selection: str
    sight: Sight
    is_here: bool  # a run elsewhere is no check of ours, but its summary is in the output all the same
    commands: tuple[Step, ...] = ()  # of a package script, where they are known
    may_be_stale: bool = False  # it may have run older code


def without_wrong_guesses(runs: list[Invocation]) -> list[Invocation]:
    """Keeps a guessed runner only if the output has test results that no known runner can have printed."""
    sure = [run for run in runs if run.runner.known_by not in ("hint", "output")]
    guesses = [run for run in runs if run not in sure and _has_own_output(run, [*sure, run])]
    scripts = [run for run in guesses if run.runner.wraps]
    has_tests = any(run.runner.kind == "test" and run not in scripts for run in [*sure, *guesses])
    wrong = scripts if has_tests else scripts[:-1]
    return [run for run in runs if run in sure or (run in guesses and run not in wrong)]


def result_among(run: Invocation, runs: list[Invocation]) -> Result:
    result = _result(run, runs)
    if run.runner.known_by == "output" and not run.sight.exit_code:
        return "unknown"  # it may only have shown the log of some other run
    return "unknown" if result == "pass" and run.may_be_stale else result


def _result(run: Invocation, runs: list[Invocation]) -> Result:
    sight = run.sight
    if sight.output is None:
        return result_by_exit_code(run.runner, sight.exit_code, is_filtered(run.selection, run.runner))
    if sight.exit_code is None and _let_a_later_run_start(run, runs):
        sight = replace(sight, exit_code=0)
    elif sight.exit_code is None and _ended_a_failed_chain(run, runs):
        sight = replace(sight, exit_code=sight.line_exit_code)
    inner = _inner_summaries(run, runs)
    delegates = Delegates(inner, run.commands, _has_tallies(run, runs))
    read = partial(result_of, run.runner, run.step, delegates=delegates)
    alike = [each for each in runs if each.sight.output and _print_alike(each.runner, run.runner)]
    if len(alike) < 2 or not sight.output:
        return read(sight, several_runs=run.step.repeated)
    if (part := _own_part(run, alike, inner or [run.runner.summary])) is not None:
        return read(replace(sight, output=part), several_runs=False)
    # The summaries cannot be told apart, so only an exit code can show that this one passed.
    result = read(sight, several_runs=True)
    return "unknown" if result == "pass" and sight.exit_code != 0 else result


def _print_alike(one: Runner, other: Runner) -> bool:
    if one.wraps and other.wraps:
        return (one.kind == "test") == (other.kind == "test")
    return one.summary is other.summary


def _own_part(run: Invocation, alike: list[Invocation], summaries: list[Summary]) -> str | None:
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


def _inner_summaries(run: Invocation, runs: list[Invocation]) -> list[Summary]:
    """What a script may have printed, less what the line's other commands print."""
    if not run.runner.wraps:
        return []
    possible = OF_TESTS if run.runner.kind == "test" else OF_OTHERS
    return [each for each in possible if all(each is not other.runner.summary for other in runs)]


def _let_a_later_run_start(run: Invocation, runs: list[Invocation]) -> bool:
    """In `tsc && jest`, any output from jest shows that tsc succeeded."""
    later = runs[runs.index(run) + 1 :]
    return any(_has_own_output(each, runs) for each in later if each.step.in_chain == run.step.chain)


def _ended_a_failed_chain(run: Invocation, runs: list[Invocation]) -> bool:
    """If `tsc && jest` failed, any output from jest shows that jest failed, even without its summary."""
    return bool(run.sight.line_exit_code) and run.step.owns_failure_if_started and _has_own_output(run, runs)


def _has_own_output(run: Invocation, runs: list[Invocation]) -> bool:
    """Whether the output has lines that no other run on the line could have printed."""
    others = [each for each in runs if each is not run]
    prints = {each: set(_inner_summaries(each, runs) or [each.runner.summary]) for each in runs}
    its_own = prints[run].difference(*(prints[other] for other in others))
    if any(said_by(summary, run.sight) for summary in its_own):
        return True
    is_alone = not any(_print_alike(each.runner, run.runner) for each in others)
    return is_alone and _has_tallies(run, runs) and said_by_tallies(run.sight) is not None


def _has_tallies(run: Invocation, runs: list[Invocation]) -> bool:
    """Whether counts in an unknown format can be this run's."""
    tests = [each for each in runs if each.runner.kind == "test"]
    return run in tests and (run.runner.wraps or len(tests) == 1)
