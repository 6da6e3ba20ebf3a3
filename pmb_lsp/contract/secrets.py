"""Secrets that were stored before redaction knew them."""

from typing import Protocol, TypedDict

from pmb_lsp.domain.text import count


class Match(TypedDict):
    id: str
    content: str  # as it will read once redacted


class StoredSecrets(TypedDict):
    memories: list[Match]
    other_records: int  # such as commands, their output, and imported messages


class SecretsApi(Protocol):
    def find(self) -> StoredSecrets: ...
    def redact(self) -> list[str]: ...


def summary(found: StoredSecrets) -> str | None:
    """None if nothing matches."""
    memories, others = len(found["memories"]), found["other_records"]
    parts = [count(memories, "memory", "memories")] if memories else []
    parts += [count(others, "other record")] if others else []
    return f"Secrets are already stored in {' and '.join(parts)}" if parts else None
