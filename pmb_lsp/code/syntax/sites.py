"""The calls that a file makes, as they are written.

Captures: `@callee` (after its `@receiver`) or `@constructed` is what is called, and `@passed` is an
argument. `@decorator` is around a callee that decorates. A `@binding` names a local variable of the innermost
`@scope`, and a `@field` a member, either with its `@type` if that is plain to see. Inside a `@new_self`,
`this` is no longer the class. A `@local` names a function that is known only in the scope around it, from
there on; a `@hoisted` one also above itself.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from tree_sitter import Node

from pmb_lsp.code.syntax.nodes import Match, captured, chain_of, column_of, declared_name, text_of
from pmb_lsp.code.syntax.source import Source

MODULE = "<module>"
SELF = ("this", "self", "Self")

_Chain = tuple[str, ...]
_Label = TypeVar("_Label")
_WHOLE_FILE = -1
_LONGEST_CHAIN = 300


class Site(NamedTuple):
    caller: str
    # The callee's names, with a variable of known type replaced by that type. Empty where it is
    # another expression or a variable of unknown type.
    chain: _Chain
    name: str  # the last name as written, if it ends in one
    constructs: bool
    line: int  # where the callee ends, in code points
    column: int
    factory: tuple[int, int] | None  # in `make(x)(y)`, where `make` ends
    decorates: str | None  # the symbol, if this is the decorator nearest to it
    is_passed: bool  # an argument, which may be a function for the callee to call


def read_sites(source: Source) -> list[Site]:
    matches = source.matches("calls")
    # Only a body calls: decorators and default values run in the scope around the definition.
    callers = _Nesting((s.body_byte, s.end_byte, s.name) for s in source.symbols if s.kind != "variable")
    variables = _Variables(source, matches, callers)
    starting_at = {symbol.start_byte: symbol.name for symbol in source.symbols if symbol.is_callable}
    sites = []
    for match in matches:
        if nodes := match.get("callee") or match.get("constructed") or match.get("passed"):
            node = nodes[0]
            written = ".".join(text_of(each) for each in [*match.get("receiver", []), node])
            caller = callers.innermost(node, MODULE)
            name = last[0] if (last := re.search(r"[\w$#]+$", written[-200:])) else ""
            is_plain = len(written) < _LONGEST_CHAIN and not written.endswith("]")
            chain = variables.typed(chain_of(written), node, caller) if is_plain else ()
            factory = node.child_by_field_name("function") if node.type == "call" else None
            decorator = match["decorator"][0] if "decorator" in match else None
            following = decorator and decorator.next_named_sibling
            decorates = starting_at.get(following.start_byte) if following else None
            ends = (*_end_of(node, source), _end_of(factory, source) if factory else None)
            constructs, is_passed = "constructed" in match, "passed" in match
            sites.append(Site(caller, chain, name, constructs, *ends, decorates, is_passed))
    return sites


def _end_of(node: Node, source: Source) -> tuple[int, int]:
    line, offset = node.end_point
    return line, column_of(source.lines[line], offset)


class _Nesting(Generic[_Label]):
    """Which of some nested ranges hold a node. Walking up the tree instead is quadratic in its depth."""

    def __init__(self, ranges: Iterable[tuple[int, int, _Label]]) -> None:
        borders: list[tuple[int, float, _Label | None]] = []
        for start, end, own in ranges:
            if start < end:
                borders += [(start, -end, own), (end, -math.inf, None)]
        self._offsets = [0]
        self._inside: list[list[_Label]] = [[]]
        for offset, _, label in sorted(borders, key=lambda border: border[:2]):
            self._offsets.append(offset)
            self._inside.append(self._inside[-1][1:] if label is None else [label, *self._inside[-1]])

    def around(self, node: Node) -> list[_Label]:
        """Innermost first."""
        return self._inside[bisect_right(self._offsets, node.start_byte) - 1]

    def innermost(self, node: Node, default: _Label) -> _Label:
        return next(iter(self.around(node)), default)


class _Variables:
    def __init__(self, source: Source, matches: list[Match], callers: _Nesting[str]) -> None:
        scopes = {match["scope"][0].id: match["scope"][0] for match in matches if "scope" in match}
        self._scopes = _Nesting((each.start_byte, each.end_byte, key) for key, each in scopes.items())
        self._new_selves = {match["new_self"][0].id for match in matches if "new_self" in match}
        self._calls_variables = source.language is not None and source.language.name != "java"
        self._types: defaultdict[tuple[int, str], dict[int, _Chain]] = defaultdict(dict)
        self._fields: dict[tuple[str, str], _Chain] = {}
        self._local_functions: dict[tuple[int, str], int] = {}  # with the offset from which each is known
        # `const f = () => ...` binds a function, which is found among the symbols.
        functions = {each.start_byte for each in source.symbols if each.kind != "variable"}
        for match in matches:
            written_type = captured(match, "type")
            kind = () if written_type.endswith("]") else chain_of(written_type)
            for node in match.get("field", []):
                self._fields[callers.innermost(node, MODULE), text_of(node)] = kind
            for node in match.get("binding", []):
                is_function = node.start_byte in functions
                if not is_function or node.parent is None or node.parent.type.endswith("parameters"):
                    self._bind(declared_name(node), kind)
            for node in (*match.get("local", []), *match.get("hoisted", [])):
                self._bind_function(node, known_from=node.start_byte if "local" in match else 0)
        self._local_names = {name for _, name in self._local_functions}

    def typed(self, chain: _Chain, node: Node, caller: str) -> _Chain:
        if not chain:
            return chain
        if chain[0] in SELF or (len(chain) == 1 and not self._calls_variables):
            if not self._new_selves.isdisjoint(self._scopes.around(node)):
                return ()
            if len(chain) == 3 and (kind := self._fields.get((caller.rpartition(".")[0], chain[1]))):
                return (*kind, chain[2])
            return chain
        for scope in [*self._scopes.around(node), _WHOLE_FILE]:
            if self._local_functions.get((scope, chain[0]), math.inf) <= node.start_byte:
                # In a callback it has no qualified name, and would be taken for the import that it hides.
                return () if scope != _WHOLE_FILE and (_WHOLE_FILE, chain[0]) in self._types else chain
            if kinds := set(self._types.get((scope, chain[0]), {}).values()):
                kind = kinds.pop()
                if kind and not kinds and len(chain) == 2:
                    return (*kind, chain[1])
                # At the top of a file an untyped variable may still be an import or an object of functions.
                return chain if scope == _WHOLE_FILE else ()
        return () if chain[0] in self._local_names else chain

    def _bind(self, node: Node, kind: _Chain) -> None:
        scope = self._scopes.innermost(node, _WHOLE_FILE)
        names = re.findall(r"[\w$]+", text_of(node))
        for name in names:
            declared = self._types[scope, name]
            declared[node.start_byte] = declared.get(node.start_byte) or (kind if len(names) == 1 else ())

    def _bind_function(self, name: Node, known_from: int) -> None:
        outside = (scope for scope in self._scopes.around(name) if not name.parent or scope != name.parent.id)
        self._local_functions.setdefault((next(outside, _WHOLE_FILE), text_of(name)), known_from)
