import os

import pytest

from tests.editors.neovim.driver import Neovim
from tests.story.play import FILE, LINE, Narrator, play
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

TO_CENTS = f"{FILE}::to_cents"


@pytest.fixture(
    params=os.environ.get("NVIM_BINARIES", "nvim").split(), ids=lambda path: path.split("/")[-3:][0]
)
def neovim(request, project):
    return Neovim(request.param, project)


def shows(neovim, *lenses):
    return neovim.wait_for_lenses(lambda seen: seen == list(lenses)) == list(lenses)


def test_the_main_job_in_neovim(semantic_project, neovim):
    play(semantic_project, neovim, Narrator())

    assert neovim.told() == ["pmb: forgotten. :Pmb restore brings it back", "pmb: restored"]


@pytest.mark.parametrize("builtin_lenses", [False, True])
def test_a_lens_follows_typing_and_still_refreshes_afterwards(project, neovim, builtin_lenses):
    lesson = project.remember("Mind the cents", TO_CENTS)
    neovim.open(FILE)
    if builtin_lenses:
        neovim.nvim.exec_lua("(vim.lsp.codelens.enable or vim.lsp.codelens.refresh)()")
    assert shows(neovim, (LINE, "💡 Mind the cents · not shown yet"))

    neovim.do("ggO# 💸<CR>x = 1<Esc>")
    assert shows(neovim, (LINE + 2, "💡 Mind the cents · not shown yet"))
    project.kill_engine()
    project.ask("edit", lesson, "--text", "Changed elsewhere")

    assert shows(neovim, (LINE + 2, "💡 Changed elsewhere · not shown yet"))


def test_a_user_adds_edits_marks_and_pins_a_lesson(project, neovim):
    project.remember("About the whole file", FILE)
    whole_file = (0, "💡 About the whole file · not shown yet")
    neovim.open(FILE)

    neovim.do(":Pmb remember Mind the cents<CR>", line=LINE)
    assert shows(neovim, whole_file, (LINE, "💡 Mind the cents · not shown yet"))
    neovim.do("gra", "Edit: Mind", "Count the pennies")
    assert shows(neovim, whole_file, (LINE, "💡 Count the pennies · not shown yet"))
    neovim.do(":Pmb<CR>", "Mark followed")
    assert shows(neovim, whole_file, (LINE, "💡 Count the pennies · followed 1/1 · insufficient"))
    neovim.do(":Pmb recall penny<CR>", "Count the pennies", "Pin", line=2)
    assert shows(neovim, whole_file, (LINE, "📌 Count the pennies · followed 1/1 · insufficient"))

    neovim.do(":Pmb impact<CR>")
    eventually(lambda: any("Signal: insufficient" in row for row in neovim.screen()))
    assert project.ask("list")[0]["anchor"] == TO_CENTS


def test_k_keeps_its_usual_job_away_from_a_lesson(project, neovim):
    neovim.open(FILE)
    neovim.nvim.command("command -nargs=1 Look let g:looked_up = <q-args>")
    neovim.nvim.command("setlocal keywordprg=:Look")

    neovim.do("K", line=LINE)

    assert eventually(lambda: neovim.nvim.vars.get("looked_up")) == "def"


def test_checkhealth_reports_the_doctors_findings(neovim):
    neovim.nvim.command("checkhealth pmb")

    eventually(lambda: "is intact" in "\n".join(neovim.nvim.current.buffer[:]))


def test_a_rule_underlines_as_the_user_types_and_a_case_can_be_allowed(project, neovim):
    project.remember("No prints", TO_CENTS)
    neovim.open(FILE)
    assert shows(neovim, (LINE, "💡 No prints · not shown yet"))

    def underlined():
        return neovim.nvim.exec_lua(
            "return vim.tbl_map(function(d) return d.lnum end, vim.diagnostic.get(0))"
        )

    neovim.do(":Pmb rule<CR>", "print($$$)", line=LINE)
    neovim.do("oprint(amount)<Esc>")
    eventually(lambda: underlined() == [LINE + 1])
    neovim.do("gra", "Allow this case")
    eventually(lambda: underlined() == [])


def test_a_lens_follows_a_rename_and_goes_stale_with_a_deletion(project, neovim):
    project.remember("Mind the cents", TO_CENTS)
    neovim.open(FILE)

    neovim.do("wcwas_pence<Esc>ggO<Esc>", line=LINE)
    assert shows(neovim, (LINE + 1, "💡 Mind the cents · not shown yet"))
    neovim.do("2dd", line=LINE + 1)
    assert shows(neovim, (0, "💡 Mind the cents · not shown yet · stale"))
    neovim.do(":write<CR>:Pmb review<CR>", "is gone", "Re-anchor", line=LINE + 3)
    assert shows(neovim, (LINE + 3, "💡 Mind the cents · not shown yet"))
