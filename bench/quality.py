"""Whether `recall` finds the right memory, beside pmb-ai and plain BM25, all through MCP."""

import argparse
import hashlib
import json
import sys

from bench import datasets
from bench.datasets import MEASURES, Store
from bench.plots import save_figures
from bench.systems import CACHE, PEER, Ours, Peer, PlainBm25, System

_DEPTH = 10
_PREFIX = 120  # the peer cuts long texts


def rankings(kind: type[System], store: Store) -> list[list[int]]:
    """For each question, the positions of the items that came back."""
    places = {}
    for number, item in enumerate(store.items):
        places |= dict.fromkeys((item["content"].strip()[:_PREFIX], item["content"].strip()), number)
    with kind.running() as system:
        system.fill(store.items)
        answers = [system.recall(question.text, _DEPTH) for question in store.questions]
    return [[places.get(text, places.get(text[:_PREFIX], -1)) for text in texts] for texts in answers]


def peer_rankings(store: Store) -> list[list[int]]:
    """Kept on disk, as they take half an hour and the peer's version is pinned."""
    asked = json.dumps([PEER, store.items, [question.text for question in store.questions]])
    file = CACHE / "peer-answers" / f"{hashlib.sha256(asked.encode()).hexdigest()[:16]}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(rankings(Peer, store)))
    return json.loads(file.read_text())


def measure(kind: type[System], stores: list[Store]) -> list[float]:
    answered = []
    for store in stores:
        print(f"{kind.name}: {store.name}", file=sys.stderr, flush=True)
        ranked = peer_rankings(store) if kind is Peer else rankings(kind, store)
        answered += zip(store.questions, ranked, strict=True)
    return datasets.hit_rates(answered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=datasets.PARTS, default="reported")
    parser.add_argument("--without-peer", action="store_true")
    options = parser.parse_args()
    if not datasets.available():
        print(datasets.MISSING)
        return
    stores = datasets.stores(options.part)
    kinds = [PlainBm25, Ours] if options.without_peer or datasets.QUICK else [PlainBm25, Peer, Ours]
    rates = {kind.name: measure(kind, stores) for kind in kinds}
    save_figures("quality", rates)
    print(f"| % | Questions | {' | '.join(rates)} |\n|---|--:|{'--:|' * len(rates)}")
    for each, *row in zip(MEASURES, *rates.values(), strict=True):
        asked = sum(question.group in each.groups for store in stores for question in store.questions)
        print(f"| {each.title} | {asked:,} | {' | '.join(f'{rate:.1f}' for rate in row)} |")


if __name__ == "__main__":
    main()
