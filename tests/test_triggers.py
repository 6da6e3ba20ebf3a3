"""A lesson's `when`, `commands` and `always`, in each way in and out."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.triggers import read_triggers
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.outcomes.syntax import parse
from tests.story.play import FILE, LINE
from tests.support.formats import FORMATS
from tests.support.jsonrpc import RpcError

TEXT = "Lint before you commit"
ALL = {"when": ["opening a pull request", "CI is red: lint"], "commands": ["git commit"], "always": True}
NONE = {"when": [], "commands": [], "always": False}
FLAGS = ["--when", ALL["when"][0], "--when", ALL["when"][1], "--command", "git commit", "--always"]
AS_AGENT = {"CLAUDECODE": "1"}


def triggers(memory):
    return {key: memory[key] for key in NONE}


def stored(project, lesson):
    return triggers(project.ask("show", lesson))


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"when": ["a", "b", " "]}, "when[2] is empty"),
        ({"when": ["x" * 201]}, "when[0] is too long"),
        ({"when": [*"abcdefghi"]}, "when has 9 entries, and the limit is 8"),
        ({"when": [7]}, "when[0] must be text"),
        ({"when": {"a": 1}}, "when must be a list"),
        ({"commands": ["ls", ""]}, "commands[1] is empty"),
        ({"commands": [f"tool{n}" for n in range(17)]}, "the limit is 16"),
        ({"always": "yes"}, "always must be true or false"),
        *(
            ({"commands": ["ls", command]}, "commands[1] must be the start of one command")
            for command in (
                *("a && b", "a | b", "a; b", "a &", "a > f", "a < f", "(a)", "a $(b)", 'a "$(b)"', "`a`"),
                *("a\nb", 'a "b', "a 'b", "a \\", "# a", "A=1", "''", "if a", "git add, git commit", "a\x1b"),
            )
        ),
    ],
)
def test_a_bad_trigger_is_refused_by_its_name(fields, fault):
    with pytest.raises(InvalidInputError) as refused:
        read_triggers(fields)
    assert fault in str(refused.value)


def test_a_lone_text_is_a_list_and_repeats_are_dropped():
    commands = ["grep 'a|b, c'", 'CI=1 git commit -m "x; y"', r"C:\bin\make.exe", "echo $HOME a#b"]
    assert read_triggers({"commands": [*commands, commands[0]]}) == {"commands": commands}
    assert read_triggers({"when": ["Slow\n tests", "slow tests"], "commands": "make"}) == {
        "when": ["Slow tests"],
        "commands": ["make"],
    }


@given(st.lists(st.sampled_from([*" '\"\\$(){}|&;<>#`=!", "git", "a", "x=1", "do", " "]), max_size=6))
def test_an_accepted_command_is_one_simple_command_to_the_shell_parser(parts):
    try:
        [command] = read_triggers({"commands": ["".join(parts)]})["commands"]
    except InvalidInputError:
        return
    [pipeline] = parse(command)
    [simple] = pipeline.commands
    assert (bool(simple.words), simple.redirections, simple.opener, pipeline.then) == (True, [], "", ";")


def test_a_batch_stores_all_but_the_items_with_bad_triggers(project, agent):
    items = [
        {"type": "lesson", "content": "One", "when": ["a", "b", ""]},
        {"type": "lesson", "content": TEXT, **ALL},
        {"type": "fact", "content": "Two", "commands": ["make"]},
        {"type": "fact", "content": "Three", **NONE},
    ]
    result = agent.call("record_batch", items=items)

    assert [(each["index"], each["error"]) for each in result["errors"]] == [
        (0, "when[2] is empty"),
        (2, "only a lesson can have `commands`, not a fact"),
    ]
    assert {each["content"]: triggers(each) for each in project.ask("list")} == {TEXT: ALL, "Three": NONE}


def test_recording_a_lesson_again_adds_its_new_triggers_while_there_is_room(project, agent):
    lesson = agent.record(TEXT, when=["one"], commands=["git commit"])
    assert agent.record(TEXT, when=["One", "two"], always=True) == lesson
    assert stored(project, lesson) == {"when": ["one", "two"], "commands": ["git commit"], "always": True}

    items = [{"type": "lesson", "content": TEXT, "when": [*"abcdefg"]}, {"type": "fact", "content": "Next"}]
    result = agent.call("record_batch", items=items)
    assert (result["n"], "when would have 9 entries" in result["errors"][0]["error"]) == (1, True)


def test_flags_give_replace_and_remove_triggers_and_undo_brings_them_back(project):
    made = project.ask("remember", TEXT, *FLAGS)
    lesson = made["id"]
    assert triggers(made) == ALL
    shown = project.printed("show", lesson)
    assert "Given: at every start\nCommands: git commit\nWhen: opening a pull request · CI" in shown

    changed = project.ask("edit", lesson, "--command", "git push")
    assert triggers(changed) == ALL | {"commands": ["git push"]}
    assert "has the command “git push” and lacks the command “git commit”" in changed["done"]
    assert "lacks the command “git commit”" in project.printed("history", lesson)
    assert triggers(project.ask("edit", lesson, "--no-when", "--no-commands", "--no-always")) == NONE
    assert project.ask("show", lesson)["details"] == {}
    assert triggers(project.ask("undo", lesson)) == triggers(changed)

    assert "when[0] is empty" in project.refusal("edit", lesson, "--when", "", "--scope", "user")
    assert "only one of" in project.refusal("edit", lesson, "--when", "a", "--no-when")
    assert "an agent cannot" in project.refusal("edit", lesson, "--no-always", env=AS_AGENT)
    assert project.ask("show", lesson)["scope"] == "project"


def test_a_change_of_triggers_keeps_the_evidence(project):
    lesson = project.remember("Mind invoice rounding")
    project.hooked().whole_turn("fix invoice rounding", passed=True)
    before = project.impact_of(lesson)["times_shown"]
    project.ask("edit", lesson, *FLAGS)
    assert project.impact_of(lesson)["times_shown"] == before > 0


def test_the_menu_edits_triggers_but_not_over_ones_that_were_never_seen(project, agent):
    editor = project.editor()
    lesson = editor.command("pmb.remember", text=TEXT, when=["one"])["id"]

    def menu():
        return {each["label"]: each for each in editor.command("pmb.show", id=lesson)["actions"]}

    def choose(action, **typed):
        return editor.command(action["command"], **action["argument"], **typed)

    assert choose(menu()["Give it at every start"])["always"]
    stopped = choose(menu()["Stop giving it at every start"])
    assert (stopped["always"], choose(stopped["undo"])["always"]) == (False, True)
    seen = menu()
    assert [seen[label]["asks"] for label in ("Add commands", "Edit its phrases")] == ["commands", "when"]
    agent.call("annotate_lesson", ulid=lesson, when=["two"])
    with pytest.raises(RpcError, match="changed meanwhile"):
        choose(seen["Edit its phrases"], when=["three"])
    assert triggers(choose(seen["Add commands"], commands=["make"])) == {
        "when": ["one", "two"],
        "commands": ["make"],
        "always": True,
    }


def test_the_hover_shows_triggers_as_inert_text_and_marks_the_inferred(project):
    phrase = "[x](command:evil) `a` https://example.invalid"
    text = "Run `make lint` before you commit"
    lesson = project.ask("remember", text, "--at", f"{FILE}::to_cents", "--when", phrase, "--always")["id"]
    editor = project.editor()
    editor.open(FILE)

    hover = editor.hover(FILE, LINE, 5)
    inferred = editor.command("pmb.show", id=lesson)["inferred_triggers"]["commands"]
    assert f"- When: `` {phrase} ``" in hover
    assert f"- Commands inferred from its text: `{inferred[0]}`" in hover
    assert "at every start" in hover


def test_phrases_are_never_given_to_an_agent(project, agent):
    lesson = project.ask("remember", TEXT, "--at", FILE, "--when", "zebra crossing", "--always")["id"]
    agent.call("annotate_lesson", ulid=lesson, when=["zebra stripes"])
    talk = project.hooked()
    answers = [
        "".join(filter(None, [talk.start(), talk.prompt(TEXT), talk.read(FILE)])),
        *(project.agent().call(tool, query=TEXT) for tool in ("recall", "find_lessons")),
        project.agent().call("lessons_at", anchor=FILE),
        project.agent().call("project_overview"),
    ]
    assert [(TEXT in str(each), "zebra" in str(each)) for each in answers] == [(True, False)] * 5


def test_triggers_are_redacted_and_erased_like_any_text(project):
    secret = "hunter2-Zq81xk"
    flags = ["--command", f"psql postgres://me:{secret}@db/app", "--when", "rotating acme_1234567"]
    lesson = project.ask("remember", TEXT, *flags)["id"]
    assert "[REDACTED" in stored(project, lesson)["commands"][0]
    assert secret not in project.printed("export")

    project.run("config", "set", "secrets.patterns", '["acme_[0-9]+"]')
    assert [each["id"] for each in project.ask("redact", "--yes")["memories"]] == [lesson]
    assert stored(project, lesson)["when"] == ["rotating [REDACTED:own]"]
    project.ask("delete", lesson, "--yes")
    assert not [file for file in project.store.glob("memory.sqlite*") if b"rotating" in file.read_bytes()]


def test_a_merge_keeps_the_triggers_of_both_and_says_which_did_not_fit(project, agent):
    survivor = agent.record(TEXT, when=[*"abcdefg"], commands=["git push"])
    twin, fact = agent.record("Lint first", **ALL), agent.record("We lint", "fact")
    editor = project.editor()
    with pytest.raises(RpcError, match="would lose its triggers"):
        editor.command("pmb.merge", id=twin, into=fact)

    done = editor.command("pmb.merge", id=twin, into=survivor)["done"]
    assert stored(project, survivor) == {
        "when": [*"abcdefg", ALL["when"][0]],
        "commands": ["git push", "git commit"],
        "always": True,
    }
    assert "no room for the phrase “CI is red: lint”" in done
    assert triggers(project.ask("restore", twin)) == ALL
    assert stored(project, survivor) == {"when": [*"abcdefg"], "commands": ["git push"], "always": False}


def test_a_shared_file_carries_triggers_both_ways(project):
    lesson = project.ask("remember", TEXT, *FLAGS)["id"]
    file = project.root / project.ask("share", lesson)["file"]
    assert shared_files.read(file).triggers == ALL
    project.ask("edit", lesson, "--no-when", "--no-always")
    assert "commands:\n- git commit\n---" in file.read_text()

    file.write_text(f"---\nWhen: a release\ncommands: [make, npm test]\nalways: Yes\n---\n{TEXT}\n")
    project.ask("share")
    pulled = {"when": ["a release"], "commands": ["make", "npm test"], "always": True}
    assert stored(project, lesson) == pulled

    broken = f"\n---\nwhen: other\ncommands:\n  - make\n  - a && b\n---\n{TEXT}\n"
    file.write_text(broken)
    [problem] = project.ask("share")["problems"]
    assert f"{file.name} was skipped: at line 6, commands[1] must be the start of one command" in problem
    assert "must be mended first" in project.refusal("edit", lesson, "--no-when")
    assert (stored(project, lesson), file.read_text()) == (pulled, broken)


def test_a_hand_typed_file_becomes_a_lesson_with_its_triggers(project):
    project.write(f"{FOLDER}/lint.md", f"---\nwhen:\ncommands: git commit\nalways: false\n---\n{TEXT}\n")
    project.write(f"{FOLDER}/typo.md", "---\ncommand: git push\n---\nNever force a push\n")
    [problem] = project.ask("share")["problems"]
    assert "`commands` is probably meant" in problem
    assert [triggers(each) for each in project.ask("list")] == [NONE | {"commands": ["git commit"]}]


@pytest.mark.parametrize("form", ["json", "markdown"])
def test_an_export_carries_triggers(machine, project, form):
    project.ask("remember", TEXT, *FLAGS)
    out, other = machine.folder / "out", machine.project("other")
    project.ask("export", "--format", form, "--out", out)
    other.ask("import", out)
    assert [triggers(each) for each in other.ask("list")] == [ALL]


def test_an_import_refuses_only_the_memory_with_a_bad_trigger_and_adds_to_a_twin(machine, project):
    project.ask("remember", TEXT, *FLAGS)
    project.ask("remember", "Push gently", "--command", "git push")
    other = machine.project("other")
    twin = other.remember(TEXT)
    other.write("out.json", project.printed("export").replace("git push", "git push | cat"))

    assert "commands[0]" in json.dumps(other.ask("import", "out.json")["left_out"])
    assert [(each["id"], triggers(each)) for each in other.ask("list")] == [(twin, ALL | {"always": False})]


def test_a_vault_page_with_triggers_can_be_edited_and_names_the_line_of_a_bad_one(project):
    lesson = project.ask("remember", TEXT, *FLAGS)["id"]
    project.ask("export", "--format", "markdown")
    [page] = (project.root / ".agent-memory/Lessons").iterdir()
    page.write_text(page.read_text().replace("always: true\n", "").replace('["git commit"]', "\n  - make"))
    project.ask("import", ".agent-memory")
    edited = ALL | {"commands": ["make"], "always": False}
    assert (project.ask("export", "--format", "markdown")["kept"], stored(project, lesson)) == ([], edited)

    project.write(".agent-memory/Lessons/new.md", "---\nwhen:\n- a\n- ''\n---\nMine\n")
    assert "new.md:4: when[1] is empty" in project.refusal("import", ".agent-memory")


def test_a_rules_file_that_always_applies_gives_its_lessons_always(project):
    files = {
        ".cursor/rules/a.mdc": ("globs: *.py\nalwaysApply: true", True),
        ".windsurf/rules/b.md": ("trigger: always_on", True),
        ".kiro/steering/c.md": ("inclusion: always", True),
        ".github/instructions/d.instructions.md": ('applyTo: "**"', True),
        ".github/instructions/e.instructions.md": ('applyTo: "**/*.py"', False),
        ".cursor/rules/f.mdc": ("alwaysApply: false", False),
        "ledgerly/.cursor/rules/g.mdc": ("alwaysApply: true", False),
    }
    for number, (path, (front, _)) in enumerate(files.items()):
        project.write(path, f"---\n{front}\n---\n- Never use tool{number}\n")
        project.ask("import", path)

    def marks():
        return {each["details"]["rules_file"]: each["always"] for each in project.ask("list")}

    assert marks() == {path: always for path, (_, always) in files.items()}
    project.write(".cursor/rules/a.mdc", "---\nalwaysApply: false\n---\n- Never use tool0\n")
    project.write(".cursor/rules/f.mdc", "---\nalwaysApply: true\n---\n- Never use tool5\n")
    project.ask("import", ".cursor/rules/a.mdc")
    assert [marks()[f".cursor/rules/{name}.mdc"] for name in "af"] == [False, True]


def test_the_lessons_of_a_released_store_can_be_given_triggers(machine, project):
    store = project.store
    project.ask("stop")
    shutil.copyfile(FORMATS / "7/memory.sqlite", store / "memory.sqlite")
    shutil.copyfile(FORMATS / "7/user.sqlite", machine.home / "user.sqlite")
    before = project.ask("list", "--kind", "lesson")
    assert {each["scope"] for each in before} == {"project", "user"}

    for each in before:
        assert triggers(each) == NONE
        project.ask("edit", each["id"], *FLAGS)
    project.ask("stop")
    after = project.ask("list", "--kind", "lesson")
    assert [(each["content"], each["summary"], triggers(each)) for each in after] == [
        (each["content"], each["summary"], ALL) for each in before
    ]
