"""The files and lines that a lesson's rule covers. Nobody chose an inferred anchor, so it limits nothing."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from pmb_lsp.code.anchors.file_sets import OneFile
from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import Request


def files_of(request: Request, lesson: Memory) -> Callable[[str], bool]:
    """Its anchor's file is followed through renames."""
    if (anchor := lesson.chosen_anchor) is None:
        return lambda _: True
    if not lesson.is_placed:
        return partial(covers, anchor)
    with request.engine.locked():
        return {anchor.path, request.engine.trails.of(lesson)[-1].path}.__contains__


def is_on_a_part(lesson: Memory) -> bool:
    """It covers a symbol or a line, and not whole files."""
    return bool(lesson.chosen_anchor and lesson.is_placed and lesson.chosen_anchor.kind != "file")


def kept_files_of(request: Request, lessons: Iterable[Memory]) -> list[Callable[[str], bool]]:
    """For each, without what git ignores, such as a plan or a scratch file, unless its anchor is in one."""
    ignores = cache(request.tracker.listing.is_ignored)

    def kept(lesson: Memory) -> Callable[[str], bool]:
        has, is_named = files_of(request, lesson), lesson.chosen_anchor and lesson.is_placed
        return has if is_named else lambda path: has(path) and not ignores(path)

    return [*map(kept, lessons)]


def lines_of(request: Request, lesson: Memory, source: Source) -> range:
    if not lesson.chosen_anchor or lesson.chosen_anchor.kind == "glob":
        return range(len(source.lines) if files_of(request, lesson)(source.path) else 0)
    return next((at.lines for each, at in memories_on(request, source) if each.id == lesson.id), range(0))


def lines_by_text_alone(request: Request, lesson: Memory, source: Source) -> range:
    """For a text that is not saved, or a version of the lesson that the tracker does not follow."""
    if not files_of(request, lesson)(source.path):
        return range(0)
    if not (lesson.chosen_anchor and is_on_a_part(lesson)):
        return range(len(source.lines))
    with request.engine.locked():
        trail = request.engine.trails.of(lesson)
    return follow(lesson.chosen_anchor, trail, OneFile(source))[0].lines
