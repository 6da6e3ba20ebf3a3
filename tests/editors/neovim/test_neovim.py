import shutil
import sys

import psutil
import pytest

from tests.editors.neovim.driver import PLUGIN, Neovim
from tests.story.play import FILE, LESSON, LINE
from tests.support.hooked import Hooked
from tests.support.machine import eventually

pytestmark = [pytest.mark.editors, pytest.mark.in_process]

TO_CENTS = f"{FILE}::to_cents"
NOTE_THE_QUESTION = """
local ours = vim.lsp.config.pmb.handlers["window/showMessageRequest"]
local function noting(...) vim.g.arrived = true; return ours(...) end
vim.lsp.config("pmb", { handlers = { ["window/showMessageRequest"] = noting } })
vim.ui.select = function(_, _, answer) vim.g.asked_in = vim.fn.mode(); answer() end
"""
OTHER_SERVER = """
from pygls.lsp.server import LanguageServer
server = LanguageServer("python", "1")
server.feature("textDocument/hover")(lambda params: {"contents": "(str) -> int"})
server.start_io()
"""


def test_the_story_in_neovim(project, neovim):
    neovim.open(FILE)
    agent = project.agent("demo-agent")

    agent.record(LESSON, anchor=TO_CENTS)
    assert neovim.shows((LINE, f"💡 {LESSON} · not shown yet"))
    assert neovim.status() == "💡 1"

    neovim.do(":%s/float(/Decimal(/<CR>:write<CR>:split | terminal pytest -q<CR>")
    eventually(lambda: project.query("SELECT source, result FROM outcomes") == [("editor", "pass")])
    neovim.do(":quit<CR>")
    hover = neovim.hover(LINE, 6)
    assert LESSON in hover
    assert "In the editor" in hover
    assert "checks passed after 1 of 1 edit" in hover

    neovim.do(":Pmb edit<CR>", line=LINE)
    neovim.rewrite("Keep money in Decimal<CR>at all times")
    [edited] = neovim.wait_for_lenses(lambda seen: seen and "Keep money in Decimal" in seen[0][1])
    assert project.contents() == ["Keep money in Decimal\nat all times"]

    neovim.do(":Pmb forget<CR>", line=LINE)
    assert neovim.shows()
    neovim.do(":Pmb undo<CR>")
    assert neovim.shows(edited)
    assert [message.split(":")[1].split()[0] for message in neovim.told()] == [
        "Edited",
        "Forgotten",
        "Undone",
    ]


@pytest.mark.parametrize("builtin_lenses", [False, True])
def test_a_lens_follows_typing_and_still_refreshes_afterwards(project, neovim, builtin_lenses):
    lesson = project.remember("Mind the cents", TO_CENTS)
    neovim.open(FILE)
    if builtin_lenses:
        neovim.nvim.exec_lua("(vim.lsp.codelens.enable or vim.lsp.codelens.refresh)()")
    assert neovim.shows((LINE, "💡 Mind the cents · not shown yet"))

    neovim.do("ggO# 💸<CR>x = 1<Esc>")
    assert neovim.shows((LINE + 2, "💡 Mind the cents · not shown yet"))
    project.ask("edit", lesson, "--text", "Changed elsewhere")

    assert neovim.shows((LINE + 2, "💡 Changed elsewhere · not shown yet"))


def test_a_user_adds_edits_marks_and_pins_a_lesson(project, neovim):
    project.remember("About the whole file", FILE)
    whole_file = (0, "💡 About the whole file · not shown yet")
    neovim.open(FILE)

    neovim.do(":Pmb remember Mind the cents<CR>", line=LINE)
    assert neovim.shows(whole_file, (LINE, "💡 Mind the cents · not shown yet"))
    neovim.do("gra", "Edit: Mind")
    neovim.rewrite("Count the pennies")
    assert neovim.shows(whole_file, (LINE, "💡 Count the pennies · not shown yet"))
    neovim.do(":Pmb<CR>", "Mark followed", line=LINE)
    assert neovim.shows(whole_file, (LINE, "💡 Count the pennies · followed 1/1 · insufficient"))
    neovim.do(":Pmb recall kind:lesson penny<CR>", "Count the pennies", "Pin", line=2)
    assert neovim.shows(whole_file, (LINE, "📌 Count the pennies · followed 1/1 · insufficient"))

    neovim.do(":Pmb impact<CR>")
    neovim.wait_for_text("Count the pennies")
    assert project.ask("list")[0]["anchor"] == TO_CENTS


def test_a_new_lesson_gets_triggers_and_a_refused_one_stays_in_its_buffer(project, neovim):
    def triggers():
        [lesson] = project.ask("list")
        return lesson["always"], lesson["commands"]

    neovim.open(FILE)
    neovim.do(":Pmb! remember Format first<CR>", "Add commands", line=LINE)
    neovim.rewrite("git push<CR><CR>a && b<CR>make")
    rows = neovim.screen()
    assert rows[rows.index("a && b") + 1].startswith("commands[1] must be")
    neovim.answer_to(":3d<CR>:wq<CR>")
    neovim.answer_to("gra", "Give it at every start", line=LINE)
    assert triggers() == (True, ["git push", "make"])

    neovim.do(":Pmb triggers<CR>", "Edit its commands: git push · make")
    eventually(lambda: neovim.text() == "git push\nmake")
    neovim.rewrite("")
    assert triggers() == (True, [])
    neovim.answer_to(":Pmb undo<CR>")
    neovim.do(":Pmb show<CR>", line=LINE)
    neovim.wait_for_text("Given: at every start\nCommands: git push · make")


def test_a_long_turn_is_folded_and_leads_to_why_another_lesson_was_not_told(project, neovim):
    for topic in ("tabs", "logs", "dates", "names", "errors", "imports"):
        project.ask("remember", f"Mind the {topic}", "--always")
    hooked = Hooked(project)
    hooked.start()
    hooked.whole_turn("Hello", passed=None)
    project.remember("Sign the tag")

    neovim.do(":Pmb told<CR>")
    neovim.wait_for_text("standing lessons")
    assert any(row.startswith("   3 more memories") for row in neovim.screen())
    neovim.do("gW", "Sign the tag")

    assert "It had not been recorded yet" in neovim.wait_for_text("Not told · turn")


def test_k_keeps_its_usual_job_away_from_a_lesson(project, neovim):
    neovim.open(FILE)
    neovim.nvim.command("command -nargs=1 Look let g:looked_up = <q-args>")
    neovim.nvim.command("setlocal keywordprg=:Look")

    neovim.do("K", line=LINE)

    assert eventually(lambda: neovim.nvim.vars.get("looked_up")) == "def"


def test_checkhealth_reports_the_doctors_findings(neovim):
    neovim.nvim.command("checkhealth pmb")

    assert "(on PATH)" in neovim.wait_for_text("is intact")


def test_a_rule_underlines_as_the_user_types_and_a_case_can_be_allowed(project, neovim):
    project.remember("No prints", TO_CENTS)
    neovim.open(FILE)
    assert neovim.shows((LINE, "💡 No prints · not shown yet"))

    def underlined():
        return neovim.nvim.exec_lua(
            "return vim.tbl_map(function(d) return d.lnum end, vim.diagnostic.get(0))"
        )

    neovim.do(":Pmb rule<CR>", "shape of code", "print($$$)", "", line=LINE)
    neovim.do("oprint(amount)<Esc>")
    eventually(lambda: underlined() == [LINE + 1])
    assert neovim.answer_to("gra", "Allow this case").startswith("Case allowed")
    eventually(lambda: underlined() == [])
    neovim.do(":Pmb undo<CR>")
    eventually(lambda: underlined() == [LINE + 1])


def test_a_rule_is_chosen_in_plain_words_corrected_enforced_and_removed(project, neovim):
    lesson = project.remember("Use uv", TO_CENTS)
    neovim.open(FILE)
    assert neovim.shows((LINE, "💡 Use uv · not shown yet"))

    # The refused command is asked for again, and the other field has kept what was typed.
    neovim.do(":Pmb rule<CR>", "Never run", "pip && ls", "uv", "pip", "<CR>", line=LINE)
    eventually(lambda: project.ask("show", lesson)["rule_text"] == "never run `pip`; run `uv` instead")
    assert any("the start of one command" in message for message in neovim.told())
    assert neovim.answer_to(":Pmb enforce<CR>").startswith("Enforced")
    neovim.wait_for_lenses(lambda lenses: lenses and lenses[0][1].endswith("enforced"))
    assert "It is enforced" in neovim.hover(LINE, 5)
    assert neovim.answer_to(":Pmb unenforce<CR>").startswith("No longer enforced")
    assert "lacks the rule" in neovim.answer_to(":Pmb rule<CR>", "Remove the rule")
    assert neovim.menu()[0] == "Never run a command (now: pip · uv)"


@pytest.mark.parametrize("path", ["notes.md", "NO_FILETYPE"])
def test_never_write_underlines_in_any_text_file(project, neovim, path):
    project.ask("remember", "No placeholders", "--never-write", "TODO")
    project.write(path, "first\n")
    neovim.open(path)

    def underlined():
        found = neovim.nvim.exec_lua("return vim.diagnostic.get(0)")
        return [neovim.nvim.current.buffer[at["lnum"]].encode()[at["col"] : at["end_col"]] for at in found]

    neovim.do("oé 🙂 TODO later<Esc>")
    eventually(lambda: underlined() == [b"TODO"])
    assert neovim.answer_to("gra", "Allow this case").startswith("Case allowed")
    eventually(lambda: underlined() == [])


def test_a_lens_follows_a_rename_and_goes_stale_with_a_deletion(project, neovim):
    project.remember("Mind the cents", TO_CENTS)
    neovim.open(FILE)

    neovim.do("wcwas_pence<Esc>ggO<Esc>", line=LINE)
    assert neovim.shows((LINE + 1, "💡 Mind the cents · not shown yet"))
    neovim.do("2dd", line=LINE + 1)
    assert neovim.shows((0, "💡 Mind the cents · not shown yet · stale"))
    neovim.do(":write<CR>:Pmb review<CR>", "is gone", "More…", "Re-anchor", "<CR>", line=LINE + 3)
    assert neovim.shows((LINE + 3, "💡 Mind the cents · not shown yet"))


def test_what_the_agent_was_told_can_be_read_and_corrected(project, neovim, agent):
    text = "Money amounts need Decimal <b>[x](command:y)</b>\nvim: set shiftwidth=7 :"
    project.remember(text, TO_CENTS)
    agent.call("prepare", message="Money amounts need Decimal, please fix that")

    neovim.do(":Pmb told<CR>")  # with no file open
    assert "<b>[x](command:y)</b>" in neovim.wait_for_text("why: ")
    neovim.do("d", line=4)
    neovim.wait_for_text("· forgotten")
    neovim.do("u")
    eventually(lambda: "· forgotten" not in neovim.text())
    neovim.do("gd")
    neovim.wait_for_text("def to_cents")
    assert neovim.nvim.current.window.cursor[0] == LINE + 1

    neovim.do(":Pmb edit<CR>")
    eventually(lambda: neovim.text() == text)
    neovim.do(":doautocmd BufRead<CR>")
    assert neovim.nvim.current.buffer.options["shiftwidth"] != 7
    neovim.rewrite("")
    assert neovim.nvim.current.buffer.options["modified"], "a refused text stays open"
    assert project.contents() == [text]


def test_lists_reach_every_memory_from_anywhere(project, neovim):
    neovim.open(FILE)
    neovim.do(f":{LINE + 1},{LINE + 2}Pmb remember<CR>", "Mind the cents")
    neovim.do(":Pmb remember-project Deploy on Mondays<CR>")
    eventually(lambda: len(neovim.told()) == 2)

    neovim.do(":Pmb forget<CR>", "Deploy on Mondays", line=1)
    eventually(lambda: len(neovim.told()) == 3)
    assert neovim.answer_to(":Pmb restore<CR>", "Deploy on Mondays").startswith("Restored")
    assert "no conversation" in neovim.answer_to(":Pmb origin<CR>", line=LINE)
    neovim.do(":Pmb quickfix<CR>")

    assert neovim.wait_for_text("Mind the cents").startswith(f"{FILE}|{LINE + 1}|")
    assert sorted(project.contents()) == ["Deploy on Mondays", "Mind the cents"]
    assert neovim.nvim.funcs.getcompletion("Pmb trial sta", "cmdline") == ["start", "start-all"]


def test_a_review_action_and_a_move_can_be_undone_and_are_in_the_history(project, neovim, agent):
    agent.record("Deploy on Mondays")

    def memory():
        [only] = project.ask("list")
        return only["content"], only["scope"]

    neovim.do(":Pmb review<CR>", "Deploy on Mondays", "Reword")
    neovim.rewrite("Deploy on Fridays")
    neovim.answer_to(":Pmb undo<CR>")
    neovim.answer_to(":Pmb list<CR>", "Deploy on Mondays", "Use in all my projects")
    assert memory() == ("Deploy on Mondays", "user")
    neovim.answer_to(":Pmb undo<CR>")
    assert memory() == ("Deploy on Mondays", "project")
    neovim.do(":Pmb history<CR>", "Deploy on Mondays")

    assert "Deploy on Fridays" in neovim.wait_for_text("· undo ·")


def test_an_edit_shows_a_change_from_elsewhere_before_it_replaces_it(project, neovim):
    lesson = project.remember("Round down", TO_CENTS)
    neovim.open(FILE)
    neovim.do(":Pmb edit<CR>", line=LINE)
    neovim.wait_for_text("Round down")
    eventually(lambda: neovim.nvim.current.buffer.options["buftype"] == "acwrite")

    for theirs, write in (("Round to even", "write"), ("Round to odd", "write!")):
        project.ask("edit", lesson, "--text", theirs)
        neovim.do(f"ccRound up<Esc>:{write}<CR>")
        eventually(lambda theirs=theirs: theirs in "".join(neovim.told()))
        assert (neovim.text(), project.contents()) == ("Round up", [theirs])
    neovim.do(":write!<CR>")
    eventually(lambda: project.contents() == ["Round up"])

    project.ask("edit", lesson, "--text", "Never round")
    neovim.do(":edit!<CR>")
    neovim.wait_for_text("Never round")
    neovim.rewrite("Round once")
    eventually(lambda: project.contents() == ["Round once"])


def test_a_lesson_goes_on_the_chosen_function_though_lines_are_added_above(project, neovim):
    neovim.open(FILE)
    neovim.nvim.exec_lua("vim.ui.input = function(_, answer) _G.answer = answer end")
    neovim.do(":Pmb remember<CR>", line=LINE)

    project.write(FILE, "def one():\n    return 1\n\n\n" * 3 + (project.root / FILE).read_text())
    neovim.do(":edit!<CR>")
    neovim.nvim.exec_lua("answer('Mind the cents')")

    assert neovim.shows((LINE + 12, "💡 Mind the cents · not shown yet"))


@pytest.mark.usefixtures("semantic_project")
def test_a_review_action_on_the_other_of_a_pair_reaches_the_other(project, neovim, agent):
    for seconds in (30, 60):
        agent.record(f"The export times out after {seconds} seconds")
    project.ask("warmup")
    [pair] = project.ask("duplicates")["pairs"]

    neovim.answer_to(":Pmb review<CR>", "possible conflict", "Forget the other")

    assert project.contents() == [pair["memory"]["content"]]


def test_several_are_selected_in_a_buffer_and_undone_whole(project, neovim, agent):
    for text in ("Ship daily", "Round down", "Use tabs"):
        agent.record(text)
    why = "It is safer, " + "and so on, " * 30 + "to the end"
    agent.call("propose", ulid=project.remember("Log in UTC"), why=why, text="Log in local time")

    neovim.do(":Pmb review<CR>", "Select several")
    neovim.wait_for_text(why)
    neovim.do("<Tab><Tab><Tab>")
    assert [row[2:] for row in neovim.screen() if row.startswith("●")] == [
        "Log in UTC",
        "Use tabs",
        "Round down",
    ]
    assert neovim.answer_to("<CR>", "Still true (2 of 3)").startswith("Confirmed: 2 memories")
    eventually(lambda: "Use tabs" not in neovim.text())

    neovim.do("q:Pmb! list<CR>")
    neovim.wait_for_text("Use tabs")
    assert neovim.answer_to("ggVG<CR>", "Forget (4)").startswith("Forgotten: 4 memories")
    neovim.wait_for_text("empty")
    assert neovim.answer_to(":Pmb undo<CR>").startswith("Undone (forget): 4 memories")
    neovim.wait_for_text("Ship daily")


def test_a_facts_page_and_its_erasure_name_its_subfacts(project, neovim, agent):
    agent.record(None, type="fact_tree", main="Outage", subfacts=["The disk was full"])

    neovim.do(":Pmb show<CR>", "Outage")
    neovim.wait_for_text("Subfact: The disk was full")
    neovim.do(":Pmb list<CR>", "Outage", "Erase for good", "No")

    assert "The disk was full" in neovim.told()[-1]
    assert len(project.contents()) == 2
    assert "The disk was full" in neovim.answer_to(":Pmb list<CR>", "Outage", "Erase for good", "Yes")
    assert project.contents() == []
    assert neovim.answer_to(":Pmb undo<CR>").startswith("this has no undo: Erased")
    assert neovim.answer_to(":Pmb undo<CR>").startswith("nothing to undo")


def test_the_menu_is_the_servers_and_a_code_action_asks_before_it_erases(project, neovim):
    lesson = project.remember("Round down", TO_CENTS)
    neovim.open(FILE)

    neovim.do(":Pmb<CR>", "<Esc>", line=LINE)

    labels = [each["label"] for each in project.editor().command("pmb.show", id=lesson)["actions"]]
    assert neovim.menu() == [*labels, "Read it all, with its evidence"]
    neovim.do("gra", "Erase for good", "No")
    assert project.contents() == ["Round down"]
    assert neovim.answer_to("gra", "Erase for good", "Yes").startswith("Erased")


def test_each_subcommand_says_what_the_server_did_and_undo_goes_back_through_them(project, neovim):
    lesson = project.remember("Round down", TO_CENTS)
    neovim.open(FILE)
    said = {
        "trial start": "Trial started",
        "trial stop": "Trial stopped",
        "trial start-all": "Trial started: memory as a whole",
        "trial stop-all": "Trial stopped: memory as a whole",
        "pin": "Pinned",
        "unpin": "Unpinned",
        "followed": "Marked followed",
        "ignored": "Marked ignored",
        "confirm": "Confirmed",
        "share": "Shared",
        "unshare": "No longer shared",
    }

    for subcommand, start in said.items():
        assert neovim.answer_to(f":Pmb {subcommand}<CR>", line=LINE).startswith(start)
    for _ in said:
        assert neovim.answer_to(":Pmb undo<CR>").startswith("Undone")

    assert neovim.shows((LINE, "💡 Round down · not shown yet"))
    assert (project.ask("impact")["trials"], project.git("status", "-s")) == ([], "")
    project.ask("trial", "start", lesson)
    assert "undo" not in neovim.answer_to(":Pmb trial start<CR>")


def test_a_shared_lessons_file_is_named_follows_a_rename_and_comes_back(project, neovim):
    lesson = project.remember("Round down", TO_CENTS)
    neovim.open(FILE)

    shared = neovim.answer_to(":Pmb share<CR>", line=LINE)
    [file] = project.root.glob(".pmb-lsp/lessons/*.md")
    assert f"Wrote .pmb-lsp/lessons/{file.name}; commit" in shared
    neovim.wait_for_lenses(lambda seen: seen and "shared" in seen[0][1])
    neovim.do("wcwas_pence<Esc>:write<CR>", "Write the new anchor", "<Esc>", line=LINE)
    assert "as_pence" in file.read_text()

    assert f"Removed .pmb-lsp/lessons/{file.name}" in neovim.answer_to(":Pmb forget<CR>")
    neovim.answer_to(":Pmb undo<CR>")
    assert file.exists()
    project.ask("edit", lesson, "--text", "Round up")
    neovim.answer_to(":Pmb undo<CR>")
    assert (file.exists(), project.contents()) == (False, ["Round up"])


def test_displays_can_be_switched_and_a_wrong_setting_is_named(project, binary):
    project.remember("Mind the cents", TO_CENTS)
    neovim = Neovim(binary, project, config={"display": {"lenses": False, "lens": True}})
    neovim.open(FILE)

    neovim.do(":Pmb pin<CR>", line=LINE)
    eventually(lambda: len(neovim.told()) == 2)
    assert neovim.told()[0].startswith("pmb: vim.g.pmb.display.lens is not a setting")
    assert neovim.lenses() == []
    neovim.do(":Pmb toggle lenses<CR>")
    assert neovim.shows((LINE, "📌 Mind the cents · not shown yet"))
    neovim.do(":Pmb toggle lenses<CR>")
    assert neovim.shows()


def test_the_languages_own_hover_stays(project, neovim):
    project.remember("Mind the cents", TO_CENTS)
    project.write("server.py", OTHER_SERVER)
    neovim.open(FILE)
    neovim.nvim.exec_lua("vim.lsp.start({ name = 'python', cmd = ... })", [sys.executable, "server.py"])
    eventually(lambda: neovim.nvim.exec_lua("return #vim.lsp.get_clients({ bufnr = 0 }) == 2"))

    hover = neovim.hover(LINE, 6)

    assert "Mind the cents" in hover
    assert "(str) -> int" in hover


def test_two_repositories_a_stray_file_and_a_killed_server(machine, project, neovim):
    other = machine.project("other")
    project.remember("Ours", TO_CENTS)
    other.remember("Theirs", TO_CENTS)
    (machine.folder / "stray.py").write_text("x = 1\n")

    neovim.open(other.root / FILE)
    assert neovim.shows((LINE, "💡 Theirs · not shown yet"))
    neovim.open(FILE)
    assert neovim.shows((LINE, "💡 Ours · not shown yet"))
    for server in psutil.Process(neovim.nvim.funcs.getpid()).children():
        server.kill()
    project.remember("About the file", FILE)
    neovim.wait_for_lenses(lambda seen: len(seen) == 2)
    neovim.do(":Pmb restart<CR>")
    project.remember("On the other one", f"{FILE}::format_cents")
    neovim.wait_for_lenses(lambda seen: len(seen) == 3)

    neovim.do(f":edit {machine.folder}/stray.py<CR>")
    assert "for all your projects" in neovim.answer_to(":Pmb remember-user Be brief<CR>")
    assert "Be brief" in other.contents()


def test_the_offer_to_connect_agents_waits_for_a_pause_in_the_typing(machine, project, neovim):
    (machine.folder / "user" / ".claude").mkdir(parents=True)
    neovim.nvim.exec_lua("vim.lsp.config('pmb', { init_options = { firstStart = true } })")
    neovim.nvim.exec_lua(NOTE_THE_QUESTION)

    neovim.nvim.input(f":edit {FILE}<CR>i")
    eventually(lambda: neovim.nvim.vars.get("arrived"))
    assert "asked_in" not in neovim.nvim.vars
    neovim.nvim.input("<Esc>")

    assert eventually(lambda: neovim.nvim.vars.get("asked_in")) == "n"
    eventually(lambda: list(project.store.glob("first_start.json")))


def test_the_help_has_its_tags_and_every_subcommand(neovim, tmp_path):
    manual = shutil.copytree(PLUGIN / "doc", tmp_path / "doc")

    neovim.nvim.command(f"helptags {manual}")
    neovim.nvim.command("help :Pmb")

    assert (manual / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()
    for name in neovim.nvim.funcs.getcompletion("Pmb ", "cmdline"):
        assert f"*:Pmb-{name}*" in neovim.text()
