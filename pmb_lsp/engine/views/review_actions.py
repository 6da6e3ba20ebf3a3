"""The one-step actions that suit each reason for review."""

from functools import partial

from pmb_lsp.contract.duplicates import PairView
from pmb_lsp.contract.views import Action, ReviewEntry
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.memories.proposals import offered_rule
from pmb_lsp.engine.memories.undo import last_change
from pmb_lsp.engine.shapes import action_on
from pmb_lsp.engine.team.intake import FILE_ACTIONS
from pmb_lsp.engine.views.actions import anchor_offer
from pmb_lsp.engine.views.lists import list_entry
from pmb_lsp.store.proposals import Proposal

# The most pressing first, each with its actions.
CONCERNS = {
    "enforced version": ("enforce anew", "stop enforcing"),
    "hurts": ("reword", "stop", "forget"),
    "fewer passes": ("try", "reword", "forget"),
    "proposed": ("accept", "decline"),
    "proposed rule": ("accept rule", "accept and enforce", "decline"),
    "changed file": ("seen", "take back", "reword", "forget"),
    "removed file": ("seen", "own"),
    "faulty file": (),
    "dead rule": ("edit rule", "drop rule", "forget"),
    "idle rule": ("edit rule", "decline", "drop rule", "forget"),
    "revived": (),  # a pair brings its own
    "conflict": (),
    "abandoned": ("keep", "forget"),
    "repeated": ("accept rule", "accept and enforce", "enforce", "rule", "reword", "decline"),
    "broken suggestion": ("accept rule", "accept and enforce", "decline"),
    "DEAD": ("enforce", "reword", "rule", "forget"),
    "stale": ("confirm", "reword", "forget"),
    "waiting": ("anchor", "forget"),
    "outdated file": ("write anchor",),
    "crowded_out": ("commands", "anchor", "not always", "reword", "forget"),
    "duplicate": (),
    "USEFUL": ("pin", "confirm"),
    "merged": ("confirm",),
    "suggestion": ("accept rule", "accept and enforce", "decline"),
    "new": ("confirm", "reword", "forget"),
}


def review_entry(
    request: Request,
    located: Located,
    concerns: dict[str, str],
    pair: PairView | None,
    proposal: Proposal | None,
) -> ReviewEntry:
    """`concerns` has the reasons, by their names in `CONCERNS`. Each action is listed once."""
    listed = list_entry(request, located)
    applying = _actions(request, located, listed["trial"], proposal)
    actions = [*pair["actions"]] if pair else []
    for action in filter(None, (applying[name] for concern in concerns for name in CONCERNS[concern])):
        if all({**each, "label": ""} != {**action, "label": ""} for each in actions):
            actions.append(action)
    return {**listed, "reasons": [*concerns.values()], "actions": actions}


def _is_undoable(request: Request, located: Located) -> bool:
    """Its last change is the one that came through its file."""
    with request.engine.locked():
        lesson = request.catalog.get(located.memory.id)
        change = last_change(request.engine, lesson) if lesson.action in FILE_ACTIONS else None
    return bool(change and change.at == lesson.revised_at and lesson.reason is None)


def _actions(
    request: Request, located: Located, trial: str | None, proposal: Proposal | None
) -> dict[str, Action | None]:
    """By the names in `CONCERNS`. None does not apply."""
    on, offer = partial(action_on, located.memory), anchor_offer(request, located)
    has_a_rule = located.memory.state == "live" and "rule" in located.memory.details
    can_enforce = has_a_rule and not request.is_enforced(located.memory.id)
    is_always = "always" in located.memory.details
    rule, is_undoable = offered_rule(located.memory), _is_undoable(request, located)
    return {
        "confirm": on("Still true", "pmb.confirm"),
        "keep": on("Keep it for the project", "pmb.confirm"),
        "seen": on("Seen", "pmb.confirm"),
        "take back": on("Undo the change in its file", "pmb.undo") if is_undoable else None,
        "own": on("Keep it as my own", "pmb.restore"),
        "reword": on("Reword", "pmb.edit", asks="text"),
        "edit rule": on("Edit its rule", "pmb.edit", asks="rule"),
        "drop rule": on("Remove its rule", "pmb.edit", rule=""),
        "rule": None if has_a_rule else on("Give it a checkable rule", "pmb.edit", asks="rule"),
        "enforce": on("Enforce its rule", "pmb.edit", enforce=True) if can_enforce else None,
        "commands": on("Give it commands", "pmb.edit", asks="commands"),
        "anchor": on("Anchor it", "pmb.edit", asks="anchor"),
        "not always": on("Stop giving it at every start", "pmb.edit", always=False) if is_always else None,
        "try": on("Start a trial", "pmb.trial", on=True) if trial == "offered" else None,
        "stop": on("Stop its trial", "pmb.trial", on=False) if trial in ("running", "paused") else None,
        "enforce anew": on("Enforce it as it is now", "pmb.edit", enforce=True) if has_a_rule else None,
        "stop enforcing": on("Stop enforcing", "pmb.edit", enforce=False),
        "pin": on("Pin", "pmb.pin", pinned=True),
        "accept": on("Accept the proposal", "pmb.accept", proposal=proposal.stamp) if proposal else None,
        "accept rule": rule and on("Accept the rule", "pmb.accept", proposal=rule.stamp),
        "accept and enforce": rule
        and on("Accept and enforce", "pmb.accept", proposal=rule.stamp, enforce=True),
        "decline": on("Keep it as it is", "pmb.confirm"),
        "write anchor": offer["action"] if offer else None,
        "forget": on("Forget", "pmb.forget"),
    }
