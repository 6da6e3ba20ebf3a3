"""The version of each lesson that a person enforces."""

import json
from dataclasses import asdict, replace
from typing import Any, TypedDict

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Details, Memory
from pmb_lsp.store.database import Table


class EnforcedVersion(TypedDict):
    content: str
    wording: int
    details: Details  # its rule, and the cases that are allowed
    anchor: dict[str, Any] | None


def version_to_enforce(lesson: Memory) -> EnforcedVersion | None:
    if lesson.state != "live" or "rule" not in lesson.details:
        return None
    details = Details(rule=lesson.details["rule"], allowed=lesson.details.get("allowed", []))
    anchor = asdict(lesson.chosen_anchor) if lesson.chosen_anchor else None
    return {"content": lesson.content, "wording": lesson.wording, "details": details, "anchor": anchor}


def as_enforced(lesson: Memory, version: EnforcedVersion) -> Memory:
    """The lesson as the person saw it, whatever has become of it since."""
    anchor = Anchor(**version["anchor"]) if version["anchor"] else None
    content, wording, details = version["content"], version["wording"], version["details"]
    return replace(lesson, content=content, wording=wording, details=details, anchor=anchor, state="live")


class EnforcementTable(Table):
    def all(self) -> dict[str, EnforcedVersion]:
        return {row[0]: json.loads(row[1]) for row in self._execute("SELECT * FROM enforcements")}

    def put(self, memory_id: str, version: EnforcedVersion | None) -> None:
        if version:
            self._execute("REPLACE INTO enforcements VALUES (?, ?)", memory_id, version)
        else:
            self._execute("DELETE FROM enforcements WHERE memory_id = ?", memory_id)
