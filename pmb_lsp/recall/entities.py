"""A graph that joins memories through the files, symbols and terms they name, and their code's callers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import networkx

from pmb_lsp.domain.memory import Memory

Entity = tuple[str, str]  # its kind (file, symbol, term, caller or tree) and its name in lower case

_TOKEN = re.compile(r"[\w./-]{2,200}")
_FILE = re.compile(r"[\w./-]*[\w-]{2}\.[a-z][a-z0-9]{0,4}")
_SYMBOL = re.compile(r"\w*(?:[^\W_]_[^\W_]|[a-z][A-Z])\w*")
_QUOTED = re.compile(r"`([\w.]{2,80})(?:\(\))?`")
# A capital in the middle of a sentence, or an acronym anywhere.
_TERM = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]{2,}\b|\b[A-Z]{3,}\b")
_WORD = re.compile(r"\w+")

# An entity that this many memories name tells nothing about any of them.
_HUB_DEGREE = 64
_MAX_SEEDS = 8
_SECOND_HOP = 0.25
_THROUGH_A_CALL = 0.6


def named_code(text: str) -> set[Entity]:
    """The files and symbols that a text names unmistakably."""
    quoted = (name for name in _QUOTED.findall(text) if not _FILE.fullmatch(name))
    found = {("symbol", name.rpartition(".")[2].lower()) for name in quoted}
    for token in _TOKEN.findall(text):
        token = token.rstrip(".")
        if token.isalnum() and token[1:] == token[1:].lower():  # a plain word, as most are
            continue
        if _FILE.fullmatch(token):
            found.add(("file", PurePosixPath(token).name.lower()))
        found.update(("symbol", part.lower()) for part in _WORD.findall(token) if _SYMBOL.fullmatch(part))
    return found


def anchored_code(memory: Memory) -> set[Entity]:
    anchor = memory.anchor
    if anchor is None or anchor.kind in ("glob", "waiting"):
        return set()
    symbols = {("symbol", part.lower()) for part in (anchor.symbol or "").split(".") if part}
    return {("file", PurePosixPath(anchor.path).name.lower()), *symbols}


class EntityGraph:
    def __init__(self) -> None:
        self._graph = networkx.Graph()
        self._known: set[str] = set()  # most memories name nothing, and get no node

    def add(self, memory: Memory) -> None:
        named_terms = {("term", term.lower()) for term in _TERM.findall(memory.content)}
        entities = named_code(memory.content) | anchored_code(memory) | named_terms
        if memory.parent_id:
            entities.add(("tree", memory.parent_id))
        if memory.parent_id in self._known:
            self._graph.add_edge(memory.parent_id, ("tree", memory.parent_id))
        if ("tree", memory.id) in self._graph:
            entities.add(("tree", memory.id))
        self._known.add(memory.id)
        self._graph.add_edges_from((memory.id, entity) for entity in sorted(entities))

    def link(self, memory_id: str, callers: Iterable[str]) -> None:
        self._graph.add_edges_from((memory_id, ("caller", name.lower())) for name in callers)

    def remove(self, memory_id: str) -> None:
        self._known.discard(memory_id)
        if memory_id in self._graph:
            entities = list(self._graph[memory_id])
            self._graph.remove_node(memory_id)
            self._graph.remove_nodes_from([entity for entity in entities if not self._graph[entity]])

    def neighbours(self, node: str | Entity) -> list[Any]:
        """A memory's entities, or an entity's memories, in the order they were added."""
        return list(self._graph.adj.get(node, ()))

    def match(self, query: str, code: set[Entity]) -> dict[str, float]:
        """Memories that share an entity with the query, and with a lower score their own neighbours.

        A networkx traversal of a view without the hubs takes about 70 times as long.
        """
        words = _WORD.findall(query.lower())
        named = code | {(kind, word) for word in words for kind in ("term", "caller")}
        scores: defaultdict[str, float] = defaultdict(float)
        for entity in sorted(each for each in named if each in self._graph):
            self._spread(entity, _THROUGH_A_CALL if entity[0] == "caller" else 1.0, scores)
        for seed, score in sorted(scores.items(), key=lambda pair: -pair[1])[:_MAX_SEEDS]:
            for entity in self._graph[seed]:
                if entity not in named:
                    self._spread(entity, min(score, 1) * _SECOND_HOP, scores, but=seed)
        return dict(scores)

    def _spread(self, entity: Entity, strength: float, scores: dict[str, float], but: str = "") -> None:
        holders = self._graph.adj.get(entity, ())
        if len(holders) <= _HUB_DEGREE:
            for memory_id in holders:
                if memory_id != but:
                    scores[memory_id] += strength / math.log2(1 + len(holders))
