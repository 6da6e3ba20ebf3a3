"""Which project a subfolder or a submodule belongs to."""

import time

import pytest

from pmb_lsp.code.changes import Snapshot
from pmb_lsp.code.listing import Listing
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import open_store
from tests.support.machine import Project

LESSON = "Never use float for money"
INNER = "vendor/lib/ledgerly/money.py"


@pytest.fixture(autouse=True)
def _on_this_machine(machine, monkeypatch):
    for name in ("PMB_LSP_HOME", "HOME"):
        monkeypatch.setenv(name, machine.env[name])


@pytest.fixture
def submodule(project, machine):
    library = machine.project("library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor/lib")
    project.git("commit", "-qm", "Add the library")
    return project.at("vendor/lib")


def store_of(project):
    project.root.mkdir(parents=True, exist_ok=True)
    return open_store(project.machine.home, find_checkout(project.root))


def used_store_of(project):
    store_of(project)
    project.remember(LESSON)
    return store_of(project)


def shop_and_blog(machine, sign):
    code = Project(machine, machine.folder / "code")
    for name in ("shop", "blog"):
        code.write(f"{name}/{sign}", "")
    return code, code.at("shop"), code.at("blog")


def test_a_store_that_never_held_a_memory_takes_in_no_subfolder(machine):
    code, shop, blog = shop_and_blog(machine, "main.py")
    code.ask("list")

    shop.remember(LESSON)

    assert blog.contents() == code.contents() == []
    shop.git("init", "-q")
    assert shop.contents() == [LESSON]


def test_a_project_under_a_folder_that_has_only_agents_files_is_its_own(machine):
    code, shop, blog = shop_and_blog(machine, "package.json")
    code.write("CLAUDE.md", "")
    code.write("notes/CLAUDE.md", "")
    code.remember("Keep each project in a folder of its own")

    shop.remember(LESSON)

    assert (shop.contents(), blog.contents()) == ([LESSON], [])
    assert store_of(code.at("notes")) == store_of(code)


@pytest.mark.parametrize("had_a_store", [True, False])
def test_a_subfolder_that_becomes_a_project_gets_the_offer(machine, had_a_store):
    code, shop, _ = shop_and_blog(machine, "main.py")
    if had_a_store:
        shop.ask("list")
    store = used_store_of(code)

    shop.git("init", "-q")

    assert f"pmb-lsp import {store.path}" in shop.run("list").stderr
    shop.ask("stop")
    assert shop.run("list").stderr == ""


def test_a_project_is_offered_the_memory_that_began_in_its_subfolder(machine):
    project = machine.project(git=False)
    project.write("pyproject.toml", "")
    store = used_store_of(project.at("tests"))

    assert f"pmb-lsp import {store.path}" in project.run("list").stderr


def test_an_empty_store_in_a_subfolder_or_submodule_hides_no_lesson(project, submodule, machine):
    plain = machine.project("plain", git=False)
    for outer, inner in ((project, submodule), (plain, plain.at("tests"))):
        inner.ask("list")
        outer.remember(LESSON)

        assert LESSON in inner.hooked().prompt(LESSON)


def test_a_client_in_a_subfolder_is_still_served_once_the_folder_above_has_a_memory(machine):
    project = machine.project(git=False)
    agent = project.at("tests").agent()
    project.at("tests").ask("stop")
    project.remember(LESSON)

    agent.record("Tests need no network")

    assert project.at("tests").contents() == ["Tests need no network"]


def test_a_projects_secret_patterns_reach_its_subfolders_before_its_first_memory(machine):
    project = machine.project(git=False)
    project.ask("config", "set", "secrets.patterns", "acme-[0-9]+", "--project")

    assert store_of(project.at("tests")) == store_of(project)


def test_outside_git_a_subfolder_has_the_projects_lessons(machine):
    project = machine.project(git=False)
    project.remember(LESSON)

    assert LESSON in project.at("ledgerly").hooked().prompt(LESSON)
    assert project.at("tests").contents() == [LESSON]
    assert len(list(machine.home.glob("stores/*"))) == 1


def test_a_submodule_has_the_superprojects_lessons(project, submodule, machine):
    project.remember(LESSON)

    assert LESSON in submodule.hooked().prompt(LESSON)
    assert submodule.at("tests").contents() == [LESSON]
    assert len(list(machine.home.glob("stores/*"))) == 1


def test_a_lesson_on_a_submodules_code_is_shown_and_follows_it(project, submodule, machine):
    project.ask("status")
    lesson = submodule.remember(LESSON, f"{submodule.root}/ledgerly/money.py::to_cents")
    editor = project.editor()
    editor.open(INNER)

    assert [LESSON in title for _, title in editor.titles(INNER)] == [True]
    assert len(list(machine.home.glob("stores/*"))) == 1
    editor.close()
    submodule.git("mv", "ledgerly/money.py", "ledgerly/cash.py")
    assert project.ask("show", lesson)["anchor"] == "vendor/lib/ledgerly/cash.py::to_cents"


def test_an_edit_in_a_submodule_is_compared_with_how_its_file_was(project, submodule):
    earlier = (project.root / INNER).read_text() + "# uncommitted\n"
    project.write(INNER, earlier)
    snapshot = Snapshot(Listing(find_checkout(project.root)), time.time())
    snapshot.wait()

    project.write(INNER, earlier + "RATE = 2\n")

    [change] = snapshot.changes()
    assert (change.after.path, change.before.text) == (INNER, earlier)


def test_a_subfolder_or_submodule_that_has_a_memory_keeps_it(project, submodule, machine):
    plain = machine.project("plain", git=False)
    inner = [submodule, plain.at("tests")]
    stores = [*map(used_store_of, inner)]

    assert not {used_store_of(project), used_store_of(plain)} & set(stores)
    assert [*map(store_of, inner)] == stores


def test_a_repository_that_only_lies_inside_another_has_its_own_store(project, submodule, machine):
    assert store_of(project) != store_of(machine.project("ledgerly/vendor/other"))


def test_a_subfolder_finds_its_project_after_a_move(machine):
    project = machine.project(git=False)
    store = used_store_of(project)

    moved = Project(machine, project.root.rename(machine.folder / "moved"))

    assert store_of(moved.at("tests")) == store


@pytest.mark.parametrize("parent", ["user", "user/Documents", "."])
def test_a_store_in_the_users_own_folders_takes_in_nothing_below(machine, parent):
    above = Project(machine, machine.folder / parent)
    above.write("package.json", "{}")

    assert used_store_of(above) != store_of(above.at("notes"))


@pytest.mark.parametrize("sign", ["notes/pyproject.toml", "notes/AGENTS.md", "other/.git/HEAD"])
def test_a_store_in_a_folder_of_projects_takes_in_none_of_them(machine, sign):
    above = Project(machine, machine.folder / "code")
    above.write(sign, "")

    assert used_store_of(above) != store_of(above.at("notes/src"))


def test_a_package_of_a_project_belongs_to_it(machine):
    project = Project(machine, machine.folder / "shop")
    for folder in (".", "packages/web"):
        project.write(f"{folder}/package.json", "{}")

    assert used_store_of(project) == store_of(project.at("packages/web"))
