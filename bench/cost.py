"""What `recall` and `prepare` cost at 1,000 memories, beside pmb-ai and plain BM25, all through MCP."""

import compileall
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from bench.corpus import sentences
from bench.datasets import QUICK
from bench.systems import MODEL, Ours, Peer, PlainBm25, System, cpu_seconds, resident_mib
from bench.timing import milliseconds, samples
from pmb_lsp.vectors.encoders import load_encoder
from tests.support.machine import MODEL_CACHE, REPOSITORY

MEMORIES, LESSONS = 1_000, 200
ROUNDS, STARTS = (40, 1) if QUICK else (200, 3)
# An agent thinks between calls. This also lets the peer's threads stop spinning before the next is timed.
_PAUSE_SECONDS = 0.05


def memories(count: int) -> list[dict[str, str]]:
    text = sentences(seed=1)
    return [{"type": "lesson" if n < LESSONS else "fact", "content": next(text)} for n in range(count)]


def cpu_per_recall(system: System, query: Iterator[str]) -> float:
    """Unlike the clock, it means the same on a busy machine."""
    before = cpu_seconds(system)
    for _ in range(ROUNDS):
        system.recall(next(query))
    return 1000 * (cpu_seconds(system) - before) / ROUNDS


def cold_start(system: System) -> float:
    system.stop()
    return milliseconds(lambda: (system.start(), system.await_meaning()))


def row(what: str, ours: float, peer: float | None, floor: float | None) -> None:
    cells = [what, f"{ours:,.1f}", f"{ours / floor:.2f}" if floor else "", "", ""]
    if peer:
        cells[3:] = f"{peer:,.1f}", f"{peer / ours:.1f}"
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    os.environ.update(MODEL_CACHE)
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installed package is
    query = sentences(seed=2)
    with ExitStack() as stack:
        rivals = [stack.enter_context(kind.running()) for kind in ([Ours] if QUICK else [Ours, Peer])]
        plain = stack.enter_context(PlainBm25.running())
        for system in (*rivals, plain):
            system.fill(memories(MEMORIES))
        encode = load_encoder(MODEL)

        def timed(*actions: object) -> list[list[float]]:
            paused = (step for action in actions for step in (partial(time.sleep, _PAUSE_SECONDS), action))
            return samples(ROUNDS, *paused)[1::2]

        *recalls, bm25, encodings = timed(
            *(lambda s=system: s.recall(next(query)) for system in (*rivals, plain)),
            lambda: encode(next(query)),
        )
        prepares = timed(
            *(lambda s=system: s.agent.call("prepare", message=next(query)) for system in rivals)
        )
        floor = statistics.median(encodings)

        def compare(what: str, figures: list[float], per: float | None = floor) -> None:
            row(what, figures[0], None if QUICK else figures[1], per)

        print("| What | pmb-lsp | In encodings | pmb-ai | Times better |\n|---|--:|--:|--:|--:|")
        compare("`recall`, median ms", [statistics.median(each) for each in recalls])
        compare("`recall`, 95th percentile", [statistics.quantiles(each, n=20)[-1] for each in recalls])
        compare("`prepare`, median ms", [statistics.median(each) for each in prepares])
        cpu = [cpu_per_recall(each, query) for each in rivals]
        compare("`recall`, CPU ms in all processes", cpu, None)
        compare("Resident MiB, all processes", [resident_mib(system) for system in rivals], None)
        starts = [statistics.median(cold_start(system) for _ in range(STARTS)) for system in rivals]
        compare("Start to first answer by meaning, ms", starts, None)
        print(f"\nOne bare encoding takes {floor:.1f} ms, and plain BM25 {statistics.median(bm25):.1f} ms.")


if __name__ == "__main__":
    main()
