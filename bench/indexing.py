"""The cost of indexing a tree, and of lenses while typing, against the cost of only parsing."""

import os
import random
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil
import tree_sitter

from bench.timing import TABLE_HEAD, medians, milliseconds, row
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.syntax.languages import LANGUAGES, grammar
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.worker import Worker
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.machine import Machine, Project

FILES = 2_000
SCALE = 10
LONG_FILE_LINES = 5_000
KEYSTROKES = 100
IDLE_SECONDS = 20
PARSER = tree_sitter.Parser(grammar(LANGUAGES["python"]))


def real_files() -> list[Path]:
    """Installed packages' files, up to 40 kB so that ten copies of the tree stay a bearable size."""
    files = sorted(
        file for file in Path(sysconfig.get_path("purelib")).rglob("*.py") if 0 < file.stat().st_size < 40_000
    )
    return random.Random(0).sample(files, FILES)


def plant(root: Path, files: list[Path], copies: range) -> None:
    for copy in copies:
        (root / f"copy{copy}").mkdir()
        for number, file in enumerate(files):
            (root / f"copy{copy}" / f"m{number}.py").write_bytes(file.read_bytes())


def indexing(project: Project, files: list[Path]) -> None:
    def parse() -> None:
        for file in (project.root / "copy0").iterdir():
            PARSER.parse(file.read_bytes())

    def index() -> None:
        Indexer(find_checkout(project.root), Worker()).refresh()

    plant(project.root, files, range(1))
    small, parsing = medians(5, index, parse)
    row(f"Indexing {FILES:,} files", small, "Only parsing them", parsing)
    plant(project.root, files, range(1, SCALE))
    row(
        f"Indexing {SCALE * FILES:,} files",
        milliseconds(index),
        f"Indexing {FILES:,}",
        small,
    )


def long_file() -> str:
    """The standard library's decimal module, cut at the end of a function."""
    lines = (Path(sysconfig.get_path("stdlib")) / "_pydecimal.py").read_text().splitlines(keepends=True)
    return "".join(
        lines[: next(n for n in range(LONG_FILE_LINES, len(lines)) if lines[n].startswith("    def "))]
    )


def typing(project: Project, what: str, *, while_indexing: bool) -> None:
    text = long_file()
    methods = [symbol for symbol in Source("long.py", text).symbols if symbol.kind == "method"][20::40]
    project.write("long.py", text)
    for method in methods:
        project.remember(f"Lesson {method.span.line}", f"long.py::{method.name}")
    if not while_indexing:
        project.ask("warmup")
    editor, data = project.editor(), text.encode()
    editor.open("long.py")
    end = (methods[2].last_line, len(text.split("\n")[methods[2].last_line]))
    editor.type("long.py", "  # ", end)

    def keystroke() -> None:
        editor.type("long.py", "x", (end[0], end[1] + 4))
        assert len(editor.lenses("long.py")) == len(methods)

    lens, parsing = medians(KEYSTROKES, keystroke, lambda: PARSER.parse(data))
    row(what, lens, "A full parse", parsing)
    if while_indexing:
        assert editor.expect("$/progress")["value"]["kind"] == "begin"
        assert all(each.get("params", {}).get("value", {}).get("kind") != "end" for each in editor.drain())
    editor.close()


def idling(project: Project) -> str:
    engine = psutil.Process(project.ask("warmup")["pid"])

    def spent() -> float:
        return sum(engine.cpu_times()[:4])

    time.sleep(IDLE_SECONDS / 4)
    before = spent()
    time.sleep(IDLE_SECONDS)
    share, memory = (spent() - before) / IDLE_SECONDS, engine.memory_info().rss / 2**20
    return (
        f"Idle on {FILES:,} files, with no model, the engine uses {share:.1%} of a core and {memory:.0f} MiB."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine, files = Machine(Path(folder)), real_files()
        os.environ["PMB_LSP_HOME"] = str(machine.home)
        try:
            large, small = machine.project("large"), machine.project("small")
            print(TABLE_HEAD)
            indexing(large, files)
            plant(small.root, files, range(1))
            typing(small, f"Keystroke, then lenses, in {LONG_FILE_LINES:,} lines", while_indexing=False)
            idle = idling(small)
            typing(large, "The same while indexing", while_indexing=True)
            print(f"\n{idle}")
        finally:
            machine.close()


if __name__ == "__main__":
    main()
