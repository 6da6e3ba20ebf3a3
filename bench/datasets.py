"""The public data sets, as stores to fill and questions to ask."""

import gzip
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tests.support.machine import REPOSITORY

FOLDER = Path(os.environ.get("BENCH_DATA") or REPOSITORY.parent / "shared" / "data")
QUICK = bool(os.environ.get("BENCH_QUICK"))
PARTS = ("reported", "tuning", "all")
MISSING = f"""The data sets are not in {FOLDER}, so quality is not measured. Name their folder in BENCH_DATA.
They come from GitHub: snap-research/LoCoMo, google-deepmind/xquad and baz-scm/awesome-reviewers.
docs/recall.md gives each file's layout."""

_FILES = ("locomo5", "xquad", "review-lessons")
# How many of each set's first entries were tuned on. The rest are reported.
_TUNED_CONVERSATIONS, _TUNED_PASSAGES, _TUNED_PROJECTS = 2, 96, 12


@dataclass(frozen=True)
class Question:
    group: str
    text: str
    answers: frozenset[int]  # positions among the store's items


@dataclass(frozen=True)
class Store:
    name: str
    items: list[dict[str, str]]
    questions: list[Question]


@dataclass(frozen=True)
class Measure:
    title: str
    groups: tuple[str, ...]
    depth: int


_FOREIGN = ("de", "es", "ru", "zh", "ar")
MEASURES = (
    Measure("LoCoMo sessions, hit@1", ("sessions",), 1),
    Measure("LoCoMo sessions, hit@10", ("sessions",), 10),
    Measure("LoCoMo turns, hit@1", ("turns",), 1),
    Measure("LoCoMo turns, hit@10", ("turns",), 10),
    Measure("XQuAD, six languages, top 10", ("en", *_FOREIGN), 10),
    Measure("XQuAD, five foreign languages, top 1", _FOREIGN, 1),
    Measure("Review lessons by comment, top 3", ("comment",), 3),
    Measure("Review lessons by code, top 3", ("code",), 3),
)


def available() -> bool:
    return all((FOLDER / f"{name}.json.gz").is_file() for name in _FILES)


def stores(part: str) -> list[Store]:
    """In quick mode, the first store of each kind with a fifth of its questions."""
    kinds = [
        list(each) for each in (locomo(part, "sessions"), locomo(part, "turns"), xquad(part), reviews(part))
    ]
    if QUICK:
        return [Store(first.name, first.items, first.questions[::5]) for first, *_ in kinds]
    return [store for kind in kinds for store in kind]


def hit_rates(answered: Iterable[tuple[Question, list[int]]]) -> list[float]:
    """A percentage for each of the measures."""
    by_group = defaultdict(list)
    for question, ranking in answered:
        by_group[question.group].append((question.answers, ranking))
    rates = []
    for measure in MEASURES:
        cases = [case for group in measure.groups for case in by_group[group]]
        hits = sum(not answers.isdisjoint(ranking[: measure.depth]) for answers, ranking in cases)
        rates.append(100 * hits / len(cases) if cases else float("nan"))
    return rates


def locomo(part: str, unit: str) -> Iterator[Store]:
    for sample in _part(_load("locomo5"), part, _TUNED_CONVERSATIONS):
        items, places, conversation = [], {}, sample["conversation"]
        for name, turns in conversation.items():
            if not isinstance(turns, list):
                continue
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")  # noqa: DTZ007
            shared = {"type": "fact", "session": name, "timestamp": when.replace(tzinfo=UTC).isoformat()}
            for group in [turns] if unit == "sessions" else ([turn] for turn in turns):
                places |= {turn["dia_id"]: len(items) for turn in group}
                items.append(shared | {"content": "\n".join(f"{t['speaker']}: {t['text']}" for t in group)})
        questions = []
        for asked in sample["qa"]:
            evidence = re.findall(r"D\d+:\d+", " ".join(asked["evidence"]))
            if answers := frozenset(places[each] for each in evidence if each in places):
                questions.append(Question(unit, asked["question"], answers))
        yield Store(f"{sample['sample_id']}-{unit}", items, questions)


def xquad(part: str, first: int = 0) -> Iterator[Store]:
    """Every passage is stored, and every third question is asked in each language."""
    data = _load("xquad")
    asked = _part(range(len(data["passages"])), part, _TUNED_PASSAGES)
    questions = [
        Question(language, question["text"], frozenset([question["passage"]]))
        for language, each in data["questions"].items()
        for question in each[first::3]
        if question["passage"] in asked
    ]
    yield Store("xquad", [{"type": "fact", "content": text} for text in data["passages"]], questions)


def reviews(part: str) -> Iterator[Store]:
    phrasings: dict[str, Callable[[Any], str]] = {
        "comment": lambda query: query["comment"],
        "code": lambda query: f"{query['path']}\n{query['code']}",
    }
    for project in _part(_load("review-lessons"), part, _TUNED_PROJECTS):
        questions = [
            Question(group, phrase(query), frozenset([query["lesson"]]))
            for group, phrase in phrasings.items()
            for query in project["queries"]
        ]
        items = [{"type": "lesson", "content": text} for text in project["lessons"]]
        yield Store(project["repository"].replace("/", "-"), items, questions)


def _part(entries: Any, part: str, tuned: int) -> Any:
    return {"tuning": entries[:tuned], "reported": entries[tuned:], "all": entries}[part]


def _load(name: str) -> Any:
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
