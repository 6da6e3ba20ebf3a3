import sqlite3
from contextlib import closing

import pytest

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.memory import Draft
from pmb_lsp.store import database as database_module
from pmb_lsp.store.database import MIGRATIONS, Database
from pmb_lsp.store.memories import MemoryTable

FIRST_FORMAT = """
PRAGMA user_version = 1;
INSERT INTO memories VALUES ('L', 'lesson', 'person', NULL, NULL, 1, 1);
INSERT INTO revisions VALUES
    (1, 'L', 1, 1, 'record', NULL, 'person', 1, 'live', 'project', 'Mind the cents', '{}', NULL, 0, 0.5, 'x');
INSERT INTO turns VALUES
    (1, 'a', 'agent:a', '/', 2, 3, 'idle', NULL, 'pass'),
    (2, 'b', 'agent:a', '/', 4, 5, 'idle', NULL, 'fail');
INSERT INTO surfacings VALUES (1, 'L', 1, 'a', 1, 'prepare', 2), (2, 'L', 1, NULL, NULL, 'editor', 6);
INSERT INTO follow_marks VALUES
    (1, 1, 'followed', 'agent', 'agent:a', NULL, 3), (2, 2, 'ignored', 'person', 'person', NULL, 6);
"""


def lesson(text):
    return Draft(kind="lesson", content=text, occurred_at=0)


def test_a_failed_write_leaves_nothing_and_a_repeated_key_writes_once(tmp_path):
    table = MemoryTable(Database(tmp_path / "store"))

    with pytest.raises(ZeroDivisionError):
        table.database.once("key", lambda: [table.add(lesson("Half"), "person"), 1 / 0])
    answers = [table.database.once("key", lambda: table.add(lesson("Whole"), "person").id) for _ in range(2)]

    assert [(memory.id, memory.content) for memory in table.read_changes()] == [(answers[1], "Whole")]


def test_migrations_run_in_order_and_a_failing_one_changes_nothing(tmp_path, monkeypatch):
    old = MemoryTable(Database(tmp_path / "store"))
    kept = old.add(lesson("Kept"), "person")
    old.database.close()
    upgrade = tmp_path / "next.sql"
    monkeypatch.setattr(database_module, "MIGRATIONS", [*MIGRATIONS, upgrade])

    upgrade.write_text("CREATE TABLE later (x); NONSENSE;")
    with pytest.raises(UnavailableError, match="syntax error"):
        Database(tmp_path / "store")
    with pytest.raises(UnavailableError, match="needs an upgrade"):
        Database(tmp_path / "store", may_migrate=False)
    upgrade.write_text("CREATE TABLE later (x); -- ends in a comment")
    upgraded = Database(tmp_path / "store")

    assert upgraded.execute("SELECT * FROM later") == []
    assert MemoryTable(upgraded).get(kept.id) == kept


def test_a_store_of_the_first_format_keeps_its_memories_and_evidence(project):
    file = project.store / "memory.sqlite"
    project.ask("stop")
    file.unlink()
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(MIGRATIONS[0].read_text() + FIRST_FORMAT)

    [row] = project.ask("impact", "--window-days", "99999")["lessons"]

    assert project.contents() == ["Mind the cents"]
    assert (row["summary"], row["n"], row["lift"]) == ("followed 1/2 · insufficient", 1, 1)


@pytest.mark.parametrize("fault", ["newer", "damaged"])
def test_a_store_that_cannot_be_read_is_named_and_left_untouched(project, fault):
    project.remember("Precious")
    file = project.store / "memory.sqlite"
    project.ask("stop")
    if fault == "newer":
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA user_version = 99")
    else:
        file.write_bytes(b"not a database" * 100)
    before = file.read_bytes()

    message = project.refusal("list")

    assert str(file) in message
    assert ("newer pmb-lsp" if fault == "newer" else "not a database") in message
    assert project.run("doctor").returncode == 1
    assert file.read_bytes() == before


def test_a_memorys_text_is_only_in_its_revisions_and_in_what_an_agent_was_told(project, agent):
    agent.record("Quokkas need shade", anchor="ledgerly/money.py::to_cents")
    project.ask("warmup")
    [given] = agent.call("prepare", message="Quokkas need shade")["lessons"]
    agent.call("mark_lesson_followed", surface_id=given["surface_id"])
    project.pytest()

    tables = [name for (name,) in project.query("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    rows = {table: project.query(f"SELECT * FROM {table}") for table in tables}

    assert [table for table in tables if "quokka" in str(rows[table]).lower()] == ["revisions", "injections"]
    assert project.query("PRAGMA journal_mode") == [("wal",)]
