"""A checkout's rules files, and the files that each of their rules holds for. Call these outside the lock."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pmb_lsp.code.anchors.globs import fault_of
from pmb_lsp.domain.memory import plain
from pmb_lsp.domain.text import clip, printable
from pmb_lsp.domain.triggers import MAX_TRIGGER_LENGTH
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.rules_files.anchors import as_one_glob, file_globs, narrowed
from pmb_lsp.engine.rules_files.orphans import orphaned_rules
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem
from pmb_lsp.exchange.rules_files.auto_memory import is_auto_memory, is_in_usual_place, notes_in
from pmb_lsp.exchange.rules_files.finding import (
    MARKUP_SUFFIXES,
    RulesFile,
    governed_folder,
    included_file,
    places_of_include,
)
from pmb_lsp.exchange.rules_files.front_matter import Activation, activation_of
from pmb_lsp.exchange.rules_files.includes import Include, includes_in
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.workspace.files import read_source


class BrokenInclude(NamedTuple):
    include: Include
    kind: Literal["missing", "loop"]
    message: str  # without the file and line


class _Reach(NamedTuple):
    """One way in which agents come to read a file."""

    folder: str
    activation: Activation


def rules_files(request: Request) -> Mapping[str, RulesFile]:
    """By path, with the files that they include or link to. It is cheap enough for a poll."""
    return request.rules_files


def is_rules_file(request: Request, path: str) -> bool:
    """By its name, or because a rules file includes it or links to it."""
    if Path(path).is_absolute():
        return is_in_usual_place(Path(path))
    may_be_prose = Path(path).suffix.lower() in (*MARKUP_SUFFIXES, ".txt", "")
    return governed_folder(path) is not None or (may_be_prose and path in request.rules_files)


def public_rules_files(request: Request) -> frozenset[str]:
    """The followed files, without auto memory and without rules files that git ignores."""
    with request.engine.locked():
        roles = request.engine.records.rules_files.all()
    lessons = request.engine.workbench.rules_watches[request.checkout.root].lessons
    paths = {*roles, *(each.path for each in lessons)}
    listed = request.tracker.listing.paths(may_lag=True).all if paths else ()

    def is_public(path: str) -> bool:
        if path in listed:
            return True
        # A list was imported by name, into the project's memory.
        is_a_list = roles[path] == "list" if path in roles else not is_rules_file(request, path)
        return is_a_list and not is_auto_memory(Path(path))

    return frozenset(filter(is_public, paths))


def with_includes(request: Request, paths: Iterable[str]) -> list[str]:
    """These files, and all that they include, however indirectly."""
    return _closure(request, paths, lambda file: file.includes)


def broken_includes(request: Request, path: str, text: str) -> list[BrokenInclude]:
    """In a rules file's saved or unsaved text."""
    file, broken = _file_at(request, path), []
    for each in includes_in(text):
        target = included_file(
            request.checkout, file, each.written, request.tracker.listing.paths(may_lag=True).all
        )
        if target and path in with_includes(request, [target]):
            broken.append(BrokenInclude(each, "loop", f"@{each.written} loops back to this file"))
        elif not target and _is_missing(request, file, each.written):
            broken.append(BrokenInclude(each, "missing", f"the included file {each.written} does not exist"))
    return broken


def placed_rules(request: Request, path: str, text: str) -> list[MarkdownItem]:
    """The rules in a file's saved or unsaved text, each with the glob that it holds for.

    `path` is from the root, or else absolute.
    """
    if is_auto_memory(Path(path)):
        when = _phrase(activation_of(path, text).description)
        return [note._replace(path=path, when=when) for note in notes_in(text)]
    reaches = list(_reaches(request, path, text))
    on_request = all(each.activation.on_request for each in reaches)
    reaches = [each for each in reaches if on_request or not each.activation.on_request]
    # In a subfolder, a file that always applies does so only there.
    always = any(each.activation.always and not each.folder for each in reaches)
    when = _phrase(reaches[0].activation.description) if on_request else ""
    known = request.tracker.listing.paths(may_lag=True).folders

    @cache
    def glob_under(named: tuple[str, ...]) -> str:
        ways = [narrowed(file_globs(at, how.globs, known), at, named, known) for at, how in reaches]
        return as_one_glob([glob for way in ways for glob in way]) if all(map(as_one_glob, ways)) else ""

    def placed(rule: MarkdownItem) -> MarkdownItem:
        # An anchor would bring it with every file that it covers.
        glob = "" if on_request else glob_under(rule.folders)
        if glob and fault_of(glob):  # no anchor can say where it holds, and it must not hold everywhere
            return rule._replace(path=path, on_request=True)
        # The description is its condition, without which it would hold for every task.
        is_said = when.rstrip(".").casefold() in rule.heading.casefold()
        heading = SEPARATOR.join(filter(None, ["" if is_said else when.rstrip(".:"), rule.heading]))
        return rule._replace(
            heading=heading,
            path=path,
            glob=glob,
            always=always and not glob,
            on_request=on_request,
            when=when,
        )

    orphans = (each if each.glob else placed(each) for each in orphaned_rules(request, path, text))
    return sorted([*map(placed, read_rules(text).items), *orphans], key=lambda rule: rule.lines.start)


def _file_at(request: Request, path: str) -> RulesFile:
    """Also one that is not saved yet, or was only given as PATH."""
    return request.rules_files.get(path) or RulesFile(path, [] if Path(path).is_absolute() else [path])


def _reaches(request: Request, path: str, text: str) -> Iterator[_Reach]:
    """A file with a rules file's name has its own place. Any other has that of the files which include it."""
    own = activation_of(path, text)
    for includer in _closure(request, [path], lambda file: [] if file.names else file.included_by):
        is_own = includer == path
        source = text if is_own else read_source(request.checkout.root / includer) or ""
        for name in _file_at(request, includer).names:
            says_when = own.globs or own.on_request
            activation = own if says_when and not is_own else activation_of(name, source)
            yield _Reach(governed_folder(name) or "", activation)
    if Path(path).is_absolute():
        yield _Reach("", own)


def _closure(
    request: Request, paths: Iterable[str], following: Callable[[RulesFile], list[str]]
) -> list[str]:
    found = list(dict.fromkeys(paths))
    for path in found:
        found += [each for each in following(_file_at(request, path)) if each not in found]
    return found


def _is_missing(request: Request, file: RulesFile, written: str) -> bool:
    """`@someone` and `@scope/package` name no file. One that git ignores may well be absent."""
    checkout = request.checkout
    places = [*filter(None, (checkout.relative(Path(each)) for each in places_of_include(file, written)))]
    if not places or any(os.path.lexists(checkout.root / each) for each in places):
        return False
    is_in_a_folder = "/" in written and os.path.lexists(checkout.root / posixpath.dirname(places[0]))
    suffix = Path(written).suffix.lower()
    is_a_path = suffix in MARKUP_SUFFIXES or written.startswith(("./", "../")) or (suffix and is_in_a_folder)
    return bool(is_a_path) and not request.tracker.listing.is_ignored(places[0])


def _phrase(description: str) -> str:
    return clip(printable(plain(description)), MAX_TRIGGER_LENGTH - 1)
