"""Decides how one run went, from what could be seen of it."""

import re
from collections.abc import Sequence
from typing import Literal

from pmb_lsp.domain.evidence import Result
from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.outcomes.sight import Sight
from pmb_lsp.outcomes.summaries import Summary, positions

# `begun`: some tests ran, and nothing says how all of them went.
Said = Literal["pass", "fail", "empty", "interrupted", "begun"]

_KILLED = re.compile(r"-\d+|124|129|130|137|143|3221225786")  # the last is Ctrl-C on Windows
_INTERRUPTED = (
    r"!+ .*KeyboardInterrupt|KeyboardInterrupt$|\^C|(?:\S+: line \d+: +\d+ )?(?:Terminated|Killed)(?:$|  )"
    r"|<?\w{0,9}>?Command (?:timed out|(?:is )?running in (?:the )?background)"
)
_NEVER_STARTED = "|".join(
    [
        r".{0,200}(?:: command not found|: not found$| is not recognized as )",
        r"\S+: (?:line )?(?:\d+: )?(?:cd|source): ",
        r"\S*sh: .*: (?:No such file or directory|Permission denied)$",
        r"\S*python[\d.]*: (?:No module named|can't open)",
        r"g?make\S*: \*\*\* (?:No rule to make target '[^']*'\.|No targets|.* Error 12[67]$)",
        r"npm (?:error|ERR!) (?:Missing script|code E(?:NOENT|404)|could not determine executable)",
        r"Error: no test specified",
        r".{0,40}(?:ERR_PNPM_NO_SCRIPT|Command \S+ not found|does not contain recipe)",
        r"error: (?:could not find `Cargo.toml`|no such command|unexpected argument|Failed to spawn)",
    ]
)


def endings(summary: Summary, output: str) -> list[tuple[int, Said]]:
    """Each summary in the output, in order, with where it ends."""
    patterns: dict[Said, str] = {"empty": summary.empty, "pass": summary.passed, "fail": summary.failed}
    found = {end: said for said, pattern in patterns.items() for end in positions(pattern, output)}
    return sorted(found.items())


def said_by(summary: Summary, sight: Sight, several_runs: bool = False) -> Said | None:
    """What one tool's own words say. Of one run the last summary counts, as tests may print others."""
    output = sight.output or ""

    def shows(pattern: str) -> bool:
        return bool(positions(pattern, output))

    if shows(summary.interrupted):
        return "interrupted"
    found = endings(summary, output)
    ended = bool(found) and max(positions(summary.started, output), default=-1) < found[-1][0]
    results = {said for _, said in (found if several_runs or summary.piecemeal else found[-1:] * ended)}
    if shows(summary.spoiled) or "fail" in results:
        return "fail"
    if sight.exit_code != 0 and not (ended and sight.has_end) and shows(summary.some_failed):
        return "fail"
    # Maven and Gradle report success after saying that there were no tests.
    if summary.progress and any(said == "empty" for _, said in found) and not shows(summary.progress):
        return "empty"
    if "pass" in results:
        whole = ended and sight.view != "altered" and (sight.has_end or not summary.piecemeal)
        confirmed = sight.view == "all" or not summary.confirmed or shows(summary.confirmed)
        return "pass" if whole and confirmed else "begun"
    if results:
        return "empty"
    return "begun" if shows(summary.progress) else None


def result_of(
    runner: Runner, step: Step, sight: Sight, inner: Sequence[Summary], several_runs: bool
) -> Result:
    """`inner` are the summaries of the tools that a script may have run."""
    own = said_by(runner.summary, sight, several_runs)
    others = {said_by(summary, sight, several_runs=True) for summary in inner} - {None}
    if runner.wraps and sight.exit_code == 0 and own == "fail":
        own = None  # the complaint is another script's
    said = {own, *others} - {None}
    if "interrupted" in said:
        return "unknown"
    if "fail" in said:
        return "fail"
    if _was_cut_off(step, sight) or own == "empty" or others == {"empty"}:
        return "unknown"
    # A test runner that has shown no test may never have started.
    needs_words = runner.kind == "test" and (
        not runner.wraps or runner.summary.needs_inner or not sight.has_end or bool(step.stdout_file)
    )
    if sight.exit_code is not None and needs_words and not said:
        return "unknown"
    if sight.exit_code == 0:
        may_be_empty = runner.lenient or (runner.kind == "test" and _never_started(sight))
        return "unknown" if may_be_empty and not said else "pass"
    if sight.exit_code is not None:
        # A summary of success beside a failing exit code proves neither, unless a script went on to fail.
        contradicted = "pass" in (said if runner.summary.needs_inner else {own}) or _never_started(sight)
        return "fail" if sight.exit_code in runner.failing and not contradicted else "unknown"
    return "pass" if _masked_run_passed(runner, step, sight, own, others) else "unknown"


def result_by_exit_code(runner: Runner, exit_code: int | None, filtered: bool) -> Result:
    """Where no output was captured."""
    if exit_code == 0:
        may_be_empty = filtered and runner.kind == "test" and not runner.summary.fails_if_empty
        return "unknown" if may_be_empty or runner.lenient else "pass"
    return "fail" if exit_code in runner.failing else "unknown"


def _masked_run_passed(
    runner: Runner, step: Step, sight: Sight, own: Said | None, others: set[Said | None]
) -> bool:
    if runner.summary.passed:  # a timeout between two parts leaves no trace
        return own == "pass" and not (runner.summary.piecemeal and step.program.timed)
    # A script may go on after a runner's summary. If make or its kin then fail, they say so last.
    saw_enough = (
        sight.has_end
        or runner.summary.needs_inner
        or (sight.view == "lines" and not runner.summary.piecemeal)
    )
    return saw_enough and "pass" in others and "begun" not in others and not _never_started(sight)


def _was_cut_off(step: Step, sight: Sight) -> bool:
    exit_code = sight.line_exit_code if sight.exit_code is None else sight.exit_code
    return step.background or bool(
        _KILLED.fullmatch(str(exit_code)) or positions(_INTERRUPTED, sight.output or "")
    )


def _never_started(sight: Sight) -> bool:
    return bool(positions(_NEVER_STARTED, sight.output or ""))
