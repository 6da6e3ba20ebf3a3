"""Commands that hide, bring back and erase memories."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, id_argument, report, report_change
from pmb_lsp.domain.text import count


@command()
@id_argument
def forget(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Hide a memory from agents and editors. `restore` undoes this.

    \b
    Example:
      pmb-lsp forget ID
    """
    forgotten = engine_api(workspace).corrections.forget(memory_id=memory_id)
    report_change(forgotten, as_json, f"To bring it back later: pmb-lsp restore {forgotten['id']}")


@command()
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


@command()
@id_argument
def restore(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Bring back a forgotten memory.

    \b
    Example:
      pmb-lsp list --forgotten
      pmb-lsp restore ID
    """
    report_change(engine_api(workspace).corrections.restore(memory_id=memory_id), as_json)


@command()
@id_argument
@click.option("--yes", is_flag=True, help="Confirm it: there is no undo.")
def delete(memory_id: str, yes: bool, workspace: Path, as_json: bool) -> None:
    """Erase a memory and its history for good. `forget` only hides one.

    Its subfacts, what was merged into it and a keyed fact's earlier values go too.
    Without --yes, it only names them.

    \b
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
    report(deleted, as_json, lambda _: [deleted["done"]])
