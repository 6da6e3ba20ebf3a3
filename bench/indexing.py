"""What large repositories cost: `python -m bench.indexing [restart] [blast] [typing]`."""

import compileall
import statistics
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import tree_sitter

from bench.release import install
from bench.timing import medians
from bench.trees import cpu_seconds, cpu_seconds_once_quiet, plant
from pmb_lsp.code.syntax.languages import LANGUAGES, grammar
from pmb_lsp.code.syntax.source import Source
from tests.support.machine import PMB_LSP, REPOSITORY, Machine, Project

IN_MEMORY = "2dbf0a1"  # the last commit that kept the index in memory
FILES = 6_000
LESSONS = 10
RESTARTS = 3
TOOL_SECONDS = 20  # an answer that took this long was cut short
BLAST_ANCHORS = (
    "copy0/jinja2/utils.py::urlize",
    "copy0/click/parser.py::_unpack_args",
    "copy0/_pytest/pathlib.py::cleanup_numbered_dir",
)
LONG_FILE_LINES = 5_000
KEYSTROKES = 100
PARSER = tree_sitter.Parser(grammar(LANGUAGES["python"]))


def row(what: str, figure: float, floor: str, floor_figure: float) -> None:
    print(
        f"| {what} | {figure:,.2f} | {floor} | {floor_figure:,.2f} | {figure / floor_figure:.2f} |",
        flush=True,
    )


@contextmanager
def tree(files: int, program: str = PMB_LSP) -> Iterator[tuple[Project, list[str]]]:
    with tempfile.TemporaryDirectory() as folder, closing(Machine(Path(folder), program=program)) as machine:
        yield plant(machine, files)


def restart() -> None:
    def restarts(files: int) -> list[float]:
        with tree(files) as (project, paths):
            text = (project.root / paths[0]).read_text()
            functions = [each.name for each in Source(paths[0], text).symbols if each.kind == "function"]
            for name in functions[:LESSONS]:
                project.remember(f"Keep {name} free of side effects", f"{paths[0]}::{name}")
            project.ask("warmup")

            def once(edited: bool) -> float:
                project.printed("stop")
                for path in paths[-50:] if edited and files > 1 else ():
                    project.write(path, (project.root / path).read_bytes() + b"# edited\n")
                pid = project.ask("status")["pid"]
                assert functions[0] in str(project.hooked().prompt(f"Change {functions[0]} in {paths[0]}"))
                with closing(project.editor()) as editor:
                    editor.open(paths[0])
                    assert len(editor.lenses(paths[0])) == LESSONS
                    return cpu_seconds_once_quiet(pid)

            return [statistics.median(once(edited) for _ in range(RESTARTS)) for edited in (False, True)]

    (one, _), (many, edited) = restarts(1), restarts(FILES)
    row(f"A restart, CPU s, {FILES:,} files", many, "One file", one)
    row("The same, after 50 files were edited", edited, "One file", one)


def blast() -> None:
    def after_a_restart(project: Project, anchor: str) -> tuple[float, Any]:
        """An agent is told to ask again while the code is indexed, and may while the answer grows."""
        project.printed("stop")
        pid = project.ask("status")["pid"]
        started = cpu_seconds_once_quiet(pid)
        with closing(project.agent()) as agent:
            while True:
                asked_at = time.monotonic()
                reply = agent.request("tools/call", {"name": "blast_radius", "arguments": {"anchor": anchor}})
                if not reply.get("isError") and time.monotonic() - asked_at < TOOL_SECONDS:
                    return cpu_seconds(pid) - started, reply["content"][0]["text"]

    with tempfile.TemporaryDirectory() as folder:
        program = install(IN_MEMORY, Path(folder))
        with tree(FILES) as (now, _), tree(FILES, program) as (then, _):
            now.ask("warmup")
            for anchor in BLAST_ANCHORS:
                theirs, answer = after_a_restart(then, anchor)
                for history in ("never asked before", "asked before"):
                    ours, own_answer = after_a_restart(now, anchor)
                    assert own_answer == answer
                    row(f"`{anchor.partition('::')[2]}`, {history}, CPU s", ours, f"At {IN_MEMORY}", theirs)


def long_file() -> str:
    """The standard library's decimal module, cut at the end of a function."""
    lines = (Path(sysconfig.get_path("stdlib")) / "_pydecimal.py").read_text().splitlines(keepends=True)
    return "".join(
        lines[: next(n for n in range(LONG_FILE_LINES, len(lines)) if lines[n].startswith("    def "))]
    )


def typing() -> None:
    with tree(FILES) as (project, _):
        _typing(project)


def _typing(project: Project) -> None:
    text = long_file()
    methods = [symbol for symbol in Source("long.py", text).symbols if symbol.kind == "method"][20::40]
    project.write("long.py", text)
    for method in methods:
        project.remember(f"Lesson {method.span.line}", f"long.py::{method.name}")
    editor, data = project.editor(), text.encode()
    editor.open("long.py")
    end = (methods[2].last_line, len(text.split("\n")[methods[2].last_line]))
    editor.type("long.py", "  # ", end)

    def keystroke() -> None:
        editor.type("long.py", "x", (end[0], end[1] + 4))
        assert len(editor.lenses("long.py")) == len(methods)

    while_indexing = medians(KEYSTROKES, keystroke, lambda: PARSER.parse(data))
    assert editor.expect("$/progress")["value"]["kind"] == "begin"
    assert all(each.get("params", {}).get("value", {}).get("kind") != "end" for each in editor.drain())
    project.ask("warmup")
    lens, parsing = medians(KEYSTROKES, keystroke, lambda: PARSER.parse(data))
    row(f"Keystroke, then lenses, in {LONG_FILE_LINES:,} lines, ms", lens, "A full parse", parsing)
    row("The same while indexing", while_indexing[0], "A full parse", while_indexing[1])


PARTS: dict[str, Callable[[], None]] = {each.__name__: each for each in (restart, blast, typing)}


def main(*parts: str) -> None:
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installer would have
    print("| What | Figure | Against | Figure | Ratio |\n|---|--:|---|--:|--:|")
    for name in parts or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
