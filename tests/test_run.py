"""`pmb-lsp run` must be invisible to whatever calls it."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.machine import PMB_LSP, eventually, is_gone

pytestmark = pytest.mark.processes


def start(project, *command, **streams):
    return subprocess.Popen(
        [PMB_LSP, "run", "--", *command], cwd=project.root, env=project.machine.env, **streams
    )


def test_input_output_and_exit_code_pass_through_and_nothing_else_is_kept(project, machine):
    junk = bytes(range(256)) * 5_000

    finished = project.run("run", "--", "sh", "-c", "cat; echo warning >&2; exit 3", input=junk, text=False)

    assert (finished.stdout, finished.stderr, finished.returncode) == (junk, b"warning\n", 3)
    assert not (machine.home / "stores").exists()


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [(["no-such-program"], 127), (["./pytest.ini"], 126), (["sh", "-c", "kill -9 $$"], 137)],
)
def test_exit_codes_are_a_shells(project, command, exit_code):
    assert project.run("run", "--", *command).returncode == exit_code


def test_a_check_is_stored_with_a_bounded_excerpt(project):
    project.write("tests/test_loud.py", "def test_loud():\n    print('x' * 1_000_000)\n    assert False\n")

    assert len(project.pytest().stdout) > 1_000_000

    [(kind, result, exit_code, excerpt)] = project.query(
        "SELECT kind, result, exit_code, excerpt FROM outcomes"
    )
    assert (kind, result, exit_code, len(excerpt)) == ("test", "fail", 1, 2_000)


def test_the_command_runs_even_when_the_engine_cannot(project, machine):
    (machine.home / "user.sqlite").write_text("damaged, so that no engine starts")

    finished = project.pytest()

    assert (finished.returncode, "1 failed" in finished.stdout) == (1, True)
    assert "the outcome was not recorded" in finished.stderr


def test_on_a_terminal_the_command_still_sees_one(project):
    screen, terminal = os.openpty()

    with start(project, sys.executable, "-c", "import sys; print(sys.stdout.isatty())", stdout=terminal):
        assert os.read(screen, 4) == b"True"


def test_a_slow_reader_gets_everything_and_a_leftover_child_holds_nothing_up(project):
    script = "sleep 600 & echo $!; head -c 100000 /dev/zero"
    with start(project, "sh", "-c", script, stdout=subprocess.PIPE, bufsize=0) as run:
        leftover = int(run.stdout.readline())
        try:
            time.sleep(1.5)
            assert len(run.stdout.read()) == 100_000
        finally:
            os.kill(leftover, signal.SIGKILL)


def test_a_closed_pipe_or_a_request_to_end_reaches_the_command(project):
    with start(project, "yes", stdout=subprocess.PIPE) as run:
        run.stdout.close()
        assert run.wait() == 128 + signal.SIGPIPE
    with start(project, "sh", "-c", "echo $$; exec sleep 600", stdout=subprocess.PIPE) as run:
        command = int(run.stdout.readline())
        run.terminate()
        eventually(lambda: is_gone(command))


def test_merged_streams_keep_their_order_on_a_non_blocking_pipe(project):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    script = "for n in 1 2 3; do echo out; echo err >&2; done; head -c 300000 /dev/zero"

    with start(project, "sh", "-c", script, stdout=writing, stderr=writing), open(reading, "rb") as output:  # noqa: PTH123
        os.close(writing)
        time.sleep(1)
        assert output.read() == b"out\nerr\n" * 3 + bytes(300_000)


def test_a_stuck_engine_does_not_keep_the_caller_waiting(project):
    assert project.run("config", "set", "checks.lint", "./other", "verify", "--project").returncode == 0
    project.write("verify", "echo checked; exit 3")
    project.run("run", "--", "sh", "verify")
    assert project.query("SELECT kind, result FROM outcomes") == [("lint", "fail")]
    engine = json.loads(project.run("status", "--json").stdout)["pid"]

    os.kill(engine, signal.SIGSTOP)
    try:
        finished = project.run("run", "--", "sh", "verify")
    finally:
        os.kill(engine, signal.SIGCONT)

    assert (finished.returncode, finished.stdout) == (3, "checked\n")
    assert "the outcome was not recorded" in finished.stderr
