"""In a large store, work comes in small steps, and a page reads only what it shows."""

import gc
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from pmb_lsp.daemon import collector
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine import standing
from pmb_lsp.engine.checkout import upkeep
from pmb_lsp.engine.memories import revise
from pmb_lsp.engine.rules_files import sync
from pmb_lsp.engine.state import engine
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.priority import Priority
from pmb_lsp.engine.views import dashboard
from pmb_lsp.rpc.wire import Channel
from tests.editors.dashboard.served import api_of
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import eventually


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_the_catalog_stays_in_time_order_through_any_revisions():
    chance, catalog, newest = random.Random(0), Catalog(), {}
    for _ in range(500):
        memory = Memory(
            id=f"M{chance.randrange(60)}",
            kind=chance.choice(["fact", "decision", "activity"]),
            state=chance.choice(["live", "live", "forgotten", "deleted"]),
            occurred_at=chance.randrange(20),
            content="",
            author="person",
            revised_by="person",
            revised_at=0,
        )
        catalog.track(memory)
        newest[memory.id] = memory
    copy = catalog.copy()
    catalog.track(replace(catalog.select()[0], state="forgotten"))
    in_order = sorted(newest.values(), key=lambda each: (each.occurred_at, each.id), reverse=True)
    assert copy.select(state="forgotten") == [each for each in in_order if each.state == "forgotten"]
    wanted = [each for each in in_order if each.state == "live" and each.kind != "activity"]
    assert copy.select(["fact", "decision"]) == [*copy.newest(["fact", "decision"])] == wanted
    assert copy.count_of(["fact", "decision"], ["live"], 10) == sum(each.occurred_at >= 10 for each in wanted)


def test_a_page_of_review_reads_neither_every_lesson_nor_again_what_was_reviewed(project, monkeypatch):
    person, agent = api_of(project), api_of(project, "agent:claude-code")
    ids = agent.memories.record(items=[{"type": "lesson", "content": f"Mind gap {n}"} for n in range(40)])[
        "ids"
    ]
    for each in ids[-3:]:
        person.corrections.confirm(memory_id=each)
    judged, claims = (
        counted(monkeypatch, dashboard, "novelty"),
        counted(monkeypatch, standing, "_persons_claim"),
    )
    for _ in range(2):
        assert [each["id"] for each in person.insight.to_review(offset=0, limit=2)] == [ids[-4], ids[-5]]
    assert (len(judged), len(claims)) == (3 + 2 + 2, 3 + 3)


def test_old_activity_is_all_archived_though_each_commit_takes_only_a_part(project, monkeypatch):
    monkeypatch.setattr(engine, "_PART_SECONDS", -1)
    old = [{"type": "activity", "content": f"Swept aisle {n}", "timestamp": "2020-01-01"} for n in range(5)]
    assert api_of(project).memories.record(items=old)["ok"]
    parts = counted(monkeypatch, engine.Engine, "_commit_part")
    project.ask("config", "set", "activity.archive_days", "30")
    eventually(lambda: not project.contents())
    assert len(parts) >= len(old)


def test_the_journal_is_forgotten_in_parts_and_all_of_it_is_reported(project, monkeypatch):
    monkeypatch.setattr(revise, "_FORGOTTEN_PER_COMMIT", 2)
    hooked = project.hooked()
    for number in range(3):
        hooked.prompt("Add a module")
        hooked.edit(f"module_{number}.py", "", "x = 1\n")
        hooked.tests(passed=True)
        hooked.stop()
    eventually(lambda: len(project.contents()) == 3)
    assert len(api_of(project).corrections.forget_auto()) == 3
    assert project.contents() == []


def test_commands_go_on_while_a_rules_file_is_being_read(project, monkeypatch):
    project.write("AGENTS.md", "- Always use tabs in this project.\n")
    project.printed("import")
    may_store, store = threading.Event(), sync._store
    monkeypatch.setattr(sync, "_MANY_LESSONS", 0)
    monkeypatch.setattr(sync, "_PATIENCE_WITH_MANY_SECONDS", 0.05)
    monkeypatch.setattr(
        sync, "_store", lambda *all_, **named: may_store.wait(DEADLINE) and store(*all_, **named)
    )
    project.write("AGENTS.md", "- Always use spaces in this project.\n")
    assert project.contents() == ["Always use tabs in this project."]
    may_store.set()
    eventually(lambda: project.contents() == ["Always use spaces in this project."])


def test_a_thread_that_takes_the_lock_again_goes_behind_one_that_waits():
    turns, lock, order = Priority(), threading.RLock(), []

    def take(who):
        turns.acquire(lock)
        order.append(who)
        lock.release()

    with ThreadPoolExecutor(1) as beside:
        with lock:
            beside.submit(take, "hook")
            eventually(turns._turnstile.locked)
            take("its holder")
        take("a long list")
    assert order == ["its holder", "hook", "a long list"]


def test_inferring_anchors_waits_between_lessons_for_a_hook(project, monkeypatch):
    hook, is_waiting = ExitStack(), threading.Event()
    infer, await_hooks, inferred, engines = upkeep.infer_anchor, Priority.await_hooks, [], []
    start = engine.Engine.__init__

    def infer_until_a_hook_comes(text, index):
        inferred.append(threading.current_thread())
        if len(inferred) == 1:
            beside.submit(hook.enter_context, engines[0].priority.held()).result()
        return infer(text, index)

    def await_noticeably(self):
        if threading.current_thread() in inferred:
            is_waiting.set()
        await_hooks(self)

    monkeypatch.setattr(engine.Engine, "__init__", lambda *a, **k: engines.append(a[0]) or start(*a, **k))
    monkeypatch.setattr(upkeep, "infer_anchor", infer_until_a_hook_comes)
    monkeypatch.setattr(Priority, "await_hooks", await_noticeably)
    with ThreadPoolExecutor(1) as beside:
        lessons = [{"type": "lesson", "content": f"`to_cents` must {each}"} for each in ("round", "be pure")]
        assert api_of(project).memories.record(items=lessons)["ok"]
        assert is_waiting.wait(DEADLINE)
        before_the_hook_ends = len(inferred)
        beside.submit(hook.close).result()
    assert before_the_hook_ends == 1
    eventually(lambda: all(each["anchor"] for each in project.ask("list")))


def test_a_long_list_arrives_whole():
    ours, theirs = map(Channel, socket.socketpair())
    reply = {"result": [{"n": number, "text": '"], ['} for number in range(2_500)]}
    with ours, theirs, ThreadPoolExecutor(1) as beside:
        beside.submit(ours.send_reply, reply)
        assert theirs.receive() == reply


def test_what_survives_a_long_collection_is_not_walked_again(monkeypatch):
    survivor, hook = [[]], collector.ShortCollections()

    def is_walked_after_a_collection(long_seconds):
        monkeypatch.setattr(collector, "_LONG_SECONDS", long_seconds)
        for phase in ("start", "stop"):
            hook(phase, {"generation": 2})
        return any(each is survivor for each in gc.get_objects())

    try:
        assert is_walked_after_a_collection(DEADLINE)
        assert not is_walked_after_a_collection(-1)
    finally:
        gc.unfreeze()
