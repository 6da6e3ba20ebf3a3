"""Finding the memories that bear on a query or a prompt."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.search import Found, Search
from pmb_lsp.recall.words import terms

log = logging.getLogger(__name__)

MAX_RESULTS = 100


class Relevant(NamedTuple):
    """What may be volunteered for a prompt, best first."""

    lessons: list[Found]
    others: list[Found]
    semantic: bool


@contextmanager
def open_search(request: Request, query: Query, to_encode: str) -> Iterator[tuple[Search, bool]]:
    """The search, under the engine's lock, and whether the model is there for it."""
    engine = request.engine
    request.tracker.relink()
    closeness = engine.closeness(to_encode) if to_encode.strip() else None
    with engine.locked():
        selection = engine.checkouts.selection(request.checkout.root)
        search = Search(engine.index, query, closeness, Fusion(engine.settings.recall_fusion), selection)
        yield search, closeness is not None or (not to_encode.strip() and engine.vectors.state == "ready")
        if teaching := search.teaching():
            _learn(engine, *teaching)


def relevant_to(
    request: Request, prompt: str, favoured: Collection[str] = (), *, lessons_only: bool = False
) -> Relevant:
    """`favoured` are the ids of lessons on the files in play, which need less evidence."""
    query = Query.in_prompt(redact(within_limit(prompt)))
    with open_search(request, query, query.gist if query.substance else "") as (search, semantic):
        found = search.relevant(lessons=True, favoured=favoured)
        lessons = [each for each in found if _may_volunteer(each.memory, prompt)]
        return Relevant(lessons, [] if lessons_only else search.relevant(lessons=False), semantic)


def _may_volunteer(lesson: Memory, prompt: str) -> bool:
    """For one that applies on request, the prompt needs two words of a `when`, or half of a short one."""
    if not lesson.details.get("on_request"):
        return True
    said, phrases = (
        set(terms(within_limit(prompt))),
        (set(terms(each)) for each in lesson.details.get("when", ())),
    )
    return any(phrase and len(phrase & said) >= min(2, len(phrase) / 2) for phrase in phrases)


def _learn(engine: Engine, memory: Memory, stems: list[str]) -> None:
    """Not for a user-wide memory, which leaves no trace in one repository's files."""
    if memory.scope == "project" and (known := engine.index.learn(memory.id, memory.wording, stems)):
        try:
            engine.learned_words.put(memory, known)
        except UnavailableError as error:  # a full disk must not cost the answer
            log.warning("%s", error)
