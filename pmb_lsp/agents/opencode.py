"""opencode, whose plugin (opencode.js) sends its handlers' arguments."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import XDG_CONFIG, Agent, TranscriptReader, user_path
from pmb_lsp.agents.dialect import Dialect
from pmb_lsp.agents.payloads import as_object, end_of_file, given
from pmb_lsp.domain.quick_imports import json, re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.agent import Dialogue, TranscriptFile, Voice
    from pmb_lsp.agents.events import EventKind, Speaker
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.parts import ConfigFile, Entry, Invocation

_HOME = f"{XDG_CONFIG}/opencode"
_VOICES: dict[str, Voice] = {"user": "person", "assistant": "agent"}
_REJECTION = "The user rejected permission to use this specific tool call with the following feedback: "
_HOUSEKEEPING = (
    *("step-start", "step-finish", "reasoning", "patch", "snapshot", "file", "agent", "subtask"),
    *("compaction", "retry"),
)


class OpencodeDialect(Dialect):
    moments = {
        "event:session.created": "start",
        "event:session.compacted": "compacted",
        "chat.message": "prompt",
        "event:session.idle": "stop",
        "event:session.deleted": "end",
    }
    before_tool = ("tool.execute.before",)
    after_tool = ("tool.execute.after",)
    heard = ("chat.message", "tool.execute.after")
    command_tools = ("bash",)
    read_tools = ("read",)
    edit_tools = ("edit", "multiedit", "write", "apply_patch")
    web_tools = ("webfetch", "websearch")
    sends_back = False  # it tells of a stop only once the turn is over
    unused = ("load", "experimental.session.compacting", "event:file.edited", "event:message.part.updated")
    prompt_fields = {"output.parts": list}
    result_fields = {"output.output": str}
    folder_argument = "workdir"
    memory_prefix = "pmb_"
    probed = "chat.message"

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        super().__init__(author, payload)
        # Its tool is named `bash` whatever runs it. Git Bash sets the variable, and is then used.
        self.windows_shell = None if os.environ.get("SHELL") else "powershell"

    def conversation(self) -> str:
        return self.text("root_session") or self._session()

    def turn(self) -> str:
        return "" if self.subagent() else self.text("output.message.id")

    def subagent(self) -> str:
        return self._session() if self.text("root_session") else ""

    def _session(self) -> str:
        return self.text("input.sessionID", "event.properties.sessionID")

    def losses(self, kind: EventKind) -> dict[str, Any]:
        """A message's id begins with its time in 4096ths of a millisecond, cut to twelve hex digits."""
        if not (first_lost := self.text("reverted")):
            return {}
        now = self.get("output.message.time.created")
        ticks = re.match(r"msg_([0-9a-f]{12})", first_lost)
        since = now - (now - int(ticks[1], 16) // 4096) % 2**36 if ticks else 0
        return {"rewound_to": [since / 1000, now / 1000]}

    def occasion(self, kind: EventKind) -> str:
        # Some providers number their tool calls anew in each reply, so the plugin gives each an id.
        return self.text("event.id", "output.message.id", "call", "input.callID") or super().occasion(kind)

    def prompt(self) -> str:
        parts = map(as_object, self.get("output.parts") or ())
        return _unquoted(
            "\n".join(part["text"] for part in parts if part.get("text") and not part.get("synthetic"))
        )

    def speaker(self, prompt: str) -> Speaker | None:
        """Its own messages, such as a background task's result, have only synthetic parts."""
        return None if prompt else "agent"

    def tool(self) -> str:
        return self.text("input.tool")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("input.args") or self.get("output.args"))

    def command(self) -> dict[str, Any]:
        exit_code = self.get("output.metadata.exit")  # null after a timeout or an abort
        output = end_of_file(self.text("output.metadata.outputPath")) or self.text("output.output")
        return self.ran(exit_code, output, finished=exit_code is not None)


class OpencodeTranscripts(TranscriptReader):
    """One SQLite file, with the conversations of every project."""

    folder, patterns = "${XDG_DATA_HOME:-~/.local/share}/opencode", ("opencode*.db",)
    is_one_file = True

    def conversations_in(self, file: TranscriptFile) -> list[tuple[str, str | None]]:
        if not {"session", "message", "part"} <= file.tables():
            return []
        # A session with a parent is a subagent's.
        return file.select("SELECT id, directory FROM session WHERE parent_id IS NULL ORDER BY id DESC")

    def read(self, file: TranscriptFile, dialogue: Dialogue) -> int:
        from pmb_lsp.agents.acts import take_opencode

        def take_act(row: tuple[int, str, str]) -> None:
            if (piece := json.loads(row[2]))["type"] == "tool":
                dialogue.acts.cwd = row[1]
                take_opencode(dialogue.acts, piece, row[0] / 1000)

        with_subagents = (
            "SELECT part.time_created, directory, part.data FROM session JOIN part ON session_id = session.id"
            " WHERE ? IN (session.id, parent_id) ORDER BY part.time_created, part.id"
        )
        file.feed_rows(take_act, with_subagents, dialogue.conversation)
        sql = (
            "SELECT part.id, part.time_created, message.data, part.data"
            " FROM part JOIN message ON message.id = message_id"
            " WHERE part.session_id = ? ORDER BY part.time_created, part.id"
        )
        return file.feed_rows(lambda row: self._take(dialogue, row), sql, dialogue.conversation)

    def stamp(self, file: TranscriptFile, conversation: str) -> str:
        sql = "SELECT count(*), max(time_updated) FROM part WHERE session_id = ?"
        return str(file.select(sql, conversation)[0])

    def _take(self, dialogue: Dialogue, row: tuple[str, int, str, str]) -> None:
        key, at, message, piece = row[0], row[1] / 1000, json.loads(row[2]), json.loads(row[3])
        if piece["type"] in _HOUSEKEEPING or piece.get("synthetic") or message.get("summary") is True:
            return
        if piece["type"] == "tool":
            dialogue.call(key, at, piece["tool"], piece["state"].get("input"))
            dialogue.overhear(piece["state"].get("output"))
            if (error := str(piece["state"].get("error"))).startswith(_REJECTION):
                dialogue.say(f"{key}-note", "person", at, error.removeprefix(_REJECTION))
        elif piece["type"] != "text":
            raise LookupError(piece["type"])  # counted as skipped
        elif "time" not in piece or "end" in piece["time"]:  # else it is still being written
            dialogue.say(key, _VOICES[message["role"]], at, _unquoted(piece["text"]))
            if message["role"] == "user":
                dialogue.acts.prompt(key, at)


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around a prompt, and escapes those inside it."""
    inside = prompt[1:-1]
    is_quoted = prompt == f'"{inside}"' and '"' not in inside.replace('\\"', "")
    return inside.replace('\\"', '"') if is_quoted else prompt


class Opencode(Agent):
    title = "opencode"
    shell_variables = ("OPENCODE",)
    commit_address = r"noreply@opencode\.ai"
    rules_files = [("AGENTS.md", "CLAUDE.md")]
    dialect = OpencodeDialect
    transcripts = OpencodeTranscripts()
    windows_shells = [("cmd",)]  # in which our plugin starts the launcher
    programs = ("opencode",)
    folders = (_HOME,)

    def loading(self, root: Path) -> Loading:
        from glob import iglob

        from pmb_lsp.agents.loading import Loading
        from pmb_lsp.agents.wiring.cautions import Layers

        layers = Layers(root / "opencode.json", root / "opencode.jsonc")
        # A search of the whole tree would keep a hook waiting.
        globs = (glob for each in layers.each("instructions") for glob in each.texts if "**" not in glob)
        listed = (root / path for glob in globs for path in sorted(iglob(glob, root_dir=root)))
        return Loading(
            self.rules_files,
            fallbacks=("CLAUDE.md",),
            other_files=(user_path(_HOME) / "AGENTS.md", *listed),
            walks_up=True,
            walks_down=True,
            loads_on=("read",),
            reloads_on=("prompt",),
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ATTEMPTS, ConfigFile, OwnFile, Server

        def entry(how: Invocation) -> Entry:
            # Its own limit, 5 s, is too short for an engine's first start on a busy machine.
            return given(
                type="local", command=[how.program, "mcp"], environment=how.environment, timeout=30_000
            )

        def plugin(how: Invocation) -> str:
            """opencode has no hook commands, so a plugin runs ours."""
            with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as template:
                return template.read().replace("__COMMAND__", json.dumps([how.program, "hook", self.name]))

        server = Server("mcp", entry, schema="https://opencode.ai/config.json")
        additions = {
            "message.removed": "message.removed",
            ATTEMPTS: "REFUSABLE_TOOLS",
            "the start on Windows": "IS_BATCH_FILE",
        }
        hooks = OwnFile("hooks", plugin, additions)
        settings = f"{_HOME}/opencode.json" if user else "opencode.json"
        return [
            ConfigFile(server, settings, before=(f"{settings}c",)),
            ConfigFile(hooks, f"{_HOME if user else '.opencode'}/plugins/pmb-lsp.js"),
        ]
