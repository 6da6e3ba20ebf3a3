"""What has changed, as git's plumbing tells it. That runs no diff driver, and never writes the index."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.change import MAX_CHANGED_FILES, Change, renamed_from
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.errors import InvalidInputError, UnavailableError
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, decode
from pmb_lsp.workspace.git_process import blobs_in, run_git
from pmb_lsp.workspace.projects import own_git_folder

_FETCH_ALL = "This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"


class Diff(NamedTuple):
    paths: list[str]  # with those that are removed or are not text
    changes: list[Change]  # of the text files. A removed one is empty afterwards
    origins: dict[str, str]  # the earlier paths of those that were renamed
    too_large: list[str]


class _Entry(NamedTuple):
    """A side is a plain file's blob, or nothing."""

    before: str = ""
    after: str = ""
    may_be_unchanged: bool = False  # git has seen only that its time has changed, or not even that


class _Git(NamedTuple):
    root: Path

    def run(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        # `git commit -a` and `git commit FILE` give their hooks an index of their own.
        index = os.environ.get("GIT_INDEX_FILE")
        if (finished := run_git(self.root, arguments, given, index and str(self.root / index))) is None:
            raise UnavailableError("git is not installed, or is not on the PATH")
        return finished

    def output(self, *arguments: str, given: bytes = b"", allowed: int = 0) -> bytes:
        finished = self.run(*arguments, given=given)
        if finished.returncode not in (0, allowed):
            cause = " ".join(os.fsdecode(finished.stderr).removeprefix("fatal: ").split())
            raise UnavailableError(f"git cannot read {self.root}: {cause}")
        return finished.stdout

    def line(self, *arguments: str) -> str:
        """Empty where git's answer is that there is none."""
        return os.fsdecode(self.output(*arguments, allowed=1)).strip()

    def names(self, *arguments: str, allowed: int = 0) -> list[str]:
        return os.fsdecode(self.output(*arguments, allowed=allowed)).split("\0")[:-1]


def read_diff(root: Path, *, staged: bool, base: str | None) -> Diff:
    git = _Git(root)
    entries = _since_head(git, staged) if base is None else _entries(git, _merge_base(git, base), staged)
    # The lines that a merge brings in were written on the other branch.
    is_merging = base is None and Path(own_git_folder(str(root)), "MERGE_HEAD").exists()
    own = _entries(git, "MERGE_HEAD", staged) if is_merging else entries
    blobs = _blobs(git, {blob for entry in entries.values() for blob in (entry.before, entry.after) if blob})
    diff, sides = Diff([], [], {}, []), {}
    for path, entry in sorted(entries.items()):
        before = blobs.get(entry.before)
        after = blobs.get(entry.after) if staged else _on_disk(root / path, len(before or b""))
        if entry.may_be_unchanged and _is_same(before, after):
            continue
        diff.paths.append(path)
        if len(after or b"") > MAX_SOURCE_BYTES and b"\0" not in (after or b""):
            diff.too_large.append(path)
        if path in own:
            sides[path] = (_text(before), _text(after))
    _add_changes(diff, sides)
    return diff


def _since_head(git: _Git, staged: bool) -> dict[str, _Entry]:
    """Before the first commit, since the empty tree."""
    try:
        return _entries(git, "HEAD", staged)
    except UnavailableError:
        if git.line("rev-parse", "--verify", "-q", "HEAD"):
            raise
    return _entries(git, git.line("hash-object", "-t", "tree", "--stdin"), staged)


def _merge_base(git: _Git, base: str) -> str:
    commit = "" if base.startswith("-") else git.line("rev-parse", "--verify", "-q", f"{base}^{{commit}}")
    if commit and (found := git.line("merge-base", commit, "HEAD")):
        return found
    cause = f"{base} and HEAD have no commit in common" if commit else f"git knows no commit {base!r}"
    is_shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
    raise InvalidInputError(f"{cause}. {_FETCH_ALL}" if is_shallow else cause)


def _entries(git: _Git, start: str, staged: bool) -> dict[str, _Entry]:
    compare = ("diff-index", "-z", "--no-renames", "--ignore-submodules=dirty")
    if staged:
        fields = git.names(*compare, "--cached", "--ita-invisible-in-index", start, "--")
    else:
        fields = git.names(*_without_filters(git), *compare, start, "--")
    entries = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, status = header[1:].split()
        if staged and status == "U":
            raise InvalidInputError(f"{path} has a conflict that is not resolved; `git add` it first")
        was_plain, is_plain = old_mode.startswith("100"), new_mode.startswith("100")
        is_unread = is_plain and old_mode == new_mode and not new.strip("0")
        entries[path] = _Entry(old if was_plain else "", new if is_plain and staged else "", is_unread)
    for path in () if staged else git.names("ls-files", "-z", "--others", "--exclude-standard"):
        if not path.endswith("/"):  # which is a nested repository
            entries[path] = entries.get(path, _Entry())
    return entries


def _without_filters(git: _Git) -> list[str]:
    """Comparing a file would run the clean filters that the repository's config names."""
    names = git.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.", allowed=1)
    if odd := next((name for name in names if "=" in name), None):
        raise UnavailableError(f"git's {odd} cannot be turned off, so only --staged can be checked")
    return [word for name in names for word in ("-c", f"{name}=")]


def _blobs(git: _Git, ids: set[str]) -> dict[str, bytes]:
    batch = git.run("cat-file", "--batch", "--buffer", given="\n".join(ids).encode()).stdout if ids else b""
    found = {
        blob: data for blob, data in zip(ids, blobs_in(batch, len(ids)), strict=True) if data is not None
    }
    if len(found) < len(ids):
        raise UnavailableError("git lacks the earlier text of a changed file; clone without --filter")
    return found


def _on_disk(file: Path, earlier_size: int) -> bytes | None:
    """Links are not followed. Of a huge file, only enough is read to tell that it has changed."""
    if file.is_symlink() or not file.is_file():
        return None
    with file.open("rb") as opened:
        limit = max(MAX_SOURCE_BYTES, 2 * earlier_size) + 1
        return opened.read(min(os.fstat(opened.fileno()).st_size, limit))


def _is_same(committed: bytes | None, on_disk: bytes | None) -> bool:
    """git may have changed the ends of its lines when it checked the file out."""
    return committed == on_disk or (on_disk is not None and committed == on_disk.replace(b"\r\n", b"\n"))


def _text(data: bytes | None) -> str | None:
    """Empty if there is no file, and None if it is binary or too large."""
    if data and len(data) > MAX_SOURCE_BYTES:
        return None
    text = decode(data or b"")
    return None if "\0" in text else text


def _add_changes(diff: Diff, sides: dict[str, tuple[str | None, str | None]]) -> None:
    """A new file is compared with the removed one that it has most of its lines from."""
    removed = {path: Source(path, old) for path, (old, new) in sides.items() if old and new == ""}
    by_text = {source.text: source for source in removed.values()}
    for path, (old, new) in sides.items():
        if not new:
            continue
        before, after = Source(path, old or ""), Source(path, new)
        if not old and removed:
            similar = [*removed.values()] if len(removed) <= MAX_CHANGED_FILES else []
            origin = by_text.pop(after.text, None) or renamed_from(after, similar)
            if origin and removed.pop(origin.path, None):
                before, diff.origins[path] = Source(path, origin.text), origin.path
        diff.changes.append(Change(before, after))
    diff.changes.extend(Change(source, Source(path, "")) for path, source in removed.items())
