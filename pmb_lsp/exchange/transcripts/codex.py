"""Codex keeps a file of JSON lines for each conversation. Its events hold what was said, once."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.exchange.json_files import feed, head
from pmb_lsp.exchange.records import AGENT, TOOL, Format, ImportBatch, Part, Record
from pmb_lsp.exchange.transcripts.dialogue import Dialogue, text_of

_HOUSEKEEPING = (
    *("session_meta", "response_item", "turn_context", "compacted", "token_usage_record", "world_state"),
)


def _usual_files(homes: Mapping[str, str]) -> Iterable[Path]:
    home = Path(homes.get("CODEX_HOME") or Path(homes["HOME"], ".codex"))
    return chain(home.glob("sessions/**/*.jsonl"), home.glob("archived_sessions/**/*.jsonl"))


def _header(path: Path) -> Record | None:
    """Empty if it is torn, and only the events show whose file this is."""
    for record in head(path):
        if record.get("type") in ("session_meta", "event_msg") and isinstance(record.get("payload"), dict):
            return record["payload"] if record["type"] == "session_meta" else {}
    return None


def _parts_of(path: Path) -> list[Part]:
    header = _header(path)
    # A subagent's prompts are another agent's words.
    if header is None or "subagent" in str(header.get("source")):
        return []
    return [Part(path, folder=header.get("cwd"))]


def _read(part: Part) -> ImportBatch:
    header = _header(part.path) or {}
    conversation = str(header.get("id", part.path.stem))
    # Another agent prompts Codex when it runs as an MCP server, and a timer prompts an automation.
    is_typed = header.get("source") != "mcp" and header.get("thread_source") in (None, "user")
    dialogue, older = Dialogue(FORMAT.name, conversation), Dialogue(FORMAT.name, conversation)
    skipped = feed(part.path, partial(_take, dialogue, older, PERSON if is_typed else TOOL))
    return (dialogue if dialogue.conversations() else older).batch(skipped)


def _take(dialogue: Dialogue, older: Dialogue, prompter: str, record: Record) -> None:
    if record["type"] in _HOUSEKEEPING:
        return
    if record["type"] != "event_msg":
        raise LookupError(record["type"])  # counted as skipped
    event, at = record["payload"], record.get("timestamp")
    if event["type"] in ("user_message", "agent_message"):
        older.say(None, prompter if event["type"] == "user_message" else AGENT, at, event["message"])
    elif event["type"] == "item_completed":
        _take_item(dialogue, prompter, event["item"], at)


def _take_item(dialogue: Dialogue, prompter: str, item: Record, at: object) -> None:
    key = item.get("id")
    if item["type"] in ("UserMessage", "AgentMessage"):
        dialogue.say(key, prompter if item["type"] == "UserMessage" else AGENT, at, text_of(item["content"]))
    elif item["type"] == "CommandExecution":
        words = item["command"]
        dialogue.call(key, at, "shell", {"command": words if isinstance(words, str) else words[-1]})
        dialogue.overhear(item.get("aggregated_output"))
    elif item["type"] == "FileChange":
        dialogue.call(key, at, "apply_patch", {"path": " ".join(item["changes"])})
    elif item["type"] == "McpToolCall":
        dialogue.call(key, at, item["tool"], item.get("arguments"))
        dialogue.overhear(item.get("result"))


FORMAT = Format(name="codex", parts_of=_parts_of, read=_read, usual_files=_usual_files)
