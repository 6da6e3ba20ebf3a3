"""Questions at a terminal."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from pmb_lsp.domain.text import printable

_Option = TypeVar("_Option")

_FEWEST, _MOST = 3, 9


def ask_text(question: str, start: str = "") -> str:
    """`start` is there to be edited. Pasted line breaks stay in the text."""
    try:
        if sys.stdin.isatty():
            from prompt_toolkit import prompt

            # Or it prints a warning when a busy editor answers late.
            os.environ["PROMPT_TOOLKIT_NO_CPR"] = "1"
            return prompt(f"{question}: ", default=start).strip()
        return input(f"{question}: ").strip() or start
    except EOFError as error:
        raise click.Abort from error


def choose(
    question: str,
    options: Sequence[_Option],
    describe: Callable[[_Option], str] = str,
    *,
    optional: bool = False,
) -> _Option:
    """By number, or by words that narrow the list. Enter takes the first, or if `optional`, exits."""
    everything = shown = [(option, printable(describe(option))) for option in options]
    # An editor's terminal is low, and the best options are the first to scroll away.
    rows_each = 1 + everything[0][1].count("\n")
    fitting = max(_FEWEST, min(_MOST, (shutil.get_terminal_size().lines - 3) // rows_each))
    while True:
        for number, (_, text) in enumerate(shown[:fitting], start=1):
            first, *details = text.split("\n")
            click.echo(f"{click.style(f'{number:>2}', bold=True)}  {first}")
            for line in details:
                click.secho(line, dim=True)
        if rest := [text for _, text in shown[fitting:]]:
            # Nobody can type the words of an action that they have not seen.
            more = ", ".join(rest) if rows_each == 1 else f"{len(rest):,} more"
            click.secho(f"    and {more}: type words to narrow the list", dim=True)
        answer = ask_text(f"{question} [Enter: {'none' if optional else '1'}]")
        if not answer and optional:
            raise click.exceptions.Exit
        numbered = {str(number): option for number, (option, _) in enumerate(shown[:fitting], start=1)}
        if (answer or "1") in numbered:
            return numbered[answer or "1"]
        words = answer.casefold().split()
        matches = [each for each in everything if all(word in each[1].casefold() for word in words)]
        if not matches:
            click.secho("None of them has those words.", fg="yellow")
        shown = matches or shown
