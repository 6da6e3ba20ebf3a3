"""`make bench`: what a hook adds to an agent's turn, as a whole process, and whether it is served in time.

Its arguments choose among the parts: `cost`, `cold` and `busy`.
"""

import compileall
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pmb_lsp
from bench.corpus import sentences, stock
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from pmb_lsp.workspace.launcher import launcher_path
from tests.support.machine import MODEL_CACHE, REPOSITORY, Machine, Project

LESSONS = (48, 500)
ROUNDS = 100
MEMORIES = 10_000
SHARED_FILES = 100
COLD_STARTS = 5
TREES, SUBFACTS = 100, 200
FLOOR = "`python -c pass`"
LESSON = "Never use float for money; keep amounts as integer cents"
PROMPT = "Fix how money amounts are converted from float to cents"
STANDING = "Ask before you add a dependency"
# They share no word.
PARAPHRASED = "Passwords must be hashed with bcrypt before they are saved"
PARAPHRASE = "Добавь хеширование паролей пользователей перед сохранением в базу данных"
ENFORCED = {
    "Install packages with uv": ("--never-run", "pip"),
    "The schema is generated": ("--never-edit", "gen/**"),
    "Lint before each commit": ("--run", "make lint", "--before", "git commit"),
    "Leave no debugger behind": ("--never-write", r"breakpoint\("),
}
_YOUNG_SECONDS = 11  # until then, an engine lets a prompt take longer


class Hooks:
    """Through the launcher, as agents run them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._command = [str(launcher_path(project.machine.home)), "hook", "claude-code"]

    def run(self, command: list[str], payload: object = None) -> str:
        root, env = self._project.root, self._project.machine.env
        return subprocess.check_output(command, input=json.dumps(payload), cwd=root, env=env, text=True)

    def send(self, event: str, session: str = "one", **fields: object) -> str:
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self._project.root)}
        return self.run(self._command, payload | fields)

    def prompt(self, text: str, session: str = "one") -> str:
        return self.send("UserPromptSubmit", session, prompt=text, prompt_id=_new_id())

    def tool(self, name: str, **arguments: str) -> str:
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": _new_id()}
        return self.send("PostToolUse", tool_response={"stdout": "2 passed in 0.01s"}, **call)

    def attempt(self, name: str, **arguments: str) -> str:
        return self.send("PreToolUse", tool_name=name, tool_input=arguments, tool_use_id=_new_id())

    def is_served(self) -> bool:
        """A new conversation and new words each time, so that nothing is skipped or comes from a cache."""
        return LESSON in self.prompt(f"{PROMPT}, as on invoice {_new_id()}", _new_id())


def _new_id() -> str:
    return str(time.monotonic_ns())


def plain_python(folder: Path) -> Path:
    """This environment without its .pth hooks, which would slow a bare start and so flatter each ratio."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = [str(REPOSITORY), *(each for each in sys.path if each.endswith("site-packages"))]
    (next(folder.rglob("site-packages")) / "paths.pth").write_text("\n".join(packages))
    return folder / "bin" / "python"


@contextmanager
def new_project() -> Iterator[Project]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model=True)
        try:
            yield machine.project()
        finally:
            machine.close()


def fill(project: Project, items: list[dict[str, str]]) -> None:
    agent = project.agent()
    for start in range(0, len(items), 1_000):
        agent.call("record_batch", items=items[start : start + 1_000])
    agent.close()
    project.remember(LESSON, "ledgerly/money.py::to_cents")
    project.ask("warmup")


def stop_engine(project: Project) -> None:
    while project.machine.engines():  # one that a hook has just started may take the place
        project.ask("stop")


def measure_cost(project: Project, lessons: int) -> None:
    texts = itertools.islice(sentences(seed=1), lessons - 1 - len(ENFORCED))
    fill(project, [{"type": "lesson", "content": text} for text in texts])
    for text, flags in ENFORCED.items():
        project.ask("remember", text, *flags, "--enforce")
    python = plain_python(project.machine.folder / "plain")
    launcher = launcher_path(project.machine.home)
    launcher.write_text(launcher.read_text().replace(sys.executable, str(python)))
    project.machine.env["PMB_LSP_HOOK_SECONDS"] = "60"  # or the deadline would hide a slow run
    hooks, others = Hooks(project), sentences(seed=2)
    time.sleep(_YOUNG_SECONDS)

    def served() -> None:
        assert hooks.is_served()

    quiet: dict[str, Callable[[], str]] = {
        "Before a command": lambda: hooks.attempt("Bash", command="cd ledgerly && ls -l"),
        "Before an edit": lambda: hooks.attempt(
            "Edit", file_path="README.md", old_string="L", new_string="l"
        ),
        "After a read": lambda: hooks.tool("Read", file_path="README.md"),
        "After a command": lambda: hooks.tool("Bash", command="ls -l"),
        "After a test run": lambda: hooks.tool("Bash", command="pytest -q"),
        "After an edit": lambda: hooks.tool("Edit", file_path="README.md"),
    }
    assert "deny" in hooks.attempt("Bash", command="pip install rich")
    prompts: dict[str, Callable[[], object]] = {
        "Prompt that is given a lesson": served,
        "Further prompt of one conversation": lambda: hooks.prompt(next(others)),
    }
    project.write("README.md", "Ledgerly\n")
    hooks.prompt("Let us begin")
    print(f"\nWith {lessons} lessons:\n\n{TABLE_HEAD}")
    for actions in (quiet, prompts):
        bare, *times = medians(ROUNDS, partial(hooks.run, [str(python), "-c", "pass"]), *actions.values())
        for what, each in zip(actions, times, strict=True):
            row(what, each, FLOOR, bare)
        assert actions is prompts or not any(action() for action in quiet.values())


def measure_cold_starts(project: Project, what: str, prepare: Callable[[], object]) -> None:
    hooks, served, starts, prompts = Hooks(project), 0, [], []
    for _ in range(COLD_STARTS):
        stop_engine(project)
        prepare()
        session, began = _new_id(), time.perf_counter()
        at_start = hooks.send("SessionStart", session, source="startup")
        starts.append(time.perf_counter() - began)
        by_meaning = hooks.prompt(PARAPHRASE, session)
        prompts.append(time.perf_counter() - began - starts[-1])
        stop_engine(project)
        served += STANDING in at_start and PARAPHRASED in by_meaning and hooks.is_served()
    print(
        f"With {what} and the engine stopped, a start, its first prompt and a prompt with no start were all "
        f"served {served} times of {COLD_STARTS}. At most, a start took {max(starts):.1f} s, and its prompt "
        f"{max(prompts):.1f} s."
    )


def measure_faults(project: Project) -> None:
    hooks = Hooks(project)
    tool_call = partial(hooks.tool, "Bash", command="pytest")
    stopped = []
    for _ in range(3):
        stop_engine(project)
        stopped.append(milliseconds(tool_call))
    pid = project.ask("status")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        frozen = [milliseconds(each) for each in (tool_call, hooks.is_served) * 3]
    finally:
        os.kill(pid, signal.SIGCONT)
    print(f"Longest tool call with the engine stopped: {max(stopped):.0f} ms.")
    print(f"Longest tool call or prompt with it frozen: {max(frozen):.0f} ms.")


def share(project: Project) -> None:
    """Files that the store has never read."""
    for file in project.machine.home.glob("stores/*/memory.sqlite*"):
        file.unlink()
    folder, others = ".pmb-lsp/lessons", itertools.islice(sentences(seed=3), SHARED_FILES - 3)
    for number, text in enumerate(others):
        project.write(f"{folder}/{number}.md", text)
    project.write(f"{folder}/money.md", f"---\nanchor: ledgerly/money.py::to_cents\n---\n{LESSON}")
    project.write(f"{folder}/passwords.md", f"---\nanchor: pytest.ini\n---\n{PARAPHRASED}")
    project.write(f"{folder}/standing.md", f"---\nalways: true\n---\n{STANDING}")


def cost() -> None:
    for lessons in LESSONS:
        with new_project() as project:
            measure_cost(project, lessons)


def cold() -> None:
    with new_project() as project:
        project.ask("status")
        measure_cold_starts(project, f"{SHARED_FILES} unread shared files", partial(share, project))
        measure_faults(project)
    with new_project() as project:
        project.ask("pin", project.remember(STANDING))
        project.remember(PARAPHRASED, "pytest.ini")  # without an anchor, it would come at the start
        fill(project, stock(project, MEMORIES - 3))
        measure_cold_starts(project, f"{MEMORIES:,} memories", lambda: None)


def busy() -> None:
    texts = sentences(seed=4)
    trees = [
        {"type": "fact_tree", "main": next(texts), "subfacts": [*itertools.islice(texts, SUBFACTS)]}
        for _ in range(TREES)
    ]
    with new_project() as project, ThreadPoolExecutor(1) as beside:
        fill(project, [])
        hooks, channel = Hooks(project), project.channel("agent:bench")
        channel.socket.settimeout(None)
        project.write("list.md", "".join(f"- {each}\n" for each in itertools.islice(texts, MEMORIES)))
        time.sleep(_YOUNG_SECONDS)
        jobs: dict[str, Callable[[], object]] = {
            "no other work": partial(time.sleep, 10),
            f"a batch of {TREES} trees": partial(channel.call, "memories.record", {"items": trees}),
            f"an import of {MEMORIES:,} lines": partial(project.ask, "import", "list.md"),
            "encoding them": partial(time.sleep, 10),
        }
        for what, job in jobs.items():
            running, served, times = beside.submit(job), list[bool](), list[float]()
            while not running.done():
                times.append(milliseconds(lambda served=served: served.append(hooks.is_served())))
                time.sleep(0.3)
            running.result()
            print(
                f"During {what}, {sum(served)} prompts of {len(served)} were served, in a median of "
                f"{statistics.median(times):.0f} ms and at most {max(times):.0f}.",
                flush=True,
            )


def main() -> None:
    os.environ.update(MODEL_CACHE)
    compileall.compile_dir(Path(pmb_lsp.__file__).parent, quiet=1)  # as an installer would have
    parts = {part.__name__: part for part in (cost, cold, busy)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
