"""Globs, which follow .gitignore's habit: a pattern with no slash matches at any depth."""

from typing import Any

from wcmatch import glob

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout

_FLAGS: Any = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX


def covers(anchor: Anchor, path: str) -> bool:
    if anchor.kind == "glob":
        return glob.globmatch(path, anchor.path, flags=_FLAGS)
    return anchor.path == path


def first_match(checkout: Checkout, pattern: str) -> str | None:
    return next(glob.iglob(pattern, flags=_FLAGS, root_dir=checkout.root), None)
