"""Offers, once each, to bring over an earlier memory, to update hooks, to connect agents and to import."""

import asyncio
import json
import logging
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout
from lsprotocol import types

from pmb_lsp.agents import transcript_homes
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring import updates
from pmb_lsp.agents.wiring.parts import is_home_moved, program_on_path
from pmb_lsp.agents.wiring.setup import connect, connect_new_worktree, titles, unconnected_agents
from pmb_lsp.contract.transfer import FoundSources
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.auditing import import_and_audit
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.client import Client
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import child_environment, home_folder
from pmb_lsp.workspace.registry import open_store

log = logging.getLogger(__name__)

_WITH_IMPORT, _CONNECT, _NOT_NOW, _NEVER = "Connect and import", "Connect", "Not now", "Never"
_NOT_NOW_SECONDS = 7 * 24 * 3600

_BRING, _UPDATE, _LEAVE = "Bring it over", "Update", "Leave it"


async def welcome(server: MemoryServer, connector: Connector) -> None:
    await _offer_earlier_memory(server, connector)
    checkout = connector.checkout
    if not checkout.is_git or checkout.root == Path.home().resolve():  # any folder may be opened in passing
        return
    try:
        await asyncio.to_thread(connect_new_worktree, checkout)
        if server.options.get("firstStart") is False:
            return
        await _offer_update(server, checkout)
        record = (await asyncio.to_thread(open_store, home_folder(), checkout)).path / "first_start.json"
        # Held while the question is open: other windows keep quiet, and a closed one leaves it to be asked.
        with FileLock(record.with_suffix(".lock"), blocking=False):
            if _is_due(record):
                with closing(Client(lambda: connector.connect("api"))) as client:
                    await _FirstStart(server, checkout, client, record).run()
    except Timeout:
        log.info("another window is asking about %s", checkout.root)
    except (PmbError, OSError) as error:  # what stops the engine is told by the first request that needs it
        log.warning("no offer to connect agents in %s: %s", checkout.root, error)


def _is_due(record: Path) -> bool:
    try:
        asked = json.loads(record.read_bytes())
        return bool(asked["answer"] == _NOT_NOW and abs(time.time() - asked["at"]) > _NOT_NOW_SECONDS)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return True


class _FirstStart:
    def __init__(self, server: MemoryServer, checkout: Checkout, client: Client, record: Path) -> None:
        self._server = server
        self._checkout = checkout
        self._api = client.api
        self._record = record
        self._has_tools = server.options.get("providesMcp")
        # A project's files hold only the bare name, which finds no private install and no moved home.
        self._user = not program_on_path() or is_home_moved()

    async def run(self) -> None:
        if not (agents := await asyncio.to_thread(unconnected_agents, self._checkout, self._has_tools)):
            return
        found = await asyncio.to_thread(
            self._api.transfer.find_imports, path=None, homes=transcript_homes(), only_changed=True
        )
        answer = await self._ask(agents, found)
        write_atomically(self._record, json.dumps({"answer": answer, "at": time.time()}))
        if answer in (_CONNECT, _WITH_IMPORT):
            news, problems = await asyncio.to_thread(self._connect, agents)
            if answer == _WITH_IMPORT:
                imported, failures = await import_and_audit(self._server, self._api, found["sources"])
                news, problems = news + imported, problems + failures
            kind = types.MessageType.Warning if problems else types.MessageType.Info
            tell(self._server, _message(*news, *problems), kind)

    async def _ask(self, agents: list[Agent], found: FoundSources) -> str:
        name = self._checkout.root.name
        files = "your own agent settings, for all projects" if self._user else "this project's agent settings"
        question = _message(
            f"Connect {titles(agents)} to the memory of {name}? This edits {files}.",
            f"It can also import {found['summary']}." if found["sources"] else "",
        )
        choices = [_WITH_IMPORT, _CONNECT, _NOT_NOW, _NEVER][0 if found["sources"] else 1 :]
        return await ask(self._server, question, choices) or _NOT_NOW

    def _connect(self, agents: list[Agent]) -> tuple[list[str], list[str]]:
        connected, steps, problems = [], [], []
        for agent in agents:
            tools = agent.name != self._has_tools
            try:
                wiring = connect(agent, self._checkout, user=self._user, tools=tools)
            except (PmbError, OSError) as error:
                problems.append(f"{agent.title} was not connected: {error}.")
            else:
                connected.append(agent)
                steps += wiring["steps"] if tools else []
                problems += wiring["warnings"]
        return [f"Connected {titles(connected)}.", *steps] if connected else [], problems


def _message(*sentences: str) -> str:
    return " ".join(["pmb-lsp:", *filter(None, sentences)])


async def _offer_update(server: MemoryServer, checkout: Checkout) -> None:
    outdated = await asyncio.to_thread(lambda: updates.not_yet_offered(updates.outdated_wiring(checkout)))
    if (
        outdated
        and await ask(server, _message(updates.question_about(outdated)), [_UPDATE, _LEAVE]) == _UPDATE
    ):
        try:
            tell(server, _message(*await asyncio.to_thread(updates.update, outdated)))
        except (PmbError, OSError) as error:
            tell(server, _message(f"The hooks were not updated: {error}."), types.MessageType.Warning)


async def _offer_earlier_memory(server: MemoryServer, connector: Connector) -> None:
    try:
        # The engine prepares the offer when it greets its first client.
        (await asyncio.to_thread(connector.connect, "api")).close()
    except PmbError as error:  # the first request meets it too, and tells the user
        log.info("%s", error)
        return
    offer = connector.take_offer("editor")
    if offer and await ask(server, f"pmb-lsp: {offer['message']}", [_BRING, _LEAVE]) == _BRING:
        finished = await asyncio.to_thread(_import, offer["store"], str(connector.checkout.root))
        if finished.returncode:
            tell(server, f"pmb-lsp: {finished.stderr.strip()}", types.MessageType.Warning)
        else:
            summary = (line for line in finished.stdout.splitlines() if line[:1].isalpha())
            tell(server, _message(*summary))


def _import(store: str, workspace: str) -> subprocess.CompletedProcess[str]:
    """As a command, since a language server opens no store."""
    return subprocess.run(
        [sys.executable, "-P", "-m", "pmb_lsp", "import", store, "--workspace", workspace],
        env=child_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
