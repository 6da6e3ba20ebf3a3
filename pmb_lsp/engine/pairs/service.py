"""Listing pairs and merges, and a person's or an agent's decision on a pair."""

from collections.abc import Iterable

from pmb_lsp.contract.duplicates import Merges, MergeView, PairView, Revisions, WaitingPairs
from pmb_lsp.contract.views import Changed, MemoryView
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.conflicts import require_as_seen
from pmb_lsp.engine.last_word import is_a_persons
from pmb_lsp.engine.pairs.checker import checker_of
from pmb_lsp.engine.pairs.judging import is_shared
from pmb_lsp.engine.pairs.twins import MERGED_INTO, archive, kept_apart, twins_of
from pmb_lsp.engine.pairs.views import merge_view, waiting_pairs
from pmb_lsp.engine.presenting import memory_view, words_only_notice
from pmb_lsp.engine.team.correcting import SharedCorrecting
from pmb_lsp.store.duplicates import PairTable

_MOST = 1_000_000
_JUDGED_AT_ONCE = 5


class Pairs(SharedCorrecting):
    def waiting(self, *, offset: int, limit: int) -> WaitingPairs:
        _require_page(offset, limit)
        checker = checker_of(self.engine)
        checker.catch_up()
        pairs, unchecked = waiting_pairs(self.engine, offset, limit), checker.unchecked()
        with self.engine.locked():
            total = sum(table.count_waiting() for table in self._tables)
            without_model = words_only_notice(self.engine) if unchecked else None
        notice = checker.failure or (without_model and f"Comparing memories needs the model. {without_model}")
        return {"pairs": pairs, "total": total, "unchecked": unchecked, "notice": notice}

    def to_judge(self) -> list[PairView]:
        checker_of(self.engine).catch_up()
        return waiting_pairs(self.engine, 0, _JUDGED_AT_ONCE, for_agent=True)

    def merges(self, *, offset: int, limit: int) -> Merges:
        _require_page(offset, limit)
        checker_of(self.engine).catch_up()
        with self.engine.locked():
            ids = [each for table in self._tables for each in table.merged(offset + limit)]
            merges = self._views(filter(None, map(self.engine.catalog.find, ids)))
            total = sum(table.count_merged() for table in self._tables)
        return {"merges": merges[offset : offset + limit], "total": total}

    def merged_into(self, *, memory_id: str) -> list[MergeView]:
        with self.engine.locked():
            return self._views(twins_of(self.engine, self.engine.catalog.get(memory_id)))

    def merge(
        self, *, memory_id: str, into: str, why: str | None = None, revisions: Revisions = (None, None)
    ) -> Changed:
        reason = require_text(why, "the reason") if why else "judged to say the same"
        with self.engine.locked():
            known = self.engine.catalog.get(memory_id)
            pair = self._mergeable(memory_id, into, revisions) if known.state == "live" else None
        # The pin and the rule are copied first, so that a crash between the two writes loses nothing.
        also = self._carry_over(*pair) if pair else None

        def write() -> str:
            memory, survivor = self._mergeable(memory_id, into, (revisions[0], None) if also else revisions)
            table = self.engine.tables[memory.scope]
            archive(table, memory, survivor, self.caller.author, reason)
            if is_a_persons(table, survivor):
                PairTable(table.database).close_to_agents(survivor.id)
            return memory.id

        with self.engine.locked():
            merged = self.engine.catalog.get(self.engine.commit(self.caller.key, write, known.scope))
        return {**memory_view(merged), "also": also}

    def keep_apart(
        self, *, memory_id: str, other: str, why: str | None = None, revisions: Revisions = (None, None)
    ) -> MemoryView:
        with self.engine.locked():
            memory, rival = self._decidable(memory_id, other, revisions)
        if memory.state != "live":
            raise InvalidInputError(f"{memory.id} is {memory.state}; `restore` brings it back")
        return memory_view(
            self._revise(memory.id, "keep apart", lambda m: {"details": kept_apart(m, rival.id)}, why)
        )

    @property
    def _tables(self) -> list[PairTable]:
        return [PairTable(table.database) for table in self.engine.tables.values()]

    def _views(self, merged: Iterable[Memory]) -> list[MergeView]:
        find = self.engine.catalog.find
        views = [
            merge_view(each, into) for each in merged if (into := find(str(each.details.get(MERGED_INTO))))
        ]
        return sorted(views, key=lambda view: -view["at"])

    def _decidable(self, one: str, other: str, revisions: Revisions) -> tuple[Memory, Memory]:
        """For an agent, only a pair that is open to it, and with the one first that may be archived."""
        first, second = self.engine.catalog.get(one), self.engine.catalog.get(other)
        if first.id == second.id:
            raise InvalidInputError("a pair takes two different memories")
        for memory, revision in zip((first, second), revisions, strict=True):
            require_as_seen(self.engine.tables[memory.scope], memory, revision)
        if not is_agent(self.caller.author):
            return first, second
        pair = PairTable(self.engine.tables[first.scope].database).between(first.id, second.id)
        if pair is None:
            raise RefusedError(f"{first.id} and {second.id} are not waiting to be judged")
        if not pair.for_agent:
            raise RefusedError(f"only a person can decide on {first.id} and {second.id}; tell the user")
        return (first, second) if pair.memory_id == first.id else (second, first)

    def _mergeable(self, one: str, other: str, revisions: Revisions) -> tuple[Memory, Memory]:
        """The one to archive, and the survivor."""
        memory, survivor = self._decidable(one, other, revisions)
        for each in (memory, survivor):
            if (state := self.engine.tables[each.scope].get(each.id).state) != "live":
                raise InvalidInputError(f"{each.id} is {state}, and only live memories can be merged")
            if each.kind == "keyed_fact":
                raise InvalidInputError(f"{each.id} is a keyed fact, which a new value replaces")
        if memory.scope != survivor.scope:
            raise InvalidInputError(
                "they are in different scopes; first move one with `pmb-lsp edit --scope`"
            )
        if is_shared(self.engine, memory):
            raise InvalidInputError(f"{memory.id} is shared with the team; merge the other into it instead")
        if self._subfacts(memory):
            raise InvalidInputError(f"{memory.id} has subfacts; merge the other into it instead")
        return memory, survivor


def _require_page(offset: int, limit: int) -> None:
    require_number(offset, "offset", 0, _MOST)
    require_number(limit, "limit", 1, _MOST)
