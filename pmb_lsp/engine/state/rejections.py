"""An index of every text that a person has rejected, by its words."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from pmb_lsp.recall.words import terms
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import Rejection, RejectionFeed

# Comparing two texts is costly, so a text is held against this many: the closest, however old.
COMPARED = 200


class RejectionIndex:
    """It is filled at its first use. Call with the engine's lock."""

    def __init__(self, databases: Iterable[Database]) -> None:
        self._feeds = [RejectionFeed(each) for each in databases]
        self._rejections: list[Rejection] = []
        self._sizes: list[int] = []  # in distinct terms
        self._postings: defaultdict[str, list[int]] = defaultdict(list)

    def sharing_words(self, text: str) -> list[Rejection]:
        """Those that it could plainly restate, which takes a third of its terms."""
        return [self._rejections[place] for place in self._closest(text, 1 / 3)]

    def closest(self, text: str) -> list[Rejection]:
        """A paraphrase may share no word, so the newest fill the places that are left."""
        places = self._closest(text, 0)
        newest = range(len(self._rejections))[::-1][:COMPARED]
        return [self._rejections[place] for place in dict.fromkeys(chain(places, newest))][:COMPARED]

    def _closest(self, text: str, least_share: float) -> list[int]:
        self._catch_up()
        own = set(terms(text)) if self._rejections else set()
        shared = Counter(chain.from_iterable(self._postings.get(term, ()) for term in own))
        overlaps = (
            (number / (len(own) + self._sizes[place] - number), place)
            for place, number in shared.items()
            if number >= least_share * len(own)
        )
        return [place for _, place in heapq.nlargest(COMPARED, overlaps)]

    def _catch_up(self) -> None:
        new = (each for feed in self._feeds for each in feed.read_new())
        for rejection in sorted(new, key=lambda each: each.at):
            its = set(terms(rejection.text))
            for term in its:
                self._postings[term].append(len(self._rejections))
            self._rejections.append(rejection)
            self._sizes.append(len(its))
