"""Questions at a terminal."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from pmb_lsp.domain.text import printable

_Option = TypeVar("_Option")

_SHOWN = 9


def ask_text(question: str, start: str = "") -> str:
    """`start` is there to be edited. Pasted line breaks stay in the text."""
    try:
        if sys.stdin.isatty():
            from prompt_toolkit import prompt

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
    while True:
        for number, (_, text) in enumerate(shown[:_SHOWN], start=1):
            first, *details = text.split("\n")
            click.echo(f"{click.style(f'{number:>2}', bold=True)}  {first}")
            for line in details:
                click.secho(line, dim=True)
        if len(shown) > _SHOWN:
            click.secho(f"    and {len(shown) - _SHOWN:,} more: type words to narrow the list", dim=True)
        answer = ask_text(f"{question} [Enter: {'none' if optional else '1'}]")
        if not answer and optional:
            raise click.exceptions.Exit
        if (index := _numbered(answer or "1", len(shown))) is not None:
            return shown[index][0]
        words = answer.casefold().split()
        matches = [each for each in everything if all(word in each[1].casefold() for word in words)]
        if not matches:
            click.secho("None of them has those words.", fg="yellow")
        shown = matches or shown


def _numbered(answer: str, count: int) -> int | None:
    numbers = [str(number) for number in range(1, min(count, _SHOWN) + 1)]
    return numbers.index(answer) if answer in numbers else None
