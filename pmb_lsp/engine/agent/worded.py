"""Ties the lessons that an agent records to what its person said in that turn."""

from dataclasses import replace
from typing import NamedTuple

from pmb_lsp.contract.views import BatchResult
from pmb_lsp.domain.author import remote_token
from pmb_lsp.domain.corrections import is_in_earnest
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.items import Item
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.agent.corrections import announce_lesson, count_repeat
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.permissions import may_only_annotate
from pmb_lsp.engine.memories.record import find_duplicate, store_batch
from pmb_lsp.engine.repeats import cosine_between, repeated_lesson
from pmb_lsp.engine.state.context import Context, Heard
from pmb_lsp.recall.repeats import closeness_of, is_about, words_again

_MAX_COMPARED = 10  # lessons of one batch


class _Tie(NamedTuple):
    context: Context
    heard: Heard
    twin: Memory | None  # the lesson that says this already


def store_worded(request: Request, batch: list[Item | PmbError]) -> BatchResult:
    """A lesson that only words one which the person has just stated, or said again, is added to that one."""
    heard = _heard_by(request) if remote_token(request.author) is None else []
    lessons = [
        (n, each) for n, each in enumerate(batch) if heard and isinstance(each, Item) and each.draft.is_lesson
    ]
    ties = {n: tie for n, item in lessons[:_MAX_COMPARED] if (tie := _tie(request, item.draft, heard))}
    twins = {n: _as_twin(request, item, twin) for n, item in lessons if n in ties and (twin := ties[n].twin)}
    result = store_batch(request, [twins.get(n, each) for n, each in enumerate(batch)])
    for n, tie in ties.items():
        if lesson_id := result["ids"][n]:
            _attach(request, lesson_id, tie)
    return result


def _as_twin(request: Request, item: Item, twin: Memory) -> Item:
    with request.engine.locked():
        if may_only_annotate(request.engine, twin, request.author):
            return replace(item, draft=replace(item.draft, scope=twin.scope), twin_id=twin.id)
    # With an agent's own lesson's words, it is an ordinary duplicate.
    same = {name: getattr(twin, name) for name in ("kind", "content", "scope")}
    return replace(item, draft=replace(item.draft, anchor=twin.chosen_anchor, **same))


def _heard_by(request: Request) -> list[tuple[Context, Heard]]:
    """Where a call's conversation is in doubt, only a lesson's subject tells whose words it follows."""
    engine = request.engine
    with engine.locked():
        rivals = filter(None, map(engine.records.turns.find_by_id, request.rival_turns))
        conversations = [each.conversation for each in rivals] or filter(None, [request.conversation])
        return [
            (context, each)
            for context in map(engine.workbench.context, conversations)
            for each in context.heard
        ]


def _tie(request: Request, draft: Draft, heard: list[tuple[Context, Heard]]) -> _Tie | None:
    engine, text = request.engine, redact(draft.content)
    cosines = {each: cosine_between(engine, text, each.remark.words) for _, each in heard}
    with_phrases = " ".join([f"{text.rstrip('.')}.", *draft.details.get("commands", [])])
    related = [pair for pair in heard if is_about(with_phrases, pair[1].remark.words, cosines[pair[1]])]
    if len({each.remark.conversation for _, each in related}) != 1:
        return None
    with engine.locked():
        twin = find_duplicate(request, draft, request.author)
        for context, each in related:
            known = request.catalog.find(each.lesson_id or "")
            if known and known.state == "live" and words_again(text, each.remark.words, cosines[each]):
                return _Tie(context, each, twin or known)
    context, closest = max(
        related, key=lambda pair: closeness_of(text, pair[1].remark.words, cosines[pair[1]])
    )
    return _Tie(context, closest, twin or repeated_lesson(request, text))


def _attach(request: Request, lesson_id: str, tie: _Tie) -> None:
    engine, remark = request.engine, tie.heard.remark
    with engine.locked():
        lesson = request.catalog.get(lesson_id)
        if lesson_id in tie.context.tied:
            return
        tie.context.tied.add(lesson_id)
        if tie.twin is None:
            engine.commit(None, lambda: engine.records.remarks.add(lesson_id, remark, is_repeat=False))
            announce_lesson(engine, tie.context, lesson_id, lesson.content, "The agent kept your correction")
        elif lesson.occurred_at < remark.at and is_in_earnest(remark.words):
            count_repeat(engine, tie.context, lesson, remark)
