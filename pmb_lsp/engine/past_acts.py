"""What agents did in imported conversations: in which checkout, what is kept, and how it is read back."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from pmb_lsp.code.ignores import ignored_among
from pmb_lsp.domain.acts import Act
from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.memory import text_identity
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.transcripts import read_again
from pmb_lsp.exchange.records import TOOL, Message
from pmb_lsp.store.acts import Imported
from pmb_lsp.workspace.checkout import worktrees

MAX_TEXT_LENGTH = 200_000
_PAGE = 200
_ALL_MESSAGES = 1_000_000
_FIRST_MOVE = re.compile(r"""\s*cd\s+["']?(/[^\s"';&]+)""")
_WORKTREE_FOLDERS = ("worktrees", ".worktrees")
_QUOTED = re.compile(r'"([^"]{12,})"|\'([^\']{12,})\'')
_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+] |\d+\. )?(\S.{11,}?)[ \t]*$")
# No rule reads the text that a here-document sends to a file, and the file may be one of secrets.
_FILED_TEXT = re.compile(
    r"""(?m)^((?:[^\n'"#]{0,200}[;&])?[ \t]*(?:tee |cat (?=[^\n|]{0,300}>))[^\n<]{0,300}"""
    r"""<<-? ?['"]?([\w.-]{1,40})(?![\w.-])[^\n|]{0,300}\n)(?s:.*?)(^\t*\2$|\Z)"""
)
# The line that a message keeps of a tool call.
_COMMAND_LINE = re.compile(r"(?:Bash|PowerShell|shell|run_shell_command|bash) (.+)")
_EDIT_LINE = re.compile(r"(?i:edit|multiedit|write|replace|write_file|apply_patch) (.*[^…])")


class ActPlacer:
    """For one import or audit. It looks at the disk, so use it outside the lock."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._root_around = cache(self._find_root)

    def place(self, acts: Sequence[Act]) -> list[Act]:
        """Each with its checkout. Edits outside the project are left out."""
        first = next(
            (os.path.normpath(act.cwd) for act in acts if Path(act.cwd).is_absolute()), self._request.root
        )
        home = self._root_around(first) or self._root_before_a_move(first)
        placed = []
        for act in acts:
            cwd = os.path.normpath(Path(home, act.cwd))
            if act.kind == "edit":
                file = Path(os.path.normpath(Path(cwd, act.subject)))
                if file.is_relative_to(root := self._root_around(str(file.parent)) or home):
                    placed.append(act._replace(subject=file.relative_to(root).as_posix(), cwd="", root=root))
            elif act.kind == "command":
                moved = _FIRST_MOVE.match(act.subject)
                root = (moved and self._root_around(moved[1])) or self._root_around(cwd) or home
                placed.append(act._replace(cwd=cwd, root=root))
            else:
                placed.append(act)
        return placed

    def fit_to_keep(self, acts: Sequence[Act]) -> list[Act]:
        """Without the text of files that git ignores, which is where secrets are usually kept."""
        written = {act.subject for act in acts if act.kind == "edit" and (act.old or act.new)}
        ignored = ignored_among(self._request.checkout, written)
        ignored |= {path for path in written if Path(path).name.startswith(".env") or path.endswith(".env")}
        kept = []
        for act in acts:
            if act.kind == "command" and "<<" in act.subject and len(act.subject) <= MAX_TEXT_LENGTH:
                act = act._replace(subject=_FILED_TEXT.sub(r"\1\3", act.subject))
            if len(act.subject) > MAX_TEXT_LENGTH:
                act = act._replace(subject="", old="", new=None)
            elif act.subject in ignored or len(act.old) + len(act.new or "") > MAX_TEXT_LENGTH:
                act = act._replace(old="", new=None)
            elif act.kind == "command" and "pmb-lsp" in act.subject:
                act = act._replace(subject=self._without_erased(act.subject, _QUOTED))
            elif act.new and act.subject.endswith((".md", ".mdc", "rules")):
                old, new = (self._without_erased(text, _LIST_ITEM) for text in (act.old, act.new))
                act = act._replace(old=old, new=new)
            kept.append(act)
        return kept

    @cached_property
    def _roots(self) -> list[Path]:
        return worktrees(self._request.checkout)

    def _find_root(self, folder: str) -> str | None:
        """As the folder spells it, which may be through a link."""
        if not folder.isprintable():
            return None
        path = Path(folder)
        root = next(
            (each for each in (path, *path.parents) if Path(os.path.realpath(each)) in self._roots), None
        )
        if root is None:
            return None
        inner = path.relative_to(root).parts
        # A worktree that has been removed is known only by where agents put theirs.
        depth = next((at + 2 for at, name in enumerate(inner[:2]) if name in _WORKTREE_FOLDERS), 0)
        is_removed = 0 < depth <= len(inner) and inner[0].startswith(".")
        return str(root.joinpath(*inner[:depth]) if is_removed else root)

    def _root_before_a_move(self, folder: str) -> str:
        path, names = Path(folder), {root.name for root in self._roots}
        return str(next((each for each in (path, *path.parents) if each.name in names), path))

    def _without_erased(self, text: str, places: re.Pattern[str]) -> str:
        """An erased memory is known only by its digest, so it is found only where it is written whole."""
        engine = self._request.engine
        for words in {found[found.lastindex or 0] for found in places.finditer(text)}:
            identity = text_identity(words)
            with engine.locked():
                is_erased = any(each.state == "deleted" for each in engine.ever_identical(identity))
            text = text.replace(words, "[deleted]") if is_erased else text
        return text


def acts_of(request: Request, placer: ActPlacer, imported: Imported) -> tuple[Iterator[Act], bool]:
    """Those that ran, in order, and whether they are known only in outline.

    A conversation without stored acts is read again. If its file is gone, its messages give the outline.
    """
    if imported.has_acts:
        return _stored(request, imported.conversation), False
    read = read_again(imported.conversation, imported.agent, imported.transcript)
    if acts := [act for each in read for act in each.acts if act.has_run]:
        return iter(placer.fit_to_keep(placer.place(acts))), False
    with request.engine.locked():
        rows = request.engine.records.transcripts.messages_near(imported.conversation, -1, _ALL_MESSAGES)
    outline = [act for row in rows for act in _outlined(Message(*row))]
    return iter(placer.place(outline)), any(act.kind != "prompt" for act in outline)


def _stored(request: Request, conversation: str) -> Iterator[Act]:
    engine = request.engine
    with engine.locked():
        ids = engine.records.acts.ids_of(conversation)
    for start in range(0, len(ids), _PAGE):
        with engine.locked():
            page = engine.records.acts.get(ids[start : start + _PAGE])
        yield from page


def _outlined(message: Message) -> Iterator[Act]:
    key, at = f"{message.key} {message.at}", message.at
    if message.speaker == PERSON:
        yield Act(key, at, "prompt")
    elif message.speaker == TOOL and (command := _COMMAND_LINE.fullmatch(message.text)):
        # A line that was cut short inside quotes would not parse. Its lost end may have run anything.
        parts = [re.split("[\"']", command[1])[0], ""] if command[1].endswith("…") else [command[1]]
        yield from (Act(f"{key} {number}", at, "command", line) for number, line in enumerate(parts))
    elif message.speaker == TOOL and (edit := _EDIT_LINE.fullmatch(message.text)):
        yield from (Act(f"{key} {path}", at, "edit", path) for path in re.split(" (?=/)", edit[1]))
