"""Maps repositories to stores. Each store's folder names its repository, so there is no list to lose."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pmb_lsp.workspace.checkout import Checkout, root_commits
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.labels import Label, Project, read_label, read_labels, write_label
from pmb_lsp.workspace.projects import (
    ADDRESS_FILE,
    DATABASE_FILE,
    LABEL_FILE,
    SETTINGS_FILE,
    STORES,
    folders_above,
    is_project,
)


@dataclass(frozen=True, slots=True)
class StoreFolder:
    """The files of one repository's memory."""

    path: Path

    @property
    def home(self) -> Path:
        return self.path.parent.parent

    @property
    def database(self) -> Path:
        return self.path / DATABASE_FILE

    @property
    def user_database(self) -> Path:
        return self.home / "user.sqlite"

    @property
    def settings(self) -> Path:
        return self.path / SETTINGS_FILE

    @property
    def user_settings(self) -> Path:
        return self.home / "config.toml"

    @property
    def vectors(self) -> Path:
        return self.path / "vectors"

    @property
    def lock(self) -> Path:
        return self.path / "engine.lock"

    @property
    def address(self) -> Path:
        return self.path / ADDRESS_FILE

    @property
    def last_stop(self) -> Path:
        return self.path / "engine.stop"

    @property
    def stop_mark(self) -> str:
        """Changes with each `stop`, so that an engine can tell if one came while it was starting."""
        return str(self.last_stop.stat().st_mtime_ns) if self.last_stop.exists() else "never"

    @property
    def log(self) -> Path:
        return self.path / "engine.log"

    @property
    def label(self) -> Path:
        return self.path / LABEL_FILE

    @property
    def spool(self) -> Path:
        return self.path / "spool"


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
