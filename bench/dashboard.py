"""What each page of the dashboard costs at 100,000 memories, against 1,000. Each request follows a write."""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from bench.corpus import LESSONS_PER_MODULE, MODULES, sentences, stock
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from pmb_lsp.domain.times import DAY
from tests.editors.dashboard.scene import converse
from tests.editors.dashboard.served import Served, api_of
from tests.support.machine import Machine

SMALL, LARGE = 1_000, 10_000 if os.environ.get("BENCH_QUICK") else 100_000
ROUNDS = 20
_BATCH = 500
_CONVERSATIONS = 30
_PAGES = {
    "Overview": "",
    "Lessons": "lessons",
    "Review": "review",
    "Map": "map",
    "Map, around a file": "map?focus=module_7.py",
    "Timeline": "timeline",
    "Duplicates": "duplicates",
    "Recall": "recall?q=retry+the+refund+when+the+webhook+times+out",
    "Performance": "performance",
    "Settings": "settings",
}


def notes() -> Iterator[dict[str, str]]:
    """A year of them, each naming code. One in ten is a lesson."""
    chance = random.Random(0)
    for text in sentences(seed=4):
        yield {
            "type": chance.choices(["lesson", "decision", "fact", "activity"], [1, 1, 4, 4])[0],
            "content": f"{text}, in step_{chance.randrange(60)} of module_{chance.randrange(MODULES)}.py",
            "timestamp": datetime.fromtimestamp(time.time() - chance.uniform(0, 365) * DAY, UTC).isoformat(),
        }


class Store:
    """An agent wrote all of it, so all but its activity awaits review."""

    def __init__(self, machine: Machine, size: int) -> None:
        project = machine.project(f"holding-{size}")
        self._agent, self._notes = api_of(project, "agent:claude-code"), notes()
        anchored = stock(project, MODULES * LESSONS_PER_MODULE)
        items = [*anchored, *islice(self._notes, size - len(anchored))]
        for start in range(0, size, _BATCH):
            assert self._agent.memories.record(items=items[start : start + _BATCH])["ok"]
        for number, lesson in enumerate(anchored[:_CONVERSATIONS]):
            converse(project, self._agent, lesson["content"], passed=number % 2 == 0)
        project.ask("warmup")  # lessons that name code are given anchors meanwhile
        self.served = Served(project)
        self.first_page = milliseconds(lambda: self.served.page(""))

    def write(self) -> None:
        self._agent.memories.record(items=[{"type": "fact", "content": next(self._notes)["content"]}])


def compare(title: str, path: str, small: Store, large: Store) -> None:
    _, floor, _, ours = medians(
        ROUNDS, small.write, lambda: small.served.page(path), large.write, lambda: large.served.page(path)
    )
    row(f"{title}, at {LARGE:,}", ours, f"At {SMALL:,}", floor)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            small, large = Store(machine, SMALL), Store(machine, LARGE)
            print(TABLE_HEAD)
            for title, path in _PAGES.items():
                compare(title, path, small, large)
            row(f"An engine's first page, at {LARGE:,}", large.first_page, f"At {SMALL:,}", small.first_page)
        finally:
            machine.close()


if __name__ == "__main__":
    main()
