"""An author is `person`, or `agent:` and the agent's name."""

import re
from collections.abc import Mapping

PERSON = "person"
ENGINE = "pmb-lsp"  # of revisions that the engine makes by itself

# Variables that agents set in the shells they run.
_SHELL_MARKERS = {
    "CLAUDECODE": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "GEMINI_CLI": "gemini-cli",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
}


def agent(name: str) -> str:
    """One name for an agent, whether it calls through MCP or from its shell."""
    slug = re.sub(r"[^\w.]+", "-", name).strip("-").lower().removesuffix("-mcp-client")
    return f"agent:{slug[:64] or 'unnamed'}"


def remote(token_name: str) -> str:
    """The author of what arrives over HTTP. No local agent's name has a colon."""
    return f"agent:remote:{token_name}"


def teammate(signature: str) -> str:
    """The author of a shared file, by the name that it gives. Nothing verifies that."""
    name = re.sub(r"[^\w.@()' -]+", " ", signature)[:64].strip()
    return f"{PERSON}:team:{name or 'unnamed'}"


def is_teammate(author: str) -> bool:
    return author.startswith(f"{PERSON}:team:")


def is_agent(author: str) -> bool:
    return author.startswith("agent")


def is_person(author: str) -> bool:
    return author.startswith(PERSON)


def could_be_same_agent(first: str, second: str) -> bool:
    """An agent may have one name over MCP and another in a shell, so only known names tell two apart."""
    known = {agent(name) for name in _SHELL_MARKERS.values()}
    return first == second or not {first, second} <= known


def author_of_shell(environment: Mapping[str, str]) -> str:
    for variable, name in _SHELL_MARKERS.items():
        if environment.get(variable):
            return agent(name)
    return agent(environment["AI_AGENT"]) if environment.get("AI_AGENT") else PERSON
