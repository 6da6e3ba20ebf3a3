"""One clause among the others of its lesson, from which it takes its circumstances."""

from collections.abc import Sequence
from typing import NamedTuple

from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.suggestions.clauses import CHANGES, Clause, Phrase


class Suggestion(NamedTuple):
    rule: Rule
    files: str | None = None  # the glob to anchor the lesson to, without which the rule would be wrong
    replacement: str | None = None  # the name to write in place of the code that it forbids


class Reading(NamedTuple):
    clause: Clause
    earlier: Sequence[Clause]
    later: Sequence[Clause]
    is_anchored: bool
    own_files: str | None  # the file or glob that the lesson is on, which it may call "this file"

    @property
    def modifiers(self) -> list[Phrase]:
        """Its own, and those that lead up to it in its sentence. A subject says where it holds."""
        clause = self.clause
        led = [
            each for other in self._sentence(self.earlier) if self._leads(other) for each in other.modifiers
        ]
        subject = [Phrase("in", clause.subject.text, clause.subject.names)] if clause.subject else []
        return [each for each in (*led, *subject, *clause.modifiers) if each.head != "because"]

    @property
    def times(self) -> list[Phrase]:
        """It may share them with its neighbours, as in "run it and fix what it finds before you commit"."""
        runs = [each for each in self._sentence(self.earlier) if each.verb == "run"]
        shared = [each for other in (*runs, *self._sentence(self.later[:1])) for each in other.modifiers]
        own, others = (
            [each for each in some if each.head in ("before", *CHANGES)] for some in (self.modifiers, shared)
        )
        return own or others

    @property
    def alternatives(self) -> list[str]:
        """What the lesson says to use, the nearest first."""
        if self.clause.is_contrast and not self.earlier[-1].is_negative:
            return self.earlier[-1].names
        nearby = [*self.earlier[-1:], *self.later[:1], *reversed(self.earlier[:-1]), *self.later[1:]]
        orders = (each for each in nearby if each.is_order and not each.is_negative)
        return [name for each in orders if not _is_timed(each) for name in each.names]

    def _sentence(self, clauses: Sequence[Clause]) -> list[Clause]:
        return [each for each in clauses if each.sentence == self.clause.sentence]

    def _leads(self, other: Clause) -> bool:
        if self.clause.is_contrast and other is self.earlier[-1]:
            return True
        if other.is_order:
            return not other.is_negative and other.verb != "run"
        return not other.object.text.strip() or other.object is self.clause.subject


def _is_timed(clause: Clause) -> bool:
    """What is to be run before a commit, say, takes the place of nothing."""
    return any(each.head in ("before", "after") for each in clause.modifiers)
