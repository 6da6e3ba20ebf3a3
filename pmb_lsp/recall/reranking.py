"""Lets a cross-encoder reorder the best results, where it knows the language."""

import math
from dataclasses import replace

from pmb_lsp.recall.query import Query
from pmb_lsp.recall.search import Found
from pmb_lsp.recall.words import is_english
from pmb_lsp.vectors.passages import passages
from pmb_lsp.vectors.reranker import CrossEncoder

RERANK_DEPTH = 20
_SHARE = 0.25  # of the new score; the rest is the old one, which knows dates and conversations
_TEMPERATURE = 6.0
_MAX_PIECES_PER_WORD = 1.5
_WHOLE_WORDS = 1.2
_SAMPLE = 5


def reranked(query: Query, found: list[Found], model: CrossEncoder) -> list[Found] | None:
    """None if the query or the best results are in a language that the model does not know."""
    head = [each for each in found[:RERANK_DEPTH] if each.score]
    texts = [" ".join(passages(each.memory.content)[each.stretch :][:2]) for each in head]
    if not (texts and _knows(model, query.text, texts)):
        return None
    chances = [1 / (1 + math.exp(-odds / _TEMPERATURE)) for odds in model.scores(query.gist, texts)]
    chances += [0] * (len(found) - len(head))
    rescored = [
        replace(each, score=(1 - _SHARE) * each.score + _SHARE * chance)
        for each, chance in zip(found, chances, strict=True)
    ]
    return sorted(rescored, key=lambda each: -each.score)


def _knows(model: CrossEncoder, query: str, texts: list[str]) -> bool:
    # Keywords have no small words to give their language away, so the model must know nearly all of them.
    if not is_english(query) and model.pieces_per_word(query.lower()) > _WHOLE_WORDS:
        return False
    samples = (query, texts[0], " ".join(texts[:_SAMPLE]))
    return all(model.pieces_per_word(text) <= _MAX_PIECES_PER_WORD for text in samples)
