"""Cuts an export into chunks, each of which holds the engine's lock briefly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from pmb_lsp.exchange.records import Record

_WEIGHT = 100  # rows to write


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
        if (weight := weight + _weight(record)) >= _WEIGHT:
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
