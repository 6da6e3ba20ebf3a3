"""Turns the lessons of whole rules files into shared ones."""

from pathlib import Path

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.selection import SelectionChanged
from pmb_lsp.contract.transfer import FileShared, NotShared
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory, plain
from pmb_lsp.domain.text import count
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories import relatives, selection
from pmb_lsp.engine.rules_files.lines import lessons_on_lines
from pmb_lsp.engine.rules_files.ties import lesson_with_words
from pmb_lsp.exchange.rules_files.finding import read_rules_file
from pmb_lsp.exchange.rules_files.remainder import remainder_of
from pmb_lsp.exchange.shared_files import FOLDER, MAX_FILES, stamps_in


def share_from(request: Request, files: list[str]) -> FileShared:
    """The files have been imported. The first was named, and includes the others."""
    request.require_person("share a lesson")
    lessons: dict[str, Memory] = {}
    left: list[NotShared] = []
    public = request.tracker.listing.paths().files if files[1:] else ()
    for file in files:
        path = request.checkout.relative(Path(file)) or file
        text = read_rules_file(Path(file))
        if file != files[0] and path not in public:
            why = "git ignores it, or it is outside the repository"
            left.append(
                NotShared(path=path, first_line=1, last_line=len(text.splitlines()), text="", why=why)
            )
        else:
            left += _gather(request, Source(path, text), lessons)
    new = [each for each in lessons if not request.is_shared(each)]
    if len(new) > (room := max(0, MAX_FILES - len(stamps_in(request.checkout.root)))):
        raise InvalidInputError(
            f"Nothing was shared: {FOLDER} has room for {room:,} more lessons, not {len(new):,}"
        )
    known = [each for each in lessons if each not in new]
    changed = selection.change(request, "share", new, {}) if new else _nothing_to_share(known)
    return {**changed, "unchanged": [*known, *changed["unchanged"]], "not_shared": left}


def _gather(request: Request, source: Source, lessons: dict[str, Memory]) -> list[NotShared]:
    """Adds the file's lessons, and returns what would be lost with the file."""
    rules, left = lessons_on_lines(request, source), []

    def leave(lines: range, text: str, why: str) -> None:
        first, last = lines.start + 1, lines.stop
        left.append(NotShared(path=source.path, first_line=first, last_line=last, text=plain(text), why=why))

    for rule, own in rules:
        lesson = _survivor(request, own) or lesson_with_words(request, rule)
        if lesson and lesson.scope == "project":
            lessons[lesson.id] = lesson
        elif lesson:
            leave(rule.lines, rule.words, "its lesson is user-wide")
        else:
            leave(rule.lines, rule.words, "its lesson was forgotten, corrected or erased")
    for lines, text in remainder_of(source.text, [rule for rule, _ in rules]):
        leave(lines, text, "not a rule")
    return sorted(left, key=lambda each: each["first_line"])


def _survivor(request: Request, lesson: Memory | None) -> Memory | None:
    with request.engine.locked():
        if lesson and lesson.state == "merged":
            lesson = relatives.survivor_of(request.engine, lesson)
    return lesson if lesson and lesson.state == "live" else None


def _nothing_to_share(known: list[str]) -> SelectionChanged:
    done = (
        f"Unchanged: {count(len(known), 'lesson')} already shared." if known else "It has no rule to share."
    )
    return {"done": done, "undo": None, "changed": [], "unchanged": [], "failed": []}
