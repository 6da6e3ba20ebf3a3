"""Finds the lessons that an event calls for: by its prompt, its files, its command, or a breach."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from pmb_lsp.code.anchors.globs import concerns_folder, covers, leaves_out
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.domain.evidence import Run
from pmb_lsp.domain.framing import note_line
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.agent.delivery import best_lessons, by_standing
from pmb_lsp.engine.agent.rationing import ration
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.suggested_rules import waiting_suggestion
from pmb_lsp.engine.search import relevant_to
from pmb_lsp.engine.state.context import Call, Context
from pmb_lsp.outcomes.journal import listed
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.recall.words import terms
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.inference import is_broken_by
from pmb_lsp.triggers.commands import Start, programs_related_to

_IN_A_PATH = rf"[\w./{re.escape(os.sep)}-]"
_PATH = re.compile(rf"(?<!{_IN_A_PATH})(?:[A-Za-z]:(?=\\|/[^/]))?{_IN_A_PATH}+\.\w+")
_MAX_FILES = 20
_MAX_IN_A_FOLDER = 2_000
_MAX_STEPS = 50
_READ_OF_A_PROMPT, _READ_OF_A_FILE = 4_000, 100_000


def calls_of_prompt(request: Request, context: Context, prompt: str, cwd: str) -> list[Call]:
    root, bench, start = request.checkout.root, request.engine.workbench, prompt[:_READ_OF_A_PROMPT]
    words = set(terms(start))
    with request.engine.locked():
        edited = list(bench.edits[root].files) if root in bench.edits else []
        in_play = [*context.in_play, *edited[-_MAX_FILES:]]
        context.hear(words)
    favoured = {lesson.id for path in in_play for lesson in _lessons_on_file(request, path)}
    named = checkout_files(request, cwd, _PATH.findall(start))
    relevant = relevant_to(request, prompt, favoured, lessons_only=True).lessons
    found = [each for each in relevant if not _leaves_out_all(_glob_of(each.memory) or "", named)]
    # The best few, told or not: a repeated prompt must not dig up ever weaker matches.
    ranked = sorted((each.memory for each in found), key=lambda lesson: lesson.scope == "user")
    best = [each.memory.id for each in best_lessons(request, ranked)]
    matches = {each.memory.id: Call(each.memory, "prompt", each.why) for each in found}
    outranked = "other lessons matched the prompt better, and `prepare.max_lessons` limits them"
    asked_for = _by_command(request, lambda each: each.is_asked_for(start, words))
    return [
        *(matches[each] for each in best),
        *(call for path in named for call in _of_file(request, context, path, f"the prompt names {path}")),
        *_of_commands(request, context, asked_for, "the prompt asks for `{}`"),
        *(call._replace(held_back=outranked) for key, call in matches.items() if key not in best),
    ]


def calls_of_paths(request: Request, context: Context, cwd: str, written: Sequence[str]) -> list[Call]:
    """A folder's lessons come at its first touch, since a file that is new there is written unread."""
    written = [path for each in written[:_MAX_FILES] for path in _expanded(cwd, each)]
    files, root = checkout_files(request, cwd, written), request.checkout.root
    # A look at the root says nothing about where the work will be.
    named = (path for path in _in_checkout(request, cwd, written) if path != "." and (root / path).is_dir())
    folders = dict.fromkeys([*(path.rpartition("/")[0] or "." for path in files), *named])
    return [
        *(call for path in files for call in _of_file(request, context, path, f"the agent touched {path}")),
        *(call for folder in folders for call in _of_folder(request, context, folder, files)),
    ]


def calls_of_edit(request: Request, context: Context) -> list[Call]:
    coming = _by_command(request, lambda start: start.follows_edits)
    # An anchored lesson has its own files to foretell it.
    anywhere = [(start, [each for each in lessons if not each.chosen_anchor]) for start, lessons in coming]
    return [*_of_commands(request, context, anywhere, "the agent has edited code, so `{}` is coming")]


def calls_of_command(request: Request, context: Context, command: str, line: Sequence[Step]) -> list[Call]:
    programs = [step.program for step in line[:_MAX_STEPS]]
    names = programs_related_to(programs)
    related = _by_command(request, lambda start: start.words[0] in names)
    ran = [each for each in related if any(map(each[0].begins, programs))]
    coming = [each for each in related if any(map(each[0].follows, programs))]
    parsed = CommandLine(command, request.root, request.root)
    broken = (
        Call(lesson, "broken", f"`{start.text}` breaks it", "your command breaks it")
        for start, lessons in ran
        for lesson in lessons
        if (suggestion := waiting_suggestion(request.engine, lesson)) and is_broken_by(suggestion, parsed)
    )
    with request.engine.locked():
        retold = set(context.retold)
    return [
        *(call for call in broken if call.lesson.id not in retold),
        *_of_commands(request, context, ran, "the agent ran `{}`"),
        *_of_commands(request, context, coming, "the agent's last command leads to `{}`"),
    ]


def calls_of_last_turn(request: Request, context: Context, conversation: str) -> list[Call]:
    """At a prompt: the lessons that were reworded or ignored after the agent was told them."""
    engine, surfacings = request.engine, request.engine.records.surfacings
    with engine.locked():
        retold, context.retold = context.retold, set()
        ignored, present = surfacings.ignored_in(conversation) - retold, surfacings.present_in(conversation)
        lessons = [each for each in map(request.catalog.find, sorted({key for key, _ in present})) if each]
    return [
        Call(each, "broken", "it was ignored after it was told", "not followed earlier")
        if (each.id, each.wording) in present
        else Call(each, "reworded", "it was reworded after it was told", "replaces its earlier words")
        for each in lessons
        if each.id in ignored or (each.id, each.wording) not in present
    ]


def hints_for_errors(request: Request, context: Context, runs: Sequence[Run]) -> list[str]:
    """Call it in the lock."""
    notes = []
    for error in {run.error for run in runs if run.error} - context.offered_fixes:
        if fix := request.engine.records.outcomes.fix_for(error):
            context.offered_fixes.add(error)
            steps = [f"running `{command}`" for command in fix.commands]
            steps += [f"editing {listed(fix.places)}"] if fix.places else []
            source = ["observation from pmb-lsp", format_moment(fix.at)[:10]]
            hint = f'Last time, the error "{error}" went away after {" and ".join(steps)}.'
            notes.append(note_line(source, hint))
    return notes


def checkout_files(request: Request, cwd: str, written: Iterable[str]) -> list[str]:
    """Those that are files of this checkout, as anchors spell them."""
    return [path for path in _in_checkout(request, cwd, written) if stamp_of(request.checkout, path)]


def _expanded(cwd: str, word: str) -> list[str]:
    """As the shell expands a star in the last name."""
    path = Path(cwd) / word
    if path.name.count("*") not in (1, 2) or "\0" in word or not os.access(path.parent, os.R_OK):
        return [word]
    return [str(each) for each in islice(path.parent.glob(path.name.replace("**", "*")), _MAX_FILES)]


def _in_checkout(request: Request, cwd: str, written: Iterable[str]) -> list[str]:
    paths = (Path(cwd) / each for each in islice(written, _MAX_FILES) if "\0" not in each)
    # To look at a path on another share, Windows would call its server.
    paths = (each for each in paths if each.drive[:2] != "\\\\" or each.is_relative_to(request.checkout.root))
    # Unlike `Path.exists`, this takes a word that is too long for a name, as a command's script may be.
    inside = (request.checkout.relative(path) for path in paths if os.access(path, os.F_OK))
    return list(dict.fromkeys(filter(None, inside)))


def _of_file(request: Request, context: Context, path: str, why: str) -> Iterator[Call]:
    source = saved_source(request.checkout, path)
    with request.engine.locked():
        context.hear(terms(path))
        named = request.catalog.triggers.by_code_in(source.text[:_READ_OF_A_FILE] if source else "")
        guessed = request.catalog.triggers.by_inferred_file(path)
    on_file = by_standing(_lessons_on_file(request, path))
    yield from (Call(each, "file", why) for each in on_file if not _glob_of(each))
    for glob, lessons in _by_glob(on_file).items():
        yield from ration(request, context, glob, [Call(each, "file", why) for each in lessons], path)
    for glob, lessons in guessed:
        calls = [Call(each, "file", f"{why}, and its text suggests {glob}") for each in lessons]
        yield from ration(request, context, glob, calls, inferred=True)
    calls = [Call(lesson, "file", f"{why}, which has its `{name}`") for name, lesson in named]
    yield from ration(request, context, f"the code in {path}", calls, inferred=True)


def _of_folder(request: Request, context: Context, folder: str, files: Sequence[str]) -> Iterator[Call]:
    with request.engine.locked():
        is_new = folder not in context.folders
        context.folders.add(folder)
        globs = _by_glob(by_standing(request.catalog.on_globs())) if is_new else {}
    place = request.checkout.root / folder
    if not globs or not os.access(place, os.R_OK | os.X_OK):
        return
    with os.scandir(place) as entries:
        names = [each.name for each in islice(entries, _MAX_IN_A_FOLDER) if each.is_file()]
    why = f"the agent touched the folder {folder}"
    for glob, lessons in globs.items():
        if concerns_folder(glob, folder, names) and not _leaves_out_all(glob, files):
            yield from ration(request, context, glob, [Call(each, "file", why) for each in lessons])


def _by_command(request: Request, is_wanted: Callable[[Start], bool]) -> list[tuple[Start, list[Memory]]]:
    with request.engine.locked():
        known = request.catalog.triggers.by_command()
    return [(start, lessons) for start, lessons in known if is_wanted(start)]


def _of_commands(
    request: Request, context: Context, found: Iterable[tuple[Start, list[Memory]]], reason: str
) -> Iterator[Call]:
    for start, lessons in found:
        why, ranked = reason.format(start.text), by_standing(lessons)
        yield from (Call(each, "command", why) for each in ranked if "commands" in each.details)
        guessed = (each for each in ranked if "commands" not in each.details)
        calls = [Call(each, "command", f"{why}, which its text suggests") for each in guessed]
        yield from ration(request, context, f"`{start.text}`", calls, inferred=True)


def _lessons_on_file(request: Request, path: str) -> list[Memory]:
    if source := saved_source(request.checkout, path):
        return [memory for memory, at in memories_on(request, source) if memory.is_lesson and at.is_found]
    with request.engine.locked():  # it is binary, or huge
        anchored = request.catalog.anchored_to(path)
    return [each for each in anchored if each.is_lesson and each.anchor and covers(each.anchor, path)]


def _glob_of(lesson: Memory) -> str | None:
    return lesson.anchor.path if lesson.anchor and lesson.anchor.kind == "glob" else None


def _leaves_out_all(glob: str, files: Sequence[str]) -> bool:
    return bool(files) and all(leaves_out(glob, path) for path in files)


def _by_glob(memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    found: dict[str, list[Memory]] = {}
    for each in memories:
        if each.is_lesson and (glob := _glob_of(each)):
            found.setdefault(glob, []).append(each)
    return found
