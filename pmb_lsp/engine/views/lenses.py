"""What an editor draws on a file."""

from dataclasses import replace
from itertools import islice

from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.sentences import quoted
from pmb_lsp.contract.views import Annotation, Change, Offer, ViolationView
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.branches.work import told_here
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import BRIEFLY, Located, Request
from pmb_lsp.engine.evidence.editor_turns import EditorTurns
from pmb_lsp.engine.rules_files.sync import try_rules_files
from pmb_lsp.engine.team.sync import follow_shared_files
from pmb_lsp.engine.views.actions import anchor_offer
from pmb_lsp.rules.lines import is_allowed, violations

_HEADLINE_LENGTH = 60
_MESSAGE_LENGTH = 300
_MAX_VIOLATIONS = 100  # of one rule in one file
# Short, because a watcher that has died is noticed only between waits.
_WAIT_SECONDS = 10  # only then is it seen that the editor has left
_PROGRESS_SECONDS = 0.5


def set_buffer(request: Request, path: str, text: str | None) -> int:
    """Answers with the `holder` by which the same editor's other connections can ask about this text."""
    sources, who = request.engine.sources, (request.connection, request.checkout)
    with request.engine.locked():
        is_opening = not sources.is_open_in(*who, path)
        before = None if is_opening else sources.buffer(*who, path)
        sources.set_buffer(*who, path, text)
    if before and text is not None:
        EditorTurns(request).note_change(before, text)
    if is_opening and request.tracker.locator.has_outdated_files():
        request.tracker.settle(BRIEFLY)  # code may just have been moved into this file
    request.tracker.nudge()
    return request.connection


def note_save(request: Request, path: str) -> list[Offer]:
    """Answers with an offer for each shared lesson whose code in this file has been renamed."""
    EditorTurns(request).note_save(path)
    try_rules_files(request, saved=path)
    follow_shared_files(request)  # it may be one of them, or the code that one waits for
    with request.engine.locked():
        has_shared = bool(request.engine.checkouts.holdings(request.checkout.root))
    source = request.newest_text(path) if has_shared else None
    located = (
        Located(replace(memory, anchor=at.anchor), at.state)
        for memory, at in (memories_on(request, source) if source else ())
        if request.is_shared(memory.id)
    )
    return [
        {**offer, "message": f"{quoted(each.memory.content, each.memory.heading)}: {offer['message']}."}
        for each in located
        if (offer := anchor_offer(request, each))
    ]


def annotations_on(request: Request, path: str, holder: int | None = None) -> list[Annotation]:
    engine = request.engine
    if (source := _text_held(request, path, holder)) is None:
        return []
    # A rules file shows its own lessons on their lines, whatever their anchors cover.
    placed = [each for each in memories_on(request, source) if each[0].details.get("rules_file") != path]
    if work := [memory for memory, _ in placed if memory.branch]:
        told = {memory.id for memory in told_here(request, work)}
        placed = [(memory, at) for memory, at in placed if not memory.branch or memory.id in told]
    with engine.locked():
        summaries = {m.id: engine.ledger.summary(m, at.state) for m, at in placed if m.is_lesson}
    return [_annotation(request, m, at, summaries.get(m.id), source) for m, at in placed]


def rule_violations(request: Request, path: str, holder: int | None = None) -> list[ViolationView]:
    engine = request.engine
    with engine.locked():
        ruled = request.catalog.ruled()
    if not ruled or (source := _text_held(request, path, holder)) is None:
        return []
    scopes = {memory.id: location.lines for memory, location in memories_on(request, source)}
    found = []
    for lesson in ruled:
        if lesson.details.get("rules_file") == path:  # its own line has to name what it forbids
            continue
        lines = scopes.get(lesson.id) if lesson.chosen_anchor else range(len(source.lines))
        if not (broken := violations(lesson.details["rule"], source) if lines else []):
            continue
        inside = (each for each in broken if lines and each.line in lines)
        flagged = (each for each in inside if not is_allowed(lesson, source, each.line))
        message = headline(lesson.content, _MESSAGE_LENGTH, lesson.heading)
        standing = request.trial_standings([lesson]).get(lesson.id)
        found += [
            ViolationView(id=lesson.id, message=message, standing=standing, range=each)
            for each in islice(flagged, _MAX_VIOLATIONS)
        ]
    return found


def wait_for_change(request: Request, since: int) -> Change:
    engine = request.engine
    indexer, vectors = request.tracker.indexer, engine.vectors
    engine.changes.wait(since, _PROGRESS_SECONDS if indexer.progress[1] else _WAIT_SECONDS)
    engine.priority.await_hooks()  # or every editor would redraw beside a hook, at each of its commits
    count = engine.changes.wait(since, 0)
    model, wanted = vectors.model, vectors.state in ("downloading", "failed")
    missing = (model.name, model.backend) if model and wanted and not model.folder.is_dir() else None
    return {
        "count": count,
        "missing_model": missing,
        "indexing": indexer.progress,
        "settings_problems": list(engine.settings.problems),
    }


def _text_held(request: Request, path: str, holder: int | None) -> Source | None:
    return (request if holder is None else replace(request, connection=holder)).newest_text(path)


def _annotation(
    request: Request, memory: Memory, location: Location, evidence: str | None, source: Source
) -> Annotation:
    return {
        "id": memory.id,
        "revision": memory.revision,
        "kind": memory.kind,
        "headline": headline(memory.content, _HEADLINE_LENGTH, memory.heading),
        "summary": evidence,
        "pinned": memory.pinned,
        "shared": request.is_shared(memory.id),
        "enforced": request.is_enforced(memory.id),
        "inferred": location.anchor.inferred,
        "whole_file": location.anchor.kind in ("file", "glob"),
        "rules_file": memory.details.get("rules_file"),
        "stale": location.stale,
        "spans": [*location.spans] or [source.whole_line(0)],
    }
