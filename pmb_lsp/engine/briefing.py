"""What an agent is told when it starts a task or picks one up. Always short, and often empty."""

import time
from collections.abc import Iterable

from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import EVENT_KINDS, LESSON_KINDS, Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.presenting import goal_view, words_only_notice
from pmb_lsp.engine.serving import Serving, by_standing, in_project
from pmb_lsp.recall.search import RELEVANT
from pmb_lsp.rpc.views import GoalView, Prepared, ProjectOverview, SessionBrief

_FACT_KINDS = ("fact", "keyed_fact", "preference")
_PREPARED_ITEMS = 3
_LISTED_ITEMS = 10
_RECENT_DAYS = 14
_SESSION_MINUTES = 24 * 60


class Briefing(Serving):
    def prepare(self, *, message: str) -> Prepared:
        """Also begins the agent's turn."""
        search, semantic = self._search_for(message)
        found = [
            each.memory for each in search(lambda memory: memory.is_lesson) if each.relevance >= RELEVANT
        ]
        lessons = sorted(found, key=lambda lesson: lesson.scope == "user")[
            : self.engine.settings.prepare_max_lessons
        ]
        others = [
            each.memory for each in search(lambda memory: not memory.is_lesson) if each.relevance >= RELEVANT
        ]
        since = time.time() - _RECENT_DAYS * DAY
        context = _of_kind(others, (*_FACT_KINDS, "decision"))
        activity = [memory for memory in _of_kind(others, EVENT_KINDS) if memory.occurred_at > since]
        prepared = Prepared(
            lessons=self._notes(lessons, self._surface(lessons, "prepare", new_turn=True)),
            project_context=self._notes(context[:_PREPARED_ITEMS], {}),
            recent_activity=self._notes(activity[:_PREPARED_ITEMS], {}),
            open_goals=_open_goals(others)[:_PREPARED_ITEMS],
        )
        if not semantic and (notice := words_only_notice(self.engine)):
            prepared["notice"] = notice
        return prepared

    def session_brief(self, *, minutes: float | None) -> SessionBrief:
        minutes = require_number(_SESSION_MINUTES if minutes is None else minutes, "minutes", 0, 10**9)
        with self.engine.locked():
            live = self.engine.catalog.select()
        recent = [memory for memory in live if memory.occurred_at >= time.time() - minutes * 60]
        decisions, done, lessons, failures = (
            _of_kind(recent, kinds)[:_LISTED_ITEMS]
            for kinds in (["decision"], EVENT_KINDS, ["lesson"], ["failure"])
        )
        surface_ids = self._surface([*lessons, *failures], "session_brief")
        return {
            "decisions": self._notes(decisions, {}),
            "done": self._notes(done, {}),
            "lessons": self._notes(lessons, surface_ids),
            "failures": self._notes(failures, surface_ids),
            "goals": _open_goals(live)[:_LISTED_ITEMS],
        }

    def project_overview(self, *, name: str) -> ProjectOverview:
        with self.engine.locked():
            ranked = by_standing(
                memory for memory in self.engine.catalog.select() if in_project(memory, name)
            )
        facts, lessons, decisions = (
            _of_kind(ranked, kinds)[:_LISTED_ITEMS] for kinds in (_FACT_KINDS, LESSON_KINDS, ["decision"])
        )
        return {
            "key_facts": self._notes(facts, {}),
            "lessons": self._notes(lessons, self._surface(lessons, "project_overview")),
            "decisions": self._notes(decisions, {}),
            "open_goals": _open_goals(ranked)[:_LISTED_ITEMS],
        }


def _of_kind(memories: Iterable[Memory], kinds: Iterable[str]) -> list[Memory]:
    return [memory for memory in memories if memory.kind in kinds]


def _open_goals(memories: Iterable[Memory]) -> list[GoalView]:
    return [goal_view(memory) for memory in memories if memory.is_open_goal]
