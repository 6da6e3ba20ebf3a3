"""What there is to import for a repository."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from pmb_lsp.code.files import list_files
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, UnavailableError
from pmb_lsp.exchange.formats import Found, files_in, parts_among, recognise, usual_parts
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.rules import read_rules
from pmb_lsp.exchange.rules_files import find_rules_files, governed_folder, read_rules_file
from pmb_lsp.workspace.checkout import Checkout, find_git_project, worktrees
from pmb_lsp.workspace.files import UnreadableError, read_source

_PROSE_SUFFIXES = ("", ".md", ".mdc", ".markdown", ".txt")
_KINDS = (
    "a transcript of Claude Code, Codex, Gemini CLI or opencode, a rules file such as AGENTS.md, "
    "a pull request's reviews as JSON from GitHub's API, a list, or a memory of pmb-lsp or pmb-ai"
)


def find_usual(checkout: Checkout, homes: Mapping[str, str]) -> tuple[list[Found], list[Path]]:
    """This repository's transcripts, and its rules files."""
    files = (checkout.root / path for path in find_rules_files(checkout.root, list_files(checkout)))
    rules = [file for file in files if _may_hold_rules(file)]
    return _held_here(checkout, usual_parts(homes), in_doubt=False), rules


def find_at(checkout: Checkout, path: Path) -> tuple[list[Found], list[Path]]:
    try:
        if path.is_dir():
            return _in_folder(checkout, path)
        if not path.is_file():
            raise NotFoundError(f"there is no file or folder {path}")
        return _in_file(checkout, path)
    except OSError as error:
        raise UnavailableError(f"cannot read {path}: {error.strerror}") from error


def _may_hold_rules(file: Path) -> bool:
    try:
        return bool(read_rules(read_rules_file(file)).rules)
    except UnreadableError:
        return True  # importing it names the cause


def _in_folder(checkout: Checkout, folder: Path) -> tuple[list[Found], list[Path]]:
    files = sorted(files_in(folder))
    rules = [file for file in files if governed_folder(file.as_posix()) is not None and not file.is_symlink()]
    found = _held_here(checkout, parts_among(files), in_doubt=True)
    if not (found or rules):
        raise NotFoundError(f"{folder} holds nothing of this repository's to import: looked for {_KINDS}")
    return found, rules


def _in_file(checkout: Checkout, file: Path) -> tuple[list[Found], list[Path]]:
    if governed_folder(file.as_posix()) is not None:
        return [], [file]
    if found := recognise(file):
        # Whoever names one conversation means it. A file of many holds other projects' too.
        if any(part.name for _, part in found) and not (found := _held_here(checkout, found, in_doubt=True)):
            raise NotFoundError(f"{file} holds only other projects' conversations")
        return found, []
    problem = why_unreadable(file)
    if not problem and file.suffix.lower() in _PROSE_SUFFIXES and read_rules(read_source(file) or "").texts:
        return [], [file]
    raise InvalidInputError(f"cannot import {file}: {problem or f'it is not {_KINDS}'}")


def _held_here(checkout: Checkout, found: Iterable[Found], *, in_doubt: bool) -> list[Found]:
    """`in_doubt` decides on a conversation whose folder is unknown or gone, as after a move.

    Among the conversations of several projects, a folder that is gone must also have this one's name.
    """
    found, roots = list(found), worktrees(checkout)
    folders = {Path(part.folder) for _, part in found if isinstance(part.folder, str)}
    outermost = {each for each in folders if folders.isdisjoint(each.parents)}
    is_one_project = sum(not any(map(each.is_relative_to, roots)) for each in outermost) <= 1

    @cache
    def is_here(written: str) -> bool:
        if not written.isprintable() or not Path(written).is_absolute():
            return in_doubt
        folder = Path(written).resolve()
        if around := find_git_project(folder):
            return around.repository == checkout.repository
        may_have_moved = is_one_project or any(root.name in folder.parts for root in roots)
        return any(map(folder.is_relative_to, roots)) or (in_doubt and may_have_moved and not folder.exists())

    def may_be_here(written: str) -> bool:
        try:
            return is_here(written)
        except OSError:  # a folder that this user cannot enter is not this repository
            return False

    return [(format_, part) for format_, part in found if may_be_here(str(part.folder))]
