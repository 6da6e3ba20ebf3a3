"""Codex."""

from __future__ import annotations

import os
import sys

from pmb_lsp.agents.agent import Agent, TranscriptReader, user_path
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import as_object, given, last_lines, number_in, seconds_of, text_of
from pmb_lsp.domain.quick_imports import json, re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.agent import Dialogue, Record, TranscriptFile, Voice
    from pmb_lsp.agents.dialect import Meaning
    from pmb_lsp.agents.events import EventKind
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.cautions import Switches
    from pmb_lsp.agents.wiring.parts import ConfigFile, Entry, Invocation
    from pmb_lsp.agents.wiring.sites import Site
    from pmb_lsp.workspace.checkout import Checkout

# A command's record is among the last, but holds up to a megabyte of output.
_TRANSCRIPT_TAIL_BYTES = 4 * 1024 * 1024
_HOME = "${CODEX_HOME:-~/.codex}"
_HOUSEKEEPING = (
    *("session_meta", "response_item", "turn_context", "compacted", "token_usage_record", "world_state"),
)


class CodexDialect(Dialect):
    subscriptions = (
        *SESSION,
        Subscription("SubagentStart"),
        Subscription("PostCompact"),
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Attempts("PreToolUse", "Bash", "apply_patch"),
        Subscription("PostToolUse", "Bash|apply_patch"),
        Subscription("SessionEnd", timeout_seconds=3),  # Codex warns of anything longer
    )
    heard = (*Dialect.heard, "SubagentStart")
    command_tools = ("Bash",)
    windows_shell = "powershell"
    edit_tools = ("apply_patch",)

    def project(self, folder: str) -> str:
        """A command's `cwd` is wherever the agent chose to run it."""
        return str(self._header().get("cwd") or folder) if self.tool() == "Bash" else folder

    def meaning(self) -> Meaning | None:
        """A new start follows the main agent's compaction, but not a subagent's."""
        return ("compacted", {}) if self.name == "PostCompact" and self.subagent() else super().meaning()

    def losses(self, kind: EventKind) -> dict[str, Any]:
        """To go back to an earlier prompt, Codex resumes in a new file that names where it left the old."""
        header = self._header() if kind in ("start", "prompt") else {}
        if not (base := as_object(header.get("history_base"))):
            return {}
        folder, since = os.path.dirname(self.text("transcript_path")), 0.0  # if the old is of another day
        for name in os.listdir(folder):
            if name.endswith(f"{base.get('thread_id')}.jsonl"):
                first_lost = _record_at(os.path.join(folder, name), base.get("end_byte_offset") or 0)
                since = seconds_of(first_lost.get("timestamp"))
        return {"rewound_to": [since, seconds_of(header.get("timestamp"))]}

    def _header(self) -> dict[str, Any]:
        return as_object(_record_at(self.text("transcript_path"), 0).get("payload"))

    def turn(self) -> str:
        """A subagent numbers turns of its own, but works in its parent's."""
        return "" if self.subagent() else super().turn()

    def paths(self) -> list[str]:
        failed = number_in(r"\AExit code: (\d+)", self.text("tool_response"))
        return [] if failed else super().paths()

    def command(self) -> dict[str, Any]:
        """The payload has no exit code, and of a command that was polled only the last output."""
        record = self._record()
        output = record.get("aggregated_output") or self.text("tool_response")
        return self.ran(record.get("exit_code"), output)

    def place(self) -> dict[str, Any]:
        return {"is_passing": True}

    def _record(self) -> dict[str, Any]:
        call = self.text("tool_use_id")
        for line in last_lines(self.text("transcript_path"), _TRANSCRIPT_TAIL_BYTES):
            if '"CommandExecution"' in line and call in line:
                item = as_object(as_object(as_object(line).get("payload")).get("item"))
                if item.get("type") == "CommandExecution" and item.get("id") == call:
                    return item
        return {}


def _record_at(path: str, offset: int) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as transcript:
        transcript.seek(offset)
        return as_object(transcript.readline(_TRANSCRIPT_TAIL_BYTES).decode(errors="replace"))


def _files_of_threads(beside: Path, threads: set[str]) -> list[Path]:
    """Each is filed under the day on which it began, which may be after its parent's."""
    by_day = beside.parents[3:4] if beside.parent.name.isdigit() else ()
    files = (
        (by_day[0].glob("*/*/*/*.jsonl*") if by_day else beside.parent.glob("*.jsonl*")) if threads else ()
    )
    endings = tuple(f"-{thread}.jsonl" for thread in threads)
    return sorted(path for path in files if path.name.removesuffix(".zst").endswith(endings))


class CodexTranscripts(TranscriptReader):
    """A file of JSON lines for each conversation. Its events hold what was said, once."""

    folder = _HOME
    patterns = tuple(
        f"{each}/**/*.jsonl{zst}" for each in ("sessions", "archived_sessions") for zst in ("", ".zst")
    )

    def conversations_in(self, file: TranscriptFile) -> list[tuple[str, str | None]]:
        header = self._header(file)
        # A subagent's prompts are another agent's words.
        return [] if header is None or "subagent" in str(header.get("source")) else [("", header.get("cwd"))]

    def read(self, file: TranscriptFile, dialogue: Dialogue) -> int:
        from pmb_lsp.agents.acts import take_codex

        header = self._header(file) or {}
        dialogue.acts.cwd = str(header.get("cwd") or "")
        dialogue.conversation = str(header.get("id", dialogue.conversation))
        # Another agent prompts Codex when it runs as an MCP server, and a timer prompts an automation.
        is_typed = header.get("source") != "mcp" and header.get("thread_source") in (None, "user")
        prompter: Voice = "person" if is_typed else "tool"

        subagents: set[str] = set()

        def take_subagents(record: Record) -> None:
            if (item := record["payload"].get("item")) and item["type"] != "UserMessage":
                take_codex(dialogue.acts, item, record.get("timestamp"))

        def take(record: Record, has_no_items: bool = False) -> None:
            if record["type"] in _HOUSEKEEPING:
                return
            if record["type"] != "event_msg":
                raise LookupError(record["type"])  # counted as skipped
            event, at = record["payload"], record.get("timestamp")
            if event["type"] == "item_completed":
                self._take_item(dialogue, prompter, event["item"], at)
                take_codex(dialogue.acts, event["item"], at)
                subagents.update(event["item"].get("receiver_thread_ids") or ())
            elif event["type"] == "turn_aborted":
                dialogue.acts.interrupt()
            elif has_no_items and event["type"] in ("user_message", "agent_message"):
                speaker = prompter if event["type"] == "user_message" else "agent"
                dialogue.say(None, speaker, at, event["message"])

        skipped = file.feed(take)
        for path in _files_of_threads(file.path, subagents):
            file.feed(take_subagents, path)
        # Older versions of Codex write only messages, and newer ones repeat them as items.
        return file.feed(lambda record: take(record, has_no_items=True)) if dialogue.is_empty() else skipped

    def _header(self, file: TranscriptFile) -> Record | None:
        """Empty if it is torn, and only the events show whose file this is."""
        for record in file.head():
            payload = record.get("payload")
            if record.get("type") in ("session_meta", "event_msg") and isinstance(payload, dict):
                return payload if record["type"] == "session_meta" else {}
        return None

    def _take_item(self, dialogue: Dialogue, prompter: Voice, item: Record, at: object) -> None:
        key = item.get("id")
        if item["type"] in ("UserMessage", "AgentMessage"):
            speaker = prompter if item["type"] == "UserMessage" else "agent"
            dialogue.say(key, speaker, at, text_of(item["content"]))
        elif item["type"] == "CommandExecution":
            words = item["command"]
            dialogue.call(key, at, "shell", {"command": words if isinstance(words, str) else words[-1]})
            dialogue.overhear(item.get("aggregated_output"))
        elif item["type"] == "FileChange":
            dialogue.call(key, at, "apply_patch", {"path": " ".join(item["changes"])})
        elif item["type"] == "McpToolCall":
            dialogue.call(key, at, item["tool"], item.get("arguments"))
            dialogue.overhear(item.get("result"))


class Codex(Agent):
    title = "Codex"
    shell_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    commit_address = r"(?:noreply|codex)@openai\.com"
    rules_files = [("AGENTS.override.md", "AGENTS.md")]
    own_tools = ("apply_patch", "update_plan")
    dialect = CodexDialect
    transcripts = CodexTranscripts()
    programs = ("codex",)
    folders = (_HOME,)
    project_step = "In Codex, trust this project, then the hooks in /hooks. Until then it skips them."
    user_step = "In Codex, trust the hooks in /hooks. Until then it skips them."
    managed_folder = r"C:\ProgramData\OpenAI\Codex" if sys.platform == "win32" else "/etc/codex"

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading
        from pmb_lsp.agents.wiring.cautions import Layers

        home = user_path(_HOME)
        layers = Layers(home / "config.toml", root / ".codex/config.toml")
        limits = [each.value for each in layers.each("project_doc_max_bytes") if isinstance(each.value, int)]
        spares = [each.texts for each in layers.each("project_doc_fallback_filenames")]
        [names] = self.rules_files
        return Loading(
            [(*names, *(spares[-1] if spares else ()))],
            other_files=tuple([home / name for name in names if os.path.isfile(home / name)][:1]),
            walks_up=True,
            max_bytes=limits[-1] if limits else 32 * 1024,
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring import parts, toml_tables
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server

        def entry(how: Invocation) -> Entry:
            """Codex strips its servers' environment, but passes on the variables that an entry names."""
            return parts.plain_server(how) | given(env_vars=how == parts.SHARED and parts.FOLDER_VARIABLES)

        folder, hooks = _HOME if user else ".codex", Hooks.of(self)
        return [
            ConfigFile(Server("mcp_servers", entry, toml_tables), f"{folder}/config.toml"),
            ConfigFile(hooks, f"{folder}/hooks.json", plain=True, unmarked=True),
        ]

    def switches(self, checkout: Checkout, sites: list[Site]) -> Switches:
        from pmb_lsp.agents.wiring.cautions import Layers

        folder = user_path(self.managed_folder)
        own = (user_path(_HOME) / "config.toml", checkout.root / ".codex/config.toml")
        layers = Layers(folder / "config.toml", *own, folder / "managed_config.toml")
        name = "hooks" if any(layers.each("features", "hooks")) else "codex_hooks"  # its earlier name
        yield "hooks", layers.set_to(False, "features", name)
        required = Layers(folder / "requirements.toml")
        yield "hooks", required.set_to(True, "allow_managed_hooks_only")
        yield "hooks", required.set_to(False, "features", "hooks")

    def distrusts(self, site: Site, event: str) -> bool:
        """The user's settings name each trusted hook by its file, its event and its place."""
        from pmb_lsp.agents.wiring.cautions import Layers
        from pmb_lsp.agents.wiring.parts import Hooks

        path = site.checkout.repository / site.config.path if site.checkout else site.path
        name = re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()
        places = (place for each, place, _ in Hooks.of(self).commands(site.text) if each == event)
        keys = (f"{path}:{name}:{place[0]}:{place[-1]}" for place in places)
        settings = Layers(user_path(_HOME) / "config.toml")
        return any(
            not any(settings.each("hooks", "state", key, "trusted_hash"))
            or settings.set_to(False, "hooks", "state", key, "enabled")
            for key in keys
        )

    def obstacle(self, checkout: Checkout) -> str | None:
        """Codex skips a hook until the user's settings name the hook's file as trusted."""
        from pmb_lsp.agents.wiring.sites import sites_of, wired_sites
        from pmb_lsp.workspace.checkout import Checkout

        settings = sites_of(self, None)[0]
        main = Checkout(checkout.repository, checkout.repository)  # whose hooks it reads in every worktree
        for site in (*wired_sites(self, main), *wired_sites(self, None)):
            spellings = (str(site.path), json.dumps(str(site.path), ensure_ascii=False)[1:-1])
            if site.role == "hooks" and not any(f"{each}:" in settings.text for each in spellings):
                return self.project_step if site.checkout else self.user_step
        return None
