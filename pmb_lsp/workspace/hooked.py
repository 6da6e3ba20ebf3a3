"""Remembers where hooks have been wired, so that hooks that are gone can be told from none at all."""

import hashlib
import os
from pathlib import Path

from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder


def note_hooked(checkout: Checkout | None) -> None:
    """None stands for all of the user's projects."""
    if not (mark := _mark(checkout)).exists():
        private_folder(mark.parent)
        mark.touch(0o600)


def was_hooked(checkout: Checkout) -> bool:
    return _mark(checkout).exists() or _mark(None).exists()


def _mark(checkout: Checkout | None) -> Path:
    name = (
        hashlib.blake2b(os.fsencode(checkout.repository), digest_size=8).hexdigest() if checkout else "user"
    )
    return home_folder() / "hooked" / name
