import pytest
from playwright.sync_api import expect

from tests.support.rules_past import WITH_A_MISSING_FILE, with_a_past

pytestmark = pytest.mark.editors


def test_a_rules_file_in_vscode(project, window):
    with_a_past(project, text=WITH_A_MISSING_FILE)
    window.page.keyboard.press("Control+p")
    window.picker.locator("input").fill(str(project.root / "AGENTS.md"))
    window.choose("AGENTS.md")
    window.lenses.filter(has_text="Import and audit this file").click()
    expect(window.lenses).to_contain_text(["1 broken", "kept 2 of 3 times", "not checked", "not checked"])
    expect(window.page.locator(".squiggly-warning")).to_have_count(1)

    window.lenses.last.click()
    window.choose("Edit its line in AGENTS.md")
    expect(window.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 5,")

    def hover_link(line, link):
        window.page.keyboard.press("Escape")
        window.page.keyboard.press("Control+g")
        window.picker.locator("input").fill(f":{line}:5")
        window.page.keyboard.press("Enter")
        expect(window.picker).to_be_hidden()
        window.page.keyboard.press("Control+k")
        window.page.keyboard.press("Control+i")
        window.page.locator(".monaco-hover:visible").get_by_text(link).click()

    hover_link(4, "Add a rule")
    window.choose("Never write certain text")
    window.answer("rule", "stupid")
    expect(window.lenses).to_contain_text(["not counted yet"])

    hover_link(3, "Move it out")
    expect(window.text).not_to_contain_text("make lint")
    window.press("Undo", on=".pmb-lsp")
    expect(window.text).to_contain_text("make lint")
