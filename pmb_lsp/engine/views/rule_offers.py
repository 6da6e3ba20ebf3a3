"""Review's rows for rules that wait for a person, each with what it would have caught in the past."""

from itertools import islice
from typing import NamedTuple

from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.domain.rule import can_be_seen_kept
from pmb_lsp.domain.text import count, printable
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.past import Past, try_on_past
from pmb_lsp.engine.memories.proposals import OfferedRule, offered_rule, proposed_rule
from pmb_lsp.engine.memories.suggested_rules import waiting_suggestion
from pmb_lsp.engine.state.timeline import in_time
from pmb_lsp.rules.mentions import missing_tasks
from pmb_lsp.rules.tasks import Tasks

# Somebody is waiting for review. A lesson's menu has its suggestion, whatever these leave out.
_MAX_READ, _MAX_TRIED = 1_000, 100
_MAX_UNBROKEN = 5


class RuleOffer(NamedTuple):
    lesson: Memory
    concern: str  # a name in `CONCERNS`
    reason: str
    broken: int


def rule_offers(request: Request) -> dict[str, RuleOffer]:
    """By id: all that agents propose, all suggestions that would have caught something, and a few others."""
    with request.engine.locked():
        newest = [*islice(request.catalog.newest(LESSON_KINDS), _MAX_READ)]
        proposed = sorted(request.catalog.with_proposed_rules(), key=in_time, reverse=True)
        has_a_past = bool(request.engine.records.acts.conversations())
    tasks = Tasks(Tree(request.tracker.listing))
    suggested = (
        each for each in newest if not proposed_rule(each) and waiting_suggestion(request.engine, each)
    )
    waiting = [*proposed, *islice(suggested, _MAX_TRIED)]
    offered = [(each, offer) for each in waiting if (offer := offered_rule(each))]
    pasts = try_on_past(request, [offer.lesson for _, offer in offered]) if has_a_past else {}
    rows: dict[str, RuleOffer] = {}
    unbroken = 0
    for lesson, offer in offered:
        past = pasts.get(lesson.id)
        broken = past.broken if past else 0
        concern = "proposed rule" if offer.author else "broken suggestion" if broken else "suggestion"
        is_crowded_out = concern == "suggestion" and unbroken == _MAX_UNBROKEN
        if not (is_crowded_out or _would_be_stale(tasks.tree, lesson, offer)):
            reason = _reason(lesson, offer, past) + _caution(tasks, offer.lesson)
            rows[lesson.id] = RuleOffer(lesson, concern, printable(reason), broken)
            unbroken += concern == "suggestion"
    return rows


def _would_be_stale(tree: Tree, lesson: Memory, offer: OfferedRule) -> bool:
    anchor = offer.lesson.anchor
    if anchor is None or anchor == lesson.anchor or lesson.scope == "user":
        return False
    return not tree.matches(anchor.path)


def _reason(lesson: Memory, offer: OfferedRule, past: Past | None) -> str:
    reason = f"{offer.author} proposes {offer.words}" if offer.author else f"its words suggest {offer.words}"
    if offer.lesson.anchor != lesson.anchor:
        reason += ", which becomes its anchor"
    if past is None:
        return reason
    shows_keeping = can_be_seen_kept(offer.lesson.details["rule"])
    if shows_keeping and not past.chances:
        return f"{reason}. In past conversations it never came up"
    if not past.broken:
        chances = f", in {count(past.chances, 'chance')}" if past.chances else ""
        return f"{reason}. In past conversations it was never broken{chances}"
    times, newest = f"{past.broken:,} of " * shows_keeping + count(past.chances, "time"), past.examples[0]
    last = f"last on {format_moment(newest.at)}: `{newest.what}`"
    return f"{reason}. In past conversations it was broken {times}, {last}"


def _caution(tasks: Tasks, lesson: Memory) -> str:
    gone = missing_tasks(tasks, lesson.details["rule"]) if lesson.scope == "project" else []
    return f". But this project has no `{gone[0]}`" if gone else ""
