"""What a name that is gone may have become."""

import posixpath
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from pmb_lsp.code.places import Places

_ALIKE = 0.82
_SHORTEST = 2
_MAX_NAMESAKES = 3


def nearest(name: str, names: Iterable[str]) -> str | None:
    """One that is spelled almost the same, or that only has a word more or less."""
    stem, extension = posixpath.splitext(name.casefold())
    matcher, scores = SequenceMatcher(b=stem), {}
    for other in names:
        other_stem, other_extension = posixpath.splitext(other.casefold())
        is_its_test = extension and ("test" in other) != ("test" in name)
        is_same_kind = other_extension == extension and other.endswith(".d.ts") == name.endswith(".d.ts")
        if not is_same_kind or other == name or is_its_test:
            continue
        matcher.set_seq1(other_stem)
        short, long = sorted((stem, other_stem), key=len)
        is_affixed = short in long and re.fullmatch(
            rf"{re.escape(short)}[-_:][^\W_]+|[^\W_]+[-_]{re.escape(short)}", long
        )
        if extension and re.fullmatch(rf".+[-_]{re.escape(short)}", long):
            continue  # `go_version.go` is about another thing than `version.go`
        is_spelled_alike = (
            matcher.real_quick_ratio() >= _ALIKE <= matcher.quick_ratio() and matcher.ratio() >= _ALIKE
        )
        if len(short) >= _SHORTEST and (is_affixed or is_spelled_alike):
            scores[other] = matcher.ratio()
    return max(sorted(scores), key=scores.__getitem__, default=None)


def near_path(places: Places, path: str) -> str | None:
    """The closest other place that has its name, or else the path with one name in it changed a little."""
    *folders, name = parts = path.split("/")
    namesakes = places.by_name.get(name, [])
    moved = places.ending("/".join(parts[-2:])) or [each for each in namesakes if each in places.files]
    shared = {each: len({*folders} & {*each.split("/")[:-1]}) for each in moved}
    most = max(shared.values(), default=0)
    closest = [each for each in moved if shared[each] == most]
    # A name that many folders have, such as `index.ts`, says little about where it went.
    if folders and len(closest) == 1 and len(moved) <= _MAX_NAMESAKES:
        return closest[0]
    for at in reversed(range(len(parts))):
        above, below = "/".join(parts[:at]), parts[at + 1 :]
        if above:
            names = {each for folder in places.ending(above) for each in places.children.get(folder, ())}
        elif below:
            names = {each.split("/")[-len(parts) :][0] for each in places.ending("/".join(below))}
        else:
            names = {each for each in places.by_name if each[:2] == name[:2] or each[-6:] == name[-6:]}
        paths = {each: "/".join([*parts[:at], each, *below]) for each in names}
        if found := nearest(parts[at], (each for each in names if not below or places.ending(paths[each]))):
            return paths[found]
    return None
