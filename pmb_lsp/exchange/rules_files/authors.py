"""Who wrote each rule of a file, as far as git knows. Whoever imports a file need not have written it."""

import math
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from pmb_lsp.agents import all_agents
from pmb_lsp.domain.author import PERSON, agent, is_agent
from pmb_lsp.exchange.rules_files import auto_memory
from pmb_lsp.workspace.checkout import Checkout, find_git_checkout, git

_BLAMED = re.compile(
    r"^(?P<commit>[0-9a-f]{40,}) .*\nauthor (?P<name>.*)\nauthor-mail <(?P<mail>.*)>\n"
    r"(?:[^\t].*\n)*?committer-time (?P<at>-?\d+)\n(?:[^\t].*\n)*\t(?P<line>.*)",
    re.MULTILINE,
)
# How agents and bots sign a commit, as its author or as a co-author.
_ADDRESSES = "|".join(filter(None, (agent.commit_address for agent in all_agents().values())))
_AGENT_SIGNATURE = re.compile(rf"\[bot\]|\(aider\b|<(?:{_ADDRESSES})>", re.IGNORECASE)
_PIECE_LENGTH = 8


class Authors:
    """`editing_agent` is known to have edited the file, so what is not committed may be its words.

    So may what was committed in the importer's name after `since`, when the file was last read.
    """

    def __init__(self, file: Path, importer: str, editing_agent: str | None = None, since: float = 0) -> None:
        importer = auto_memory.AUTHOR if auto_memory.is_auto_memory(file) else importer
        # What an agent imports is its own: it could commit under any name.
        checkout = None if is_agent(importer) else find_git_checkout(file.parent)
        self._default = importer if is_agent(importer) else editing_agent or importer
        self._checkout, self._file, self._importer, self._since = checkout, file, importer, since or math.inf
        self._letters = self._letters_by_author(checkout) if checkout else {}

    def of(self, words: str) -> str:
        """The author of most of it, since a rule may span lines. A tie goes against the importer."""
        if len(self._letters) < 2:
            return next(iter(self._letters), self._default)
        letters = _letters(words)
        starts = range(0, max(1, len(letters) - _PIECE_LENGTH + 1), _PIECE_LENGTH // 2)
        pieces = [letters[start : start + _PIECE_LENGTH] for start in starts]

        def share(author: str) -> tuple[bool, int, bool]:
            lines, known = self._letters[author], self._pieces[author]
            return letters in lines, sum(piece in known for piece in pieces), author != self._importer

        return max(self._letters, key=share, default=self._default)

    @cached_property
    def last(self) -> str:
        """Who last changed the file, by a deletion too."""
        checkout, file = self._checkout, str(self._file)
        if not checkout or git(checkout, "status", "--porcelain", "--", file):
            return self._default
        log = git(
            checkout, "log", "-1", "--no-show-signature", "--format=%H%x00%an%x00%ae%x00%ct", "--", file
        )
        return self._author(*log.strip().split("\0")) if log else self._default

    def _letters_by_author(self, checkout: Checkout) -> dict[str, dict[str, None]]:
        """Each one's lines, in order."""
        blame = git(checkout, "blame", "--line-porcelain", "--no-textconv", "-w", "--", str(self._file)) or ""
        letters: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for commit, name, mail, at, line in _BLAMED.findall(blame):
            letters[self._author(commit, name, mail, at)][_letters(line)] = None
        return dict(letters)

    @cached_property
    def _pieces(self) -> dict[str, set[str]]:
        joined = {author: "".join(lines) for author, lines in self._letters.items()}
        return {
            author: {text[start : start + _PIECE_LENGTH] for start in range(len(text))}
            for author, text in joined.items()
        }

    def _author(self, commit: str, name: str, mail: str, at: str) -> str:
        if not commit.strip("0"):
            return self._default
        signatures = [f"{name} <{mail}>", *self._helpers.get(commit, ())]
        if signature := next(filter(_AGENT_SIGNATURE.search, signatures), None):
            return agent(signature.partition("<")[0])
        own_name, own_mail = self._own_signature
        if name.casefold() == own_name or (mail and mail.casefold() == own_mail):
            return self._default if int(at) + 1 > self._since else self._importer  # git rounds down
        plain_name = re.sub(r"[^\w.@' -]+", " ", name)[:64].strip()
        return f"{PERSON}:{plain_name or 'unnamed'}"

    @cached_property
    def _own_signature(self) -> list[str]:
        values = (
            self._checkout and git(self._checkout, "config", key) for key in ("user.name", "user.email")
        )
        return [(each or "").strip().casefold() for each in values]

    @cached_property
    def _helpers(self) -> dict[str, list[str]]:
        return _co_authors(self._checkout, self._file) if self._checkout else {}


def _co_authors(checkout: Checkout, file: Path) -> dict[str, list[str]]:
    """By commit."""
    form = "--format=%H%x09%(trailers:key=Co-authored-by,valueonly,unfold,separator=%x09)"
    log = git(checkout, "log", "--no-show-signature", "--follow", form, "--", str(file)) or ""
    return {commit: names for commit, *names in (line.split("\t") for line in log.split("\n"))}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
