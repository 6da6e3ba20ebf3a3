"""What each tool prints about how its run went. Patterns match from the start of a line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

# `begun`: some tests ran, and nothing says how all of them went.
Said = Literal["pass", "fail", "empty", "interrupted", "begun"]


@dataclass(frozen=True, slots=True)
class Summary:
    passed: str = ""
    failed: str = ""
    empty: str = ""  # it ended without checking anything
    # Lines from the middle of a run, which count only when its summary is missing.
    progress: str = ""
    some_failed: str = ""
    started: str = ""  # after the last summary, this shows a run that did not end
    interrupted: str = ""  # outranks the failures that an interruption itself causes
    spoiled: str = ""  # a failure that the summary leaves out
    confirmed: str = ""  # where the output was cut and the exit code masked, a pass needs this too
    ran: str = ""  # it reports success with no tests too, so that only this shows that any ran
    skipped: str = ""  # a line for each test that it skipped, and counts as passed
    fails_apart: bool = False  # its failures have a line of their own, which a filter may drop
    goes_on: bool = False  # after a failure, and never sums up, so that a masked pass needs all its output
    goes_on_if: str = ""  # a line that shows that this run does so
    piecemeal: bool = False  # it reports part by part, so that a masked pass needs the output's end
    fails_if_empty: bool = False  # so that exit code 0 shows that a filter matched some test
    needs_inner: bool = False  # a script whose exit code counts only beside some runner's summary


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{pattern}).*", re.MULTILINE)


def positions(pattern: str, output: str) -> list[int]:
    """Where each line that fits the pattern ends."""
    return [line.end() for line in _compiled(pattern).finditer(output)] if pattern else []


def tests_counted(summary: Summary, output: str) -> int:
    """How many tests its summaries of success count, if they say."""
    return sum(int(line.groupdict().get("total", 0)) for line in _compiled(summary.passed).finditer(output))


def blanked(summaries: Iterable[Summary], output: str) -> str:
    """The output with spaces for the lines in which these tools sum up."""
    for summary in summaries:
        for pattern in (summary.passed, summary.failed, summary.empty, summary.spoiled, summary.confirmed):
            if pattern:
                output = _compiled(pattern).sub(lambda lines: re.sub(".", " ", lines[0]), output)
    return output


NOTHING = Summary()
_COUNTS = r"(?:\d+ [a-z][a-z ]{1,20}, ){0,9}"
_PYTEST_TIME = r"(?:, \d+ [a-z][a-z ]{1,20}){0,9}(?: in \d+(?:\.\d+)?(?:s| seconds)\b|$)"
PYTEST = Summary(
    passed=rf"(?:=+ )?[1-9]\d* passed(?![^\n]{{0,200}}\d errors?\b){_PYTEST_TIME}",
    failed=rf"(?:=+ )?{_COUNTS}[1-9]\d* (?:failed|errors?){_PYTEST_TIME}",
    empty=rf"(?:=+ )?(?:no tests ran|\d+ (?:skipped|deselected|xfailed|xpassed|warnings?)){_PYTEST_TIME}",
    progress=r"(?:\S+\.py )?[sx]*[.FE][.sxFE]* +\[ *\d+%\]$|\S+\.py [sx]*[.FE][.sxFE]*$"
    r"|\S+\.py::\S+ PASSED|PASSED \S+\.py::",
    some_failed=r"(?:FAILED|ERROR) \S+\.py\b|=+ (?:FAILURES|ERRORS) =|\S+\.py::\S+ (?:FAILED|ERROR)\b"
    r"|(?:collecting \.\.\. )?collected \d+ items? / [1-9]\d* error"
    r"|!+ Interrupted: \d+ errors? during collection|(?:\S+\.py )?[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$",
    started=r"=+ test session starts =",
    spoiled=r"FAIL Required test coverage|ERROR: Coverage failure",
    fails_if_empty=True,
)
_RAN = r"Ran (?P<{}>[1-9]\d*) tests? in .*\n(?:.*\n){{0,3}}?"
UNITTEST = Summary(
    passed=_RAN.format("run") + r"OK(?! \(skipped=(?P=run)\))(?: \(.*\))?$"
    r"|(?<!s\n\n)OK\nDestroying test database",
    failed=r"FAILED \((?:failures|errors|unexpected successes|skipped|expected failures)=",
    empty=r"Ran 0 tests in |Ran (\d+) tests? in .*\n+OK \(skipped=\1\)",
    progress=r"test\w* \([\w.]+\) \.\.\. ok$",
    some_failed=r"(?:FAIL|ERROR): \w+ \([\w.]+\)|test\w* \([\w.]+\) \.\.\. (?:FAIL|ERROR)$",
)
SYMPY = Summary(
    passed=r"[= ]*tests finished: [1-9]\d* passed,(?!.*(?:failed|exceptions))",
    failed=r"[= ]*tests finished: .*\d (?:failed|exceptions)",
    empty=r"[= ]*tests finished: 0 passed, (?!.*(?:failed|exceptions))",
    spoiled=r"DO \*NOT\* COMMIT!",
)
TOX = Summary(
    passed=r" +congratulations :\)",
    failed=r" +evaluation failed :\(|ERROR: +\S+ commands failed",
    some_failed=r" *\S+: FAIL code \d",
)
NOX = Summary(
    passed=r"nox > Session \S+ was successful",
    spoiled=r"nox > (?:Session \S+ failed|\* \S+: failed)",
    interrupted=r"nox > Session \S+ interrupted",
    piecemeal=True,
)
JEST = Summary(
    passed=r"Tests: +(?:\d+ (?:skipped|todo), )*[1-9]\d* passed",
    failed=r"Tests: +[1-9]\d* failed",
    empty=r"No tests found|Tests: +(?:\d+ (?:skipped|todo), )*\d+ total",
    progress=r" ?PASS +\S+\.[cm]?[jt]sx?\b",
    some_failed=r" ?FAIL +\S+\.[cm]?[jt]sx?\b",
    spoiled=r"Test Suites: +[1-9]\d* failed|Jest: .*threshold|Error: Jest: ",
    confirmed=r"Test Suites: ",
)
VITEST = Summary(
    passed=r" *Tests  [1-9]\d* passed",
    failed=r" *Tests  [1-9]\d* failed",
    empty=r"No test files found| *Tests  (?:no tests|\d+ (?:skipped|todo))",
    some_failed=r" FAIL  \S|⎯+ Failed (?:Tests|Suites) \d| ❯ \S+ \(.*\d failed",
    spoiled=r" *Test Files  [1-9]\d* failed| +Errors  [1-9]\d* error|ERROR: Coverage for",
    confirmed=r" *Test Files  ",
)
NODE = Summary(
    passed=r"[#ℹ] pass [1-9]\d*\n[#ℹ] fail 0$",
    failed=r"[#ℹ] fail [1-9]",
    empty=r"[#ℹ] pass 0\n[#ℹ] fail 0$",
    some_failed=r"not ok \d+ - (?!.*# TODO)|✖ failing tests:",
    interrupted=r"[#ℹ] fail 0\n[#ℹ] cancelled [1-9]",
)
MOCHA = Summary(
    passed=r" *[1-9]\d* passing \(", empty=r" *0 passing \(", spoiled=r" *[1-9]\d* failing$", fails_apart=True
)
RUSTC = Summary(passed=r" +Finished \S+ (?:profile|\[)", spoiled=r"error: could not compile|error\[E\d+\]")
CARGO_TEST = Summary(
    passed=r"test result: ok\. [1-9]",
    empty=r"test result: ok\. 0 passed",
    started=r"running \d+ tests?$",
    spoiled=r"test result: FAILED|test \S+ \.\.\. FAILED|error: (?:(?:doc)?test failed|\d+ targets? failed)"
    f"|{RUSTC.spoiled}",
    interrupted=r" +process didn't exit successfully.*SIG(?:INT|TERM|KILL)",
    piecemeal=True,
)
NEXTEST = Summary(
    passed=r" +Summary \[[^\]\n]+\] \d+ tests? run: [1-9]\d* passed(?!.*(?:failed|timed out))",
    failed=r" +Summary \[[^\]\n]+\] .*\d (?:failed|timed out)",
    empty=r" +Summary \[[^\]\n]+\] 0 tests run",
    some_failed=r" +FAIL \[|error: test run failed",
    interrupted=r" +Cancell?ing due to (?:interrupt|signal)",
    spoiled=RUSTC.spoiled,
)
_GO_ERROR = r"(?:vet: )?\S+\.go:\d+:\d+: "
GO_TEST = Summary(
    passed=r"ok[ \t]+\S+[ \t]+(?:[\d.]+s|\(cached\))(?!.*\[no tests to run\])",
    empty=r"ok\s.*\[no tests to run\]|\?\s.*\[no test files\]",
    progress=r' *--- PASS: |\{.*"Action":"pass".*"Test":',
    skipped=r"--- SKIP: ",
    spoiled=r"FAIL(?:$|[ \t]+\S+[ \t]+(?:[\d.]+s$|\[\w+ failed))|--- FAIL: |\{.*\"Action\":\"fail\"",
    interrupted=r"signal: (?:interrupt|terminated|killed)$",
    piecemeal=True,
)
GO = Summary(spoiled=_GO_ERROR, empty=r"go: warning: .* matched no packages|no Go files in ")
MAVEN = Summary(
    passed=r"\[INFO\] BUILD SUCCESS",
    spoiled=r"\[INFO\] BUILD FAILURE|\[ERROR\] (?:Failed to execute goal|COMPILATION ERROR"
    r"|To see the full stack|\[Help 1\])",
)
_TESTS_RAN = r"(?:\[\w+\] )?Tests run: ([1-9]\d*), Failures: 0, Errors: 0, Skipped: (?!\1\b)"
SUREFIRE = Summary(
    passed=MAVEN.passed,
    empty=r"(?:\[\w+\] )?(?:No tests to run|Tests are skipped|Tests run: )",
    progress=_TESTS_RAN,
    ran=_TESTS_RAN,
    spoiled=rf"(?:\[\w+\] )?Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])|{MAVEN.spoiled}",
)
GRADLE = Summary(passed=r"BUILD SUCCESSFUL", spoiled=r"BUILD FAILED|FAILURE: Build |> Task \S+ FAILED")
_TEST_TASK = r"> Task \S*:(?:test(?:\w*UnitTest)?|(?!compile|process)\w+Test)(?: UP-TO-DATE| FROM-CACHE)?$"
GRADLE_TEST = Summary(
    passed=GRADLE.passed,
    empty=r"> Task \S*:test (?:NO-SOURCE|SKIPPED)",
    progress=_TEST_TASK,
    ran=rf"{_TEST_TASK}|\S.* > .* PASSED$",
    spoiled=rf"\d+ tests? completed, [1-9]\d* failed|{GRADLE.spoiled}",
)
CTEST = Summary(
    passed=r"100% tests passed(?:, 0 tests failed)? out of (?P<total>\d{1,9})",
    failed=r"\d+% tests passed, [1-9]",
    empty=r"No tests were found",
    progress=r" *\d+/\d+ Test +#\d+: .* Passed ",
    skipped=r"\s+\d+ - .* \(Skipped\)",
    spoiled=r"The following tests FAILED|Errors while running CTest| *\d+/\d+ Test +#\d+: .*\*\*\*Failed",
    piecemeal=True,  # it names the skipped tests last
)
TAPE = Summary(passed=r"# pass +(?P<total>[1-9]\d{0,8})\n\n# ok$", skipped=r"ok \d+ .*# SKIP")
PROVE = Summary(
    passed=r"Result: PASS$|All tests successful\.$",
    empty=r"Result: NOTESTS$",
    spoiled=r"Result: FAIL$|Failed \d+/\d+ subtests",
)
DART = Summary(
    passed=r"[\d:]+ \+[1-9]\d*(?: ~\d+)?: All (?:other )?tests passed!", failed=r".*: Some tests failed\.$"
)
XCODE = Summary(
    passed=r"\*\* TEST (?:EXECUTE )?SUCCEEDED \*\*",
    spoiled=r"\*\* TEST (?:EXECUTE )?FAILED \*\*",
    ran=r"Test [Cc]ase '.*' passed",
)
RSPEC = Summary(
    passed=r"([1-9]\d*) examples?, 0 failures(?!, \1 pending|.*error)",
    failed=r"\d+ examples?, (?:[1-9]\d* failure|0 failures, .*error)",
    empty=r"0 examples, 0 failures$|(\d+) examples?, 0 failures, \1 pending$",
    some_failed=r"rspec \./\S+ # | +Failure/Error: ",
)
TSC = Summary(
    spoiled=r"(?:\S+(?:\(\d+,\d+\):|:\d+:\d+ -) )?error TS\d+:|Found [1-9]\d* errors?(?: in \S|\.$)"
)
RUFF = Summary(
    passed=r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining\)",
    failed=r"Found \d+ errors?(?:\.$| \(\d+ fixed, [1-9])",
    some_failed=r"\[\*\] \d+ fixable with|No fixes available|(?:\S+:\d+:\d+: )?[A-Z]{1,4}\d{3,4} \S",
    interrupted=r"warning: No Python files found",  # after which it says that all passed
    piecemeal=True,  # and a filter may have hidden that warning
)
MYPY = Summary(
    passed=r"Success: no issues found",
    failed=r"Found \d+ errors? in \d+ files? \(",
    some_failed=r"\S+\.pyi?:\d+:(?:\d+:)? error: ",
)
PYRIGHT = Summary(passed=r"0 errors, \d+ warning", failed=r"[1-9]\d* errors?, \d+ warning")
ESLINT = Summary(
    passed=r"✖ \d+ problems? \(0 errors",
    failed=r"✖ \d+ problems? \([1-9]",
    some_failed=r" +\d+:\d+ +error  ",
    spoiled=r"ESLint found too many warnings",
)
PRE_COMMIT = Summary(
    passed=r".+\.\.Passed$",
    empty=r".+[.)]Skipped$",
    spoiled=r".+\.\.Failed$|- exit code: [1-9]|- files were modified by this hook",
    piecemeal=True,
    goes_on=True,
)
TERRAFORM = Summary(
    passed=r"Apply complete!", spoiled=r"(?:│ )?Error: ", interrupted=r"Apply cancelled|Interrupt received"
)
# What make, just and the package managers say when something that they ran has failed.
PACKAGE_SCRIPT = Summary(
    spoiled=r"g?make(?:\[\d+\])?: \*\*\* \[.*\] Error (?!12[67])\d+$|error: [Rr]ecipe \S+ failed"
    r"|g?make: Target \S+ not remade because of errors"
    r"|npm (?:error|ERR!) (?:Lifecycle script|Test failed)|[ \[]?ELIFECYCLE\b"
    r"|error Command failed with exit code"
    r'|error: script "\S+" exited with code|rake aborted!|(?:\[\S+\] |mise )?ERROR task failed'
    r"| ?ERROR +run failed| ?NX +Running targets? .* failed$"
    r"|(?:Error: | )?ERR_PNPM_RECURSIVE_\w*FAIL|Failed tasks:$|task: Failed to run",
    empty=r"g?make: (?:Nothing to be done for |(?=.* is up to date)).(?:test|check|lint|deploy)"
    r"|No projects matched the filters|.{0,12}No tasks were (?:executed|run)",
    interrupted=r"g?make(?:\[\d+\])?: \*\*\* .*(?:Interrupt|Terminated|Killed)$",
)

SCRIPT = replace(PACKAGE_SCRIPT, piecemeal=True)
SHELL_SCRIPT = replace(SCRIPT, goes_on=True)
MIX = replace(PACKAGE_SCRIPT, goes_on_if=r"==> \w+$")  # each application of an umbrella project
PYTHON_SCRIPT = Summary(needs_inner=True)

# A script may run any of these.
_OF_PYTHON_AND_NODE = (PYTEST, UNITTEST, SYMPY, TOX, JEST, VITEST, NODE, MOCHA)
_OF_BUILD_TOOLS = (CARGO_TEST, NEXTEST, GO_TEST, SUREFIRE, GRADLE_TEST, CTEST)
OF_TESTS = (*_OF_PYTHON_AND_NODE, *_OF_BUILD_TOOLS, RSPEC, TAPE, PROVE, DART, XCODE)
OF_OTHERS = (RUSTC, MAVEN, GRADLE, TSC, RUFF, MYPY, PYRIGHT, ESLINT)
