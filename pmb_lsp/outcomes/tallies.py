"""Reads the counts that a test runner prints, where no summary describes that runner.

A tally is a line of counts and little else, such as `3 runs, 1 failures` or `Failed: 0, Passed: 4`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from pmb_lsp.outcomes.sight import Sight
from pmb_lsp.outcomes.summaries import OF_TESTS, Said, blanked, positions

_TESTS = r"(?:(?:doc|sub)?test|spec|example|scenario|feature|step|case|check|run)s?"
_MEANINGS = {
    "passed": re.compile(r"pass(?:ed|es|ing)?|success(?:es|ful)?|succeeded|ok"),
    "failed": re.compile(r"fail(?:ed|s|ing|ures?)?|errored|crashed"),
    "errors": re.compile(r"errors?|invalid|undefined"),
    "skipped": re.compile(r"skip(?:s|ped)?|pending|ignored|excluded|todo|incomplete|disabled"),
    "total": re.compile(rf"{_TESTS}|total"),
}
_ASIDES = re.compile(
    r"^\[(?:info|error)\]| - \S+(?: \(\S+\))?$|\b\d+(?:[.:]\d+)* ?(?:[mµ]?s|m|min|sec(?:ond)?s?)\b|\d+\.\d+"
    r"|\d+%|\b\d+ (?:out )?of(?= \d)"
)
_FRACTION = re.compile(rf"\b(\d{{1,9}}) ?(?:/|of|out of) ?(\d{{1,9}})(?= (?:{_TESTS} )?passed)")
_FATES = "|".join(words.pattern for meaning, words in _MEANINGS.items() if meaning != "total")
_NUMBER_FIRST = re.compile(
    rf"\b(?P<number>\d{{1,9}}) (?:{_TESTS} (?=(?:{_FATES})\b(?![:=])))?(?P<word>[a-z]+)\b(?![:=] *\d)"
)
_WORD_FIRST = re.compile(r"\b(?P<word>[a-z]+)(?:[:=] *| +)(?P<number>\d{1,9})\b")
# All that a tally may hold besides its counts. Any other word makes it a line of some log.
_FILLER = re.compile(
    rf"\w*tests?|{_TESTS}|results?|summary|ran|executed|finished|completed|duration|time|total|all|in|with|and"
    r"|of|out|across|after|containing|seconds|locally|listed|below|calls"
    r"|suite|ok|done|passed|success|failed"
)
_VERDICTS = {"ok", "done", "passed", "success"}
_NO_TESTS = r"(?i:.{0,20}\bno (?:test|spec)s? (?:\w+ ){0,2}(?:found|executed|ran|match|available|to run))"
_TAP_PLAN = re.compile(r"^1\.\.(\d{1,9})\b", re.MULTILINE)
_TAP_OK, _TAP_IDLE = r"ok \d", r"ok \d.*# (?i:skip|todo)"
_TAP_FAILED = r"not ok \d(?!.*# (?i:todo))"
_NONE = re.compile(r"\bno(?= (?:failures|errors)\b)")
_BEFORE_THE_TESTS = re.compile(r".*; (?=[\d/]+ tests? passed)")  # where a build sums up its own steps first
_SOME_PASSED = r"(?i:.*\b\d+ +pass(?:ed|es|ing)\b)"
_SOME_FAILED = r"(?i:.*\b[1-9]\d* +fail(?:ed|ures?|ing)\b)"
_A_COUNT = re.compile(r"\n *[1-9]\d* [a-z]")
_LONGEST_TALLY = 200


@dataclass(frozen=True, slots=True)
class PrintedTally:
    said: Said
    end: int  # where it ends in the output
    rules_out_failure: bool = False  # so that it needs none of the lines around it
    follows_a_gap: bool = False  # so that `tail` cut off no line of it


def said_by_tallies(sight: Sight) -> Said | None:
    output = sight.output or ""
    found = tallies(output)
    passes = [each for each in found if each.said == "pass"]
    if any(each.said == "fail" for each in found):
        return "fail"
    if passes:
        is_read = not _A_COUNT.match(output, passes[-1].end)  # "1 unhandled rejection" may be a failure
        return "pass" if is_read and _is_whole(passes[-1], sight) else "begun"
    # Beside a failing exit code, counts of passes and failures may stand among any words.
    unfamiliar = blanked(OF_TESTS, output) if sight.exit_code else ""
    if positions(_SOME_PASSED, unfamiliar) and positions(_SOME_FAILED, unfamiliar):
        return "fail"
    return "empty" if found else None


def _is_whole(tally: PrintedTally, sight: Sight) -> bool:
    if sight.view in ("all", "altered"):
        return sight.view == "all"
    if sight.view == "end":
        return tally.rules_out_failure or tally.follows_a_gap
    return tally.rules_out_failure or sight.keeps_failures


@lru_cache(maxsize=4)
def tallies(output: str) -> tuple[PrintedTally, ...]:
    """Each tally that no known summary accounts for. Lines that follow one another are one tally."""
    output = blanked(OF_TESTS, output)
    empty = (PrintedTally("empty", end) for end in positions(_NO_TESTS, output))
    return tuple(sorted([*_counted(output), *_tap(output), *empty], key=lambda tally: tally.end))


def _counted(output: str) -> Iterator[PrintedTally]:
    end, follows_a_gap = -1, False
    read = ((line, _counts(line)) for line in output.split("\n"))
    for is_tally, group in groupby(read, key=lambda each: bool(each[1])):
        lines, counts = zip(*group, strict=True)
        end += sum(len(line) + 1 for line in lines)
        if is_tally and (said := _said(counts)):
            yield PrintedTally(said, end, _rule_out_failure(counts), follows_a_gap)
        follows_a_gap = "" in lines[-1:]


def _counts(line: str) -> Counter[str]:
    """How many tests the line says passed, failed and so on. Empty if it is no tally."""
    counts: Counter[str] = Counter()
    if len(line) > _LONGEST_TALLY or not re.search(r"\d", line):
        return counts

    def take(count: re.Match[str]) -> str:
        meaning = next((name for name, words in _MEANINGS.items() if words.fullmatch(count["word"])), "other")
        counts[meaning] += int(count["number"])
        return ","

    text = _NONE.sub("0", _BEFORE_THE_TESTS.sub("", line.lower()))
    text = _FRACTION.sub(lambda part: f"{abs(int(part[2]) - int(part[1]))} failed, {part[1]}", text)
    rest = _WORD_FIRST.sub(take, _NUMBER_FIRST.sub(take, _ASIDES.sub(",", text)))
    words = re.findall(r"[^\W\d]+", rest)
    if not counts or not all(map(_FILLER.fullmatch, words)):
        return Counter()
    if "failed" in words and "total" in counts:
        counts["failed"] += 1
    elif _VERDICTS.intersection(words) or "assertions:" in text:  # such a line names failures if it has any
        counts["failed"] += 0
    return counts


def _said(lines: tuple[Counter[str], ...]) -> Said | None:
    if not any(line.keys() & {"passed", "total"} or line["failed"] for line in lines):
        return None
    if any(line["failed"] or line["errors"] for line in lines):
        return "fail"
    if any("passed" in line for line in lines):
        return "pass" if any(line["passed"] for line in lines) else "empty"
    totals = [line for at, line in enumerate(lines) if "total" in line and _rule_out_failure(lines[at:])]
    if not totals:
        return None
    return "pass" if any(line["total"] > line["skipped"] for line in totals) else "empty"


def _rule_out_failure(lines: tuple[Counter[str], ...]) -> bool:
    return any("failed" in line for line in lines)


def _tap(output: str) -> Iterator[PrintedTally]:
    """The Test Anything Protocol has a line for each test, and a plan that says how many there are."""
    yield from (PrintedTally("fail", end) for end in positions(_TAP_FAILED, output))
    plans, oks = list(_TAP_PLAN.finditer(output)), positions(_TAP_OK, output)
    if plans and sum(int(plan[1]) for plan in plans) == len(oks):
        ran = len(oks) > len(positions(_TAP_IDLE, output))
        yield PrintedTally("pass" if ran else "empty", max(*oks, 0, plans[-1].end()), rules_out_failure=True)
