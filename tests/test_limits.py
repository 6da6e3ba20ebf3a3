"""Input past a limit is refused in bounded memory, with the limit named, and the process goes on."""

import json
import os
import resource

import pytest

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, UnavailableError
from pmb_lsp.rpc.wire import MAX_REQUEST_BYTES
from tests.editors.dashboard.served import Served, api_of
from tests.support.agent import ToolError
from tests.support.jsonrpc import RpcError

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can cap another process")

MEBIBYTE = 1 << 20
CAP = (768 * MEBIBYTE,) * 2
FILE = "ledgerly/money.py"


def capped(client):
    resource.prlimit(client.process.pid, resource.RLIMIT_DATA, CAP)
    return client


def cap_this_process():
    resource.setrlimit(resource.RLIMIT_DATA, CAP)


@pytest.fixture(autouse=True)
def _the_same_engine_lives_on_under_a_cap(project):
    pid = project.ask("status")["pid"]
    resource.prlimit(pid, resource.RLIMIT_DATA, CAP)
    yield
    assert project.ask("status")["pid"] == pid
    assert "Traceback" not in (project.store / "engine.log").read_text()


def pour(client, start, size, end):
    client.write(start, *[b"x" * MEBIBYTE] * (size // MEBIBYTE), end)


@pytest.mark.engine_process
def test_texts_and_batches(project, agent):
    items = [
        {"type": "lesson", "content": "x" * 64_001},
        {"type": "lesson", "content": "x", "project": "x" * 1_001},
        {"type": "lesson", "content": "x", "rule": "x" * 1_001},
        {"type": "fact_tree", "main": "x", "subfacts": ["x"] * 201},
        {"type": "lesson", "content": "x" * 64_000},
    ]

    reasons = [each["error"] for each in agent.call("record_batch", items=items)["errors"]]

    limits = ["limit is 64,000", "limit is 1,000", "limit is 1,000", "at most 200"]
    assert [limit in reason for limit, reason in zip(limits, reasons, strict=True)] == [True] * 4
    with pytest.raises(ToolError, match="limit is 2,000"):
        agent.call("record_batch", items=[{"type": "fact", "content": "x"}] * 2_001)
    assert agent.call("recall", query="a long query " * 500_000)["results"] is not None
    assert project.contents() == ["x" * 64_000]


@pytest.mark.processes
def test_an_agents_message_is_refused_under_its_id(agent):
    ping = b'{"jsonrpc":"2.0","id":77,"method":"ping","params":'
    messages = [
        (ping + b'{"a":"', 1_024 * MEBIBYTE, b'"}}', "limit is 128 MiB"),
        (b'{"params":{"a":"', MAX_REQUEST_BYTES, b'"},"jsonrpc":"2.0","id":77}', "limit is 128 MiB"),
        *((ping + b'{"a":' + b"[" * n, 0, b"]" * n + b"}}", "limit is 100 levels") for n in (300, 100_000)),
        (ping, 0, b"[]}", "an object as its params"),
        (b'{"id":77,"method":"ping"}', 0, b"", "jsonrpc"),
    ]

    for start, size, end, reason in messages:
        pour(capped(agent), start, size, end + b"\n")
        with pytest.raises(RpcError, match=reason):
            agent.result(77)
    assert agent.record("It goes on")


@pytest.mark.processes
def test_an_editors_message_and_document(project):
    editor, size = capped(project.editor()), 1_024 * MEBIBYTE
    project.remember("It goes on", f"{FILE}::to_cents")

    pour(editor, b"Content-Length: %d\r\n\r\n" % size, size, b"")
    editor.open("generated.py", "x = [1]\n" * 2_000_000)
    editor.open(FILE)

    assert editor.lenses("generated.py") == []
    assert len(editor.lenses(FILE)) == 1
    [shown] = [each["params"] for each in editor.drain() if each["method"] == "window/showMessage"]
    assert "limit is 128 MiB" in shown["message"]


@pytest.mark.processes
def test_a_front_ends_request_and_the_dashboards(project):
    api, served = api_of(project), capped(Served(project))

    with pytest.raises(InvalidInputError, match="limit is 128 MiB"):
        api.editor.set_buffer(path="a.py", text="x" * MAX_REQUEST_BYTES)
    assert served.request("act", "", **{"Content-Length": str(5 * MEBIBYTE)}).status == 413
    assert served.request("act", "[" * 100_000).status == 400
    assert api.admin.status()["pid"]
    assert served.act("pmb.remember", {"text": "It goes on"})


@pytest.mark.processes
def test_files_to_import(project, tmp_path):
    page = "---\nid: " + "0" * 26 + "\nchecksum: pmb-0-0\n{}\n---\nText"
    export = '{{"format": "pmb-lsp", "version": 1, "memories": {}}}'
    files = {
        "list.txt": ("A line\n" * 1_200_000, "limit is 8,000,000 characters"),
        "items.txt": ("- a\n" * 1_900_000, "limit is 250,000 lines"),
        "deep.json": (export.format("[" * 200 + "]" * 200), "limit is 100 levels"),
        "deeper.json": (export.format("[" * 100_000), "limit is 100 levels"),
        "deep.md": (page.format("a:\n" + "- " * 500_000), "limit is 100 levels"),
        "aliases.md": (page.format("a: &a [x, x]\nb: [*a, *a]"), "needs quotes"),
        "AGENTS.md": ("- Never do that\n" * 200_000, "larger than 2 MB"),
        "sparse.json": ("", "limit is 1 GiB"),
        "past-the-cap.json": ("", "too little memory"),
    }
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    os.truncate(tmp_path / "sparse.json", 2_048 * MEBIBYTE)
    os.truncate(tmp_path / "past-the-cap.json", 900 * MEBIBYTE)  # the engine, which reads it, is capped too

    for name, (_, reason) in files.items():
        finished = project.run("import", tmp_path / name, preexec_fn=cap_this_process)
        assert finished.returncode == 1, finished.stderr
        assert reason in finished.stdout + finished.stderr
    assert project.contents() == []


@pytest.mark.processes
def test_a_hook_gives_up_on_a_payload_past_its_limit(project):
    payload = json.dumps({"session_id": "s", "prompt": "x" * 65 * MEBIBYTE})

    finished = project.run(
        "hook", "codex", input=payload, env={"PMB_LSP_HOOK_SECONDS": "60"}, preexec_fn=cap_this_process
    )

    assert (finished.returncode, finished.stdout) == (0, "")
    assert "limit is 64 MiB" in finished.stderr


@pytest.mark.engine_process
def test_an_author_that_runs_away_is_refused_and_the_others_are_served(project, agent):
    project.ask("config", "set", "engine.requests_per_minute", "2000")
    runaway = api_of(project, "agent:runaway")

    def refusal(call):
        for _ in range(100_000):
            try:
                call()
            except (ToolError, UnavailableError) as error:
                return str(error)
        return ""

    assert "limit is 2,000 a minute" in refusal(runaway.admin.status)
    assert "limit is 2,000 a minute" in refusal(lambda: agent.call("list_goals"))
    assert project.remember("A person is still served")


@pytest.mark.engine_process
def test_globs_that_would_backtrack_multiply_or_walk_outside(project):
    starry = "*?" * 20 + "!"
    project.write("a" * 200, "")

    for glob, reason in ((starry, "too many stars"), ("{1..999999999}", "1,000"), ("{..,a}/**/b", "outside")):
        assert reason in project.refusal("remember", "Text", "--at", glob)
        assert not covers(Anchor("glob", glob), "a" * 200)  # as an import may bring it
