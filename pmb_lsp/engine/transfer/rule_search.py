"""Finds the place in the rules files that an imported lesson stands for."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from wcmatch import glob

from pmb_lsp.code.files import list_files
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Memory, plain
from pmb_lsp.engine.transfer.headings import lacks_heading
from pmb_lsp.exchange.markdown import endings, unstruck
from pmb_lsp.exchange.records import SEPARATOR, ImportBatch, MarkdownItem
from pmb_lsp.exchange.rules_files import find_rules_files, governed_folder, read_rules_file
from pmb_lsp.workspace.checkout import Checkout, worktrees


def details_of(rule: MarkdownItem) -> Details:
    limit: Details = {"glob": rule.glob} if rule.glob else {}
    return {"source": "rules", "rules_file": rule.path, "heading": rule.heading, **limit}


def placed_rules(rules: ImportBatch, path: str) -> list[MarkdownItem]:
    """With the path of their file, from the root or else absolute, and the glob that they hold for."""
    folder = "" if Path(path).is_absolute() else glob.escape(governed_folder(path) or "", unix=True)
    # A pattern with no slash matches at any depth, also below a folder.
    deep = (f"**/{each}" if folder and "/" not in each else each.removeprefix("./") for each in rules.globs)
    patterns = [folder + each.lstrip("/") for each in deep] or [f"{folder}**"]
    pattern = patterns[0] if len(patterns) == 1 else f"{{{','.join(patterns)}}}"
    limit = "" if pattern in ("*", "**", "**/*") else pattern
    return [rule._replace(path=path, glob=limit) for rule in rules.items]


class RuleSearch:
    """Reads each file once. `taken` has the texts and globs of the rules that have a lesson already."""

    def __init__(self, checkout: Checkout, taken: Collection[tuple[str, str]]) -> None:
        self._faults: dict[Path, str] = {}
        self._root = checkout.root
        self._taken = set(taken)
        self._roots = cache(lambda: worktrees(checkout))
        self._paths = cache(lambda: find_rules_files(checkout.root, list_files(checkout)))
        self._by_words = cache(self._read)

    def in_own_file(self, lesson: Memory) -> MarkdownItem | None:
        """Word for word, in any worktree."""
        rules = (
            rule
            for root in self._each_root()
            for rule in self._with_its_words(lesson, root, lesson.details["rules_file"])
        )
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def fault_in_own_file(self, lesson: Memory) -> str | None:
        """Why its file cannot be read in some worktree. Ask after `in_own_file` has found nothing."""
        return next(
            filter(None, (self._faults.get(root / lesson.details["rules_file"]) for root in self._roots())),
            None,
        )

    def in_other_file(self, lesson: Memory) -> MarkdownItem | None:
        rules = (rule for path in self._paths() for rule in self._with_its_words(lesson, self._root, path))
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def take_under_other_heading(self, lesson: Memory) -> MarkdownItem | None:
        """Its words under headings that no other lesson has them under. Its own file comes first."""
        own = [(root, lesson.details["rules_file"]) for root in self._roots()]
        parts = set(lesson.content.split(SEPARATOR))
        for root, path in own + [(self._root, path) for path in self._paths()]:
            free = [
                r for r in self._with_its_words(lesson, root, path) if (r.text, r.glob) not in self._taken
            ]
            if free:
                rule = max(free, key=lambda rule: len(parts.intersection(rule.text.split(SEPARATOR))))
                self._taken.add((rule.text, rule.glob))
                return rule
        return None

    def _each_root(self) -> Iterator[Path]:
        yield self._root  # which mostly saves asking git for the others
        yield from self._roots()[1:]

    def _with_its_words(self, lesson: Memory, root: Path, path: str) -> list[MarkdownItem]:
        if lacks_heading(lesson):
            wordings = [*endings(lesson.content), *endings(plain(unstruck(lesson.content)))]
        else:
            wordings = [lesson.words]
        rules, limit = self._by_words(root, path), lesson.details.get("glob", "")
        return [rule for words in wordings for rule in rules.get(words, ()) if rule.glob == limit]

    def _read(self, root: Path, path: str) -> dict[str, list[MarkdownItem]]:
        found: defaultdict[str, list[MarkdownItem]] = defaultdict(list)
        try:
            for rule in placed_rules(read_rules_file(root / path), path):
                found[rule.words].append(rule)
        except InvalidInputError as error:
            self._faults[root / path] = str(error)
        return found
