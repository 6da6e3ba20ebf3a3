"""Recall, a lens and a hook, here and at an earlier commit: `python -m bench.release [COMMIT]`."""

import compileall
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench.corpus import LESSONS_PER_MODULE, sentences, stock
from bench.hooks import LESSON, PROMPT
from bench.speed import FILE, MEMORIES
from bench.timing import medians
from pmb_lsp.workspace.launcher import launcher_path
from tests.support.machine import MODEL_CACHE, PMB_LSP, REPOSITORY, Machine

RELEASE = "460d3f6"
ROUNDS = 300


def install(commit: str, folder: Path) -> str:
    archive = folder / "source.tar"
    subprocess.check_call(["git", "archive", "--output", archive, commit], cwd=REPOSITORY)
    subprocess.check_call([sys.executable, "-m", "venv", folder / "venv"])
    subprocess.check_call(
        [folder / "venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", archive]
    )
    return str(folder / "venv/bin/pmb-lsp")


def actions_on(machine: Machine) -> dict[str, Callable[[], object]]:
    project = machine.project()
    agent = project.agent()
    assert agent.call("record_batch", items=stock(project, MEMORIES))["ok"]
    project.remember(LESSON, "ledgerly/money.py::to_cents")
    project.ask("warmup")
    editor, queries, numbers = project.editor(), sentences(seed=2), map(str, itertools.count())
    editor.open(FILE)

    def recall() -> None:
        assert agent.call("recall", query=next(queries))["semantic"]

    def lenses() -> None:
        assert len(editor.lenses(FILE)) == LESSONS_PER_MODULE

    def hook(event: str, **fields: object) -> bytes:
        payload = {"hook_event_name": event, "cwd": str(project.root), "prompt_id": next(numbers)} | fields
        return subprocess.check_output(
            [launcher_path(machine.home), "hook", "claude-code"],
            input=json.dumps(payload).encode(),
            cwd=project.root,
            env=machine.env | {"PMB_LSP_HOOK_SECONDS": "60"},  # or the deadline would hide a slow run
        )

    def prompt() -> None:
        text = f"{PROMPT}, as on invoice {next(numbers)}"
        assert LESSON.encode() in hook("UserPromptSubmit", session_id=next(numbers), prompt=text)

    ran = {"tool_input": {"command": "pytest -q"}, "tool_response": {"stdout": "2 passed in 0.01s"}}
    return {
        "Recall": recall,
        "Lens request": lenses,
        "Keystroke, then lens request": lambda: (editor.type(FILE, " ", (1, 21)), lenses()),
        "Hook of a prompt that is given a lesson": prompt,
        "Hook after a test run": lambda: hook("PostToolUse", session_id="one", tool_name="Bash", **ran),
    }


def main(commit: str = RELEASE) -> None:
    os.environ.update(MODEL_CACHE)
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installer would have
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, ExitStack() as stack:
        programs = {"now": PMB_LSP, "then": install(commit, Path(name))}
        now, then = (
            actions_on(stack.enter_context(closing(Machine(Path(name, side), model=True, program=program))))
            for side, program in programs.items()
        )
        print(f"| What | ms | ms at {commit} | Ratio |\n|---|--:|--:|--:|")
        for what in now:
            ours, theirs = medians(ROUNDS, now[what], then[what])
            print(f"| {what} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
