"""Separates what was said from what an agent, or this product, put around it."""

import re

from pmb_lsp.domain.framing import without_injections

_TAGS = (
    # Claude Code
    "system-reminder|user-prompt-submit-hook|task-notification|teammate-message|ide_(?:opened_file|selection)"
    "|command-(?:name|message|args)|local-command-(?:caveat|stdout|stderr)|bash-(?:input|stdout|stderr)"
    # Codex
    "|environment_context|user_instructions|user_shell_command|turn_aborted|hook_prompt"
    # Gemini CLI
    "|session_context|hook_context|state_snapshot"
)
_WRAPPED = re.compile(rf"<({_TAGS})(?:\s[^<>]{{0,200}})?>.*?(?:</\1>|\Z)", re.DOTALL)
_ADDED = re.compile(
    r"\[Request interrupted by user[^\]\n]{0,40}\]"
    r"|\A(?:Stop hook feedback:|This session is being continued from|# AGENTS\.md instructions for ).*"
    r"|\A# Context from my IDE setup:.*?## My request for Codex:"
    r"|--- Content from referenced files ---.*",
    re.DOTALL,
)


def own_words(text: str) -> str:
    return _ADDED.sub("", _WRAPPED.sub("", without_injections(text)).strip()).strip()
