"""The hook lines that `connect` writes on Windows, run in real PowerShell and, as Git Bash would, in bash."""

import json
import re
import shutil
import subprocess

import pytest

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.wiring import checks, hook_lines
from pmb_lsp.agents.wiring.hook_lines import REFUSAL_GUARD, HookShell, spelled
from pmb_lsp.agents.wiring.parts import QUOTING, Hooks, personal
from pmb_lsp.agents.wiring.sites import sites_of
from pmb_lsp.agents.wiring.updates import outdated_wiring, update
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.launcher import launcher_path
from tests.support.in_process import InProcessMachine
from tests.support.machine import REPOSITORY
from tests.support.wiring import equip

pytestmark = pytest.mark.agents

# Not bin/pwsh, a wrapper that needs more on the PATH.
POWERSHELL = HookShell("pwsh", str(REPOSITORY / ".cache/tools/powershell/powershell/pwsh"))
BASH = HookShell("bash", shutil.which("bash"))
PROFILE = "Zoë O'Neil $home"
PAYLOAD = '{"prompt": "Grüße, 你好"}'.encode()
# opencode has a plugin instead.
HOOKED = [name for name, agent in all_agents().items() if agent.dialect and name != "opencode"]
ECHO = f'#!/bin/sh\nprintf "%s " "$@"; {shutil.which("cat")}; exit "${{EXIT_CODE:-0}}"\n'


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for module in (hook_lines, checks):
        monkeypatch.setattr(module, "is_windows", lambda: True)
    machine = InProcessMachine(tmp_path / PROFILE)
    equip(machine, "pmb-lsp")
    machine.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    (machine.folder / "bin/pwsh").symlink_to(POWERSHELL.program)
    yield machine
    machine.close()


def run(shell, line, machine, **env):
    return subprocess.run(shell.command(line), input=PAYLOAD, capture_output=True, env=machine.env | env)


def hook_sites(name, project, *, user):
    checkout = None if user else find_checkout(project.root)
    return [site for site in sites_of(all_agents()[name], checkout) if site.role == "hooks"]


def lines_by_event(site):
    if isinstance(site.config.part, Hooks):
        return [(event, line) for event, _, line in site.config.part.commands(site.text)]
    return [(each["trigger"], each["action"]["command"]) for each in json.loads(site.text)["hooks"]]


def findings(project, name):
    found = json.loads(project.run("doctor", "--json").stdout)["checks"]
    return [(each["level"], each["detail"]) for each in found if each["check"] == name]


def put_echo(program):
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    program.write_text(ECHO)
    program.chmod(0o700)


@pytest.mark.parametrize("user", [False, True], ids=["project", "user"])
@pytest.mark.parametrize("name", HOOKED)
def test_each_line_passes_its_payload_on_and_lets_the_agent_work_without_pmb_lsp(project, name, user):
    machine = project.machine
    project.printed("connect", name, *["--user"] * user)
    lines = [each for site in hook_sites(name, project, user=user) for each in lines_by_event(site)]
    programs = (machine.folder / "bin/pmb-lsp", launcher_path(machine.home))
    for program in programs:
        put_echo(program)

    assert lines
    for shell in (POWERSHELL, BASH):
        for line in {line for _, line in lines}:
            finished = run(shell, line, machine)
            assert finished.returncode == 0, finished.stderr
            assert re.fullmatch(rb"hook [\w-]+ " + re.escape(PAYLOAD), finished.stdout)

    for program in programs:
        program.unlink()
    for shell in (POWERSHELL, BASH):
        for line in {line for event, line in lines if event in all_agents()[name].dialect.fails_closed}:
            assert run(shell, line, machine).returncode == 0


@pytest.mark.parametrize("shell", [POWERSHELL, BASH, HookShell("sh", "/bin/sh")], ids=lambda each: each.name)
def test_only_a_refusals_exit_code_is_passed_on(machine, shell):
    put_echo(program := machine.folder / "pmb-lsp")
    line = f"{spelled(str(program), {})} hook kiro{REFUSAL_GUARD}"

    assert [run(shell, line, machine, EXIT_CODE=code).returncode for code in "0123"] == [0, 0, 2, 0]
    program.unlink()
    assert run(shell, line, machine).returncode == 0


@pytest.mark.parametrize(("name", "event"), [("kiro", "PreToolUse"), ("windsurf", "pre_run_command")])
def test_an_enforced_rule_refuses_by_exit_code_through_powershell(project, name, event):
    project.printed("connect", name, "--user")
    lesson = project.remember(reason := "Größe matters: never make empty files")
    project.printed("edit", lesson, "--never-run", "touch", "--enforce")
    sites = hook_sites(name, project, user=True)
    [line] = [line for site in sites for each, line in lines_by_event(site) if each == event]
    call = {"session_id": "s", "cwd": str(project.root)}
    if name == "kiro":
        call |= {"hook_event_name": event, "tool_name": "execute_pwsh", "tool_input": {"command": "touch é"}}
    else:
        call |= {"agent_action_name": event, "trajectory_id": "s", "tool_info": {"command_line": "touch é"}}

    payload = json.dumps(call, ensure_ascii=False).encode()
    finished = subprocess.run(
        POWERSHELL.command(line), input=payload, capture_output=True, env=project.machine.env
    )

    assert finished.returncode == 2
    assert reason in finished.stderr.decode()


@pytest.mark.parametrize(
    "folder", ["R&D (old); #1", "a$(b) $$ `c`", "cost$", "‘a’ “b” 'c'", "100% [x] {y}, @z!"]
)
def test_no_character_of_a_path_is_taken_for_syntax(machine, folder):
    put_echo(program := machine.folder / folder / "pmb-lsp")

    for shell in (POWERSHELL, BASH):
        assert run(shell, f"{spelled(str(program), {})} hook", machine).stdout == b"hook " + PAYLOAD


def test_a_line_runs_at_the_end_of_the_pipeline_that_cursor_puts_it_in(machine):
    put_echo(program := machine.folder / "pmb-lsp")
    (payload := machine.folder / "payload.json").write_bytes(PAYLOAD)
    line = f"{spelled(str(program), {})} hook cursor"

    wrapped = f"Get-Content -LiteralPath $env:PAYLOAD -Raw | & {{ $input | {line} }}"

    assert run(POWERSHELL, wrapped, machine, PAYLOAD=str(payload)).stdout.strip() == b"hook cursor " + PAYLOAD


def test_doctor_fails_the_released_line_in_powershell_until_it_is_updated(project):
    project.printed("connect", "cursor", "--user")
    [site] = hook_sites("cursor", project, user=True)
    written = site.text
    now, released = (json.dumps(each)[1:-1] for each in (personal().shell_line(), f'"{personal().program}"'))
    site.path.write_text(written.replace(now, released))

    [error] = [detail for level, detail in findings(project, "cursor") if level == "error"]
    assert error.startswith(f"{site.path}: in pwsh: ")
    assert site.lacks == [QUOTING]

    update(outdated_wiring(find_checkout(project.root)))
    assert site.text == written
    assert ("ok", f"{site.path}: the hook reaches the engine") in findings(project, "cursor")

    site.path.write_text(written.replace(now, released))
    project.printed("disconnect", "cursor", "--user")
    assert not site.path.exists()


def test_doctor_says_when_the_agents_shell_is_missing(project):
    project.printed("connect", "codex")
    (project.machine.folder / "bin/pwsh").unlink()

    [error] = [detail for level, detail in findings(project, "codex") if level == "error"]
    assert error.endswith("the agent runs its hooks in powershell, which is not on your PATH")
