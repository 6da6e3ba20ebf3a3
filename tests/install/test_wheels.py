"""No user needs a compiler, on any system that docs/install.md names. These resolve, and install nothing."""

import os
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.install.index import Index
from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.install

UV = os.environ.get("UV_BINARY", "uv")
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
LINUX, WINDOWS = "x86_64-manylinux_2_28", "x86_64-pc-windows-msvc"


def resolve(requirements, platform, python, *options):
    target = ["--python", sys.executable, "--python-platform", platform, "--python-version", python]
    return subprocess.run(
        [UV, "pip", "compile", "--quiet", "--only-binary=:all:", *target, *options, "-"],
        input="\n".join(requirements),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_CACHE_DIR": str(REPOSITORY / ".cache/uv")},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("platform", [LINUX, "aarch64-manylinux_2_28", "aarch64-apple-darwin", WINDOWS])
def test_every_dependency_has_a_wheel(platform, python):
    resolved = resolve(PROJECT["dependencies"], platform, python)

    assert resolved.returncode == 0, resolved.stderr
    pinned = set(re.findall(r"^(\S+)==", resolved.stdout, re.MULTILINE))
    needed = (each for each in map(Requirement, PROJECT["dependencies"]) if not each.marker)
    assert pinned >= {each.name for each in needed}


def test_a_wheel_that_only_another_system_or_python_can_use_does_not_count(tmp_path):
    with Index(tmp_path) as index:
        index.add("direct", requires="native")
        index.add("native", tag="cp311-cp311-manylinux_2_28_x86_64")
        (tmp_path / "simple/native/native-1.0.tar.gz").touch()
        options = ["--no-cache", "--default-index", f"{index.url}/simple"]

        assert "native==1.0" in resolve(["direct"], LINUX, "3.11", *options).stdout
        for target in [(WINDOWS, "3.11"), (LINUX, "3.14")]:
            resolved = resolve(["direct"], *target, *options)
            assert (resolved.returncode, "native" in resolved.stderr) == (1, True), resolved.stderr
            assert "wheels" in resolved.stderr
