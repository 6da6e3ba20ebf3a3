import time
from dataclasses import replace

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
from pmb_lsp.vectors.matrix import Cosines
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
    closeness = cosines and Closeness(Cosines(np.array(list(cosines.values()), np.float32)))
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


def test_a_long_memory_is_scored_by_its_best_stretch():
    filler = (
        "Nothing much happened in this part of the day, and nobody had anything to add to it at all.\n" * 20
    )
    together = f"{filler}The canary rollout failed.\n{filler}"
    apart = f"The canary sang.\n{filler}The rollout began.\n{filler}It failed."

    assert search([together, apart], "canary rollout failed")[0].memory.content == together


def test_a_date_in_the_query_picks_that_days_memory():
    days = {"2023-05-08": 1_683_547_200, "2023-06-09": 1_686_312_000, "2024-05-20": 1_716_206_400}
    notes = [memory("Released the app", id=day, kind="fact", occurred_at=at) for day, at in days.items()]

    assert search(notes, "what was released in May 2023?")[0].memory.id == "2023-05-08"


@pytest.mark.parametrize(("written_at", "expected"), [(3_600, 2), (0, 1)])
def test_only_a_recorded_conversation_lends_a_question_to_its_answer(written_at, expected):
    texts = ["Which port does staging use?", "It is 8081"]
    turns = [replace(memory(text, kind="fact", session="chat"), revised_at=written_at) for text in texts]

    found = search([*turns, memory("Unrelated", kind="fact")], "staging port")

    assert [each.memory.content for each in found] == texts[:expected]


def test_only_unpinned_activity_fades_and_automatic_entries_fastest():
    month_old = {"occurred_at": time.time() - 30 * 86_400}
    kinds = {
        "fact": {"kind": "fact", "occurred_at": 0},
        "pinned": {"kind": "activity", "pinned": True, **month_old},
        "activity": {"kind": "activity", **month_old},
        "automatic": {"kind": "activity", "details": {"source": "autowrite"}, **month_old},
    }

    found = search(
        [memory("Fixed the parser", id=name, **fields) for name, fields in kinds.items()], "parser"
    )

    scores = {each.memory.id: each.score for each in found}
    assert scores["fact"] == scores["pinned"] > scores["activity"] > scores["automatic"] > 0


def test_a_memory_that_awaits_its_vector_is_not_buried():
    cosines = {"Retry slowly": 0.5, "Retry at night": 0.4, "Zanzibar needs a retry": -np.inf}

    assert search(cosines, "retry Zanzibar", cosines)[0].memory.content == "Zanzibar needs a retry"
