"""In an export or a vault, `person` is whoever made it. In another's store they need their name."""

from typing import Any

from pmb_lsp.domain.author import PERSON, teammate
from pmb_lsp.exchange.archive.schema import Sections

_WHO = ("author", "revised_by", "speaker", "actor")


def as_a_teammates(sections: Sections, name: str) -> tuple[Sections, list[str]]:
    """Under their name, and without their user-wide memories, whose ids are given beside it."""
    private = {each["id"] for each in sections.get("memories", ()) if each["scope"] == "user"}
    author = teammate(name)

    def is_private(record: object) -> bool:
        return isinstance(record, dict) and (
            record.get("scope") == "user" or record.get("memory_id") in private
        )

    def renamed(value: Any, key: str = "") -> Any:
        if isinstance(value, dict) and key != "details":
            return {inner: renamed(each, inner) for inner, each in value.items()}
        if isinstance(value, list):
            # A memory that is the project's now keeps its whole history.
            return [renamed(each) for each in value if key == "earlier" or not is_private(each)]
        return author if key in _WHO and value == PERSON else value

    return renamed(sections), sorted(private)
