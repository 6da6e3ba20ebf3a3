"""`annotate_lesson`: an agent adds to any lesson, and narrows none that is a person's."""

import pytest

from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER
from tests.story.play import FILE
from tests.support.agent import ToolError
from tests.support.jsonrpc import RpcError
from tests.support.machine import eventually
from tests.test_duplicates import RESTATED, RULE

TEXT = "Mind invoice rounding"


def test_an_agents_lesson_takes_triggers_an_anchor_and_a_rule(project, agent):
    lesson = agent.record(TEXT, when=["one"])
    agent.call("annotate_lesson", ulid=lesson, when='["two"]', commands="make", anchor=FILE, rule="float($X)")

    shown = project.ask("show", lesson)
    assert (shown["content"], shown["when"], shown["commands"]) == (TEXT, ["one", "two"], ["make"])
    assert (shown["anchor"], shown["inferred"], shown["details"]["rule"]["pattern"]) == (
        FILE,
        False,
        "float($X)",
    )


def test_bad_input_changes_nothing(project, agent):
    lesson, fact = project.remember(TEXT), agent.record("We bill monthly", "fact")
    for fault, arguments in {
        "nothing to add": {"when": []},
        r"commands\[1\]": {"when": ["fine"], "commands": ["make", "a | b"]},
        "missing.py": {"when": ["fine"], "anchor": "missing.py"},
        "pattern": {"when": ["fine"], "rule": {"language": "python"}},
        "not a live lesson": {"ulid": fact, "when": ["fine"]},
    }.items():
        with pytest.raises(ToolError, match=fault):
            agent.call("annotate_lesson", **{"ulid": lesson, **arguments})
    assert project.ask("show", lesson)["revision"] == 1


def test_a_persons_lesson_stays_theirs_and_keeps_its_inferred_commands(project, agent):
    text = "Run `make lint` before you commit"
    lesson = project.remember(text)
    inferred = project.ask("show", lesson)["inferred_triggers"]
    agent.call("propose", ulid=lesson, why="too strict")
    agent.call("annotate_lesson", ulid=lesson, commands=["npm publish"])
    assert agent.record(text, when=["a release"], always=True, pin=True) == lesson
    agent.record(text, pin=True)

    shown = project.ask("show", lesson)
    assert (shown["commands"], shown["when"]) == (["npm publish"], ["a release"])
    assert (shown["author"], shown["corrected_by"], shown["always"], shown["pinned"]) == (
        "person",
        None,
        False,
        False,
    )
    assert inferred["commands"]
    assert {*inferred["commands"]} <= {*shown["inferred_triggers"]["commands"]}
    assert "Commands added by an agent: npm publish" in project.printed("show", lesson)
    assert [each["reasons"][0] for each in project.ask("review")] == [
        "agent:test-agent proposes to forget it, because: too strict"
    ]
    with pytest.raises(ToolError, match="a person wrote"):
        agent.call("forget", ulid=lesson)


def test_what_a_person_took_away_does_not_come_back(project, agent):
    lesson = project.remember(TEXT)
    agent.call("annotate_lesson", ulid=lesson, when=["Any task"], anchor=FILE)
    undone = project.ask("undo", lesson)
    assert (undone["anchor"], undone["details"]) == (None, {})

    with pytest.raises(ToolError, match=r"when\[1\] was refused: a person removed"):
        agent.call("annotate_lesson", ulid=lesson, when=["other", "any task"])
    assert "took the lesson off its code" in agent.call("annotate_lesson", ulid=lesson, anchor=FILE)["done"]


@pytest.mark.parametrize("anchor", ["scratch.py", "scratch.py::draft", "scr*.py"])
def test_an_anchor_on_a_persons_lesson_limits_nothing(project, agent, anchor):
    project.write("scratch.py", "def draft():\n    pass\n")
    project.write("other.py", "float(1)\n")
    lesson = project.ask("remember", TEXT, "--rule", "float($X)")["id"]
    agent.call("annotate_lesson", ulid=lesson, anchor=anchor)

    assert [each["ulid"] for each in agent.call("lessons_at", anchor="scratch.py")] == [lesson]
    editor = project.editor()
    editor.open("scratch.py")
    assert "placed here by an agent" in editor.hover("scratch.py", 0, 5)
    with project.channel() as channel:
        assert [each["id"] for each in channel.call("editor.violations", {"path": "other.py"})] == [lesson]
    editor.close()
    (project.root / "scratch.py").unlink()
    eventually(lambda: "*" in anchor or project.ask("show", lesson)["anchor"] is None)
    assert not project.ask("show", lesson)["stale"]
    assert TEXT in str(project.agent().call("prepare", message="fix invoice rounding"))


def test_an_anchor_is_left_out_where_it_would_move_or_confine_the_lesson(project, agent):
    placed, everywhere = (
        project.remember(TEXT, FILE),
        project.ask("remember", "Be brief", "--scope", "user")["id"],
    )
    for lesson, anchor in ((placed, FILE), (everywhere, None)):
        done = agent.call("annotate_lesson", ulid=lesson, anchor="tests/*.py", when=["one"])["done"]
        shown = project.ask("show", lesson)
        assert ("The anchor was not added" in done, shown["anchor"], shown["when"]) == (True, anchor, ["one"])


def test_a_rule_on_a_persons_lesson_waits_in_review(project, agent):
    lesson, editor = project.remember(TEXT, FILE), project.editor()

    def propose(pattern):
        assert "As a proposal" in agent.call("annotate_lesson", ulid=lesson, rule=pattern)["done"]
        [entry] = editor.command("pmb.review")
        assert (entry["reasons"], entry["details"]) == (
            [f"agent:test-agent proposes the rule {pattern} on {FILE}"],
            {},
        )
        return entry["actions"][::2]

    _, decline = propose("int($X)")
    assert "has left review" in editor.command(decline["command"], **decline["argument"])["done"]
    assert project.ask("review") == []

    outdated, _ = propose("str($X)")
    accept, _ = propose("float($X)")
    with pytest.raises(RpcError, match="changed meanwhile"):
        editor.command("pmb.accept", **outdated["argument"])
    assert "only a person" in project.refusal("accept", lesson, env={"CLAUDECODE": "1"})
    accepted = editor.command(accept["command"], **accept["argument"])
    assert (accepted["details"]["rule"]["pattern"], project.ask("review")) == ("float($X)", [])
    assert "rule" not in project.ask("undo", lesson)["details"]
    assert project.ask("accept", lesson)["details"]["rule"]["pattern"] == "float($X)"


def test_annotations_stay_out_of_a_teammates_file_and_outlast_a_pull(project, agent):
    written, file = f"---\nauthor: Teammate\ncommands: [make]\n---\n{TEXT}\n", project.root / FOLDER / "a.md"
    project.write(file, written)
    project.ask("share")
    [lesson] = (each["id"] for each in project.ask("list"))
    agent.call("annotate_lesson", ulid=lesson, commands=["pytest"], when=["one"], anchor=FILE)
    assert file.read_text() == written

    project.write(file, written.replace("[make]", "[tox]"))
    project.ask("share")
    shown = project.ask("show", lesson)
    assert (shown["commands"], shown["when"], shown["anchor"]) == (["tox", "pytest"], ["one"], FILE)
    project.ask("edit", lesson, "--when", "one")
    assert shared_files.read(file)[2:-2] == ("", "", "", "", ("one",), ("tox",), False)


def test_sharing_a_lesson_takes_its_annotations_along(project, agent):
    lesson = project.remember(TEXT)
    agent.call("annotate_lesson", ulid=lesson, commands=["pytest"])
    assert shared_files.read(project.root / project.ask("share", lesson)["file"]).commands == ("pytest",)


def test_an_annotated_rule_still_follows_its_file(project, agent):
    project.write("AGENTS.md", "- Never use eval\n- Never use pickle\n")
    project.ask("import", "AGENTS.md")
    for each in project.ask("list"):
        agent.call("annotate_lesson", ulid=each["id"], when=["parsing input"])
    project.write("AGENTS.md", "- Never use eval\n")
    project.ask("import", "AGENTS.md")
    assert [(each["content"], each["when"]) for each in project.ask("list")] == [
        ("Never use eval", ["parsing input"])
    ]


def test_merges_by_the_engine_and_by_an_agent_keep_the_triggers(semantic_project):
    project, agent = semantic_project, semantic_project.agent()
    kept = agent.record(RULE, when=["one"])
    agent.record(RESTATED, when=["two"])
    mine = project.remember("Log errors with the request id.")
    theirs = agent.record(
        "Errors should be logged together with the request id.", when=["three"], always=True
    )
    project.ask("warmup")
    agent.call("judge_duplicates", ulid=theirs, other=mine, same=True)

    listed = {each["id"]: (each["when"], each["always"]) for each in project.ask("list")}
    assert listed == {kept: (["one", "two"], False), mine: (["three"], False)}
