"""What the engine takes of the machine."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from pmb_lsp.workspace.registry import StoreFolder


def helpers_resident_bytes(engine: psutil.Process) -> int:
    total = 0
    for helper in engine.children():
        with suppress(psutil.NoSuchProcess):  # an idle one exits
            total += helper.memory_info().rss
    return total


def disk_bytes(store: StoreFolder, model: Path | None) -> dict[str, int]:
    return {
        "Memories and evidence": _size(store.path.glob(f"{store.database.name}*")),
        "Vectors": _size(store.vectors.rglob("*")),
        "Code index": _size(store.path.glob(f"{store.code_index.name}*")),
        "Backups": _size(store.path.glob("*.backup")),
        "Log": _size(store.path.glob(f"{store.log.name}*")),
        "User-wide memories (shared)": _size(store.home.glob(f"{store.user_database.name}*")),
        "Model (shared)": _size(model.rglob("*")) if model else 0,
    }


def _size(paths: Iterable[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):  # compaction removes files meanwhile
            total += path.stat().st_size if path.is_file() else 0
    return total
