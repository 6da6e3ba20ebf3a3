"""What a rules file costs each agent that loads it, in tokens."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.loading import Loading
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.text import split_lines
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.notes import BYTES_PER_TOKEN
from pmb_lsp.exchange.rules_files.loading import LoadedFile, Loader
from pmb_lsp.exchange.texts import FRONT_MATTER
from pmb_lsp.workspace.files import read_source

When = Literal["always", "files", "folder", "request"]  # the dearest first
_Read = Callable[[Path], str | None]

_OCCASIONS: dict[When, str] = {
    "always": "per conversation",
    "files": "once the agent works on its files",
    "folder": "per conversation that starts in its folder",
    "request": "when it is asked for",
}
_BLOCK_COMMENT = re.compile(r"^ {0,3}<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)


class AgentCost(NamedTuple):
    agent: str  # its title
    tokens: int  # with the files that it includes
    when: When
    cut_at: int | None = None  # the first line that it does not load whole, from 0
    included: int = 0  # how many of the tokens are in those files


class Cost(NamedTuple):
    tokens: int  # for the agent that pays most, or of the text alone if none loads it
    agents: tuple[AgentCost, ...]  # those that load it, the dearest first

    @property
    def summary(self) -> str:
        """For a lens."""
        if not self.agents:
            return f"about {self.tokens:,} tokens, which no agent loads by itself"
        return f"about {self.tokens:,} tokens {_OCCASIONS[self.agents[0].when]}"

    @property
    def details(self) -> list[str]:
        """Sentences for a hover: one for each group of agents that pay the same."""
        groups: dict[AgentCost, list[str]] = {}
        for each in self.agents:
            groups.setdefault(each._replace(agent=""), []).append(each.agent)
        return [f"{', '.join(titles)}: {_described(cost)}." for cost, titles in groups.items()]


def cost_of(request: Request, source: Source) -> Cost:
    """The text may be unsaved. Call it outside the lock."""
    root = request.checkout.root
    file = (root / source.path).resolve()

    @cache
    def read(path: Path) -> str | None:
        saved = read_source(path)
        # An agent's limit counts the carriage returns, which a source does not keep.
        text = source.text.replace("\n", "\r\n") if "\r\n" in (saved or "") else source.text
        return text if path == file else saved

    ways = [root / name for name in _names_that_bring(request, source.path)]
    found = (_cost_to(agent, root, ways, read) for agent in all_agents().values())
    costs = sorted(filter(None, found), key=lambda each: (get_args(When).index(each.when), -each.tokens))
    return Cost(costs[0].tokens if costs else _tokens(source.text), tuple(costs))


def _names_that_bring(request: Request, path: str) -> list[str]:
    """Its own first, and then those of the links to it and of the files that include it."""
    found = [path]
    for each in found:
        if file := request.rules_files.get(each):
            found += [name for name in (*file.names, *file.included_by) if name not in found]
    return found


def _cost_to(agent: Agent, root: Path, ways: Sequence[Path], read: _Read) -> AgentCost | None:
    loading, real = agent.loading(root), ways[0].resolve()
    for when, files in _loads(loading, root, ways, read):
        if own := next((each for each in files if each.path == real), None):
            included = sum(_loaded_tokens(loading, each) for each in files if real in each.includers)
            occasion: When = "request" if own.on_request else "files" if own.globs else when
            return AgentCost(
                agent.title, _loaded_tokens(loading, own) + included, occasion, own.cut_at, included
            )
    return None


def _loads(
    loading: Loading, root: Path, ways: Sequence[Path], read: _Read
) -> Iterator[tuple[When, list[LoadedFile]]]:
    from_root = Loader(loading, root, root, read)
    yield "always", from_root.at_start()
    for folder in dict.fromkeys(each for path in ways for each in from_root.folders_above(path)):
        yield "files", from_root.in_folder(folder)
    for folder in dict.fromkeys(path.parent for path in ways if loading.walks_up):
        yield "folder", Loader(loading, root, folder, read).at_start()


def _loaded_tokens(loading: Loading, file: LoadedFile) -> int:
    text = "".join(split_lines(file.text)[: file.cut_at])
    if loading.strips_comments:
        front = FRONT_MATTER.match(text)
        text = _BLOCK_COMMENT.sub("", text[front.end() :] if front else text)
    return _tokens(text)


def _tokens(text: str) -> int:
    return round(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def _described(cost: AgentCost) -> str:
    included = f", of which {cost.included:,} are in the files that it includes" if cost.included else ""
    cut = "" if cost.cut_at is None else f". Nothing from line {cost.cut_at + 1:,} on is loaded"
    return f"about {cost.tokens:,} tokens {_OCCASIONS[cost.when]}{included}{cut}"
