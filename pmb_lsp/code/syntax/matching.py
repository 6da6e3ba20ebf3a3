"""Runs a query on a tree in linear time."""

from collections.abc import Iterator
from itertools import groupby

from tree_sitter import Node, Query, QueryCursor

from pmb_lsp.code.syntax.nodes import Match

_LONG_RUN = 500


def find_matches(query: Query, root: Node) -> list[Match]:
    """At each token, the cursor looks ahead for a named sibling. So long runs without one are left out."""
    gaps = sorted(_runs_of_stray_tokens(root))
    if not gaps:
        return [captures for _, captures in QueryCursor(query).matches(root)]
    found: dict[object, Match] = {}  # a definition around a gap is found on both sides of it
    starts, ends = [0, *(end for _, end in gaps)], [*(start for start, _ in gaps), root.end_byte]
    for start, end in zip(starts, ends, strict=True):
        cursor = QueryCursor(query)
        cursor.set_byte_range(start, end)
        for pattern, captures in cursor.matches(root):
            found.setdefault((pattern, *(node.id for nodes in captures.values() for node in nodes)), captures)
    return [*found.values()]


def _runs_of_stray_tokens(root: Node) -> Iterator[tuple[int, int]]:
    """In bytes, without their first and last tokens. Only a syntax error leaves such runs."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.has_error and node.descendant_count > _LONG_RUN:
            waiting += node.named_children
            for is_named, run in groupby(node.children if node.is_error else (), lambda each: each.is_named):
                if not is_named and len(tokens := [*run]) > _LONG_RUN:
                    yield tokens[0].end_byte, tokens[-1].start_byte
