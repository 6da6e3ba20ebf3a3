"""Notices what nobody reports in a checkout: test reports, ended turns, branches, rules and shared files."""

from dataclasses import replace

from pmb_lsp.domain.evidence import Run
from pmb_lsp.domain.pacing import Pace
from pmb_lsp.engine.branches.upkeep import watch_branches
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.runs import take_runs
from pmb_lsp.engine.evidence.turn_end import conclude_ended_turns
from pmb_lsp.engine.rules_files.sync import poll_rules_files
from pmb_lsp.engine.team.settings import SettingsWatch
from pmb_lsp.engine.team.sync import SharedFileWatcher
from pmb_lsp.outcomes.junit.watcher import ReportWatcher
from pmb_lsp.outcomes.same_run import JUNIT

_POLL_SECONDS, _LONGEST_REST_SECONDS = 0.5, 3
_LONGEST_REST_OF_REPORTS_SECONDS = 5
_LESSONS_AT_ONCE = 100


class CheckoutWatcher:
    """The branches are the repository's, so all of its watchers share `branch_pace`."""

    def __init__(self, request: Request, branch_pace: Pace) -> None:
        root, polls = request.checkout.root, request.engine.polls
        self._request = request
        self._reports, self._shared_settings = (
            ReportWatcher(root, request.engine.watches),
            SettingsWatch(root),
        )
        self._files = SharedFileWatcher(polls.pace(_POLL_SECONDS))
        self._pace = polls.pace(_POLL_SECONDS, _LONGEST_REST_SECONDS)
        self._report_pace = polls.pace(_POLL_SECONDS, _LONGEST_REST_OF_REPORTS_SECONDS)
        self._branch_pace = branch_pace

    @property
    def seconds_to_rest(self) -> float:
        is_following_up = self._reports.is_settling or self._files.has_seen_a_change
        return _POLL_SECONDS if is_following_up else self._pace.seconds_left

    def look(self) -> None:
        request = replace(self._request)  # a request caches, so each look gets its own
        with self._pace.polling():
            self._take_reports(request)
            conclude_ended_turns(request)
            if self._branch_pace.is_due:
                with self._branch_pace.polling():
                    watch_branches(request)
            poll_rules_files(request)
            self._files.poll(request)
            _read_triggers(request)

    def _take_reports(self, request: Request) -> None:
        settings, shared = request.engine.settings, self._shared_settings.look(request.engine)
        if not (self._reports.is_settling or self._report_pace.is_due):
            return
        with self._report_pace.polling():
            reports = self._reports.poll(settings.checks_reports, shared.report_globs(settings))
        for each in reports:
            run = Run(each.check, JUNIT, each.paths[0], None, each.excerpt, each.finished_at, each.seconds)
            take_runs(request, [run])


def _read_triggers(request: Request) -> None:
    """Thousands of lessons take seconds, which the first hook to ask would not have."""
    engine = request.engine
    while True:
        with engine.locked():
            if not request.catalog.read_ahead(_LESSONS_AT_ONCE):
                return
        engine.priority.give_way()
