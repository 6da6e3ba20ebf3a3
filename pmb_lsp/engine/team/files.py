"""Writes and removes a shared lesson's file, in step with the store."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from pmb_lsp.domain.author import is_agent, is_person, is_teammate
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.team.staging import removal, replacement, require_readable
from pmb_lsp.engine.team.sync import follow_shared_files, read_shared_files
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, SharedLesson
from pmb_lsp.store.shares import Share
from pmb_lsp.workspace.checkout import git_name


@contextmanager
def keeping_file_in_step(
    request: Request, memory_id: str, changes_to: Callable[[Memory], dict[str, Any]]
) -> Iterator[None]:
    """A person's change reaches both store and file, or neither. Forgetting a teammate's is private."""
    engine = request.engine
    with engine.locked():
        before = engine.catalog.get(memory_id)
    if is_agent(request.caller.author) or not (name := file_of(request, before)):
        yield
        return
    with engine.workbench.sharing, ExitStack() as staged:
        follow_shared_files(request)
        with engine.locked():
            before = engine.catalog.get(memory_id)
            after = _foreseen(request, before, changes_to(before))
        if after.state != "live":
            if not is_teammate(before.author):
                staged.enter_context(removing_file(request, name))
        elif after.scope == "project" and (fields := _differing(before, after)):
            staged.enter_context(writing_file(request, name, after, fields))
        yield


@contextmanager
def writing_file(request: Request, name: str, after: Memory, fields: Iterable[str]) -> Iterator[None]:
    """The file changes if, and only if, the block succeeds. Hold the sharing lock."""
    file, shares = request.caller.checkout.root / FOLDER / name, request.engine.records.shares
    lesson, other_fields = _as_shared(request, after), None
    if file.exists():
        # The rest stays as its file has it, such as an anchor whose code is not here yet.
        written, other_fields = require_readable(file)
        lesson = written._replace(**{field: getattr(lesson, field) for field in fields})
        if lesson == written:
            yield
            return
    with replacement(file, shared_files.rendered(lesson, other_fields)):
        yield
        with request.engine.locked():
            known = share.digests if (share := shares.all().get(name)) else []
            request.engine.commit(None, lambda: shares.save(Share(name, after.id, [*known, lesson.digest])))


@contextmanager
def removing_file(request: Request, name: str) -> Iterator[None]:
    """The file goes if, and only if, the block succeeds. Hold the sharing lock."""
    file = shared_files.files_in(request.caller.checkout.root).get(name)
    with removal(file) if file else nullcontext():
        yield
    read_shared_files(request)


def remove_file(request: Request, name: str) -> None:
    with request.engine.workbench.sharing, removing_file(request, name):
        pass


def _foreseen(request: Request, memory: Memory, changes: dict[str, Any]) -> Memory:
    """As the store will give it after these changes."""
    after, writer = replace(memory, **changes), request.caller.author
    if after.content == memory.content:
        return after
    if "wording" in changes:  # an earlier text returns
        history = request.engine.tables[memory.scope].history(memory.id)
        writer = next(each.corrected_by or each.author for each in history if each.wording == after.wording)
    return replace(after, corrected_by=None if writer == memory.author else writer)


def _differing(before: Memory, after: Memory) -> list[str]:
    """The fields of a shared file that a change concerns."""
    changed = {
        ("text", "corrected_by"): before.content != after.content,
        ("anchor",): before.chosen_anchor != after.chosen_anchor,
        ("rule", "language"): before.details.get("rule") != after.details.get("rule"),
    }
    return [field for fields, differs in changed.items() if differs for field in fields]


def file_of(request: Request, memory: Memory) -> str | None:
    """Its name, if this checkout has it. A file that is only on another branch is not brought here."""
    with request.engine.locked():
        name = request.engine.records.shares.name_of(memory.id)
    return name if name and (request.caller.checkout.root / FOLDER / name).exists() else None


def _as_shared(request: Request, memory: Memory) -> SharedLesson:
    [(here, _, _)] = request.locate([memory])
    rule = memory.details.get("rule", {})
    return SharedLesson(
        require_text(memory.content, "a shared lesson", MAX_TEXT),
        author=_signature(request, memory.author),
        anchor=here.chosen_anchor.portable if here.chosen_anchor else "",
        rule=rule.get("pattern", ""),
        language=rule.get("language") or "",
        corrected_by=_signature(request, memory.corrected_by) if memory.corrected_by else "",
    )


def _signature(request: Request, author: str) -> str:
    name = author.partition(":")[2].removeprefix("team:")
    own = git_name(request.caller.checkout)
    if is_agent(author):
        return f"{own} (from {name})".strip()
    return name or (own or "unnamed" if is_person(author) else author)
