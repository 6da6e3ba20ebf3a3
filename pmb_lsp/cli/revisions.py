"""Commands that write, revise, forget and erase memories."""

from collections.abc import Callable
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, id_argument, report, report_change
from pmb_lsp.domain.text import count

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
    return {"pattern": pattern, "language": language} if language else pattern


@command()
@click.argument("text")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The code that it is about: {_ANCHOR_HELP}")
@click.option(
    "--scope",
    type=click.Choice(["project", "user"]),
    default="project",
    help="With user, it applies in every repository.",
)
@_rule_options
def remember(
    text: str, anchor: str | None, scope: str, rule: str | None, language: str | None, workspace: Path
) -> None:
    """Record a lesson.

    Examples:
      pmb-lsp remember "Never use float for money" --at shop/money.py::to_cents
      pmb-lsp remember "Never edit a shipped migration" --at 'migrations/*.sql'
      pmb-lsp remember "Log, never print" --at 'shop/**/*.py' --rule 'print($$$)'
      pmb-lsp remember "Keep pull requests small" --scope user
    """
    memories = engine_api(workspace).memories
    report_change(memories.remember(text=text, anchor=anchor, scope=scope, rule=_rule(rule, language)))


@command()
@id_argument
@click.option("--text", help="The new text.")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The new anchor, or '' for none: {_ANCHOR_HELP}")
@click.option("--why", help="The reason, kept in its history.")
@click.option(
    "--scope", type=click.Choice(["project", "user"]), help="Move it to this repository, or to all."
)
@_rule_options
def edit(
    memory_id: str,
    text: str | None,
    anchor: str | None,
    why: str | None,
    scope: str | None,
    rule: str | None,
    language: str | None,
    workspace: Path,
) -> None:
    """Change a memory's text, anchor, rule or scope. Its history keeps the old one.

    Examples:
      pmb-lsp edit ID --text "Use Decimal for money" --why "Say what to do"
      pmb-lsp edit ID --at shop/prices.py::to_cents
      pmb-lsp edit ID --at '' --scope user
    """
    api, new_rule, changes = engine_api(workspace), _rule(rule, language), []
    corrections = api.corrections
    # An anchor is set in the project's scope, where any kind is allowed. A shared lesson's move is refused,
    # which must come before words that were meant to be private reach its file.
    if scope == "project" or (scope and api.browsing.show(memory_id=memory_id)["shared"]):
        changes.append(corrections.move(memory_id=memory_id, scope=scope))
    if not scope or (text, anchor, new_rule) != (None, None, None):
        changes.append(
            corrections.edit(memory_id=memory_id, text=text, anchor=anchor, rule=new_rule, why=why)
        )
    if scope == "user":
        changes.append(corrections.move(memory_id=memory_id, scope=scope))
    *earlier, last = [each for each in changes if each["undo"]] or changes[-1:]
    if earlier:  # `undo` would take back only the last of them
        last = {**last, "done": "\n".join(each["done"] for each in (*earlier, last)), "undo": None}
    report_change(last)


@command()
@id_argument
def confirm(memory_id: str, workspace: Path) -> None:
    """Say that a memory under review is still true.

    A stale one is pinned to its code as that is now. If its code is gone, it becomes project-wide.

    Example:
      pmb-lsp confirm ID
    """
    report_change(engine_api(workspace).corrections.confirm(memory_id=memory_id))


@command()
@id_argument
@click.option("--off", is_flag=True, help="Unpin it.")
def pin(memory_id: str, off: bool, workspace: Path) -> None:
    """Put a memory first on its line and in overviews.

    Examples:
      pmb-lsp pin ID
      pmb-lsp pin ID --off
    """
    pinned = engine_api(workspace).corrections.pin(memory_id=memory_id, pinned=not off)
    report_change(pinned)


@command()
@id_argument
def accept(memory_id: str, workspace: Path) -> None:
    """Make the change that an agent has proposed. `confirm` declines it.

    Example:
      pmb-lsp accept ID
    """
    report_change(engine_api(workspace).corrections.accept(memory_id=memory_id))


@command()
@id_argument
def undo(memory_id: str, workspace: Path) -> None:
    """Take back the last change to a memory.

    Example:
      pmb-lsp undo ID
    """
    undone = engine_api(workspace).corrections.undo(memory_id=memory_id)
    report(undone, lambda _: [undone["done"]])


@command()
@id_argument
def forget(memory_id: str, workspace: Path) -> None:
    """Hide a memory from agents and editors. `restore` undoes this.

    Example:
      pmb-lsp forget ID
    """
    forgotten = engine_api(workspace).corrections.forget(memory_id=memory_id)
    report_change(forgotten, f"To bring it back later: pmb-lsp restore {forgotten['id']}")


@command()
def forget_auto(workspace: Path) -> None:
    """Forget the entries that were written for agents that recorded nothing.

    Those that you pinned or edited stay. To have none written, set autowrite.enabled to false.

    Example:
      pmb-lsp forget-auto
    """
    ids = [memory["id"] for memory in engine_api(workspace).corrections.forget_auto()]
    message = f"Forgot {count(len(ids), 'entry', 'entries')}. `pmb-lsp list --forgotten` shows them."
    report({"n": len(ids), "ids": ids}, lambda _: [message if ids else "There are none."])


@command()
@id_argument
def restore(memory_id: str, workspace: Path) -> None:
    """Bring back a forgotten memory.

    Example:
      pmb-lsp list --forgotten
      pmb-lsp restore ID
    """
    report_change(engine_api(workspace).corrections.restore(memory_id=memory_id))


@command()
@id_argument
@click.option("--yes", is_flag=True, help="Confirm it: there is no undo.")
def delete(memory_id: str, yes: bool, workspace: Path) -> None:
    """Erase a memory and its history for good. `forget` only hides one.

    Its subfacts, what was merged into it and a keyed fact's earlier values go too.
    Without --yes, it only names them.

    Example:
      pmb-lsp delete ID --yes
    """
    api = engine_api(workspace)
    if not yes:
        actions = api.browsing.show(memory_id=memory_id)["actions"]
        question = next(each["confirm"] for each in actions if each["command"] == "pmb.delete")
        raise click.UsageError(
            f"{question}\nThis cannot be undone, so it needs --yes. `pmb-lsp forget` can be."
        )
    deleted = api.corrections.delete(memory_id=memory_id)
    report(deleted, lambda _: [deleted["done"]])
