"""Words a change to a shared lesson for review: who made it, where, and the difference."""

from collections.abc import Iterator
from itertools import takewhile

from pmb_lsp.contract.sentences import trigger_news
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import named_rule
from pmb_lsp.domain.text import headline, printable
from pmb_lsp.domain.triggers import own_triggers
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.team.unseen import Unseen
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.shares import REMOVED

_SHORT_COMMIT = 7
_SUBJECT_LENGTH = 72
_CONTEXT_WORDS = 12  # around the part of a text that has changed


def describe_change(request: Request, change: Unseen) -> str:
    lesson, (name, version), commit, earlier = change
    verb = "removed" if version == REMOVED else "added" if earlier is None else "changed"
    if earlier and earlier.content != lesson.content:
        verb = "reworded"
    if commit:
        author, subject = (headline(each, _SUBJECT_LENGTH) for each in (commit.author, commit.subject))
        where = f"by {author} in {commit.commit[:_SHORT_COMMIT]} (“{subject}”)"
    elif version == REMOVED:
        where = "by no commit of this checkout"
    else:
        agent = last_writer(request.engine, request.checkout.root / FOLDER / name)
        agent = agent or (lesson.revised_by if is_agent(lesson.revised_by) else None)
        where = f"{f'by {agent} ' if agent else ''}in this checkout, not committed"
    difference = "; ".join(_differences(earlier, lesson)) if earlier else ""
    return printable(f"shared lesson {verb} {where}, in {FOLDER}/{name}{difference and ': '}{difference}")


def _differences(before: Memory, after: Memory) -> Iterator[str]:
    if before.content != after.content:
        yield "it read “{}”, and now reads “{}”".format(*_changed_parts(before.content, after.content))
    old, new = (each.chosen_anchor or "the whole project" for each in (before, after))
    if str(old) != str(new):
        yield f"it was on {old}, and is now on {new}"
    if before.details.get("rule") != after.details.get("rule"):
        yield f"it had {_rule(before)}, and now has {_rule(after)}"
    yield from (f"it now {each}" for each in trigger_news(own_triggers(before), own_triggers(after)))


def _changed_parts(*texts: str) -> Iterator[str]:
    """Without most of a long start or end that they share."""
    words = [text.split() for text in texts]
    start = _common_length(*words)
    end = _common_length(*(each[start:][::-1] for each in words))
    start, end = max(start - _CONTEXT_WORDS, 0), max(end - _CONTEXT_WORDS, 0)
    return (
        " ".join(["…"] * bool(start) + each[start : len(each) - end] + ["…"] * bool(end)) for each in words
    )


def _common_length(one: list[str], other: list[str]) -> int:
    return len([*takewhile(bool, map(str.__eq__, one, other))])


def _rule(lesson: Memory) -> str:
    rule = lesson.details.get("rule", {})
    if "pattern" in rule:
        return f"{named_rule(rule)} in {rule['language'] or 'any language'}"
    return named_rule(rule) if rule else "no rule"
