"""Timing things side by side, so that their ratio holds on a busy machine."""

import statistics
import time
from collections.abc import Callable

TABLE_HEAD = "| What | ms | Against | ms | Ratio |\n|---|--:|---|--:|--:|"
_WARM_UP_SHARE = 0.1


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def samples(rounds: int, *actions: Callable[[], object]) -> list[list[float]]:
    """Each action's times in milliseconds. They take turns, and the first rounds are dropped."""
    warm_up = int(rounds * _WARM_UP_SHARE)
    table = [[milliseconds(action) for action in actions] for _ in range(warm_up + rounds)]
    return [list(column) for column in zip(*table[warm_up:], strict=True)]


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    return [statistics.median(times) for times in samples(rounds, *actions)]


def row(what: str, time: float, floor: str, floor_time: float) -> None:
    ours, theirs = (f"{each:,.2f}" if each < 100 else f"{each:,.0f}" for each in (time, floor_time))
    print(f"| {what} | {ours} | {floor} | {theirs} | {time / floor_time:.1f} |", flush=True)
