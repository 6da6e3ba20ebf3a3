"""Rewrites shared files whose lessons have gained a heading, or held a secret that is now known."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.files import replacement, require_readable
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, name_for, rendered
from pmb_lsp.store.shares import Share


def mend_shared_files(engine: Engine, root: Path, memory_ids: Collection[str]) -> dict[str, str]:
    """Adds the headings without which a rule may say the opposite. Call it outside the lock.

    Returns, by lesson, why a file could not be mended.
    """
    faults = {}
    with engine.workbench.sharing:
        for share, history in _shared_histories(engine, memory_ids):
            try:
                _mend(engine, root / FOLDER / share.name, share, history)
            except InvalidInputError as error:
                faults[share.memory_id] = f"{FOLDER}/{share.name} may still lack its heading: {error}"
    return faults


def redact_shared_files(engine: Engine, root: Path, memory_ids: list[str]) -> dict[str, str]:
    """Returns, by lesson, the name that its file now has."""
    names = {}
    with engine.workbench.sharing:
        for share, history in _shared_histories(engine, memory_ids):
            names[share.memory_id] = _clean_name(share.name, history)
            _rewrite(engine, root / FOLDER, share, names[share.memory_id])
    return names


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


def _shared_histories(engine: Engine, memory_ids: Collection[str]) -> list[tuple[Share, list[Memory]]]:
    with engine.locked():
        shares = (each for each in engine.records.shares.all().values() if each.memory_id in memory_ids)
        return [
            (each, engine.history(found)) for each in shares if (found := engine.catalog.find(each.memory_id))
        ]
