"""Searches a repository's Markdown. The corpus lives for one query, which is what rank-bm25 suits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from rank_bm25 import BM25Plus

from pmb_lsp.domain.text import clip, split_lines
from pmb_lsp.recall.words import search_terms

MAX_PASSAGES = 20_000
_PASSAGE_LENGTH = 600
_STRETCH = 800


@dataclass(frozen=True, slots=True)
class Passage:
    path: str
    line: int
    text: str


def search_markdown(files: Iterable[tuple[str, str]], query: str, limit: int) -> list[tuple[Passage, float]]:
    """`files` gives each document's path and text."""
    passages = list(islice((each for file in files for each in _split(*file)), MAX_PASSAGES))
    corpus = [search_terms(passage.text) for passage in passages]
    if not any(corpus):
        return []
    scores = BM25Plus(corpus, delta=0).get_scores(set(search_terms(query)))
    best = sorted(zip(passages, scores.tolist(), strict=True), key=lambda pair: -pair[1])[:limit]
    return [(passage, score) for passage, score in best if score > 0]


def best_stretch(text: str, wanted: list[str]) -> str:
    """As much of a long text as is worth showing, from where most of the wanted terms are."""
    starts = range(0, max(1, len(text) - _STRETCH // 4), _STRETCH // 4)
    start = max(starts, key=lambda at: len({*wanted} & {*search_terms(text[at : at + _STRETCH // 2])}))
    if start == 0 or len(text) <= _STRETCH:
        return clip(text, _STRETCH)
    return "…" + clip(text[max(text.rfind(" ", start - 40, start) + 1, start - 40) :], _STRETCH)


def _split(path: str, text: str) -> Iterator[Passage]:
    """A passage ends before a heading, or at the first blank line once it is long enough."""
    first, body = 1, ""
    for number, line in enumerate(split_lines(text), 1):
        if body and (line.startswith("#") or (not line.strip() and len(body) > _PASSAGE_LENGTH)):
            yield Passage(path, first, body.strip())
            body = ""
        if not body:
            first = number
        if body or line.strip():
            body += line.rstrip() + "\n"
    if body:
        yield Passage(path, first, body.strip())
