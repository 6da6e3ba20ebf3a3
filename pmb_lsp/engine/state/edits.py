"""What a person has typed and saved in one checkout, since an agent was last prompted there."""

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
class Edits:
    files: dict[str, EditedFile] = field(default_factory=dict)

    @property
    def shows_a_person(self) -> bool:
        return any(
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
