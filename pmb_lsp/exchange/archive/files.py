"""Writing an export, and reading one back from its file or straight from a store."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.archive.schema import FORMAT, VERSION, Sections, checked
from pmb_lsp.store.outbound import count_memories, sections
from pmb_lsp.store.snapshot import Snapshot, snapshot


def export_lines(
    databases: Sequence[Path], made_by: str, on_progress: Callable[[int, int], None]
) -> Iterator[str]:
    """One record a line, in a fixed order, so that two exports compare well."""
    with _stores(databases) as stores:
        total = count_memories(stores)
        yield f'{{"format": "{FORMAT}", "version": {VERSION}, "made_by": {json.dumps(made_by)}'
        for name, records in sections(stores).items():
            yield f',\n"{name}": ['
            for number, record in enumerate(records):
                yield f"{',' if number else ''}\n{json.dumps(record)}"
                if name == "memories":
                    on_progress(number + 1, total)
            yield "\n]"
        yield "}\n"


def read_export(document: dict[str, Any], path: Path) -> Sections:
    version = document.get("version")
    if type(version) is not int or version < 1 or "memories" not in document:
        raise InvalidInputError(f"cannot import {path}: it needs `memories`, and a whole number as `version`")
    if version > VERSION:
        raise InvalidInputError(
            f"cannot import {path}: it has version {version}, from a newer pmb-lsp; this one reads up to "
            f"{VERSION}. Upgrade pmb-lsp"
        )
    return checked(document, path)


def read_stores(databases: Sequence[Path]) -> Sections:
    with _stores(databases) as stores:
        return checked({name: list(records) for name, records in sections(stores).items()}, databases[0])


@contextmanager
def _stores(databases: Sequence[Path]) -> Iterator[list[Snapshot]]:
    with ExitStack() as stack:
        stores = []
        for path in databases:
            stores.append(stack.enter_context(snapshot(path)))
            stores[-1].upgrade()
        yield stores
