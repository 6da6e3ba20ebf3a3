"""Cursor, by its documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.dialect import Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import as_object, given
from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.events import EventKind, Speaker
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.parts import ConfigFile, Entry

# The first versions reported to hear a start and a prompt. The CLI's versions are dates.
_HEARING_EDITOR, _HEARING_CLI = [3, 20], [2026, 7, 23]


class CursorDialect(Dialect):
    command_tools = ("Shell",)
    read_tools = ("Read",)
    edit_tools = ("Write", "Edit", "StrReplace", "Delete")
    web_tools = ("WebFetch", "WebSearch")
    subscriptions = (
        Subscription("sessionStart"),
        Subscription("beforeSubmitPrompt"),
        Subscription("stop"),
        Attempts("preToolUse", *command_tools, *edit_tools),
        Subscription("postToolUse"),
        Subscription("postToolUseFailure", "Shell"),
        Subscription("preCompact"),
        Subscription("sessionEnd"),
    )
    moments = {
        "sessionStart": "start",
        "preCompact": "compacted",
        "beforeSubmitPrompt": "prompt",
        "stop": "stop",
        "sessionEnd": "end",
    }
    before_tool = ("preToolUse",)
    after_tool = ("postToolUse", "postToolUseFailure")
    heard: tuple[str, ...] = ("postToolUse",)
    windows_shell = "powershell"
    unused = (
        *("subagentStart", "subagentStop", "beforeShellExecution", "afterShellExecution", "workspaceOpen"),
        *("beforeMCPExecution", "afterMCPExecution", "beforeReadFile", "afterFileEdit"),
        *("afterAgentResponse", "afterAgentThought", "beforeTabFileRead", "afterTabFileEdit"),
    )
    result_fields = {"tool_output": (str, dict), "error_message": str}
    folder_argument = "working_directory"
    probed = "postToolUse"

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        super().__init__(author, payload)
        # Earlier versions drop these replies without a word, so their lessons wait for the first tool.
        parts = self.text("cursor_version").partition("-")[0].split(".")
        version = [int(part) for part in parts if part.isdecimal() and len(part) <= 4]
        if version >= (_HEARING_CLI if version > [2000] else _HEARING_EDITOR):
            self.heard = ("sessionStart", "beforeSubmitPrompt", *self.heard)

    def workspace(self) -> str:
        """The user's own hooks run in ~/.cursor. Of several folders the first has the conversation."""
        roots = [root.lstrip("/") if os.name == "nt" else root for root in self.get("workspace_roots") or ()]
        return next(filter(os.path.isdir, roots), None) or super().workspace()

    def reply(self, text: str = "", notice: str = "") -> str:
        if self.name == "beforeSubmitPrompt":
            return json.dumps({"continue": True} | given(additional_context=text))
        # Before a tool, any JSON but a permission blocks the call, and a permission is not ours to give.
        return "" if self.name in self.before_tool else json.dumps(given(additional_context=text))

    def refusal(self, reason: str, notice: str = "") -> str:
        denial = {"permission": "deny", "agent_message": reason, "user_message": reason}
        return json.dumps(denial if self.name in self.before_tool else {"followup_message": reason})

    def conversation(self) -> str:
        return self.text("conversation_id", "session_id")

    def turn(self) -> str:
        return self.text("generation_id")

    def occasion(self, kind: EventKind) -> str:
        if kind == "stop" and self.turn():
            return f"{self.turn()}:{self.get('loop_count')}"
        return super().occasion(kind)

    def speaker(self, prompt: str) -> Speaker | None:
        """A stop hook's `followup_message` is submitted as the user's next message."""
        return "unsure"

    def stop(self) -> dict[str, Any]:
        """A turn that the person has aborted stays stopped."""
        is_complete = self.text("status") not in ("aborted", "error")
        return given(sent_back=bool(self.get("loop_count")), can_send_back=is_complete)

    def paths(self) -> list[str]:
        return [] if self.name == "postToolUseFailure" else super().paths()

    def command(self) -> dict[str, Any]:
        if self.name == "postToolUseFailure":
            finished = self.text("failure_type") == "error" and not self.get("is_interrupt")
            return self.ran(None, self.text("error_message"), finished=finished)
        result = as_object(self.get("tool_output"))
        streams = [str(result[key]) for key in ("output", "stdout", "stderr") if result.get(key)]
        return self.ran(result.get("exitCode"), "\n".join(streams) if result else None)


class Cursor(Agent):
    title = "Cursor"
    shell_variables = ("CURSOR_AGENT",)
    commit_address = r"cursoragent@cursor\.com"
    rules_files = [("AGENTS.md",), (".cursorrules",), (".cursor/rules/",)]
    dialect = CursorDialect
    windows_shells = [("powershell", "pwsh")]
    programs = ("cursor", "cursor-agent")
    folders = ("~/.cursor",)
    project_step = 'In Cursor, trust this workspace, and turn on the MCP server "pmb" in its settings.'

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading

        return Loading(
            self.rules_files,
            suffixes={".cursor/rules/": ".mdc"},
            needs_front_matter=True,
            walks_down=True,
            loads_on=("read", "edit"),
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, editor_server, own_rules_file

        def entry(subscription: Subscription, line: str) -> Entry:
            return given(command=line, matcher=subscription.matcher, timeout=subscription.timeout_seconds)

        folder = "~/.cursor" if user else ".cursor"
        server = Server("mcpServers", editor_server)
        hooks = Hooks.of(self, entry, version=1)
        files = [ConfigFile(server, f"{folder}/mcp.json"), ConfigFile(hooks, f"{folder}/hooks.json")]
        # For versions that hear nothing before a tool. Its docs name no file for a user's own rules.
        rule = ConfigFile(own_rules_file("alwaysApply: true"), ".cursor/rules/pmb-lsp.mdc")
        return files if user else [*files, rule]
