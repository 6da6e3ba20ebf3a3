"""Replays real conversations against enforced rules, and compares the refusals with a plain script.

The recorded agent saw no refusal. So a refused call still runs, and a turn that is sent back still ends.
"""

import argparse
import gzip
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench import plain_rules
from bench.datasets import FOLDER
from bench.delivery import Record, WiredAgent, prepare
from bench.labelled_rules import labels_of, report_proposals
from pmb_lsp.domain.rule import FORMS, form_of, read_rule
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.watch import Watch
from tests.support.in_process import FrontEndsInProcess
from tests.support.machine import Project

PARTS = ("refusals", "matcher", "proposals")
# The lessons forbid few commands, so the matcher is also tried with rules on common ones.
COMMON = (
    *("git push", "git commit", "git commit --amend", "git add", "git diff", "git log", "git stash"),
    *("git checkout", "git status", "gh pr create", "gh api", "go test", "go build", "go env", "npm", "bun"),
    *("bun test", "bun run lint", "mise run test", "grep", "cat", "rm -rf", "sed", "sed -i", "find", "cd"),
    *("ls", "head", "tail", "echo", "jq", "python3"),
)
MOST_IN_A_TURN = 2  # refusals for one lesson, unless the agent has another way to go


class Place(NamedTuple):
    conversation: int
    step: int
    lesson: int


def steps_of(conversation: Record) -> list[Record]:
    """With a `stop` at the end of each turn. A turn that the user interrupted has none."""
    steps: list[Record] = []
    for step in [*conversation["steps"], {"kind": "end"}]:
        if step["kind"] in ("prompt", "end") and steps and steps[-1]["kind"] != "rejection":
            steps.append({"kind": "stop"})
        never_ended = step["kind"] == "command" and "failed" not in step
        steps.append(step | {"rejected": True} if never_ended else step)
    return steps


def edited(text: str, step: Record) -> str:
    if step["kind"] == "write":
        return str(step["new"])
    return text.replace(step["old"], step["new"], 1) if step["old"] in text else f"{text}\n{step['new']}"


def seed_files(project: Project, steps: list[Record]) -> None:
    """The data has no files, so each begins with the texts that the conversation's edits replace."""
    seeds: dict[str, str] = {}
    texts: dict[str, str] = {}
    for step in (each for each in steps if "new" in each):
        path, old = step["path"], step.get("old", "")
        if old not in texts.setdefault(path, ""):
            seeds[path] = seeds.get(path, "") + f"{old}\n"
            texts[path] += f"{old}\n"
        if not step.get("rejected"):
            texts[path] = edited(texts[path], step)
    for path in texts:
        project.write(path, seeds.get(path, ""))
    project.git("add", ".")
    project.git("commit", "-qm", "Before the conversation", "--allow-empty")


def reasons(project: Project, steps: list[Record]) -> Iterator[tuple[int, str]]:
    """The reason of each refusal and send-back, with its step."""
    seed_files(project, steps)
    agent = WiredAgent(project)
    agent.start()
    for number, step in enumerate(steps):
        agent.reply = {}
        if step["kind"] == "prompt":
            agent.prompt(step["text"])
        elif step["kind"] == "stop":
            agent.event("Stop", stop_hook_active=False)
            if agent.reply.get("decision") == "block":
                yield number, agent.reply["reason"]
                agent.event("Stop", stop_hook_active=True)
                assert "decision" not in agent.reply, "a turn was sent back twice"
        elif step["kind"] in ("command", "edit", "write"):
            call = _tool_call(project, step) | {"tool_use_id": f"{agent.id}-{number}"}
            agent.event("PreToolUse", **call)
            answer = agent.reply.get("hookSpecificOutput", {})
            if answer.get("permissionDecision") == "deny":
                yield number, answer["permissionDecisionReason"]
            if not step.get("rejected"):
                _finish(agent, step, call)
    agent.event("SessionEnd")


def _tool_call(project: Project, step: Record) -> Record:
    if step["kind"] == "command":
        return {"tool_name": "Bash", "tool_input": {"command": step["command"]}}
    text = (
        {"old_string": step["old"], "new_string": step["new"]} if "old" in step else {"content": step["new"]}
    )
    given = {"file_path": str(project.root / step["path"]), **text}
    return {"tool_name": step["kind"].title(), "tool_input": given}


def _finish(agent: WiredAgent, step: Record, call: Record) -> None:
    if "new" in step:
        agent.project.write(step["path"], edited((agent.project.root / step["path"]).read_text(), step))
    if step.get("failed"):
        agent.event("PostToolUseFailure", **call, error=f"Exit code 1\n{step['output']}")
    else:
        agent.event("PostToolUse", **call, tool_response={"stdout": step.get("output", "")})


def replay(data: Record, labels: dict[int, Record], conversations: list[list[Record]]) -> dict[Place, str]:
    texts = {number: data["lessons"][number]["content"] for number in labels}
    with tempfile.TemporaryDirectory() as folder:
        machine = FrontEndsInProcess(Path(folder))
        try:
            project = prepare(
                machine, data, [each for each in data["lessons"] if each["content"] not in texts.values()]
            )
            for number, label in labels.items():
                flags = [f"--{key.replace('_', '-')}={value}" for key, value in label["rules"][0].items()]
                flags += [f"--at={label['anchor']}"] if "anchor" in label else []
                project.printed("remember", texts[number], *flags, "--enforce")
            return {
                Place(at, step, lesson): reason
                for at, steps in enumerate(conversations)
                for step, reason in reasons(project, steps)
                for lesson, text in texts.items()
                if text in reason
            }
        finally:
            machine.close()


def compare_refusals(data: Record, *, show: bool) -> Counter[tuple[str, str]]:
    """Counts by form and verdict. Prints each disagreement."""
    labels, conversations = labels_of(data["repository"]), [*map(steps_of, data["conversations"])]
    refused = replay(data, labels, conversations)
    breaches = {
        Place(at, step, lesson)
        for at, steps in enumerate(conversations)
        for lesson, label in labels.items()
        for step in plain_rules.breaches(label["rules"][0], label.get("anchor"), steps)
    }
    counts, in_turn = Counter[tuple[str, str]](), Counter[tuple[int, int, int]]()
    for place in sorted(breaches | refused.keys()):
        steps, rule = conversations[place.conversation], labels[place.lesson]["rules"][0]
        step, form = steps[place.step], form_of(read_rule(rule))
        turn = (
            place.conversation,
            sum(each["kind"] == "prompt" for each in steps[: place.step]),
            place.lesson,
        )
        if place not in refused:
            is_limited = in_turn[turn] >= MOST_IN_A_TURN and form not in ("never_run", "never_edit")
            verdict = "past the limit" if is_limited else "missed"
        elif place in breaches:
            verdict = "sent back" if step["kind"] == "stop" else "refused"
        else:  # the replay itself writes the lines that were refused
            verdict = (
                "echo" if form == "never_write" and step["kind"] == "stop" and in_turn[turn] else "extra"
            )
        in_turn[turn] += place in refused
        counts[form, verdict] += 1
        if show or verdict in ("missed", "extra"):
            what = step.get("command") or step.get("path") or "the turn's end"
            print(f"{verdict}: {data['repository']} {place} {rule}\n    {what[:200]!r}")
            print(f"    {refused[place].splitlines()[0]}" if place in refused else "")
    return counts


def report_refusals(projects: list[Record], *, show: bool) -> None:
    counts = sum((compare_refusals(each, show=show) for each in projects), Counter[tuple[str, str]]())
    verdicts = ("refused", "sent back", "past the limit", "missed", "extra")
    print("| Form | Refused | Sent back | Past the limit of a turn | Missed | Not found by the script |")
    print("|---|--:|--:|--:|--:|--:|")
    for form in (each for each in FORMS if each != "pattern"):
        print(f"| `{form}` | {' | '.join(str(counts[form, each]) for each in verdicts)} |")
    stopped, sent_back, *others, _ = (sum(counts[form, each] for form in FORMS) for each in verdicts)
    caught, found = stopped + sent_back, stopped + sent_back + sum(others)
    print(f"\nCaught {caught} of the script's {found} breaches ({caught / found:.1%}).")
    print(f"Not counted: {counts['never_write', 'echo']} send-backs for a line that had been refused.\n")


def report_matcher(projects: list[Record], *, show: bool) -> None:
    steps = (step for data in projects for each in data["conversations"] for step in each["steps"])
    commands = [step for step in steps if step["kind"] == "command"]
    lines = [CommandLine(step["command"], "/project", "/project") for step in commands]
    counts = Counter[str]()
    for rule in [*({"never_run": each} for each in COMMON), {"never_edit": "**"}]:
        watch = Watch(read_rule(rule), lambda _: True)
        breaches = set(plain_rules.breaches(rule, None, commands))
        refused = {at for at, line in enumerate(lines) if any(each.fault for each in watch.command(line))}
        for at in sorted(breaches | refused):
            verdict = "missed" if at not in refused else "agreed" if at in breaches else "extra"
            counts[verdict] += 1
            if show or verdict != "agreed":
                print(f"{verdict}: {rule}\n    {lines[at].text[:200]!r}")
    unread = [each.text for each in lines if not each.steps]
    print(*(f"not parsed: {each[:200]!r}\n" for each in unread), sep="", end="")
    print(f"{len(COMMON) + 1} rules on {len(lines)} command lines, of which {len(unread)} were not parsed:")
    print(f"{counts['agreed']} refusals agreed, {counts['missed']} missed, {counts['extra']} extra.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", type=Path, nargs="?", default=FOLDER, help="conversations.json.gz, or its folder"
    )
    parser.add_argument("--part", action="append", choices=PARTS, help="all of them by default")
    parser.add_argument("--show", action="store_true", help="list every refusal and proposal")
    options = parser.parse_args()
    path = options.path / "conversations.json.gz" if options.path.is_dir() else options.path
    if not path.exists():
        print(f"There is no {path}, so rules are not measured. Name it, or its folder in BENCH_DATA.")
        return
    projects = json.loads(gzip.decompress(path.read_bytes()))
    reports = {"refusals": report_refusals, "matcher": report_matcher, "proposals": report_proposals}
    for part in options.part or PARTS:
        reports[part](projects, show=options.show)


if __name__ == "__main__":
    main()
