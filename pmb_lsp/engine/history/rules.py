"""Lessons that come from rules files, which live as long as their files hold them."""

import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

from pmb_lsp.code.files import list_files
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.engine.core import Engine
from pmb_lsp.exchange.rules import read_rules
from pmb_lsp.exchange.rules_files import find_rules_files, governed_folder
from pmb_lsp.workspace.checkout import Checkout, worktrees
from pmb_lsp.workspace.files import read_source

_RETIRE = "retire"


class _Rule(NamedTuple):
    text: str
    glob: str  # empty if it holds everywhere


def drafts_from(root: Path, path: str) -> list[Draft]:
    """`path` is from the root, or absolute if it is outside."""
    details = {"source": "rules", "rules_file": path}
    blank = Draft(kind="lesson", content="", occurred_at=time.time())
    return [
        replace(blank, content=rule.text, details=details | ({"glob": rule.glob} if rule.glob else {}))
        for rule in _rules_of(root, path)
    ]


def is_retired(memory: Memory) -> bool:
    return memory.action == _RETIRE


def imported_rules(engine: Engine) -> list[Memory]:
    """Those that follow their files. One that a person has since changed, pinned or restored is theirs."""
    with engine.locked():
        lessons = engine.catalog.select(["lesson"]) + engine.catalog.select(["lesson"], "forgotten")
        return [
            lesson
            for lesson in lessons
            if "rules_file" in lesson.details
            and lesson.scope == "project"
            and (lesson.revision == 1 or _only_followed(engine, lesson))
        ]


def follow_rules_files(engine: Engine, checkout: Checkout, *, dry_run: bool = False) -> list[Memory]:
    """Retire the rules that no worktree's files hold any more, and bring back those that have returned.

    It adds no new rule, and gives the retired ones. Call it outside the lock.
    """
    roots = cache(lambda: worktrees(checkout))
    others = cache(lambda: find_rules_files(checkout.root, list_files(checkout)))
    rules_of = cache(lambda root, path: set(_rules_of(root, path)))

    def home_of(lesson: Memory) -> str | None:
        rule, path = _Rule(lesson.content, lesson.details.get("glob", "")), str(lesson.details["rules_file"])
        if rule in rules_of(checkout.root, path) or any(rule in rules_of(root, path) for root in roots()):
            return path
        if is_retired(lesson):
            return None
        # A list that was imported once and thrown away was never what kept its rules alive.
        is_standing = governed_folder(path) is not None and not Path(path).is_absolute()
        if not is_standing and not (checkout.root / path).exists():
            return path
        return next((other for other in others() if rule in rules_of(checkout.root, other)), None)

    homes = [(lesson, home_of(lesson)) for lesson in imported_rules(engine)]
    moved = [(m, home) for m, home in homes if home != (None if is_retired(m) else m.details["rules_file"])]
    if moved and not dry_run:
        engine.commit(None, lambda: _rehome(engine, moved))
    return [lesson for lesson, home in moved if home is None]


def revive(engine: Engine, lesson: Memory, path: str) -> None:
    details = lesson.details | {"rules_file": path}
    engine.tables["project"].revise(
        lesson, "restore", ENGINE, f"found in {path}", state="live", details=details
    )


def _rehome(engine: Engine, moved: list[tuple[Memory, str | None]]) -> None:
    table = engine.tables["project"]
    for lesson, home in moved:
        if table.get(lesson.id).revision != lesson.revision:
            continue
        if home:
            revive(engine, lesson, home)
        else:
            reason = f"no longer in {lesson.details['rules_file']}"
            table.revise(lesson, _RETIRE, ENGINE, reason, state="forgotten")


def _only_followed(engine: Engine, lesson: Memory) -> bool:
    return all(each.revised_by == ENGINE for each in engine.tables["project"].history(lesson.id)[1:])


def _rules_of(root: Path, path: str) -> list[_Rule]:
    rules = read_rules(read_source(root / path) or "")
    folder = "" if Path(path).is_absolute() else glob.escape(governed_folder(path) or "", unix=True)
    # A pattern with no slash matches at any depth, also below a folder.
    deep = (f"**/{each}" if folder and "/" not in each else each.removeprefix("./") for each in rules.globs)
    patterns = [folder + each.lstrip("/") for each in deep] or [f"{folder}**"]
    pattern = patterns[0] if len(patterns) == 1 else f"{{{','.join(patterns)}}}"
    return [_Rule(text, "" if pattern in ("*", "**", "**/*") else pattern) for text in rules.texts]
