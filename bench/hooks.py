"""`make bench`: what a hook adds to an agent's turn, as a whole process, against a bare Python."""

import compileall
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pmb_lsp
from bench.corpus import sentences
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from pmb_lsp.workspace.launcher import launcher_path
from tests.support.machine import MODEL_CACHE, Machine, Project

LESSONS = 48
ROUNDS = 100
COLD_STARTS = 5
BARE = [sys.executable, "-c", "import json, socket"]
FLOOR = '`python -c "import json, socket"`'
LESSON = "Never use float for money; keep amounts as integer cents"
PROMPT = "Fix how money amounts are converted from float to cents"


def process(project: Project, command: list[str], payload: object = None) -> bytes:
    given = json.dumps(payload).encode()
    return subprocess.check_output(command, input=given, cwd=project.root, env=project.machine.env)


def measure(project: Project) -> None:
    # Through the launcher, as agents run it.
    command = [str(launcher_path(project.machine.home)), "hook", "claude-code"]
    numbers, others = map(str, itertools.count()), sentences(seed=2)

    def hook(event: str, session: str = "one", **fields: object) -> bytes:
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(project.root)}
        return process(project, command, payload | {"prompt_id": next(numbers)} | fields)

    def served() -> None:
        # A new conversation and new words each time, so that nothing is skipped or comes from a cache.
        prompt = f"{PROMPT}, as on invoice {next(numbers)}"
        assert LESSON.encode() in hook("UserPromptSubmit", next(numbers), prompt=prompt)

    def tool(name: str, **arguments: str) -> None:
        response = {"stdout": "2 passed in 0.01s"}
        hook("PostToolUse", tool_name=name, tool_input=arguments, tool_response=response)

    actions: dict[str, Callable[[], object]] = {
        "Prompt that is given a lesson": served,
        "Further prompt of one conversation": lambda: hook("UserPromptSubmit", prompt=next(others)),
        "After a test run": lambda: tool("Bash", command="pytest -q"),
        "After an edit": lambda: tool("Edit", file_path="ledgerly/money.py"),
    }
    bare, *times = medians(ROUNDS, lambda: process(project, BARE), *actions.values())
    print(TABLE_HEAD)
    for what, time in zip(actions, times, strict=True):
        row(what, time, FLOOR, bare, target=2.5 if "prompt" in what.lower() else None)


def measure_faults(project: Project) -> None:
    """The longest of a few runs of each kind of event, with the engine stopped and then frozen."""
    command = [str(launcher_path(project.machine.home)), "hook", "claude-code"]
    payloads = [
        {"hook_event_name": "UserPromptSubmit", "prompt": "Fix the rounding"},
        {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "pytest"}},
    ]

    def longest(prepare: Callable[[], object]) -> float:
        times = []
        for payload in payloads * 3:
            prepare()
            times.append(milliseconds(partial(process, project, command, payload | {"session_id": "faults"})))
        return max(times)

    def stop_engine() -> None:
        while project.machine.engines():  # one that a hook has just started may take the place
            project.ask("stop")

    def is_served_cold(session: str) -> bool:
        stop_engine()
        process(project, command, {"hook_event_name": "SessionStart", "session_id": f"cold-{session}"})
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"cold-{session}", "prompt": PROMPT}
        return LESSON.encode() in process(project, command, payload)

    stopped = longest(stop_engine)
    served = sum(is_served_cold(str(number)) for number in range(COLD_STARTS))
    pid = project.ask("status")["pid"]
    try:
        frozen = longest(lambda: os.kill(pid, signal.SIGSTOP))
    finally:
        os.kill(pid, signal.SIGCONT)
    print(f"\nLongest run: {stopped:.0f} ms with the engine stopped, {frozen:.0f} ms with it frozen.")
    print(f"A prompt right after a cold start got its lesson {served} times of {COLD_STARTS}.")


def main() -> None:
    os.environ.update(MODEL_CACHE)
    compileall.compile_dir(Path(pmb_lsp.__file__).parent, quiet=1)  # as an installer would have
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model=True)
        try:
            project = machine.project()
            texts = itertools.islice(sentences(seed=1), LESSONS - 1)
            project.agent().call(
                "record_batch", items=[{"type": "lesson", "content": text} for text in texts]
            )
            project.remember(LESSON, "ledgerly/money.py::to_cents")
            assert project.ask("warmup")["memories"] == LESSONS
            machine.env["PMB_LSP_HOOK_SECONDS"] = "60"  # or the deadline would hide a slow run
            measure(project)
            del machine.env["PMB_LSP_HOOK_SECONDS"]
            measure_faults(project)
        finally:
            machine.close()


if __name__ == "__main__":
    main()
