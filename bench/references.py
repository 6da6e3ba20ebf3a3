"""Checks the rules files of real repositories: as they are, with names broken on purpose, and for speed."""

import argparse
import posixpath
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.engine.checkout.request import PATIENTLY, Request
from pmb_lsp.engine.rules_files.finding import rules_files
from pmb_lsp.engine.rules_files.problems import problems_in
from tests.support.in_process import InProcessMachine
from tests.support.machine import Project
from tests.support.requests import request_in

KEPT_IN_STUBS = re.compile(r"(?i)(?:^|/)(?:makefile|[\w.-]+\.mk|package\.json|\.?justfile)$")
TOKEN = re.compile(r"(?<![\w./@:-])[\w.][\w./-]*[\w/]")
TASK = re.compile(r"\b(make|npm run|pnpm(?: run)?|yarn(?: run)?|bun run) (\w[\w:-]*)")
WAYS = ("deleted", "renamed", "misnamed")
SIZES = (500, 5_000)


class Named(NamedTuple):
    """A token of a rules file that names something which exists."""

    file: str
    line: int
    start: int
    end: int
    path: str  # what it names, or the file that defines its task
    task: str = ""


def prepare(machine: InProcessMachine, source: Path, are_stubs: bool, is_committed: bool) -> Project:
    project = machine.project(source.name, git=False)
    shutil.rmtree(project.root)
    project.root.mkdir()
    for file in (each for each in source.rglob("*") if not each.is_dir()):
        path = file.relative_to(source).as_posix()
        (copy := project.root / path).parent.mkdir(parents=True, exist_ok=True)
        is_rules = re.search(r"(?:AGENTS|CLAUDE|GEMINI|instructions)\.md$|\.mdc$|rules", path)
        if not are_stubs or is_rules or file.is_symlink() or KEPT_IN_STUBS.search(path):
            shutil.copy(file, copy, follow_symlinks=False)
        else:
            copy.touch()
    project.git("init", "-q")
    if is_committed:
        project.git("add", "-A")
        project.git("commit", "-qm", "All")
    return project


def named_in(root: Path, file: str, paths: list[str]) -> Iterator[Named]:
    """With none of the product's code. A path has a slash or a dot, and is whole or one path's only tail."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(posixpath.basename(path), []).append(path)
    for number, line in enumerate((root / file).read_text(errors="replace").split("\n")):
        for token in (each for each in TOKEN.finditer(line) if re.search(r"/|\.\w", each[0])):
            name = posixpath.normpath(token[0])
            whole = [posixpath.normpath(posixpath.join(each, name)) for each in (posixpath.dirname(file), "")]
            tails = [
                each for each in by_name.get(posixpath.basename(name), ()) if f"/{each}".endswith(f"/{name}")
            ]
            found = [each for each in whole if each in tails][:1] or tails
            if len(found) == 1 and not f"{file}/".startswith(f"{found[0]}/"):
                yield Named(file, number, *token.span(), found[0])
        for call in TASK.finditer(line):
            manifest = root / ("Makefile" if call[1] == "make" else "package.json")
            if manifest.is_file() and definition(call[2]).search(manifest.read_text()):
                yield Named(file, number, *call.span(2), manifest.name, call[2])


def definition(task: str) -> re.Pattern[str]:
    return re.compile(rf'(?m)^ *{re.escape(task)}(?= *:(?!=))|(?<="){re.escape(task)}(?=" *:)')


def other_name(name: str, chance: random.Random) -> str:
    """As often an unrelated name as a similar one."""
    folder, last = posixpath.split(name.rstrip("/"))
    stem, extension = posixpath.splitext(last)
    word = chance.choice(["harbor", "ledger", "quartz", "relay", "summit"])
    changed = chance.choice([word, f"{stem}_{word}"]) + extension
    return posixpath.join(folder, changed) + "/" * name.endswith("/")


@contextmanager
def broken(root: Path, named: Named, way: str, chance: random.Random) -> Iterator[Source]:
    """Gives the text of the rules file."""
    lines, place = (root / named.file).read_text(errors="replace").split("\n"), root / named.path
    if way == "misnamed":
        line = lines[named.line]
        lines[named.line] = (
            line[: named.start] + other_name(line[named.start : named.end], chance) + line[named.end :]
        )
        yield Source(named.file, "\n".join(lines))
    elif named.task:
        text = place.read_text()
        place.write_text(
            definition(named.task).sub(other_name(named.task, chance) if way == "renamed" else "zz", text)
        )
        yield Source(named.file, "\n".join(lines))
        place.write_text(text)
    else:
        moved = place.rename(
            root / other_name(named.path, chance) if way == "renamed" else root.with_name("aside")
        )
        yield Source(named.file, "\n".join(lines))
        moved.rename(place)


def problems(request: Callable[[], Request], source: Source) -> list[Problem]:
    request().tracker.names.poll()
    return problems_in(request(), source, PATIENTLY)


def try_repository(
    project: Project, count: int, tally: Counter[tuple[str, bool]], shows_misses: bool
) -> None:
    root, request, chance = project.root, request_in(project), random.Random(project.root.name)
    paths = sorted(each.relative_to(root).as_posix() for each in root.rglob("*") if ".git" not in each.parts)
    named = list[Named]()
    for file in rules_files(request()):
        source = Source(file, (root / file).read_text(errors="replace"))
        for each in problems(request, source):
            line, start = each["range"][:2]
            tally["untouched", True] += 1
            print(f"{root.name}/{file}:{line + 1}: {each['message']}")
            print(f"    {source.lines[line][max(start - 90, 0) : start + 110]}")
        named += named_in(root, file, paths)
    for each, way in ((each, way) for each in chance.sample(named, min(count, len(named))) for way in WAYS):
        with broken(root, each, way, chance) as source:
            ranges = [found["range"] for found in problems(request, source) if not found["related"]]
        # Of a link whose words repeat its path, the path is marked.
        text = source.lines[each.line]
        spans = [(start, end) for line, start, _, end in ranges if line == each.line]
        is_found = any(a <= each.start + 1 <= b or text[each.end : a].strip("`") == "](" for a, b in spans)
        tally[way, is_found] += 1
        if shows_misses and not is_found:
            shown = f"{text[max(each.start - 60, 0) : each.start]}»{text[each.start : each.end + 40]}"
            print(f"MISS {way} {root.name}/{each.file}:{each.line + 1}: {shown}")


def keystroke_seconds(project: Project, size: int) -> float:
    """CPU time, of the quickest of several keystrokes in a file with a rule and a path on each line."""
    request, lines = request_in(project), list[str]()
    for number in range(size):
        project.write(f"src/part{number // 50}/unit{number}.py", "")
        rule = f"- Always run `make check{number}` after you edit `src/part{number // 50}/unit{number}.py`."
        lines.append(rule if number % 50 else f"## Part {number // 50}")
    project.write("Makefile", "".join(f"check{number}:\n" for number in range(size)))
    project.write("AGENTS.md", "\n".join(lines))
    seconds = []
    for typed in ("", *"abcde"):
        lines[size // 2 + 1] += typed
        start = time.thread_time()
        problems_in(request(), Source("AGENTS.md", "\n".join(lines)))
        seconds.append(time.thread_time() - start)
    print(f"{size:,} lines: {seconds[0]:.2f} s at first, and {min(seconds) * 1000:.0f} ms for a keystroke")
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="of repositories; without it, only speed is measured"
    )
    parser.add_argument("--stubs", action="store_true", help="empty all but rules files and build scripts")
    parser.add_argument("--uncommitted", action="store_true", help="so that git knows of no file")
    parser.add_argument("--each", type=int, default=10, help="references to break in each repository")
    parser.add_argument("--misses", action="store_true", help="list those that were not found")
    options, tally = parser.parse_args(), Counter[tuple[str, bool]]()
    for source in (
        sorted(each for each in options.folder.iterdir() if each.is_dir()) if options.folder else ()
    ):
        with new_machine() as machine:
            project = prepare(machine, source, options.stubs, not options.uncommitted)
            try_repository(project, options.each, tally, options.misses)
    if options.folder:
        print(f"{tally['untouched', True]} diagnostics on the untouched files")
        for way in WAYS:
            found, tried = tally[way, True], tally[way, True] + tally[way, False]
            print(f"{way}: {found} of {tried} found, {found / max(tried, 1):.0%}")
    else:
        with new_machine() as machine:
            short, long = (keystroke_seconds(machine.project(f"lines-{size}"), size) for size in SIZES)
        print(f"{SIZES[1] // SIZES[0]}x the lines take {long / short:.1f}x the time")


@contextmanager
def new_machine() -> Iterator[InProcessMachine]:
    with tempfile.TemporaryDirectory() as folder, closing(InProcessMachine(Path(folder))) as machine:
        yield machine


if __name__ == "__main__":
    main()
