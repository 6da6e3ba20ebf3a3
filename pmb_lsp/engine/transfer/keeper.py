"""Keeps the vault of the setting `vault.folder` current while the engine runs."""

import logging
import threading
import time
from pathlib import Path

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.transfer.vault import Vault, VaultPart, Vaults
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_RETRY_SECONDS = 30
_CODE_SECONDS = 300
_REST_FACTOR = 10  # it rests this many times as long as it worked


def chosen_folder(setting: str, checkout: Checkout) -> Path:
    """Worktrees go by the name of the first."""
    repository = checkout.repository
    name = repository.parent.name if repository.name == ".git" else repository.name.removesuffix(".git")
    return Path(setting.replace("{repository}", name)).expanduser()


class VaultKeeper:
    def __init__(self, request: Request, vaults: Vaults) -> None:
        self._request = request
        self._engine = request.engine
        self._vaults = vaults
        self._written: tuple[Vault, int] | None = None  # and the count of changes then
        self._due: dict[VaultPart, float] = {"memories": 0, "code": 0}
        self._code_began: float | None = None

    def run(self, stopping: threading.Event) -> None:
        checkout = self._request.caller.checkout
        while checkout.root.is_dir() and not stopping.wait(_POLL_SECONDS):
            if not (setting := self._engine.settings.vault_folder):
                continue
            try:
                self._tend(self._vaults.open(self._request, chosen_folder(setting, checkout)))
            except Exception as error:  # a failure is contained to its job
                log.warning(
                    "the vault is not kept current: %s", error, exc_info=not isinstance(error, PmbError)
                )
                stopping.wait(_RETRY_SECONDS)

    def _tend(self, vault: Vault) -> None:
        """Resolving calls can take minutes, so the memories never wait for it."""
        if self._written and self._written[0] is not vault:
            self._due = dict.fromkeys(self._due, 0)
        now, state = time.monotonic(), (vault, self._engine.changes.wait(-1, 0))
        if state != self._written and now >= self._due["memories"]:
            report = vault.step("memories", begin=True)
            while not report["complete"]:
                report = vault.step("memories", begin=False)
            self._written = state
            self._due["memories"] = now + (time.monotonic() - now) * _REST_FACTOR
        if now >= self._due["code"]:
            self._code_began = self._code_began or now
            if vault.step("code", begin=False)["complete"]:
                self._due["code"] = now + max(_CODE_SECONDS, (now - self._code_began) * _REST_FACTOR)
                self._code_began, self._written = None, (vault, -1)
