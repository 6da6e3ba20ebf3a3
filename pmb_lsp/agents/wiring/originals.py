"""What taking our entries out cannot restore unaided: an empty file, folder or `{}` that was there before.

Agents' files hold keys, so a patch is never a copy of one. It holds only the missing scraps.
"""

import difflib
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import home_folder

log = logging.getLogger(__name__)


def note_original(path: Path, original: str | None, stripped: str) -> None:
    """`stripped` is what removing our entries will leave."""
    if original == (stripped or None):
        discard(path, stripped)
    elif original is not None:
        write_atomically(_patch_file(path, stripped), json.dumps(_patch(stripped, original)))


def restored(path: Path, stripped: str) -> str | None:
    """The file as it was if nothing else has changed, or None if there was no file and need be none."""
    try:
        text = stripped
        for start, end, scrap in reversed(json.loads(_patch_file(path, stripped).read_bytes())):
            text = text[:start] + scrap + text[end:]
    except FileNotFoundError:
        return stripped or None
    except (ValueError, TypeError) as error:
        log.warning("the patch for %s is damaged, so its spacing may differ: %s", path, error)
        return stripped or None
    return text


def discard(path: Path, stripped: str) -> None:
    _patch_file(path, stripped).unlink(missing_ok=True)


def note_empty_folder(new_file: Path) -> None:
    folder = next(each for each in new_file.parents if each.exists())
    if _is_empty(folder):
        write_atomically(_patch_file(folder), "[]")


def remove_emptied_folders(gone_files: Iterable[Path], keep: set[Path]) -> None:
    for folder in sorted({folder for file in gone_files for folder in file.parents} - keep, reverse=True):
        if folder.is_dir() and _is_empty(folder):
            if _patch_file(folder).exists():
                _patch_file(folder).unlink()
            else:
                folder.rmdir()


def _is_empty(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and not any(folder.iterdir())


def _patch_file(path: Path, stripped: str = "") -> Path:
    """Named by the text that it mends, so it is never applied to a file that has changed since."""
    name = hashlib.sha256(f"{path}\0{stripped}".encode(errors="surrogatepass")).hexdigest()[:32]
    return home_folder() / "wiring" / f"{name}.json"


def _patch(source: str, target: str) -> list[tuple[int, int, str]]:
    head = _common_start(source, target)
    tail = _common_start(source[head:][::-1], target[head:][::-1])
    old, new = (re.findall(r"\w+|\W", text[head : len(text) - tail]) for text in (source, target))
    return [
        (head + len("".join(old[:start])), head + len("".join(old[:end])), "".join(new[first:last]))
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new, False).get_opcodes()
        if kind != "equal"
    ]


def _common_start(one: str, other: str) -> int:
    differences = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(one), len(other)))
