"""Commands that copy the stores, and put a copy back."""

import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
from filelock import FileLock, Timeout

from pmb_lsp.cli.common import command, connector_for, engine_api, report, say, shell_author, store_of, warn
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import NotFoundError, RefusedError, UnavailableError
from pmb_lsp.domain.text import count
from pmb_lsp.store.backups import Backup, backups_of, take_backup
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.registry import StoreFolder

_STOP_SECONDS = 60
_LOCK_SECONDS = 0.2
_FOLDER = click.Path(file_okay=False, path_type=Path)
_OWNERS = {"project": "this repository's memory", "user": "the user-wide memory"}


@command()
@click.option("--out", type=_FOLDER, metavar="FOLDER", help="Where to put them (default: beside each store).")
def backup(out: Path | None, workspace: Path) -> None:
    """Copy this repository's store and the user-wide one.

    Editors and agents go on working meanwhile. `restore-backup` puts a copy back.

    Examples:
      pmb-lsp backup
      pmb-lsp backup --out ~/backups/shop
    """
    store = store_of(find_checkout(workspace))
    databases = {"project": store.database, "user": store.user_database}
    if not store.database.exists():
        engine_api(workspace).admin.status()  # which makes it
    folder = out and private_folder(out.expanduser().resolve())
    taken = {
        scope: str(take_backup(database, folder or database.parent))
        for scope, database in databases.items()
        if database.exists()
    }
    report(taken, *(f"Copied {_OWNERS[scope]} to {file}" for scope, file in taken.items()))


@command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
def restore_backup(file: Path | None, workspace: Path) -> None:
    """Put a backup in the place of its store. With no FILE, list them.

    What it replaces is kept as another backup. A memory that you deleted since stays deleted. Connected
    editors and agents carry on.

    Examples:
      pmb-lsp restore-backup
      pmb-lsp restore-backup ~/backups/shop/memory.2026-03-01T093000Z.backup
    """
    from pmb_lsp.recall.words import terms

    checkout = find_checkout(workspace)
    store = store_of(checkout)
    if file is None:
        if not (files := [*map(str, backups_of(store.database) + backups_of(store.user_database))]):
            raise NotFoundError(f"there is no backup in {store.path}; name one that is elsewhere")
        report({"backups": files}, "Name one of these, or one that is elsewhere:", *files)
        return
    if is_agent(shell_author()):
        raise RefusedError("only a person can restore a backup, since that undoes corrections")
    copy = Backup(file)
    with _engine_kept_out(checkout, store):
        if copy.scope == "user":
            restored = copy.restore(store.user_database, store.database, terms)
        else:
            if store.vectors.exists():  # they go by revisions' numbers, which will be given out again
                shutil.rmtree(store.vectors)
            restored = copy.restore(store.database, store.user_database, terms)
    try:
        engine_api(workspace).admin.status()  # an engine tells editors to redraw
    except UnavailableError as error:  # the other store may be damaged too
        warn(str(error))
    kept = restored.kept and str(restored.kept)
    report({"scope": copy.scope, **restored._asdict(), "kept": kept}, f"Restored {_OWNERS[copy.scope]}.")
    if restored.left_out:
        say(f"Left out {count(restored.left_out, 'memory', 'memories')} that you had deleted since.")
    if restored.was_damaged:
        say(f"The damaged store is kept as {kept}")
        say("If the backup was kept outside the home, what you deleted since may be back.")
    elif kept:
        say(f"To undo: pmb-lsp restore-backup {shlex.quote(kept)}")


@contextmanager
def _engine_kept_out(checkout: Checkout, store: StoreFolder) -> Iterator[None]:
    """Clients start another as soon as one stops, and it may get the lock first."""
    lock, deadline = FileLock(store.lock, mode=0o600), time.monotonic() + _STOP_SECONDS
    while not lock.is_locked:
        if time.monotonic() > deadline:
            raise UnavailableError(f"the engine did not stop in {_STOP_SECONDS} seconds; nothing was changed")
        connector_for(checkout).stop_engine()
        with suppress(Timeout):
            lock.acquire(_LOCK_SECONDS)
    try:
        yield
    finally:
        lock.release()
