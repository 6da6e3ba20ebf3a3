"""Reads a vault back: the memories on its pages, and what a person has changed or added."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ulid import ULID

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.memory import GOAL_KINDS, GOAL_STATUSES, keyed_body
from pmb_lsp.domain.text import require_text
from pmb_lsp.domain.times import parse_moment
from pmb_lsp.domain.triggers import hashable
from pmb_lsp.exchange.archive.memories import MemoryRecord, new_record
from pmb_lsp.exchange.archive.schema import validated
from pmb_lsp.exchange.records import Format, ImportBatch, Part, Record
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.exchange.texts import read_for_import, read_intact, text_in
from pmb_lsp.exchange.vault.folder import pages_in
from pmb_lsp.exchange.vault.layout import INDEX, SHELVES
from pmb_lsp.exchange.vault.page import Page
from pmb_lsp.workspace.files import UnreadableError

FROM_A_VAULT = "from a vault"

_ANCHOR = re.compile(r"(?P<path>.+?)(?:::(?P<symbol>.+)|:(?P<line>\d+))?", re.DOTALL)
_SAMPLED = 20


def _parts_of(path: Path) -> list[Part]:
    if path.is_dir():
        firsts = (page for name in (INDEX, *SHELVES) for page in islice(pages_in(path, name), _SAMPLED))
        return [Part(path)] if any(Page.read(path / page).is_ours for page in firsts) else []
    page = Page.parse(path, text_in(path))
    if page.is_ours and not page.memory_id:
        raise InvalidInputError(f"{path} only lists other pages: import the vault's folder")
    return [Part(path)] if page.is_ours else []


def _read(part: Part) -> ImportBatch:
    if (path := part.path).is_dir():
        files = [(path / page, kinds[0]) for name, kinds in SHELVES.items() for page in pages_in(path, name)]
        return read_pages(files)
    read_for_import(path)  # a page that was named is refused, where one of many is only skipped
    return read_pages([(path, "lesson")])


def read_pages(files: Sequence[tuple[Path, str]]) -> ImportBatch:
    """Each file comes with the kind that its folder stands for.

    A record's `page` says which revision its page showed, and whether a person has touched it.
    """
    records: dict[str, Record] = {}
    problems, shares = [], []
    for file, kind in files:
        try:
            page = Page.parse(file, read_intact(file))
        except UnreadableError as error:
            problems.append(f"skipped {file}: {error}")
            continue
        if page.body.strip():
            record = _record(page, kind)
            if isinstance(shared := page.fields.get("shared_file"), str):
                shares.append({"name": shared.removeprefix(f"{FOLDER}/"), "memory_id": record["id"]})
            earlier, is_edited = records.get(record["id"]), record["page"]["edited"]
            if earlier and is_edited and earlier["page"]["edited"]:
                problems.append(f"skipped {file}: it is a copy of {earlier['page']['path']}")
            elif is_edited or not earlier:
                records[record["id"]] = record
        elif memory_id := page.memory_id:
            problems.append(f"skipped {file}: it has no text; to drop it, run `pmb-lsp forget {memory_id}`")
    made_by = _maker_of(files[0][0]) if files else ""
    return ImportBatch(
        sections={"memories": list(records.values()), "shares": shares}, made_by=made_by, problems=problems
    )


def _maker_of(file: Path) -> str:
    """The git name that its vault's index gives."""
    indexes = (Page.read(folder / INDEX) for folder in file.parents if (folder / INDEX).is_file())
    return next((str(index.fields.get("made_by") or "") for index in indexes if index.is_ours), "")


def editable_of(page: Page) -> dict[str, Any]:
    fields = page.fields
    pinned = str(fields.get("pinned") or "false").lower()
    if pinned not in ("true", "yes", "false", "no"):
        raise InvalidInputError(f"{page.path}: pinned must be true or false")
    shown = {"content": page.text, "pinned": pinned in ("true", "yes"), "status": fields.get("status")}
    return shown | hashable(page.triggers)


def _record(page: Page, kind: str) -> Record:
    fields, edits = page.fields, editable_of(page)
    own = fields if page.memory_id else {}
    kind = own.get("kind", kind)
    try:
        text = require_text(page.text if own else page.untitled_text, "its text")
        at = parse_moment(own["created"], "created") if "created" in own else page.path.stat().st_mtime
        text, details = _body(kind, text, fields)
        revision = int(str(own.get("revision", 1)))
    except (InvalidInputError, ValueError) as error:
        raise InvalidInputError(f"{page.path}: {error}") from error
    record = new_record(
        *(page.memory_id or str(ULID()), kind, text, own.get("author", PERSON), at),
        details=details | page.triggers | ({"rule": page.rule} if page.rule else {}),
        reason=FROM_A_VAULT,
        pinned=edits["pinned"],
        scope=own.get("scope", "project"),
        anchor=_anchor(fields.get("anchor")),
    )
    shown = {"path": str(page.path), "revision": revision, "edited": not page.is_intact, "added": not own}
    return {**validated(MemoryRecord, record, page.path), "page": shown | {"revised_by": PERSON}}


def _body(kind: str, text: str, fields: Record) -> tuple[str, Record]:
    details: Record = {"project": fields["project"]} if fields.get("project") else {}
    if kind in GOAL_KINDS:
        status = require_choice(fields.get("status", "pending"), "status", GOAL_STATUSES)
        details |= {"status": status, "progress": int(float(str(fields.get("progress", 0)))), "due_at": None}
    if kind == "keyed_fact":
        key = [require_text(fields.get(name), name) for name in ("subject", "attribute")]
        text, keyed = keyed_body(key[0], key[1], text.removeprefix(f"{key[0]} {key[1]}: "))
        details |= keyed
    return text, details


def _anchor(written: object) -> Record | None:
    if not (isinstance(written, str) and (parts := _ANCHOR.fullmatch(written))):
        return None
    kind = parts.lastgroup
    if kind == "path":
        kind = "glob" if re.search(r"[*?{]", written) else "file"
    return {"kind": kind, **parts.groupdict(), "fingerprint": None, "inferred": False}


FORMAT = Format(
    name="vault", noun="a vault", holds="memories", may_be_a_folder=True, parts_of=_parts_of, read=_read
)
