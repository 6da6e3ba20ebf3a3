"""The engine reads what is imported, and stores it in steps."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from pmb_lsp.cli.common import connector_for
from pmb_lsp.engine import steps
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.transcripts import converse

RULES = ["Never use float for money", "Never use eval", "Never use pickle"]
TRY_TO_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.fixture
def step(project, monkeypatch):
    """The shortest possible step, on a connection of its own, as after a restart of the engine."""
    monkeypatch.setattr(steps, "STEP_SECONDS", -1)
    project.ask("status")

    def call(path, last):
        with project.channel() as channel:
            found = channel.call(
                "transfer.find_imports", {"path": str(path), "homes": {}, "only_changed": False}
            )
            return channel.call(
                "transfer.import_step", {"sources": found["sources"], "dry_run": False, "last": last}
            )

    return call


def test_a_new_connection_goes_on_from_the_last_answer(project, step, tmp_path):
    for number, rule in enumerate(RULES):
        converse(tmp_path / "copy", project.root, f"talk{number}", "Add prices", "Done.", rule)

    last = step(tmp_path / "copy", None)
    assert (last["complete"], project.contents()) == (False, RULES[:1])
    while not last["complete"]:
        last = step(tmp_path / "copy", last)

    assert [lesson["content"] for lesson in last["report"]["lessons"]] == RULES
    assert last["summary"] == "3 lessons, and 9 messages from 3 conversations"


def test_a_list_whose_client_left_is_finished_by_the_next_import(project, step, tmp_path):
    (file := tmp_path / "notes.md").write_text("".join(f"- Keep rule {number}\n" for number in range(250)))

    stored = step(file, None)["done"]
    done = project.ask("import", file)

    assert 0 < stored < 250
    assert (done["unchanged"], done["added"]) == (stored, 250 - stored)


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX ties locks to the process")
def test_looking_at_an_open_database_keeps_its_locks(project):
    project.write("notes/AGENTS.md", "- Never use eval\n")
    with closing(sqlite3.connect(database := project.root / "notes" / "open.sqlite")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE revisions (id)")

        connector = connector_for(find_checkout(project.root))
        with closing(Client(lambda: connector.connect("api"))) as client:  # the engine is in this process
            for path in (database.parent, database):
                found = client.api.transfer.find_imports(path=str(path), homes={}, only_changed=False)
                assert found["sources"]

        locking = subprocess.run(
            [sys.executable, "-c", TRY_TO_LOCK, database], capture_output=True, text=True
        )
        assert "BlockingIOError" in locking.stderr
