"""What an agent is told when it starts a task or picks one up. Always short, and often empty."""

import json
import time
from collections.abc import Iterable

from pmb_lsp.contract.views import GoalView, Note, Prepared, ProjectOverview, SessionBrief
from pmb_lsp.domain.framing import framed
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import EVENT_KINDS, LESSON_KINDS, Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.evidence.concluding import Concluding
from pmb_lsp.engine.evidence.editor_turns import close_edits
from pmb_lsp.engine.lifecycle.notes import note_for
from pmb_lsp.engine.lifecycle.restoring import Restoring
from pmb_lsp.engine.presenting import goal_view, words_only_notice
from pmb_lsp.engine.serving import by_standing, in_project
from pmb_lsp.recall.search import Found
from pmb_lsp.store.conversations import ToldMemory

_FACT_KINDS = ("fact", "keyed_fact", "preference")
_PREPARED_ITEMS = 3
_LISTED_ITEMS = 10
_RECENT_DAYS = 14
_SESSION_MINUTES = 24 * 60


class Briefing(Restoring, Concluding):
    def prepare(self, *, message: str) -> Prepared:
        """Also begins the agent's turn, unless its hooks have."""
        self._begin_turn()
        relevant = self._relevant_to(message)
        lessons, others = ([each.memory for each in group] for group in (relevant.lessons, relevant.others))
        lessons.sort(key=lambda lesson: lesson.scope == "user")
        since = time.time() - _RECENT_DAYS * DAY
        recent = [memory for memory in _of_kind(others, EVENT_KINDS) if memory.occurred_at > since]
        given, context, activity = self._hand_over(
            "prepare",
            self._first(self.engine.settings.prepare_max_lessons, self._unknown_to_agent(lessons)),
            self._first(_PREPARED_ITEMS, _of_kind(others, (*_FACT_KINDS, "decision"))),
            self._first(_PREPARED_ITEMS, recent),
        )
        goals = _open_goals(others)[:_PREPARED_ITEMS]
        prepared = Prepared(
            lessons=given, project_context=context, recent_activity=activity, open_goals=goals
        )
        if not relevant.semantic and (notice := words_only_notice(self.engine)):
            prepared["notice"] = notice
        self._keep_told(prepared, {each.memory.id: each for each in relevant.lessons})
        return prepared

    def handoff(self) -> str:
        notes = [note_for(each) for each in self._where_work_stands()]
        return framed(notes) if notes else ""

    def session_brief(self, *, minutes: float | None) -> SessionBrief:
        minutes = require_number(_SESSION_MINUTES if minutes is None else minutes, "minutes", 0, 10**9)
        with self.engine.locked():
            live = self.engine.catalog.select()
        recent = [memory for memory in live if memory.occurred_at >= time.time() - minutes * 60]
        kinds = (["decision"], EVENT_KINDS, ["lesson"], ["failure"])
        decisions, done, lessons, failures = self._listed("session_brief", recent, kinds)
        goals = _open_goals(live)[:_LISTED_ITEMS]
        return {
            "decisions": decisions,
            "done": done,
            "lessons": lessons,
            "failures": failures,
            "goals": goals,
        }

    def project_overview(self, *, name: str) -> ProjectOverview:
        with self.engine.locked():
            ranked = by_standing(each for each in self.engine.catalog.select() if in_project(each, name))
        kinds = (_FACT_KINDS, LESSON_KINDS, ["decision"])
        facts, lessons, decisions = self._listed("project_overview", ranked, kinds)
        goals = _open_goals(ranked)[:_LISTED_ITEMS]
        return {"key_facts": facts, "lessons": lessons, "decisions": decisions, "open_goals": goals}

    def _begin_turn(self) -> None:
        engine, conversation, records = self.engine, self.caller.conversation, self.engine.records
        with engine.locked():
            if (
                conversation is None
                or self.caller.rival_turns
                or records.conversations.has(conversation, "hooked")
            ):
                return
            engine.end_idle_turns()
            turn_id = engine.commit(
                self.caller.key and f"{self.caller.key}/turn",
                lambda: records.turns.begin(conversation, self.caller.author, self._root, time.time()),
                hurry=True,
            )
            close_edits(engine, self.caller.checkout)
            present = [
                m
                for each, _ in records.surfacings.present_in(conversation)
                if (m := engine.catalog.find(each))
            ]
        self.conclude_ended_turns()
        self._watch_for(turn_id, present)

    def _keep_told(self, prepared: Prepared, matches: dict[str, Found]) -> None:
        conversation = self.caller.conversation
        notes = [*prepared["lessons"], *prepared["project_context"], *prepared["recent_activity"]]
        if conversation is None or not notes:
            return
        told = [
            ToldMemory(
                id=each["ulid"],
                why=matches[each["ulid"]].why if each["ulid"] in matches else "it bears on the prompt",
                surface_id=each.get("surface_id"),
            )
            for each in notes
        ]
        text, injections = json.dumps(prepared, ensure_ascii=False), self.engine.records.injections
        self.engine.commit(
            self.caller.key and f"{self.caller.key}/told",
            lambda: injections.add(conversation, self.caller.author, "prepare", text, told, delivered=True),
            hurry=True,
        )

    def _listed(
        self, channel: str, memories: list[Memory], kinds: Iterable[Iterable[str]]
    ) -> list[list[Note]]:
        return self._hand_over(
            channel,
            *(self._first(_LISTED_ITEMS, self._unknown_to_agent(_of_kind(memories, each))) for each in kinds),
        )


def _of_kind(memories: Iterable[Memory], kinds: Iterable[str]) -> list[Memory]:
    return [memory for memory in memories if memory.kind in kinds]


def _open_goals(memories: Iterable[Memory]) -> list[GoalView]:
    return [goal_view(memory) for memory in memories if memory.is_open_goal]
