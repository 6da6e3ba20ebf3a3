"""What goes along with a memory that is forgotten or erased, and an erasure that is cut short."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.editors.dashboard.served import Served, api_of
from tests.support.formats import FORMATS
from tests.support.machine import eventually
from tests.test_last_word import PRIVATE, files_with

# The engine dies once, as this function is entered.
DIES_IN = """
import os, sys
if "pmb_lsp.daemon" in sys.orig_argv:
    import {module} as module
    whole = module.{function}
    def dying(*arguments, **options):
        if os.path.exists({fuse!r}):
            os.unlink({fuse!r})
            os.kill(os.getpid(), 9)
        return whole(*arguments, **options)
    module.{function} = dying
"""


@pytest.fixture
def tree(project, agent):
    main = agent.record(None, type="fact_tree", main="Outage", subfacts=["The disk was full", "Add an alert"])
    [pinned] = (each["id"] for each in project.ask("list") if each["content"] == "Add an alert")
    project.ask("pin", pinned)
    return main


def names_the_subfacts(text):
    return "“The disk was full”" in text and "“Add an alert” (pinned)" in text


def record_port(project, value):
    memories = api_of(project).memories
    return memories.record_keyed_fact(subject="api", attribute="port", value=value, importance=None)[
        "new_ulid"
    ]


def test_forgetting_a_fact_names_its_subfacts_in_every_front_end(project, tree):
    served, editor = Served(project), project.editor()
    editor.command("pmb.forget", id=tree, offerUndo=True)

    assert names_the_subfacts(editor.expect("window/showMessageRequest")["message"])
    for forget in (
        lambda: project.run("forget", tree).stdout,
        lambda: project.run("pick", "forget", input="outage\n1\n\n").stdout,
        lambda: served.act("pmb.forget", {"id": tree})["message"],
        lambda: editor.command("pmb.forget", id=tree)["also"],
    ):
        assert names_the_subfacts(project.run("restore", tree).stdout)
        assert names_the_subfacts(forget())


def test_an_agent_and_an_editor_are_told_of_subfacts_too(project, agent):
    main = agent.record(None, type="fact_tree", main="Outage", subfacts=["The disk was full"])

    [subfact] = project.editor().command("pmb.show", id=main)["subfacts"]

    assert subfact["content"] == "The disk was full"
    assert "The disk was full" in agent.call("forget", ulid=main)["also"]


def test_erasing_a_fact_names_its_subfacts_before_and_after(project, tree):
    page = Served(project).page(f"memory?id={tree}")

    asked, listed = page.split("<h2>Subfacts</h2>")
    assert all(each in part for each in ("The disk was full", "Add an alert") for part in (asked, listed))
    assert "Add an alert" in project.run("show", tree).stdout
    assert names_the_subfacts(project.refusal("delete", tree))
    assert names_the_subfacts(project.run("delete", tree, "--yes").stdout)
    assert project.contents() == []


def test_a_page_erases_nothing_that_it_did_not_show(project, agent):
    served, main = Served(project), agent.record(None, type="fact_tree", main="Outage", subfacts=["Cause"])
    shown = [each["id"] for each in project.ask("list") if each["id"] != main]
    agent.record(None, type="fact_tree", main="Outage", subfacts=["Added later"])

    refusal = served.act("pmb.delete", {"id": main, "revision": 1, "along": shown}, status=409)

    assert "Added later" in refusal["message"]
    assert len(project.contents()) == 3


def test_a_keyed_facts_earlier_values_are_in_its_history_and_are_erased_with_it(machine, project):
    old, new = record_port(project, "quokka 5000"), record_port(project, "quokka 5001")

    for shown in (project.run("history", new).stdout, Served(project).page(f"memory?id={new}")):
        assert "quokka 5000" in shown
        assert "5001" in shown
    assert project.ask("delete", new, "--yes")["ids"] == [new, old]
    assert files_with(machine, "quokka") == []


def test_erasing_an_earlier_value_leaves_the_others(project):
    first, second, _ = (record_port(project, value) for value in ("5000", "5001", "5002"))

    assert project.ask("delete", second, "--yes")["ids"] == [second]
    assert "api port: 5000" in Served(project).page("timeline?shelf=archived")
    assert (project.contents(), project.ask("show", first)["state"]) == (["api port: 5002"], "superseded")


def test_a_keyed_fact_that_changed_scope_takes_the_values_that_it_left_behind(project):
    old, new = record_port(project, "5000"), record_port(project, "5001")
    project.ask("edit", new, "--scope", "user")

    assert project.ask("delete", new, "--yes")["ids"] == [new, old]


def test_an_erasure_reaches_a_repository_that_was_last_opened_before_an_upgrade(machine, project, agent):
    fact, other = agent.record(PRIVATE, type="fact", scope="user"), machine.project("other")
    file = other.store / "memory.sqlite"
    other.ask("stop")
    shutil.copyfile(FORMATS / "7" / "memory.sqlite", file)
    with closing(sqlite3.connect(file)) as old, old:
        told = "INSERT INTO injections VALUES (NULL, 'c', 'agent:codex', 'prompt', ?, ?, 1, 0)"
        old.execute(told, (PRIVATE, f'[["{fact}", "asked for", null]]'))

    project.ask("delete", fact, "--yes")

    assert files_with(machine, "quokka") == []


def dying_in(machine, module, function):
    fuse = machine.folder / "fuse"
    machine.env |= machine.on_startup(DIES_IN.format(module=module, function=function, fuse=str(fuse)))
    return fuse


def delete_and_die(project, fuse, memory_id):
    """With a client that does not try again."""
    project.ask("status")
    fuse.touch()
    with project.channel() as channel, pytest.raises(ConnectionError):
        channel.call("corrections.delete", {"memory_id": memory_id})


@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("pmb_lsp.store.backups", "erase_from_backups"),
        ("pmb_lsp.store.memories", "MemoryTable.erase"),
        ("pmb_lsp.store.database", "Database.empty_log"),
    ],
)
@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.engine_process
def test_an_erasure_that_is_cut_short_is_finished_at_the_next_start(machine, module, function, scope):
    fuse, project = dying_in(machine, module, function), machine.project()
    lesson = project.ask("remember", PRIVATE, "--scope", scope)["id"]
    told = machine.project("other") if scope == "user" else project
    assert told.agent().call("prepare", message=PRIVATE)["lessons"]
    machine.clients.pop().close()
    project.ask("backup")

    delete_and_die(project, fuse, lesson)

    assert project.contents() == []
    assert files_with(machine, "quokka") == []


@pytest.mark.engine_process
def test_delete_succeeds_though_its_engine_is_killed(machine):
    fuse, project = dying_in(machine, "pmb_lsp.store.database", "Database.empty_log"), machine.project()
    lesson = project.remember(PRIVATE)
    project.ask("share", lesson)
    fuse.touch()

    assert project.ask("delete", lesson, "--yes")["ids"] == [lesson]
    assert not fuse.exists()
    assert files_with(machine, "quokka") == list(project.root.glob(".pmb-lsp/lessons/*")) == []


@pytest.mark.engine_process
def test_vectors_that_a_killed_engine_had_yet_to_erase_go_at_the_next_start(machine, model):
    fuse, project = dying_in(machine, "pmb_lsp.store.database", "Database.empty_log"), machine.project()
    project.ask("config", "unset", "model.enabled")
    lesson = project.remember(PRIVATE)
    project.ask("warmup")

    def vectors():
        return [each for each in files_with(machine, lesson.lower()) if ".lance" in str(each)]

    assert vectors()
    delete_and_die(project, fuse, lesson)
    assert (project.contents(), vectors()) == ([], [])

    # An erasure that is complete costs the next engine nothing.
    kept, lesson = project.remember("Keep me"), project.remember("Wombats hide there too")
    project.ask("warmup")
    project.ask("delete", lesson, "--yes")
    eventually(lambda: project.query("SELECT * FROM erasures") == [])
    assert vectors() == []
    assert any(".lance" in str(each) for each in files_with(machine, kept.lower()))
