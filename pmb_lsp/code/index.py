"""The structure and the words of every file in a checkout, kept current by looking at what changed."""

import logging
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.code.anchors.regions import RegionKind, word_features
from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.code.files import MAX_INDEXED_BYTES, Stamp, is_written_by_hand, sources_under
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.syntax.languages import Language
from pmb_lsp.code.syntax.outline import Outline, read_outline
from pmb_lsp.code.worker import Worker, WorkerError
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_FILES_PER_JOB = 48
# A few small files are read sooner than a helper starts.
_INLINE_BYTES = 20_000
_SHARED_WORDS = 0.6
_MAX_RESEMBLING = 16


@dataclass(frozen=True, slots=True)
class IndexedFile:
    language: Language | None
    words: NDArray[np.uint32]  # sorted
    outline: Outline
    digest: int

    def share_of(self, words: NDArray[np.uint32]) -> float:
        if not len(self.words) or not len(words):
            return 0
        nearest = self.words.take(self.words.searchsorted(words), mode="clip")
        return np.count_nonzero(nearest == words) / len(words)


@dataclass(frozen=True, eq=False, repr=False)
class CodeIndex:
    """One state of a checkout. It never changes, so any thread may read it."""

    stamps: Mapping[str, Stamp]
    files: dict[str, IndexedFile]  # without those that are binary, minified, generated or too large

    def defining(self, short_name: str) -> list[tuple[str, str]]:
        """The path and qualified name of each symbol with this name."""
        return list(self._definitions.get(short_name, ()))

    def paths_ending(self, suffix: str) -> list[str]:
        namesakes = self._by_file_name.get(suffix.rpartition("/")[2], [])
        return [path for path in namesakes if f"/{path}".endswith(f"/{suffix}")]

    def mentioning(self, names: Iterable[str], family: str) -> list[str]:
        words = np.array(word_features(" ".join(names).encode()), np.uint32)
        paths, all_words, ends = self._words_of_all
        holders = np.unique(ends.searchsorted(np.flatnonzero(np.isin(all_words, words)), side="right"))
        found = ((paths[number], self.files[paths[number]].language) for number in holders)
        return [path for path, language in found if language and language.family == family]

    def changed_since(self, older: "CodeIndex") -> "CodeIndex":
        """Of only the files that are new or have changed."""
        files = {path: file for path, file in self.files.items() if file is not older.files.get(path)}
        return CodeIndex({path: self.stamps[path] for path in files}, files)

    def resembling(self, sighting: Sighting, kind: RegionKind, changed_after: float = 0) -> list[str]:
        """The few files that hold most of some code's words, those with its name first."""
        words = np.array(sighting.sketch.words, np.uint32)
        namesakes = {path for path, _ in self.defining(sighting.name.rpartition(".")[2])}
        ranked = [
            (path in namesakes, share, self.stamps[path].changed_at, path)
            for path, file in self.files.items()
            if self.stamps[path].changed_at > changed_after
            and (kind != "symbol" or file.language)
            and (share := file.share_of(words)) >= _SHARED_WORDS
        ]
        return [path for *_, path in sorted(ranked, reverse=True)[:_MAX_RESEMBLING]]

    @cached_property
    def newest_change(self) -> float:
        return max((stamp.changed_at for stamp in self.stamps.values()), default=0)

    @cached_property
    def _words_of_all(self) -> tuple[list[str], NDArray[np.uint32], NDArray[np.int64]]:
        """The paths of the code, its words in one array, and where each file's end."""
        words = {path: file.words for path, file in self.files.items() if file.language}
        joined = np.concatenate([np.empty(0, np.uint32), *words.values()])
        return list(words), joined, np.cumsum([len(each) for each in words.values()], dtype=np.int64)

    @cached_property
    def _definitions(self) -> dict[str, dict[tuple[str, str], None]]:
        found: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        for path, file in self.files.items():
            for symbol in file.outline.symbols:
                found[symbol.short_name][path, symbol.name] = None
        return found

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.stamps:
            found[path.rpartition("/")[2]].append(path)
        return found


class Indexer:
    def __init__(
        self,
        checkout: Checkout,
        worker: Worker,
        on_long_job: Callable[[], None] = lambda: None,
        listing: Listing | None = None,
    ) -> None:
        self.index = CodeIndex({}, {})
        self.progress = (0, 0)  # files done, of how many
        self._checkout, self._listing = checkout, listing or Listing(checkout)
        self._worker = worker
        self._on_long_job = on_long_job
        self._lock = threading.Lock()

    def refresh(self) -> CodeIndex:
        """The same object as before if nothing has changed."""
        with self._lock:
            stamps, old = self._listing.files(), self.index
            if stamps is old.stamps or stamps == old.stamps:
                return old
            files = {path: file for path, file in old.files.items() if old.stamps[path] == stamps.get(path)}
            readable = (path for path, stamp in stamps.items() if stamp.size <= MAX_INDEXED_BYTES)
            changed = [path for path in readable if stamps[path] != old.stamps.get(path)]
            if sum(stamps[path].size for path in changed) <= _INLINE_BYTES:
                files |= index_files(self._checkout, changed)
            else:
                for start in range(0, len(changed), _FILES_PER_JOB):
                    self.progress = (start, len(changed)) if start else (0, 0)  # one job is not worth a bar
                    if start == _FILES_PER_JOB:
                        self._on_long_job()
                    files |= self._in_worker(changed[start : start + _FILES_PER_JOB])
            self.index, self.progress = CodeIndex(stamps, files), (0, 0)
            return self.index

    def _in_worker(self, paths: Sequence[str]) -> dict[str, IndexedFile]:
        try:
            return self._worker.run(index_files, self._checkout, paths)
        except WorkerError as error:
            if len(paths) == 1:
                log.warning("%s is skipped: %s", paths[0], error)
                return {}
            return {name: file for path in paths for name, file in self._in_worker([path]).items()}


def index_files(checkout: Checkout, paths: Sequence[str]) -> dict[str, IndexedFile]:
    files = {}
    for source in filter(is_written_by_hand, sources_under(checkout.root, paths)):
        words = np.sort(np.array(word_features(source.data), np.uint32))
        files[source.path] = IndexedFile(
            source.language, words, read_outline(source), zlib.crc32(source.data)
        )
    return files
