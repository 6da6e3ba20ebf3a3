"""Decides which project a folder belongs to. Hooks run this, so paths are plain strings."""

from __future__ import annotations

import os

from pmb_lsp.workspace.identity import folder_identity
from pmb_lsp.workspace.places import git_roots, is_in_use, is_same_folder, labels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What is found at the top of a project that git does not mark.
_PROJECT_FILES = (
    *(".git", ".hg", ".svn", ".jj"),
    *("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"),
    *("build.gradle", "build.gradle.kts", "composer.json", "mix.exs", "Package.swift"),
)
# These are also found in a project's subfolders, and in a folder of projects.
_AGENTS_FILES = (".pmb-lsp", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
_USER_FOLDERS = ("Desktop", "Documents", "Downloads")


def project_roots(folder: str) -> tuple[str, str]:
    """The checkout that a folder belongs to, and its repository. Outside git they are one folder."""
    if roots := git_roots(folder):
        return _with_superproject(roots)
    root = _plain_project(folder)
    return root, root


def _with_superproject(roots: tuple[str, str]) -> tuple[str, str]:
    """A submodule is part of a superproject that has a store, unless it has a memory of its own."""
    root, repository = roots
    outer = git_roots(os.path.dirname(root))
    if not outer or not _is_submodule(root, outer[0]) or _has_memory(repository, known := labels()):
        return roots
    outer = _with_superproject(outer)
    return outer if _stores_of(outer[1], known) else roots


def _is_submodule(root: str, superproject: str) -> bool:
    return os.path.relpath(root, superproject).replace(os.sep, "/") in submodule_paths(superproject)


def submodule_paths(root: str) -> list[str]:
    if not os.path.isfile(modules := os.path.join(root, ".gitmodules")):
        return []
    with open(modules, "rb") as file:
        entries = [os.fsdecode(line).partition("=") for line in file]
    return [value.strip().strip('"') for key, _, value in entries if key.strip() == "path"]


def _plain_project(folder: str) -> str:
    """The nearest folder that has a memory, unless that is only a place where projects are kept."""
    lineage, known = [folder, *folders_above(folder)], labels()
    # The folder's own store comes last, so that a hook at a project's top opens no database.
    top = next((each for each in lineage[1:] if _has_memory(each, known)), None)
    if top is None or _has_memory(folder, known):
        return folder
    between = lineage[: lineage.index(top)]
    if _has_any(top, _PROJECT_FILES):
        return top
    if _has_any(top, _AGENTS_FILES):
        return folder if any(_has_any(each, _PROJECT_FILES) for each in between) else top
    return folder if any(map(is_project, between)) or _holds_repositories(top) else top


def folders_above(folder: str) -> list[str]:
    """Those that it could be a part of, the nearest first."""
    parent = os.path.dirname(folder)
    return [] if _is_common_ground(parent) else [parent, *folders_above(parent)]


def _is_common_ground(folder: str) -> bool:
    """The user's home, what is above it, its standard folders, and those that all users may write in."""
    user = os.path.realpath(os.path.expanduser("~"))
    parent, name = os.path.split(folder)
    return (
        parent == folder
        or (user + os.sep).startswith(folder + os.sep)
        or (parent == user and name in _USER_FOLDERS)
        or not os.access(folder, os.R_OK)
        or bool(os.stat(folder).st_mode & 0o1000)  # sticky, as /tmp is
    )


def is_project(folder: str) -> bool:
    return _has_any(folder, _PROJECT_FILES + _AGENTS_FILES)


def _has_any(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def _holds_repositories(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name, ".git")) for name in os.listdir(folder))


def _has_memory(folder: str, known: dict[str, dict[str, Any]]) -> bool:
    return any(map(is_in_use, _stores_of(folder, known)))


def _stores_of(folder: str, known: dict[str, dict[str, Any]]) -> list[str]:
    """Those whose labels name it, or knew it under another name. The registry decides which is its own."""
    if not os.path.isdir(folder):
        return []
    inode = os.stat(folder).st_ino

    def describes(label: dict[str, Any]) -> bool:
        identity = tuple(label.get("folder") or ())
        return is_same_folder(str(label.get("repository")), folder) or (
            identity[:1] == (inode,) and identity == folder_identity(folder)
        )

    return [store for store, label in known.items() if describes(label)]
