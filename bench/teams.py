"""What shared lessons cost, with 1,000 files in five checkouts against ten files in one.

The code is that of some installed packages. The lessons are the review rules of the public data sets, and
the prompts are the review comments behind them. Its arguments choose among the parts: `steady` and `reading`.
"""

import compileall
import itertools
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import psutil

from bench import datasets
from bench.hooks import LESSON, PROMPT, Hooks, plain_python
from bench.timing import TABLE_HEAD, milliseconds, row
from pmb_lsp.agents import dialect_for
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.exchange.shared_files import FOLDER, SharedLesson, rendered
from pmb_lsp.hooks.connection import Connection, Deadline
from pmb_lsp.workspace.launcher import launcher_path
from tests.support import jsonrpc
from tests.support.agent import BareAgent
from tests.support.machine import MODEL_CACHE, REPOSITORY, Machine, Project

FILES, FEW_FILES, CHECKOUTS = 1_000, 10, 5
PACKAGES = ("networkx", "pygments", "pydantic", "jedi", "parso", "starlette", "_pytest")
ROUNDS, IDLE_SECONDS = (20, 30) if datasets.QUICK else (100, 240)
# Of every ten lessons. One of those on a glob has a rule.
KINDS = ("symbol",) * 6 + ("glob", "rule", "command", "plain")
RULES = ("print($$$ARGS)", "eval($X)", "time.sleep($X)", "os.system($X)", "$X == None")
COMMANDS = ("pytest", "git commit", "ruff check", "pip install", "make docs", "git push", "mypy")
# On each worktree's branch: lessons that are reworded, removed and added, and anchored files that are gone.
REWORDED, REMOVED, ADDED, GONE = 24, 12, 12, 12
_MONEY = "ledgerly/money.py::to_cents"
_PAUSE_SECONDS = 0.1  # an agent thinks, and meanwhile the engine notes the state of the checkout
_QUIET_SECONDS, _QUIET_SHARE, _LONGEST_SETTLING_SECONDS = 5, 0.03, 600
_PROMPTS_OF_A_CONVERSATION = 3

jsonrpc.DEADLINE = 600


class Team:
    """One repository, with its lessons committed."""

    def __init__(self, machine: Machine, name: str, files: int) -> None:
        self.main = machine.project(name)
        self.checkouts = [self.main]
        self._chance = random.Random(0)
        self._texts = (item["content"] for store in datasets.reviews("all") for item in store.items)
        for package in PACKAGES:
            folder = Path(find_spec(package).origin).parent
            for file in folder.rglob("*.py"):
                self.main.write(f"{package}/{file.relative_to(folder)}", file.read_bytes())
        self._symbols = self._one_symbol_a_file()
        self.lessons = [self._lesson(kind) for kind in itertools.islice(itertools.cycle(KINDS), files - 1)]
        self._write(self.main, dict(enumerate(self.lessons)))
        self._write(self.main, {"money": SharedLesson(LESSON, anchor=_MONEY)})
        self._commit(self.main)

    def add_worktree(self) -> None:
        name = f"{self.main.root.name}-{len(self.checkouts)}"
        self.main.git("worktree", "add", "-q", "-b", name, f"../{name}")
        tree = Project(self.main.machine, self.main.root.with_name(name))
        numbers = self._chance.sample(range(len(self.lessons)), REWORDED + REMOVED)
        self._reword(tree, numbers[:REWORDED])
        for number in numbers[REWORDED:]:
            (tree.root / FOLDER / f"{number}.md").unlink()
        for number in range(ADDED):
            lesson = self._lesson("symbol")
            # Every other one names code that has not come yet.
            lesson = lesson._replace(anchor=lesson.anchor + "_later" * (number % 2))
            self._write(tree, {f"{name}-{number}": lesson})
        for lesson in self._chance.sample([each for each in self.lessons if "::" in each.anchor], GONE):
            (tree.root / lesson.anchor.partition("::")[0]).unlink(missing_ok=True)
        self._commit(tree)
        self.checkouts.append(tree)

    def start_work(self) -> None:
        """An editor stays open in each checkout, and so does an agent that has had a turn."""
        for each in self.checkouts:
            each.editor().open("ledgerly/money.py")
            agent, hooks, session = each.agent(), Hooks(each), f"first in {each.root.name}"
            agent.call("recall", query=PROMPT)
            hooks.send("SessionStart", session, source="startup")
            hooks.prompt(PROMPT, session)
            hooks.send("Stop", session)
        assert agent.call("record_batch", items=[{"type": "goal", "title": "Round refunds to cents"}])["ok"]

    def time_first_reading(self) -> float:
        """From a stopped engine and no store, until an agent's search finds a shared lesson."""
        return milliseconds(lambda: _require_found(self.main.agent(), LESSON))

    def time_a_switch(self) -> float:
        """To a branch that rewords a tenth of the files, until a search answers in its words."""
        main, reworded = self.main, f"{LESSON}, in every currency"
        main.git("worktree", "add", "-q", "-b", "reworded", "../elsewhere")
        elsewhere = Project(main.machine, main.root.with_name("elsewhere"))
        self._reword(elsewhere, range(len(self.lessons) // 10))
        self._write(elsewhere, {"money": SharedLesson(reworded, anchor=_MONEY)})
        self._commit(elsewhere)
        main.git("worktree", "remove", "../elsewhere")
        agent = main.agent()
        self.settle()
        main.git("switch", "-q", "reworded")
        return milliseconds(lambda: _require_found(agent, reworded))

    def cpu_seconds(self) -> float:
        """Of the engine, its helpers, and the git commands that have ended."""
        seconds = 0.0
        for process in (self.engine, *self.engine.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])
        return seconds

    @cached_property
    def engine(self) -> psutil.Process:
        return psutil.Process(self.main.ask("status")["pid"])

    def settle(self) -> None:
        """Until the engine has ended its first work, or it is plain that it never rests."""
        deadline = time.monotonic() + _LONGEST_SETTLING_SECONDS
        while idle_shares([self], _QUIET_SECONDS)[0] > _QUIET_SHARE and time.monotonic() < deadline:
            pass

    def _one_symbol_a_file(self) -> Iterator[str]:
        files = sorted(file for package in PACKAGES for file in (self.main.root / package).rglob("*.py"))
        for file in self._chance.sample(files, len(files)):
            source = Source(file.relative_to(self.main.root).as_posix(), file.read_text())
            if names := [name for name, symbols in source.named.items() if len(symbols) == 1]:
                yield f"{source.path}::{self._chance.choice(names)}"

    def _lesson(self, kind: str) -> SharedLesson:
        lesson, choice = SharedLesson(next(self._texts), author="A teammate"), self._chance.choice
        if kind == "symbol":
            return lesson._replace(anchor=next(self._symbols))
        if kind == "command":
            return lesson._replace(commands=(choice(COMMANDS),))
        if kind == "plain":
            return lesson
        folder = choice(sorted((self.main.root / choice(PACKAGES)).rglob("*.py"))).parent
        glob = f"{folder.relative_to(self.main.root).as_posix()}/*.py"
        return lesson._replace(anchor=glob, rule=choice(RULES) if kind == "rule" else "")

    def _reword(self, checkout: Project, numbers: Iterable[int]) -> None:
        lessons = {n: self.lessons[n] for n in numbers}
        self._write(
            checkout, {n: each._replace(text=f"As a rule: {each.text}") for n, each in lessons.items()}
        )

    def _write(self, checkout: Project, lessons: dict[object, SharedLesson]) -> None:
        for name, lesson in lessons.items():
            checkout.write(f"{FOLDER}/{name}.md", rendered(lesson))

    def _commit(self, checkout: Project) -> None:
        checkout.git("add", "-A")
        checkout.git("commit", "-qm", "Change the lessons")


class Conversation:
    """Its events go through the hook's process, or else straight to the engine's socket."""

    def __init__(self, checkout: Project, *, in_engine: bool) -> None:
        self._checkout, self._in_engine = checkout, in_engine
        self._id = str(time.monotonic_ns())

    def timed(self, name: str, **fields: object) -> tuple[float, str]:
        time.sleep(_PAUSE_SECONDS)
        started = time.perf_counter()
        told = (self._to_engine if self._in_engine else Hooks(self._checkout).send)(name, self._id, **fields)
        return (time.perf_counter() - started) * 1000, told

    def turn(self, prompt: str) -> tuple[float, str]:
        answer = self.timed("UserPromptSubmit", prompt=prompt, prompt_id=str(time.monotonic_ns()))
        self._to_engine("Stop", self._id)
        return answer

    def _to_engine(self, name: str, session: str, **fields: object) -> str:
        root = str(self._checkout.root)
        dialect = dialect_for(
            "claude-code", {"hook_event_name": name, "session_id": session, "cwd": root} | fields
        )
        connection = Connection(root, dialect.author, Deadline(time.monotonic(), jsonrpc.DEADLINE))
        injection = connection.observe(dialect.event(root))
        if injection and injection["id"]:
            connection.delivered(injection["id"])
        return injection["text"] if injection else ""


def _require_found(agent: BareAgent, text: str) -> None:
    assert text in [each["content"] for each in agent.call("recall", query=LESSON)["results"]]


def idle_shares(teams: list[Team], seconds: float) -> list[float]:
    before = [team.cpu_seconds() for team in teams]
    time.sleep(seconds)
    return [(team.cpu_seconds() - spent) / seconds for team, spent in zip(teams, before, strict=True)]


def measure_prompts(teams: list[Team], *, in_engine: bool) -> str:
    """Each conversation has a start, a prompt that one lesson answers, and then real review comments."""
    comments = [
        each.text for store in datasets.reviews("all") for each in store.questions if each.group == "comment"
    ]
    chance, served = random.Random(in_engine), [0] * len(teams)
    starts, firsts, others = ([list[float]() for _ in teams] for _ in range(3))
    for number in range(ROUNDS):
        prompts = chance.sample(comments, _PROMPTS_OF_A_CONVERSATION)
        for place, team in enumerate(teams):
            talk = Conversation(team.checkouts[number % len(team.checkouts)], in_engine=in_engine)
            starts[place].append(talk.timed("SessionStart", source="startup")[0])
            taken, told = talk.turn(f"{PROMPT}, as on invoice {chance.randrange(10**6)}")
            firsts[place].append(taken)
            served[place] += LESSON in told
            others[place] += [talk.turn(each)[0] for each in prompts]
    where = "in the engine" if in_engine else "whole hook"
    figures: dict[str, tuple[list[list[float]], Callable[[list[float]], float]]] = {
        "Prompt that has a lesson": (firsts, statistics.median),
        "Review comment as a prompt": (others, statistics.median),
        "The same, mean": (others, statistics.mean),
        "Start of a conversation": (starts, statistics.median),
    }
    for what, (times, figure) in figures.items():
        row(f"{what}, {where}", figure(times[0]), "Ten files, one checkout", figure(times[1]))
    return f"{served[0]} and {served[1]} of {ROUNDS} ({where})"


@contextmanager
def new_machine() -> Iterator[Machine]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model=True)
        os.environ["PMB_LSP_HOME"] = str(machine.home)
        try:
            yield machine
        finally:
            machine.close()


def teams_at_work(machine: Machine) -> list[Team]:
    teams = [Team(machine, "large", FILES), Team(machine, "small", FEW_FILES)]
    for _ in range(CHECKOUTS - 1):
        teams[0].add_worktree()
    for team in teams:
        team.start_work()
    for team in teams:
        team.settle()
    launcher, python = launcher_path(machine.home), plain_python(machine.folder / "plain")
    launcher.write_text(launcher.read_text().replace(sys.executable, str(python)))
    return teams


def steady() -> None:
    with new_machine() as machine:
        teams = teams_at_work(machine)
        print(TABLE_HEAD)
        served = [measure_prompts(teams, in_engine=each) for each in (False, True)]
        print(f"\nPrompts that were given their lesson, with many files and with ten: {', '.join(served)}.")
        teams[0].settle()
        large, small = idle_shares(teams, IDLE_SECONDS)
        print(f"Idle for {IDLE_SECONDS} s: {large:.2%} of a core, and {small:.2%} with ten files.")


def reading() -> None:
    times = []
    for files in (FILES, FILES // 10):
        with new_machine() as machine:
            team = Team(machine, "team", files)
            times.append((team.time_first_reading(), team.time_a_switch()))
    (first, switch), (fewer_first, fewer_switch) = times
    print(TABLE_HEAD)
    row(f"First reading of {FILES:,} files", first, f"Of {FILES // 10}", fewer_first)
    row(
        f"A switch that changes {FILES // 10} of them",
        switch,
        f"{FILES // 100} of {FILES // 10}",
        fewer_switch,
    )


def main() -> None:
    if not datasets.available():
        print(datasets.MISSING)
        return
    os.environ.update(MODEL_CACHE)
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installer would have
    parts = {part.__name__: part for part in (steady, reading)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
