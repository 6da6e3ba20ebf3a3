"""Takes newly known secrets out of shared files, and out of their names."""

from pathlib import Path

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.team.histories import shared_histories
from pmb_lsp.engine.team.staging import replacement, require_readable
from pmb_lsp.exchange.shared_files import FOLDER, name_for, rendered
from pmb_lsp.store.shares import Share


def redact_shared_files(engine: Engine, root: Path, memory_ids: list[str]) -> None:
    with engine.workbench.sharing:
        for share, history in shared_histories(engine, memory_ids):
            _rewrite(engine, root / FOLDER, share, _clean_name(share.name, history))


def _clean_name(name: str, history: list[Memory]) -> str:
    """A name is made of a text's first words, in a form that no pattern may recognise."""
    words = name.rpartition("-")[0]
    is_made_of_a_secret = any(
        words == _first_words(each.content) != _first_words(redact(each.content)) for each in history
    )
    if is_made_of_a_secret or redact(name) != name:
        return name_for(redact(history[-1].content), history[-1].id)
    return name


def _first_words(text: str) -> str:
    return name_for(text, "").rpartition("-")[0]


def _rewrite(engine: Engine, folder: Path, share: Share, name: str) -> None:
    shares, file = engine.records.shares, folder / share.name
    if not file.exists():
        engine.commit(None, lambda: shares.save(share._replace(name=name)))
        return
    lesson, other_fields = require_readable(file)  # which redacts what it reads
    with replacement(folder / name, rendered(lesson, other_fields)):
        engine.commit(None, lambda: shares.save(Share(name, share.memory_id, [lesson.digest])))
    if name != share.name:
        file.unlink()
