"""Audits real conversations, compares the counts with a plain script's, and times it as they grow."""

import argparse
import gzip
import json
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench import plain_rules
from bench.datasets import FOLDER
from tests.support.in_process import InProcessMachine
from tests.support.machine import Machine, Project
from tests.support.transcripts import START, Worked

LABELS = Path(__file__).parent / "labelled" / "rules.toml"
REJECTED = "The user doesn't want to proceed with this tool use."
COPIES = (1, 4)

Record = dict[str, Any]


def has_run(step: Record) -> bool:
    return not step.get("rejected") and not step.get("output", "").startswith((REJECTED, "<tool_use_error>"))


def write_transcript(agent: Worked, steps: list[Record]) -> None:
    for step in steps:
        if step["kind"] == "prompt":
            agent.prompt(step["text"])
        elif "new" in step:
            agent.edit(step["path"], step.get("old"), step["new"], error="" if has_run(step) else REJECTED)
        elif "command" in step and has_run(step):
            agent.ran(step["command"], step.get("output", ""), int(step.get("failed", False)))
        elif "command" in step:
            agent.refused(step["command"], REJECTED)


def with_stops(steps: list[Record]) -> list[Record]:
    """As the plain script takes them."""
    done = ({"kind": "stop"} if each["kind"] == "prompt" else each for each in steps if has_run(each))
    return [*done, {"kind": "stop"}]


def labelled(data: Record) -> Iterator[Record]:
    for number, label in tomllib.loads(LABELS.read_text())[data["repository"]].items():
        if number.isdigit():
            content = data["lessons"][int(number)]["content"]
            yield {
                "type": "lesson",
                "content": content,
                "rule": label["rules"][0],
                "anchor": label.get("anchor"),
            }


def prepare(machine: Machine, data: Record, copies: int) -> tuple[Project, dict[str, Record]]:
    project = machine.project(f"{data['repository'].partition('/')[2]}-{copies}")
    for path in data["files"]:
        project.write(path, "")
    for number, conversation in enumerate(data["conversations"] * copies):
        name, start = f"{project.root.name}-{number}", START + 86_400 * number
        write_transcript(Worked(Path(machine.env["HOME"]), project.root, name, start), conversation["steps"])
    items = [*labelled(data)]
    stored = project.agent().call("record_batch", items=items)
    assert not stored["errors"], stored["errors"]
    return project, dict(zip(stored["ids"], items, strict=True))


def cpu_seconds(work: Callable[..., object], *arguments: str) -> float:
    """The engine is in this process."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def compare(project: Project, data: Record, lessons: dict[str, Record]) -> None:
    conversations = [with_stops(each["steps"]) for each in data["conversations"]]
    for found in (each for each in project.ask("audit")["lessons"] if each["id"] in lessons):
        rule, anchor = lessons[found["id"]]["rule"], lessons[found["id"]]["anchor"]
        tally = found["conversations"]
        broken = [len([*plain_rules.breaches(rule, anchor, steps)]) for steps in conversations]
        chances = [plain_chances(rule, anchor, steps) for steps in conversations]
        mark = "" if (sum(chances), sum(broken)) == (tally["chances"], tally["broken"]) else "differs"
        figures = f"{tally['broken']} of {tally['chances']} | {sum(broken)} of {sum(chances)}"
        print(f"| `{json.dumps(rule)}` | {figures} | {mark} |")


def plain_chances(rule: Record, anchor: str | None, steps: list[Record]) -> int:
    """The breaches of a rule that is like this one, but cannot be kept."""
    if "never_write" in rule:
        return sum("new" in step and plain_rules.covers(anchor, step["path"]) for step in steps)
    if "never_run" in rule:
        starts = ({"never_run": start} for start in rule.values())
        return len({number for each in starts for number in plain_rules.breaches(each, anchor, steps)})
    unkeepable = {key: "nothing-at-all" for key in ("run", "also_change") if key in rule}
    return len([*plain_rules.breaches(rule | unkeepable, anchor, steps)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path, nargs="?", default=FOLDER / "conversations.json.gz")
    projects = json.loads(gzip.decompress(parser.parse_args().conversations.read_bytes()))
    seconds = {(work, copies): 0.0 for work in ("import", "audit") for copies in COPIES}
    with tempfile.TemporaryDirectory() as folder:
        machine = InProcessMachine(Path(folder))
        try:
            print("| Rule | Broken, by `audit` | By the plain script | |\n|---|--:|--:|---|")
            for data, copies in ((data, copies) for data in projects for copies in COPIES):
                project, lessons = prepare(machine, data, copies)
                for work in ("import", "audit"):
                    seconds[work, copies] += cpu_seconds(project.ask, work)
                if copies == 1:
                    compare(project, data, lessons)
        finally:
            machine.close()
    for work in ("import", "audit"):
        few, many = (seconds[work, copies] for copies in COPIES)
        print(
            f"{work}: {few:.1f} s of CPU; {many:.1f} s with {COPIES[1]}x the transcripts: {many / few:.1f}x"
        )


if __name__ == "__main__":
    main()
