"""The newest commits of a checkout, and what each changed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout, git, git_contents, git_sizes
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, decode

MAX_COMMITS = 1_000

# No signature is checked and no diff driver used: a repository's config could name a program for each.
_LOG = ("log", "--no-merges", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color")
_RAW = ("--root", "--raw", "-z", "--no-renames", "--no-abbrev", "--format=%H %ct %P")
_FILE = re.compile(r"\n?:(\d+) (\d+) (\w+) (\w+) \w+")


class ChangedFile(NamedTuple):
    path: str
    before: str  # its blob, or nothing if it was no plain file
    after: str


class Commit(NamedTuple):
    id: str
    at: float
    files: list[ChangedFile]


def newest_commits(checkout: Checkout, limit: int) -> list[Commit]:
    """Without merges. The oldest commit of a shallow clone only seems to add every file, so it has none."""
    is_shallow = (git(checkout, "rev-parse", "--is-shallow-repository") or "").strip() == "true"
    return list(_commits(git(checkout, *_LOG, *_RAW, f"-n{limit}", "HEAD", "--") or "", is_shallow))


def commits_mentioning(checkout: Checkout, words: Sequence[str], after: str = "") -> list[Commit]:
    """Those of the newest that add or remove a line with one of these words, each with only those files.

    The commit `after` and those that lead to it are left out.
    """
    newest = (git(checkout, "rev-list", "--no-merges", f"-n{MAX_COMMITS + 1}", "HEAD", "--") or "").split()
    older = [f"^{each}" for each in (*newest[MAX_COMMITS:], after) if each]
    found = git(checkout, *_LOG, *_RAW, f"-G{'|'.join(words)}", "--ignore-missing", "HEAD", *older, "--")
    return list(_commits(found or "", is_shallow=False))


def changes_in(checkout: Checkout, files: Sequence[ChangedFile]) -> dict[ChangedFile, Change]:
    """Of those that are text, and not too large."""
    blobs = [*{blob for each in files for blob in (each.before, each.after) if blob}]
    small = [blob for blob, size in git_sizes(checkout, blobs).items() if size <= MAX_SOURCE_BYTES]
    read = zip(small, git_contents(checkout, small), strict=True)
    texts = {"": ""} | {
        blob: text for blob, data in read if data is not None and "\0" not in (text := decode(data))
    }
    return {
        each: Change(Source(each.path, texts[each.before]), Source(each.path, texts[each.after]))
        for each in files
        if each.before in texts and each.after in texts
    }


def _commits(log: str, is_shallow: bool) -> Iterator[Commit]:
    fields, commit, is_known = iter(log.split("\0")[:-1]), None, True
    for field in fields:
        if commit and (file := _FILE.fullmatch(field)):
            before, after = (file[side + 2] if file[side].startswith("100") else "" for side in (1, 2))
            path = next(fields)
            commit.files.extend([ChangedFile(path, before, after)] if is_known else [])
        else:
            yield from [commit] if commit else []
            name, at, *parents = field.split()
            commit, is_known = Commit(name, float(at), []), bool(parents) or not is_shallow
    yield from [commit] if commit else []
