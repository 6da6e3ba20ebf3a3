"""What has been written in a checkout since a moment."""

import threading
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from pmb_lsp.code.change import MAX_CHANGED_FILES, Change, renamed_from
from pmb_lsp.code.files import Stamp, git_names, list_files, saved_source, stamp_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs, head_commit, submodules
from pmb_lsp.workspace.files import decode, read_source

_MAX_KEPT_BYTES = 16 * 1024 * 1024
_MAX_SUBMODULES = 20
CLOCK_TICK_SECONDS = 0.02  # files are stamped by a coarser clock than ours


def committed_source(checkout: Checkout, commit: str, path: str) -> Source:
    """Empty if the commit has no such file."""
    blob = next(git_blobs(checkout, [f"{commit}:{path}"]), b"") if commit and "\n" not in path else b""
    return Source(path, decode(blob))


class _KeptFile(NamedTuple):
    path: str
    stamp: Stamp
    text: str | None  # None where it could not be kept


class Snapshot:
    """A commit, and the text of the files that differed from it. It is taken in the background."""

    def __init__(self, checkout: Checkout, moment: float, earlier: "Snapshot | None" = None) -> None:
        """Unchanged files are shared with the `earlier` one: outside git, every file has to be kept."""
        self._checkout = checkout
        self._moment = moment
        self._commit = ""
        self._uncommitted: dict[str, _KeptFile] = {}
        self._submodules: dict[str, Snapshot | None] = {}  # None for those beyond the limit
        self._taking = threading.Thread(target=self._take, args=[earlier], daemon=True)
        self._taking.start()

    def wait(self) -> None:
        self._taking.join()

    def changes(self, paths: Collection[str] | None = None) -> list[Change] | None:
        """In these files or in all. None if the changes cannot be told from those of a merge or a tool."""
        self.wait()
        if paths is None:
            since = self._moment - CLOCK_TICK_SECONDS
            paths = [path for path, stamp in list_files(self._checkout).items() if stamp.changed_at >= since]
            if len(paths) > MAX_CHANGED_FILES:  # in a new worktree, every file has just been written
                known, inner = {*self._differing(), *self._uncommitted}, [f"{p}/" for p in self._submodules]
                paths = [path for path in paths if path in known or path.startswith(tuple(inner))]
            if len(paths) > MAX_CHANGED_FILES or self._switched_commit():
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
        if not before.text and git(self._checkout, "ls-files", "-oi", "--exclude-standard", "--", path):
            return None  # git ignores it, so nothing says how it was
        if not before.text and (origin := renamed_from(after, removed())):
            before = Source(path, origin.text)
        return Change(before, after)

    def _before(self, path: str) -> Source | None:
        for folder, inner in self._submodules.items():
            if path.startswith(f"{folder}/"):
                before = inner._before(path.removeprefix(f"{folder}/")) if inner else None
                return before and Source(path, before.text)
        if path not in self._uncommitted:
            return committed_source(self._checkout, self._commit, path)
        text = self._uncommitted[path].text
        return None if text is None else Source(path, text)

    def _removed(self) -> list[Source]:
        """The files that are gone, as they were."""
        gone = [p for p in {*self._differing(), *self._uncommitted} if not stamp_of(self._checkout, p)]
        return [before for path in sorted(gone)[:MAX_CHANGED_FILES] if (before := self._before(path))]

    def _take(self, earlier: "Snapshot | None") -> None:
        reusable = earlier._settled_files() if earlier else {}
        self._commit, room = head_commit(self._checkout), _MAX_KEPT_BYTES
        for path in self._differing():
            stamp = stamp_of(self._checkout, path)
            if stamp and stamp.changed_at < self._moment:  # else it is part of the change already
                kept, fits = reusable.get(path), stamp.size <= room
                if not kept or kept.stamp != stamp or (kept.text is not None) != fits:
                    kept = _KeptFile(path, stamp, read_source(self._checkout.root / path) if fits else None)
                self._uncommitted[kept.path], room = kept, room - len(kept.text or "")
        for number, (folder, checkout) in enumerate(submodules(self._checkout).items()):
            self._submodules[folder] = Snapshot(checkout, self._moment) if number < _MAX_SUBMODULES else None
        for inner in filter(None, self._submodules.values()):
            inner.wait()

    def _settled_files(self) -> dict[str, _KeptFile]:
        """Without those so fresh that another write could have left the same stamp."""
        self.wait()
        settled_by = self._moment - CLOCK_TICK_SECONDS
        return {path: kept for path, kept in self._uncommitted.items() if kept.stamp.changed_at < settled_by}

    def _differing(self) -> list[str]:
        # Comparing a file would run the clean filters that the repository's config names.
        filters = git_names(self._checkout, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        if not self._commit or any("=" in name for name in filters):
            return list(list_files(self._checkout))
        unfiltered = [word for name in filters for word in ("-c", f"{name}=")]
        compare = ("diff-index", "-z", "--name-only", "--ignore-submodules", self._commit, "--")
        untracked = ("ls-files", "-z", "--others", "--exclude-standard")
        return git_names(self._checkout, *unfiltered, *compare) + git_names(self._checkout, *untracked)

    def _switched_commit(self) -> bool:
        """Whether HEAD has moved other than by new commits."""
        if any(inner and inner._switched_commit() for inner in self._submodules.values()):
            return True
        if not self._commit or head_commit(self._checkout) == self._commit:
            return False
        reflog = git(self._checkout, "reflog", "-n", "100", "--no-show-signature", "--format=%H %gs") or ""
        for entry in reflog.splitlines():
            commit, _, action = entry.partition(" ")
            if commit == self._commit or not action.startswith(("commit:", "commit (amend)")):
                return commit != self._commit
        return True
