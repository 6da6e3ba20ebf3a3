"""Whether a finished command was a check, and whether it passed."""

import posixpath
import re
from collections.abc import Callable, Iterable

from pmb_lsp.domain.evidence import Check, Result
from pmb_lsp.outcomes.output import REPORTED_OUTPUT, excerpt, plain
from pmb_lsp.outcomes.own import NO_OWN_CHECKS, OwnChecks
from pmb_lsp.outcomes.runners import Runner, find_runner
from pmb_lsp.outcomes.shell import Step, steps

__all__ = ["MAX_COMMAND_LENGTH", "REPORTED_OUTPUT", "checks_in", "classify", "excerpt", "turn_result"]

MAX_COMMAND_LENGTH = 8_000

_RUNS_NOTHING = re.compile(
    r"--(?:version|help|co|collect-?only|fixtures|markers|setup-(?:only|plan)|no-run|list\w*|dry-run|init)|-[hV]"
)
_COSMETIC = re.compile(
    r"-[qvxs]+|--(?:quiet|verbose|no-header|exitfirst|(?:tb|color|durations)=\S+)|\.|\./\.\.\."
)
_WORST_FIRST = ("fail", "unknown", "pass")
_INTERRUPTED = re.compile(r"^!+ .*KeyboardInterrupt", re.MULTILINE)


def classify(
    command_line: str,
    exit_code: int | None,
    output: str,
    inside: Callable[[str], str | None] = posixpath.normpath,
) -> Check | None:
    """Of several checks on one line the worst speaks for it, and of equals the last."""
    checks = [] if "pmb-lsp" in command_line else checks_in(command_line, exit_code, output, inside=inside)
    return min(reversed(checks), key=lambda check: _WORST_FIRST.index(check.result), default=None)


def checks_in(
    command_line: str,
    exit_code: int | None,
    output: str | None,
    *,
    inside: Callable[[str], str | None] = posixpath.normpath,
    own: OwnChecks = NO_OWN_CHECKS,
    finished: bool = True,
) -> list[Check]:
    """The checks that the line ran here. `inside` gives a folder's path in the checkout, or None."""
    text, checks = plain(output or ""), []
    for step in steps(command_line):
        name, runner, arguments = find_runner(step.command) or ("", None, [])
        where = None if step.folder.startswith(("~", "$", "-")) else inside(step.folder)
        if runner and where and not any(map(_RUNS_NOTHING.fullmatch, arguments)):
            narrowing = [
                word for word in [where, *step.variables, *arguments] if not _COSMETIC.fullmatch(word)
            ]
            if runner.everything not in ("", *arguments):
                narrowing.append("(part)")
            checks.append(
                Check(
                    runner.kind,
                    name,
                    " ".join(narrowing),
                    _result(runner, step, exit_code, text) if finished else "unknown",
                )
            )
    return checks


def turn_result(checks: Iterable[Check]) -> Result:
    """The last run of each check decides. A pass clears a failure only if it ran at least as much."""
    latest: dict[tuple[str, str], Result] = {}
    for check in checks:
        key = (check.runner, check.selection)
        if check.result == "pass" and not check.selection:
            latest = {other: result for other, result in latest.items() if other[0] != check.runner}
        if check.result != "unknown" or latest.get(key) != "fail":
            latest[key] = check.result
    if "fail" in latest.values():
        return "fail"
    return "pass" if set(latest.values()) == {"pass"} else "unknown"


def _result(runner: Runner, step: Step, exit_code: int | None, output: str) -> Result:
    def says(pattern: str | None) -> bool:
        return bool(pattern and re.search(pattern, output, re.MULTILINE))

    exited_well = exit_code == 0 and step.exit_code_is_own
    if says(runner.failed) or (says(runner.partly_failed) and not exited_well):
        return "fail"
    if _INTERRUPTED.search(output):
        return "unknown"
    if exit_code is None or not step.exit_code_is_own:
        return "pass" if says(runner.passed) and not exit_code else "unknown"
    # A runner that prints a summary and printed none may never have started.
    ran = says(runner.passed) or says(runner.partly_passed) or not (runner.passed or runner.partly_passed)
    if exit_code == 0:
        return "pass" if ran else "unknown"
    return "fail" if step.alone and ran and exit_code in runner.failing_exit_codes else "unknown"
