"""Makes up a line or a file that a rule would catch. Each is tried on the real judge before it is given."""

import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from itertools import islice, product
from typing import Any

import bracex

from pmb_lsp.code.anchors.globs import fault_of, matching
from pmb_lsp.code.syntax.languages import LANGUAGES
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.lines import violations
from pmb_lsp.rules.patterns import filled_in, is_written_in

_TRIES = 16
_MAX_LENGTH = 2_000
_LETTERS = "xa1 AZ_-./:=\"'(\téЖжα字"
# What RE2 has and Python's parser lacks. One letter of a class is enough.
_ONLY_IN_RE2 = re.compile(
    r"\\Q(.*?)(?:\\E|$)|\\x\{(\w+)\}|(\[:\^?\w+:\]|\\[pP](?:\{\^?\w+\}|\w))|\\.|\(\?<|\(\?[imsU-]+\)"
)
_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


def made_up_line(rule: Rule) -> str | None:
    """For a pattern or `never_write`. None may mean that nothing can match."""
    if "never_write" in rule:
        lines = (padded for line in _spellings(rule["never_write"]) for padded in (line, f"x{line}x"))
        return next((line for line in lines if violations(rule, Source("example", line))), None)
    for language in (each for each in LANGUAGES.values() if is_written_in(rule, each)):
        for code, around, end in product(filled_in(rule["pattern"]), language.contexts, ("", ";")):
            source = Source(f"example{language.suffixes[0]}", around.format(code + end))
            if not source.has_syntax_errors and violations(rule, source):
                return code
    return None


def made_up_path(glob: str) -> str | None:
    first = "" if fault_of(glob) else bracex.expand(glob)[0]
    named = re.sub(r"\*+", "example", first.replace("**/", "")).replace("?", "x")
    return next(iter(matching(glob, [re.sub(r"\[(.)[^\]]*\]", r"\1", named)])), None)


def _spellings(expression: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = import_module("re._parser").parse(_ONLY_IN_RE2.sub(_for_python, expression))
        return _of_sequence(tree)
    except (re.error, RecursionError, OverflowError, ValueError):  # RE2 took it, so only the example is lost
        return []


def _for_python(found: re.Match[str]) -> str:
    if found[1] is not None or found[2]:
        return re.escape(found[1] if found[1] is not None else chr(int(found[2], 16)))
    if named := found[3]:
        in_class = Rule(never_write=f"[{named}]")
        return re.escape(next((each for each in _LETTERS if violations(in_class, Source("", each))), "x"))
    return {r"\z": "$", "(?<": "(?P<"}.get(found[0], found[0] if found[0].startswith("\\") else "")


def _of_sequence(nodes: Any) -> list[str]:
    choices = product(*([*islice(_of_node(str(kind), value), _TRIES)] for kind, value in nodes))
    return ["".join(each)[:_MAX_LENGTH] for each in islice(choices, _TRIES)]


def _of_node(kind: str, value: Any) -> Iterator[str]:
    match kind:
        case "LITERAL":
            yield chr(value)
        case "NOT_LITERAL" | "ANY":
            yield from (each for each in "x y" if ord(each) != value)
        case "IN":
            own = [
                chr(item if str(name) == "LITERAL" else item[0]) for name, item in value if _is_spelled(name)
            ]
            yield from islice((each for each in (*own, *_LETTERS) if _is_in(value, each)), 2)
        case "BRANCH":
            yield from (each for branch in value[1] for each in _of_sequence(branch)[:2])
        case "SUBPATTERN":
            yield from _of_sequence(value[-1])
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, body = value
            # What may repeat reads better once than never.
            times = dict.fromkeys((max(least, 1) if most > 1 else least, least, min(most, least + 1)))
            bodies = _of_sequence(body)[:2]
            yield from (each * min(number, _MAX_LENGTH) for number in times for each in bodies or [""])
        case _:
            yield ""


def _is_spelled(name: object) -> bool:
    return str(name) in ("LITERAL", "RANGE")


def _is_in(items: list[tuple[object, Any]], letter: str) -> bool:
    def holds(name: str, item: Any) -> bool:
        if name == "CATEGORY":
            return bool(re.match(_CLASSES[str(item).rpartition("_")[2]], letter)) != ("NOT" in str(item))
        return bool(item[0] <= ord(letter) <= item[1] if name == "RANGE" else item == ord(letter))

    return any(holds(str(name), item) for name, item in items) != (str(items[0][0]) == "NEGATE")
