"""Chooses what a hook volunteers. Usually nothing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.domain.evidence import Run
from pmb_lsp.domain.framing import note_line
from pmb_lsp.domain.memory import CORRECTION, Memory
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.agent.delivery import best_lessons, by_standing, first_servable
from pmb_lsp.engine.agent.injection import Offer
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.follow_through import Breach, breaches_in
from pmb_lsp.engine.search import relevant_to
from pmb_lsp.engine.state.workbench import Work
from pmb_lsp.outcomes.journal import listed

_PATH = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")
_MAX_FILES = 20
_READ_OF_A_PROMPT = 4_000


def offers_for_prompt(request: Request, conversation: str, prompt: str, cwd: str) -> list[Offer]:
    root, bench = request.checkout.root, request.engine.workbench
    named = checkout_files(request, cwd, _PATH.findall(prompt[:_READ_OF_A_PROMPT]))
    with request.engine.locked():
        edited = list(bench.edits[root].files) if root in bench.edits else []
        in_play = [*bench.context(conversation).in_play, *edited[-_MAX_FILES:]]
    favoured = {lesson.id for path in in_play for lesson in _lessons_on_file(request, path)}
    found = relevant_to(request, prompt, favoured, lessons_only=True)
    matches = {each.memory.id: each for each in found.lessons}
    wanted = {each.memory.id: each.memory for each in found.lessons}
    naming: dict[str, str] = {}
    for path in named:
        for lesson in _lessons_on_file(request, path):
            wanted.setdefault(lesson.id, lesson)
            naming.setdefault(lesson.id, f"the prompt names {path}")
    # The best few, and then only the new ones: a repeated prompt must not dig up ever weaker matches.
    ranked = sorted(wanted.values(), key=lambda lesson: lesson.scope == "user")
    best = best_lessons(request, ranked)
    new = {each.id for each in _absent(request, conversation, (located.memory for located in best))}
    reasons = naming | {each: matches[each].why for each in new if each in matches}
    return [Offer(each, reasons[each.memory.id]) for each in best if each.memory.id in new]


def offers_for_files(request: Request, conversation: str, paths: Sequence[str]) -> list[Offer]:
    where = {lesson.id: (lesson, path) for path in paths for lesson in _lessons_on_file(request, path)}
    new = _absent(request, conversation, by_standing(each for each, _ in where.values()))
    best = best_lessons(request, new)
    return [Offer(each, f"the agent touched {where[each.memory.id][1]}") for each in best]


def offers_for_breaches(
    request: Request, conversation: str, work: Work, paths: Sequence[str]
) -> list[tuple[Offer, list[Breach]]]:
    """Each broken rule, even if its lesson has been shown, but each line only once."""
    engine = request.engine
    with engine.locked():
        ruled, known = engine.catalog.ruled(), engine.records.surfacings.caught(conversation)
    changes = work.snapshot.changes(paths) if ruled else None
    found = []
    for lesson in ruled if changes else ():
        breaches = breaches_in(request, lesson, changes or [])
        if new := [each for each in breaches if (lesson.id, each.key) not in known]:
            places = listed([f"{each.path}:{each.line + 1}" for each in new])
            why, remark = f"the edit breaks its rule at {places}", f"your edit breaks it at {places}"
            found += [(Offer(each, why, remark), new) for each in first_servable(request, 1, [lesson])]
    return found


def hints_for_errors(request: Request, conversation: str, runs: Sequence[Run]) -> list[str]:
    """Call it in the lock."""
    offered, notes = request.engine.workbench.context(conversation).offered_fixes, []
    for error in {run.error for run in runs if run.error} - offered:
        if fix := request.engine.records.outcomes.fix_for(error):
            offered.add(error)
            steps = [f"running `{command}`" for command in fix.commands]
            steps += [f"editing {listed(fix.places)}"] if fix.places else []
            source = ["observation from pmb-lsp", format_moment(fix.at)[:10]]
            hint = f'Last time, the error "{error}" went away after {" and ".join(steps)}.'
            notes.append(note_line(source, hint))
    return notes


def checkout_files(request: Request, cwd: str, written: Iterable[str]) -> list[str]:
    """Those that are files of this checkout, as anchors spell them."""
    checkout = request.checkout
    paths = (checkout.relative(Path(cwd) / each) for each in list(written)[:_MAX_FILES] if "\0" not in each)
    return list(dict.fromkeys(path for path in paths if path and stamp_of(checkout, path)))


def _lessons_on_file(request: Request, path: str) -> list[Memory]:
    if source := saved_source(request.checkout, path):
        return [memory for memory, at in memories_on(request, source) if memory.is_lesson and at.is_found]
    with request.engine.locked():  # it is binary, or huge
        anchored = request.engine.catalog.anchored_to(path)
    return [each for each in anchored if each.is_lesson and each.anchor and covers(each.anchor, path)]


def _absent(request: Request, conversation: str, lessons: Iterable[Memory]) -> list[Memory]:
    engine = request.engine
    with engine.locked():
        present = engine.records.surfacings.present_in(conversation)
        compacted_at = engine.workbench.context(conversation).compacted_at
    new = (each for each in lessons if (each.id, each.wording) not in present)
    return [each for each in new if not _was_said_in(conversation, each, compacted_at)]


def _was_said_in(conversation: str, lesson: Memory, since: float) -> bool:
    is_a_correction = lesson.details.get("source") == CORRECTION and lesson.is_as_recorded
    return is_a_correction and lesson.session == conversation and lesson.revised_at > since
