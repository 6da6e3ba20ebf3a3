"""Claude Code keeps a file of JSON lines for each conversation."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.exchange.json_files import feed, head
from pmb_lsp.exchange.records import AGENT, Format, ImportBatch, Part, Record
from pmb_lsp.exchange.transcripts.dialogue import Dialogue, text_of

_SPEAKERS = {"user": PERSON, "assistant": AGENT}
_HOUSEKEEPING = re.compile(
    r"attachment|system|summary|progress|mode|permission-mode|queue-operation|last-prompt|tools-used"
    r"|call-started|cost-state|atis-latch|api-request.*|file-history-.*|.*-title"
)
# Nobody's own words: a subagent's exchange, a hook's feedback, a summary.
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
# The reason that a person types when they reject a tool call comes back as its result.
_REJECTION = re.compile(
    r"The user doesn't want to proceed [^\n]* the user said:\s(?!The user )(.*?)(?:\n\nNote: The user's .*)?",
    re.DOTALL,
)


def _usual_files(homes: Mapping[str, str]) -> Iterable[Path]:
    return Path(homes.get("CLAUDE_CONFIG_DIR") or Path(homes["HOME"], ".claude")).glob("projects/*/*.jsonl")


def _parts_of(path: Path) -> list[Part]:
    spoken = (record for record in head(path) if record.get("type") in [*_SPEAKERS])
    first = next((record for record in spoken if isinstance(record.get("message"), dict)), None)
    return [Part(path, folder=first.get("cwd"))] if first else []


def _read(part: Part) -> ImportBatch:
    dialogue = Dialogue(FORMAT.name, part.path.stem)
    return dialogue.batch(feed(part.path, partial(_take, dialogue)))


def _take(dialogue: Dialogue, record: Record) -> None:
    if _HOUSEKEEPING.fullmatch(record["type"]) or any(map(record.get, _NOT_SAID)):
        return
    speaker, content = _SPEAKERS[record["type"]], record["message"]["content"]
    key, at = record.get("uuid"), record.get("timestamp")
    dialogue.conversation = str(record.get("sessionId", dialogue.conversation))
    if speaker == PERSON and _is_automatic(record):
        dialogue.overhear(content)
        return
    dialogue.say(key, speaker, at, text_of(content))
    for block in content if isinstance(content, list) else ():
        if block["type"] == "tool_use":
            dialogue.call(block.get("id"), at, block["name"], block.get("input"))
        elif block.get("is_error") and (reason := _REJECTION.fullmatch(text_of(block.get("content")))):
            dialogue.say(key, PERSON, at, reason[1])
        elif block["type"] == "tool_result":
            dialogue.overhear(block.get("content"))


def _is_automatic(record: Record) -> bool:
    """Notices, scheduled prompts and other agents' messages are filed as the user's."""
    return (
        (record.get("origin") or {}).get("kind", "human") != "human"
        or record.get("promptSource") == "system"
        or record.get("turnOrigin") == "scheduled"
    )


FORMAT = Format(name="claude-code", parts_of=_parts_of, read=_read, usual_files=_usual_files)
