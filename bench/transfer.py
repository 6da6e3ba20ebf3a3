"""Import and export at 10,000 and at 100,000 memories, with the model off."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ulid import ULID

from bench.corpus import sentences
from bench.timing import TABLE_HEAD, milliseconds, row
from pmb_lsp.exchange.archive.memories import new_record, revised
from tests.support.machine import Machine, Project

SIZES = (10_000, 100_000)
KINDS = ("lesson", "decision", "activity", *["fact"] * 7)
PER_CONVERSATION = 20


def an_export(size: int) -> dict[str, object]:
    """A tenth are lessons, each revised once, and every other one was shown in a turn."""
    text, start, memories, conversations = sentences(seed=1), time.time() - 60 * size, [], []
    for number in range(size):
        at, kind, name = start + 60 * number, KINDS[number % len(KINDS)], f"c{number // PER_CONVERSATION}"
        memory = new_record(str(ULID()), kind, next(text), "agent:bench", at, session=name)
        memories.append(revised(memory, "pin", at + 1, pinned=True) if kind == "lesson" else memory)
        if number % PER_CONVERSATION == 0:
            turn = {"actor": "agent:bench", "agent_turn": None, "started_at": at, "ended_at": at + 9}
            turn |= {"ending": "stop", "result": "pass", "doubt": None, "checks": []}
            shown = {"memory_id": memory["id"], "revision": 1, "wording": 1, "turn": 0, "channel": "prepare"}
            shown |= {"at": at, "until": None, "marks": []}
            conversations.append(
                {"id": name, "turns": [turn], "showings": [shown], "catches": [], "draws": []}
            )
    return {"format": "pmb-lsp", "version": 1, "memories": memories, "conversations": conversations}


@contextmanager
def waits_of_an_agent(project: Project) -> Iterator[list[float]]:
    """How long a trivial call takes meanwhile, which is how long the engine's lock is held."""
    agent, waits, done = project.agent(), [], threading.Event()

    def ask() -> None:
        while not done.wait(0.2):
            waits.append(milliseconds(lambda: agent.call("list_goals")))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def measure(folder: Path, size: int) -> dict[str, float]:
    machine = Machine(folder)
    try:
        project, file = machine.project(), folder / "memory.json"
        file.write_text(json.dumps(an_export(size)))
        vault = ("export", "--format", "markdown", "--out", folder / "vault")
        jobs = {
            "Import of JSON": ("import", file),
            "Export of JSON": ("export", "--out", file),
            "Export of a vault": vault,
            "Import of that vault": ("import", folder / "vault"),
        }
        times = {}
        with waits_of_an_agent(project) as waits:
            for name, job in jobs.items():
                times[name] = milliseconds(lambda job=job: project.ask(*job))
                print(f"{name}, {size:,}: {times[name] / 1000:.1f} s", file=sys.stderr)
        assert project.ask("status")["memories"] == size
        waits.sort()
        return times | {"An agent's call meanwhile, 99th percentile": waits[len(waits) * 99 // 100]}
    finally:
        machine.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder, str(size)), size) for size in SIZES)
    print(TABLE_HEAD)
    for name in large:
        row(f"{name}, {SIZES[1]:,} memories", large[name], f"{SIZES[0]:,}", small[name])


if __name__ == "__main__":
    main()
