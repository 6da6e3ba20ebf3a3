"""Notes for `doctor` that a hook got a payload of an unknown shape. Nothing of the payload is kept."""

import time
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.times import DAY
from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import home_folder

REPORTED_DAYS = 7


class UnknownPayload(NamedTuple):
    at: float
    fault: str
    note: Path


def note_unknown_payload(agent: str, fault: str) -> None:
    """It is not kept with a project, since such a payload may not say which it belongs to."""
    write_atomically(_note_of(agent), fault)


def last_unknown_payload(agent: str) -> UnknownPayload | None:
    note = _note_of(agent)
    try:
        found = UnknownPayload(note.stat().st_mtime, note.read_text("utf-8", "replace"), note)
    except FileNotFoundError:
        return None
    return found if found.at > time.time() - REPORTED_DAYS * DAY else None


def _note_of(agent: str) -> Path:
    return home_folder() / "unknown-payloads" / agent
