import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.machine import eventually, is_gone

MONEY = "ledgerly/money.py"
PRIVATE = "Quokkas hide under the xylophone"


def holding(machine, word):
    files = (file for file in machine.home.rglob("*") if file.is_file())
    return [file.name for file in files if word.encode() in file.read_bytes().lower()]


@pytest.mark.engine_process
def test_editor_and_agent_carry_on_after_a_restore_which_can_be_undone(project, agent):
    editor = project.editor()
    editor.open(MONEY)
    agent.record("Before", anchor=MONEY)
    pid = project.ask("status")["pid"]
    backup = project.ask("backup")["project"]
    assert project.ask("status")["pid"] == pid
    agent.record("Deploys need the VPN", anchor=f"{MONEY}::to_cents")
    [old] = agent.call("find_lessons", query="deploys vpn", limit=1)
    assert len(editor.titles(MONEY)) == 2
    editor.drain()

    restored = project.ask("restore-backup", backup)

    assert editor.titles_once(MONEY, lambda titles: len(titles) == 1)[0][1].startswith("💡 Before")
    agent.record("After the restore")
    [new] = agent.call("find_lessons", query="after the restore", limit=1)
    assert new["surface_id"] > old["surface_id"]
    assert project.contents() == ["After the restore", "Before"]
    project.ask("restore-backup", restored["kept"])
    assert project.contents() == ["Deploys need the VPN", "Before"]
    assert len(project.ask("restore-backup")["backups"]) == 4


def test_the_user_wide_store_is_restored_under_another_repositorys_engine(project, machine, tmp_path):
    other = machine.project("other")
    agent = other.agent()
    agent.record("Before", scope="user")
    backups = project.ask("backup", "--out", tmp_path / "my backups")
    agent.record("Later", scope="user")
    project.remember("Of this repository")

    assert project.ask("restore-backup", backups["user"])["scope"] == "user"

    agent.record("After", scope="user")
    assert other.contents() == ["After", "Before"]
    assert project.contents() == ["After", "Of this repository", "Before"]
    assert {Path(file).stat().st_mode & 0o077 for file in backups.values()} == {0}


@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_damaged_store_is_set_aside_for_its_backup(project, machine, scope):
    project.ask("remember", "Precious", "--scope", scope)
    backup = project.ask("backup")[scope]
    file = project.store / "memory.sqlite" if scope == "project" else machine.home / "user.sqlite"
    project.ask("stop")
    file.write_bytes(b"not a database" * 100)
    assert "is damaged" in project.refusal("backup")

    restored = project.ask("restore-backup", backup)

    assert project.contents() == ["Precious"]
    assert (restored["was_damaged"], Path(restored["kept"]).read_bytes()) == (True, b"not a database" * 100)
    assert project.query("PRAGMA journal_mode", file) == [("wal",)]


@pytest.mark.engine_process
def test_what_is_no_good_backup_is_refused_before_anything_stops(project, tmp_path):
    project.remember("Precious")
    pid, good = project.ask("status")["pid"], Path(project.ask("backup")["project"])
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(good.read_bytes()[:50_000])
    (tmp_path / "newer").write_bytes(good.read_bytes())
    project.ask("export", "--out", tmp_path / "export")
    for name, sql in (("newer", "PRAGMA user_version = 99"), ("foreign", "CREATE TABLE memories (x)")):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.execute(sql)

    for name, reason in {
        "empty": "not a pmb-lsp backup",
        "foreign": "not a pmb-lsp backup",
        "export": "use `pmb-lsp import`",
        "cut": "malformed",
        "newer": "newer pmb-lsp",
    }.items():
        assert reason in project.refusal("restore-backup", tmp_path / name)
    assert "only a person" in project.refusal("restore-backup", good, env={"CLAUDECODE": "1"})
    assert (project.ask("status")["pid"], project.contents()) == (pid, ["Precious"])


def test_a_deleted_text_leaves_the_homes_backups_and_no_other_brings_it_back(
    project, machine, agent, tmp_path
):
    lesson = agent.record(PRIVATE)
    agent.call("prepare", message=PRIVATE)
    project.remember("Keep me")
    inside, outside = (project.ask("backup", *out)["project"] for out in ([], ["--out", tmp_path / "out"]))
    assert Path(inside).name in holding(machine, "quokka")

    project.ask("delete", lesson, "--yes")

    assert holding(machine, "quokka") == []
    assert [project.ask("restore-backup", each)["left_out"] for each in (inside, outside)] == [0, 1]
    assert (project.contents(), holding(machine, "quokka")) == (["Keep me"], [])
    assert not agent.call("record_batch", items=[{"type": "fact", "content": PRIVATE}])["ok"]


@pytest.mark.engine_process
def test_an_engine_leaves_a_user_wide_store_that_a_newer_version_has_upgraded(project, machine):
    pid = project.ask("status")["pid"]
    with closing(sqlite3.connect(machine.home / "user.sqlite")) as newer:
        newer.executescript("BEGIN; CREATE TABLE later (x); PRAGMA user_version = 99; COMMIT;")

    assert "newer pmb-lsp" in project.refusal("remember", "Too late", "--scope", "user")

    eventually(lambda: is_gone(pid))
    assert project.query("SELECT * FROM memories", machine.home / "user.sqlite") == []


@pytest.mark.engine_process
def test_a_store_whose_writer_was_killed_before_its_first_page_can_be_copied(project):
    project.remember("Precious")
    file = project.store / "memory.sqlite"
    project.ask("stop")
    project.remember("Never committed")
    project.kill_engine()
    os.truncate(f"{file}-wal", 32)

    assert b"Precious" in Path(project.ask("backup")["project"]).read_bytes()
