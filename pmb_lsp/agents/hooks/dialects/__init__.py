"""Each agent's own format for events and replies. Only the one in use is imported."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.hooks.dialects.base import Dialect

AGENTS = {
    "claude-code": "ClaudeCode",
    "codex": "Codex",
    "gemini": "Gemini",
    "opencode": "Opencode",
    "cursor": "Cursor",
    "vscode": "VsCode",
    "windsurf": "Windsurf",
    "kiro": "Kiro",
}


def dialect_for(agent: str, payload: dict[str, Any]) -> Dialect:
    agent = "gemini" if agent == "gemini-cli" else agent
    if agent not in AGENTS:
        raise ValueError(f"there are no hooks for {agent!r}; choose from {', '.join(AGENTS)}")
    if agent == "claude-code":
        agent = _sender(payload)
    # Not importlib, which takes a millisecond to load.
    module = __import__(f"{__name__}.{agent.replace('-', '_')}", fromlist=[AGENTS[agent]])
    dialect: Dialect = getattr(module, AGENTS[agent])(payload)
    return dialect


def _sender(payload: dict[str, Any]) -> str:
    """Other agents run Claude Code's hooks too, each with a payload of its own."""
    transcript = str(payload.get("transcript_path") or "")
    if "cursor_version" in payload:
        return "cursor"
    if "github.copilot" in transcript.lower():
        return "vscode"
    if os.environ.get("DEVIN_PROJECT_DIR") and not transcript:
        return "windsurf"
    return "claude-code"
