"""What macOS and Windows do differently, staged on this system. tests/windows runs a real Windows Python."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import click.core
import pytest

from pmb_lsp import cli
from pmb_lsp.rpc.wire import LOOPBACK, dial
from pmb_lsp.workspace import files, projects
from tests.support.machine import Project


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], check=True, timeout=120, **options)


@pytest.mark.processes
def test_a_git_in_the_current_folder_is_not_run(project, machine):
    """Windows looks there before PATH, as this PATH makes any system do."""
    project.write("git", f"#!/bin/sh\n: > '{project.root}/ran'\n")
    (project.root / "git").chmod(0o700)

    status = project.ask("status", env={"PATH": f".{os.pathsep}{machine.env['PATH']}"})

    assert not (project.root / "ran").exists()
    assert json.loads(Path(status["store"], "repository.json").read_text())["root_commits"]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a disk that tells case apart")
@pytest.mark.engine_process
def test_a_folder_spelled_in_another_case_is_one_store_only_if_it_is_one_folder(machine, monkeypatch):
    lower = machine.project("api")
    lower.remember("Written under the lower-case name")
    pid = lower.ask("status")["pid"]
    upper = Project(machine, lower.root.rename(machine.folder / "API"))
    lower.root.symlink_to(upper.root)  # both names now lead to it, as on macOS
    monkeypatch.setenv("PMB_LSP_HOME", str(machine.home))

    assert upper.contents() == ["Written under the lower-case name"]
    assert projects.address_of_engine(str(upper.root))["pid"] == pid
    assert machine.project("Api").contents() == []


@pytest.mark.skipif(sys.platform != "linux", reason="Linux leaves a full port's callers waiting")
def test_a_port_that_keeps_silent_counts_as_closed():
    """Windows is silent for two seconds where an engine has died, and a hook would never start another."""
    with socket.create_server((LOOPBACK, 0), backlog=0) as full, ExitStack() as callers:
        port = full.getsockname()[1]
        callers.enter_context(socket.create_connection((LOOPBACK, port)))

        with pytest.raises(ConnectionRefusedError):
            [callers.enter_context(closing(dial(None, port, 5))) for _ in range(10)]


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "Access is denied")] * 2

    def while_it_is_read(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", while_it_is_read)
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))

    files.write_atomically(tmp_path / "engine.json", "{}")

    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("engine.json", "{}")]


def test_a_database_on_a_windows_share_is_read(tmp_path):
    """Its URI is file://server/folder. This system reads the path //server/folder as /server/folder."""
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as writer:
        writer.execute("CREATE TABLE memories (id)")
    share = SimpleNamespace(as_uri=lambda: (tmp_path / "memory.sqlite").as_uri().replace("///", "//", 1))

    with closing(sqlite3.connect(projects.read_only_uri(share), uri=True)) as reader:
        assert reader.execute("SELECT name FROM sqlite_master").fetchall() == [("memories",)]


FILL_THE_LOG = """
import logging, os, pathlib, sys
from pmb_lsp.workspace.logs import log_to_file
log_to_file(pathlib.Path(sys.argv[1]))
crashes = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
for _ in range(2500):
    logging.warning("word " * 200)
os.write(crashes, b"the stack of a crash")
"""


def test_the_log_is_rotated_without_renaming_the_open_file(tmp_path):
    python(FILL_THE_LOG, tmp_path / "engine.log")

    assert (tmp_path / "engine.log").read_text().endswith("\nthe stack of a crash")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["engine.log", "engine.log.1"]
    assert max(file.stat().st_size for file in tmp_path.iterdir()) < 1_100_000


WATCH_THE_PARENT = """
import os, threading, time
from pmb_lsp.vectors.child import exit_with_parent
threading.Thread(target=exit_with_parent, daemon=True).start()
while not os.path.samestat(os.fstat(0), os.stat(os.devnull)):
    time.sleep(0.01)
print("free", flush=True)
os._exit(0)
"""


def test_a_child_waits_for_its_parent_on_a_copy_of_stdin():
    reading, writing = os.pipe()
    with open(reading) as source, open(writing):  # noqa: PTH123
        assert python(WATCH_THE_PARENT, stdin=source, capture_output=True).stdout == b"free\n"


def test_windows_gets_a_glob_and_a_rule_as_they_were_typed(project, machine, monkeypatch):
    typed = ["remember", "No floats", "--at", "ledgerly/*.py", "--rule", "float($X)"]
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(os, "environ", machine.env | {"X": "expanded"})
    monkeypatch.setattr(sys, "argv", ["pmb-lsp", *typed])
    monkeypatch.setattr(cli, "log_to_stderr", lambda: None)
    monkeypatch.chdir(project.root)

    with pytest.raises(SystemExit, match="0"):
        cli.main()

    [lesson] = project.ask("list")
    assert lesson["anchor"] == "ledgerly/*.py"
    assert "float($X)" in json.dumps(project.ask("show", lesson["id"]))
