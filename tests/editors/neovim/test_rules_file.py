import pytest

from tests.support.machine import eventually
from tests.support.rules_past import LINT, WITH_A_MISSING_FILE, with_a_past

pytestmark = [pytest.mark.editors, pytest.mark.in_process]

RULES = ".cursorrules"  # which has no file type
CODE_ACTION = ":lua vim.lsp.buf.code_action()<CR>"


def test_a_rules_file_in_neovim(project, neovim):
    def shows(words):
        return eventually(lambda: any(words in row for row in neovim.screen()), neovim.screen)

    with_a_past(project, RULES, WITH_A_MISSING_FILE)
    neovim.open(RULES)
    shows("Import and audit this file")
    neovim.do(CODE_ACTION, "Import and audit", line=0)
    shows("kept 2 of 3 times")
    assert "git commit -m try0" in neovim.hover(2, 5)
    [missing] = eventually(lambda: neovim.nvim.exec_lua("return vim.diagnostic.get(0)"))
    assert missing["lnum"] == 4

    neovim.do(CODE_ACTION, "Add a rule", "Never write certain text", "stupid", line=3)
    shows("not counted yet")

    assert ".pmb-lsp" in neovim.answer_to(CODE_ACTION, "Move it out", line=2)
    assert LINT not in neovim.text()
    neovim.answer_to(":Pmb undo<CR>")
    assert neovim.text() + "\n" == WITH_A_MISSING_FILE
