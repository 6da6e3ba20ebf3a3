"""Globs, which follow .gitignore's habit: a pattern with no slash matches at any depth."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import bracex
from wcmatch import glob

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout

_FLAGS: Any = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX
_MAX_ALTERNATIVES = 1_000
# Matching backtracks, so each further star multiplies its time by the length of a name.
_MAX_STARS, _MAX_STARS_IN_A_NAME = 6, 4


def covers(anchor: Anchor, path: str) -> bool:
    if anchor.kind == "glob":
        return _matches(anchor.path, path)
    return anchor.path == path


@lru_cache(maxsize=16_384)  # each redraw of a file asks this of every glob
def _matches(pattern: str, path: str) -> bool:
    return bool(matching(pattern, [path]))


def matching(pattern: str, paths: Sequence[str]) -> list[str]:
    return [] if fault_of(pattern) else _compiled(pattern).filter(paths)


@lru_cache(maxsize=4_096)  # wcmatch itself keeps too few for a store with many globs
def _compiled(pattern: str) -> "glob.WcMatcher[str]":
    return glob.compile(pattern, flags=_FLAGS)


def concerns_folder(pattern: str, folder: str, names: Sequence[str]) -> bool:
    """Whether it matches one of the folder's files, or would match any that is new there."""
    prefix = "" if folder == "." else f"{folder}/"
    return bool(matching(pattern, [prefix + name for name in (*names, "new")]))


def first_match(checkout: Checkout, pattern: str) -> str | None:
    if fault_of(pattern):
        return None
    return next(glob.iglob(pattern, flags=_FLAGS, root_dir=checkout.root), None)


@lru_cache(maxsize=4_096)
def fault_of(pattern: str) -> str | None:
    """Why a glob is not used. An import can bring one in unchecked, and it then matches nothing."""
    try:
        alternatives = bracex.expand(pattern, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        return f"has too many alternatives: the limit is {_MAX_ALTERNATIVES:,}"
    for each in alternatives:
        stars = [len(re.findall(r"\*+", name)) for name in each.split("/")]
        if sum(stars) > _MAX_STARS or max(stars) > _MAX_STARS_IN_A_NAME:
            return f"has too many stars: the limit is {_MAX_STARS}, and {_MAX_STARS_IN_A_NAME} in one name"
        if each.startswith("/") or ".." in each.split("/"):
            return "leads outside the repository"
    return None
