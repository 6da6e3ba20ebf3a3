"""Prepares another store's records for this one: in its authors, ids and wordings, and in short chunks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pmb_lsp.domain.author import PERSON, teammate
from pmb_lsp.exchange.records import Record, Sections

_GONE = "[deleted]"
_MIN_QUOTED_LENGTH = 12  # a shorter text would be found in output that has nothing to do with it
_WHO = ("author", "revised_by", "speaker", "actor")
_CHUNK_ROWS = 25  # few enough to hold the engine's lock only briefly


def credit_to_teammate(sections: Sections, name: str) -> tuple[Sections, list[str]]:
    """Gives `person` their name, and leaves out their user-wide memories, whose ids it also returns."""
    private = {each["id"] for each in sections.get("memories", ()) if each["scope"] == "user"}
    author = teammate(name)

    def is_private(record: object) -> bool:
        fields = record if isinstance(record, dict) else {}
        return fields.get("scope") == "user" or fields.get("memory_id") in private

    def renamed(value: Any, key: str = "") -> Any:
        if isinstance(value, dict) and key != "details":
            return {inner: renamed(each, inner) for inner, each in value.items()}
        if key == "details" and "checkout" in value:  # none of theirs is where my work stopped
            return value | {"checkout": author}
        if isinstance(value, list):
            # A memory that is the project's now keeps its whole history.
            return [renamed(each) for each in value if key == "earlier" or not is_private(each)]
        return author if key in _WHO and value == PERSON else value

    return renamed(sections), sorted(private)


class Translation:
    """A memory may be known here by another id or wording, or have been deleted."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._wordings: dict[str, dict[int, int]] = {}
        self._diverged: set[str] = set()
        self._deleted: dict[str, set[str]] = {}

    def note(self, memory: Record, id_here: str, wordings: dict[int, int], outcome: str) -> None:
        name = memory["id"]
        if id_here != name:
            self._ids[name] = id_here
        if wordings:
            self._wordings[name] = wordings
        if id_here != name or outcome not in ("added", "updated", "unchanged"):
            self._diverged.add(name)
        if outcome == "deleted":
            texts = (each["content"] for each in (*memory["earlier"], memory))
            self._deleted[name] = {text for text in texts if len(text) >= _MIN_QUOTED_LENGTH}

    def memory(self, record: Record) -> Record:
        if survivor := self._ids.get(record["details"].get("merged_into")):
            record = record | {"details": record["details"] | {"merged_into": survivor}}
        return record | {"parent_id": self._ids.get(record["parent_id"], record["parent_id"])}

    def section(self, name: str, records: list[Record]) -> Iterator[Record]:
        is_plain = not (self._diverged or self._wordings)
        for record in records:
            if name == "proposals" and record["memory_id"] in self._diverged:
                continue
            translated = record if is_plain else self._translated(record)
            if messages := translated.get("messages"):
                yield from (translated | {"messages": some} for some in chunks(messages))
            else:
                yield translated

    def _translated(self, value: Any) -> Any:
        if isinstance(value, str):
            for text in (text for texts in self._deleted.values() for text in texts if text in value):
                value = value.replace(text, _GONE)
        if isinstance(value, list):
            return [self._translated(each) for each in value]
        if not isinstance(value, dict):
            return value
        record = {name: self._translated(inner) for name, inner in value.items()}
        if name := record.get("memory_id"):
            record["memory_id"] = self._ids.get(name, name)
            if "wording" in record:
                record["wording"] = self._wordings.get(name, {}).get(record["wording"], record["wording"])
            for mark in record.get("marks", ()) if name in self._deleted else ():
                mark["note"] = None
        return record


def memory_chunks(memories: list[Record], *, is_one_store: bool) -> Iterator[tuple[list[Record], list[str]]]:
    """With each, the ids that share a text with it: one store's memories are not each other's duplicates.

    Main facts come before their subfacts, a live text before a forgotten copy that would keep it out, and a
    keyed fact's past before its live value.
    """
    sharing = defaultdict(list)
    for memory in memories if is_one_store else ():
        for key in _keys(memory):
            sharing[key].append(memory["id"])

    def stage(memory: Record) -> tuple[bool, bool]:
        is_live, is_keyed = memory["state"] == "live", memory["kind"] == "keyed_fact"
        return memory["parent_id"] is not None, is_live if is_keyed else not is_live

    for _, group in groupby(sorted(memories, key=lambda each: (stage(each), each["timestamp"])), stage):
        for chunk in chunks(group):
            keys = {key for memory in chunk for key in _keys(memory)}
            yield chunk, [each for key in keys if len(sharing[key]) > 1 for each in sharing[key]]


def chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, weight = [], 0
    for record in records:
        chunk.append(record)
        if (weight := weight + _weight(record)) >= _CHUNK_ROWS:
            yield chunk
            chunk, weight = [], 0
    if chunk:
        yield chunk


def _keys(memory: Record) -> set[str]:
    if memory["kind"] == "keyed_fact":
        texts = [f"{memory['details']['subject']}::{memory['details']['attribute']}"]
    else:
        texts = [each["content"] for each in (*memory["earlier"], memory)]
    return {" ".join(text.split()).casefold() for text in texts}


def _weight(record: Record) -> int:
    inner = (each for value in record.values() if isinstance(value, list) for each in value)
    length = len(record.get("content") or record.get("text") or "")
    return 1 + length // 500 + sum(_weight(each) for each in inner if isinstance(each, dict))
