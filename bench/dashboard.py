"""What each page of the dashboard costs at 100,000 memories, against 1,000. Each request follows a write."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.large_store import AUTHOR, LARGE, SMALL, notes, project_holding
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from tests.editors.dashboard.served import Served, api_of
from tests.support.machine import Machine, Project

ROUNDS = 20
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


class Store:
    def __init__(self, project: Project) -> None:
        self._agent, self._notes = api_of(project, AUTHOR), notes(seed=5)
        self.api, self.served = api_of(project), Served(project)
        self.first_page = milliseconds(lambda: self.served.page(""))

    def write(self) -> None:
        self._agent.memories.record(items=[{"type": "fact", "content": next(self._notes).content}])


def compare(title: str, ask: Callable[[Store], object], small: Store, large: Store) -> None:
    _, floor, _, ours = medians(ROUNDS, small.write, lambda: ask(small), large.write, lambda: ask(large))
    row(f"{title}, at {LARGE:,}", ours, f"At {SMALL:,}", floor)


def measure(small: Store, large: Store) -> None:
    print(TABLE_HEAD)
    row(f"An engine's first page, at {LARGE:,}", large.first_page, f"At {SMALL:,}", small.first_page)
    for title, path in _PAGES.items():
        compare(title, lambda store, path=path: store.served.page(path), small, large)
    compare("`status`", lambda store: store.api.admin.status(), small, large)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            measure(*(Store(project_holding(machine, size)) for size in (SMALL, LARGE)))
        finally:
            machine.close()


if __name__ == "__main__":
    main()
