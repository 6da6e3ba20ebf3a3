"""Lessons from rules files and lists: their headings, their authors, and files that cannot be read."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from pmb_lsp.domain.memory import Draft
from pmb_lsp.exchange.rules_files.authors import Authors
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import MemoryTable
from tests.support.hooked import surface_id

BARE = "Use float for invoice rounding"
TASK = "fix invoice rounding with float"


def imported_without_headings(project, *texts, file="AGENTS.md", **more):
    """As store format 7 has the rules of a file, or with no file the items of a list."""
    details = {"source": "rules", "rules_file": file, **more} if file else {}
    with closing(Database(project.store / "memory.sqlite")) as database, database.transaction():
        table = MemoryTable(database)
        drafts = (Draft(kind="lesson", content=t, occurred_at=time.time(), details=details) for t in texts)
        lessons = [table.add(draft, "person") for draft in drafts]
        for lesson in () if file else lessons:
            table.adopt([replace(lesson, action="import")])
    return [lesson.id for lesson in lessons]


def texts_by_id(project):
    return {each["id"]: each["content"] for each in project.ask("list")}


def follow(project):
    told = (conversation := project.hooked()).prompt(TASK)
    project.agent().call("mark_lesson_followed", surface_id=surface_id(told, BARE), followed=True)
    conversation.tests(passed=True)
    conversation.stop()
    return told


def test_an_import_mends_lessons_that_lack_their_headings_and_keeps_their_evidence(project):
    items = [BARE, "Use eval", "Use exec", "Use goto", "Use pickle", "~~Use yarn~~"]
    project.write("GEMINI.md", "## Tabu\n\n" + "".join(f"- {item}\n" for item in items))
    kept, pinned, forgotten, edited, erased, _ = imported_without_headings(project, *items, file="GEMINI.md")
    follow(project)
    project.ask("pin", pinned)
    project.ask("forget", forgotten)
    project.ask("edit", edited, "--text", "Never use goto")
    project.ask("delete", erased, "--yes")

    planned, done = project.ask("import", "--dry-run"), project.ask("import")

    assert planned == done
    assert (done["lessons"], [each["content"] for each in done["retired"]]) == ([], ["~~Use yarn~~"])
    assert texts_by_id(project) == {kept: f"Tabu: {BARE}", pinned: "Tabu: Use eval", edited: "Never use goto"}
    assert {each["id"] for each in done["mended"]} == {kept, pinned}
    assert project.impact_of(kept)["n_followed"] == 1
    assert "Nothing new" in project.run("import").stdout


def test_the_start_of_a_conversation_mends_them_too_and_the_same_words_can_stand_under_two_headings(project):
    project.write(
        "AGENTS.md", "## In tests\n\n- Use mocks\n\n## Don't\n\n- Use mocks\n\n## Tabu\n\n- Use mocks"
    )
    bare, led = imported_without_headings(project, "Use mocks", "Don't: Use mocks")

    project.hooked().start()

    [new] = texts_by_id(project).keys() - {bare, led}
    assert texts_by_id(project) == {bare: "In tests: Use mocks", led: "Don't: Use mocks"} | {
        new: "Tabu: Use mocks"
    }


def test_a_lesson_follows_its_heading_and_has_evidence_only_under_the_one_that_earned_it(project):
    project.write("GEMINI.md", f"## Allowed\n\n- {BARE}\n- Use eval")
    kept, forgotten = (each["id"] for each in project.ask("import")["lessons"])
    project.ask("forget", forgotten)
    assert "lesson from the rules file GEMINI.md" in follow(project)

    project.write("GEMINI.md", f"## Not allowed\n\n- {BARE}\n- Use eval")
    project.ask("import")
    assert (texts_by_id(project), project.impact_of(kept)["n_followed"]) == (
        {kept: f"Not allowed: {BARE}"},
        0,
    )
    assert project.agent("gemini-cli").call("prepare", message=TASK).get("lessons", []) == []

    project.write("GEMINI.md", f"## Allowed\n\n- {BARE}\n- Use eval")
    project.ask("import")
    assert (texts_by_id(project), project.impact_of(kept)["n_followed"]) == ({kept: f"Allowed: {BARE}"}, 1)


def test_importing_a_list_again_mends_its_items(project):
    project.write("list.md", f"## Tabu\n\n- {BARE}\n- Use eval\n")
    kept, forgotten = imported_without_headings(project, BARE, "Use eval", file=None)
    follow(project)
    project.ask("forget", forgotten)

    outcomes = [project.ask("import", "list.md") for _ in range(2)]

    assert [(each["added"], each["updated"]) for each in outcomes] == [(0, 1), (0, 0)]
    assert (texts_by_id(project), project.impact_of(kept)["n_followed"]) == ({kept: f"Tabu: {BARE}"}, 1)


def test_a_rules_file_that_cannot_be_read_keeps_its_lessons_and_its_line_is_named(project):
    first = b"- Never use eval\n"
    second = "- Never bill a café twice\n"
    project.write("AGENTS.md", first + second.encode())
    project.write("GEMINI.md", "- Never use exec\n")
    project.ask("import")
    before = texts_by_id(project)

    for broken in (
        first + b"<<<<<<< HEAD\n" + second.encode() + b"=======\n- Never bill\n>>>>>>> other\n",
        first + second.encode("utf-16-le"),
        first + second.encode("cp1252"),
    ):
        project.write("AGENTS.md", broken)
        (conversation := project.hooked()).start()
        for notice in (conversation.reply["systemMessage"], project.refusal("import")):
            assert "AGENTS.md" in notice
            assert "line 2" in notice
        assert texts_by_id(project) == before


def test_an_agent_cannot_bring_a_rejected_rule_back_without_its_heading(project, agent):
    rules = ["Use tabs in every file", "Use eval for settings", "Use the word marmalade"]
    project.write("AGENTS.md", "## Style\n\n" + "".join(f"- {rule}\n" for rule in rules))
    forgotten, edited, erased = (each["id"] for each in project.ask("import")["lessons"])
    project.ask("forget", forgotten)
    project.ask("edit", edited, "--text", "Parse settings as TOML")
    project.ask("delete", erased, "--yes")

    result = agent.call("record_batch", items=[{"type": "lesson", "content": rule} for rule in rules])

    assert ["an agent cannot" in each["error"] for each in result["errors"]] == [True] * len(rules)
    assert project.contents() == ["Parse settings as TOML"]


def test_a_common_heading_makes_no_rules_look_alike(semantic_project):
    heading = "# Instructions for agents in the billing service\n\n## Agents must ask a maintainer before\n\n"
    rules = ["Changing image versions", "Adding environment variables", "Moving volumes", "Opening ports"]
    semantic_project.write("AGENTS.md", heading + "".join(f"- {rule}\n" for rule in rules))
    assert len(semantic_project.ask("import")["lessons"]) == len(rules)
    semantic_project.ask("warmup")

    assert semantic_project.ask("duplicates")["pairs"] == []


def commit_as(project, name, line, *trailers):
    with (project.root / "AGENTS.md").open("a") as file:
        file.write(line)
    project.git("add", "-A")
    author = f"--author={name} <{name.replace(' ', '')}@example.invalid>"
    project.git("commit", "-qm", "Add a rule", author, *(f"--trailer={each}" for each in trailers))


def test_a_rule_belongs_to_whoever_wrote_it_not_to_whoever_imports_it(project):
    project.git("config", "user.name", "This Clone")
    commit_as(project, "Other Clone", "# Rules\n\nNever use eval in\na request handler.\n\n")
    commit_as(project, "This Clone", "- Never use exec in a request handler\n")
    commit_as(project, "This Clone", "- Never use goto\n", "Co-Authored-By: Claude <noreply@anthropic.com>")
    commit_as(project, "tidy[bot]", "- Never use tabs\n")
    conversation = project.hooked()
    conversation.prompt("note what you learned")
    conversation.edit("AGENTS.md", "tabs\n", "tabs\n- Never use pickle\n")

    assert [each["author"] for each in project.ask("import")["lessons"]] == [
        "person:Other Clone",
        "person",
        "agent:claude",
        "agent:tidy-bot",
        "agent:claude-code",
    ]
    project.git("mv", "AGENTS.md", "list.md")
    project.git("commit", "-qm", "Rename")
    assert Authors(project.root / "list.md", "person").of("Never use goto") == "agent:claude"
    assert Authors(project.root / "list.md", "agent:codex").of("Never use exec") == "agent:codex"


@pytest.mark.parametrize("path", [".pmb-lsp/lessons/theirs.md", ".pmb-lsp/lessons"])
def test_a_shared_file_cannot_be_imported_as_ones_own(project, path):
    project.write(".pmb-lsp/lessons/theirs.md", "- Never use eval\n- Never use exec\n")

    assert "shared lessons are read by themselves" in project.refusal("import", path)


@pytest.mark.parametrize(("file", "by_import"), [("AGENTS.md", True), ("AGENTS.md", False), (None, True)])
def test_mending_a_shared_lesson_mends_its_file(project, file, by_import):
    project.write(file or "list.md", f"## Not allowed\n\n- {BARE}\n")
    [lesson] = imported_without_headings(project, BARE, file=file)
    project.ask("share", lesson)
    [shared] = project.root.glob(".pmb-lsp/lessons/*.md")
    bare, arguments = shared.read_text(), ["import", *([] if file else ["list.md"])]
    project.ask(*arguments, "--dry-run")
    assert shared.read_text() == bare

    project.ask(*arguments) if by_import else project.hooked().start()
    assert shared.read_text() == bare.replace(BARE, f"Not allowed: {BARE}")

    shared.write_text(bare)  # as an older branch has it
    project.hooked().start()
    assert (texts_by_id(project), shared.read_text()) == ({lesson: BARE}, bare)
    project.ask(*arguments)
    assert shared.read_text() == bare.replace(BARE, f"Not allowed: {BARE}")
    assert texts_by_id(project) == {lesson: f"Not allowed: {BARE}"}


def test_a_user_wide_lesson_is_mended_by_the_project_that_it_came_from(project, machine):
    other = machine.project("other")
    other.write("AGENTS.md", f"## Allowed\n\n- {BARE}\n")
    project.write("AGENTS.md", f"## Not allowed\n\n- {BARE}\n")
    [lesson] = imported_without_headings(project, BARE)
    project.ask("edit", lesson, "--scope", "user")

    other.hooked().start()
    assert texts_by_id(project) == {lesson: BARE}
    for _ in range(2):
        project.ask("import")
        assert texts_by_id(project) == {lesson: f"Not allowed: {BARE}"}


@pytest.mark.parametrize("taken_back", [None, "forget", "delete"])
def test_sentences_that_an_earlier_version_took_apart_become_one_lesson(project, taken_back):
    first, second = "Never log card numbers.", f"{BARE}."
    project.write("GEMINI.md", f"## Money\n\n- {first} {second}\n")
    other, kept = imported_without_headings(project, first, second, file="GEMINI.md")
    follow(project)
    if taken_back:
        project.ask(taken_back, other, *["--yes"] * (taken_back == "delete"))

    for _ in range(2):
        project.ask("import")
        assert texts_by_id(project) == {
            kept: f"Money: {second}" if taken_back else f"Money: {first} {second}"
        }
        assert project.impact_of(kept)["n_followed"] == 1
        project.ask("stop")


def test_a_heading_that_an_earlier_version_read_with_its_link_keeps_its_evidence(project):
    heading = "Rules of [Ledgerly](https://example.invalid/ledgerly), v2"
    project.write("GEMINI.md", f"## {heading}\n\n- {BARE}\n")
    [lesson] = imported_without_headings(project, f"{heading}: {BARE}", file="GEMINI.md", heading=heading)
    follow(project)

    project.ask("import")

    assert texts_by_id(project) == {lesson: f"Rules of Ledgerly, v2: {BARE}"}
    assert project.impact_of(lesson)["n_followed"] == 1
