"""The lines that break a pattern or a `never_write` rule, and those of them that a change wrote."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.features import why_unchecked
from pmb_lsp.domain.rule import Rule
from pmb_lsp.exchange.shared_files import is_a_lesson
from pmb_lsp.rules import expressions, patterns

if TYPE_CHECKING:  # `check` has no time for it
    from pmb_lsp.domain.memory import Draft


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

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line + 1}"


def applies_to(rule: Rule, source: Source) -> bool:
    """A rule that this install cannot check applies to nothing, so it is neither kept nor broken."""
    if why_unchecked(rule):
        return False
    if "pattern" in rule:
        return source.language is not None and patterns.is_written_in(rule, source.language)
    return "never_write" in rule and not is_a_lesson(source.path)


def violations(rule: Rule, source: Source) -> list[Violation]:
    if not applies_to(rule, source):
        return []
    if "pattern" in rule:
        return [Violation(*each) for each in patterns.matches_in(rule["pattern"], source)]
    found = expressions.matches_in(rule["never_write"], source.text)
    return [Violation(line, start, line, end) for line, start, end in found]


def breaches_in(lesson: "Draft", changes: Sequence[Change], scope: Callable[[Source], range]) -> list[Breach]:
    """Lines that were written against the lesson's rule, but for those that a person has allowed."""
    return [
        Breach(source.path, each.line, allowance_key(source, each.line))
        for source, each in new_violations(lesson.details["rule"], changes, scope)
        if not is_allowed(lesson, source, each.line)
    ]


def new_violations(
    rule: Rule,
    changes: Sequence[Change],
    scope: Callable[[Source], range],
    covers: Callable[[str], bool] = lambda _: True,
) -> list[tuple[Source, Violation]]:
    """The first on each line. A line that was only moved is not new, even if it came from another file.

    `covers` spares the files in which `scope` would be empty.
    """
    covered = (each for each in changes if covers(each.after.path) and _may_differ(rule, each))
    standing = [(change, each) for change in covered for each in _one_to_a_line(rule, change.after)]
    digests = {change.after.line_digests[each.line] for change, each in standing}
    old = Counter[int]()
    for change in (each for each in changes if digests and _had_one_of(digests, rule, each)):
        old.update(_digests(rule, change.before))
        if not covers(change.after.path):
            old.subtract(_digests(rule, change.after))
    scopes = {source: scope(source) for source in {change.after for change, _ in standing}}
    in_doubt = {change for change, each in standing if old[change.after.line_digests[each.line]] > 0}
    written = {(change, line) for change in in_doubt for line in _written(change)}
    found = []
    # Untouched lines use up their own allowance first.
    for change, each in sorted(standing, key=lambda pair: (pair[0], pair[1].line) in written):
        digest = change.after.line_digests[each.line]
        old[digest] -= 1
        if old[digest] < 0 and each.line in scopes[change.after]:
            found.append((change.after, each))
    return found


def allowance_key(source: Source, line: int) -> str:
    """One allowed case: this line, in this function. A copy of it elsewhere is flagged again."""
    symbol = source.symbol_around(line)
    return f"{symbol.name if symbol else source.path}#{source.line_digests[line]:06x}"


def is_allowed(lesson: "Draft", source: Source, line: int) -> bool:
    return "allowed" in lesson.details and allowance_key(source, line) in lesson.details["allowed"]


def _may_differ(rule: Rule, change: Change) -> bool:
    before, after = change.before, change.after
    return "pattern" not in rule or (
        applies_to(rule, after) and patterns.may_differ(rule["pattern"], before, after)
    )


def _had_one_of(digests: set[int], rule: Rule, change: Change) -> bool:
    """Whether a broken line may have been in the earlier text. The quicker test comes first."""
    may_have = _may_differ(rule, change) if "pattern" in rule else violations(rule, change.before)
    return bool(may_have) and not digests.isdisjoint(change.before.line_digests)


def _one_to_a_line(rule: Rule, source: Source) -> list[Violation]:
    return sorted({each.line: each for each in sorted(violations(rule, source), reverse=True)}.values())


def _digests(rule: Rule, source: Source) -> list[int]:
    return [source.line_digests[each.line] for each in _one_to_a_line(rule, source)]


def _written(change: Change) -> list[int]:
    return change.written(range(len(change.after.lines)))
