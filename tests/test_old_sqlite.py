"""Debian 11 has SQLite 3.34. The fault is then Python's, and never the store's."""

import json

import pytest

OLD = "import sqlite3\nsqlite3.sqlite_version, sqlite3.sqlite_version_info = '3.34.1', (3, 34, 1)"


@pytest.mark.processes
def test_an_old_sqlite_is_named_with_the_way_out_and_the_store_is_left_alone(project, machine):
    project.remember("Quokkas need shade")
    database = project.store / "memory.sqlite"
    backup = next(each for each in project.run("backup").stdout.split() if "/memory." in each)
    project.ask("stop")
    before, old = database.read_bytes(), machine.on_startup(OLD)

    finding = json.loads(project.run("doctor", "--json", env=old).stdout)["checks"][-1]
    refusals = [
        project.refusal(*each, env=old) for each in (["list"], ["export"], ["restore-backup", backup])
    ]

    assert (finding["check"], finding["level"]) == ("sqlite", "error")
    for message in (finding["detail"], *refusals):
        assert "needs SQLite 3.35 or later, and this Python has 3.34.1" in message
    assert database.read_bytes() == before
