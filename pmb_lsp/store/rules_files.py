"""The rules files that lessons follow."""

from typing import Literal

from pmb_lsp.store.database import Table

# No agent loads a "list": it was given as PATH, or its lessons came in an export and it was never here.
# A "host" was never imported: a line was moved into it.
Role = Literal["rules", "list", "host"]


class RulesFileTable(Table):
    def all(self) -> dict[str, Role]:
        return {row[0]: row[1] for row in self._execute("SELECT path, role FROM rules_files ORDER BY rowid")}

    def save(self, path: str, role: Role) -> None:
        self._execute(
            "INSERT INTO rules_files VALUES (?1, ?2) ON CONFLICT DO UPDATE SET role = ?2", path, role
        )
