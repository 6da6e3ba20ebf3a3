"""Answers with the words that a page shows them in, so that no front end has wording of its own."""

from typing import Any

from pmb_lsp.contract.rule_forms import rule_choices
from pmb_lsp.contract.sentences import revision_news, rule_lines, trigger_lines
from pmb_lsp.contract.views import Action, ActionableMemory, MemoryDetail, RevisionView, ToldView
from pmb_lsp.domain.triggers import TRIGGER_KEYS

# Any other channel is a tool that the agent called.
_OCCASIONS = {
    "standing": "standing lessons",
    "restore": "where the work stands",
    "start": "at the start",
    "subagent_start": "at its start",
    "compacted": "after compaction",
    "prompt": "for a prompt",
    "read": "for a file that it read",
    "edit": "for a file that it edited",
    "command": "for a command",
    "web": "after reading the web",
    "memory_call": "before a call to memory",
    "stop": "at the end of a turn",
}


def memory_page(memory: MemoryDetail) -> dict[str, Any]:
    takes_a_rule = any(action.get("asks") == "rule" for action in memory["actions"])
    return {
        **memory,
        "trigger_lines": trigger_lines(memory),
        "rule_lines": rule_lines(memory),
        "rule_choices": rule_choices(memory["details"].get("rule", {})) if takes_a_rule else [],
    }


def history_page(revisions: list[RevisionView]) -> list[dict[str, Any]]:
    pairs = zip(revisions, revision_news(revisions), strict=True)
    return [{**revision, "trigger_news": news} for revision, news in pairs]


def told_page(replies: list[ToldView]) -> list[dict[str, Any]]:
    return [{**each, "recipient": _recipient(each), "occasion": _occasion(each)} for each in replies]


def trigger_actions(memory: ActionableMemory) -> list[Action]:
    """The part of a lesson's menu that sets its triggers."""
    return [a for a in memory["actions"] if a.get("asks") in TRIGGER_KEYS or "always" in a["argument"]]


def rule_actions(memory: ActionableMemory) -> list[Action]:
    """The part of a lesson's menu that accepts or sets its rule, and enforces it or stops."""
    return [
        action
        for action in memory["actions"]
        if action["command"] == "pmb.accept"
        or action.get("asks") == "rule"
        or "enforce" in action["argument"]
    ]


def _recipient(reply: ToldView) -> str:
    return f"a subagent of {reply['agent']}" if reply["subagent"] else reply["agent"]


def _occasion(reply: ToldView) -> str:
    channels = reply["channel"].split(" and ")
    return ", and ".join(_OCCASIONS.get(each, f"in the answer to {each}") for each in channels)
