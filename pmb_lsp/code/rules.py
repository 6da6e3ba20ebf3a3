"""Checkable rules: patterns that must not appear, matched by ast-grep. A rule is data, and runs nothing."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ast_grep_py import SgNode, SgRoot

from pmb_lsp.code.syntax.languages import LANGUAGES, Language, language_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Draft
from pmb_lsp.domain.rule import Rule

# Each `$$$` can match in many ways, and they multiply.
_MAX_ELLIPSES = 3
_MAX_TREE_DEPTH = 1_000
_ELLIPSIS = re.compile(r"\$\$\$[A-Z_0-9]*")
_HOLE = re.compile(r"\$[A-Z_][A-Z_0-9]*")


class Violation(NamedTuple):
    """Lines count from 0, and columns are code points."""

    line: int
    start: int
    end_line: int
    end: int


def _require_valid(rule: Rule) -> None:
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


def violations(rule: Rule, source: Source) -> list[Violation]:
    language, pattern = source.language, rule["pattern"]
    if language is None or not _is_written_in(rule, language):
        return []
    if not all(word in source.text for word in re.findall(r"\w+", _literal_part(pattern))):
        return []  # spares most keystrokes a parse
    matcher = _matcher(pattern, language)
    nodes = root.find_all(matcher) if matcher and (root := _parsed(source)) else []
    ranges = (node.range() for node in nodes)
    return [Violation(each.start.line, each.start.column, each.end.line, each.end.column) for each in ranges]


def allowance_key(source: Source, line: int) -> str:
    """One allowed case: this line, in this function. A copy of it elsewhere is flagged again."""
    symbol = source.symbol_around(line)
    return f"{symbol.name if symbol else source.path}#{source.line_digests[line]:06x}"


def is_allowed(lesson: Draft, source: Source, line: int) -> bool:
    return "allowed" in lesson.details and allowance_key(source, line) in lesson.details["allowed"]


def with_rule(lesson: Draft, rule: Rule | None) -> Details:
    """The lesson's details with this rule, once it is known to be valid. It takes its anchor's language."""
    details = lesson.details.copy()
    details.pop("rule", None)
    details.pop("allowed", None)
    if rule is None:
        return details
    if not lesson.is_lesson:
        raise InvalidInputError(f"only a lesson can have a rule, not a {lesson.kind}")
    language = language_of(lesson.chosen_anchor.path) if lesson.chosen_anchor else None
    rule = Rule(pattern=rule["pattern"], language=rule["language"] or (language.name if language else None))
    _require_valid(rule)
    return lesson.details if lesson.details.get("rule") == rule else details | {"rule": rule}


def with_rule_moved(lesson: Draft) -> Details:
    """For a lesson with a new anchor. Left in its old language, its rule would never match there."""
    rule = lesson.details.get("rule")
    language = language_of(lesson.anchor.path) if lesson.anchor else None
    if rule is None or language is None or _is_written_in(rule, language):
        return lesson.details
    return with_rule(lesson, Rule(pattern=rule["pattern"], language=None))


def applies_to(rule: Rule, source: Source) -> bool:
    return source.language is not None and _is_written_in(rule, source.language)


def _is_written_in(rule: Rule, language: Language) -> bool:
    return rule["language"] is None or LANGUAGES[rule["language"]].family == language.family


@lru_cache(maxsize=4)
def _parsed(source: Source) -> SgNode | None:
    """None if it is too deep: ast-grep's time grows with the depth, and its recursion can crash."""
    assert source.language is not None
    level = [source.tree.root_node]
    for left in range(_MAX_TREE_DEPTH, 0, -1):
        level = [child for node in level for child in node.children if child.descendant_count >= left]
        if not level:
            return SgRoot(source.text, source.language.name).root()
    return None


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
    for filler in ("x", "", "x;"):
        example = _HOLE.sub("x", _ELLIPSIS.sub(filler, pattern))
        whole = Source(f"example{language.suffixes[0]}", context.format(example))
        if whole.has_syntax_errors:
            continue
        root = SgRoot(whole.text, language.name).root()
        for node in _spelling(root, example):
            rule = {"pattern": {"context": context.format(pattern), "selector": node.kind()}}
            if _finds(root, {"rule": rule}, example):
                return [(node.kind(), rule)]
    return []


def _spelling(node: SgNode, text: str) -> Iterator[SgNode]:
    """The nodes whose text this is, innermost first. One that only holds several statements is none."""
    for child in node.named_children():
        if text in child.text():
            yield from _spelling(child, text)
            if child.text().strip() == text and not child.kind().endswith(("block", "statement_list")):
                yield child


def _finds(root: SgNode, matcher: Any, text: str) -> bool:
    try:
        return [node.text().strip() for node in root.find_all(matcher)][:1] == [text]
    except RuntimeError:  # how ast-grep refuses a pattern
        return False


def _literal_part(pattern: str) -> str:
    return _HOLE.sub(" ", _ELLIPSIS.sub(" ", pattern))
