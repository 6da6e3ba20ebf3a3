"""The longest that a hook takes at 100,000 memories, while the engine does each kind of long work.

The hooks are whole processes, sent one after another and given time to finish. Its arguments choose among
the jobs.
"""

import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from bench.corpus import sentences
from bench.hooks import Hooks
from bench.large_store import AUTHOR, LARGE, project_holding
from bench.timing import milliseconds
from tests.editors.dashboard.served import PAGES, Served, api_of
from tests.support.machine import MODEL_CACHE, Machine, Project

DEADLINE_MS = 1_000
IMPORTED = 2_000
_BETWEEN_HOOKS_SECONDS = 0.1
_AFTERWARDS_SECONDS = 3  # a job may leave work to the engine's own threads

Jobs = dict[str, Callable[[], object]]


def conversation(hooks: Hooks) -> Iterator[Callable[[], object]]:
    prompts = sentences(seed=time.time_ns())
    while True:
        yield partial(hooks.prompt, next(prompts))
        yield partial(hooks.tool, "Read", file_path="ledgerly/money.py")
        yield partial(hooks.attempt, "Bash", command="pytest -q")
        yield partial(hooks.tool, "Bash", command="pytest -q")
        yield partial(hooks.send, "Stop")


def jobs_in(project: Project, hooks: Hooks) -> Jobs:
    person, agent, served = api_of(project), api_of(project, AUTHOR), Served(project)
    folder, texts = Path(tempfile.mkdtemp(dir=project.machine.folder)), sentences(seed=time.time_ns())
    (folder / "list.md").write_text("".join(f"- {each}\n" for each in itertools.islice(texts, IMPORTED)))

    def write() -> str:
        return agent.memories.record(items=[{"type": "decision", "content": next(texts)}])["ids"][0]

    def in_a_new_worktree() -> None:
        """Its own wording of a shared lesson gives it a catalog of its own."""
        project.git("worktree", "add", "-q", str(folder / "tree"))
        other = Project(project.machine, folder / "tree")
        other.write(".pmb-lsp/lessons/own.md", next(texts))
        other.ask("status")
        project.git("worktree", "remove", "--force", str(other.root))

    def brief() -> None:
        agent.briefing.session_brief(minutes=None)
        agent.briefing.project_overview(name="")

    def archive() -> None:
        """Only its beginning, since all its parts are alike and there are thousands."""
        due = person.insight.due_for_archive(days=30)
        project.ask("config", "set", "activity.archive_days", "30")
        time.sleep(20)
        assert person.insight.due_for_archive(days=30) < due

    def change_the_model() -> None:
        for is_enabled in ("false", "true"):
            project.ask("config", "set", "model.enabled", is_enabled)
            time.sleep(_AFTERWARDS_SECONDS)
        while not person.admin.status()["semantic"]:
            time.sleep(1)

    return {
        "nothing": partial(time.sleep, 10),
        "the first write": write,
        "starts of conversations": lambda: [
            hooks.send("SessionStart", next(texts), source="startup") for _ in range(3)
        ],
        "dashboard pages": lambda: [served.page(each) for each in PAGES],
        "briefs": brief,
        "a search of the past": partial(project.ask, "recall", "retry the refund", "--as-of", "2030-01-01"),
        "list": partial(project.printed, "list"),
        "review": partial(project.printed, "review"),
        "impact": partial(project.printed, "impact"),
        "doctor": partial(project.run, "doctor"),
        "backup": partial(project.printed, "backup", "--out", str(folder / "backup")),
        "export": partial(project.printed, "export", "--out", str(folder / "export.json")),
        "a new worktree": in_a_new_worktree,
        "an erasure": lambda: person.corrections.delete(memory_id=write()),
        "an import": partial(project.printed, "import", str(folder / "list.md")),
        "encoding and comparing it": partial(time.sleep, 20),
        "a change of model": change_the_model,
        "archiving old activity": archive,
    }


def measure(project: Project, chosen: list[str]) -> None:
    project.machine.env["PMB_LSP_HOOK_SECONDS"] = "60"  # or the deadline would hide a slow run
    hooks = Hooks(project)
    events, jobs, quiet = conversation(hooks), jobs_in(project, hooks), 0.0
    engine = psutil.Process(project.ask("status")["pid"])
    print("| During | Hooks | Longest, ms | Against quiet | Most engine CPU, ms | Share of the deadline |")
    print("|---|--:|--:|--:|--:|--:|")
    with ThreadPoolExecutor(1) as beside:
        for what in ["nothing", *chosen] if chosen else jobs:
            running, costs = beside.submit(jobs[what]), []
            last_seen = time.monotonic()
            while time.monotonic() < last_seen + _AFTERWARDS_SECONDS:
                is_running = not running.done()
                costs.append(cost_of(next(events), engine))
                time.sleep(_BETWEEN_HOOKS_SECONDS)
                last_seen = time.monotonic() if is_running else last_seen
            running.result()
            longest, cpu = map(max, zip(*costs, strict=True))
            quiet = quiet or longest
            cells = f"{len(costs)} | {longest:,.0f} | {longest / quiet:.1f} | {cpu:,.0f}"
            print(f"| {what} | {cells} | {cpu / DEADLINE_MS:.2f} |", flush=True)


def cost_of(hook: Callable[[], object], engine: psutil.Process) -> tuple[float, float]:
    """Its time, and the CPU time of all the engine's threads meanwhile, which a busy machine changes less."""
    before = sum(engine.cpu_times()[:2])
    return milliseconds(hook), (sum(engine.cpu_times()[:2]) - before) * 1000


def main() -> None:
    os.environ.update(MODEL_CACHE)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model=True)
        try:
            measure(project_holding(machine, LARGE), sys.argv[1:])
        finally:
            machine.close()


if __name__ == "__main__":
    main()
