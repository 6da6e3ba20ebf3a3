"""The symbols that a project's code once defined, and that now only its documents mention."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import NamedTuple

from pmb_lsp.code.files import Stamp, sources_under, stamp_of
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.tree import Tree
from pmb_lsp.store.code_cache import CacheLostError

_PROSE = re.compile(r"\.(?:mdx?|mdc|markdown|rst|txt|adoc)$|rules$")
_WORD = re.compile(r"\w+")
_WORDS_PER_CALL = 200
_FEW_WORDS = 50  # looking for each of so many is quicker than splitting a file into its words


class _Verdict(NamedTuple):
    is_removed: bool
    path: str = ""  # the file that mentions it, or that once defined it
    stamp: Stamp | None = None


class RemovedSymbols:
    """A word's first search is of all the code and its past, so what holds of the one `before` is kept."""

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
        # The words that no code had, each with the listing's version at that time; and those that no commit
        # defined, each with the head. They are shared, since a search of the one before may yet add to them.
        self._absent_at: dict[str, int] = before._absent_at if before else {}
        self._undefined_at: dict[str, str] = before._undefined_at if before else {}
        # Until it has been searched for again, so that its diagnostic does not flicker.
        self._removed: set[str] = {*before._removed} if before else set()

    def __contains__(self, word: str) -> bool:
        return word in self._removed

    def unsearched(self, words: Collection[str]) -> set[str]:
        return {each for each in words if each not in self._verdicts}

    def search(self, words: Collection[str], indexer: Indexer) -> Iterator[None]:
        """It yields often, so that the caller can give way."""
        if absent := self.unsearched(words):
            yield from self._search_code(absent, indexer)
            yield from self._search_history(absent)

    def _search_code(self, absent: set[str], indexer: Indexer) -> Iterator[None]:
        """Takes the words that it finds out of `absent`."""
        listing = self._tree.listing
        since = min(self._absent_at.get(word, 0) for word in absent)
        version, unread = listing.changes_since(since or None)
        if unread is None:
            unread = {*(files := listing.files())}
            with suppress(CacheLostError):  # the cache has logged why, and the other files are read
                for known, holders in indexer.stored().sift(absent, files):
                    for word, paths in holders.items():
                        yield from self._read((p for p in paths if word in absent and p in known), absent)
                    if not absent:
                        return
                    unread -= known
                    yield
        yield from self._read((path for path in sorted(unread) if absent), absent)
        self._absent_at |= dict.fromkeys(absent, version)

    def _read(self, paths: Iterable[str], absent: set[str]) -> Iterator[None]:
        for source in sources_under(self._tree.checkout.root, filterfalse(_PROSE.search, paths)):
            may_hold_one = len(absent) > _FEW_WORDS or any(word in source.text for word in absent)
            for word in absent.intersection(_WORD.findall(source.text) if may_hold_one else ()):
                absent.remove(word)
                self._absent_at.pop(word, None)
                self._note(word, _Verdict(False, source.path, self._stamp(source.path)))
            yield

    def _search_history(self, absent: set[str]) -> Iterator[None]:
        for word in absent & self._once_defined_in.keys():
            absent.remove(word)
            self._note_removed(word, self._once_defined_in[word])
        for start in range(0, len(listed := sorted(absent)), _WORDS_PER_CALL):
            words, history = listed[start : start + _WORDS_PER_CALL], self._tree.history
            heads = {self._undefined_at.get(word, "") for word in words}
            for path, defined in history.once_defined(words, after=heads.pop() if len(heads) == 1 else ""):
                for word in defined & absent:
                    absent.remove(word)
                    self._note_removed(word, path)
                yield
            self._undefined_at |= dict.fromkeys(absent.intersection(words), history.head)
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
