"""What the dashboard shows."""

from collections.abc import Container, Iterable
from datetime import datetime, time, timedelta
from itertools import chain, islice, pairwise
from typing import NamedTuple, get_args

from pmb_lsp.contract.insight import Day, Lessons, Measurements, Neighbourhood, Rate, Shelf, Summary
from pmb_lsp.contract.views import ReviewEntry
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, LESSON_KINDS, Kind, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.impact import count_verdicts, impact_of
from pmb_lsp.engine.evidence.next_steps import next_steps
from pmb_lsp.engine.evidence.trials import list_trials
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.timeline import in_time
from pmb_lsp.engine.views.lists import entry_with_actions, list_entry
from pmb_lsp.engine.views.neighbourhood import Survey
from pmb_lsp.engine.views.review import novelty, review_of
from pmb_lsp.evidence.descriptions import caveat
from pmb_lsp.evidence.statistics import MIN_N, Tally
from pmb_lsp.recall.age import is_due_for_archive

_DAYS = 30
_MAPPED_FROM, _BESIDE_THE_MAP = 500, 6
_BY_KIND = {
    "journal": EVENT_KINDS,
    "lessons": LESSON_KINDS,
    "decisions": ("decision",),
    "facts": tuple({*get_args(Kind)} - {*EVENT_KINDS, *LESSON_KINDS, "decision", *GOAL_KINDS}),
    "goals": GOAL_KINDS,
}


class _Contents(NamedTuple):
    kinds: tuple[str, ...] | None = None
    states: tuple[str, ...] = ("live",)


_SHELVES = {
    "all": _Contents(),
    **{name: _Contents(kinds) for name, kinds in _BY_KIND.items()},
    "forgotten": _Contents(states=("forgotten",)),
    "archived": _Contents(states=("archived", "superseded")),
}


def summary(request: Request) -> Summary:
    with request.engine.locked():
        counts, days = _counts(request.catalog), _days(request.catalog)
        turns, baseline = map(request.engine.ledger.totals(ALL_MEMORY).tally, ("turn", "baseline"))
    trials = list_trials(request)
    return Summary(counts=counts, days=days, turns=_rate(turns), baseline=_rate(baseline), trials=trials)


def shelf_page(request: Request, name: str, offset: int, limit: int) -> Shelf:
    require_choice(name, "the shelf", [*_SHELVES])
    with request.engine.locked():
        memories = [*islice(request.catalog.newest(*_SHELVES[name]), offset, offset + limit)]
        counts = _counts(request.catalog)
    listed = [entry_with_actions(request, each) for each in request.locate(memories)]
    return {"memories": listed, "counts": counts}


def lessons_page(request: Request, offset: int, limit: int) -> Lessons:
    """By chances, then outcomes, then the newest first. The figures are of all time, as verdicts are."""
    observed = {memory.id: memory for memory in _observed(request)}
    with request.engine.locked():
        others = (each for each in request.catalog.newest(LESSON_KINDS) if each.id not in observed)
        chosen = [*islice(chain(observed.values(), others), offset, offset + limit)]
        total = request.catalog.count_of(*_SHELVES["lessons"])
    located = request.locate(chosen)
    listed = [entry_with_actions(request, each) for each in located]
    stale = {each.id: each for each in _live(request, request.tracker.locator.stale_ids) if each.is_lesson}
    suspects = request.locate([*(observed | stale).values()])
    with request.engine.locked():
        baseline = request.engine.ledger.totals(ALL_MEMORY).tally("baseline")
        impacts = [impact_of(request, each, 0, baseline) for each in located]
    steps = next_steps(request, suspects)[:limit]
    return {
        "lessons": [{**each, "impact": impact} for each, impact in zip(listed, impacts, strict=True)],
        "total": total,
        "min_n": MIN_N,
        "caveat": caveat(count_verdicts(impacts)),
        "next_steps": steps,
    }


def to_review(request: Request, offset: int, limit: int) -> list[ReviewEntry]:
    """A slice of `review`. What is merely new comes last there, so only the first of those are read.

    It goes by what the tracker last saw. When that sees more, the page is redrawn.
    """
    engine = request.engine
    with engine.locked():
        shared = [*engine.checkouts.holdings(request.checkout.root)]
    stale = _live(request, {*request.tracker.locator.stale_ids, *shared})
    suspects = {memory.id: memory for memory in (*_observed(request), *stale)}
    with engine.locked():
        suspects |= {memory.id: memory for memory in request.catalog.on_globs()}
        memories = [*suspects.values(), *_new(request, offset + limit, but=suspects)]
    memories.sort(key=in_time, reverse=True)
    return review_of(request, memories, slice(offset, offset + limit))


def neighbourhood(request: Request, focus: str) -> Neighbourhood:
    engine = request.engine
    focus = focus.strip().lower()
    with engine.locked():
        timelines = (request.catalog.newest(None), request.catalog.newest_anchored())
        newest = [memory for each in timelines for memory in islice(each, _MAPPED_FROM)]
        survey = Survey(
            engine.index.entities, request.catalog, engine.checkouts.selection(request.checkout.root)
        )
        memories = survey.naming(focus) if focus else survey.naming_anything(newest)
        entities, links = survey.around(memories, focus)
    drawn = [*entities.values()]
    listed = [list_entry(request, each) for each in request.locate(memories[:_BESIDE_THE_MAP])]
    return Neighbourhood(focus=entities.get(focus), entities=drawn, links=links, memories=listed)


def due_for_archive(request: Request, days: int) -> int:
    now = datetime.now().astimezone().timestamp()

    def is_due(memory: Memory) -> bool:
        with request.engine.locked():
            return is_due_for_archive(request.engine.last_in_effect(memory), now, days)

    return sum(each.scope == "project" and is_due(each) for each in request.memories(["activity"]))


def measurements(request: Request) -> Measurements:
    engine = request.engine
    import psutil

    from pmb_lsp.engine.views.footprint import disk_bytes, helpers_resident_bytes

    process, model = psutil.Process(), engine.vectors.model
    return {
        "started_at": process.create_time(),
        "cpu_seconds": sum(process.cpu_times()[:2]),
        "resident_bytes": process.memory_info().rss,
        "helpers_resident_bytes": helpers_resident_bytes(process),
        "disk_bytes": disk_bytes(engine.store, model.folder if model else None),
        "model": model.name if model else None,
        "code_files": request.tracker.indexer.index.file_count,
        "latencies": engine.timings.latencies(),
    }


def _observed(request: Request) -> list[Memory]:
    with request.engine.locked():
        return [each for each in _live(request, request.engine.ledger.findings.subjects()) if each.is_lesson]


def _live(request: Request, ids: Iterable[str]) -> list[Memory]:
    with request.engine.locked():
        return [each for each in map(request.catalog.find, ids) if each and each.state == "live"]


def _new(request: Request, limit: int, but: Container[str]) -> list[Memory]:
    new: list[Memory] = []
    reviewed: list[Memory] = []
    for memory in request.catalog.unreviewed():
        if len(new) == limit:
            break
        if memory.id not in but:
            (new if novelty(request.engine, memory) else reviewed).append(memory)
    request.catalog.note_reviewed(reviewed)
    return new


def _counts(catalog: Catalog) -> dict[str, int]:
    return {name: catalog.count_of(*contents) for name, contents in _SHELVES.items()}


def _days(catalog: Catalog) -> list[Day]:
    today = datetime.now().astimezone().date()
    dates = [today - timedelta(ago) for ago in reversed(range(-1, _DAYS))]
    midnights = (datetime.combine(date, time()).timestamp() for date in dates)
    since = [{name: catalog.count_of(*_SHELVES[name], each) for name in _BY_KIND} for each in midnights]
    return [
        {"date": date.isoformat(), "counts": {name: start[name] - end[name] for name in _BY_KIND}}
        for date, (start, end) in zip(dates, pairwise(since), strict=False)
    ]


def _rate(tally: Tally) -> Rate:
    low, high = tally.interval
    return {"passed": tally.passed, "n": tally.n, "low": low, "high": high}
