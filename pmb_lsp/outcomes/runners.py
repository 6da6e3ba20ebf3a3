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
    failing_exit_codes: range = range(1, 124)  # from 124 up, it timed out, never started or was killed


_PYTEST_END = r".* in \d+(\.\d+)?s\b"
_PACKAGE_SCRIPT = r"(npm|pnpm|yarn|bun)( run)?"

RUNNERS = {
    "pytest": Runner(
        "test",
        r"py\.?test",
        # With -qq there is no summary line, only the dots and the list of failures.
        passed=rf"^(=+ )?[1-9]\d* passed{_PYTEST_END}|^[sx]*\.[.sx]* +\[100%\]$",
        failed=rf"^(=+ )?(\d+ \w+, )*[1-9]\d* (failed|errors?)\b{_PYTEST_END}|^(FAILED|ERROR) \S+\.py\b",
        failing_exit_codes=range(1, 2),
    ),
    "unittest": Runner(
        "test", r"unittest|manage\.py test", passed=r"^Ran [1-9].*\n\nOK\b", failed=r"^FAILED \("
    ),
    "cargo test": Runner(
        "test", r"cargo test", passed=r"^test result: ok\. [1-9]", failed=r"^test result: FAILED"
    ),
    "go test": Runner("test", r"go test", passed=r"^ok\s(?!.*no tests to run)", failed=r"^FAIL\b"),
    "jest": Runner(
        "test", r"jest", passed=r"^Tests:.* [1-9]\d* passed", failed=r"^(Tests|Test Suites):.* failed"
    ),
    "vitest": Runner(
        "test",
        r"vitest( run)?",
        passed=r"^ +Tests +[1-9]\d* passed",
        failed=r"^ +(Tests|Test Files) .* failed",
    ),
    "test script": Runner("test", rf"{_PACKAGE_SCRIPT} test"),
    "make test": Runner("test", r"make (test|check)(?!.* -[nqi]\b)"),
    "cargo build": Runner("build", r"cargo (build|check)"),
    "go build": Runner("build", r"go build"),
    "tsc": Runner("build", r"tsc"),
    "build script": Runner("build", rf"{_PACKAGE_SCRIPT} build"),
    "ruff": Runner("lint", r"ruff check", failing_exit_codes=range(1, 2)),
    "mypy": Runner("lint", r"mypy", failing_exit_codes=range(1, 2)),
    "eslint": Runner("lint", r"eslint", failing_exit_codes=range(1, 2)),
}


def find_runner(command: str) -> tuple[str, Runner, list[str]] | None:
    """The runner that a command starts, by name, and the arguments that follow."""
    for name, runner in RUNNERS.items():
        if match := re.match(rf"(?:{runner.command})(?= |$)", command):
            return name, runner, command[match.end() :].split()
    return None
