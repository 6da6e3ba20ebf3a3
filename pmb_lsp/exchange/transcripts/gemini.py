"""Gemini CLI keeps JSON lines, and writes a message again as it grows. Older versions kept one object."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.wrappers import own_words
from pmb_lsp.exchange.json_files import feed, head
from pmb_lsp.exchange.records import AGENT, TOOL, Format, ImportBatch, Part, Record
from pmb_lsp.exchange.transcripts.dialogue import Dialogue, text_of
from pmb_lsp.workspace.files import read_source

_HOUSEKEEPING = ("info", "warning", "error")


def _usual_files(homes: Mapping[str, str]) -> Iterable[Path]:
    return Path(homes.get("GEMINI_CLI_HOME") or homes["HOME"]).glob(".gemini/tmp/*/chats/session-*.json*")


def _parts_of(path: Path) -> list[Part]:
    first = next((each for each in head(path) if "projectHash" in each or each.get("type") == "gemini"), None)
    if first is None or first.get("kind") == "subagent":
        return []
    return [Part(path, folder=(read_source(path.parent.parent / ".project_root") or "").strip() or None)]


def _read(part: Part) -> ImportBatch:
    dialogue = Dialogue(FORMAT.name, part.path.stem)
    return dialogue.batch(feed(part.path, partial(_take, dialogue, _typed(part.path))))


def _typed(transcript: Path) -> dict[str, set[str]]:
    """By conversation. Gemini CLI logs what is typed at its prompt, and nothing in a headless run."""
    log, typed = transcript.parent.parent / "logs.json", dict[str, set[str]]()
    if log.is_file():
        feed(log, lambda entry: typed.setdefault(entry["sessionId"], set()).add(own_words(entry["message"])))
    return typed


def _take(dialogue: Dialogue, typed: dict[str, set[str]], record: Record) -> None:
    if "sessionId" in record:
        dialogue.conversation = str(record["sessionId"])
        for message in record.get("messages", ()):
            _take(dialogue, typed, message)
    elif {"$set", "$rewindTo"} & record.keys() or record["type"] in _HOUSEKEEPING:
        return
    elif record["type"] == "user":
        _take_prompt(dialogue, typed, record)
    elif record["type"] == "gemini":
        at = record.get("timestamp")
        dialogue.say(record["id"], AGENT, at, text_of(record.get("content")))
        for call in record.get("toolCalls", ()):
            dialogue.call(call.get("id"), at, call["name"], call.get("args"))
            dialogue.overhear(call.get("result"))
    else:
        raise LookupError(record["type"])  # counted as skipped


def _take_prompt(dialogue: Dialogue, typed: dict[str, set[str]], record: Record) -> None:
    """A hook's reason to go on, and Gemini's own nudges, are filed as prompts."""
    sent, shown = text_of(record.get("content")), text_of(record.get("displayContent"))
    # A typed prompt that was added to also has the form in which it was shown.
    if not shown and "\n<hook_context>" in sent:
        return
    words = own_words(shown or sent)
    is_typed = dialogue.conversation not in typed or any(words in each for each in typed.values())
    dialogue.say(record["id"], PERSON if is_typed else TOOL, record.get("timestamp"), words)


FORMAT = Format(name="gemini-cli", parts_of=_parts_of, read=_read, usual_files=_usual_files)
