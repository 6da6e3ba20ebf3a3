"""What the engine and its front ends both say, in the same words."""

from collections.abc import Sequence

from pmb_lsp.contract.views import MemoryView, StoredSecrets
from pmb_lsp.domain.text import count, headline

_NAMED = 10
_TEXT_LENGTH = 60


def quoted(text: str) -> str:
    return f"“{headline(text, _TEXT_LENGTH)}”"


def named(memories: Sequence[MemoryView]) -> str:
    """The pinned come first, since a long list is cut."""
    names = [
        quoted(each["content"]) + (" (pinned)" if each["pinned"] else "")
        for each in sorted(memories, key=lambda each: not each["pinned"])[:_NAMED]
    ]
    rest = f", and {len(memories) - _NAMED:,} more" if len(memories) > _NAMED else ""
    return f"{count(len(memories), 'other memory', 'other memories')}: {', '.join(names)}{rest}"


def words_only(reason: str) -> str:
    return f"Searching by words only: {reason}."


def model_failure_notice(failure: object) -> str:
    return words_only(f"{failure}. `pmb-lsp warmup` tries again")


def secrets_notice(found: StoredSecrets) -> str | None:
    """None if nothing matches."""
    memories, others = len(found["memories"]), found["other_records"]
    parts = [count(memories, "memory", "memories")] if memories else []
    parts += [count(others, "other record")] if others else []
    return f"Secrets are already stored in {' and '.join(parts)}" if parts else None
