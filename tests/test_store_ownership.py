"""A store belongs to one project, through moves, clones and whatever else takes its path."""

import json
import shlex
import shutil
import subprocess

import pytest

from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import find_store, open_store
from tests.support.jsonrpc import RpcError
from tests.support.machine import Project, eventually, is_gone

LESSON = "Never use float for money"
QUESTION, NEWS = "window/showMessageRequest", "window/showMessage"


def store_of(project):
    return open_store(project.machine.home, find_checkout(project.root))


def clone(origin, name, *options):
    origin.git("clone", "-q", *options, origin.root.as_uri(), origin.machine.folder / name)
    return Project(origin.machine, origin.machine.folder / name)


def move(project, name):
    (target := project.machine.folder / name).parent.mkdir(exist_ok=True)
    return Project(project.machine, project.root.rename(target))


def move_to_another_disk(project, name):
    """Which is a copy, and then a removal."""
    subprocess.run(["cp", "-a", project.root, project.machine.folder / name], check=True)
    shutil.rmtree(project.root)
    return Project(project.machine, project.machine.folder / name)


def label_as_first_released(store):
    label = json.loads(store.label.read_text())
    store.label.write_text(json.dumps({key: label[key] for key in ("repository", "root_commits")}))


def reuse_inodes(store, project):
    """As if the disk had given this folder the inodes of the store's deleted one."""
    label = json.loads(store.label.read_text())
    label["folder"][0], label["git"][0] = (
        each.stat().st_ino for each in (project.root, project.root / ".git")
    )
    store.label.write_text(json.dumps(label))


@pytest.fixture
def in_a_container(monkeypatch):
    monkeypatch.setattr("pmb_lsp.workspace.mounts.keeps_identities", lambda path: False)


def offered_command(project):
    return shlex.split(project.run("list").stderr.split("`")[1])[1:]


def test_a_clone_takes_nothing_from_a_project_whose_disk_is_away(machine):
    template = machine.project("template")
    first = clone(template, "disk/a")
    first.remember(LESSON)
    away = move(Project(machine, first.root.parent), "away")

    assert clone(template, "b").contents() == []

    move(away, "disk")
    assert first.contents() == [LESSON]


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("moved_to", ["proj-old", "archive/proj"])
@pytest.mark.parametrize("moved_first", [True, False])
def test_a_moved_project_keeps_its_store_from_a_stranger_at_its_path(machine, git, moved_to, moved_first):
    project = machine.project("proj", git=git)
    store = store_of(project)
    moved, stranger = move(project, moved_to), move(machine.project("stranger", git=git), "proj")

    for _ in range(2):
        for each in [moved, stranger] if moved_first else [stranger, moved]:
            assert (store_of(each) == store) == (each is moved)


@pytest.mark.engine_process
def test_a_running_engine_serves_nobody_at_its_old_path(machine):
    project = machine.project("proj")
    project.remember(LESSON, "ledgerly/money.py")
    agent, pid = project.agent(), project.ask("status")["pid"]

    moved, stranger = move(project, "proj-old"), move(machine.project("stranger"), "proj")

    assert LESSON not in stranger.hooked().read("ledgerly/money.py")
    assert stranger.contents() == []
    eventually(lambda: is_gone(pid))
    with pytest.raises(RpcError, match="was moved or deleted"):
        agent.record("Meant for the project that has moved")
    assert LESSON in moved.hooked().prompt(LESSON)
    assert moved.contents() == [LESSON]


def test_two_projects_that_swap_paths_keep_their_stores(machine):
    one, other = machine.project("one"), machine.project("other")
    stores = [store_of(one), store_of(other)]

    swapped = move(one, "spare"), move(other, "one")

    assert [store_of(move(swapped[0], "other")), store_of(swapped[1])] == stores


@pytest.mark.parametrize("path", ["proj", "elsewhere"])
def test_a_repository_that_reuses_a_deleted_ones_inode_is_not_that_one(machine, path):
    project = machine.project("proj")
    store = store_of(project)
    shutil.rmtree(project.root)
    stranger = move(machine.project("stranger"), path)
    reuse_inodes(store, stranger)

    assert store_of(stranger) != store


def test_a_copy_is_another_project(project, machine):
    store = store_of(project)

    subprocess.run(["cp", "-a", project.root, machine.folder / "copy"], check=True)

    assert store_of(project.at("../copy")) != store
    assert store_of(project) == store


@pytest.mark.parametrize("depth", [[], ["--depth", "1"]])
def test_a_fresh_clone_in_the_place_of_one_known_to_be_deleted_keeps_its_store(machine, depth):
    origin = machine.project("origin")
    store = store_of(first := clone(origin, "proj", *depth))
    origin.git("commit", "-qm", "Later", "--allow-empty")

    shutil.rmtree(first.root)
    reuse_inodes(store, second := clone(origin, "proj", *depth))

    assert store_of(second) == store


@pytest.mark.parametrize("moved_to", ["app-old", "archive/app"])
def test_a_fresh_clone_gets_only_the_offer_of_a_store_whose_project_may_have_moved(machine, moved_to):
    template = machine.project("template")
    (first := clone(template, "app")).remember(LESSON)
    store = store_of(first)
    moved, second = move(first, moved_to), clone(template, "app")

    assert offered_command(second) == ["import", str(store.path)]
    assert second.contents() == []
    assert (moved.run("list").stderr, moved.contents(), store_of(moved)) == ("", [LESSON], store)


def test_another_fork_in_the_place_of_a_deleted_one_is_another_project(machine, in_a_container):
    template = machine.project("template")
    forks = clone(template, "fork-a"), clone(template, "fork-b")
    store = store_of(first := clone(forks[0], "proj"))

    shutil.rmtree(first.root)

    assert store_of(clone(forks[1], "proj")) != store


def test_projects_that_take_turns_at_one_path_each_get_their_store_back(machine, in_a_container):
    """As in containers that share a home, and clone into /workspace."""
    origins, stores = [machine.project("one"), machine.project("other")], []
    for origin in origins * 2:
        stores.append(store_of(workspace := clone(origin, "workspace")))
        shutil.rmtree(workspace.root)

    assert stores[0] == stores[2] != stores[1] == stores[3]


def test_a_shallow_clone_that_was_deepened_and_moved_keeps_its_store(machine):
    origin = machine.project("origin")
    origin.git("commit", "-qm", "Later", "--allow-empty")
    store = store_of(shallow := clone(origin, "shallow", "--depth", "1"))
    shallow.git("fetch", "-q", "--unshallow")

    assert store_of(move(shallow, "moved")) == store


@pytest.mark.parametrize("git", [True, False])
def test_a_label_of_the_first_release_is_kept_and_then_follows_a_move(machine, git):
    project = machine.project(git=git)
    label_as_first_released(store := store_of(project))

    assert find_store(machine.home, find_checkout(project.root)) == store_of(project) == store
    assert store_of(move(project, "moved")) == store


def test_a_label_of_the_first_release_is_not_taken_by_a_stranger_at_its_path(machine):
    project = machine.project("proj")
    project.remember(LESSON)
    project.ask("stop")
    label_as_first_released(store_of(project))
    moved = move(project, "proj-old")

    assert move(machine.project("stranger"), "proj").contents() == []
    moved.ask(*offered_command(moved))
    assert moved.contents() == [LESSON]


def test_what_may_be_a_move_is_told_once_with_the_command_that_brings_the_memory(machine):
    origin = machine.project("origin")
    origin.git("commit", "-qm", "Later", "--allow-empty")
    shallow = clone(origin, "shallow", "--depth", "1")
    shallow.remember(LESSON)
    shallow.git("fetch", "-q", "--unshallow")
    shallow.git("remote", "remove", "origin")
    moved = move_to_another_disk(shallow, "moved")

    agent = moved.hooked()
    assert agent.start() == ""
    assert "pmb-lsp import" in agent.reply["systemMessage"]
    assert (agent.prompt("Is float fine for money?"), agent.reply) == ("", {})
    assert moved.run("list", env={"CLAUDECODE": "1"}).stderr == ""  # an agent could not take it up
    command = offered_command(moved)
    assert (moved.run("list").stderr, moved.contents()) == ("", [])
    assert shlex.join(command) in moved.run("doctor").stdout

    moved.ask(*command)
    assert moved.contents() == [LESSON]


def test_the_offered_command_brings_a_shared_lessons_pin_and_author_and_the_settings(project):
    lesson = project.remember(LESSON, "ledgerly/money.py")
    for command in ("share", "pin"):
        project.ask(command, lesson)
    for setting in ("secrets.patterns acme-[0-9]+", "prepare.max_lessons 5", "inject.max_tokens 100"):
        project.ask("config", "set", *setting.split(), "--project")
    moved = move_to_another_disk(project, "moved")
    command = offered_command(moved)
    for setting in ("secrets.patterns beta-[0-9]+", "inject.max_tokens 200"):
        moved.ask("config", "set", *setting.split(), "--project")

    moved.ask(*command, "--dry-run")
    moved.run(*command, env={"CLAUDECODE": "1"})
    assert moved.ask("config")["prepare.max_lessons"] == 3
    assert "prepare.max_lessons" in moved.run(*command).stderr

    assert [(each["author"], each["pinned"]) for each in moved.ask("list")] == [("person", True)]
    settings = moved.ask("config")
    assert settings["secrets.patterns"] == ["beta-[0-9]+", "acme-[0-9]+"]
    assert (settings["prepare.max_lessons"], settings["inject.max_tokens"]) == (5, 200)
    again = moved.run(*command)
    assert ("Nothing new" in again.stdout, again.stderr) == (True, "")


def test_the_editor_offers_to_bring_the_memory_over(machine):
    project = machine.project("one/notes", git=False)
    project.remember(LESSON)
    moved, questions = move_to_another_disk(project, "notes"), []

    editor = moved.editor()
    editor.answer = lambda method, params: (
        (questions.append(params["message"]) or params["actions"][0]) if method == QUESTION else None
    )

    assert "1 memory" in editor.expect(NEWS)["message"]
    assert len(questions) == 1
    assert str(project.root) in questions[0]
    assert (moved.run("list").stderr, moved.contents()) == ("", [LESSON])


def test_nothing_is_offered_of_a_clone_that_is_still_there_or_of_an_empty_store(project):
    project.remember(LESSON)
    second = clone(project, "second")
    assert second.run("list").stderr == ""

    assert move_to_another_disk(second, "third").run("list").stderr == ""


@pytest.fixture
def refusing_git(machine):
    """The environment in which git takes every repository for another user's, as in a container."""
    wrapper = machine.folder / "bin" / "git"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o700)
    return {"PATH": f"{wrapper.parent}:{machine.env['PATH']}", "GIT_CONFIG_NOSYSTEM": "1"}


def test_where_git_refuses_the_owner_connect_still_hides_its_files_and_says_why(project, refusing_git):
    connected = project.run("connect", "claude-code", env=refusing_git)

    assert (project.root / ".mcp.json").exists()
    assert project.git("status", "--porcelain") == ""
    assert "safe.directory" in connected.stdout + connected.stderr
    wired = (project.root / ".claude" / "settings.local.json").read_text()
    project.run("connect", "claude-code", env=refusing_git)
    assert (project.root / ".claude" / "settings.local.json").read_text() == wired


def test_where_git_refuses_the_owner_doctor_names_the_remedy_until_it_is_applied(project, refusing_git):
    trusted = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}

    assert "dubious ownership" in project.run("doctor", env=refusing_git).stdout
    assert "dubious ownership" not in project.run("doctor", env=refusing_git | trusted).stdout


def test_where_git_refuses_the_owner_a_store_follows_a_move_and_no_stranger(machine, refusing_git):
    project = machine.project("proj")
    project.remember(LESSON)
    moved, stranger = move(project, "archive/proj"), move(machine.project("stranger"), "proj")

    assert stranger.ask("list", env=refusing_git) == []
    assert [each["content"] for each in moved.ask("list", env=refusing_git)] == [LESSON]
