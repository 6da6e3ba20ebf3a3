"""The `redact` command, and the offer to run it after a pattern is added."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, one_line, report, warn
from pmb_lsp.contract.sentences import secrets_notice
from pmb_lsp.contract.views import StoredSecrets

_HOW = "To redact them, which cannot be undone: pmb-lsp redact --yes"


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

    def describe(_: object) -> Iterator[str]:
        if not secrets_notice(found):
            yield "No stored text matches a known secret or one of your patterns."
            return
        yield from _matches(found)
        yield from _done(unreachable) if yes else [_HOW]

    report({**found, "redacted": yes, "unreachable": unreachable}, describe)


def offer_to_redact(workspace: Path) -> None:
    """On stderr, so that the JSON of the command that calls this stays whole."""
    secrets = engine_api(workspace).secrets
    if not secrets_notice(found := secrets.find()):
        return
    warn("\n".join(_matches(found)))
    agreed = sys.stdin.isatty() and click.confirm("Redact them now? There is no undo", err=True)
    warn("\n".join(_done(secrets.redact())) if agreed else _HOW)


def _matches(found: StoredSecrets) -> Iterator[str]:
    yield f"{secrets_notice(found)}." + (" Without them, the memories read:" if found["memories"] else "")
    yield from (one_line(f"{memory['id']}  {memory['content']}") for memory in found["memories"])


def _done(unreachable: list[str]) -> Iterator[str]:
    yield "They are redacted now. Copies may remain in:"
    yield from (f"  - {place}" for place in unreachable)
