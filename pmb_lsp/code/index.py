"""The names and the words of every file in a checkout, kept on disk, and brought up to date when asked."""

import heapq
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import chain
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.code.anchors.regions import RegionKind, word_features
from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.code.files import MAX_INDEXED_BYTES, Stamp
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.structure import Key, Structure, read_contents
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.code.worker import Worker, WorkerError
from pmb_lsp.store.code_cache import CacheLostError, CodeCache, Content, FileRow, WordsRow, may_be_kept
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

Holders = dict[str, list[str]]  # paths by word

_FILES_PER_JOB = 48
# A few small files are read sooner than a helper starts.
_INLINE_BYTES = 20_000
_SHARED_WORDS = 0.6
_MAX_RESEMBLING = 16
_CLOCK_TICK = 0.02
_COARSE_CLOCK_TICK = 2  # FAT's
_OWN_FOLDER = "/.pmb-lsp/"  # a shared lesson's file is named by its first words, which must be erasable


@dataclass(frozen=True, eq=False, repr=False)
class CodeIndex:
    """A checkout's files in the cache. A new one is made when they change. Any thread may read it."""

    _cache: CodeCache = field(default_factory=CodeCache)
    checkout_id: int = 0  # none has this one, so by default it is empty
    generation: int = 0  # files that change later have a higher one
    _epoch: int = 0
    _after_generation: int = 0

    @property
    def is_lost(self) -> bool:
        return self._epoch != self._cache.epoch

    @property
    def cache(self) -> CodeCache:
        if self.is_lost:
            raise CacheLostError
        return self._cache

    @cached_property
    def file_count(self) -> int:
        return self.cache.count(self.checkout_id)

    @cached_property
    def newest_change(self) -> float:
        return self.cache.newest_change(self.checkout_id)

    @property
    def has_calls(self) -> bool:
        return self.cache.has_calls(self.checkout_id)

    def file(self, path: str) -> FileRow | None:
        """Even one that is binary, minified, generated or too large, which has no digest."""
        return self.cache.file(self.checkout_id, path)

    def digest(self, path: str) -> int | None:
        return file.digest if (file := self.file(path)) else None

    def code_paths(self) -> list[str]:
        """Sorted."""
        files = self.cache.files(self.checkout_id)
        return [each.path for each in files if each.digest and language_of(each.path)]

    def structure(self, digest: int | None) -> Structure:
        return Structure.read(digest and self.cache.structure(digest))

    def defining(self, short_name: str) -> list[tuple[str, str]]:
        """The path and qualified name of each symbol with this name."""
        return self.cache.named(self.checkout_id, Key.DEFINES + short_name)

    def has(self, key: Key, name: str) -> bool:
        return self.cache.has_name(self.checkout_id, key + name)

    def values(self, key: Key, name: str) -> set[str]:
        return {value for _, value in self.cache.named(self.checkout_id, key + name)}

    def paths_ending(self, suffix: str) -> list[str]:
        namesakes = self.cache.paths_named(self.checkout_id, suffix.rpartition("/")[2])
        return [path for path in namesakes if f"/{path}".endswith(f"/{suffix}")]

    def mentioning(self, names: Iterable[str]) -> dict[str, set[str]]:
        """The source files that hold each name. Words are known by short hashes, so a few may not."""
        words = {name: word_features(name.encode()) for name in names}
        holders: dict[int, set[str]] = {word: set() for each in words.values() for word in each}
        for files, numbers, found in self._holding([*holders], changed_after=0):
            for number, word in zip(numbers.tolist(), found.tolist(), strict=True):
                if language_of(path := files[number][0]):
                    holders[word].add(path)
        return {name: set().union(*(holders[word] for word in each)) for name, each in words.items()}

    def sift(self, words: Collection[str], files: Mapping[str, Stamp]) -> Iterator[tuple[set[str], Holders]]:
        """Some at a time: the files that it has with these stamps, and those that may hold each word."""
        hashes = {word: word_features(word.encode()) for word in words}
        for rows, numbers, found in self._holding([*chain(*hashes.values())], changed_after=0):
            known = {path for path, at, size, settled, _ in rows if settled and files.get(path) == (size, at)}
            by_hash: defaultdict[int, list[str]] = defaultdict(list)
            for number, each in zip(numbers.tolist(), found.tolist(), strict=True):
                by_hash[each].append(rows[number][0])
            yield known, {word: by_hash[each[0]] for word, each in hashes.items() if each}

    def changed_since(self, generation: int) -> "CodeIndex":
        """In it, `mentioning` and `resembling` see only the files that are new or have changed."""
        return replace(self, _after_generation=generation)

    def resembling(self, sighting: Sighting, kind: RegionKind, changed_after: float = 0) -> list[str]:
        """The few files that hold most of some code's words, those with its name first."""
        words, ranked = sighting.sketch.words, []
        namesakes = {path for path, _ in self.defining(sighting.name.rpartition(".")[2])}
        for files, numbers, _ in self._holding(words, changed_after):
            shares = np.bincount(numbers) / len(words)
            for number in np.flatnonzero(shares >= _SHARED_WORDS):
                path, changed_at, *_ = files[number]
                if kind != "symbol" or language_of(path):
                    ranked.append((path in namesakes, shares[number], changed_at, path))
        return [path for *_, path in heapq.nlargest(_MAX_RESEMBLING, ranked)]

    def _holding(
        self, words: Collection[int], changed_after: float
    ) -> Iterator[tuple[list[WordsRow], NDArray[np.intp], NDArray[np.uint32]]]:
        """Some files at a time, and for each find of one of the words: the file's number, and the word."""
        sought = np.array(words, np.uint32)
        pages = self.cache.words(self.checkout_id, changed_after, self._after_generation) if words else ()
        for files in pages:
            held = np.frombuffer(b"".join(each for *_, each in files), "<u4")
            ends = np.cumsum([len(each) // held.itemsize for *_, each in files])
            places = np.flatnonzero(_is_among(held, sought))
            yield files, ends.searchsorted(places, side="right"), held[places]


def again_if_lost(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For work that begins by refreshing the index. A damaged cache may be rebuilt on a full disk."""

    @wraps(work)
    def retrying(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        for _ in ("damaged", "full"):
            with suppress(CacheLostError):  # the cache has logged why
                return work(*args, **kwargs)
        return work(*args, **kwargs)

    return retrying


class Indexer:
    def __init__(
        self,
        checkout: Checkout,
        worker: Worker,
        on_long_job: Callable[[], None] = lambda: None,
        listing: Listing | None = None,
        cache: CodeCache | None = None,
    ) -> None:
        self.progress = (0, 0)  # files done, of how many
        self._checkout = checkout
        self._listing = listing or Listing(checkout)
        self._listed: int | None = None  # the version of the listing that the index has caught up with
        self._worker = worker
        self._failed: dict[str, Stamp] = {}  # the fault may be the helper's, so the next engine tries again
        self._cache = cache or CodeCache()
        self._on_long_job = on_long_job
        self._lock = threading.Lock()
        self._index = self._empty = CodeIndex()

    @property
    def index(self) -> CodeIndex:
        """As of the last refresh. It is empty until the first, since what is on disk may be out of date."""
        return self._empty if self._index.is_lost else self._index

    @property
    def is_built(self) -> bool:
        return self.index is not self._empty

    @again_if_lost
    def refresh(self) -> CodeIndex:
        """The same object as before if nothing has changed."""
        with self._lock:
            self._cache.notice_deletion()
            old = self.stored()
            if self.index.checkout_id == old.checkout_id:
                old = self.index
            else:  # this is a start, or the checkout was removed and has come back
                self._index = self._empty
            listed, touched = self._listing.changes_since(self._listed if self.is_built else None)
            changed, gone = self._differences(old, touched)
            try:
                self._read(old, changed)
            finally:
                self.progress = (0, 0)
            old.cache.remove(old.checkout_id, gone)  # only now, so that a renamed file is not parsed again
            generation = max(old.generation, old.cache.generation(old.checkout_id))
            if generation > old.generation or gone or not self.is_built:
                old.cache.file_new_names()
                old.cache.drop_removed_checkouts()
                self._index = replace(old, generation=generation)
            self._listed = listed
            return self._index

    def stored(self) -> CodeIndex:
        """As it is on disk, with no refresh. Only `sift` allows for its being out of date or unfinished."""
        epoch = self._cache.epoch
        return CodeIndex(self._cache, self._cache.checkout_id(self._checkout.root), _epoch=epoch)

    def _differences(self, index: CodeIndex, touched: set[str] | None) -> tuple[dict[str, Stamp], list[str]]:
        """The files that must be read, and those that are gone. If `touched` is None, any may be."""
        if touched is not None:
            paths = sorted(touched.union(index.cache.unsettled(index.checkout_id)))
            stamps = self._listing.files() if paths else {}
            gone = [path for path in paths if path not in stamps and index.file(path)]
            return {path: stamps[path] for path in paths if path in stamps}, gone
        changed, gone = dict(self._listing.files()), []
        for file in index.cache.files(index.checkout_id):
            if file.path not in changed:
                gone.append(file.path)
            elif file.is_settled and (file.size, file.changed_at) == changed[file.path]:
                del changed[file.path]
        return changed, gone

    def _read(self, index: CodeIndex, changed: Mapping[str, Stamp]) -> None:
        """Each job is saved, so an engine that stops loses little."""
        paths = sorted(
            path
            for path, stamp in changed.items()
            if may_be_kept(path) and _OWN_FOLDER not in f"/{path}" and self._failed.get(path) != stamp
        )
        sizes = {path: size for path in paths if (size := changed[path].size) <= MAX_INDEXED_BYTES}
        read = read_contents if sum(sizes.values()) <= _INLINE_BYTES else None
        for start in range(0, len(paths), _FILES_PER_JOB):
            self.progress = (start, len(paths)) if start else (0, 0)  # one job is not worth a bar
            if start == _FILES_PER_JOB:
                self._on_long_job()
            batch, now = paths[start : start + _FILES_PER_JOB], time.time()
            readable, known = {p: changed[p] for p in batch if p in sizes}, index.cache.digests_at(batch)
            digests, contents = (
                read(self._checkout.root, [*readable], known) if read else self._in_worker(readable, known)
            )
            settled = {p for p in batch if _is_settled(changed[p], now) and self._failed.get(p) != changed[p]}
            files = [FileRow(path, *changed[path], path in settled, digests.get(path)) for path in batch]
            index.cache.save(index.checkout_id, files, contents)

    def _in_worker(
        self, files: Mapping[str, Stamp], known: set[int]
    ) -> tuple[dict[str, int], dict[int, Content]]:
        try:
            return self._worker.run(read_contents, self._checkout.root, [*files], known)
        except WorkerError as error:
            if len(files) == 1:
                log.warning("%s is skipped: %s", *files, error)
                self._failed |= files
                return {}, {}
        digests, contents = {}, {}
        for path, stamp in files.items():
            digest, content = self._in_worker({path: stamp}, known)
            digests.update(digest)
            contents.update(content)
        return digests, contents


def _is_settled(stamp: Stamp, read_at: float) -> bool:
    """Two writes within one tick of the disk's clock can leave the same stamp."""
    tick = _CLOCK_TICK if stamp.changed_at % 1 else _COARSE_CLOCK_TICK
    return abs(read_at - stamp.changed_at) > tick


def _is_among(words: NDArray[np.uint32], sought: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """A small table of their low bits rules out most, which is several times faster than `isin` alone."""
    table = np.zeros(0x10000, np.bool_)
    table[sought & 0xFFFF] = True
    found: NDArray[np.bool_] = table[words & 0xFFFF]
    found[found] = np.isin(words[found], sought)
    return found
