"""From a lesson to its delivery, its evidence and its lens, through the installed program."""

import json
import sys
from pathlib import Path
from urllib.parse import quote

from tests.support.agent import BareAgent
from tests.support.hooked import surface_id
from tests.support.machine import eventually, is_gone

MONEY = "ledgerly/money.py"
LESSON = "Never use float for money: 19.99 zł loses a grosz"


def hook_line(project, event):
    settings = json.loads((project.root / ".claude" / "settings.local.json").read_bytes())
    return settings["hooks"][event][0]["hooks"][0]["command"]


def as_vs_code_spells_it(path):
    return f"file:///{path.drive[0].lower()}%3A{quote(path.as_posix()[2:])}"


def test_one_engine_serves_on_a_port_and_keeps_a_lesson_through_a_stop(project, machine):
    project.remember(LESSON)
    status = project.ask("status")

    assert json.loads(Path(status["store"], "engine.json").read_bytes())["port"]
    assert project.at("ledgerly").ask("status")["pid"] == status["pid"]
    project.printed("stop")
    assert is_gone(status["pid"])
    assert project.contents() == [LESSON]


def test_recall_by_meaning_works_and_its_vectors_are_in_lancedb(semantic_project):
    project = semantic_project
    project.remember("Never use float for money")
    project.remember("The documentation is built with Sphinx")
    project.printed("warmup")

    found = project.ask("recall", "currency amounts and rounding errors")

    assert found["results"][0]["content"] == "Never use float for money"
    project.printed("stop")
    checks = {each["check"]: each for each in project.ask("doctor")["checks"]}
    assert (checks["vectors"]["detail"], checks["model"]["level"]) == ("intact", "ok")


def test_doctor_runs_the_hook_and_the_server_that_connect_wrote(project):
    project.printed("connect", "opencode", "--user")  # its hooks run in cmd, and Wine has no PowerShell

    checks = json.loads(project.run("doctor", "--json").stdout)["checks"]

    assert {each["level"] for each in checks if each["check"] == "opencode"} == {"ok"}, checks
    assert "git" not in {each["check"] for each in checks}


def test_an_agent_records_and_recalls_through_the_launcher(project, machine):
    project.printed("status")
    agent = BareAgent([machine.home / "bin" / "pmb-lsp.cmd", "mcp"], machine.env, project.root, "test-agent")
    machine.clients.append(agent)

    lesson = agent.record(LESSON, anchor=f"{project.root / MONEY}::to_cents")

    assert [each["content"] for each in agent.call("recall", query="grosz")["results"]] == [LESSON]
    assert project.ask("show", lesson)["anchor"] == f"{MONEY}::to_cents"


def test_the_line_that_connect_wrote_starts_an_engine_and_delivers(project, machine, cmd):
    project.remember(LESSON, f"{MONEY}::to_cents")
    project.printed("connect", "claude-code")
    project.printed("stop")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project.root)}
    without_home = {name: value for name, value in machine.env.items() if name != "PMB_LSP_HOME"}

    finished = cmd(
        hook_line(project, "UserPromptSubmit"),
        json.dumps(event | {"prompt": r"Round up in ledgerly\money.py"}, ensure_ascii=False),
        without_home,
    )

    assert (finished.returncode, finished.stderr) == (0, "")
    assert LESSON in json.loads(finished.stdout)["hookSpecificOutput"]["additionalContext"]
    assert LESSON in project.printed("told")


def test_a_read_delivers_however_the_agent_spells_the_path(project):
    project.remember(LESSON, f"{MONEY}::to_cents")
    for spell in (str, Path.as_posix, lambda path: str(path).swapcase()):
        given = {"file_path": spell(project.root / MONEY)}

        assert LESSON in project.hooked().tool("Read", given, cwd=spell(project.root)), given


def test_a_failed_check_counts_for_the_lesson_that_was_shown(project):
    lesson = project.remember(LESSON, f"{MONEY}::to_cents")
    conversation = project.hooked()
    conversation.prompt("Tidy up")

    assert surface_id(conversation.read(MONEY))
    conversation.tests(passed=False)
    conversation.stop()

    impact = project.impact_of(lesson)
    assert (impact["n"], impact["success_rate"]) == (1, 0), impact


def test_run_passes_a_checks_output_and_exit_code_on(project):
    project.write("tests/test_sum.py", "def test_sum():\r\n    assert 1 + 1 == 3\r\n")
    project.printed("status")  # `run` waits only so long for an engine to start

    finished = project.run("run", "--", sys.executable, "-m", "pytest", "-q", "tests/test_sum.py", input="")

    assert (finished.returncode, "1 failed" in finished.stdout) == (1, True)
    assert project.query("SELECT count(*) FROM outcomes") == [(1,)]


def test_an_enforced_rule_refuses(project):
    project.ask("remember", "Install with uv, as the lock file is uv's", "--never-run", "pip", "--enforce")
    conversation = project.hooked()

    conversation.tool("Bash", {"command": "pip.exe install rich"}, "PreToolUse")

    assert conversation.reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    conversation.tool("Bash", {"command": "uv add rich"}, "PreToolUse")
    assert conversation.reply == {}


def test_a_lens_follows_its_function_in_a_crlf_file(project):
    project.write("prices.py", "# Ceny w złotych\r\n\r\n\r\ndef net(price):\r\n    return price / 1.23\r\n")
    project.remember(LESSON, r".\prices.py::net")
    editor, uri = project.editor(), as_vs_code_spells_it(project.root / "prices.py")

    editor.open(uri, (project.root / "prices.py").read_bytes().decode())

    [(line, title)] = editor.titles(uri)
    assert (line, "Never use float" in title) == (3, True)
    editor.type(uri, "import decimal\r\n", (1, 0))
    eventually(lambda: editor.titles(uri) == [(4, title)])
