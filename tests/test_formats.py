"""Every version opens the stores and exports that earlier ones left in tests/formats/."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.database import FORMAT, MIGRATIONS
from tests.support.formats import DELETED, FORMATS, answers

each_format = pytest.mark.parametrize("kept", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)


def read(file):
    return json.loads(file.read_bytes())


def known_part(now, then):
    """`now` without the keys that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def schema(connection):
    """Each table, index and trigger as the tokens of its SQL, without comments."""
    rows = connection.execute("SELECT name, coalesce(sql, '') FROM sqlite_schema")
    return {name: re.findall(r"\w+|\S", re.sub(r"--.*", "", sql)) for name, sql in rows}


def test_the_present_format_is_kept():
    assert (FORMATS / str(FORMAT)).is_dir(), "run `python -m tests.support.formats`"


@each_format
def test_the_migrations_still_make_the_schema_of_each_kept_store(kept):
    with closing(sqlite3.connect(":memory:")) as made:
        for number in range(min(MIGRATIONS), int(kept.name) + 1):
            made.executescript(MIGRATIONS[number].read_text())
        with closing(sqlite3.connect(f"{(kept / 'memory.sqlite').as_uri()}?immutable=1", uri=True)) as stored:
            assert schema(made) == schema(stored)


@each_format
@pytest.mark.parametrize("way", ["store", "export"])
def test_it_opens_whole(project, machine, kept, way):
    export, said = read(kept / "export.json"), read(kept / "answers.json")
    store = project.store
    project.ask("stop")
    if (kept / "lessons").exists():
        shutil.copytree(kept / "lessons", project.root / FOLDER)
    if way == "store":
        shutil.copyfile(kept / "memory.sqlite", store / "memory.sqlite")
        shutil.copyfile(kept / "user.sqlite", machine.home / "user.sqlite")
    else:
        assert project.ask("import", kept / "export.json")["left_out"] == []
        del export["deletion_keys"]  # the new store has one of its own as well
        for trial in export["trials"]:
            del trial["stopped_at"]  # an imported trial arrives stopped
        for lesson in said["list"]:
            lesson["enforced"] = False  # and no import enforces a rule
    del export["version"]
    for section, key in (("memories", "trail"), ("shares", "digests")):  # these follow the checkout
        for record in export[section]:
            record.pop(key, None)

    assert known_part(json.loads(project.run("export").stdout), export) == export
    assert known_part(answers(project), said) == said
    assert "refunds round down" in project.run("search-history", "refunds").stdout
    assert "person" in project.refusal("remember", DELETED, env={"CLAUDECODE": "1"})
