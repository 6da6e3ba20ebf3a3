"""Reads a checkout's shared files, each again only once it has changed."""

from collections.abc import Container
from contextlib import suppress

from pmb_lsp.code.files import Stamp, stamp_of
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.engine.state.shared_folder import Look, SharedFolder
from pmb_lsp.engine.team.commits import committed, head_stamp
from pmb_lsp.engine.team.identity import stored_name
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_FILES
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import FileStamp

PAST_THE_LIMIT = f"only the first {MAX_FILES:,} are read"


def glance_at(checkout: Checkout) -> list[int]:
    """It changes with HEAD, and when a file is added, replaced or removed, but not by an edit in place."""
    stamps = head_stamp(checkout)
    with suppress(FileNotFoundError, NotADirectoryError):
        stamps.append((checkout.root / FOLDER).stat().st_ctime_ns)
    return stamps


def look_at(checkout: Checkout, folder: SharedFolder) -> Look:
    glance = glance_at(checkout)
    awaited = {path: _stamp_at(checkout, path) for path in {*folder.awaited.copy().values()}}
    while True:
        with suppress(FileNotFoundError):  # git is replacing the files
            return Look(glance, shared_files.stamps_in(checkout.root), awaited)


def _stamp_at(checkout: Checkout, path: str) -> Stamp | bool:
    return stamp_of(checkout, path) or (checkout.root / path).is_dir()


def read_changed(
    checkout: Checkout, folder: SharedFolder, stamps: dict[str, FileStamp], held: Container[str]
) -> set[str]:
    """Returns the names of the files that are new, changed or gone.

    One that cannot be read keeps what it last said. If it is not among the `held`, it says what HEAD has.
    """
    wanted: dict[str, FileStamp | None] = {**stamps, **dict.fromkeys(sorted(stamps)[MAX_FILES:])}
    changed = {name for name, _ in wanted.items() ^ folder.stamps.items()}
    for name in changed:
        folder.lessons.pop(name, None)
        folder.unreadable.pop(name, None)
        try:
            if wanted.get(name):
                folder.lessons[name] = shared_files.read(checkout.root / FOLDER / name)
            elif name in wanted:
                folder.unreadable[name] = PAST_THE_LIMIT
        except (InvalidInputError, OSError) as error:
            folder.unreadable[name] = str(error)
    unheld = (
        name for name in changed & folder.unreadable.keys() if wanted[name] and stored_name(name) not in held
    )
    folder.lessons.update((name, lesson) for name, lesson in committed(checkout, unheld).items() if lesson)
    folder.stamps = wanted
    return changed
