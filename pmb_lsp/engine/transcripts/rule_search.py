"""Finds the place in the rules files that an imported lesson stands for."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

from pmb_lsp.code.files import list_files
from pmb_lsp.domain.memory import Details, Memory, plain
from pmb_lsp.exchange.markdown import SEPARATOR, endings, unstruck, with_heading
from pmb_lsp.exchange.rules import read_rules
from pmb_lsp.exchange.rules_files import find_rules_files, governed_folder, read_rules_file
from pmb_lsp.workspace.checkout import Checkout, worktrees
from pmb_lsp.workspace.files import UnreadableError


class FileRule(NamedTuple):
    path: str
    heading: str
    words: str
    glob: str  # empty if it holds everywhere

    @property
    def text(self) -> str:
        return with_heading(self.heading, self.words)

    @property
    def details(self) -> Details:
        limit: Details = {"glob": self.glob} if self.glob else {}
        return {"source": "rules", "rules_file": self.path, "heading": self.heading, **limit}


def rules_of(root: Path, path: str) -> list[FileRule]:
    """`path` is from the root, or absolute if it is outside."""
    rules = read_rules(read_rules_file(root / path))
    folder = "" if Path(path).is_absolute() else glob.escape(governed_folder(path) or "", unix=True)
    # A pattern with no slash matches at any depth, also below a folder.
    deep = (f"**/{each}" if folder and "/" not in each else each.removeprefix("./") for each in rules.globs)
    patterns = [folder + each.lstrip("/") for each in deep] or [f"{folder}**"]
    pattern = patterns[0] if len(patterns) == 1 else f"{{{','.join(patterns)}}}"
    return [FileRule(path, *rule, "" if pattern in ("*", "**", "**/*") else pattern) for rule in rules.rules]


def lacks_heading(lesson: Memory) -> bool:
    """It was imported by a version that kept only some headings."""
    return "heading" not in lesson.details


class RuleSearch:
    """Reads each file once. `taken` has the texts and globs of the rules that have a lesson already."""

    def __init__(self, checkout: Checkout, taken: Collection[tuple[str, str]]) -> None:
        self._faults: dict[Path, str] = {}
        self._root = checkout.root
        self._taken = set(taken)
        self._roots = cache(lambda: worktrees(checkout))
        self._paths = cache(lambda: find_rules_files(checkout.root, list_files(checkout)))
        self._by_words = cache(self._read)

    def in_own_file(self, lesson: Memory) -> FileRule | None:
        """Word for word, in any worktree."""
        rules = (rule for root in self._each_root() for rule in self._alike(lesson, root, _path(lesson)))
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def fault_in_own_file(self, lesson: Memory) -> str | None:
        """Why its file cannot be read in some worktree. Ask after `in_own_file` has found nothing."""
        return next(filter(None, (self._faults.get(root / _path(lesson)) for root in self._roots())), None)

    def in_other_file(self, lesson: Memory) -> FileRule | None:
        rules = (rule for path in self._paths() for rule in self._alike(lesson, self._root, path))
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def take_under_other_heading(self, lesson: Memory) -> FileRule | None:
        """Its words under headings that no other lesson has them under. Its own file comes first."""
        own = [(root, _path(lesson)) for root in self._roots()]
        parts = set(lesson.content.split(SEPARATOR))
        for root, path in own + [(self._root, path) for path in self._paths()]:
            free = [r for r in self._alike(lesson, root, path) if (r.text, r.glob) not in self._taken]
            if free:
                rule = max(free, key=lambda rule: len(parts.intersection(rule.text.split(SEPARATOR))))
                self._taken.add((rule.text, rule.glob))
                return rule
        return None

    def _each_root(self) -> Iterator[Path]:
        yield self._root  # which mostly saves asking git for the others
        yield from self._roots()[1:]

    def _alike(self, lesson: Memory, root: Path, path: str) -> list[FileRule]:
        if lacks_heading(lesson):
            wordings = [*endings(lesson.content), *endings(plain(unstruck(lesson.content)))]
        else:
            wordings = [lesson.words]
        rules, limit = self._by_words(root, path), lesson.details.get("glob", "")
        return [rule for words in wordings for rule in rules.get(words, ()) if rule.glob == limit]

    def _read(self, root: Path, path: str) -> dict[str, list[FileRule]]:
        found: defaultdict[str, list[FileRule]] = defaultdict(list)
        try:
            for rule in rules_of(root, path):
                found[rule.words].append(rule)
        except UnreadableError as error:
            self._faults[root / path] = f"cannot read {root / path}: {error}"
        return found


def _path(lesson: Memory) -> str:
    return str(lesson.details["rules_file"])
