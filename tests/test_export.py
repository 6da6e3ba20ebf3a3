"""Moving out and in again with the JSON export, or with a store's folder."""

import json
import shutil

from tests.support.hooked import surface_id

MONEY = "Never use float for money"
CENTS = "ledgerly/money.py::to_cents"
AGENT_SHELL = {"CLAUDECODE": "1"}
KEY = "sk-ant-" + "api03-" + "Qx7" * 12


def exported(project):
    finished = project.run("export")
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def saved(project, name="memory.json"):
    return project.ask("export", "--out", str(project.machine.folder / name))["path"]


def tally(report):
    return [report[name] for name in ("added", "updated", "unchanged")]


def files_holding(folder, text):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_everything_survives_a_move_to_another_home_and_path(project, agent, elsewhere):
    lesson = project.ask("remember", "Never use floats", "--at", CENTS, "--rule", "float($X)")["id"]
    project.ask("edit", lesson, "--text", MONEY, "--why", "clearer")
    items = [
        {"type": "fact_tree", "main": "The outage", "subfacts": ["Fonts were missing"]},
        {"type": "goal", "title": "Ship 多通貨 invoices", "due_at": "2027-02-01"},
        {"type": "keyed_fact", "subject": "db", "attribute": "port", "value": 1, "timestamp": "2026-01-01"},
        {"type": "keyed_fact", "subject": "db", "attribute": "port", "value": 2},
        {"type": "preference", "content": "Small pull requests", "scope": "user"},
        *({"type": "lesson", "content": text} for text in ("Forget me", "The launch word is marmalade")),
    ]
    *_, forgotten, deleted = agent.call("record_batch", items=items)["ids"]
    project.ask("forget", forgotten)
    project.remember("Forget me")
    project.ask("delete", deleted, "--yes")
    agent.call("propose", ulid=lesson, why="too strict")
    claude = project.hooked()
    told = claude.prompt("is float fine for money?")
    agent.call("mark_lesson_followed", surface_id=surface_id(told, "float"))
    claude.edit("ledgerly/money.py", "def to_cents", "def in_cents")
    claude.tests(passed=True)
    claude.stop()
    project.ask("trial", "start", "--all")
    project.hooked().whole_turn("is float fine for money?", passed=False)
    project.ask("trial", "stop", "--all")
    project.git("commit", "-qam", "Rename")
    elsewhere.git("pull", "-q")
    listed, file = project.ask("list"), saved(project)

    assert tally(elsewhere.ask("import", file, "--dry-run")) == [10, 0, 0]
    assert exported(elsewhere)["memories"] == exported(elsewhere)["conversations"] == []
    assert tally(elsewhere.ask("import", file)) == [10, 0, 0]

    assert elsewhere.ask("list") == listed
    assert "in_cents" in elsewhere.ask("show", lesson)["anchor"]
    assert project.impact_of(lesson)["times_followed"] == 1
    for question in (["impact"], ["history", lesson], ["show", lesson], ["review"]):
        assert elsewhere.ask(*question) == project.ask(*question)
    there, here = exported(elsewhere), exported(project)
    assert len(there["deletion_keys"]) == 2  # its own, and the one that came with the deletion
    for each in (there, here):
        del each["deletion_keys"]
        for memory in each["memories"]:
            memory["trail"] = [sighting["name"] for sighting in memory["trail"]]
    assert there == here
    assert all(here[name] for name in ("deleted", "proposals", "conversations", "trials"))

    for each in (elsewhere, project):
        again = each.ask("import", file)
        assert (tally(again), again["evidence"], again["left_out"]) == ([0, 0, 10], 0, [])
    assert elsewhere.ask("impact") == project.ask("impact")
    assert "person" in elsewhere.refusal("remember", "The launch word is marmalade", env=AGENT_SHELL)


def test_a_teammates_export_comes_in_under_their_name_without_their_own_notes_or_trial(project, elsewhere):
    project.git("config", "user.name", "First Clone")
    elsewhere.git("config", "user.name", "Second Clone")
    lesson = project.remember(MONEY)
    private = project.ask("remember", "I am looking for another job", "--scope", "user")["id"]
    project.ask("trial", "start", lesson)
    project.ask("trial", "start", private)
    file = saved(project)

    report = elsewhere.ask("import", file)

    [memory], [trial] = (exported(elsewhere)[name] for name in ("memories", "trials"))
    assert memory["author"] == memory["revised_by"] == "person:team:First Clone"
    assert [each["id"] for each in report["left_out"]] == [private]
    assert files_holding(elsewhere.machine.home, "another job") == []
    assert trial["stopped_at"] is not None

    elsewhere.git("config", "user.name", "First Clone")
    elsewhere.ask("import", file)
    assert elsewhere.ask("show", private)["author"] == "person"
    assert all(each["stopped_at"] for each in exported(elsewhere)["trials"])


def test_a_teammates_vault_comes_in_under_their_name_without_their_own_notes(project, elsewhere, tmp_path):
    project.git("config", "user.name", "First Clone")
    lesson = project.remember(MONEY)
    project.ask("remember", "I am looking for another job", "--scope", "user")
    vault = tmp_path / "vault"
    project.ask("export", "--format", "markdown", "--out", str(vault))

    elsewhere.ask("import", str(vault))
    [page] = vault.glob("Lessons/*float*")
    page.write_text(page.read_text().replace(MONEY, "Use Decimal"))
    elsewhere.ask("import", str(page))

    assert elsewhere.contents() == ["Use Decimal"]
    assert [each["revised_by"] for each in elsewhere.ask("history", lesson)] == [
        "person:team:First Clone"
    ] * 2


def test_two_stores_merge_and_what_a_person_did_here_stands(project, agent, elsewhere):
    texts = ["Edited on both", "Edited there", "Moved there", "The launch word is marmalade", "Dropped here"]
    both, there, moved, deleted, dropped = map(agent.record, texts)
    agent.call("record_keyed_fact", subject="db", attribute="port", value="1")
    elsewhere.ask("import", saved(project))
    elsewhere.ask("edit", both, "--text", "Edited on the laptop")
    elsewhere.ask("delete", deleted, "--yes")
    elsewhere.ask("forget", dropped)
    elsewhere.ask("forget", elsewhere.remember("Wrong on both machines"))
    twin = elsewhere.remember(MONEY)
    elsewhere.hooked().whole_turn("is float fine for money?", passed=False)
    project.ask("edit", both, "--text", "Edited on the desktop")
    project.ask("edit", there, "--text", "Reworded there")
    project.ask("edit", moved, "--scope", "user")
    project.ask("pin", dropped)
    agent.record("Wrong on both machines")
    agent.record(MONEY)
    agent.call("record_keyed_fact", subject="db", attribute="port", value="2")
    claude = project.hooked()
    claude.prompt("is float fine for money?")
    claude.ran("pytest", "The launch word is marmalade\n1 passed in 0.01s")
    claude.stop()
    file = saved(project)

    report = elsewhere.ask("import", file)

    listed = {memory["content"]: memory for memory in elsewhere.ask("list")}
    assert listed.keys() == {"Edited on the laptop", "Reworded there", "Moved there", MONEY, "db port: 2"}
    assert listed["Moved there"]["scope"] == "user"
    assert {each["id"] for each in report["left_out"]} > {both, deleted, dropped}
    assert (elsewhere.impact_of(twin)["n"], elsewhere.impact_of(twin)["success_rate"]) == (2, 0.5)
    assert files_holding(elsewhere.machine.home, "marmalade") == []
    before = exported(elsewhere)
    assert tally(elsewhere.ask("import", file))[:2] == [0, 0]
    assert exported(elsewhere) == before


def test_a_broken_newer_or_forged_export_changes_nothing(project, elsewhere):
    project.remember(MONEY, CENTS)
    project.remember("Keep the tests serial")
    document, file = exported(project), elsewhere.root / "memory.json"
    text = json.dumps(document, indent=1)

    def changed(**fields):
        return json.dumps(
            document | {"memories": [document["memories"][0], document["memories"][1] | fields]}
        )

    for broken, cause in [
        (text[:-200], "cut short at line"),
        (json.dumps(document | {"version": 2}), "from a newer pmb-lsp"),
        (changed(pinned="perhaps"), "at memories[1].pinned"),
        (changed(kind="goal"), "the details of a goal need"),
        (changed(anchor=document["memories"][0]["anchor"] | {"path": "../x"}), "inside the repository"),
        (f"<<<<<<< HEAD\n{text}\n=======\n>>>>>>> theirs\n", "memory.json: it has git's conflict markers"),
    ]:
        file.write_text(broken)
        assert cause in elsewhere.refusal("import", file)
    file.write_text(text)
    assert "an agent cannot import it" in elsewhere.refusal("import", file, env=AGENT_SHELL)
    assert elsewhere.contents() == []

    file.write_text(f"My backup\n\n{changed(content=f'Log in with {KEY}')}\n", "utf-16", newline="\r\n")
    assert KEY not in elsewhere.run("import", file).stdout
    assert elsewhere.contents() == ["Log in with [REDACTED:anthropic-key]", MONEY]
    assert files_holding(elsewhere.machine.home, KEY) == []


def test_merged_and_shared_lessons_stay_so(project, elsewhere):
    kept, merged = project.remember(MONEY), project.remember("Money is never a float")
    project.ask("duplicates", "--merge", merged, kept)
    project.ask("share", kept)
    project.git("add", ".")
    project.git("commit", "-qm", "Share")

    elsewhere.ask("import", saved(project))
    elsewhere.git("pull", "-q")

    assert [each["id"] for each in elsewhere.ask("list")] == [kept]
    assert exported(elsewhere)["shares"] == exported(project)["shares"] != []
    assert elsewhere.ask("duplicates", "--merged") == project.ask("duplicates", "--merged")
    elsewhere.ask("undo", merged)
    assert len(elsewhere.contents()) == 2


def test_a_copied_store_opens_on_another_machine(project, elsewhere, tmp_path):
    lesson = project.remember(MONEY, CENTS)
    project.ask("remember", "Small pull requests", "--scope", "user")
    # Copied while its engine runs: the newest writes are only in the log, and its address is in the folder.
    copy = shutil.copytree(
        project.machine.home, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock", "*-shm")
    )
    store = copy / "stores" / project.store.name
    before = {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()}

    assert tally(elsewhere.ask("import", store)) == [1, 0, 0]
    assert tally(elsewhere.ask("import", copy)) == [1, 0, 1]
    assert {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()} == before

    project.ask("stop")
    elsewhere.ask("stop")
    shutil.rmtree(project.root)
    shutil.rmtree(elsewhere.machine.home / "stores")
    placed = shutil.copytree(store, elsewhere.machine.home / "stores" / store.name)
    assert f"pmb-lsp import {placed}" in elsewhere.run("list").stderr
    elsewhere.ask("import", placed)
    shown = elsewhere.ask("show", lesson)
    assert (shown["content"], shown["anchor"], shown["stale"]) == (MONEY, CENTS, None)


def test_an_export_that_names_no_maker_says_which_user_wide_memories_became_ones_own(project, elsewhere):
    project.remember(MONEY)
    private = project.ask("remember", "I am looking for another job", "--scope", "user")["id"]
    document = exported(project)
    del document["made_by"]
    elsewhere.write("old.json", json.dumps(document))

    assert elsewhere.ask("import", "old.json", "--dry-run")["taken_as_own"] == [private]
    said = elsewhere.run("import", "old.json").stdout

    assert "does not say who made it" in said
    assert "1 user-wide memory" in said
    assert f"pmb-lsp forget {private}" in said
    assert "who made it" not in elsewhere.run("import", "old.json").stdout
