"""A model's place in the user's cache, and fetching it there."""

import hashlib
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import Literal

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.features import MEANING
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import cache_folder, child_environment
from pmb_lsp.workspace.settings import Settings

ModelState = Literal["off", "idle", "downloading", "loading", "ready", "failed"]

# Raise this when a back end's files or vectors change: each user then downloads and indexes anew.
_BUILD_FORMAT = 2
_PROGRESS_SECONDS = 0.2
_CHECKSUM = "checksum"

FORMER_DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The models that the product names itself. Moving a pin needs a new `_BUILD_FORMAT`.
_REVISIONS = {
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    FORMER_DEFAULT: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    backend: str
    stands_in_for: "Model | None" = None

    @classmethod
    def chosen_in(cls, settings: Settings) -> "Model | None":
        is_used = settings.model_enabled and not MEANING.absence
        return cls(settings.model_name, settings.model_backend) if is_used else None

    def or_stand_in(self) -> "Model":
        """Until the default is downloaded, the former default serves whoever has it."""
        former = Model(FORMER_DEFAULT, self.backend, stands_in_for=self)
        is_awaited = self.name == Settings().model_name and not self.folder.is_dir()
        return former if is_awaited and former.folder.is_dir() else self

    @property
    def revision(self) -> str | None:
        """The commit on the hub. A model of the user's own choice has its newest."""
        return _REVISIONS.get(self.name)

    @property
    def key(self) -> str:
        """Vectors are comparable only under one key."""
        return f"{self.backend}-{_BUILD_FORMAT}-{hashlib.sha256(self.name.encode()).hexdigest()[:12]}"

    @property
    def folder(self) -> Path:
        """Appears whole, by a rename, when the model is ready."""
        return cache_folder() / "models" / self.key

    @property
    def downloads(self) -> Path:
        """Holds the hub's files until the model is prepared."""
        return self.folder.with_suffix(".downloads")

    @property
    def progress_file(self) -> Path:
        """Whoever downloads writes here, so that everyone who waits can show progress."""
        return self.folder.with_suffix(".progress")

    @property
    def is_damaged(self) -> bool:
        """Damaged weights still load, and give vectors that mean nothing."""
        try:
            return (self.folder / _CHECKSUM).read_bytes() != _checksum(self.folder)
        except FileNotFoundError:  # there is nothing to compare with
            return False

    @property
    def is_ready(self) -> bool:
        return self.folder.is_dir() and not self.is_damaged

    def fetch(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Download and prepare the model unless it is cached. Progress is in bytes."""
        if self.is_ready:
            return
        # A child process, as preparing takes a gigabyte that would otherwise stay with the caller.
        command = [sys.executable, "-P", "-m", "pmb_lsp.vectors.download", self.name, self.backend]
        folder, environment = private_folder(self.folder.parent), _download_environment()
        environment["HF_XET_CACHE"] = str(self.downloads / "xet")
        with Popen(command, cwd=folder, env=environment, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
            while child.poll() is None:
                with suppress(TimeoutExpired):
                    child.wait(_PROGRESS_SECONDS)
                with suppress(FileNotFoundError, ValueError):  # not begun, or caught in mid-write
                    done, total = map(int, self.progress_file.read_text().split())
                    on_progress(done, total)
            assert child.stdout is not None
            reason = child.stdout.read().decode(errors="replace").strip() or f"exit code {child.returncode}"
        if child.returncode != 0:
            raise UnavailableError(f"could not get the model {self.name}: {reason}")


RERANKER = Model("cross-encoder/ms-marco-MiniLM-L6-v2", "rerank")


def write_checksum(folder: Path) -> None:
    (folder / _CHECKSUM).write_bytes(_checksum(folder))


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for path in sorted(each for each in folder.rglob("[!.]*") if each.is_file() and each.name != _CHECKSUM):
        with path.open("rb") as file:
            while block := file.read(2**20):
                checksum = zlib.crc32(block, checksum)
    return b"%08x" % checksum


def _download_environment() -> dict[str, str]:
    # GNOME and many proxy programs write socks://, which the hub's client knows only as socks5://.
    environment = {
        name: re.sub("^socks://", "socks5://", value) if name.lower().endswith("_proxy") else value
        for name, value in child_environment().items()
    }
    return environment | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
