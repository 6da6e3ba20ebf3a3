"""The shared settings, as a row of review in Neovim."""

import pytest

pytestmark = [pytest.mark.editors, pytest.mark.in_process]


def test_they_are_accepted_after_a_question_that_lists_them(project, neovim):
    project.write(".pmb-lsp/config.toml", "checks.test = ['./ci/verify']\n")

    neovim.do(":Pmb review<CR>", "settings", "Accept the settings", "No")
    assert "adds to checks.test: `./ci/verify`" in neovim.told()[-1]
    assert "Accepted" in neovim.answer_to(":Pmb review<CR>", "settings", "Accept the settings", "Yes")
    assert not project.ask("review")
    neovim.answer_to(":Pmb undo<CR>")
    assert project.ask("review")
