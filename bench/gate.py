"""What auto-recall volunteers: how often the right lesson, and how often anything when it should not."""

import argparse
import gzip
import json
import os
import random
import statistics
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from bench import datasets
from bench.labelled_prompts import Lessons, Prompt, read_projects, with_logs
from bench.offline import OfflineStore
from bench.systems import MODEL
from pmb_lsp.recall.confidence import BY_WORDS, RELEVANT, Features, Weights, chance_of, weights_for
from pmb_lsp.recall.copies import without_copies
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.search import Found, Search
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.recall.words import terms
from pmb_lsp.workspace.settings import Settings
from tests.support.machine import MODEL_CACHE

_LARGE_STORE = 500
_FIRST_PROJECTS = {"tuning": "subscriptions", "reported": "delivery"}
_FITTED_NOISE = 0.045  # under 5%, since weights flatter the prompts that they were fitted to
_CHARACTERS_PER_TOKEN = 4
_BINS = (0.02, 0.1, RELEVANT, 0.4, 0.6, 0.8, 1.0)
_JUDGED = 12
_LONG = 500  # characters; most such prompts are pasted plans


class Trial(NamedTuple):
    lessons: Lessons
    prompts: list[Prompt]


def trials(part: str) -> dict[str, list[Trial]]:
    labelled = read_projects("tuning" if part == "tuning" else "held_out")
    first = Trial(*labelled.pop(_FIRST_PROJECTS[part]))
    own = [Trial(*each) for each in labelled.values()]
    found = {
        "Several projects": own,
        "Short lessons": [first],
        "The same, with a pasted log": [Trial(first.lessons, with_logs([*filter(_is_task, first.prompts)]))],
    }
    if datasets.available():
        projects = list(datasets.reviews(part))
        rules = [item["content"] for project in projects for item in project.items]
        random.Random(0).shuffle(rules)
        large = dict(islice((first.lessons | {rule: [] for rule in rules}).items(), _LARGE_STORE))
        found[f"The same, among {len(large)}"] = [Trial(large, first.prompts)]
        found["Review lessons"] = [_review(project, first.prompts) for project in projects]
    return found


def without_phrases(group: list[Trial]) -> list[Trial]:
    return [Trial({text: [] for text in lessons}, prompts) for lessons, prompts in group]


def _small_stores(named: dict[str, list[Trial]]) -> list[Trial]:
    return [*named["Several projects"], *named["Short lessons"]]


def _is_task(prompt: Prompt) -> bool:
    """Thanks above a stack trace are no longer small talk."""
    return Query(prompt.text).substance >= 1


def _review(project: datasets.Store, prompts: list[Prompt]) -> Trial:
    rules = [item["content"] for item in project.items]
    comments = [
        Prompt(q.text, "en", rules[min(q.answers)]) for q in project.questions if q.group == "comment"
    ]
    return Trial(
        {rule: [] for rule in rules}, comments + [prompt for prompt in prompts if prompt.lesson is None]
    )


def searches(group: list[Trial], model: bool) -> Iterator[tuple[Prompt, Search]]:
    for lessons, prompts in group:
        store = OfflineStore(
            [{"type": "lesson", "content": text, "when": when} for text, when in lessons.items()]
        )
        for prompt in prompts:
            query = Query.in_prompt(prompt.text)
            yield prompt, store.search(query, query.gist if model else None)


def given(group: list[Trial], model: bool) -> list[tuple[Prompt, list[str]]]:
    limit = Settings().prepare_max_lessons
    return [
        (
            prompt,
            [each.content for each in without_copies(m.memory for m in search.relevant(lessons=True))][
                :limit
            ],
        )
        for prompt, search in searches(group, model)
    ]


def rates(named: dict[str, list[Trial]]) -> None:
    print(
        "| Store | Phrases | Model | On topic | Served, % | Tokens | Off topic | Got anything, % | Tokens |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    for name, group in named.items():
        for way, answers in _each_way(group):
            on = [(prompt.lesson in texts, texts) for prompt, texts in answers if prompt.lesson]
            off = [(bool(texts), texts) for prompt, texts in answers if not prompt.lesson]
            print(f"| {name} | {way} | {_cells(on)} | {_cells(off)} |", flush=True)


def _each_way(group: list[Trial]) -> Iterator[tuple[str, list[tuple[Prompt, list[str]]]]]:
    """With and without phrases and the model, each with its two cells of a table."""
    bare = without_phrases(group)
    for stores in [bare] if group == bare else [group, bare]:
        for model in (True, False):
            yield f"{'no' if stores is bare else 'yes'} | {'yes' if model else 'no'}", given(stores, model)


def on_real_prompts() -> None:
    """No label says which lesson a real prompt is about, so this counts what is given."""
    own = [
        Trial(
            {lesson["content"]: lesson.get("when", []) for lesson in project["lessons"]},
            [
                Prompt(step["text"], "en", None)
                for conversation in project["conversations"]
                for step in conversation["steps"]
                if step["kind"] == "prompt"
            ],
        )
        for project in _read("conversations")
    ]
    real = [Prompt(each["text"], "en", None) for each in _read("prompts")]
    strangers = list(read_projects("held_out").values())
    named = {
        "Their own project's": [
            Trial(t.lessons, [p for p in t.prompts if len(p.text) <= _LONG]) for t in own
        ],
        "The same, long ones": [Trial(t.lessons, [p for p in t.prompts if len(p.text) > _LONG]) for t in own],
        "Another project's": [Trial(each[0], real[n :: len(strangers)]) for n, each in enumerate(strangers)],
    }
    print("\n| Real prompts, and lessons | Phrases | Model | Prompts | Got anything, % | Lessons a prompt |")
    print("|---|---|---|--:|--:|--:|")
    for name, group in named.items():
        for way, answers in _each_way(group):
            counts = np.array([len(texts) for _, texts in answers])
            print(
                f"| {name} | {way} | {len(counts)} | {100 * np.mean(counts > 0):.0f} | {counts.mean():.2f} |"
            )


def _read(name: str) -> list[dict[str, Any]]:
    return json.loads(gzip.decompress((datasets.FOLDER / f"{name}.json.gz").read_bytes()))


def _cells(cases: list[tuple[bool, list[str]]]) -> str:
    tokens = statistics.mean(sum(map(len, texts)) for _, texts in cases) / _CHARACTERS_PER_TOKEN
    return f"{len(cases):,} | {100 * statistics.mean(hit for hit, _ in cases):.1f} | {tokens:.0f}"


def by_difficulty(group: list[Trial]) -> None:
    served: dict[str, list[bool]] = {}
    for prompt, texts in given(group, model=True):
        if prompt.lesson:
            shares = any(telling(term) == 1 for term in set(terms(prompt.text)) & set(terms(prompt.lesson)))
            language = "English" if prompt.language == "en" else "Another language"
            kind = f"{language}, {'a' if shares else 'no'} telling word shared"
            served.setdefault(kind, []).append(prompt.lesson in texts)
    print("\n| On-topic prompts | Number | Served, % |\n|---|--:|--:|")
    for kind, hits in sorted(served.items()):
        print(f"| {kind} | {len(hits)} | {100 * statistics.mean(hits):.0f} |")


def _judged(group: list[Trial], model: bool) -> Iterator[tuple[Search, Found, bool]]:
    for prompt, search in searches(group, model):
        for found in search.best(_JUDGED, lambda _: True):
            yield search, found, found.memory.content == prompt.lesson


def calibration(named: dict[str, list[Trial]]) -> None:
    columns = {
        f"{name}{'' if model else ', no model'}": [
            (f.relevance, right) for _, f, right in _judged(group, model)
        ]
        for name, group in named.items()
        for model in (True, False)
        if "log" not in name and (model or group is next(iter(named.values())))
    }
    print(f"\n| Confidence | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for low, high in pairwise(_BINS):
        bins = ([right for said, right in pairs if low <= said < high] for pairs in columns.values())
        cells = (f"{statistics.mean(each):.2f} ({len(each):,})" if each else "" for each in bins)
        print(f"| {low} to {high} | {' | '.join(cells)} |")


def fit(named: dict[str, list[Trial]], model: bool) -> Weights:
    """Of the text's weights, each kind of store counts alike. The phrases' are then set to the noise."""
    rows, labels, shares = [], [], []
    for group in (group for name, group in named.items() if "log" not in name):
        cases = list(_judged(without_phrases(group), model))
        rows += [search.features(int(found.memory.id))[0] for search, found, _ in cases]
        labels += [right for *_, right in cases]
        shares += [1000 / len(cases)] * len(cases)
    return Weights(_regression(rows, labels, shares), _fit_phrases(_small_stores(named), model))


def _fit_phrases(group: list[Trial], model: bool) -> Features:
    shipped = weights_for(MODEL.name) if model else BY_WORDS
    rows, labels, off_topic = [], [], []
    for prompt, search in searches(group, model):
        lessons = search.ranked(_JUDGED)
        pairs = [search.features(int(each.id)) for each in lessons]
        # These stores are all of one size, so they cannot tell what rivals are worth.
        rows += [with_phrases._replace(rivals=0) for _, with_phrases in pairs]
        labels += [each.content == prompt.lesson for each in lessons]
        if prompt.lesson is None:
            off_topic.append([] if search.is_small_talk else pairs)
    fitted = _regression(rows, labels, [1] * len(rows))._replace(rivals=shipped.text.rivals)

    def noise(constant: float) -> float:
        weights = shipped._replace(with_phrases=fitted._replace(constant=constant))
        return statistics.mean(
            any(chance_of(*pair, weights) >= RELEVANT for pair in pairs) for pairs in off_topic
        )

    constants = (round(fitted.constant + 2 - step / 20, 2) for step in range(120))
    return fitted._replace(constant=next(each for each in constants if noise(each) <= _FITTED_NOISE))


def _regression(rows: list[Features], labels: list[bool], shares: list[float]) -> Features:
    features, truth, share = np.array(rows), np.array(labels), np.array(shares)
    weights, ridge = np.zeros(len(Features._fields)), 0.01
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * (share * chance * (1 - chance))) @ features + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (share * (truth - chance)) - ridge * weights)
    return Features(*weights.round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("reported", "tuning"), default="reported")
    parser.add_argument("--fit", action="store_true", help="print the weights that the tuning part gives")
    options = parser.parse_args()
    os.environ.update(MODEL_CACHE)
    if not datasets.available():
        print(datasets.MISSING, end="\n\n")
    named = trials("tuning" if options.fit else options.part)
    if options.fit:
        print(f"{MODEL.name}: {fit(named, model=True)}\nBy words: {fit(named, model=False)}")
        return
    rates(named)
    by_difficulty(next(iter(named.values())))
    calibration(named)
    if all((datasets.FOLDER / f"{name}.json.gz").is_file() for name in ("conversations", "prompts")):
        on_real_prompts()


if __name__ == "__main__":
    main()
