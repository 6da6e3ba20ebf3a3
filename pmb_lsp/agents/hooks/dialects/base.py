"""What most agents' hooks have in common. A dialect says only how its agent differs."""

from __future__ import annotations

import json
import os
import re
import time
import zlib

from pmb_lsp.domain.framing import without_injections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from pmb_lsp.rpc.events import Event, EventKind

    # An event's kind, and its other fields.
    Meaning = tuple[EventKind, dict[str, Any]]

# As much as the engine reads of each.
_MAX_OUTPUT, _MAX_PROMPT, _MAX_PATHS = 64_000, 64_000, 200
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"


class Dialect:
    agent: str  # as the author of its memories
    room = 8_000
    # By the event's name: what it means, and whether a reply reaches the model.
    moments: Mapping[str, EventKind] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    before_tool: tuple[str, ...] = ("PreToolUse",)
    after_tool: tuple[str, ...] = ("PostToolUse",)
    heard: tuple[str, ...] = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
    tools: Mapping[str, EventKind] = {}
    memory_prefix = "mcp__pmb__"
    prompt_event = "UserPromptSubmit"

    def __init__(self, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.name = self.text("hook_event_name", "hookEventName") or self.prompt_event

    def workspace(self) -> str:
        return folder if os.path.isdir(folder := self.text("cwd")) else "."

    def event(self, root: str) -> Event | None:
        """None if the payload tells of nothing that memory needs."""
        if not (conversation := self.conversation()) or not (meaning := self.meaning()):
            return None
        kind, details = meaning
        # A subagent's context is not its parent's, who would never be given what it was shown.
        if self.is_subagent() and kind not in ("read", "edit", "command", "web", "memory_call"):
            return None
        is_heard = self.name in self.heard and (kind == "edit" or not self.is_subagent())
        cwd = self.text("cwd") if os.path.isdir(self.text("cwd")) else root
        event: Event = {
            "id": f"{self.agent}:{conversation}:{kind}:{self.occasion(kind)}",
            "kind": kind,
            "agent": self.agent,
            "conversation": conversation,
            "at": time.time(),
            "cwd": os.path.realpath(os.path.join(cwd, details.pop("folder", ""))),
            "room": self.room if is_heard else 0,
        }
        # A message that is sent while the agent works may have the same turn as the one before it.
        said = ascii([details.get(key) for key in ("prompt", "command", "paths")])
        event["id"] += f":{zlib.crc32(said.encode()):08x}"
        known = {"turn": self.turn(), "transcript": self.text("transcript_path")}
        event.update({key: value for key, value in known.items() if value} | details)  # type: ignore[typeddict-item]
        return event

    def reply(self, text: str) -> str:
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})

    def silence(self) -> str:
        return ""

    def conversation(self) -> str:
        return self.text("session_id", "sessionId")

    def turn(self) -> str:
        return self.text("prompt_id", "turn_id")

    def is_subagent(self) -> bool:
        return bool(self.text("agent_id"))

    def occasion(self, kind: EventKind) -> str:
        """Tells the event from others of its kind. Where nothing does, it counts each time that it comes."""
        if own := self.text("tool_use_id", "timestamp"):
            return own
        if kind == "prompt" and self.turn():
            return self.turn()
        if kind == "start" and self.text("source") == "startup":
            return "startup"
        if kind in ("start", "compacted", "stop", "end"):
            # Several may come in one turn, but the transcript grows in between.
            transcript = self.text("transcript_path")
            size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
            if size or self.turn():
                return f"{self.turn()}:{size}:{self.get('stop_hook_active')}"
        return os.urandom(8).hex()

    def meaning(self) -> Meaning | None:
        if self.name in self.before_tool:
            _, ours, tool = self.tool().partition(self.memory_prefix)
            return ("memory_call", {"tool": tool}) if ours and self.tool().startswith(ours) else None
        kind = self.tools.get(self.tool()) if self.name in self.after_tool else self.moments.get(self.name)
        match kind:
            case "start" if self.text("source") == "compact":
                return "compacted", {}
            case "prompt":
                return kind, {"prompt": without_injections(self.prompt()).strip()[:_MAX_PROMPT]}
            case "command":
                return (kind, self.command()) if self.command_line() else None
            case "read" | "edit":
                return (kind, {"paths": paths[:_MAX_PATHS]}) if (paths := self.paths()) else None
        return (kind, {}) if kind else None

    def prompt(self) -> str:
        return self.text("prompt")

    def tool(self) -> str:
        return self.text("tool_name")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("tool_input"))

    def paths(self) -> list[str]:
        arguments = self.arguments()
        if named := paths_in(arguments):
            return named
        patch = next((arguments[key] for key in ("command", "input", "patchText") if key in arguments), "")
        return list(dict.fromkeys(re.findall(_PATCHED_FILE, str(patch))))

    def command_line(self) -> str:
        return str(self.arguments().get("command") or "")

    def command(self) -> dict[str, Any]:
        """The fields of a command's event, and the `folder` that it began in if that is not `cwd`."""
        raise NotImplementedError

    def ran(
        self, exit_code: object, output: str | None, *, finished: bool = True, folder: object = None
    ) -> dict[str, Any]:
        return {
            "command": self.command_line(),
            "exit_code": exit_code if finished and type(exit_code) is int else None,
            "output": output and _end_of(output),
            "finished": finished,
            "folder": folder if isinstance(folder, str) else "",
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


def as_object(value: object) -> dict[str, Any]:
    """Some agents send an object as a string of JSON."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def paths_in(value: object) -> list[str]:
    return [path for path in map(as_object(value).get, _PATH_KEYS) if path and isinstance(path, str)][:1]


def number_in(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def _end_of(output: str) -> str:
    """Cut between words, since half a secret would get past redaction."""
    if len(output) <= _MAX_OUTPUT:
        return output
    return "".join(output[-_MAX_OUTPUT:].split(maxsplit=1)[1:])
