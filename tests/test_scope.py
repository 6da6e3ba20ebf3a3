"""Which folders share a memory."""

import shutil

import pytest

from tests.support.jsonrpc import RpcError
from tests.support.machine import Project

MONEY = "ledgerly/money.py"


@pytest.mark.engine_process
def test_root_subfolder_symlink_and_worktree_are_one_store(project, machine):
    project.remember("Shared")
    (machine.folder / "link").symlink_to(project.root)
    project.git("worktree", "add", "-q", "../feature")

    views = [
        project.at("ledgerly"),
        project.at("../link"),
        project.at("../link/tests"),
        project.at("../feature"),
    ]

    assert [view.contents() for view in views] == [["Shared"]] * 4
    assert len(machine.engines()) == 1


def test_the_workspace_flag_names_the_repository(project, machine):
    Project(machine, machine.folder).ask("remember", "From afar", "--workspace", str(project.root / "tests"))

    assert project.contents() == ["From afar"]


@pytest.mark.parametrize("git", [True, False])
def test_two_folders_with_one_name_are_two_stores(machine, git):
    first, second = machine.project("one/api", git=git), machine.project("two/api", git=git)

    first.remember("Only in the first")

    assert second.contents() == []


def test_a_moved_repository_finds_its_memory_and_a_clone_does_not(project, machine):
    project.remember("Travels", f"{MONEY}::to_cents")
    project.git("clone", "-q", ".", "../clone")
    assert project.at("../clone").contents() == []

    shutil.move(project.root, machine.folder / "moved")

    [memory] = Project(machine, machine.folder / "moved").ask("list")
    assert Project(machine, machine.folder / "moved").ask("show", memory["id"])["stale"] is None


def test_a_folder_keeps_its_memory_through_git_init_and_then_a_move(machine):
    project = machine.project(git=False)
    project.remember("From before git")
    project.git("init", "-q")
    project.git("commit", "-qm", "Start", "--allow-empty")
    assert project.contents() == ["From before git"]

    shutil.move(project.root, machine.folder / "moved")

    assert Project(machine, machine.folder / "moved").contents() == ["From before git"]


def test_anchors_are_resolved_in_each_worktree(project):
    project.git("worktree", "add", "-q", "../feature")
    feature = Project(project.machine, project.machine.folder / "feature")
    feature.write(MONEY, "def to_cents(): ...\n")
    project.remember("Here and there", f"{MONEY}::to_cents")
    editors = [project.editor(), feature.editor()]
    for editor in editors:
        editor.open(MONEY)

    assert [editor.titles(MONEY)[0][0] for editor in editors] == [5, 0]


def test_a_user_wide_lesson_reaches_every_repository_and_ranks_after_the_projects(machine):
    here, there = machine.project("here"), machine.project("there")
    editor = there.editor()
    editor.open(MONEY)
    editor.lenses(MONEY)

    wide = here.ask("remember", "Keep pull requests small", "--scope", "user", "--at", "*.py")["id"]

    assert editor.titles_once(MONEY, bool) == [(0, "💡 Keep pull requests small · not shown yet")]
    own = there.remember("Small pull requests here still need two approvals from the billing team")
    given = there.agent().call("prepare", message="small pull requests")["lessons"]
    assert [lesson["ulid"] for lesson in given] == [own, wide]
    assert here.impact_of(wide)["times_shown"] == 0
    there.ask("forget", wide)
    assert here.contents() == []


def test_a_client_left_in_a_moved_repository_is_told_so_and_makes_no_store(project, machine):
    agent = project.agent()
    project.ask("stop")
    shutil.move(project.root, machine.folder / "moved")
    Project(machine, machine.folder / "moved").contents()

    with pytest.raises(RpcError, match="was moved or deleted"):
        agent.call("find_lessons")

    assert len(list(machine.home.glob("stores/*"))) == 1
