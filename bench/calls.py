"""How right the structure and the call graph are: on model-labelled code, and against traced test runs."""

import ast
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.files import sources_under
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.worker import Worker
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.labelled import ASPECTS, LANGUAGES, compare
from tests.support.machine import MODEL_CACHE, REPOSITORY

# Source releases, which come with their tests.
PACKAGES = ("click==8.1.8", "tomlkit==0.13.2", "jinja2==3.1.6", "pyjwt==2.10.1")
DOWNLOADS = REPOSITORY / ".cache" / "bench"

Edge = tuple[str, str, str, str]


def scores(found: set[str], true: set[str]) -> str:
    precision, recall = len(found & true) / len(found), len(found & true) / len(true)
    return (
        f"{precision:.2f} / {recall:.2f} / {2 * precision * recall / (precision + recall):.2f} ({len(true)})"
    )


def labelled(worker: Worker) -> None:
    print("Precision / recall / F1 (labels)\n")
    print("| Language | Symbols | Other structure | Calls |\n|---|---|---|---|")
    for language in LANGUAGES:
        with tempfile.TemporaryDirectory() as folder:
            results = compare(language, Path(folder), worker)
        print(f"| {language} | {' | '.join(scores(*results[aspect][:2]) for aspect in ASPECTS)} |")


def unpacked(requirement: str, folder: Path) -> Path:
    archive = DOWNLOADS / f"{requirement.replace('==', '-')}.tar.gz"
    if not archive.exists():
        name = requirement.partition("=")[0]
        download = [
            "download",
            "--quiet",
            "--no-deps",
            "--no-binary",
            name,
            "--dest",
            str(DOWNLOADS),
            requirement,
        ]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder.resolve() / archive.name.removesuffix(".tar.gz")


def trace(root: Path) -> tuple[set[tuple[str, int]], dict[Edge, bool]]:
    """The lines that ran, and each call that was made, with whether the source spelled it as one."""
    paths = os.pathsep.join(map(str, (root / "src", root, Path(__file__).parent)))
    environment = os.environ | {"PYTHONPATH": paths, "CALL_TRACE": str(root.parent / "trace.json")}
    options = [
        "-p",
        "call_tracer",
        "-c",
        os.devnull,
        "--rootdir",
        ".",
        "--continue-on-collection-errors",
        "tests",
    ]
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=root, env=environment, capture_output=True)
    traced = json.loads((root.parent / "trace.json").read_text())
    calls = {tuple(call[:4]): call[4] for call in sorted(traced["calls"])}
    return {(path, line) for path, line in traced["lines"]}, calls


def lazy_functions(root: Path) -> set[tuple[str, int]]:
    """Generators and coroutines run when they are resumed, so a trace cannot say who called them."""
    return {
        (file.relative_to(root).as_posix(), node.lineno - 1)
        for file in root.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.AsyncFunctionDef)
        or (
            isinstance(node, ast.FunctionDef)
            and any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))
        )
    }


def against_a_trace(requirement: str, worker: Worker) -> tuple[set[Edge], set[Edge]]:
    """Prints a row, and returns the edges that were invented and those that were missed."""
    with tempfile.TemporaryDirectory() as folder:
        root = unpacked(requirement, Path(folder))
        ran, calls = trace(root)
        checkout, started = find_checkout(root), time.monotonic()
        graph = CallGraph(checkout, Indexer(checkout, worker).refresh(), worker)
        graph.complete(float("inf"))
        seconds, lazy_lines = time.monotonic() - started, lazy_functions(root)
        resolved, found = dict(graph.resolved()), graph.calls()
        lazy = {
            (source.path, symbol.name)
            for source in sources_under(root, resolved)
            for symbol in source.symbols
            if (source.path, symbol.span.line) in lazy_lines
        }
    claimed = {
        (*(callee.caller or (path, site.caller)), *callee.target)
        for path, sites in resolved.items()
        for site, callees in sites.items()
        for callee in callees
        if callee.direct and (path, site.line + 1) in ran and callee.target not in lazy
    }
    made = {edge for edge, explicit in calls.items() if explicit and edge[2:] not in lazy}
    invented, missed = claimed - calls.keys(), made - {(*caller, *callee) for caller, callee in found}
    precision, recall = 1 - len(invented) / len(claimed), 1 - len(missed) / len(made)
    print(f"| {requirement} | {len(made):,} | {precision:.3f} | {recall:.3f} | {seconds:.0f} |", flush=True)
    return invented, missed


def main() -> None:
    os.environ.update(MODEL_CACHE)
    worker = Worker()
    labelled(worker)
    print("\n| Package | Traced edges | Precision | Recall | Seconds |\n|---|--:|--:|--:|--:|")
    for requirement in PACKAGES:
        against_a_trace(requirement, worker)


if __name__ == "__main__":
    main()
