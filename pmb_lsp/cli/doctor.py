"""The `doctor` command."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.wiring import updates
from pmb_lsp.agents.wiring.checks import Finding, check_enforcement, check_wiring
from pmb_lsp.cli.common import command, connector_for, report, say, store_of, wants_json
from pmb_lsp.contract.views import Status
from pmb_lsp.daemon.left_behind import describe_offer, memories_left_behind
from pmb_lsp.domain.errors import DamagedError, PmbError
from pmb_lsp.domain.text import count, printable
from pmb_lsp.domain.times import DAY, format_moment
from pmb_lsp.rpc.client import Client
from pmb_lsp.store.database import require_recent_sqlite
from pmb_lsp.vectors.model import Model
from pmb_lsp.vectors.table import VectorTable
from pmb_lsp.workspace.checkout import Checkout, find_checkout, git, git_refusal
from pmb_lsp.workspace.launcher import launcher_path
from pmb_lsp.workspace.mounts import remote_file_system
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import Settings, obstacle_warnings, read_settings, saved_settings
from pmb_lsp.workspace.settings_shared import SharedSettings
from pmb_lsp.workspace.settings_shared_file import FILE
from pmb_lsp.workspace.unknown_payloads import note_of

_LOW_DISK_BYTES = 50 * 2**20
_UNKNOWN_PAYLOAD_DAYS = 7


@command()
def doctor(workspace: Path) -> None:
    """Check the installation, the store, the agents' wiring and the model.

    Each connected agent's hook and MCP server are run, and nothing is recorded.
    In a terminal, it offers to update hooks that an earlier version wrote.
    Exits with 1 if something is broken.

    Example:
      pmb-lsp doctor
    """
    findings = list(_examine(workspace))
    healthy = all(finding["level"] != "error" for finding in findings)
    lines = [f"{each['level']:8}{each['check']:13}{each['detail']}" for each in findings]
    report({"ok": healthy, "checks": findings}, *lines)
    if healthy and not wants_json() and sys.stdin and sys.stdin.isatty():
        _offer_update(find_checkout(workspace))
    sys.exit(0 if healthy else 1)


def _offer_update(checkout: Checkout) -> None:
    outdated = updates.outdated_wiring(checkout)
    if outdated and click.confirm(printable(updates.question_about(outdated)), default=True, err=True):
        say(*updates.update(outdated))


def _examine(workspace: Path) -> Iterator[Finding]:
    """Each check needs the one before, so the first error ends them."""
    if not shutil.which("git"):
        yield Finding(check="git", level="warning", detail="not found; commits and branches cannot be read")
    check = "home"
    try:
        checkout = find_checkout(workspace)
        if refusal := git_refusal(checkout):
            yield Finding(check="git", level="warning", detail=refusal)
        store = store_of(checkout)
        yield Finding(check=check, level="ok", detail=str(store.home))
        yield Finding(check="log", level="ok", detail=str(store.log))
        yield from _disk_findings(store.path)
        settings = saved_settings(store)
        model = Model.chosen_in(settings)
        yield from _settings_findings(store, settings, checkout)
        check = "sqlite"
        require_recent_sqlite()
        check = "engine"
        api = Client(lambda: connector_for(checkout).connect("api")).api
        admin, status = api.admin, api.admin.status()
        yield Finding(check=check, level="ok", detail=f"process {status['pid']}, version {status['version']}")
        yield Finding(check="launcher", level="ok", detail=str(launcher_path(store.home)))
        check = "store"
        admin.check_stores()
        memories = count(status["memories"], "memory", "memories")
        yield Finding(check=check, level="ok", detail=f"{store.database} is intact, with {memories}")
        for label in memories_left_behind(store, checkout):
            yield Finding(check="other store", level="ok", detail=describe_offer(label))
        for problem in api.team.shared()["problems"]:
            yield Finding(check="shared", level="warning", detail=problem)
        enforced = admin.enforced_rules()
    except (PmbError, OSError) as error:
        yield Finding(check=check, level="error", detail=str(error))
    else:
        yield from (wiring := list(check_wiring(checkout, workspace.resolve())))
        yield from _unknown_payload_findings()
        yield from check_enforcement(checkout, enforced, wiring)
        if model and (table := VectorTable(store.vectors, model.key)).exists:
            yield _vectors_finding(table, admin.reindex)
        yield from (Finding(check="install", level="warning", detail=each) for each in status["missing"])
        if status["search_notice"] not in status["missing"]:
            yield _model_finding(model, status)


def _settings_findings(store: StoreFolder, settings: Settings, checkout: Checkout) -> list[Finding]:
    files = [read_settings(store.user_settings), read_settings(store.settings)]
    shared = SharedSettings.of(checkout.root, settings)
    warnings = [*settings.problems, *obstacle_warnings(files, checkout), *shared.warnings]
    tracked = (git(checkout, "ls-files", "-z") or "").split("\0")
    warnings += [
        f"{path} is not read; only {FILE} at the root is" for path in tracked if path.endswith(f"/{FILE}")
    ]
    findings = [Finding(check="settings", level="warning", detail=each) for each in warnings]
    if shared.note or not findings:
        findings.append(Finding(check="settings", level="ok", detail=shared.note or "valid"))
    return findings


def _unknown_payload_findings() -> Iterator[Finding]:
    for agent in all_agents().values():
        note = Path(note_of(agent.author))
        if note.is_file() and (at := note.stat().st_mtime) > time.time() - _UNKNOWN_PAYLOAD_DAYS * DAY:
            detail = (
                f"a payload of an unknown shape was seen from {agent.title}, and got no reply. The last was "
                f"at {format_moment(at)}: {note.read_text('utf-8', 'replace')}. A newer pmb-lsp may know it. "
                f"This is shown for {_UNKNOWN_PAYLOAD_DAYS} days, or until {note} is removed"
            )
            yield Finding(check=agent.name, level="warning", detail=detail)


def _disk_findings(folder: Path) -> Iterator[Finding]:
    if kind := remote_file_system(folder):
        detail = (
            f"{folder} is on a network mount or shared folder ({kind}), so the store uses a slower, safer "
            "journal. Use it from one machine at a time, or set PMB_LSP_HOME to a local folder"
        )
        yield Finding(check="disk", level="warning", detail=detail)
    if (free := shutil.disk_usage(folder).free) < _LOW_DISK_BYTES:
        yield Finding(check="disk", level="warning", detail=f"only {free // 2**20} MiB are free in {folder}")


def _vectors_finding(table: VectorTable, rebuild: Callable[[], None]) -> Finding:
    try:
        table.load_checked()
    except DamagedError as error:
        rebuild()
        return Finding(check="vectors", level="warning", detail=f"{error}; they are being computed again")
    except PmbError as error:
        return Finding(check="vectors", level="warning", detail=str(error))
    return Finding(check="vectors", level="ok", detail="intact")


def _model_finding(model: Model | None, status: Status) -> Finding:
    if model and model.is_damaged:
        detail = f"{model.folder} is damaged; `pmb-lsp warmup` prepares it again"
        return Finding(check="model", level="warning", detail=detail)
    has_trouble = status["model"] == "ready" and status["search_notice"]
    if status["model"] in ("off", "failed", "downloading") or has_trouble or model is None:
        return Finding(check="model", level="warning", detail=status["search_notice"] or "turned off")
    if not model.folder.is_dir():
        return Finding(check="model", level="warning", detail="not downloaded yet; run `pmb-lsp warmup`")
    return Finding(check="model", level="ok", detail=f"{model.name} on {model.backend}, in {model.folder}")
