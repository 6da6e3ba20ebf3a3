"""Job objects, the launcher, a missing runtime, and the encoding of pipes."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import win32api
import win32con
import win32job

from pmb_lsp.workspace.projects import ADDRESS_FILE
from tests.support.machine import eventually, is_gone

LESSON = "Never use float for money: 19.99 zł → 1999"
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
# It runs the hook only once it has the event, and by then it is in the job.
AGENT = "import subprocess, sys; subprocess.run(sys.argv[1:], input=sys.stdin.buffer.read())"


def job_with(limits):
    job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
    information = win32job.QueryInformationJobObject(job, kind)
    information["BasicLimitInformation"]["LimitFlags"] = limits
    win32job.SetInformationJobObject(job, kind, information)
    return job


def engine_started_in_a_job(project, limits=0):
    """The id of the engine that answered a hook. Every process that was still in the job has been ended."""
    project.remember(LESSON, "ledgerly/money.py")
    project.printed("stop")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Tidy ledgerly/money.py"}
    job = job_with(limits | win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
    command = [sys.executable, "-c", AGENT, project.machine.program, "hook", "claude-code"]
    with subprocess.Popen(command, cwd=project.root, env=project.machine.env, **PIPES) as agent:
        handle = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, agent.pid)
        win32job.AssignProcessToJobObject(job, handle)
        reply, errors = agent.communicate(json.dumps(event | {"cwd": str(project.root)}).encode())
    assert b"Never use float" in reply, errors
    [address] = project.machine.home.glob(f"stores/*/{ADDRESS_FILE}")
    pid = json.loads(address.read_bytes())["pid"]
    job.Close()
    return pid


def test_the_engine_outlives_a_job_that_lets_it_leave(project):
    pid = engine_started_in_a_job(project, win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK)

    assert project.ask("status")["pid"] == pid


def test_in_a_job_that_lets_none_leave_the_hook_delivers_and_nothing_is_lost(project):
    pid = engine_started_in_a_job(project)

    eventually(lambda: is_gone(pid))
    assert project.contents() == [LESSON]
    assert LESSON in project.printed("told")


def test_the_launcher_is_ascii_and_passes_on_its_arguments_and_exit_code(project, machine, cmd):
    project.printed("status")
    launcher = machine.home / "bin" / "pmb-lsp.cmd"

    assert launcher.read_bytes().isascii()
    assert cmd(f'"{launcher}" remember "{LESSON}"').returncode == 0
    assert cmd(f'"{launcher}" no-such-command').returncode == 2
    assert project.contents() == [LESSON]


def test_piped_output_and_errors_are_utf_8(project):
    project.remember(LESSON)

    assert LESSON in project.printed("list")
    assert "złoty" in project.refusal("import", "złoty.json")


def test_a_client_that_dies_takes_its_server_with_it(project, machine):
    """The test keeps the server's input open. Two launchers stand between the server and its client."""
    client = "import subprocess, sys; subprocess.call([sys.argv[1], 'mcp'], stdin=0, stdout=1)"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    command = [sys.executable, "-c", client, machine.program]
    with subprocess.Popen(command, cwd=project.root, env=machine.env, **PIPES) as process:
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        assert b"serverInfo" in process.stdout.readline()

        process.kill()

        assert process.stdout.read() == b""


@pytest.fixture
def without_the_runtime(machine):
    """A copy of onnxruntime that asks Windows for a DLL that it lacks, in place of Visual C++'s."""
    copy = machine.folder / "modules" / "onnxruntime"
    shutil.copytree(Path(find_spec("onnxruntime").origin).parent, copy)
    for library in copy.rglob("*.pyd"):
        library.write_bytes(library.read_bytes().replace(b"MSVCP140.dll", b"MSVCP000.dll"))
    machine.env["PYTHONPATH"] = str(copy.parent)


@pytest.mark.usefixtures("without_the_runtime")
def test_without_the_visual_cpp_runtime_search_is_by_words_and_the_remedy_is_named(semantic_project):
    project = semantic_project
    project.remember(LESSON)

    assert "Visual C++ Redistributable" in project.refusal("warmup")
    assert [each["content"] for each in project.ask("recall", "float")["results"]] == [LESSON]
    assert "vc_redist.x64.exe" in project.printed("doctor")
