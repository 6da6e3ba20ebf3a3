"""opencode keeps the conversations of every project in one SQLite file."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.exchange.json_files import is_taken
from pmb_lsp.exchange.records import AGENT, Format, ImportBatch, Part
from pmb_lsp.exchange.transcripts.dialogue import Dialogue
from pmb_lsp.store import foreign

_SPEAKERS = {"user": PERSON, "assistant": AGENT}
_HOUSEKEEPING = (
    *("step-start", "step-finish", "reasoning", "patch", "snapshot", "file", "agent", "subtask"),
    *("compaction", "retry"),
)


def _usual_files(homes: Mapping[str, str]) -> Iterable[Path]:
    data = Path(homes.get("XDG_DATA_HOME") or Path(homes["HOME"], ".local", "share"))
    return data.glob("opencode/opencode*.db")


def _parts_of(path: Path) -> list[Part]:
    if not {"session", "message", "part"} <= foreign.table_names(path):
        return []
    return [Part(path, session, folder) for session, folder in foreign.opencode_sessions(path)]


def _read(part: Part) -> ImportBatch:
    dialogue = Dialogue(FORMAT.name, part.name)
    rows = foreign.opencode_parts(part.path, part.name)
    return dialogue.batch(sum(not is_taken(partial(_take, dialogue), row) for row in rows))


def _take(dialogue: Dialogue, row: tuple[str, int, str, str]) -> None:
    key, at, message, piece = row[0], row[1] / 1000, json.loads(row[2]), json.loads(row[3])
    if piece["type"] in _HOUSEKEEPING or piece.get("synthetic") or message.get("summary") is True:
        return
    if piece["type"] == "tool":
        dialogue.call(key, at, piece["tool"], piece["state"].get("input"))
        dialogue.overhear(piece["state"].get("output"))
    elif piece["type"] != "text":
        raise LookupError(piece["type"])  # counted as skipped
    elif "time" not in piece or "end" in piece["time"]:  # else it is still being written
        dialogue.say(key, _SPEAKERS[message["role"]], at, _unquoted(piece["text"]))


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes around a prompt."""
    inner = text[1:-1]
    is_quoted = text == f'"{inner}"' and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else text


FORMAT = Format(
    name="opencode",
    parts_of=_parts_of,
    read=_read,
    usual_files=_usual_files,
    stamp=lambda part: foreign.opencode_stamp(part.path, part.name),
)
