"""Latency, memory and disk as the store grows, for one client and for eight that read and write at once.

Encoding 100,000 texts would take a quarter of an hour, so only the first thousand are encoded. Each other
memory gets one of their vectors with noise added, which costs the same to store, load and search. Those
are not checked for duplicates, which would take as long again.
"""

import os
import sqlite3
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np

from bench.corpus import sentences
from bench.cost import MEMORIES, memories
from bench.datasets import QUICK
from bench.plots import save_figures
from bench.systems import MODEL, Ours, resident_mib
from bench.timing import milliseconds, samples
from pmb_lsp.vectors.table import VectorTable
from tests.support.machine import MODEL_CACHE

SIZES = (1_000, 10_000) if QUICK else (1_000, 10_000, 100_000)
CLIENTS, CALLS, WRITE_EVERY = 8, 60, 4
ROUNDS = 200
_BATCH = 500
_NOISE = 0.02


def set_queue(system: Ours, count: int) -> None:
    """Leave just so many memories for the duplicate check."""
    with closing(sqlite3.connect(system.project.store / "memory.sqlite", timeout=60)) as database, database:
        database.execute("DELETE FROM unchecked")
        database.execute("INSERT INTO unchecked SELECT sequence, memory_id FROM revisions LIMIT ?", [count])


def fill(system: Ours, size: int) -> None:
    items, project = memories(size), system.project
    system.fill(items[:MEMORIES])
    if size == MEMORIES:
        return
    project.ask("config", "set", "model.enabled", "false")
    folder, ids = project.store / "vectors", []
    for start in range(MEMORIES, size, _BATCH):
        ids += system.agent.call("record_batch", items=items[start : start + _BATCH])["ids"]
    system.stop()
    set_queue(system, 0)
    table, chance = VectorTable(folder, MODEL.key), np.random.default_rng(0)
    real = list(table.load().values())
    noisy = (real[n % len(real)] + chance.normal(0, _NOISE, real[0].shape) for n in range(len(ids)))
    table.save({f"{memory_id}:1": vector for memory_id, vector in zip(ids, noisy, strict=True)})
    system.start()  # with the model on again


def mixed_load(system: Ours) -> tuple[list[float], list[float]]:
    """The times of the reads and of the writes. No client pauses."""
    reads, writes = [], []

    def work(seed: int) -> None:
        text = sentences(100 + seed)
        for number in range(CALLS):
            if (number + seed) % WRITE_EVERY:
                reads.append(milliseconds(lambda: agents[seed].call("recall", query=next(text))))
            else:
                writes.append(milliseconds(lambda: agents[seed].record(next(text), "fact")))

    agents = [system.project.agent() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(work, range(CLIENTS)))
    for agent in agents:
        agent.close()
    return reads, writes


def main() -> None:
    os.environ.update(MODEL_CACHE)
    query, figures = sentences(seed=2), {}

    def note(what: str, value: float) -> None:
        figures.setdefault(what, []).append(value)

    with ExitStack() as stack:
        systems = [stack.enter_context(Ours.running()) for _ in SIZES]
        for system, size in zip(systems, SIZES, strict=True):
            fill(system, size)
            system.stop()
            note("Start to first answer, ms", milliseconds(lambda s=system: (s.start(), s.recall("job"))))
            system.settle()
        for times in samples(ROUNDS, *(lambda s=system: s.recall(next(query)) for system in systems)):
            note("One client, median ms", statistics.median(times))
        for system in systems:
            for what, times in zip(("read", "write"), mixed_load(system), strict=True):
                note(f"Eight clients, {what}, median ms", statistics.median(times))
                note(f"Eight clients, {what}, 95th percentile", statistics.quantiles(times, n=20)[-1])
            system.settle()
            note("Resident MiB", resident_mib(system))
            files = [file for file in system.project.store.rglob("*") if file.is_file()]
            note("Disk MiB", sum(file.stat().st_size for file in files) / 2**20)
            note("Files", len(files))

    save_figures("scale", {"sizes": SIZES, **figures})
    print(f"| Memories | {' | '.join(f'{size:,}' for size in SIZES)} | Growth |")
    print(f"|---|{'--:|' * (len(SIZES) + 1)}")
    for what, values in figures.items():
        cells = (f"{value:,.1f}" if value < 100 and what != "Files" else f"{value:,.0f}" for value in values)
        print(f"| {what} | {' | '.join(cells)} | {values[-1] / values[0]:.1f} |")


if __name__ == "__main__":
    main()
