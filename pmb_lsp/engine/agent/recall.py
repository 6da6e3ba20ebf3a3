"""Answering a question that someone asks."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import get_args

from pmb_lsp.contract.views import Note, Recalled, RecallResult
from pmb_lsp.domain.items import require_choice, require_number
from pmb_lsp.domain.memory import LESSON_KINDS, Kind, Memory, project_key
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.times import parse_moment
from pmb_lsp.engine.agent.delivery import by_standing, first_servable, hand_over, in_project, surface
from pmb_lsp.engine.branches.upkeep import follow_branches
from pmb_lsp.engine.checkout.request import BRIEFLY, Located, Request
from pmb_lsp.engine.search import MAX_RESULTS, open_search
from pmb_lsp.engine.shapes import memory_view, words_only_notice
from pmb_lsp.recall.confidence import PLAUSIBLE
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.recall.past import closeness_then, live_at
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.search import RERANK_DEPTH, Found, Search, reranked

_SPARE = 20  # in place of those whose code is on another branch
_METADATA = ("kind", "author", "scope", "anchor", "pinned", "importance", "session", "parent_id")
_HINTED_TAGS = 5

_Admits = Callable[[Memory], bool]


def recall(
    request: Request,
    query: str,
    top_k: int,
    project: str = "",
    as_of: str | float | None = None,
    kind: str | None = None,
) -> Recalled:
    follow_branches(request, BRIEFLY)
    top_k = _bounded(top_k, "top_k")
    admits = _among(request, project, require_choice(kind, "kind", get_args(Kind)) if kind else None)
    if as_of in (None, ""):
        recalled = _recall_now(request, _query(query), top_k, admits)
    else:
        moment = parse_moment(as_of, "as_of")
        recalled = _recall_past(request, _query(query, moment), top_k, admits, moment)
    if hint := _unknown_tag_hint(request, project):
        recalled["notice"] = f"{hint} {recalled.get('notice', '')}".strip()
    return recalled


def _recall_now(request: Request, asked: Query, top_k: int, admits: _Admits) -> Recalled:
    engine = request.engine
    reranker = engine.reranker.model if engine.reranks else None
    with open_search(request, asked, asked.text) as (search, semantic):
        wanted = max(top_k, RERANK_DEPTH if reranker else 0)
        found = _enough(wanted, search.best(wanted + _SPARE, admits))
    reordered = reranked(asked, found, reranker) if reranker else None
    scored = {each.memory.id: each for each in reordered or found}
    chosen = first_servable(request, top_k, (each.memory for each in scored.values()), drop=["elsewhere"])
    tried = request.trial_standings(each.memory for each in chosen)
    surface_ids = surface(request, (each.memory for each in chosen), "recall")
    results = [_result(each, scored[each.memory.id], surface_ids.get(each.memory.id)) for each in chosen]
    for result in results:
        if result["ulid"] in tried:
            result["standing"] = tried[result["ulid"]]
    recalled = _recalled(request, results, semantic)
    if engine.reranks:
        recalled["reranked"] = bool(reordered)
    return recalled


def find_lessons(request: Request, query: str, limit: int, project: str) -> list[Note]:
    engine, limit = request.engine, _bounded(limit, "limit")
    if query.strip():
        asked = _query(query)
        with open_search(request, asked, asked.text) as (search, _):
            found = search.best(limit + _SPARE, _among(request, project), lessons_only=True)
            lessons = [each.memory for each in found if each.relevance >= PLAUSIBLE or each.reasons.words]
    else:
        with engine.locked():
            lessons = by_standing(m for m in request.catalog.select(LESSON_KINDS) if in_project(m, project))
    return hand_over(request, "find_lessons", first_servable(request, limit, lessons, drop=["elsewhere"]))[0]


def _among(request: Request, project: str, kind: str | None = None) -> _Admits:
    return lambda memory: (
        kind in (None, memory.kind) and in_project(memory, project) and request.is_visible(memory)
    )


def _unknown_tag_hint(request: Request, project: str) -> str | None:
    if not project:
        return None
    with request.engine.locked():
        tagged = [m for m in request.catalog.ever() if m.details.get("project") and m.state == "live"]
    if any(map(_among(request, project), tagged)):
        return None
    tags = {each.project: str(each.details["project"]) for each in tagged if request.is_visible(each)}
    nearest = get_close_matches(project_key(project), tags, _HINTED_TAGS, cutoff=0)
    known = ", ".join(repr(tags[each]) for each in nearest)
    return (
        f"No memory has that project tag, so only untagged ones were searched. Tags in use: {known}."
        if known
        else None
    )


def _recall_past(request: Request, query: Query, top_k: int, admits: _Admits, moment: float) -> Recalled:
    """On an index that lives for this query. A lesson of the past is not advice, so none is surfaced."""
    engine, past = request.engine, SearchIndex()

    def history(memory: Memory) -> list[Memory]:
        with engine.locked():
            return engine.history(memory)

    with engine.locked():
        memories = request.catalog.ever()
    for memory in engine.priority.between_hooks(live_at(moment, memories, history)):
        past.track(memory)
    if closeness := engine.closeness(query.text):
        with engine.locked():
            closeness = closeness_then(closeness, engine.index, past)
    search = Search(past, query, closeness, Fusion(engine.settings.recall_fusion))
    found = search.best(top_k, admits)
    return _recalled(request, [_result(Located(each.memory), each, None) for each in found], bool(closeness))


def _recalled(request: Request, results: list[RecallResult], semantic: bool) -> Recalled:
    confidence = max((each["confidence"] for each in results), default=0.0)
    recalled = Recalled(results=results, confidence=confidence, semantic=semantic)
    if not semantic and (notice := words_only_notice(request.engine)):
        recalled["notice"] = notice
    return recalled


def _query(question: str, now: float | None = None) -> Query:
    return Query(redact(within_limit(question)), now=now)


def _enough(wanted: int, found: Iterable[Found]) -> list[Found]:
    """Any that is placed on code may prove to be on another branch, so it does not count."""
    taken = []
    for each in found:
        taken.append(each)
        wanted -= not each.memory.is_placed
        if not wanted:
            break
    return taken


def _bounded(limit: int, name: str) -> int:
    return int(require_number(min(limit, MAX_RESULTS), name, 1, MAX_RESULTS))


def _result(located: Located, found: Found, surface_id: int | None) -> RecallResult:
    view = memory_view(located.memory)
    # Phrases are searched, and never given to an agent.
    details = {name: value for name, value in view["details"].items() if name not in ("when", "annotated")}
    result = RecallResult(
        ulid=view["id"],
        event_type=view["kind"],
        content=view["content"],
        metadata=details | {name: value for name, value in view.items() if name in _METADATA},
        timestamp=view["timestamp"],
        score=round(found.score, 4),
        signals={signal: round(share, 3) for signal, share in found.signals.items()},
        confidence=round(found.relevance, 3),
        why=found.why,
    )
    if view["corrected_by"]:
        result["metadata"]["corrected_by"] = view["corrected_by"]
    if view["branch"]:
        result["branch"] = result["metadata"]["branch"] = view["branch"]
    if located.stale:
        result["stale"] = located.stale
    if surface_id:
        result["surface_id"] = surface_id
    return result
