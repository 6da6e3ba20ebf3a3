"""Gemini CLI keeps JSON lines, and writes a message again as it grows. Older versions kept one object."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.exchange.json_files import feed, head
from pmb_lsp.exchange.reading import AGENT, Format, Part, Reading, Record
from pmb_lsp.exchange.transcripts.dialogue import Dialogue, text_of
from pmb_lsp.workspace.files import read_source

_SPEAKERS = {"user": PERSON, "gemini": AGENT}
_HOUSEKEEPING = ("info", "warning", "error")


def _usual_files(homes: Mapping[str, str]) -> Iterable[Path]:
    return Path(homes.get("GEMINI_CLI_HOME") or homes["HOME"]).glob(".gemini/tmp/*/chats/session-*.json*")


def _parts_of(path: Path) -> list[Part]:
    first = next((each for each in head(path) if "projectHash" in each or each.get("type") == "gemini"), None)
    if first is None or first.get("kind") == "subagent":
        return []
    return [Part(path, folder=(read_source(path.parent.parent / ".project_root") or "").strip() or None)]


def _read(part: Part) -> Reading:
    dialogue = Dialogue(FORMAT.name, part.path.stem)
    return dialogue.reading(feed(part.path, partial(_take, dialogue)))


def _take(dialogue: Dialogue, record: Record) -> None:
    if "sessionId" in record:
        dialogue.conversation = str(record["sessionId"])
        for message in record.get("messages", ()):
            _take(dialogue, message)
    elif not ({"$set", "$rewindTo"} & record.keys() or record["type"] in _HOUSEKEEPING):
        at = record.get("timestamp")
        dialogue.say(record["id"], _SPEAKERS[record["type"]], at, text_of(record.get("content")))
        for call in record.get("toolCalls", ()):
            dialogue.call(call.get("id"), at, call["name"], call.get("args"))


FORMAT = Format(name="gemini-cli", parts_of=_parts_of, read=_read, usual_files=_usual_files)
