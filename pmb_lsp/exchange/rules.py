"""Picks the rules out of a rules file, and leaves its descriptions, examples and walk-throughs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.memory import plain
from pmb_lsp.domain.redaction import redact
from pmb_lsp.exchange import cues
from pmb_lsp.exchange.texts import FRONT_MATTER

_MAX_RULE_LENGTH = 500
_OUR_BLOCK = re.compile(r"<!-- pmb-lsp:begin -->.*?(?:<!-- pmb-lsp:end -->|\Z)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SECTION_TAG = re.compile(r"^</?[\w-]+>[ \t]*$", re.MULTILINE)
# Cursor's front matter is not YAML: its globs are unquoted, and start with a star.
_GLOBS = re.compile(r"^(?:globs|paths|applyTo|fileMatchPattern):(.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
_ALWAYS = re.compile(r"^alwaysApply:\s*true", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}]*\}|\[[^\[\]\"',/*]+\]|[^\s,\"'\[\]])+")
_DECORATION = re.compile(r"(`[^`]*`)|(?<![\w/*])\*\*(?![\s/])(.+?)\*\*|^\[[ xX]\] ")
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
_RULE_HEADING = re.compile(
    r"rule|convention|guideline|style|standard|practice|principle|constraint|regel|regla|regra|règle|правил"
    r"|规范|规则|约定|規約|ルール",
    re.IGNORECASE,
)
# Items under such a heading say the opposite, or too much, without it.
_QUALIFYING = re.compile(
    r"^\W*(?:when|before|after|if|never|always|ask first)\b"
    r"|\b(?:do not|don['’]?ts?|not to|avoid|forbidden|prohibited|anti-?patterns?|mistakes|bad)\b|禁止",
    re.IGNORECASE,
)
_BOTH_WAYS = re.compile(r"\bdo['’]?s? (?:and|&|/) don", re.IGNORECASE)


class Rules(NamedTuple):
    texts: tuple[str, ...]  # redacted, each on one line
    globs: tuple[str, ...]  # the files that they are limited to


@lru_cache(maxsize=64)
def read_rules(text: str) -> Rules:
    front, blocks = read_blocks(text)
    listed = "" if _ALWAYS.search(front) else " ".join(_GLOBS.findall(front))
    found = (plain(rule) for rule in _rules_in(blocks))
    return Rules(
        tuple(dict.fromkeys(rule for rule in found if len(rule) <= _MAX_RULE_LENGTH)),
        tuple(glob for glob in _GLOB.findall(listed) if glob != "-"),
    )


def read_blocks(text: str) -> tuple[str, list[SyntaxTreeNode]]:
    """A Markdown file's front matter and its blocks, without comments or what this memory wrote into it."""
    text = without_injections(_OUR_BLOCK.sub("", re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")))
    front = match[1] if (match := FRONT_MATTER.match(text)) else ""
    # Redacted whole, since a secret can span what become several items.
    body = redact(_SECTION_TAG.sub("", _COMMENT.sub("", FRONT_MATTER.sub("", text))))
    # Only blocks are needed, and a long paragraph's inline markup is slow to parse.
    tokens = MarkdownIt("commonmark").enable("table").disable(["code", "inline"]).parse(body)
    return front, SyntaxTreeNode(tokens).children


def in_sections(blocks: list[SyntaxTreeNode]) -> Iterator[tuple[SyntaxTreeNode, str]]:
    """Each block with the headings that its items must keep, such as "Never: In tests:", or nothing."""
    kept: dict[str, str] = {}  # by their tags, h1 to h6
    for block in blocks:
        if block.type == "heading":
            # A title such as "How to avoid mistakes here" does not speak for every section.
            kept = {tag: text for tag, text in kept.items() if "h1" < tag < block.tag}
            if qualifies(heading := text_of(block).rstrip(":")) or kept:
                kept[block.tag] = f"{heading}:"
        yield block, " ".join(kept.values())


def _rules_in(blocks: list[SyntaxTreeNode]) -> Iterator[str]:
    heading = lead = ""
    for block, section in in_sections(blocks):
        if block.type == "heading":
            heading, lead = text_of(block).rstrip(":"), section
        elif block.type == "paragraph":
            *sentences, last = _sentences(text_of(block))
            introduces = last.endswith((":", "：")) or (_is_label(block) and qualifies(last))
            for rule in _rules_in_prose(sentences if introduces else [*sentences, last]):
                yield rule if _OBLIGATION.search(_shape(rule)) else f"{section} {rule}"
            if introduces and (command := _command_after(block)) and _is_rule(last):
                yield f"{last} {command}"
            elif introduces:
                binds = section or qualifies(last) or _is_rule(last)
                lead = f"{section} {last.rstrip(':：')}:".lstrip() if binds else ""
        elif block.type.endswith("_list"):
            yield from _rules_in_list(block, lead, bool(_RULE_HEADING.search(heading)))
            lead = section
        elif block.type == "blockquote":
            yield from _rules_in(block.children)


def _rules_in_prose(sentences: list[str]) -> list[str]:
    rules: list[str] = []
    follows_rule = False
    for sentence in sentences:
        if follows_rule and re.match(r"(?:It|They|This|That|Otherwise)\b|.*\binstead\W*$", sentence):
            rules[-1] += f" {sentence}"
        elif follows_rule := _is_rule(sentence):
            rules.append(sentence)
    return rules


def _rules_in_list(items: SyntaxTreeNode, lead: str, among_rules: bool) -> Iterator[str]:
    for item in items.children:
        paragraphs = [child for child in item.children if child.type == "paragraph"]
        text = " ".join(" ".join(map(text_of, paragraphs)).split())
        inner = [child for child in item.children if child.type.endswith("_list")]
        if paragraphs and text.endswith(":") and (command := _command_after(paragraphs[-1])):
            text = f"{text} {command}"
        introduces = text.endswith(":") or bool(inner and len(text.split()) <= 3)
        # A numbered list is mostly a procedure, whose steps mean little apart.
        is_step = items.type == "ordered_list" and not among_rules
        if text and not introduces and (lead or _is_listed_rule(text, among_rules, is_step)):
            is_long = len(text) > _MAX_RULE_LENGTH
            yield from (
                f"{lead} {each}" for each in (_rules_in_prose(_sentences(text)) if is_long else [text])
            )
        for child in inner:
            binds = introduces and (lead or qualifies(text) or _is_rule(text))
            inner_lead = f"{lead} {text.rstrip(':')}:" if binds else lead
            # What stands under a rule is mostly its explanation.
            yield from _rules_in_list(child, inner_lead, among_rules and introduces)


def _is_listed_rule(text: str, among_rules: bool, is_step: bool) -> bool:
    shape = _shape(text)
    if is_step:
        return bool(_OBLIGATION.search(shape))
    is_terse_rule = among_rules and _is_substantial(shape) and not _DEFINITION.match(shape)
    return is_terse_rule or any(map(_is_rule, _sentences(text)))


def _is_rule(sentence: str) -> bool:
    shape = _shape(sentence)
    if not _is_substantial(shape):
        return False
    is_order = _ORDER.search(shape) and not _DEFINITION.match(shape)
    return bool(is_order or _OBLIGATION.search(shape) or cues.STANDING.search(shape))


def _is_substantial(shape: str) -> bool:
    is_a_sentence = (" " in shape or not shape.isascii()) and len(shape) <= _MAX_RULE_LENGTH
    return is_a_sentence and not _NO_RULE.search(shape)


def qualifies(text: str) -> bool:
    return bool(_QUALIFYING.search(text)) and not _BOTH_WAYS.search(text)


def _is_label(paragraph: SyntaxTreeNode) -> bool:
    return bool(re.fullmatch(r"\W*\*\*[^*.]{1,30}\*\*", paragraph.children[0].content))


def _shape(text: str) -> str:
    return _CODE.sub("x", text).lower().replace("’", "'")


def text_of(block: SyntaxTreeNode) -> str:
    return _DECORATION.sub(lambda match: match[1] or match[2] or "", block.children[0].content)


def _sentences(text: str) -> list[str]:
    """Some files put a rule on each line, with no full stop; others wrap their lines."""
    lines = re.split(rf"\n(?=(?=[A-Z])(?i:{_VERBS}|never|always|do|don't|no)\b)", text)
    return [part for line in lines for part in _SENTENCE_BREAK.split(" ".join(line.split())) if part] or [""]


def _command_after(paragraph: SyntaxTreeNode) -> str | None:
    after = paragraph.next_sibling
    is_one_line = after is not None and after.type == "fence" and after.content.count("\n") == 1
    return f"`{after.content.strip()}`" if after and is_one_line else None
