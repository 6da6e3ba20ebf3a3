"""Keeps a store and an export of the present format: `python -m tests.support.formats`, before a release."""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.database import FORMAT, MIGRATIONS, write_copy
from tests.support.hooked import surface_id
from tests.support.machine import REPOSITORY, Machine

FORMATS = REPOSITORY / "tests" / "formats"
CENTS = "ledgerly/money.py::to_cents"
DELETED = "The launch word is marmalade"
_ELSEWHERE = "/projects"


def create_released_store(path):
    """An empty store of the first release's format, and a connection to it."""
    connection = sqlite3.connect(path)
    connection.executescript(f"{MIGRATIONS[7].read_text()} PRAGMA user_version = 7;")
    return connection


def answers(project):
    """What the commands say, which a later version may add to."""
    listed = project.ask("list")
    for each in filter(lambda memory: memory["summary"], listed):  # "today" will not stay true
        each["summary"] = each["summary"].partition(" · last ")[0]
    [lesson] = (each["id"] for each in listed if each["pinned"])
    return {
        "list": listed,
        "forgotten": project.ask("list", "--forgotten"),
        "history": project.ask("history", lesson),
        "impact": [
            {name: row[name] for name in ("lesson_ulid", "n", "success_rate", "n_followed", "n_ignored")}
            for row in project.ask("impact", "--window-days", "999999")["lessons"]
            if row["times_shown"]
        ],
    }


def _fill(project):
    agent = project.agent("claude-code")
    lesson = project.ask("remember", "Never use floats", "--at", CENTS, "--rule", "float($X)")["id"]
    project.ask("edit", lesson, "--text", "Never use float for money", "--why", "clearer")
    project.ask("pin", lesson)
    port = {"type": "keyed_fact", "subject": "db", "attribute": "port"}
    items = [
        {"type": "fact_tree", "main": "The outage", "subfacts": ["Fonts were missing"]},
        {"type": "goal", "title": "Ship 多通貨 invoices 💡", "due_at": "2027-02-01"},
        {"type": "plan", "title": "Split the ledger", "status": "blocked"},
        {"type": "milestone", "chain_name": "launch", "title": "First invoice sent"},
        port | {"value": 1, "timestamp": "2026-01-01"},
        port | {"value": 2},
        {"type": "preference", "content": "Small pull requests", "scope": "user"},
        {"type": "decision", "content": "Amounts are integer cents", "anchor": "ledgerly/money.py"},
        {"type": "failure", "content": "Mocking the clock hid a bug", "anchor": "tests/*.py"},
        {"type": "summary", "content": "Reviewed the rounding", "project": "billing"},
        *(
            {"type": "lesson", "content": text}
            for text in ("Run tests serially", "Run the tests one by one", "Forget me", "Move me", DELETED)
        ),
    ]
    *_, survivor, twin, forgotten, moved, deleted = agent.call("record_batch", items=items)["ids"]
    project.ask("forget", forgotten)
    project.ask("edit", moved, "--scope", "user")
    project.ask("delete", deleted, "--yes")
    with project.channel() as channel:
        channel.call("pairs.merge", {"memory_id": twin, "into": survivor})
    project.ask("share", survivor)
    agent.call("propose", ulid=lesson, why="too strict")
    project.ask("remember", "Lint first", "--run", "make lint", "--before", "git commit", "--enforce")
    talk = project.hooked()
    agent.call("mark_lesson_followed", surface_id=surface_id(talk.prompt("is float fine for money?")))
    talk.tests(passed=False)
    talk.edit(
        "ledgerly/money.py", "def to_cents", "def rate(text):\n    return float(text)\n\n\ndef to_cents"
    )
    talk.edit("ledgerly/money.py", "    return int(", "    float(amount)\n    return int(")
    talk.tests(passed=True)
    talk.ran("git commit -am rates")
    talk.stop()
    project.ask("trial", "start", "--all")
    project.hooked().whole_turn("should I run tests serially?", passed=False)
    said = {
        "type": "user",
        "uuid": "u",
        "sessionId": "s",
        "cwd": str(project.root),
        "timestamp": "2026-01-01T00:00:00Z",
    }
    project.write(
        "talk.jsonl",
        json.dumps(said | {"message": {"role": "user", "content": "Why do refunds round down?"}}) + "\n",
    )
    project.ask("import", "talk.jsonl")
    agent.close()


def _copy_without_paths(source, target, folder):
    with closing(sqlite3.connect(source)) as database:
        columns = (
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.type = 'TEXT'"
        )
        for table, column in database.execute(columns).fetchall():
            sql = f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            database.execute(sql, [str(folder), _ELSEWHERE])
        database.commit()
        write_copy(database, target)
    assert str(folder).encode() not in target.read_bytes()


def main():
    kept = FORMATS / str(FORMAT)
    if kept.exists():
        sys.exit(f"{kept} exists, and is never made again once it has been released.")
    with tempfile.TemporaryDirectory() as folder, closing(Machine(Path(folder))) as machine:
        project = machine.project()
        _fill(project)
        said, store = answers(project), project.store
        project.ask("stop")
        kept.mkdir(parents=True)
        for database in (store / "memory.sqlite", machine.home / "user.sqlite"):
            _copy_without_paths(database, kept / database.name, machine.folder)
        shutil.copytree(project.root / FOLDER, kept / "lessons")
        project.ask("export", "--out", kept / "export.json")
    (kept / "answers.json").write_text(json.dumps(said, indent=1) + "\n")


if __name__ == "__main__":
    main()
