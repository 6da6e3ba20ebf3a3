"""Lenses, writes and starts at 1,000 memories, as clients of the real processes see them."""

import os
import platform
import sqlite3
import statistics
import sys
import tempfile
from pathlib import Path

import psutil

from bench.corpus import LESSONS_PER_MODULE, sentences, stock
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from tests.support.agent import BareAgent
from tests.support.editor import Editor
from tests.support.machine import MODEL_CACHE, Machine, Project

MEMORIES = 1_000
ROUNDS = 300
FILE = "app/module_0.py"
EMPTY_SERVER = [sys.executable, str(Path(__file__).with_name("empty_server.py"))]


def empty_editor(project: Project) -> Editor:
    editor = Editor(EMPTY_SERVER, project.machine.env, [project.root])
    project.machine.clients.append(editor)
    return editor


def lenses(project: Project) -> None:
    editor, empty = project.editor(), empty_editor(project)
    editor.open(FILE)
    assert len(editor.lenses(FILE)) == LESSONS_PER_MODULE
    ours, nothing = medians(ROUNDS, lambda: editor.lenses(FILE), lambda: empty.lenses(FILE))
    row("Lens request", ours, "Empty pygls request", nothing)
    [typed] = medians(ROUNDS, lambda: (editor.type(FILE, " ", (1, 21)), editor.lenses(FILE)))
    row("Keystroke, then lens request", typed, "Empty pygls request", nothing)
    editor.close()


def writes(project: Project, agent: BareAgent) -> None:
    database = sqlite3.connect(project.machine.folder / "bare.sqlite", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (text)")
    text = sentences(seed=3)
    write, empty_call, commit = medians(
        ROUNDS,
        lambda: agent.record(next(text)),
        # The engine knows no such tool, so this goes the whole way and does nothing.
        lambda: agent.request("tools/call", {"name": "nothing", "arguments": {}}),
        lambda: database.execute("INSERT INTO t VALUES (?)", [next(text)]),
    )
    row("One-item write", write, "Empty tool call and bare commit", empty_call + commit)


def starts(project: Project) -> None:
    def first_lens(editor: Editor) -> None:
        editor.open(FILE)
        assert editor.lenses(FILE)

    def cold_start() -> tuple[float, ...]:
        project.ask("stop")
        clients = project.machine.clients
        empty = milliseconds(lambda: empty_editor(project))
        initialized = milliseconds(project.editor)
        lens = initialized + milliseconds(lambda: first_lens(clients[-1]))
        for client in clients[-2:]:
            client.close()
        return empty, initialized, lens

    empty, initialized, lens = map(statistics.median, zip(*(cold_start() for _ in range(5)), strict=True))
    row("`initialize`, engine stopped", initialized, "Empty pygls start", empty)
    row("First lens, engine stopped", lens, "Empty pygls start", empty)


def resident_memory(project: Project, agent: BareAgent) -> str:
    pids = {
        "engine": project.ask("status")["pid"],
        "`pmb-lsp mcp`": agent.process.pid,
        "`pmb-lsp serve`": project.editor().process.pid,
        "an empty pygls server": empty_editor(project).process.pid,
    }
    return ", ".join(
        f"{name} {psutil.Process(pid).memory_info().rss / 2**20:.0f}" for name, pid in pids.items()
    )


def main() -> None:
    os.environ.update(MODEL_CACHE)
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder), model=True)
        try:
            project = machine.project()
            agent = project.agent()
            assert agent.call("record_batch", items=stock(project, MEMORIES))["ok"]
            assert project.ask("warmup")["memories"] == MEMORIES
            hardware = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
            print(f"{hardware}, Python {platform.python_version()}\n")
            print(TABLE_HEAD)
            starts(project)
            lenses(project)
            memory = resident_memory(project, agent)
            writes(project, agent)
            print(f"\nResident memory in MiB: {memory}.")
        finally:
            machine.close()


if __name__ == "__main__":
    main()
