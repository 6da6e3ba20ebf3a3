"""What merges by itself, on model-labelled pairs, and what the check costs as the store grows."""

import os
import sys
from contextlib import ExitStack

from bench.corpus import sentences
from bench.corrections import share
from bench.labelled_pairs import labelled_pairs
from bench.scale import SIZES, fill, set_queue
from bench.systems import MODEL, Ours
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.duplicates.verdicts import COMPARED_FROM, MERGES_FROM, Candidate, judge
from pmb_lsp.vectors.encoders import load_encoder
from pmb_lsp.vectors.meaning import Meaning
from tests.support.machine import MODEL_CACHE

ROUNDS = 100
QUEUED = 1_000


def outcome(one: str, other: str, cosine: float) -> str | None:
    """For two unanchored lessons of an agent."""
    traits = {
        "kind": "lesson",
        "author": "agent:a",
        "revised_by": "agent:a",
        "occurred_at": 0,
        "revised_at": 0,
    }
    first, second = (Candidate(Memory(id=text, content=text, **traits), "", ()) for text in (one, other))
    verdict = judge(first, second, cosine, may_merge=True) if cosine >= COMPARED_FROM else None
    return verdict.kind if verdict else None


def quality(meaning: Meaning) -> None:
    print("| Pairs | Restatements above 0.92 merged | Different, above 0.92 | Merged | Shown as a conflict |")
    print("|---|--:|--:|--:|--:|")
    for name in ("held_out", "tuning"):
        for language in ("English", "other languages"):
            pairs = [
                each for each in labelled_pairs(name) if (each.language == "en") == (language == "English")
            ]
            plain, different, close = [], [], 0
            for label, _, one, other in pairs:
                first, second = (meaning.centred(meaning.encode(text)) for text in (one, other))
                cosine = float(first @ second)
                if label != "same":
                    different.append(outcome(one, other, cosine))
                    close += cosine >= MERGES_FROM
                elif cosine >= MERGES_FROM:
                    plain.append(outcome(one, other, cosine))
            cells = [share(plain.count("merge"), len(plain)), share(close, len(different))]
            cells += [share(different.count(kind), len(different)) for kind in ("merge", "conflict")]
            print(f"| {name.replace('_', ' ').capitalize()}, {language} | {' | '.join(cells)} |")


def write_and_check(system: Ours, text: str) -> None:
    system.agent.record(text, "fact")
    system.agent.call("judge_duplicates")  # answers once the check is done


def in_bulk(system: Ours) -> float:
    return milliseconds(lambda: (set_queue(system, QUEUED), system.settle())) / QUEUED


def cost() -> None:
    sizes, text = (SIZES[0], SIZES[-1]), sentences(seed=3)
    with ExitStack() as stack:
        systems = [stack.enter_context(Ours.running()) for _ in sizes]
        for system, size in zip(systems, sizes, strict=True):
            fill(system, size)
            system.settle()
        small, large = medians(
            ROUNDS, *(lambda s=system: write_and_check(s, next(text)) for system in systems)
        )
        print(TABLE_HEAD)
        row(f"A write and its check, at {sizes[1]:,}", large, f"At {sizes[0]:,}", small)
        small, large = (in_bulk(system) for system in systems)
        row(f"Each of a queue of {QUEUED:,}, at {sizes[1]:,}", large, f"At {sizes[0]:,}", small)


def main() -> None:
    os.environ.update(MODEL_CACHE)
    MODEL.fetch()
    quality(Meaning(load_encoder(MODEL)))
    if "--quality" not in sys.argv:
        print()
        cost()


if __name__ == "__main__":
    main()
