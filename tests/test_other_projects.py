"""A check that is pointed at another project is not this one's."""

import posixpath

import pytest

from pmb_lsp.outcomes.classify import checks_in


def inside(path):
    relative = posixpath.relpath(posixpath.join("/shop", path), "/shop")
    return None if relative.startswith("..") else relative


@pytest.mark.parametrize(
    "line",
    [
        "pytest -q ../other/tests",
        "pytest ..\\other\\tests",
        "mypy D:\\other",
        "cd api && mypy ../../other /other",
        "dotnet test ..\\other\\a.csproj",
        "make -C ../other test",
        "npm --prefix ..\\other test",
        "cargo test --manifest-path=/other/Cargo.toml",
        "cd \\other; pytest",
        "D:; pytest",
    ],
)
def test_it_is_left_out(line):
    assert checks_in(line, 1, None)
    assert checks_in(line, 1, None, inside=inside) == []


@pytest.mark.parametrize(
    "line",
    [
        "pytest /shop/tests",
        "pytest ../shop",
        "pytest tests ../other",
        "pytest --basetemp /tmp/a",
        "pytest --junitxml ../a.xml",
        'pytest "$file"',
        "cd api && make -C .. test",
        "npm test -- --dir /tmp/a",
        "./build.sh --prefix /opt",
        "ninja -C ../build",
        "docker compose exec app pytest /app/tests",
    ],
)
def test_a_path_outside_need_not_be_what_is_checked(line):
    assert len(checks_in(line, 1, None, inside=inside)) == 1
