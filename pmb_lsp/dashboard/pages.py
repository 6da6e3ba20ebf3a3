"""What each page asks of the engine. Its template has the page's name."""

from collections.abc import Mapping
from functools import partial
from typing import Any, get_args

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.pages import trigger_actions
from pmb_lsp.contract.sentences import secrets_notice
from pmb_lsp.dashboard import charts
from pmb_lsp.dashboard.entity_map import lay_out
from pmb_lsp.dashboard.settings import form
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import LESSON_KINDS, Kind

PAGE_SIZE = 25
_RECALLED = 10
_LAST_PAGE = 10**6
# It waits on purpose.
_LONG_POLL = "editor.wait_for_change"

_Query = Mapping[str, str]
_Contents = dict[str, Any]


def contents(api: Api, name: str, query: _Query) -> _Contents:
    if name.startswith("_") or name not in vars(_Pages):
        raise NotFoundError("there is no such page")
    # Read first, so that a change made while the page is drawn redraws it.
    change = api.editor.wait_for_change(since=-1)
    frame = {"change": change["count"], "settings_problems": change["settings_problems"]}
    number = _number(query)
    page: _Contents = getattr(_Pages(api, query, offset=(number - 1) * PAGE_SIZE), name)()
    return frame | {"number": number, "page_size": PAGE_SIZE} | page


def _number(query: _Query) -> int:
    text = query.get("page", "1")
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _LAST_PAGE):
        raise InvalidInputError(f"the page must be a number from 1 to {_LAST_PAGE:,}")
    return int(text)


class _Pages:
    """Each public method is one page."""

    def __init__(self, api: Api, query: _Query, offset: int) -> None:
        self._api = api
        self._query = query
        self._offset = offset

    def overview(self) -> _Contents:
        summary = self._api.insight.summary()
        return {
            **summary,
            "chart": charts.activity(summary["days"]),
            "review": self._api.insight.to_review(offset=0, limit=PAGE_SIZE + 1),
            "told": perform(self._api, "pmb.told", {"limit": 3}),
        }

    def lessons(self) -> _Contents:
        insight = self._api.insight
        return {**insight.summary(), **insight.lessons(offset=self._offset, limit=PAGE_SIZE)}

    def review(self) -> _Contents:
        entries = self._api.insight.to_review(offset=self._offset, limit=PAGE_SIZE + 1)
        return {"entries": entries[:PAGE_SIZE], "more": len(entries) > PAGE_SIZE}

    def map(self) -> _Contents:
        found = self._api.insight.neighbourhood(focus=self._query.get("focus", ""))
        return {**found, "drawing": lay_out(found)}

    def timeline(self) -> _Contents:
        shelf = self._query.get("shelf", "all")
        return {"shelf": shelf, **self._api.insight.shelf(name=shelf, offset=self._offset, limit=PAGE_SIZE)}

    def duplicates(self) -> _Contents:
        merged = self._query.get("show") == "merged"
        wanted, only_counted = {"offset": self._offset, "limit": PAGE_SIZE}, {"offset": 0, "limit": 1}
        return {
            "merged": merged,
            "waiting": self._api.pairs.waiting(**only_counted if merged else wanted),
            "merges": self._api.pairs.merges(**wanted if merged else only_counted),
        }

    def recall(self) -> _Contents:
        question = self._query.get("q", "").strip()
        kind, recall = self._query.get("kind") or None, self._api.search.recall
        recalled = recall(query=question, top_k=_RECALLED, kind=kind) if question else None
        return {"recalled": recalled, "kinds": get_args(Kind)}

    def performance(self) -> _Contents:
        measured, status = self._api.insight.measurements(), self._api.admin.status()
        latencies = [each for each in measured["latencies"] if each["name"] != _LONG_POLL]
        others = [each for each in latencies if not each["name"].startswith("insight.")]
        return {**measured, "status": status, "latencies": latencies, "chart": charts.latency(others)}

    def settings(self) -> _Contents:
        return form(self._api, self._query.get("scope", "project"))

    def memory(self) -> _Contents:
        memory = perform(self._api, "pmb.show", {"id": self._query.get("id", "")})
        about = {"id": memory["id"]}
        return {
            "memory": memory,
            "subfacts": [perform(self._api, "pmb.show", {"id": each["id"]}) for each in memory["subfacts"]],
            "origin": perform(self._api, "pmb.origin", about) if "origin" in self._query else None,
            "revisions": perform(self._api, "pmb.history", about)[::-1][self._offset :][: PAGE_SIZE + 1],
        }

    def told(self) -> _Contents:
        return {"turns": perform(self._api, "pmb.told", {})}

    def why(self) -> _Contents:
        """Without an id, it lists the lessons to choose from."""
        if about := self._query.get("id"):
            memory = perform(self._api, "pmb.show", {"id": about})
            turns = perform(self._api, "pmb.why", {"id": about})["turns"]
            return {"memory": memory, "trigger_actions": trigger_actions(memory), "turns": turns}
        if question := self._query.get("q", "").strip():
            search = partial(self._api.search.recall, query=question, top_k=_RECALLED)
            found = [each for kind in LESSON_KINDS for each in search(kind=kind)["results"] if each["score"]]
            ids = [each["ulid"] for each in sorted(found, key=lambda each: -each["score"])]
            lessons = [perform(self._api, "pmb.show", {"id": each}) for each in ids]
            return {"memory": None, "lessons": lessons, "more": False}
        shelf = self._api.insight.shelf(name="lessons", offset=self._offset, limit=PAGE_SIZE)
        more = self._offset + PAGE_SIZE < shelf["counts"]["lessons"]
        return {"memory": None, "lessons": shelf["memories"], "more": more}

    def secrets(self) -> _Contents:
        found = self._api.secrets.find()
        return {"summary": secrets_notice(found), "memories": found["memories"]}
