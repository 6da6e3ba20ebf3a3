"""Decides how one run went, from what could be seen of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pmb_lsp.domain.evidence import Result
from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.scripts import is_a_test
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.outcomes.sight import Sight
from pmb_lsp.outcomes.summaries import Said, Summary, positions, tests_counted
from pmb_lsp.outcomes.tallies import said_by_tallies, tallies

_KILLED = re.compile(r"-\d+|124|129|130|137|143|3221225786")  # the last is Ctrl-C on Windows
_INTERRUPTED = (
    r"!+ .*KeyboardInterrupt|KeyboardInterrupt$|\^C|(?:\S+: line \d+: +\d+ )?(?:Terminated|Killed)(?:$|  )"
    r"|<?\w{0,9}>?Command (?:timed out|(?:is )?running in (?:the )?background)"
)
_CRASHED = (
    r"(?:\S+: line \d+: +\d+ )?(?:Segmentation fault|Abort(?:ed| trap)|Bus error|Illegal instruction)"
    r"(?:$|:| +\(|  )|Fatal Python error: "
)
_NEVER_STARTED = (
    r".{0,200}(?:: command not found|: not found$| is not recognized as )"
    r"|\S+: (?:line )?(?:\d+: )?(?:cd|source): "
    r"|\S*sh: .*: (?:No such file or directory|Permission denied)$"
    r"|\S*python[\d.]*: (?:No module named|can't open)"
    r"|g?make\S*: \*\*\* (?:No rule to make target '[^']*'\.|No targets|.* Error 12[67]$)"
    r"|npm (?:error|ERR!) (?:Missing script|code E(?:NOENT|404)|could not determine executable)"
    r"|Error: no test specified"
    r"|.{0,40}(?:ERR_PNPM_NO_SCRIPT|Command \S+ not found|does not contain recipe)"
    r"|error: (?:could not find `Cargo.toml`|no such command|unexpected argument|Failed to spawn)"
    r"|error: unrecognized subcommand"
    # PowerShell and cmd. The names of PowerShell's errors are the same in every language.
    r"|.{0,200}(?:CommandNotFoundException|ParserError|PSSecurityException|running scripts is disabled)"
    r"|(?:(?:Set|Push)-Location|cd) ?: |The system cannot find the (?:path|drive) specified"
)
# A complaint in any tool's words, but no file's name, row of a coverage table or count of zero.
_COMPLAINT = (
    r"(?!.*\|.*\|).*?(?:[✘✖✗❌]|\w(?:Error|Exception)\b(?![./])|(?<![\w/.-])(?<!\b0 )"
    r"(?i:error|fail(?:ed|ures?|ing)?|exception|traceback|panic(?:ked)?|abort(?:ed)?|segmentation|mismatch"
    r"|expected|exit(?:ed)?(?: with)? (?:code|status) [1-9]\d*)(?![\w/-]|\.\w|: +0\b))"
)
# What runners print after their summary: times, more counts, tables and notices.
_TRAILER = re.compile(
    r"\W*$|.*\||[#ℹ] \w+ +[\d.]+$|\s*\d+ (?:pending|expect)|\W*(?i:duration|time|start at|snapshots"
    r"|ran|done|finished|took|random|seed|coverage|statements|branches|functions|lines|type errors +no"
    r"|npm (?:notice|warn)|force exiting|exit\w*(?: code)?\W+0|shell cwd|to open last"
    r"|npx playwright show|tasks|cached)\b"
)


def endings(summary: Summary, output: str) -> list[tuple[int, Said]]:
    """Each summary in the output, in order, with where it ends."""
    patterns: dict[Said, str] = {"empty": summary.empty, "pass": summary.passed, "fail": summary.failed}
    found = {end: said for said, pattern in patterns.items() for end in positions(pattern, output)}
    return sorted(found.items())


def said_by(summary: Summary, sight: Sight, several_runs: bool = False) -> Said | None:
    """The result that a tool printed. In one run the last summary counts, as tests may print others."""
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
    if found and ((summary.ran and not shows(summary.ran)) or _skipped_all(summary, output)):
        return "empty"
    if "pass" in results:
        needs_end = summary.piecemeal or (summary.fails_apart and not sight.keeps_failures)
        whole = ended and sight.view != "altered" and (sight.has_end or not needs_end)
        confirmed = sight.view == "all" or not summary.confirmed or shows(summary.confirmed)
        return "pass" if whole and confirmed else "begun"
    if results:
        return "empty"
    return "begun" if shows(summary.progress) else None


def _skipped_all(summary: Summary, output: str) -> bool:
    skipped = len(positions(summary.skipped, output))
    are_all = skipped > 0 and skipped >= tests_counted(summary, output)
    return are_all and not positions(summary.progress, output)


@dataclass(frozen=True, slots=True, eq=False)
class Invocation:
    """One runner on a command line."""

    step: Step
    runner: Runner
    selection: str
    sight: Sight
    is_here: bool  # a run elsewhere is no check of ours, but its summary is in the output all the same
    commands: Sequence[Step]  # of a package script, where they are known
    may_be_stale: bool  # it may have run older code


def result_of(run: Invocation, inner: Sequence[Summary], has_tallies: bool, several_runs: bool) -> Result:
    """`inner` are the tools that a script may have run. With `has_tallies`, unfamiliar counts are its own."""
    if run.step.shell == "powershell" and run.sight.exit_code == 0 and _never_started(run.sight):
        run = replace(run, sight=replace(run.sight, exit_code=None))  # it may be an earlier program's
    runner, sight = run.runner, run.sight
    own = said_by(runner.summary, sight, several_runs)
    others = {said_by(summary, sight, several_runs=True) for summary in inner}
    if has_tallies and (runner.wraps or own is None):  # a plug-in may have replaced its summary
        others.add(said_by_tallies(sight))
    others.discard(None)
    if runner.wraps and sight.exit_code == 0 and own == "fail":
        own = None  # the complaint is another script's
    if "interrupted" in {own, *others}:
        return "unknown"
    if "fail" in {own, *others}:
        return "fail"
    exit_code = sight.line_exit_code if sight.exit_code is None else sight.exit_code
    was_cut_off = _KILLED.fullmatch(str(exit_code)) or positions(_INTERRUPTED, sight.output or "")
    if was_cut_off or run.step.background:
        return "unknown"
    if runner.known_by == "settings" and sight.exit_code is not None:
        return "unknown" if sight.exit_code and _never_started(sight) else _by_code(runner, sight.exit_code)
    if own == "empty" or others == {"empty"}:
        return "unknown"
    if sight.exit_code:
        return _by_code(runner, sight.exit_code) if _exit_is_a_failure(run, own, others) else "unknown"
    return "pass" if _passed(run, inner, own, others) else "unknown"


def _exit_is_a_failure(run: Invocation, own: Said | None, others: set[Said | None]) -> bool:
    runner, sight = run.runner, run.sight
    is_a_script = runner.wraps and not runner.summary.needs_inner
    is_hidden = not (sight.has_end or sight.is_cut_by_agent) or bool(run.step.stdout_file)
    if runner.kind == "test" and not (own or others) and (is_hidden or not is_a_script):
        return False  # a test runner that has shown no test may never have started
    # A summary of success beside a failing exit code proves neither, unless a script went on to fail.
    return not (own == "pass" or ("pass" in others and not is_a_script) or _never_started(sight))


def _passed(run: Invocation, inner: Sequence[Summary], own: Said | None, others: set[Said | None]) -> bool:
    runner, step, sight = run.runner, run.step, run.sight
    # tox and nox report success whatever they ran.
    reports = others if runner.wraps and runner.kind == "test" else {own, *others}
    has_checked = bool(reports & {"pass", "begun"})
    if sight.exit_code == 0 and not (runner.kind == "test" and _masks_within(run)):
        return has_checked or not (runner.kind == "test" or runner.lenient)
    goes_on = runner.summary.goes_on or positions(runner.summary.goes_on_if, sight.output or "")
    if (goes_on and sight.view != "all") or _crashed_at_exit(runner, sight):
        return False
    if step.repeated and (_never_started(sight) or positions(_COMPLAINT, sight.output or "")):
        return False  # a round may have ended before its summary
    if runner.summary.passed:  # a timeout between two parts leaves no trace
        return own == "pass" and has_checked and not (runner.summary.piecemeal and step.program.timed)
    return "pass" in others and "begun" not in others and _script_ended_well(run, inner)


def _crashed_at_exit(runner: Runner, sight: Sight) -> bool:
    output = sight.output or ""
    ends = [end for end, _ in endings(runner.summary, output)]
    return bool(ends) and bool(positions(_CRASHED, output[ends[-1] :]))


def _masks_within(run: Invocation) -> bool:
    """The script itself goes on after a failure, as `jest || true` does."""
    is_ignored = positions(r"g?make\S*: .* \(ignored\)$", run.sight.output or "")
    return bool(is_ignored) or not all(each.owns_success for each in run.commands)


def result_by_exit_code(runner: Runner, exit_code: int | None, filtered: bool) -> Result:
    """Where no output was captured."""
    may_be_empty = filtered and runner.kind == "test" and not runner.summary.fails_if_empty
    return "unknown" if exit_code == 0 and (may_be_empty or runner.lenient) else _by_code(runner, exit_code)


def _by_code(runner: Runner, exit_code: int | None) -> Result:
    return "pass" if exit_code == 0 else "fail" if exit_code in runner.failing else "unknown"


def _script_ended_well(run: Invocation, inner: Sequence[Summary]) -> bool:
    """A script may go on after a runner's summary, and fail there."""
    runner, sight, commands, output = run.runner, run.sight, run.commands, run.sight.output or ""
    if len(commands) > 1:
        stops_at_a_failure = all(each.owns_success for each in commands)
        if not (is_a_test(commands[-1]) and (stops_at_a_failure or sight.view == "all")):
            return False
    enough_lines = sight.view == "lines" and (sight.keeps_failures or len(commands) == 1)
    if not (sight.has_end or (not runner.summary.piecemeal and (enough_lines or runner.summary.needs_inner))):
        return False
    ends = [end for summary in inner for end, _ in endings(summary, output)]
    rest = output[max(*ends, *(tally.end for tally in tallies(output)), 0) :]
    # npm adds nothing when a script fails, so whatever else follows may be from a command that did.
    may_have_gone_on = runner.name == "package script" and sum(map(is_a_test, commands)) != 1 != len(commands)
    if may_have_gone_on and sight.prints_last and not all(map(_TRAILER.match, rest.split("\n"))):
        return False
    return not (_never_started(sight) or positions(_COMPLAINT, rest))


def _never_started(sight: Sight) -> bool:
    return bool(positions(_NEVER_STARTED, sight.output or ""))
