"""What each signal of `recall` is worth, and what learned words and the reranker add."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from bench import datasets
from bench.datasets import MEASURES, Question, Store
from bench.offline import OfflineStore
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.search import RERANK_DEPTH, reranked
from pmb_lsp.vectors.model import RERANKER
from pmb_lsp.vectors.passages import passages
from pmb_lsp.vectors.reranker import CrossEncoder
from tests.support.machine import MODEL_CACHE

_DEPTH = 10
_RERANKED_EVERY = 7


class Variant(NamedTuple):
    fusion: Fusion = Fusion()
    model: bool = True
    dates: bool = True
    split: Callable[[str], list[str]] = passages
    dated: bool = True  # whether the items keep their `session` and `timestamp`


VARIANTS = {
    "Everything": Variant(),
    "Rank fusion": Variant(Fusion("ranks")),
    "No vectors": Variant(model=False),
    "No words": Variant(Fusion(words=0)),
    "No entities": Variant(Fusion(entities=0)),
    "No conversation": Variant(Fusion(previous=0, before_previous=0, following=0, conversation=0)),
    "No dates": Variant(dates=False),
    "Stored without session or date": Variant(dated=False),
    "One vector a memory": Variant(split=lambda text: [text]),
}


def ranking(store: OfflineStore, question: Question, variant: Variant) -> list[int]:
    query = Query(within_limit(question.text))
    if not variant.dates:
        query.weights = {term: weight for term, weight in query.weights.items() if term[0] != "@"}
    search = store.search(query, query.text if variant.model else None, variant.fusion)
    return [int(memory.id) for memory in search.ranked(_DEPTH)]


def measure(stores: list[Store], variants: dict[str, Variant]) -> dict[str, list[float]]:
    answered: dict[str, list[tuple[Question, list[int]]]] = {name: [] for name in variants}
    for store in stores:
        undated = [{"type": item["type"], "content": item["content"]} for item in store.items]
        for name, variant in variants.items():
            filled = OfflineStore(store.items if variant.dated else undated, split=variant.split)
            answered[name] += [(question, ranking(filled, question, variant)) for question in store.questions]
    return {name: datasets.hit_rates(pairs) for name, pairs in answered.items()}


def cold_path(part: str) -> None:
    """Two thirds of XQuAD's questions are asked with the model, and then the other third without it."""
    [asked], *earlier = (list(datasets.xquad(part, first)) for first in range(3))
    cold = Variant(model=False)
    print("\n| Top 10 without the model, % | Before | After learning | With the model |\n|---|--:|--:|--:|")
    for language in dict.fromkeys(question.group for question in asked.questions):
        store = OfflineStore(asked.items)
        new = [question for question in asked.questions if question.group == language]
        before = _found_share(store, new, cold)
        for question in (q for [each] in earlier for q in each.questions if q.group == language):
            if teaching := store.search(Query(question.text), question.text).teaching():
                store.index.learn(teaching[0].id, teaching[0].wording, teaching[1])
        after, warm = (_found_share(store, new, variant) for variant in (cold, Variant()))
        print(f"| {language} | {before:.1f} | {after:.1f} | {warm:.1f} |", flush=True)


def _found_share(store: OfflineStore, questions: list[Question], variant: Variant) -> float:
    return 100 * statistics.mean(not q.answers.isdisjoint(ranking(store, q, variant)) for q in questions)


def reranking(stores: list[Store]) -> None:
    """On a sample, as each English query takes a good part of a second."""
    RERANKER.fetch()
    model, plain, reordered, seconds = CrossEncoder(RERANKER.folder), [], [], []
    for store in stores:
        filled = OfflineStore(store.items)
        for question in store.questions[::_RERANKED_EVERY]:
            query = Query(within_limit(question.text))
            found = list(filled.search(query, query.text).best(RERANK_DEPTH, lambda _: True))
            started = time.process_time()
            if better := reranked(query, found, model):
                seconds.append(time.process_time() - started)
            plain.append((question, [int(each.memory.id) for each in found]))
            reordered.append((question, [int(each.memory.id) for each in better or found]))
    _print_rates({"Without": datasets.hit_rates(plain), "Reranked": datasets.hit_rates(reordered)})
    cost = 1000 * statistics.median(seconds)
    print(f"\nIt reordered {len(seconds)} of {len(plain)} queries, in a median {cost:.0f} ms of CPU time.")


def _print_rates(table: dict[str, list[float]]) -> None:
    print(f"\n| % | {' | '.join(each.title for each in MEASURES)} |\n|---|{'--:|' * len(MEASURES)}")
    for name, rates in table.items():
        print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in rates)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=datasets.PARTS, default="reported")
    options = parser.parse_args()
    if not datasets.available():
        print(datasets.MISSING)
        return
    os.environ.update(MODEL_CACHE)
    stores = datasets.stores(options.part)
    _print_rates(measure(stores, VARIANTS))
    cold_path(options.part)
    reranking(stores)


if __name__ == "__main__":
    main()
