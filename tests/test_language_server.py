import pytest

from tests.support.editor import REFRESH
from tests.support.jsonrpc import RpcError
from tests.support.machine import eventually

MONEY = "ledgerly/money.py"
TO_CENTS = f"{MONEY}::to_cents"


@pytest.fixture
def editor(project):
    editor = project.editor()
    editor.open(MONEY)
    editor.lenses(MONEY)
    return editor


@pytest.mark.parametrize(
    ("encoding", "start", "end"), [("utf-8", 12, 17), ("utf-16", 10, 14), ("utf-32", 9, 13)]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_positions_are_in_the_negotiated_encoding(project, encoding, start, end, newline):
    editor = project.editor(encoding=encoding)
    editor.open(
        "odd.py", newline.join(["# 💸 \x0c page \u2028 break \x85", "\x0c", 'a = "💸"; café = 1', ""])
    )
    lesson = editor.command("pmb.remember", text="About the café", anchor="odd.py::café")

    [lens] = editor.lenses("odd.py")

    assert editor.capabilities["positionEncoding"] == encoding
    assert lens["range"] == {"start": {"line": 2, "character": start}, "end": {"line": 2, "character": end}}
    assert lesson["content"] in editor.hover("odd.py", 2, start)
    assert editor.hover("odd.py", 2, start - 1) is None
    editor.type("odd.py", newline, (2, start - 2), (2, start))
    assert editor.lenses("odd.py")[0]["range"]["start"] == {"line": 3, "character": 0}


def test_a_lens_follows_unsaved_text_and_each_editor_has_its_own(project, editor):
    project.remember("Mind the cents", TO_CENTS)
    other = project.editor()
    other.open(MONEY)

    editor.type(MONEY, "import os\nimport sys\n", (0, 0))

    assert [client.titles(MONEY)[0][0] for client in (editor, other, editor)] == [7, 5, 7]


def test_a_lens_says_stale_when_its_code_is_gone(project, editor):
    project.remember("Mind the cents", TO_CENTS)

    editor.type(MONEY, "", (5, 0), (7, 0))

    assert editor.titles(MONEY) == [(0, "💡 Mind the cents · not shown yet · stale")]
    assert "Stale: to_cents is gone" in editor.hover(MONEY, 0, 1)


def test_a_change_from_any_client_reaches_every_editor(project, editor):
    other = project.editor()
    other.open(MONEY)
    other.lenses(MONEY)
    agent = project.agent()

    def everyone_sees(title):
        for client in (editor, other):
            assert client.titles_once(MONEY, lambda titles: titles == [(5, title)])

    lesson = agent.record("Old", anchor=TO_CENTS)
    everyone_sees("💡 Old · not shown yet")
    project.ask("edit", lesson, "--text", "New")
    everyone_sees("💡 New · not shown yet")
    editor.command("pmb.pin", id=lesson)
    everyone_sees("📌 New · not shown yet")
    agent.call("find_lessons")
    everyone_sees("📌 New · shown 1× · insufficient")
    other.command("pmb.markIgnored", id=lesson)
    everyone_sees("📌 New · followed 0/1 · insufficient")
    other.command("pmb.markFollowed", id=lesson)
    everyone_sees("📌 New · followed 1/1 · insufficient")


def test_beyond_three_on_a_symbol_the_rest_fold_and_the_hover_has_all(project, editor):
    agent = project.agent()
    lessons = [agent.record(f"Rule {number}", anchor=TO_CENTS) for number in range(5)]
    project.ask("pin", lessons[4])

    titles = [title.split(" ·")[0] for _, title in editor.titles(MONEY)]

    assert titles == ["📌 Rule 4", "💡 Rule 0", "💡 Rule 1", "+2 more"]
    assert all(f"Rule {number}" in editor.hover(MONEY, 5, 5) for number in range(5))


def test_a_lessons_text_stays_text(project, editor):
    text = "[x](command:evil) $(bug) ![i](http://h/i.png) <b>\n```\n# out\n" + "long " * 40 + "\x1b[2J"
    project.remember(text, TO_CENTS)

    [(_, title)] = editor.titles(MONEY)

    assert len(title) < 90
    assert not any(live in title for live in ("\n", "$(", "\x1b"))
    assert "\n````text\n" + text.replace("\x1b", "\ufffd") + "\n````\n" in editor.hover(MONEY, 5, 5)


def test_it_leaves_the_languages_own_server_alone(project, editor):
    project.remember("Mind the cents", TO_CENTS)

    providers = {
        name for name, offered in editor.capabilities.items() if name.endswith("Provider") and offered
    }

    assert providers == {
        f"{name}Provider" for name in ("codeLens", "inlayHint", "hover", "codeAction", "executeCommand")
    }
    assert [editor.hover(MONEY, *at) for at in [(5, 1), (5, 15), (6, 6), (999, 0)]] == [None] * 4
    assert editor.actions(MONEY, 6) == []
    assert editor.actions(MONEY, 5, only=["source.fixAll"]) == []


def test_code_actions_work_and_text_is_asked_only_of_a_client_that_can_ask(project, editor):
    lesson = project.remember("Mind the cents", TO_CENTS)
    prompting = project.editor(options={"promptsForText": True})
    prompting.open(MONEY)

    actions = {action["title"].split(":")[0]: action["command"] for action in editor.actions(MONEY, 5)}

    offered = editor.command("pmb.show", id=lesson)["actions"]
    assert list(actions) == [each["label"] for each in offered if "asks" not in each]
    assert prompting.actions(MONEY, 5)[0]["title"] == "Edit: Mind the cents"
    assert prompting.actions(MONEY, 6, triggerKind=2) == []
    [add] = prompting.actions(MONEY, 6, triggerKind=1)
    assert (
        prompting.command("pmb.remember", **add["command"]["arguments"][0], text="Here")["anchor"]
        == f"{MONEY}:7"
    )
    editor.execute(actions["Forget"])
    assert project.contents() == ["Here"]


def test_clicking_a_lens_offers_a_menu_and_an_undo(project, editor):
    lesson = project.remember("Mind the cents", TO_CENTS)
    choices = iter(["Forget", "Undo"])
    editor.answer = lambda method, _: (
        {"title": next(choices, "")} if method == "window/showMessageRequest" else None
    )

    editor.execute(editor.lenses(MONEY)[0]["command"])

    eventually(
        lambda: [each["action"] for each in project.ask("history", lesson)] == ["record", "forget", "undo"]
    )


def test_the_commands_answer_with_data(project, editor):
    lesson = project.agent().record("Mind the cents", anchor=TO_CENTS)

    assert [(each["id"], each["reasons"]) for each in editor.command("pmb.review")] == [
        (lesson, ["new from agent:test-agent"])
    ]
    assert editor.command("pmb.edit", id=lesson, text="Count the pennies")["revision"] == 2
    assert editor.command("pmb.recall", query="penny")["results"][0]["ulid"] == lesson
    assert editor.command("pmb.impact")["signal_sufficiency"] == "insufficient"
    assert editor.command("pmb.review") == []


def test_a_bad_command_names_its_cause(editor):
    for name, argument, cause in [
        ("pmb.forget", {"id": "nope"}, "unknown id"),
        ("pmb.forget", {}, "id is missing"),
        ("pmb.forget", {"id": 7}, "id must be of type str"),
        ("pmb.forget", "nope", "one object"),
        ("pmb.remember", {"text": ""}, "the text is empty"),
        ("pmb.remember", {"text": "x", "uri": "file:///elsewhere/a.py", "line": 0}, "outside the workspace"),
    ]:
        with pytest.raises(RpcError, match=cause):
            editor.execute({"command": name, "arguments": [argument]})


def test_each_workspace_folder_has_its_own_memory(machine):
    first, second, later = (
        machine.project("one/api"),
        machine.project("two/api"),
        machine.project("c", git=False),
    )
    editor = first.editor(second)
    files = [(project.root / MONEY).as_uri() for project in (first, second, later)]
    for file in files:
        editor.open(file, (first.root / MONEY).read_text())
    lesson = second.remember("Second's", TO_CENTS)
    later.remember("Later's", TO_CENTS)
    assert [len(editor.lenses(file)) for file in files] == [0, 1, 0]

    added = [{"uri": later.root.as_uri(), "name": "c"}]
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": added, "removed": []}})
    editor.command("pmb.forget", id=lesson)

    assert [len(editor.lenses(file)) for file in files] == [0, 0, 1]


def test_every_spelling_of_a_uri_is_one_file(project, machine):
    project.write("a b+ü.py", "def f(): ...\n")
    project.remember("One file", "a b+ü.py::f")
    (machine.folder / "link").symlink_to(project.root)
    editor = project.editor()
    editor.open(f"file://{machine.folder}/link/a%20b%2B%C3%BC.py", "def f(): ...\n")

    assert len(editor.lenses(f"file://{project.root}/a%20b+ü.py")) == 1


def test_what_is_no_file_of_a_project_gets_nothing_and_no_store(editor, machine):
    for uri in ("untitled://one", (machine.project("stranger").root / MONEY).as_uri(), "file:///loose.py"):
        editor.open(uri, "def f(): ...\n")
        editor.type(uri, "x", (0, 0))
        assert (editor.lenses(uri), editor.hover(uri, 0, 5)) == ([], None)

    assert len(list(machine.home.glob("stores/*"))) == 1


def test_a_client_is_sent_only_what_it_declared(project):
    plain = {"textDocument": {"hover": {"contentFormat": ["plaintext"]}}}
    editor = project.editor(capabilities=plain, options={"changeNotifications": True})
    editor.open(MONEY)
    project.remember("Plain", TO_CENTS)

    eventually(lambda: editor.heard.qsize())

    assert editor.hover(MONEY, 5, 5).startswith("Lesson from a person\nPlain\n")
    assert {message["method"] for message in editor.drain()} == {"pmb/changed"}


def test_an_engine_that_cannot_start_is_reported_once_and_tried_again(project, machine):
    project.remember("Back again", TO_CENTS)
    project.ask("stop")
    (damaged := machine.home / "user.sqlite").write_text("not a database")
    editor = project.editor()
    editor.open(MONEY)

    assert [editor.lenses(MONEY) for _ in range(3)] == [[]] * 3

    [told] = [message for message in editor.drain() if message["method"] != REFRESH]
    assert "user.sqlite" in told["params"]["message"]
    editor.expect(REFRESH)
    assert editor.lenses(MONEY) == []
    damaged.unlink()
    assert editor.titles_once(MONEY, bool) == [(5, "💡 Back again · not shown yet")]
