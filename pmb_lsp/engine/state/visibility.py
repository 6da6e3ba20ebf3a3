"""Which memories leave this machine through `host`."""

from collections.abc import Callable, Container
from functools import partial
from pathlib import Path

from pmb_lsp.domain.author import is_person, remote_token
from pmb_lsp.domain.memory import AUTOWRITE, CORRECTION, Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.tokens import Tokens

_CONFIRMING = ("confirm", "edit", "pin", "share", "repeat")


def visible_to(
    engine: Engine, root: Path, author: str, public_files: Container[str]
) -> Callable[[Memory], bool]:
    """The test takes any revision of a memory, since a search of the past finds earlier ones.

    `public_files` are the rules files that are not the host's alone.
    """
    if (name := remote_token(author)) is None:
        return lambda _: True
    sees_the_project = any(each.name == name and not each.shared_only for each in Tokens(engine.store).all())
    if sees_the_project:
        return partial(_is_the_projects, engine, root, public_files)
    return partial(_is_shared, engine, root)


def _is_the_projects(engine: Engine, root: Path, public_files: Container[str], memory: Memory) -> bool:
    with engine.locked():
        now = engine.checkouts.catalog(root).find(memory.id)
        if now is None or now.state == "forgotten" or "user" in (now.scope, memory.scope):
            return False
        if not _is_personal(memory, public_files):
            return True
        # Nobody meant it for others, so a person must have vouched for these words.
        revisions = engine.tables["project"].in_effect(now)
    return any(
        is_person(each.revised_by) and each.action in _CONFIRMING and each.content == memory.content
        for each in revisions
    )


def _is_personal(memory: Memory, public_files: Container[str]) -> bool:
    """It was taken from the host's conversations, or from a rules file that is the host's alone."""
    details = memory.details
    if "rules_file" in details and "file_version" not in details:
        return details["rules_file"] not in public_files
    return details.get("source") in (CORRECTION, AUTOWRITE)


def _is_shared(engine: Engine, root: Path, memory: Memory) -> bool:
    with engine.locked():
        now = engine.checkouts.catalog(root).find(memory.id)
        is_current = now and (now.state, now.scope, now.content) == ("live", "project", memory.content)
        return bool(
            is_current and "file_version" in memory.details and engine.checkouts.file_of(root, memory.id)
        )
