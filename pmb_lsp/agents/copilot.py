"""GitHub Copilot CLI, whose runtime is also that of Copilot's cloud agent and of VS Code's newer agent."""

from __future__ import annotations

import os
import time

from pmb_lsp.agents.agent import Agent, user_path
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import (
    RECENT_BYTES,
    as_object,
    end_of_file,
    given,
    is_from_vscode,
    last_lines,
    seconds_of,
)
from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.dialect import Meaning
    from pmb_lsp.agents.events import EventKind, Speaker
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.cautions import Switches
    from pmb_lsp.agents.wiring.parts import ConfigFile, Entry
    from pmb_lsp.agents.wiring.sites import Site
    from pmb_lsp.workspace.checkout import Checkout

_HOME = "${COPILOT_HOME:-~/.copilot}"
_SHELL_READERS = ("read_bash", "read_powershell")
_EXITED = " completed with exit code "
_SAVED = "Output too large to read at once"
_RECENT_SESSIONS = 8
_TRANSCRIPT_LAG_SECONDS = 0.5  # it is written about 0.1 s after the last event
# A payload in camelCase names no event. The first of these fields that it has tells which it is.
_EVENT_BY_FIELD = {
    "toolResult": "PostToolUse",
    "errorContext": "ErrorOccurred",
    "error": "PostToolUseFailure",
    "toolArgs": "PreToolUse",
    "toolInput": "PermissionRequest",
    "transformedPrompt": "UserPromptTransformed",
    "prompt": "UserPromptSubmit",
    "response": "SubagentStop",
    "agentName": "SubagentStart",
    "stopReason": "Stop",
    "trigger": "PreCompact",
    "source": "SessionStart",
    "reason": "SessionEnd",
}


class CopilotDialect(Dialect):
    """An event that is subscribed to in PascalCase has Claude Code's names for tools, and else its own."""

    command_tools = ("Bash", "bash", "powershell")
    powershell_tools = ("powershell",)
    windows_shell = "powershell"
    read_tools = ("Read", "view")
    edit_tools = ("Edit", "Write", "edit", "create", "apply_patch", "str_replace_editor")
    web_tools = ("WebFetch", "WebSearch", "web_fetch", "web_search")
    memory_prefix = "pmb-"
    subscriptions = (
        *SESSION,
        Subscription("SubagentStart"),
        Subscription("PreToolUse", "pmb-.*"),
        Attempts("PreToolUse", "Bash", "Edit", "Write"),
        Subscription("PostToolUse", "|".join(("Bash|Read|Edit|Write|WebFetch|WebSearch", *_SHELL_READERS))),
        Subscription("PreCompact"),
        Subscription("SessionEnd"),
    )
    moments = {**Dialect.moments, "PreCompact": "compacted"}
    # A command that fails is a tool's success. A tool's failure means that nothing ran.
    unused = (*Dialect.unused, "ErrorOccurred", "UserPromptTransformed")
    heard = (*Dialect.heard, "SubagentStart")
    fails_closed = ("PreToolUse",)
    result_fields = {"tool_result.text_result_for_llm": str, "toolResult.textResultForLlm": str}

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        super().__init__(author, payload)
        if not self.name and "sessionId" in payload:
            self.name = next((name for field, name in _EVENT_BY_FIELD.items() if field in payload), "")
        self._root_session = ""
        self._started: tuple[str, str] | None = None

    def reply(self, text: str = "", notice: str = "") -> str:
        """It has no field that it shows to the person."""
        return json.dumps({"additionalContext": text}) if text else ""

    def refusal(self, reason: str, notice: str = "") -> str:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return json.dumps(denial if self.name in self.before_tool else self.refusing(reason))

    def conversation(self) -> str:
        """A subagent has its own session id, and names only its parent, which may be another subagent."""
        if not (parent := self.text("parent_agent_id")):
            return super().conversation()
        self._root_session = self._root_session or _session_with(parent)
        return self._root_session

    def occasion(self, kind: EventKind) -> str:
        """A hook in camelCase gets the same time as one in PascalCase, but in milliseconds."""
        if kind == "command" and self.tool() in _SHELL_READERS:  # each later read repeats the exit code
            return self._start_of_shell()[0]
        if type(milliseconds := self.get("timestamp")) is int:
            seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000))
            return f"{seconds}.{milliseconds % 1000:03}Z"
        return super().occasion(kind)

    def meaning(self) -> Meaning | None:
        if self.name == "SessionStart" and self.text("source") == "new":
            return "start", {"is_new": True}
        if self.name in self.after_tool and self.tool() in _SHELL_READERS:
            has_ended = self._exit_code() is not None and self.command_line()
            return ("command", self.command()) if has_ended else None
        return super().meaning()

    def tells_a_result(self) -> bool:
        return True

    def kind_of_tool(self) -> EventKind | None:
        kind = super().kind_of_tool()
        return "read" if kind == "edit" and self.arguments().get("command") == "view" else kind

    def losses(self, kind: EventKind) -> dict[str, Any]:
        """Claude Code's settings have no hook for its compaction."""
        compactions = (each for each in self._records("session.compaction_start") if "agentId" not in each)
        return given(compacted_at=next((seconds_of(each.get("timestamp")) for each in compactions), 0))

    def speaker(self, prompt: str) -> Speaker | None:
        """The reason of a hook that refuses a stop comes as a prompt."""
        if not prompt:
            return "agent"
        deadline = time.monotonic() + _TRANSCRIPT_LAG_SECONDS
        while (stop := self._stop_before_prompt()) is None and time.monotonic() < deadline:
            time.sleep(0.01)
        return "agent" if stop is None or str(stop.get("reason")).strip() == self.prompt().strip() else None

    def _stop_before_prompt(self) -> dict[str, Any] | None:
        """What hooks answered to it; empty if there was none. None while the transcript is behind."""
        has_this_prompt = False
        for record in (each for each in self._records("hook.") if "agentId" not in each):
            data = as_object(record.get("data"))
            if (record.get("type"), data.get("hookType")) == ("hook.end", "agentStop"):
                return as_object(data.get("output"))
            if (record.get("type"), data.get("hookType")) == ("hook.start", "userPromptSubmitted"):
                if as_object(data.get("input")).get("prompt") != self.prompt():  # its turn has no end yet
                    return {} if has_this_prompt else None
                has_this_prompt = True
        return {}

    def tool(self) -> str:
        return self.text("tool_name", "toolName")

    def arguments(self) -> dict[str, Any]:
        """A patch comes as bare text."""
        value = self.payload.get("tool_input", self.get("toolArgs"))
        return as_object(value) or given(input=isinstance(value, str) and value)

    def command_line(self) -> str:
        return self._start_of_shell()[1] if self.tool() in _SHELL_READERS else super().command_line()

    def command(self) -> dict[str, Any]:
        output, _, last_line = self._told().rpartition("\n")
        exit_code, is_status = self._exit_code(), last_line.startswith("<") and "shellId: " in last_line
        if output.startswith(_SAVED):  # it tells only the start, and a runner's summary is at the end
            output = end_of_file(output.partition("\n")[0].partition("Saved to: ")[2]) or output
        in_background = is_status or self.arguments().get("mode") == "async"
        finished = exit_code is not None or not in_background
        return self.ran(exit_code, output if is_status else self._told(), finished=finished)

    def _told(self) -> str:
        return self.text(*self.result_fields).rstrip()

    def _exit_code(self) -> int | None:
        """From a last line such as `<shellId: 0 completed with exit code 1>`."""
        opening, _, code = self._told().rpartition("\n")[2].partition(_EXITED)
        is_status = opening.startswith("<") and "shellId: " in opening and code.endswith(">")
        return int(code[:-1]) if is_status and code[:-1].removeprefix("-").isdecimal() else None

    def _start_of_shell(self) -> tuple[str, str]:
        """The id and the command of the call that left this shell running.

        There is no command if the agent has edited since, as the result is then that of other code.
        """
        if self._started is None:
            self._started = _start_of(str(self.arguments().get("shellId")), self._records("tool.execution_"))
        return self._started

    def _records(self, kind: str) -> Iterator[dict[str, Any]]:
        """Of the transcript, newest first, whose type begins with `kind`. Most payloads do not name it."""
        lines = last_lines(_transcript_of(self.conversation()), RECENT_BYTES)
        return (as_object(line) for line in lines if line.startswith(f'{{"type":"{kind}'))


def _start_of(shell: str, records: Iterator[dict[str, Any]]) -> tuple[str, str]:
    results: dict[str, str] = {}  # by call
    for record in records:
        data = as_object(record.get("data"))
        call, tool = str(data.get("toolCallId")), data.get("toolName")
        result = results.setdefault(call, str(as_object(data.get("result")).get("content")))
        if tool in CopilotDialect.command_tools and f"shellId: {shell} " in result.replace(">", " "):
            is_reported = f"shellId: {shell}{_EXITED}" in result
            return call, "" if is_reported else str(as_object(data.get("arguments")).get("command", ""))
        if tool in CopilotDialect.edit_tools:
            break
    return "", ""


def _sessions() -> str:
    """Not through `user_path`, which is too slow for a hook."""
    return os.path.join(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"), "session-state")


def _transcript_of(session: str) -> str:
    return os.path.join(_sessions(), session, "events.jsonl")


def _session_with(agent: str) -> str:
    """Only a main agent has a transcript, which holds its subagents' events too."""
    if os.path.isfile(_transcript_of(agent)) or not os.path.isdir(_sessions()):
        return agent
    sessions = [each for each in os.listdir(_sessions()) if os.path.isfile(_transcript_of(each))]
    sessions.sort(key=lambda each: os.path.getmtime(_transcript_of(each)), reverse=True)
    holders = (
        each
        for each in sessions[:_RECENT_SESSIONS]
        if f'"{agent}"' in end_of_file(_transcript_of(each), RECENT_BYTES)
    )
    return next(holders, agent)


class Copilot(Agent):
    title = "Copilot CLI"
    author = "copilot-cli"
    shell_variables = ("COPILOT_CLI",)
    commit_address = r"(?:\d+\+)?copilot@(?:users\.noreply\.)?github\.com"
    rules_files = [("AGENTS.md",), (".github/copilot-instructions.md",), (".github/instructions/",)]
    addressed_as = ("Copilot", "GitHub Copilot")
    dialect = CopilotDialect
    unix_shell = "bash"
    programs = ("copilot",)
    folders = (f"{_HOME}/session-state",)  # connecting VS Code makes the folder above it
    project_step = "When Copilot CLI next starts here, trust the folder."
    has_entry_switch = False

    def sender(self, payload: dict[str, Any]) -> str:
        return "vscode" if is_from_vscode(payload) else self.name

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading

        everywhere = [("AGENTS.md",), ("GEMINI.md",), (".github/copilot-instructions.md",)]
        return Loading(
            [
                *everywhere,
                ("CLAUDE.md", ".claude/CLAUDE.md"),
                (".github/instructions/",),
                (".claude/rules/",),
            ],
            names_on_the_way=[*everywhere, ("CLAUDE.md",), (".claude/CLAUDE.md",)],
            other_files=(user_path(_HOME) / "copilot-instructions.md",),
            suffixes={".github/instructions/": ".instructions.md"},
            walks_up=True,
            walks_down=True,
            loads_on=("read",),
            only_subagents=("general-purpose",),
            include_depth=8,
            includes_need_spaces=True,
            no_includes_in=("GEMINI.md",),
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        """It also reads Claude Code's and VS Code's files, but those go when they are disconnected."""
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, command_hook, stdio_server

        def entry(subscription: Subscription, line: str) -> Entry:
            return given(matcher=subscription.matcher) | command_hook(subscription, line)

        server, hooks = Server("mcpServers", stdio_server), Hooks.of(self, entry, version=1)
        return [
            ConfigFile(server, f"{_HOME}/mcp-config.json" if user else ".github/mcp.json"),
            ConfigFile(hooks, f"{_HOME if user else '.github'}/hooks/pmb-lsp-copilot.json"),
        ]

    def switches(self, checkout: Checkout, sites: list[Site]) -> Switches:
        from pmb_lsp.agents.wiring.cautions import Layers
        from pmb_lsp.agents.wiring.parts import SERVER_NAME

        own = (checkout.root / ".github/copilot" / name for name in ("settings.json", "settings.local.json"))
        layers = Layers(user_path(_HOME) / "settings.json", *own)
        yield "hooks", layers.set_to(True, "disableAllHooks")
        yield "tools", layers.listing(SERVER_NAME, "disabledMcpServers")
