"""How many of the rules in labelled rules files become lessons, and how many lessons are no rules.

Each NAME.md in FOLDER has a NAME.labels.json beside it: `{"rules": [[FIRST, LAST], ...], "unsure": [...]}`.
Lines count from 1, and a span includes its last line.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.corrections import share
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.texts import read_intact


class LabelledFile(NamedTuple):
    name: str
    text: str
    rules: list[range]  # lines, from 0
    unsure: list[range]


def labelled_files(folder: Path) -> Iterator[LabelledFile]:
    for path in sorted(folder.glob("*.labels.json")):
        name, labels = path.name.removesuffix(".labels.json"), json.loads(path.read_text(encoding="utf-8"))
        rules, unsure = (
            [range(first - 1, last) for first, last in labels.get(key, [])] for key in ("rules", "unsure")
        )
        yield LabelledFile(name, read_intact(folder / f"{name}.md"), rules, unsure)


def overlaps(lines: range, spans: list[range]) -> bool:
    return any(span.start < lines.stop and lines.start < span.stop for span in spans)


def _counts(file: LabelledFile, show: bool) -> tuple[int, int, int, int]:
    """Rules taken, rules, lessons that are no rules, and lessons."""
    items = read_rules(file.text).items
    missed = [rule for rule in file.rules if not overlaps(rule, [item.lines for item in items])]
    lessons = {item.text: item for item in items}
    right = {item.text for item in items if overlaps(item.lines, file.rules + file.unsure)}
    wrong = [item for text, item in lessons.items() if text not in right]
    if show:
        lines = file.text.split("\n")
        for rule in missed:
            print(f"missed {file.name}:{rule.start + 1} {' '.join(lines[rule.start : rule.stop])}")
        for item in wrong:
            print(f"no rule {file.name}:{item.lines.start + 1} {item.text}")
    return len(file.rules) - len(missed), len(file.rules), len(wrong), len(lessons)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="list the misses")
    options = parser.parse_args()
    rows = [(file.name, _counts(file, options.show)) for file in labelled_files(options.folder)]
    if not rows:
        parser.error(f"{options.folder} has no NAME.labels.json")
    total = tuple(sum(column) for column in zip(*(counts for _, counts in rows), strict=True))
    print("| File | Rules taken | Lessons that are no rules |\n|---|--:|--:|")
    for name, (taken, rules, wrong, lessons) in [*rows, (f"All {len(rows)}", total)]:
        print(f"| {name} | {share(taken, rules)} | {share(wrong, lessons)} |")


if __name__ == "__main__":
    main()
