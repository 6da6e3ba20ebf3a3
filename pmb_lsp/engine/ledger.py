"""Each lesson's evidence, kept until the store changes, because a lens asks on every keystroke."""

from pmb_lsp.domain.memory import Memory
from pmb_lsp.earned.evidence import Evidence, baseline_of, weigh
from pmb_lsp.earned.statistics import Tally
from pmb_lsp.store.surfacings import SurfacingTable
from pmb_lsp.store.turns import TurnTable


class Ledger:
    def __init__(self, turns: TurnTable, surfacings: SurfacingTable) -> None:
        self._turns = turns
        self._surfacings = surfacings
        self._baseline: Tally | None = None
        self._evidence: dict[str, Evidence] = {}

    def evidence(self, lesson: Memory) -> Evidence:
        if lesson.id not in self._evidence:
            self._baseline = self._baseline or baseline_of(self._turns.judged())
            self._evidence[lesson.id] = weigh(self._surfacings.of(lesson.id), lesson.wording, self._baseline)
        return self._evidence[lesson.id]

    def invalidate(self) -> None:
        self._baseline = None
        self._evidence.clear()
