"""Runs one repository's engine: `python -m pmb_lsp.daemon STORE`. Front ends do this on demand."""

import gc
import os
import sys
from pathlib import Path
from typing import NoReturn

from filelock import FileLock, Timeout

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.launcher import EXIT_LOST_ELECTION, EXIT_NO_SOCKETS, EXIT_REFUSED
from pmb_lsp.workspace.package import PACKAGE, last_change
from pmb_lsp.workspace.registry import StoreFolder

# Long enough that the losers of an election are not restarted in a tight loop while the winner starts.
_ELECTION_SECONDS = 2


def main() -> NoReturn:
    os.umask(0o077)
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # their idle threads spin
    store = StoreFolder(Path(sys.argv[1]))
    stop_mark, package, changed_at = sys.argv[2:5] or (store.stop_mark, PACKAGE, str(last_change(PACKAGE)))
    lock = FileLock(store.lock)  # held until the process ends, however it ends
    try:
        lock.acquire(_ELECTION_SECONDS)
    except Timeout:
        sys.exit(EXIT_LOST_ELECTION)
    except OSError as error:
        print(f"cannot write in {store.path}: {error.strerror}", file=sys.stderr)
        sys.exit(EXIT_REFUSED)
    if store.stop_mark != stop_mark:  # a front end that still needs an engine starts another
        sys.exit(EXIT_LOST_ELECTION)

    gc.disable()  # until the store is loaded, nearly all that is made stays
    from pmb_lsp.daemon.lifetime import run_engine
    from pmb_lsp.daemon.listener import SocketsForbiddenError

    try:
        run_engine(store, stop_mark, package, int(changed_at))
    except (PmbError, OSError) as error:
        print(error, file=sys.stderr, flush=True)
        # At once: closing a store that was refused would move its log's pages into it.
        os._exit(EXIT_NO_SOCKETS if isinstance(error, SocketsForbiddenError) else EXIT_REFUSED)


main()
