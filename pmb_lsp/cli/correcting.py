"""Commands that write and correct memories."""

from collections.abc import Callable
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api, entry, id_argument, json_option, report, workspace_option
from pmb_lsp.domain.text import count
from pmb_lsp.rpc.views import MemoryView

_ANCHOR_HELP = "path, path:LINE, path::Class.method or a glob, from the repository's root."


def _rule_options(command: Callable[..., None]) -> Callable[..., None]:
    rule_help = "An ast-grep pattern that must not appear in its code, or '' for none."
    language = click.option(
        "--language", metavar="NAME", help="The rule's language, if the anchor does not tell."
    )
    return click.option("--rule", metavar="PATTERN", help=rule_help)(language(command))


def _rule(pattern: str | None, language: str | None) -> object:
    if language and not pattern:
        raise click.UsageError("--language is the language of a --rule")
    return pattern and {"pattern": pattern, "language": language}


@click.command()
@click.argument("text")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The code that it is about: {_ANCHOR_HELP}")
@click.option(
    "--scope",
    type=click.Choice(["project", "user"]),
    default="project",
    help="With user, it applies in every repository.",
)
@_rule_options
@workspace_option
@json_option
def remember(
    text: str,
    anchor: str | None,
    scope: str,
    rule: str | None,
    language: str | None,
    workspace: Path,
    as_json: bool,
) -> None:
    """Record a lesson.

    \b
    Examples:
      pmb-lsp remember "Never use float for money" --at shop/money.py::to_cents
      pmb-lsp remember "Never edit a shipped migration" --at 'migrations/*.sql'
      pmb-lsp remember "Log, never print" --at 'shop/**/*.py' --rule 'print($$$)'
      pmb-lsp remember "Keep pull requests small" --scope user
    """
    memories = engine_api(workspace).memories
    _done(
        "Remembered",
        memories.remember(text=text, anchor=anchor, scope=scope, rule=_rule(rule, language)),
        as_json,
    )


@click.command()
@id_argument
@click.option("--text", help="The new text.")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The new anchor, or '' for none: {_ANCHOR_HELP}")
@click.option("--why", help="The reason, kept in its history.")
@_rule_options
@workspace_option
@json_option
def edit(
    memory_id: str,
    text: str | None,
    anchor: str | None,
    why: str | None,
    rule: str | None,
    language: str | None,
    workspace: Path,
    as_json: bool,
) -> None:
    """Change a memory's text, anchor or rule. Its history keeps the old one.

    \b
    Examples:
      pmb-lsp edit ID --text "Use Decimal for money" --why "Say what to do"
      pmb-lsp edit ID --at shop/prices.py::to_cents
    """
    edited = engine_api(workspace).corrections.edit(
        memory_id=memory_id, text=text, anchor=anchor, rule=_rule(rule, language), why=why
    )
    _done("Edited", edited, as_json)


@click.command()
@id_argument
@workspace_option
@json_option
def confirm(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Say that a memory under review is still true.

    A stale one is pinned to its code as that is now. If its code is gone, it becomes project-wide.

    \b
    Example:
      pmb-lsp confirm ID
    """
    _done("Confirmed", engine_api(workspace).corrections.confirm(memory_id=memory_id), as_json)


@click.command()
@id_argument
@workspace_option
@json_option
def forget(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Hide a memory from agents and editors. `restore` undoes this.

    \b
    Example:
      pmb-lsp forget ID
    """
    forgotten = engine_api(workspace).corrections.forget(memory_id=memory_id)
    _done("Forgot", forgotten, as_json, f"To undo: pmb-lsp restore {forgotten['id']}")


@click.command("forget-auto")
@workspace_option
@json_option
def forget_auto(workspace: Path, as_json: bool) -> None:
    """Forget the entries that were written for agents that recorded nothing.

    Those that you pinned or edited stay. To have none written, set autowrite.enabled to false.

    \b
    Example:
      pmb-lsp forget-auto
    """
    ids = [memory["id"] for memory in engine_api(workspace).corrections.forget_auto()]
    message = f"Forgot {count(len(ids), 'entry', 'entries')}. `pmb-lsp list --forgotten` shows them."
    report({"n": len(ids), "ids": ids}, as_json, lambda _: [message if ids else "There are none."])


@click.command()
@id_argument
@workspace_option
@json_option
def restore(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Bring back a forgotten memory.

    \b
    Example:
      pmb-lsp list --forgotten
      pmb-lsp restore ID
    """
    _done("Restored", engine_api(workspace).corrections.restore(memory_id=memory_id), as_json)


@click.command()
@id_argument
@click.option("--off", is_flag=True, help="Unpin it.")
@workspace_option
@json_option
def pin(memory_id: str, off: bool, workspace: Path, as_json: bool) -> None:
    """Put a memory first on its line and in overviews.

    \b
    Examples:
      pmb-lsp pin ID
      pmb-lsp pin ID --off
    """
    pinned = engine_api(workspace).corrections.pin(memory_id=memory_id, pinned=not off)
    _done("Unpinned" if off else "Pinned", pinned, as_json)


def _done(verb: str, memory: MemoryView, as_json: bool, *advice: str) -> None:
    heading, text = entry(memory)
    report(memory, as_json, lambda _: [f"{verb} {heading}", text, *advice])
