"""The memories as each checkout has them. Only the lessons of shared files and rules files differ."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import CHECKOUT, LESSON_KINDS, Memory, State
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.versions import as_held, follows_its_file, needs_a_file, version_of
from pmb_lsp.recall.index import Selection
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.store.shares import REMOVED, Holding, HoldingTable


@dataclass(slots=True)
class _Checkout:
    tag: str  # ends the keys of its rows in the indexes
    holdings: dict[str, Holding]
    # The lessons that are not as their newest revisions have them, and the keys of those that are live.
    differing: dict[str, Memory] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    catalog: Catalog | None = None  # it has one of its own only while some differ
    watched: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)  # of the lessons that it holds or watches
    lines: dict[str, Memory] = field(default_factory=dict)  # those that its rules files make differ
    has_changed_lines: bool = True  # some lesson of a rules file has, since those were read


class Checkouts:
    """Call with the engine's lock. `index` is given each version that needs its own row, and its key."""

    def __init__(self, newest: Catalog, table: MemoryTable, index: Callable[[Memory, str], None]) -> None:
        self._newest, self._table, self._index = newest, table, index
        self._holdings = HoldingTable(table.database)
        self._checkouts: dict[Path, _Checkout] = {}
        self._saved: set[tuple[Path, str]] = set()  # in the transaction that is under way

    def load(self) -> None:
        for root, holdings in self._holdings.all().items():
            self._open(root, holdings)

    def catalog(self, root: Path) -> Catalog:
        return self._at(root).catalog or self._newest

    def as_in(self, root: Path, newest: Memory) -> Memory:
        """For a revision that was read from the store, perhaps in the transaction that wrote it."""
        return as_held(newest, self._at(root).holdings.get(newest.id), self._table.history)

    def holdings(self, root: Path) -> Mapping[str, Holding]:
        return self._at(root).holdings

    def file_of(self, root: Path, memory_id: str) -> str | None:
        """The name of the lesson's file in this checkout, as it is stored."""
        holding = self._at(root).holdings.get(memory_id)
        return holding.name if holding and holding.version != REMOVED else None

    def versions_held(self, memory_id: str) -> set[str]:
        """In any checkout."""
        holdings = (each.holdings.get(memory_id) for each in self._checkouts.values())
        return {each.version for each in holdings if each}

    def differing(self, root: Path) -> set[str]:
        return set(self._at(root).differing)

    def key(self, root: Path, memory_id: str) -> str:
        """Of its row in the indexes."""
        return self._at(root).keys.get(memory_id, memory_id)

    def selection(self, root: Path) -> Selection:
        own = self._at(root)
        others = (key for each in self._checkouts.values() if each is not own for key in each.keys.values())
        return Selection([*own.differing, *others], own.keys)

    def watch(self, root: Path, memory_id: str) -> None:
        """Have `take_changed` report a memory that has no file here."""
        self._at(root).watched.add(memory_id)

    def has_changed(self, root: Path) -> bool:
        """It needs no lock."""
        return root not in self._checkouts or bool(self._checkouts[root].changed)

    def take_changed(self, root: Path) -> set[str]:
        checkout = self._at(root)
        changed, checkout.changed = checkout.changed, set()
        return changed

    def has_changed_lines(self, root: Path) -> bool:
        """It needs no lock."""
        return root not in self._checkouts or self._checkouts[root].has_changed_lines

    def take_changed_lines(self, root: Path) -> None:
        self._at(root).has_changed_lines = False

    def hold_lines(self, root: Path, lessons: Mapping[str, Memory]) -> None:
        """As its rules files have them. Each lasts until its lesson is revised."""
        checkout = self._at(root)
        changed = [key for key in {*checkout.lines, *lessons} if checkout.lines.get(key) != lessons.get(key)]
        checkout.lines = dict(lessons)
        self._follow(checkout, filter(None, map(self._newest.find, changed)))

    def hold(self, root: Path, memory_id: str, holding: Holding | None) -> None:
        """In a transaction."""
        self._holdings.save(root, memory_id, holding)
        self._saved.add((root, memory_id))

    def hand_over(self, memory_id: str, heir: str | None) -> None:
        """In a transaction. Its files become another lesson's, or none's."""
        for root in self._checkouts:
            if holding := self._holdings.of(root, memory_id):
                self.hold(root, memory_id, None)
                if heir:
                    self.hold(root, heir, holding)

    def made_newest(self, lesson: Memory) -> Memory:
        """In a transaction, before a revision, which then differs from the last only by what it changes."""
        newest = self._table.get(lesson.id) if lesson.scope == "project" else lesson
        if not follows_its_file(newest) or newest == lesson:
            return newest
        if lesson.state != "live":
            reason = "its file is gone"
        else:
            reason = "as its file has it" if version_of(lesson) else "as it is without its file"
        self._table.revise(replace(lesson, revision=newest.revision), CHECKOUT, ENGINE, reason)
        return self._table.get(lesson.id)

    def abandoned(self, root: Path) -> list[Memory]:
        """For each newest revision that no checkout agrees with, the version to take its place.

        Exports and the duplicate check read the newest, so it must not be a rejected branch's for good.
        """
        checkouts, found = [self._at(root), *self._checkouts.values()], []
        for memory_id in {
            memory_id for each in checkouts for memory_id in each.differing.keys() - each.lines.keys()
        }:
            newest = self._newest.get(memory_id)
            held = [each.differing.get(memory_id, newest) for each in checkouts]
            chosen = [each for each in held if each.state == "live"] or held
            found += [] if any(each is newest for each in chosen) else chosen[:1]
        return found

    def removed(self) -> list[Path]:
        return [root for root in self._checkouts if not root.is_dir()]

    def drop(self, root: Path) -> None:
        self._holdings.drop(root)
        if checkout := self._checkouts.pop(root, None):
            for memory_id, key in checkout.keys.items():
                self._index(replace(checkout.differing[memory_id], state="archived"), key)

    def take_in(self, changed: Iterable[Memory]) -> bool:
        """After a commit. Returns whether any checkout's files have changed."""
        changed, saved, self._saved = list(changed), self._saved, set()
        for root, memory_id in saved:
            holdings = self._at(root).holdings
            holdings.pop(memory_id, None)
            if holding := self._holdings.of(root, memory_id):
                holdings[memory_id] = holding
        for root, checkout in self._checkouts.items():
            held = (self._newest.find(memory_id) for each, memory_id in saved if each == root)
            checkout.has_changed_lines |= any(_concerns_lines(checkout, each) for each in changed)
            self._follow(checkout, [*changed, *filter(None, held)])
        return bool(saved)

    def _at(self, root: Path) -> _Checkout:
        return self._checkouts.get(root) or self._open(root, {})

    def _open(self, root: Path, holdings: dict[str, Holding]) -> _Checkout:
        tag = hashlib.blake2b(os.fsencode(root), digest_size=4).hexdigest()
        self._checkouts[root] = checkout = _Checkout(tag, holdings)
        lessons = self._newest.newest(LESSON_KINDS, get_args(State))
        self._follow(checkout, [each for each in lessons if each.id in holdings or needs_a_file(each)][::-1])
        return checkout

    def _follow(self, checkout: _Checkout, changed: Iterable[Memory]) -> None:
        for newest in changed:
            memory_id, key = newest.id, f"{newest.id}@{checkout.tag}"
            held = as_held(newest, checkout.holdings.get(memory_id), self._table.history)
            if (line := checkout.lines.get(memory_id)) and line.revision == newest.revision:
                held = line
            before = checkout.differing.pop(memory_id, None)
            if (
                before
                or held is not newest
                or memory_id in checkout.holdings
                or memory_id in checkout.watched
            ):
                checkout.changed.add(memory_id)
            if held is not newest:
                checkout.differing[memory_id] = held
                checkout.catalog = checkout.catalog or self._newest.copy()
            if held is not newest and held.state == "live":
                checkout.keys[memory_id] = key
                self._index(held, key)
            elif checkout.keys.pop(memory_id, None):
                self._index(replace(held, state="archived") if held.state == "live" else held, key)
            if checkout.catalog:
                checkout.catalog.track(held)
        if not checkout.differing:
            checkout.catalog = None


def _concerns_lines(checkout: _Checkout, memory: Memory) -> bool:
    return memory.id in checkout.lines or ("rules_file" in memory.details and memory.action != "infer")
