"""Where the Map draws each entity: networkx lays the graph out, then labels are moved off each other."""

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache

import networkx
import numpy as np
from numpy.typing import NDArray

from pmb_lsp.contract.insight import EntityView, Neighbourhood
from pmb_lsp.domain.text import headline

_SIZE = np.array([800, 620])
_LABEL_LENGTH = 24
_CHARACTER_WIDTH, _NODE_HEIGHT = 7.6, 54
_MARGIN = np.array([70, 44])
_CENTRE = ""  # a hidden node, which keeps islands from drifting to the rim
_SEPARATING_ROUNDS = 80


@dataclass(frozen=True, slots=True)
class Node:
    entity: EntityView
    label: str
    x: int
    y: int
    radius: float


@dataclass(frozen=True, slots=True)
class Drawing:
    nodes: list[Node]
    lines: list[tuple[Node, Node, int]]
    size: tuple[int, ...] = tuple(_SIZE.tolist())


def lay_out(found: Neighbourhood) -> Drawing | None:
    if not (entities := sorted(found["entities"], key=lambda entity: entity["name"].lower())):
        return None
    names = tuple(entity["name"] for entity in entities)
    places = _places(names, tuple(sorted((a, b) for a, b, _ in found["links"])))
    most, nodes = max(6, *(entity["memories"] for entity in entities)), {}
    for name, entity, (x, y) in zip(names, entities, places, strict=True):
        radius = round(4 + 11 * math.sqrt(entity["memories"] / most))
        nodes[name] = Node(entity, headline(name, _LABEL_LENGTH), x, y, radius)
    return Drawing([*nodes.values()], [(nodes[a], nodes[b], shared) for a, b, shared in found["links"]])


@lru_cache(maxsize=16)
def _places(names: tuple[str, ...], links: tuple[tuple[str, str], ...]) -> list[list[int]]:
    graph = networkx.Graph()
    graph.add_edges_from(((_CENTRE, name) for name in names), weight=0.25)
    graph.add_edges_from(links, weight=1)
    # Each starts where its name says, so that the picture changes little when a memory arrives.
    start = {name: np.random.default_rng(zlib.crc32(name.encode())).random(2) for name in graph}
    found = networkx.spring_layout(graph, pos=start, k=1.6 / math.sqrt(len(graph)), iterations=120, seed=0)
    points = np.array([found[name] for name in names])
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    room = (_SIZE / 2 - _MARGIN) * min(1, 0.25 + len(names) / 16)
    points = _SIZE / 2 + room * points / np.maximum(np.abs(points).max(axis=0), 1e-9)
    widths = np.array([_CHARACTER_WIDTH * len(headline(name, _LABEL_LENGTH)) + 14 for name in names])
    places: list[list[int]] = _separated(points, widths).round().astype(int).tolist()
    return places


def _separated(points: NDArray[np.float64], widths: NDArray[np.float64]) -> NDArray[np.float64]:
    """Push each two boxes that overlap apart, the shorter way."""
    halves = np.column_stack([widths, np.full(len(widths), _NODE_HEIGHT)]) / 2
    for _ in range(_SEPARATING_ROUNDS):
        offsets = points[:, None] - points[None]
        overlaps = np.maximum(halves[:, None] + halves[None] - np.abs(offsets), 0)
        pushes = np.sign(offsets) * overlaps * (overlaps == overlaps.min(axis=2, keepdims=True))
        points = np.clip(points + pushes.sum(axis=1) / 2, halves, _SIZE - halves - 12)
    return points
