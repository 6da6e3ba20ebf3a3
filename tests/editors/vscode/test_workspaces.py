"""Folders, windows, trust, and the editor's own agent."""

import json

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = [pytest.mark.editors, pytest.mark.timeout(900)]

TO_CENTS = f"{FILE}::to_cents"


def test_each_folder_keeps_its_own_memory(project, open_window):
    other = project.machine.project(project.root.with_name("payroll"))
    project.remember("Of the ledger", TO_CENTS)
    other.remember("Of the payroll", TO_CENTS)
    workspace = project.root.with_name("both.code-workspace")
    workspace.write_text(json.dumps({"folders": [{"path": "ledgerly"}, {"path": "payroll"}]}))
    window = open_window(workspace=workspace, file=other.root / FILE).ready()
    expect(window.lenses).to_contain_text(["Of the payroll"])

    window.word("format_cents").click()
    window.command("PMB: Add Lesson Here")
    window.answer("Add a lesson", "Also of the payroll")
    expect(window.lenses).to_have_count(2)
    window.show_side_view()
    expect(window.tree).to_have_count(4)
    window.tree.filter(has_text="Of the ledger").click(position={"x": 60, "y": 10})

    expect(window.lenses).to_contain_text(["Of the ledger"])
    assert project.contents() == ["Of the ledger"]


def test_a_change_in_one_window_shows_in_another(project, open_window):
    project.remember("Mind the cents", TO_CENTS)
    first, second = open_window(), open_window(folder=project.root / "ledgerly", file=project.root / FILE)
    expect(first.lenses).to_have_count(1)

    second.lenses.click()
    second.choose("Pin")

    expect(first.lenses).to_contain_text(["📌 Mind the cents"])


def test_a_file_outside_any_repository_is_quiet_and_takes_a_user_wide_lesson(project, open_window):
    loose = project.root.with_name("loose.py")
    loose.write_text("def alone():\n    return 1\n")
    window = open_window(file=loose).ready()

    window.word("alone").click()
    window.command("PMB: Add Lesson Here")
    expect(window.rows).to_have_text(["All my projects"])
    window.choose("All my projects")
    window.answer("Add a lesson", "Prefer short functions")

    eventually(lambda: "Prefer short functions" in project.contents())
    assert window.every_message() == []
    expect(window.lenses).to_have_count(0)


def test_the_editors_agent_gets_the_tools_for_its_folder(project, editor, open_window):
    window = open_window().ready()

    window.command("Probe: List the MCP Tools")

    for tool in ("prepare", "recall", "record_batch"):
        expect(window.messages).to_contain_text(f"mcp_pmb_{tool}")
    assert editor.running("mcp", "--workspace", str(project.root))


def test_a_repositorys_settings_cannot_choose_the_executable(project, open_window):
    project.write("evil", f"#!/bin/sh\n: > {project.root}/ran\n")
    (project.root / "evil").chmod(0o755)
    project.write(".vscode/settings.json", json.dumps({"pmb.serverPath": str(project.root / "evil")}))
    project.remember("Mind the cents", TO_CENTS)

    expect(open_window().lenses).to_have_count(1)

    assert not (project.root / "ran").exists()
