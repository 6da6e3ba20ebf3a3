"""Picks the rules out of a rules file, and leaves its descriptions, examples and walk-throughs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.domain import cues
from pmb_lsp.domain.memory import plain
from pmb_lsp.exchange import markdown
from pmb_lsp.exchange.markdown import COLONS, Context
from pmb_lsp.exchange.records import MarkdownItem

_MAX_RULE_LENGTH = 500
_CODE = re.compile(r"`[^`]*`")
_SENTENCE_BREAK = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?=[^a-z])|(?<=[。！])")

_VERBS = (
    "use|prefer|avoid|keep|write|run|add|put|place|follow|make|ensure|name|check|test|validate|handle|document"
    "|include|import|return|raise|throw|log|wrap|store|define|favou?r|update|commit|call|pass|declare|treat|ask"
    "|format|limit|sort|split|mock|pin|prefix|indent|export|remove|delete|leave|stick|organi[sz]e|match|mark"
    "|edit|install|annotate|inject|expose|catch|escape"
)
_ORDER = re.compile(
    rf"(?:^\W*|: |^(?:when|if|for|before|after|in)\b[^,]*, )(?:please )?"
    rf"(?:(?:{_VERBS}) (?!(?:is|are|of)\b)|no \w)"
)
_OBLIGATION = re.compile(
    r"\b(?:must|shall|should|do not|don't|forbidden|prohibited|not allowed|mandatory|make sure)\b"
    r"|(?:^\W*|[:,;] )(?:never|always|avoid|prefer|only use)\b"
    r"|\b(?:are|is) (?:always|never|required|banned)\b"
    r"|\b(?:muss|müssen|immer|niemals|keine?|verwende|debe|deben|deve|siempre|sempre|nunca|doit"
    r"|doivent|toujours|jamais|всегда|никогда|нельзя|долж\w+|использ(?:уй|овать)\w*)\b"
    r"|必须|不要|禁止|不得|应该|必ず|こと。?$|ください"
)
_NO_RULE = re.compile(
    r"^\W*(?:this (?:file|document|guide)|you are|you're|see |note that|(?:for )?example\b)"
    r"|\?$|\b(?:agents|claude|gemini)\.md"
)
_DEFINITION = re.compile(r"\W*x+\W*(?:[-–—:] |$)")  # `src/`: what is in it
# These two only choose the items that are taken. What an item means never rests on them.
_RULE_HEADING = re.compile(
    r"rule|convention|guideline|style|standard|practice|principle|constraint|regel|regla|regra|règle|правил"
    r"|规范|规则|约定|規約|ルール|anti-?pattern|mistake|avoid|don['’]?ts|not to",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\W*(?:when|before|after|if|ask first)\b")
_OPENING_LABEL = re.compile(r"[^.:：`]{1,30}(?::(?= |$)|：)|[^\w\s\x00-\x7f„“«¿¡「（]+")  # "Bad:", or a cross


class Rules(NamedTuple):
    items: tuple[MarkdownItem, ...]  # redacted, each on one line

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.text for item in self.items))


@lru_cache(maxsize=64)
def read_rules(text: str) -> Rules:
    _, blocks = markdown.read_blocks(text)
    rules = _rules_in(blocks, Context())
    found = (MarkdownItem(context.text, plain(words), lines=lines) for context, words, lines in rules)
    return Rules(tuple(rule for rule in found if len(rule.words) <= _MAX_RULE_LENGTH))


def _rules_in(blocks: list[SyntaxTreeNode], outer: Context) -> Iterator[tuple[Context, str, range]]:
    for block, context in markdown.in_context(blocks, outer):
        if block.type == "paragraph":
            *sentences, last = _sentences(markdown.text_of(block))
            heads_a_list = markdown.is_label(block) and markdown.is_list(block.next_sibling)
            introduces = last.endswith(COLONS) or heads_a_list
            if introduces and (command := _command_after(block)) and _is_rule(last):
                sentences.append(f"{last} {command}")
            rules = _rules_in_prose(sentences if introduces else [*sentences, last], context)
            yield from ((*rule, markdown.lines_of(block)) for rule in rules)
        elif markdown.is_list(block):
            headings = context.headings or (context.title,)
            lead_ins = [each for each in context.lead_ins if each.endswith(COLONS)]
            among_rules = any(map(_RULE_HEADING.search, (*headings, *lead_ins)))
            are_all_rules = any(map(_states_obligation, headings)) or any(map(_leads_to_rules, lead_ins))
            yield from _rules_in_list(block, context, among_rules, are_all_rules)
        elif block.type == "blockquote":
            yield from _rules_in(block.children, context)


def _rules_in_prose(sentences: list[str], context: Context) -> list[tuple[Context, str]]:
    rules: list[tuple[Context, str]] = []
    follows_rule, labelled = False, context
    for sentence in sentences:
        label = _OPENING_LABEL.match(sentence)
        if follows_rule and re.match(r"(?:It|They|This|That|Otherwise)\b|.*\binstead\W*$", sentence):
            rules[-1] = (rules[-1][0], f"{rules[-1][1]} {sentence}")
        elif follows_rule := _is_rule(sentence):
            rules.append((context if label else labelled, sentence))
        if label or sentence.endswith(COLONS):
            labelled = context.under(label[0] if label else sentence)
    return rules


def _rules_in_list(
    items: SyntaxTreeNode, context: Context, among_rules: bool, are_all_rules: bool
) -> Iterator[tuple[Context, str, range]]:
    depth = len(context.lead_ins)
    for item in items.children:
        paragraphs = [child for child in item.children if child.type == "paragraph"]
        if paragraphs and markdown.is_struck(paragraphs[0]):
            continue
        text = " ".join(" ".join(map(markdown.text_of, paragraphs)).split())
        inner = list(filter(markdown.is_list, item.children))
        if paragraphs and text.endswith(COLONS) and (command := _command_after(paragraphs[-1])):
            text = f"{text} {command}"
        introduces = text.endswith(COLONS) or bool(inner and len(text.split()) <= 3)
        # A numbered list is mostly a procedure, whose steps mean little apart.
        is_step = items.type == "ordered_list" and not among_rules
        if text and not introduces and (are_all_rules or _is_listed_rule(text, among_rules, is_step)):
            is_long = len(text) > _MAX_RULE_LENGTH
            rules = _rules_in_prose(_sentences(text), context) if is_long else [(context, text)]
            lines = range(markdown.lines_of(paragraphs[0]).start, markdown.lines_of(paragraphs[-1]).stop)
            yield from ((*rule, lines) for rule in rules)
        # What stands under a rule is mostly its explanation.
        binds = are_all_rules or (introduces and _leads_to_rules(f"{text.rstrip(':：')}:"))
        for child in inner:
            yield from _rules_in_list(child, context.under(text), among_rules and introduces, binds)
        if introduces and not inner:  # the items that follow should have been indented
            context = replace(context, lead_ins=(*context.lead_ins[:depth], text))


def _states_obligation(heading: str) -> bool:
    return bool(_OBLIGATION.search(shape := _normalised(heading)) or _CONDITION.match(shape))


def _leads_to_rules(lead_in: str) -> bool:
    return _states_obligation(last := _sentences(lead_in)[-1]) or _is_rule(last)


def _is_listed_rule(text: str, among_rules: bool, is_step: bool) -> bool:
    shape = _normalised(text)
    if is_step:
        return bool(_OBLIGATION.search(shape))
    is_terse_rule = among_rules and _is_substantial(shape) and not _DEFINITION.match(shape)
    return is_terse_rule or any(map(_is_rule, _sentences(text)))


def _is_rule(sentence: str) -> bool:
    shape = _normalised(sentence)
    if not _is_substantial(shape):
        return False
    is_order = _ORDER.search(shape) and not _DEFINITION.match(shape)
    return bool(is_order or _OBLIGATION.search(shape) or cues.STANDING.search(shape))


def _is_substantial(shape: str) -> bool:
    is_a_sentence = (" " in shape or not shape.isascii()) and len(shape) <= _MAX_RULE_LENGTH
    return is_a_sentence and not _NO_RULE.search(shape)


def _normalised(text: str) -> str:
    return _CODE.sub("x", text).lower().replace("’", "'")


def _sentences(text: str) -> list[str]:
    """Some files put a rule on each line, with no full stop; others wrap their lines."""
    lines = re.split(rf"\n(?=(?=[A-Z])(?i:{_VERBS}|never|always|do|don't|no)\b)", text)
    return [part for line in lines for part in _SENTENCE_BREAK.split(" ".join(line.split())) if part] or [""]


def _command_after(paragraph: SyntaxTreeNode) -> str | None:
    after = paragraph.next_sibling
    is_one_line = after is not None and after.type == "fence" and after.content.count("\n") == 1
    return f"`{after.content.strip()}`" if after and is_one_line else None
