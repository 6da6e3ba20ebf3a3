"""What the plugin reports of :terminal, :make and :!."""

import os

import pytest

from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = [pytest.mark.editors, pytest.mark.in_process]

_KEEP_REPORTS = """
_G.reports = {}
local client = vim.lsp.get_clients({ name = "pmb" })[1]
local notify = client.notify
client.notify = function(self, method, params)
  if method == "pmb/commandFinished" then table.insert(reports, params) end
  return notify(self, method, params)
end
"""
MARKING_BASH = r"""
PS1='\[\e]133;D;$?\a\e]133;A\a\]💸 ready> \[\e]133;B\a\]'
PS0='\e]133;C\a'
seq 100  # a full scrollback moves the lines
"""


@pytest.fixture
def next_report(neovim):
    neovim.open(FILE)
    neovim.nvim.exec_lua(_KEEP_REPORTS)
    return lambda: eventually(lambda: neovim.nvim.exec_lua("return table.remove(reports, 1)"))


def gist(report):
    return report["command"], report["exitCode"]


def test_make_reports_the_true_status_and_all_the_output(project, neovim, next_report):
    project.write("Makefile", "test:\n\t@pytest -q\nbuild:\n\t@printf 'caf\\351\\n'\n")
    options = "echo &shellpipe &makeef"
    before = neovim.nvim.command_output(options)
    neovim.nvim.command("set errorformat=%-G%.%#")

    neovim.do(":silent make test<CR>")
    failed = next_report()
    neovim.do(":silent lmake build<CR>")
    built = next_report()
    neovim.do(":set shell=sh<CR>:silent make nothing<CR>")

    assert gist(failed) == ("make test", 2)
    assert "1 failed, 1 passed" in failed["output"]
    assert failed["seconds"] > 0  # by which the server knows what edits the run saw
    assert (*gist(built), built["output"]) == ("make build", 0, "caf<e9>\n")
    assert gist(next_report()) == ("make nothing", None)
    assert neovim.nvim.command_output(options) == before
    eventually(lambda: project.query("SELECT result FROM outcomes WHERE kind = 'test'") == [("fail",)])


def test_a_bang_reports_its_own_status_and_no_other(project, neovim, next_report):
    neovim.nvim.command("autocmd BufWritePost * ++nested silent !true")

    neovim.do(":!pytest<C-c>")
    neovim.nvim.command("silent !true")
    neovim.do(":1!cat<CR>")
    neovim.do(":write | silent !pytest -q tests %<CR>")

    report = next_report()
    assert (*gist(report), report["output"]) == (f"pytest -q tests {FILE}", 1, None)
    eventually(lambda: project.query("SELECT result FROM outcomes") == [("fail",)])


def test_a_flood_is_cut_to_its_end_and_a_closed_terminal_is_no_pass(project, neovim, next_report):
    flood = "yes " + "é" * 90 + " | head -c 3000000; echo; echo the end; exit 3"

    neovim.nvim.exec_lua("vim.cmd.new(); vim.fn.jobstart(..., { term = true, cwd = 'tests' })", flood)
    report = next_report()
    neovim.do(":terminal sleep 600<CR>")
    neovim.do(":bwipeout!<CR>")

    assert (*gist(report), report["cwd"]) == (flood, 3, str(project.root / "tests"))
    assert 60_000 < len(report["output"].encode()) <= 64_000
    assert "the end" in report["output"]
    assert next_report()["exitCode"] != 0


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_a_shell_that_marks_its_commands_reports_each_with_its_own_output(
    project, neovim, next_report, shell
):
    project.write("rc", MARKING_BASH)
    commands = {
        "bash": "bash --rcfile rc",
        "fish": f"{os.environ['SHELLS_BIN']}/fish -NC 'function fish_prompt; echo -n \"ready> \"; end'",
    }
    neovim.do(f":terminal {commands[shell]}<CR>:setlocal scrollback=20<CR>")

    def enter(line):
        eventually(lambda: neovim.text().rstrip().endswith("ready>"))
        neovim.nvim.api.chan_send(neovim.nvim.current.buffer.options["channel"], line)
        return next_report()

    assert gist(enter("cd tests; seq 9; echo 1 passed\r")) == ("cd tests; seq 9; echo 1 passed", 0)
    long_line = f"echo {'x' * 250} >/dev/null; echo only this; false"
    report = enter(f"\r{long_line}\r")

    assert (*gist(report), report["cwd"]) == (long_line, 1, str(project.root / "tests"))
    assert report["output"].strip() == "only this"


@pytest.mark.parametrize(
    ("line", "typed_ahead", "exit_code"), [("echo", "pytest -q", None), ("true &&\recho", "", 0)]
)
def test_a_check_typed_ahead_does_not_take_the_exit_code_of_the_command_before(
    project, neovim, next_report, line, typed_ahead, exit_code
):
    project.write(
        "rc", MARKING_BASH + 'PS0="\\$(echo > held; until [ -e released ]; do sleep 0.1; done)$PS0"'
    )
    neovim.do(":terminal bash --rcfile rc<CR>")
    channel = neovim.nvim.current.buffer.options["channel"]
    eventually(lambda: neovim.text().rstrip().endswith("ready>"))

    neovim.nvim.api.chan_send(channel, f"{line}\r")
    eventually((project.root / "held").exists)
    neovim.nvim.api.chan_send(channel, typed_ahead)
    eventually(lambda: typed_ahead in neovim.text())
    project.write("released", "")

    assert next_report()["exitCode"] == exit_code
