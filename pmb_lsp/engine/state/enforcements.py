"""Which lessons are enforced, and in which version. Use it with the engine's lock held."""

from collections.abc import Iterable

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import has_files
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.store.database import Database
from pmb_lsp.store.enforcements import EnforcedVersion, EnforcementTable, as_enforced


class Enforcements:
    def __init__(self, databases: Iterable[Database]) -> None:
        self._tables = [EnforcementTable(each) for each in databases]
        self._versions: dict[str, EnforcedVersion] | None = None

    def __contains__(self, memory_id: str) -> bool:
        return memory_id in self.versions

    @property
    def versions(self) -> dict[str, EnforcedVersion]:
        if self._versions is None:
            self._versions = {key: each for table in self._tables for key, each in table.all().items()}
        return self._versions

    def lessons(self, catalog: Catalog) -> list[Memory]:
        """Each as the person saw it."""
        return [
            as_enforced(lesson, each) for key, each in self.versions.items() if (lesson := catalog.find(key))
        ]

    def outdated(self, lesson: Memory) -> Memory | None:
        """The version that is still enforced, if somebody else has changed or removed its rule or anchor."""
        if (version := self.versions.get(lesson.id)) is None:
            return None
        enforced = as_enforced(lesson, version)
        return None if binding_of(enforced) == binding_of(lesson) else enforced

    def invalidate(self) -> None:
        self._versions = None


def binding_of(lesson: Memory) -> object:
    """What an enforcement is bound to. A shared file names no line."""
    rule = lesson.details.get("rule")
    anchor = lesson.chosen_anchor if rule and has_files(rule) else None
    return lesson.state, rule, anchor and anchor.portable
