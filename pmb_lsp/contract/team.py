"""Sharing lessons with a team."""

from typing import Protocol, TypedDict

from pmb_lsp.contract.views import Changed, MemoryView


class SharedView(MemoryView):
    file: str  # from the repository's root
    shared: bool


class SharingChanged(SharedView, Changed):
    pass


class Sharing(TypedDict):
    lessons: list[SharedView]
    problems: list[str]  # files that were skipped


class TeamApi(Protocol):
    def share(self, *, memory_id: str, shared: bool, revision: int | None = None) -> SharingChanged: ...
    def shared(self) -> Sharing: ...
    def hidden(self, *, ids: list[str]) -> list[str]:
        """Those of these memories that the caller may not see."""
