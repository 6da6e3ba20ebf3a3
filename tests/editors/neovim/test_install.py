"""Getting the server, from a copy of the repository as a plugin manager leaves it."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import tomlkit

from tests.editors.neovim.conftest import BINARIES
from tests.editors.neovim.driver import Neovim, sourcing
from tests.install.installers import BORROWED_DEPENDENCIES, PYTHON, UV_ALONE
from tests.story.play import FILE, LINE
from tests.support.machine import PMB_LSP, REPOSITORY, Project, eventually

pytestmark = pytest.mark.editors

INSTALL_SECONDS = 1200
SYSTEM_TOOLS = ("sh", "basename", "dirname", "realpath", "sed", "uname")
FAILING_UV = {
    # The variable keeps pip from taking over.
    "python3": f'UV_OFFLINE=1 exec "{PYTHON}" "$@"',
    "uv": "echo no route to the index >&2; exit 2",
}


@pytest.fixture
def checkout(machine):
    copy = Project(machine, machine.folder / "plugin source" / "pmb-lsp")
    for folder in ("pmb_lsp", "editors/neovim"):
        shutil.copytree(REPOSITORY / folder, copy.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy.root)
    shutil.copy(REPOSITORY / "editors/bootstrap.py", copy.root / "editors")
    copy.git("init", "-q")
    copy.git("add", ".")
    copy.git("commit", "-qm", "Start")
    return copy.root


def drop_dependencies(clone):
    settings = tomlkit.parse((clone.root / "pyproject.toml").read_text())
    del settings["project"]["dependencies"]
    clone.write("pyproject.toml", tomlkit.dumps(settings))
    clone.git("commit", "-qam", "Drop the dependencies")


def path_with(machine, *programs, **scripts):
    """A PATH that has only these."""
    folder = machine.folder / "bin"
    folder.mkdir()
    for program in ["git", *programs]:
        (folder / Path(program).name).symlink_to(shutil.which(program))
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o700)
    return str(folder)


def documented_vim_pack(checkout):
    [recipe] = re.findall(
        r"```lua\n(vim\.pack.*?)```", (REPOSITORY / "docs/neovim.md").read_text(), re.DOTALL
    )
    return "vim.fn.confirm = function() return 1 end\n" + recipe.replace("REPOSITORY", str(checkout))


def open_two_files(neovim):
    neovim.do(f":edit tests/test_money.py<CR>:edit {FILE}<CR>:setlocal number<CR>")


@pytest.mark.timeout(INSTALL_SECONDS)
@pytest.mark.parametrize("tool", [pytest.param("uv", marks=pytest.mark.slow), "pip"])
def test_from_an_empty_home_to_a_first_lens(machine, project, checkout, tool):
    project.remember("Mind the cents", f"{FILE}::to_cents")
    project.run("stop")
    for record in ("install.json", "bin/pmb-lsp"):
        (machine.home / record).unlink()
    if tool == "uv":
        path, env = path_with(machine, *SYSTEM_TOOLS, f"{os.environ['UV_BIN']}/uv"), UV_ALONE
    else:
        path = path_with(machine, *SYSTEM_TOOLS, python3="exit 1", python=f'exec "{PYTHON}" "$@"')
        env = BORROWED_DEPENDENCIES
        drop_dependencies(Project(machine, checkout))
    has_pack = b"v0.11" not in subprocess.check_output([BINARIES[-1], "--version"])
    init = documented_vim_pack(checkout) if has_pack else sourcing(checkout)
    windows = [Neovim(BINARIES[-1], project, path=path, init=init, env=env) for _ in range(2)]

    for neovim in windows:
        open_two_files(neovim)
        eventually(lambda neovim=neovim: neovim.status().startswith("pmb: installing"))
    for neovim in windows:
        while neovim.status().startswith("pmb: installing"):
            time.sleep(0.5)
        assert neovim.told()[-1] == "pmb: the server is installed"
        assert neovim.shows((LINE, "💡 Mind the cents · not shown yet"))

    log = Path(windows[0].nvim.funcs.stdpath("data"), "pmb", "install.log").read_text()
    assert re.findall(r"^\$ .*\b(uv|pip) (?:pip|\S+) install", log, re.MULTILINE) == [tool]
    later = Neovim(BINARIES[-1], project, path=path, init=init, env=env)
    later.open(FILE)
    assert later.told() == []


@pytest.mark.parametrize(
    ("scripts", "config", "message", "in_health"),
    [
        ({"python3": "exit 1"}, {}, "needs Python 3.11 to 3.14, or uv", "needs Python"),
        ({"uv": "echo no route to a Python >&2; exit 2"}, {}, "needs Python", "no route to a Python"),
        (FAILING_UV, {}, "the install failed. no route to the index.", "uv venv"),
        ({}, {"install": False}, "is not installed. :Pmb install", "is not installed"),
        ({}, {"server": "/no/such/pmb-lsp"}, "cannot run /no/such/pmb-lsp", "cannot run"),
        ({"pmb-lsp": "echo broken >&2; exit 1"}, {}, "keeps stopping", "broken"),
    ],
    ids=["no python", "uv gets none", "failed install", "not allowed", "wrong path", "crashing"],
)
def test_a_missing_server_is_told_once(
    machine, project, binary, checkout, scripts, config, message, in_health
):
    neovim = Neovim(
        binary, project, path=path_with(machine, **scripts), init=sourcing(checkout), config=config
    )

    open_two_files(neovim)
    eventually(lambda: any(message in each for each in neovim.told()))
    neovim.do(":edit pytest.ini<CR>:checkhealth pmb<CR>")

    neovim.wait_for_text(in_health)
    [_] = [
        each for each in neovim.told() if "installing the server" not in each and "checkhealth:" not in each
    ]


def test_a_server_of_another_version_is_told_once_and_still_used(machine, project, binary, checkout):
    (checkout / "pmb_lsp" / "__init__.py").write_text('__version__ = "99.0.0"\n')
    neovim = Neovim(binary, project, init=sourcing(checkout), config={"server": PMB_LSP})

    neovim.open(machine.project("other").root / FILE)
    neovim.open(FILE)
    project.remember("Mind the cents", f"{FILE}::to_cents")

    assert neovim.shows((LINE, "💡 Mind the cents · not shown yet"))
    [message] = neovim.told()
    assert "the plugin is 99.0.0" in message
