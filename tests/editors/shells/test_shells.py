"""Most tests swap the launcher for a script that keeps the reports, to see what the shell sends."""

import re

import pytest

from tests.editors.shells.terminal import Terminal, init_line
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

every_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
BASH = init_line("bash")
STARSHIP = 'eval "$(starship init bash)"'


class Listener:
    def __init__(self, shell, project, *rc_lines):
        self.terminal = Terminal(shell, project, *rc_lines)
        self._inbox = project.machine.folder / "inbox"
        self._inbox.mkdir()
        launcher = project.machine.home / "bin" / "pmb-lsp"
        launcher.write_text(
            f'#!/bin/sh\ncat > "{self._inbox}/$$" && mv "{self._inbox}/$$" "{self._inbox}/$$.done"'
        )
        project.write("check", '#!/bin/sh\nexit "$1"')
        (project.root / "check").chmod(0o700)

    def fields(self, line):
        self.terminal.run(line)
        [report] = eventually(lambda: list(self._inbox.glob("*.done")))
        fields = report.read_text().split("\0")
        report.unlink()
        return fields

    def report(self, line):
        command, _, exit_code, *_ = self.fields(line)
        return command, int(exit_code) if exit_code else None


@every_shell
def test_a_check_counts_as_an_outcome_and_nothing_else_is_kept(machine, project, shell):
    project.remember("Mind the cents")
    stranger = machine.project("stranger")
    terminal = Terminal(shell, stranger, init_line(shell))

    terminal.run("pytest -q")
    terminal.run("cd ../ledgerly && pytest -q")
    terminal.run("basename private-words")
    terminal.run("pytest -q -k places")

    outcomes = "SELECT source, exit_code FROM outcomes ORDER BY exit_code"
    eventually(lambda: project.query(outcomes) == [("shell", 0), ("shell", 1)])
    assert len(list(machine.home.glob("stores/*"))) == 1
    assert not [
        file for file in machine.home.rglob("*") if file.is_file() and b"private-" in file.read_bytes()
    ]


@every_shell
def test_a_report_has_the_line_its_first_folder_its_status_and_its_time(project, shell):
    listener = Listener(shell, project, init_line(shell), init_line(shell))
    line = "sleep 0.3 && cd tests && ../check 3 'é $x'"

    command, folder, exit_code, milliseconds, _ = listener.fields(line)

    assert (command, folder, exit_code) == (line, str(project.root), "3")
    assert int(milliseconds) >= 300


@every_shell
def test_empty_lines_and_everyday_commands_start_nothing(project, shell):
    listener = Listener(shell, project, init_line(shell))

    assert listener.report("./check 1") == ("./check 1", 1)
    for line in ["", "", "ls 2>&1 | wc -l", "cd . && git status -s", "echo 'a; b'", ""]:
        listener.terminal.run(line)
    assert listener.report("./check 0") == ("./check 0", 0)


@every_shell
def test_the_shell_behaves_as_before(project, shell):
    terminal = Listener(shell, project, init_line(shell)).terminal
    state = {
        "bash": "$? ${PIPESTATUS[*]} [$! ] $_",
        "zsh": "$? $pipestatus [$! ] $_",
        "fish": "$status $pipestatus [$last_pid ]",
    }[shell]

    assert terminal.run("./check 2 | ./check 3").strip(" \n%#⏎¶") == ""
    assert re.match(r"3 2 3 \[0? \]", terminal.run(f'echo "{state}"'))
    if shell != "fish":
        terminal.run("./check 4 last-word")
        assert re.match(r"4 4 \[0? \] last-word", terminal.run(f'echo "{state}"'))


@pytest.mark.parametrize("history", ["", "HISTCONTROL=ignoreboth", "HISTCONTROL=erasedups", "set +o history"])
def test_bash_gives_no_command_the_status_of_another(project, history):
    listener = Listener("bash", project, history, "set -u", "alias t='./check 5'", BASH)

    assert listener.report("./check 1") == ("./check 1", 1)
    assert listener.report("./check 1") == ("./check 1", 1)
    listener.terminal.run(" true")
    assert listener.report(" ./check 1 || true") == ("./check 1; true", 0)
    assert listener.report("t") == ("./check 5", 5)
    assert listener.report("! ./check 1") == ("./check 1", None)
    assert listener.report("./check 1 &") == ("./check 1", None)


@pytest.mark.parametrize("history", ["set +o history", "HISTCONTROL=ignoreboth"])
def test_bash_gives_no_command_the_status_of_a_subshell_that_history_lacks(project, history):
    listener = Listener("bash", project, history, BASH)

    assert listener.report("./check 1") == ("./check 1", 1)
    assert listener.report(" ./check 1 || (true)") == ("./check 1", None)
    assert listener.report(" ./check 0 && (false)") == ("./check 0", None)
    assert listener.report(" ./check 0") == ("./check 0", 0)
    assert listener.report(" echo | ./check 0") == ("echo; ./check 0", 0)


def test_bash_keeps_the_users_trap_for_children_and_then_trusts_only_history(project):
    listener = Listener("bash", project, "HISTCONTROL=ignorespace", "trap '# mine' CHLD", BASH)

    assert listener.report(" ./check 1 || (true)") == ("./check 1", None)
    assert listener.report("./check 0") == ("./check 0", 0)
    assert "# mine" in listener.terminal.run("trap -p CHLD")


def test_bash_takes_operators_and_subshells_from_history(project):
    listener = Listener("bash", project, "HISTCONTROL=ignoreboth", "HISTTIMEFORMAT='%F '", BASH)

    for _ in range(2):
        assert listener.report("./check 0 && ./check 0 >out") == ("./check 0 && ./check 0 >out", 0)
    assert listener.report("./check 1 || (true)") == ("./check 1", None)
    assert listener.report("(cd tests && ../check 2)") == ("(cd tests && ../check 2)", 2)
    listener.terminal.run(" (true)")
    assert listener.report("./check 0") == ("./check 0", 0)


@pytest.mark.parametrize("ours_first", [True, False])
def test_bash_keeps_the_users_prompt_command_and_trap(project, ours_first):
    theirs = [
        'show() { echo "prompt saw $?"; }',
        'PROMPT_COMMAND="show; eval \\$later${PROMPT_COMMAND:+; $PROMPT_COMMAND}; eval \\$later; history -a"',
        "later='true 1'",
        """trap '[[ $BASH_COMMAND != ./* ]] || echo "trap saw $BASH_COMMAND"' DEBUG""",
    ]
    listener = Listener("bash", project, *([BASH, *theirs] if ours_first else [*theirs, BASH]))

    assert listener.report("./check 6") == ("./check 6", 6)
    assert listener.report("./check 1 | history -a") == ("./check 1; history -a", 0)
    assert listener.terminal.run("./check 7") == "trap saw ./check 7\nprompt saw 7\n"


@pytest.mark.parametrize("rc_lines", [(BASH, STARSHIP), (STARSHIP, BASH)], ids=["before", "after"])
def test_bash_lives_beside_starship(project, rc_lines):
    listener = Listener("bash", project, *rc_lines)

    for status in (1, 0, 2, 2):
        assert listener.report(f"./check {status}") == (f"./check {status}", status)
    assert "[3 |4 ]" in listener.terminal.run("./check 3 | ./check 4").replace("❌", "")


def test_bash_gets_its_trap_back_from_a_tool_that_calls_it_once_a_line(project):
    """As bash-preexec does, at the first prompt, with the trap that it finds."""
    tool = """
        once() { [[ -z $armed ]] || { armed=; eval "$found"; echo "preexec $BASH_COMMAND"; }; }
        arm() { armed=1; }
        save() { __bp_last_ret_value=$?; }
        take_over='eval "set -- $(trap -p DEBUG)"; found=$3; trap once DEBUG; take_over='
        PROMPT_COMMAND="save; $PROMPT_COMMAND"$'\\n''eval "$take_over"; arm'
    """
    listener = Listener("bash", project, BASH, tool)

    assert listener.report("./check 1 || true") == ("./check 1 || true", 0)
    assert listener.report("./check 2") == ("./check 2", 2)
    assert listener.report("./check 1 || true") == ("./check 1; true", 0)
    assert listener.terminal.run("./check 0") == "preexec ./check 0\n"
