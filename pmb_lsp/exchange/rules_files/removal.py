"""Which part of a rules file's text goes when one rule is taken out of it."""

import re
import textwrap
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import split_lines
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.block import intact_block
from pmb_lsp.exchange.rules_files.reader import read_rules

_BULLET = re.compile(r"(?P<indent>[\s>\ufeff]*)(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\] )?")
_MARGIN = re.compile(r"[ \t>\ufeff]*")
_WORD = re.compile(r"[^\W_]+")
_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1")
_NO_WORDS = re.compile(r"(?m)^[\s>]*(?:(?:```|~~~).*|\d+[.)]|[-*+] \[[xX]\])|<!--.*?-->|~~.*?~~")
_QUOTED_LENGTH = 40  # a long lead-in is clipped in a heading
_OPENING = re.compile(r"(?:(?<!\S)[^\w\s]+|[*_`\[(\"'“„«「（¿¡]*)\Z")
_CLOSING = re.compile(r"(?:[。！？]|[^\w\s]|_)*")


class Removal(NamedTuple):
    range: tuple[int, int, int, int]  # a line and a column in code points, twice, from 0
    remarks: str = ""  # what goes with it and is not among its words, such as an example below an item


def removal_of(text: str, rule: MarkdownItem) -> Removal:
    """Refuses if another rule would go with it, or would then read differently."""
    lines, rules = split_lines(text), read_rules(text).items
    if (block := intact_block(text)) and rule.lines.start in block.lines:
        raise InvalidInputError("it is in the exported block; share its lesson, and export again")
    # Placing a rule may have added to its heading.
    rule = next((each for each in rules if (each.lines, each.words) == (rule.lines, rule.words)), rule)
    starts = [0, *accumulate(map(len, lines))]
    start, end, remarks = starts[rule.lines.start], starts[rule.lines.stop], ""
    written = text[start:end]
    is_alone = sum(_overlap(each.lines, rule.lines) for each in rules) == 1
    if is_alone and not _adds_to(rule, _FENCED.sub("", written)):
        stop = _end_of_item(lines, rule.lines) if _BULLET.match(written) else rule.lines.stop
        extras = [*(each[0] for each in _FENCED.finditer(written)), text[end : starts[stop]]]
        end, remarks = starts[stop], "\n\n".join(_dedented(each) for each in extras if _adds_to(rule, each))
    elif not _is_row(lines, rule.lines):
        start, end = _sentences(text, start, end, rule)
    if start in starts and end in starts:
        start, end = _with_gap(lines, starts, start, end)
    start += text.startswith("\ufeff", start)
    span = (*_position(text, start), *_position(text, end))
    _require_others_kept(rules, rule, range(span[0], span[2] + bool(span[3])), text[:start] + text[end:])
    return Removal(span, remarks)


def rule_nearest(text: str, rules: list[MarkdownItem], line: int, column: int) -> MarkdownItem:
    """Of the rules of one paragraph, the first that ends after this place, or else the last."""
    starts = [0, *accumulate(map(len, split_lines(text)))]
    for rule in rules[:-1]:
        if (
            starts[line] + column
            < _sentences(text, starts[rule.lines.start], starts[rule.lines.stop], rule)[1]
        ):
            return rule
    return rules[-1]


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _is_row(lines: list[str], span: range) -> bool:
    above = (line for line in reversed(lines[: span.start]) if "|" not in line or "--" in line)
    return "|" in lines[span.start] and bool(re.fullmatch(r"[\s>:|-]*\|[\s:|-]*", next(above, "")))


def _margin_of(line: str) -> int:
    return len(line[: _end(_MARGIN, line, 0)].lstrip("\ufeff").expandtabs(4))


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _end_of_item(lines: list[str], span: range) -> int:
    """All that is indented under its bullet."""
    stop, margin = span.stop, _margin_of(lines[span.start])
    for number in range(span.stop, len(lines)):
        if lines[number].strip(" \t>\r\n"):
            if _margin_of(lines[number]) < margin + 2:
                break
            stop = number + 1
    return stop


def _adds_to(rule: MarkdownItem, written: str) -> bool:
    return bool({*_WORD.findall(_NO_WORDS.sub("", written))} - {*_WORD.findall(rule.text)})


def _dedented(written: str) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in split_lines(written))).strip("\n")


def _sentences(text: str, start: int, end: int, rule: MarkdownItem) -> tuple[int, int]:
    """Its words have lost their markup, so they are found word by word."""
    written, wanted = [*_WORD.finditer(text, start, end)], _WORD.findall(rule.words)
    blocks = SequenceMatcher(None, [each[0] for each in written], wanted, autojunk=False)
    matches = [each for each in blocks.get_matching_blocks() if each.size]
    if not matches:
        raise InvalidInputError("its words cannot be told from the text around them")
    first, last = matches[0].a, matches[-1].a + matches[-1].size - 1
    line = text[start:end]
    margin = start + max(_end(_BULLET, line, 0), _end(_MARGIN, line, 0))
    is_first, is_last = first == 0 or written[first - 1].end() <= margin, last == len(written) - 1
    if is_first and is_last:
        return start, end
    opening = _OPENING.search(text, max(margin, written[first].start() - 8), written[first].start())
    left = opening.start() if opening else written[first].start()
    right = _end(_CLOSING, text, written[last].end())
    if is_last:
        return start + len(text[start:left].rstrip(" \t>\r\n")), start + len(line.rstrip())
    return left, _end(re.compile(r"[ \t]*(?:(?:\r\n?|\n)[ \t>]*)?"), text, right)


def _with_gap(lines: list[str], starts: list[int], start: int, end: int) -> tuple[int, int]:
    """Whole lines between two empty ones take one of those along."""
    first, stop = starts.index(start), starts.index(end)
    is_apart = (first == 0 or not lines[first - 1].strip()) and stop < len(lines) and not lines[stop].strip()
    return (start, starts[stop + 1]) if is_apart else (start, end)


def _require_others_kept(rules: tuple[MarkdownItem, ...], rule: MarkdownItem, cut: range, rest: str) -> None:
    """A doubtful line may stop counting as a rule without its neighbour, but it says what it said."""
    left = read_rules(rest).items
    texts, words = {each.text for each in left}, {each.words for each in left}
    for other in (each for each in rules if each != rule and each.text not in texts):
        is_below = rule.words.rstrip(".:")[:_QUOTED_LENGTH] in other.heading
        is_cut = _overlap(other.lines, cut) and not any(other.words in each for each in words)
        if is_below or is_cut or other.words in words:
            raise InvalidInputError(
                f"the rule at line {other.lines.start + 1} depends on it; move that one first"
            )


def _position(text: str, offset: int) -> tuple[int, int]:
    before = split_lines(text[:offset])
    return len(before) - 1, len(before[-1])
