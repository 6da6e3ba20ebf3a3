"""Small readers of tree-sitter's nodes."""

import re

from tree_sitter import Node

Match = dict[str, list[Node]]

_TYPE_ARGUMENTS = re.compile(r"(?:::)?<[^<>]*>|\[[^\[\]]+\]$")
_POINTER = re.compile(r"^(?:[*&]|'\w+ |(?:mut|const|struct|dyn|await) |\s)+")
_SEPARATOR = re.compile(r"\s*(?:[?!]?\.|::?|->)\s*")
_NAME = re.compile(r"[\w$#~]+")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def captured(match: Match, name: str) -> str:
    return text_of(match[name][0]) if name in match else ""


def column_of(line: str, byte_offset: int) -> int:
    """tree-sitter's column, which counts bytes, in code points."""
    return byte_offset if line.isascii() else len(line.encode()[:byte_offset].decode(errors="ignore"))


def chain_of(written: str) -> tuple[str, ...]:
    """`a.b`, `a::b<T>` or `*a->b` as its names. Empty for an expression that is more than names."""
    written, removed = _POINTER.sub("", written), 1
    while removed:
        written, removed = _TYPE_ARGUMENTS.subn("", written)
    names = tuple(_SEPARATOR.split(written))
    return names if all(map(_NAME.fullmatch, names)) else ()


def declared_name(node: Node) -> Node:
    """The name inside a C declarator such as `*(*name)(int)`."""
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node
