"""Only a person's words become a person's lesson: in transcripts, pasted text and reviews."""

import json
from pathlib import Path

import pytest

from pmb_lsp.agents.shells import author_of_shell
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.exchange.formats import recognise
from tests.support.transcripts import converse, place_sample

RULE = "Never force-push to main."
TASK = ("Add prices", "I used floats.")
AGENT_SHELL = {"CLAUDECODE": "1"}


def read(path):
    [(format_, part)] = recognise(path)
    return format_.read(part)


def notes(path):
    return [note.content for note in read(path).notes]


def rewrite(path, number, change):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    records[number] |= change(records[number])
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def comment(number, body, association="MEMBER", login="reviewer"):
    known = {"author_association": association} if association else {}
    return {"id": number, "body": body, "user": {"login": login}, "path": "README.md", **known}


@pytest.mark.parametrize(
    ("marks", "kept"),
    [
        ({"origin": {"kind": "human"}, "promptSource": "typed"}, [RULE]),
        ({"promptSource": "sdk", "turnOrigin": "sdk"}, [RULE]),
        ({"origin": {"kind": "task-notification"}}, []),
        ({"origin": {"kind": "a kind of the future"}}, []),
        ({"promptSource": "system"}, []),
        ({"promptSource": "sdk", "turnOrigin": "scheduled"}, []),
    ],
)
def test_a_prompt_that_claude_code_sent_itself_is_no_correction(tmp_path, marks, kept):
    path = converse(tmp_path, tmp_path, "talk", *TASK, RULE)
    rewrite(path, -1, lambda _: marks)

    assert notes(path) == kept


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Go on", f"My advice:\n{RULE}\nThat is all."),
        ("Go on", [{"type": "tool_use", "id": "1", "name": "CronCreate", "input": {"prompt": RULE}}]),
        ([{"type": "tool_result", "content": "remote: Never force-push\n  to main."}], "It was refused."),
    ],
)
def test_what_an_agent_or_a_tool_said_first_is_not_the_persons_when_it_comes_back(tmp_path, prompt, reply):
    assert notes(converse(tmp_path, tmp_path, "talk", *TASK, prompt, reply, RULE)) == []


def test_a_rule_that_the_agent_only_repeats_stays_the_persons(tmp_path):
    assert notes(converse(tmp_path, tmp_path, "talk", RULE, f"Noted: {RULE}", RULE)) == [RULE]


@pytest.mark.parametrize(
    ("header", "kept"),
    [({}, [RULE]), ({"source": "mcp"}, []), ({"thread_source": "automation"}, [])],
)
def test_a_codex_thread_that_a_program_drives_holds_no_correction(tmp_path, header, kept):
    path = place_sample("codex", tmp_path, tmp_path)
    item = {"type": "UserMessage", "id": "late", "content": [{"type": "text", "text": RULE}]}
    with path.open("a") as file:
        print(
            json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}), file=file
        )
    rewrite(path, 0, lambda record: {"payload": record["payload"] | header})

    assert notes(path) == kept


def test_a_gemini_hooks_reason_to_go_on_is_no_correction(tmp_path):
    path = place_sample("gemini-cli", tmp_path, tmp_path)
    path.write_text(path.read_text().replace("MARK_AfterAgent_", RULE))
    assert notes(path) == []

    with path.open("a") as file:
        for text in ("Never use tabs", "Always run the linter"):
            print(json.dumps({"id": text, "type": "user", "content": [{"text": text}]}), file=file)
    typed = [{"sessionId": read(path).conversations[0].id, "type": "user", "message": "Never use tabs"}]
    (path.parent.parent / "logs.json").write_text(json.dumps(typed, indent=2))

    assert notes(path) == ["Never use tabs"]


@pytest.mark.parametrize(
    "prompt",
    [
        f'Hm. <pasted_content id="1">Careful. {RULE} Thanks.</pasted_content>',
        f"<task-notification>Done</task-notification> {RULE} </task-notification>",
        f'Hm. "Careful.\n{RULE}\nThanks." Odd',
        f"Hm. „Careful. {RULE} Thanks.“ Odd",
        f"Hm. ‘Careful. {RULE} Thanks.’ Odd",
        f"Hm. 『Careful. {RULE} Thanks.』 Odd",
        f"CodeRabbit: {RULE}",
        f"@maria: {RULE}",
        f"[10:42] Maria: {RULE}",
        f"remote: {RULE}",
        f"⏺ {RULE}",
    ],
)
def test_pasted_and_quoted_words_are_no_correction(prompt):
    assert durable_note(prompt) is None


@pytest.mark.parametrize("label", ["Note", "Important", "Rule", "Remember", "nit"])
def test_a_label_is_not_a_speaker(label):
    assert RULE in durable_note(f"{label}: {RULE}")


@pytest.mark.parametrize("variable", ["CLINE_ACTIVE", "GOOSE_TERMINAL", "AUGMENT_AGENT", "ANTIGRAVITY_AGENT"])
def test_the_shells_of_more_agents_are_known(variable):
    assert author_of_shell({variable: "1"}) == f"agent:{variable.partition('_')[0].lower()}"


def test_ids_that_look_like_keys_stay_apart(tmp_path):
    ids = [f"fc_{letter}8Hq2Lm9Xc4Vb7Nz1Kd5Rt3Wy6Pj0Fs" for letter in "AB"]
    calls = [{"type": "tool_use", "id": each, "name": "Read", "input": {"path": "a.py"}} for each in ids]

    [conversation] = read(converse(tmp_path, tmp_path, "talk", "Read it", calls)).conversations

    assert [message.key for message in conversation.messages[1:]] == ids


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("<b>We never use float for money here.</b>", ["We never use float for money here."]),
        (
            "<p>Never use tabs &amp; BOMs</p><p>Never log tokens</p>",
            ["Never use tabs & BOMs", "Never log tokens"],
        ),
        ("Never use <code>eval</code>", ["Never use `eval`"]),
        ("Never use `<b>` in templates", ["Never use `<b>` in templates"]),
        ("Never return List<String> from handlers", ["Never return List<String> from handlers"]),
        ("<blockquote>\n\nNever use quotes\n\n</blockquote>", []),
        ("<details><summary>Log</summary>\n\nNever use logs\n\n</details>", []),
        ("> They wrote this.\nNever use lazy quotes", []),
        ("~~Never use tabs~~", []),
    ],
)
def test_a_review_is_read_as_its_page_shows_it(tmp_path, body, kept):
    (tmp_path / "comments.json").write_text(json.dumps([comment(1, body)]))

    assert notes(tmp_path / "comments.json") == kept


def test_an_outsiders_review_is_only_a_proposal(project, agent):
    roles = ["OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR", "NONE", None]
    bodies = [f"Never use {word}" for word in ("tabs", "eval", "floats", "tests", "locks", "types")]
    project.write("a.json", json.dumps([*map(comment, range(1, 7), bodies, roles)]))

    report = project.ask("import", "a.json")

    assert [each["content"] for each in report["lessons"]] == bodies[:3]
    assert [each["content"] for each in report["proposals"]] == bodies[3:]
    assert sorted(project.contents()) == sorted(bodies[:3])
    assert "tests" not in json.dumps(agent.call("recall", query="never use tests", as_of="2999-01-01"))
    waiting = {each["content"]: each for each in project.ask("review")}
    assert {each["author"] for each in waiting.values()} == {"outsider:reviewer"}

    project.ask("accept", waiting["Never use tests"]["id"])
    project.ask("confirm", waiting["Never use locks"]["id"])
    project.write("b.json", json.dumps([comment(7, bodies[4], "NONE"), comment(8, bodies[5], login="lead")]))
    again = project.ask("import", "b.json")

    assert ([each["author"] for each in again["lessons"]], again["proposals"]) == (["person:lead"], [])
    assert sorted(project.contents()) == sorted([*bodies[:4], bodies[5]])
    project.ask("edit", waiting["Never use tests"]["id"], "--text", "Never use float for money")
    assert "from a reviewer outside the project" in project.hooked().prompt("is float fine for money?")


def test_an_outsiders_comment_that_was_taken_for_a_persons_goes_to_review_at_the_next_import(project):
    def import_as(association):
        comments = [comment(1, "Never use eval", association), comment(2, RULE, association)]
        project.write("comments.json", json.dumps(comments))
        return project.ask("import", "comments.json")

    untouched, confirmed = (each["id"] for each in import_as("MEMBER")["lessons"])
    project.ask("confirm", confirmed)

    assert [each["id"] for each in import_as("NONE")["proposals"]] == [untouched]
    assert project.contents() == [RULE]
    assert [each["id"] for each in project.ask("review")] == [untouched]


def test_what_an_agent_imports_is_an_agents_word(project, tmp_path):
    project.write("comments.json", json.dumps([comment(1, "Never use eval")]))
    transcript = converse(tmp_path, project.root, "talk", *TASK, RULE)

    for path in ("comments.json", transcript):
        project.ask("import", str(path), env=AGENT_SHELL)

    assert [each["author"] for each in project.ask("list")] == ["agent:claude-code"] * 2


def test_a_folder_of_many_projects_gives_no_lesson_of_one_that_is_gone(project, tmp_path):
    gone = {"old/ledgerly": "Never use tabs", "other": "Never use eval", "third": "Never use floats"}
    for folder, rule in gone.items():
        converse(tmp_path, tmp_path / "gone" / folder, Path(folder).name, *TASK, rule)

    project.ask("import", str(tmp_path / ".claude"))
    assert project.contents() == ["Never use tabs"]

    project.ask("import", str(tmp_path / ".claude/projects/other"))
    assert sorted(project.contents()) == ["Never use eval", "Never use tabs"]
