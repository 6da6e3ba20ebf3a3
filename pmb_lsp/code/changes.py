"""What has been written in a checkout since a moment."""

import threading
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import NamedTuple

from pmb_lsp.code.change import MAX_CHANGED_FILES, Change, renamed_from
from pmb_lsp.code.files import Stamp, git_names, saved_source, stamp_of
from pmb_lsp.code.listing import Listing, is_never_listed
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.tracked import all_submodules
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs, head_commit
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, decode, read_source

_MAX_KEPT_BYTES = 16 * 1024 * 1024
_BYTES_FOR_LATER_EDITS = 4 * 1024 * 1024  # so that a tree which fills the rest is not compared at each turn
_MAX_SUBMODULES = 20
_MAX_PRESUMED = 500
CLOCK_TICK_SECONDS = 0.02  # files are stamped by a coarser clock than ours


def committed_source(checkout: Checkout, commit: str, path: str) -> Source:
    """Empty if the commit has no such file."""
    blob = next(git_blobs(checkout, [f"{commit}:{path}"]), b"") if commit and "\n" not in path else b""
    return Source(path, decode(blob))


class _KeptFile(NamedTuple):
    path: str
    stamp: Stamp
    text: str | None  # None where it could not be kept


class _Repository(NamedTuple):
    """The checkout's own, or a submodule."""

    checkout: Checkout
    commit: str | None  # empty if it has none, and None if it is beyond the limit


class Snapshot:
    """A commit, and the text of the files that may have differed from it. It is taken in the background."""

    def __init__(self, listing: Listing, moment: float, earlier: "Snapshot | None" = None) -> None:
        """Unchanged files are shared with the `earlier` one: outside git, every file has to be kept."""
        self._listing, self._checkout = listing, listing.checkout
        self._moment = moment
        self._repositories = {"": _Repository(self._checkout, "")}  # by what their paths start with
        self._uncommitted: dict[str, _KeptFile] = {}
        self._room = _MAX_KEPT_BYTES
        # What lets the next snapshot look only at the files that have changed.
        self._version: int | None = None  # of the listing
        self._unsettled: set[str] = set()  # they may differ, and the listing will not say so again
        self._presumed = 0  # files that were kept without asking git whether they differ
        self._taking = threading.Thread(target=self._take, args=[earlier], daemon=True)
        self._taking.start()

    def wait(self) -> None:
        self._taking.join()

    def changes(self, paths: Collection[str] | None = None) -> list[Change] | None:
        """In these files or in all. None if the changes cannot be told from those of a merge or a tool."""
        self.wait()
        if paths is None:
            paths = self._listing.written_since(self._moment - CLOCK_TICK_SECONDS)
            if len(paths) > MAX_CHANGED_FILES:  # in a new worktree, every file has just been written
                known = {*self._differing(), *self._uncommitted}
                paths = [path for path in paths if path in known]
            if len(paths) > MAX_CHANGED_FILES or any(map(_has_switched, self._repositories.values())):
                return None
        removed = cache(self._removed)
        found = (self._change(path, removed) for path in sorted(paths)[:MAX_CHANGED_FILES])
        return [change for change in found if change and change.blocks]

    def is_restored(self, path: str) -> bool:
        """It has been written since, and is as it was: with the same text, or again not there."""
        self.wait()
        before, stamp = self._before(path), stamp_of(self._checkout, path)
        if before is None or stamp is None:
            return before is not None and not before.text
        after = saved_source(self._checkout, path)
        return stamp.changed_at > self._moment and after is not None and after.text == before.text

    def _change(self, path: str, removed: Callable[[], list[Source]]) -> Change | None:
        if (after := saved_source(self._checkout, path)) is None or (before := self._before(path)) is None:
            return None
        if not before.text and self._listing.is_ignored(path):
            return None  # nothing says how it was
        if is_never_listed(path):
            self._unsettled.add(path)
        if not before.text and (origin := renamed_from(after, removed())):
            before = Source(path, origin.text)
        return Change(before, after)

    def _before(self, path: str) -> Source | None:
        if kept := self._uncommitted.get(path):
            return None if kept.text is None else Source(path, kept.text)
        start = max(filter(path.startswith, self._repositories), key=len)
        checkout, commit = self._repositories[start]
        if commit is None:
            return None
        return Source(path, committed_source(checkout, commit, path.removeprefix(start)).text)

    def _removed(self) -> list[Source]:
        """The files that are gone, as they were."""
        changed = None if self._version is None else self._listing.changes_since(self._version)[1]
        paths = {*self._differing(), *self._uncommitted} if changed is None else changed | self._unsettled
        gone = sorted(path for path in paths if not stamp_of(self._checkout, path))
        return [before for path in gone[:MAX_CHANGED_FILES] if (before := self._before(path))]

    def _take(self, earlier: "Snapshot | None") -> None:
        if earlier:
            earlier.wait()
            earlier = earlier if earlier._listing is self._listing else None
        changed = None
        if self._listing.is_notified:  # else git is the quicker at looking at every file
            self._version, changed = self._listing.changes_since(earlier._version if earlier else None)
        self._repositories = _repositories_of(self._checkout)
        if not (earlier and changed is not None and self._carry_on(earlier, changed)):
            self._keep(self._differing(), earlier)
            self._room += _BYTES_FOR_LATER_EDITS

    def _carry_on(self, earlier: "Snapshot", changed: set[str]) -> bool:
        """Takes over the earlier one's files, and adds those that changed. False if git is better asked."""
        if (committed := _committed_between(earlier._repositories, self._repositories)) is None:
            return False
        paths, files = changed | committed | earlier._unsettled, self._listing.files()
        presumed = earlier._presumed + len(paths - earlier._uncommitted.keys() - earlier._unsettled)
        size = sum(
            files[path].size for path in paths if path in files and files[path].size <= MAX_SOURCE_BYTES
        )
        if self._repositories[""].commit and (presumed > _MAX_PRESUMED or size > earlier._room):
            return False
        self._uncommitted, self._room, self._presumed = earlier._uncommitted.copy(), earlier._room, presumed
        for path in paths & self._uncommitted.keys():
            self._room += len(self._uncommitted.pop(path).text or "")
        ignored = {
            p for p in paths if p not in files and stamp_of(self._checkout, p) and not is_never_listed(p)
        }
        self._keep(sorted(paths - ignored), earlier)
        return True

    def _keep(self, paths: Iterable[str], earlier: "Snapshot | None") -> None:
        for path in paths:
            stamp, kept = stamp_of(self._checkout, path), None
            if stamp and stamp.changed_at < self._moment:  # else it is part of the change already
                kept, fits = earlier._settled_file(path) if earlier else None, stamp.size <= self._room
                if not kept or kept.stamp != stamp or (kept.text is not None) != fits:
                    kept = _KeptFile(path, stamp, read_source(self._checkout.root / path) if fits else None)
                self._uncommitted[kept.path] = kept
                self._room -= len(kept.text or "")
            is_uncommitted_and_gone = not stamp and not self._repositories[""].commit
            if not is_uncommitted_and_gone and (not kept or (kept.text and is_never_listed(path))):
                self._unsettled.add(path)

    def _settled_file(self, path: str) -> _KeptFile | None:
        """Not one so fresh that another write could have left the same stamp."""
        kept = self._uncommitted.get(path)
        return kept if kept and kept.stamp.changed_at < self._moment - CLOCK_TICK_SECONDS else None

    def _differing(self) -> list[str]:
        # git would have to walk every folder to find them.
        untracked = self._listing.untracked() if self._listing.is_notified else None
        paths = []
        for start, (checkout, commit) in self._repositories.items():
            if commit and (differing := _differing_from(checkout, commit)) is not None:
                differing += _untracked_in(checkout) if untracked is None else ()
                paths += [start + path for path in differing]
            elif commit is not None:
                paths += [path for path in self._listing.files() if path.startswith(start)]
        return [*dict.fromkeys([*paths, *sorted(untracked or ())])]


def _repositories_of(checkout: Checkout) -> dict[str, _Repository]:
    inner = {
        f"{folder}/": _Repository(each, head_commit(each) if number < _MAX_SUBMODULES else None)
        for number, (folder, each) in enumerate(all_submodules(checkout).items())
    }
    return {"": _Repository(checkout, head_commit(checkout))} | inner


def _committed_between(before: dict[str, _Repository], after: dict[str, _Repository]) -> set[str] | None:
    """The paths in which their commits differ, if git can tell."""
    if before.keys() != after.keys():
        return None
    paths: set[str] = set()
    for start, (checkout, new) in after.items():
        if (old := before[start].commit) != new:
            compare = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules")
            if not (old and new) or (listed := git(checkout, *compare, old, new, "--")) is None:
                return None
            paths.update(start + path for path in listed.split("\0")[:-1])
    return paths


def _differing_from(checkout: Checkout, commit: str) -> list[str] | None:
    # Comparing a file would run the clean filters that the repository's config names.
    filters = git_names(checkout, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    if any("=" in name for name in filters):
        return None
    unfiltered = [word for name in filters for word in ("-c", f"{name}=")]
    compare = ("diff-index", "-z", "--name-only", "--ignore-submodules", commit, "--")
    return git_names(checkout, *unfiltered, *compare)


def _untracked_in(checkout: Checkout) -> list[str]:
    return git_names(checkout, "ls-files", "-z", "--others", "--exclude-standard")


def _has_switched(repository: _Repository) -> bool:
    """Whether HEAD has moved other than by new commits."""
    checkout, start = repository
    if not start or head_commit(checkout) == start:
        return False
    reflog = git(checkout, "reflog", "-n", "100", "--no-show-signature", "--format=%H %gs") or ""
    for entry in reflog.splitlines():
        commit, _, action = entry.partition(" ")
        if commit == start or not action.startswith(("commit:", "commit (amend)")):
            return commit != start
    return True
