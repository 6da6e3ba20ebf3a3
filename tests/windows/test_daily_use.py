"""Files that git and Notepad have written, with CRLF, and the commands around the main job."""

import json
import subprocess
from urllib.request import ProxyHandler, build_opener

from tests.support.machine import Project

MONEY = "ledgerly/money.py"
LESSON = "Never use float for money: 19.99 zł loses a grosz"


def test_setup_connects_an_agent_and_a_rules_files_lines_become_lessons(project):
    rules = "\ufeff# Rules\r\n\r\n- Never run `pip install`; use `uv add`.\r\n- Keep prices in złoty.\r\n"
    project.write("CLAUDE.md", rules)
    project.at("../user").write(".claude/settings.json", before := '{\r\n  "model": "ł"\r\n}\r\n')
    settings = project.machine.folder / "user" / ".claude" / "settings.json"

    project.printed("setup", "--yes", "--user")

    assert "Keep prices in złoty." in project.contents()
    assert b"hook claude-code" in settings.read_bytes()
    project.printed("disconnect", "claude-code", "--user")
    assert settings.read_bytes() == before.encode()


def test_a_shared_lesson_reaches_a_crlf_clone_and_check_finds_what_breaks_it(project, machine):
    lesson = project.ask("remember", LESSON, "--at", r"ledgerly\*.py", "--rule", "float($X)")["id"]
    project.printed("share", lesson)
    project.git("add", ".")
    project.git("commit", "-qm", "Share a lesson")
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(machine.folder / "clone"))
    clone = Project(machine, machine.folder / "clone")

    assert clone.contents() == [LESSON]
    assert clone.run("check").returncode == 0
    clone.write("ledgerly/złoty.py", "# Ceny\r\nprice = float('19.99')\r\n")
    clone.git("add", ".")
    finished = clone.run("check", "--staged")
    assert (finished.returncode, "ledgerly/złoty.py:2" in finished.stdout) == (1, True), finished
    assert clone.git("status", "--short", ".pmb-lsp") == ""


def test_an_export_that_the_shell_redirects_is_imported_whole(project, machine, cmd):
    project.remember(LESSON, f"{MONEY}::to_cents")
    other = machine.project("other")

    cmd(f'"{machine.program}" export > ..\\memory.jsonl')
    other.printed("import", r"..\memory.jsonl")

    assert [(each["content"], each["anchor"]) for each in other.ask("list")] == [
        (LESSON, f"{MONEY}::to_cents")
    ]


def test_a_backup_is_restored_over_a_store_that_an_engine_has_open(project):
    project.remember(LESSON)
    backup = project.ask("backup")["project"]
    project.remember("Written after the backup")

    project.printed("restore-backup", backup)

    assert project.contents() == [LESSON]


def test_the_code_is_indexed_and_its_callers_are_found(project):
    assert "to_cents" in project.printed("outline", r"ledgerly\money.py")
    assert "test_money.py" in json.dumps(project.agent().call("blast_radius", anchor=f"{MONEY}::to_cents"))


def test_the_dashboard_shows_a_lesson(project, machine):
    project.remember(LESSON)
    command = [machine.program, "dashboard", "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=project.root, env=machine.env, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[-1].decode()
            with build_opener(ProxyHandler({})).open(f"{address}lessons") as page:
                assert LESSON in page.read().decode()
        finally:
            server.kill()
