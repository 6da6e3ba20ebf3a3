"""A project with a year of memories, written straight into its store.

Encoding 100,000 texts would take a quarter of an hour, so each memory gets a random vector, which costs the
same to store, load and search.
"""

import os
import random
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from bench.corpus import LESSONS_PER_MODULE, MODULES, sentences, stock
from bench.systems import MODEL
from pmb_lsp.domain.memory import Draft, Kind
from pmb_lsp.domain.times import DAY
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.vectors.table import VectorTable
from tests.editors.dashboard.scene import converse
from tests.editors.dashboard.served import api_of
from tests.support.machine import Machine, Project

SMALL, LARGE = 1_000, 10_000 if os.environ.get("BENCH_QUICK") else 100_000
AUTHOR = "agent:claude-code"
_CONVERSATIONS = 30
_DIMENSIONS = 384
_KINDS: list[Kind] = ["lesson", "decision", "fact", "activity"]


def notes(seed: int) -> Iterator[Draft]:
    """Each names code. One in ten is a lesson."""
    chance = random.Random(seed)
    for text in sentences(seed):
        yield Draft(
            kind=chance.choices(_KINDS, [1, 1, 4, 4])[0],
            content=f"{text}, in step_{chance.randrange(60)} of module_{chance.randrange(MODULES)}.py",
            occurred_at=time.time() - chance.uniform(0, 365) * DAY,
        )


def project_holding(machine: Machine, size: int) -> Project:
    """An agent wrote all of it, so all but its activity awaits review."""
    project = machine.project(f"holding-{size}")
    agent, anchored = api_of(project, AUTHOR), stock(project, MODULES * LESSONS_PER_MODULE)
    project.git("add", ".")
    project.git("commit", "-qm", "Add the modules")
    assert agent.memories.record(items=anchored)["ok"]
    for number, lesson in enumerate(anchored[:_CONVERSATIONS]):
        converse(project, agent, lesson["content"], passed=number % 2 == 0)
    store = project.store
    project.ask("stop")
    with closing(Database(store / "memory.sqlite")) as database, database.transaction():
        table = MemoryTable(database)
        ids = [table.add(each, AUTHOR).id for each in islice(notes(seed=4), size - len(anchored))]
        database.execute("DELETE FROM unchecked")
    vectors = np.random.default_rng(0).normal(size=(len(ids), 1, _DIMENSIONS)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    VectorTable(store / "vectors", MODEL.key).save({f"{k}:1": v for k, v in zip(ids, vectors, strict=True)})
    project.ask("warmup")  # lessons that name code are given anchors meanwhile
    return project
