"""Near-duplicates and conflicts, with the real model."""

import itertools

import pytest

from tests.story.play import FILE
from tests.support.agent import ToolError
from tests.support.machine import eventually

AS_AGENT = {"CLAUDECODE": "1"}
RULE = "The build fails if the lock file is out of date."
RESTATED = "If the lock file is out of date, the build fails."
OPPOSITES = [
    ("We support Python 3.11 and newer.", "We support Python 3.1 and newer."),
    ("The endpoint is thread safe.", "The endpoint isn't thread safe."),
    ("Strip leading whitespace from each field.", "Strip trailing whitespace from each field."),
    ("Call get_user to load the profile.", "Call get_users to load the profile."),
    ("Prefer tabs over spaces.", "Prefer spaces over tabs."),
    ("查询结果按时间升序排列。", "查询结果按时间降序排列。"),
    tuple(
        "Every export is signed, and the signature is checked. " * 30 + f"Keep {n} of them." for n in (5, 6)
    ),
]


def record_all(agent, texts, **fields):
    result = agent.call(
        "record_batch", items=[{"type": "lesson", "content": each, **fields} for each in texts]
    )
    assert result["ok"], result
    return result["ids"]


def waiting(project):
    return {
        frozenset((each["memory"]["id"], each["other"]["id"])): each
        for each in project.ask("duplicates")["pairs"]
    }


@pytest.mark.engine_process
def test_restatements_merge_after_a_kill_and_opposites_are_shown_as_conflicts(model, project):
    agent, mine = project.agent(), project.remember("Large files are stored in S3.")
    original, twin = record_all(agent, [RULE, RESTATED], session="monday")
    ways = itertools.product(("", "Note: ", "Remember: ", "Please ", "Important: "), ("the ", "our "), ".!")
    forms = [
        f"{a}{verb} {b}linter before you push{c}" for a, b, c in ways for verb in ("run", "execute", "Run")
    ]
    record_all(agent, forms[:50])
    opposites = [frozenset(record_all(agent, pair)) for pair in OPPOSITES]
    anchored = frozenset(agent.record("Round half up.", anchor=each) for each in (FILE, "tests/**"))
    theirs = agent.record("Big files are stored in S3.")
    also_mine = project.remember("Large files are kept in S3")
    alone = [
        agent.record(RESTATED, scope="user"),
        agent.record(RESTATED, project="web"),
        *(
            agent.record("Rotated the keys" + end, "activity", timestamp=f"2025-03-0{day}")
            for day, end in ("1.", "2!")
        ),
        *(
            agent.record(f"Thanks, see you soon{end}", "fact", session="a", timestamp="2025-03-01")
            for end in ".!"
        ),
        *agent.call("record_batch", items=[{"type": "goal", "title": f"Ship it{end}"} for end in ".!"])[
            "ids"
        ],
    ]
    assert "needs the model" in project.ask("duplicates")["notice"]

    project.kill_engine()
    project.ask("config", "unset", "model.enabled")
    project.ask("warmup")

    live, pairs = {each["id"]: each["content"] for each in project.ask("list")}, waiting(project)
    assert live.keys() >= {mine, also_mine, original, *alone, *anchored, *itertools.chain(*opposites)}
    assert (twin in live, theirs in live) == (False, True)
    assert sum("linter" in text for text in live.values()) < 10
    assert (
        sum(
            "linter" in each["content"] for each in agent.call("prepare", message="run the linter")["lessons"]
        )
        == 1
    )
    assert {pairs[each]["kind"] for each in [*opposites, anchored]} == {"conflict"}
    assert "a person wrote" in pairs[frozenset((mine, also_mine))]["why"]
    assert set(alone).isdisjoint(itertools.chain(*pairs))
    reasons = [reason for entry in project.ask("review") for reason in entry["reasons"]]
    assert sum(each.startswith("possible conflict") for each in reasons) >= len(opposites) + 1

    # Both sources stay, and the old text leads to the survivor.
    assert f"{twin}  lesson · agent:test-agent · merged" in project.run("show", original).stdout
    assert project.ask("history", twin)[-1]["reason"].startswith(f"into {original}: a restatement")
    assert agent.record(RESTATED) == original
    assert twin in project.run("duplicates", "--merged").stdout

    # Even an agent's undo, which leaves no person's mark, is final.
    assert project.ask("undo", twin, env=AS_AGENT)["state"] == "live"
    project.ask("warmup")
    assert project.ask("show", twin)["state"] == "live"
    assert frozenset((original, twin)) not in waiting(project)
    assert project.ask("undo", twin)["state"] == "merged"

    project.ask("duplicates", "--merge", theirs, mine)
    assert any(mine in place for place in project.ask("delete", theirs, "--yes")["unreachable"])
    assert project.ask("delete", original, "--yes")["ids"] == [original, twin]
    assert project.query("SELECT scope, details FROM revisions WHERE content LIKE '%lock file%'") == [
        ("project", '{"project": "web"}')
    ]


def test_an_agent_judges_what_is_queued_and_a_person_decides_the_rest(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    same = record_all(
        agent, ["Log errors with the request id.", "Errors should be logged together with the request id."]
    )
    apart = record_all(agent, ["The proxy trims the request body.", "The proxy trims the request headers."])
    old, new = record_all(agent, OPPOSITES[0])
    pinned = record_all(agent, [RULE, RESTATED], pin=True)
    project.ask("warmup")

    listed = agent.call("judge_duplicates")["pairs"]
    assert {(each["other"], each["ulid"]) for each in listed} == {tuple(same), tuple(apart)}
    for one, other in ((new, old), pinned):
        with pytest.raises(ToolError, match="only a person"):
            agent.call("judge_duplicates", ulid=one, other=other, same=True)
    assert "not waiting" in project.refusal("duplicates", "--merge", old, same[0], env=AS_AGENT)
    with pytest.raises(ToolError, match="a verdict needs"):
        agent.call("judge_duplicates", ulid=same[0], other=same[1])
    agent.call("judge_duplicates", ulid=same[0], other=same[1], same=True)
    assert agent.call("judge_duplicates", ulid=apart[0], other=apart[1], same=False) == {"pairs": []}
    [merge] = project.ask("duplicates", "--merged")["merges"]
    assert (merge["into"]["id"], merge["memory"]["id"], merge["by"]) == (*same, "agent:test-agent")

    editor = project.editor()

    def conflicts():
        return [each for each in editor.command("pmb.review") if "possible conflict" in each["reasons"][0]]

    [entry] = conflicts()
    assert f'{old}, "{OPPOSITES[0][0]}": they differ in a number: "3.1" / "3.11"' in entry["reasons"][0]
    for action in entry["actions"][:4]:
        editor.command(action["command"], **action["argument"])
        assert conflicts() == [], action
        editor.command("pmb.undo", id=action["argument"]["id"])
        eventually(conflicts)
    assert {old, new} <= {each["id"] for each in project.ask("list")}
    project.ask("duplicates", "--merge", new, old)
    with pytest.raises(ToolError, match="a person"):
        agent.call("forget", ulid=old)
    assert "two different" in project.refusal("duplicates", "--merge", old, old)
    assert "only live" in project.refusal("duplicates", "--merge", old, same[1])


def test_an_agent_cannot_bring_a_rejected_text_back_in_other_words(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    forgotten, twin = record_all(agent, [RULE, RESTATED])
    corrected, deleted = record_all(agent, ["Use floats for all prices", "Quokkas hide in the attic"])
    project.ask("warmup")
    project.ask("forget", forgotten)
    project.ask("edit", corrected, "--text", "Use Decimal for all prices")
    project.ask("delete", deleted, "--yes")

    again = [
        RESTATED,
        "Note: the build fails when the lockfile is outdated",
        "For prices, always use a float.",
    ]
    items = [{"type": "fact", "content": each} for each in [*again, "Quokkas hide in the attic."]]
    assert agent.call("record_batch", items=items)["ids"] == [None] * 4

    reworded = agent.record("A lock file that is not up to date makes the build fail")
    agreeing = agent.record("Prices are Decimal values")
    project.ask("warmup")
    first = project.ask("review")[0]
    assert (first["id"], first["actions"][0]["command"]) == (reworded, "pmb.forget")
    assert "a text that a person forgot" in first["reasons"][0]
    assert [each["memory"]["id"] for each in waiting(project).values() if each["kind"] == "revived"] == [
        reworded
    ]
    assert agreeing != corrected

    project.ask("restore", forgotten)
    assert agent.record(RESTATED) == forgotten != twin
    assert "revived" not in [each["kind"] for each in waiting(project).values()]
