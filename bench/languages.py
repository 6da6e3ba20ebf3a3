"""Whether a question in another language finds an English memory, on the translations of real programs."""

import argparse
import gettext
import os
import random
import re
import statistics
from pathlib import Path

from bench.offline import OfflineStore
from pmb_lsp.recall.query import Query
from tests.support.machine import MODEL_CACHE

LANGUAGES = ("el", "hi", "th", "tr", "pl", "fi", "he", "uk", "vi", "ko")
_ASKED, _SHORTEST = 200, 5
_MARKUP = re.compile(r"%(\(\w+\))?\w|\{\w*\}|<[^>]*>")


def translations(folder: Path, language: str) -> dict[str, str]:
    """Each English message of some length, with its translation."""
    found = {}
    for path in sorted(folder.rglob(f"{language}/LC_MESSAGES/*.mo")):
        with path.open("rb") as file:
            catalogue = gettext.GNUTranslations(file)._catalog
        for english, translated in catalogue.items():
            if isinstance(english, str) and english != translated and len(english.split()) >= _SHORTEST:
                found[_MARKUP.sub("", english)] = _MARKUP.sub("", translated)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="any folder with gettext catalogues (.mo) below it")
    folder = parser.parse_args().folder
    os.environ.update(MODEL_CACHE)
    translated = {language: translations(folder, language) for language in LANGUAGES}
    messages = sorted(set().union(*translated.values()))
    store = OfflineStore([{"type": "fact", "content": text} for text in messages])
    print(f"Among {len(messages):,} English messages:\n")
    print("| Language | Questions | First, % | Top 5, % |\n|---|--:|--:|--:|")
    for language, pairs in translated.items():
        asked = random.Random(0).sample(sorted(pairs.items()), min(_ASKED, len(pairs)))
        hits = [
            [memory.content == english for memory in store.search(Query(text), text).ranked(5)]
            for english, text in asked
        ]
        first, top = (100 * statistics.mean(any(each[:depth]) for each in hits) for depth in (1, 5))
        print(f"| {language} | {len(asked)} | {first:.1f} | {top:.1f} |", flush=True)


if __name__ == "__main__":
    main()
