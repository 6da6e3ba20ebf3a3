"""What a checkout's ignore rules leave out. git is asked where it answers, and else .gitignore is read."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from pmb_lsp.workspace.checkout import Checkout, exclude_file, git
from pmb_lsp.workspace.files import read_source
from pmb_lsp.workspace.git_process import run_git

_MAX_PATH_LENGTH = 250
_NOT_PLAIN = re.compile(r'^:|["\\\x00-\x1f]')


def matched_by_ignores(checkout: Checkout, paths: Collection[str]) -> set[str]:
    """Whether or not git tracks them. They need not exist, but must lead through no link."""
    if not paths:
        return set()
    ask = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin")
    asked = os.fsencode("".join(f"./{path}\0" for path in paths))
    finished = run_git(checkout.root, ask, asked) if checkout.is_git else None
    if finished and finished.returncode in (0, 1):  # 1 if none is ignored
        return {path.removeprefix("./") for path in os.fsdecode(finished.stdout).split("\0")[:-1]}
    return _matched_without_git(checkout.root, paths)


def ignored_among(checkout: Checkout, paths: Iterable[str]) -> set[str]:
    """For paths that come from outside. One that is odd, or leads out of the checkout, counts as ignored."""
    real = {
        path: checkout.relative(Path(path))
        if 0 < len(path) <= _MAX_PATH_LENGTH and not _NOT_PLAIN.search(path)
        else None
        for path in paths
    }
    ignored = {None, *matched_by_ignores(checkout, {*filter(None, real.values())})}
    return {path for path in real if real[path] in ignored}


def outer_ignore_files(checkout: Checkout) -> list[Path]:
    """The user's and the repository's, which hold beside each .gitignore."""
    chosen = (git(checkout, "config", "--path", "core.excludesFile") or "").strip()
    users = checkout.root / chosen if chosen else _git_home() / "ignore"
    return [users, *filter(None, [exclude_file(checkout)])]


def user_git_settings() -> list[Path]:
    """These may name another ignore file."""
    return [Path.home() / ".gitconfig", _git_home() / "config"]


@lru_cache(maxsize=256)
def ignore_spec(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_a_pattern, text.splitlines()))


def _is_a_pattern(line: str) -> bool:
    """git skips a line that is none, where pathspec refuses the whole file."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True


def _git_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")


def _matched_without_git(root: Path, paths: Iterable[str]) -> set[str]:
    @cache
    def specs_in(folder: str) -> list[tuple[str, GitIgnoreSpec]]:
        """With the folder that each starts from, the nearest first."""
        above = specs_in(folder.rpartition("/")[0]) if folder else []
        text = read_source(root / folder / ".gitignore")
        return [(f"{folder}/", ignore_spec(text)), *above] if text else above

    @cache
    def is_ignored(path: str) -> bool:
        folder = path.rpartition("/")[0]
        if not (specs := specs_in(folder)):
            return False
        written = path + "/" * os.path.isdir(f"{root}/{path}")  # noqa: PTH112 (it never raises)
        verdicts = (spec.check_file(written.removeprefix(base)).include for base, spec in specs)
        return (bool(folder) and is_ignored(folder)) or next((v for v in verdicts if v is not None), False)

    return {*filter(is_ignored, paths)}
