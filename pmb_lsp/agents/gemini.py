"""Gemini CLI."""

from __future__ import annotations

import os
import sys

from pmb_lsp.agents.agent import Agent, TranscriptReader, user_path
from pmb_lsp.agents.dialect import Attempts, Dialect, Subscription, typed_part
from pmb_lsp.agents.payloads import (
    RECENT_BYTES,
    as_object,
    digest_of,
    end_of_file,
    given,
    last_lines,
    lines_with,
    seconds_of,
    text_of,
)
from pmb_lsp.domain.quick_imports import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.agent import Dialogue, Record, TranscriptFile
    from pmb_lsp.agents.dialect import Meaning
    from pmb_lsp.agents.events import EventKind, Speaker
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.cautions import Switches
    from pmb_lsp.agents.wiring.parts import ConfigFile, Entry
    from pmb_lsp.agents.wiring.sites import Site
    from pmb_lsp.workspace.checkout import Checkout

# What follows a command's output. Only the very end counts: the output may hold such lines too.
_ENDING = (
    r"(?:\nExit Code: (?P<code>-?\d+))?(?P<cut_short>\nSignal: .*)?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \d+\Z"
)
_ENDING_LENGTH = 1_000
_HOME = "${GEMINI_CLI_HOME:-~}/.gemini"
_HOUSEKEEPING = ("info", "warning", "error")


class GeminiDialect(Dialect):
    command_tools = ("run_shell_command",)
    windows_shell = "powershell"
    read_tools = ("read_file",)
    edit_tools = ("replace", "write_file")
    web_tools = ("web_fetch", "google_web_search")
    subscriptions = (
        Subscription("SessionStart"),
        Subscription("BeforeAgent"),
        Subscription("AfterAgent"),
        Subscription("BeforeTool", "mcp_pmb_.*"),
        Attempts("BeforeTool", *command_tools, *edit_tools),
        Subscription("AfterTool", "|".join(command_tools + read_tools + edit_tools + web_tools)),
        Subscription("PreCompress", "manual"),  # `auto` fires before every request to the model
        Subscription("SessionEnd"),
    )
    moments = {"SessionStart": "start", "BeforeAgent": "prompt", "AfterAgent": "stop", "SessionEnd": "end"}
    before_tool = ("BeforeTool",)
    after_tool = ("AfterTool",)
    heard = ("SessionStart", "BeforeAgent", "AfterTool")
    fails_closed = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")  # on any exit code above 1
    unused = ("BeforeModel", "AfterModel", "BeforeToolSelection", "Notification")
    result_fields = {"tool_response.llmContent": str}
    folder_argument = "dir_path"
    memory_prefix = "mcp_pmb_"
    probed = "BeforeAgent"

    def meaning(self) -> Meaning | None:
        # With `auto` it fires before every request, whether or not anything is compressed.
        if self.name == "PreCompress" and self.text("trigger") == "manual":
            return "compacted", {}
        return super().meaning()

    def refusing(self, reason: str) -> dict[str, Any]:
        return {"decision": "deny" if self.name in self.before_tool else "block", "reason": reason}

    def subagent(self) -> str:
        """A payload does not say whose call it is, but each agent's transcript lists the calls it awaits."""
        transcript = self.text("transcript_path")
        folder = os.path.join(os.path.dirname(transcript), self.conversation())
        if not (self.tool() and transcript and os.path.isdir(folder)):
            return ""
        awaited = {"": _awaited_calls(transcript)}
        # The main agent waits for its subagents, so those that wrote before its last calls are over.
        since = max((seconds_of(call.get("timestamp")) for call in awaited[""]), default=0)
        for entry in os.scandir(folder):
            if entry.name.endswith(".jsonl") and entry.stat().st_mtime >= since:
                awaited[entry.name.removesuffix(".jsonl")] = _awaited_calls(entry.path)
        calls = [(who, call) for who in awaited for call in awaited[who] if call.get("name") == self.tool()]
        # A tool may have corrected its arguments.
        callers = {who for who, call in calls if call.get("args") == self.arguments()} or dict(calls).keys()
        if len(callers) > 1:  # the reply then counts as told to none of them, so that none goes without
            return f"unknown-{self.text('timestamp')}"
        return next(iter(callers), "")

    def losses(self, kind: EventKind) -> dict[str, Any]:
        """It notes in its transcript when it drops messages, as in compressing by itself, or goes back.

        Such a note has no time, so it gets that of the message before it, which is after all that was told.
        """
        lines = last_lines(self.text("transcript_path"), RECENT_BYTES)
        for line in lines:
            if line.startswith('{"$patch"') and '"removeIds"' in line:
                return given(compacted_at=next(_times_of_messages(lines), 0))
            if line.startswith('{"$rewindTo"'):
                earlier, first_lost = list(lines), as_object(line).get("$rewindTo")
                found = [index for index, each in enumerate(earlier) if f'"{first_lost}"' in each]
                # A prompt's hook runs before the prompt is written, so the loss begins after the last kept.
                kept = earlier[found[-1] + 1 :] if found else []
                return {"rewound_to": [next(_times_of_messages(each), 0.0) for each in (kept, earlier)]}
        return {}

    def prompt(self) -> str:
        return re.sub(r"(?s)<hook_context>.*?(?:</hook_context>|\Z)", "", super().prompt())

    def speaker(self, prompt: str) -> Speaker | None:
        """The reason of a hook that refuses a stop comes as a prompt. Only what is typed is also logged."""
        chats = os.path.dirname(self.text("transcript_path"))
        typed = end_of_file(os.path.join(os.path.dirname(chats), "logs.json"))
        return None if lines_with(typed, "message", prompt) else "unsure"

    def stop(self) -> dict[str, Any]:
        """`stop_hook_active` is lost at the first tool call, but `prompt` stays the person's."""
        prompt = typed_part(self.prompt())
        return super().stop() | ({"answers": digest_of(prompt)} if prompt else {})

    def paths(self) -> list[str]:
        return [] if self.get("tool_response.error") else super().paths()

    def command(self) -> dict[str, Any]:
        told = self.text("tool_response.llmContent")
        told = told.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        ending = re.compile(_ENDING).search(told, max(0, len(told) - _ENDING_LENGTH))
        if not ending or not told.startswith("Output: "):  # cancelled, timed out, or in the background
            return self.ran(None, told, finished=False)
        output = told[len("Output: ") : ending.start()]
        finished = not (ending["cut_short"] or self.get("tool_response.error"))
        exit_code = int(ending["code"] or 0)
        return self.ran(exit_code, "" if output == "(empty)" else output, finished=finished)


def _times_of_messages(lines: Iterable[str]) -> Iterator[float]:
    return (seconds_of(record["timestamp"]) for record in map(as_object, lines) if "timestamp" in record)


def _awaited_calls(transcript: str) -> list[dict[str, Any]]:
    """Those of the model's last message, unless it has had their results."""
    records = map(as_object, last_lines(transcript, RECENT_BYTES))
    last = next((record for record in records if record.get("type") in ("user", "gemini")), {})
    return list(map(as_object, last.get("toolCalls") or ()))


class GeminiTranscripts(TranscriptReader):
    """JSON lines, in which a message is written again as it grows. Older versions kept one object."""

    folder, patterns = _HOME, ("tmp/*/chats/session-*.json*",)

    def conversations_in(self, file: TranscriptFile) -> list[tuple[str, str | None]]:
        from pmb_lsp.workspace.files import read_source

        telltale = (each for each in file.head() if "projectHash" in each or each.get("type") == "gemini")
        first = next(telltale, None)
        if first is None or first.get("kind") == "subagent":
            return []
        return [("", (read_source(file.path.parent.parent / ".project_root") or "").strip() or None)]

    def read(self, file: TranscriptFile, dialogue: Dialogue) -> int:
        from pmb_lsp.domain.framing import own_words

        # By conversation. Gemini CLI logs what is typed at its prompt, and nothing in a headless run.
        typed: dict[str, set[str]] = {}
        if (log := file.path.parent.parent / "logs.json").is_file():
            file.feed(
                lambda each: typed.setdefault(each["sessionId"], set()).add(own_words(each["message"])), log
            )
        dialogue.acts.cwd = next((folder for _, folder in self.conversations_in(file) if folder), "")
        skipped = file.feed(lambda record: self._take(dialogue, typed, record))
        for path in sorted((file.path.parent / os.path.basename(dialogue.conversation)).glob("*.jsonl")):
            file.feed(lambda record: self._take_acts(dialogue, record), path)  # a subagent's
        return skipped

    def _take_acts(self, dialogue: Dialogue, record: Record) -> None:
        from pmb_lsp.agents.acts import take_gemini

        for call in record.get("toolCalls", ()):
            take_gemini(dialogue.acts, call, record.get("timestamp"))

    def _take(self, dialogue: Dialogue, typed: dict[str, set[str]], record: Record) -> None:
        if "sessionId" in record:
            dialogue.conversation = str(record["sessionId"])
            for message in record.get("messages", ()):
                self._take(dialogue, typed, message)
        elif {"$set", "$patch", "$rewindTo"} & record.keys() or record["type"] in _HOUSEKEEPING:
            return
        elif record["type"] == "user":
            self._take_prompt(dialogue, typed, record)
        elif record["type"] == "gemini":
            at = record.get("timestamp")
            dialogue.say(record["id"], "agent", at, text_of(record.get("content")))
            for call in record.get("toolCalls", ()):
                dialogue.call(call.get("id"), at, call["name"], call.get("args"))
                dialogue.overhear(call.get("result"))
            self._take_acts(dialogue, record)
        else:
            raise LookupError(record["type"])  # counted as skipped

    def _take_prompt(self, dialogue: Dialogue, typed: dict[str, set[str]], record: Record) -> None:
        """A hook's reason to go on, and Gemini's own nudges, are filed as prompts."""
        from pmb_lsp.domain.framing import own_words

        sent, shown = text_of(record.get("content")), text_of(record.get("displayContent"))
        # A typed prompt that was added to also has the form in which it was shown.
        if not shown and "\n<hook_context>" in sent:
            return
        words = own_words(shown or sent)
        is_typed = dialogue.conversation not in typed or any(words in each for each in typed.values())
        dialogue.say(record["id"], "person" if is_typed else "tool", record.get("timestamp"), words)
        if is_typed and words:
            dialogue.acts.prompt(record["id"], record.get("timestamp"))


class Gemini(Agent):
    title = "Gemini CLI"
    author = "gemini-cli"
    shell_variables = ("GEMINI_CLI",)
    rules_files = [("GEMINI.md",)]
    addressed_as = ("Gemini",)
    own_tools = ("run_shell_command", "read_many_files", "save_memory", "write_todos")
    dialect = GeminiDialect
    unix_shell = "bash"
    transcripts = GeminiTranscripts()
    programs = ("gemini",)
    folders = (_HOME,)
    project_step = (
        "In Gemini CLI, trust this folder. It warns once about the new hooks. It reads them only when "
        "started in the project's root; for subfolders too, run `pmb-lsp connect gemini --user`."
    )
    only_at_root = True
    has_entry_switch = False
    managed_folder = {
        "darwin": "/Library/Application Support/GeminiCli",
        "win32": r"C:\ProgramData\gemini-cli",
    }.get(sys.platform, "/etc/gemini-cli")

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading
        from pmb_lsp.agents.wiring.cautions import Layers

        home = user_path(_HOME)
        layers = Layers(home / "settings.json", root / ".gemini/settings.json")
        chosen = [each.texts for each in layers.each("context", "fileName")]
        return Loading(
            [*((name,) for name in (chosen[-1] if chosen else ())), *self.rules_files],
            other_files=(home / "GEMINI.md",),
            walks_up=True,
            walks_down=True,
            loads_on=("read", "edit"),
            include_depth=5,
            includes_need_spaces=True,
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, command_hook

        def entry(subscription: Subscription, line: str) -> Entry:
            hook = command_hook(subscription, line) | {"timeout": subscription.timeout_seconds * 1000}
            return given(matcher=subscription.matcher, hooks=[hook])

        settings = f"{_HOME if user else '.gemini'}/settings.json"
        return [
            ConfigFile(Server("mcpServers"), settings),
            ConfigFile(Hooks.of(self, entry), settings),
        ]

    def switches(self, checkout: Checkout, sites: list[Site]) -> Switches:
        from pmb_lsp.agents.wiring.cautions import Layers
        from pmb_lsp.agents.wiring.hook_lines import GUARD
        from pmb_lsp.agents.wiring.parts import SERVER_NAME

        home, moved = user_path(_HOME), os.environ.get
        system = user_path(moved("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{self.managed_folder}/settings.json")
        defaults = user_path(
            moved("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{system.parent}/system-defaults.json"
        )
        layers = Layers(defaults, home / "settings.json", checkout.root / ".gemini/settings.json", system)
        yield "hooks", layers.set_to(False, "hooksConfig", "enabled")
        for line in {site.how.shell_line("hook", self.name) for site in sites}:
            for each in (line, line + GUARD):
                yield "hooks", layers.listing(each, "hooksConfig", "disabled")

        yield "tools", layers.listing(SERVER_NAME, "mcp", "excluded")
        allowed = list(layers.each("mcp", "allowed"))
        if all(each.items for each in allowed):  # an empty list allows every server
            yield "tools", [each for each in allowed if SERVER_NAME not in each.items]
        yield "tools", Layers(home / "mcp-server-enablement.json").set_to(False, SERVER_NAME, "enabled")
