"""Replays real conversations through Claude Code's hooks, and counts the lessons that came in time."""

import argparse
import gzip
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.datasets import FOLDER
from tests.support.hooked import Hooked
from tests.support.in_process import FrontEndsInProcess
from tests.support.machine import Machine, Project

STRANGERS = 500
# Whether the lessons keep their triggers, and whether other projects' lessons are in the store too.
SETUPS = {
    "triggers": (True, False),
    "text": (False, False),
    "crowded": (True, True),
    "crowded-text": (False, True),
}
_COMMENTS = {".go": "//", ".ts": "//", ".tsx": "//", ".js": "//"}

Record = dict[str, Any]


@dataclass
class Score:
    due: int = 0
    in_time: int = 0
    ever: int = 0
    injected: int = 0  # bytes, which the product's own count of tokens is in proportion to
    frames: int = 0  # the part of those that is not the text of the project's lessons
    everything: int = 0
    late: Counter[str] = field(default_factory=Counter)

    def row(self) -> str:
        shares = (self.in_time / self.due, self.ever / self.due)
        shares += (self.injected / self.everything, self.frames / self.everything)
        return " | ".join([str(self.due), *(f"{share:.1%}" for share in shares)])


class WiredAgent(Hooked):
    """Sends only the events that `connect` has subscribed to."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._wiring = json.loads((project.root / ".claude/settings.local.json").read_text())["hooks"]

    def send(self, payload: Record) -> str:
        matchers = (each.get("matcher") or ".*" for each in self._wiring.get(payload["hook_event_name"], []))
        is_wanted = any(re.fullmatch(each, payload.get("tool_name", "")) for each in matchers)
        return super().send(payload) if is_wanted else ""


def replies(project: Project, steps: list[Record]) -> Iterator[tuple[int, str]]:
    """Each reply, with the first step that it can have guided."""
    agent = WiredAgent(project)
    yield 0, agent.start()
    for number, step in enumerate(steps):
        kind, file = step["kind"], project.root / step.get("path", "")
        if step.get("rejected"):  # it never ran
            continue
        if kind == "prompt":
            if agent.turn:
                agent.stop()
            yield number, agent.prompt(step["text"])
        elif kind == "compact":
            yield number + 1, agent.start("compact")
        elif kind == "read":
            yield number + 1, agent.read(step["path"])
        elif kind == "command" and "failed" in step:  # else it never ended
            yield number + 1, agent.ran(step["command"], step.get("output", ""), int(step["failed"]))
        elif kind in ("edit", "write"):
            text = file.read_text() if kind == "edit" and file.exists() else ""
            old, new = step.get("old"), step["new"]
            project.write(step["path"], text.replace(old, new, 1) if old and old in text else text + new)
            yield number + 1, agent.tool(kind.title(), {"file_path": str(file)})
    agent.stop()
    agent.event("SessionEnd")


def prepare(machine: Machine, data: Record, items: list[Record]) -> Project:
    project = machine.project(git=False)
    shutil.rmtree(project.root)
    for path in data["files"]:
        project.write(path, f"{_COMMENTS.get(Path(path).suffix, '#')} stub\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Stubs"]):
        project.git(*arguments)
    agent = project.agent("claude-code")
    result = agent.call("record_batch", items=[{"type": "lesson", **each} for each in items])
    assert not result.get("errors"), result["errors"]
    project.printed("connect", "claude-code")
    project.printed("warmup")
    return project


def replay(project: Project, data: Record) -> Score:
    score, texts = Score(), [" ".join(each["content"].split()) for each in data["lessons"]]
    for conversation in data["conversations"]:
        first: dict[int, int] = {}
        for step, reply in replies(project, conversation["steps"]):
            given = [number for number, text in enumerate(texts) if text in reply]
            first = dict.fromkeys(given, step) | first
            score.injected += len(reply.encode())
            score.frames += len(reply.encode()) - sum(len(texts[each].encode()) for each in given)
        score.everything += sum(len(text.encode()) for text in texts)
        for due in conversation["due"]:
            step = first.get(due["lesson"])
            is_in_time = step is not None and step <= due["step"]
            score.due += 1
            score.ever += step is not None
            score.in_time += is_in_time
            score.late[texts[due["lesson"]]] += not is_in_time
    return score


def strangers(path: Path) -> list[Record]:
    rules = [rule for project in _load(path) for rule in project["lessons"]]
    return [{"content": each} for each in random.Random(0).sample(rules, STRANGERS)]


def _load(path: Path) -> list[Record]:
    with gzip.open(path) as file:
        return list(json.load(file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", type=Path, nargs="?", default=FOLDER, help="conversations.json.gz, or its folder"
    )
    parser.add_argument("--setup", action="append", choices=SETUPS, help="all of them by default")
    parser.add_argument("--project", default="", help="only those whose name has this in it")
    parser.add_argument("--quick", action="store_true", help="run the hook's code in this process")
    parser.add_argument("--late", action="store_true", help="list the lessons that came late")
    options = parser.parse_args()
    path = options.path / "conversations.json.gz" if options.path.is_dir() else options.path
    if not path.exists():
        print(f"There is no {path}, so delivery is not measured. Name it, or its folder in BENCH_DATA.")
        return
    print("| Project | Lessons | Due | In time | Ever | Tokens | Of those, not its lessons |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for data in (each for each in _load(path) if options.project in each["repository"]):
        for name in options.setup or SETUPS:
            has_triggers, is_crowded = SETUPS[name]
            items = [each if has_triggers else {"content": each["content"]} for each in data["lessons"]]
            if is_crowded:  # mixed, so that the order of recording favours neither
                items += strangers(path.with_name("review-lessons.json.gz"))
                random.Random(0).shuffle(items)
            with tempfile.TemporaryDirectory() as folder:
                machine = (FrontEndsInProcess if options.quick else Machine)(Path(folder))
                try:
                    (machine.home / "config.toml").unlink()  # which turns the model off
                    score = replay(prepare(machine, data, items), data)
                finally:
                    machine.close()
            print(f"| {data['repository']} | {name} | {score.row()} |", flush=True)
            for text, times in (+score.late).most_common() if options.late else ():
                print(f"    {times:3} {text[:100]}")


if __name__ == "__main__":
    main()
