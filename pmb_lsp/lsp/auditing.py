"""Imports and audits with a progress bar, so that a rules file's lenses have their counts."""

import asyncio
from contextlib import closing
from pathlib import Path

from lsprotocol import types

from pmb_lsp.agents import transcript_homes
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.audit import AuditReport, AuditStep
from pmb_lsp.contract.transfer import ImportSource, ImportStep
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import count
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ProgressBar, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.client import Client, until_complete

_PROBLEMS_TOLD = 3
_NOT_CONVERSATIONS = ("rules", "auto-memory")


async def import_rules_file(server: MemoryServer, link: EngineLink, file: Path) -> None:
    """With this repository's past conversations. A second click joins the work of the first."""
    if file not in server.importing:
        server.importing[file] = server.in_background(_import_rules_file(server, link, file))
        server.importing[file].add_done_callback(lambda _: server.importing.pop(file))
    await asyncio.shield(server.importing[file])  # it goes on if the client tires of waiting


async def import_and_audit(
    server: MemoryServer, api: Api, sources: list[ImportSource]
) -> tuple[list[str], list[str]]:
    """The news and the problems, as sentences."""

    def import_step(last: ImportStep | None) -> ImportStep:
        return api.transfer.import_step(sources=sources, dry_run=False, last=last)

    def audit_step(last: AuditStep | None) -> AuditStep:
        return api.audit.step(memory_id=None, begin=last is None)

    try:
        bar = ProgressBar(server, "Importing past conversations")
        done = await bar.follow(lambda show: until_complete(import_step, show))
    except PmbError as error:
        return [], [f"The import stopped: {error}. `pmb-lsp import` resumes it."]
    news = [f"Imported {done['summary']}."]
    problems = [f"Not imported: {each}." for each in done["report"]["problems"][:_PROBLEMS_TOLD]]
    try:
        audited = await ProgressBar(server, "Auditing").follow(lambda show: until_complete(audit_step, show))
    except PmbError as error:
        return news, [*problems, f"The audit stopped: {error}. `pmb-lsp audit` begins it again."]
    assert audited["report"] is not None
    return _findings(audited["report"], news), problems


async def _import_rules_file(server: MemoryServer, link: EngineLink, file: Path) -> None:
    def find(api: Api) -> list[ImportSource]:
        homes = transcript_homes()
        own = api.transfer.find_imports(path=str(file), homes=homes, only_changed=False)["sources"]
        usual = api.transfer.find_imports(path=None, homes=homes, only_changed=True)["sources"]
        return own + [each for each in usual if each["format"] not in _NOT_CONVERSATIONS]

    # On a connection of its own, since lenses must not wait for it.
    with closing(Client(lambda: link.connector.connect("api"))) as client:
        try:
            sources = await asyncio.to_thread(find, client.api)
        except PmbError as error:
            tell(server, f"pmb-lsp: {error}", types.MessageType.Error)
            return
        news, problems = await import_and_audit(server, client.api, sources)
    kind = types.MessageType.Warning if problems else types.MessageType.Info
    tell(server, " ".join(["pmb-lsp:", *news, *problems]), kind)


def _findings(report: AuditReport, news: list[str]) -> list[str]:
    """The figure comes first, since VS Code shows only a message's first line."""
    tallies = [tally for each in report["lessons"] if (tally := (each["suggested"] or each)["conversations"])]
    if not report["conversations"]:
        return [*news, "There are no past conversations to audit, so counts begin with the next one."]
    if not tallies:
        return news
    broken = sum(bool(each["broken"]) for each in tallies)
    past = count(report["conversations"], "past conversation")
    return [f"Agents broke {broken:,} of {count(len(tallies), 'checked rule')} in {past}.", *news]
