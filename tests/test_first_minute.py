"""What a rules file and past conversations show before anybody has typed a lesson or accepted a rule."""

import json
import socket
from pathlib import Path

import pytest

from tests.support.transcripts import Worked

LINT = "Run `make lint` before each commit."
RULES = (
    f"# Rules\n\n- {LINT}\n- Never use `print` in `ledgerly/`.\n- Keep handlers in `ledgerly/handlers.py`.\n"
)
MONEY = "ledgerly/money.py"


@pytest.fixture
def past(project):
    project.write("AGENTS.md", RULES)
    project.write("Makefile", "lint:\n\ttrue\n")
    worked = Worked(Path(project.machine.env["HOME"]), project.root, "one").prompt("Go")
    worked.edit(MONEY).ran("make lint").ran("git commit -m one")
    worked.edit(MONEY, "b", "c").ran("git commit -m two")
    return project


def lesson_with(project, words):
    [found] = [each["id"] for each in project.ask("audit")["lessons"] if words in each["content"]]
    return found


def summary_of(project, lesson):
    return project.ask("show", lesson)["summary"]


def test_setup_ends_with_the_findings(past):
    findings = past.run("setup", "--yes").stdout.partition("checks that it all works.\n")[2]

    assert f"{LINT}\n  kept 1 of 2 times in conversations\n  by a suggestion: the rule" in findings
    assert "tokens per conversation\n  line 5: `ledgerly/handlers.py`" in findings
    assert "Broken at least once: 1. Naming something that is gone: 1." in findings
    assert len(json.loads(past.run("setup", "--yes", "--json").stdout)["audit"]["lessons"]) == 3


@pytest.mark.processes
def test_setup_does_not_wait_for_a_download_that_never_ends(past, tmp_path):
    past.printed("config", "set", "model.enabled", "true")
    past.printed("stop")
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        past.machine.env |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_ETAG_TIMEOUT": "3600",
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "PMB_LSP_CACHE": str(tmp_path / "cache"),
        }
        finished = past.run("setup", "--yes")
        assert past.ask("status")["model"] == "downloading"

    assert finished.returncode == 0
    assert "the model is being downloaded" in finished.stdout
    assert "kept 1 of 2 times" in finished.stdout


def test_a_suggested_rule_is_counted_in_the_past_and_live_and_says_nothing(past):
    past.printed("import")
    lesson = lesson_with(past, LINT)
    assert summary_of(past, lesson).startswith("kept 1 of 2 times · last broken")
    assert summary_of(past, lesson).endswith(" · suggested rule")

    claude = past.hooked()
    claude.prompt("go on")
    claude.edit(MONEY, "def ", "def  ")
    assert "breaks" not in claude.ran("git commit -m three")
    claude.stop()
    past.printed("audit")
    assert summary_of(past, lesson).startswith("kept 1 of 3 times")
    assert past.impact_of(lesson)["times_ignored"] == 0

    past.printed("accept", lesson)
    assert summary_of(past, lesson) == "kept 1 of 3 times · last broken today"


def test_a_suggested_rule_about_lines_has_one_chance_in_a_turn(past):
    past.write("AGENTS.md", "- Never use `eval()` in Python code.\n")
    past.printed("import", "AGENTS.md")
    claude = past.hooked()
    claude.prompt("go on")
    assert "breaks" not in claude.edit(MONEY, "\ndef ", "\neval('1')\ndef ")
    claude.edit(MONEY, "\ndef ", "\nx = 1\ndef ")
    claude.stop()

    assert summary_of(past, lesson_with(past, "eval")).startswith("kept 0 of 1 time · last broken today")


def test_a_declined_suggestion_is_no_longer_shown(past):
    past.printed("import")
    lesson = lesson_with(past, LINT)
    past.printed("confirm", lesson)

    assert "kept" not in summary_of(past, lesson)
