"""Memories in the shapes that clients are given."""

from pmb_lsp.contract.sentences import model_failure_notice, words_only
from pmb_lsp.contract.views import Action, GoalView, MemoryView
from pmb_lsp.domain.features import MEANING
from pmb_lsp.domain.framing import visible
from pmb_lsp.domain.memory import FILE_DETAILS, Memory
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.state.engine import Engine

_GOAL_TITLE_LENGTH = 1_000
_HIDDEN_DETAILS = ("allowed", "proposed_rule", *FILE_DETAILS, "on_branch", "branch_statuses", "checkout")


def memory_view(memory: Memory) -> MemoryView:
    return {
        "id": memory.id,
        "content": memory.content,
        "kind": memory.kind,
        "author": memory.author,
        "corrected_by": memory.corrected_by,
        "scope": memory.scope,
        "branch": memory.branch_name,
        "state": memory.state,
        "anchor": str(memory.anchor) if memory.anchor else None,
        "inferred": bool(memory.anchor and memory.anchor.inferred),
        "pinned": memory.pinned,
        "importance": memory.importance,
        "session": memory.session,
        "timestamp": memory.occurred_at,
        "parent_id": memory.parent_id,
        "details": {name: value for name, value in memory.details.items() if name not in _HIDDEN_DETAILS},
        "when": memory.details.get("when", []),
        "commands": memory.details.get("commands", []),
        "always": memory.details.get("always", False),
        "revision": memory.revision,
    }


def action_on(memory: Memory, label: str, command: str, *, asks: str = "", **argument: object) -> Action:
    """It names the revision that the person sees."""
    argument = {"id": memory.id, "revision": memory.revision, **argument}
    action = Action(label=label, command=command, argument=argument)
    return {**action, "asks": asks} if asks else action


def goal_view(goal: Memory) -> GoalView:
    view: GoalView = {
        "ulid": goal.id,
        "title": visible(clip(goal.content, _GOAL_TITLE_LENGTH)),
        "status": goal.details["status"],
        "progress": goal.details["progress"],
        "due_at": goal.details["due_at"],
    }
    return {**view, "branch": goal.branch_name} if goal.branch_name else view


def words_only_notice(engine: Engine) -> str | None:
    """Why search is by words alone, if it is."""
    if absence := MEANING.absence:
        return f"{absence}."
    if engine.vectors.state == "failed":
        return model_failure_notice(engine.vectors.failure)
    reasons = {
        "off": "model.enabled is false" if engine.elected else "a sandbox keeps the engine out of reach",
        "idle": "the model has not been loaded yet",
        "downloading": "the model is being downloaded (`pmb-lsp warmup` shows progress)",
        "loading": "the model is still loading",
    }
    reason = reasons.get(engine.vectors.state)
    return reason and words_only(reason)
