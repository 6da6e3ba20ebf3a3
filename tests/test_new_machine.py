"""Shared lessons keep their identity when an export meets a clone that has their files."""

import json
import re
from contextlib import closing

import pytest

from pmb_lsp.exchange.shared_files import FOLDER
from tests.support.in_process import InProcessMachine
from tests.support.machine import Project
from tests.support.team import commit, reasons, rewrite, share, worktree_of, write_lesson

DOWN, UP = "Round invoice totals down", "Round invoice totals up"
REFUNDS, TAXES, DATES = "Refunds need a reason", "Taxes go on each line", "Store dates in UTC"
CENTS = "ledgerly/money.py::to_cents"

with_and_without_ids = pytest.mark.parametrize("has_ids", [True, False], ids=["ids", "no-ids"])


@pytest.fixture
def new_machine(tmp_path, project):
    """Clones the project as it is then, on a machine with an empty home."""

    def clone():
        project.git("clone", "-q", ".", str(machine.folder / "clone"))
        return Project(machine, machine.folder / "clone")

    with closing(InProcessMachine(tmp_path / "laptop")) as machine:
        yield clone


def shared(project, text, *options, has_ids=True):
    lesson, file = share(project, text, *options)
    if not has_ids:
        rewrite(project, file, f"id: {lesson}\n", "")
    return lesson, file


def exported(project, *, has_ids=True, **changes):
    """Without ids, it is also without all else that the released version did not write."""
    text = project.printed("export")
    if not has_ids:
        text = re.sub(r'"(file_version|file_seen|removal_seen)": "\w*"', '"other": ""', text)
    export = json.loads(text) | changes
    if not has_ids:
        export["shares"] = [
            {"name": each["name"], "memory_id": each["memory_id"]} for each in export["shares"]
        ]
    (file := project.machine.folder / "memory.json").write_text(json.dumps(export))
    return file


def lessons(project):
    listed = project.ask("list")
    assert len({each["content"] for each in listed}) == len(listed)
    return {each["content"]: (each["id"], each["author"], each["pinned"]) for each in listed}


def import_twice(project, file):
    report = project.ask("import", file)
    before = (reasons(project), project.printed("export"))
    again = project.ask("import", file)
    assert (again["added"], again["updated"], again["left_out"]) == (0, 0, report["left_out"])
    assert (reasons(project), project.printed("export")) == before
    return report


def tell(project, about="how do I round invoice totals?"):
    assert "Round" in project.hooked().whole_turn(about, passed=True)


def id_of(project, text):
    return lessons(project)[text][0]


@with_and_without_ids
@pytest.mark.parametrize("files_come", ["before", "after"])
def test_my_export_gives_the_same_memory(project, new_machine, has_ids, files_come):
    laptop = new_machine() if files_come == "after" else None
    mine, _ = shared(project, DOWN, "--at", CENTS, "--rule", "float($X)", has_ids=has_ids)
    write_lesson(project, "refunds.md", REFUNDS, author="Teammate")
    write_lesson(project, "taxes.md", TAXES, author="Teammate")
    commit(project)
    project.ask("confirm", id_of(project, REFUNDS))
    project.ask("pin", mine), project.ask("pin", id_of(project, REFUNDS))
    project.ask("forget", id_of(project, TAXES))
    tell(project)
    laptop = laptop or new_machine()

    assert import_twice(laptop, exported(project, has_ids=has_ids))["left_out"] == []
    laptop.git("pull", "-q")

    assert lessons(laptop) == lessons(project)
    assert (reasons(laptop), laptop.git("status", "-s")) == ({}, "")
    assert laptop.impact_of(mine)["n"] == project.impact_of(mine)["n"] == 1
    if has_ids and files_come == "before":
        assert laptop.ask("history", mine) == project.ask("history", mine)


@with_and_without_ids
@pytest.mark.parametrize("files_come", ["before", "after"])
def test_what_changed_since_the_export_is_in_review(project, new_machine, has_ids, files_come):
    laptop = new_machine() if files_come == "after" else None
    (mine, file), (renamed, old_name), (_, removed) = (
        shared(project, text, has_ids=has_ids) for text in (DOWN, REFUNDS, TAXES)
    )
    project.ask("pin", mine)
    commit(project)
    tell(project)
    export = exported(project, has_ids=has_ids)
    rewrite(project, file, DOWN, UP)
    project.git("mv", old_name, f"{FOLDER}/renamed.md")
    project.git("rm", "-q", removed)
    write_lesson(project, "dates.md", DATES)
    made = commit(project)
    laptop = laptop or new_machine()

    import_twice(laptop, export)
    laptop.git("pull", "-q")

    here, rows = lessons(laptop), reasons(laptop)
    assert (here.pop(UP), here.pop(REFUNDS), [*here]) == (
        (mine, "person", True),
        (renamed, "person", False),
        [DATES],
    )
    assert rows.keys() == {UP, TAXES, *[DATES] * (files_come == "after")}  # else it came with the clone
    assert f"it read “{DOWN}”" in rows[UP]
    assert f"removed by Test in {made}" in rows[TAXES]
    laptop.git("revert", "--no-edit", "HEAD")
    assert laptop.impact_of(mine)["n"] == 1


def test_rows_stay_as_i_left_them_and_a_revert_since_is_news(project, new_machine):
    (mine, file), (gone, removed) = shared(project, DOWN), shared(project, TAXES)
    commit(project)
    rewrite(project, file, DOWN, UP)
    project.git("rm", "-q", removed)
    write_lesson(project, "dates.md", DATES)
    commit(project)
    project.ask("confirm", mine), project.ask("confirm", gone)
    export = exported(project)
    rewrite(project, file, UP, DOWN)
    commit(project)
    laptop = new_machine()

    import_twice(laptop, export)

    assert lessons(laptop) == lessons(project)
    assert reasons(laptop) == reasons(project)
    assert reasons(laptop).keys() == {DOWN, DATES}


@with_and_without_ids
def test_what_i_did_here_before_the_import_stays(project, new_machine, has_ids):
    (mine, _), (edited, _), (reworded, file) = (
        shared(project, text, has_ids=has_ids) for text in (DOWN, REFUNDS, TAXES)
    )
    project.ask("pin", edited)
    commit(project)
    tell(project)
    export, laptop = exported(project, has_ids=has_ids), new_machine()
    laptop.ask("pin", id_of(laptop, DOWN))
    laptop.ask("edit", id_of(laptop, REFUNDS), "--text", "Refunds need two reasons")
    tell(laptop)
    rewrite(project, file, TAXES, DATES)
    commit(project)
    laptop.git("pull", "-q")
    laptop.ask("confirm", id_of(laptop, DATES))
    other = worktree_of(laptop, "other", "HEAD~1")
    other.contents()

    assert laptop.ask("import", export, "--dry-run")["updated"] == 3
    assert import_twice(laptop, export)["left_out"] == []

    assert lessons(laptop) == {
        DOWN: (mine, "person", True),
        "Refunds need two reasons": (edited, "person", True),
        DATES: (reworded, "person", False),
    }
    assert (id_of(other, REFUNDS), id_of(other, TAXES)) == (edited, reworded)
    assert (laptop.impact_of(mine)["n"], reasons(laptop), reasons(other)) == (2, {}, {})
    laptop.ask("stop")
    assert id_of(laptop, DOWN) == mine


@with_and_without_ids
def test_two_machines_of_mine_exchange_later_pins(project, new_machine, has_ids):
    (mine, _), (other, _) = (shared(project, text, has_ids=has_ids) for text in (DOWN, REFUNDS))
    commit(project)
    laptop = new_machine()
    laptop.ask("pin", id_of(laptop, DOWN))

    import_twice(project, exported(laptop))
    import_twice(laptop, exported(project))
    project.ask("pin", other)
    import_twice(laptop, exported(project))

    assert (
        lessons(laptop)
        == lessons(project)
        == {DOWN: (mine, "person", True), REFUNDS: (other, "person", True)}
    )


@with_and_without_ids
def test_a_lesson_that_i_shared_after_the_export_is_mine_too(project, new_machine, has_ids):
    mine = project.remember(DOWN)
    export, file = exported(project), project.ask("share", mine)["file"]
    if not has_ids:
        rewrite(project, file, f"id: {mine}\n", "")
    commit(project)
    laptop = new_machine()

    import_twice(laptop, export)
    rewrite(laptop, file, DOWN, UP)

    assert lessons(laptop) == {UP: (mine, "person", False)}


def test_a_file_gets_no_hold_on_a_private_lesson_by_its_id_or_text(project, agent, new_machine):
    by_id, by_text = project.remember(DOWN), project.remember(REFUNDS)
    project.ask("pin", by_id)
    write_lesson(project, "claim.md", UP, id=by_id)
    write_lesson(project, "same.md", REFUNDS)
    [fact] = agent.call("record_batch", items=[{"type": "fact", "content": DATES}])["ids"]
    write_lesson(project, "fact.md", "Store dates as text", id=fact)
    export = exported(project, shares=[{"name": "claim.md", "file_id": by_id, "memory_id": by_id}])
    commit(project)
    laptop = new_machine()

    laptop.ask("import", export)
    assert lessons(laptop)[REFUNDS] == (by_text, "person", False)
    rewrite(laptop, f"{FOLDER}/same.md", REFUNDS, TAXES)

    here = lessons(laptop)
    assert (here[DOWN], here[REFUNDS]) == ((by_id, "person", True), (by_text, "person", False))
    assert here[DATES][0] == fact != here["Store dates as text"][0]
    assert here[UP][1:] == here[TAXES][1:] == ("person:team:unnamed", False)


def test_a_teammates_export_changes_no_shared_lesson_and_shares_none_of_mine(project, new_machine):
    private, (ours, file) = project.remember(REFUNDS), shared(project, DOWN)
    commit(project)
    teammate = new_machine()
    teammate.git("config", "user.name", "Teammate")
    teammate.ask("import", exported(project))
    teammate.ask("pin", ours)
    teammate.ask("edit", ours, "--text", UP)
    rewrite(teammate, teammate.ask("share", private)["file"], REFUNDS, TAXES)
    commit(teammate)
    export = json.loads(teammate.printed("export"))
    for record in (each for each in export["memories"] if each["id"] == private):
        record |= record["earlier"].pop()  # as it was before its file changed

    import_twice(project, exported(teammate, memories=export["memories"]))
    assert lessons(project) == {REFUNDS: (private, "person", False), DOWN: (ours, "person", False)}
    project.git("pull", "-q", str(teammate.root))

    assert (lessons(project)[REFUNDS][0], lessons(project)[UP]) == (private, (ours, "person", False))
    assert reasons(project).keys() == {UP, TAXES}
    assert file in reasons(project)[UP]


def test_an_unsigned_export_is_a_teammates_if_they_signed_its_files(project, new_machine):
    project.git("config", "user.name", "Teammate")
    lesson, _ = shared(project, DOWN, has_ids=False)
    project.ask("pin", lesson)
    commit(project)
    export, laptop = exported(project, has_ids=False, made_by=""), new_machine()
    laptop.git("config", "user.name", "Someone Else")
    before = lessons(laptop)

    assert "changes no shared lesson" in laptop.run("import", export).stderr
    assert lessons(laptop) == before

    laptop.git("config", "user.name", "Teammate")
    laptop.ask("import", export)
    assert lessons(laptop) == lessons(project)


def test_a_teammates_exported_lesson_follows_its_file_when_that_comes(project, new_machine):
    teammate = new_machine()
    teammate.git("config", "user.name", "Teammate")
    lesson, file = shared(teammate, DOWN)
    commit(teammate)
    project.ask("import", exported(teammate))
    project.git("pull", "-q", str(teammate.root))
    assert lessons(project) == {DOWN: (lesson, "person:team:Teammate", False)}

    project.git("rm", "-q", file)
    commit(project)

    assert project.contents() == []


@pytest.mark.parametrize("form", ["json", "markdown"])
def test_a_waiting_anchor_never_widens(project, new_machine, form):
    write_lesson(project, "soon.md", DOWN, anchor="soon.py::total", rule="float($X)")
    commit(project)
    project.contents()
    out = project.ask("export", "--format", form, "--out", project.machine.folder / "out")["path"]
    laptop = new_machine()
    laptop.git("checkout", "-q", "HEAD~1")

    laptop.ask("import", out)

    for step in ("HEAD", "-"):
        laptop.git("checkout", "-q", step)
        assert {each["anchor"] for each in laptop.ask("list")} <= {"soon.py::total"}
        assert DOWN not in laptop.hooked().prompt("how do I round invoice totals?")
    laptop.write("soon.py", "def total():\n    return 1\n")
    assert [each["anchor"] for each in laptop.ask("list")] == ["soon.py::total"]
    assert DOWN in laptop.hooked().prompt("how do I round invoice totals in soon.py?")


def test_an_imported_store_gives_the_same_memory(project, new_machine):
    lesson, _ = shared(project, DOWN)
    project.ask("pin", lesson)
    commit(project)
    store, laptop = project.store, new_machine()

    import_twice(laptop, store)

    assert lessons(laptop) == lessons(project)


def test_a_vault_takes_a_shared_lessons_pin_and_leaves_its_text_to_its_file(project):
    lesson, file = shared(project, DOWN)
    commit(project)
    worktree_of(project, "other").ask("edit", lesson, "--text", REFUNDS)
    project.ask("pin", lesson)
    project.ask("export", "--format", "markdown")
    [page] = (each.relative_to(project.root) for each in project.root.glob(".agent-memory/Lessons/*"))
    assert file in (project.root / page).read_text()

    rewrite(project, page, "pinned: true", "pinned: false")
    project.ask("export", "--format", "markdown")
    assert project.ask("import", ".agent-memory")["updated"] == 1
    assert lessons(project) == {DOWN: (lesson, "person", False)}

    rewrite(project, page, f"\n{DOWN}", f"\n{UP}")
    [left_out] = project.ask("import", ".agent-memory")["left_out"]
    project.ask("export", "--format", "markdown")
    assert "its file is the truth" in left_out["why"]
    assert (project.contents(), UP in (project.root / page).read_text()) == ([DOWN], True)


def test_a_vault_brings_back_no_earlier_text_of_a_file_without_an_id(project, new_machine):
    _, file = shared(project, DOWN, has_ids=False)
    vault = project.ask("export", "--format", "markdown")["path"]
    rewrite(project, file, DOWN, UP)
    commit(project)
    laptop = new_machine()

    laptop.ask("import", vault)

    assert laptop.contents() == [UP]
