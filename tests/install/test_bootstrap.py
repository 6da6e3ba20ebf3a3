"""The editors' installer, on a stand-in for the server whose one dependency is on a local index."""

import ast
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from editors import bootstrap
from pmb_lsp.domain import features
from tests.install.index import Index, write_wheel
from tests.install.installers import PYTHON
from tests.support.machine import REPOSITORY, eventually, is_gone

pytestmark = pytest.mark.install

SCRIPT = REPOSITORY / "editors" / "bootstrap.py"
UV = shutil.which(os.environ.get("UV_BINARY", "uv"))
FOREIGN = "py3-none-win32"
SYSTEM_TOOLS = ("dirname", "realpath", "uname")  # uv's scripts and pip call these


class User:
    """Has an empty home, and neither Python nor uv on PATH."""

    def __init__(self, folder, index):
        self.home, self.bin = folder / "user", folder / "bin"
        self.environment = folder / "private servers" / "one"
        self.wheel = write_wheel(folder, "pmb_lsp", requires="helper")
        self.bin.mkdir()
        for tool in SYSTEM_TOOLS:
            self.put_on_path(shutil.which(tool))
        self.env = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_HTTP_RETRIES": "0",
        }
        self.set_pip(f"[global]\nindex-url = {index.url}/simple")

    def put_on_path(self, program, name=None):
        (self.bin / (name or Path(program).name)).symlink_to(program)

    def put_script_on_path(self, name, text):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o700)

    def set_pip(self, text, file=".config/pip/pip.conf"):
        (self.home / file).parent.mkdir(parents=True, exist_ok=True)
        (self.home / file).write_text(text)

    def start(self, *options, runner=(PYTHON, "-I")):
        command = [*runner, SCRIPT, *options, self.wheel, self.environment]
        return subprocess.Popen(command, env=self.env, cwd=self.home, stdout=subprocess.PIPE, text=True)

    def install(self, *options, **how):
        """What the script printed."""
        return finish(self.start(*options, **how))

    def failure(self, **how):
        process = self.start(**how)
        [failure] = re.findall("^failure: (.*)", process.communicate()[0], re.MULTILINE)
        assert process.returncode == 1
        assert not (self.environment / "installed").exists()
        return failure

    def installer(self):
        """Which tool made the server, which must run."""
        assert subprocess.check_output([self.environment / "bin/pmb-lsp"], env=self.env) == b"it runs\n"
        [record] = self.environment.glob("lib/*/site-packages/pmb_lsp-*/INSTALLER")
        return record.read_text().strip()


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as index:
        index.add("helper")
        yield index


@pytest.fixture
def user(tmp_path, index):
    return User(tmp_path, index)


@pytest.fixture
def uv_user(user):
    user.put_on_path(UV)
    return user


def test_pip_installs_the_server_whatever_lies_in_the_project(user, index):
    user.env |= {"PIP_USER": "1", "PYTHONPATH": str(user.home), "PATH": f".:{user.bin}"}
    shutil.unpack_archive(write_wheel(user.home, "helper"), user.home, "zip")
    (user.home / "venv.py").write_text("raise SystemExit('a module of the project ran')")
    user.environment.parent.mkdir()
    for folder in (user.home, user.environment.parent):
        (folder / "uv").symlink_to(UV)

    output = user.install()

    del user.env["PYTHONPATH"]
    assert user.installer() == "pip"
    assert re.findall("^progress: (.*)", output, re.MULTILINE)[:2] == ["starting", "collecting helper"]
    assert not [path for path in index.asked if "pmb" in path]


def test_uv_installs_from_pips_index_and_ignores_the_projects_settings(uv_user):
    (uv_user.home / "uv.toml").write_text("not TOML")

    uv_user.install()

    assert uv_user.installer() == "uv"


def test_bytecode_is_compiled_ahead_only_where_python_would_not_keep_it(uv_user):
    def compiled():
        return list(uv_user.environment.glob("lib/*/site-packages/__pycache__/helper.*.pyc"))

    uv_user.install()
    assert not compiled()

    uv_user.env["PYTHONDONTWRITEBYTECODE"] = "1"
    uv_user.install("--stamp", "again")
    assert compiled()


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_an_optional_group_that_lacks_a_wheel_is_left_out_whole(user, index, installer):
    if installer == "uv":
        user.put_on_path(UV)
    optional = ["lancedb>=1,<2; os_name != 'nt'", "pyarrow", "ast-grep-py", "unwanted; extra == 'torch'"]
    user.wheel = write_wheel(user.home, "pmb_lsp", requires="helper", also=optional)
    index.add("lancedb", tag=FOREIGN)
    index.add("pyarrow")
    index.add("ast-grep-py")

    output = user.install()

    installed = {each.stem for each in user.environment.glob("lib/*/site-packages/[a-z]*.py")}
    assert (user.installer(), installed) == (installer, {"pmb_lsp", "helper", "ast_grep_py"})
    assert "Left out lancedb, pyarrow, since lancedb has no wheel" in output


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_needed_package_that_lacks_a_wheel_is_named_and_never_compiled(user, index, installer):
    if installer == "uv":
        user.put_on_path(UV)
        user.env["UV_DEFAULT_INDEX"] = f"{index.url}/simple"  # so that pip is not tried as well
    user.wheel = write_wheel(user.home, "pmb_lsp", requires="helper", also=["tree-sitter>=1"])
    index.add("tree-sitter", tag=FOREIGN)
    (index.folder / "simple/tree-sitter/tree_sitter-1.0.tar.gz").touch()

    failure = user.failure()

    assert failure.startswith("tree-sitter has no wheel for this system")
    assert "connection" not in failure
    assert not [path for path in index.asked if path.endswith(".tar.gz")]


def test_an_optional_package_that_the_index_does_not_give_is_a_failure(uv_user):
    uv_user.wheel = write_wheel(uv_user.home, "pmb_lsp", requires="helper", also=["lancedb"])

    assert uv_user.failure().endswith(bootstrap.CHECK_NETWORK)


def test_the_script_leaves_out_only_what_the_server_can_do_without():
    known = [each.packages for each in vars(features).values() if isinstance(each, features.Feature)]

    assert sorted(bootstrap.OPTIONAL) == sorted(known)


def test_uv_alone_runs_the_script_and_the_server_outlives_its_cache(uv_user):
    uv_user.put_on_path(PYTHON, "python3")

    uv_user.install(runner=[UV, "run"])

    shutil.rmtree(uv_user.home / ".cache")
    assert uv_user.installer() == "uv"


def test_an_old_python_runs_the_script_and_finds_a_newer_one(user):
    old = [os.environ["BOOTSTRAP_PYTHON"], "-I"]
    user.put_on_path(old[0], "python3")
    user.put_script_on_path("python", "exit 1")
    assert "needs Python 3.11 to 3.14, or uv" in user.failure(runner=old)

    user.put_on_path(UV)
    assert user.failure(runner=old).endswith(bootstrap.GET_PYTHON)

    user.put_on_path(PYTHON, "python3.13")
    user.install(runner=old)
    assert user.installer() == "uv"


def test_the_script_asks_for_the_pythons_that_the_package_supports():
    supported = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["requires-python"]
    low, high = map(int, re.fullmatch(r">=3\.(\d+),<3\.(\d+)", supported).groups())

    assert supported == bootstrap.SUPPORTED
    assert f'# requires-python = "{supported}"' in SCRIPT.read_text()
    assert f"(3, {low}) <= sys.version_info < (3, {high})" in bootstrap.PRINT_IF_SUPPORTED
    assert {f"python3.{minor}" for minor in range(low, high)} <= set(bootstrap.PYTHONS)


def test_it_installs_again_only_for_a_new_stamp_or_a_broken_python(uv_user):
    assert "pip install" in uv_user.install("--stamp", "a")
    assert uv_user.install("--stamp", "a") == "progress: starting\n"
    assert "pip install" in uv_user.install("--stamp", "b")

    python = uv_user.environment / "bin/python"
    python.unlink()
    python.symlink_to(uv_user.home / "removed")
    assert "pip install" in uv_user.install("--stamp", "b")
    assert uv_user.installer() == "uv"


def test_a_second_window_waits_and_installs_nothing(uv_user, index):
    index.open.clear()
    first = uv_user.start()
    eventually(lambda: index.asked)
    second = uv_user.start()
    assert second.stdout.readline() == "progress: starting\n"
    assert second.stdout.readline() == "progress: waiting for another window\n"

    index.open.set()

    assert ("pip install" in finish(first), finish(second)) == (True, "")
    assert uv_user.installer() == "uv"


def test_cancelling_ends_the_installer_and_the_next_try_succeeds(uv_user, index):
    index.open.clear()
    process = uv_user.start()
    eventually(lambda: index.asked)
    [installer] = psutil.Process(process.pid).children()

    process.terminate()

    assert "failure" not in process.communicate()[0]
    assert process.returncode
    assert is_gone(installer.pid)
    assert not (uv_user.environment / "installed").exists()
    index.open.set()
    uv_user.install()
    assert uv_user.installer() == "uv"


def test_pruning_keeps_the_last_finished_environment_and_all_that_is_no_environment(uv_user):
    folder = uv_user.environment.parent
    for name in ("oldest", "previous", "unfinished"):
        uv_user.environment = folder / name
        uv_user.install()
    (folder / "unfinished/installed").unlink()
    (folder / "windows").mkdir()
    uv_user.environment = folder / "newest"

    uv_user.install("--prune")

    assert {each.name for each in folder.glob("*/")} == {"previous", "newest", "windows"}


def test_pip_takes_over_from_a_uv_that_fails_unless_uv_has_its_own_index(user, index):
    user.put_script_on_path("uv", "echo 'error: too old' >&2; exit 2")
    user.env["UV_INDEX_URL"] = f"{index.url}/own"
    assert user.failure().startswith("too old. ")
    assert index.asked == []

    del user.env["UV_INDEX_URL"]
    user.install()
    assert user.installer() == "pip"


def test_both_installers_go_through_pips_proxy_and_a_failure_names_its_cause(uv_user, index):
    uv_user.set_pip(f"[global]\nindex-url = {index.url}/empty\nproxy = {index.url}")

    failure = uv_user.failure()

    assert failure == f"helper was not found in the package registry. {bootstrap.CHECK_NETWORK}"
    # Only a proxy is sent the whole address.
    assert index.asked == [f"{index.url}/empty/helper/"] * 3  # pip asks again, to find the cause


def test_an_index_that_is_down_is_named(uv_user):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        uv_user.env["UV_DEFAULT_INDEX"] = f"http://127.0.0.1:{silent.getsockname()[1]}"

        assert "Connection refused" in uv_user.failure()


def test_uv_installs_from_pips_folder_of_wheels_and_asks_no_index(uv_user, index):
    write_wheel(uv_user.home, "helper")
    uv_user.env |= {"PIP_NO_INDEX": "yes", "PIP_FIND_LINKS": "~/missing ~"}

    uv_user.install()

    assert (uv_user.installer(), index.asked) == ("uv", [])


def test_bad_input_is_named_and_nothing_is_removed(uv_user):
    uv_user.environment.mkdir(parents=True)
    (uv_user.environment / "notes.txt").write_text("mine")
    assert "is not a Python environment" in uv_user.failure()
    assert (uv_user.environment / "notes.txt").read_text() == "mine"

    uv_user.wheel.unlink()
    assert "is missing" in uv_user.failure()

    uv_user.environment /= "notes.txt/below/one"
    assert uv_user.failure().startswith("Cannot install into")


def test_malformed_pip_settings_are_named_and_not_quoted(uv_user):
    uv_user.set_pip("index-url = https://me:hunter2@index.invalid")

    failure = uv_user.failure()

    assert "pip.conf are malformed" in failure
    assert "hunter2" not in failure


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"PIP_INDEX_URL": "variable", "PIP_CERT": ""},
        {"PIP_CONFIG_FILE": "chosen.conf"},
        {"PIP_CONFIG_FILE": "missing.conf"},
        {"PIP_CONFIG_FILE": os.devnull},
        {"XDG_CONFIG_HOME": "other"},
    ],
    ids=str,
)
def test_pips_settings_are_read_as_pip_reads_them(user, monkeypatch, variables):
    user.set_pip("[global]\nproxy = system\nclient-cert = system", "system/pip/pip.conf")
    user.set_pip("[global]\nproxy = legacy\n[install]\ncert = legacy", ".pip/pip.conf")
    user.set_pip("[global]\nindex_url = user\ncert = user\nextra-index-url =\n a\n b\n[download]\nproxy = no")
    user.set_pip("[install]\nindex-url = other", "other/pip/pip.conf")
    user.set_pip("[global]\nindex-url = chosen", "chosen.conf")
    env = user.env | {"XDG_CONFIG_DIRS": "system"} | variables
    ask_pip = (
        "from pip._internal.commands import create_command;"
        "parser = create_command('install').parser; parser.config.load();"
        "print(dict(parser._get_ordered_configuration_items()))"
    )
    pips = ast.literal_eval(
        subprocess.check_output([sys.executable, "-c", ask_pip], env=env, cwd=user.home, text=True)
    )
    monkeypatch.chdir(user.home)
    monkeypatch.setattr(os, "environ", env)

    assert bootstrap.pip_settings() == pips


def test_uv_gets_each_of_pips_settings_unless_its_own_variable_is_set(monkeypatch):
    settings = {
        "index-url": "https://index.invalid",
        "extra-index-url": "\nhttps://a.invalid\nhttps://b.invalid",
        "trusted-host": "a.invalid",
        "cert": "~/our ca.pem",
        "client-cert": "/me.pem",
        "proxy": "http://proxy.invalid",
        "timeout": "60",
    }
    monkeypatch.setattr(os, "environ", {"HOME": "/me"})
    assert bootstrap.uv_variables(settings) == {
        "UV_DEFAULT_INDEX": "https://index.invalid",
        "UV_EXTRA_INDEX_URL": "https://a.invalid https://b.invalid",
        "UV_INSECURE_HOST": "a.invalid",
        "SSL_CERT_FILE": "/me/our ca.pem",
        "SSL_CLIENT_CERT": "/me.pem",
        "HTTPS_PROXY": "http://proxy.invalid",
        "HTTP_PROXY": "http://proxy.invalid",
        "UV_SYSTEM_CERTS": "true",
        "UV_NATIVE_TLS": "true",
    }

    own = ("UV_INDEX_URL", "UV_INDEX", "UV_INSECURE_HOST", "SSL_CERT_FILE", "https_proxy", "UV_NATIVE_TLS")
    os.environ.update(dict.fromkeys(own, "own"))
    assert bootstrap.uv_variables(settings) == {
        "SSL_CLIENT_CERT": "/me.pem",
        "HTTP_PROXY": "http://proxy.invalid",
    }


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Collecting a\nERROR: first\nERROR: No space left.\n[notice] x", "No space left"),
        ("× No solution found\n╰─▶ Because a was not found and b needs a, b fails.", "a was not found"),
        (
            "\nIt was not created because\nensurepip is missing.\n\nMore",
            "It was not created because ensurepip is missing",
        ),
        ("", "The installer failed and printed nothing"),
    ],
)
def test_the_cause_of_a_failure_is_the_last_error_else_the_first_paragraph(output, cause):
    assert bootstrap.cause_in(output.split("\n")) == cause
