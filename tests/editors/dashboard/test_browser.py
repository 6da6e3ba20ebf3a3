"""The dashboard in real Chromium. Screenshots of every page are left in .cache/screenshots."""

import re
import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from pmb_lsp.domain.times import DAY
from tests.editors.dashboard.scene import furnish
from tests.editors.dashboard.served import PAGES, Served, api_of
from tests.support.chances import PIP, RULE, UV, audited, converse, remember
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import REPOSITORY

pytestmark = [pytest.mark.editors, pytest.mark.in_process]

SCREENSHOTS = REPOSITORY / ".cache" / "screenshots"
_OFFLINE = [
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def served(project):
    return Served(project)


@pytest.fixture
def page(browser, served):
    """A script's error, a breach of the policy or a request to anywhere else fails the test."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(DEADLINE * 1000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(served.url) or faults.append(request.url))
    page.goto(served.url)
    yield page
    page.close()
    assert faults == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def click(page, *labels):
    for label in labels:
        page.get_by_role("button", name=label, exact=True).click()


def go(page, key, name):
    press(page, key)
    page.wait_for_url(f"**/{name}")


def test_a_selection_is_settled_by_keyboard_and_undone_whole(project, page):
    agent, toast, bar = project.agent(), page.locator("#toast"), page.locator("#selection")
    ids = [agent.record(text) for text in ("Ship daily", "Round down", "Use tabs", "Log in UTC")]
    go(page, "3", "review")

    press(page, "j", "x", "j", "x")
    expect(bar.get_by_role("button")).to_have_text(["Still true (2)", "Forget (2)"])
    page.screenshot(path=SCREENSHOTS / "dashboard-selection.png")
    press(page, "s", "Enter")
    expect(toast).to_contain_text("Confirmed: 2 memories")
    expect(page.locator(".item .text")).to_have_text(["Round down", "Ship daily"])

    # What has changed since it was ticked holds up the whole selection, and is unticked.
    go(page, "2", "lessons")
    press(page, "a")
    project.ask("edit", ids[0], "--text", "Ship weekly")
    press(page, "f")
    expect(toast).to_contain_text(re.compile("Nothing was changed.*Ship weekly"))
    expect(bar).to_contain_text("Forget (3)")
    press(page, "f")
    expect(page.locator(".item .text")).to_have_text(["Ship weekly"])
    press(page, "u")
    expect(page.locator(".item")).to_have_count(4)

    go(page, "5", "timeline")
    page.locator(".tick").first.click()
    page.locator(".tick").nth(2).click(modifiers=["Shift"])
    expect(bar).to_contain_text("Forget (3)")
    page.screenshot(path=SCREENSHOTS / "dashboard-selection-timeline.png")
    click(page, "Share with the team (3)")
    expect(toast).to_contain_text("Wrote 3 files")


def test_the_story_in_dashboard_by_keyboard_alone(project, served, page):
    agent, toast, text = project.agent(), page.locator("#toast"), page.locator(".item .text")
    go(page, "2", "lessons")
    expect(page.get_by_text("No lessons yet")).to_be_visible()
    lesson = agent.record("Never use <b>float</b> for money", anchor="ledgerly/money.py::to_cents")
    expect(text).to_have_text("Never use <b>float</b> for money")

    press(page, "j")
    agent.call("prepare", message="change to_cents so that money is a float")
    project.pytest()
    expect(page.locator(".plot")).to_contain_text("of 1")
    expect(page.locator(".item")).to_be_focused()

    # Someone else's edit is neither drawn over what is being typed, nor silently lost.
    press(page, "e", "Control+a")
    page.keyboard.type("Keep cents whole")
    project.ask("edit", lesson, "--text", "Use Decimal")
    press(page, "Control+Enter")
    expect(page.locator(".item .error")).to_contain_text("Use Decimal")
    press(page, "Control+Enter")
    expect(toast).to_contain_text("Edited")
    expect(text).to_have_text("Keep cents whole")

    press(page, "f")
    expect(toast).to_contain_text("Forgotten")
    expect(text).to_have_count(0)
    press(page, "u")
    expect(toast).to_contain_text("Undone")
    assert project.contents() == ["Keep cents whole"]

    press(page, "j", "Enter")
    page.wait_for_url("**/memory?*")
    expect(page.locator(".revision .badge")).to_have_text(["undo", "forget", "edit", "edit", "record"])

    go(page, "/", "recall")
    page.keyboard.type("whole cents\n")
    expect(page.locator(".result .why")).to_contain_text("cents")
    expect(page.locator(".result .signals")).to_contain_text("Words")

    project.run("stop")
    project.remember("Whole cents are also kept in refunds")
    expect(page.locator(".result")).to_have_count(2)
    served.close()
    expect(page.locator("#link")).to_have_text("Not connected")


def test_review_the_map_settings_and_erasing(project, served, page):
    agent, toast = api_of(project, "agent:codex"), page.locator("#toast")
    texts = ["Cache `fetch_rates` in Redis", "Run Celery beside Redis"]
    agent.memories.record(items=[{"type": "decision", "content": text} for text in texts])

    go(page, "3", "review")
    page.get_by_role("button", name="Still true").first.click()
    expect(page.locator(".item")).to_have_count(1)
    expect(page.locator(".item")).to_be_focused()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".item")).to_have_count(2)

    go(page, "4", "map")
    page.locator('[data-entity="Celery"]').focus()
    expect(page.locator(".map .lit text")).to_have_text(["Celery", "Redis"])
    press(page, "Enter")
    expect(page.locator(".item .text")).to_have_text(texts[1:])

    page.locator(".item .text").click()
    click(page, "Erase for good…", "Erase for good")
    page.wait_for_url("**/timeline")
    expect(toast).to_contain_text("Erased")
    assert project.contents() == texts[:1]

    go(page, "9", "settings")
    usual = project.ask("config")["inject.max_tokens"]
    page.get_by_label("inject.max_tokens").fill("300")
    field = page.get_by_label("prepare.max_lessons")
    field.fill("99")
    field.press("Enter")
    expect(page.locator(".error:visible")).to_contain_text("from 0 to 20")
    field.fill("5")
    field.press("Enter")
    expect(toast).to_contain_text("Saved prepare.max_lessons")
    expect(page.get_by_label("inject.max_tokens")).to_have_value("300")  # typed, and not yet saved
    config = project.ask("config")
    assert (config["prepare.max_lessons"], config["inject.max_tokens"]) == (5, usual)


@pytest.mark.usefixtures("semantic_project")
def test_duplicates_are_merged_and_parted_but_not_once_they_have_changed(project, page):
    texts = ["The export times out after 30 seconds", "The export times out after 60 seconds"]
    items = [{"type": "fact", "content": each} for each in texts]
    _, reworded = api_of(project, "agent:codex").memories.record(items=items)["ids"]
    project.ask("warmup")

    go(page, "6", "duplicates")
    expect(page.locator(".pair mark")).to_have_count(2)
    assert sorted(page.locator(".pair mark").all_inner_texts()) == ["30", "60"]
    click(page, "Merge into the other")
    expect(page.get_by_text("Nothing to decide")).to_be_visible()
    assert len(project.contents()) == 1

    page.get_by_role("link", name="Merged").click()
    click(page, "Undo the merge")
    expect(page.get_by_text("Nothing has been merged")).to_be_visible()
    assert sorted(project.contents()) == texts

    page.get_by_role("link", name="To decide").click()
    expect(page.locator(".pair .reason")).to_contain_text("conflict")
    page.locator(".pair .reason").select_text()
    project.ask("edit", reworded, "--text", "Invoices are signed")
    expect(page.locator("#link")).to_have_text("Paused")
    click(page, "Merge into the other")

    expect(page.locator("#toast")).to_contain_text("It has changed meanwhile")
    expect(page.get_by_text("Nothing to decide")).to_be_visible()
    expect(page.locator("#link")).to_have_text("Live")
    assert len(project.contents()) == 2


def test_a_lessons_page_has_the_servers_actions_and_each_undo_takes_back_its_own(project, served, page):
    lesson, toast = project.remember("Round down", "ledgerly/money.py::to_cents"), page.locator("#toast")
    page.goto(f"{served.url}memory?id={lesson}")

    click(page, "Share with the team")
    expect(toast).to_contain_text(re.compile(r"Wrote \.pmb-lsp/lessons/.*commit"))
    project.ask("edit", lesson, "--text", "Round up")
    click(page, "Undo")
    expect(page.get_by_role("button", name="Share with the team")).to_be_visible()
    assert (project.contents(), project.git("status", "-s")) == (["Round up"], "")
    expect(page.locator("#undo")).to_have_text("Redo")

    click(page, "Mark ignored")
    expect(toast).to_contain_text("Marked ignored")
    click(page, "Undo the last change")
    expect(toast).to_contain_text("Undone (mark ignored): “Round up”")

    click(page, "Re-anchor")
    page.get_by_role("textbox", name="Code").fill("ledgerly/money.py")
    click(page, "Save")
    expect(toast).to_contain_text("is on ledgerly/money.py")
    page.screenshot(path=SCREENSHOTS / "dashboard-actions.png")


def test_a_rule_is_given_in_plain_words_enforced_changed_and_removed(project, page):
    toast, forms = page.locator("#toast"), page.get_by_role("combobox", name="Rule")

    def field(name):
        return page.get_by_role("textbox", name=name)

    def choose(label):
        forms.select_option(forms.locator("option", has_text=label).get_attribute("value"))

    def lesson():
        [only] = project.ask("list")
        return only["details"].get("rule"), only["enforced"]

    go(page, "2", "lessons")
    press(page, "n")
    field("Lesson").fill("Use uv, never pip")
    choose("Never run a command")
    field("forbidden command").fill("pip && ls")
    field("to run instead").fill("uv")
    page.get_by_role("checkbox", name="Enforce it").check()
    click(page, "Remember")
    expect(page.locator(".error:not(:empty)")).to_contain_text("the start of one command")
    page.screenshot(path=SCREENSHOTS / "dashboard-new-rule.png")
    field("forbidden command").fill("pip")
    click(page, "Remember")
    expect(page.locator(".item .badge.enforced")).to_be_visible()
    assert lesson() == ({"never_run": "pip", "instead": "uv"}, True)
    page.locator(".item").hover()
    page.screenshot(path=SCREENSHOTS / "dashboard-rule-row.png")
    click(page, "Stop enforcing its rule")
    expect(toast).to_contain_text("No longer enforced")

    page.get_by_role("link", name="Use uv, never pip").click()
    click(page, "Enforce its rule")
    expect(page.get_by_text("It is enforced")).to_be_visible()
    click(page, "Edit its rule")
    choose("Never edit certain files")
    click(page, "Cancel", "Edit its rule")
    expect(field("to run instead")).to_have_value("uv")
    page.screenshot(path=SCREENSHOTS / "dashboard-rule.png", full_page=True)
    choose("Never write certain text")
    field("regular expression").fill("pip install")
    click(page, "Save")
    expect(toast).to_contain_text("is enforced in this version")
    assert lesson() == ({"never_write": "pip install"}, True)
    click(page, "Edit its rule")
    choose("Remove the rule")
    click(page, "Save")
    expect(toast).to_contain_text("no longer enforced")
    assert lesson() == (None, False)


def test_a_new_lesson_gets_triggers_and_a_refused_one_stays_beside_its_field(project, page):
    def triggers():
        [lesson] = project.ask("list")
        return lesson["always"], lesson["commands"], lesson["when"]

    toast, commands = page.locator("#toast"), page.get_by_role("textbox", name="Commands")
    go(page, "2", "lessons")
    click(page, "New lesson")
    page.keyboard.type("Run `cargo fmt` first")
    page.get_by_text("When it is given").click()
    page.get_by_label("At every start").check()
    commands.fill("git push\n\na && b")
    page.get_by_role("textbox", name="Phrases").fill("a release; a tag")
    click(page, "Remember")
    expect(page.locator("[data-about=commands]")).to_contain_text("commands[1] must be")
    page.screenshot(path=SCREENSHOTS / "dashboard-new-lesson.png")
    commands.fill("git push\nmake")
    click(page, "Remember")
    expect(toast).to_contain_text("cargo fmt")
    assert triggers() == (True, ["git push", "make"], ["a release; a tag"])

    page.locator(".item .text").click()
    click(page, "Edit its commands")
    expect(commands).to_have_value("git push\nmake")
    commands.fill("")
    click(page, "Save")
    expect(page.get_by_role("button", name="Add commands")).to_be_visible()
    click(page, "Undo")
    expect(page.locator(".triggers").first).to_contain_text("git push")


def test_a_setting_that_archives_asks_first_with_the_count(project, page, agent):
    agent.record("Tidied the importer", "activity", timestamp=time.time() - 3 * DAY)
    go(page, "9", "settings")
    field, questions = page.get_by_label("activity.archive_days"), []
    field.fill("1")

    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    with page.expect_event("dialog"):
        field.press("Enter")
    assert questions == ["That archives 1 journal entry, and has no Undo. Go on?"]
    assert project.ask("config")["activity.archive_days"] == 0
    page.once("dialog", lambda dialog: dialog.accept())
    field.press("Enter")
    expect(page.locator("#toast")).to_contain_text("It archives 1 journal entry")
    expect(page.locator("#undo")).to_be_hidden()

    press(page, "Escape")
    go(page, "5", "timeline")
    page.get_by_role("link", name="Archived").click()
    click(page, "Restore", "Undo")
    expect(page.locator(".item .badge")).to_have_text("archived")


def test_a_facts_page_and_its_erasure_name_its_subfacts(project, served, page, agent):
    main = agent.record(None, type="fact_tree", main="Outage", subfacts=["The disk was full"])
    page.goto(f"{served.url}memory?id={main}")
    click(page, "Erase for good…")
    asked = page.locator(".question")
    expect(asked).to_contain_text("The disk was full")

    agent.record(None, type="fact_tree", main="Outage", subfacts=["Add an alert"])
    click(page, "Erase for good")
    expect(page.locator("#toast")).to_contain_text("would also take 1 other memory: “Add an alert”")

    click(page, "Erase for good…")
    expect(asked).to_contain_text("Add an alert")
    page.screenshot(path=SCREENSHOTS / "dashboard-erasing.png")
    click(page, "Erase for good")
    expect(page.locator("#toast")).to_contain_text("With it went 2 other memories")
    assert project.contents() == []


def test_every_page_fits_its_window_in_both_themes(project, served, page):
    [lesson, *_] = furnish(project)
    background, backgrounds = "getComputedStyle(document.body).backgroundColor", {}
    for name in (*PAGES, "recall?q=rounding+money", f"memory?id={lesson}", f"why?id={lesson}"):
        page.goto(served.url + name)
        expect(page.locator("h1")).not_to_contain_text("cannot be shown")
        for width in (420, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        for theme in ("light", "dark"):
            assert backgrounds.setdefault(theme, colour := page.evaluate(background)) == colour, name
            page.screenshot(
                path=SCREENSHOTS / f"dashboard-{name.partition('?')[0] or 'overview'}-{theme}.png"
            )
            page.locator("#theme").dispatch_event("click")

    press(page, "t")
    page.reload()
    assert page.evaluate(background) == backgrounds["dark"] != backgrounds["light"]


def test_lessons_lead_with_recurrence_and_end_with_buttons_for_what_to_do(project, page):
    lesson = remember(project, *RULE, "--always")
    forbidden = project.ask("remember", "Never push with `--force`", "--never-run", "git push --force")["id"]
    audited(project, lesson, ["broken"] * 24 + ["kept"] * 6, time.time() - DAY)
    audited(project, lesson, ["kept"] * 20, time.time())
    audited(project, forbidden, ["broken"] * 2, time.time() - 9 * DAY)
    vague = project.remember("Mind invoice rounding")
    for _ in range(3):
        converse(project, PIP, UV, "pytest")
        project.editor().command("pmb.markIgnored", id=vague)

    go(page, "2", "lessons")
    expect(page.locator(f"#m-{lesson}")).to_contain_text("kept 29 of 56 times")
    expect(page.locator(f"#m-{lesson} .remark").first).to_have_text("Fewer breaches (observed)")
    expect(page.locator("#next .badge")).to_have_text(["enforce", "reword"])
    page.screenshot(path=SCREENSHOTS / "dashboard-recurrence.png", full_page=True)
    page.locator("#next").get_by_role("button", name="Enforce its rule").click()
    expect(page.locator(f"#m-{lesson} .badge.enforced")).to_be_visible()
    page.locator(f"#next-{vague}").get_by_role("button", name="Reword").click()
    page.locator(f"#next-{vague} textarea").fill("Round invoice totals half to even")
    press(page, "Control+Enter")
    expect(page.locator(f"#m-{vague}")).to_contain_text("Round invoice totals half to even")
    expect(page.locator("#next .badge")).to_have_count(0)
