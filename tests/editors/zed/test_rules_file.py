import pytest

from tests.editors.zed.test_zed import zed  # noqa: F401
from tests.support.machine import eventually
from tests.support.rules_past import LINT, WITH_A_MISSING_FILE, with_a_past

pytestmark = [pytest.mark.editors, pytest.mark.timeout(2400)]

RULES = ".rules"  # which Zed takes for Markdown


def test_a_rules_file_in_zed(project, zed):  # noqa: F811
    screen = zed.screen
    with_a_past(project, RULES, WITH_A_MISSING_FILE)
    zed.configure(inlay_hints={"enabled": True})
    project.machine.home.joinpath("zed").mkdir()
    project.machine.home.joinpath("zed", "no-tasks").touch()
    zed.start(project.root, f"{project.root / RULES}:3", cwd=project.root)
    screen.wait_for("Import and audit")
    screen.press("ctrl+period")
    screen.wait_for("Move it out")  # the import is the first of the list
    screen.enter()
    screen.wait_for("kept 2 of 3 times")

    screen.press("ctrl+period")
    screen.click("Move it out")
    screen.wait_for("Undo")
    screen.press("ctrl+s")
    eventually(lambda: LINT not in (project.root / RULES).read_text())
    [shared] = (project.root / ".pmb-lsp").rglob("*.md")
    assert LINT in shared.read_text()
