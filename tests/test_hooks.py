"""`pmb-lsp hook` as a process, with an engine and without one."""

import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import platformdirs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmb_lsp.agents import hooked_agents
from pmb_lsp.domain import quick_imports
from pmb_lsp.rpc import spool
from pmb_lsp.workspace.home import home_folder
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import PMB_LSP, REPOSITORY, eventually
from tests.test_engine_lifecycle import install_of_version

LESSON = "Never use float for money; convert amounts to cents with Decimal"
PROMPT = "Fix how money amounts are converted to cents: it uses float"
SECRET = "sk-ant-api03-" + "Zx9" * 12
_numbers = itertools.count()


def event(name, **fields):
    return {"session_id": "s", "hook_event_name": name, "prompt_id": "p", **fields}


def prompt(text=PROMPT):
    return event("UserPromptSubmit", prompt=text)


def ran(command, output, exit_code=0):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"t{next(_numbers)}"}
    if exit_code:
        return event("PostToolUseFailure", error=f"Exit code {exit_code}\n{output}", **call)
    return event("PostToolUse", tool_response={"stdout": output}, **call)


def hook(project, payload, *arguments, seconds=DEADLINE, **env):
    """Unless a test is about the deadline, that is lifted: the machine may be busy."""
    given = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    env["PMB_LSP_HOOK_SECONDS"] = str(seconds)
    finished = project.run("hook", *(arguments or ["claude-code"]), input=given, text=False, env=env)
    assert finished.returncode == 0
    assert b"Traceback" not in finished.stderr
    return finished


def context(finished):
    return json.loads(finished.stdout)["hookSpecificOutput"]["additionalContext"]


def spooled(machine):
    return [
        json.loads(file.read_text())["event"] for file in sorted(machine.home.glob("stores/*/spool/*.json"))
    ]


def outcomes(project):
    return project.query("SELECT result FROM outcomes ORDER BY id")


def test_a_turn_is_given_its_lesson_and_gets_its_outcome_though_every_event_comes_twice(project):
    project.remember(LESSON)
    story = [prompt(), ran("pytest", "1 failed in 0.1s", 1), ran("pytest", "1 passed in 0.1s"), event("Stop")]

    replies = [hook(project, each) for each in story for _ in range(2)]

    assert LESSON in context(replies[0])
    assert [reply.stdout for reply in replies[1:]] == [b""] * 7
    assert outcomes(project) == [("fail",), ("pass",)]
    assert project.query("SELECT actor, result FROM turns") == [("agent:claude-code", "pass")]


@pytest.mark.processes
def test_a_hook_starts_the_engine_and_finds_the_project_from_anywhere(project, machine):
    project.remember(LESSON)
    project.ask("stop")
    elsewhere = project.at("..")

    assert LESSON in context(hook(elsewhere, prompt() | {"cwd": str(project.root / "tests")}))
    named = hook(elsewhere, prompt() | {"session_id": "t"}, "codex", f"--workspace={project.root}")
    assert LESSON in context(named)
    assert len(list(machine.home.glob("stores/*"))) == 1


@pytest.mark.processes
def test_a_reply_that_nobody_took_does_not_count_as_shown(project):
    project.remember(LESSON)
    unread, stdout = os.pipe()
    os.close(unread)
    options = {"capture_output": False, "stdout": stdout, "env": {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}}

    assert project.run("hook", "claude-code", input=json.dumps(prompt()), **options).returncode == 0

    os.close(stdout)
    assert project.query("SELECT 1 FROM surfacings WHERE NOT pending") == []
    assert LESSON in context(hook(project, prompt() | {"prompt_id": "next"}))
    assert project.query("SELECT 1 FROM surfacings WHERE NOT pending") == [(1,)]


@pytest.mark.processes
def test_while_the_engine_is_up_a_hook_imports_nothing_slow(project, machine):
    project.remember(LESSON)
    read = event("PostToolUse", tool_name="Read", tool_input={"file_path": "README.md"})
    # Without `site`, since an install's .pth files may import anything.
    python = [sys.executable, "-S", "-X", "importtime", "-c"]
    env = machine.env | {"PMB_LSP_HOOK_SECONDS": str(DEADLINE), "PYTHONPATH": str(REPOSITORY)}

    def run(program, *arguments, payload=None):
        options = {"input": json.dumps(payload), "capture_output": True, "text": True, "env": env}
        finished = subprocess.run([*python, program, *arguments], cwd=project.root, **options)
        names = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
        return finished.stdout, {name for name in names if not name.startswith("pmb_lsp")}

    _, allowed = run("import os, __future__, _json, _socket, zlib")
    main = "from pmb_lsp.__main__ import main; main()"
    runs = [run(main, "hook", "claude-code", payload=each) for each in (prompt(), read, ran("ls", "a.py"))]
    attempts = [{"command": "cd api && ls"}, {"file_path": "a.py", "old_string": "a", "new_string": "b"}]
    for name, arguments in zip(("Bash", "Edit"), attempts, strict=True):
        attempt = event("PreToolUse", tool_name=name, tool_input=arguments)
        runs.append(run(main, "hook", "claude-code", payload=attempt))
    runs += [run(main, "hook", agent, payload=event("Notification")) for agent in hooked_agents()]

    assert LESSON in runs[0][0]
    assert [names - allowed for _, names in runs] == [set()] * len(runs)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@settings(max_examples=50)
@given(_JSON, st.booleans())
def test_a_hooks_json_is_the_standard_one(value, ensure_ascii):
    text = json.dumps(value, ensure_ascii=ensure_ascii)

    assert quick_imports.json.dumps(value, ensure_ascii=ensure_ascii) == text
    for form in (f" {text}\r\n", *(text.encode(each, "surrogatepass") for each in ("utf-8", "utf-16"))):
        assert repr(quick_imports.json.loads(form)) == repr(json.loads(form))


@pytest.mark.parametrize("text", ["", " ", "{", '{"a": }', "{} {}", '"\n"', "\ufeff{}"])
def test_a_hooks_json_refuses_what_the_standard_one_does(text):
    with pytest.raises(json.JSONDecodeError):
        quick_imports.json.loads(text)


@pytest.mark.processes
def test_what_a_frozen_engine_missed_is_spooled_bare_and_taken_in_once_and_in_order(project, machine):
    pid = project.ask("status")["pid"]
    story = [
        prompt("Private words"),
        ran("cat private.txt", "Private text"),
        ran(f"KEY={SECRET} pytest", f"{SECRET}\n1 failed in 0.1s", 1),
    ]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert [hook(project, each, seconds=6).stdout for each in story] == [b""] * 3
        kept = spooled(machine)
    finally:
        os.kill(pid, signal.SIGCONT)
    for each in (story[-1], ran("pytest", "1 passed in 0.1s"), event("Stop")):
        hook(project, each)

    assert [(each["kind"], each["room"]) for each in kept] == [("prompt", 0), *[("command", 0)] * 2]
    assert "private" not in json.dumps([{**each, "cwd": ""} for each in kept]).lower()
    assert SECRET not in json.dumps(kept)
    assert spooled(machine) == []
    assert outcomes(project) == [("fail",), ("pass",)]
    assert project.query("SELECT count(*) FROM turns") == [(1,)]


@pytest.mark.processes
def test_a_correction_that_meets_a_frozen_engine_is_kept_and_the_rest_of_its_prompt_is_not(project, machine):
    hook(project, prompt())
    pid = project.ask("status")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        hook(project, prompt("That broke my private branch. Never force-push to main."), seconds=6)
        kept = spooled(machine)
    finally:
        os.kill(pid, signal.SIGCONT)
    hook(project, event("Stop"))

    assert [each["prompt"] for each in kept] == ["Never force-push to main."]
    assert [each["content"] for each in project.ask("list")] == ["Never force-push to main."]


@pytest.mark.engine_process
def test_a_dead_engine_is_replaced_and_the_new_one_passes_over_a_torn_event(project, machine):
    hook(project, prompt())
    folder = project.store / "spool"
    project.kill_engine()
    folder.mkdir(exist_ok=True)
    (folder / "0-torn.json").write_text('{"checkout": "')
    (folder / "0-unknown.json").write_text("[]")

    hook(project, ran("pytest", "1 failed in 0.1s", 1))

    eventually(lambda: not list(folder.iterdir()))
    assert outcomes(project) == [("fail",)]


@pytest.mark.processes
def test_a_newer_hook_replaces_an_older_engine(project, machine):
    project.remember(LESSON)
    command = [install_of_version(machine, "99.0.0"), "-m", "pmb_lsp", "hook", "kiro"]
    env = machine.env | {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}

    reply = subprocess.check_output(command, input=json.dumps(prompt()), text=True, cwd=project.root, env=env)

    assert LESSON in reply
    assert project.ask("status")["version"] == "99.0.0"


@pytest.mark.engine_process
def test_events_outlast_a_damaged_store(project, machine):
    database = project.store / "memory.sqlite"
    project.ask("stop")
    sound = database.read_bytes()
    database.write_bytes(b"not a database" * 100)

    for each in (prompt(), ran("pytest", "1 passed in 0.1s"), event("Stop")):
        assert hook(project, each).stdout == b""
    assert "memory.sqlite" in hook(project, b"", PMB_LSP_PROBE="nonce").stderr.decode()

    eventually(lambda: not machine.engines())
    database.write_bytes(sound)
    assert project.query("SELECT result FROM turns") == [("pass",)]


def test_a_spooled_event_is_bounded(project, machine):
    (machine.home / "user.sqlite").write_text("damaged, so that no engine starts")

    hook(project, ran("cat > a <<EOF\n" + "line\n" * 50_000 + "EOF\npytest", "line\n" * 50_000))

    [kept] = spooled(machine)
    assert kept["command"].endswith("pytest")
    assert len(kept["command"] + kept["output"]) <= 128_000
    assert not kept["finished"]


@pytest.mark.processes
def test_events_outlast_a_locked_store(project):
    hook(project, prompt())
    with closing(sqlite3.connect(project.store / "memory.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        hook(project, ran("pytest", "1 passed in 0.1s"), seconds=6)
    hook(project, event("Stop"))

    assert outcomes(project) == [("pass",)]


def test_the_spool_keeps_only_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MAX_EVENTS", 3)
    for at in (8, 9, 10, 11):
        spool.put(tmp_path, {"checkout": "", "event": {"at": at}})

    assert [each["event"]["at"] for each in spool.take(tmp_path)] == [9, 10, 11]


@pytest.mark.parametrize(
    ("payload", "arguments", "complaint"),
    [
        (b"", [], "not an event"),
        (b"\xff\x00{]" * 99, [], "not an event"),
        (b"[]", [], "JSON object"),
        (b"[" * 100_000, [], "recursion"),
        (b"{}", [], ""),
        (event("PostToolUse", tool_name="Bash", tool_input=7), [], ""),
        (prompt(), ["nobody"], "choose from claude-code"),
        (prompt(), ["codex", "--wrong"], "usage"),
        (prompt(), ["codex", "--workspace", "missing"], "not a folder"),
    ],
    ids=itertools.count(),
)
def test_bad_input_ends_quietly_and_leaves_nothing(project, machine, payload, arguments, complaint):
    finished = hook(project, payload, *arguments)

    assert finished.stdout == b""
    assert complaint in finished.stderr.decode()
    assert not (machine.home / "stores").exists()


def test_a_home_that_cannot_be_written_stops_no_prompt(project, machine):
    shutil.rmtree(machine.home)
    machine.home.touch()  # even root cannot write into a file

    assert str(machine.home) in hook(project, prompt()).stderr.decode()


@pytest.mark.processes
def test_a_payload_is_read_however_it_is_encoded_and_however_long(project):
    hook(project, prompt())
    for encoding, lines in (("utf-8-sig", 1), ("utf-16", 1), ("utf-8", 2_000_000)):
        payload = ran("pytest", "{é} line\n" * lines + "1 passed in 0.1s")
        hook(project, (json.dumps(payload, ensure_ascii=False) + "\r\n").encode(encoding))

    assert outcomes(project) == [("pass",)] * 3


def test_stdin_need_not_be_closed(project):
    project.remember(LESSON)

    def reply_to(given, seconds):
        env = project.machine.env | {"PMB_LSP_HOOK_SECONDS": seconds}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([PMB_LSP, "hook", "kiro"], cwd=project.root, env=env, **pipes) as process:
            os.write(process.stdin.fileno(), given)
            assert process.wait(DEADLINE) == 0
            return process.stdout.read().decode()

    assert reply_to(b"", "") == ""
    assert LESSON in reply_to(json.dumps(prompt()).encode(), "600")


@pytest.mark.processes
def test_a_probe_reaches_the_engine_through_the_launcher_and_records_nothing(project, machine):
    assert context(hook(project, prompt(), "gemini", PMB_LSP_PROBE="nonce")) == "nonce"
    launched = subprocess.check_output(
        [machine.home / "bin" / "pmb-lsp", "hook", "cursor"],
        cwd=project.root,
        env={"HOME": machine.env["HOME"], "PMB_LSP_PROBE": "nonce"},
    )

    assert json.loads(launched) == {"additional_context": "nonce"}
    assert len(machine.engines()) == 1
    assert project.query("SELECT * FROM turns") == []


@pytest.mark.parametrize("data_home", ["", "relative", "/data"])
def test_the_default_home_is_the_platforms(monkeypatch, data_home):
    monkeypatch.delenv("PMB_LSP_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", data_home)

    assert home_folder() == platformdirs.user_data_path("pmb-lsp", appauthor=False)
