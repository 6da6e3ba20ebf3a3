"""What a default install with its model leaves in an empty home: `python -m bench.install_size [COMMIT]`.

Each way downloads everything afresh. A file with several hard links counts once. It needs uv on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from tests.support.machine import REPOSITORY

WAYS = ("uv", "pipx", "editor-uv", "editor-pip")
_PARTS = {".cache/pmb-lsp": "model", ".cache/huggingface": "hub's cache", ".cache": "package cache"}
_OWN_PLACES = ("XDG_", "PMB_LSP_", "PIPX_", "HF_HOME", "HF_HUB_CACHE", "UV_CACHE", "PIP_CACHE", "PYTHON")


@click.command()
@click.argument("commit", default="HEAD")
@click.option("--way", "ways", type=click.Choice(WAYS), multiple=True, default=WAYS)
def main(commit: str, ways: tuple[str, ...]) -> None:
    for way in ways:
        with tempfile.TemporaryDirectory() as scratch:
            source, home = Path(scratch, "source"), Path(scratch, "home")
            subprocess.run(["git", "clone", "--quiet", "--no-checkout", REPOSITORY, source], check=True)
            subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=source, check=True)
            _install_and_use(way, source, home)
            sizes = _megabytes(home)
        parts = ", ".join(f"{part} {size:.0f}" for part, size in sizes.most_common())
        print(f"{way}: {sizes.total():,.0f} MB ({parts})", flush=True)


def _install_and_use(way: str, source: Path, home: Path) -> None:
    project = home / "project"
    project.mkdir(parents=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_PLACES)}
    variables |= {"HOME": str(home), "PIPX_DEFAULT_BACKEND": "pip"}
    if way == "editor-pip":
        variables["PATH"] = os.defpath

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=project, env=variables, stdout=subprocess.DEVNULL, check=True)

    python, program = Path(sys.executable).resolve(), home / ".local/bin/pmb-lsp"
    if way == "uv":
        run(shutil.which("uv") or "uv", "tool", "install", "--quiet", "--python", python, source)
    elif way == "pipx":
        run(sys.executable, "-m", "pipx", "install", "--pip-args=--no-cache-dir", "--python", python, source)
    else:
        run(python, source / "editors/bootstrap.py", source, home / ".local/server")
        program = home / ".local/server/bin/pmb-lsp"
    run(program, "remember", "Keep money in cents")
    for command in ("warmup", "doctor", "stop"):
        run(program, command)


def _megabytes(home: Path) -> Counter[str]:
    sizes, seen = Counter[str](), set()
    for file in sorted(home.rglob("*"), reverse=True):  # .local before .cache, which links to its files
        if (status := file.lstat()).st_ino not in seen:
            seen.add(status.st_ino)
            parts = (part for folder, part in _PARTS.items() if file.is_relative_to(home / folder))
            sizes[next(parts, "environment")] += status.st_size / 1e6
    return sizes


if __name__ == "__main__":
    main()
