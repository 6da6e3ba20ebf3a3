"""Globs, which follow .gitignore's habit: a pattern with no slash matches at any depth."""

from typing import Any

from wcmatch import glob

from pmb_lsp.domain.anchor import Anchor

GLOB_FLAGS: Any = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX


def covers(anchor: Anchor, path: str) -> bool:
    if anchor.kind == "glob":
        return glob.globmatch(path, anchor.path, flags=GLOB_FLAGS)
    return anchor.path == path
