"""The symbols that a project's code once defined, and that now only its documents mention."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pmb_lsp.code.files import Stamp, sources_under, stamp_of
from pmb_lsp.code.tree import Tree

_PROSE = re.compile(r"\.(?:mdx?|mdc|markdown|rst|txt|adoc)$|rules$")
_WORD = re.compile(r"\w+")
_WORDS_PER_CALL = 200
_FEW_WORDS = 50  # looking for each of so many is quicker than splitting a file into its words


class _Verdict(NamedTuple):
    is_removed: bool
    path: str = ""  # the file that mentions it, or that once defined it
    stamp: Stamp | None = None


class RemovedSymbols:
    """A word's first search reads all the code, so what still holds of the one `before` is kept."""

    def __init__(self, tree: Tree, before: "RemovedSymbols | None" = None) -> None:
        self._tree = tree
        earlier = [*before._verdicts.items()] if before else []
        is_same_past = bool(before and before._absent_at and before._tree.history is tree.history)
        self._verdicts: dict[str, _Verdict] = {
            word: each
            for word, each in earlier
            if not each.is_removed and (self._stamp(each.path) == each.stamp if each.path else is_same_past)
        }
        self._once_defined_in: dict[str, str] = (
            before._once_defined_in.copy() if before and is_same_past else {}
        )
        # The words that no code had, each with the listing's version at that time.
        self._absent_at: dict[str, int] = before._absent_at.copy() if before else {}
        # Until it has been searched for again, so that its diagnostic does not flicker.
        self._removed: set[str] = {*before._removed} if before else set()

    def __contains__(self, word: str) -> bool:
        return word in self._removed

    def unsearched(self, words: Collection[str]) -> set[str]:
        return {each for each in words if each not in self._verdicts}

    def search(self, words: Collection[str]) -> Iterator[None]:
        """It yields often, so that the caller can give way."""
        absent, tree = self.unsearched(words), self._tree
        if not absent:
            return
        since = min(self._absent_at.get(word, 0) for word in absent)
        version, changed = tree.listing.changes_since(since or None)
        paths = tree.listing.places().paths if changed is None else sorted(changed)
        code = (path for path in paths if absent and not _PROSE.search(path))
        for source in sources_under(tree.checkout.root, code):
            may_hold_one = len(absent) > _FEW_WORDS or any(word in source.text for word in absent)
            for word in absent.intersection(_WORD.findall(source.text) if may_hold_one else ()):
                absent.remove(word)
                self._absent_at.pop(word, None)
                self._note(word, _Verdict(False, source.path, self._stamp(source.path)))
            yield
        self._absent_at |= dict.fromkeys(absent, version)
        for word in absent & self._once_defined_in.keys():
            absent.remove(word)
            self._note_removed(word, self._once_defined_in[word])
        for start in range(0, len(listed := sorted(absent)), _WORDS_PER_CALL):
            for path, defined in tree.history.once_defined(listed[start : start + _WORDS_PER_CALL]):
                for word in defined & absent:
                    absent.remove(word)
                    self._note_removed(word, path)
                yield
        for word in absent:
            self._note(word, _Verdict(False))

    def _note_removed(self, word: str, path: str) -> None:
        self._once_defined_in[word] = path
        self._note(word, _Verdict(True, path, self._stamp(path)))

    def _note(self, word: str, verdict: _Verdict) -> None:
        (self._removed.add if verdict.is_removed else self._removed.discard)(word)
        self._verdicts[word] = verdict

    def _stamp(self, path: str) -> Stamp | None:
        self._tree.watch(path)
        return stamp_of(self._tree.checkout, path)
