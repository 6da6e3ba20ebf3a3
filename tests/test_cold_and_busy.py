"""Hooks are served by an engine that has only just started, or that has long work in hand."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pmb_lsp.daemon import warm_up
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.engine import watcher
from pmb_lsp.engine.checkout import tracker
from pmb_lsp.engine.memories import record
from pmb_lsp.engine.state import priority
from pmb_lsp.engine.state.priority import Priority
from pmb_lsp.hooks import connection
from pmb_lsp.hooks.connection import Deadline
from pmb_lsp.triggers import index
from pmb_lsp.triggers.inference import Inferred
from pmb_lsp.vectors.model import Model
from tests.support import in_process
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import eventually

LESSON = "Never use float for money; convert amounts to cents with Decimal"
PROMPT = "Fix how money amounts are converted to cents: it uses float"
GOAL = {"type": "goal", "title": "Ship the refunds page"}
TREES = [
    {"type": "fact_tree", "main": f"Shelf {shelf}", "subfacts": [f"Box {shelf}-{box}" for box in range(3)]}
    for shelf in range(3)
]


@pytest.fixture
def no_usual_time(monkeypatch):
    """A hook has no time at all, unless it may wait for a cold engine."""
    monkeypatch.setattr(in_process, "Deadline", lambda began, _: Deadline(began, 0))
    monkeypatch.setattr(connection, "_COLD_GIVE_UP", DEADLINE)
    monkeypatch.setattr(connection, "_COLD_ANSWER", 2 * DEADLINE)  # so a needless wait loses the reply


@pytest.fixture
def paused(monkeypatch):
    """A function that has long work stop before a step, and the events that it has stopped and may go on."""
    has_stopped, may_go_on, steps = threading.Event(), threading.Event(), itertools.count(1)

    def arm(step):
        def give_way(_):
            if next(steps) == step:
                has_stopped.set()
                assert may_go_on.wait(DEADLINE)

        monkeypatch.setattr(Priority, "give_way", give_way)

    yield arm, has_stopped, may_go_on
    may_go_on.set()


def test_a_start_and_a_prompt_wait_for_a_stopped_engine_and_a_tool_call_does_not(project, no_usual_time):
    project.remember(LESSON, "ledgerly/money.py::to_cents")
    project.agent().call("record_batch", items=[GOAL])

    def cold():
        project.ask("stop")
        return project.hooked()

    assert GOAL["title"] in cold().start()
    assert GOAL["title"] in cold().start("compact")
    assert LESSON in cold().prompt(PROMPT)
    assert cold().read("ledgerly/money.py") == ""


@pytest.mark.parametrize("state", ["at rest", "young", "busy"])
def test_a_running_engine_says_when_a_prompt_should_allow_it_longer(project, monkeypatch, state):
    monkeypatch.setattr(warm_up, "_YOUNG_SECONDS", DEADLINE * (state == "young"))
    monkeypatch.setattr(priority, "_LONGEST_STEP_SECONDS", DEADLINE * (state == "busy"))
    project.agent().call("record_batch", items=TREES)
    conversation, extended = project.hooked(), []
    conversation.start()
    monkeypatch.setattr(Deadline, "extend", lambda _: extended.append(True))

    conversation.read("ledgerly/money.py")
    assert not extended
    conversation.prompt(PROMPT)
    assert bool(extended) == (state != "at rest")


def test_the_first_prompt_finds_an_unread_shared_lesson_by_meaning_alone(semantic_project, no_usual_time):
    lesson = "Passwords must be hashed with bcrypt before they are saved"
    prompt = "Добавь хеширование паролей пользователей перед сохранением в базу данных"
    semantic_project.ask("stop")
    for number, text in enumerate([lesson, LESSON, "Deploys need the VPN"]):
        semantic_project.write(f".pmb-lsp/lessons/{number}.md", text)

    assert lesson in semantic_project.hooked().prompt(prompt)


def test_the_first_prompt_finds_a_lesson_whose_code_moved_meanwhile(project, no_usual_time, monkeypatch):
    monkeypatch.setattr(tracker, "_FIRST_LOOK_SECONDS", DEADLINE)
    project.remember(LESSON, "ledgerly/money.py::to_cents")
    project.ask("stop")
    project.git("mv", "ledgerly/money.py", "ledgerly/sums.py")

    assert LESSON in project.hooked().prompt("Have a look at ledgerly/sums.py")


def test_a_prompt_never_waits_for_a_download(semantic_project, no_usual_time, monkeypatch):
    is_over = threading.Event()

    def fetch(_):
        is_over.wait(2 * DEADLINE)
        raise UnavailableError("offline")

    monkeypatch.setattr(Model, "is_ready", False)
    monkeypatch.setattr(Model, "fetch", fetch)
    semantic_project.ask("stop")
    semantic_project.write(".pmb-lsp/lessons/money.md", LESSON)

    try:
        assert LESSON in semantic_project.hooked().prompt(PROMPT)
    finally:
        is_over.set()


def test_a_start_that_was_missed_is_made_up_for(project, no_usual_time, monkeypatch):
    project.agent().call("record_batch", items=[GOAL])
    project.ask("stop")
    conversation = project.hooked()
    monkeypatch.setattr(connection, "_COLD_GIVE_UP", 0)
    assert conversation.start() == ""

    monkeypatch.setattr(in_process, "Deadline", Deadline)
    assert GOAL["title"] in conversation.read("ledgerly/money.py")


def test_a_prompt_is_served_between_the_commits_of_a_large_batch(project, agent, paused, monkeypatch):
    project.remember(LESSON)
    monkeypatch.setattr(record, "_ROWS_PER_COMMIT", 4)
    arm, has_stopped, may_go_on = paused
    arm(len(TREES) + 2)  # it gives way as it reads each item, and before each commit

    with ThreadPoolExecutor(1) as beside:
        batch = beside.submit(agent.call, "record_batch", items=TREES)
        assert has_stopped.wait(DEADLINE)
        told, stored = project.hooked().prompt(PROMPT), project.query("SELECT count(*) FROM memories")
        may_go_on.set()

    assert LESSON in told
    assert stored == [(1 + 4,)]
    assert batch.result()["n"] == len(TREES)


def test_a_prompt_is_served_while_shared_files_are_being_read(project, paused, monkeypatch):
    project.remember(LESSON)
    monkeypatch.setattr(Deadline, "seconds_for_loading", lambda *_: 0)
    arm, has_stopped, may_go_on = paused
    arm(2)
    for number, text in enumerate(["Deploys need the VPN", "Rebase before you push"]):
        project.write(f".pmb-lsp/lessons/{number}.md", text)
    assert has_stopped.wait(DEADLINE)

    assert LESSON in project.hooked().prompt(PROMPT)

    may_go_on.set()
    eventually(lambda: len(project.contents()) == 3)


def test_lessons_have_their_triggers_inferred_before_any_hook_asks(agent, monkeypatch):
    read, lessons = [], [f"Run `make {target}` before you push" for target in ("lint", "test", "docs")]
    monkeypatch.setattr(watcher, "_LESSONS_AT_ONCE", 2)
    monkeypatch.setattr(index, "inferred_triggers", lambda each: read.append(each.content) or Inferred())

    agent.call("record_batch", items=[{"type": "lesson", "content": each} for each in lessons])

    eventually(lambda: read == lessons)


def test_a_batch_that_fails_midway_says_what_it_stored_and_is_completed_once(project, monkeypatch):
    project.ask("status")
    monkeypatch.setattr(record, "_ROWS_PER_COMMIT", 4)
    store_all = record._store_all

    def until_the_disk_fills(request, part):
        results = store_all(request, part)
        if 1 in part:
            raise UnavailableError("the disk is full")
        return results

    with closing(project.channel()) as channel:
        with monkeypatch.context() as patched:
            patched.setattr(record, "_store_all", until_the_disk_fills)
            cut_short = channel.call("memories.record", {"items": TREES}, "key")
        assert project.query("SELECT count(*) FROM memories") == [(4,)]
        whole = channel.call("memories.record", {"items": TREES}, "key")

    assert cut_short["errors"] == [{"index": index, "error": "the disk is full"} for index in (1, 2)]
    assert cut_short["ids"] == [whole["ids"][0], None, None]
    assert project.query("SELECT count(*) FROM revisions") == [(12,)]


def test_long_work_waits_for_a_hook_but_not_for_itself_nor_for_one_that_is_stuck(monkeypatch):
    turns = Priority()
    with ThreadPoolExecutor(1) as beside:
        monkeypatch.setattr(priority, "_HELD_SECONDS", 10 * DEADLINE)
        with turns.held():
            work = beside.submit(turns.give_way)
            turns.give_way()
            with pytest.raises(TimeoutError):
                work.result(0.05)
        work.result(DEADLINE)

        monkeypatch.setattr(priority, "_HELD_SECONDS", 0)
        with turns.held():
            beside.submit(turns.give_way).result(DEADLINE)


def test_long_work_lets_in_whoever_waits_for_the_lock(monkeypatch):
    monkeypatch.setattr(priority, "_HELD_SECONDS", DEADLINE)
    turns, lock, order = Priority(), threading.RLock(), []

    def take(who):
        turns.acquire(lock)
        order.append(who)
        lock.release()

    with ThreadPoolExecutor(1) as beside:
        with lock:
            beside.submit(take, "reader")
            eventually(turns._turnstile.locked)
        turns.give_way()
        take("long work")

    assert order == ["reader", "long work"]
