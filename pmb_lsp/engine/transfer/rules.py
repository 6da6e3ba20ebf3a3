"""Imports a rules file."""

import time
from functools import cache, partial
from pathlib import Path

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.memory import Draft, text_identity
from pmb_lsp.engine.checkout.agent_writes import editing_agent
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import bare_texts, is_retired, keeps_out
from pmb_lsp.engine.rules_files.finding import placed_rules
from pmb_lsp.engine.rules_files.sync import (
    details_of,
    follow_rules_files,
    follows_its_file,
    revive,
)
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.exchange.records import ImportBatch, MarkdownItem
from pmb_lsp.exchange.rules_files.authors import Authors
from pmb_lsp.exchange.rules_files.finding import read_rules_file


def import_rules(run: ImportRun, batch: ImportBatch, file: Path) -> None:
    """Makes lessons of the rules in one file that have none yet."""
    request, engine = run.request, run.request.engine
    path = request.checkout.relative(file) or file.as_posix()
    rules = placed_rules(request, path, read_rules_file(file))
    changes = follow_rules_files(request, dry_run=run.dry_run)
    for lesson in changes.retired:
        run.list_lesson("retired", lesson, lesson.id, lesson.author, lesson.details["rules_file"])
    for lesson in changes.mended:
        run.list_lesson("mended", lesson, lesson.id, lesson.author, lesson.details["rules_file"])
    with engine.locked():
        own = [each for each in engine.catalog.ever() if each.details.get("rules_file") == path]
    if not run.dry_run:  # a file may have been on another branch when its lesson was mended
        faults = mend_shared_files(engine, request.checkout.root, {each.id for each in own})
        run.report["problems"] += faults.values()
    known = changes.settled | {(m.content, m.details.get("glob", "")) for m in changes.mended}
    anchor = _glob_anchor(run.request, rules[0].glob) if rules else None
    imported_at = max((each.occurred_at for each in own), default=0)
    authors = cache(lambda: Authors(file, request.author, editing_agent(engine, file, imported_at)))
    for rule in (rule for rule in rules if (rule.text, rule.glob) not in known):
        with engine.locked():
            if _has_a_lesson(engine, rule):
                continue
        author, details, now = authors().of(rule.words), details_of(rule), time.time()
        draft = Draft(kind="lesson", content=rule.text, occurred_at=now, anchor=anchor, details=details)
        added = run.commit(partial(_add, engine, rule, draft, author))
        run.list_lesson("lessons", draft, added, author, path)


def _glob_anchor(request: Request, pattern: str) -> Anchor | None:
    try:
        return request.resolve_anchor(pattern) if pattern else None
    except NotFoundError:
        return Anchor("glob", pattern)  # such files may come


def _has_a_lesson(engine: Engine, rule: MarkdownItem) -> bool:
    """Or had one that was taken back. Of an erased one only a digest is left, perhaps without the heading."""
    bare = map(text_identity, bare_texts(rule.text, rule.words))
    if any(twin.state == "deleted" for each in bare for twin in engine.ever_identical(each)):
        return True
    identity = text_identity(rule.text)
    # A lesson that lost these words by following its file is no rejection of them.
    return any(
        keeps_out(twin, identity, rule.glob)
        and (twin.identity == identity or not follows_its_file(engine, twin))
        for twin in engine.ever_identical(identity)
    )


def _add(engine: Engine, rule: MarkdownItem, draft: Draft, author: str) -> str:
    for twin in engine.ever_identical(draft.identity):
        if (twin.identity, twin.details.get("glob", "")) != (draft.identity, rule.glob):
            continue
        if is_retired(twin):
            revive(engine, twin, rule)
        if is_retired(twin) or twin.state == "live":  # another import may just have added it
            return twin.id
    return engine.tables["project"].add(draft, author).id
