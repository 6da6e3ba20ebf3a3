"""A bounded piece of recall's graph, in which memories join the files, symbols and terms that they name."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, islice

from pmb_lsp.contract.insight import EntityView
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.recall.entities import EntityGraph
from pmb_lsp.recall.index import Selection

MAX_ENTITIES = 36
_MAX_LINKS = 80
_MEMORIES_READ = 150
_FOLLOWED_ONWARD, _MEMORIES_ONWARD = 6, 10
_KINDS = ("file", "symbol", "term")  # a name that is several of them is drawn once, as the first


@dataclass(frozen=True, slots=True)
class Survey:
    """Use it under the engine's lock. Names are in lower case, as in the graph."""

    graph: EntityGraph
    catalog: Catalog
    selection: Selection

    def naming(self, name: str, limit: int = _MEMORIES_READ) -> list[Memory]:
        """Those that were written last, newest first."""
        ids = {each for kind in _KINDS for each in self._holders(kind, name)[-limit:]}
        return sorted(map(self.catalog.get, ids), key=lambda m: (m.occurred_at, m.id), reverse=True)[:limit]

    def naming_anything(self, memories: Iterable[Memory]) -> list[Memory]:
        return [*islice(filter(self._names, {m.id: m for m in memories}.values()), _MEMORIES_READ)]

    def around(
        self, memories: list[Memory], focus: str
    ) -> tuple[dict[str, EntityView], list[tuple[str, str, int]]]:
        """What they name and, around a focus, a little of what lies one step further."""
        named = {memory.id: self._names(memory, focus) for memory in memories}
        near = Counter(name for names in named.values() for name in names)
        for name, _ in near.most_common(_FOLLOWED_ONWARD) if focus else ():
            named |= {m.id: self._names(m, focus) for m in self.naming(name, _MEMORIES_ONWARD)}
        mentions = Counter(name for names in named.values() for name in names)
        ranked = sorted(mentions, key=lambda name: (name != focus, -near[name], -mentions[name]))
        entities = {name: self._view(name) for name in ranked[:MAX_ENTITIES]}
        drawn = ([name for name in names if name in entities] for names in named.values())
        together = Counter(pair for names in drawn for pair in combinations(names, 2))
        strongest = sorted(together, key=lambda pair: (focus not in pair, -together[pair]))[:_MAX_LINKS]
        return entities, [(entities[a]["name"], entities[b]["name"], together[a, b]) for a, b in strongest]

    def _holders(self, kind: str, name: str) -> list[str]:
        """The ids of this checkout's memories that name it."""
        keys = self.graph.neighbours((kind, name))
        if not self.selection.hidden:
            return keys
        hidden, ids = set(self.selection.hidden), {key: each for each, key in self.selection.keys.items()}
        return [ids.get(key, key) for key in keys if key not in hidden]

    def _names(self, memory: Memory, focus: str = "") -> list[str]:
        entities = self.graph.neighbours(self.selection.keys.get(memory.id, memory.id))
        # To recall, test_money.py also names a symbol. Here that would be a second dot for one thing.
        stems = {name.partition(".")[0] for kind, name in entities if kind == "file"}
        stems -= {focus, memory.anchor and (memory.anchor.symbol or "").lower()}
        return sorted({name for kind, name in entities if kind in _KINDS} - stems)

    def _view(self, name: str) -> EntityView:
        """Spelt as its last memory spells it."""
        holders = {kind: ids for kind in _KINDS if (ids := self._holders(kind, name))}
        kind, ids = next(iter(holders.items()))
        memory = self.catalog.get(ids[-1])
        spelt = re.search(rf"\b{re.escape(name)}\b", f"{memory.anchor or ''} {memory.content}", re.IGNORECASE)
        return {
            "name": spelt[0] if spelt and spelt[0].lower() == name else name,
            "kind": kind,
            "memories": len(set().union(*holders.values()) if len(holders) > 1 else ids),
        }
