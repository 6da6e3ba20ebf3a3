"""What very long files cost, as a client of the real processes sees it.

Its arguments choose among the parts: `comments`, `lessons` and `rules`.
"""

import ast
import re
import statistics
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.rules_editing import RULES, hover_on_code, open_editor, rules_file
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from tests.editors.dashboard.served import api_of
from tests.story.play import FILE, LINE
from tests.support.editor import Editor
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import Machine, Project

LINES, LESSONS, RULES_LINES = 20_000, 200, 5_000
ROUNDS = 5
LONG = "long.py"
_PAUSE_SECONDS = 0.1


def library_functions(lines: int) -> dict[str, str]:
    """The standard library's own, by name."""
    found: dict[str, str] = {}
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        text = file.read_text(encoding="utf-8").split("\n")
        for node in ast.parse("\n".join(text)).body:
            if isinstance(node, ast.FunctionDef) and node.name not in found and lines > 0:
                found[node.name] = "\n".join(text[node.lineno - 1 : node.end_lineno]) + "\n\n\n"
                lines -= found[node.name].count("\n")
    return found


def comments(machine: Machine) -> None:
    project = machine.project("comments")
    project.remember("Starts the engine and its helper", f"{FILE}::to_cents")
    numbers = iter(range(1_000))

    def remember(lines: int) -> None:
        path = f"comments_{next(numbers)}.py"
        project.write(path, "def f():\n    return 1\n" + "# a comment\n" * lines)
        assert api.memories.record(items=[{"type": "lesson", "content": path, "anchor": f"{path}::f"}])["ok"]

    api = api_of(project)
    few, many = medians(ROUNDS, partial(remember, LINES // 10), partial(remember, LINES))
    row(f"A lesson on a function above {LINES:,} comment lines", many, f"Above {LINES // 10:,}", few)


def lessons(machine: Machine) -> None:
    project, functions = machine.project("lessons"), library_functions(LINES)
    text, names = "".join(functions.values()), [*functions][:: len(functions) // LESSONS][:LESSONS]
    project.write(LONG, text)
    project.git("add", ".")
    project.git("commit", "-qm", "Add a long file")
    items = [{"type": "lesson", "content": f"Mind {each}", "anchor": f"{LONG}::{each}"} for each in names]
    assert api_of(project).memories.record(items=items)["ok"]
    project.remember("Never use float for money", f"{FILE}::to_cents")
    project.ask("warmup")
    editor = project.editor()
    for path in (LONG, FILE):
        editor.open(path)
    assert len(editor.lenses(LONG)) == LESSONS
    hover = partial(hover_on_code, editor)
    idle = statistics.median(slowest_within(1, hover) for _ in range(ROUNDS))
    beside = []
    for number in range(ROUNDS):
        line = text.count("\n", 0, text.index(functions[names[number]])) + 1
        editor.type(LONG, "(", (line, 0))
        beside.append(max(hover_behind_lenses(editor), slowest_within(2, hover)))
        editor.type(LONG, "", (line, 0), (line, 1))
        editor.lenses(LONG)
    row("Slowest hover in another file after typing `(`", statistics.median(beside), "While idle", idle)
    editor.close()
    [before] = medians(ROUNDS, partial(project.ask, "review"))
    project.write(LONG, re.sub(r"(?m)^def (\w+)", r"def \1_renamed", text))
    row(
        "`review` after every function is renamed",
        milliseconds(lambda: project.ask("review")),
        "Before",
        before,
    )
    followed = sum("_renamed" in (each["anchor"] or "") for each in project.ask("list"))
    assert followed > LESSONS * 0.8, followed


def hover_behind_lenses(editor: Editor) -> float:
    """An editor asks for a file's lenses at each key. Either answer may come first."""
    editor.begin("textDocument/codeLens", {"textDocument": {"uri": editor.uri(LONG)}})
    place = {"textDocument": {"uri": editor.uri(FILE)}, "position": {"line": LINE, "character": 6}}
    began, hover, taken = time.perf_counter(), editor.begin("textDocument/hover", place), {}
    for _ in range(2):
        reply = editor._replies.get(timeout=DEADLINE)
        assert reply["result"]
        taken[reply["id"]] = (time.perf_counter() - began) * 1000
    return taken[hover]


def slowest_within(seconds: float, action: Callable[[], object]) -> float:
    deadline, times = time.monotonic() + seconds, list[float]()
    while time.monotonic() < deadline:
        times.append(milliseconds(action))
        time.sleep(_PAUSE_SECONDS)
    return max(times)


def rules(machine: Machine) -> None:
    editor = open_editor(machine, RULES_LINES)
    project = Project(machine, machine.folder / f"lines-{RULES_LINES}")
    asks = {"`status`": partial(project.ask, "status"), "lenses on code": partial(editor.lenses, FILE)}
    idle = medians(ROUNDS, *asks.values())
    for (what, ask), floor in zip(asks.items(), idle, strict=True):
        text = (project.root / RULES).read_text()
        project.write(
            RULES, text.replace("Always", "Never") if "Always" in text else rules_file(RULES_LINES + 10)
        )
        row(
            f"Slowest {what} after all {RULES_LINES:,} lines of a rules file change",
            slowest_within(20, ask),
            "While idle",
            floor,
        )


def main() -> None:
    parts = {part.__name__: part for part in (comments, lessons, rules)}
    print(TABLE_HEAD)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            machine = Machine(Path(folder))
            try:
                parts[name](machine)
            finally:
                machine.close()


if __name__ == "__main__":
    main()
