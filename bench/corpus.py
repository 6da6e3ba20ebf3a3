"""A seeded project and memories for timing. Their words mean nothing."""

import random
from collections.abc import Iterator

from tests.support.machine import Project

MODULES = 40
FUNCTIONS_PER_MODULE = 60
LESSONS_PER_MODULE = 5

_VERBS = ("validate", "cache", "retry", "round", "encrypt", "batch", "lock", "log", "parse", "migrate")
_NOUNS = (
    "invoice",
    "customer",
    "webhook",
    "timestamp",
    "session",
    "refund",
    "upload",
    "token",
    "report",
    "queue",
)
_CAUSES = (
    "times out",
    "deadlocks",
    "loses precision",
    "leaks memory",
    "breaks the build",
    "returns stale rows",
)


def sentences(seed: int) -> Iterator[str]:
    chance = random.Random(seed)
    while True:
        first, second = chance.sample(_NOUNS, 2)
        yield (
            f"Always {chance.choice(_VERBS)} the {first} before you {chance.choice(_VERBS)} the {second}, "
            f"or job {chance.randrange(10**6)} {chance.choice(_CAUSES)}"
        )


def stock(project: Project, memories: int) -> list[dict[str, str]]:
    """Write the project's modules, and return batch items: lessons on their functions, then facts."""
    function = "def step_{}(value):\n    total = value + 1\n    return total\n\n\n"
    text, items = sentences(seed=1), []
    for module in range(MODULES):
        project.write(f"app/module_{module}.py", "".join(map(function.format, range(FUNCTIONS_PER_MODULE))))
        for number in range(LESSONS_PER_MODULE):
            anchor = f"app/module_{module}.py::step_{number * 10}"
            items.append({"type": "lesson", "content": next(text), "anchor": anchor})
    return items + [{"type": "fact", "content": next(text)} for _ in range(memories - len(items))]
