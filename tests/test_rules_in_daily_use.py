"""A rules file where its features meet: sharing, git, typed lessons, audits and long headings."""

from pathlib import Path

from pmb_lsp.domain.text import headline
from tests.support.rules_past import LINT, POLITE, TEXT, with_a_past
from tests.support.transcripts import Worked

TITLES = (
    "# The shop that sells all kinds of everything\n\n## Guidelines for the development of its checkout\n\n"
)


def ids(project):
    return {each["content"]: each["id"] for each in project.ask("list")}


def lens_on(project, line):
    (editor := project.editor()).open("AGENTS.md")
    return dict(editor.titles("AGENTS.md"))[line]


def shared(project):
    with_a_past(project)
    project.git("add", ".")
    project.git("commit", "-qm", "Add rules")
    project.ask("import")
    project.ask("audit")
    project.ask("share", "--from", "AGENTS.md")
    return ids(project)


def test_a_shared_line_that_is_changed_and_changed_back_leaves_no_second_lesson(project):
    before = shared(project)
    project.write("AGENTS.md", TEXT.replace("make lint", "make check"))
    assert len(ids(project)) == 3

    project.write("AGENTS.md", TEXT)

    assert project.contents().count(LINT) == 1
    assert ids(project) == before


def test_a_line_that_is_edited_into_a_typed_lesson_makes_no_second_one(project):
    project.write("AGENTS.md", "- Never use float for prices\n")
    project.ask("import")
    typed = project.remember("Never use float for money")

    project.write("AGENTS.md", "- Never use float for money\n")

    assert [each["id"] for each in project.ask("list")] == [typed]


def test_a_lesson_keeps_its_counts_out_of_its_file_and_follows_it_again_once_git_undoes_that(project):
    lint = shared(project)[LINT]
    project.write("AGENTS.md", TEXT.replace(f"- {LINT}\n", ""))
    assert "kept 2 of 3 times" in project.ask("show", lint)["summary"]

    project.git("checkout", "AGENTS.md")
    project.git("clean", "-fdq", ".pmb-lsp")
    assert "kept 2 of 3 times" in lens_on(project, 2)
    project.ask("list")
    project.write("AGENTS.md", TEXT.replace(f"- {LINT}\n", ""))

    assert project.contents() == [POLITE]


def test_a_lens_says_that_an_edited_line_differs_from_its_shared_lesson(project):
    shared(project)
    project.write("AGENTS.md", TEXT.replace("polite", "polte"))

    assert lens_on(project, 3).startswith("differs from its lesson")


def test_a_long_file_crowds_out_neither_a_typed_lesson_nor_its_own_firm_rules(project):
    advice = "".join(f"- Prefer the helper number {number} for tidy widgets\n" for number in range(120))
    project.write("GEMINI.md", f"{advice}- Never log card numbers\n")
    project.ask("import")
    project.remember("Write the changelog in plain words")

    told = project.hooked().start()

    assert "did not fit" in told
    assert "Never log card numbers" in told
    assert "Write the changelog in plain words" in told


def test_an_agent_is_not_told_words_that_it_loads_under_a_harmless_heading(project):
    rules = "## Money\n\n- Never use float\n\n## {}\n\n- Use four spaces\n"
    own = "## Releases\n\n- Never deploy on Fridays.\n\n## Not allowed\n\n- Commit the lock file\n"
    project.write("GEMINI.md", f"# Shop\n\n{rules.format('Python')}")
    project.write("CLAUDE.md", f"# Storefront\n\n{rules.format('Java')}\n{own}")
    project.ask("import")
    project.remember("never deploy on Fridays")
    project.remember("Commit the lock file")

    told = project.hooked().start()

    assert "Python: Use four spaces" in told
    assert "Commit the lock file" in told
    assert "float" not in told
    assert "Fridays" not in told


def test_long_headings_leave_room_for_a_rules_own_words(project):
    with_a_past(project, text=f"{TITLES}### What to do before anything is handed in\n\n- {LINT}\n")

    assert LINT in project.printed("setup", "--yes")
    assert LINT in project.printed("audit")
    assert LINT in project.printed("list", env={"COLUMNS": "100"})


def test_the_nearest_heading_stays_however_short_the_room():
    assert headline("Shop: Never: Commit the key", 80, "Shop: Never") == "Shop: Never: Commit the key"
    assert headline("Shop: Never: Commit the key", 15, "Shop: Never") == "…Never: Commit…"


def test_setup_names_what_is_gone_even_if_no_rules_file_does(project):
    project.remember("Keep amounts in `ledgerly/monies.py`.")

    assert "Missing: ledgerly/monies.py" in project.printed("setup", "--yes")


def test_setup_and_the_lens_say_that_a_line_had_to_be_said_again(project):
    project.write("AGENTS.md", "# Rules\n\n- Never use float for money.\n")
    past = Worked(Path(project.machine.env["HOME"]), project.root, "one").prompt("Round the totals")
    past.edit("ledgerly/money.py").prompt("No, never use float for money.")

    assert "float for money.\n  You had to say it again 1 time" in project.printed("setup", "--yes")
    assert lens_on(project, 2) == "💡 said again 1× · not checked"


def test_an_exports_lessons_stay_where_their_file_never_was_and_follow_it_once_it_is(project, machine):
    project.write("AGENTS.md", TEXT)
    project.ask("import")
    project.ask("export", "--out", export := str(machine.folder / "memory.json"))
    other = machine.project("other")

    other.ask("import", export)
    other.hooked().start()
    assert ids(other) == ids(project)

    other.write("AGENTS.md", TEXT.replace("polite", "short"))
    assert ids(other)["Keep error messages short."] == ids(project)[POLITE]
    (other.root / "AGENTS.md").unlink()
    assert ids(other) == {}
