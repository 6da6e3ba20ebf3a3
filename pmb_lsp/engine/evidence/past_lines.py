"""Judges past edits and commits by a pattern or a `never_write` rule."""

from collections.abc import Sequence
from functools import cached_property

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import files_of, is_on_a_part, lines_by_text_alone
from pmb_lsp.rules.lines import applies_to, breaches_in
from pmb_lsp.rules.watch import Judgement


class LineJudge:
    def __init__(self, request: Request, lesson: Memory) -> None:
        self._request, self._lesson = request, lesson
        self._is_its_file = files_of(request, lesson)
        self._is_on_a_part = is_on_a_part(lesson)

    def covers(self, path: str) -> bool:
        return self._is_its_file(path) and applies_to(self._lesson.details["rule"], Source(path, ""))

    def judge(self, changes: Sequence[Change], *, is_whole: bool) -> list[Judgement]:
        """One chance, or none. An edit in a transcript has only the text around it, not the whole file."""
        scopes = {each.after: self._scope(each, is_whole) for each in changes}
        if self._is_on_a_part and not any(each.touches(scopes[each.after]) for each in changes):
            return []
        breaches = breaches_in(self._lesson, changes, scopes.__getitem__)
        return [Judgement(breaches[0].path if breaches else None)] if changes else []

    def _scope(self, change: Change, is_whole: bool) -> range:
        everything = range(len(change.after.lines))
        if not self._is_on_a_part:
            return everything
        found = lines_by_text_alone(self._request, self._lesson, change.after)
        quoted = {*change.before.line_digests, *change.after.line_digests}
        inside, outside = self._lines_today
        return everything if not (found or is_whole) and quoted & inside and not quoted & outside else found

    @cached_property
    def _lines_today(self) -> tuple[set[int], set[int]]:
        """The digests of the lines that only the lesson's code has, and of those that only the rest has."""
        anchor = self._lesson.chosen_anchor
        if not (source := self._request.newest_text(anchor.path) if anchor else None):
            return set(), set()
        lines, digests = lines_by_text_alone(self._request, self._lesson, source), source.line_digests
        inside = {*digests[lines.start : lines.stop]}
        outside = {*digests[: lines.start], *digests[lines.stop :]}
        return inside - outside - {0}, outside - inside - {0}
