"""Model-labelled pairs of texts: restatements, and texts that only look like them."""

from pathlib import Path
from typing import NamedTuple


class LabelledPair(NamedTuple):
    label: str  # "same", or how they differ
    language: str
    one: str
    other: str


def labelled_pairs(name: str) -> list[LabelledPair]:
    lines = (Path(__file__).with_name("labelled") / f"pairs_{name}.txt").read_text(encoding="utf-8")
    rows = (line.split(" ", 2) for line in lines.splitlines() if not line.startswith("#"))
    return [LabelledPair(label, language, *texts.split(" | ")) for label, language, texts in rows]
