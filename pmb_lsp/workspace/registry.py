"""Maps repositories to stores. Each store's folder names its repository, so there is no list to lose."""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from pmb_lsp.workspace.checkout import Checkout, root_commits
from pmb_lsp.workspace.files import private_folder, write_atomically
from pmb_lsp.workspace.places import ADDRESS_FILE, LABEL_FILE, STORES, is_same_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class StoreFolder:
    """The files of one repository's memory."""

    path: Path

    @property
    def home(self) -> Path:
        return self.path.parent.parent

    @property
    def database(self) -> Path:
        return self.path / "memory.sqlite"

    @property
    def user_database(self) -> Path:
        return self.home / "user.sqlite"

    @property
    def settings(self) -> Path:
        return self.path / "config.toml"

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
    def log(self) -> Path:
        return self.path / "engine.log"

    @property
    def label(self) -> Path:
        return self.path / LABEL_FILE

    @property
    def spool(self) -> Path:
        return self.path / "spool"


@dataclass(frozen=True, slots=True)
class _Label:
    store: StoreFolder
    repository: Path
    root_commits: list[str]


def find_store(home: Path, checkout: Checkout) -> StoreFolder | None:
    label = _find_label(home, checkout)
    return label.store if label else None


def open_store(home: Path, checkout: Checkout) -> StoreFolder:
    """The repository's store: the one it has, the one it had before it moved, or a new one."""
    if label := _find_label(home, checkout):
        # A repository may get its first commit after its store, and needs it to be found after a move.
        if not label.root_commits and (commits := root_commits(checkout)):
            _write_label(label.store, checkout, commits)
        return label.store
    from filelock import FileLock

    with FileLock(private_folder(home) / "registry.lock", mode=0o600):
        if store := find_store(home, checkout):
            return store
        commits = root_commits(checkout)
        abandoned = (
            label.store
            for label in _labels(home)
            if set(commits) & set(label.root_commits) and not label.repository.exists()
        )
        store = next(abandoned, StoreFolder(home / STORES / os.urandom(8).hex()))
        _write_label(store, checkout, commits)
        return store


def _find_label(home: Path, checkout: Checkout) -> _Label | None:
    repository = str(checkout.repository)
    return next((label for label in _labels(home) if is_same_folder(str(label.repository), repository)), None)


def _labels(home: Path) -> list[_Label]:
    stores = (StoreFolder(file.parent) for file in sorted(home.glob(f"{STORES}/*/{LABEL_FILE}")))
    return [label for store in stores if (label := _read_label(store))]


def _read_label(store: StoreFolder) -> _Label | None:
    try:
        fields = json.loads(store.label.read_bytes())
        return _Label(store, Path(fields["repository"]), fields["root_commits"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        log.warning("%s cannot be read, so its store is not used: %s", store.label, error)
        return None


def _write_label(store: StoreFolder, checkout: Checkout, commits: list[str]) -> None:
    fields = {"repository": str(checkout.repository), "root_commits": commits}
    write_atomically(store.label, json.dumps(fields, indent=2) + "\n")
