"""The lines that an agent has from its rules files, and the lessons that it is therefore not told."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath

from pmb_lsp.agents.agent import Agent
from pmb_lsp.domain.memory import Memory
from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.exchange.rules_files.audience import addressees, files_named
from pmb_lsp.exchange.rules_files.block import intact_block, one_line
from pmb_lsp.exchange.rules_files.loading import LoadedFile, Loader
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.rules.conflicts import contradicts, subjects_of
from pmb_lsp.rules.meaning import heading_holds

LOADS_IT = "it loads this itself, from a rules file"


class Lines:
    """The rules of one file, as far as they are loaded."""

    def __init__(self, file: LoadedFile) -> None:
        self.file = file
        rules = [each for each in read_rules(file.text).items if file.has_lines(each.lines)]
        block = intact_block(file.text)
        entries = block.entries.items() if block else ()
        self.texts = frozenset(each.text for each in rules)
        self._headings = {_unpunctuated(each.words): each.heading for each in rules}
        self.exported = frozenset(each.text for line, each in entries if file.has_lines(range(line + 1)))

    def has(self, lesson: Memory) -> bool:
        """It may have been typed without a heading, or come from a copy of this file with another title."""
        if lesson.content in self.texts or (self.exported and one_line(lesson.content) in self.exported):
            return True
        if (heading := self._headings.get(_unpunctuated(lesson.words))) is None:
            return False
        nearest = {each.rpartition(SEPARATOR)[2].casefold() for each in (lesson.heading, heading) if each}
        return len(nearest) <= 1 and heading_holds(lesson.heading, heading)

    def contradict(self, text: str) -> bool:
        rivals = {each for subject in subjects_of(text) for each in self._by_subject.get(subject, ())}
        return any(contradicts(text, each) for each in rivals)

    @cached_property
    def _by_subject(self) -> dict[Hashable, list[str]]:
        found: defaultdict[Hashable, list[str]] = defaultdict(list)
        for text in self.texts:
            for subject in subjects_of(text):
                found[subject].append(text)
        return dict(found)


@dataclass(frozen=True)
class LoadedRules:
    """It holds the files' texts as they were when the agent read them, so asking it reads no file."""

    agent: Agent
    loader: Loader
    first: Sequence[Lines] = ()  # loaded at the start
    waiting: Sequence[LoadedFile] = ()  # found at the start, and loaded once their globs match
    later: Sequence[Lines] = ()
    found_later: Sequence[LoadedFile] = ()
    folders: frozenset[Path] = frozenset()  # that it has looked into since the start
    _reasons: dict[tuple[str, str], str | None] = field(default_factory=dict, init=False)

    def as_at_start(self) -> "LoadedRules":
        return LoadedRules(self.agent, self.loader, self.first, self.waiting)

    def after_work_on(self, paths: Iterable[str]) -> "LoadedRules":
        """`paths` are from the root. It reads files, so call it outside the lock."""
        paths, root = [*paths], self.loader.root
        folders = {each for path in paths for each in self.loader.folders_above(root / path)} - self.folders
        found = [file for folder in sorted(folders) for file in self.loader.in_folder(folder)]
        present = {each.file.path for each in (*self.first, *self.later)}
        absent = (each for each in (*self.waiting, *self.found_later, *found) if each.path not in present)
        due = [Lines(each) for each in absent if not each.waits or any(map(each.is_brought_by, paths))]
        if not folders and not due:
            return self
        later, found = [*self.later, *due], [*self.found_later, *found]
        return replace(self, later=later, found_later=found, folders=self.folders | folders)

    def has(self, lesson: Memory) -> bool:
        """The same words in a file for one folder do not stand in for a lesson on the whole project."""
        return any(each.has(lesson) for each in self.first) or any(
            each.has(lesson) and (lesson.anchor or each.exported or self._is_from(lesson, each.file))
            for each in self.later
        )

    def may_come_to_have(self, lesson: Memory) -> bool:
        path = lesson.details.get("rules_file", "")
        is_waiting = any(self._is_from(lesson, each) for each in (*self.waiting, *self.found_later))
        is_nested = self.loader.loading.walks_down and "/" in path and self._reads(PurePath(path).name)
        return self.has(lesson) or is_waiting or is_nested

    def why_not_told(self, lesson: Memory) -> str | None:
        if self.has(lesson):
            return LOADS_IT
        if "rules_file" not in lesson.details or lesson.pinned:
            return None
        if (key := (lesson.id, lesson.content)) not in self._reasons:
            self._reasons[key] = self._why_not_for_it(lesson)
        return self._reasons[key]

    def _why_not_for_it(self, lesson: Memory) -> str | None:
        path, scope = lesson.details["rules_file"], lesson.details.get("glob", "")
        named = files_named(lesson.content, "" if scope else path)
        if named and not any(map(self._reads, (*named, PurePath(path).name))):
            return f"it is about {min(named)}, which this agent does not load"
        if (meant := addressees(lesson.content, path)) and self.agent not in meant:
            return f"it is meant for {meant[0].title}"
        # A folder's own rule may well be an exception to the root's.
        for each in (*self.first, *self.later):
            is_peer = each.file.folder == scope.removesuffix("**") and not each.file.globs
            if is_peer and not self._is_from(lesson, each.file) and each.contradict(lesson.content):
                return f"the agent's own {each.file.name} contradicts it"
        return None

    def _is_from(self, lesson: Memory, file: LoadedFile) -> bool:
        return file.path == self.loader.root / lesson.details.get("rules_file", "")

    def _reads(self, name: str) -> bool:
        files = (each.file for each in (*self.first, *self.later))
        return self.loader.reads_name(name) or any(name in (each.name, each.path.name) for each in files)


def _unpunctuated(words: str) -> str:
    return words[:1].lower() + words[1:].rstrip(".")
