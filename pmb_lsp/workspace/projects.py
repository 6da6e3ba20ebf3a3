"""Decides which project a folder belongs to. Hooks run this, so paths are plain strings."""

import os

from pmb_lsp.workspace.identity import folder_identity
from pmb_lsp.workspace.places import git_roots, is_same_folder, labels

# What is found at the top of a project that git does not mark.
_PROJECT_FILES = (
    *(".git", ".hg", ".svn", ".jj", ".pmb-lsp", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
    *("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"),
    *("build.gradle", "build.gradle.kts", "composer.json", "mix.exs", "Package.swift"),
)
_USER_FOLDERS = ("Desktop", "Documents", "Downloads")


def project_roots(folder: str) -> tuple[str, str]:
    """The checkout that a folder belongs to, and its repository. Outside git they are one folder."""
    if roots := git_roots(folder):
        return _with_superproject(roots)
    root = _plain_project(folder)
    return root, root


def _with_superproject(roots: tuple[str, str]) -> tuple[str, str]:
    """A submodule is part of a superproject that has a memory, unless it has one of its own."""
    root, repository = roots
    outer = git_roots(os.path.dirname(root))
    if not outer or not _is_submodule(root, outer[0]) or _first_with_store([repository]):
        return roots
    outer = _with_superproject(outer)
    return outer if _first_with_store([outer[1]]) else roots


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
    lineage = [folder]
    while not _is_common_ground(parent := os.path.dirname(lineage[-1])):
        lineage.append(parent)
    top = _first_with_store(lineage)
    if top is None or top == folder:
        return folder
    if _is_project(top):
        return top
    between = lineage[: lineage.index(top)]
    return folder if any(map(_is_project, between)) or _holds_repositories(top) else top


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


def _is_project(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in _PROJECT_FILES)


def _holds_repositories(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name, ".git")) for name in os.listdir(folder))


def _first_with_store(folders: list[str]) -> str | None:
    """One that a label names, or knew under another name. The registry decides whose the store is."""
    known = list(labels())
    for folder in filter(os.path.isdir, folders):
        inode = os.stat(folder).st_ino
        for label in known:
            identity = tuple(label.get("folder") or ())
            if is_same_folder(str(label.get("repository")), folder) or (
                identity[:1] == (inode,) and identity == folder_identity(folder)
            ):
                return folder
    return None
