"""`make bench`: whether the engine levels off over 10,000 turns, and what it costs when idle."""

import argparse
import itertools
import math
import os
import random
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from bench.corpus import sentences
from pmb_lsp.agents import dialect_for
from tests.support.editor import Editor
from tests.support.hooked import Hooked
from tests.support.jsonrpc import RpcProcess
from tests.support.machine import MODEL_CACHE, Machine, Project

SAMPLES = 10
LESSONS = 200
TURNS_OF_A_CONVERSATION = 20
CONVERSATIONS_OF_AN_EDITOR = 10
CONVERSATIONS_OF_A_WORKTREE = 10  # the last of so many is in a worktree, which is then removed
QUIET_SECONDS = 3
IDLE_SECONDS = 60
MONEY = "ledgerly/money.py"


class HookedInProcess(Hooked):
    """Does what the hook's process does, over a connection of its own for each event."""

    def send(self, payload: dict[str, object]) -> str:
        event = dialect_for("claude-code", payload).event(str(self.project.root))
        with self.project.channel("agent:claude-code") as channel:
            if injection := channel.call("lifecycle.observe", {"event": event}):
                channel.call("lifecycle.delivered", {"injection_id": injection["id"]})
        return injection["text"] if injection else ""


class Sample(NamedTuple):
    turns: int
    memories: int
    resident_mib: float
    threads: int
    open_files: int
    log_kib: float
    store_mib: float
    cpu_ms_a_turn: float


class Day:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.chance = random.Random(1)
        self.texts = sentences(seed=1)
        self.lessons = list(itertools.islice(self.texts, LESSONS))
        self.told = 0
        agent = project.agent()
        agent.call("record_batch", items=[{"type": "lesson", "content": text} for text in self.lessons])
        agent.close()
        project.remember("Never use float for money", f"{MONEY}::to_cents")
        self.engine = psutil.Process(project.ask("warmup")["pid"])
        self.editor = self._open_editor()

    def converse(self, number: int) -> None:
        place = self.project
        if number % CONVERSATIONS_OF_A_WORKTREE == CONVERSATIONS_OF_A_WORKTREE - 1:
            place = Project(place.machine, place.machine.folder / f"worktree-{number}")
            self.project.git("worktree", "add", "-q", "--detach", str(place.root))
        if number % CONVERSATIONS_OF_AN_EDITOR == 1:
            self._leave(self.editor)
            self.editor = self._open_editor()
        agent, talk = place.agent("claude-code"), HookedInProcess(place)
        talk.start()
        for turn in range(TURNS_OF_A_CONVERSATION):
            self.told += bool(talk.prompt(self.chance.choice(self.lessons) if turn % 2 else next(self.texts)))
            if turn % 5 == 0:
                talk.read(MONEY)
                self.editor.type(MONEY, f"# {number}.{turn}\n", (0, 0), (1, 0))
                assert self.editor.lenses(MONEY)
                self.editor.drain()
                agent.call("recall", query=next(self.texts))
                talk.edit("ledgerly/rates.py", "", f"def rate_{turn}():\n    return {number}\n\n\n")
                talk.tests(passed=self.chance.random() < 0.7)
            talk.stop()
        agent.record(next(self.texts), type="fact")
        (place.root / "ledgerly" / "rates.py").unlink()
        if self.chance.random() < 0.5:
            talk.event("SessionEnd")
        self._leave(agent)
        if place is not self.project:
            self.project.git("worktree", "remove", "--force", str(place.root))

    def sample(self, turns: int, ms_a_turn: float) -> Sample:
        """At rest, with one editor open."""
        status = self.project.ask("warmup")
        assert status["pid"] == self.engine.pid, "the engine was replaced"
        time.sleep(QUIET_SECONDS)
        store = Path(status["store"])
        return Sample(
            turns,
            status["memories"],
            self.engine.memory_info().rss / 2**20,
            self.engine.num_threads(),
            self.engine.num_fds(),
            sum(file.stat().st_size for file in store.glob("engine.log*")) / 2**10,
            sum(file.stat().st_size for file in store.rglob("*") if file.is_file()) / 2**20,
            ms_a_turn,
        )

    def cpu_seconds(self) -> float:
        """With those of the children that it has waited for, such as git."""
        return sum(self.engine.cpu_times()[:4])

    def idle_share(self) -> float:
        time.sleep(IDLE_SECONDS + QUIET_SECONDS)  # its helpers leave after an idle minute
        before = self.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        return (self.cpu_seconds() - before) / IDLE_SECONDS

    def _open_editor(self) -> Editor:
        editor = self.project.editor()
        editor.open(MONEY, "#\n" + (self.project.root / MONEY).read_text())
        return editor

    def _leave(self, client: RpcProcess) -> None:
        if self.chance.random() < 0.3:
            client.process.kill()
        client.close()
        self.project.machine.clients.remove(client)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="end the day early, after so many")
    options = parser.parse_args()
    each_sample, end = options.turns // SAMPLES, time.monotonic() + options.minutes * 60
    os.environ.update(MODEL_CACHE)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model=True)
        try:
            day, numbers = Day(machine.project()), itertools.count()
            print("|", " | ".join(Sample._fields).replace("_", " "), "|")
            print("|--:" * len(Sample._fields) + "|")
            turns, sampled, before = 0, 0, day.cpu_seconds()
            while turns < options.turns and time.monotonic() < end:
                day.converse(next(numbers))
                turns += TURNS_OF_A_CONVERSATION
                if turns - sampled >= each_sample or time.monotonic() >= end:
                    sample = day.sample(turns, (day.cpu_seconds() - before) * 1000 / (turns - sampled))
                    print("|", " | ".join(f"{value:,.0f}" for value in sample), "|", flush=True)
                    sampled, before = turns, day.cpu_seconds()
            share = day.idle_share()
            print(f"\n{day.told:,} prompts were given a lesson.")
            print(f"Idle: {share:.2%} of a core.")
        finally:
            machine.close()


if __name__ == "__main__":
    main()
