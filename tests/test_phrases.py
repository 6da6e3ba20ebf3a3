"""A lesson's `when` phrases in search, with the real model. tests/test_gate.py has them by words alone."""

import json

import numpy as np

from pmb_lsp.vectors.matrix import MemoryVectors
from tests.support.hooked import Hooked
from tests.test_vectors import LESSONS, saved_vectors

LESSON = "Call bump_epoch() before anything else"
PHRASE = "the shopping basket shows a wrong total"
IN_GERMAN = "Der Warenkorb zeigt eine falsche Gesamtsumme an"


def test_phrases_are_searched_by_meaning_and_never_told_and_their_vectors_follow_them(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    items = [{"type": "lesson", "content": text} for text in [LESSON, *LESSONS[1:]]]
    lesson, *_ = agent.call("record_batch", items=items)["ids"]

    def prepared():
        return [each["content"] for each in agent.call("prepare", message=IN_GERMAN)["lessons"]]

    def edit(*phrases):
        project.ask("edit", lesson, *(word for each in phrases for word in ("--when", each)))
        project.ask("warmup")

    edit("water the office plants", "feed the cat")
    assert (prepared(), saved_vectors(project)) == ([], len(items) + 2)

    edit(PHRASE)
    assert saved_vectors(project) == len(items) + 1
    answers = [
        agent.call("recall", query=IN_GERMAN, top_k=1),
        agent.call("find_lessons", query=IN_GERMAN),
        agent.call("prepare", message=IN_GERMAN),
        Hooked(project).prompt(IN_GERMAN),
    ]
    assert all(LESSON in said and "basket" not in said for said in map(json.dumps, answers))
    assert answers[0]["results"][0]["why"] == "close in meaning to one of its phrases"

    project.ask("stop")
    project.ask("warmup")
    assert project.ask("recall", IN_GERMAN)["results"][0]["confidence"] > 0.5

    project.ask("delete", lesson, "--yes")
    project.ask("warmup")
    assert saved_vectors(project) == len(items) - 1


def test_the_search_for_duplicates_sees_only_the_texts():
    east, north, near_east = np.array([[1, 0], [0, 1], [0.8, 0.6]], np.float32)
    vectors = MemoryVectors()
    vectors.put(0, np.array([north, east]), phrases=1)
    vectors.put(1, np.array([near_east]))

    assert vectors.texts.nearest(np.array([east]), 1) == [[1]]
    assert vectors.cosines(east).phrase.tolist() == [1]
