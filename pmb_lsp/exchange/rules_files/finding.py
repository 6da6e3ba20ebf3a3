"""Which files hold rules for agents: by their names, through links, and through includes."""

import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pmb_lsp.agents import all_agents
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.records import Format, ImportBatch, MarkdownItem, Part
from pmb_lsp.exchange.rules_files.auto_memory import is_auto_memory, notes_in
from pmb_lsp.exchange.rules_files.block import texts_in_block
from pmb_lsp.exchange.rules_files.includes import includes_in
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.texts import read_intact
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, UnreadableError, read_source

MARKUP_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".rst")

_OF_CLINE = (".clinerules/", ".cline/rules/")
_NAMES = {
    *_OF_CLINE,
    *(name for agent in all_agents().values() for each in agent.rules_files for name in each),
}
_LAST_PARTS = {posixpath.basename(name.rstrip("/")) for name in _NAMES}
_FOLDERS = tuple(name for name in _NAMES if name.endswith("/"))
_IN_A_FOLDER = dict.fromkeys(_FOLDERS, r".+\.mdc?") | dict.fromkeys(
    _OF_CLINE, r"(?!workflows/|hooks/|skills/).+\.(?:md|txt)"
)
_RULES_PATH = re.compile(
    "(?P<folder>(?:.*?/)??)(?:{})".format(
        "|".join(re.escape(name) + _IN_A_FOLDER.get(name, "") for name in sorted(_NAMES))
    )
)
_PROSE_SUFFIXES = ("", ".md", ".mdc", ".markdown", ".txt")


@dataclass(slots=True)
class RulesFile:
    path: str  # from the root, with links resolved
    names: list[str] = field(default_factory=list)  # under which agents find it: its own, or those of links
    includes: list[str] = field(default_factory=list)
    included_by: list[str] = field(default_factory=list)


def governed_folder(path: str) -> str | None:
    """The folder that a rules file is about, with its slash; "" for the root. None for any other file."""
    match = _RULES_PATH.fullmatch(path)
    return match["folder"] if match else None


def may_lead_to_rules(path: str) -> bool:
    """A quick test for each path of a large tree. It may be a link to a folder of rules."""
    return path.rpartition("/")[2] in _LAST_PARTS or (
        "." in path.rpartition("/")[0] and governed_folder(path) is not None
    )


def usual_names(root: Path) -> Iterator[str]:
    """Those at the root, where they are often ignored by git."""
    return (name.rstrip("/") for name in _NAMES if os.path.lexists(root / name))


def find_rules_files(
    checkout: Checkout, named: Collection[str], listed: Collection[str]
) -> dict[str, RulesFile]:
    """By path, each once. `named` are those of the `listed` paths that may lead to rules."""
    root, found = checkout.root, dict[str, RulesFile]()
    names = {name for path in {*named, *usual_names(root)} for name in _names_at(checkout, path)}
    for name in sorted(names, key=lambda name: (name.count("/"), name != "AGENTS.md", name)):
        if path := _prose_file(checkout, name, listed, ("", ".txt")):
            found.setdefault(path, RulesFile(path)).names.append(name)
    for file in (queue := list(found.values())):
        for include in includes_in(read_source(root / file.path) or ""):
            path = included_file(checkout, file, include.written, listed)
            if path and path not in found:
                queue.append(found.setdefault(path, RulesFile(path)))
            if path and path not in file.includes:
                file.includes.append(path)
                found[path].included_by.append(file.path)
    return found


def included_file(checkout: Checkout, file: RulesFile, written: str, listed: Collection[str]) -> str | None:
    places = (_prose_file(checkout, each, listed, (".txt",)) for each in places_of_include(file, written))
    return next(filter(None, places), None)


def places_of_include(file: RulesFile, written: str) -> list[str]:
    """Claude Code and Gemini CLI start at the file's own folder. Cursor's references start at the root."""
    folders = [posixpath.dirname(each) for each in (file.path, *file.names)]
    folders += [governed_folder(name) or "" for name in file.names if not re.search(r"(^|/)\.claude/", name)]
    return (
        [] if written.startswith("~") else [posixpath.join(each, written) for each in dict.fromkeys(folders)]
    )


def _names_at(checkout: Checkout, path: str) -> Iterator[str]:
    """The path itself, or the files in it if it is a folder of rules."""
    place = checkout.root / path
    if not f"{path}/".endswith(_FOLDERS) or not os.path.isdir(place):  # noqa: PTH112 (it never raises)
        paths = [path]
    else:
        inside = _walk(checkout, place, set())
        paths = [file.relative_to(checkout.root).as_posix() for file in inside]
    return (each for each in paths if governed_folder(each) is not None)


def _walk(checkout: Checkout, folder: Path, seen: set[str | None]) -> Iterator[Path]:
    """Through links, as long as they stay in the checkout and lead to no folder twice."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := checkout.relative(Path(parent))) in (None, ".") or real in seen:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(parent, name) for name in names)


def _prose_file(checkout: Checkout, name: str, listed: Collection[str], plain: tuple[str, ...]) -> str | None:
    """Where the name leads. Text with a `plain` suffix may be a secret, unless git would commit it."""
    if not os.path.isfile(checkout.root / name) or not (path := checkout.relative(Path(name))):  # noqa: PTH113
        return None
    file = Path(path)
    is_plain_prose = file.suffix in plain and path in listed and not file.name.startswith(".")
    is_prose = file.suffix.lower() in MARKUP_SUFFIXES or is_plain_prose or governed_folder(path) is not None
    return path if is_prose and ".git" not in file.parts else None


def read_rules_file(file: Path) -> str:
    """Empty if it is gone. One that is there but cannot be read whole says nothing about its rules."""
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise UnreadableError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MB")
        return read_intact(file)
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from error
    except UnreadableError as error:
        raise InvalidInputError(f"cannot read {file}: {error}") from error


def _is_prose_with_rules(file: Path) -> bool:
    is_prose = file.suffix.lower() in _PROSE_SUFFIXES and not why_unreadable(file)
    return is_prose and bool(_read_items(read_source(file) or ""))


def _read_items(text: str) -> list[MarkdownItem]:
    """With the lines of an exported block, since only the engine knows which of those need a lesson."""
    return [*read_rules(text).items, *(MarkdownItem("", each) for each in texts_in_block(text))]


def _stamp(part: Part) -> str:
    return hashlib.blake2b((read_source(part.path) or "").encode(), digest_size=16).hexdigest()


BY_NAME = Format(
    name="rules",
    noun="rules file",
    holds="rules",
    parts_of=lambda file: [] if governed_folder(file.as_posix()) is None else [Part(file)],
    read=lambda part: ImportBatch(items=_read_items(read_rules_file(part.path))),
    stamp=_stamp,
)
AUTO_MEMORY = replace(
    BY_NAME,
    name="auto-memory",
    noun="auto-memory file",
    parts_of=lambda file: [Part(file)] if is_auto_memory(file) else [],
    read=lambda part: ImportBatch(items=notes_in(read_rules_file(part.path))),
)
BY_CONTENT = replace(BY_NAME, parts_of=lambda file: [Part(file)] if _is_prose_with_rules(file) else [])
