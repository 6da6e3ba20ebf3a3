"""What was last read of one checkout's shared files. It is never stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pmb_lsp.code.files import Stamp
from pmb_lsp.exchange.shared_files import SharedLesson
from pmb_lsp.workspace.files import FileStamp


class Look(NamedTuple):
    """All that the lessons of a checkout depend on, outside the store."""

    glance: list[int]
    stamps: dict[str, FileStamp]
    awaited: dict[str, Stamp | bool]  # by path; whether it is a folder, for what is no file


@dataclass(slots=True)
class SharedFolder:
    """Files are known by their names. It changes under the sharing lock."""

    look: Look | None = None  # None until they have all been read
    head: str | None = None  # the commit that was checked out
    stamps: dict[str, FileStamp | None] = field(default_factory=dict)  # None past the limit
    lessons: dict[str, SharedLesson] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # why a file cannot be read
    refused: dict[str, str] = field(default_factory=dict)  # why what it says can be no lesson
    owners: dict[str, str] = field(default_factory=dict)  # the id of each file's lesson
    twins: dict[str, str] = field(default_factory=dict)  # the memory for whose sake a file gives no lesson
    copies: set[str] = field(default_factory=set)  # the files whose lessons, by their ids, have other files
    awaited: dict[str, str] = field(default_factory=dict)  # the path in which a file's anchor was not found
    uncommitted_removals: set[str] = field(default_factory=set)  # by id
