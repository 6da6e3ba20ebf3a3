import os
import time

import pytest

from pmb_lsp.domain.times import DAY
from pmb_lsp.outcomes.junit.watcher import ReportWatcher
from pmb_lsp.store.database import Database
from tests.support.machine import eventually

YEAR = 365 * DAY
SETTABLE_CLOCK = """
import os, time
def offset():
    return int(os.readlink({link!r}))
real, real_ns = time.time, time.time_ns
time.time = lambda: real() + offset()
time.time_ns = lambda: real_ns() + offset() * 10**9
"""


@pytest.fixture
def set_clock(machine):
    """Moves the clock of every process of the machine, by so many seconds from the true time."""
    link = machine.folder / "clock"

    def set_clock(seconds):
        link.with_name("next").symlink_to(str(seconds))
        link.with_name("next").replace(link)

    set_clock(0)
    machine.env |= machine.on_startup(SETTABLE_CLOCK.format(link=str(link)))
    return set_clock


@pytest.mark.processes
def test_the_last_write_stands_whichever_way_the_clock_jumps(set_clock, project):
    agent, key = project.agent(), {"subject": "api", "attribute": "port"}
    lesson = agent.record("Deploys need the VPN")
    pid = project.ask("status")["pid"]

    for port, offset in enumerate([0, YEAR, -YEAR, 0]):
        set_clock(offset)
        agent.call("record_keyed_fact", **key, value=str(port))
        project.ask("edit", lesson, "--text", f"Deploys need VPN {port}")

        assert sorted(project.contents()) == [f"Deploys need VPN {port}", f"api port: {port}"]
        assert agent.call("keyed_fact_as_of", **key, at=time.time() + offset)["value"] == str(port)
        assert agent.call("recall", query="deploys vpn")["results"][0]["ulid"] == lesson
    assert project.ask("status")["pid"] == pid


@pytest.mark.parametrize("offset", [-3_600, YEAR])
@pytest.mark.processes
def test_a_turn_across_a_jump_is_no_false_pass_and_the_next_one_counts(set_clock, project, offset):
    project.ask("status")
    talk = project.hooked()
    talk.prompt("Fix the rounding of cents")
    talk.tests(passed=True)

    set_clock(offset)
    talk.tests(passed=False)
    talk.stop()
    talk.whole_turn("Try the rounding again", passed=True)

    first, second = project.query("SELECT iif(doubt IS NULL, result, 'unknown') FROM turns ORDER BY id")
    assert first[0] in ("unknown", "fail")
    assert second[0] == "pass"


def test_a_jump_ahead_does_not_expire_the_receipt_of_a_write_in_flight(tmp_path, monkeypatch):
    database, now = Database(tmp_path / "store"), time.time()
    for key, offset in (("old", -2 * DAY), ("in flight", 0)):
        monkeypatch.setattr(time, "time", lambda offset=offset: now + offset)
        database.once(key, lambda: "first")

    monkeypatch.setattr(time, "time", lambda: now + YEAR)
    database.drop_old_receipts()

    assert [database.once(key, lambda: "again") for key in ("old", "in flight")] == ["again", "first"]


def test_a_report_that_is_written_after_the_clock_went_back_is_read(tmp_path, monkeypatch):
    watcher, real = ReportWatcher(tmp_path), time.time
    monkeypatch.setattr(time, "time", lambda: real() - 3_600)
    (tmp_path / "junit.xml").write_text('<testsuite tests="1"><testcase name="cents"/></testsuite>')
    os.utime(tmp_path / "junit.xml", (time.time(), time.time()))

    assert [report.check.result for report in eventually(watcher.poll)] == ["pass"]
