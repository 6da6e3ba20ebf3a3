import pytest

from tests.support.crashes import COMMITS_ONLY_AT_EXIT, Crashes

pytestmark = pytest.mark.processes

DIE_BETWEEN_THE_TWO_FILES = """
import os, sys
if "pmb_lsp.daemon" in sys.orig_argv and not os.path.exists("died"):
    from pmb_lsp.store.memories import MemoryTable
    MemoryTable.erase = lambda *_: (open("died", "w").close(), os._exit(1))
"""


def test_kills_under_load_lose_and_double_nothing(project):
    crashes = Crashes(project, seed=1)

    crashes.interrupt_migrations(2, memories=50)
    crashes.interrupt_writers(["engine", "agent", "terminal", "engine", "hook", "editor", "starting engine"])

    tally = crashes.audit()
    assert (tally.lost, tally.doubled, tally.faults) == ([], [], [])
    assert tally.kills.total() == 9


def test_the_audit_catches_an_engine_that_answers_before_it_commits(project, machine):
    machine.env |= machine.on_startup(COMMITS_ONLY_AT_EXIT)
    crashes = Crashes(project, seed=1)

    crashes.interrupt_writers(["engine"])

    assert crashes.audit().lost


@pytest.mark.engine_process
def test_a_move_that_was_cut_short_is_finished(project, machine):
    machine.env |= machine.on_startup(DIE_BETWEEN_THE_TWO_FILES)
    lesson = project.ask("remember", "Only for this repository", "--scope", "user")["id"]

    project.ask("edit", lesson, "--scope", "project")

    assert (machine.home / "died").exists()
    assert (project.contents(), machine.project("other").contents()) == (["Only for this repository"], [])
