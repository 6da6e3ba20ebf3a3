"""Shell integration: the script for an rc file, and the receiving end of its reports."""

import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.launcher import launcher_path, newest_install
from pmb_lsp.workspace.registry import find_store
from pmb_lsp.workspace.settings import load_settings
from pmb_lsp.workspace.settings_shared import in_checkout

# A line of only these starts no process. The list need not be whole: the classifier drops the rest.
_EVERYDAY = (
    "alias awk bat bg cat cd chmod clear code cp curl cut date df diff du echo emacs exit export eza false "
    "fd fg find gh git grep head history htop jobs jq kill l la less ll ln ls man mkdir more mv nano nvim "
    "open pmb-lsp popd printf ps pushd pwd rg rm rmdir scp sed set sleep sort source ssh tail tar tmux top "
    "touch tree true type uniq unset vi vim wc which z zed"
)


@click.command("shell-init")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--report", is_flag=True, hidden=True)
def shell_init(shell: str, report: bool) -> None:
    """Print the script that reports a shell's test runs.

    After each test, build or lint command, in any terminal, it reports the exit code in the background.
    Nothing is kept about other commands, or in a repository that has no memory.

    \b
    Examples, for the end of the shell's rc file:
      eval "$(pmb-lsp shell-init bash)"
      eval "$(pmb-lsp shell-init zsh)"
      pmb-lsp shell-init fish | source
    """
    if report:
        _report(os.fsdecode(sys.stdin.buffer.read()))
        return
    newest_install(home_folder())  # so that the launcher exists
    launcher = str(launcher_path(home_folder()))
    # Unlike the others, fish reads a backslash inside single quotes.
    quoted = shlex.quote(launcher.replace("\\", "\\\\") if shell == "fish" else launcher)
    script = (files("pmb_lsp.outcomes") / "shell_init" / f"init.{shell}").read_text(encoding="utf-8")
    click.echo(os.fsencode(script.replace("@EVERYDAY@", _EVERYDAY).replace("@LAUNCHER@", quoted)), nl=False)


def _report(message: str) -> None:
    """Users save the scripts, so this format only grows: fields that each end in NUL, empty if unknown."""
    from pmb_lsp.outcomes.classify import checks_in
    from pmb_lsp.outcomes.runners import own_checks
    from pmb_lsp.outcomes.shell import steps

    try:
        typed, folder, exit_code, milliseconds, *_ = message.split("\0")
        status = int(exit_code) if exit_code else None
        seconds = max(0, int(milliseconds)) / 1000 if milliseconds else None
    except ValueError:
        raise click.UsageError("--report is for the script that shell-init prints") from None
    command = os.fsencode(typed).decode(errors="replace")
    cwd = Path(folder).resolve()
    # `cd project && pytest` belongs to that project, wherever it was typed.
    for checkout in {find_checkout((cwd / step.folder).resolve()) for step in steps(command)}:
        store = find_store(home_folder(), checkout)
        settings = in_checkout(load_settings(store), checkout.root) if store else None
        if settings and checks_in(command, status, None, own=own_checks(settings)):
            engine_api(checkout.root).evidence.report_command(
                command=command, cwd=str(cwd), exit_code=status, output=None, source="shell", seconds=seconds
            )
