"""What is volunteered for a prompt, by words alone. tests/test_vectors.py has the same with the model."""

import time

import numpy as np
import pytest

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.recall.copies import without_copies
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.search import Search
from pmb_lsp.vectors.matrix import Cosines
from pmb_lsp.vectors.meaning import Closeness
from tests.test_search import indexed, memory

MONEY = "Never use float for money"
RESET = "ConnectionResetError from the broker means that the heartbeat is too slow"
LESSONS = [MONEY, RESET, "Store every timestamp in UTC", "Reply OK, with thanks", "Sag immer danke schön"]
LOG = "2025-03-04 10:15:02 INFO timestamp=17 zone=UTC stored\n" * 2_000


def volunteered(prompt, lessons=LESSONS, **options):
    search = Search(indexed(lessons), Query.in_prompt(within_limit(prompt)), None, Fusion())
    found = {each.memory.id: each for each in search.relevant(lessons=True, **options)}
    return [found[memory.id] for memory in without_copies(each.memory for each in found.values())]


def given(*arguments, **options):
    return [found.memory.content for found in volunteered(*arguments, **options)]


@pytest.mark.parametrize(
    "prompt", ["", "ok", "OK, thanks!", "danke schön", "👍", "add a new file to the code"]
)
def test_small_talk_and_empty_words_get_nothing(prompt):
    assert given(prompt, favoured=LESSONS) == []


@pytest.mark.parametrize(
    "layout", ["{asked}\n{log}", "{log}\n{asked}", "{asked}\n```\nstore the timestamp\n```"]
)
def test_a_pasted_log_neither_hides_the_request_nor_makes_one(layout):
    assert given(layout.format(asked="keep the money in a float", log=LOG)) == [MONEY]


@pytest.mark.parametrize("asked", ["why?", "the nightly import stopped halfway through"])
def test_a_pasted_error_finds_its_lesson(asked):
    trace = (
        'Traceback (most recent call last):\n  File "a.py", line 3\nConnectionResetError: broker went away'
    )

    assert given(f"{asked}\n{trace}") == [RESET]


def test_each_match_says_why():
    anchored = memory("Round half to even", anchor=Anchor("symbol", "a.py", "to_units"))

    assert volunteered("are floats fine for prices?")[0].why == 'shares "float"'
    assert volunteered("speed up to_units", [anchored])[0].why.startswith("on code that was named")


def test_a_lesson_on_a_file_in_play_needs_less_evidence():
    prompt, short = "inline this function into the parser", "Keep each function short"

    assert given(prompt, [MONEY, short]) == []
    assert given(prompt, [MONEY, short], favoured=[MONEY, short]) == [short]


def test_fifty_copies_take_one_slot_and_hide_no_other_number_or_negation():
    rule = "retry the tax service 3 times on a timeout"
    starts = ["", "Always ", "Note: ", "Careful, ", "We "]
    ends = ["", ".", "!", " again", " here", " today", " in checkout", ", please", " as agreed", " too"]
    copies = [start + rule + end for start in starts for end in ends]
    others = [rule.replace("3", "5"), f"Do not {rule}", "Checkout must show a spinner"]

    found = given("the tax service hit a timeout, add a retry and a spinner to checkout", [*copies, *others])

    assert len([text for text in found if text in copies]) == 1
    assert set(others) <= set(found)


@pytest.mark.parametrize(
    "pair",
    [
        ("Indent Makefiles with tabs, not spaces", "Indent Makefiles with spaces, not tabs"),
        ("Indent generated Makefiles with tabs", "Indent generated Makefiles with spaces"),
    ],
)
def test_two_lessons_that_disagree_are_both_given(pair):
    assert set(given("how do I indent Makefiles?", pair)) == set(pair)


def test_the_same_match_is_less_sure_among_more_memories():
    [few], [many] = (
        volunteered("float or decimal for money?", [MONEY, *(f"Filler w{n}x" for n in range(size))])
        for size in (20, 2_000)
    )

    assert few.relevance > many.relevance


def test_a_cosine_is_judged_on_its_own_models_scale():
    def is_volunteered(model):
        closeness = Closeness(Cosines(np.array([0.35, 0, 0, 0, 0], np.float32)), model=model)
        search = Search(indexed(LESSONS), Query.in_prompt("the basket adds up wrongly"), closeness, Fusion())
        return bool(search.relevant(lessons=True))

    assert is_volunteered("ibm-granite/granite-embedding-107m-multilingual")
    assert not is_volunteered("a model with no weights of its own")


PHRASED = memory(MONEY, details={"when": ["the basket total is off by a cent", "apply a discount"]})


def test_a_lesson_is_found_by_its_phrases_and_says_so():
    prompt = "why is the total of my basket wrong?"

    [found] = volunteered(prompt, [PHRASED, *LESSONS[1:]])

    assert (found.memory, found.why) == (PHRASED, 'its phrases share "basket", "total"')
    assert given(prompt) == []


def test_a_pasted_error_finds_the_lesson_that_has_it_as_a_symptom():
    lesson = memory("Keep the heartbeat short", details={"when": ["ConnectionResetError from the broker"]})
    prompt = "the nightly import stopped halfway through\nConnectionResetError: broker went away"

    other = memory("Pin the image", details={"when": ["the broker went down during a rolling deploy"]})

    assert given(prompt, [lesson, other]) == [lesson.content]


def test_phrases_on_other_matters_do_not_hide_a_lessons_text():
    assert given("are floats fine for prices?", [memory(MONEY, details={"when": ["write a report"]})]) == [
        MONEY
    ]


def test_a_long_plan_is_not_about_each_lesson_whose_phrases_share_a_word_with_it():
    asked = "show the basket and its total"
    plan = " ".join([asked, *(f"then paint wall{n}x" for n in range(100))])

    assert given(asked, [PHRASED, *LESSONS[1:]]) == [MONEY]
    assert given(plan, [PHRASED, *LESSONS[1:]]) == []


def test_phrases_leave_the_index_when_they_are_removed():
    assert given("why is the total of my basket wrong?", [PHRASED, *LESSONS]) == []


@pytest.mark.parametrize("left", ["basket total", 7, [None, {"basket": "total"}]])
def test_what_an_old_import_left_under_the_same_key_is_ignored(left):
    assert given("the total of my basket", [memory(MONEY, details={"when": left})]) == []


def test_a_time_in_a_prompt_neither_brings_that_days_lessons_nor_hides_older_ones():
    old = memory("Start the database first", details={"when": ["run the tests"]})

    assert given("run the tests today", [old, memory(MONEY, occurred_at=time.time())]) == [old.content]
