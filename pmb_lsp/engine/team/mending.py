"""Gives a shared file the headings that its lesson has gained, since its bare words may say the opposite."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.team.histories import shared_histories
from pmb_lsp.engine.team.staging import replacement, require_readable
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, rendered
from pmb_lsp.store.shares import Share


def mend_shared_files(engine: Engine, root: Path, memory_ids: Collection[str]) -> dict[str, str]:
    """Returns, by lesson, why a file could not be mended. Call it outside the lock."""
    faults = {}
    with engine.workbench.sharing:
        for share, history in shared_histories(engine, memory_ids):
            try:
                _mend(engine, root / FOLDER / share.name, share, history)
            except InvalidInputError as error:
                faults[share.memory_id] = f"{FOLDER}/{share.name} may still lack its heading: {error}"
    return faults


def _mend(engine: Engine, file: Path, share: Share, history: Sequence[Memory]) -> None:
    text = history[-1].content
    outdated = {old.content for old, new in pairwise(history) if new.action == "mend"} - {text}
    if not (outdated and history[-1].state == "live" and file.exists()):
        return
    written, other_fields = require_readable(file)
    if written.text in outdated:
        lesson = written._replace(text=require_text(text, "a shared lesson", MAX_TEXT))
        known = share._replace(digests=[*share.digests, lesson.digest])
        with replacement(file, rendered(lesson, other_fields)):
            engine.commit(None, lambda: engine.records.shares.save(known))
