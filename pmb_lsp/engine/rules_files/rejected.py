"""The rules that get no lesson, because they have one from elsewhere or their words were taken back."""

import re
from functools import cached_property
from itertools import combinations

from pmb_lsp.domain.memory import Memory, text_identity
from pmb_lsp.engine.memories.revisions import bare_texts, keeps_out
from pmb_lsp.engine.rules_files.lessons import rule_lesson
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem

_BREAK = re.compile(r"(?<=[.!?:;])\s+|(?<=[。！？])|\s+(?=\()")
_MAX_SENTENCES = 12


class Rejected:
    """Make one for each reading, and use it outside the lock."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def keeps_out(self, rule: MarkdownItem) -> bool:
        identity = text_identity(rule.text)
        with self._engine.locked():
            twins = (
                each for each in self._engine.ever_identical(identity) if keeps_out(each, identity, rule.glob)
            )
            if any(twin.identity == identity or not self._has_followed(twin) for twin in twins):
                return True
        return self.was_erased(rule)

    def was_erased(self, rule: MarkdownItem) -> bool:
        """Only a digest is left of such a text. It may be some of its sentences, with fewer headings."""
        if not self._has_erasures:
            return False
        sentences = _BREAK.split(rule.words, _MAX_SENTENCES)
        runs = {" ".join(sentences[start:end]) for start, end in combinations(range(len(sentences) + 1), 2)}
        runs |= {each.rstrip(".:;") for each in runs}
        headed = {f"{rule.heading.rpartition(SEPARATOR)[2]}{SEPARATOR}{each}" for each in runs}
        for text in {rule.text, *bare_texts(rule.text, rule.words), *runs, *headed}:
            with self._engine.locked():
                if any(each.state == "deleted" for each in self._engine.ever_identical(text_identity(text))):
                    return True
        return False

    def _has_followed(self, twin: Memory) -> bool:
        """A lesson that lost these words by following its line is no rejection of them."""
        is_a_lines = "rules_file" in twin.details
        return is_a_lines and not rule_lesson(self._engine, twin).is_detached

    @cached_property
    def _has_erasures(self) -> bool:
        with self._engine.locked():
            return any(table.deletions() for table in self._engine.tables.values())
