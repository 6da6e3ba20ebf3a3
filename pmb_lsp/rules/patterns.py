"""Patterns of code that must not appear, matched by ast-grep."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pmb_lsp.code.syntax.comment_runs import with_runs_blanked
from pmb_lsp.code.syntax.languages import LANGUAGES, Language, language_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.features import CODE_PATTERNS
from pmb_lsp.domain.rule import Rule

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Each `$$$` can match in many ways, and they multiply.
_MAX_ELLIPSES = 3
_MAX_TREE_DEPTH = 1_000
_BLOCKS = ("block", "statement_list")
_ELLIPSIS = re.compile(r"\$\$\$[A-Z_0-9]*")
_HOLE = re.compile(r"\$[A-Z_][A-Z_0-9]*")
_CALL = re.compile(r"([\w.$]+)\(.*\)", re.DOTALL)
_OPENING = r"(?=[\s\\?.*]*[(#/-])"  # or a comment before it
_PASSAGE = re.compile(r"([ \t]*).*(?:\n+\1[ \t].*)*")


def require_pattern(rule: Rule) -> None:
    languages = [LANGUAGES[rule["language"]]] if rule["language"] in LANGUAGES else list(LANGUAGES.values())
    pattern = rule["pattern"]
    if rule["language"] not in (None, *LANGUAGES):
        raise InvalidInputError(f"unknown language {rule['language']!r}; use one of: {', '.join(LANGUAGES)}")
    if not _literal_part(pattern).strip():
        raise InvalidInputError("invalid pattern: it has only metavariables, so it would match everything")
    if len(_ELLIPSIS.findall(pattern)) > _MAX_ELLIPSES:
        raise InvalidInputError(f"invalid pattern: it may use $$$ at most {_MAX_ELLIPSES} times")
    if not any(_matcher(pattern, language) for language in languages):
        where = rule["language"] or "any supported language"
        raise InvalidInputError(
            f"invalid pattern: it does not parse as one complete expression or statement in {where}. "
            "Write it as code, with $NAME for any one node and $$$ for any number, as in float($X)"
        )


def matches_in(pattern: str, source: Source) -> list[tuple[int, int, int, int]]:
    """The line and the column that each starts and ends at."""
    assert source.language is not None
    if not all(word.search(source.text) for word in _words(pattern)):
        return []  # spares most keystrokes a parse
    matcher = _matcher(pattern, source.language)
    nodes = root.find_all(matcher) if matcher and (root := _parsed(source)) else []
    ranges = (node.range() for node in nodes)
    return [(each.start.line, each.start.column, each.end.line, each.end.column) for each in ranges]


def filled_in(pattern: str) -> list[str]:
    """Texts that it may match."""
    return [_HOLE.sub("x", _ELLIPSIS.sub(filler, pattern)) for filler in ("x", "", "x;")]


def may_differ(pattern: str, before: Source, after: Source) -> bool:
    """Whether a change is worth parsing: it is in a passage that has one of the pattern's words."""
    words = _words(pattern)
    if not any(all(word.search(source.text) for word in words) for source in (after, before)):
        return False
    return not words or any(_passages(before.text, word) != _passages(after.text, word) for word in words)


def in_language_of(rule: Rule, path: str) -> Rule:
    """A pattern that names no language takes that of its anchor's path."""
    language = language_of(path)
    return {**rule, "language": rule["language"] or language.name} if language and "pattern" in rule else rule


def is_written_in(rule: Rule, language: Language) -> bool:
    return rule["language"] is None or LANGUAGES[rule["language"]].family == language.family


def _root(text: str, language: Language) -> SgNode:
    CODE_PATTERNS.require()
    from ast_grep_py import SgRoot

    return SgRoot(text, language.name).root()


@lru_cache(maxsize=4)
def _parsed(source: Source) -> SgNode | None:
    """None if it is too deep: ast-grep's time grows with the depth, and its recursion can crash."""
    assert source.language is not None
    text = with_runs_blanked(source.data).decode() if source.language.name == "python" else source.text
    root = _root(text, source.language)
    level = [root]
    for left in range(_MAX_TREE_DEPTH, 0, -1):  # a short node cannot be deep
        level = [child for node in level for child in node.children() if _length(child) >= left]
        if not level:
            return root
    return None


def _length(node: SgNode) -> int:
    span = node.range()
    return span.end.index - span.start.index


def _is_faulty(node: SgNode) -> bool:
    """The parser puts in an empty token where one is missing. Only a block may be empty."""
    is_missing = not node.text() and not node.kind().endswith(_BLOCKS)
    return node.kind() == "ERROR" or is_missing or any(map(_is_faulty, node.children()))


@lru_cache(maxsize=1_024)
def _matcher(pattern: str, language: Language) -> Any:
    """ast-grep accepts a broken pattern, which then matches nothing. So try it on an example of itself."""
    for written in (pattern, f"{pattern};"):
        # `shell=True` is an assignment or an argument, depending on where it stands. Both are meant.
        readings = dict(each for around in language.contexts for each in _readings(written, around, language))
        if readings:
            return {"rule": {"any": list(readings.values())}}
    return None


def _readings(pattern: str, context: str, language: Language) -> list[tuple[str, Any]]:
    for example in filled_in(pattern):
        root = _root(context.format(example), language)
        for node in () if _is_faulty(root) else _spelling(root, example):
            rule = {"pattern": {"context": context.format(pattern), "selector": node.kind()}}
            if _finds(root, {"rule": rule}, example):
                return [(node.kind(), rule)]
    return []


def _spelling(node: SgNode, text: str) -> Iterator[SgNode]:
    """The nodes whose text this is, innermost first. One that only holds several statements is none."""
    for child in node.named_children():
        if text in child.text():
            yield from _spelling(child, text)
            if child.text().strip() == text and not child.kind().endswith(_BLOCKS):
                yield child


def _finds(root: SgNode, matcher: Any, text: str) -> bool:
    try:
        return [node.text().strip() for node in root.find_all(matcher)][:1] == [text]
    except RuntimeError:  # how ast-grep refuses a pattern
        return False


def _passages(text: str, word: re.Pattern[str]) -> list[str]:
    """Each line that has the word, with the lines below it that are indented further."""
    found, end = [], 0
    while mention := word.search(text, end):
        passage = _PASSAGE.match(text, text.rfind("\n", 0, mention.start()) + 1)
        assert passage is not None
        found.append(passage[0])
        end = passage.end()
    return found


@lru_cache(maxsize=1_024)
def _words(pattern: str) -> list[re.Pattern[str]]:
    """What any text with a match has: each of its words, whole, and a bracket after the one that it calls."""
    literal = _HOLE.sub("$", _ELLIPSIS.sub("$", pattern))
    call, words = _CALL.fullmatch(literal), []
    for found in re.finditer(r"(\$?)(\w+)(?=(\$?))", literal):
        # The word comes first, where `re` finds it fastest. One beside a `$` may be part of a longer name.
        start = "" if found[1] else rf"(?<!\w{found[2]})"
        end = _OPENING if call and call.end(1) == found.end() else "" if found[3] else r"\b"
        words.append(re.compile(found[2] + start + end))
    return words


def _literal_part(pattern: str) -> str:
    return _HOLE.sub(" ", _ELLIPSIS.sub(" ", pattern))
