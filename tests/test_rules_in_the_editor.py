"""A rules file's lenses, hovers, diagnostics and code actions, through the language server."""

import re

import pytest

from tests.support.jsonrpc import RpcError
from tests.support.machine import eventually
from tests.support.rules_past import LINT, POLITE, TEXT, with_a_past

RULES = "AGENTS.md"
SUGGESTED = "not counted yet · suggested rule"
MONEY = "ledgerly/money.py"
EDITING = {
    "workspace": {"applyEdit": True, "codeLens": {"refreshSupport": True}},
    "textDocument": {"publishDiagnostics": {"relatedInformation": True}},
}


def opened(project, path=RULES, **options):
    editor = project.editor(**options)
    editor.open(path)
    return editor


def imported(project, text=TEXT, path=RULES, **options):
    project.write("Makefile", "lint:\n\ttrue\n")
    project.write(path, text)
    project.printed("import")
    return opened(project, path, **options)


def action_titles(editor, line, path=RULES):
    return [each["title"] for each in editor.actions(path, line)]


def diagnostics_once(editor, condition):
    while not condition(found := editor.expect("textDocument/publishDiagnostics")["diagnostics"]):
        pass
    return found


def applying_edits(editor):
    """As an editor does. Returns the edits that it has made."""
    edits = []

    def answer(method, params):
        if method != "workspace/applyEdit":
            return None
        [[edit]] = params["edit"]["changes"].values()
        start, end = ((each["line"], each["character"]) for each in map(edit["range"].get, ("start", "end")))
        edits.append((start, end, edit["newText"]))
        editor.type(RULES, edit["newText"], start, end)
        return {"applied": True}

    editor.answer = answer
    return edits


def test_the_only_lens_of_a_new_file_imports_and_audits_it(project):
    with_a_past(project)
    project.write("CLAUDE.md", "- Never push to the main branch.\n")
    slug = re.sub(r"[^a-zA-Z0-9]", "-", str(project.root))
    notes = project.at(project.machine.env["HOME"]).at(f".claude/projects/{slug}/memory")
    notes.write("globals.md", "---\ntype: feedback\n---\nNever use globals.\n")
    editor = opened(project)
    [lens] = editor.lenses(RULES)
    assert re.fullmatch(
        r"💡 Import and audit this file · 2 rules · about \d+ tokens per conversation",
        lens["command"]["title"],
    )
    assert editor.action(RULES, 2, "Import and audit")["command"] == "pmb.import"
    assert project.contents() == []

    editor.execute(lens["command"])
    assert (
        "Agents broke 1 of 1 checked rule in 1 past conversation."
        in editor.expect("window/showMessage")["message"]
    )
    top, lint, polite = editor.titles(RULES)
    assert top[1].startswith("💡 2 rules · 1 checked · 1 broken · about ")
    assert lint == (2, "💡 kept 2 of 3 times · last broken on 15 Jun 2025 · suggested rule")
    assert polite == (3, "not checked")
    assert len(project.contents()) == 2  # not the other file's, nor the agent's note
    assert (project.root / RULES).read_text() == TEXT


def test_a_hover_has_the_lesson_its_breaches_and_its_cost(project):
    with_a_past(project)
    editor = opened(project)
    editor.command("pmb.import", uri=editor.uri(RULES))
    hover = editor.hover(RULES, 2, 20)
    for words in (
        LINT,
        "whole project",
        "Suggested rule: ",
        "kept 2 of 3",
        "`git commit -m try0`",
        "9 tokens",
    ):
        assert words in hover
    assert "No agent has been shown" not in hover  # they have read the file
    assert "Codex" in editor.hover(RULES, 0, 2)
    assert editor.hover(RULES, 1, 0) is None


@pytest.mark.parametrize(
    "path", [".cursorrules", ".clinerules", ".rules", ".cursor/rules/a.mdc", "web/AGENTS.md"]
)
def test_each_kind_of_rules_file_has_lenses(project, path):
    assert [line for line, _ in imported(project, path=path).titles(path)] == [0, 2, 3]


def test_other_markdown_has_none(project):
    project.write("NOTES.md", TEXT)
    editor = opened(project, "NOTES.md")
    assert (editor.lenses("NOTES.md"), editor.hover("NOTES.md", 2, 5)) == ([], None)


def test_lenses_follow_unsaved_text_and_say_what_became_of_a_lesson(project):
    editor = imported(project, TEXT.replace("\n", "\r\n"))
    lint, polite = (lens["command"]["arguments"][0]["id"] for lens in editor.lenses(RULES)[1:])
    editor.type(RULES, "- Never commit secrets.\r\n", (2, 0))
    assert editor.titles(RULES)[1:] == [(2, "no lesson yet"), (3, SUGGESTED), (4, "not checked")]

    assert editor.command("pmb.locate", id=polite, rulesFile=True) == {"uri": editor.uri(RULES), "line": 4}
    labels = [each["label"] for each in editor.command("pmb.show", id=polite)["actions"]]
    assert labels[0] == "Edit its line in AGENTS.md"
    assert "Re-anchor" not in labels

    editor.command("pmb.forget", id=lint)
    editor.command("pmb.edit", id=polite, text="Be kind in errors.")
    assert editor.titles(RULES)[2:] == [
        (3, "its lesson was forgotten"),
        (4, "its lesson was reworded · not checked"),
    ]
    assert action_titles(editor, 3) == ["Restore", "More actions…"]


def test_a_long_file_is_read_again_only_once_typing_pauses(project):
    editor = imported(project, "\n" * 1_100 + TEXT)
    assert [line for line, _ in editor.titles(RULES)] == [0, 1102, 1103]
    editor.type(RULES, "- Never commit secrets.\n", (1103, 0))
    titles = dict(editor.titles(RULES))
    assert (titles[1102], titles[1104]) == (SUGGESTED, "not checked")
    assert POLITE in editor.hover(RULES, 1104, 5)
    editor.titles_once(RULES, lambda titles: (1103, "no lesson yet") in titles)


def test_a_suggested_rule_is_added_and_enforced_from_its_line(project):
    editor = imported(project, options={"promptsForText": True})
    assert not any("here" in title for title in action_titles(editor, 1) + action_titles(editor, 2))
    editor.execute(editor.action(RULES, 2, "Add the rule"))
    assert editor.titles(RULES)[1] == (2, "not counted yet")
    editor.execute(editor.action(RULES, 2, "Enforce"))
    assert editor.titles(RULES)[1] == (2, "not counted yet · enforced")

    form = editor.action(RULES, 3, "Add a rule")
    assert form["arguments"][0]["asks"] == "rule"
    editor.execute(form)  # as from a client that cannot ask
    assert "pmb-lsp pick rule" in editor.expect("window/showMessageRequest")["message"]


def test_a_line_is_not_underlined_by_its_own_rule(project):
    editor = imported(project, "- Never leave a FIXME.\n")
    lesson = editor.lenses(RULES)[1]["command"]["arguments"][0]["id"]
    editor.command("pmb.edit", id=lesson, rule={"never_write": "FIXME"})
    assert not any("Allow" in title for title in action_titles(editor, 0))


def test_moving_a_line_out_edits_only_the_buffer_and_can_be_undone(project):
    editor = imported(project, capabilities=EDITING, options={"promptsForText": True})
    edits = applying_edits(editor)
    editor.type(RULES, "Unsaved 🎉\n\n", (0, 0))
    moved = editor.execute(editor.action(RULES, 4, "Move it out"))
    [file] = (project.root / ".pmb-lsp").rglob("*.md")
    assert LINT in file.read_text()
    assert file.name in moved["done"]
    assert edits == [((4, 0), (5, 0), "")]
    assert (project.root / RULES).read_text() == TEXT

    undone = editor.command(moved["undo"]["command"], **moved["undo"]["argument"])
    assert edits[1:] == [((4, 0), (4, 0), f"- {LINT}\n")]
    assert "Its line is back" in undone["done"]
    assert not file.exists()


@pytest.mark.parametrize("capabilities", [EDITING, None])
def test_a_rule_is_in_both_places_if_its_line_cannot_be_removed(project, capabilities):
    editor = imported(project, capabilities=capabilities)
    editor.answer = lambda method, _: {"applied": False} if method == "workspace/applyEdit" else None
    editor.execute(editor.action(RULES, 2, "Move it out"))
    [file] = (project.root / ".pmb-lsp").rglob("*.md")
    message = editor.expect("window/showMessageRequest")["message"]
    assert file.name in message
    assert "still on line 3" in message


def test_an_action_for_a_line_that_has_changed_moves_nothing(project):
    editor = imported(project, capabilities=EDITING)
    action = editor.action(RULES, 2, "Move it out")
    editor.type(RULES, "- Never commit secrets.\n", (2, 0))
    with pytest.raises(RpcError, match="line 3 has changed"):
        editor.execute(action)
    assert not (project.root / ".pmb-lsp").exists()


def test_problems_show_while_typing_and_follow_the_files(project):
    project.write(RULES, "- Always use tabs for indentation.\n")
    editor = opened(project, capabilities=EDITING)
    typed = "- 🎉 Keep handlers in `ledgerly/handlers.py`.\n- Never use tabs for indentation.\n"
    editor.type(RULES, typed, (1, 0))
    found = {each["code"]: each for each in diagnostics_once(editor, lambda found: len(found) > 1)}
    assert found["file"]["range"]["start"] == {"line": 1, "character": 23}
    assert {each["severity"] for each in found.values()} == {2}
    [other] = found["contradiction"]["relatedInformation"]
    assert {
        other["location"]["range"]["start"]["line"],
        found["contradiction"]["range"]["start"]["line"],
    } == {0, 2}

    project.write("ledgerly/handlers.py", "")
    diagnostics_once(editor, lambda found: {each["code"] for each in found} == {"contradiction"})
    editor.notify("workspace/didChangeConfiguration", {"settings": {"pmb": {"display": {"rules": False}}}})
    diagnostics_once(editor, lambda found: not found)


def test_a_near_match_is_a_quick_fix(project):
    project.write(RULES, "- Keep amounts in `ledgerly/moneys.py`.\n")
    editor = opened(project)
    [fix] = (each for each in editor.actions(RULES, 0) if "edit" in each)
    [edit] = fix["edit"]["changes"][editor.uri(RULES)]
    assert (edit["newText"], edit["range"]) == (MONEY, fix["diagnostics"][0]["range"])


def test_the_first_line_past_an_agents_limit_is_marked(project):
    project.write(RULES, f"{'x' * 1022}\n\n" * 40)
    [past] = diagnostics_once(opened(project), bool)
    assert "size limit of Codex" in past["message"]
    assert past["range"]["start"]["line"] == 64  # 32 KiB


def test_a_repeat_is_only_information(project):
    project.write(RULES, f"- {POLITE}\n- {POLITE}\n")
    [repeat] = diagnostics_once(opened(project), bool)
    assert (repeat["severity"], "relatedInformation" in repeat) == (3, False)


def test_hints_stand_only_where_there_is_a_count(project):
    with_a_past(project)
    editor = opened(project, options={"display": {"hints": True}})
    editor.command("pmb.import", uri=editor.uri(RULES))
    found = diagnostics_once(editor, lambda found: any("kept 2 of 3" in each["message"] for each in found))
    assert [each["range"]["start"]["line"] for each in found] == [0, 2]


def test_a_folders_rules_are_folded_on_its_files(project):
    rules = "".join(f"- Never call the helper number {number} directly.\n" for number in range(30))
    editor = imported(project, rules, "ledgerly/AGENTS.md")
    editor.open(MONEY)
    assert eventually(lambda: editor.titles(MONEY)) == [(0, "💡 30 rules from ledgerly/AGENTS.md")]
    assert "and 20 more" in editor.hover(MONEY, 0, 1)
    assert action_titles(editor, 0, MONEY) == ["Open one of 30 rules from ledgerly/AGENTS.md"]
    project.remember("Amounts are cents", MONEY)
    assert editor.titles(MONEY) == [
        (0, "💡 Amounts are cents · not shown yet · 30 rules from ledgerly/AGENTS.md")
    ]


@pytest.mark.parametrize(
    "text", [f"\ufeff{TEXT}", TEXT.rstrip(), TEXT.replace("\n\n", "\n<!-- a note -->\n")]
)
def test_a_file_as_people_save_it_has_the_same_lenses_also_through_a_link(project, text):
    editor = imported(project, text)
    (project.root / "CLAUDE.md").symlink_to(RULES)
    editor.open("CLAUDE.md")
    for path in (RULES, "CLAUDE.md"):
        assert editor.titles(path)[1:] == [(2, SUGGESTED), (3, "not checked")]


def test_a_file_that_only_includes_another_imports_that_one(project):
    project.write("docs/style.md", TEXT)
    project.write("CLAUDE.md", "@docs/style.md\n")
    editor = opened(project, "CLAUDE.md")
    [lens] = editor.lenses("CLAUDE.md")
    editor.execute(lens["command"])
    editor.open("docs/style.md")
    assert [line for line, _ in editor.titles("docs/style.md")] == [0, 2, 3]
    assert editor.titles("CLAUDE.md")[0][1].startswith("💡 no rules of its own · about ")


def test_the_picker_starts_with_the_rule_at_the_cursor_and_edits_it_on_its_line(project):
    imported(project)
    for row in (3, 4):
        shown = project.run("pick", "edit", "--at", f"{RULES}:{row}", input="1\n").stdout
        assert shown.rstrip().endswith(f"{project.root / RULES}:{row}")
