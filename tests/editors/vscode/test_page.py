import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.editors


def test_the_extensions_page_has_its_icon_and_no_broken_picture(window):
    window.command("View: Show Extensions")
    window.page.locator(".extension-list-item").filter(has_text="PMB").first.click()

    expect(window.told.get_by_role("heading", name="Get started")).to_be_attached()
    expect(window.told.locator("img:not([src^='https:'])")).to_have_count(0)
    expect(window.page.locator(".extension-editor img.icon").first).to_have_js_property("naturalWidth", 256)


def test_the_walkthrough_shows_its_picture(window):
    window.command("Welcome: Open Walkthrough...")
    window.choose("Get Started with PMB")

    expect(window.told.locator("img")).to_have_js_property("naturalWidth", 1100)
