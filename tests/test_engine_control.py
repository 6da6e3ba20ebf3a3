"""Stopping an engine, whatever state it is in, and replacing it after an upgrade."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from pmb_lsp import __version__
from tests.support.jsonrpc import RpcError
from tests.support.machine import eventually, is_gone
from tests.test_engine_lifecycle import install_of_version, status_from

pytestmark = pytest.mark.processes

MONEY = "ledgerly/money.py"

HELD_BACK = """
import os, sys, time
while "pmb_lsp.daemon" in sys.orig_argv and not os.path.exists("go"):
    time.sleep(0.05)
"""

SLOW_STATUS = """
import sys, time
if "pmb_lsp.daemon" in sys.orig_argv:
    from pmb_lsp.engine.views import status
    answer = status.status
    status.status = lambda request: time.sleep(3) or answer(request)
"""


@pytest.fixture
def suspend(project):
    suspended = []

    def suspend():
        suspended.append(pid := project.ask("status")["pid"])
        os.kill(pid, signal.SIGSTOP)
        return pid

    yield suspend
    for pid in suspended:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("has_winner", [True, False])
def test_stop_also_ends_an_engine_that_was_still_starting(project, machine, has_winner):
    payload = {"session_id": "s", "cwd": str(project.root), "hook_event_name": "Stop"}
    slowly = machine.on_startup(HELD_BACK) | {"PMB_LSP_HOOK_SECONDS": "60"}
    project.run("hook", "claude-code", input=json.dumps(payload), env=slowly)
    [late] = machine.engines()
    if has_winner:
        project.ask("status")

    project.ask("stop")
    (machine.home / "go").touch()

    eventually(lambda: is_gone(late.pid) or list(machine.home.glob("stores/*/engine.json")))
    assert not list(machine.home.glob("stores/*/engine.json"))
    assert project.ask("status")["pid"] != late.pid


def test_a_suspended_engine_is_named_to_every_client_and_stop_ends_it(project, suspend):
    agent, editor = project.agent(), project.editor()
    agent.record("Written before", anchor=MONEY)
    editor.open(MONEY)
    editor.lenses(MONEY)
    pid = suspend()
    cause = rf"process {pid}\) is suspended.*pmb-lsp stop"

    with pytest.raises(RpcError, match=cause):
        agent.call("find_lessons")
    with pytest.raises(RpcError, match=cause):
        editor.command("pmb.remember", text="Written meanwhile", uri=editor.uri(MONEY))
    assert "is suspended" in project.refusal("list")

    assert project.ask("stop") == {"stopped": True}
    assert is_gone(pid)
    agent.record("Written afterwards")
    assert sorted(project.contents()) == ["Written afterwards", "Written before"]


def test_a_slow_answer_is_waited_for(project, machine):
    assert project.ask("status", env=machine.on_startup(SLOW_STATUS))["memories"] == 0


def test_stop_spares_another_process_that_has_a_dead_engines_number(project):
    address = project.store / "engine.json"
    project.kill_engine()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        try:
            other.send_signal(signal.SIGSTOP)
            address.write_text(json.dumps(json.loads(address.read_text()) | {"pid": other.pid}))

            assert project.ask("stop") == {"stopped": False}
            assert psutil.Process(other.pid).status() == psutil.STATUS_STOPPED
        finally:
            other.kill()


def reword_status(python):
    """As an upgrade between two commits does."""
    file = python.parent / "pmb_lsp" / "engine" / "views" / "status.py"
    file.write_text(file.read_text().replace('"version": __version__', '"version": "upgraded"'))


@pytest.mark.parametrize("first_to_run", ["command", "SessionStart", "UserPromptSubmit"])
def test_an_upgrade_that_keeps_the_version_number_replaces_the_engine(project, machine, first_to_run):
    python = install_of_version(machine, __version__)
    old = status_from(python, project)["pid"]

    reword_status(python)

    if first_to_run == "UserPromptSubmit":  # only a start looks at each file; an installer touches the folder
        (python.parent / "pmb_lsp").touch()
    if first_to_run != "command":
        payload = {"session_id": "s", "cwd": str(project.root), "hook_event_name": first_to_run}
        payload |= {"prompt": "Go on"} if first_to_run == "UserPromptSubmit" else {}
        subprocess.run(
            [python, "-m", "pmb_lsp", "hook", "claude-code"],
            input=json.dumps(payload).encode(),
            cwd=project.root,
            env=machine.env | {"PMB_LSP_HOOK_SECONDS": "60"},
            check=True,
        )
        assert is_gone(old)
    assert status_from(python, project)["version"] == "upgraded"


def test_of_two_installs_of_one_version_the_later_one_stays(project, machine):
    project.ask("status")
    reword_status(later := install_of_version(machine, __version__))

    new = status_from(later, project)

    assert new["version"] == "upgraded"
    project.hooked().start()
    assert project.ask("status")["pid"] == status_from(later, project)["pid"] == new["pid"]
    project.ask("stop")
    assert project.ask("status")["version"] == "upgraded"


def test_code_that_its_interpreter_does_not_start_replaces_the_engine_only_once(project, machine):
    """Run from a clone's folder, a front end has the clone's code, and its engine the installed one."""
    clone = install_of_version(machine, __version__).parent
    command = [sys.executable, "-m", "pmb_lsp", "status", "--json", "--workspace", project.root]

    first, second = (subprocess.check_output(command, cwd=clone, env=machine.env) for _ in range(2))

    assert json.loads(first)["pid"] == json.loads(second)["pid"]
