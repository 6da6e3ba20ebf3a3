"""Finds the lessons that a person's remarks say again."""

from typing import NamedTuple

from pmb_lsp.domain.corrections import durable_note, is_in_earnest, remarks_in
from pmb_lsp.domain.memory import Memory, text_identity
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.search import open_search
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.repeats import repeats

_CANDIDATES = 4
_WORDS_LENGTH = 500


class MessageParts(NamedTuple):
    """What a person's message holds."""

    repeated: list[tuple[Memory, str]]  # each lesson once, with the words that say it again
    note: str | None  # a new rule, in words that are surely lasting
    remarks: list[str]  # all that may be a new rule


def read_message(request: Request, text: str) -> MessageParts:
    """`text` is redacted. Call it outside the lock: it runs the model."""
    note, remarks = durable_note(text), remarks_in(text)
    whole = note or text.strip()
    if lesson := _with_these_words(request, whole):
        return MessageParts([(lesson, bounded(whole))], None, [each for each in remarks if each not in whole])
    repeated: dict[str, tuple[Memory, str]] = {}
    new = []
    for remark in remarks or filter(None, [note]):
        if is_in_earnest(remark) and (lesson := repeated_lesson(request, remark)):
            repeated.setdefault(lesson.id, (lesson, bounded(remark)))
        else:
            new.append(remark)
    return MessageParts([*repeated.values()], durable_note(" ".join(new)) if repeated and note else note, new)


def repeated_lesson(request: Request, words: str) -> Memory | None:
    if lesson := _with_these_words(request, words):
        return lesson
    with open_search(request, Query.in_prompt(words), words) as (search, _):
        found = search.best(_CANDIDATES, request.is_visible, lessons_only=True)
        lessons = [each.memory for each in found if each.score]
    for lesson in lessons:
        closeness = cosine_between(request.engine, words, lesson.words)
        if repeats(words, lesson.words, closeness, lesson.heading):
            return lesson
    return None


def cosine_between(engine: Engine, one: str, other: str) -> float | None:
    """None without the model."""
    if engine.vectors.state != "ready":
        return None
    own, others = engine.encode(one), engine.encode(other)
    return None if own is None or others is None else float(own @ others)


def bounded(words: str) -> str:
    return clip(words, _WORDS_LENGTH)


def _with_these_words(request: Request, words: str) -> Memory | None:
    if len(words) > _WORDS_LENGTH:
        return None
    identity = text_identity(words)
    with request.engine.locked():
        twins = filter(
            None, (request.catalog.find(each.id) for each in request.engine.ever_identical(identity))
        )
        return next((m for m in twins if m.is_lesson and m.state == "live" and m.identity == identity), None)
