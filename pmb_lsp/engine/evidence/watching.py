"""The thread that notices what nobody reports in a checkout: report files, and turns that have gone idle."""

import logging
import threading
import time
from dataclasses import replace

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.evidence import Run
from pmb_lsp.engine.evidence.concluding import Concluding
from pmb_lsp.engine.evidence.runs import Runs
from pmb_lsp.outcomes.junit import ReportWatcher
from pmb_lsp.outcomes.same_run import JUNIT

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Watching(Runs, Concluding):
    def start(self) -> None:
        """Once for each checkout."""
        root = self.caller.checkout.root
        with self.engine.locked():
            if root in self.engine.workbench.watched or not self.engine.elected:
                return
            self.engine.workbench.watched.add(root)
        nobody = replace(self.caller, author=PERSON, conversation=None, key=None)
        watching = replace(self, caller=nobody)
        threading.Thread(target=watching._run, args=[ReportWatcher(root)], daemon=True).start()

    def _run(self, reports: ReportWatcher) -> None:
        while True:
            try:
                for each in reports.poll(self.engine.settings.checks_reports):
                    run = Run(
                        each.check,
                        JUNIT,
                        str(each.paths[0]),
                        None,
                        each.excerpt,
                        each.finished_at,
                        each.seconds,
                    )
                    replace(self).take_runs([run])  # a copy, which has not cached HEAD
                self.conclude_ended_turns()
            except Exception:  # the job's boundary
                log.exception("outcomes could not be gathered in %s", self.caller.checkout.root)
            time.sleep(_POLL_SECONDS)
