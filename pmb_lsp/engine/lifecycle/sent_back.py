"""Mends the record when a prompt turns out to have been another hook's, which sent the agent back to work."""

from pmb_lsp.domain.evidence import Turn
from pmb_lsp.engine.core import Engine
from pmb_lsp.outcomes.classify import turn_result
from pmb_lsp.outcomes.same_run import checks_of


def join_to_previous(engine: Engine, turn: Turn) -> None:
    records, works = engine.records, engine.workbench.turns

    def write() -> int:
        previous = records.turns.join_to_previous(turn.id)
        records.turns.set_result(previous, turn_result(checks_of(records.outcomes.of(previous))))
        return previous

    with engine.workbench.concluding, engine.locked():
        previous = engine.commit(None, write)
        later = works.pop(turn.id, None)
        if later and (work := works.get(previous)):
            work.edited |= later.edited
            work.commands += later.commands
            work.concluded = False
