"""`recall` through the real processes: explanations, the past, ageing, learning and the optional models."""

import time

import pytest

from pmb_lsp.domain.times import DAY
from pmb_lsp.vectors.model import RERANKER
from tests.support.agent import ToolError
from tests.support.machine import eventually


def contents(agent, query, **arguments):
    return [
        each["content"] for each in agent.call("recall", query=query, **arguments)["results"] if each["score"]
    ]


def days_ago(days):
    return time.time() - days * DAY


def test_explain_says_why_and_any_text_is_a_query(project, agent):
    agent.record("Retries are capped at three")

    assert 'why: shares "Retries"' in project.run("recall", "retry", "--explain").stdout
    for query in ("", " \n", '"*(:-', "🙂🙂", "\x00\u202e", "@2023 #money", "x" * 1_000_000, "a. " * 300_000):
        recalled = agent.call("recall", query=query)
        assert (len(recalled["results"]), recalled["confidence"]) == (1, 0)
    assert contents(agent, "x " * 500_000 + "retry") == ["Retries are capped at three"]


def test_as_of_answers_with_the_texts_and_values_of_that_moment(project, agent):
    port = {"type": "keyed_fact", "subject": "server", "attribute": "port"}
    values = [
        port | {"value": "8080", "timestamp": "2024-01-01"},
        port | {"value": "9090", "timestamp": "2025-01-01"},
    ]
    agent.call("record_batch", items=values)
    edited, forgotten = agent.record("Cache for one hour"), agent.record("Cache nothing private")
    before = time.time()
    project.ask("edit", edited, "--text", "Cache for one day")
    project.ask("forget", forgotten)
    agent.record("Cache the menu too")

    assert contents(agent, "server port", as_of="2023-06-01") == []
    assert contents(agent, "server port", as_of="2024-06-01") == ["server port: 8080"]
    assert contents(agent, "server port", as_of="2025-06-01") == ["server port: 9090"]
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(before)) + f"{before % 1:.6f}"[1:]
    assert set(contents(agent, "cache", as_of=moment)) == {"Cache for one hour", "Cache nothing private"}
    with pytest.raises(ToolError, match="as_of must be an ISO 8601 time"):
        agent.call("recall", query="cache", as_of="last week")


def test_old_activity_is_archived_by_the_rule_and_stays_restored(project, agent):
    old = agent.record("Tidied the importer", "activity", timestamp=days_ago(100))
    kept = {
        agent.record("Tidied the exporter", "activity", timestamp=days_ago(80)),
        agent.record("Tidied the parser", "activity", timestamp=days_ago(100), pin=True),
        agent.record("Tidy code is cheaper", "fact", timestamp=days_ago(900)),
    }

    def live():
        return {each["ulid"] for each in agent.call("recall", query="tidy")["results"]}

    project.ask("config", "set", "activity.archive_days", "90")
    eventually(lambda: live() == kept)
    project.ask("restore", old)
    project.ask("config", "set", "activity.archive_days", "91")
    project.ask("status")

    assert live() == {old, *kept}


def test_words_learned_from_the_model_work_without_it_until_the_memory_is_erased(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    text, new_question = "Do not log customer email addresses", "можно ли выводить почту клиента?"
    lesson = agent.record(text)
    agent.record("Store every timestamp in UTC")
    project.ask("warmup")
    agent.call("recall", query="не записывай адреса электронной почты клиентов в журнал")

    project.ask("config", "set", "model.enabled", "false")
    project.ask("stop")

    [found] = agent.call("prepare", message=new_question)["lessons"]
    assert (found["content"], contents(agent, new_question)) == (text, [text])
    project.ask("delete", lesson, "--yes")
    assert project.query("SELECT * FROM learned_words") == []
    assert not (project.store / "vectors").exists()


def test_the_reranker_reorders_english_and_leaves_other_languages_alone(semantic_project):
    RERANKER.fetch()
    project, agent = semantic_project, semantic_project.agent()
    answer = "The server keeps old backups for thirty days and then removes them."
    for text in (answer, "Ask how long backups are kept.", "The office is closed on Sundays."):
        agent.record(text, "fact")
    english, german = "how long are backups kept?", "Was passiert mit den alten Sicherungen auf dem Server?"
    project.ask("warmup")
    plain = {query: agent.call("recall", query=query)["results"] for query in (english, german)}

    project.ask("config", "set", "recall.rerank", "true")
    project.ask("warmup")

    reranked, untouched = (agent.call("recall", query=query) for query in (english, german))
    assert (untouched["reranked"], untouched["results"]) == (False, plain[german])
    assert reranked["reranked"]
    before, after = (
        {r["content"]: r["score"] for r in each} for each in (plain[english], reranked["results"])
    )
    gains = {text: after[text] - before[text] for text in after}
    assert max(gains, key=gains.get) == answer


def test_another_model_runs_on_the_default_back_end_and_replaces_the_vectors(semantic_project):
    project = semantic_project
    lesson = project.remember("Feed the cat every morning")
    project.remember("Store every timestamp in UTC")
    project.ask("warmup")
    [first] = (project.store / "vectors").glob("*.lance")

    project.ask("config", "set", "model.name", "sentence-transformers/all-MiniLM-L6-v2")

    assert project.ask("recall", "cat")["results"][0]["ulid"] == lesson
    project.ask("warmup")
    assert project.ask("recall", "kitten breakfast")["results"][0]["ulid"] == lesson
    [second] = (project.store / "vectors").glob("*.lance")
    assert second != first


def test_a_project_tag_matches_however_it_is_punctuated_and_an_unknown_one_gets_a_hint(agent):
    tags = ["Shop.Api", "shop-web", "v1.1", "C++"]
    agent.call(
        "record_batch", items=[{"type": "fact", "content": f"Port of {t}", "project": t} for t in tags]
    )

    for tag in ("shop-api", "ShopApi", "shop_api "):
        assert contents(agent, "port", project=tag) == ["Port of Shop.Api"]
    assert contents(agent, "port", project="v11") == contents(agent, "port", project="C#") == []
    assert "Tags in use: 'Shop.Api'" in agent.call("recall", query="port", project="shop-apis")["notice"]
    assert "Tags" not in agent.call("recall", query="port", project="shop-api").get("notice", "")


def test_a_search_can_keep_to_one_kind(project, agent):
    kinds = ["lesson", "fact", "activity"]
    agent.call("record_batch", items=[{"type": kind, "content": f"The parser's {kind}"} for kind in kinds])

    assert contents(agent, "parser", kind="activity") == ["The parser's activity"]
    assert contents(agent, "parser", kind="fact", as_of="2999-01-01") == ["The parser's fact"]
    assert [each["event_type"] for each in project.ask("recall", "parser", "--kind", "fact")["results"]] == [
        "fact"
    ]
    assert len(project.editor().command("pmb.recall", query="parser", kind="lesson")["results"]) == 1
    with pytest.raises(ToolError, match="use one of: lesson"):
        agent.call("recall", query="parser", kind="lessons")


def test_yesterday_is_counted_from_as_of(agent):
    days = ["2025-05-01", "2025-05-03", "2025-05-04"]
    items = [
        {"type": "activity", "content": f"Step {n}", "timestamp": f"{d}T12:00"} for n, d in enumerate(days)
    ]
    agent.call("record_batch", items=items)

    assert contents(agent, "what did we do yesterday", as_of="2025-05-04T12:00") == ["Step 1"]
