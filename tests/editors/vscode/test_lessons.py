"""Seeing and revising lessons."""

import re

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE, IN_SHARED_WORDS, LESSON
from tests.support.machine import REPOSITORY, eventually

pytestmark = pytest.mark.editors

TO_CENTS = f"{FILE}::to_cents"
SCREENSHOTS = REPOSITORY / ".cache" / "screenshots"
WHY = "Why was it told, or not?"
HOSTILE = (
    "money [a](command:pmb.restart) $(bug) <img src=x> ![b](http://127.0.0.1/b.png)\n"
    '```\n[c](command:pmb.forget) <a href="command:pmb.forget">d</a>'
)


def test_the_story_in_vscode(project, window):
    agent = project.agent("demo-agent")

    agent.record(LESSON, anchor=TO_CENTS)
    expect(window.lenses).to_have_text([f"💡 {LESSON} · not shown yet"])
    expect(window.line_below(window.lenses)).to_contain_text("def to_cents")

    [given] = agent.call("prepare", message=IN_SHARED_WORDS)["lessons"]
    agent.call("mark_lesson_followed", surface_id=given["surface_id"])
    project.write(FILE, (project.root / FILE).read_text().replace("float(amount)", "Decimal(amount)"))
    window.open_terminal()
    window.type_line("pytest -q")
    database = project.store / "memory.sqlite"
    outcomes = eventually(lambda: project.query("SELECT source, result FROM outcomes", database))
    assert outcomes == [("editor", "pass")]
    agent.close()
    expect(window.lenses).to_contain_text(["followed 1/1 · insufficient"])
    hover = window.hover("to_cents")
    expect(hover).to_contain_text(LESSON)
    expect(hover).to_contain_text("checks passed in 1 of 1 conversation")

    hover.get_by_text("Edit", exact=True).click()
    window.answer("Edit", "Parse money with Decimal")
    expect(window.lenses).to_contain_text(["Parse money with Decimal"])
    window.lenses.click()
    window.choose("Forget")
    expect(window.lenses).to_have_count(0)
    assert "Parse money with Decimal" not in project.contents()
    window.press("Undo", on="Forgotten")
    expect(window.lenses).to_contain_text(["Parse money with Decimal"])


def test_a_user_adds_finds_marks_and_pins_lessons(project, window):
    window.word("format_cents").click()
    window.command("PMB: Add Lesson Here")
    window.answer("Add a lesson at line 10", "Show two places")
    expect(window.lenses).to_contain_text(["Show two places"])
    for place, text in [
        ("This file", "All in cents"),
        ("whole project", "Ship daily"),
        ("All my", "Be brief"),
    ]:
        window.clear_messages()
        window.command("PMB: Add Lesson for a File or Project")
        window.choose(place)
        window.answer("Add a lesson", text)
        window.says_once(text)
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

    window.command("PMB: Unpin Lesson")
    expect(window.rows).to_have_text([re.compile("Show two places")])  # the others are not pinned
    window.page.keyboard.press("Enter")
    expect(lens).to_contain_text("💡 Show two places")
    window.clear_messages()
    window.command("PMB: Confirm Lesson Is Still True")
    window.says_once("applies to no lesson now")

    lens.click()
    window.choose("Add a rule")
    window.choose("Never write a shape of code")
    window.answer("(1/2)", "float(((")
    window.answer("(2/2)", "")
    expect(window.picker).to_contain_text("Not saved")
    expect(window.picker.locator("input")).to_have_value("float(((")
    window.answer("(1/2)", "Decimal($X)")
    window.answer("(2/2)", "")
    expect(window.page.locator(".squiggly-warning")).to_have_count(1)

    lens.click()
    window.choose("Re-anchor")
    expect(window.picker.locator("input")).to_have_value(f"{FILE}::format_cents")
    window.answer("Re-anchor", TO_CENTS)
    expect(window.page.locator(".squiggly-warning")).to_have_count(0)
    window.clear_messages()
    lens.click()
    window.choose("Edit its rule")
    expect(window.rows.first).to_contain_text("now: Decimal($X)")
    window.choose("Remove the rule")
    window.says_once("rule")
    assert not any("rule" in each["details"] for each in project.ask("list"))

    window.command("PMB: Show Impact Report")
    expect(window.text).to_contain_text("insufficient")


def test_a_rule_is_given_and_enforced_from_the_palette_and_underlines_a_file_of_no_type(project, window):
    project.write("NO_TYPE", "first\n")
    lesson = project.remember("No placeholders", "NO_TYPE")
    window.command("PMB: Give a Lesson a Rule, or Enforce It")
    window.choose("No placeholders")
    window.choose("Add a rule")
    expect(window.rows).to_have_count(6)
    window.page.screenshot(path=SCREENSHOTS / "vscode-rule-forms.png")
    window.choose("Never write certain text")
    window.answer("Add a rule", "(TODO")
    expect(window.picker).to_contain_text("Not saved: invalid never_write")
    expect(window.picker.locator("input")).to_have_value("(TODO")
    window.page.screenshot(path=SCREENSHOTS / "vscode-rule-refused.png")
    window.answer("Add a rule", "TODO")
    window.choose("Enforce its rule")
    expect(window.rows.filter(has_text="Stop enforcing")).to_be_visible()
    window.page.keyboard.press("Escape")
    assert project.ask("show", lesson)["enforced"]

    window.clear_messages()
    window.command("PMB: Go to Lesson's Code")
    window.choose("No placeholders")
    expect(window.lenses).to_contain_text(["enforced"])
    window.page.keyboard.press("Control+End")
    window.page.keyboard.insert_text("é 🙂 TODO")
    expect(window.page.locator(".squiggly-warning")).to_have_count(1)
    hover = window.hover("first")
    expect(hover).to_contain_text("It is enforced")
    window.page.screenshot(path=SCREENSHOTS / "vscode-rule.png")
    window.page.keyboard.press("Escape")
    window.page.keyboard.press("F8")  # to the start of the underline
    window.page.keyboard.press("Escape")
    expect(window.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 2, Col 5")
    window.page.keyboard.press("Control+.")
    expect(window.page.locator(".action-widget").first).to_contain_text("Allow this case")
    window.page.keyboard.press("ArrowDown")
    window.page.keyboard.press("Enter")
    expect(window.page.locator(".squiggly-warning")).to_have_count(0)


def test_a_lessons_menu_moves_it_undoes_that_and_shows_its_history(project, window):
    lesson = project.remember("Ship on Fridays")
    project.ask("edit", lesson, "--text", "Ship daily", "--why", "less risk")

    def choose(action):
        window.command("PMB: Open Lesson")
        window.choose("Ship daily")
        window.choose(action)

    choose("Use in all my projects")
    window.says_once("Ship daily")
    assert project.ask("show", lesson)["scope"] == "user"
    window.press("Undo")
    eventually(lambda: project.ask("show", lesson)["scope"] == "project")
    choose("Show its history")

    expect(window.text).to_contain_text(re.compile(r"Ship\son\sFridays.*less\srisk.*Ship\sdaily"))


def test_a_new_lesson_gets_triggers_and_a_refused_one_stays_in_its_box(project, window):
    def triggers():
        [lesson] = project.ask("list")
        return lesson["always"], lesson["commands"]

    box = window.picker.locator("input")
    window.word("to_cents").click()
    window.command("PMB: Add Lesson Here")
    window.answer("Add a lesson", "Format first")
    window.press("Choose When It Is Given")
    window.choose("Add commands")
    window.answer("Add commands", "git push; a && b")
    expect(window.picker).to_contain_text("Not saved: commands[1]")
    expect(box).to_have_value("git push; a && b")
    window.answer("Add commands", "git push; make")
    window.choose("Edit its commands")
    expect(box).to_have_value("git push; make")
    window.answer("Edit its commands", "")
    expect(window.rows.filter(has_text="Add commands")).to_have_count(1)
    window.page.keyboard.press("Escape")
    window.press("Undo", on="lacks")
    eventually(lambda: triggers() == (False, ["git push", "make"]))

    window.hover("to_cents").get_by_text("Give it at every start").click()
    eventually(lambda: triggers() == (True, ["git push", "make"]))


def test_what_changes_while_the_user_types_is_not_lost(project, window):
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
    expect(window.picker).to_contain_text("Edit")
    project.ask("edit", lesson["id"], "--text", "Round to even")
    window.answer("Edit", "Round up")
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
    expect(window.messages.filter(has_text=re.compile(r"5\stimes"))).to_have_count(1)
    assert project.contents() == ["Retry\n5 times"]
    window.clear_messages()
    window.page.keyboard.press("Control+s")
    window.says_once("3 times at most")
    assert project.contents() == ["Retry\n3 times at most"]
    window.press("Undo")
    expect(window.text).to_have_text(re.compile(r"^Retry5\stimes$"))


def test_each_display_can_be_turned_off(project, editor, window):
    project.ask("remember", LESSON, "--at", TO_CENTS, "--rule", "float($X)")
    displays = [window.lenses, window.page.locator(".squiggly-warning"), window.status]
    for display in displays:
        expect(display).to_have_count(1)

    editor.configure({f"pmb.display.{name}": False for name in ("lenses", "rules", "statusBar")})

    for display in displays:
        expect(display).to_have_count(0)
    expect(window.hover("to_cents")).to_contain_text(LESSON)


def test_the_review_settles_each_entry_with_a_button(project, window):
    project.write("old.py", "def legacy():\n    return 1\n")
    project.remember("About code that is gone", "old.py::legacy")
    project.agent().record("Use floats", anchor=TO_CENTS)
    project.write("old.py", "")
    eventually(lambda: len(project.ask("review")) == 2)

    window.command("PMB: Review Lessons")
    expect(window.rows).to_have_text([re.compile("is gone.*stale"), re.compile("Use floats.*new from")])
    window.act_on(window.rows.first, "Forget")
    expect(window.rows).to_have_count(1)
    window.act_on(window.rows.first, "Reword")
    window.answer("Reword", "Use Decimal")

    expect(window.lenses).to_contain_text(["Use Decimal"])
    expect(window.picker).to_be_hidden()
    assert project.contents() == ["Use Decimal"]


def test_a_selection_in_review_or_the_side_view_is_changed_and_undone_whole(project, window):
    agent, why = project.agent(), "It is safer, " + "and so on, " * 30 + "to the end"
    for text in ("Ship daily", "Round down"):
        agent.record(text)
    agent.call("propose", ulid=project.remember("Log in UTC"), why=why, text="Log in local time")

    window.command("PMB: Review Lessons")
    expect(window.rows).to_have_count(3)
    window.picker.get_by_label("Toggle all checkboxes").click()
    window.picker.locator("input[type=text]").press("Enter")
    window.choose("Read them whole")
    expect(window.text).to_contain_text("to the end")
    window.press("Still true (2 of 3)")
    expect(window.rows).to_have_text([re.compile("Log in UTC")])
    window.page.keyboard.press("Enter")
    expect(window.rows.first).to_contain_text("Accept the proposal")
    window.page.keyboard.press("Escape")

    window.show_side_view()
    lessons = window.tree.filter(has_text=re.compile("Log in|Round|Ship"))
    lessons.first.click()
    lessons.last.click(modifiers=["Shift"])
    window.page.locator(".sidebar").get_by_label("Review Lessons").first.click()
    expect(window.rows).to_have_text([re.compile("Log in UTC")])
    window.page.keyboard.press("Escape")
    window.act_on(lessons.last, "Open Lesson")
    expect(window.rows).to_contain_text(["Pin (3)", "Share with the team (3)", "Forget (3)"])
    window.page.keyboard.press("Escape")
    window.act_on(lessons.last, "Forget")
    eventually(lambda: project.contents() == [])
    window.press("Undo", on="Forgotten: 3 memories")
    eventually(lambda: len(project.contents()) == 3)


def test_the_side_view_groups_lessons_and_leads_to_their_code(project, window):
    window.show_side_view()
    expect(window.page.locator(".sidebar")).to_contain_text("No lessons yet")

    project.write("old.py", "def legacy():\n    return 1\n")
    project.remember("Gone", "old.py::legacy")
    project.remember(LESSON, TO_CENTS)
    project.agent().record(None, type="fact_tree", main="Outage", subfacts=["The disk was full"])
    project.write("old.py", "")
    expect(window.tree).to_contain_text(["Stale", "Gone", "Too early to say", LESSON, "Other memories"])

    lesson = window.tree.filter(has_text=LESSON)
    lesson.click(position={"x": 60, "y": 10})
    expect(window.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 6,")
    window.act_in_tree(lesson, "Forget", window.tree.filter(has_text="Forgotten"))
    expect(window.lenses).to_have_count(0)
    window.tree.filter(has_text="Forgotten").click()
    expect(lesson.locator(".action-label")).to_have_count(2)  # Restore, and the menu
    window.act_in_tree(lesson, "Restore", window.lenses)
    expect(window.lenses).to_have_count(1)
    still_true = window.rows.filter(has_text="Still true")
    window.act_in_tree(window.tree.filter(has_text="Gone"), "Open Lesson", still_true)
    expect(still_true).to_have_count(1)
    window.page.keyboard.press("Escape")

    window.tree.filter(has_text="Other memories").click()
    fact = window.tree.filter(has_text="Outage")
    fact.click(position={"x": 60, "y": 10})
    expect(window.text).to_contain_text(re.compile(r"Subfact:\sThe\sdisk\swas\sfull"))
    window.clear_messages()
    window.act_in_tree(fact, "Forget", window.messages)
    window.says_once("The disk was full")


def test_the_status_bar_opens_what_the_agent_was_told(project, window):
    project.remember(LESSON)

    project.agent("demo-agent").call("prepare", message=IN_SHARED_WORDS)
    expect(window.status).to_have_text("Told 1 memory")
    window.status.click()

    [turn] = project.ask("told")
    expect(window.told.locator("h2")).to_contain_text("demo-agent")
    assert window.told.locator("pre").text_content() == turn["text"]
    expect(window.told.locator("li")).to_contain_text(f"Why: {turn['lessons'][0]['why']}")
    window.told.get_by_role("link", name="Why not another lesson?").click()
    window.choose(LESSON)
    expect(window.text).to_contain_text(re.compile(r"Told\s·\sturn"))
    window.status.click()
    window.told.get_by_role("link", name="Edit").click()
    window.answer("Edit", "Parse money with Decimal")
    expect(window.told.locator("li")).to_contain_text("Parse money with Decimal")
    window.told.get_by_role("link", name="Forget").click()
    expect(window.told.locator("li a")).to_have_text(["Restore", WHY, "More…"])
    assert project.contents() == []


def test_a_hostile_lesson_stays_text_everywhere(project, window):
    def assert_inert(widget):
        expect(widget).to_contain_text(re.compile(r"\[a\].?\(command:pmb.restart\)\s\$.?\(bug\)"))
        live = widget.locator(
            "img, .detected-link, .codicon-bug, [data-href*=':pmb.restart'], [href*=':pmb.restart']"
        )
        assert live.count() == 0

    agent = project.agent("[e](command:pmb.restart)")
    agent.record(HOSTILE, anchor=TO_CENTS)
    assert agent.call("prepare", message=HOSTILE)["lessons"]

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
    links = ["Why not another lesson?", "Edit", "Go to its code", WHY, "Forget", "More…"]
    expect(window.told.get_by_role("link")).to_have_text(links)

    window.act_on(window.tree.last, "Edit")  # it has several lines, so it opens as a file
    assert_inert(window.text.filter(has_text="img"))
    window.page.keyboard.press("Control+End")
    window.page.keyboard.type(" and more")
    window.page.keyboard.press("Control+s")
    assert_inert(window.messages)
    assert project.contents() == [f"{HOSTILE} and more"]
    expect(window.tree.last).to_contain_text("and more")
    window.act_on(window.tree.last, "Forget")
    assert_inert(window.messages.filter(has_text="Forgotten"))
