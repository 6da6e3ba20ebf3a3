"""Which checks a finished command line ran, and whether they passed."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace

from pmb_lsp.domain.evidence import Check, Result
from pmb_lsp.domain.shell import Shell
from pmb_lsp.outcomes.folders import is_absolute, join, on_this_system
from pmb_lsp.outcomes.output import lacks_its_end, readable
from pmb_lsp.outcomes.result import Invocation, endings, result_by_exit_code, result_of, said_by
from pmb_lsp.outcomes.runners import NO_OWN_CHECKS, OwnChecks, Runner, checks_nothing, find_runner
from pmb_lsp.outcomes.scripts import Scripts, commands_of
from pmb_lsp.outcomes.selection import covers, is_filtered, places_of, selection_of
from pmb_lsp.outcomes.shell import HARMLESS, Step, steps
from pmb_lsp.outcomes.sight import sight_of
from pmb_lsp.outcomes.summaries import OF_OTHERS, OF_TESTS, Summary
from pmb_lsp.outcomes.tallies import said_by_tallies
from pmb_lsp.outcomes.working_tree import is_on_other_code, may_be_on_old_code

MAX_COMMAND_LENGTH = 8_000
_MAX_CHECKS = 24  # on one line; with more, nothing is concluded
_ECHOED_WITHIN_LINES = 6
_WITH_OWN_PATHS = ("docker", "podman", "wsl")

# Gives a path as the checkout spells it, or None if it is outside.
Inside = Callable[[str], str | None]


def checks_in(
    command_line: str,
    exit_code: int | None,
    output: str | None,
    *,
    inside: Inside | None = None,
    own: OwnChecks = NO_OWN_CHECKS,
    scripts: Scripts | None = None,
    finished: bool = True,
    was_stashed: bool = False,
    shell: Shell | None = None,
) -> list[Check]:
    """The checks that the line ran, in order. `output` is None if it was not captured.

    Those that ran on other code than the working tree's are left out. With `inside`, so are those that ran
    outside the checkout, or in a folder that a variable names.
    """
    runs = _runs(command_line, exit_code, output, inside, own, scripts, was_stashed, shell)
    runs = _without_wrong_guesses(runs)
    checks, broken_chains = [], set()
    for run in runs:
        if run.step.in_chain in broken_chains:
            continue
        result = _result_among(run, runs) if finished and len(runs) <= _MAX_CHECKS else "unknown"
        if result == "fail" and run.sight.exit_code != 0:
            broken_chains.add(run.step.chain)
        if run.is_here:
            checks.append(Check(run.runner.kind, run.runner.name, run.selection, result))
            if result == "pass" and len(runs) == 1:
                checks += _inner_test_checks(run)
    return checks


def classify(
    command_line: str,
    exit_code: int | None,
    output: str | None,
    own: OwnChecks = NO_OWN_CHECKS,
    scripts: Scripts | None = None,
) -> Check | None:
    """A line fails when any of its checks fails. Otherwise its tests decide, or the least certain check."""
    checks = checks_in(command_line, exit_code, output, own=own, scripts=scripts)
    return min(reversed(_standing(checks)), key=_precedence, default=None)


def _precedence(check: Check) -> tuple[bool, bool, bool]:
    return check.result != "fail", check.kind != "test", check.result == "pass"


def command_of(check: Check, command_line: str) -> str:
    """The part of a line that ran a check, as it was written. The whole line if that cannot be told."""
    if not (run := _run_of(check, command_line)):
        return command_line
    step = run.step
    command = " ".join(map(_quoted, step.program.written))
    is_below = step.folder and not (step.program.folder or is_absolute(step.folder))
    return f"cd {_quoted(posixpath.normpath(step.folder))} && {command}" if is_below else command


def owns_success(check: Check, command_line: str) -> bool:
    """Whether an exit code of 0 from the line is the check's own, on the code as it stands."""
    run = _run_of(check, command_line)
    return run is not None and run.sight.exit_code == 0 and not run.may_be_stale


def _run_of(check: Check, command_line: str) -> Invocation | None:
    runs = _runs(command_line, 0, "")
    runs = [run for run in runs if run.runner.name == check.runner] or runs
    runs = [run for run in runs if run.selection == check.selection][-1:] or runs
    return runs[0] if len(runs) == 1 else None


def _quoted(word: str) -> str:
    """Globs and variables stay as they were typed."""
    return word if re.fullmatch(r"[^\s|&;<>()'\"]+", word) else shlex.quote(word)


def turn_result(checks: Iterable[Check]) -> Result:
    results = {check.result for check in _standing(checks)}
    return "fail" if "fail" in results else "pass" if results == {"pass"} else "unknown"


def _standing(checks: Iterable[Check]) -> list[Check]:
    """The last run of each check. Only a pass that ran at least as much clears a failure."""
    standing: list[Check] = []
    for check in checks:
        standing = [*(earlier for earlier in standing if not _replaces(check, earlier)), check]
    return standing


def _replaces(check: Check, earlier: Check) -> bool:
    if (check.kind, check.runner) != (earlier.kind, earlier.runner):
        return False
    if check.result == "pass":
        return covers(check.selection, earlier.selection)
    return check.selection == earlier.selection and (check.result == "fail" or earlier.result != "fail")


def _runs(
    line: str,
    exit_code: int | None,
    output: str | None,
    inside: Inside | None = None,
    own: OwnChecks = NO_OWN_CHECKS,
    scripts: Scripts | None = None,
    was_stashed: bool = False,
    shell: Shell | None = None,
) -> list[Invocation]:
    found = steps(line.replace("\0", ""), shell)
    is_cut = bool(exit_code) and lacks_its_end(output or "")
    output = None if output is None else readable(output)
    runs: list[Invocation] = []
    for at, step in enumerate(found):
        runner, arguments = own.find(step.program) or find_runner(step.program.words) or (None, [])
        if runner is None or checks_nothing(runner, arguments) or len(runs) > _MAX_CHECKS:
            continue
        if output is None and runner.known_by not in ("command", "settings"):
            continue
        if runner.known_by == "output" and not _stands_alone(step, found):
            continue
        folder = _folder(step.folder, inside)
        if inside and folder == ".":
            arguments = [
                (is_absolute(word) and inside(on_this_system(word) or "/")) or word for word in arguments
            ]
        is_a_package = runner.name == "package script" and output is not None
        commands = commands_of(step, output or "", scripts) if is_a_package else []
        selection = selection_of(runner, folder or ".", step.program.variables, arguments)
        sight = sight_of(at, found, exit_code, output, is_cut)
        is_here = bool(folder) and not is_on_other_code(at, found, was_stashed)
        is_here = is_here and not (inside and _points_outside(step, runner, arguments, inside))
        may_be_stale = runner.known_by != "settings" and may_be_on_old_code(at, found)
        runs.append(Invocation(step, runner, selection, sight, is_here, commands, may_be_stale))
    return runs


def _stands_alone(step: Step, found: list[Step]) -> bool:
    others = (each for each in found if each is not step and not each.piped_into)
    return not step.piped_into and all(each.name in HARMLESS for each in others)


def _inner_test_checks(script: Invocation) -> list[Check]:
    """Passing test runners whose commands a passing script echoed, as make and npm do."""
    words, output = script.selection.split(), script.sight.output or ""
    at_the_root = len(words) == 1 and words[0].startswith("+")
    if not (script.runner.wraps and script.runner.kind == "test" and at_the_root):
        return []
    if "Entering directory" in output or output.count("\n> ") > 2:  # it went on to other folders
        return []
    found = []
    for line in output.split("\n")[:_ECHOED_WITHIN_LINES]:
        runs = _without_wrong_guesses(_runs(line.removeprefix("> ").removeprefix("$ "), None, output))
        tests = (run for run in runs if run.runner.kind == "test" and not run.runner.wraps)
        found += [run for run in tests if _result_among(run, runs) == "pass"]
    return [Check("test", run.runner.name, run.selection, "pass") for run in found]


def _folder(written: str, inside: Inside | None) -> str | None:
    if inside is None:
        return posixpath.normpath(written)
    folder = on_this_system(os.path.expanduser(written or "."))  # noqa: PTH111
    return None if not folder or folder.startswith("~") or "$" in folder or "`" in folder else inside(folder)


def _points_outside(step: Step, runner: Runner, arguments: list[str], inside: Inside) -> bool:
    """As `make -C ../other test` and `pytest ../other` do."""
    if any(words[0].startswith(_WITH_OWN_PATHS) for words in step.program.spellings):
        return False
    places = places_of(runner, arguments)
    return bool(places) and all(
        (each.startswith("..") or is_absolute(each)) and not _folder(join(step.folder, each), inside)
        for each in places
    )


def _without_wrong_guesses(runs: list[Invocation]) -> list[Invocation]:
    """Keeps a guessed runner only if the output has test results that no known runner can have printed."""
    sure = [run for run in runs if run.runner.known_by not in ("hint", "output")]
    guesses = [run for run in runs if run not in sure and _has_own_output(run, [*sure, run])]
    scripts = [run for run in guesses if run.runner.wraps]
    has_tests = any(run.runner.kind == "test" and run not in scripts for run in [*sure, *guesses])
    wrong = scripts if has_tests else scripts[:-1]
    return [run for run in runs if run in sure or (run in guesses and run not in wrong)]


def _result_among(run: Invocation, runs: list[Invocation]) -> Result:
    result = _result(run, runs)
    if run.runner.known_by == "output" and not run.sight.exit_code:
        return "unknown"  # it may only have shown the log of some other run
    return "unknown" if result == "pass" and run.may_be_stale else result


def _result(run: Invocation, runs: list[Invocation]) -> Result:
    sight = run.sight
    if sight.output is None:
        return result_by_exit_code(run.runner, sight.exit_code, is_filtered(run.selection, run.runner))
    if sight.exit_code is None:
        chained = (each for each in runs[runs.index(run) + 1 :] if each.step.in_chain == run.step.chain)
        # In `tsc && jest`, any output from jest shows that tsc succeeded.
        if any(_has_own_output(each, runs) for each in chained):
            sight = replace(sight, exit_code=0)
        # If that line failed, the same output shows that jest failed, even without its summary.
        elif sight.line_exit_code and run.step.owns_failure_if_started and _has_own_output(run, runs):
            sight = replace(sight, exit_code=sight.line_exit_code)
    inner, has_tallies = _inner_summaries(run, runs), _has_tallies(run, runs)
    alike = [each for each in runs if each.sight.output and _print_alike(each.runner, run.runner)]
    is_mixed = len(alike) > 1 and bool(sight.output)
    if is_mixed and (part := _own_part(run, alike, inner or [run.runner.summary])) is not None:
        return result_of(replace(run, sight=replace(sight, output=part)), inner, has_tallies, False)
    result = result_of(replace(run, sight=sight), inner, has_tallies, is_mixed or run.step.repeated)
    # Where the summaries cannot be told apart, only an exit code can show that this one passed.
    return "unknown" if is_mixed and result == "pass" and sight.exit_code != 0 else result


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
