"""The model-labelled rules of real lessons, and how the proposed rules compare with them."""

import tomllib
from pathlib import Path

from bench.delivery import Record

_LABELS = Path(__file__).parent / "labelled" / "rules.toml"


def labels_of(repository: str) -> dict[int, Record]:
    """By the lesson's index. A lesson for which no rule is right has none."""
    labels = tomllib.loads(_LABELS.read_text(encoding="utf-8"))[repository]
    return {int(key): label for key, label in labels.items() if key != "no_rule"}
