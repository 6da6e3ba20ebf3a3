"""Binds each method of the contract to its use case. It is the only module that knows them all."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from pmb_lsp.contract.api import Api
from pmb_lsp.domain.author import is_agent, remote_token
from pmb_lsp.engine import transcripts
from pmb_lsp.engine.agent import brief, code, events, injection, recall
from pmb_lsp.engine.agent.conversations import ConversationFinder
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.duplicates import decisions, pairs
from pmb_lsp.engine.evidence import audit, follow_through, impact, runs, trials, turn_end
from pmb_lsp.engine.jobs import Jobs
from pmb_lsp.engine.memories import annotate, erase, proposals, record, revise, secrets, selection
from pmb_lsp.engine.rules_files import moving
from pmb_lsp.engine.rules_files.finding import is_rules_file, public_rules_files
from pmb_lsp.engine.rules_files.sharing import share_from
from pmb_lsp.engine.rules_files.sync import try_rules_files
from pmb_lsp.engine.team import settings, sharing
from pmb_lsp.engine.team.sync import has_unread_files, try_shared_files
from pmb_lsp.engine.transfer import imports, vault
from pmb_lsp.engine.views import dashboard, lenses, lists, review, rule_lines, status, told

_First = TypeVar("_First")
_Rest = ParamSpec("_Rest")
_Answer = TypeVar("_Answer")


class Session:
    """One client's connection."""

    def __init__(self, request: Request, jobs: Jobs) -> None:
        self._request = request
        self._vaults = jobs.vaults
        self._importer = imports.Importer()
        self._auditor = audit.Auditor()
        self._conversations = ConversationFinder()
        jobs.start_for(request)
        if request.conversation:
            with request.engine.locked():
                request.engine.want_model(searching=True)

    def api(self, key: str | None, author: str | None = None, call: str | None = None) -> Api:
        """The use cases, bound to one request."""
        request = replace(self._request, key=key, author=author or self._request.author)
        if is_agent(request.author):
            request = self._conversations.resolve(request, call)
        # An editor asks at every key, and says when it saves. A hook's event has the files read in time.
        is_a_tool = bool(self._request.conversation or remote_token(request.author))
        if (is_a_tool or not is_agent(request.author)) and has_unread_files(
            request, at_a_glance=not is_a_tool
        ):
            try_shared_files(replace(request, key=None))
        if is_a_tool or not is_agent(request.author):
            try_rules_files(replace(request, key=None))
        if remote_token(request.author) is not None:
            request = replace(request, public_rules_files=public_rules_files(request))
        return Api(
            memories=_Memories(request),
            corrections=_Revisions(request),
            browsing=_Browsing(request),
            search=_Search(request),
            briefing=_Briefing(request),
            evidence=_Evidence(request),
            code=_Code(request),
            reach=_Reach(request),
            editor=_Editor(request),
            admin=_Admin(request),
            lifecycle=_Lifecycle(request),
            transcripts=_Transcripts(request),
            insight=_Insight(request),
            team=_Team(request),
            transfer=_Transfer(request, self._importer, self._vaults),
            pairs=_Pairs(request),
            secrets=_Secrets(request),
            selection=_Selection(request),
            audit=_Audit(request, self._auditor),
            rules_files=_RulesFiles(request),
        )

    def close(self) -> None:
        request, engine = self._request, self._request.engine
        with engine.locked():
            if engine.sources.disconnect(request.connection):
                request.tracker.nudge()
        if conversation := request.conversation:
            engine.commit(None, lambda: engine.records.turns.end(conversation, "disconnect", time.time()))
            turn_end.conclude_ended_turns(request)


def _bind(use_case: Callable[Concatenate[_First, _Rest], _Answer], first: _First) -> Callable[_Rest, _Answer]:
    """Unlike a bare `partial`, it lets the type checker hold the use case to the contract."""
    return partial(use_case, first)


def _or_settings(
    of_memory: Callable[_Rest, _Answer], of_settings: Callable[_Rest, _Answer]
) -> Callable[_Rest, _Answer]:
    """The shared settings are a row of review, so clients ask about them as about a memory."""

    def route(*arguments: _Rest.args, **named: _Rest.kwargs) -> _Answer:
        chosen = of_settings if settings.is_settings_id(named.get("memory_id")) else of_memory
        return chosen(*arguments, **named)

    return route


class _Memories:
    def __init__(self, request: Request) -> None:
        self.record = _bind(brief.record_batch, request)
        self.remember = _bind(record.remember, request)
        self.record_keyed_fact = _bind(record.record_keyed_fact, request)


class _Revisions:
    def __init__(self, request: Request) -> None:
        self.edit = _bind(revise.edit, request)
        self.annotate = _bind(annotate.annotate, request)
        self.confirm = _or_settings(_bind(revise.confirm, request), _bind(settings.decline, request))
        self.allow = _bind(revise.allow, request)
        self.forget = _bind(revise.forget, request)
        self.forget_auto = _bind(revise.forget_auto, request)
        self.undo = _or_settings(_bind(selection.undo_any, request), _bind(settings.undo, request))
        self.move = _bind(revise.move, request)
        self.restore = _bind(revise.restore, request)
        self.pin = _bind(revise.pin, request)
        self.update_goal = _bind(revise.update_goal, request)
        self.delete = _bind(erase.delete, request)
        self.propose = _bind(proposals.propose, request)
        self.accept = _or_settings(_bind(proposals.accept, request), _bind(settings.accept, request))


class _Selection:
    def __init__(self, request: Request) -> None:
        self.change = _bind(selection.change, request)


class _Browsing:
    def __init__(self, request: Request) -> None:
        self.memories = _bind(lists.list_memories, request)
        self.show = _or_settings(_bind(lists.show, request), _bind(settings.show, request))
        self.history = _or_settings(_bind(lists.history, request), lambda memory_id: [])
        self.locate = _bind(lists.locate, request)
        self.told = _bind(told.list_told, request)
        self.why = _bind(told.why_told, request)
        self.just_kept = _bind(lists.just_kept, request)
        self.goals = _bind(lists.list_goals, request)
        self.keyed_fact_as_of = _bind(lists.keyed_fact_as_of, request)
        self.review = _bind(review.review, request)


class _Search:
    def __init__(self, request: Request) -> None:
        self.recall = _bind(recall.recall, request)
        self.find_lessons = _bind(recall.find_lessons, request)


class _Briefing:
    def __init__(self, request: Request) -> None:
        self.prepare = _bind(brief.prepare, request)
        self.session_brief = _bind(brief.session_brief, request)
        self.handoff = _bind(brief.handoff, request)
        self.project_overview = _bind(brief.project_overview, request)


class _Evidence:
    def __init__(self, request: Request) -> None:
        self.mark_surfacing = _bind(follow_through.mark_surfacing, request)
        self.mark_lesson = _bind(follow_through.mark_lesson, request)
        self.report_command = _bind(runs.report_command, request)
        self.impact = _bind(impact.impact, request)
        self.trials = _bind(trials.list_trials, request)
        self.set_trial = _bind(trials.set_trial, request)


class _Audit:
    def __init__(self, request: Request, auditor: audit.Auditor) -> None:
        self.step = _bind(auditor.step, request)


class _Code:
    def __init__(self, request: Request) -> None:
        self.settle = _bind(code.settle, request)
        self.graph = _bind(code.call_graph, request)
        self.outline = _bind(code.outline_of, request)
        self.overview = _bind(code.overview, request)


class _Reach:
    def __init__(self, request: Request) -> None:
        self.blast_radius = _bind(code.blast_radius, request)
        self.lessons_at = _bind(code.lessons_at, request)
        self.memories_at_call = _bind(code.memories_at_call, request)


class _Editor:
    def __init__(self, request: Request) -> None:
        self.set_buffer = _bind(lenses.set_buffer, request)
        self.note_save = _bind(lenses.note_save, request)
        self.annotations = _bind(lenses.annotations_on, request)
        self.violations = _bind(lenses.rule_violations, request)
        self.wait_for_change = _bind(lenses.wait_for_change, request)


class _RulesFiles:
    def __init__(self, request: Request) -> None:
        self.is_rules_file = _bind(is_rules_file, request)
        self.overview = _bind(rule_lines.overview, request)
        self.rules_at = _bind(rule_lines.rules_at, request)
        self.locate = _bind(rule_lines.locate, request)
        self.problems = _bind(rule_lines.problems, request)


class _Admin:
    def __init__(self, request: Request) -> None:
        self.status = _bind(status.status, request)
        self.warm = _bind(status.warm, request)
        self.reindex = _bind(status.reindex, request)
        self.check_stores = _bind(status.check_stores, request)
        self.enforced_rules = _bind(status.enforced_rules, request)


class _Lifecycle:
    def __init__(self, request: Request) -> None:
        self.observe = _bind(events.observe, request)
        self.delivered = _bind(injection.delivered, request)


class _Transcripts:
    def __init__(self, request: Request) -> None:
        self.search_history = _bind(transcripts.search_history, request)
        self.origin = _or_settings(_bind(transcripts.origin, request), lambda memory_id: None)


class _Insight:
    def __init__(self, request: Request) -> None:
        self.summary = _bind(dashboard.summary, request)
        self.shelf = _bind(dashboard.shelf_page, request)
        self.lessons = _bind(dashboard.lessons_page, request)
        self.to_review = _bind(dashboard.to_review, request)
        self.neighbourhood = _bind(dashboard.neighbourhood, request)
        self.due_for_archive = _bind(dashboard.due_for_archive, request)
        self.measurements = _bind(dashboard.measurements, request)


class _Team:
    def __init__(self, request: Request) -> None:
        self.share = _bind(revise.share, request)
        self.share_from = _bind(share_from, request)
        self.move_out = _bind(moving.move_out, request)
        self.shared = _bind(sharing.list_shared, request)
        self.hidden = _bind(sharing.hidden, request)


class _Transfer:
    def __init__(self, request: Request, importer: imports.Importer, vaults: vault.Vaults) -> None:
        self.find_imports = _bind(imports.find_imports, request)
        self.import_step = _bind(importer.step, request)
        self.write_vault = _bind(_bind(vault.write_vault, request), vaults)


class _Pairs:
    def __init__(self, request: Request) -> None:
        self.waiting = _bind(pairs.list_waiting, request)
        self.to_judge = _bind(pairs.to_judge, request)
        self.merges = _bind(pairs.list_merges, request)
        self.merged_into = _or_settings(_bind(pairs.merged_into, request), lambda memory_id: [])
        self.merge = _bind(decisions.merge, request)
        self.keep_apart = _bind(decisions.keep_apart, request)


class _Secrets:
    def __init__(self, request: Request) -> None:
        self.find = _bind(secrets.find_stored, request)
        self.redact = _bind(secrets.redact_stored, request)
