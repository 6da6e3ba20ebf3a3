"""Writing an export, and reading one back from its file or straight from a store."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.archive.schema import FORMAT, VERSION, checked
from pmb_lsp.exchange.json_files import document_in
from pmb_lsp.exchange.records import Format, ImportBatch, Part
from pmb_lsp.exchange.texts import read_for_import, text_in
from pmb_lsp.store.foreign import Snapshot, snapshot, table_names
from pmb_lsp.store.outbound import count_memories, sections
from pmb_lsp.workspace.registry import StoreFolder


def export_lines(
    databases: Sequence[Path],
    made_by: str,
    settings: Mapping[str, Sequence[str]],
    on_progress: Callable[[int, int], None],
) -> Iterator[str]:
    """One record a line, in a fixed order, so that two exports compare well."""
    with _stores(databases) as stores:
        total = count_memories(stores)
        yield f'{{"format": "{FORMAT}", "version": {VERSION}, "made_by": {json.dumps(made_by)}'
        if settings:
            yield f',\n"settings": {json.dumps(settings)}'
        for name, records in sections(stores).items():
            yield f',\n"{name}": ['
            for number, record in enumerate(records):
                yield f"{',' if number else ''}\n{json.dumps(record)}"
                if name == "memories":
                    on_progress(number + 1, total)
            yield "\n]"
        yield "}\n"


def _export_in(path: Path) -> list[Part]:
    return [Part(path)] if document_in(text_in(path), path, "format", FORMAT) else []


def _read_export(part: Part) -> ImportBatch:
    path = part.path
    document = document_in(read_for_import(path), path, "format", FORMAT) or {}
    version = document.get("version")
    if type(version) is not int or version < 1 or "memories" not in document:
        raise InvalidInputError(f"cannot import {path}: it needs `memories`, and a whole number as `version`")
    if version > VERSION:
        cause = f"it has version {version}, from a newer pmb-lsp; this one reads up to {VERSION}"
        raise InvalidInputError(f"cannot import {path}: {cause}. Upgrade pmb-lsp")
    if not isinstance(settings := document.get("settings", {}), dict):
        raise InvalidInputError(f"cannot import {path}: its `settings` must be an object")
    made_by = str(document.get("made_by") or "")
    return ImportBatch(sections=checked(document, path), made_by=made_by, settings=settings)


def _store_in(path: Path) -> list[Part]:
    return [Part(path)] if "revisions" in table_names(path) else []


def _read_store(part: Part) -> ImportBatch:
    database = part.path / part.name
    store = StoreFolder(database.parent)
    with_user_wide = part.path == store.home and store.user_database.exists()
    with _stores([database, store.user_database] if with_user_wide else [database]) as stores:
        document = {name: list(records) for name, records in sections(stores).items()}
    return ImportBatch(sections=checked(document, database))


@contextmanager
def _stores(databases: Sequence[Path]) -> Iterator[list[Snapshot]]:
    with ExitStack() as stack:
        stores = [stack.enter_context(snapshot(path)) for path in databases]
        for store in stores:
            store.upgrade()
        yield stores


EXPORT = Format(name="export", noun="an export", holds="memories", parts_of=_export_in, read=_read_export)
STORE = Format(name="store", noun="a store", holds="memories", parts_of=_store_in, read=_read_store)
