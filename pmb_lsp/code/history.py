"""What git knows of a checkout's past, as of one commit."""

from collections.abc import Iterator
from functools import cache, cached_property

from pmb_lsp.code.commits import MAX_COMMITS, changes_in, commits_mentioning
from pmb_lsp.code.files import git_names
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.workspace.checkout import Checkout, git, head_commit

_VERSIONS_READ = 200
_RECENT = ("HEAD", "HEAD~")


class History:
    """Each question goes to git once."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.head = checkout, head_commit(checkout)
        self.recent_texts = cache(self._read_recent)
        self.renamed_to = cache(self._read_rename)

    @cached_property
    def removed(self) -> list[str]:
        """The files that one of the newest commits removed."""
        log = ("log", "--no-show-signature", "--no-renames", "--diff-filter=D", "--name-only", "--format=")
        return git_names(self.checkout, *log, "-z", f"-n{MAX_COMMITS}", "HEAD", "--")

    @cached_property
    def recent_files(self) -> list[set[str]]:
        """Those of the last commit, and of the one before it."""
        return [{*git_names(self.checkout, "ls-tree", "-rz", "--name-only", each)} for each in _RECENT]

    def once_defined(self, words: list[str], after: str = "") -> Iterator[tuple[str, set[str]]]:
        """For each version of a file that it reads, the path and those of the words that were its symbols."""
        commits = commits_mentioning(self.checkout, words, after)
        code = [each for commit in commits for each in commit.files if language_of(each.path)]
        for change in changes_in(self.checkout, code[:_VERSIONS_READ]).values():
            for source in (change.before, change.after):
                named = {word for word in words if word in source.text}
                yield source.path, named and named & {symbol.short_name for symbol in source.symbols}

    def _read_rename(self, path: str) -> str | None:
        """What the commit that removed a file renamed it to."""
        log = ("log", "--no-show-signature", "--no-renames", "--diff-filter=D", "--format=%H", "-n1")
        if not (commit := (git(self.checkout, *log, "HEAD", "--", path) or "").strip()):
            return None
        diff = ("diff-tree", "-r", "-M", "--relative", "--no-commit-id", "--diff-filter=R", "--name-status")
        fields = git_names(self.checkout, *diff, "-z", commit)
        return dict(zip(fields[1::3], fields[2::3], strict=True)).get(path)

    def _read_recent(self, path: str) -> list[str]:
        """A file in the last commit, and in the one before it."""
        held = (each for each, files in zip(_RECENT, self.recent_files, strict=True) if path in files)
        return [git(self.checkout, "cat-file", "blob", f"{each}:./{path}") or "" for each in held]
