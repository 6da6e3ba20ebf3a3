"""Whether a lesson was followed: judged from what a turn wrote and ran, or marked by a person or an agent."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.views import Done
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.evidence import Follow, Mark, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import lines_of
from pmb_lsp.engine.evidence.chances import counted_lessons, is_about_lines, outcome_of, record_chances
from pmb_lsp.engine.memories.changes import change_evidence
from pmb_lsp.engine.memories.suggested_rules import waiting_suggestion
from pmb_lsp.engine.memories.summaries import summarise
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.inference import infer_follow
from pmb_lsp.rules.lines import Breach, applies_to, breaches_in, is_allowed, violations


def breaches_of(request: Request, lesson: Memory, changes: Sequence[Change]) -> list[Breach]:
    return breaches_in(lesson, changes, partial(lines_of, request, lesson))


def judge_lines(
    request: Request,
    turn: Turn,
    at: float,
    read_changes: Callable[[], Sequence[Change] | None],
    *,
    is_whole_turn: bool = False,
) -> list[tuple[Memory, list[Breach]]]:
    """Records the chances of the rules about lines. Returns the breaches, each only once in a conversation.

    A whole turn is a chance only for what no edit has reported, such as a line that a command wrote.
    """
    engine, records = request.engine, request.engine.records
    with engine.locked():
        ruled = [*filter(is_about_lines, request.catalog.ruled())]
    if not ruled or not (changes := read_changes()):
        return []
    found = [(each, breaches_of(request, each, changes)) for each in ruled]
    kept = [each for each, breaches in found if not breaches and _checked(request, each, changes)]
    with engine.locked():
        known = records.surfacings.caught(turn.conversation)
        reported = records.chances.in_turn(turn.conversation, turn.id) if is_whole_turn else []
        earlier = {each.memory_id for each in reported}
        news = ((each, [b for b in breaches if (each.id, b.key) not in known]) for each, breaches in found)
        broken = [(each, breaches) for each, breaches in news if breaches]
        outcomes = [(each, outcome_of(True)) for each in kept if each.id not in earlier]
        outcomes += [(each, outcome_of(False)) for each, _ in broken]

        def write() -> None:
            record_chances(request, turn, at, outcomes)
            for lesson, breaches in broken:
                for each in breaches:
                    records.surfacings.catch(turn.conversation, lesson, each.key)

        if outcomes:
            engine.commit(None, write, durable=False)
    return broken


def count_suggested_lines(request: Request, turn: Turn, changes: Sequence[Change]) -> None:
    """Nobody hears of a suggested rule's breach, so no edit is checked for it. A whole turn is one chance."""
    engine, lessons = request.engine, filter(is_about_lines, counted_lessons(request))
    due = [each for each in lessons if _checked(request, each, changes)]
    if outcomes := [(each, outcome_of(not breaches_of(request, each, changes))) for each in due]:
        at = turn.ended_at or turn.started_at
        engine.commit(None, lambda: record_chances(request, turn, at, outcomes), durable=False)


def infer_marks(
    request: Request,
    lesson: Memory,
    turn_id: int,
    changes: Sequence[Change] | None,
    commands: Sequence[CommandLine],
) -> Iterator[Mark]:
    """`changes` is None where it is not known what the turn wrote."""
    scopes = [(each, lines_of(request, lesson, each.after)) for each in changes or ()]
    if is_about_lines(lesson) and changes:
        rule, checked = lesson.details["rule"], _checked(request, lesson, changes)
        # Code that already broke the rule, and still does, says nothing either way.
        left = lesson.is_placed and any(
            broken.line in lines and not is_allowed(lesson, each.after, broken.line)
            for each, lines in checked
            for broken in violations(rule, each.after)
        )
        if breaches_of(request, lesson, changes):
            yield Mark("ignored", "rule", turn_id)
        elif checked and not left:
            yield Mark("followed", "rule", turn_id)
    if inferred := _inferred(request, lesson, changes or [], commands):
        yield Mark(inferred, "inference", turn_id)
    elif lesson.chosen_anchor and changes and not any(lines for _, lines in scopes):
        yield Mark("not_applicable", "inference", turn_id)


def own_edits(request: Request, turn: Turn, paths: Iterable[str]) -> list[str]:
    """Without the files that another conversation has edited since this turn began."""
    root = request.checkout.root
    with request.engine.locked():
        touches = request.engine.workbench.touches
        shared = {file for at, who, file in touches if at >= turn.started_at and who != turn.conversation}
    return [path for path in paths if root / path not in shared]


def mark_surfacing(
    request: Request, surface_id: int, followed: bool, applicable: bool, note: str | None
) -> None:
    note = require_text(note, "note") if note and note.strip() else None
    status: Follow = "not_applicable" if not applicable else "followed" if followed else "ignored"

    def write() -> None:
        if not request.engine.records.surfacings.confirm(surface_id):
            raise NotFoundError(f"unknown surface_id {surface_id}; use the one that came with the lesson")
        mark = Mark(status, "agent" if is_agent(request.author) else "person")
        request.engine.records.surfacings.mark(surface_id, mark, request.author, note)

    request.engine.commit(request.key, write)


def mark_lesson(request: Request, memory_id: str, followed: bool) -> Done:
    """Marks the latest showing."""
    lesson = require_lesson(request, memory_id, "followed or ignored")
    status: Follow = "followed" if followed else "ignored"

    def write() -> dict[str, object]:
        return {
            "mark": (status, request.engine.records.surfacings.mark_latest(lesson, status, request.author))
        }

    return summarise(request, change_evidence(request, lesson.id, f"mark {status}", write))


def require_lesson(request: Request, memory_id: str, purpose: str) -> Memory:
    lesson = request.memory(memory_id)
    if not lesson.is_lesson:
        raise InvalidInputError(f"{lesson.id} is a {lesson.kind}; only a lesson can be {purpose}")
    return lesson


def _inferred(
    request: Request, lesson: Memory, changes: Sequence[Change], commands: Sequence[CommandLine]
) -> Follow | None:
    if (suggestion := waiting_suggestion(request.engine, lesson)) is None:
        return None

    def scope(source: Source) -> range:
        is_left_out = suggestion.files and not matching(suggestion.files, [source.path])
        return range(0) if is_left_out else lines_of(request, lesson, source)

    return infer_follow(lesson, suggestion, changes, commands, scope)


def _checked(request: Request, lesson: Memory, changes: Sequence[Change]) -> list[tuple[Change, range]]:
    """The changes to the lines that its rule covers, with those lines."""
    applying = (each for each in changes if applies_to(lesson.details["rule"], each.after))
    scopes = ((each, lines_of(request, lesson, each.after)) for each in applying)
    return [(each, lines) for each, lines in scopes if each.touches(lines)]
