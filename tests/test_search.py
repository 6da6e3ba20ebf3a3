import time
from dataclasses import replace
from datetime import datetime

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
from pmb_lsp.recall.periods import period_in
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


NAMES = ["C", "C#", "C++", "F#", "F", ".NET", "g++"]


@pytest.mark.parametrize(
    ("asked", "meant"),
    [*((name, name) for name in NAMES), ("c++17", "C++"), ("cpp", "C++"), ("C♯", "C#"), ("ASP.NET", ".NET")],
)
def test_a_names_punctuation_tells_it_from_its_neighbours(asked, meant):
    first, second, *_ = search([f"The {name} client is slow" for name in [*NAMES, "net"]], f"{asked} client")

    assert first.memory.content == f"The {meant} client is slow"
    assert first.score > second.score


@pytest.mark.parametrize(("text", "query"), [("Do retries++ last", "retry"), ("Never commit .env", "env")])
def test_a_punctuated_word_is_still_found_without_its_marks(text, query):
    assert [found.memory.content for found in search([text, "Something else"], query)] == [text]


@pytest.mark.parametrize(
    ("said", "start", "end"),
    [
        ("what did we do Yesterday?", "03-03", "03-04"),
        ("today's work", "03-04", "03-05"),
        ("the day before yesterday", "03-02", "03-03"),
        ("last night", "03-03 17:00", "03-04 06:00"),
        ("three days ago", "03-01", "03-02"),
        ("2 weeks ago", "02-16", "02-23"),
        ("a few days ago", "02-26 12:00", "03-03"),
        ("an hour ago", "03-04 10:00", "03-04 11:30"),
        ("this week", "03-02", "03-09"),
        ("last week", "02-23", "03-02"),
        ("in the last week", "02-25 12:00", "03-04 12:00"),
        ("last 2 days", "03-02 12:00", "03-04 12:00"),
        ("last month", "02-01", "03-01"),
        ("on Monday", "03-02", "03-03"),
        ("last Wednesday", "02-25", "02-26"),
        ("over the weekend", "02-28", "03-02"),
        ("since Friday", "02-27", "03-04 12:00"),
    ],
)
def test_a_relative_date_names_a_period_of_local_time(said, start, end):
    def at(moment):
        return datetime.fromisoformat(f"2026-{moment}").timestamp()

    assert period_in(said, at("03-04 12:00"))[:2] == (at(start), at(end))  # a Wednesday


@pytest.mark.parametrize("said", ["the last day of the month", "retry for 3 days", "yesterdays_total"])
def test_other_talk_of_time_names_no_period(said):
    assert period_in(said, time.time()) is None


def test_a_period_alone_gives_its_entries_and_beside_a_subject_picks_among_them():
    def entry(text, days):
        return memory(text, id=f"{text} {days}", kind="activity", occurred_at=time.time() - days * 86_400)

    entries = [entry("Tuned the parser", days) for days in (0, 3, 9)] + [entry("Moved the cache", 3)]
    memories = [*entries, "Accounts expire if last used three days ago"]

    *alone, last = search(memories, "what happened three days ago?")

    assert {each.memory.id for each in alone} == {"Tuned the parser 3", "Moved the cache 3"}
    assert last.memory.is_lesson
    assert all(each.relevance > 0.5 and "the time that was named" in each.why for each in alone)
    older = {each.id: 0.3 * each.id.endswith("9") for each in entries}
    assert search(entries, "summarize our progress of 3 days ago", older)[0].memory.id.endswith("3")
    assert search(entries, "the parser, 3 days ago")[0].memory.id == "Tuned the parser 3"


def test_lessons_and_facts_come_before_the_log_of_work_unless_a_date_is_asked_for():
    logged = {"kind": "activity", "occurred_at": time.time(), "details": {"source": "autowrite"}}
    log = [memory(f"Edited checkpoint.go::Save{number}.", **logged) for number in range(6)]
    known = [
        memory("A checkpoint is written to its own branch, so never rebase that branch"),
        memory("Each checkpoint holds the whole transcript of its session", kind="fact"),
    ]

    assert {each.memory.id for each in search([*log, *known], "checkpoint")[:2]} == {m.id for m in known}
    for when in ("today", str(time.localtime().tm_year)):
        assert search([*log, *known], f"checkpoint {when}")[0].memory.kind == "activity"
