"""Background work that makes later answers better. No request waits for it, except `warmup`."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from pmb_lsp.code.anchors.inference import infer_anchor, mentions
from pmb_lsp.code.anchors.regions import region_kind
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.anchors.survey import survey
from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.cache import TrackerCache
from pmb_lsp.engine.checkout.callers import KnownCallers
from pmb_lsp.engine.checkout.locator import Locator, Whereabouts
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.checkout import Checkout

_LINKING_SECONDS = 20


class Upkeep:
    def __init__(self, engine: Engine, checkout: Checkout, locator: Locator, cache: TrackerCache) -> None:
        self._cache = cache
        self._engine = engine
        self._checkout = checkout
        self._locator = locator
        self._callers = KnownCallers()
        self._unanchored: dict[str, tuple[int, CodeIndex]] = {}
        self._names_code: dict[tuple[str, int], bool] = {}

    def naming_code(self, lessons: list[Memory]) -> list[Memory]:
        """Each revision is read once: this is asked at every look, even in an idle engine."""
        known, by_key = self._names_code, {(lesson.id, lesson.revision): lesson for lesson in lessons}
        self._names_code = {k: known[k] if k in known else _may_name_code(each) for k, each in by_key.items()}
        return [lesson for key, lesson in by_key.items() if self._names_code[key]]

    def infer_anchors(self, lessons: list[Memory], index: CodeIndex) -> None:
        tried = self._unanchored
        self._unanchored = {lesson.id: (lesson.revision, index) for lesson in lessons}
        resolver = AnchorResolver(self._checkout, partial(saved_source, self._checkout), self._engine.parsing)
        resolve, inferred = cache(resolver.resolve), []
        for lesson in self._engine.priority.between_hooks(lessons):
            is_untried = tried.get(lesson.id) != self._unanchored[lesson.id]
            if is_untried and (written := infer_anchor(lesson.content, index)):
                try:
                    inferred.append((lesson, resolve(written)))
                except (NotFoundError, InvalidInputError):
                    continue  # the file has just changed, and the next index will show how
        self._engine.commit_in_parts(partial(self._adopt, *each) for each in inferred)

    def survey_twins(self, memories: list[Memory], index: CodeIndex, interrupted: Callable[[], bool]) -> None:
        for memory in self._engine.priority.between_hooks(memories):
            known = self._locator.known(memory)
            if interrupted():
                return
            if known and known.saved.is_found:
                with self._cache.surveying:  # or two checkouts would both search the files that they share
                    self._survey(memory, known, index)

    def link_callers(self, memories: list[Memory], graph: CallGraph, *, only_stored: bool) -> bool:
        """Tell the search index which functions call each anchored one. False if there is more to do."""
        deadline, targets = time.monotonic() + _LINKING_SECONDS, {}
        for memory in memories:
            known = self._locator.known(memory)
            if known and known.saved.is_found and (symbol := known.saved.anchor.symbol):
                targets[memory.id] = Target(known.saved.anchor.path, symbol)
        callers, finished = self._callers.of(
            {*targets.values()}, graph, deadline, self._engine.priority.give_way, only_stored=only_stored
        )
        for memory_id, target in self._engine.priority.between_hooks(targets.items()):
            with self._engine.locked():
                key = self._engine.checkouts.key(self._checkout.root, memory_id)
                self._engine.index.link(key, [each.name.rpartition(".")[2] for each in callers[target]])
        return finished

    def _survey(self, memory: Memory, known: Whereabouts, index: CodeIndex) -> None:
        engine = self._engine
        with engine.locked():
            trail = engine.trails.of(memory)
        last = trail[-1]
        if last.path != known.saved.anchor.path or last.surveyed_at >= index.newest_change:
            return
        basis, searched = self._cache.surveyed.get(memory.id, (None, {}))
        searched = searched if basis == replace(last, surveyed_at=0) else {}
        kind = region_kind(known.anchor)
        surveyed, done = survey(self._checkout, index, engine.parsing, last, kind, searched)
        # If the code moved meanwhile, its new self was taken for a twin.
        if stamp_of(self._checkout, last.path) == known.stamp:
            # Unless this is saved, the next engine searches a worktree's copies as if they were new.
            has_met_copies = not searched.items().isdisjoint(done.items())
            is_news = surveyed.twins != last.twins or not last.surveyed_at or has_met_copies
            with engine.locked(), engine.tables["project"].database.unflushed():
                keep = engine.trails.save if is_news else engine.trails.note
                keep(memory, (*trail[:-1], surveyed))
            self._cache.surveyed[memory.id] = (replace(surveyed, surveyed_at=0), searched | done)

    def _adopt(self, lesson: Memory, anchor: Anchor) -> None:
        table = self._engine.tables["project"]
        history = table.history(lesson.id)
        # A lesson that someone detached from its code stays detached.
        if history[-1].revision == lesson.revision and not any(each.anchor for each in history):
            table.revise(history[-1], "infer", ENGINE, anchor=replace(anchor, inferred=True))


def _may_name_code(memory: Memory) -> bool:
    is_unanchored = memory.is_lesson and memory.anchor is None and not memory.details.get("on_request")
    return is_unanchored and memory.scope == "project" and bool(mentions(memory.content))
