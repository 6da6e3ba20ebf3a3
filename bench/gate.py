"""What auto-recall volunteers: how often the right lesson, and how often anything when it should not."""

import argparse
import os
import random
import statistics
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from bench import datasets
from bench.labelled_prompts import Lessons, Prompt, read_projects, with_logs
from bench.offline import OfflineStore
from bench.systems import MODEL
from pmb_lsp.engine.search import MAX_RESULTS
from pmb_lsp.recall.confidence import RELEVANT, Features
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.search import Found, Search
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.recall.words import terms
from pmb_lsp.workspace.settings import Settings
from tests.support.machine import MODEL_CACHE

_LARGE_STORE = 500
_FIRST_PROJECTS = {"tuning": "subscriptions", "reported": "delivery"}
_TARGET_NOISE = 0.05
_CHARACTERS_PER_TOKEN = 4
_BINS = (0.02, 0.1, RELEVANT, 0.4, 0.6, 0.8, 1.0)
_JUDGED = 12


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
        (prompt, [each.memory.content for each in search.relevant(lessons=True)[:limit]])
        for prompt, search in searches(group, model)
    ]


def rates(named: dict[str, list[Trial]]) -> None:
    print("| Store | Model | On topic | Served, % | Tokens | Off topic | Got anything, % | Tokens |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, group in named.items():
        for model in (True, False):
            answers = given(group, model)
            on = [(prompt.lesson in texts, texts) for prompt, texts in answers if prompt.lesson]
            off = [(bool(texts), texts) for prompt, texts in answers if not prompt.lesson]
            print(f"| {name} | {'yes' if model else 'no'} | {_cells(on)} | {_cells(off)} |", flush=True)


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


def by_cosine_alone(named: dict[str, list[Trial]]) -> None:
    """How hard each set is. The bar is chosen with hindsight, to give just the target's noise."""
    print(f"\n| Store | Served by the cosine alone, at {_TARGET_NOISE:.0%} noise, % |\n|---|--:|")
    for name, group in named.items():
        right, noise = [], []
        for prompt, search in searches(group, model=True):
            cosines = {f.memory.content: f.reasons.cosine for f in search.best(MAX_RESULTS, lambda _: True)}
            if prompt.lesson:
                right.append(cosines.get(prompt.lesson, -1))
            else:
                noise.append(max(cosines.values()))
        print(f"| {name} | {100 * np.mean(np.array(right) > np.quantile(noise, 1 - _TARGET_NOISE)):.1f} |")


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


def fit(named: dict[str, list[Trial]], model: bool) -> Features:
    """Logistic regression. Each kind of store counts alike."""
    rows, labels, shares = [], [], []
    for group in (group for name, group in named.items() if "log" not in name):
        cases = list(_judged(group, model))
        rows += [search.features(int(found.memory.id)) for search, found, _ in cases]
        labels += [right for *_, right in cases]
        shares += [1000 / len(cases)] * len(cases)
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
    by_cosine_alone(dict(islice(named.items(), 2)))
    calibration(named)


if __name__ == "__main__":
    main()
