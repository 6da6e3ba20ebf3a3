"""A checkout's rules files, and the files that each of their rules holds for."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from wcmatch import glob

from pmb_lsp.code.files import list_files
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.finding import find_rules_files, governed_folder
from pmb_lsp.exchange.rules_files.front_matter import activation_of
from pmb_lsp.exchange.rules_files.includes import Include, includes_in
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.workspace.files import read_source


class RulesFile(NamedTuple):
    path: str  # from the root, with links resolved
    included_by: tuple[str, ...] = ()


class BrokenInclude(NamedTuple):
    include: Include
    kind: Literal["missing", "loop"]
    message: str  # without the file and line


def rules_files(request: Request) -> Mapping[str, RulesFile]:
    """By path, with the files that they include. Call it outside the lock."""
    root = request.checkout.root
    found = {path: RulesFile(path) for path in find_rules_files(root, list_files(request.checkout))}
    for path in (queue := list(found)):
        for include in includes_in(read_source(root / path) or ""):
            target = request.checkout.relative((root / path).parent / include.written)
            if target and target.endswith(".md") and target not in found and (root / target).is_file():
                found[target] = RulesFile(target, (path,))
                queue.append(target)
    return found


def is_rules_file(request: Request, path: str) -> bool:
    """By its name, or because a rules file includes it or links to it. Call it outside the lock."""
    return governed_folder(path) is not None or (path.endswith(".md") and path in rules_files(request))


def broken_includes(request: Request, path: str, text: str) -> list[BrokenInclude]:
    """In a rules file's saved or unsaved text."""
    folder = request.checkout.root / posixpath.dirname(path)
    return [
        BrokenInclude(each, "missing", f"the included file {each.written} does not exist")
        for each in includes_in(text)
        if each.written.endswith(".md") and not (folder / each.written).exists()
    ]


def placed_rules(request: Request, path: str, text: str) -> list[MarkdownItem]:
    """The rules in a file's saved or unsaved text, each with the glob that it holds for.

    `path` is from the root, or else absolute. Call it outside the lock.
    """
    activation = activation_of(path, text)
    folder = "" if Path(path).is_absolute() else glob.escape(governed_folder(path) or "", unix=True)
    # A pattern with no slash matches at any depth, also below a folder.
    deep = (
        f"**/{each}" if folder and "/" not in each else each.removeprefix("./") for each in activation.globs
    )
    patterns = [folder + each.lstrip("/") for each in deep] or [f"{folder}**"]
    pattern = patterns[0] if len(patterns) == 1 else f"{{{','.join(patterns)}}}"
    limit = "" if pattern in ("*", "**", "**/*") else pattern
    # In a subfolder, a file that always applies does so only there.
    always = activation.always and not limit
    return [rule._replace(path=path, glob=limit, always=always) for rule in read_rules(text).items]
