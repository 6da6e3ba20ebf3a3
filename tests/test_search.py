import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Plus

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.bm25 import K1, B, Bm25Index
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.search import Search
from pmb_lsp.vectors.meaning import Closeness

WORDS = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=8)


def memory(text, **fields):
    usual = {"id": text, "kind": "lesson", "occurred_at": 0, "author": "person", "revised_by": "person"}
    return Memory(content=text, revised_at=0, **usual | fields)


def indexed(memories):
    index = SearchIndex()
    for each in memories:
        index.track(memory(each) if isinstance(each, str) else each)
    return index


def search(memories, query, cosines=None, fusion="scores"):
    closeness = cosines and Closeness(np.array(list(cosines.values()), np.float32))
    found = Search(indexed(memories), Query(query), closeness, Fusion(fusion)).best(10, lambda _: True)
    return [each for each in found if each.score]


@given(st.lists(WORDS, min_size=1, max_size=8), WORDS, WORDS)
def test_bm25_scores_as_rank_bm25_does_even_after_a_removal(corpus, removed, query):
    index = Bm25Index()
    gone = index.add(removed)
    slots = [index.add(corpus[0])]
    index.remove(gone)
    slots += map(index.add, corpus[1:])

    scores = index.scores(dict.fromkeys(query, 1))

    reference = BM25Plus(corpus, k1=K1, b=B, delta=0).get_scores(set(query))
    assert list(scores[slots]) == pytest.approx(list(reference))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Retries are capped", "retry cap"),
        ("Call parseHTTPHeader first", "http header"),
        ("Call to_cents first", "toCents"),
        ("See billing/invoice_pdf.py", "invoice"),
        ("金额不要使用浮点数", "浮点数"),
        ("キャッシュを削除する", "キャッシュ"),
        ("Миграции нельзя править", "миграция"),
        ("पैसे के लिए दशमलव", "दशमलव"),
    ],
)
def test_words_alone_find_it(text, query):
    assert [found.memory.content for found in search([text, "Something else entirely"], query)] == [text]


def test_the_graph_reaches_a_memory_through_a_shared_symbol():
    anchored = memory("Round half to even", anchor=Anchor("symbol", "money.py", "to_cents"))

    first, second = search(["Amounts from Stripe go through to_cents", anchored, "Unrelated"], "stripe")

    assert first.signals["bm25"] > 0
    assert (second.memory, second.signals) == (anchored, {"bm25": 0, "vector": 0, "graph": 1})


def test_a_forgotten_memory_leaves_every_signal():
    text = "Call to_cents on Stripe amounts"

    assert search([text, memory(text, state="forgotten")], "to_cents Stripe", {text: 0.9}) == []


@pytest.mark.parametrize("fusion", ["scores", "ranks"])
def test_an_accidental_word_does_not_outvote_the_meaning(fusion):
    cosines = {"Store timestamps in UTC": 0.6, "Wrap lines": 0.2, "Use tabs": 0.1, "Let the worker die": 0.05}

    found = search(
        cosines, "wie wird die Uhrzeit einer neuen Rechnung hier eigentlich gespeichert", cosines, fusion
    )

    assert found[0].memory.content == "Store timestamps in UTC"
