"""The text of a hover. A memory's own words never come alive in it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from lsprotocol import types

from pmb_lsp.contract.rule_lines import FileOverview, RuleDetail
from pmb_lsp.contract.sentences import on_branch, rule_lines, trigger_lines
from pmb_lsp.contract.views import Annotation, MemoryDetail
from pmb_lsp.domain.author import PERSON, is_agent, is_teammate
from pmb_lsp.domain.rule import in_backticks, rule_in_words
from pmb_lsp.domain.text import count, printable
from pmb_lsp.lsp.display import commands_for, folder_summary

_LISTED_RULES = 10


class Section(NamedTuple):
    """A part of a hover. All but its heading may hold anybody's text."""

    heading: str
    byline: str = ""
    text: str = ""
    memory: MemoryDetail | None = None  # for its rule, triggers and evidence
    rule: RuleDetail | None = None  # for what waits on its line, and its breaches
    remarks: Sequence[str] = ()
    commands: Sequence[types.Command] = ()


def on_memory(memory: MemoryDetail, uri: str) -> Section:
    commands = commands_for(memory["actions"], uri, has_ui=True)
    return Section(_kind(memory), _byline(memory), memory["content"], memory, commands=commands)


def on_rule(rule: RuleDetail, commands: Sequence[types.Command]) -> Section:
    lesson = rule["lesson"]
    traits = [
        _byline(lesson) if lesson else "with no lesson yet",
        f"on {rule['anchor'] or 'the whole project'}",
        f"about {count(rule['tokens'], 'token')}",
    ]
    heading = _kind(lesson) if lesson else "Rule"
    return Section(heading, " · ".join(traits), rule["text"], lesson, rule, commands=commands)


def on_rules_file(overview: FileOverview) -> Section:
    return Section("Rules file", overview["summary"], remarks=overview["loading"])


def on_folder_rules(rules: Sequence[Annotation]) -> Section:
    listed = [each["headline"] for each in rules[:_LISTED_RULES]]
    listed += [f"and {len(rules) - _LISTED_RULES:,} more"] if len(rules) > _LISTED_RULES else []
    return Section("On this file", folder_summary(rules), "\n".join(listed))


def as_plain_text(sections: Sequence[Section]) -> types.MarkupContent:
    def lines(section: Section) -> Iterator[str]:
        yield f"{section.heading} {section.byline}"
        yield from filter(None, [section.text])
        yield from _facts(section, in_backticks, str)

    texts = ("\n".join(lines(each)) for each in sections)
    return types.MarkupContent(types.MarkupKind.PlainText, printable("\n\n".join(texts)))


def as_markdown(sections: Sequence[Section], *, with_links: bool) -> types.MarkupContent:
    texts = (
        _described(each) + (_links(each.commands) if with_links and each.commands else "")
        for each in sections
    )
    return types.MarkupContent(types.MarkupKind.Markdown, "\n\n---\n\n".join(texts))


def _links(commands: Sequence[types.Command]) -> str:
    # A label may quote a rule that an agent proposed.
    links = (
        f"[{_escaped(each.title)}](command:{each.command}?{_query(each.arguments)})" for each in commands
    )
    return "\n\n" + " · ".join(links)


def _query(arguments: object) -> str:
    """VS Code decodes it twice, which would let a `%22` in a memory's text end its JSON string."""
    return quote(json.dumps(arguments).replace("%", "\\u0025"), safe="")


def _described(section: Section) -> str:
    # In a fence, no link, image or HTML in the text comes alive.
    text = printable(section.text)
    fence = _fence(text, 3)
    remarks = "\n".join(f"- {line}" for line in _facts(section, _code, _escaped))
    block = f"{fence}text\n{text}\n{fence}" if text else ""
    return f"**{section.heading}** {_escaped(section.byline)}\n{block}\n{remarks}".rstrip()


def _facts(section: Section, code: Callable[[str], str], inert: Callable[[str], str]) -> Iterator[str]:
    """`code` marks what somebody typed, and `inert` a sentence that may quote it."""
    memory, rule = section.memory, section.rule
    yield from rule_lines(memory, code) if memory else ()
    if rule and (waiting := rule["waiting"]):
        label = f"Rule proposed by {inert(waiting['author'])}" if waiting["author"] else "Suggested rule"
        place = f" (on {code(waiting['anchor'])})" if waiting["anchor"] else ""
        yield f"{label}: {rule_in_words(waiting['rule'], code)}{place}"
    if memory:
        yield from (f"{label}: {' · '.join(map(code, entries))}" for label, entries in trigger_lines(memory))
        yield from map(inert, _remarks(memory))
    yield from (f"Broken {day}: {code(what)}" for day, what in (rule["breaches"] if rule else ()))
    yield from map(inert, section.remarks)


def _code(entry: str) -> str:
    """Escaping would still let a bare address become a link."""
    text = re.sub(r"\s", " ", printable(entry))  # a regular expression's spaces count
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or text.startswith(" ") else f"{fence}{text}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _escaped(remark: str) -> str:
    """A reason for staleness quotes paths and names from the repository."""
    return re.sub(r"[\\`*\[\]<>]|(?<!\w)_|_(?=_)", r"\\\g<0>", printable(remark).replace("\n", " "))


def _kind(memory: MemoryDetail) -> str:
    return memory["kind"].replace("_", " ").capitalize()


def _byline(memory: MemoryDetail) -> str:
    is_annotated = memory["details"].get("annotated", {}).get("anchor")
    placed = "by an agent" if is_annotated else "because its text names this code"
    traits = [
        f"from {_who(memory['author'])}",
        memory["corrected_by"] and f"corrected by {_who(memory['corrected_by'])}",
        memory["scope"] == "user" and "user-wide",
        on_branch(memory["branch"]),
        memory["inferred"] and f"placed here {placed}",
        memory["pinned"] and "pinned",
    ]
    return " · ".join(trait for trait in traits if trait)


def _who(author: str) -> str:
    if is_teammate(author):
        return f"{author.partition(':team:')[2]} (teammate)"
    if is_agent(author):
        return f"{author.removeprefix('agent:')} (agent)"
    return "a person" if author == PERSON else author.removeprefix(f"{PERSON}:")


def _remarks(memory: MemoryDetail) -> list[str]:
    return [f"Stale: {memory['stale']}.", *memory["evidence"]] if memory["stale"] else memory["evidence"]
