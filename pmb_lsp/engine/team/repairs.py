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
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, file_named, name_for, rendered


def mend_shared_files(engine: Engine, root: Path, memory_ids: Collection[str]) -> dict[str, str]:
    """Adds the headings without which a rule may say the opposite. Call it outside the lock.

    Returns, by lesson, why a file could not be mended.
    """
    faults = {}
    with engine.workbench.sharing:
        for name, history in _shared_histories(engine, memory_ids):
            try:
                _mend(root, name, history)
            except InvalidInputError as error:
                faults[history[-1].id] = f"{FOLDER}/{name} may still lack its heading: {error}"
    return faults


def redact_shared_files(engine: Engine, root: Path, memory_ids: list[str]) -> dict[str, str]:
    """Returns, by lesson, the name that its file now has."""
    names: dict[str, str] = {}
    with engine.workbench.sharing:
        for name, history in _shared_histories(engine, memory_ids):
            memory_id, file = history[-1].id, file_named(root, name)
            text = require_readable(file)[0].text if file else redact(history[-1].content)
            clean = _clean_name(name, history, text)
            if file:
                _rewrite(file, root / FOLDER / clean)
            names[memory_id] = clean if file else names.get(memory_id, clean)
    return names


def _mend(root: Path, name: str, history: Sequence[Memory]) -> None:
    mended = {old.content: new.content for old, new in pairwise(history) if new.action == "mend"}
    if not (mended and history[-1].state != "forgotten" and (file := file_named(root, name))):
        return
    written, other_fields = require_readable(file)
    if written.text in mended and (text := [*mended.values()][-1]) != written.text:
        lesson = written._replace(text=require_text(text, "a shared lesson", MAX_TEXT))
        with replacement(file, rendered(lesson, other_fields)):
            pass


def _clean_name(name: str, history: list[Memory], text: str) -> str:
    """A name is made of a text's first words, in a form that no pattern may recognise."""
    words = name.rpartition("-")[0]
    is_made_of_a_secret = any(
        words == _first_words(each.content) != _first_words(redact(each.content)) for each in history
    )
    if is_made_of_a_secret or redact(name) != name:
        return name_for(text, history[-1].id)
    return name


def _first_words(text: str) -> str:
    return name_for(text, "").rpartition("-")[0]


def _rewrite(file: Path, target: Path) -> None:
    with replacement(target, rendered(*require_readable(file))):  # which redacts what it reads
        pass
    if target != file:
        file.unlink()


def _shared_histories(engine: Engine, memory_ids: Collection[str]) -> list[tuple[str, list[Memory]]]:
    """With each name that its file has had."""
    with engine.locked():
        shares = engine.records.shares
        found = filter(
            None, (engine.catalog.find(each) for each in shares.memory_ids() if each in memory_ids)
        )
        return [
            (name, engine.history(each)) for each in found for name in dict.fromkeys(shares.names_of(each.id))
        ]
