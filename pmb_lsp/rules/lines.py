"""The lines that break a pattern or a `never_write` rule, and those of them that a change wrote."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pmb_lsp.code.changes import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules import expressions, patterns


class Violation(NamedTuple):
    """Lines count from 0, and columns are code points."""

    line: int
    start: int
    end_line: int
    end: int


class Breach(NamedTuple):
    path: str
    line: int  # from 0
    key: str


def applies_to(rule: Rule, source: Source) -> bool:
    if "pattern" in rule:
        return source.language is not None and patterns.is_written_in(rule, source.language)
    return "never_write" in rule


def violations(rule: Rule, source: Source) -> list[Violation]:
    if not applies_to(rule, source):
        return []
    if "pattern" in rule:
        return [Violation(*each) for each in patterns.matches_in(rule["pattern"], source)]
    found = expressions.matches_in(rule["never_write"], source.text)
    return [Violation(line, start, line, end) for line, start, end in found]


def breaches_in(lesson: Draft, changes: Sequence[Change], scope: Callable[[Source], range]) -> list[Breach]:
    """Lines that were written against the lesson's rule. One that was only moved is not new."""
    rule = lesson.details["rule"]
    standing = [(each, line) for each in changes for line in _broken_lines(rule, each.after)]
    earlier = (each.before for each in changes) if standing else ()
    old = Counter(source.line_digests[line] for source in earlier for line in _broken_lines(rule, source))
    scopes = {each.after: scope(each.after) for each in {change for change, _ in standing}}
    written = {(change, line) for change in changes if change.after in scopes for line in _written(change)}
    found = []
    # Untouched lines use up their own allowance first.
    for change, line in sorted(standing, key=written.__contains__):
        source = change.after
        old[source.line_digests[line]] -= 1
        is_new = old[source.line_digests[line]] < 0
        if is_new and line in scopes[source] and not is_allowed(lesson, source, line):
            found.append(Breach(source.path, line, allowance_key(source, line)))
    return found


def allowance_key(source: Source, line: int) -> str:
    """One allowed case: this line, in this function. A copy of it elsewhere is flagged again."""
    symbol = source.symbol_around(line)
    return f"{symbol.name if symbol else source.path}#{source.line_digests[line]:06x}"


def is_allowed(lesson: Draft, source: Source, line: int) -> bool:
    return "allowed" in lesson.details and allowance_key(source, line) in lesson.details["allowed"]


def _broken_lines(rule: Rule, source: Source) -> list[int]:
    return sorted({each.line for each in violations(rule, source)})


def _written(change: Change) -> list[int]:
    return change.written(range(len(change.after.lines)))
