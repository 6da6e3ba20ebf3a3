"""Finds the home, a folder's checkout and its store. Hooks run this, so paths are plain strings."""

import json
import os
import sys

STORES = "stores"
LABEL_FILE = "repository.json"
ADDRESS_FILE = "engine.json"


def home() -> str:
    if override := os.environ.get("PMB_LSP_HOME"):
        return os.path.realpath(os.path.expanduser(override))
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif not os.path.isabs(data := os.environ.get("XDG_DATA_HOME", "")):
        data = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.abspath(os.path.join(os.path.expanduser(data), "pmb-lsp"))


def git_roots(folder: str) -> tuple[str, str] | None:
    """The checkout around a folder, and its repository.

    Reads git's own pointer files: quicker than running git, and it needs none installed.
    """
    git_folder = os.path.join(folder, ".git")
    if os.path.isfile(git_folder):
        git_folder = os.path.join(folder, _pointer(git_folder).removeprefix("gitdir: "))
    if not os.path.exists(os.path.join(git_folder, "HEAD")):
        parent = os.path.dirname(folder)
        return None if parent == folder else git_roots(parent)
    if os.path.isfile(pointer := os.path.join(git_folder, "commondir")):
        git_folder = os.path.join(git_folder, _pointer(pointer))
    common = os.path.realpath(git_folder)
    # Named by its folder, so that a project keeps its memory through `git init`.
    return folder, os.path.dirname(common) if os.path.basename(common) == ".git" else common


def address_of_engine(repository: str) -> dict[str, str | int | None] | None:
    """What the repository's engine has published. None if it has not, whatever the reason."""
    stores = os.path.join(home(), STORES)
    for name in sorted(os.listdir(stores)) if os.path.isdir(stores) else ():
        # Few stores have an engine running, so few labels are read.
        if address := _fields(os.path.join(stores, name, ADDRESS_FILE)):
            label = _fields(os.path.join(stores, name, LABEL_FILE))
            if is_same_folder(str(label.get("repository")), repository):
                return address
    return None


def is_same_folder(one: str, other: str) -> bool:
    """macOS ignores case, yet `realpath` keeps it. Unlike paths are not touched: a mount may hang."""
    if one == other:
        return True
    try:
        return one.casefold() == other.casefold() and os.path.samefile(one, other)
    except OSError:  # one of them is gone
        return False


def _fields(path: str) -> dict[str, str | int | None]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}


def _pointer(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()
