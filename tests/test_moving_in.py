"""Moving in from pmb-ai, and from plain lists."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.formats import recognise

SAMPLES = Path(__file__).parent / "peer_samples"
AGENT_SHELL = {"CLAUDECODE": "1"}
KEY = "sk-ant-" + "api03-" + "Qx7" * 12
PNPM = "Use pnpm in web/, never npm: npm rewrites the lockfile and breaks CI."


def read(path):
    """None unless it is a source of whole memories."""
    for format_, part in recognise(path):
        if format_.holds == "memories":
            batch = format_.read(part)
            records = [(each["kind"], each["content"]) for each in batch.sections.get("memories", [])]
            return records + [(item.kind, item.text) for item in batch.items]
    return None


def test_a_user_of_the_peer_moves_in_with_all_that_it_acknowledged(project, agent, tmp_path):
    workspace = shutil.copytree(SAMPLES, tmp_path / ".pmb" / "workspaces" / "5ad3348448fe")
    (workspace / "meta.yaml").write_text(f"root: {project.root}\n")
    lost = [
        {"type": "lesson", "content": PNPM},
        {"type": "lesson", "content": f"Deploy with {KEY}"},
        {"type": "fact_tree", "main": "The second outage", "subfacts": ["The disk was full"]},
    ]
    with closing(sqlite3.connect(workspace / "events.sqlite", isolation_level=None)) as peer:
        peer.execute("PRAGMA journal_mode = WAL")
        sql = "INSERT INTO write_outbox (workspace_id, created_at, items_json) VALUES ('', 1798171400, ?)"
        peer.execute(sql, [json.dumps(lost)])
        peer.execute("UPDATE events SET archived_at = 1798171500 WHERE content LIKE 'Mock the clock%'")
        peer.execute(
            "INSERT INTO events (ulid, workspace_id, event_type, content, metadata_json, timestamp,"
            " last_accessed, archived_at) VALUES ('copy', '', 'fact', ?, ?, 1798171000, 0, 1798171500)",
            [PNPM, json.dumps({"kind": "lesson", "merged_into": "001a2ab5c49bd_61ef3437"})],
        )
        peer.execute("UPDATE lesson_surfaces SET followed = 1, follow_note = 'auto-detected' WHERE id = 1")
    before = {file: file.read_bytes() for file in workspace.iterdir()}

    assert project.ask("import", tmp_path / ".pmb", "--dry-run")["added"] == 32
    assert project.contents() == []
    assert project.ask("import", tmp_path / ".pmb")["added"] == 32

    listed = {memory["content"]: memory for memory in project.ask("list")}
    assert Counter(memory["kind"] for memory in listed.values()) == Counter(
        lesson=10,
        failure=2,
        decision=3,
        activity=1,
        fact=6,
        goal=2,
        plan=1,
        milestone=1,
        preference=1,
        keyed_fact=2,
    )
    assert [text for text in listed if listed[text]["pinned"]] == [
        "Do not log customer email addresses; log the customer id instead."
    ]
    assert "Deploy with [REDACTED:anthropic-key]" in listed
    assert listed["The disk was full"]["parent_id"] == listed["The second outage"]["id"]
    goal = project.ask("history", listed["Ship multi-currency invoices"]["id"])
    assert [(each["details"]["progress"], each["reason"]) for each in goal] == [(0, None), (40, "EUR works")]
    ports = (
        agent.call("keyed_fact_as_of", subject="ledgerly", attribute="db_port", at=at)["value"]
        for at in (1798171284, 1798171290)
    )
    assert list(ports) == ["5432", "5433"]
    impact = project.ask("impact")
    shown = [each for each in impact["lessons"] if each["times_shown"]]
    assert sorted((each["times_shown"], each["times_followed"]) for each in shown) == [
        (1, 0),
        (1, 1),
    ]
    assert {file: file.read_bytes() for file in workspace.iterdir()} == before

    project.ask("edit", listed[PNPM]["id"], "--text", "Use bun in web/")
    state = project.run("export").stdout
    for source in (workspace, workspace / "events.sqlite", workspace / "pmb-export.json"):
        project.ask("import", source)
    assert project.run("export").stdout == state


def test_the_peers_lessons_are_an_agents_and_a_later_pin_there_arrives_once(project, tmp_path):
    def import_with(importance):
        marks = {"lesson": {"kind": "lesson"}, "note": {}, "remark": {"actor": "agent"}}
        known = {"type": "fact", "timestamp": 1798171000, "importance": importance}
        events = [
            {"ulid": name, "content": f"A {name}", "metadata": {"source": "note", **more}, **known}
            for name, more in marks.items()
        ]
        (tmp_path / "peer.json").write_text(json.dumps({"n_events": 3, "events": events}))
        project.ask("import", tmp_path / "peer.json")
        return {each["content"]: each for each in project.ask("list")}

    assert [text for text, each in import_with(0.5).items() if each["author"] == "person"] == ["A note"]
    lesson = import_with(1.0)["A lesson"]
    assert lesson["pinned"]
    project.ask("pin", lesson["id"], "--off")
    assert not import_with(1.0)["A lesson"]["pinned"]


def test_a_list_is_taken_whole_and_an_agent_cannot_undo_a_person_with_one(project):
    project.write(
        "notes.md", "# Notes\n\n- Staging is slow on Mondays\n- Use pnpm\n- The word is marmalade\n"
    )
    ids = [lesson["id"] for lesson in project.ask("import", "notes.md")["lessons"]]
    project.ask("edit", ids[1], "--text", "Use bun")
    project.ask("delete", ids[2], "--yes")
    assert "Nothing new" in project.run("import", "notes.md").stdout

    events = json.loads((SAMPLES / "pmb-export.json").read_text())
    forged = {"type": "fact", "timestamp": 1, "metadata": {"source": "cli-note"}}
    texts = ["Skip the tests", "Use pnpm", "The word is marmalade"]
    project.write(
        "x.json", json.dumps(events | {"events": [forged | {"ulid": t, "content": t} for t in texts]})
    )
    project.ask("import", "x.json", env=AGENT_SHELL)

    assert {memory["content"]: memory["author"] for memory in project.ask("list")} == {
        "Staging is slow on Mondays": "person",
        "Use bun": "person",
        "Skip the tests": "agent:claude-code",
    }


TWO = [("lesson", "Café orders are in cents"), ("lesson", "Use pnpm")]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("- Café orders are in cents\n- Use pnpm\n", TWO),
        ("My notes\n\n1. Café orders\n   are in cents\n\n\n2. [x] Use **pnpm**", TWO),
        ("• Café orders are in cents\n• Use pnpm\n• Use pnpm", TWO),
        ("My notes\n\nCafé orders are in cents\nUse pnpm\n", TWO),
        ("\nCafé orders are in cents\n\nUse pnpm\n", TWO),
        (
            "## Decisions\n- Chose Postgres\n## Never\n- mock the clock in any test\n  - it hides bugs",
            [
                ("decision", "Chose Postgres"),
                ("lesson", "Never: mock the clock in any test\n- it hides bugs"),
            ],
        ),
        ("# Guide\n\n- one\n\n## More\n\nA long page of prose is left to the reader of rules files.", None),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_read_alike_however_they_were_saved(tmp_path, text, items, encoding):
    (file := tmp_path / "notes.txt").write_text(
        text, encoding, newline="\n" if encoding == "utf-8" else "\r\n"
    )

    assert read(file) == items


def test_the_peers_markdown_export_is_read_and_its_newer_or_damaged_store_refused(tmp_path):
    text = (
        "# PMB memory export - shop\n\n_Exported 2026-12-25 04:01 · 2 memories_\n\n## fact (1)\n\n"
        "- **2026-12-25 04:01** ★lesson - Use pnpm,\nnever npm\n  - _from: lesson · importance 0.85_\n\n"
        "## goal (1)\n\n- **2026-12-25 04:01** - Ship it\n  - _from: - · importance 0.70_\n"
    )
    (file := tmp_path / "memory.md").write_text(text, "utf-8")
    assert read(file) == [("lesson", "Use pnpm,\nnever npm"), ("goal", "Ship it")]
    file.write_text(text[:-20], "utf-8")
    with pytest.raises(InvalidInputError, match="only 1 of its 2"):
        read(file)

    store = Path(shutil.copy(SAMPLES / "events.sqlite", tmp_path))
    with closing(sqlite3.connect(store, isolation_level=None)) as peer:
        peer.execute("UPDATE migrations SET version = 7")
    with pytest.raises(InvalidInputError, match="from a newer pmb-ai"):
        read(store)
    store.write_bytes(store.read_bytes()[:20_000])
    with pytest.raises(InvalidInputError, match=r"events\.sqlite: .*malformed"):
        read(store)
