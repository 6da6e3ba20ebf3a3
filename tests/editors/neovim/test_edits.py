"""A person's edits in Neovim, judged by the runs in its terminal."""

import pytest

from tests.story.play import FILE, LINE
from tests.support.machine import eventually

pytestmark = pytest.mark.editors


def test_an_edit_is_judged_by_the_runs_that_saw_it_saved(project, neovim):
    project.write(FILE, (project.root / FILE).read_text().replace("float(", "Decimal("))
    project.git("commit", "-qam", "Use Decimal")
    project.write("test_other.py", "def test_other():\n    pass\n")
    project.remember("Mind invoice rounding", f"{FILE}::to_cents")
    neovim.open(FILE)
    assert neovim.shows((LINE, "💡 Mind invoice rounding · not shown yet"))

    def run(command):
        before = project.query("SELECT count(*) FROM outcomes")
        neovim.do(f":split | terminal {command}<CR>")
        eventually(lambda: project.query("SELECT count(*) FROM outcomes") != before)
        neovim.do(":quit<CR>")
        return [result for (result,) in project.query("SELECT result FROM turns ORDER BY id")]

    neovim.do(":%s/int(Decimal(/int(float(/<CR>")
    assert run("pytest -q") == []
    neovim.do(":write<CR>")
    assert run("pytest -q test_other.py") == ["pass"]
    assert run("pytest -q") == ["fail"]
    neovim.do("u:write<CR>")
    assert run("pytest -q") == ["fail", "pass"]
    assert "checks passed after 1 of 2 edits" in neovim.hover(LINE, 6)

    project.hooked().prompt("hello there")  # and it is interrupted
    neovim.do(":%s/int(Decimal(/int(float(/ | write<CR>")
    assert run("pytest -q") == ["fail", "pass", "unknown", "fail"]
