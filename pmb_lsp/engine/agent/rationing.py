"""Limits how many lessons one broad trigger brings, such as `*.py`. It never limits a person's."""

from collections.abc import Iterator, Sequence

from pmb_lsp.code.files import saved_source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.standing import is_vouched_for
from pmb_lsp.engine.state.context import Call, Context
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.recall.words import terms
from pmb_lsp.triggers.inference import code_named_in

_FOR_A_GIVEN_TRIGGER, _FOR_AN_INFERRED_ONE = 6, 3
# Of more than this many, the closest few are no better than the rest, unless they are truly close.
_CROWD = 12
_CLOSE = 1.5
_MAX_WEIGHED = 200


def ration(
    request: Request,
    context: Context,
    trigger: str,
    calls: Sequence[Call],
    path: str | None = None,
    *,
    inferred: bool = False,
) -> Iterator[Call]:
    """Keeps the few that are closest to the conversation, and any whose code is in the file at `path`."""
    optional = [each.lesson for each in calls if not _is_wanted(each.lesson)][:_MAX_WEIGHED]
    with request.engine.locked():
        chosen = context.chosen.setdefault(trigger, set())
        free = (_FOR_AN_INFERRED_ONE if inferred else _FOR_A_GIVEN_TRIGGER) - len(chosen)
        waiting = [each for each in optional if each.id not in chosen]
        if len(waiting) > free > 0:
            closeness = {each.id: _closeness(request, context, each) for each in waiting}
            least = _CLOSE if inferred and len(optional) > _CROWD else 0
            waiting = [each for each in waiting if closeness[each.id] >= least]
            waiting.sort(key=lambda each: (-each.importance, -closeness[each.id]))
        chosen.update(each.id for each in waiting[: max(free, 0)])
        kept = set(chosen)
    others = [each for each in optional if each.id not in kept]
    if others and path and (source := saved_source(request.checkout, path)):
        kept.update(each.id for each in others if any(name in source.text for name in code_named_in(each)))
    held = f"{trigger} calls for many lessons by agents, and others were closer to the conversation"
    for call in calls[:_MAX_WEIGHED]:
        yield call if _is_wanted(call.lesson) or call.lesson.id in kept else call._replace(held_back=held)
    yield from (call for call in calls[_MAX_WEIGHED:] if _is_wanted(call.lesson))


def _is_wanted(lesson: Memory) -> bool:
    return is_vouched_for(lesson) or "always" in lesson.details or "rule" in lesson.details


def _closeness(request: Request, context: Context, lesson: Memory) -> float:
    """The words that it shares with the prompts and paths so far, each by how rare it is in the store."""
    own = terms(" ".join([lesson.content, *lesson.details.get("when", ())]))
    holders = request.engine.index.words.bm25.holders
    return sum(telling(term) / max(holders(term), 1) for term in context.words.intersection(own))
