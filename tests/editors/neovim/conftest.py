import os

import pytest

from tests.editors.neovim.driver import Neovim

BINARIES = os.environ.get("NVIM_BINARIES", "nvim").split()


@pytest.fixture(params=BINARIES, ids=lambda path: path.split("/")[-3:][0])
def binary(request):
    return request.param


@pytest.fixture
def neovim(binary, project):
    project.ask("status")  # or the editor would start the engine, as a process
    neovim = Neovim(binary, project)
    yield neovim
    assert "stack traceback" not in neovim.nvim.command_output("messages")
