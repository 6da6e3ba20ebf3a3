"""Globs, which follow .gitignore's habit: a pattern with no slash matches at any depth.

An alternative that starts with ! leaves files out: `{src/**,!*.test.ts}`.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pmb_lsp.domain.errors import InvalidInputError

if TYPE_CHECKING:  # `check` has no time for these
    from pmb_lsp.domain.anchor import Anchor
    from pmb_lsp.workspace.checkout import Checkout

_PLAIN_NAME = re.compile(r"\*\*|(?!\.+$|.*\*\*)[\w.* -]+")
# Web frameworks name a route's folder or file so: app/[id]/page.tsx.
_ROUTE = re.compile(r"(?<![^/{,!])\[\[?[\w.=-]+\]\]?(?=[/.,}]|$)")
_MAX_ALTERNATIVES = 1_000
# Matching backtracks, so each further star multiplies its time by the length of a name.
_MAX_STARS, _MAX_STARS_IN_A_NAME = 6, 4


def covers(anchor: "Anchor", path: str) -> bool:
    if anchor.kind == "glob":
        return matches(anchor.path, path)
    return anchor.path == path


@lru_cache(maxsize=16_384)  # each redraw of a file asks this of every glob
def matches(pattern: str, path: str) -> bool:
    return bool(matching(pattern, [path]))


def matching(pattern: str, paths: Sequence[str]) -> list[str]:
    return [] if fault_of(pattern) else [*filter(_matcher(pattern), paths)]


@lru_cache(maxsize=4_096)  # wcmatch itself keeps too few for a store with many globs
def _matcher(pattern: str) -> Callable[[str], object]:
    """Most globs have only names and stars. Those do without wcmatch, whose import would slow `check`."""
    names = pattern.removeprefix("./").split("/") if "/" in pattern else ["**", pattern]
    if not all(map(_PLAIN_NAME.fullmatch, names)):
        from wcmatch import glob

        match, start = (
            glob.compile(_with_routes(pattern), flags=_flags()).match,
            "./" * pattern.startswith("./"),
        )
        return lambda path: match(start + path)
    folders = "".join("(?:[^/]+/)*" if name == "**" else f"{_expression(name)}/" for name in names[:-1])
    return re.compile(folders + (".+" if names[-1] == "**" else _expression(names[-1])), re.DOTALL).fullmatch


def _expression(name: str) -> str:
    return "[^/]*".join(map(re.escape, name.split("*")))


def _flags() -> Any:
    from wcmatch import glob

    return glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.NEGATE | glob.FORCEUNIX


def _with_routes(pattern: str) -> str:
    """A name in brackets matches itself, as well as one of its letters."""
    return _ROUTE.sub(lambda name: f"{{{name[0]},{name[0].replace('[', '[[]')}}}", pattern)


def escaped(path: str) -> str:
    """A glob for this path. It has no backslashes, which an anchor takes for the separators of Windows."""
    return re.sub(r"^!|[{},\\]", "?", re.sub(r"[*?\[]", r"[\g<0>]", path))


def leaves_out(pattern: str, path: str) -> bool:
    """One of its negated alternatives names the file."""
    alternatives = _alternatives(pattern) or () if "!" in pattern else ()
    return any(each.startswith("!") and matches(each[1:], path) for each in alternatives)


def concerns_folder(pattern: str, folder: str, names: Sequence[str]) -> bool:
    """Whether it matches one of the folder's files, or would match any that is new there."""
    prefix = "" if folder == "." else f"{folder}/"
    return bool(matching(pattern, [prefix + name for name in (*names, "new")]))


def first_match(checkout: "Checkout", pattern: str) -> str | None:
    from wcmatch import glob

    if fault_of(pattern):
        return None
    return next(glob.iglob(_with_routes(pattern), flags=_flags(), root_dir=checkout.root), None)


def matches_a_file(checkout: "Checkout", pattern: str) -> bool:
    """A folder whose files were removed may be left behind, empty or with only Python's cache."""
    from wcmatch import glob

    found = (
        ()
        if fault_of(pattern)
        else glob.iglob(_with_routes(pattern), flags=_flags() | glob.NODIR, root_dir=checkout.root)
    )
    return any("__pycache__" in pattern or "__pycache__" not in path for path in found)


def require_glob(pattern: str, name: str) -> None:
    if fault := fault_of(pattern):
        raise InvalidInputError(f"invalid {name}: the glob {fault}")


@lru_cache(maxsize=4_096)
def fault_of(pattern: str) -> str | None:
    """Why a glob is not used. An import can bring one in unchecked, and it then matches nothing."""
    pattern = _with_routes(pattern)
    if (alternatives := _alternatives(pattern) if "{" in pattern else [pattern]) is None:
        return f"has too many alternatives: the limit is {_MAX_ALTERNATIVES:,}"
    for each in alternatives:
        stars = [len(re.findall(r"\*+", name)) for name in each.split("/")]
        if sum(stars) > _MAX_STARS or max(stars) > _MAX_STARS_IN_A_NAME:
            return f"has too many stars: the limit is {_MAX_STARS}, and {_MAX_STARS_IN_A_NAME} in one name"
        if each.startswith(("/", "!/")) or ".." in each.split("/"):
            return "leads outside the repository"
    return None


def _alternatives(pattern: str) -> list[str] | None:
    import bracex

    try:
        return bracex.expand(pattern, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        return None
