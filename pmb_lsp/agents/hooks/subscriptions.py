"""The events that each agent's configuration must send to `pmb-lsp hook`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# A hook ends itself within a second. This only keeps a busy machine from making the agent give up first.
TIMEOUT_SECONDS = 10


class Subscription(NamedTuple):
    event: str
    matcher: str | None = None
    timeout_seconds: int = TIMEOUT_SECONDS


_SESSION = (Subscription("SessionStart"), Subscription("UserPromptSubmit"), Subscription("Stop"))

SUBSCRIPTIONS: dict[str, tuple[Subscription, ...]] = {
    "claude-code": (
        *_SESSION,
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Subscription(
            "PostToolUse", "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|WebFetch|WebSearch"
        ),
        Subscription("PostToolUseFailure", "Bash|PowerShell"),
        Subscription("SessionEnd", timeout_seconds=3),
    ),
    "codex": (
        *_SESSION,
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Subscription("PostToolUse", "Bash|apply_patch"),
        Subscription("SessionEnd", timeout_seconds=3),  # Codex warns of anything longer
    ),
    "gemini": (
        Subscription("SessionStart"),
        Subscription("BeforeAgent"),
        Subscription("AfterAgent"),
        Subscription("BeforeTool", "mcp_pmb_.*"),
        Subscription(
            "AfterTool", "run_shell_command|read_file|replace|write_file|web_fetch|google_web_search"
        ),
        Subscription("PreCompress", "manual"),  # `auto` fires before every request to the model
        Subscription("SessionEnd"),
    ),
    "cursor": (
        Subscription("sessionStart"),
        Subscription("beforeSubmitPrompt"),
        Subscription("stop"),
        Subscription("postToolUse"),
        Subscription("postToolUseFailure", "Shell"),
        Subscription("preCompact"),
        Subscription("sessionEnd"),
    ),
    "vscode": (
        *_SESSION,
        Subscription("PreToolUse"),
        Subscription("PostToolUse"),
        Subscription("PreCompact"),
    ),
    "windsurf": (
        Subscription("pre_user_prompt"),
        Subscription("post_cascade_response"),
        Subscription("pre_mcp_tool_use"),
        Subscription("post_read_code"),
        Subscription("post_write_code"),
        Subscription("post_run_command"),
    ),
    # Windsurf's second hook system. Its command is `hook windsurf` too.
    "devin": (
        *_SESSION,
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Subscription("PostToolUse"),
        Subscription("PostCompaction"),
    ),
    "kiro": (*_SESSION, Subscription("PreToolUse"), Subscription("PostToolUse")),
}


def opencode_plugin(command: Sequence[str]) -> str:
    """opencode has no hook commands, so a plugin runs this one: all its words, up to `hook opencode`."""
    template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return template.replace("__COMMAND__", json.dumps(list(command)))
