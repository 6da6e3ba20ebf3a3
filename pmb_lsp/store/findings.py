"""What each conversation adds to the evidence, and the running totals. All of it can be derived anew."""

from collections import Counter
from collections.abc import Callable, Iterable

from pmb_lsp.domain.evidence import Finding, Total
from pmb_lsp.store.database import Table


class FindingTable(Table):
    def settle(self, findings_of: Callable[[str], Iterable[Finding]]) -> None:
        """In a transaction. Brings each conversation that has changed up to date."""
        for (conversation,) in self._execute("DELETE FROM unsettled RETURNING conversation"):
            self._replace(conversation, findings_of(conversation))

    def is_settled(self) -> bool:
        return not self._execute("SELECT 1 FROM unsettled LIMIT 1")

    def totals(self, subject: str) -> list[Total]:
        sql = "SELECT wording, measure, final, positive, n, rule FROM totals WHERE subject = ?"
        return [Total(*row) for row in self._execute(sql, subject)]

    def totals_since(self, subject: str, moment: float) -> list[Total]:
        rows = self._execute(
            "SELECT wording, measure, final, sum(positive), count(*), rule FROM findings"
            " WHERE subject = ? AND at >= ? GROUP BY wording, measure, final, rule",
            *(subject, moment),
        )
        return [Total(*row) for row in rows]

    def last_broken(self, subject: str, rule: str) -> float | None:
        breaches = "findings WHERE measure = 'chance' AND NOT positive"
        sql = f"SELECT max(at) FROM {breaches} AND subject = ? AND rule = ?"
        moment: float | None = self._value(sql, subject, rule)
        return moment

    def subjects(self) -> list[str]:
        """Those that have any evidence: with the most chances first, then outcomes, then showings."""
        return self._column(
            "SELECT subject FROM totals WHERE n > 0 GROUP BY subject"
            " ORDER BY sum(n * (measure = 'chance')) DESC, sum(n * (measure = 'with')) DESC, sum(n) DESC,"
            " subject DESC"
        )

    def _replace(self, conversation: str, findings: Iterable[Finding]) -> None:
        """Writes only the difference, which in a long conversation is a small part."""
        missing = Counter(findings)
        for row_id, *fields in self._execute(
            "SELECT rowid, subject, wording, measure, final, positive, at, rule FROM findings"
            " WHERE conversation = ?",
            conversation,
        ):
            if missing[stored := Finding(*fields)]:
                missing[stored] -= 1
            else:
                self._execute("DELETE FROM findings WHERE rowid = ?", row_id)
        for finding in missing.elements():
            self._execute("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", conversation, *finding)
