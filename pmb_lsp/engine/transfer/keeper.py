"""Keeps the vault of the setting `vault.folder` current while the engine runs."""

import logging
import threading
import time
from pathlib import Path

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.tracking.tracker import Tracker
from pmb_lsp.engine.transfer.vault import Part, Vault, vault_in
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_RETRY_SECONDS = 30
_CODE_SECONDS = 300
_REST_FACTOR = 10  # it rests this many times as long as it worked

_keepers: dict[Engine, threading.Thread] = {}


def keep_vault(engine: Engine, checkout: Checkout, tracker: Tracker) -> None:
    """From the first checkout that connects, for as long as that exists."""
    with engine.locked():
        if engine.elected and not (engine in _keepers and _keepers[engine].is_alive()):
            _keepers[engine] = threading.Thread(target=_Keeper(engine, checkout, tracker).run, daemon=True)
            _keepers[engine].start()


def chosen_folder(setting: str, checkout: Checkout) -> Path:
    """Worktrees go by the name of the first."""
    repository = checkout.repository
    name = repository.parent.name if repository.name == ".git" else repository.name.removesuffix(".git")
    return Path(setting.replace("{repository}", name)).expanduser()


class _Keeper:
    def __init__(self, engine: Engine, checkout: Checkout, tracker: Tracker) -> None:
        self._engine = engine
        self._checkout = checkout
        self._tracker = tracker
        self._written: tuple[Vault, int] | None = None  # and the count of changes then
        self._due: dict[Part, float] = {"memories": 0, "code": 0}
        self._code_began: float | None = None

    def run(self) -> None:
        while self._checkout.root.is_dir():
            time.sleep(_POLL_SECONDS)
            if not (setting := self._engine.settings.vault_folder):
                continue
            try:
                folder = chosen_folder(setting, self._checkout)
                self._tend(vault_in(self._engine, self._checkout, self._tracker, folder))
            except Exception as error:  # a failure is contained to its job
                log.warning(
                    "the vault is not kept current: %s", error, exc_info=not isinstance(error, PmbError)
                )
                time.sleep(_RETRY_SECONDS)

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
