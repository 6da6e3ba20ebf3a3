"""What a person changed on a vault's page, as a revision of its memory."""

from dataclasses import replace
from typing import Any

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.memory import GOAL_KINDS, Memory
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.transfer.merger import Decision, Merger
from pmb_lsp.engine.transfer.revisions import History, by_a_person, next_revision

_REASON = "edited in the vault"


def editable(memory: Memory) -> dict[str, Any]:
    """As a page shows it."""
    status = memory.details["status"] if memory.kind in GOAL_KINDS else None
    return {"content": printable(memory.content).strip(), "pinned": memory.pinned, "status": status}


def decide_edit(merger: Merger, ours: History, page: Memory, editor: str, *, is_edited: bool) -> Decision:
    """Only what differs from the revision that the page showed is an edit."""
    here = ours[-1]
    if here.state == "deleted":
        return Decision("deleted", here.id, "it was deleted here")
    since = [each for each in ours if each.revision > page.revision]
    shown = ours[max(len(ours) - len(since) - 1, 0)]
    wanted = editable(page).items() - editable(shown).items() - editable(here).items()
    if not (is_edited and wanted):
        return Decision("unchanged", here.id)
    if why := _obstacle(shown, since, here, page, wanted):
        return Decision("kept", here.id, why)
    if is_agent(merger.importer) and by_a_person(ours):
        return Decision("kept", here.id, "a person wrote or corrected it, so an agent cannot import an edit")
    changes = dict(wanted)
    if "status" in changes:
        progress = 100 if changes["status"] == "done" else here.details["progress"]
        changes["details"] = here.details | {"status": changes.pop("status"), "progress": progress}
    if "content" in changes and here.kind == "keyed_fact":
        changes["details"] = here.details | {"value": page.details["value"]}
    edited = next_revision(here, "edit", editor, _REASON, **changes)
    if edited.content.rstrip(".").split() != here.content.rstrip(".").split():
        edited = replace(edited, wording=edited.revision)
    return merger.continued(ours, [*ours, edited])


def _obstacle(
    shown: Memory, since: History, here: Memory, page: Memory, wanted: set[tuple[str, Any]]
) -> str | None:
    if here.state != "live":
        return f"it is {here.state} here"
    if page.kind != here.kind or (here.kind == "keyed_fact" and page.identity != here.identity):
        return "a page cannot change its memory's kind or key"
    was_undone = any(wanted & editable(each).items() for each in since)
    steps = zip([shown, *since], since, strict=False)
    was_reworded = any(new.content != old.content and new.reason != _REASON for old, new in steps)
    if was_undone or (was_reworded and "content" in dict(wanted)):
        return "it has changed here since its page was written"
    return None
