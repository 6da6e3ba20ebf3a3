import pytest

from tests.support.agent import ToolError
from tests.support.jsonrpc import RpcError

MONEY = "ledgerly/money.py"
EVERY_TYPE = [
    {"type": "lesson", "content": "Run pytest from the root", "importance": 0.9, "pin": True},
    {"type": "failure", "content": "xdist deadlocked on the shared fixture"},
    {"type": "decision", "content": "Chose Postgres for transactions"},
    {
        "type": "fact",
        "content": "Staging deploys from main",
        "session": "s1",
        "timestamp": "2020-01-02T03:04:05Z",
    },
    {"type": "preference", "content": "Small pull requests"},
    {"type": "summary", "content": "Worked on rounding"},
    {"type": "activity", "content": "Fixed the half cent", "kind": "completed"},
    {"type": "activity", "content": "Kept the API synchronous", "kind": "decision"},
    {"type": "goal", "title": "Ship invoices", "status": "in_progress", "due_at": 1801440000},
    {"type": "plan", "title": "Replace moment.js", "due_at": "2030-01-01"},
    {"type": "fact_tree", "main": "PDF outage", "subfacts": ["Fonts were missing", "Fixed in the image"]},
    {"type": "milestone", "chain_name": "tests", "title": "Reached 120 tests"},
    {"type": "keyed_fact", "subject": "db", "attribute": "port", "value": 5432},
]


def texts(notes):
    return [note["content"] for note in notes]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_sees_short_annotated_tools_and_instructions(project, mode):
    agent = project.sdk_agent(mode=mode)

    tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}

    assert set(tools) == {
        *("prepare", "recall", "find_lessons", "record_batch", "mark_lesson_followed", "record_keyed_fact"),
        *("list_goals", "update_goal", "session_brief", "project_overview", "lesson_impact", "forget"),
        *("keyed_fact_as_of", "lessons_at", "blast_radius", "search_history", "propose", "judge_duplicates"),
        "annotate_lesson",
    }
    assert all(0 < len(tool.description) < 350 for tool in tools.values())
    assert all(tool.annotations.open_world_hint is False for tool in tools.values())
    assert tools["recall"].annotations.read_only_hint
    assert not tools["forget"].annotations.read_only_hint
    assert "anchor" in agent.client.instructions
    assert len(agent.client.instructions) < 2000


def test_every_item_type_is_stored_whole_and_survives_a_restart(project, agent):
    result = agent.call("record_batch", items=EVERY_TYPE)
    project.ask("stop")

    stored = {memory["id"]: memory for memory in project.ask("list")}

    assert (result["ok"], result["n"], len(stored)) == (True, 13, 15)
    lesson, _, _, fact, *_, decision, goal, _, tree, milestone, keyed = (
        stored[each] for each in result["ids"]
    )
    assert (lesson["author"], lesson["pinned"], lesson["importance"]) == ("agent:test-agent", True, 0.9)
    assert lesson["session"].startswith("mcp-")
    assert (fact["session"], fact["timestamp"]) == ("s1", 1577934245)
    assert decision["kind"] == "decision"
    assert goal["details"] == {"status": "in_progress", "progress": 0, "due_at": 1801440000}
    assert sum(memory["parent_id"] == tree["id"] for memory in stored.values()) == 2
    assert milestone["details"] == {"chain_name": "tests"}
    assert keyed["content"] == "db port: 5432"


def test_a_duplicate_gets_the_existing_id(project, agent):
    first = agent.call("record_batch", items=EVERY_TYPE)["ids"]

    again = agent.call("record_batch", items=EVERY_TYPE * 2)["ids"]

    assert again == first * 2
    assert len(project.contents()) == 15
    assert agent.record("Run  pytest from the root\n") == first[0]
    assert agent.record("Run pytest from the root", anchor=MONEY) != first[0]


BAD_ITEMS = [
    ({"type": "lesson", "content": " \n"}, "content is empty"),
    ({"type": "lesson"}, "content is missing"),
    ({"type": "lesson", "content": ["x"]}, "content must be text"),
    ({"type": "lesson", "content": "x" * 64_001}, "too long"),
    ({"type": "gossip", "content": "x"}, "unknown type 'gossip'"),
    ({"type": ["lesson"], "content": "x"}, "unknown type"),
    ("just text", "must be an object"),
    ({"type": "lesson", "content": "x", "anchor": "nowhere.py"}, "no file nowhere.py"),
    ({"type": "lesson", "content": "x", "anchor": f"{MONEY}::to_cent"}, "did you mean to_cents?"),
    ({"type": "lesson", "content": "x", "anchor": "../outside.py"}, "outside the repository"),
    ({"type": "lesson", "content": "x", "anchor": f"{MONEY}::to_cents", "scope": "user"}, "a file or a glob"),
    ({"type": "lesson", "content": "x", "scope": "world"}, "unknown scope"),
    ({"type": "lesson", "content": "x", "timestamp": "yesterday"}, "ISO 8601"),
    ({"type": "lesson", "content": "x", "timestamp": "0001-01-01T00:00+10:00"}, "ISO 8601"),
    ({"type": "lesson", "content": "x", "importance": 7}, "importance must be"),
    ({"type": "goal", "title": "x", "status": "maybe"}, "unknown status"),
    ({"type": "fact_tree", "main": "x", "subfacts": ["fine", ""]}, "subfacts[1] is empty"),
]


def test_bad_items_are_named_and_do_not_lose_their_batch(project, agent):
    good = [{"type": "lesson", "content": text} for text in ("Before", "After")]

    result = agent.call("record_batch", items=[good[0], *(item for item, _ in BAD_ITEMS), good[1]])

    assert (result["ok"], result["n"]) == (False, 2)
    assert result["ids"][1:-1] == [None] * len(BAD_ITEMS)
    for index, (error, (_, cause)) in enumerate(zip(result["errors"], BAD_ITEMS, strict=True), 1):
        assert error["index"] == index
        assert cause in error["error"]
    assert project.contents() == ["After", "Before"]


def test_a_refused_call_is_a_tool_error_that_names_the_cause(agent):
    fact = agent.record("Not a goal", type="fact")
    for tool, arguments, cause in [
        ("forget", {"ulid": "nope"}, "unknown id"),
        ("forget", {}, "ulid: Field required"),
        ("mark_lesson_followed", {"surface_id": 7}, "unknown surface_id"),
        ("mark_lesson_followed", {"surface_id": 10**30}, "unknown surface_id"),
        ("update_goal", {"goal_ulid": fact, "status": "done"}, "not a live goal"),
        ("recall", {"query": "x", "top_k": 0}, "top_k must be"),
        ("record_batch", {"items": [{}] * 2_001}, "limit is 2,000"),
        ("lessons_at", {"anchor": "/etc/passwd"}, "outside the repository"),
        ("teleport", {}, "unknown tool"),
    ]:
        with pytest.raises(ToolError, match=cause):
            agent.call(tool, **arguments)


def test_the_promised_sizes_fit(agent):
    long_text = "needle" + " Café orders are in cents." * 1_250
    items = [{"type": "fact", "content": f"Fact number {number}"} for number in range(500)]

    assert agent.call("record_batch", items=[*items, {"type": "lesson", "content": long_text}])["n"] == 501

    assert agent.call("recall", query="needle")["results"][0]["content"] == long_text
    assert len(agent.call("recall", query="fact", top_k=1_000)["results"]) == 100
    [lesson] = agent.call("prepare", message="needle")["lessons"]
    assert (len(lesson["content"]), lesson["truncated"]) == (1_000, True)


def test_recall_ranks_explains_and_says_that_it_has_only_words(agent):
    agent.call("record_batch", items=EVERY_TYPE)

    recalled = agent.call("recall", query="why did we choose Postgres?", top_k=3)

    best, *rest = recalled["results"]
    assert (best["event_type"], best["content"]) == ("decision", "Chose Postgres for transactions")
    assert best["metadata"]["author"] == "agent:test-agent"
    assert sum(best["signals"].values()) == pytest.approx(1, abs=0.01)
    assert [result["score"] for result in rest] == [0, 0]
    assert recalled["confidence"] > agent.call("recall", query="zebra")["confidence"] == 0
    assert recalled["semantic"] is False
    assert "words only" in recalled["notice"]


def test_any_text_is_a_query_and_any_text_can_be_kept(agent):
    odd = '\'; DROP TABLE memories; -- \x00 \U0001f4b8 "quoted" \\ \r\nsecond line'
    agent.record(odd)
    agent.record("Half a pair \ud83d here")

    for query in ("", "?!*(", "\ud83d", "x " * 500_000):
        assert len(agent.call("recall", query=query)["results"]) == 2
    assert agent.call("recall", query="drop table")["results"][0]["content"] == odd


def test_prepare_gives_what_bears_on_the_task_and_nothing_otherwise(agent):
    agent.call("record_batch", items=EVERY_TYPE)

    prepared = agent.call("prepare", message="run pytest, then ship invoices to staging from main")

    assert texts(prepared["lessons"]) == ["Run pytest from the root"]
    assert texts(prepared["project_context"]) == ["Staging deploys from main"]
    assert [goal["title"] for goal in prepared["open_goals"]] == ["Ship invoices"]
    assert texts(agent.call("prepare", message="the half cent")["recent_activity"]) == ["Fixed the half cent"]
    for message in ("thanks", "make the login button blue", ""):
        silent = agent.call("prepare", message=message)
        assert [silent[key] for key in ("lessons", "project_context", "recent_activity", "open_goals")] == [
            []
        ] * 4


def test_prepare_is_bounded_by_its_setting(project, agent):
    for number in range(6):
        agent.record(f"Invoice rounding rule {number}")
    assert len(agent.call("prepare", message="invoice rounding")["lessons"]) == 3

    project.ask("config", "set", "prepare.max_lessons", "5", "--project")
    project.ask("status")

    assert len(agent.call("prepare", message="invoice rounding")["lessons"]) == 5


def test_a_lesson_has_one_surface_id_a_turn_whichever_tool_shows_it(agent):
    agent.record("Round half to even", anchor=f"{MONEY}::to_cents")
    [first] = agent.call("prepare", message="change to_cents")["lessons"]

    again = [
        agent.call("find_lessons"),
        agent.call("find_lessons", query="rounding"),
        agent.call("lessons_at", anchor=MONEY),
        agent.call("recall", query="round")["results"],
        agent.call("session_brief")["lessons"],
        agent.call("project_overview", name="ledgerly")["lessons"],
    ]

    assert [lessons[0]["surface_id"] for lessons in again] == [first["surface_id"]] * 6
    assert agent.call("prepare", message="change to_cents")["lessons"][0]["surface_id"] != first["surface_id"]
    assert agent.call("find_lessons", query="kubernetes") == []


def test_lessons_at_gives_what_overlaps(agent):
    for anchor in (f"{MONEY}::to_cents", f"{MONEY}:7", f"{MONEY}::format_cents", "*.py", "tests/"):
        agent.record(anchor, anchor=anchor)

    assert texts(agent.call("lessons_at", anchor=f"{MONEY}:7")) == [
        f"{MONEY}::to_cents",
        f"{MONEY}:7",
        "*.py",
    ]
    assert len(agent.call("lessons_at", anchor=MONEY)) == 4
    assert len(agent.call("lessons_at", anchor="ledgerly/")) == 3


def test_the_project_tag_narrows_a_search(agent):
    for text, tag in [("Web uses pnpm", "web"), ("API uses uv", "api"), ("Everyone uses git", None)]:
        agent.record(text, project=tag)

    found = agent.call("recall", query="uses", project="Web")["results"]

    assert sorted(texts(found)) == ["Everyone uses git", "Web uses pnpm"]


def test_a_keyed_fact_has_one_live_value_and_a_past(project, agent):
    key = {"subject": "db", "attribute": "port"}
    old = agent.record(None, type="keyed_fact", **key, value="5432", timestamp="2024-01-01")

    new = agent.call("record_keyed_fact", subject="DB", attribute="port", value="5433")
    agent.record(None, type="keyed_fact", **key, value="1111", timestamp="2020-01-01")

    assert (new["superseded_ulids"], new["key"]) == ([old], "db::port")
    assert project.contents() == ["DB port: 5433"]
    moments = ("2019-01-01", "2022-01-01", "2024-06-01", "2999-01-01")
    assert [agent.call("keyed_fact_as_of", **key, at=at)["value"] for at in moments] == [
        None,
        "1111",
        "5432",
        "5433",
    ]


def test_restoring_a_keyed_fact_never_makes_two_values_live(project, agent):
    first = agent.call("record_keyed_fact", subject="db", attribute="port", value="1")["new_ulid"]
    project.ask("forget", first)
    second = agent.call("record_keyed_fact", subject="db", attribute="port", value="2")["new_ulid"]

    assert project.ask("restore", first)["state"] == "superseded"
    assert project.ask("edit", second, "--text", "3")["details"]["value"] == "3"
    assert project.contents() == ["db port: 3"]


def test_goals_move_on_and_briefs_follow(agent):
    goal = agent.call("record_batch", items=EVERY_TYPE)["ids"][8]

    assert agent.call("update_goal", goal_ulid=goal, progress=40) == {
        "goal_ulid": goal,
        "status": "in_progress",
        "progress": 40,
    }
    assert agent.call("update_goal", goal_ulid=goal, status="done")["progress"] == 100

    assert [each["ulid"] for each in agent.call("list_goals", status="done")] == [goal]
    brief, overview = agent.call("session_brief", minutes=5), agent.call("project_overview", name="ledgerly")
    assert [each["title"] for each in brief["goals"] + overview["open_goals"]] == ["Replace moment.js"] * 2
    assert [len(brief[key]) for key in ("decisions", "done", "lessons", "failures")] == [2, 3, 1, 1]
    assert "db port: 5432" in texts(overview["key_facts"])
    assert agent.call("session_brief", minutes=0)["decisions"] == []


def test_an_agent_cannot_undo_a_persons_word(project, agent):
    written, own = project.remember("A person's rule"), agent.record("A mistake")
    corrected, hidden = agent.record("Wrong"), agent.record("Unwanted")
    project.ask("edit", corrected, "--text", "Right")
    project.ask("forget", hidden)

    assert agent.call("forget", ulid=own) == {"ok": True}
    for memory_id in (written, corrected):
        with pytest.raises(ToolError, match="a person wrote or corrected"):
            agent.call("forget", ulid=memory_id)
    again = agent.call(
        "record_batch", items=[{"type": "lesson", "content": text} for text in ("Wrong", "Unwanted")]
    )
    assert again["ids"] == [None, None]
    assert "a person wrote or corrected" in project.refusal("restore", hidden, env={"CLAUDECODE": "1"})
    assert project.contents() == ["Right", "A person's rule"]


def test_search_history_reads_the_repositorys_markdown(project, agent):
    project.write(
        "docs/ops.md", "\ufeff# Operations\r\n\r\nIntro.\r\n\r\n## Rollback\r\n\r\nRevert the tag.\r\n"
    )
    project.write(".gitignore", "build/\n")
    project.write("build/notes.md", "rollback rollback")

    [found] = agent.call("search_history", query="how to do a rollback")["results"]

    assert (found["path"], found["line"], found["content"]) == (
        "docs/ops.md",
        5,
        "## Rollback\n\nRevert the tag.",
    )


def test_junk_on_the_stream_is_answered_and_the_session_goes_on(agent):
    agent.write(b'not json\r\n[1]\r\n{"jsonrpc": "2.0", "id": 7, "method": "tools/list", "params": null}\r\n')

    for reason in ("not JSON", "must be an object"):
        with pytest.raises(RpcError, match=reason):
            agent.result(None)
    assert agent.result(7)["tools"]


def test_an_engine_that_cannot_start_is_explained_to_the_agent(project, machine):
    (machine.home / "user.sqlite").write_text("damaged, so that no engine starts")

    with pytest.raises(RpcError, match=r"user\.sqlite is damaged"):
        project.agent()


def test_a_rejected_text_stays_out_under_any_type_anchor_or_scope(project, agent):
    project.ask("forget", agent.record("Use floats", anchor=MONEY))
    disguises = [{"type": "lesson"}, {"type": "failure"}, {"type": "lesson", "scope": "user"}]

    result = agent.call("record_batch", items=[{**each, "content": "use  floats"} for each in disguises])

    assert result["ids"] == [None] * 3


def test_a_repeat_that_brings_news_is_not_lost(project, agent):
    goal, lesson = agent.record(None, type="goal", title="Ship"), agent.record("Be careful")

    assert agent.record(None, type="goal", title="Ship", status="done") == goal
    assert project.remember("Be careful") == lesson

    assert agent.call("list_goals")[0]["status"] == "done"
    with pytest.raises(ToolError, match="a person wrote or corrected"):
        agent.call("forget", ulid=lesson)


def test_project_tags_keep_memories_and_keys_apart(project, agent):
    for tag in ("api", "web"):
        agent.record("Lint first", project=tag)
        agent.record(None, type="keyed_fact", subject="server", attribute="port", value=tag, project=tag)

    assert len(project.contents()) == 4


def test_a_value_dated_in_the_future_can_still_be_replaced(project, agent):
    agent.record(None, type="keyed_fact", subject="db", attribute="port", value="1", timestamp="2999-01-01")

    agent.call("record_keyed_fact", subject="db", attribute="port", value="2")

    assert project.contents() == ["db port: 2"]


def test_a_fact_tree_is_forgotten_and_restored_whole(project, agent):
    tree = agent.record(None, type="fact_tree", main="Outage", subfacts=["Cause", "Fix"])

    agent.call("forget", ulid=tree)
    assert project.contents() == []

    project.ask("restore", tree)
    assert len(project.contents()) == 3
