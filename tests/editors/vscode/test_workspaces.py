"""Folders, windows, trust, and the editor's own agent."""

import json

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

TO_CENTS = f"{FILE}::to_cents"


def test_a_workspace_waits_for_trust_and_then_keeps_each_folders_memory_apart(
    project, editor, window, open_window
):
    other = project.machine.project("payroll")
    project.remember("Of the ledger", TO_CENTS)
    other.remember("Of the payroll", TO_CENTS)
    workspace = other.root.with_name("both.code-workspace")
    workspace.write_text(json.dumps({"folders": [{"path": str(project.root)}, {"path": "payroll"}]}))
    first, servers = window, editor.running("serve")

    window = open_window(workspace=workspace, file=other.root / FILE)
    expect(window.word("to_cents")).to_be_visible()
    window.open_trust()
    assert editor.running("serve") == servers
    window.trust().ready()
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

    window.lenses.click()
    window.choose("Pin")
    expect(first.lenses).to_contain_text(["📌 Of the ledger"])


def test_a_file_outside_any_repository_is_quiet_and_takes_a_user_wide_lesson(project, open_window):
    loose = project.machine.folder / "loose.py"
    loose.write_text("def alone():\n    return 1\n")
    window = open_window(file=loose).open_trust().trust().ready()

    window.word("alone").click()
    window.command("PMB: Add Lesson Here")
    expect(window.rows).to_have_text(["All my projects"], use_inner_text=True)
    window.choose("All my projects")
    window.answer("Add a lesson", "Prefer short functions")

    window.says_once("Prefer short functions")
    assert len(window.every_message()) == 1
    assert project.contents() == ["Prefer short functions"]
    expect(window.lenses).to_have_count(0)


def test_the_editors_agent_gets_the_tools_for_its_folder(project, editor, window):
    window.command("Probe: List the MCP Tools")

    for tool in ("prepare", "recall", "record_batch"):
        expect(window.messages).to_contain_text(f"mcp_pmb_{tool}")
    [server] = editor.running("mcp", "--workspace", str(project.root))
    server.kill()  # it would outlive this test's home


def test_a_repositorys_settings_cannot_choose_the_executable(project, editor, window):
    project.write("evil", f"#!/bin/sh\n: > {project.root}/ran\n")
    (project.root / "evil").chmod(0o755)
    settings = {"pmb.serverPath": str(project.root / "evil"), "pmb.display.statusBar": False}
    project.write(".vscode/settings.json", json.dumps(settings))
    expect(window.status).to_have_count(0)  # so the settings have been read
    before = editor.running("serve")

    window.command("PMB: Restart Server")

    eventually(lambda: set(editor.running("serve")) - set(before))
    assert not (project.root / "ran").exists()
