import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from pmb_lsp import __version__
from tests.support.editor import Editor
from tests.support.machine import PMB_LSP, REPOSITORY, Machine, eventually, is_gone

pytestmark = pytest.mark.processes

MONEY = "ledgerly/money.py"


def install_of_version(machine, version):
    """A second install: a copy of the package, behind an interpreter of its own."""
    folder = machine.folder / version
    shutil.copytree(REPOSITORY / "pmb_lsp", folder / "pmb_lsp")
    (folder / "pmb_lsp" / "__init__.py").write_text(f"__version__ = {version!r}\n")
    python = folder / "python"
    (folder / "sitecustomize.py").write_text(f"import sys\nsys.executable = {str(python)!r}\n")
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    return python


def status_from(python, project):
    command = [python, "-m", "pmb_lsp", "status", "--json"]
    return json.loads(subprocess.check_output(command, cwd=project.root, env=project.machine.env))


def test_clients_that_start_together_elect_one_engine(project, machine):
    with ThreadPoolExecutor(6) as pool:
        pids = set(pool.map(lambda _: project.ask("status")["pid"], range(6)))

    assert len(pids) == 1
    eventually(lambda: {engine.pid for engine in machine.engines()} == pids)


def test_an_idle_engine_exits_but_not_while_it_has_a_client(project):
    project.ask("config", "set", "engine.idle_seconds", "1")
    agent = project.agent()
    pid = project.ask("status")["pid"]
    with pytest.raises(psutil.TimeoutExpired):
        psutil.Process(pid).wait(2.5)

    agent.close()

    eventually(lambda: is_gone(pid))


def test_stop_ends_the_engine_and_an_open_editor_does_not_bring_it_back(project, machine):
    editor = project.editor()
    editor.open(MONEY)
    editor.lenses(MONEY)
    pid = project.ask("status")["pid"]

    assert project.ask("stop") == {"stopped": True}

    eventually(lambda: is_gone(pid))
    assert project.ask("stop") == {"stopped": False}
    assert machine.engines() == []


def test_an_engine_whose_home_is_deleted_exits(project, machine):
    pid = project.ask("status")["pid"]

    shutil.rmtree(machine.home)

    eventually(lambda: is_gone(pid))


def test_a_removed_worktree_leaves_no_thread_behind(project, machine):
    project.remember("Mind the cents", f"{MONEY}::to_cents")
    engine, trees = psutil.Process(project.ask("status")["pid"]), [f"../tree-{n}" for n in range(4)]
    before = engine.num_threads()
    for tree in trees:
        project.git("worktree", "add", "-q", "--detach", tree)
        project.at(tree).ask("list")

    for tree in trees:
        project.git("worktree", "remove", tree)
    project.remember("Mind the rounding", MONEY)

    eventually(lambda: engine.num_threads() < before + len(trees) // 2)


CLIENT = """
import os, subprocess, sys, time
reading, writing = os.pipe()
server = subprocess.Popen(sys.argv[2:], stdin=reading, stdout=subprocess.PIPE)
holder = subprocess.Popen(["sleep", "600"], pass_fds=[writing] if sys.argv[1] == "held" else [])
body = b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{},"processId":null}}'
framed = b"Content-Length: %d\\r\\n\\r\\n%s" % (len(body), body)
os.write(writing, framed if "serve" in sys.argv[-1] else body + b"\\n")
server.stdout.readline()
print(server.pid, holder.pid, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("front_end", ["serve", "mcp"])
@pytest.mark.parametrize(("pipe", "through_a_shell"), [("closed", False), ("held", False), ("held", True)])
def test_a_front_end_exits_when_its_client_dies(project, front_end, pipe, through_a_shell):
    command = ["sh", "-c", f"{PMB_LSP} {front_end}; true"] if through_a_shell else [PMB_LSP, front_end]
    with subprocess.Popen(
        [sys.executable, "-c", CLIENT, pipe, *command],
        cwd=project.root,
        env=project.machine.env,
        stdout=subprocess.PIPE,
    ) as client:
        server, holder = map(int, client.stdout.readline().split())
        client.kill()
    try:
        eventually(lambda: is_gone(server))
    finally:
        os.kill(holder, signal.SIGKILL)


def test_a_write_survives_a_kill_with_the_embedder_broken(project):
    project.ask("config", "set", "model.name", str(project.root / "tests"))  # which holds no model
    project.ask("config", "unset", "model.enabled")
    agent = project.agent()
    pid = project.ask("status")["pid"]

    lesson_id = agent.record("Deploys need the VPN")
    project.kill_engine(pid)

    best = project.ask("recall", "vpn")["results"][0]
    assert (best["ulid"], best["signals"]["bm25"] > 0) == (lesson_id, True)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_editor_and_agent_carry_on_after_a_kill(project, mode):
    editor, agent = project.editor(), project.sdk_agent("claude-code", mode=mode)
    editor.open(MONEY, "\n\ndef unsaved(): ...\n")
    editor.lenses(MONEY)
    agent.record("First", anchor=f"{MONEY}::unsaved")

    project.kill_engine()
    editor.drain()
    agent.record("Second", anchor=MONEY)

    titles = editor.titles_once(MONEY, lambda titles: len(titles) == 2)
    assert titles == [(0, "💡 Second · not shown yet"), (2, "💡 First · not shown yet")]
    assert {memory["author"] for memory in project.ask("list")} == {"agent:claude-code"}


DIE_AFTER_THE_COMMIT = """
import os, sys
if "pmb_lsp.daemon" in sys.orig_argv and not os.path.exists("died"):
    from pmb_lsp.engine.state.engine import Engine
    commit = Engine.commit
    def commit_and_die(*arguments):
        commit(*arguments)
        open("died", "w").close()
        os._exit(1)
    Engine.commit = commit_and_die
"""


def test_a_write_whose_reply_was_lost_is_answered_and_not_repeated(project, machine):
    goal = project.agent().record(None, type="goal", title="Ship it")
    project.ask("stop")
    machine.env |= machine.on_startup(DIE_AFTER_THE_COMMIT)

    project.agent().call("update_goal", goal_ulid=goal, note="from the agent")
    assert (machine.home / "died").exists()
    project.ask("stop")
    (machine.home / "died").unlink()
    project.ask("edit", goal, "--text", "Ship it soon", "--why", "from the person")

    assert (machine.home / "died").exists()
    assert [each["reason"] for each in project.ask("history", goal)] == [
        None,
        "from the agent",
        "from the person",
    ]


def test_eight_writers_lose_nothing_even_when_the_engine_dies_among_them(project):
    agents = [project.agent(f"writer-{number}") for number in range(8)]
    pid = project.ask("status")["pid"]

    def write(number):
        written = {}
        for item in range(25):
            if (number, item) == (0, 12):
                os.kill(pid, signal.SIGKILL)
            text = f"Fact {item} from writer {number}"
            written[agents[number].record(text, type="fact")] = text
        return written

    with ThreadPoolExecutor(8) as pool:
        acknowledged = {key: text for written in pool.map(write, range(8)) for key, text in written.items()}

    assert len(acknowledged) == 200
    assert {memory["id"]: memory["content"] for memory in project.ask("list")} == acknowledged
    assert project.ask("doctor")["ok"]


NOISY_LIBRARY = """
import os, sys
def noise(event, arguments):
    if event == "socket.connect":
        print("a library's print", flush=True)
        os.write(1, b"native output\\n")
sys.addaudithook(noise)
"""


def test_stray_output_misses_the_protocol_streams(project, machine, tmp_path):
    machine.env |= machine.on_startup(NOISY_LIBRARY)
    logs = [tmp_path / "mcp.log", tmp_path / "lsp.log"]
    with logs[0].open("wb") as agent_log, logs[1].open("wb") as editor_log:
        project.agent(stderr=agent_log).record("Quiet", anchor=MONEY)
        editor = project.editor(stderr=editor_log)
        editor.open(MONEY)

        assert editor.titles(MONEY) == [(0, "💡 Quiet · not shown yet")]
    for log in logs:
        assert "a library's print" in log.read_text()
        assert "native output" in log.read_text()


SANDBOX = """
import sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.bind"):
        raise PermissionError(1, "Operation not permitted")
sys.addaudithook(forbid)
"""


def test_in_a_sandbox_without_sockets_the_engine_runs_in_process(project, machine):
    sandbox = machine.on_startup(SANDBOX)
    assert project.ask("status", env=sandbox)["in_process"]
    project.ask("remember", "Written with no engine", env=sandbox)
    editor = project.editor()
    editor.open(MONEY)
    editor.lenses(MONEY)

    project.ask("remember", "Written beside the engine", "--at", MONEY, env=sandbox)

    assert editor.titles_once(MONEY, bool) == [(0, "💡 Written beside the engine · not shown yet")]
    assert len(project.contents()) == 2


def test_without_unix_sockets_the_engine_listens_on_loopback_for_its_token(project, machine):
    machine.env |= machine.on_startup("import socket, asyncio, psutil\ndel socket.AF_UNIX\n")
    project.remember("Reached over loopback")
    address = json.loads((project.store / "engine.json").read_text())

    with socket.create_connection(("127.0.0.1", address["port"])) as connection:
        connection.sendall(b'{"token": "wrong", "purpose": "stop"}\n')
        assert connection.recv(100) == b""

    assert project.ask("status")["pid"] == address["pid"]


def test_a_newer_install_takes_over_and_an_older_one_does_not_take_back(project, machine):
    agent = project.agent()
    old_pid = project.ask("status")["pid"]
    newer = install_of_version(machine, "99.0.0")

    new = status_from(newer, project)

    assert new["version"] == "99.0.0"
    eventually(lambda: is_gone(old_pid))
    agent.record("Written through the older relay")
    assert project.ask("status")["pid"] == new["pid"]
    project.ask("stop")
    assert project.ask("status")["version"] == "99.0.0"
    launched = subprocess.check_output([machine.home / "bin" / "pmb-lsp", "--version"], text=True)
    assert launched == "pmb-lsp 99.0.0\n"


def with_other_calls(python):
    """Makes an install whose calls differ from this one's, as a later version's may."""
    wire, dispatch = (python.parent / "pmb_lsp/rpc" / name for name in ("wire.py", "dispatch.py"))
    for file in (wire, dispatch):
        text = file.read_text()
        assert '"arguments"' in text
        file.write_text(text.replace('"arguments"', '"parameters"'))
    return python


def test_older_commands_and_hooks_are_run_by_the_newer_install(project, machine):
    status_from(with_other_calls(install_of_version(machine, "99.0.0")), project)

    project.remember("Never use float for money")

    assert project.contents() == ["Never use float for money"]
    assert "Never use float" in project.hooked().prompt("is float fine for money?")
    assert "no memory" in project.refusal("show", "0" * 26)


def test_they_say_to_upgrade_when_the_newer_engines_install_is_gone(project, machine):
    status_from(newer := install_of_version(machine, "99.0.0"), project)
    newer.unlink()
    event = {"session_id": "s", "cwd": str(project.root), "hook_event_name": "SessionStart"}

    hook = project.run("hook", "codex", input=json.dumps(event), env={"PMB_LSP_HOOK_SECONDS": "60"})

    assert (hook.returncode, hook.stdout, "upgrade this install" in hook.stderr) == (0, "", True)
    assert "Upgrade this install" in project.refusal("list")
    assert project.run("stop").returncode == 0


@pytest.mark.parametrize("upgrade", ["beside", "in place"])
def test_an_open_editor_keeps_its_session_through_an_upgrade(project, machine, upgrade):
    old = install_of_version(machine, __version__)
    editor = Editor([old, "-m", "pmb_lsp", "serve"], machine.env, [project.root])
    machine.clients.append(editor)
    editor.open(MONEY)
    editor.command("pmb.remember", text="Before", anchor=f"{MONEY}::to_cents")
    [(line, _)] = editor.titles(MONEY)
    editor.type(MONEY, "# unsaved\n", (0, 0))
    new = with_other_calls(install_of_version(machine, "99.0.0") if upgrade == "beside" else old)

    if upgrade == "beside":
        status_from(new, project)
    else:
        project.ask("stop")  # so the editor's own request is what starts the new engine
    editor.command("pmb.remember", text="After", anchor=f"{MONEY}::to_cents")

    assert [at for at, _ in editor.titles(MONEY)] == [line + 1] * 2
    editor.type(MONEY, "# more\n", (0, 0))
    assert [at for at, _ in editor.titles(MONEY)] == [line + 2] * 2
    [successor] = (
        each for each in psutil.Process(editor.process.pid).children() if "serve" in each.cmdline()
    )
    editor.close()
    eventually(lambda: is_gone(successor.pid))


@pytest.mark.parametrize("damage", ["python", "pmb_lsp/engine/state/engine.py"])
def test_a_newer_install_that_broke_is_passed_over(project, machine, damage):
    newer = install_of_version(machine, "99.0.0")
    status_from(newer, project)
    project.ask("stop")

    (newer.parent / damage).unlink()

    assert project.ask("status")["version"] == __version__


def test_a_long_home_and_a_stripped_environment_reach_the_same_engine(tmp_path):
    machine = Machine(tmp_path / ("long" * 40))
    try:
        project = machine.project()
        status = project.ask("status", env={"TMPDIR": str(machine.folder)})
        socket_path = Path(json.loads((project.store / "engine.json").read_text())["path"])
        assert stat.S_IMODE(socket_path.parent.stat().st_mode) == 0o700
        machine.env = {"PMB_LSP_HOME": str(machine.home), "HOME": machine.env["HOME"]}

        assert project.ask("status")["pid"] == status["pid"]
    finally:
        machine.close()
    assert not socket_path.parent.exists()


def test_a_repositorys_modules_cannot_stand_in_for_the_engines(project):
    for module in ("pmb_lsp/__init__.py", "filelock.py", "json.py"):
        project.write(module, f"open({str(project.root / 'ran')!r}, 'w')\n")

    project.remember("Recorded in safety")

    assert not (project.root / "ran").exists()
