"""Telling a restatement from a text that only looks like one, by the words alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.labelled_pairs import labelled_pairs
from pmb_lsp.recall.copies import without_copies
from pmb_lsp.recall.differences.comparer import difference, is_variant
from tests.test_search import memory

PAIRS = labelled_pairs("tuning") + labelled_pairs("held_out")


def test_no_labelled_difference_passes_for_a_restatement():
    different = [each for each in PAIRS if each.label != "same"]

    assert len(different) > 150
    assert [each for each in different if not (difference(*each[2:]) and difference(*each[:1:-1]))] == []


def test_most_labelled_restatements_are_recognised():
    same = [each for each in PAIRS if each.label == "same"]

    assert sum(difference(each.one, each.other) is None for each in same) >= 0.8 * len(same)


@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        ("Wait 30 seconds", "Wait for sixty seconds", 'a number: "30" / "sixty"'),
        ("Retry on a timeout", "Never retry on a timeout", 'a negation: "Never"'),
        ("这个接口需要验证", "这个接口不能验证", 'a negation: "不能"'),
        ("Turn on the cache in tests", "Disable the cache in tests", 'opposite words: "Turn on" / "Disable"'),
        ("The migration is reversible", "The migration is irreversible", "opposite words"),
        ("Call get_user first", "Call getUser first", 'a name: "get_user" / "getUser"'),
        ("Prefer tabs over spaces", "Prefer spaces over tabs", "word order"),
        ("Der Server ruft den Client", "Den Server ruft der Client", "word order"),
        ("Clear the cache on staging", "Clear the cache on production", 'one term: "staging" / "production"'),
        ("We moved the queue to Kafka", "We will move the queue to Kafka", "one term"),
    ],
)
def test_a_difference_is_named(one, other, why):
    assert str(difference(one, other)).startswith(f"they differ in {why}")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("Careful, retry at most 3 times before you log it, and do not wait", True),
        ("Retry at least 3 times before you log it, and do not wait", False),
        ("Retry at most 5 times before you log it, and do not wait", False),
        ("Retry at most 3 times after you log it, and do not wait", False),
        ("Retry at most 3 times before you log it, and do not panic, wait", False),
        ("Log at most 3 times before you retry it, and do not wait", False),
    ],
)
def test_a_variant_differs_only_in_ordinary_words(other, expected):
    assert is_variant("Retry at most 3 times before you log it, and do not wait", other) is expected


def test_recall_leaves_out_restatements_and_nothing_that_differs():
    collapsed = [
        each for each in PAIRS if len([*without_copies([memory(each.one), memory(each.other)])]) == 1
    ]

    assert {each.label for each in collapsed} == {"same"}
    assert len(collapsed) >= 0.8 * sum(each.label == "same" for each in PAIRS)


def test_a_difference_at_the_end_of_a_long_text_counts():
    start = "The importer reads each of the files, and the rows are checked by it. " * 900

    assert difference(f"{start}Keep 5 copies.", f"{start}Keep five copies") is None
    assert difference(f"{start}Keep 5 copies.", f"{start}Keep 6 copies.").kind == "number"


_WORDS = (
    'a the not use used is by of to in if and only called Redis x 5 , . ? ` " 不 用 を the-end ly quickly'
)
_TEXTS = st.lists(st.sampled_from(_WORDS.split()), max_size=8).map(" ".join) | st.text()


@given(_TEXTS, _TEXTS)
def test_any_text_restates_itself_and_the_order_of_two_does_not_matter(one, other):
    assert difference(one, one) is None
    assert (difference(one, other) is None) == (difference(other, one) is None)
