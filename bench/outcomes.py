"""How often the classifier is right about the captured runs in tests/runs/."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmb_lsp.domain.evidence import Check
from pmb_lsp.outcomes.classify import classify

RUNS = Path(__file__).parents[1] / "tests" / "runs"


def answered(part: str) -> Iterator[tuple[dict[str, Any], str | None, str]]:
    """Each run of `tuning` or `held-out`, with the kind and the result that it is given."""
    for file in sorted((RUNS / part).glob("*.jsonl")):
        for run in map(json.loads, file.read_text().splitlines()):
            check = _classified(run)
            yield run, *((check.kind, check.result) if check else (None, "unknown"))


def _classified(run: dict[str, Any]) -> Check | None:
    return classify(run["command"], run["exit_code"], run["output"], scripts=lambda _: run.get("scripts", {}))


def main(parts: list[str]) -> None:
    for part in parts or ["tuning", "held-out"]:
        tally: Counter[str] = Counter()
        for run, kind, result in answered(part):
            right = (kind, result) == (run["kind"], run["result"])
            by_exit_code = "unknown" if not run["kind"] else "fail" if run["exit_code"] else "pass"
            tally.update(
                runs=1,
                right=right,
                passes=run["result"] == "pass",
                lost_passes=run["result"] == "pass" and result == "unknown",
                false_passes=result == "pass" != run["truth"],
                exit_code_right=by_exit_code == run["result"],
                exit_code_false_passes=by_exit_code == "pass" != run["truth"],
            )
            if not right:
                print(f"  {run['tool']}, {run['case']}: {result}, not {run['result']}: {run['command']!r}")
        for reader, prefix in [("the classifier", ""), ("the exit code alone", "exit_code_")]:
            right_count, runs = tally[f"{prefix}right"], tally["runs"]
            print(
                f"{part}, {reader}: {right_count} of {runs} right ({right_count / runs:.1%}),",
                f"{tally[f'{prefix}false_passes']} false passes",
            )
        lost, passes = tally["lost_passes"], tally["passes"]
        print(f"{part}: {lost} of {passes} real passes read as unknown ({lost / passes:.1%})")


if __name__ == "__main__":
    main(sys.argv[1:])
