"""An author is `person`, or `person:`, `agent:` or `outsider:` and a name."""

import re

PERSON = "person"
ENGINE = "pmb-lsp"  # of revisions that the engine makes by itself


def agent(name: str) -> str:
    """One name for an agent, whether it calls through MCP or from its shell."""
    slug = re.sub(r"[^\w.]+", "-", name).strip("-").lower().removesuffix("-mcp-client")
    return f"agent:{slug[:64] or 'unnamed'}"


def remote(token_name: str) -> str:
    """The author of what arrives over HTTP. No local agent's name has a colon."""
    return f"agent:remote:{token_name}"


def remote_token(author: str) -> str | None:
    """The name of the token that this author came with."""
    return author.removeprefix(remote("")) if author.startswith(remote("")) else None


def outsider(login: str) -> str:
    """A reviewer with no rights in the repository. Their words are neither a person's nor an agent's."""
    return f"outsider:{login[:64]}"


def is_outsider(author: str) -> bool:
    return author.startswith(outsider(""))


def teammate(signature: str) -> str:
    """The author of a shared file or an export, by the name that it gives. Nothing verifies that."""
    name = re.sub(r"[^\w.@()' -]+", " ", signature)[:64].strip()
    return f"{PERSON}:team:{name or 'unnamed'}"


def is_teammate(author: str) -> bool:
    return author.startswith(f"{PERSON}:team:")


def is_me(author: str) -> bool:
    """The person at this machine."""
    return is_person(author) and not is_teammate(author)


def is_agent(author: str) -> bool:
    return author.startswith("agent")


def is_person(author: str) -> bool:
    return author.startswith(PERSON)
