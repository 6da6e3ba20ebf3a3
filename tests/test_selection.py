"""Several memories changed at once: from the terminal, and through the actions of their rows."""

import json
import re

import pytest

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.engine.memories import changes, selection
from pmb_lsp.store.changes import ChangeTable
from tests.support.jsonrpc import RpcError

TEXTS = ["Ship daily", "Round down", "Use tabs", "Name things well", "Log in UTC"]
AGENT = {"CLAUDECODE": "1"}


@pytest.fixture
def ids(project):
    return [project.remember(text) for text in TEXTS]


def files(project):
    return sorted(each.name for each in project.root.glob(".pmb-lsp/lessons/*"))


def undo_id(printed):
    return re.search(r"To undo: pmb-lsp undo (\w+)\n", printed)[1]


def test_several_are_shared_with_a_short_summary_and_one_undo(project, ids):
    project.ask("share", ids[0])
    before = files(project)

    printed = project.printed("share", *ids, ids[1].lower())

    assert printed.splitlines()[0] == (
        "Shared: 4 memories: “Round down”, “Use tabs”, “Name things well”, and 1 more. Unchanged: 1 memory. "
        "Wrote 4 files in .pmb-lsp/lessons; commit that to pass it on."
    )
    assert len(files(project)) == 5
    undone = project.ask("undo", undo_id(printed))
    assert files(project) == before
    assert "undone already" in project.refusal("undo", undo_id(printed))
    assert "Redone (share): 4 memories" in project.printed("undo", undone["undo"]["argument"]["id"])
    assert "Removed 2 files" in project.printed("share", "--off", *ids[:2])
    assert len(files(project)) == 3


@pytest.mark.parametrize("command", ["share", "forget", "confirm"])
def test_one_id_given_twice_is_one_id(project, ids, command):
    answer = project.ask(command, ids[0], ids[0])

    assert (answer["id"], answer["revision"]) == (ids[0], 2)


def test_one_refusal_leaves_all_as_they_were(project, agent, ids):
    fact, own = agent.record("The API is on port 80", "fact"), agent.record("Retry twice")

    unknown = project.refusal("forget", ids[0], "nonesuch", ids[1])
    no_lesson = project.refusal("share", ids[0], fact)
    a_persons = project.refusal("forget", own, ids[0], env=AGENT)

    assert "Nothing was changed, as it cannot be done for 1 of the 3. NONESUCH: unknown id" in unknown
    assert f"{fact} “The API is on port 80”: " in no_lesson
    assert f"{ids[0]} “Ship daily”: a person wrote" in a_persons
    assert "Nothing was changed: only a person can share" in project.refusal("share", *ids, env=AGENT)
    assert "at most 2,000" in project.refusal("confirm", *map(str, range(2001)))
    assert {each["revision"] for each in project.ask("list")} == {1}
    assert files(project) == []


def test_what_fails_after_the_start_is_named_and_the_rest_can_be_undone(project, ids):
    project.write(project.ask("share", ids[1])["file"], "---\nanchor: [\n---\nA file that cannot be read\n")

    finished = project.run("forget", *ids[:3], "--json")

    answer = json.loads(finished.stdout)
    assert finished.returncode == 1
    assert [each["id"] for each in answer["changed"]] == [ids[0], ids[2]]
    assert [each["id"] for each in answer["failed"]] == [ids[1]]
    assert f"Not done for 1 memory. {ids[1]} “Round down”" in answer["done"]
    assert f"Not done: {ids[1]}" in finished.stderr
    project.ask("undo", answer["undo"]["argument"]["id"])
    assert len(project.contents()) == 5


def test_a_store_that_fills_up_halfway_does_not_hide_what_was_done(project, ids, monkeypatch):
    add, room = ChangeTable.add, iter([True, True])

    def add_while_there_is_room(table, change):
        if not next(room, False):
            raise UnavailableError("the disk is full")
        add(table, change)

    monkeypatch.setattr(ChangeTable, "add", add_while_there_is_room)
    answer = json.loads(project.run("forget", *ids, "--json").stdout)

    assert ([each["id"] for each in answer["failed"]], answer["undo"]) == (ids[2:], None)
    assert sorted(project.contents()) == sorted(TEXTS[2:])


def test_an_undo_leaves_what_was_changed_since(project, ids):
    printed = project.printed("share", *ids[:3])
    project.ask("delete", ids[0], "--yes")
    project.ask("undo", ids[1])

    finished = project.run("undo", undo_id(printed))

    assert (finished.returncode, f"Not done: {ids[1]}" in finished.stderr) == (1, True)
    assert "Not done for 1 memory erased or redacted since" in finished.stdout
    assert files(project) == []


def test_a_tree_goes_and_comes_back_whole_though_its_subfact_is_selected_too(project, agent):
    item = {"type": "fact_tree", "main": "We use Postgres", "subfacts": ["Version 16", "On port 5433"]}
    agent.call("record_batch", items=[item])
    editor = project.editor()
    rows = sorted(editor.command("pmb.list", actions=True), key=lambda each: not each["parent_id"])

    forgotten = editor.command("pmb.forget", **menu(editor, rows)["Forget (3)"]["argument"])

    assert (forgotten["failed"], project.contents()) == ([], [])
    assert "With it went 2 other memories" in forgotten["done"]
    project.ask("restore", rows[-1]["id"])
    assert len(project.contents()) == 3


def test_the_summary_says_what_else_happened(project):
    project.write("gone.py", "def f(): ...\n")
    stale, plain = project.remember("Mind f", "gone.py::f"), project.remember("Ship daily")
    (project.root / "gone.py").unlink()

    assert "“Mind f”: It now is for the whole project" in project.printed("confirm", stale, plain)


def menu(editor, rows):
    return {each["label"]: each for each in editor.command("pmb.selection", rows=rows)["actions"]}


def test_a_selection_offers_what_its_rows_offer_for_the_revisions_that_were_seen(project, ids):
    project.ask("pin", ids[0])
    project.ask("edit", ids[1], "--scope", "user")
    editor = project.editor()
    offered = menu(editor, editor.command("pmb.list", actions=True))
    assert [*offered] == ["Pin (4 of 5)", "Unpin (1 of 5)", "Share with the team (4 of 5)", "Forget (5)"]
    project.ask("edit", ids[2], "--text", "Use spaces")

    with pytest.raises(RpcError, match=r"Nothing was changed.*changed meanwhile.*Use spaces"):
        editor.command("pmb.forget", **offered["Forget (5)"]["argument"])

    assert len(project.contents()) == 5
    assert editor.command("pmb.pin", **offered["Unpin (1 of 5)"]["argument"])["done"].startswith("Unpinned")
    offered = menu(editor, editor.command("pmb.list", actions=True))
    undo = editor.command("pmb.forget", **offered["Forget (5)"]["argument"])["undo"]
    assert project.contents() == []
    editor.command(undo["command"], **undo["argument"])
    assert len(project.contents()) == 5


def test_a_teammates_changes_are_seen_at_once_and_the_other_rows_stay(project, agent):
    for name in ("kept", "reworded", "removed"):
        project.write(f".pmb-lsp/lessons/{name}.md", f"This one is {name}\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Add lessons")
    project.ask("confirm", *(each["id"] for each in project.ask("review")))
    project.write(".pmb-lsp/lessons/reworded.md", "Other words altogether\n")
    project.git("rm", "-q", ".pmb-lsp/lessons/removed.md")
    project.write(".pmb-lsp/config.toml", '[secrets]\npatterns = ["acme_[0-9]{12}"]\n')
    project.git("add", ".")
    project.git("commit", "-qm", "Change lessons")
    agent.record("Retry twice")
    editor = project.editor()

    offered = menu(editor, editor.command("pmb.review"))

    assert offered.keys() >= {"Seen (2 of 4)", "Still true (1 of 4)"}
    undo = editor.command("pmb.confirm", **offered["Seen (2 of 4)"]["argument"])["undo"]
    assert [*menu(editor, editor.command("pmb.review"))] == ["Still true (1 of 2)", "Forget (1 of 2)"]
    editor.command(undo["command"], **undo["argument"])
    assert len(editor.command("pmb.review")) == 4


def test_the_shared_files_are_looked_at_for_the_selection_and_not_for_each(project, ids, monkeypatch):
    looks = []
    monkeypatch.setattr(changes, "follow_shared_files", looks.append)

    project.ask("share", *ids)

    assert len(looks) == 2  # before the rehearsal, and before the change


@pytest.mark.parametrize(
    ("command", "argument", "message"),
    [
        ("pmb.forget", {"ids": []}, "one or more ids"),
        ("pmb.forget", {"ids": [1]}, "one or more ids"),
        ("pmb.forget", {"ids": ["a"], "id": "b"}, "either id or ids"),
        ("pmb.forget", {"ids": ["a"], "revisions": {"a": "1"}}, "must be of type int"),
        ("pmb.delete", {"ids": ["a"]}, "takes one id"),
        ("pmb.selection", {"rows": [{"actions": [{"label": "Forget"}]}]}, "command is missing"),
    ],
)
def test_a_malformed_selection_is_refused(project, command, argument, message):
    with pytest.raises(RpcError, match=message):
        project.editor().command(command, **argument)


def test_a_request_that_is_sent_again_goes_on_where_it_was_cut_off(project, ids, monkeypatch):
    channel = project.channel()
    arguments = {"verb": "confirm", "ids": ids, "revisions": dict.fromkeys(ids, 1)}
    with monkeypatch.context() as dying:
        dying.setattr(selection, "_concluded", None)
        with pytest.raises(Exception, match="internal error"):
            channel.call("selection.change", arguments, "key")

    first, second = (channel.call("selection.change", arguments, "key") for _ in range(2))

    assert (len(first["changed"]), first) == (5, second)
    assert {each["revision"] for each in project.ask("list")} == {2}


def test_the_settings_row_is_refused_in_a_selection_by_name(project):
    lesson = project.remember("Keep the ledger in order")
    project.write(".pmb-lsp/config.toml", '[checks]\ntest = ["./verify"]\n')
    [row] = project.ask("review")

    assert "accept or decline by themselves" in project.refusal("confirm", lesson, row["id"])
    assert [each["id"] for each in project.ask("review")] == [row["id"]]
