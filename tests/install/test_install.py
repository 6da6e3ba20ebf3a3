"""Real installs into a scratch home, away from the checkout, as docs/install.md describes them."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing
from email import message_from_bytes
from pathlib import Path

import psutil
import pytest

from pmb_lsp import __version__
from tests.install.hub import hub_with
from tests.story.play import FILE, LINE, LspEditor, Narrator, play
from tests.support.machine import MODEL_CACHE, REPOSITORY, Machine, eventually, is_gone
from tests.support.wiring import snapshot

pytestmark = [pytest.mark.install, pytest.mark.timeout(1800)]

WHEEL = REPOSITORY / "dist" / f"pmb_lsp-{__version__}-py3-none-any.whl"
SDIST = REPOSITORY / "dist" / f"pmb_lsp-{__version__}.tar.gz"
SOURCES = {"wheel": WHEEL, "git": f"git+{REPOSITORY.as_uri()}"}  # git gives the last commit
UV = os.environ.get("UV_BINARY", "uv")
MAX_BYTES = 975 * 10**6  # with the model; bench/install_size.py measures it


@pytest.fixture
def machine(tmp_path, model):
    with closing(Machine(tmp_path, model=True)) as machine, hub_with(model) as hub:
        user = Path(machine.env["HOME"])
        user.mkdir()
        machine.program = str(user / ".local/bin/pmb-lsp")
        ours = ("PIPX_", *MODEL_CACHE, "PYTHONDONTWRITEBYTECODE")
        machine.env = {name: value for name, value in machine.env.items() if not name.startswith(ours)}
        machine.env |= {
            "HF_ENDPOINT": hub,
            "PATH": os.pathsep.join(
                [str(user / ".local/bin"), str(Path(shutil.which("git")).parent), os.defpath]
            ),
            "UV_CACHE_DIR": str(REPOSITORY / ".cache/uv"),
            "UV_PYTHON_DOWNLOADS": "never",
            "PIP_CACHE_DIR": str(REPOSITORY / ".cache/pip"),
        }
        yield machine
    shutil.rmtree(user)  # pytest would keep gigabytes


def run(machine, *command):
    return subprocess.check_output(command, cwd=machine.folder, env=machine.env, text=True)


def with_uv(machine, python, source):
    run(machine, UV, "tool", "install", "--quiet", "--python", python, source)
    return [UV, "tool", "uninstall", "pmb-lsp"]


def with_pipx(machine, python, source):
    pipx = [sys.executable, "-m", "pipx"]
    run(machine, *pipx, "install", "--python", python, source)
    return [*pipx, "uninstall", "pmb-lsp"]


def with_pip(machine, python, source):
    environment = Path(machine.env["HOME"], "venv")
    machine.program = str(environment / "bin/pmb-lsp")
    machine.env["PATH"] += f"{os.pathsep}{environment / 'bin'}"
    run(machine, python, "-m", "venv", environment)
    run(machine, environment / "bin/pip", "install", "--quiet", source)
    return [environment / "bin/pip", "uninstall", "--yes", "pmb-lsp"]


WAYS = {
    "uv": (with_uv, "wheel", "NEWEST"),
    "pipx": (with_pipx, "git", "NEWEST"),
    "pip": (with_pip, "wheel", "OLDEST"),
}


@pytest.mark.parametrize("installer", os.environ.get("INSTALLERS", "").split() or WAYS)
def test_it_is_installed_does_its_job_and_is_removed(machine, installer):
    install, source, python = WAYS[installer]
    uninstall = install(machine, os.environ[f"{python}_PYTHON"], SOURCES[source])
    project = machine.project()
    untouched = snapshot(project.root / ".git")
    project.ask("connect", "claude-code")

    play(project, LspEditor(project.editor()), Narrator())

    assert project.ask("doctor")["ok"]
    assert project.ask("graph")["calls"]
    environment = Path(machine.program).resolve().parents[1]
    engine = project.ask("status")["pid"]
    assert Path(psutil.Process(engine).cmdline()[0]).is_relative_to(environment)
    assert list(environment.glob("lib/*/site-packages/torch")) == []
    assert project.ask("warmup")["semantic"]
    kept = [*Path(machine.env["HOME"]).rglob("*")]
    assert [file for file in kept if file.name == "model.safetensors"] == []
    assert sum(file.lstat().st_size for file in kept) < MAX_BYTES

    project.ask("disconnect", "claude-code")
    for client in machine.clients:
        client.close()
    shutil.rmtree(machine.home)
    eventually(lambda: is_gone(engine))
    run(machine, *uninstall)

    assert not Path(machine.program).exists()
    assert snapshot(project.root / ".git") == untouched
    changed = project.git("status", "--porcelain", "--ignored").splitlines()
    assert [each for each in changed if "__pycache__" not in each] == [f" M {FILE}"]  # the sample's tests ran


@pytest.mark.skipif(sys.platform != "linux", reason="the wheels that it gets are for Linux")
def test_on_an_old_glibc_the_editors_installer_leaves_packages_out_and_the_rest_works(machine):
    user = Path(machine.env["HOME"])
    (user / "uv.toml").write_text(f'[pip]\npython-platform = "{platform.machine()}-manylinux_2_17"\n')
    machine.env["UV_CONFIG_FILE"] = str(user / "uv.toml")
    machine.env["PATH"] += f"{os.pathsep}{Path(shutil.which(UV)).parent}"
    machine.program = str(user / "server/bin/pmb-lsp")

    run(machine, os.environ["OLDEST_PYTHON"], REPOSITORY / "editors/bootstrap.py", WHEEL, user / "server")

    project = machine.project()
    editor = project.editor()
    editor.open(FILE)
    project.agent().record("Keep money in cents", anchor=f"{FILE}::to_cents")
    assert "lacks onnxruntime" in editor.expect("window/showMessage")["message"]
    assert [line for line, _ in editor.titles_once(FILE, bool)] == [LINE]
    assert "Keep money in cents" in project.hooked().prompt(f"Fix the rounding in {FILE}")
    assert project.ask("warmup")["missing"][1].startswith("Code patterns cannot be checked")
    assert "lacks ast-grep-py" in project.refusal("remember", "No floats", "--rule", "float($X)")
    assert project.ask("doctor")["ok"]
    assert project.ask("graph")["calls"]
    assert not (user / ".cache/pmb-lsp/models").exists()


def later_version(folder):
    """The source release, with a higher number and one more change to the store's format."""
    subprocess.run(["tar", "-xf", SDIST, "-C", folder], check=True)
    source = folder / f"pmb_lsp-{__version__}"
    (source / "pmb_lsp/__init__.py").write_text('__version__ = "99.0.0"\n')
    migrations = source / "pmb_lsp/store/migrations"
    number = int(max(migrations.glob("*.sql")).name[:4]) + 1
    (migrations / f"{number:04}_later.sql").write_text("CREATE TABLE later (id INTEGER PRIMARY KEY);\n")
    return source


def test_two_versions_installed_with_uv_share_one_memory(machine):
    run(machine, UV, "tool", "install", "--quiet", "--python", os.environ["NEWEST_PYTHON"], WHEEL)
    project = machine.project()
    project.ask("config", "set", "model.enabled", "false")
    editor, agent = project.editor(), project.agent()
    editor.open(FILE)
    agent.record("Before the upgrade", anchor=f"{FILE}::to_cents")
    old = project.ask("status")
    newer = machine.folder / "user" / "newer"
    run(machine, UV, "venv", "--quiet", "--python", os.environ["NEWEST_PYTHON"], newer)
    run(machine, UV, "pip", "install", "--quiet", "--python", newer, later_version(machine.folder))

    new = json.loads(run(machine, newer / "bin/pmb-lsp", "status", "--json", "--workspace", project.root))

    assert (old["version"], new["version"], new["memories"]) == (__version__, "99.0.0", 1)
    eventually(lambda: is_gone(old["pid"]))
    assert project.query("SELECT count(*) FROM later") == [(0,)]
    agent.record("After the upgrade", anchor=f"{FILE}::to_cents")
    titles = editor.titles_once(FILE, lambda titles: len(titles) == 2)
    assert [line for line, _ in titles] == [LINE, LINE]
    assert "After the upgrade" in project.hooked().prompt(f"Fix the rounding in {FILE}")
    assert project.ask("status")["pid"] == new["pid"]
    assert run(machine, machine.home / "bin/pmb-lsp", "--version") == "pmb-lsp 99.0.0\n"

    editor.close()
    agent.close()
    project.ask("stop")
    shutil.rmtree(newer)

    assert "newer" in project.refusal("list")


def test_what_pip_and_uv_are_given_holds_the_package_and_no_more():
    files = (file for file in (REPOSITORY / "pmb_lsp").rglob("*.*") if "__pycache__" not in file.parts)
    sources = {file.relative_to(REPOSITORY).as_posix() for file in files}
    about = f"pmb_lsp-{__version__}.dist-info"
    with zipfile.ZipFile(WHEEL) as wheel, tarfile.open(SDIST) as sdist:
        metadata = message_from_bytes(wheel.read(f"{about}/METADATA"))

        assert {name for name in wheel.namelist() if not name.startswith(about)} == sources
        assert f"{about}/licenses/LICENSE" in wheel.namelist()
        assert {name.split("/")[1] for name in sdist.getnames()} == {
            *("pmb_lsp", "docs", "README.md", "CHANGELOG.md", "LICENSE"),
            *("pyproject.toml", "PKG-INFO", ".gitignore"),
        }
    assert "torch" in metadata.get_all("Provides-Extra")
    [needs_torch] = [each for each in metadata.get_all("Requires-Dist") if "sentence-transformers" in each]
    assert needs_torch.endswith("extra == 'torch'")
