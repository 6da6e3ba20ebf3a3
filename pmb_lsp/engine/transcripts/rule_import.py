"""Makes lessons of the rules in one file that have none yet."""

import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from pmb_lsp.contract.transcripts import ImportedLesson, ImportReport
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_outsider
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Draft, Memory, text_identity
from pmb_lsp.engine.checkout.agent_writes import editing_agent
from pmb_lsp.engine.checkout.request import Caller
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.engine.transcripts.rule_search import FileRule, rules_of
from pmb_lsp.engine.transcripts.rules import follow_rules_files, is_retired, only_followed, revive
from pmb_lsp.exchange.markdown import endings
from pmb_lsp.exchange.rules_authors import Authors
from pmb_lsp.workspace.files import UnreadableError


def import_rules(
    engine: Engine,
    caller: Caller,
    file: Path,
    anchor_for: Callable[[str], Anchor | None],
    report: ImportReport,
    *,
    dry_run: bool,
) -> None:
    path = caller.checkout.relative(file) or file.as_posix()
    try:
        rules = rules_of(caller.checkout.root, path)
    except UnreadableError as error:
        raise InvalidInputError(f"cannot read {file}: {error}") from error
    followed = follow_rules_files(engine, caller.checkout, dry_run=dry_run)
    report["retired"] += [lesson_view(m, m.id, m.author, m.details["rules_file"]) for m in followed.retired]
    report["mended"] += [lesson_view(m, m.id, m.author, m.details["rules_file"]) for m in followed.mended]
    with engine.locked():
        own = [each for each in engine.catalog.ever() if each.details.get("rules_file") == path]
    if not dry_run:  # a file may have been on another branch when its lesson was mended
        report["problems"] += mend_shared_files(engine, caller.checkout.root, {m.id for m in own}).values()
    known = followed.settled | {(m.content, m.details.get("glob", "")) for m in followed.mended}
    anchor = anchor_for(rules[0].glob) if rules else None
    imported_at = max((each.occurred_at for each in own), default=0)
    authors = cache(lambda: Authors(file, caller.author, editing_agent(engine, file, imported_at)))
    for rule in (rule for rule in rules if (rule.text, rule.glob) not in known):
        with engine.locked():
            if _has_a_lesson(engine, rule):
                continue
        author = authors().of(rule.words)
        draft = Draft(
            kind="lesson", content=rule.text, occurred_at=time.time(), anchor=anchor, details=rule.details
        )
        stored = None if dry_run else engine.commit(None, partial(_add, engine, rule, draft, author))
        report["lessons"].append(lesson_view(draft, stored, author, path))


def lesson_view(draft: Draft, memory_id: str | None, author: str, path: str) -> ImportedLesson:
    anchor = str(draft.anchor) if draft.anchor else None
    return {"id": memory_id, "content": draft.content, "author": author, "anchor": anchor, "path": path}


def _has_a_lesson(engine: Engine, rule: FileRule) -> bool:
    """Or had one that was taken back. Of an erased one only a digest is left, perhaps without the heading."""
    shorter = (text for text in endings(rule.text)[1:] if text.endswith(rule.words))
    if any(m.state == "deleted" for text in shorter for m in engine.ever_identical(text_identity(text))):
        return True
    identity = text_identity(rule.text)
    return any(_stands_in_for(engine, twin, rule, identity) for twin in engine.ever_identical(identity))


def _stands_in_for(engine: Engine, twin: Memory, rule: FileRule, identity: str) -> bool:
    """Whether a memory that has, or had, the same words makes this one a repeat or an undoing."""
    if is_retired(twin) or is_outsider(twin.revised_by):
        return False
    if twin.identity != identity and only_followed(engine, twin):
        return False
    is_rejected = twin.state != "live" or twin.identity != identity
    return is_rejected or twin.details.get("glob", rule.glob) == rule.glob


def _add(engine: Engine, rule: FileRule, draft: Draft, author: str) -> str:
    for twin in engine.ever_identical(draft.identity):
        if (twin.identity, twin.details.get("glob", "")) != (draft.identity, rule.glob):
            continue
        if is_retired(twin):
            revive(engine, twin, rule)
        if is_retired(twin) or twin.state == "live":  # another import may just have added it
            return twin.id
    return engine.tables["project"].add(draft, author).id
