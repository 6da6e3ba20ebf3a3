"""A person gives, sees, edits and removes each form of rule: in the terminal, and as editors are told."""

import pytest

from tests.editors.dashboard.served import Served
from tests.support.machine import eventually
from tests.support.team import rewrite, share

MONEY = "ledgerly/money.py"
FORMS = [
    (["--never-write", "TODO "], {"never_write": "TODO "}, "never write a line that matches `TODO `"),
    (["--never-edit", "gen/**"], {"never_edit": "gen/**"}, "never edit `gen/**`"),
    (
        ["--never-run", "pip", "--instead", "uv"],
        {"never_run": "pip", "instead": "uv"},
        "never run `pip`; run `uv` instead",
    ),
    (
        ["--run", "make lint", "--before", "git commit"],
        {"run": "make lint", "before": "git commit"},
        "after an edit, run `make lint` before `git commit`",
    ),
    (["--also-change", "NEWS.md"], {"also_change": "NEWS.md"}, "also change `NEWS.md`"),
    (
        ["--rule", "float($X)", "--language", "python"],
        {"pattern": "float($X)", "language": "python"},
        "never write code that matches `float($X)` in python",
    ),
]


def test_each_form_is_given_shown_enforced_and_removed(project):
    editor, served = project.editor(), Served(project)
    editor.open(MONEY)

    for flags, rule, words in FORMS:
        lesson = project.ask("remember", f"Mind {flags[0]}", "--at", MONEY, *flags, "--enforce")["id"]

        [listed] = project.ask("list")
        assert (listed["details"]["rule"], listed["rule_text"], listed["enforced"]) == (rule, words, True)
        pages = [project.printed(*each) for each in (["list"], ["show", lesson], ["history", lesson])]
        for page in (*pages, editor.hover(MONEY, 0, 0)):
            assert words in page
            assert "enforced" in page
        assert editor.titles(MONEY)[0][1].count("enforced") == 1
        for path in ("lessons", f"memory?id={lesson}"):
            assert "Stop enforcing its rule" in served.page(path)
            assert words.partition("`")[0] in served.page(path)

        project.ask("edit", lesson, "--no-enforce")
        assert "enforced" not in project.printed("list") + editor.hover(MONEY, 0, 0)
        project.ask("edit", lesson, "--rule", "")
        assert project.ask("show", lesson)["rule_text"] is None
        assert "It now has no rule" in project.printed("history", lesson)
        project.ask("forget", lesson)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--instead", "uv"], "--instead needs --never-run"),
        (["--language", "python"], "--language needs --rule"),
        (["--never-run", "pip", "--run", "make"], "--never-run and --run belong to different rules"),
        (["--never-run", "pip", "--before", "git commit"], "--never-run and --before belong to different"),
        (["--never-edit", ""], "To remove a rule, give only --rule ''"),
        (["--never-write", "(unclosed"], "invalid never_write"),
        (["--enforce"], "only a lesson with a rule can be enforced"),
    ],
)
def test_flags_that_make_no_rule_are_refused_and_change_nothing(project, flags, reason):
    lesson = project.remember("Use uv")

    assert reason in project.refusal("remember", "Another", *flags)
    assert reason in project.refusal("edit", lesson, *flags)
    assert [each["revision"] for each in project.ask("list")] == [1]


def test_a_second_flag_alone_amends_the_present_rule(project):
    lesson = project.ask("remember", "Use uv", "--never-run", "pip", "--enforce")["id"]

    amended = project.ask("edit", lesson, "--instead", "uv")
    assert amended["details"]["rule"] == {"never_run": "pip", "instead": "uv"}
    assert project.ask("edit", lesson, "--instead", "")["details"]["rule"] == {"never_run": "pip"}
    assert "this lesson has the rule “never run `pip`”" in project.refusal("edit", lesson, "--before", "ls")
    assert project.ask("show", lesson)["enforced"]


def test_a_client_builds_every_rule_from_the_servers_choices_alone(project):
    editor, lesson = project.editor(), project.remember("Be careful")

    def choices():
        return editor.command("pmb.show", id=lesson)["rule_choices"]

    for choice in choices():
        rule = {field["key"]: field["example"] for field in choice["fields"]}
        assert editor.command("pmb.edit", id=lesson, rule=rule)["details"]["rule"] == rule
        present, *_, removal = choices()
        assert (present["label"], present["current"], removal["fields"]) == (choice["label"], True, [])
        assert {field["key"]: field["value"] for field in present["fields"]} == rule

    editor.command("pmb.edit", id=lesson, rule="")
    assert len(choices()) == len(FORMS)


def test_the_rule_that_is_still_enforced_is_shown_beside_a_teammates_new_one(project):
    lesson, file = share(project, "No floats", "--at", MONEY, "--rule", "float($X)", "--enforce")

    rewrite(project, file, "float($X)", "int($X)")

    eventually(lambda: "int($X)" in project.ask("show", lesson)["rule_text"])
    shown = project.printed("show", lesson)
    assert "Still enforced until you review its change: never write code that matches `float($X)`" in shown
    assert "It is enforced" not in shown


def test_what_a_rule_quotes_stays_text_in_a_hover(project):
    project.ask("remember", "No links", "--at", MONEY, "--never-write", "` [x](command:pmb.forget) `")
    editor = project.editor()
    editor.open(MONEY)

    assert "matches `` ` [x](command:pmb.forget) ` ``" in editor.hover(MONEY, 0, 0)


def test_a_proposed_rule_cannot_add_a_link_to_a_hover(project, agent):
    lesson = project.remember("No links", MONEY)
    agent.call("annotate_lesson", ulid=lesson, rule={"never_write": "a[x](command:pmb.restart)"})
    editor = project.editor(options={"hoverCommands": True})
    editor.open(MONEY)

    assert r"a\[x\](command:pmb.restart)" in editor.hover(MONEY, 0, 0)


@pytest.mark.parametrize(("encoding", "start"), [("utf-8", 8), ("utf-16", 5), ("utf-32", 4)])
def test_never_write_underlines_any_text_as_it_is_typed_and_a_case_is_allowed(project, encoding, start):
    project.ask("remember", "No placeholders", "--never-write", "TODO")
    editor = project.editor(encoding=encoding)

    def underlined(path):
        published = editor.expect("textDocument/publishDiagnostics")
        assert published["uri"] == editor.uri(path)
        ranges = (each["range"] for each in published["diagnostics"])
        return [(at["start"]["line"], at["start"]["character"], at["end"]["character"]) for at in ranges]

    for path in ("notes.md", "NOTICE"):  # the second is not saved yet
        project.write("notes.md", "first\r\n")
        editor.open(path, "first\r\n")
        editor.type(path, "é 🙂 TODO\r\n", (1, 0))
        assert underlined(path) == [(1, start, start + 4)]
        editor.execute(editor.action(path, 1, "Allow this case"))
        assert underlined(path) == []
