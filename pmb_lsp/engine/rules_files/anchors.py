"""Works out which files a rule holds for, from its file's folder, its front matter and its headings.

Globs are kept as lists here. One that starts with ! leaves files out.
"""

import posixpath
import re
from collections.abc import Collection, Sequence

from pmb_lsp.code.anchors.globs import escaped, matches
from pmb_lsp.exchange.rules_files.front_matter import EVERY_FILE

_WILDCARD = re.compile(r"[*?{]")


def file_globs(folder: str, written: Sequence[str], known_folders: Collection[str]) -> list[str]:
    """`folder` is the one that the file is about, with its slash."""
    globs = [
        "!" * each.startswith("!") + _below(folder, each.removeprefix("!"), known_folders) for each in written
    ]
    return globs if _wanted(globs) else [f"{escaped(folder)}**", *globs]


def narrowed(
    globs: Sequence[str], folder: str, named: Sequence[str], known_folders: Collection[str]
) -> list[str]:
    """To the folders or globs that a rule's headings name. A heading never widens a rule."""
    places = [each for name in named for each in _places(folder, name, known_folders)]
    both = [each for glob in _wanted(globs) for place in places if (each := _intersection(glob, place))]
    return [*both, *_unwanted(globs)] if both else list(globs)


def as_one_glob(globs: Sequence[str]) -> str:
    """Empty for every file."""
    wanted = ["**"] if any(each in EVERY_FILE for each in globs) else _wanted(globs)
    every = list(dict.fromkeys([*wanted, *_unwanted(globs)]))
    return "" if every == ["**"] else every[0] if len(every) == 1 else f"{{{','.join(every)}}}"


def _below(folder: str, glob: str, known_folders: Collection[str]) -> str:
    glob = re.sub(r"\\(?=[\w*])", "/", glob)  # as Cursor writes it on Windows
    name = glob.removeprefix("./").strip("/")
    if name in ("", "."):
        return f"{escaped(folder)}**"
    # People write a nested file's globs from the root too.
    if folder and f"{name}/".startswith(folder) and folder + folder.rstrip("/") not in known_folders:
        folder = ""
    if glob.endswith("/") or folder + name in known_folders:
        return f"{escaped(folder)}{name}/**"
    # A pattern with no slash matches at any depth, also below a folder.
    return escaped(folder) + ("**/" if folder and "/" not in glob and name != "**" else "") + name


def _places(folder: str, name: str, known_folders: Collection[str]) -> list[str]:
    if _WILDCARD.search(name):
        return [_below(folder, name, known_folders)]
    if not name.endswith("/"):  # "apps/web" is a folder, and "net/http" is none
        return [_below(folder, name, known_folders)] if folder + name in known_folders else []
    path = posixpath.normpath(name).strip("/")
    if folder + path not in known_folders:
        if f"/{folder}".endswith(f"/{path}/") or not path.strip("./"):
            return []  # it names the file's own folder
        # A heading may leave out the folders above.
        if alike := sorted(each for each in known_folders if f"/{each}".endswith(f"/{path}")):
            return [f"{escaped(each)}/**" for each in alike if each.startswith(folder)]
    return [_below(folder, name, known_folders)]


def _intersection(first: str, second: str) -> str | None:
    """Where one glob can say it."""
    for outer, inner in ((first, second), (second, first)):
        if outer in EVERY_FILE or (outer.endswith("/**") and inner.startswith(outer[:-2])):
            return inner
    for tree, other in ((second, first), (first, second)):
        above, _, rest = (other if "/" in other else f"**/{other}").partition("**/")
        if tree.endswith("/**") and rest and matches(f"{above}**", tree[:-2] + "file"):
            return f"{tree}/{rest}"
    return None


def _wanted(globs: Sequence[str]) -> list[str]:
    return [each for each in globs if not each.startswith("!")]


def _unwanted(globs: Sequence[str]) -> list[str]:
    return [each for each in globs if each.startswith("!")]
