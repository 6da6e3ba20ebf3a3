"""A Windows user whose name has a space, and letters that no one code page holds together."""

import os
import subprocess
import sys
import sysconfig
import venv

import pytest

from pmb_lsp import __version__
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import REPOSITORY, Machine

USER = "Zoë Łoś 山田"


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The wheel in an environment of its own, as pipx makes one. It borrows this Python's dependencies."""
    environment = tmp_path_factory.mktemp("install") / f"tools of {USER}"
    venv.create(environment)
    wheel = REPOSITORY / "dist" / f"pmb_lsp-{__version__}-py3-none-any.whl"
    pip = [sys.executable, "-m", "pip", "--python", environment, "--quiet"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], input=b"", check=True)
    borrowing = f"import site; site.addsitedir({sysconfig.get_path('purelib')!a})"
    (environment / "Lib" / "site-packages" / "borrowed.pth").write_text(borrowing)
    return environment / "Scripts" / "pmb-lsp.exe"


@pytest.fixture
def machine(tmp_path, program):
    machine = Machine(tmp_path / USER, program=str(program))
    machine.env["PMB_LSP_HOOK_SECONDS"] = str(DEADLINE)
    for name in machine.env.keys() & {"PYTHONUTF8", "PYTHONIOENCODING", "PYTHONDONTWRITEBYTECODE"}:
        del machine.env[name]
    yield machine
    machine.close()


@pytest.fixture
def project(machine):
    return machine.project("café books")


@pytest.fixture
def cmd(project):
    """Runs a line as an agent does that uses cmd."""

    def run(line, given="", env=None):
        env = project.machine.env if env is None else env
        shell = f'"{os.environ["COMSPEC"]}" /d /s /c "{line}"'
        return subprocess.run(
            shell, cwd=project.root, env=env, input=given, capture_output=True, encoding="utf-8"
        )

    return run
