"""What most agents' hooks have in common. A dialect says only how its agent differs."""

from __future__ import annotations

import os
import time

from pmb_lsp.agents.payloads import (
    MAX_OUTPUT,
    as_object,
    digest_of,
    digest_of_values,
    given,
    is_notice,
    paths_in,
)
from pmb_lsp.agents.text_edits import Patch, edits_in
from pmb_lsp.domain.quick_imports import json
from pmb_lsp.workspace.projects import git_roots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from pmb_lsp.agents.events import Event, EventKind, Speaker, TextEdit
    from pmb_lsp.domain.shell import Shell

    # An event's kind, and its other fields.
    Meaning = tuple[EventKind, dict[str, Any]]

_MAX_PROMPT, _MAX_PATHS = 64_000, 200
_MAX_WRITTEN = 1_000_000  # characters; of a larger edit only the paths could be judged in time
_RESULT_WORDS = ("result", "response", "output", "outcome", "exit")
_OF_A_SUBAGENT = ("subagent_start", "compacted", "attempt", "read", "edit", "command", "web", "memory_call")


class Subscription:
    """An event that the agent's configuration must send to `pmb-lsp hook`."""

    # A hook ends itself within a second, or within nine if it waits for the engine to start.
    def __init__(self, event: str, matcher: str | None = None, timeout_seconds: int = 10) -> None:
        self.event, self.matcher, self.timeout_seconds = event, matcher, timeout_seconds


class Attempts(Subscription):
    """The event before these tools run, at which a call can be refused. With no tools, before any."""

    def __init__(self, event: str, *tools: str) -> None:
        super().__init__(event, "|".join(tools) or None)
        self.tools = tools


SESSION = (Subscription("SessionStart"), Subscription("UserPromptSubmit"), Subscription("Stop"))


class Dialect:
    subscriptions: tuple[Subscription, ...] = ()
    room = 9_900  # Codex cuts a reply at 10,000 bytes, and Claude Code at as many characters
    # By the event's name: what it means, and whether a reply reaches the model.
    moments: Mapping[str, EventKind] = {
        "SessionStart": "start",
        "SubagentStart": "subagent_start",
        "UserPromptSubmit": "prompt",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    before_tool: tuple[str, ...] = ("PreToolUse",)
    after_tool: tuple[str, ...] = ("PostToolUse",)
    # Events that it may send and that tell us nothing. These are Claude Code's, which others follow.
    unused: tuple[str, ...] = (
        *("Setup", "Notification", "PermissionRequest", "PermissionDenied", "PostToolUseFailure"),
        *("PostToolBatch", "SubagentStop", "StopFailure", "PreCompact", "PostCompact", "UserPromptExpansion"),
        *("TeammateIdle", "TaskCreated", "TaskCompleted", "InstructionsLoaded", "ConfigChange", "CwdChanged"),
        *("FileChanged", "WorktreeCreate", "WorktreeRemove", "Elicitation", "ElicitationResult"),
    )
    # Where a prompt and a command's result are known to be, and their types.
    prompt_fields: Mapping[str, type | tuple[type, ...]] = {"prompt": str}
    result_fields: Mapping[str, type | tuple[type, ...]] = {"tool_response": (str, dict)}
    heard: tuple[str, ...] = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
    # At these, the agent or another that runs its hooks takes a hook that fails or is missing for a refusal.
    fails_closed: tuple[str, ...] = ()
    sends_back = True  # it goes on with a turn whose stop is refused
    refuses_by_exit_code = False  # 2, with the reason on stderr
    # The agent's names for its tools.
    command_tools: tuple[str, ...] = ()
    read_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    web_tools: tuple[str, ...] = ()
    folder_argument = ""  # of a command tool
    # Where neither of these names a command's shell, the line's own syntax decides.
    powershell_tools: tuple[str, ...] = ()  # those of the command tools that are PowerShell on every system
    windows_shell: Shell | None = None  # what the others are on Windows
    memory_prefix = "mcp__pmb__"
    probed = "UserPromptSubmit"  # the event that a probe, which has no payload, is answered as

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        self.author = author
        self.payload = payload
        self.name = self.text("hook_event_name", "hookEventName") if payload else self.probed

    def workspace(self) -> str:
        """`cwd` may follow the agent's shell into a submodule, say, while the conversation stays behind."""
        folder = os.path.realpath(cwd if os.path.isdir(cwd := self.text("cwd")) else ".")
        project = self.project(folder)
        if project == folder or not os.path.isdir(project):
            return folder
        inner, outer = git_roots(folder), git_roots(os.path.realpath(project))
        return folder if inner and outer and inner[1] == outer[1] else project

    def project(self, folder: str) -> str:
        """Where the conversation began."""
        return folder

    def fault(self) -> str | None:
        """Why the payload has no shape that we know. It quotes nothing from the payload."""
        if not self.payload or self.name not in self.known_events():
            return None if self.payload and self.name in self.unused else "it names no known event"
        if not self.conversation():
            return f"its {self.name} event names no conversation"
        lack = self._lack()
        return lack and f"its {self.name} event has no {lack} in a known form"

    def known_events(self) -> tuple[str, ...]:
        subscribed = (each.event for each in self.subscriptions)
        return (*self.moments, *self.before_tool, *self.after_tool, *subscribed)

    def _lack(self) -> str | None:
        is_about_a_tool = self.name in (*self.before_tool, *self.after_tool)
        if is_about_a_tool and not self.tool():
            return "tool"
        kind = self.kind_of_tool() if is_about_a_tool else self.moments.get(self.name)
        if self.name in self.before_tool:  # a model may give a tool the wrong arguments
            return "arguments" if kind in ("command", "edit") and not self.arguments() else None
        if kind == "prompt" and not self._has_one_of(self.prompt_fields):
            return "prompt"
        if kind == "command" and not self.command_line():
            return "command"
        if kind == "command" and not self._has_one_of(self.result_fields) and self.tells_a_result():
            return "result"
        # A dialect may leave out the paths of a call that failed.
        return "path" if kind in ("read", "edit") and not (self.paths() or Dialect.paths(self)) else None

    def tells_a_result(self) -> bool:
        """In any form. A command that comes with none has still run, with an unknown result."""
        others = ((key.lower(), value) for key, value in self.payload.items() if key != "tool_input")
        return any(
            isinstance(value, dict) or (value is not None and any(word in key for word in _RESULT_WORDS))
            for key, value in others
        )

    def _has_one_of(self, fields: Mapping[str, type | tuple[type, ...]]) -> bool:
        return not fields or any(isinstance(self.get(path), kind) for path, kind in fields.items())

    def event(self, root: str) -> Event | None:
        """None if the payload tells of nothing that memory needs."""
        if not (conversation := self.conversation()) or not (meaning := self.meaning()):
            return None
        kind, details = meaning
        # A subagent's work is part of its parent's turn, which it neither begins nor ends.
        if (subagent := self.subagent()) and kind == "prompt":
            kind, details = "subagent_start", {}
        if (subagent and kind not in _OF_A_SUBAGENT) or (kind == "subagent_start" and not subagent):
            return None
        occasion = subagent if kind == "subagent_start" else self.occasion(kind)
        cwd = self.text("cwd") if os.path.isdir(self.text("cwd")) else root
        event: Event = {
            "id": f"{self.author}:{conversation}:{kind}:{occasion}",
            "kind": kind,
            "agent": self.author,
            "conversation": conversation,
            "at": time.time(),
            "cwd": os.path.realpath(os.path.join(cwd, details.pop("folder", ""))),
            "room": self.room if kind != "attempt" and self.is_heard() else 0,
        }
        # A message that is sent while the agent works may have the same turn as the one before it.
        said = digest_of_values([details.get(key) for key in ("prompt", "command", "paths")])
        event["id"] += f":{said}"
        if not self.text("tool_use_id", "timestamp"):
            traits = [subagent, self.turn(), *map(details.get, ("exit_code", "tool", "sent_back"))]
            event["likeness"] = f"{self.author}:{conversation}:{kind}:{said}:{digest_of_values(traits)}"
        transcript = "" if subagent else self.text("transcript_path")  # a subagent may name its own
        known = given(turn=self.turn(), transcript=transcript, subagent=subagent)
        known |= given(subagent_kind=subagent and self.text("agent_type"))
        known |= given(shell="command" in details and self.shell())
        losses = {} if subagent or kind == "attempt" else self.losses(kind)
        event.update(known | losses | details)  # type: ignore[typeddict-item]
        return event

    def is_heard(self) -> bool:
        """Whether a text would reach the model: the agent listens here, and its form of reply has a place."""
        return self.name in self.heard and self.reply("?") != self.reply()

    def reply(self, text: str = "", notice: str = "") -> str:
        """The text is for the model and the notice for the person. An agent may refuse any further key."""
        context = {"hookEventName": self.name, "additionalContext": text}
        fields = given(hookSpecificOutput=text and context, systemMessage=notice)
        return json.dumps(fields) if fields else ""

    def refusal(self, reason: str, notice: str = "") -> str:
        """Of an attempt or a stop. No reply ever allows a call, which might skip the user's own approval."""
        return json.dumps(self.refusing(reason) | given(systemMessage=notice))

    def refusing(self, reason: str) -> dict[str, Any]:
        if self.name not in self.before_tool:
            return {"decision": "block", "reason": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name, **denial}}

    def conversation(self) -> str:
        return self.text("session_id", "sessionId")

    def turn(self) -> str:
        return self.text("prompt_id", "turn_id")

    def subagent(self) -> str:
        """Its id, or nothing if the event is the main agent's."""
        return self.text("agent_id")

    def losses(self, kind: EventKind) -> dict[str, Any]:
        """The event's `compacted_at` and `rewound_to`, where context was lost and no hook said so."""
        return {}

    def occasion(self, kind: EventKind) -> str:
        """Tells the event from others of its kind. Where nothing does, it is new each time."""
        if own := self.text("tool_use_id", "timestamp"):
            return own
        if kind == "prompt" and self.turn():
            return self.turn()
        if kind == "start" and self.text("source") == "startup":
            return "startup"
        if kind in ("start", "compacted", "stop", "end") and not self.subagent():
            # Several may come in one turn, but the transcript grows in between.
            transcript = self.text("transcript_path")
            size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
            if size or self.turn():
                return f"{self.turn()}:{size}:{self.get('stop_hook_active')}"
        return os.urandom(8).hex()

    def meaning(self) -> Meaning | None:
        if self.name in self.before_tool:
            tool = self.tool().removeprefix(self.memory_prefix)
            details = given(tool=tool, call=self.text("tool_use_id"))
            return ("memory_call", details) if tool != self.tool() else self.attempt(self.kind_of_tool())
        kind = self.kind_of_tool() if self.name in self.after_tool else self.moments.get(self.name)
        match kind:
            case "start" if self.text("source") == "compact":
                return "compacted", {}
            case "prompt":
                return self._prompted(typed_part(self.prompt()))
            case "stop":
                return kind, self.stop()
            case "command":
                return (kind, self.command()) if self.command_line() else None
            case "read" | "edit":
                return (kind, {"paths": paths[:_MAX_PATHS]}) if (paths := self.paths()) else None
        return (kind, {}) if kind else None

    def attempt(self, kind: EventKind | None) -> Meaning | None:
        """`kind` is that of the event which would follow the call."""
        if kind == "command" and (line := self.command_line()):
            patch, details = Patch.in_command(line), self.place() | {"command": line}
            paths, edits = patch.paths(), patch.edits()
        elif kind == "edit" and (paths := self.paths()):
            details, edits = {}, self.edits()
        else:
            return None
        is_small = sum(len(each["new"]) + len(each.get("old", "")) for each in edits) <= _MAX_WRITTEN
        return "attempt", details | given(paths=paths[:_MAX_PATHS], edits=is_small and edits)

    def kind_of_tool(self) -> EventKind | None:
        kinds: dict[EventKind, tuple[str, ...]] = {
            "command": self.command_tools,
            "read": self.read_tools,
            "edit": self.edit_tools,
            "web": self.web_tools,
        }
        return next((kind for kind, tools in kinds.items() if self.tool() in tools), None)

    def prompt(self) -> str:
        return self.text("prompt")

    def speaker(self, prompt: str) -> Speaker | None:
        """None for the person."""
        return None

    def stop(self) -> dict[str, Any]:
        """The fields of a stop's event."""
        return given(sent_back=bool(self.get("stop_hook_active")), can_send_back=self.sends_back)

    def _prompted(self, prompt: str) -> Meaning | None:
        if is_notice(prompt):  # it matters only for the new id that the turn gets
            return ("prompt", {"prompt": "", "speaker": "agent"}) if self.turn() else None
        speaker = given(speaker=self.speaker(prompt))
        return "prompt", {"prompt": prompt, "digest": digest_of(prompt), **speaker}

    def tool(self) -> str:
        return self.text("tool_name")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("tool_input"))

    def paths(self) -> list[str]:
        arguments = self.arguments()
        return paths_in(arguments) or Patch.in_arguments(arguments).paths()

    def edits(self) -> list[TextEdit]:
        arguments = self.arguments()
        return edits_in(arguments) or Patch.in_arguments(arguments).edits()

    def command_line(self) -> str:
        return line if isinstance(line := self.arguments().get("command"), str) else ""

    def shell(self) -> Shell | None:
        """The shell that the command line is for, if that is known."""
        if self.tool() in self.powershell_tools:
            return "powershell"
        return self.windows_shell if os.name == "nt" else None

    def place(self) -> dict[str, Any]:
        """Of a command: the `folder` that it begins in if that is not `cwd`, and `is_passing`."""
        folder = self.arguments().get(self.folder_argument)
        return {"folder": folder} if isinstance(folder, str) else {}

    def command(self) -> dict[str, Any]:
        """The fields of a command's event."""
        raise NotImplementedError

    def ran(self, exit_code: object, output: str | None, *, finished: bool = True) -> dict[str, Any]:
        return {
            "command": self.command_line(),
            "exit_code": exit_code if finished and type(exit_code) is int else None,
            "output": output and output[-MAX_OUTPUT:],
            "finished": finished,
            **self.place(),
        }

    def get(self, path: str) -> Any:
        """The value at a dotted path in the payload, else None."""
        value: Any = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *paths: str) -> str:
        """The first string among these paths."""
        return next((value for value in map(self.get, paths) if value and isinstance(value, str)), "")


def typed_part(prompt: str) -> str:
    if "pmb" in prompt:  # seldom, and the patterns take a while to compile
        from pmb_lsp.domain.framing import without_injections

        prompt = without_injections(prompt)
    return prompt.strip()[:_MAX_PROMPT]
