"""No user needs a compiler, on any system that docs/install.md names. These resolve, and install nothing."""

import os
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from editors import bootstrap
from pmb_lsp.domain.features import CODE_PATTERNS, EXPRESSIONS, MEANING, SAVED_VECTORS
from tests.install.index import Index, write_wheel
from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.install

UV = os.environ.get("UV_BINARY", "uv")
DEPENDENCIES = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
FEATURES = {MEANING, SAVED_VECTORS, CODE_PATTERNS, EXPRESSIONS}
LINUX, WINDOWS = "x86_64-manylinux_2_28", "x86_64-pc-windows-msvc"
FULL = [LINUX, "aarch64-manylinux_2_28", "aarch64-apple-darwin 14.0", WINDOWS]


def resolve(requirements, system, python, *options):
    """A system is a platform of uv's, and for a Mac also the version of macOS."""
    platform, _, macos = system.partition(" ")
    target = ["--python", sys.executable, "--python-platform", platform, "--python-version", python]
    variables = {"MACOSX_DEPLOYMENT_TARGET": macos or "14.0", "UV_CACHE_DIR": str(REPOSITORY / ".cache/uv")}
    return subprocess.run(
        [UV, "pip", "compile", "--quiet", *target, *options, "-"],
        input="\n".join(requirements),
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def installed_from_wheels(requirements, *target):
    """pipx and uv take the newest version even if they must compile it, so that one must have a wheel."""
    chosen = resolve(requirements, *target)
    assert chosen.returncode == 0, chosen.stderr
    pins = re.findall(r"^\S+==\S+", chosen.stdout, re.MULTILINE)
    wheels = resolve(pins, *target, "--only-binary=:all:")
    assert wheels.returncode == 0, wheels.stderr
    return {pin.partition("==")[0] for pin in pins}


@pytest.mark.parametrize(
    ("system", "python", "lost"),
    [
        *((system, python, set()) for system in FULL for python in ("3.11", "3.14")),
        ("aarch64-apple-darwin 13.0", "3.13", set()),
        ("x86_64-apple-darwin 13.0", "3.11", {SAVED_VECTORS}),
        ("x86_64-apple-darwin 13.0", "3.14", {SAVED_VECTORS, MEANING}),
        ("aarch64-pc-windows-msvc", "3.12", {SAVED_VECTORS, CODE_PATTERNS}),
        ("aarch64-pc-windows-msvc", "3.14", {SAVED_VECTORS, CODE_PATTERNS}),
    ],
)
def test_every_dependency_has_a_wheel_and_markers_leave_out_no_more_than_is_said(system, python, lost):
    installed = installed_from_wheels(DEPENDENCIES, system, python)

    assert {each for each in FEATURES if not installed.issuperset(each.packages)} == lost


@pytest.mark.parametrize(
    ("system", "python", "lacking"),
    [
        ("x86_64-unknown-linux-musl", "3.11", None),
        ("x86_64-unknown-linux-musl", "3.14", None),
        ("x86_64-manylinux_2_17", "3.13", None),
        ("x86_64-apple-darwin 11.0", "3.14", None),
        ("aarch64-apple-darwin 11.0", "3.11", None),
        ("aarch64-unknown-linux-musl", "3.14", "tree-sitter"),
        ("x86_64-manylinux_2_17", "3.14", "numpy"),
        ("aarch64-pc-windows-msvc", "3.11", "pyyaml"),
    ],
)
def test_elsewhere_the_installer_gets_what_is_needed_or_names_what_lacks(system, python, lacking):
    optional = {package for each in FEATURES for package in each.packages}
    needed = [each for each in DEPENDENCIES if canonicalize_name(Requirement(each).name) not in optional]

    resolved = resolve(needed, system, python, "--only-binary=:all:")

    named = bootstrap.NO_WHEEL.search(resolved.stderr)
    assert (resolved.returncode, named and named[1]) == (bool(lacking), lacking), resolved.stderr


def test_a_wheel_that_only_another_system_python_or_older_version_has_does_not_count(tmp_path):
    with Index(tmp_path) as index:
        index.add("direct", requires="native")
        index.add("native", tag="cp311-cp311-manylinux_2_28_x86_64")
        (tmp_path / "simple/native/native-1.0.tar.gz").touch()
        options = ["--no-cache", "--default-index", f"{index.url}/simple"]

        assert installed_from_wheels(["direct"], LINUX, "3.11", *options) == {"direct", "native"}
        write_wheel(tmp_path / "simple/native", "native", version="0.9")
        for target in [(WINDOWS, "3.11"), (LINUX, "3.14")]:
            with pytest.raises(AssertionError, match=r"native==1\.0 has no usable wheels"):
                installed_from_wheels(["direct"], *target, *options)
