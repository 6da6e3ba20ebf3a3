"""Records each chance that a conversation had to keep a rule, whether or not it was told the lesson."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.evidence import Chance, ChanceOutcome, Mark, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import ABOUT_LINES, digest_of, form_of
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import kept_files_of
from pmb_lsp.engine.evidence.knowledge import Knowledge
from pmb_lsp.rules.watch import Judgement, Watch

# What an agent did, as a watch is told of it.
Deed = Callable[[Watch], list[Judgement]]


class Fault(NamedTuple):
    lesson: Memory
    what: str  # is forbidden or missing


def is_about_lines(lesson: Memory) -> bool:
    return "rule" in lesson.details and form_of(lesson.details["rule"]) in ABOUT_LINES


def watches_of(request: Request, conversation: str, lessons: Iterable[Memory]) -> list[tuple[Memory, Watch]]:
    """As the conversation has left them in this checkout. What they are told is not stored."""
    with request.engine.locked():
        states = request.engine.records.watches.of(conversation, request.root)
    watched = [each for each in lessons if not is_about_lines(each)]
    return [
        (each, Watch(each.details["rule"], covers, *states.get(_key(each), ())))
        for each, covers in zip(watched, kept_files_of(request, watched), strict=True)
    ]


def watched_lessons(request: Request) -> list[Memory]:
    """Those with a rule, and the older versions that are still enforced."""
    with request.engine.locked():
        lessons = [*request.engine.enforcements.lessons(request.catalog), *request.catalog.ruled()]
    return [*{_key(each): each for each in lessons}.values()]


def counted_lessons(request: Request) -> list[Memory]:
    """Each with its suggested rule. An enforced version of the same lesson has the say."""
    with request.engine.locked():
        suggested = request.catalog.counted_rules.lessons()
        return [each for each in suggested if each.id not in request.engine.enforcements]


def judge(request: Request, turn: Turn, at: float, deed: Deed) -> list[Fault]:
    """Tells every watch of a deed that is done, and stores what follows from it."""
    engine, records = request.engine, request.engine.records
    only_counted = counted_lessons(request)
    silent = {each.id for each in only_counted}
    # Hooks of parallel tool calls overlap, and each must see what the other stored.
    with engine.workbench.judging:
        watches = watches_of(request, turn.conversation, [*watched_lessons(request), *only_counted])
        before = [(watch.is_edited, watch.is_met) for _, watch in watches]
        found = [(lesson, each) for lesson, watch in watches for each in deed(watch)]
        after = [(watch.is_edited, watch.is_met) for _, watch in watches]

        def write() -> None:
            for (lesson, _), old, new in zip(watches, before, after, strict=True):
                if new != old:
                    records.watches.save(turn.conversation, request.root, _key(lesson), new)
            outcomes = [(lesson, outcome_of(each.is_kept)) for lesson, each in found]
            record_chances(request, turn, at, outcomes, unmarked=silent)

        if found or after != before:
            engine.commit(None, write, durable=False)  # the totals take longer as a conversation grows
    return [Fault(lesson, each.fault) for lesson, each in found if each.fault and lesson.id not in silent]


def outcome_of(is_kept: bool) -> ChanceOutcome:
    return "kept" if is_kept else "broken"


def record_chances(
    request: Request,
    turn: Turn,
    at: float,
    outcomes: Sequence[tuple[Memory, ChanceOutcome]],
    unmarked: Container[str] = (),
) -> None:
    """In a transaction. Each also marks the showing before it, unless its lesson is among the `unmarked`.

    A rule about lines is marked at the turn's end instead, since a line can be mended until then.
    """
    records = request.engine.records
    shown = records.surfacings.of(turn.conversation) if outcomes else []
    knowledge = Knowledge(request, turn, at, shown)
    present = {
        (each.memory_id, each.wording): each for each in shown if each.is_present_in(turn) and each.at <= at
    }
    for lesson, outcome in outcomes:
        chance = Chance(lesson.id, lesson.wording, digest_of(lesson.details["rule"]), outcome, turn.id, at)
        records.chances.add(turn.conversation, chance._replace(told=knowledge.has(lesson)))
        mark = Mark("followed" if outcome == "kept" else "ignored", "rule", turn.id)
        showing = present.get((lesson.id, lesson.wording))
        if showing and mark not in showing.marks and not is_about_lines(lesson) and lesson.id not in unmarked:
            records.surfacings.mark(showing.id, mark, ENGINE)


def _key(lesson: Memory) -> tuple[str, str]:
    anchor = lesson.chosen_anchor
    return lesson.id, digest_of(lesson.details["rule"], anchor.portable if anchor else "")
