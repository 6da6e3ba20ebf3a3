"""What the importers of every format share: who imports, whether for real, and the report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pmb_lsp.contract.transfer import ImportedLesson, ImportReport, MemoryPreview
from pmb_lsp.domain.memory import Draft
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.past_acts import ActPlacer

LessonList = Literal["lessons", "proposals", "retired", "mended"]


@dataclass
class ImportRun:
    request: Request
    dry_run: bool
    report: ImportReport
    preview: MemoryPreview | None = None
    rules_files: list[Path] = field(default_factory=list)  # that are still to be imported

    @cached_property
    def placer(self) -> ActPlacer:
        return ActPlacer(self.request)

    def commit(self, write: Callable[[], str]) -> str | None:
        """The id that `write` returns, or None in a dry run."""
        return None if self.dry_run else self.request.engine.commit(None, write)

    def list_lesson(
        self, name: LessonList, lesson: Draft, memory_id: str | None, author: str, path: str
    ) -> None:
        anchor = str(lesson.anchor) if lesson.anchor else None
        listed = ImportedLesson(
            id=memory_id,
            content=lesson.content,
            heading=lesson.heading,
            author=author,
            anchor=anchor,
            path=path,
        )
        self.report[name].append(listed)
