"""What each conversation adds to the evidence, and the running totals. All of it can be derived anew."""

from collections.abc import Iterable

from pmb_lsp.domain.evidence import Finding, Total
from pmb_lsp.store.database import Database


class FindingTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take_unsettled(self) -> list[str]:
        return [row[0] for row in self._database.execute("DELETE FROM unsettled RETURNING conversation")]

    def replace(self, conversation: str, findings: Iterable[Finding]) -> None:
        self._database.execute("DELETE FROM findings WHERE conversation = ?", conversation)
        for finding in findings:
            self._database.execute(
                "INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", conversation, *finding
            )

    def totals(self, subject: str) -> list[Total]:
        sql = "SELECT wording, measure, final, positive, n FROM totals WHERE subject = ?"
        return [Total(*row) for row in self._database.execute(sql, subject)]

    def totals_since(self, subject: str, moment: float) -> list[Total]:
        rows = self._database.execute(
            "SELECT wording, measure, final, sum(positive), count(*) FROM findings"
            " WHERE subject = ? AND at >= ? GROUP BY wording, measure, final",
            *(subject, moment),
        )
        return [Total(*row) for row in rows]

    def subjects(self) -> list[str]:
        return [row[0] for row in self._database.execute("SELECT DISTINCT subject FROM totals WHERE n > 0")]
