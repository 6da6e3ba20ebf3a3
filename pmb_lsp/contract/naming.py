"""Names the memories that a change reaches, in the same words everywhere."""

from collections.abc import Sequence

from pmb_lsp.contract.views import MemoryView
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
