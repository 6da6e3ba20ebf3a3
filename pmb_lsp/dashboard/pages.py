"""What each page asks of the engine. Its template has the page's name."""

from collections.abc import Callable, Mapping
from typing import Any

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.sentences import secrets_notice
from pmb_lsp.dashboard import charts, settings
from pmb_lsp.dashboard.entity_map import lay_out
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError

PAGE_SIZE = 25
_RECALLED = 10
_LAST_PAGE = 10**6
# It waits on purpose.
_LONG_POLL = "editor.wait_for_change"

_Query = Mapping[str, str]
_Contents = dict[str, Any]


def contents(api: Api, name: str, query: _Query) -> _Contents:
    if name not in _PAGES:
        raise NotFoundError("there is no such page")
    # Read first, so that a change made while the page is drawn redraws it.
    change = api.editor.wait_for_change(since=-1)
    frame = {"change": change["count"], "settings_problems": change["settings_problems"]}
    return frame | {"number": _number(query), "page_size": PAGE_SIZE} | _PAGES[name](api, query)


def _number(query: _Query) -> int:
    text = query.get("page", "1")
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _LAST_PAGE):
        raise InvalidInputError(f"the page must be a number from 1 to {_LAST_PAGE:,}")
    return int(text)


def _offset(query: _Query) -> int:
    return (_number(query) - 1) * PAGE_SIZE


def _overview(api: Api, _: _Query) -> _Contents:
    summary = api.insight.summary()
    return {
        **summary,
        "chart": charts.activity(summary["days"]),
        "review": api.insight.to_review(offset=0, limit=PAGE_SIZE + 1),
        "told": api.browsing.told(limit=3),
    }


def _lessons(api: Api, query: _Query) -> _Contents:
    return {**api.insight.summary(), **api.insight.lessons(offset=_offset(query), limit=PAGE_SIZE)}


def _review(api: Api, query: _Query) -> _Contents:
    entries = api.insight.to_review(offset=_offset(query), limit=PAGE_SIZE + 1)
    return {"entries": entries[:PAGE_SIZE], "more": len(entries) > PAGE_SIZE}


def _map(api: Api, query: _Query) -> _Contents:
    found = api.insight.neighbourhood(focus=query.get("focus", ""))
    return {**found, "drawing": lay_out(found)}


def _timeline(api: Api, query: _Query) -> _Contents:
    shelf = query.get("shelf", "all")
    return {"shelf": shelf, **api.insight.shelf(name=shelf, offset=_offset(query), limit=PAGE_SIZE)}


def _duplicates(api: Api, query: _Query) -> _Contents:
    merged = query.get("show") == "merged"
    wanted, only_counted = {"offset": _offset(query), "limit": PAGE_SIZE}, {"offset": 0, "limit": 1}
    return {
        "merged": merged,
        "waiting": api.pairs.waiting(**only_counted if merged else wanted),
        "merges": api.pairs.merges(**wanted if merged else only_counted),
    }


def _recall(api: Api, query: _Query) -> _Contents:
    question = query.get("q", "").strip()
    return {"recalled": api.search.recall(query=question, top_k=_RECALLED) if question else None}


def _performance(api: Api, _: _Query) -> _Contents:
    measured = api.insight.measurements()
    latencies = [each for each in measured["latencies"] if each["name"] != _LONG_POLL]
    others = [each for each in latencies if not each["name"].startswith("insight.")]
    return {**measured, "status": api.admin.status(), "latencies": latencies, "chart": charts.latency(others)}


def _memory(api: Api, query: _Query) -> _Contents:
    memory = perform(api, "pmb.show", {"id": query.get("id", "")})
    revisions = perform(api, "pmb.history", {"id": memory["id"]})[::-1]
    return {
        "memory": memory,
        "subfacts": [perform(api, "pmb.show", {"id": each["id"]}) for each in memory["subfacts"]],
        "origin": perform(api, "pmb.origin", {"id": memory["id"]}) if "origin" in query else None,
        "revisions": revisions[_offset(query) :][: PAGE_SIZE + 1],
    }


def _secrets(api: Api, _: _Query) -> _Contents:
    found = api.secrets.find()
    return {"summary": secrets_notice(found), "memories": found["memories"]}


_PAGES: dict[str, Callable[[Api, _Query], _Contents]] = {
    "overview": _overview,
    "lessons": _lessons,
    "review": _review,
    "map": _map,
    "timeline": _timeline,
    "duplicates": _duplicates,
    "recall": _recall,
    "performance": _performance,
    "settings": lambda api, query: settings.form(api, query.get("scope", "project")),
    "memory": _memory,
    "secrets": _secrets,
}
