"""Who can reach the memory, and that it reaches nobody."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.story.play import LspEditor, Narrator, play
from tests.support.machine import REPOSITORY, Machine

IN_AN_EMPTY_NETWORK = ["unshare", "--map-root-user", "--net"]


@pytest.fixture
def _no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.usefixtures("_no_umask")
@pytest.mark.processes
def test_all_that_is_kept_is_the_users_alone_whatever_the_umask(machine, project):
    machine.env["PMB_LSP_HOME"] = str(home := machine.folder / "fresh")
    project.ask("config", "set", "model.enabled", "false")
    project.ask("config", "set", "duplicates.merge", "false", "--project")
    project.hooked().tests(passed=True)  # with no engine yet, so that it is spooled
    project.ask("remember", "Private", "--scope", "user")
    project.ask("connect", "claude-code")
    project.ask("backup")
    project.ask("token", "add", "guest")
    export = Path(project.ask("export", "--out", machine.folder / "memory.json")["path"])
    project.editor().lenses("ledgerly/money.py")

    socket_path = Path(json.loads((project.store / "engine.json").read_text())["path"])
    kept = [home, *home.rglob("*"), socket_path, socket_path.parent, export]

    assert {"memory.sqlite-wal", "engine.log", "engine.sock", "spool"} <= {path.name for path in kept}
    assert [path for path in kept if path.exists() and path.stat().st_mode & 0o077] == []


@pytest.mark.processes
def test_no_port_is_opened_unasked(project):
    editor, agent = project.editor(), project.agent()
    agent.record("Keep cents whole", anchor="ledgerly/money.py::to_cents")
    editor.lenses("ledgerly/money.py")
    project.ask("graph")
    engine = psutil.Process(project.ask("status")["pid"])
    fronts = [psutil.Process(each.process.pid) for each in (editor, agent)]

    assert engine.net_connections("unix")
    for process in (engine, *fronts, *engine.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # a git command
            assert process.net_connections("inet") == []


@pytest.mark.usefixtures("model")
def test_the_story_runs_in_an_empty_network_and_attempts_no_connection(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*IN_AN_EMPTY_NETWORK, "true"]).returncode:
        pytest.skip("this system does not let a test make a network namespace")

    finished = subprocess.run(
        [*IN_AN_EMPTY_NETWORK, sys.executable, "-m", __name__, tmp_path],
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )

    assert finished.returncode == 0, finished.stderr
    after_the_story, after_one_attempt = map(int, finished.stdout.split()[-2:])
    if not after_one_attempt:
        pytest.skip("the story ran, but this kernel does not count attempts to connect")
    assert after_the_story == 0


def attempts():
    """The namespace has no route, so the kernel counts each try, by any process, native code or DNS."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    six = Path("/proc/net/snmp6").read_text().split() if Path("/proc/net/snmp6").exists() else []
    counts = dict(zip(names + six[::2], values + six[1::2], strict=True))
    return sum(int(counts.get(name, 0)) for name in ("OutNoRoutes", "Ip6OutNoRoutes"))


def play_and_count(folder):
    machine = Machine(folder, model=True)
    project = machine.project()
    try:
        play(project, LspEditor(project.editor()), Narrator())
        project.hooked().whole_turn("Is float fine for money?", passed=True)
        project.run("doctor")
    finally:
        machine.close()
    print(attempts())
    with socket.create_server(("", 0)) as own, socket.socket() as client:
        client.connect_ex(("127.0.0.1", own.getsockname()[1]))
    print(attempts())


if __name__ == "__main__":
    play_and_count(Path(sys.argv[1]))
