"""Finds this repository's stores in a folder that was copied or handed over: ours, or pmb-ai's."""

import json
from pathlib import Path

import yaml

from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.exchange.texts import read_text
from pmb_lsp.workspace.checkout import Checkout, root_commits
from pmb_lsp.workspace.projects import LABEL_FILE, STORES
from pmb_lsp.workspace.registry import StoreFolder

_PEER_DATABASE = "events.sqlite"


def database_in(folder: Path, checkout: Checkout) -> Path | None:
    """The folder is one store's, or a whole home."""
    for database in (StoreFolder(folder).database, folder / _PEER_DATABASE):
        if database.is_file():
            return database
    if ours := [StoreFolder(label.parent) for label in sorted(folder.glob(f"{STORES}/*/{LABEL_FILE}"))]:
        commits = set(root_commits(checkout))
        present = [each for each in ours if each.database.exists()]
        known = [each.database for each in present if _belongs_to(each, checkout, commits)]
        return _only_match(known, [each.path for each in ours], folder)
    if theirs := peer_databases(folder):
        known = [each for each in theirs if is_peer_store_of(each, checkout)]
        return _only_match(known, [each.parent for each in theirs], folder)
    return None


def peer_databases(home: Path) -> list[Path]:
    folder = home if home.name == "workspaces" else home / "workspaces"
    return sorted(folder.glob(f"*/{_PEER_DATABASE}"))


def is_peer_store_of(database: Path, checkout: Checkout) -> bool:
    label = database.with_name("meta.yaml")
    try:
        root = yaml.safe_load(read_text(label))["root"] if label.is_file() else None
    except (yaml.YAMLError, KeyError, TypeError):
        return False  # it can still be named outright
    return root == str(checkout.root)


def _belongs_to(store: StoreFolder, checkout: Checkout, commits: set[str]) -> bool:
    try:
        label = json.loads(read_text(store.label))
        return label["repository"] == str(checkout.repository) or bool(commits & set(label["root_commits"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidInputError(f"cannot read {store.label}: {error}") from error


def _only_match(known: list[Path], everything: list[Path], folder: Path) -> Path:
    if len(known) != 1:
        choices = "\n  ".join(map(str, [each.parent for each in known] or everything))
        raise NotFoundError(f"{folder} has no one store that is this repository's. Name one:\n  {choices}")
    return known[0]
