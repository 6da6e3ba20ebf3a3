"""A rules file that is slow to read, or that cannot be followed, holds up no hook and fails no request."""

import threading
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from pmb_lsp.engine.agent import events
from pmb_lsp.engine.rules_files import loads, sync
from tests.support.jsonrpc import DEADLINE

RULE = "Never use float for money."


@contextmanager
def held_up(module, name):
    """The function does not begin until the block ends, and hooks have no time to wait for it."""
    released, function = threading.Event(), getattr(module, name)

    def wait_and_call(*arguments, **options):
        assert released.wait(DEADLINE)
        return function(*arguments, **options)

    with patch.object(module, name, wait_and_call), patch.object(events, "_patience", lambda _: 0):
        try:
            yield
        finally:
            released.set()


@pytest.fixture
def imported(project):
    project.write("CLAUDE.md", f"- {RULE}\n")
    project.ask("import")
    return project


def test_hooks_answer_and_refuse_while_a_file_is_being_followed(imported):
    imported.ask("remember", "Install with uv", "--never-run", "pip", "--enforce")
    (conversation := imported.hooked()).prompt("Add a dependency")

    with held_up(sync, "Reading"):
        conversation.edit("CLAUDE.md", RULE, f"{RULE}\n- Never use eval.")
        assert "Install with uv" in conversation.ran("pip install rich")
        conversation.tool("Bash", {"command": "pip install rich"}, "PreToolUse")
        assert conversation.reply["hookSpecificOutput"]["permissionDecision"] == "deny"

    assert {each["content"]: each["author"] for each in imported.ask("list")}["Never use eval."] != "person"


def test_a_line_counts_as_not_loaded_until_the_agents_files_have_been_read(imported):
    with held_up(loads, "_load"):
        assert RULE in imported.hooked().start()

    assert RULE not in imported.hooked().start()


def test_a_reading_that_fails_is_logged_and_tried_again(imported):
    with patch.object(sync, "Reading", side_effect=RecursionError):
        imported.write("CLAUDE.md", f"- {RULE}\n- Never use eval.\n")
        assert imported.contents() == [RULE]

    assert "the rules files could not be followed" in (imported.store / "engine.log").read_text()
    assert "Never use eval." in imported.contents()
