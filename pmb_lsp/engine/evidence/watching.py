"""The thread that notices what nobody reports in a checkout: report files, idle turns, shared lessons."""

import logging
import threading
import time
from dataclasses import replace

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.evidence import Run
from pmb_lsp.engine.evidence.concluding import Concluding
from pmb_lsp.engine.evidence.runs import Runs
from pmb_lsp.engine.team.following import Following
from pmb_lsp.outcomes.junit import ReportWatcher
from pmb_lsp.outcomes.same_run import JUNIT

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Watching(Runs, Concluding, Following):
    def start(self) -> None:
        """Looks at once, so that a client finds what was just pulled. The thread starts once a checkout."""
        root = self.caller.checkout.root
        try:
            self.follow_shared_files()
        except (PmbError, OSError) as error:
            log.warning("shared lessons could not be read: %s", error)
        with self.engine.locked():
            if root in self.engine.workbench.watched or not self.engine.elected:
                return
            self.engine.workbench.watched.add(root)
        nobody = replace(self.caller, author=PERSON, conversation=None, key=None)
        watching = replace(self, caller=nobody)
        threading.Thread(target=watching._run, args=[ReportWatcher(root)], daemon=True).start()

    def _run(self, reports: ReportWatcher) -> None:
        while self.caller.checkout.root.is_dir():
            try:
                replace(self)._look(reports)
            except Exception:  # the job's boundary
                log.exception("outcomes could not be gathered in %s", self.caller.checkout.root)
            time.sleep(_POLL_SECONDS)
        with self.engine.locked():
            self.engine.workbench.clear(self.caller.checkout.root)

    def _look(self, reports: ReportWatcher) -> None:
        for each in reports.poll(self.engine.settings.checks_reports):
            run = Run(each.check, JUNIT, each.paths[0], None, each.excerpt, each.finished_at, each.seconds)
            self.take_runs([run])
        self.conclude_ended_turns()
        self.follow_shared_files()
