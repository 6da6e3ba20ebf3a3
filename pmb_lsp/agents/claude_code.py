"""Claude Code."""

from __future__ import annotations

import os
import sys

from pmb_lsp.agents.agent import Agent, TranscriptReader, user_path
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import (
    RECENT_BYTES,
    as_object,
    digest_of,
    end_of_file,
    given,
    is_from_copilot,
    is_from_vscode,
    last_lines,
    lines_with,
    number_in,
    seconds_of,
    text_of,
)
from pmb_lsp.domain.quick_imports import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.agent import Dialogue, Record, TranscriptFile, Voice
    from pmb_lsp.agents.dialect import Meaning
    from pmb_lsp.agents.events import EventKind, Speaker
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.cautions import Layers, Switches
    from pmb_lsp.agents.wiring.parts import ConfigFile
    from pmb_lsp.agents.wiring.sites import Site
    from pmb_lsp.workspace.checkout import Checkout

_TRANSCRIPT_TAIL_BYTES = 1024 * 1024
_ENDLESS_TASKS = ("shell", "monitor")  # such as a development server: no turn waits for these
_SIGNS_OF_NO_END = (
    "is_interrupt",
    "tool_response.interrupted",
    "tool_input.run_in_background",
    "tool_response.backgroundTaskId",  # also after a timeout
)
_POWERSHELL_MOVES = ("cd", "chdir", "sl", "set-location", "pushd", "push-location")
_MOVE = r"""(?i)\s*\S+\s+(?:-(?:Literal)?Path\s+)?(["']?)([\w.][\w./ -]*?)\1\s*(?:&&|;|\n)\s*"""

_WORKTREES = os.path.join(os.sep, ".claude", "worktrees", "")
_STRANDED = ".claude-empty-"  # it goes on in such a folder, in the home, once its own has been removed

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_STATE = "${CLAUDE_CONFIG_DIR:-~}/.claude.json"

_PLUGIN = "pmb-lsp@pmb-lsp"
_PLUGIN_PREFIX = "mcp__plugin_pmb-lsp_pmb__"  # of the MCP tools, where the plugin offers them

_VOICES: dict[str, Voice] = {"user": "person", "assistant": "agent"}
_HOUSEKEEPING = (
    r"attachment|system|summary|progress|mode|permission-mode|queue-operation|last-prompt|tools-used"
    r"|call-started|cost-state|atis-latch|api-request.*|file-history-.*|.*-title"
)
# Nobody's own words: a subagent's exchange, a hook's feedback, a summary.
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
# The reason that a person types when they reject a tool call comes back as its result.
_REJECTION = (
    r"(?s)The user doesn't want to proceed [^\n]* the user said:\s(?!The user )(.*?)"
    r"(?:\n\nNote: The user's .*)?"
)


class ClaudeCodeDialect(Dialect):
    command_tools = ("Bash", "PowerShell")
    powershell_tools = ("PowerShell",)
    read_tools = ("Read",)
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    web_tools = ("WebFetch", "WebSearch")
    subscriptions = (
        *SESSION,
        Subscription("SubagentStart"),
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Attempts("PreToolUse", *command_tools, *edit_tools),
        Subscription("PostToolUse", "|".join(command_tools + read_tools + edit_tools + web_tools)),
        Subscription("PostToolUseFailure", "Bash|PowerShell"),
        Subscription("SessionEnd", timeout_seconds=3),
    )
    after_tool = ("PostToolUse", "PostToolUseFailure")
    heard = (*Dialect.heard, "SubagentStart", "PostToolUseFailure")
    result_fields = {"tool_response.stdout": str, "error": str}
    fails_closed = ("PreToolUse",)  # in GitHub Copilot

    def project(self, folder: str) -> str:
        project = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or folder)
        if _STRANDED in folder:
            return project if os.path.isdir(project) else project.partition(_WORKTREES)[0]
        return project if folder.startswith(project + os.sep) else folder

    def tool(self) -> str:
        return super().tool().replace(_PLUGIN_PREFIX, self.memory_prefix, 1)

    def meaning(self) -> Meaning | None:
        if self.name == "SessionStart" and self.text("source") == "startup":
            return "start", {"scheduled": self._scheduled()}
        return super().meaning()

    def losses(self, kind: EventKind) -> dict[str, Any]:
        return given(rewound_to=_last_rewind(self.text("transcript_path")))

    def speaker(self, prompt: str) -> Speaker | None:
        """Finds what was scheduled since the last stop: by another session, or before an interruption."""
        transcript = end_of_file(self.text("transcript_path"), _TRANSCRIPT_TAIL_BYTES)
        authors = (as_object(line).get("type") for line in lines_with(transcript, "prompt", prompt))
        return "agent" if "assistant" in authors or digest_of(prompt) in self._scheduled() else None

    def stop(self) -> dict[str, Any]:
        kinds = (as_object(task).get("type") for task in self.get("background_tasks") or ())
        waiting = any(kind not in _ENDLESS_TASKS for kind in kinds)
        return super().stop() | {"waiting": waiting, "scheduled": self._scheduled()}

    def _scheduled(self) -> list[str]:
        """A stop lists the session's own. Those that outlast it are in a file, until they last fire."""
        project = os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd")
        lasting = as_object(end_of_file(os.path.join(project, ".claude", "scheduled_tasks.json")))
        lists = (each for each in (self.get("session_crons"), lasting.get("tasks")) if isinstance(each, list))
        return [digest_of(str(as_object(task).get("prompt"))) for tasks in lists for task in tasks]

    def paths(self) -> list[str]:
        return [] if self.name == "PostToolUseFailure" else super().paths()

    def command_line(self) -> str:
        """After `cd api && pytest` has succeeded, `cwd` is already `api`: the `cd` must not count again."""
        line = super().command_line()
        stayed = self.name != "PostToolUse" or self.subagent() or self._is_cut_short()
        is_powershell = self.tool() in self.powershell_tools
        plain = line.replace("\\", "/") if is_powershell else line
        program = "".join(line.split(None, 1)[:1])
        is_move = program.lower() in _POWERSHELL_MOVES if is_powershell else program == "cd"
        if stayed or not is_move or line.startswith("cd /"):  # most lines need no `re`
            return line
        moved = re.match(_MOVE, plain)
        if not moved or "cwd was reset" in self.text("tool_response.stderr"):
            return line
        folder = os.path.normpath(moved[2])
        is_there = folder.startswith("..") or self.text("cwd").endswith(os.sep + folder)
        return line[moved.end() :] if is_there else line

    def command(self) -> dict[str, Any]:
        if self.name == "PostToolUseFailure":
            error = self.text("error")
            exit_code = number_in(r"\AExit code (\d+)", error)  # none if it was refused, or never started
            output = error if exit_code is None else error.partition("\n")[2]
            finished = exit_code is not None and not output.startswith("Command timed out")
        else:
            # Only this form of result means a success: other agents send the same event for a failure.
            is_success = isinstance(self.get("tool_response.stdout"), str)
            # Some failing codes count as a success here, such as grep's for no match.
            exit_code = 0 if is_success and not self.get("tool_response.returnCodeInterpretation") else None
            finished = True
            # Of a long output the payload has only the start, and a runner's summary is at the end.
            stdout = end_of_file(self.text("tool_response.persistedOutputPath"))
            stdout = stdout or self.text("tool_response.stdout", "tool_response")
            output = "\n".join(filter(None, [stdout, self.text("tool_response.stderr")]))
        details = self.ran(exit_code, output, finished=finished and not self._is_cut_short())
        if isinstance(milliseconds := self.get("duration_ms"), int | float):
            details["seconds"] = milliseconds / 1000
        return details

    def _is_cut_short(self) -> bool:
        return any(map(self.get, _SIGNS_OF_NO_END))


def _last_rewind(transcript: str) -> list[float]:
    """The prompt after a rewind has an earlier message as its parent, and the prompts in between are lost.

    It is written only after its own hook has run, so the hook after that is the first to see it.
    """
    prompt: dict[str, Any] = {}  # whose parent is being looked for
    skipped: list[dict[str, Any]] = []  # on the way there; empty for a message that is no prompt
    for line in last_lines(transcript, RECENT_BYTES):
        parent = prompt.get("parentUuid")
        if parent and parent in line and as_object(line).get("uuid") == parent:
            if any(skipped):
                break
            prompt, skipped = {}, []
        if not prompt:
            prompt = _prompt_in(line)
        elif '"parentUuid"' in line:
            skipped.append(_prompt_in(line))
    else:
        if skipped and os.path.getsize(transcript) > RECENT_BYTES:  # it went further back than we read
            return [0.0, seconds_of(prompt.get("timestamp"))]
    lost = [each for each in skipped if each]
    return [seconds_of(each.get("timestamp")) for each in (lost[-1], prompt)] if lost else []


def _prompt_in(line: str) -> dict[str, Any]:
    """Most lines are known to be none without being parsed."""
    record = as_object(line) if '"user"' in line and '"tool_result"' not in line else {}
    is_prompt = record.get("type") == "user" and "parentUuid" in record
    return record if is_prompt and not any(map(record.get, _NOT_SAID)) else {}


def _as_prompt(record: Record) -> Record:
    """A message that is typed while the agent works is filed as an attachment, as are tasks' notices."""
    queued = as_object(record.get("attachment"))
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return record
    marks = {key: queued[key] for key in ("origin", "isMeta") if key in queued}
    return record | marks | {"type": "user", "message": {"content": queued["prompt"]}}


class ClaudeCodeTranscripts(TranscriptReader):
    """A file of JSON lines for each conversation."""

    folder, patterns = _HOME, ("projects/*/*.jsonl",)
    rejection_mark = b"the user said:"

    def conversations_in(self, file: TranscriptFile) -> list[tuple[str, str | None]]:
        spoken = (record for record in file.head() if record.get("type") in [*_VOICES])
        first = next((record for record in spoken if isinstance(record.get("message"), dict)), None)
        return [("", first.get("cwd"))] if first else []

    def read(self, file: TranscriptFile, dialogue: Dialogue) -> int:
        from pmb_lsp.agents.acts import take_claude_code

        def take(record: Record) -> None:
            record = _as_prompt(record)
            if not re.fullmatch(_HOUSEKEEPING, record["type"]):
                dialogue.conversation = str(record.get("sessionId", dialogue.conversation))
                is_said = not any(map(record.get, _NOT_SAID))
                self.take(record, dialogue)
                take_claude_code(dialogue.acts, record, may_prompt=is_said and not self._is_automatic(record))

        subagents = sorted(file.path.with_suffix("").glob("subagents/**/agent-*.jsonl"))
        skipped = file.feed(take)
        for path in subagents:
            file.feed(lambda record: take_claude_code(dialogue.acts, record, may_prompt=False), path)
        return skipped

    def take(self, record: Record, dialogue: Dialogue) -> None:
        if any(map(record.get, _NOT_SAID)):
            return
        speaker, content = _VOICES[record["type"]], record["message"]["content"]
        key, at = record.get("uuid"), record.get("timestamp")
        if speaker == "person" and self._is_automatic(record):
            dialogue.overhear(content)
            return
        dialogue.say(key, speaker, at, text_of(content))
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                dialogue.call(block.get("id"), at, block["name"], block.get("input"))
            elif block.get("is_error") and (
                reason := re.fullmatch(_REJECTION, text_of(block.get("content")))
            ):
                dialogue.say(key, "person", at, reason[1])
            elif block["type"] == "tool_result":
                dialogue.overhear(block.get("content"))

    def _is_automatic(self, record: Record) -> bool:
        """Notices, scheduled prompts and other agents' messages are filed as the user's."""
        return (
            (record.get("origin") or {}).get("kind", "human") != "human"
            or record.get("promptSource") == "system"
            or record.get("turnOrigin") == "scheduled"
        )


class ClaudeCode(Agent):
    title = "Claude Code"
    shell_variables = ("CLAUDECODE",)
    commit_address = r"noreply@anthropic\.com"
    rules_files = [
        ("CLAUDE.md",),
        (".claude/CLAUDE.md",),
        ("CLAUDE.local.md",),
        ("AGENTS.md",),
        (".claude/AGENTS.md",),
        (".claude/rules/",),
    ]
    addressed_as = ("Claude",)
    own_tools = ("TodoWrite", "AskUserQuestion", "ExitPlanMode", "MultiEdit", "NotebookEdit", "Task tool")
    dialect = ClaudeCodeDialect
    transcripts = ClaudeCodeTranscripts()
    windows_shells = [("bash", "pwsh", "powershell")]
    programs = ("claude",)
    folders = (_HOME,)
    project_step = 'When Claude Code next starts here, approve the MCP server "pmb".'
    reads_above = True
    has_entry_switch = False
    managed_folder = {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": r"C:\Program Files\ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")

    def sender(self, payload: dict[str, Any]) -> str:
        """Other agents run Claude Code's hooks too, each with a payload of its own."""
        transcript = str(payload.get("transcript_path") or "")
        if "cursor_version" in payload:
            return "cursor"
        if is_from_vscode(payload):
            return "vscode"
        if os.environ.get("DEVIN_PROJECT_DIR") and not transcript:
            return "windsurf"
        return "copilot" if is_from_copilot(payload) else self.name

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading
        from pmb_lsp.agents.wiring.cautions import Layers

        home = user_path(_HOME)
        own = (root / ".claude" / name for name in ("settings.json", "settings.local.json"))
        excluded = Layers(home / "settings.json", *own).each("claudeMdExcludes")
        return Loading(
            self.rules_files,
            fallbacks=("AGENTS.md", ".claude/AGENTS.md"),
            other_files=(home / "CLAUDE.md",),
            excluded=tuple(glob for each in excluded for glob in each.texts),
            only_field="paths",
            walks_up=True,
            walks_down=True,
            loads_on=("read", "edit"),
            shell_readers=("cat", "head", "grep", "sed"),
            reloads_on=("compacted",),
            bare_subagents=("Explore", "Plan"),
            include_depth=4,
            stays_in_start=True,
            strips_comments=True,
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, stdio_server

        server, hooks = Server("mcpServers", stdio_server), Hooks.of(self)
        settings = f"{_HOME}/settings.json" if user else ".claude/settings.local.json"
        return [
            ConfigFile(server, _STATE if user else ".mcp.json", plain=True),
            ConfigFile(hooks, settings, private=not user, plain=True),
        ]

    def plugin(self, checkout: Checkout) -> Path | None:
        from pmb_lsp.agents.wiring.cautions import Layers

        if not self._settings(checkout)[0].set_to(True, "enabledPlugins", _PLUGIN):
            return None
        # A team's settings may enable it where nobody has installed it.
        folder = user_path(os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{_HOME}/plugins")
        installs = Layers(folder / "installed_plugins.json").each("plugins", _PLUGIN)
        places = (as_object(each).get("installPath") for setting in installs for each in setting.items)
        manifests = (
            folder / place / ".claude-plugin/plugin.json" for place in places if isinstance(place, str)
        )
        return next(filter(os.path.isfile, manifests), None)

    def switches(self, checkout: Checkout, sites: list[Site]) -> Switches:
        from pmb_lsp.agents.wiring.cautions import Layers
        from pmb_lsp.agents.wiring.parts import SERVER_NAME

        layers, managed = self._settings(checkout)
        yield "hooks", layers.set_to(True, "disableAllHooks")
        yield "hooks", managed.set_to(True, "allowManagedHooksOnly")
        if self.plugin(checkout):  # the others concern only what `connect` writes
            return
        lock = "strictPluginOnlyCustomization"
        yield "hooks", managed.set_to(True, lock) + managed.listing("hooks", lock)
        yield "tools", managed.set_to(True, lock) + managed.listing("mcp", lock)

        state, project = Layers(user_path(_STATE)), checkout.repository.as_posix()
        by_name = {"serverName": SERVER_NAME}
        yield "tools", layers.listing(by_name, "deniedMcpServers")
        yield "tools", state.listing(SERVER_NAME, "projects", project, "disabledMcpServers")
        servers = [site for site in sites if site.role == "tools"]
        if all(site.checkout for site in servers):  # these concern only .mcp.json
            yield "tools", layers.listing(SERVER_NAME, "disabledMcpjsonServers")
            yield "tools", state.listing(SERVER_NAME, "projects", project, "disabledMcpjsonServers")
        deciding = managed if managed.set_to(True, "allowManagedMcpServersOnly") else layers
        ours = [by_name, *({"serverCommand": [site.how.program, "mcp"]} for site in servers)]
        if not any(deciding.listing(each, "allowedMcpServers") for each in ours):
            yield "tools", deciding.each("allowedMcpServers")

    def obstacle(self, checkout: Checkout) -> str | None:
        """`claude mcp add` keeps a server for one project in the user's file, and that one wins over ours."""
        from pmb_lsp.agents.wiring import jsonc
        from pmb_lsp.agents.wiring.parts import SERVER_NAME, is_our_server
        from pmb_lsp.agents.wiring.sites import sites_of

        state = sites_of(self, None)[0]
        entry = jsonc.get(state.text, ("projects", checkout.repository.as_posix(), "mcpServers", SERVER_NAME))
        if entry is None or is_our_server(entry):
            return None
        return (
            f'{state.path} has another MCP server named "{SERVER_NAME}" for this project, which hides '
            f"pmb-lsp. `claude mcp remove {SERVER_NAME} --scope local` removes it."
        )

    def _settings(self, checkout: Checkout) -> tuple[Layers, Layers]:
        """All of them, and an administrator's alone."""
        from pmb_lsp.agents.wiring.cautions import Layers

        folder = user_path(self.managed_folder)
        managed = Layers(folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json")))
        own = [checkout.root / ".claude" / name for name in ("settings.json", "settings.local.json")]
        return Layers(user_path(_HOME) / "settings.json", *own, *managed.files), managed
