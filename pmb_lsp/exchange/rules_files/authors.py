"""Who wrote each rule of a file, as far as git knows. Whoever imports a file need not have written it."""

import re
from collections import defaultdict
from pathlib import Path

from pmb_lsp.agents import all_agents
from pmb_lsp.domain.author import PERSON, agent, is_agent
from pmb_lsp.exchange.rules_files import auto_memory
from pmb_lsp.workspace.checkout import Checkout, find_git_checkout, git

_BLAMED = re.compile(
    r"^(?P<commit>[0-9a-f]{40,}) .*\nauthor (?P<name>.*)\nauthor-mail <(?P<mail>.*)>\n"
    r"(?:[^\t].*\n)*\t(?P<line>.*)",
    re.MULTILINE,
)
# How agents and bots sign a commit, as its author or as a co-author.
_ADDRESSES = "|".join(filter(None, (agent.commit_address for agent in all_agents().values())))
_AGENT_SIGNATURE = re.compile(rf"\[bot\]|\(aider\b|<(?:{_ADDRESSES})>", re.IGNORECASE)
_PIECE_LENGTH = 8


class Authors:
    """`editing_agent` is known to have edited the file, so what is not committed may be its words."""

    def __init__(self, file: Path, importer: str, editing_agent: str | None = None) -> None:
        importer = auto_memory.AUTHOR if auto_memory.is_auto_memory(file) else importer
        # What an agent imports is its own: it could commit under any name.
        checkout = None if is_agent(importer) else find_git_checkout(file.parent)
        self._default = importer if is_agent(importer) else editing_agent or importer
        self._letters = _letters_by_author(checkout, file, importer, self._default) if checkout else {}
        self._importer = importer

    def of(self, words: str) -> str:
        """The author of most of it, since a rule may span lines. A tie goes against the importer."""
        letters = _letters(words)
        starts = range(0, max(1, len(letters) - _PIECE_LENGTH + 1), _PIECE_LENGTH // 2)
        pieces = [letters, *(letters[start : start + _PIECE_LENGTH] for start in starts)]

        def share(author: str) -> tuple[int, bool]:
            return sum(piece in self._letters[author] for piece in pieces), author != self._importer

        return max(self._letters, key=share, default=self._default)


def _letters_by_author(checkout: Checkout, file: Path, importer: str, uncommitted: str) -> dict[str, str]:
    blame = git(checkout, "blame", "--line-porcelain", "--no-textconv", "-w", "--", str(file)) or ""
    own_name, own_mail = (
        (git(checkout, "config", key) or "").strip().casefold() for key in ("user.name", "user.email")
    )
    helpers = _co_authors(checkout, file) if blame else {}
    letters: defaultdict[str, list[str]] = defaultdict(list)
    for commit, name, mail, line in _BLAMED.findall(blame):
        signatures = [f"{name} <{mail}>", *helpers.get(commit, ())]
        if not commit.strip("0"):
            author = uncommitted
        elif signature := next(filter(_AGENT_SIGNATURE.search, signatures), None):
            author = agent(signature.partition("<")[0])
        elif name.casefold() == own_name or (mail and mail.casefold() == own_mail):
            author = importer
        else:
            plain_name = re.sub(r"[^\w.@' -]+", " ", name)[:64].strip()
            author = f"{PERSON}:{plain_name or 'unnamed'}"
        letters[author].append(_letters(line))
    return {author: "".join(lines) for author, lines in letters.items()}


def _co_authors(checkout: Checkout, file: Path) -> dict[str, list[str]]:
    """By commit."""
    form = "--format=%H%x09%(trailers:key=Co-authored-by,valueonly,unfold,separator=%x09)"
    log = git(checkout, "log", "--no-show-signature", "--follow", form, "--", str(file)) or ""
    return {commit: names for commit, *names in (line.split("\t") for line in log.split("\n"))}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
