"""Maps repositories to stores. Each store's label describes its project, so there is no list to lose."""

import hashlib
import json
import logging
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pmb_lsp.workspace.checkout import Checkout, git, root_commits
from pmb_lsp.workspace.files import private_folder, write_atomically
from pmb_lsp.workspace.projects import (
    ADDRESS_FILE,
    DATABASE_FILE,
    LABEL_FILE,
    SETTINGS_FILE,
    STORES,
    USER_DATABASE_FILE,
    Identity,
    folder_identity,
    folders_above,
    git_identity,
    is_project,
    is_same_folder,
)

log = logging.getLogger(__name__)

_MAX_EARLIER_CLONES = 20


@dataclass(frozen=True, slots=True)
class Label:
    store: Path
    repository: Path
    is_current: bool  # false once another project has taken that path
    root_commits: list[str]  # in a shallow clone, its oldest ones
    origin: str  # a digest, since an address may hold a password
    folder: Identity | None  # None in a label that only has the path and the commits
    git: Identity | None
    earlier_git: list[Identity]  # clones that had this store at this path before


def read_labels(home: Path) -> list[Label]:
    files = sorted(home.glob(f"{STORES}/*/{LABEL_FILE}"))
    return [label for file in files if (label := read_label(file.parent))]


def read_label(store: Path) -> Label | None:
    try:
        fields = json.loads((store / LABEL_FILE).read_bytes())
        return Label(
            store,
            Path(fields["repository"] or fields["last_seen_at"]),
            bool(fields["repository"]),
            fields["root_commits"],
            fields.get("origin", ""),
            _identity(fields["folder"]) if fields.get("folder") else None,
            _identity(fields["git"]) if fields.get("git") else None,
            [*map(_identity, fields.get("earlier_git", []))],
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        log.warning("%s cannot be read, so its store is not used: %s", store / LABEL_FILE, error)
        return None


def write_label(label: Label) -> None:
    fields = {
        # Empty, it matches no folder for a hook, which reads only this key.
        "repository": str(label.repository) if label.is_current else "",
        "last_seen_at": str(label.repository),
        "root_commits": label.root_commits,
        "origin": label.origin,
        "folder": label.folder,
        "git": label.git,
        "earlier_git": label.earlier_git,
    }
    write_atomically(label.store / LABEL_FILE, json.dumps(fields, indent=2) + "\n")


def _identity(pair: Any) -> Identity:
    inode, born = pair
    return inode, born


class Whereabouts:
    """Where a store's project is now, to compare with later."""

    def __init__(self, store: Path) -> None:
        label = read_label(store)
        self._path = str(label.repository) if label else ""
        self._folder, self._git = folder_identity(self._path), git_identity(self._path)

    def have_changed(self) -> bool:
        """`git init` is no change."""
        self._git = self._git or git_identity(self._path)
        return (folder_identity(self._path), git_identity(self._path)) != (self._folder, self._git)


class Project:
    """A checkout's repository as it is now. Git is asked only when the disk leaves a doubt."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._path = str(checkout.repository)
        self.folder = folder_identity(self._path)
        self.git = git_identity(self._path)

    def has_path_of(self, label: Label) -> bool:
        return is_same_folder(str(label.repository), self._path)

    def is_named_by(self, label: Label) -> bool:
        """Nothing has changed since the label was written."""
        is_here = label.is_current and self.has_path_of(label)
        return is_here and (label.folder, label.git) == (self.folder, self.git)

    def is_folder_of(self, label: Label) -> bool:
        """It is the very folder that the label describes, even after a move or `git init`."""
        then, now = (label.git, self.git) if label.git and self.git else (label.folder, self.folder)
        if now is None or then != now:
            return False
        return self.has_path_of(label) or (now[1] is not None and not self._is_snapshot_of(label))

    def succeeds(self, label: Label) -> bool:
        """It is another folder at the label's path, but the same project: a fresh clone, say."""
        if not self.has_path_of(label):
            return False
        if label.root_commits:
            if (is_related := self.shares_history(label)) is None:
                return label.folder is None and label.is_current and self.git is not None
            is_fork = label.origin and self._origin and label.origin != self._origin
            return is_related and not is_fork and not self._may_have_moved(label)
        if label.folder is None or self.folder is None:
            return label.is_current
        is_half_alike = any(then and then == now for then, now in zip(label.folder, self.folder, strict=True))
        is_undated = label.folder[1] is None and self.folder[1] is None
        return label.is_current and (is_half_alike or is_undated) and not self._keeps_identities

    def shares_history(self, label: Label) -> bool | None:
        """None if git cannot say. Two shallow clones may have only their origin in common."""
        if label.origin and label.origin == self._origin:
            return True
        commits = [commit for commit in label.root_commits if re.fullmatch("[0-9a-f]+", commit)]
        present = git(self._checkout, "rev-list", "--no-walk", "--ignore-missing", *commits, "--")
        return None if present is None else bool(present)

    def label(self, store: Path, earlier: Label | None) -> Label:
        commits, origin, clones = list[str](), "", list[Identity]()
        if earlier:
            is_same_git = earlier.folder is None or earlier.git == self.git
            commits, origin = (earlier.root_commits, earlier.origin) if is_same_git else ([], "")
            clones = [each for each in (*earlier.earlier_git, earlier.git) if each and each != self.git]
        commits, origin = commits or root_commits(self._checkout), self._origin or origin
        clones = clones[-_MAX_EARLIER_CLONES:]
        return Label(store, self._checkout.repository, True, commits, origin, self.folder, self.git, clones)

    def _may_have_moved(self, label: Label) -> bool:
        """Whether its folder could still turn up elsewhere, and be recognised. A reused inode says no."""
        old, new = [*filter(None, (label.folder, label.git))], [*filter(None, (self.folder, self.git))]
        is_gone = any(then[0] == now[0] and then != now for then in old for now in new)
        return bool(old) and not is_gone and self._keeps_identities

    @property
    def _keeps_identities(self) -> bool:
        from pmb_lsp.workspace.mounts import keeps_identities

        return keeps_identities(Path(self._path))

    def _is_snapshot_of(self, label: Label) -> bool:
        """A snapshot of a disk repeats its inodes and times, but the original is still in its place."""
        original = str(label.repository)
        is_in_place = (folder_identity(original), git_identity(original)) == (label.folder, label.git)
        return is_in_place and not label.repository.samefile(self._path)

    @cached_property
    def _origin(self) -> str:
        """Only its owner and name, which are the same over SSH and HTTPS."""
        address = (git(self._checkout, "config", "--get", "remote.origin.url") or "").strip()
        name = "/".join(re.split(r"[/\\:@]+", address.lower().rstrip("/").removesuffix(".git"))[-2:])
        return name and hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


@dataclass(unsafe_hash=True)
class StoreFolder:
    """The files of one repository's memory."""

    path: Path

    def __post_init__(self) -> None:
        self.home = self.path.parent.parent
        self.database = self.path / DATABASE_FILE
        self.user_database = self.home / USER_DATABASE_FILE
        self.settings = self.path / SETTINGS_FILE
        self.decisions = self.path / "shared_settings.json"
        self.user_settings = self.home / "config.toml"
        self.vectors = self.path / "vectors"
        self.code_index = self.path / "code.index"
        self.lock = self.path / "engine.lock"
        self.address = self.path / ADDRESS_FILE
        self.last_stop = self.path / "engine.stop"
        self.log = self.path / "engine.log"
        self.label = self.path / LABEL_FILE
        self.spool = self.path / "spool"

    @property
    def stop_mark(self) -> str:
        """Changes with each `stop`, so that an engine can tell if one came while it was starting."""
        return str(self.last_stop.stat().st_mtime_ns) if self.last_stop.exists() else "never"


def find_store(home: Path, checkout: Checkout) -> StoreFolder | None:
    label = _own_label(read_labels(home), Project(checkout))
    return StoreFolder(label.store) if label else None


def open_store(home: Path, checkout: Checkout) -> StoreFolder:
    """The project's store: the one it has, the one it had before it moved, or a new one."""
    project = Project(checkout)
    label = next(filter(project.is_named_by, read_labels(home)), None)
    # A repository may get its first commit after its store.
    if label and (label.root_commits or not root_commits(checkout)):
        return StoreFolder(label.store)
    from filelock import FileLock

    with FileLock(private_folder(home) / "registry.lock", mode=0o600):
        labels = read_labels(home)
        own = _own_label(labels, project)
        # Others give up the path first, so that no two labels ever name it.
        for other in labels:
            if other is not own and other.is_current and project.has_path_of(other):
                write_label(replace(other, is_current=False))  # it waits for its project to turn up
        store = own.store if own else home / STORES / os.urandom(8).hex()
        write_label(project.label(store, own))
        return StoreFolder(store)


def is_store_of(store: StoreFolder, checkout: Checkout) -> bool:
    """Reads one label, unless the project has changed."""
    label = read_label(store.path)
    return bool(label and Project(checkout).is_named_by(label)) or open_store(store.home, checkout) == store


def stores_left_behind(home: Path, checkout: Checkout) -> list[Label]:
    """Those that may have been this project's, though that cannot be known. The likeliest comes first."""
    project, labels = Project(checkout), read_labels(home)
    own = _own_label(labels, project)

    def is_likely(label: Label) -> bool:
        return project.has_path_of(label) or project.git in label.earlier_git

    def is_possible(label: Label) -> bool:
        if is_nested(label, checkout):
            return True
        if label.is_current and label.repository.exists():
            return False
        has_name = label.repository.name == checkout.repository.name
        return bool(project.shares_history(label) if label.root_commits else has_name)

    others = [label for label in labels if label is not own and StoreFolder(label.store).database.exists()]
    found = [label for label in others if is_likely(label) or is_possible(label)]
    found.sort(key=lambda label: StoreFolder(label.store).database.stat().st_mtime, reverse=True)
    return sorted(
        found, key=lambda label: (not is_likely(label), label.repository.name != checkout.root.name)
    )


def is_nested(label: Label, checkout: Checkout) -> bool:
    """It is of a folder outside git, above or below this project, and the two may once have been one."""
    theirs, ours = str(label.repository), str(checkout.root)
    if not label.is_current or label.git or label.root_commits:
        return False
    return theirs in folders_above(ours) or (is_project(ours) and ours in folders_above(theirs))


def _own_label(labels: list[Label], project: Project) -> Label | None:
    """The same folder on disk comes before the same path."""
    labels = sorted(labels, key=lambda label: (not project.has_path_of(label), not label.is_current))
    same_folder = (label for label in labels if project.is_folder_of(label))
    successor = (label for label in labels if project.succeeds(label))
    return next(same_folder, None) or next(successor, None)
