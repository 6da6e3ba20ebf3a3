"""What the first indexing, an agent's turn and an idle engine cost as a repository grows, in CPU time.

That of the engine's children counts, git included, and so does the work that a turn leaves behind.
Its arguments choose one part and its sizes, such as `git 3000 30000` or `plain 1 6000`.
"""

import compileall
import itertools
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from bench.datasets import QUICK
from bench.timing import TABLE_HEAD, row
from bench.trees import cpu_seconds, cpu_seconds_once_quiet, plant
from pmb_lsp.code.syntax.source import Source
from tests.support import jsonrpc
from tests.support.machine import REPOSITORY, Machine, Project

SIZES = {"git": (1, 600)} if QUICK else {"git": (1, 6_000, 60_000), "plain": (1, 3_000, 30_000)}
MAX_FILE_BYTES = 20_000  # the few larger files would more than double the time to plant and index
TURNS = 10
# The slowest polls come every two minutes.
IDLE_SECONDS = 20 if QUICK else 130
LESSONS = 10
_THINKING_SECONDS = 0.5
_INDEXING_ROWS = ("CPU s of the first indexing", "MiB of memory after it", "MiB of index on disk")
_RULES_FILE = """# Rules

- Run `pytest` before you commit.
- Never use `eval` in `{path}`.
- Keep each public function's docstring up to date.
- Always run `make lint` after a change to `scripts/release.py`.
- Call `read_legacy_settings()` only once.
"""
_REPORT = '<testsuite tests="1"><testcase classname="paths" name="test_{number}"/></testsuite>'

jsonrpc.DEADLINE = 3_600


class Workplace:
    """A repository with anchored lessons, rules and an imported AGENTS.md, and an agent's conversation."""

    def __init__(self, project: Project, paths: list[str]) -> None:
        self.size, self._project, self._path = len(paths), project, paths[0]
        self._numbers = itertools.count()
        project.write("AGENTS.md", _RULES_FILE.format(path=self._path))
        project.write(".gitignore", "reports/\n")
        project.ask("import", "AGENTS.md")
        source = Source(self._path, (project.root / self._path).read_text())
        self._functions = [name for name, symbols in source.named.items() if len(symbols) == 1][:LESSONS]
        for name in self._functions:
            project.remember(f"Callers of {name} rely on it to accept strings", f"{self._path}::{name}")
        project.ask("remember", "Leave no debugger behind", "--never-write", r"breakpoint\(")
        project.ask("remember", "Test before each commit", "--run", "pytest", "--before", "git commit")
        project.ask("remember", "Note each change", "--at", "**/*.py", "--also-change", "CHANGES.md")
        self._agent = project.agent()  # its connection keeps the engine running
        self.pid = project.ask("warmup")["pid"]
        self._talk = project.hooked()
        self._talk.start()

    def turn(self) -> None:
        """It reads, edits, writes a new file through the shell, runs tests that leave a report, and stops."""
        project, talk, number = self._project, self._talk, next(self._numbers)
        written = f"{Path(self._path).parent.as_posix()}/written{number}.py"
        talk.prompt(f"Make {self._functions[number % LESSONS]} in {self._path} accept bytes")
        time.sleep(_THINKING_SECONDS)
        talk.read(self._path)
        talk.read("AGENTS.md")
        talk.edit(self._path, "\nimport os\n", f"\nimport os\n\nLIMIT_{number} = {number}\n")
        time.sleep(_THINKING_SECONDS)
        project.write(written, f"def helper_{number}():\n    return {number}\n")
        talk.ran(f"./generate > {written}")
        project.write("reports/junit.xml", _REPORT.format(number=number))
        talk.tests(passed=True)
        time.sleep(_THINKING_SECONDS)
        talk.stop()

    def milliseconds_a_turn(self, turns: int) -> float:
        before = cpu_seconds_once_quiet(self.pid)
        for _ in range(turns):
            self.turn()
        spent = cpu_seconds_once_quiet(self.pid, pause=6) - before
        journal = " ".join(self._project.contents())
        assert f"written{next(self._numbers) - 1}.py" in journal, "an edit through the shell was missed"
        return spent / turns * 1000

    def milliseconds_an_idle_minute(self) -> float:
        before = cpu_seconds_once_quiet(self.pid)
        time.sleep(IDLE_SECONDS)
        return (cpu_seconds(self.pid) - before) / IDLE_SECONDS * 60_000

    def milliseconds_to_open_an_editor(self) -> float:
        """The engine seeks the symbol that AGENTS.md names, in the code and in git's history."""
        before, editor = cpu_seconds_once_quiet(self.pid), self._project.editor()
        for path in (self._path, "AGENTS.md"):
            editor.open(path)
            editor.lenses(path)
        assert editor.expect("textDocument/publishDiagnostics")["diagnostics"]
        return (cpu_seconds_once_quiet(self.pid) - before) * 1000


def first_indexing(project: Project) -> tuple[float, float, float]:
    """Its CPU seconds, and then the MiB of the engine's memory and of the index on disk."""
    pid = project.ask("status")["pid"]
    started = cpu_seconds_once_quiet(pid)
    project.ask("warmup")
    seconds, memory = cpu_seconds(pid) - started, psutil.Process(pid).memory_info().rss
    disk = sum(file.stat().st_size for file in project.store.glob("code.index*"))
    return seconds, memory / 2**20, disk / 2**20


def compare(what: str, places: list[Workplace], figures: list[float]) -> None:
    for (small, floor), (large, figure) in itertools.pairwise(zip(places, figures, strict=True)):
        row(f"{what}, {large.size:,} files", figure, f"{small.size:,}", floor)


def measure(machine: Machine, sizes: list[int], *, in_git: bool) -> None:
    places, indexings, where = [], [], "" if in_git else " outside git"
    for size in sizes:
        project, paths = plant(machine, size, MAX_FILE_BYTES)
        if not in_git:
            shutil.rmtree(project.root / ".git")
        indexings.append(first_indexing(project))
        places.append(Workplace(project, paths))
    for what, figures in zip(_INDEXING_ROWS, zip(*indexings, strict=True), strict=True):
        compare(f"{what}{where}", places, [*figures])
    one_turn, turns = (partial(Workplace.milliseconds_a_turn, turns=count) for count in (1, TURNS))
    for what, cost in (
        ("An engine's first turn", one_turn),
        ("A turn", turns),
        ("An idle minute", Workplace.milliseconds_an_idle_minute),
        # The helpers have exited by now, and recall's knowledge of callers is due to be renewed.
        ("A turn after a rest", one_turn),
        ("Opening an editor", Workplace.milliseconds_to_open_an_editor),
        ("A turn with an editor", turns),
        ("An idle minute with an editor", Workplace.milliseconds_an_idle_minute),
    ):
        with ThreadPoolExecutor(len(places)) as pool:  # side by side, so that all meet the same load
            compare(f"{what}{where}", places, [*pool.map(cost, places)])


def main() -> None:
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installer would have
    print(TABLE_HEAD)
    for kind, sizes in ({sys.argv[1]: map(int, sys.argv[2:])} if sys.argv[1:] else SIZES).items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            machine = Machine(Path(folder))
            os.environ["PMB_LSP_HOME"] = str(machine.home)
            try:
                measure(machine, [*sizes], in_git=kind == "git")
            finally:
                machine.close()


if __name__ == "__main__":
    main()
