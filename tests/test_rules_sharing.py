"""From a rules file to shared lessons: all of it with `share --from`, or one rule that is moved out."""

from contextlib import closing

import pytest

from pmb_lsp.cli.common import connector_for
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import split_lines
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.rules_files.removal import removal_of
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.hooked import surface_id
from tests.support.team import commit

MONEY, LINT = "Money: Never use float for invoice rounding", "Commits: Run `make lint` before you commit"
RULES = """\
The shop was started in 2019.

## Money

- Never use float for invoice rounding

## Commits

- Run `make lint` before you commit
"""
LONG = " or ".join(f"the table of region {n}" for n in range(28))  # a paragraph of these is cut into rules
SHARE = ("share", "--from", "AGENTS.md")


def ids(project):
    return {each["content"]: each["id"] for each in project.ask("list")}


def shared(project):
    return {each["content"]: each for each in project.ask("share")["lessons"]}


def follow_money(project):
    project.write("CLAUDE.md", "# Shop\n")  # so that Claude Code does not load AGENTS.md
    told = (conversation := project.hooked()).prompt("fix invoice rounding with float")
    project.agent().call("mark_lesson_followed", surface_id=surface_id(told, "Money"), followed=True)
    conversation.tests(passed=True)
    conversation.stop()


def without(text, span):
    lines = split_lines(text)
    return "".join(lines[: span[0]]) + lines[span[0]][: span[1]] + "".join(lines[span[2] :])[span[3] :]


def move_out(project, line, column=0, *, text=None):
    """As an editor does it. Returns the answer, and the text after the edit."""
    connector = connector_for(find_checkout(project.root))
    with closing(Client(lambda: connector.connect("api"))) as client:
        client.api.editor.set_buffer(path="AGENTS.md", text=text)
        answer = client.api.team.move_out(path="AGENTS.md", line=line, column=column)
    return answer, without(text or (project.root / "AGENTS.md").read_text(), answer["range"])


def test_a_line_that_is_not_shared_is_listed_without_its_secret(project):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    project.write("AGENTS.md", RULES.replace("in 2019", f"in 2019 with {secret}"))

    [left] = project.ask(*SHARE)["not_shared"]

    assert left["text"].startswith("The shop was started")
    assert secret not in left["text"]


def test_a_whole_file_is_shared_with_its_lessons_ids_and_rules_and_can_then_be_deleted(project):
    project.write("AGENTS.md", RULES)
    project.ask("import")
    before = ids(project)
    project.ask("edit", before[LINT], "--run", "make lint", "--before", "git commit")
    follow_money(project)

    answer = project.ask(*SHARE)

    assert {text: each["id"] for text, each in shared(project).items()} == before
    assert "run: make lint" in (project.root / shared(project)[LINT]["file"]).read_text()
    assert [(each["first_line"], each["why"]) for each in answer["not_shared"]] == [(1, "not a rule")]
    assert (project.root / "AGENTS.md").read_text() == RULES
    commit(project)
    assert (project.ask(*SHARE)["changed"], project.git("status", "--short")) == ([], "")
    (project.root / "AGENTS.md").unlink()
    project.ask("import")
    assert ids(project) == before
    assert project.impact_of(before[MONEY])["n_followed"] == 1


def test_a_line_that_was_edited_after_it_was_shared_is_shared_too(project):
    project.write("AGENTS.md", "- Never use float for money\n")
    project.ask(*SHARE)
    project.write("AGENTS.md", "- Never use float for money or tax\n")

    assert [each["content"] for each in project.ask(*SHARE)["changed"]] == [
        "Never use float for money or tax"
    ]


def test_a_file_is_imported_first_with_its_includes_but_not_the_private_ones(project):
    project.write("CLAUDE.md", "- Always write tests first\n\n@docs/style.md\n@mine.md\n")
    project.write("docs/style.md", "- Never use tabs\n")
    project.write("mine.md", "- Always call me captain\n")
    project.write(".gitignore", "mine.md\n")

    printed = project.printed("share", "--from", "CLAUDE.md")

    assert set(shared(project)) == {"Always write tests first", "Never use tabs"}
    assert "mine.md:1 (git ignores it" in printed


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("alwaysApply: true", "always: true"),
        ("globs: web/**", "anchor: web/**"),
        ("alwaysApply: false", "given: on request"),
    ],
)
def test_sharing_keeps_when_a_rule_applies(project, front, expected):
    project.write(".cursor/rules/a.mdc", f"---\n{front}\n---\n- Never use tabs\n")

    project.ask("share", "--from", ".cursor/rules/a.mdc")

    assert expected in (project.root / shared(project)["Never use tabs"]["file"]).read_text()


@pytest.mark.parametrize("lines", [RULES, ""])
def test_one_undo_takes_it_back_and_keeps_the_lessons(project, lines):
    project.write("AGENTS.md", RULES)
    undo = project.ask(*SHARE)["undo"]
    project.write("AGENTS.md", lines)
    project.ask("import")

    project.ask("undo", undo["argument"]["id"])

    project.ask("import")
    assert (shared(project), set(ids(project))) == ({}, {MONEY, LINT})


def test_an_agent_cannot_share_a_file_and_nothing_else_is_taken_for_one(project):
    project.write("AGENTS.md", RULES)
    project.printed("export", "--out", "memory.json")

    assert "only a person" in project.refusal(*SHARE, env={"CLAUDECODE": "1"})
    assert "is no rules file" in project.refusal("share", "--from", "memory.json")
    assert project.contents() == []


@pytest.mark.parametrize("lines", [RULES, ""])
def test_a_teammate_who_had_imported_the_file_keeps_their_lessons(project, request, lines):
    project.write("AGENTS.md", RULES)
    commit(project)
    teammate = request.getfixturevalue("elsewhere")
    teammate.ask("import")
    before = ids(teammate)
    follow_money(teammate)
    teammate.ask("edit", before[LINT], "--run", "make lint", "--when", "tidying up")
    project.ask(*SHARE)
    project.write("AGENTS.md", lines)
    commit(project)

    teammate.git("pull", "-q")
    teammate.ask("import")

    assert sorted(each["id"] for each in teammate.ask("list")) == sorted(before.values())
    assert set(shared(teammate)) == {MONEY, LINT}
    assert teammate.impact_of(before[MONEY])["n_followed"] == 1
    assert shared(teammate)[LINT]["when"] == ["tidying up"]
    teammate.ask("accept", before[LINT])
    assert "run: make lint" in (teammate.root / shared(teammate)[LINT]["file"]).read_text()


def test_lines_that_are_kept_make_no_duplicate_and_are_not_told_to_an_agent_that_loads_them(project, request):
    project.write("CLAUDE.md", RULES)
    project.ask("share", "--from", "CLAUDE.md")
    commit(project)

    for each in (project, request.getfixturevalue("elsewhere")):
        conversation = each.hooked()
        assert "float" not in conversation.start() + conversation.prompt("fix invoice rounding with float")
        each.ask("import")
        assert sorted(each.contents()) == [LINT, MONEY]


@pytest.mark.parametrize("is_imported", [True, False])
def test_a_rule_that_is_moved_out_is_given_only_when_it_is_needed(project, request, is_imported):
    project.write("AGENTS.md", RULES)
    before = project.ask("import") and ids(project) if is_imported else {}

    answer, rest = move_out(project, 8)

    assert rest == RULES.removesuffix("- Run `make lint` before you commit\n")
    assert answer["id"] == before.get(LINT, answer["id"])
    assert set(ids(project)) == {LINT, *before}
    project.write("AGENTS.md", rest)
    commit(project)
    for each in (project, request.getfixturevalue("elsewhere")):
        each.ask("import")
        conversation = each.hooked()
        assert "make lint" not in conversation.start() + conversation.prompt("rename the cart")
        assert "make lint" in conversation.prompt("now git commit that")


@pytest.mark.parametrize("is_saved_first", [True, False])
def test_undoing_a_move_leaves_the_rule_as_the_persons_own(project, is_saved_first):
    project.write("AGENTS.md", RULES)
    project.ask("import")
    answer, rest = move_out(project, 4)
    project.write("AGENTS.md", rest if is_saved_first else RULES)
    project.ask("import")

    project.ask("undo", answer["id"])

    project.write("AGENTS.md", rest)
    project.ask("import")
    assert (shared(project), ids(project)[MONEY]) == ({}, answer["id"])
    project.write("AGENTS.md", RULES)
    project.ask("import")
    assert sorted(project.contents()) == [LINT, MONEY]
    project.write("AGENTS.md", rest)  # the line was back, so the lesson follows it again
    project.ask("import")
    assert project.contents() == [LINT]


def test_a_move_shares_the_words_that_the_line_has_in_the_editor(project):
    project.write("AGENTS.md", RULES)
    project.ask("import")
    lesson = ids(project)[MONEY]

    answer, _ = move_out(project, 4, text=RULES.replace("invoice rounding", "invoice rounding or tax"))

    assert (answer["id"], [*shared(project)]) == (lesson, [f"{MONEY} or tax"])


def test_a_move_takes_the_unsaved_text_and_the_examples_below_an_item(project):
    project.write("AGENTS.md", RULES)
    example = "\n  ```python\n  total = to_cents(price)\n  assert total > 0\n  ```\n"

    answer, rest = move_out(project, 0, text=f"- Never use float\n{example}- Never use tabs\n")

    assert rest == "- Never use tabs\n"
    assert answer["content"].startswith("Never use float")
    assert "assert total > 0" in answer["content"]


def test_a_move_takes_the_sentence_at_the_cursor_and_refuses_a_line_with_no_rule(project):
    first, second, third = (f"Never {verb} {LONG}." for verb in ("edit", "delete", "rename"))
    project.write("AGENTS.md", f"{first} {second} {third}\n\nThe shop is old.\n")

    assert move_out(project, 0, len(first) + 9)[1] == f"{first} {third}\n\nThe shop is old.\n"
    with pytest.raises(PmbError, match=r"line 3 of AGENTS\.md holds no rule"):
        move_out(project, 2)


@pytest.mark.parametrize(
    "marked",
    [
        "- Never use eval\n«- Never use tabs,\n  anywhere\n»- Never use goto\n",
        "- Never use eval\r\n«- Never use tabs»",
        "\ufeff«- Never use tabs\n»- Never use eval\n",
        "# A\n\n«Never use tabs.\n\n»Never use eval.\n",
        "Never use eval\n«**Never** use `tabs`\n»Always write tests\n",
        "- Never use eval\n«- [x] Never use tabs <!-- why -->\n  ```sh\n  expand -i\n  ```\n»",
        f"> Never edit 😀 {LONG}. «**Never** put `tabs`\n> in {LONG}.\n> »Never delete {LONG}.\n",
        f"- Never edit {LONG}. Never delete {LONG}.«\n  Never put tabs in {LONG} (ever).»\n",
        "| Rule | Why |\n|---|---|\n«| Never use tabs | Diffs |\n»| Never use eval | Safety |\n",
    ],
)
def test_only_the_rules_own_text_goes(marked):
    text = marked.replace("«", "").replace("»", "")
    (rule,) = (each for each in read_rules(text).items if "tabs" in each.words)

    assert without(text, removal_of(text, rule).range) == marked.partition("«")[0] + marked.partition("»")[2]


def test_a_rule_that_leads_in_to_another_is_not_moved():
    text = f"Never edit {LONG}. Never delete {LONG}. Never rename {LONG}.\n"

    with pytest.raises(PmbError, match="line 1 depends on it"):
        removal_of(text, read_rules(text).items[0])
