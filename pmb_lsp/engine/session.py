"""One client's stay with the engine."""

import time
from dataclasses import replace

from pmb_lsp.contract.api import Api
from pmb_lsp.domain.author import is_agent
from pmb_lsp.engine.annotating import Annotating
from pmb_lsp.engine.briefing import Briefing
from pmb_lsp.engine.browsing import Browsing
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.evidence.linking import Link
from pmb_lsp.engine.evidence.service import Observing
from pmb_lsp.engine.evidence.watching import Watching
from pmb_lsp.engine.exploring import Exploring
from pmb_lsp.engine.history.service import History
from pmb_lsp.engine.insight.service import Insight
from pmb_lsp.engine.lifecycle.service import Lifecycle
from pmb_lsp.engine.maintaining import Maintaining
from pmb_lsp.engine.pairs.checker import checker_of
from pmb_lsp.engine.pairs.service import Pairs
from pmb_lsp.engine.reaching import Reaching
from pmb_lsp.engine.recording import Recording
from pmb_lsp.engine.searching import Searching
from pmb_lsp.engine.service import Caller
from pmb_lsp.engine.stored_secrets import Secrets
from pmb_lsp.engine.team.correcting import SharedCorrecting
from pmb_lsp.engine.team.service import Team
from pmb_lsp.engine.tracking.tracker import Tracker
from pmb_lsp.engine.transfer.keeper import keep_vault
from pmb_lsp.engine.transfer.service import Transfer


class Session:
    def __init__(self, engine: Engine, caller: Caller, tracker: Tracker) -> None:
        self._engine = engine
        self._caller = caller
        self._tracker = tracker
        self._link = Link(engine)
        self._watching = Watching(engine, caller, tracker)
        self._watching.start()
        keep_vault(engine, caller.checkout, tracker)
        checker_of(engine)
        if caller.conversation:
            with engine.locked():
                engine.want_model(searching=True)

    def api(self, key: str | None, author: str | None = None) -> Api:
        """The services, bound to one request."""
        caller = replace(self._caller, key=key, author=author or self._caller.author)
        context = (
            self._engine,
            self._link.resolve(caller) if is_agent(caller.author) else caller,
            self._tracker,
        )
        return Api(
            memories=Recording(*context),
            corrections=SharedCorrecting(*context),
            browsing=Browsing(*context),
            search=Searching(*context),
            briefing=Briefing(*context),
            evidence=Observing(*context),
            code=Exploring(*context),
            reach=Reaching(*context),
            editor=Annotating(*context),
            admin=Maintaining(*context),
            lifecycle=Lifecycle(*context),
            history=History(*context),
            pairs=Pairs(*context),
            transfer=Transfer(*context),
            team=Team(*context),
            insight=Insight(*context),
            secrets=Secrets(self._engine, caller),
        )

    def close(self) -> None:
        with self._engine.locked():
            if self._engine.sources.disconnect(self._caller.connection):
                self._tracker.nudge()
        if conversation := self._caller.conversation:
            turns = self._engine.records.turns
            self._engine.commit(None, lambda: turns.end(conversation, "disconnect", time.time()))
            self._watching.conclude_ended_turns()
