"""JUnit reports that appear in a checkout."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from pmb_lsp.outcomes.classify import turn_result
from pmb_lsp.outcomes.junit import watcher
from pmb_lsp.outcomes.junit.reader import read_report
from pmb_lsp.outcomes.junit.watcher import ReportWatcher


def xml(*cases):
    """A name that ends with ! fails."""
    failure = '<failure message="KeyError: rate"/>'
    body = "".join(
        f'<testcase name="{c.strip("!")}" time="1">{failure * ("!" in c)}</testcase>' for c in cases
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><testsuite name="shop">{body}</testsuite>'


class Folder:
    def __init__(self, root, monkeypatch):
        self.root, self.ahead, monotonic = root, 0, time.monotonic
        clock = type("Clock", (), {"time": time.time})
        clock.monotonic = lambda: monotonic() + self.ahead
        monkeypatch.setattr(watcher, "time", clock)
        self.watcher = ReportWatcher(root)

    def write(self, name, text, age=-1):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        os.utime(file, (time.time() - age,) * 2)

    def poll(self, globs=()):
        self.ahead += 60
        return self.watcher.poll(globs)

    def settled(self, globs=()):
        assert self.poll(globs) == []
        return self.poll(globs)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return Folder(tmp_path, monkeypatch)


def test_a_real_report_is_one_run(folder):
    folder.write("test_shop.py", "def test_tax():\n    {}['rate']\n")
    subprocess.run([sys.executable, "-m", "pytest", "--junitxml=junit.xml"], cwd=folder.root, check=False)

    [report] = folder.settled()

    assert (report.check.runner, report.check.result, report.paths) == ("junit", "fail", ("junit.xml",))
    assert "KeyError: 'rate'" in report.excerpt
    assert folder.settled() == []


def test_a_folder_of_classes_is_one_run_once_it_settles(folder):
    folder.write("services/api/target/surefire-reports/TEST-A.xml", xml("a!"))
    folder.poll()
    folder.write("services/api/target/surefire-reports/TEST-B.xml", xml("b"))

    [report] = folder.settled()

    assert (report.check.result, len(report.paths), report.seconds) == ("fail", 2, 2)


def test_what_no_run_here_wrote_is_ignored(folder):
    folder.write("junit.xml", xml("old"), age=3600)
    folder.write("reports/tracked.xml", xml("tracked"))
    subprocess.run("git init -q && git add reports", shell=True, cwd=folder.root, check=True)
    folder.write("worktree/.git", "gitdir: elsewhere")
    for other in ("worktree", "node_modules/left-pad"):
        folder.write(f"{other}/junit.xml", xml(other))
    assert folder.settled() == []

    shutil.copy(folder.root / "junit.xml", folder.root / "report.xml")
    folder.write("junit.xml", xml("old"))

    assert folder.settled() == []


def test_a_users_globs_add_places(folder):
    folder.write("out/ci/results/a.xml", xml("a"))

    assert folder.settled(["/etc/*.xml", "../*.xml", "."]) == []
    assert len(folder.settled(["out/**/**.xml"])) == 1


@pytest.mark.parametrize(
    ("later", "expected"),
    [(["b"], "fail"), (["a"], "pass"), (["a", "b"], "pass"), (["renamed", "b"], "pass")],
)
def test_a_pass_that_left_out_the_failed_test_does_not_clear_it(folder, later, expected):
    checks = []
    for cases in (["a!", "b"], later):
        folder.write("junit.xml", xml(*cases))
        checks += [report.check for report in folder.settled()]

    assert (len(checks), turn_result(checks)) == (2, expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\0\1\2",
        xml("a", "b")[:-20],
        xml(),
        "<coverage><testcase name='a'/></coverage>",
        "<testsuite><testcase name='a'><skipped/></testcase></testsuite>",
        "<testsuite><testcase name='a'/><testcase time='0'/></testsuite>",
        "<testsuite errors='1'><testcase name='a'/></testsuite>",
        "<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite><testcase name='&b;'/></testsuite>",
        xml("a") + " " * 2_000,
    ],
)
def test_a_report_that_shows_no_whole_green_run_is_never_a_pass(folder, monkeypatch, text):
    monkeypatch.setattr(watcher, "MAX_REPORT_BYTES", 1_000)
    folder.write("junit.xml", text)

    assert "pass" not in [report.check.result for report in folder.settled()]


def test_one_torn_class_makes_its_run_unknown(folder):
    folder.write("build/test-results/test/TEST-A.xml", xml("a"))
    folder.write("build/test-results/test/TEST-B.xml", xml("b!")[:-30])

    assert [report.check.result for report in folder.settled()] == ["unknown"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_report_reads_alike_however_it_was_saved(encoding):
    name = "shop caf\ufffd" if encoding == "cp1252" else "shop café"

    assert read_report(f"\r\n{xml('café')}".encode(encoding)).passed == {name}
