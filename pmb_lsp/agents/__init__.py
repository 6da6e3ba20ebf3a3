"""The coding agents that pmb-lsp knows. To add one, write its module and list it here.

A hook imports only its own agent's module. That must load at once, so it imports `wiring` inside its methods.
"""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import Agent, variables_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.dialect import Dialect

_RECORDS = {
    "claude-code": "claude_code.ClaudeCode",
    "codex": "codex.Codex",
    "gemini": "gemini.Gemini",
    "opencode": "opencode.Opencode",
    "copilot": "copilot.Copilot",
    "cursor": "cursor.Cursor",
    "vscode": "vscode.VsCode",
    "zed": "zed.Zed",
    "windsurf": "windsurf.Windsurf",
    "continue": "continue_dev.Continue",
    "kiro": "kiro.Kiro",
}
_LOADED: dict[str, Agent] = {}


def agent_named(name: str) -> Agent:
    # Neither functools.cache nor importlib, which take milliseconds to load.
    if name not in _LOADED:
        module, record = _RECORDS[name].split(".")
        _LOADED.setdefault(name, getattr(__import__(f"{__name__}.{module}", fromlist=[record]), record)(name))
    return _LOADED[name]


def all_agents() -> dict[str, Agent]:
    return {name: agent_named(name) for name in _RECORDS}


def agent_of_author(name: str) -> Agent | None:
    """By an author's name, without `agent:`. MCP clients add to it, as in `codex-mcp-client`."""
    return next((each for each in all_agents().values() if name.startswith((each.name, *each.aliases))), None)


def hooked_agents() -> list[str]:
    return [name for name, agent in all_agents().items() if agent.dialect]


def transcript_homes() -> dict[str, str]:
    """The variables that say where transcripts are. An engine may lack them, so it is sent its caller's."""
    readers = filter(None, (agent.transcripts for agent in all_agents().values()))
    moved = filter(os.environ.get, (name for reader in readers for name in variables_in(reader.folder)))
    return {"HOME": os.path.expanduser("~")} | {name: os.path.realpath(os.environ[name]) for name in moved}


def has_one_transcript_file(author: str) -> bool:
    agent = agent_of_author(author)
    return bool(agent and agent.transcripts and agent.transcripts.is_one_file)


def hooked_agent(name: str) -> Agent:
    """By the name that its hook is run with."""
    if name not in _RECORDS:
        name = next((each.name for each in all_agents().values() if each.author == name), name)
    if name not in _RECORDS or not agent_named(name).dialect:
        raise ValueError(f"there are no hooks for {name!r}; choose from {', '.join(hooked_agents())}")
    return agent_named(name)


def dialect_for(name: str, payload: dict[str, Any]) -> Dialect:
    """That of the agent which truly sent the payload."""
    agent = agent_named(hooked_agent(name).sender(payload))
    assert agent.dialect
    return agent.dialect(agent.author, payload)
