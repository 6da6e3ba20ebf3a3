"""What a rules file costs each agent that loads it, in tokens."""

from typing import Literal, NamedTuple

from pmb_lsp.agents import all_agents
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.notes import BYTES_PER_TOKEN
from pmb_lsp.exchange.rules_files.loading import is_loaded_by

When = Literal["always", "files", "request"]


class AgentCost(NamedTuple):
    agent: str  # its title
    tokens: int  # with the files that it includes
    when: When  # in every conversation, once it works on certain files, or only if it asks for the file
    cut_at: int | None = None  # the first line that it does not load whole, from 0


class Cost(NamedTuple):
    tokens: int  # for the agent that pays most, or of the text alone if none loads it
    agents: tuple[AgentCost, ...]  # those that load it

    @property
    def summary(self) -> str:
        """For a lens."""
        if not self.agents:
            return f"about {self.tokens:,} tokens, which no agent loads by itself"
        is_always = any(each.when == "always" for each in self.agents)
        return f"about {self.tokens:,} tokens {'per conversation' if is_always else 'when it applies'}"

    @property
    def details(self) -> list[str]:
        """Sentences for a hover."""
        return [f"Loaded by {', '.join(each.agent for each in self.agents)}."] if self.agents else []


def cost_of(request: Request, source: Source) -> Cost:
    """The text may be unsaved. Call it outside the lock."""
    tokens, root = round(len(source.text.encode()) / BYTES_PER_TOKEN), request.checkout.root
    when: When = "files" if "/" in source.path else "always"
    loading = (each for each in all_agents().values() if is_loaded_by(each.name, source.path, root))
    return Cost(tokens, tuple(AgentCost(each.title, tokens, when) for each in loading))
