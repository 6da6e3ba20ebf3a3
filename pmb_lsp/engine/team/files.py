"""Prepares the change to a shared lesson's file that goes with a change to the lesson."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pmb_lsp.code.anchors.location import FOUND
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent, is_person, is_teammate
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import require_text
from pmb_lsp.domain.triggers import TRIGGER_KEYS, own_triggers
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.team.identity import given_of, said_by, stored_name
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, SharedLesson, name_for, read_whole
from pmb_lsp.store.changes import SharedFileEdit
from pmb_lsp.store.shares import Holding
from pmb_lsp.workspace.checkout import git_name
from pmb_lsp.workspace.files import once_free, write_atomically


class FileDraft(NamedTuple):
    name: str
    text: str | None  # None removes the file, and an empty one starts it
    describes: Memory | None = None  # the text is updated where the lesson differs from this, else all over
    gives_an_id: bool = False  # even if nothing else changes


class StagedFile(NamedTuple):
    edit: SharedFileEdit
    lesson: SharedLesson | None  # what the file will say, unless it is removed


@contextmanager
def staged_file(
    request: Request, before: Memory, after: Memory, draft: FileDraft | None
) -> Iterator[StagedFile | None]:
    """The file changes if, and only if, the block succeeds. Hold the sharing lock, and not the engine's."""
    if (draft := draft or _following(request, before, after)) is None:
        yield None
        return
    file, present = request.checkout.root / FOLDER / draft.name, text_of(request, draft.name)
    text = None if draft.text is None else _updated(request, draft, before, after)
    edit = SharedFileEdit(after.id, request.root, draft.name, present, text)
    if text == present:
        yield None
    elif text is None:
        with removal(file):
            yield StagedFile(edit, None)
    else:
        with replacement(file, text):
            yield StagedFile(edit, shared_files.parse(text)[0])


def note_written(request: Request, name: str, memory_id: str, lesson: SharedLesson | None) -> None:
    """In the change's transaction, so that the checkout has the new version at once."""
    engine, root = request.engine, request.checkout.root
    if lesson:
        engine.records.shares.link(stored_name(name), lesson.id, memory_id)
    engine.checkouts.hold(root, memory_id, lesson and Holding(stored_name(name), lesson.version))


def remove_file(request: Request, name: str) -> None:
    """At once, and for good. Hold the sharing lock."""
    if file := shared_files.file_named(request.checkout.root, name):
        with removal(file):
            pass


def file_of(request: Request, memory: Memory) -> str | None:
    """Its name, if this checkout has it. A file that is only on another branch is not brought here."""
    root = request.checkout.root
    with request.engine.locked():
        name = request.engine.checkouts.file_of(root, memory.id) if memory.scope == "project" else None
    if name is None or (root / FOLDER / name).exists():
        return name
    return next((each for each in shared_files.stamps_in(root) if stored_name(each) == name), None)


def new_name(request: Request, memory: Memory) -> str:
    """That of its file on other branches, so that they merge, unless another file has it here."""
    with request.engine.locked():
        names = [*request.engine.records.shares.names_of(memory.id)[-1:], name_for(memory.content, memory.id)]
    free = (each for each in names if not os.path.lexists(request.checkout.root / FOLDER / each))
    return next(free, f"{memory.id.lower()}.md")


def fault_in_file(request: Request, memory: Memory) -> str | None:
    folder = request.engine.workbench.shared_folders.get(request.checkout.root)
    faults = folder.unreadable | folder.refused if folder else {}
    if faults and (name := file_of(request, memory)) and (fault := faults.get(name)):
        return f"{FOLDER}/{name} was skipped, so this is its last good lesson: {fault}"
    return None


def text_of(request: Request, name: str) -> str | None:
    """To the byte if it is UTF-8, so that an undo leaves nothing for git to show."""
    if (file := shared_files.file_named(request.checkout.root, name)) is None:
        return None
    written = require_readable(file)
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        return shared_files.rendered(*written)


def outdated_anchor(request: Request, located: Located) -> tuple[str, Anchor] | None:
    """For a shared lesson whose code was renamed or moved: its file's name, and the anchor to write there."""
    here = located.memory.chosen_anchor
    if here is None or located.state not in FOUND:
        return None
    with request.engine.locked():
        stored = request.catalog.find(located.memory.id)
    has_moved = stored and stored.anchor and stored.anchor.portable != here.portable
    if not has_moved or (name := file_of(request, located.memory)) is None:
        return None
    try:
        written = shared_files.read(request.checkout.root / FOLDER / name)
    except (InvalidInputError, OSError):
        return None  # it cannot be rewritten until it is mended, and `share` names it
    return None if written.anchor == here.portable else (name, here)


def require_readable(file: Path) -> tuple[SharedLesson, dict[str, Any]]:
    """A file that cannot be read holds words that the store lacks, such as a teammate's side of a merge."""
    try:
        return read_whole(file)
    except (InvalidInputError, OSError) as error:
        raise InvalidInputError(f"nothing was changed, as {file} must be mended first: {error}") from error


@contextmanager
def replacement(file: Path, text: str) -> Iterator[None]:
    """What can fail, such as writing to a full disk, fails before the block. Only a rename comes after it."""
    if os.path.realpath(file) != str(file):
        raise InvalidInputError(f"{file} leads elsewhere through a link, so nothing was written")
    staged = _beside(file)
    with _refusing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        staged.unlink(missing_ok=True)  # it could be a link
        write_atomically(staged, text, mode=0o644)
    try:
        yield
        once_free(lambda: staged.replace(file))
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def removal(file: Path) -> Iterator[None]:
    require_readable(file)
    staged = _beside(file)
    with _refusing(file):
        once_free(lambda: file.replace(staged))
    try:
        yield
    except BaseException:
        staged.replace(file)
        raise
    staged.unlink()


def _following(request: Request, before: Memory, after: Memory) -> FileDraft | None:
    """A user-wide lesson is private, though some worktree has its file. So is forgetting a teammate's."""
    if before == after or before.scope == "user" or (name := file_of(request, before)) is None:
        return None
    if after.state != "live":
        return None if is_teammate(before.author) else FileDraft(name, None)
    return FileDraft(name, text_of(request, name), before) if _differing(before, after) else None


def _updated(request: Request, draft: FileDraft, before: Memory, after: Memory) -> str:
    """What is not concerned stays as the file has it, such as an anchor in the words of whoever wrote it."""
    text = draft.text or ""
    fields = _differing(draft.describes, after) if draft.describes else SharedLesson._fields
    if not (fields or draft.gives_an_id):
        return text
    written, other_fields = shared_files.parse(text) if text else (SharedLesson(""), {})
    wanted = _as_shared(request, before, after)
    lesson = written._replace(**{field: getattr(wanted, field) for field in fields})
    identified = lesson._replace(id=_id_for(request, written, after))
    is_unchanged = lesson == written and (identified == written or not draft.gives_an_id)
    return text if is_unchanged else shared_files.rendered(identified, other_fields)


def _id_for(request: Request, written: SharedLesson, memory: Memory) -> str:
    """Teammates know a lesson by the id that its file has had, which may not be its id here."""
    with request.engine.locked():
        shares = request.engine.records.shares
        ids = [
            memory.id,
            *(each for each in shares.file_ids_of(memory.id) if shares.by_id(each) == memory.id),
        ]
    return written.id if written.id in ids else ids[-1]


def _differing(before: Memory, after: Memory) -> tuple[str, ...]:
    """The fields of a shared file that a change concerns."""
    old, new = {**own_triggers(before)}, {**own_triggers(after)}
    changed: dict[tuple[str, ...], bool] = {
        ("text", "corrected_by"): before.content != after.content,
        ("anchor",): before.chosen_anchor != after.chosen_anchor,
        ("rule", "language"): before.details.get("rule") != after.details.get("rule"),
        ("given",): given_of(before) != given_of(after),
        **{(key,): old[key] != new[key] for key in TRIGGER_KEYS},
    }
    return tuple(field for fields, differs in changed.items() if differs for field in fields)


def _as_shared(request: Request, before: Memory, after: Memory) -> SharedLesson:
    here = request.locate([before])[0].memory if after.anchor == before.anchor else after
    writer = _writer(request, before, after)
    return said_by(after)._replace(
        text=redact(require_text(after.content, "a shared lesson", MAX_TEXT)),
        author=_signature(request, after.author),
        anchor=here.chosen_anchor.portable if here.chosen_anchor else "",
        language=after.details.get("rule", {}).get("language") or "",
        corrected_by="" if writer == after.author else _signature(request, writer),
    )


def _writer(request: Request, before: Memory, after: Memory) -> str:
    """Of the text, as the store will give it after the change."""
    if after.wording != before.wording:  # an earlier text returns
        with request.engine.locked():
            history = request.engine.history(before)
        return next(each.corrected_by or each.author for each in history if each.wording == after.wording)
    return request.author if after.content != before.content else after.corrected_by or after.author


def _signature(request: Request, author: str) -> str:
    name = author.partition(":")[2].removeprefix("team:")
    own = git_name(request.checkout) if request.git_name is None else request.git_name
    if is_agent(author):
        return f"{own} (from {name})".strip()
    return name or (own or "unnamed" if is_person(author) else author)


def _beside(file: Path) -> Path:
    return file.with_name(f".{file.name}.staged")


@contextmanager
def _refusing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"nothing was changed, as {file} cannot be written: {error.strerror}"
        raise InvalidInputError(message) from error
