"""Moving memory in and out. Long work is asked for in steps, each of which takes a moment."""

from typing import NotRequired, Protocol, TypedDict

from pmb_lsp.contract.selection import SelectionChanged
from pmb_lsp.contract.views import Changed, Progress


class ImportSource(TypedDict):
    format: str  # its name in the registry of formats
    path: str
    part: str  # which conversation or database, where the path holds many
    changed: bool  # since it was last imported


class FoundSources(TypedDict):
    sources: list[ImportSource]
    summary: str  # such as "12 conversations and 1 rules file", or "an export"
    notices: list[str]


class ImportedLesson(TypedDict):
    id: str | None  # None in a dry run
    content: str
    heading: str  # with which the content begins
    author: str
    anchor: str | None
    path: str  # where it was read


class ImportReport(TypedDict):
    """As `import --json` prints it."""

    sources: int  # how many were dealt with
    conversations: int  # that had new messages
    messages: int
    lessons: list[ImportedLesson]
    proposals: list[ImportedLesson]  # outsiders' rules, which wait in review
    retired: list[ImportedLesson]  # rules that their files no longer hold
    mended: list[ImportedLesson]  # lessons that took other words or headings from their rules files
    skipped: int  # torn, unknown or non-JSON records
    problems: list[str]  # sources that could not be read
    # Only for a source of whole memories:
    format: NotRequired[str]
    added: NotRequired[int]
    updated: NotRequired[int]
    unchanged: NotRequired[int]
    evidence: NotRequired[int]
    left_out: NotRequired[list[dict[str, str]]]  # each with `id` and `why`
    taken_as_own: NotRequired[list[str]]  # user-wide memories from a source that names no maker


class MemoryPreview(TypedDict):
    """What a person is told about a source of whole memories, beyond the report."""

    found: int
    teammate: str  # its maker, if that is someone else
    own_name: str
    changes: list[str]  # a line for each of the first few
    is_unsigned: bool  # it was taken as the importer's own, and may not be
    user_wide: dict[str, str]  # the texts of `taken_as_own`
    lost_marks: bool  # an agent imported it, so its evidence was left out
    notices: list[str]


class ImportStep(Progress):
    report: ImportReport  # so far
    summary: str  # such as "3 lessons, and 412 messages from 12 conversations"
    preview: MemoryPreview | None


class VaultReport(Progress):
    folder: str
    pages: int
    kept: list[str]  # pages that a person wrote or edited, and that would have been replaced or removed


class NotShared(TypedDict):
    path: str
    first_line: int  # from 1
    last_line: int
    text: str  # how it begins
    why: str


class FileShared(SelectionChanged):
    not_shared: list[NotShared]  # what would be lost with the file


class MovedOut(Changed):
    """The lesson that a rule has become, and what the caller must now delete from the rules file."""

    path: str  # from the repository's root
    range: tuple[int, int, int, int]  # a line from 0 and a column in code points, twice


class TransferApi(Protocol):
    def find_imports(self, *, path: str | None, homes: dict[str, str], only_changed: bool) -> FoundSources:
        """What is at a path; else this repository's transcripts and rules files. It changes nothing."""

    def import_step(
        self, *, sources: list[ImportSource], dry_run: bool, last: ImportStep | None
    ) -> ImportStep:
        """`last` is the answer before this one, from which a new engine can go on."""

    def write_vault(self, *, folder: str, part: str, begin: bool) -> VaultReport:
        """`part` is "code" or "memories"."""
