"""Runs a query on a tree in linear time."""

from itertools import groupby

from tree_sitter import Node, Query, QueryCursor

from pmb_lsp.code.syntax.nodes import Match

_LONG_RUN = 500
# The cursor keeps a match's depth in 16 bits, and slows to a crawl past that. Each `else if` adds two levels.
_MAX_DEPTH = 30_000


def find_matches(query: Query, root: Node) -> list[Match]:
    """At each token, the cursor looks ahead for a named sibling. So it must avoid long runs without one."""
    around, found, waiting = _around_stray_tokens(root), [], [root]
    while waiting:
        node, cursor = waiting.pop(), QueryCursor(query)
        if node.id in around:
            waiting += reversed(node.named_children)
        if not (node.id in around and node.is_error):
            cursor.set_max_start_depth(0 if node.id in around else _MAX_DEPTH)
            found += [captures for _, captures in cursor.matches(node)]
    return found


def _around_stray_tokens(root: Node) -> set[int]:
    """The ids of the syntax errors that have such a run, as of unclosed brackets, and of their ancestors."""
    around: set[int] = set()
    parents: dict[int, int | None] = {root.id: None}
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if not node.has_error or node.descendant_count <= _LONG_RUN:
            continue
        waiting += node.named_children
        parents.update((child.id, node.id) for child in node.named_children)
        at = node.id if node.is_error and _has_long_run(node) else None
        while at is not None and at not in around:
            around.add(at)
            at = parents[at]
    return around


def _has_long_run(node: Node) -> bool:
    runs = groupby(child.is_named for child in node.children)
    return any(not is_named and len([*run]) > _LONG_RUN for is_named, run in runs)
