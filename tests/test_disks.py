import errno
import functools
import json
import os
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.store import database as database_module
from pmb_lsp.workspace.mounts import remote_file_system
from tests.support.agent import ToolError
from tests.support.machine import REPOSITORY, eventually

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
ON_NFS = """
import psutil, types
local = psutil.disk_partitions
share = types.SimpleNamespace(mountpoint={home!r}, fstype="nfs4", opts="rw")
psutil.disk_partitions = lambda all: [*local(all), share]
"""


def with_mounts_of_its_own(test):
    """Runs the test again in a mount namespace, where its mounts are private and end with it."""

    @functools.wraps(test)
    def run(**fixtures):
        if "HAS_OWN_MOUNTS" in os.environ:
            return test(**fixtures)
        probe = [*UNSHARE, "mount", "-t", "tmpfs", "probe", fixtures["machine"].home]
        if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
            pytest.skip("this system allows no mount namespace")
        options = ["-q", "-p", "no:cacheprovider", "--basetemp", fixtures["machine"].folder / "inner"]
        again = [*UNSHARE, sys.executable, "-m", "pytest", *options, f"{__file__}::{test.__name__}"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        ran = subprocess.run(again, cwd=REPOSITORY, env=env | {"HAS_OWN_MOUNTS": "1"}, capture_output=True)
        assert b"1 passed" in ran.stdout, ran.stdout.decode()
        return None

    return run


def put_home_on_a_small_disk(machine):
    settings = (machine.home / "config.toml").read_text()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "small", machine.home], check=True)
    (machine.home / "config.toml").write_text(settings)


@with_mounts_of_its_own
@pytest.mark.engine_process
def test_a_full_disk_refuses_writes_answers_reads_and_loses_nothing(machine, project):
    put_home_on_a_small_disk(machine)
    agent, store = project.agent(), project.store
    agent.record("Deploys need the VPN")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (machine.home / "ballast").write_bytes(bytes(8 * 2**20))

    assert "disk is full. Free some space" in project.refusal("remember", "One too many")
    assert "disk is full" in project.refusal("backup")
    assert project.contents() == ["Deploys need the VPN"]
    assert agent.call("recall", query="vpn")["results"][0]["content"] == "Deploys need the VPN"
    assert "only 0 MiB are free" in project.run("doctor").stdout
    assert (
        project.run("hook", "claude-code", input='{"hook_event_name": "Stop", "session_id": "a"}').returncode
        == 0
    )
    project.kill_engine()
    assert re.search("No space left|disk (is|may be) full", project.refusal("remember", "One too many"))

    (machine.home / "ballast").unlink()
    agent.record("There is room again")
    assert project.contents() == ["There is room again", "Deploys need the VPN"]
    assert project.ask("doctor")["ok"]
    assert [*store.glob("*backup*"), *store.glob(".*")] == []


@with_mounts_of_its_own
@pytest.mark.engine_process
def test_on_a_full_disk_a_stopped_engine_starts_and_each_lesson_is_told_once(machine, project):
    put_home_on_a_small_disk(machine)
    lesson = "Never use float for money; convert amounts to cents with Decimal"
    project.agent().call("record_batch", items=[{"type": "lesson", "content": lesson}])
    machine.clients.pop().close()
    project.ask("stop")

    def prompt(number):
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            (machine.home / f"ballast-{number}").write_bytes(bytes(8 * 2**20))
        fields = {"session_id": f"s{number // 2}", "prompt": "Convert money amounts from float to cents"}
        payload = json.dumps({"hook_event_name": "UserPromptSubmit", **fields})
        return project.run("hook", "claude-code", input=payload).stdout

    assert [lesson in prompt(number) for number in range(4)] == [True, False, True, False]


@contextmanager
def unwritable(monkeypatch, fails_at):
    """A full disk refuses the commit, and a read-only store the transaction."""
    transaction = database_module.Database.transaction

    @contextmanager
    def refusing(database):
        with transaction(database):
            if fails_at == "commit":
                yield
            raise UnavailableError("the disk is full")

    with monkeypatch.context() as patched:
        patched.setattr(database_module.Database, "transaction", refusing)
        yield


@pytest.mark.parametrize("fails_at", ["commit", "begin"])
def test_a_store_that_cannot_be_written_tells_as_usual_and_catches_up(project, monkeypatch, fails_at):
    standing, anchored, goal = "Ask before adding a dependency", "Round half to even", "Ship the refunds page"
    project.ask("pin", project.remember(standing))
    items = [
        {"type": "lesson", "content": anchored, "anchor": "ledgerly/money.py::to_cents"},
        {"type": "goal", "title": goal},
    ]
    project.agent().call("record_batch", items=items)
    earlier, conversation = project.hooked(), project.hooked()
    assert standing in earlier.start()

    def told(text):
        return [each for each in (standing, anchored, goal) if each in text]

    with unwritable(monkeypatch, fails_at):
        assert told(conversation.start()) == [standing, goal]
        assert "the disk is full" in conversation.reply["systemMessage"]
        assert told(conversation.prompt("Let us tidy up")) == []
        assert conversation.reply == {}
        assert told(conversation.read("ledgerly/money.py")) == [anchored]
        assert told(conversation.read("ledgerly/money.py")) == []
        assert told(conversation.tests(passed=True)) == []
        assert told(earlier.prompt("Let us tidy up")) == []
        assert told(earlier.start("compact")) == [standing, goal]
        assert told(earlier.prompt("Carry on, please")) == []

    assert told(conversation.read("ledgerly/money.py")) == []
    assert project.query("SELECT result FROM outcomes") == [("pass",)]
    assert told(conversation.start("compact")) == [standing, goal]


@with_mounts_of_its_own
@pytest.mark.engine_process
def test_a_read_only_home_is_named_and_can_still_be_copied_out(machine, project, tmp_path):
    put_home_on_a_small_disk(machine)
    project.remember("Precious")
    project.ask("stop")
    eventually(lambda: not subprocess.run(["mount", "-o", "remount,ro", machine.home]).returncode)

    message = project.refusal("remember", "More")

    assert str(machine.home) in message
    assert "Read-only file system" in message
    assert "Precious" in project.run("export").stdout
    assert b"Precious" in Path(project.ask("backup", "--out", tmp_path / "out")["project"]).read_bytes()
    assert project.run("doctor").returncode == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
@pytest.mark.engine_process
def test_a_write_that_the_disk_refuses_midway_leaves_nothing_and_the_engine_goes_on(project, agent):
    agent.record("Before")
    pid, log = project.ask("status")["pid"], project.store / "memory.sqlite-wal"
    unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 50_000, unlimited[1]))

    with pytest.raises(ToolError, match="disk may be full"):
        agent.call(
            "record_batch", items=[{"type": "fact", "content": f"Fact {n} " * 100} for n in range(200)]
        )

    resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    agent.record("After")
    assert (project.contents(), project.ask("status")["pid"]) == (["After", "Before"], pid)


def spoil_a_page(file, table):
    with closing(sqlite3.connect(file)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table])
    with file.open("r+b") as opened:
        opened.seek((page - 1) * 4096)
        opened.write(b"\xff" * 4096)


@pytest.mark.parametrize("damage", ["a page", "cut short", "emptied", "another program's"])
def test_a_damaged_store_is_reported_with_the_way_back_and_never_written_to(project, damage):
    project.remember("Precious")
    file = project.store / "memory.sqlite"
    project.ask("stop")
    if damage == "a page":
        spoil_a_page(file, "fixes")
    else:
        os.truncate(file, 20_000 if damage == "cut short" else 0)
    if damage == "another program's":
        project.query("CREATE TABLE theirs (x)", file)
    before = file.read_bytes()

    message = project.refusal("remember", "More")

    assert f"{file} is damaged" in message
    assert "restore-backup" in message
    assert file.read_bytes() == before


def test_damage_in_a_large_store_ends_all_writing_once_it_is_met(tmp_path, monkeypatch):
    database_module.Database(file := tmp_path / "store").close()
    spoil_a_page(file, "fixes")
    before = file.read_bytes()
    monkeypatch.setattr(database_module, "_CHECKED_AT_START_BYTES", 0)
    database = database_module.Database(file)

    for attempt in (lambda: database.execute("SELECT * FROM fixes"), lambda: database.once("key", list)):
        with pytest.raises(DamagedError, match="restore-backup"):
            attempt()

    database.close()
    assert (file.read_bytes(), Path(f"{file}-wal").read_bytes()) == (before, b"")


@pytest.mark.parametrize("fault", ["newer", "damaged"])
@pytest.mark.engine_process
def test_a_refused_store_keeps_the_log_that_its_last_engine_left(project, fault):
    project.remember("Precious")
    file = project.store / "memory.sqlite"
    project.ask("stop")
    if fault == "damaged":
        spoil_a_page(file, "fixes")
    sql = "PRAGMA user_version = 99" if fault == "newer" else "DELETE FROM receipts"
    killed = f"import os, sqlite3; c = sqlite3.connect({str(file)!r}); c.executescript({sql!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    files = [file, file.with_name("memory.sqlite-wal")]
    before = [each.read_bytes() for each in files]

    assert fault in project.refusal("list")

    assert [each.read_bytes() for each in files] == before


@pytest.mark.processes
def test_on_a_network_mount_there_is_no_write_ahead_log_and_no_socket(project, machine):
    project.remember("From a local disk")
    project.ask("stop")
    machine.env |= machine.on_startup(ON_NFS.format(home=str(machine.home)))

    backup = project.ask("backup")["project"]
    project.agent().record("From the network")

    assert project.contents() == ["From the network", "From a local disk"]
    assert [file for kind in ("*-wal", "*-shm", "*.sock") for file in machine.home.rglob(kind)] == []
    [warning] = (each for each in project.ask("doctor")["checks"] if "nfs4" in each["detail"])
    assert (warning["check"], warning["level"]) == ("disk", "warning")
    project.ask("restore-backup", backup)
    assert project.contents() == ["From a local disk"]


@pytest.mark.parametrize(
    ("folder", "kind"),
    [
        ("home/me", "nfs4"),
        ("home/me/local/x", None),
        ("homely", None),
        ("vm", "fuse.vmhgfs-fuse"),
        ("z", "NTFS"),
    ],
)
def test_the_innermost_mount_decides(tmp_path, monkeypatch, folder, kind):
    table = [
        ("", "ext4", "rw"),
        ("home", "autofs", "rw"),
        ("home", "nfs4", "rw"),
        ("home/me/local", "xfs", "rw"),
        ("vm", "fuse.vmhgfs-fuse", "rw"),
        ("z", "NTFS", "rw,remote"),
    ]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / at), fstype=fs, opts=opts) for at, fs, opts in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)

    assert remote_file_system(tmp_path / folder) == kind


@with_mounts_of_its_own
def test_an_edit_of_a_shared_lesson_is_refused_whole_while_the_repositorys_disk_is_full(machine, project):
    (folder := project.root / ".pmb-lsp").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "small", folder], check=True)
    lesson = project.remember("Round down")
    file = project.root / project.ask("share", lesson)["file"]
    before = file.read_text()
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(100_000))

    refusal = project.refusal("edit", lesson, "--text", "Round up")

    assert "nothing was changed" in refusal
    assert "No space left" in refusal
    assert ([*file.parent.iterdir()], file.read_text(), project.contents()) == (
        [file],
        before,
        ["Round down"],
    )
