"""The `pick` command: what an editor with no prompts of its own runs in its terminal."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

import click

from pmb_lsp.cli.checks import run
from pmb_lsp.cli.common import engine_api, workspace_option
from pmb_lsp.cli.injections import told
from pmb_lsp.cli.picker import Cursor, Picker
from pmb_lsp.cli.questions import ask_text
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.checkout import Checkout, find_checkout, find_git_project

_ACTIONS: dict[str, Callable[[Picker], None]] = {
    "add": Picker.add,
    "edit": Picker.edit,
    "forget": Picker.forget,
    "restore": Picker.restore,
    "pin": Picker.pin,
    "mark": Picker.mark,
    "jump": Picker.jump,
    "search": Picker.search,
    "review": Picker.review,
    "told": Picker.told,
}
_TEST_COMMANDS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pytest.ini": "pytest",
    "pyproject.toml": "pytest",
    "package.json": "npm test",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "Makefile": "make test",
}


@click.command()
@click.argument("action", type=click.Choice([*_ACTIONS, "test"]))
@click.option("--at", metavar="FILE:ROW", help="The cursor, with rows from 1 (default: that of Zed's task).")
@workspace_option
@click.pass_context
def pick(context: click.Context, action: str, at: str | None, workspace: Path) -> None:
    """Act on a lesson by answering questions. Zed's tasks run this.

    \b
    Examples:
      pmb-lsp pick review
      pmb-lsp pick add --at shop/money.py:12
    """
    if action == "test":
        context.invoke(run, command=_ask_for_test_command(workspace), workspace=workspace)
        return
    checkout, cursor = _place(workspace, at)
    if action == "told":
        context.invoke(told, limit=Picker.RECENT_TURNS, workspace=checkout.root)
    _ACTIONS[action](Picker(engine_api(checkout.root), checkout.root, cursor))


def _place(workspace: Path, at: str | None) -> tuple[Checkout, Cursor | None]:
    # Read from the environment, a file's name never passes through a shell.
    if at is None and "ZED_FILE" in os.environ:
        at = f"{os.environ['ZED_FILE']}:{os.environ.get('ZED_ROW', 1)}"
    if at is None:
        return find_checkout(workspace), None
    if not (found := re.fullmatch(r"(.+):([1-9][0-9]{0,8})", at, re.DOTALL)):
        raise click.BadParameter("expected FILE:ROW, such as shop/money.py:12", param_hint="--at")
    file = Path(os.path.realpath(workspace / found[1]))
    checkout = (file.is_relative_to(workspace) and find_git_project(file)) or find_checkout(workspace)
    path = checkout.relative(file)
    return checkout, Cursor(path, int(found[2])) if path else None


def _ask_for_test_command(workspace: Path) -> tuple[str, ...]:
    likely = next((command for file, command in _TEST_COMMANDS.items() if (workspace / file).exists()), "")
    try:
        line = ask_text("Command", likely)
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InvalidInputError(f"cannot read the command: {str(error).lower()}") from error
    if not words:
        raise InvalidInputError("the command is empty")
    return tuple(words)
