"""The names on every line of a rules file, each with the folders that it may be relative to.

An editor asks at each keystroke, and needs columns, which Markdown's parser does not give. So this
goes by lines, and what it finds in each is cached.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from pmb_lsp.rules.references import (
    MAX_LINE,
    Mention,
    Mood,
    mentions_in_prose,
    mentions_in_shell,
    mood_of,
    path_in,
)

_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+\. )?(`{3,}|~{3,})\s*([\w-]*)[^`]*")
_HEADING = re.compile(r"(#{1,6}) ")
_ITEM = re.compile(r"(\s*)(?:[-*+]|\d+[.)]) |\s*\|")
_BRANCH = re.compile(r"((?:[\s│├└─┬|+`\\*-])*)([^\s#]+)(.*)")
_DRAWN = re.compile(r"[├└]|[|`+]-- ")
_UNREAL_BELOW = re.compile(r"(?i)\bexamples?\W*$|^#+ (?:examples?:|scaffolded )|\bnaming\b")
_SHELLS = ("", "sh", "bash", "zsh", "fish", "shell", "console", "shell-session", "terminal", "powershell")
_PLAIN = ("text", "txt", "plain", "plaintext", "tree")
_MAX_FOLDERS = 6


class Reference(NamedTuple):
    mention: Mention
    line: int
    folders: tuple[str, ...]  # as the text names them, the nearest first
    section: int  # the first line of its section, or of its drawn tree
    topic: str = ""  # the headings and the lines that lead up to it


class _Above(NamedTuple):
    """A heading, or an item of a list."""

    depth: int
    folders: tuple[str, ...]
    mood: Mood
    text: str


def references_in(lines: Sequence[str]) -> Iterator[Reference]:
    """In prose, tables, links, drawn trees and shell blocks, but not in code or comments."""
    outline, at = _Outline(), _after_front_matter(lines)
    while at < len(lines):
        line = lines[at]
        if ("```" in line or "~~~" in line) and (fence := _FENCE.fullmatch(line[:MAX_LINE])):
            block = _lines_until(fence[1], lines, at + 1)
            yield from outline.read_block(block, at + 1, fence[2].lower())
            at += len(block) + 1
        elif line.lstrip().startswith("<!--") and "-->" not in line:
            at += len(_lines_until("-->", lines, at + 1)) + 1
        else:
            yield from outline.read_line(line, at)
        at += 1


def _lines_until(mark: str, lines: Sequence[str], start: int) -> list[str]:
    return [*takewhile(lambda line: mark not in line, (lines[at] for at in range(start, len(lines))))]


def _after_front_matter(lines: Sequence[str]) -> int:
    if len(lines) < 3 or lines[0].strip("\ufeff ") != "---" or not re.match(r"\w+:", lines[1]):
        return 0
    return next((at + 1 for at, line in enumerate(islice(lines, 1, None), 1) if line.strip() == "---"), 0)


class _Outline:
    """What stands above the line that is being read."""

    def __init__(self) -> None:
        self._above = [_Above(-9, (), "asserted", "")]  # headings have the depths from -7 to -2
        self._section = 0
        self._wrapped = ""

    def read_line(self, line: str, number: int) -> Iterator[Reference]:
        if not line.strip():
            self._wrapped = ""
            return
        heading, item = _HEADING.match(line), _ITEM.match(line)
        if heading:
            depth, self._section = len(heading[1]) - 8, number
        elif item:
            depth = len(item[1] or "")
        else:  # a paragraph, which may lead in a list or a block
            depth = self._above[-1].depth if self._wrapped else len(line) - len(line.lstrip()) - 1
        wrapped = "" if heading or item else self._wrapped
        while self._above[-1].depth >= depth and not wrapped:
            self._above.pop()
        mentions, outer = mentions_in_prose(line, wrapped), self._above[-1]
        own = _folders_named(mentions, outer.folders[:1])
        folders = (*own, *outer.folders)[:_MAX_FOLDERS]
        yield from self._placed(mentions, number, folders, line)
        mood = outer.mood if outer.mood != "asserted" else _mood_below(line, bool(heading))
        if wrapped:
            self._above.pop()
        self._above.append(_Above(depth, folders, mood, line))
        self._wrapped = "" if heading else line

    def read_block(self, block: list[str], start: int, language: str) -> Iterator[Reference]:
        self._wrapped, folders = "", self._above[-1].folders
        if language in _SHELLS + _PLAIN and (branches := _branches(tuple(block))):
            for at, mention, parent in branches:
                yield Reference(mention, start + at, (parent, *folders), start)
        elif language in _SHELLS:
            has_output = any(line.lstrip().startswith("$ ") for line in block)
            for at, line in enumerate(block):
                if not has_output or line.lstrip().startswith("$ "):
                    folders = (*re.findall(r"\bcd ([\w./-]+)", line), *folders)[:_MAX_FOLDERS]
                    yield from self._placed(mentions_in_shell(line), start + at, folders, "")

    def _placed(
        self, mentions: Sequence[Mention], number: int, folders: tuple[str, ...], line: str
    ) -> Iterator[Reference]:
        for mention in mentions:
            if mention.mood == "asserted" and mention.form != "link" and self._above[-1].mood != "asserted":
                mention = mention._replace(mood=self._above[-1].mood)
            topic = (
                "\n".join([*(each.text for each in self._above), line]) if mention.form == "command" else ""
            )
            yield Reference(mention, number, folders, self._section, topic)


@lru_cache(maxsize=16_384)
def _folders_named(mentions: tuple[Mention, ...], outer: tuple[str, ...]) -> tuple[str, ...]:
    paths = (each.name for each in mentions if each.form not in ("command", "symbol") and "/" in each.name)
    named = [
        posixpath.dirname(each) if "." in posixpath.basename(each) else each.rstrip("/") for each in paths
    ]
    return tuple(dict.fromkeys([*(f"{above}/{each}" for above in outer for each in named[:1]), *named]))


@lru_cache(maxsize=16_384)
def _mood_below(line: str, is_heading: bool) -> Mood:
    """ "Examples:" and "Create these files:" speak for the lines that they lead in."""
    if is_heading:
        return "possible" if _UNREAL_BELOW.search(line) else "asserted"
    is_a_purpose = re.match(
        r"(?i)\W*(?:when|to|if|for(?! example| instance))\b", line
    )  # "To add a new page:"
    leads_in = line.rstrip("* ").endswith(":") and not is_a_purpose
    return mood_of(re.sub("`[^`]*`", "`", line)) if leads_in else "asserted"


@lru_cache(maxsize=256)
def _branches(block: tuple[str, ...]) -> list[tuple[int, Mention, str]]:
    """If the block draws a tree: the line of each name, the name, and the folder that it is in."""
    rows = [(at, row) for at, line in enumerate(block) if (row := _BRANCH.fullmatch(line[:MAX_LINE]))]
    alone = [
        row for _, row in rows if re.search(r"/$|\w\.\w+$", row[2]) and re.match(r"$|\s\s|\s[-#—(←]", row[3])
    ]
    has_folders = any(row[2].endswith("/") for row in alone) or not any(
        row[2].startswith("./") for row in alone
    )
    if not any(map(_DRAWN.search, block)) and not (has_folders and len(alone) > max(1, len(rows) / 2)):
        return []
    found, parents = [], [(-1, "")]
    for at, row in rows:
        while parents[-1][0] >= row.start(2):
            parents.pop()
        is_a_name = _DRAWN.search(row[1]) or re.search(r"[/.]", row[2])
        if is_a_name and (mention := path_in(row[2].rstrip(",:"), row.start(2), "branch")):
            is_possible = re.search(r"(?i)generated|ignored|optional|created|output", row[3])
            found.append((at, mention._replace(mood="possible") if is_possible else mention, parents[-1][1]))
        parents.append((row.start(2), posixpath.join(parents[-1][1], row[2].strip("/"))))
    # A single top may be the checkout itself, under any name.
    tops = [each for each in found if not each[2]]
    return (
        found[1:]
        if len(tops) == 1 < len(found) and tops[0] is found[0] and "/" not in tops[0][1].name[:-1]
        else found
    )
