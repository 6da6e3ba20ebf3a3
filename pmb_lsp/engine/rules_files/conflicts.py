"""The rules of a file that contradict or repeat another, there or in a file about the same code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.rules_files.finding import placed_rules, rules_files
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem
from pmb_lsp.exchange.rules_files.finding import governed_folder
from pmb_lsp.rules.conflicts import contradicts, repeats, subjects_of
from pmb_lsp.rules.documents import Reference

_Kind = Literal["contradiction", "repeat"]
_COMPARED = 3  # earlier rules on one subject, of each file
_COPIED = 3  # repeats, at least, in a file that was copied and then changed
_QUOTED = 80
_SCRIPT_RUN = re.compile(r"(npm|pnpm|yarn|bun) (?:run )?(?!(?:i|install|add|publish)$)(\w[\w:-]*)")


class _Conflict(NamedTuple):
    kind: _Kind
    rule: MarkdownItem
    other: MarkdownItem


class _Index:
    """Rules by their files and subjects, so that only a few pairs are ever compared."""

    def __init__(self) -> None:
        self._rules: defaultdict[tuple[str, int], list[MarkdownItem]] = defaultdict(list)
        self._counts = Counter[tuple[str, str, int]]()

    def add(self, rule: MarkdownItem) -> None:
        for subject in subjects_of(rule.text):
            self._counts[rule.path, rule.glob, subject] += 1
            if self._counts[rule.path, rule.glob, subject] <= _COMPARED:
                self._rules[rule.glob, subject].append(rule)

    def conflicts_of(self, rule: MarkdownItem) -> list[_Conflict]:
        text = rule.text
        others = {id(o): o for each in subjects_of(text) for o in self._rules.get((rule.glob, each), ())}
        apart = (each for each in others.values() if not _are_one_passage(rule, each))
        return [_Conflict(kind, rule, other) for other in apart if (kind := _kind(text, other.text))]


def _are_one_passage(one: MarkdownItem, other: MarkdownItem) -> bool:
    """An exception is a rule of its own, and also ends each rule that it is an exception to."""
    short, long = sorted((one.words, other.words), key=len)
    return one.path == other.path and (one.lines == other.lines or long.endswith(f". {short}"))


def conflicts_in(request: Request, source: Source, references: Sequence[Reference]) -> Iterator[Problem]:
    """At most one for a rule. Within a file, it is on the later of the two."""
    rules, index, found = _rules_in(request, source), _Index(), list[_Conflict]()
    sources = {each.path: each for each in _neighbours(request, source.path)}
    others = {path: _rules_in(request, each) for path, each in sources.items()}
    own_texts = {rule.text for rule in rules}
    # Rules that are given only on request are each for a task of their own.
    for rule in (each for listed in others.values() for each in listed if not each.on_request):
        index.add(rule)
    for rule in rules:
        found += (
            each for each in index.conflicts_of(rule) if not rule.on_request or each.other.path == rule.path
        )
        index.add(rule)
    found += _against_listed_commands(source, rules, references)
    repeated = Counter(path for path, _ in {(e.other.path, e.rule.text) for e in found if e.kind == "repeat"})
    copies = {
        path for path, listed in others.items() if _is_a_copy(repeated[path], len(own_texts), len(listed))
    }
    reported = set[int]()
    for each in sorted(found, key=lambda each: (each.kind, each.other.path != source.path)):
        is_copied = each.other.path in copies and (each.kind == "repeat" or each.other.text in own_texts)
        if not is_copied and id(each.rule) not in reported:
            reported.add(id(each.rule))
            yield _problem(each, source, sources.get(each.other.path, source))


def _against_listed_commands(
    source: Source, rules: list[MarkdownItem], references: Sequence[Reference]
) -> Iterator[_Conflict]:
    """A list of commands gives no rules, but a rule may name another package manager than it does."""
    in_rules, listed = (
        {at for rule in rules for at in rule.lines},
        defaultdict[str, dict[str, Reference]](dict),
    )
    for each in references:
        is_plain = each.mention.form == "command" and each.mention.mood == "asserted" and not each.folders
        if is_plain and each.line not in in_rules and (run := _SCRIPT_RUN.fullmatch(each.mention.name)):
            listed[run[2]].setdefault(run[1], each)
    index, widest = _Index(), min((rule.glob for rule in rules), key=len, default="")
    # A script that is listed with several package managers may be run with any.
    for each in (each for by in listed.values() if len(by) == 1 for each in by.values()):
        heading = SEPARATOR.join(re.findall(r"(?m)^#+ (.+)", each.topic))
        words, lines = f"`{each.mention.name}`", range(each.line, each.line + 1)
        index.add(MarkdownItem(heading, words, lines=lines, path=source.path, glob=widest))
    for rule in rules if listed else ():
        yield from (each for each in index.conflicts_of(rule) if each.kind == "contradiction")


def _is_a_copy(repeated: int, own_rules: int, other_rules: int) -> bool:
    """Each tool has a file of its own, and many projects keep the same text in all of them."""
    return repeated == own_rules == other_rules > 1 or repeated >= max(
        _COPIED, min(own_rules, other_rules) / 3
    )


def _neighbours(request: Request, path: str) -> Iterator[Source]:
    """A subfolder's file may overrule the one above it, so only those of the same folder count."""
    own, real = governed_folder(path), request.checkout.relative(Path(path))
    for other in rules_files(request) if real else ():
        is_near = own is None or governed_folder(other) in (own, None)
        if is_near and other not in (path, real) and (source := request.newest_text(other)):
            yield source


def _rules_in(request: Request, source: Source) -> list[MarkdownItem]:
    known = request.tracker.names.placed_rules
    if (placed := known.get(source.path)) is None or placed[0] != source.text:
        placed = known[source.path] = (source.text, placed_rules(request, source.path, source.text))
    return placed[1]


@lru_cache(maxsize=65_536)
def _kind(one: str, other: str) -> _Kind | None:
    return "contradiction" if contradicts(one, other) else "repeat" if repeats(one, other) else None


def _problem(conflict: _Conflict, source: Source, other_source: Source) -> Problem:
    kind, rule, other = conflict
    place = f"line {other.lines.start + 1}" + (f" of {other.path}" if other.path != source.path else "")
    words = headline(other.words, _QUOTED)
    return {
        "kind": kind,
        "range": _range(source, rule),
        "message": f"This {'repeats' if kind == 'repeat' else 'contradicts'} {place}: {words}",
        "related": {"path": other.path, "range": _range(other_source, other), "message": words},
        "replacement": None,
    }


def _range(source: Source, rule: MarkdownItem) -> tuple[int, int, int, int]:
    first, last = source.lines[rule.lines.start], max(rule.lines, default=0)
    return rule.lines.start, len(first) - len(first.lstrip()), last, len(source.lines[last])
