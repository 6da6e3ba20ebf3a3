"""The readers, with no engine."""

import json
from pathlib import Path

import pytest

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.engine.transfer.conversations import locate_comment
from pmb_lsp.exchange.formats import recognise
from tests.support.transcripts import AGENTS, converse, place_sample


def read(path):
    [(format_, part)] = recognise(path)
    return format_.read(part)


def said(reading):
    return [(each.speaker, each.text) for talk in reading.conversations for each in talk.messages]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_transcript_gives_the_dialogue_without_output_or_injections(tmp_path, agent):
    reading = read(place_sample(agent, tmp_path, Path("/project")))

    messages = said(reading)
    assert (reading.conversations[0].agent, reading.skipped) == (agent, 0)
    assert messages[0] == ("person", "Fix the bug in app.py")
    assert messages[-1] == ("agent", "Done.")
    assert {text for speaker, text in messages if speaker == "person"} <= {messages[0][1], "Carry on"}
    assert sum(text.endswith(" echo hello") for _, text in messages) == 1
    assert not any("MARK_" in text or "partial\n" in text for _, text in messages)


@pytest.mark.parametrize("agent", AGENTS[:3])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_broken_lines_are_counted_and_the_rest_is_read(tmp_path, agent, encoding):
    path = place_sample(agent, tmp_path, tmp_path)
    clean, lines = said(read(path)), path.read_text().splitlines()
    junk = ["{", "not JSON", '{"type": "unheard-of"}', '{"type": "user", "message": 3}', "[" * 100_000]
    path.write_bytes(
        "\r\n".join([junk[0], *lines[:3], "", *junk[1:], *lines[3:], lines[1][:40]]).encode(encoding)
    )

    reading = read(path)

    assert (said(reading), reading.skipped) == (clean, 6)


def test_older_files_of_codex_and_gemini_are_read(tmp_path):
    events = [{"type": "user_message", "message": "Hi"}, {"type": "agent_message", "message": "Hello"}]
    (tmp_path / "a").write_text("\n".join(json.dumps({"type": "event_msg", "payload": e}) for e in events))
    messages = [{"id": 1, "type": "user", "content": "Hi"}, {"id": 2, "type": "gemini", "content": "Hello"}]
    (tmp_path / "b").write_text(
        json.dumps({"sessionId": "s", "projectHash": "", "messages": messages}, indent=2)
    )

    assert said(read(tmp_path / "a")) == said(read(tmp_path / "b")) == [("person", "Hi"), ("agent", "Hello")]


def test_a_correction_is_a_persons_and_follows_some_work(tmp_path):
    rejection = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    )
    path = converse(
        *(tmp_path, tmp_path, "talk", "Never use tabs", "Always use spaces, I agree"),
        *([{"type": "tool_result", "content": "Never use output"}], "Editing"),
        [{"type": "tool_result", "is_error": True, "content": rejection + "Never edit the lock file"}],
    )

    assert [note.content for note in read(path).notes] == ["Never edit the lock file"]


def test_only_a_persons_requested_changes_become_notes(tmp_path):
    def entry(number, body, login="reviewer", **fields):
        return {"id": number, "body": body, "user": {"login": login}, "author_association": "OWNER", **fields}

    reviews = [
        entry(1, "Close.\r\n\r\n- **Never** log tokens\r\n- Fix the typo", state="CHANGES_REQUESTED"),
        entry(2, "Always use approval", state="APPROVED"),
        entry(3, None, state="COMMENTED"),
    ]
    comments = [
        entry(4, "> Never use quotes\n\nNever use float\n```suggestion\nNever use code\n```", path="a.py"),
        entry(5, "Never use bots", "linter[bot]", path="a.py"),
        entry(6, "Never use replies", path="a.py", in_reply_to_id=4),
        entry(7, "Never use nits", path="a.py", pull_request_review_id=2),
        {"unknown": True},
    ]
    (tmp_path / "pages").write_text(json.dumps(reviews, indent=2) + json.dumps(comments))

    reading = read(tmp_path / "pages")

    assert [(note.content, note.said.speaker, note.path) for note in reading.notes] == [
        ("Never log tokens", "person:reviewer", ""),
        ("Never use float", "person:reviewer", "a.py"),
    ]
    assert reading.skipped == 1


@pytest.mark.parametrize(
    ("hunk", "anchor"),
    [
        ("@@ -1 +1,2 @@\n def b(x):\n-    pass\n+    return x", "a.py:7"),
        ("@@ -1 +1,3 @@\n def a(x):\n+    check(x)\n+    return float(x)", "a.py::a"),
        ("@@ -1 +1,2 @@\n+def gone(x):\n+    check(x)", "a.py"),
        ("@@ -1 +1,4 @@\n def b(x):\n     return x\n+def gone():\n+    pass", "a.py"),
        ("@@ -1 +1 @@\n+    return x", "a.py"),
        ("", "a.py"),
    ],
)
def test_a_comment_lands_on_its_code_as_that_is_now_or_else_on_the_file(hunk, anchor):
    source = Source("a.py", "def a(x):\n    check(x)\n    return x\n\n\ndef b(x):\n    return x\n")

    assert locate_comment(source, hunk) == anchor
