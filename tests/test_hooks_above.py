"""An agent that was started in the folder above a repository."""

import pytest

MONEY = "ledgerly/money.py"
ON_A_FILE = "The night shift reads this file by hand, so leave its lines in order"
STANDING = "Answer in British English"


@pytest.fixture
def outer(machine):
    (machine.folder / "work").mkdir()
    return machine.project("work/app").at("..")


@pytest.fixture
def app(outer):
    app = outer.at("app")
    app.remember(ON_A_FILE, MONEY)
    return app


def stores(machine):
    return len(list((machine.home / "stores").iterdir()))


def test_it_hears_the_repositorys_lessons_and_makes_no_store(machine, outer, app):
    app.remember(STANDING)
    machine.project("work/other")
    agent = outer.hooked()

    assert agent.start() + agent.prompt("Fix the rounding") + agent.read(f"other/{MONEY}") == ""
    told = agent.read(f"app/{MONEY}")
    agent.stop()

    assert (told.count(ON_A_FILE), told.count(STANDING)) == (1, 1)
    assert agent.read(f"app/{MONEY}") == ""
    assert stores(machine) == 1


@pytest.mark.parametrize("command", [f"cat 'app/{MONEY}'", f"cd app; cat {MONEY}"])
def test_a_command_may_name_the_repository(outer, app, command):
    assert ON_A_FILE in outer.hooked().ran(command)


def test_an_outer_folder_with_a_memory_keeps_it(outer, app):
    outer.remember(STANDING)

    told = outer.hooked().read(f"app/{MONEY}")

    assert (told.count(STANDING), told.count(ON_A_FILE)) == (1, 1)


def test_a_project_outside_git_still_gets_a_store(machine, outer, app):
    outer.write("pyproject.toml", "")
    outer.hooked().start()
    assert stores(machine) == 2


@pytest.mark.processes
def test_the_first_read_waits_for_the_repositorys_engine(outer, app):
    app.kill_engine()
    assert ON_A_FILE in outer.hooked().read(f"app/{MONEY}")
