"""The symbols that a project's code once defined, and that now only its documents mention."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pmb_lsp.code.files import Stamp, sources_under, stamp_of
from pmb_lsp.code.tree import Tree

_PROSE = re.compile(r"\.(?:mdx?|mdc|markdown|rst|txt|adoc)$|rules$")
_WORD = re.compile(r"\w+")
_WORDS_PER_CALL = 200


class _Verdict(NamedTuple):
    is_removed: bool
    path: str = ""  # the file that mentions it, or that once defined it
    stamp: Stamp | None = None


class RemovedSymbols:
    """A search reads all the code, so what still holds of the one `before` is kept."""

    def __init__(self, tree: Tree, before: "RemovedSymbols | None" = None) -> None:
        self._tree = tree
        earlier = [*before._verdicts.items()] if before else []
        is_same_past = bool(earlier and before and before._tree.history is tree.history)
        self._verdicts: dict[str, _Verdict] = {
            word: each
            for word, each in earlier
            if not each.is_removed and (self._stamp(each.path) == each.stamp if each.path else is_same_past)
        }
        # Until it has been searched for again, so that its diagnostic does not flicker.
        self._removed: set[str] = {*before._removed} if before else set()

    def __contains__(self, word: str) -> bool:
        return word in self._removed

    def unsearched(self, words: Collection[str]) -> set[str]:
        return {each for each in words if each not in self._verdicts}

    def search(self, words: Collection[str]) -> Iterator[None]:
        """It yields often, so that the caller can give way."""
        absent, tree = self.unsearched(words), self._tree
        code = (path for path in tree.paths if absent and not _PROSE.search(path))
        for source in sources_under(tree.checkout.root, code):
            for word in absent.intersection(_WORD.findall(source.text)):
                absent.remove(word)
                self._note(word, _Verdict(False, source.path, self._stamp(source.path)))
            yield
        for start in range(0, len(listed := sorted(absent)), _WORDS_PER_CALL):
            for path, defined in tree.history.once_defined(listed[start : start + _WORDS_PER_CALL]):
                for word in defined & absent:
                    absent.remove(word)
                    self._note(word, _Verdict(True, path, self._stamp(path)))
                yield
        for word in absent:
            self._note(word, _Verdict(False))

    def _note(self, word: str, verdict: _Verdict) -> None:
        (self._removed.add if verdict.is_removed else self._removed.discard)(word)
        self._verdicts[word] = verdict

    def _stamp(self, path: str) -> Stamp | None:
        self._tree.watch(path)
        return stamp_of(self._tree.checkout, path)
