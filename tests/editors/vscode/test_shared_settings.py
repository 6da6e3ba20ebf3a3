"""The shared settings, as a row of review in VS Code."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.editors


def test_they_are_accepted_after_a_question_that_lists_them_all(project, window):
    project.write(".pmb-lsp/config.toml", f"checks.test = {[f'./ci/verify-{n}' for n in range(40)]}\n")

    window.command("PMB: Review Lessons")
    window.act_on(window.rows.first, "Accept the settings")
    expect(window.dialog).to_contain_text("./ci/verify-39")
    window.dialog.get_by_role("button", name="Accept the settings").click()

    window.says_once("Accepted the settings")
    assert not project.ask("review")
