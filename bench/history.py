"""Importing and searching 100,000 messages."""

import tempfile
from itertools import islice
from pathlib import Path

from bench.corpus import sentences
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from tests.support.machine import Machine, Project
from tests.support.transcripts import converse

MESSAGES_EACH = 200
ROUNDS = 40


def stock(project: Project, conversations: int) -> tuple[float, float]:
    """The times of the first import and of the second."""
    said, home = sentences(seed=1), Path(project.machine.env["HOME"])
    for number in range(conversations):
        messages = (" ".join(islice(said, 3)).replace("Always", "Did you") for _ in range(MESSAGES_EACH))
        converse(home, project.root, f"{project.root.name}{number}", *messages)
    project.ask("status")
    return milliseconds(lambda: project.ask("import")), milliseconds(lambda: project.ask("import"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            small, large = machine.project("small"), machine.project("large")
            stock(small, 5)
            first, second = stock(large, 500)
            print(TABLE_HEAD)
            row("First import of 100,000 messages", first, "The second", second)
            many, few, query = large.agent(), small.agent(), sentences(seed=2)
            times = medians(
                ROUNDS,
                lambda: many.call("search_history", query=next(query)),
                lambda: few.call("search_history", query=next(query)),
            )
            row("`search_history`, 100,000 messages", times[0], "1,000 messages", times[1])
        finally:
            machine.close()


if __name__ == "__main__":
    main()
