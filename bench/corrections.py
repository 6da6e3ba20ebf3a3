"""How often a prompt is kept as a correction, gets the reminder, or is taken for a repeat, and should be."""

import argparse
import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench.delivery import prepare
from pmb_lsp.domain.corrections import durable_note, remarks_in
from pmb_lsp.recall.repeats import repeats
from tests.support.in_process import FrontEndsInProcess
from tests.support.machine import Machine

LABELLED = Path(__file__).with_name("labelled")


def labelled_prompts(name: str) -> list[tuple[bool, str, str]]:
    """Whether each holds a lasting rule, its language and its text."""
    rows = (line.split(" ", 2) for line in _lines(f"corrections_{name}.txt"))
    return [(sign == "+", language, text.replace("\\n", "\n")) for sign, language, text in rows]


def labelled_repeats() -> list[tuple[bool, str, str]]:
    """Whether each remark repeats its lesson, and the two."""
    rows = ((line[0], *line[2:].split(" | ")) for line in _lines("repeats.txt"))
    return [(sign == "+", remark, lesson) for sign, remark, lesson in rows]


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "none"


def report_written() -> None:
    print("| Written prompts | Rules kept | Rules kept or reminded of | Others kept |\n|---|--:|--:|--:|")
    held_out = labelled_prompts("held_out")
    for title, rows in {
        "Held out, English": [row for row in held_out if row[1] == "en"],
        "Held out, other languages": [row for row in held_out if row[1] != "en"],
        "Tuned on": labelled_prompts("tuning"),
        "Indirect, held out": labelled_prompts("indirect_held_out"),
        "Indirect, tuned on": labelled_prompts("indirect_tuning"),
    }.items():
        rules, others = ([text for is_rule, _, text in rows if is_rule == each] for each in (True, False))
        kept, wrong = (sum(bool(durable_note(text)) for text in texts) for texts in (rules, others))
        noticed = sum(bool(durable_note(text) or remarks_in(text)) for text in rules)
        shares = (share(kept, len(rules)), share(noticed, len(rules)), share(wrong, len(others)))
        print(f"| {title} | {' | '.join(shares)} |")
    found = Counter((is_same, repeats(*texts)) for is_same, *texts in labelled_repeats())
    right, wrong_ones = (
        share(found[each, True], found[each, True] + found[each, False]) for each in (True, False)
    )
    print(f"\nWritten repeats, by words alone: {right} are found, and {wrong_ones} of the others.")


def report_prompts(machine: Machine, prompts: list[dict[str, str]]) -> None:
    """Each goes through Claude Code's hook after some work. A kept one is erased, so that none repeats it."""
    project, counts = machine.project(), Counter[tuple[str, str]]()
    for number, prompt in enumerate(prompts):
        if number % 25 == 0:
            agent = project.hooked()
            agent.whole_turn("Add a parser", passed=True)
        is_reminded = "record_batch" in agent.prompt(prompt["text"])
        notice = agent.reply.get("systemMessage", "")
        agent.stop()
        if is_kept := "Kept as a lesson" in notice:
            project.ask("delete", notice.split()[-1], "--yes")
        marks = {"all": True, "kept": is_kept, "reminded": is_reminded, "either": is_kept or is_reminded}
        counts.update((prompt["label"], name) for name, applies in marks.items() if applies)
    print("\n| Real prompts | Kept | Reminded of | Either |\n|---|--:|--:|--:|")
    for label in ("lasting", "unsure", "other"):
        shares = (share(counts[label, each], counts[label, "all"]) for each in ("kept", "reminded", "either"))
        print(f"| {label} | {' | '.join(shares)} |")


def report_repeats(machine: Machine, data: dict[str, Any]) -> None:
    """Lists what is taken for a repeat of the project's lessons, for the reader to judge."""
    (machine.home / "config.toml").unlink()  # which turns the model off
    project, sent, reminded = prepare(machine, data, data["lessons"]), 0, 0
    for conversation in data["conversations"]:
        agent = project.hooked()
        for prompt in (step["text"] for step in conversation["steps"] if step["kind"] == "prompt"):
            sent, reminded = sent + 1, reminded + ("record_batch" in agent.whole_turn(prompt, passed=None))
    found = project.query("SELECT words, memory_id FROM remarks WHERE is_repeat")
    print(f"\n{data['repository']}: reminders {share(reminded, sent)}, repeats {share(len(found), sent)}")
    for words, lesson_id in found:
        print(f"- {words}\n  {project.ask('show', lesson_id)['content']}")


def _lines(name: str) -> list[str]:
    lines = (LABELLED / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def _load(path: Path | None) -> Any:
    return json.loads(gzip.decompress(path.read_bytes())) if path else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="?", type=Path, help="prompts.json.gz")
    parser.add_argument("--conversations", type=Path, help="conversations.json.gz")
    options = parser.parse_args()
    report_written()
    reports: list[tuple[Any, Any]] = [(report_prompts, _load(options.prompts))] if options.prompts else []
    for report, data in reports + [(report_repeats, each) for each in _load(options.conversations)]:
        with tempfile.TemporaryDirectory() as folder:
            machine = FrontEndsInProcess(Path(folder))
            try:
                report(machine, data)
            finally:
                machine.close()


if __name__ == "__main__":
    main()
