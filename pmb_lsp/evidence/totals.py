"""A subject's findings, added up. See `findings.py` for the measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from pmb_lsp.domain.evidence import MarkSource, Total
from pmb_lsp.evidence.statistics import Tally


@dataclass(frozen=True, slots=True)
class Totals:
    rows: Sequence[Total]

    def tally(self, *measures: str, final: bool = False) -> Tally:
        rows = [row for row in self.rows if row.measure in measures and row.final >= final]
        return Tally(sum(row.positive for row in rows), sum(row.n for row in rows))

    def of_wording(self, wording: int) -> "Totals":
        return Totals([row for row in self.rows if row.wording == wording])

    def of_rule(self, digest: str) -> "Totals":
        """Without what was found about the lesson's other rules."""
        return Totals([row for row in self.rows if row.rule in ("", digest)])

    @property
    def follow_through(self) -> Tally:
        """Followed, of those followed or ignored."""
        return self.tally("marked_unseen", *(f"by_{source}" for source in get_args(MarkSource)))
