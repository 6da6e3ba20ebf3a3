"""What a use case plans, and `changes` carries out."""

from dataclasses import replace
from typing import Any, NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.team.files import FileDraft


class Step(NamedTuple):
    """One memory's next revision. With no news and no reason, it only holds the memory as it is."""

    memory: Memory
    action: str
    fields: dict[str, Any]
    reason: str | None = None
    file: FileDraft | None = None  # by default its shared file, if it has one here, follows the fields
    enforce: bool | None = None  # by default, its enforcement follows the person's change

    @property
    def after(self) -> Memory:
        return replace(self.memory, **self.fields)

    @property
    def is_news(self) -> bool:
        return bool(self.reason) or self.after != self.memory
