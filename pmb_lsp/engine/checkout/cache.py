"""What any tracker has worked out from a file's text. Worktrees have most files in common."""

import threading
from dataclasses import dataclass, field

from pmb_lsp.code.anchors.location import Location


@dataclass(frozen=True, slots=True)
class TrackerCache:
    """Both tables are by memory, and each entry begins with what it was worked out from."""

    intact: dict[str, tuple[object, Location]] = field(default_factory=dict)
    # The digests, by path, of the files that have been searched for its twins.
    surveyed: dict[str, tuple[object, dict[str, int]]] = field(default_factory=dict)
    surveying: threading.Lock = field(default_factory=threading.Lock)  # taken before the engine's lock
