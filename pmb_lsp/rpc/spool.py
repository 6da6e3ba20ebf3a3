"""Events that a hook could not deliver, one to a file, until the engine takes them."""

import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from pmb_lsp.agents.events import Event
from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.workspace.files import private_folder

log = logging.getLogger(__name__)

MAX_EVENTS = 1_000


class Spooled(TypedDict):
    checkout: str
    event: Event


def put(spool: Path, spooled: Spooled) -> None:
    """Names sort by time. Nothing is synced to disk: that can take longer than a hook has."""
    name = f"{spooled['event']['at']:020.6f}-{os.getpid()}"
    draft = private_folder(spool) / f"{name}.draft"
    try:
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(redact_value(spooled), file)
        draft.replace(spool / f"{name}.json")
    finally:
        draft.unlink(missing_ok=True)  # the disk is full, say
    for oldest in sorted(spool.iterdir())[:-MAX_EVENTS]:
        oldest.unlink(missing_ok=True)


def take(spool: Path) -> Iterator[Spooled]:
    """Oldest first. Each is removed when the next is asked for, so one that was cut short comes again."""
    for file in sorted(spool.glob("*.json")):
        try:
            spooled = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError) as error:
            log.warning("the spooled event %s is lost: %s", file.name, error)
        else:
            yield spooled
        file.unlink(missing_ok=True)
