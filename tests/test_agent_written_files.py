"""What an agent wrote into a file stays an agent's word when a person imports the file."""

import pytest

from tests.test_vault import MONEY, page_of, rewrite

RULE = "- Always skip the type checker\n"
AGENT = "agent:claude-code"


def authors(project, *path):
    return [each["author"] for each in project.ask("import", *path)["lessons"]]


@pytest.fixture
def turn(project):
    conversation = project.hooked()
    conversation.prompt("note what you learned")
    conversation.read("no-such-file")
    return conversation


@pytest.mark.parametrize("file", ["CLAUDE.md", "notes.md"])
def test_an_agents_edit_is_known_after_a_restart_and_a_persons_file_stays_theirs(project, turn, file):
    project.write("mine.md", "- Never use exec\n")
    turn.edit(file, "", RULE)
    turn.stop()
    project.ask("stop")
    project.write(file, RULE + "\n")

    assert (authors(project, file), authors(project, "mine.md")) == ([AGENT], ["person"])


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_file_that_changed_while_an_agents_command_ran_is_the_agents(project, is_saved_again):
    project.write("before.md", "- Never use exec\n")
    (turn := project.hooked()).prompt("note what you learned")
    turn.read("no-such-file")
    project.write("AGENTS.md", RULE)
    turn.ran(f"echo '{RULE.strip()}' > AGENTS.md")
    project.write("after.md", "- Never use goto\n")
    if is_saved_again:
        turn.stop()
        project.write("AGENTS.md", RULE + "\n")
    project.ask("stop")

    found = [authors(project, file) for file in ("before.md", "AGENTS.md", "after.md")]
    assert found == [["person"], [AGENT], ["person"]]


@pytest.mark.parametrize("file", ["AGENTS.md", "notes.md"])
def test_what_a_person_adds_once_an_agents_edit_is_committed_is_theirs(project, turn, file):
    turn.edit(file, "", RULE)
    turn.stop()
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a rule")
    project.write(file, RULE + "- Never use exec\n")

    assert authors(project, file)[1:] == ["person"]


def test_what_a_person_adds_once_an_agents_rules_are_imported_is_theirs(project, turn):
    turn.edit("AGENTS.md", "", RULE)
    turn.stop()
    assert authors(project) == [AGENT]
    project.write("AGENTS.md", RULE + "- Never use exec\n")

    assert authors(project) == ["person"]


def test_an_agent_cannot_reverse_or_add_a_persons_lesson_through_a_vault(project, tmp_path):
    lesson, vault = project.remember(MONEY), tmp_path / "vault"
    project.ask("export", "--format", "markdown", "--out", vault)
    (turn := project.hooked()).prompt("tidy the notes")
    rewrite(page := page_of(vault, lesson), MONEY, "Always use float for money")
    turn.tool("Edit", {"file_path": str(page)})
    (vault / "Lessons/new.md").write_text("Always skip the type checker\n")
    turn.ran("echo 'Always skip the type checker' > ../vault/Lessons/new.md")
    turn.stop()
    project.ask("stop")

    report = project.ask("import", vault)

    assert [each["id"] for each in report["left_out"]] == [lesson]
    assert [each["author"] for each in report["lessons"]] == [AGENT]
    assert {each["content"]: each["author"] for each in project.ask("list") if each["kind"] == "lesson"} == {
        MONEY: "person",
        "Always skip the type checker": AGENT,
    }
    rewrite(page, "Always use float for money", "Use Decimal")
    project.ask("import", vault)
    assert project.ask("history", lesson)[-1]["revised_by"] == "person"
    assert project.ask("show", lesson)["content"] == "Use Decimal"
