"""What taking our entries out cannot restore unaided: an empty file, folder or `{}` that was there before.

Agents' files hold keys, so a receipt is never a copy of one. It holds only the missing scraps.
"""

import difflib
import hashlib
import json
import logging
import re
from pathlib import Path

from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import home_folder

log = logging.getLogger(__name__)


def note_original(path: Path, original: str, stripped: str) -> None:
    """`stripped` is what removing our entries will leave."""
    if stripped != original or not original:
        receipt = {"for": _digest(stripped), "patch": _patch(stripped, original)}
        write_atomically(_receipt(path), json.dumps(receipt))
    else:
        discard(path)


def restored(path: Path, stripped: str) -> str | None:
    """The file as it was if nothing else has changed, or None if there was no file and need be none."""
    try:
        receipt = json.loads(_receipt(path).read_bytes())
        text = stripped
        for start, end, scrap in reversed(receipt["patch"]) if receipt["for"] == _digest(stripped) else ():
            text = text[:start] + scrap + text[end:]
    except FileNotFoundError:
        return stripped or None
    except (ValueError, KeyError, TypeError) as error:
        log.warning("the receipt for %s is damaged, so its spacing may differ: %s", path, error)
        return stripped or None
    return text


def discard(path: Path) -> None:
    _receipt(path).unlink(missing_ok=True)


def note_empty_folder(new_file: Path) -> None:
    folder = next(each for each in new_file.parents if each.exists())
    if not any(folder.iterdir()):
        write_atomically(_receipt(folder), "{}")


def remove_emptied_folders(gone_file: Path, keep: set[Path]) -> None:
    for folder in gone_file.parents:
        if not folder.exists():
            continue
        if folder in keep or any(folder.iterdir()):
            return
        if _receipt(folder).exists():
            discard(folder)
            return
        folder.rmdir()


def _receipt(path: Path) -> Path:
    return home_folder() / "wiring" / f"{_digest(str(path))}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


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
