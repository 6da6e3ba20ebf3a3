"""The `audit` command."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, report, say, wait_for
from pmb_lsp.contract.audit import AuditApi, AuditReport, AuditStep, describe_audit


@command()
@click.argument("memory_id", metavar="[ID]", required=False)
def audit(memory_id: str | None, workspace: Path) -> None:
    """Try lessons on past conversations, commits and today's files.

    It counts how often each rule was kept, and names what is out of date in your lessons and rules files.
    Run `pmb-lsp import` first. What it finds in conversations joins the evidence.

    Examples:
      pmb-lsp audit
      pmb-lsp audit ID --json
    """
    say(*describe_audit(report(run_audit(engine_api(workspace).audit, memory_id))))


def run_audit(api: AuditApi, memory_id: str | None = None) -> AuditReport:
    def step(last: AuditStep | None) -> AuditStep:
        return api.step(memory_id=memory_id, begin=last is None)

    found = wait_for("Auditing", " items", step)["report"]
    assert found is not None
    return found
