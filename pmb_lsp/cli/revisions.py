"""Commands that write, revise, forget and erase memories, and redact the secrets in them."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, id_argument, one_line, report, report_change, say, warn
from pmb_lsp.cli.rule_options import rule_from_flags, rule_options
from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.selection import Failure, SelectionChanged, distinct_ids
from pmb_lsp.contract.sentences import secrets_notice
from pmb_lsp.contract.views import Changed, StoredSecrets
from pmb_lsp.domain.text import count
from pmb_lsp.domain.triggers import read_triggers

_ANCHOR_HELP = "path, path:LINE, path::Class.method or a glob, from the repository's root."
_SCOPES = click.Choice(["project", "user"])
_HOW_TO_REDACT = "To redact them, which cannot be undone: pmb-lsp redact --yes"
_ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
_when_option = click.option(
    "--when", multiple=True, metavar="PHRASE", help="A task or symptom in which it matters. Repeat for more."
)
_command_option = click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="START",
    help="The start of a shell command that it concerns. Repeat for more.",
)


def change_all(workspace: Path, name: str, ids: Sequence[str], **fields: object) -> Changed | None:
    """Runs one of the server's commands, and reports it. Returns the answer if it was on only one memory."""
    api = engine_api(workspace)
    if len(distinct_ids(ids)) == 1:
        changed: Changed = perform(api, name, {"id": ids[0], **fields})
        report_change(changed)
        return changed
    answer: SelectionChanged = perform(api, name, {"ids": [*ids], **fields})
    report(answer, answer["done"])
    if undo := answer["undo"]:
        say(f"To undo: pmb-lsp undo {undo['argument']['id']}")
    fail_for(answer["failed"])
    return None


def fail_for(failed: Sequence[Failure]) -> None:
    """The summary names only the first few."""
    for each in failed:
        warn(f"Not done: {each['id']}: {each['error']}")
    if failed:
        raise click.exceptions.Exit(1)


def _replacing(entries: tuple[str, ...], remove: bool, flags: str) -> list[str] | None:
    if entries and remove:
        raise click.UsageError(f"give only one of {flags}")
    return [*entries] if entries or remove else None


@command()
@click.argument("text")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The code that it is about: {_ANCHOR_HELP}")
@click.option("--scope", type=_SCOPES, default="project", help="With user, it applies in every repository.")
@rule_options
@_when_option
@_command_option
@click.option("--always", is_flag=True, help="Give it at the start of every conversation.")
def remember(
    text: str,
    anchor: str | None,
    scope: str,
    enforce: bool | None,
    when: tuple[str, ...],
    commands: tuple[str, ...],
    always: bool,
    workspace: Path,
    **rule_flags: str | None,
) -> None:
    """Record a lesson.

    Examples:
      pmb-lsp remember "Never use float for money" --at shop/money.py::to_cents
      pmb-lsp remember "Never edit a shipped migration" --at 'migrations/*.sql'
      pmb-lsp remember "Log, never print" --at 'shop/**/*.py' --rule 'print($$$)'
      pmb-lsp remember "Use uv, never pip" --never-run pip --instead uv --enforce
      pmb-lsp remember "Lint before you commit" --run 'make lint' --before 'git commit'
      pmb-lsp remember "Keep pull requests small" --scope user
      pmb-lsp remember "Run make lint first" --command 'git commit' --when 'opening a pull request'
    """
    rule = rule_from_flags(rule_flags)
    triggers = {"when": [*when], "commands": [*commands], "always": always}
    remembered = engine_api(workspace).memories.remember(
        text=text, anchor=anchor, scope=scope, rule=rule, triggers=triggers, enforce=enforce
    )
    report_change(remembered)


@command()
@id_argument
@click.option("--text", help="The new text.")
@click.option("--at", "anchor", metavar="ANCHOR", help=f"The new anchor, or '' for none: {_ANCHOR_HELP}")
@click.option("--why", help="The reason, kept in its history.")
@click.option("--scope", type=_SCOPES, help="Move it to this repository, or to all.")
@rule_options
@_when_option
@click.option("--no-when", is_flag=True, help="Remove its phrases.")
@_command_option
@click.option("--no-commands", is_flag=True, help="Remove its commands.")
@click.option(
    "--always/--no-always", default=None, help="Give it at the start of every conversation, or stop."
)
def edit(
    memory_id: str,
    text: str | None,
    anchor: str | None,
    why: str | None,
    scope: str | None,
    enforce: bool | None,
    when: tuple[str, ...],
    no_when: bool,
    commands: tuple[str, ...],
    no_commands: bool,
    always: bool | None,
    workspace: Path,
    **rule_flags: str | None,
) -> None:
    """Change a memory's text, anchor, rule, triggers or scope. Its history keeps the old one.

    The rule, phrases or commands that you give replace those that it has. --instead, --before or
    --language alone changes that part of its rule, and '' removes that part.

    Examples:
      pmb-lsp edit ID --text "Use Decimal for money" --why "Say what to do"
      pmb-lsp edit ID --at shop/prices.py::to_cents
      pmb-lsp edit ID --at '' --scope user
      pmb-lsp edit ID --command 'git commit' --command 'git push' --no-always
      pmb-lsp edit ID --never-edit 'gen/**' --enforce
    """
    triggers = read_triggers(
        {
            "when": _replacing(when, no_when, "--when and --no-when"),
            "commands": _replacing(commands, no_commands, "--command and --no-commands"),
            "always": always,
        }
    )
    api, changes = engine_api(workspace), []
    rule = rule_from_flags(
        rule_flags, lambda: api.browsing.show(memory_id=memory_id)["details"].get("rule", {})
    )
    corrections = api.corrections
    # An anchor is set in the project's scope, where any kind is allowed. A shared lesson's move is refused,
    # which must come before words that were meant to be private reach its file.
    if scope == "project" or (scope and api.browsing.show(memory_id=memory_id)["shared"]):
        changes.append(corrections.move(memory_id=memory_id, scope=scope))
    if not scope or triggers or (text, anchor, rule, enforce) != (None, None, None, None):
        edited = corrections.edit(
            memory_id=memory_id,
            text=text,
            anchor=anchor,
            rule=rule,
            why=why,
            triggers={**triggers},
            enforce=enforce,
        )
        changes.append(edited)
    if scope == "user":
        changes.append(corrections.move(memory_id=memory_id, scope=scope))
    *earlier, last = [each for each in changes if each["undo"]] or changes[-1:]
    if earlier:  # `undo` would take back only the last of them
        last = {**last, "done": "\n".join(each["done"] for each in (*earlier, last)), "undo": None}
    report_change(last)


@command()
@_ids_argument
def confirm(ids: tuple[str, ...], workspace: Path) -> None:
    """Say that memories under review are still true.

    A stale one is pinned to its code as that is now. If its code is gone, it becomes project-wide.

    Example:
      pmb-lsp confirm ID ID
    """
    change_all(workspace, "pmb.confirm", ids)


@command()
@id_argument
@click.option("--off", is_flag=True, help="Unpin it.")
def pin(memory_id: str, off: bool, workspace: Path) -> None:
    """Put a memory first on its line and in overviews.

    Examples:
      pmb-lsp pin ID
      pmb-lsp pin ID --off
    """
    report_change(engine_api(workspace).corrections.pin(memory_id=memory_id, pinned=not off))


@command()
@id_argument
@click.option("--enforce", is_flag=True, help="Enforce the rule too, on this machine.")
def accept(memory_id: str, enforce: bool, workspace: Path) -> None:
    """Accept an agent's proposal, a suggested rule or the shared settings. `confirm` declines any of them.

    Example:
      pmb-lsp accept ID
    """
    report_change(engine_api(workspace).corrections.accept(memory_id=memory_id, enforce=enforce or None))


@command()
@id_argument
def undo(memory_id: str, workspace: Path) -> None:
    """Take back the last change to a memory.

    A change to several memories prints an ID of its own, which takes back the whole of it.

    Example:
      pmb-lsp undo ID
    """
    undone = perform(engine_api(workspace), "pmb.undo", {"id": memory_id})
    report(undone, undone["done"])
    fail_for(undone.get("failed", []))


@command()
@_ids_argument
def forget(ids: tuple[str, ...], workspace: Path) -> None:
    """Hide memories from agents and editors. `restore` undoes this.

    Example:
      pmb-lsp forget ID ID
    """
    if forgotten := change_all(workspace, "pmb.forget", ids):
        say(f"To bring it back later: pmb-lsp restore {forgotten['id']}")


@command()
def forget_auto(workspace: Path) -> None:
    """Forget the entries that were written for agents that recorded nothing.

    Those that you pinned or edited stay. To have none written, set autowrite.enabled to false.

    Example:
      pmb-lsp forget-auto
    """
    ids = [memory["id"] for memory in engine_api(workspace).corrections.forget_auto()]
    message = f"Forgot {count(len(ids), 'entry', 'entries')}. `pmb-lsp list --forgotten` shows them."
    report({"n": len(ids), "ids": ids}, message if ids else "There are none.")


@command()
@_ids_argument
def restore(ids: tuple[str, ...], workspace: Path) -> None:
    """Bring back forgotten memories.

    Example:
      pmb-lsp list --forgotten
      pmb-lsp restore ID
    """
    change_all(workspace, "pmb.restore", ids)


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
        advice = "This cannot be undone, so it needs --yes. `pmb-lsp forget` can be."
        raise click.UsageError(f"{question}\n{advice}")
    deleted = api.corrections.delete(memory_id=memory_id)
    report(deleted, deleted["done"])


@command()
@click.option("--yes", is_flag=True, help="Redact them: there is no undo.")
def redact(yes: bool, workspace: Path) -> None:
    """Find secrets that were stored before a pattern or an upgrade made them known, and redact them.

    Example:
      pmb-lsp redact
      pmb-lsp redact --yes
    """
    secrets = engine_api(workspace).secrets
    found = secrets.find()
    unreachable = secrets.redact() if yes else []
    report({**found, "redacted": yes, "unreachable": unreachable})
    if secrets_notice(found):
        say(_matches(found), _redacted(unreachable) if yes else _HOW_TO_REDACT)
    else:
        say("No stored text matches a known secret or one of your patterns.")


def offer_to_redact(workspace: Path) -> None:
    """On stderr, so that the JSON of the command that calls this stays whole."""
    secrets = engine_api(workspace).secrets
    if secrets_notice(found := secrets.find()):
        warn(_matches(found))
        agreed = sys.stdin.isatty() and click.confirm("Redact them now? There is no undo", err=True)
        warn(_redacted(secrets.redact()) if agreed else _HOW_TO_REDACT)


def _matches(found: StoredSecrets) -> str:
    notice = f"{secrets_notice(found)}." + (" Without them, the memories read:" if found["memories"] else "")
    return "\n".join([notice, *(one_line(f"{each['id']}  {each['content']}") for each in found["memories"])])


def _redacted(unreachable: list[str]) -> str:
    return "\n  - ".join(["They are redacted now. Copies may remain in:", *unreachable])
