"""Knows, by its content, a file or folder that holds whole memories, and reads it to its end."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ulid import ULID

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.nesting import TOO_DEEP, require_shallow
from pmb_lsp.domain.text import require_text
from pmb_lsp.exchange import peer
from pmb_lsp.exchange.archive.files import read_export, read_stores
from pmb_lsp.exchange.archive.memories import new_record
from pmb_lsp.exchange.archive.schema import FORMAT, Sections, checked
from pmb_lsp.exchange.lists import read_list
from pmb_lsp.exchange.peer_store import read_peer_store
from pmb_lsp.exchange.rules_authors import Authors
from pmb_lsp.exchange.rules_files import governed_folder
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.exchange.stores import databases_in
from pmb_lsp.exchange.texts import conflict_in, read_intact, read_text
from pmb_lsp.exchange.vault.page import Page
from pmb_lsp.exchange.vault.reader import is_vault, maker_of, pages_of, read_pages
from pmb_lsp.store.foreign import table_names
from pmb_lsp.store.peer import is_peer_store
from pmb_lsp.store.snapshot import snapshot
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import UnreadableError

Source = Literal["export", "store", "vault", "pmb-ai", "list"]
EditingAgent = Callable[[Path], str | None]  # whose words the uncommitted lines of a file may be

_MAX_LIST_LENGTH = 8_000_000
_LIST_SUFFIXES = ("", ".md", ".markdown", ".txt", ".text")
_JSON_START = re.compile(r'(?:\s*[^\s{\[*-][^\n]*\n){0,4}?\s*(?=\{\s*")')  # below a title or a fence
# JSON, XML, a script or binary
_NO_LIST = re.compile(r"\A\s*(?:\{|\[\s*[\[{\]\"]|<[?!](?!--)|#!)|[\x00-\x08](?!\x00*$)", re.MULTILINE)
_OURS = re.compile(rf'"format"\s*:\s*"{FORMAT}"')
_PEERS = re.compile(r'"n_events"\s*:')
_PEERS_TITLE = re.compile(r"^# PMB memory export\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Haul:
    source: Source
    sections: Sections
    problems: list[str] = field(default_factory=list)  # what was skipped
    made_by: str = ""  # a git name, if the source gives one


def read_haul(
    path: Path, checkout: Checkout, author: str, editing_agent: EditingAgent = lambda _: None
) -> Haul | None:
    """None for what may be a transcript, reviews or a rules file. `author` is for texts that name none."""
    if f"/{FOLDER}/" in f"{path.as_posix()}/":
        raise InvalidInputError(
            f"cannot import {path}: shared lessons are read by themselves, from {FOLDER} of this repository"
        )
    if path.is_dir():
        if databases := databases_in(path, checkout):
            return _from_databases(databases)
        return _from_pages(pages_of(path), author) if is_vault(path) else None
    if not path.is_file():
        raise InvalidInputError(f"cannot import {path}: it is no file or folder; save it to a file first")
    if table_names(path):
        return _from_databases([path])
    return None if governed_folder(path.as_posix()) is not None else _from_text(path, author, editing_agent)


def _from_databases(databases: list[Path]) -> Haul | None:
    tables = table_names(databases[0])
    if "revisions" in tables:
        return Haul("store", read_stores(databases))
    if "events" in tables:
        with snapshot(databases[0]) as store:
            problems: list[str] = []
            if is_peer_store(store):
                return Haul("pmb-ai", read_peer_store(store, problems), problems)
    if databases[0].suffix == ".sqlite" and not tables:
        raise InvalidInputError(f"cannot import {databases[0]}: it is empty, or no SQLite file")
    return None


def _from_pages(files: list[tuple[Path, str]], author: str) -> Haul:
    problems: list[str] = []
    return Haul("vault", read_pages(files, author, problems), problems, maker_of(files))


def _from_text(path: Path, author: str, editing_agent: EditingAgent) -> Haul | None:
    text = read_text(path)
    if conflict := conflict_in(text, path):
        return Haul("list", {}, [conflict])
    # Only what is taken here must be intact: a transcript may have a torn line.
    if haul := _recognised(text, path, author, editing_agent):
        try:
            read_intact(path)
        except UnreadableError as error:
            raise InvalidInputError(f"cannot import {path}: {error}") from error
    return haul


def _recognised(text: str, path: Path, author: str, editing_agent: EditingAgent) -> Haul | None:
    if start := _JSON_START.match(text):
        return _from_json(text, start.end(), path)
    if _PEERS_TITLE.search(text, 0, 1_000):
        return _from_peer(peer.listed_events(text, path), path)
    if (page := Page.parse(path, text)).is_ours:
        if not page.memory_id:
            raise InvalidInputError(f"{path} only lists other pages: import the vault's folder")
        return _from_pages([(path, "lesson")], author)
    is_text = path.suffix.lower() in _LIST_SUFFIXES and not _NO_LIST.search(text)
    if is_text and len(text) > _MAX_LIST_LENGTH:
        raise InvalidInputError(
            f"{path} is too long for a list: the limit is {_MAX_LIST_LENGTH:,} characters"
        )
    items = dict.fromkeys(read_list(text)) if is_text else {}
    if not items:
        return None
    now, authors, records = time.time(), Authors(path, author, editing_agent(path)), []
    for number, item in enumerate(items, 1):
        goal = {"status": "pending", "progress": 0, "due_at": None} if item.kind in ("goal", "plan") else {}
        content = require_text(item.text, f"item {number} of {path}")
        details = {"source": "list", "heading": item.heading, **goal}
        writer = authors.of(item.words)
        records.append(new_record(str(ULID()), item.kind, content, writer, now, details=details))
    return Haul("list", {"memories": records})


def _from_json(text: str, start: int, path: Path) -> Haul | None:
    if not (_OURS.search(text) or _PEERS.search(text)):
        return None
    try:
        document, end = json.JSONDecoder(parse_constant=str).raw_decode(text, start)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInputError(
            f"cannot import {path}: its JSON is broken or cut short at {place} ({error.msg})"
        ) from error
    except RecursionError as error:
        raise InvalidInputError(f"cannot import {path}: its JSON {TOO_DEEP}") from error
    except ValueError as error:
        raise InvalidInputError(f"cannot import {path}: its JSON holds a number that is too long") from error
    if document.get("format") != FORMAT and "n_events" not in document:
        return None  # a transcript that speaks of them
    if text[end:].strip().strip("`"):
        line = text.count("\n", 0, end) + 1
        raise InvalidInputError(f"cannot import {path}: more follows the end of its JSON at line {line}")
    require_shallow(document, f"cannot import {path}: its JSON")
    if "n_events" in document:
        return _from_peer(peer.read_events(document.get("events"), path), path)
    return Haul("export", read_export(document, path), made_by=str(document.get("made_by") or ""))


def _from_peer(events: list[peer.Event], path: Path) -> Haul:
    return Haul("pmb-ai", checked({"memories": list(peer.records_of(events).values())}, path))
