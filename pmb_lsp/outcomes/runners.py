"""The commands that count as checks. To add one, add a row."""

import re
from dataclasses import dataclass

from pmb_lsp.domain.evidence import CheckKind


@dataclass(frozen=True, slots=True)
class Runner:
    kind: CheckKind
    command: str  # a pattern for the start of the command, once wrappers are removed
    # Patterns for lines of the runner's own summary. Where `passed` is set, no pass counts without it.
    passed: str | None = None
    failed: str | None = None
    # Lines that only some of the run printed. They count when the exit code agrees, and cut output cannot.
    partly_passed: str | None = None
    partly_failed: str | None = None
    failing_exit_codes: range = range(1, 124)  # from 124 up, it timed out, never started or was killed
    everything: str = ""  # the argument without which it checks only a part


_PYTEST_END = r".* in \d+(\.\d+)?s\b"
_PACKAGE_SCRIPT = r"(npm|pnpm|yarn|bun)( run)?"
_ONLY_1 = range(1, 2)

RUNNERS = {
    "pytest": Runner(
        "test",
        r"py\.?test",
        passed=rf"^(=+ )?[1-9]\d* passed{_PYTEST_END}",
        failed=rf"^(=+ )?(\d+ \w+, )*[1-9]\d* (failed|errors?)\b{_PYTEST_END}|^FAIL Required test coverage",
        # With -qq there is no summary line, only the dots and the list of failures.
        partly_passed=r"^[sx]*\.[.sx]* +\[100%\]$",
        partly_failed=r"^(FAILED|ERROR) \S+\.py\b|^=+ FAILURES =+$",
        failing_exit_codes=_ONLY_1,
    ),
    "unittest": Runner(
        "test",
        r"unittest|manage\.py test",
        passed=r"^Ran ([1-9]\d*) .*\n\nOK(?! \(skipped=\1\))",
        failed=r"^FAILED \(",
    ),
    "cargo test": Runner(
        "test", r"cargo test", partly_passed=r"^test result: ok\. [1-9]", failed=r"^test result: FAILED"
    ),
    "go test": Runner(
        "test", r"go test", partly_passed=r"^ok\s(?!.*no tests to run)", failed=r"^FAIL\t", everything="./..."
    ),
    "jest": Runner(
        "test", r"jest", passed=r"^Tests:.* [1-9]\d* passed", failed=r"^(Tests|Test Suites):.* failed"
    ),
    "vitest": Runner(
        "test",
        r"vitest( run)?",
        passed=r"^ +Tests +[1-9]\d* passed",
        failed=r"^ +(Tests|Test Files) .* failed",
    ),
    "cargo build": Runner("build", r"cargo (build|check)"),
    "go build": Runner("build", r"go build", everything="./..."),
    "tsc": Runner("build", r"tsc(?! -v$)"),
    "build script": Runner("build", rf"{_PACKAGE_SCRIPT} build"),
    "ruff": Runner("lint", r"ruff check(?!.* --exit-zero)", failing_exit_codes=_ONLY_1),
    "mypy": Runner("lint", r"mypy", failing_exit_codes=_ONLY_1),
    "eslint": Runner("lint", r"eslint(?! -v$)", failing_exit_codes=_ONLY_1),
}
# A script may run any of those, and lose its exit code on the way.
_ANY_FAILED = "|".join(runner.failed for runner in RUNNERS.values() if runner.failed)
RUNNERS |= {
    "test script": Runner("test", rf"{_PACKAGE_SCRIPT} test", failed=_ANY_FAILED),
    "make test": Runner("test", r"make (test|check)(?!.* (-[nqi]|--ignore-errors)\b)", failed=_ANY_FAILED),
}


def find_runner(command: str) -> tuple[str, Runner, list[str]] | None:
    """The runner that a command starts, by name, and the arguments that follow."""
    for name, runner in RUNNERS.items():
        if match := re.match(rf"(?:{runner.command})(?= |$)", command):
            return name, runner, command[match.end() :].split()
    return None
