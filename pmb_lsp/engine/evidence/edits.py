"""What a person has typed and saved in one checkout, since an agent was last prompted there."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pmb_lsp.code.files import Stamp
from pmb_lsp.code.syntax.source import Source

_MAX_FILES = 50
_MAX_VERSIONS = 30  # an editor may save at every pause


class Version(NamedTuple):
    """A text that a file had on disk."""

    source: Source
    saved_at: float
    by_person: bool
    head: str = ""  # the commit that was checked out


@dataclass(slots=True)
class EditedFile:
    versions: list[Version]  # from the newest that a run has seen
    stamp: Stamp | None = None
    unsaved: str | None = None

    def add(self, version: Version) -> None:
        self.versions.append(version)
        del self.versions[1:-_MAX_VERSIONS]


@dataclass(slots=True)
class Edit:
    """A saved change of one lesson's code, which a run has seen. It is stored as a turn."""

    lesson_id: str
    turn_id: int
    saved_at: float
    replaced_at: float = math.inf
    # The id of each outcome that saw it, and the state of the checkout at that run.
    outcomes: dict[int, object] = field(default_factory=dict)


@dataclass(slots=True)
class Edits:
    files: dict[str, EditedFile] = field(default_factory=dict)
    judged: list[Edit] = field(default_factory=list)

    @property
    def shows_a_person(self) -> bool:
        return bool(self.judged) or any(
            file.unsaved is not None or any(each.by_person for each in file.versions)
            for file in self.files.values()
        )

    def file(self, first: Source) -> EditedFile:
        """One that is new here starts from this text."""
        file = self.files.pop(first.path, None) or EditedFile([Version(first, 0, by_person=False)])
        self.files[first.path] = file
        if len(self.files) > _MAX_FILES:
            del self.files[next(iter(self.files))]
        return file
