"""The model-labelled rules of real lessons, and how the proposed rules compare with them."""

import tomllib
from collections import Counter
from pathlib import Path

from bench.delivery import Record
from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import ABOUT_LINES, Rule, form_of, has_files, read_rule
from pmb_lsp.rules.lines import violations
from pmb_lsp.rules.suggestions import Suggestion, suggestion_for

_LABELS = Path(__file__).parent / "labelled" / "rules.toml"


def labels_of(repository: str) -> dict[int, Record]:
    """By the lesson's index. A lesson for which no rule is right has none."""
    labels = tomllib.loads(_LABELS.read_text(encoding="utf-8"))[repository]
    return {int(key): label for key, label in labels.items() if key != "no_rule"}


def verdict_of(proposal: Suggestion, label: Record | None) -> str:
    """It is "undecided" if the labels have no rule of its kind for a lesson that they give others."""
    if label is None:
        return "wrong"
    rule, accepted = proposal.rule, [*map(read_rule, label["rules"])]
    if _kind_of(rule) != _kind_of(accepted[0]):
        return "undecided"
    if has_files(rule):
        covered = matching(
            proposal.files or "**", [label[key] for key in ("inside", "outside") if key in label]
        )
        if covered != [label["inside"]]:
            return "wrong"
    if "breaches" not in label:
        return "right" if rule in accepted else "wrong"
    catches = any(all(_flags(rule, each, label) for each in group) for group in label["breaches"])
    return "right" if catches and not any(_flags(rule, each, label) for each in label["allowed"]) else "wrong"


def _kind_of(rule: Rule) -> str:
    return "lines" if form_of(rule) in ABOUT_LINES else form_of(rule)


def _flags(rule: Rule, example: str, label: Record) -> bool:
    if "never_edit" in rule:
        return bool(matching(rule["never_edit"], [example]))
    is_a_go_statement = label["inside"].endswith(".go") and not example.startswith("import")
    text = f"func main() {{\n{example}\n}}" if is_a_go_statement else example
    return bool(violations(rule, Source(label["inside"], text)))


def report_proposals(projects: list[Record], *, show: bool) -> None:
    """What review proposes for each lesson's text alone: a rule, and the files that it needs."""
    proposed, expressible = Counter[str](), Counter[str]()
    for data in projects:
        labels = labels_of(data["repository"])
        for number, lesson in enumerate(data["lessons"]):
            label = labels.get(number)
            proposal = suggestion_for(Draft(kind="lesson", content=lesson["content"], occurred_at=0))
            verdict = verdict_of(proposal, label) if proposal else "none"
            is_expected = label is not None and label["fits"] != "aside"
            expressible[verdict] += is_expected
            proposed[verdict] += proposal is not None
            if verdict in ("wrong", "undecided") or (show and (proposal or is_expected)):
                print(f"{verdict}: {data['repository']} {number} {proposal or ''}")
    right, wrong, undecided = expressible["right"], proposed["wrong"], proposed["undecided"]
    print(f"Of {expressible.total()} expressible lessons, {right} got a right proposal.")
    print(f"Of {proposed.total()} proposals, {wrong} were wrong and {undecided} undecided.")
