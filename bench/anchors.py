"""How often an anchor follows its function, and how often it lands on other code."""

import ast
import random
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bench.refactorings import NEW_NEIGHBOUR, REFACTORINGS, Files, Function, definitions, delete, neighbour_of
from pmb_lsp.code.anchors.file_sets import CheckoutFiles
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.survey import survey
from pmb_lsp.code.anchors.trail import Trail, first_trail
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.worker import Worker
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import find_checkout, git_blobs
from tests.support.machine import REPOSITORY

STANDARD, INSTALLED = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
# The thresholds were set on the first group, and are reported on the second.
TUNING = [*(STANDARD / name for name in ("email", "asyncio", "multiprocessing", "xml")), INSTALLED / "click"]
REPORTED = [
    *(STANDARD / name for name in ("http", "urllib", "logging")),
    *(INSTALLED / name for name in ("starlette", "parso")),
]
TRIALS = 20
HISTORY_COMMITS = 20
HISTORY_SAMPLE = 40


class Workbench:
    """A scratch checkout in which anchors are made and followed as the engine does it."""

    def __init__(self, folder: str, worker: Worker) -> None:
        self._checkout = find_checkout(Path(folder))
        self._worker = worker
        self._indexer = Indexer(self._checkout, worker)
        self._files: Files = {}

    def write(self, files: Files) -> None:
        for path in self._files.keys() - files.keys():
            (self._checkout.root / path).unlink()
        for path, text in files.items() - self._files.items():
            (self._checkout.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self._checkout.root / path).write_text(text)
        self._files = files
        self._indexer.refresh()

    def anchor(self, function: Function) -> tuple[Anchor, Trail]:
        resolver = AnchorResolver(
            self._checkout, lambda path: saved_source(self._checkout, path), self._worker
        )
        anchor = resolver.resolve(f"{function.path}::{function.name}")
        return anchor, (
            survey(self._checkout, self._indexer.index, self._worker, first_trail(anchor)[0], "symbol", {})[
                0
            ],
        )

    def judge(self, anchor: Anchor, trail: Trail, truth: Function | None) -> str:
        location, _ = follow(anchor, trail, CheckoutFiles(self._checkout, self._indexer.index))
        if not location.is_found:
            return "stale" if truth else "right"
        return "right" if Function(location.anchor.path, location.anchor.symbol) == truth else "wrong"


def functions_of(files: Files) -> dict[Function, str]:
    """Each function whose name is unique in its file, with its body."""
    named = [
        (Function(path, name), "".join(map(ast.dump, node.body)))
        for path, text in sorted(files.items())
        for name, node in definitions(ast.parse(text))
    ]
    times = Counter(function for function, _ in named)
    return {function: body for function, body in named if times[function] == 1}


def seeded(package: Path, bench: Workbench) -> Iterator[tuple[str, str]]:
    files = {file.relative_to(package).as_posix(): file.read_text() for file in sorted(package.rglob("*.py"))}
    chance, functions = random.Random(package.name), list(functions_of(files))
    for name, refactor in REFACTORINGS.items():
        for function in chance.sample(functions, TRIALS):
            neighbour = neighbour_of(files, function) if name == NEW_NEIGHBOUR else None
            bench.write(delete(files, neighbour, chance)[0] if neighbour else files)
            anchor, trail = bench.anchor(function)
            changed, truth = refactor(files, function, chance)
            bench.write(changed)
            yield name, bench.judge(anchor, trail, truth)


def history(bench: Workbench) -> Iterator[tuple[str, str]]:
    """Real commits. The truth is the function of the same name, else the one new one with the same body."""

    def git(*arguments: str) -> list[str]:
        return subprocess.check_output(["git", *arguments], cwd=REPOSITORY, text=True).split()

    def files_at(commit: str) -> Files:
        paths = [
            path for path in git("ls-tree", "-r", "--name-only", commit, "pmb_lsp") if path.endswith(".py")
        ]
        blobs = git_blobs(find_checkout(REPOSITORY), [f"{commit}:{path}" for path in paths])
        return {path: blob.decode() for path, blob in zip(paths, blobs, strict=True)}

    chance = random.Random(0)
    for old, new in pairwise(
        map(files_at, git("rev-list", "--reverse", f"-{HISTORY_COMMITS}", "HEAD", "--", "pmb_lsp"))
    ):
        before, after = functions_of(old), functions_of(new)
        cases = {}
        for function, body in before.items():
            same = (
                [function]
                if function in after
                else [f for f in after if after[f] == body and f not in before]
            )
            if len(same) == 1 and old[function.path] != new.get(function.path):
                cases[function] = same[0]
        bench.write(old)
        anchored = {
            each: bench.anchor(each) for each in chance.sample(list(cases), min(len(cases), HISTORY_SAMPLE))
        }
        bench.write(new)
        yield from (
            ("This project's commits", bench.judge(*made, cases[each])) for each, made in anchored.items()
        )


def main() -> None:
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    worker = Worker()
    for package in [*(TUNING if "--tuning" in sys.argv else REPORTED), None]:
        with tempfile.TemporaryDirectory() as folder:
            bench = Workbench(folder, worker)
            for name, result in seeded(package, bench) if package else history(bench):
                tallies[name][result] += 1
    print("| Change | Trials | Right | Stale instead | On other code |\n|---|--:|--:|--:|--:|")
    for name, tally in tallies.items():
        print(f"| {name} | {tally.total()} | {tally['right']} | {tally['stale']} | {tally['wrong']} |")
    kept = sum((tally for name, tally in tallies.items() if not name.startswith("Deleted")), Counter())
    everything = sum(tallies.values(), Counter())
    wrong = everything["wrong"] / everything.total()
    print(f"\nFollowed: {kept['right'] / kept.total():.1%} of {kept.total()}.")
    print(f"On other code: {wrong:.2%} of {everything.total()}.")


if __name__ == "__main__":
    main()
