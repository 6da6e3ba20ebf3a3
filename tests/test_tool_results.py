"""What an MCP client may assume of every tool: its result's size, and what its annotations say."""

import json

import pytest

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import read_item
from pmb_lsp.mcp.server import LISTING, result_of

CLAUDE_CODES_LIMIT = 25_000  # tokens
# Each text, and how many tokens one of its characters can take.
SCRIPTS = [("Round half up. ", 0.25), ("金額は整数で扱う。", 3), ("9f86D081", 0.75)]


def blocks(value):
    return [each.text for each in result_of(lambda: value).content]


@pytest.mark.parametrize(("words", "tokens_each"), SCRIPTS)
def test_long_texts_are_shortened_before_any_result_is_dropped(words, tokens_each):
    results = [{"ulid": str(n), "content": words * 4_000} for n in range(5)] + [{"content": "Short"}]

    text, notice = blocks({"results": results})

    *long, short = json.loads(text)["results"]
    assert len(text) * tokens_each < CLAUDE_CODES_LIMIT
    assert [(each["ulid"], each["truncated"]) for each in long] == [(str(n), True) for n in range(5)]
    assert all(each["content"].startswith(words * 50) for each in long)
    assert short == {"content": "Short"}
    assert "Shortened 5 texts" in notice


def test_a_list_that_is_still_too_long_loses_its_end_and_says_so():
    text, notice = blocks([{"ulid": str(n), "content": "金" * 1_000} for n in range(100)])

    kept = [each["ulid"] for each in json.loads(text)]
    assert len(text.encode()) < CLAUDE_CODES_LIMIT
    assert kept == [str(n) for n in range(len(kept))] != []
    assert f"last {100 - len(kept)} of 100 results" in notice


def test_a_batch_keeps_the_id_of_each_item_however_many_were_refused():
    errors = [{"index": n, "error": "content is missing"} for n in range(2_000)]

    text, notice = blocks({"ids": [None] * 2_000, "errors": errors})

    assert len(json.loads(text)["ids"]) == 2_000
    assert "of 2,000 errors" in notice


def test_a_small_result_is_whole_and_an_error_is_short():
    def fail():
        raise InvalidInputError("金" * 100_000)

    assert [*map(json.loads, blocks({"ok": "金" * 1_000}))] == [{"ok": "金" * 1_000}]
    assert len(result_of(fail).content[0].text.encode()) < CLAUDE_CODES_LIMIT


def test_recall_of_long_memories_fits_and_a_hundred_short_ones_are_all_given(agent):
    agent.call(
        "record_batch", items=[{"type": "fact", "content": f"Invoice {n} is paid"} for n in range(100)]
    )
    assert len(agent.call("recall", query="invoice", top_k=100)["results"]) == 100
    for n in range(5):
        agent.record(f"Outage {n}. " + "The queue was full. " * 2_000, "fact")

    found = agent.call("recall", query="outage")

    assert len(json.dumps(found)) < 3 * CLAUDE_CODES_LIMIT
    assert [each["truncated"] for each in found["results"]] == [True] * 5


def test_the_tools_that_take_a_memory_away_are_marked_destructive():
    assert {tool.name for tool in LISTING if tool.annotations.destructive_hint} == {
        "forget",
        "judge_duplicates",
    }


@pytest.mark.parametrize("blank", ["", " \t", None])
@pytest.mark.parametrize(
    ("item", "optional"),
    [
        (
            {"type": "lesson", "content": "Keep receipts for ten years"},
            ["anchor", "timestamp", "scope", "importance", "pin", "session", "project", "rule"],
        ),
        ({"type": "goal", "title": "Ship"}, ["status", "due_at"]),
        ({"type": "activity", "content": "Shipped"}, ["kind"]),
        ({"type": "fact_tree", "main": "The outage"}, ["subfacts"]),
    ],
)
def test_a_blank_optional_field_of_an_item_is_one_left_out(item, optional, blank):
    def read(fields):
        draft = read_item(fields, lambda path: Anchor("file", path), "talk").draft
        return draft.details, draft.anchor, draft.scope, draft.importance, draft.pinned, draft.session

    assert read(item | dict.fromkeys(optional, blank)) == read(item)


def test_a_blank_optional_argument_is_one_left_out_and_a_blank_text_is_named(agent):
    goal = agent.record("", "goal", title="Ship", timestamp="")

    assert agent.call("update_goal", goal_ulid=goal, status="", progress=40, note="")["progress"] == 40
    assert agent.call("recall", query="ship", top_k="", as_of=" ")["results"][0]["ulid"] == goal
    assert agent.call("session_brief", minutes="")["goals"]
    refused = agent.call("record_batch", items=[{"type": "fact", "content": " "}])
    assert refused["errors"][0]["error"] == "content is empty"
