import sqlite3
from contextlib import closing

import pytest

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.memory import Draft
from pmb_lsp.store import database as database_module
from pmb_lsp.store.database import FORMAT, MIGRATIONS, Database
from pmb_lsp.store.memories import MemoryTable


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
    monkeypatch.setattr(database_module, "MIGRATIONS", MIGRATIONS | {FORMAT + 1: upgrade})
    monkeypatch.setattr(database_module, "FORMAT", FORMAT + 1)

    upgrade.write_text("CREATE TABLE later (x); NONSENSE;")
    with pytest.raises(UnavailableError, match="syntax error"):
        Database(tmp_path / "store")
    with pytest.raises(UnavailableError, match="needs an upgrade"):
        Database(tmp_path / "store", may_migrate=False)
    upgrade.write_text("CREATE TABLE later (x); -- ends in a comment")
    upgraded = Database(tmp_path / "store")

    assert upgraded.execute("SELECT * FROM later") == []
    assert MemoryTable(upgraded).get(kept.id) == kept


@pytest.mark.parametrize(
    ("version", "reason"), [(99, "newer pmb-lsp"), (6, "before the first release"), (None, "not a database")]
)
def test_a_store_that_cannot_be_read_is_named_and_left_untouched(project, version, reason):
    project.remember("Precious")
    file = project.store / "memory.sqlite"
    project.ask("stop")
    if version:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute(f"PRAGMA user_version = {version}")
    else:
        file.write_bytes(b"not a database" * 100)
    before = file.read_bytes()

    message = project.refusal("list")

    assert str(file) in message
    assert reason in message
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
