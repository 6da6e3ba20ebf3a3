"""The `audit` command."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, report, say, wait_for
from pmb_lsp.contract.audit import AuditStep, describe_audit


@command()
@click.argument("memory_id", metavar="[ID]", required=False)
def audit(memory_id: str | None, workspace: Path) -> None:
    """Try lessons on past conversations, commits and today's files.

    It counts how often each rule was kept, and names the files, symbols and commands that a lesson
    mentions and that are gone. Run `pmb-lsp import` first. What it finds in conversations joins the evidence.

    Examples:
      pmb-lsp audit
      pmb-lsp audit ID --json
    """
    api = engine_api(workspace).audit

    def step(last: AuditStep | None) -> AuditStep:
        return api.step(memory_id=memory_id, begin=last is None)

    found = wait_for("Auditing", " items", step)["report"]
    assert found is not None
    say(*describe_audit(report(found)))
