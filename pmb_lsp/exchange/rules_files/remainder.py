"""What a rules file says beyond its rules."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from pmb_lsp.domain.redaction import redact
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.block import CONNECT_BLOCK, without_block
from pmb_lsp.exchange.texts import FRONT_MATTER

_WORD = re.compile(r"[^\W_]+")
# A heading, a fence's first line, an include, or an item's number or checkbox.
_LAYOUT = re.compile(r"^#{1,6} .*|^\s*(?:```|~~~).*|^\s*@\S+\s*$|^[\s>]*(?:\d+[.)]|[-*+] \[[ xX]\])")


def remainder_of(text: str, rules: Sequence[MarkdownItem]) -> list[tuple[range, str]]:
    """The runs of lines with words that no rule beside them has, each with its first line."""
    for pattern in (FRONT_MATTER, CONNECT_BLOCK):
        text = pattern.sub(lambda found: "\n" * found[0].count("\n"), text)
    ordered = sorted(rules, key=lambda rule: rule.lines.start)
    starts, words = [rule.lines.start for rule in ordered], [{*_WORD.findall(rule.text)} for rule in ordered]
    on_line: defaultdict[int, set[str]] = defaultdict(set)
    for rule, its_words in zip(ordered, words, strict=True):
        for number in rule.lines:
            on_line[number] |= its_words
    runs: list[tuple[range, str]] = []
    is_in_a_run = False
    for number, line in enumerate(redact(without_block(text), line_mark="\n").split("\n")):
        if not (written := {*_WORD.findall(_LAYOUT.sub("", line))}):
            continue
        # A lead-in or a table's header goes with the next rule, and a command with the last.
        after = bisect_left(starts, number)
        beside = [on_line[number]] if number in on_line else words[max(0, after - 1) : after + 1]
        if any(written <= each for each in beside):
            is_in_a_run = False
        elif is_in_a_run:
            runs[-1] = (range(runs[-1][0].start, number + 1), runs[-1][1])
        else:
            runs.append((range(number, number + 1), line))
            is_in_a_run = True
    return runs
