"""Room that each store holds back, so that its engine can still start once the disk is full."""

import logging
import os
import shutil

from pmb_lsp.workspace.files import replace_file
from pmb_lsp.workspace.registry import StoreFolder

log = logging.getLogger(__name__)

# For the address file, and the index of each write-ahead log.
_BYTES = 256 * 1024


def keep_or_release_reserve(store: StoreFolder) -> None:
    """Before the engine opens anything. One that was killed has left its files, whose room serves again."""
    reserve = store.path / "engine.reserve"
    try:
        free = shutil.disk_usage(store.path).free
        if free < _BYTES and not store.address.exists():
            reserve.unlink(missing_ok=True)
        elif free > 4 * _BYTES and not reserve.exists():
            replace_file(reserve, os.urandom(_BYTES), 0o600)  # zeros would take no room on some disks
    except OSError as error:  # a quota, say
        log.warning("no room could be held back for a start on a full disk: %s", error)
