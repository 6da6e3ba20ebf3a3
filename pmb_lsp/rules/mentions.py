"""Which of the files, symbols and commands that a lesson or a rules file names are gone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Literal, NamedTuple, cast

from pmb_lsp.code.removed_symbols import RemovedSymbols
from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.shell import Program, simple_command, steps
from pmb_lsp.rules.documents import Reference
from pmb_lsp.rules.paths import Verdict, judge_path
from pmb_lsp.rules.references import Mention
from pmb_lsp.rules.tasks import Tasks

_CACHED = 32_768
_FOREIGN = 3  # unknown names, at least, in a section that is about some other tree


class Missing(NamedTuple):
    kind: Literal["file", "symbol", "task"]
    name: str  # as in `docs/old.md` or `make lint`
    line: int
    start: int
    end: int
    near: str | None = None  # what the text between those columns may have become


class Mentions:
    """Judges names against one look at a checkout, and each of them once."""

    def __init__(self, tree: Tree, before: "Mentions | None" = None) -> None:
        self.tree, self.tasks = tree, Tasks(tree)
        self.removed_symbols: RemovedSymbols = RemovedSymbols(
            tree, before.removed_symbols if before else None
        )
        self._path = lru_cache(maxsize=_CACHED)(lambda *arguments: judge_path(tree, *arguments))
        self.matches = lru_cache(maxsize=_CACHED)(lambda glob: not _matches_nothing(tree, glob))
        self._command = lru_cache(maxsize=_CACHED)(self._judge_command)

    def missing(self, references: Sequence[Reference], file: str = "") -> list[Missing]:
        """`file` is where they stand. A symbol is missing only once `removed_symbols` has searched."""
        found = [*self._missing_files(references, file)]
        for mention, line, folders, _, topic in references:
            if mention.mood == "denied":
                continue
            if mention.form == "symbol" and mention.name in self.removed_symbols:
                found.append(Missing("symbol", mention.name, line, mention.start, mention.end))
            elif mention.form == "command":
                found += (each._replace(line=line) for each in self._command(mention, folders, file, topic))
        return sorted(found, key=lambda each: (each.line, each.start))

    def _missing_files(self, references: Sequence[Reference], file: str) -> Iterator[Missing]:
        sections: defaultdict[int, list[tuple[Reference, Verdict]]] = defaultdict(list)
        for each in references:
            if each.mention.form not in ("command", "symbol"):
                sections[each.section].append((each, self._path(each.mention, each.folders, file)))
        # What one sentence calls generated, optional or an example is no more certain in another.
        excused = {
            posixpath.normpath(each.mention.name)
            for each, verdict in chain(*sections.values())
            if verdict.state == "may be made"
        }
        for judged in sections.values():
            # Where few names are ours, the text describes another project, or what a program makes.
            guessed = {verdict.lost_part for _, verdict in judged if verdict.state == "probably gone"}
            present = sum(verdict.state == "present" for _, verdict in judged)
            is_drawn = judged[0][0].mention.form == "branch"
            is_foreign = len(guessed) > present and (is_drawn or len(guessed) >= _FOREIGN)
            for (mention, line, *_), verdict in judged:
                is_likely = verdict.state == "probably gone" and not is_foreign
                if verdict.state == "gone" or (is_likely and not _is_within(mention.name, excused)):
                    end = mention.start + len(mention.name) if mention.symbol else mention.end
                    yield Missing(
                        "file", mention.name.removeprefix("./"), line, mention.start, end, verdict.near
                    )
                elif verdict.state == "lacks the symbol":
                    yield Missing(
                        "symbol", f"{mention.name}::{mention.symbol}", line, mention.start, mention.end
                    )

    def _judge_command(
        self, mention: Mention, folders: tuple[str, ...], file: str, topic: str
    ) -> list[Missing]:
        if not re.search(r"\b(?:make|just|mise|p?npm|yarn|bun) ", mention.name):
            return []
        places = ["" if file.startswith("/") else posixpath.dirname(file)]
        while places[-1]:
            places.append(posixpath.dirname(places[-1]))
        named = (each for folder in folders for each in self.tree.present.ending(posixpath.normpath(folder)))
        places, found, at = [*places, *named], [], 0
        # A shell would take `<name>` for a redirection.
        for step in steps(re.sub(r"<[\w -]+>", "NAME", mention.name)):
            if step.folder.startswith(("/", "~", "..", "$")):
                continue
            inside = self.tree.present.ending(posixpath.normpath(step.folder)) if step.folder else []
            for task in self.tasks.missing_tasks(step.program, [*places, *inside], topic):
                if word := re.compile(rf"(?<= )['\"]?({re.escape(task.name)})(?![\w:-])").search(
                    mention.name, at
                ):
                    start, at = word.span(1)
                    found.append(
                        Missing("task", task.command, 0, mention.start + start, mention.start + at, task.near)
                    )
        return found


def _is_within(name: str, places: set[str]) -> bool:
    parts = posixpath.normpath(name).split("/")
    return not places.isdisjoint(accumulate(parts, "{}/{}".format))


def symbols_among(references: Iterable[Reference]) -> set[str]:
    return {each.mention.name for each in references if each.mention.form == "symbol"}


def missing_globs(tree: Tree, rule: Rule) -> list[str]:
    globs = filter(None, (rule.get("never_edit"), rule.get("also_change")))
    return [each for each in globs if _matches_nothing(tree, each)]


def _matches_nothing(tree: Tree, glob: str) -> bool:
    """Files that git ignores come and go, so a glob for them is still of use."""
    return not tree.matches(glob) and not tree.is_ignored(glob.replace("*", "x"))


def _needed_programs(rule: Rule) -> list[Program]:
    """Those that must be run for the rule to be kept, or to come up. What it forbids need not exist."""
    starts = (cast(dict[str, str], rule).get(key) for key in ("run", "before", "instead"))
    return [*filter(None, map(simple_command, filter(None, starts)))]


def missing_tasks(tasks: Tasks, rule: Rule) -> list[str]:
    return [*filter(None, map(tasks.missing, _needed_programs(rule)))]


def uninstalled_programs(tasks: Tasks, rule: Rule) -> list[str]:
    """`never_run` fires whether or not this machine has what to run instead."""
    return [*filter(None, map(tasks.uninstalled, _needed_programs(rule)))] if "run" in rule else []
