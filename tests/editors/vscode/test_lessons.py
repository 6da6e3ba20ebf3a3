"""Seeing and correcting lessons."""

import re

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE, IN_SHARED_WORDS, LESSON
from tests.support.machine import eventually

pytestmark = [pytest.mark.editors, pytest.mark.timeout(900)]

TO_CENTS = f"{FILE}::to_cents"
HOSTILE = (
    "money [a](command:pmb.restart) $(bug) <img src=x> ![b](http://127.0.0.1/b.png)\n"
    '```\n[c](command:pmb.forget) <a href="command:pmb.forget">d</a>'
)


def test_the_story_in_vscode(project, open_window):
    window = open_window().ready()
    agent = project.sdk_agent("demo-agent")

    agent.record(LESSON, anchor=TO_CENTS)
    expect(window.lenses).to_have_text([f"💡 {LESSON} · not shown yet"])
    expect(window.line_below(window.lenses)).to_contain_text("def to_cents")

    [given] = agent.call("prepare", message=IN_SHARED_WORDS)["lessons"]
    agent.call("mark_lesson_followed", surface_id=given["surface_id"])
    project.write(FILE, (project.root / FILE).read_text().replace("float(amount)", "Decimal(amount)"))
    window.open_terminal()
    window.type_line("pytest -q")
    assert eventually(lambda: project.query("SELECT source, result FROM outcomes")) == [("editor", "pass")]
    agent.close()
    expect(window.lenses).to_contain_text(["followed 1/1 · insufficient"])
    hover = window.hover("to_cents")
    expect(hover).to_contain_text(LESSON)
    expect(hover).to_contain_text("checks passed in 1 of 1 conversation")

    hover.get_by_text("Edit", exact=True).click()
    window.answer("Edit the lesson", "Parse money with Decimal")
    expect(window.lenses).to_contain_text(["Parse money with Decimal"])
    window.lenses.click()
    window.choose("Forget")
    expect(window.lenses).to_have_count(0)
    assert "Parse money with Decimal" not in project.contents()
    window.press("Undo")
    expect(window.lenses).to_contain_text(["Parse money with Decimal"])


def test_a_user_adds_finds_marks_and_pins_lessons(project, open_window):
    window = open_window().ready()

    window.word("format_cents").click()
    window.command("PMB: Add Lesson Here")
    window.answer("Add a lesson at line 10", "Show two places")
    expect(window.lenses).to_contain_text(["Show two places"])
    for place, text in [
        ("This file", "All in cents"),
        ("whole project", "Ship daily"),
        ("All my", "Be brief"),
    ]:
        window.command("PMB: Add Lesson for a File or Project")
        window.choose(place)
        window.answer("Add a lesson", text)
        eventually(lambda text=text: text in project.contents())
    assert {(each["content"], each["scope"], each["anchor"]) for each in project.ask("list")} == {
        ("Show two places", "project", f"{FILE}::format_cents"),
        ("All in cents", "project", FILE),
        ("Ship daily", "project", None),
        ("Be brief", "user", None),
    }

    lens = window.lenses.filter(has_text="Show two places")
    window.command("PMB: Mark Lesson Ignored")
    expect(window.rows.first).to_contain_text("Show two places")  # the oldest, but by the cursor
    window.page.keyboard.press("Enter")
    expect(lens).to_contain_text("followed 0/1")
    window.command("PMB: Search Memory")
    window.picker.get_by_placeholder("Search the memory").fill("which places are shown")
    window.choose("Show two places")
    window.choose("Pin")
    expect(lens).to_contain_text("📌 Show two places")

    lens.click()
    window.choose("Add a rule")
    window.answer("Underline code", "float(((")
    expect(window.picker).to_contain_text("Not saved")
    expect(window.picker.locator("input")).to_have_value("float(((")
    window.answer("Underline code", "Decimal($X)")
    expect(window.page.locator(".squiggly-warning")).to_have_count(1)

    window.command("PMB: Show Impact Report")
    expect(window.text).to_contain_text("insufficient")
    assert window.every_message() == []


def test_a_lessons_menu_moves_it_undoes_that_and_shows_its_history(project, open_window):
    lesson = project.remember("Ship on Fridays")
    project.ask("edit", lesson, "--text", "Ship daily", "--why", "less risk")
    window = open_window().ready()

    def choose(action):
        window.command("PMB: Open Lesson")
        window.choose("Ship daily")
        window.choose(action)

    choose("Use in all my projects")
    eventually(lambda: project.ask("show", lesson)["scope"] == "user")
    window.press("Undo")
    eventually(lambda: project.ask("show", lesson)["scope"] == "project")
    choose("Show its history")

    expect(window.text).to_contain_text(re.compile(r"Ship\son\sFridays.*less\srisk.*Ship\sdaily"))


def test_what_changes_while_the_user_types_is_not_lost(project, open_window):
    window = open_window().ready()
    window.word("to_cents").click()
    window.command("PMB: Add Lesson Here")
    expect(window.picker).to_contain_text("Add a lesson at line 6")
    project.write(FILE, "def first():\n    return 1\n\n\n" * 2 + (project.root / FILE).read_text())
    expect(window.text).to_contain_text("first")
    window.answer("Add a lesson", "Round down")
    expect(window.line_below(window.lenses)).to_contain_text("def to_cents")
    [lesson] = project.ask("list")

    window.lenses.click()
    window.choose("Edit")
    expect(window.picker).to_contain_text("Edit the lesson")
    project.ask("edit", lesson["id"], "--text", "Round to even")
    window.answer("Edit the lesson", "Round up")
    expect(window.picker).to_contain_text("Round to even")
    expect(window.picker.locator("input")).to_have_value("Round up")
    assert project.contents() == ["Round to even"]
    window.page.keyboard.press("Enter")
    expect(window.lenses).to_contain_text(["Round up"])

    # A text of several lines opens as a file. VS Code itself overlooks a change that keeps the length.
    project.ask("edit", lesson["id"], "--text", "Retry\n3 times")
    expect(window.lenses).to_contain_text(["Retry"])
    window.lenses.click()
    window.choose("Edit")
    expect(window.text).to_have_text(re.compile(r"^Retry3\stimes$"))
    window.page.keyboard.press("Control+End")
    window.page.keyboard.type(" at most")
    project.ask("edit", lesson["id"], "--text", "Retry\n5 times")
    window.page.keyboard.press("Control+s")
    expect(window.messages).to_contain_text([re.compile(r"5\stimes")])
    assert project.contents() == ["Retry\n5 times"]
    window.page.keyboard.press("Control+s")
    eventually(lambda: project.contents() == ["Retry\n3 times at most"])


def test_a_facts_page_and_its_forgetting_name_its_subfacts(project, open_window):
    project.agent().record(None, type="fact_tree", main="Outage", subfacts=["The disk was full"])
    window = open_window().ready()
    window.show_side_view()
    window.tree.filter(has_text="Other memories").click()
    fact = window.tree.filter(has_text="Outage")

    fact.click(position={"x": 60, "y": 10})
    expect(window.text).to_contain_text(re.compile(r"Subfact:\sThe\sdisk\swas\sfull"))
    window.act_on(fact, "Forget")

    expect(window.messages).to_contain_text(["The disk was full"])


def test_each_display_can_be_turned_off(project, editor, open_window):
    project.ask("remember", LESSON, "--at", TO_CENTS, "--rule", "float($X)")
    window = open_window().ready()
    displays = [window.lenses, window.page.locator(".squiggly-warning"), window.status]
    for display in displays:
        expect(display).to_have_count(1)

    editor.configure({f"pmb.display.{name}": False for name in ("lenses", "rules", "statusBar")})

    for display in displays:
        expect(display).to_have_count(0)
    expect(window.hover("to_cents")).to_contain_text(LESSON)


def test_the_review_settles_each_entry_with_a_button(project, open_window):
    project.write("old.py", "def legacy():\n    return 1\n")
    project.remember("About code that is gone", "old.py::legacy")
    project.agent().record("Use floats", anchor=TO_CENTS)
    window = open_window().ready()
    project.write("old.py", "")
    eventually(lambda: len(project.ask("review")) == 2)

    window.command("PMB: Review Lessons")
    expect(window.rows).to_have_text([re.compile("is gone.*stale"), re.compile("Use floats.*new from")])
    window.act_on(window.rows.first, "Forget")
    expect(window.rows).to_have_count(1)
    window.act_on(window.rows.first, "Reword")
    window.answer("Edit the lesson", "Use Decimal")

    expect(window.lenses).to_contain_text(["Use Decimal"])
    expect(window.picker).to_be_hidden()
    assert project.contents() == ["Use Decimal"]


def test_the_side_view_groups_lessons_and_leads_to_their_code(project, open_window):
    window = open_window(folder=project.root).ready()
    window.show_side_view()
    expect(window.page.locator(".sidebar")).to_contain_text("No lessons yet")

    project.write("old.py", "def legacy():\n    return 1\n")
    project.remember("Gone", "old.py::legacy")
    project.remember(LESSON, TO_CENTS)
    project.agent().record("We bill monthly", type="fact")
    project.write("old.py", "")
    expect(window.tree).to_contain_text(["Stale", "Gone", "Too early to say", LESSON, "Other memories"])

    lesson = window.tree.filter(has_text=LESSON)
    lesson.click(position={"x": 60, "y": 10})
    expect(window.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 6,")
    window.act_on(lesson, "Forget")
    expect(window.lenses).to_have_count(0)
    window.tree.filter(has_text="Forgotten").click()
    window.act_on(lesson, "Restore")
    expect(window.lenses).to_have_count(1)


def test_the_status_bar_opens_what_the_agent_was_told(project, open_window):
    project.remember(LESSON)
    window = open_window().ready()

    project.agent("demo-agent").call("prepare", message=IN_SHARED_WORDS)
    expect(window.status).to_have_text("Told 1 memory")
    window.status.click()

    [turn] = project.ask("told")
    expect(window.told.locator("h2")).to_contain_text("demo-agent")
    assert window.told.locator("pre").text_content() == turn["text"]
    expect(window.told.locator("li")).to_contain_text(f"Why: {turn['lessons'][0]['why']}")
    window.told.get_by_role("link", name="Edit").click()
    window.answer("Edit the lesson", "Parse money with Decimal")
    expect(window.told.locator("li")).to_contain_text("Parse money with Decimal")
    window.told.get_by_role("link", name="Forget").click()
    expect(window.told.get_by_role("link")).to_have_text(["Restore"])
    assert project.contents() == []


def test_a_hostile_lesson_stays_text_everywhere(project, open_window):
    def assert_inert(widget):
        expect(widget).to_contain_text(re.compile(r"\[a\].?\(command:pmb.restart\)\s\$.?\(bug\)"))
        live = widget.locator("img, .detected-link, .codicon-bug, [data-href*='restart'], [href*='restart']")
        assert live.count() == 0

    agent = project.agent("[e](command:pmb.restart)")
    agent.record(HOSTILE, anchor=TO_CENTS)
    assert agent.call("prepare", message=HOSTILE)["lessons"]
    window = open_window().ready()

    assert_inert(window.lenses)
    hover = window.hover("to_cents")
    assert_inert(hover)
    assert all("%22id%22" in link.get_attribute("data-href") for link in hover.locator("a").all())
    window.command("PMB: Review Lessons")
    assert_inert(window.picker)
    window.page.keyboard.press("Escape")
    window.show_side_view()
    assert_inert(window.tree.last)
    window.status.click()
    assert_inert(window.told.locator("body"))
    expect(window.told.get_by_role("link")).to_have_text(["Edit", "Forget", "Go to"])

    window.act_on(window.tree.last, "Edit")  # it has several lines, so it opens as a file
    assert_inert(window.text.filter(has_text="img"))
    window.page.keyboard.press("Control+End")
    window.page.keyboard.type(" and more")
    window.page.keyboard.press("Control+s")
    eventually(lambda: project.contents() == [f"{HOSTILE} and more"])
    window.act_on(window.tree.last, "Forget")
    assert_inert(window.messages)
