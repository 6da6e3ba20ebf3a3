"""Which checks a finished command line ran, and whether they passed."""

import os
import posixpath
from collections.abc import Callable, Iterable

from pmb_lsp.domain.evidence import Check, Result
from pmb_lsp.outcomes.attribution import Run, result_among
from pmb_lsp.outcomes.output import readable
from pmb_lsp.outcomes.own import NO_OWN_CHECKS, OwnChecks
from pmb_lsp.outcomes.runners import checks_nothing, find_runner
from pmb_lsp.outcomes.selection import covers, selection_of
from pmb_lsp.outcomes.shell import steps
from pmb_lsp.outcomes.sight import sight_of

MAX_COMMAND_LENGTH = 8_000
_MAX_CHECKS = 24  # on one line; with more, nothing is concluded
_ECHOED_WITHIN_LINES = 6

# Gives a path as the checkout spells it, or None if it is outside.
Inside = Callable[[str], str | None]


def checks_in(
    command_line: str,
    exit_code: int | None,
    output: str | None,
    *,
    inside: Inside | None = None,
    own: OwnChecks = NO_OWN_CHECKS,
    finished: bool = True,
) -> list[Check]:
    """The checks that the line ran, in order. `output` is None if it was not captured.

    With `inside`, those that ran outside the checkout, or in a folder that a variable names, are left out.
    """
    runs = _runs(command_line, exit_code, None if output is None else readable(output), inside, own)
    checks, broken_chains = [], set()
    for run in runs:
        if run.step.in_chain in broken_chains:
            continue
        result = result_among(run, runs) if finished and len(runs) <= _MAX_CHECKS else "unknown"
        if result == "fail" and run.sight.exit_code != 0:
            broken_chains.add(run.step.chain)
        if run.is_here and not (run.runner.guessed and (result == "unknown" or output is None)):
            checks.append(Check(run.runner.kind, run.runner.name, run.selection, result))
            if result == "pass" and len(runs) == 1:
                checks += _behind(run)
    return checks


def classify(
    command_line: str,
    exit_code: int | None,
    output: str | None,
    inside: Inside | None = None,
    own: OwnChecks = NO_OWN_CHECKS,
) -> Check | None:
    """The check that speaks for a line: a failure, else its tests, else the least certain of the rest."""
    return min(
        reversed(_standing(checks_in(command_line, exit_code, output, inside=inside, own=own))),
        key=lambda check: (check.result != "fail", check.kind != "test", check.result == "pass"),
        default=None,
    )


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
    line: str, exit_code: int | None, output: str | None, inside: Inside | None, own: OwnChecks
) -> list[Run]:
    found = steps(line.replace("\0", ""))
    runs: list[Run] = []
    for at, step in enumerate(found):
        runner, arguments = own.find(step.program) or find_runner(step.program.words) or (None, [])
        if runner is None or checks_nothing(runner, arguments) or len(runs) > _MAX_CHECKS:
            continue
        folder = _folder(step.folder, inside)
        if inside and folder == ".":
            arguments = [(word.startswith("/") and inside(word)) or word for word in arguments]
        selection = selection_of(runner, folder or ".", step.program.variables, arguments)
        runs.append(Run(step, runner, selection, sight_of(at, found, exit_code, output), bool(folder)))
    return runs


def _behind(script: Run) -> list[Check]:
    """The test runner that a passing script says it ran, as make and npm do, if that one passed too."""
    words, output = script.selection.split(), script.sight.output or ""
    at_the_root = len(words) == 1 and words[0].startswith("+")
    if not (script.runner.wraps and script.runner.kind == "test" and at_the_root):
        return []
    if "Entering directory" in output or output.count("\n> ") > 2:  # it went on to other folders
        return []
    found = []
    for line in output.split("\n")[:_ECHOED_WITHIN_LINES]:
        runs = _runs(line.removeprefix("> ").removeprefix("$ "), None, output, None, NO_OWN_CHECKS)
        found += [
            Check("test", run.runner.name, run.selection, "pass")
            for run in runs
            if run.runner.kind == "test" and not run.runner.wraps and result_among(run, runs) == "pass"
        ]
    return found


def _folder(written: str, inside: Inside | None) -> str | None:
    if inside is None:
        return posixpath.normpath(written)
    folder = os.path.expanduser(written or ".")  # noqa: PTH111
    return None if folder.startswith("~") or "$" in folder or "`" in folder else inside(folder)
