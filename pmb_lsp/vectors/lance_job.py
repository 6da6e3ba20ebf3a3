"""The child process behind `VectorTable`, and the only code that touches LanceDB."""

import gc
import os
import pickle
import shutil
import sys
import threading
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from pmb_lsp.vectors.child import exit_with_parent

# Each write leaves a fragment and a version behind.
_MAX_VERSIONS = 8

_Rows = NDArray[np.float16]


def read(folder: Path, name: str) -> tuple[list[str], _Rows] | None:
    """None if the table cannot be read."""
    import lancedb

    try:
        rows = lancedb.connect(folder).open_table(name).to_arrow()
        vectors = rows["vector"].combine_chunks()
        return rows["key"].to_pylist(), vectors.flatten().to_numpy().reshape(-1, vectors.type.list_size)
    except Exception:  # noqa: BLE001 - LanceDB has no one type for a damaged file, and the store has it all
        return None


def write(folder: Path, name: str, mode: str, removed: set[str], keys: list[str], rows: _Rows | None) -> None:
    import lancedb
    import pyarrow

    added = None
    if rows is not None:
        vectors = pyarrow.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        added = pyarrow.table({"key": keys, "vector": vectors})
    if mode != "anew":
        table = lancedb.connect(folder).open_table(name)
        if removed:
            table.delete(f"key IN ({', '.join(map(repr, removed))})")
        if added is not None:
            table.add(added)
        if mode == "append":
            if len(table.list_versions()) > _MAX_VERSIONS:
                table.optimize(cleanup_older_than=timedelta(0))
            return
        added = table.to_arrow()  # compaction may leave a deleted row in its file, and a new table cannot
    if folder.exists():
        shutil.rmtree(folder)
    lancedb.connect(folder).create_table(name, added)


def main() -> None:
    gc.disable()  # it would take a fifth of this short life
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    job, folder, *arguments = pickle.load(sys.stdin.buffer)
    run: Any = {"read": read, "write": write}[job]
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        with FileLock(folder.with_suffix(".lock")):  # a killed engine's job may not have noticed yet
            answer = ("", run(folder, *arguments))
    except Exception as error:  # noqa: BLE001 - the job's boundary: the engine reports it
        answer = (repr(error), None)
    pickle.dump(answer, reply)
    reply.flush()
    os._exit(0)  # the engine waits for the exit, and LanceDB's finalisers are slow


if __name__ == "__main__":
    main()
