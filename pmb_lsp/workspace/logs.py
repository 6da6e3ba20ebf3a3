"""Logging that cannot leak a secret."""

import logging
import logging.handlers
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pmb_lsp.domain.redaction import redact

_MAX_LOG_BYTES = 1_000_000


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def log_to_file(path: Path) -> None:
    handler = logging.handlers.RotatingFileHandler(path, "a", _MAX_LOG_BYTES, backupCount=1, encoding="utf-8")
    handler.rotator = _copy_and_empty
    _install(handler, "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s")
    logging.getLogger("pmb_lsp").setLevel(logging.INFO)


def _copy_and_empty(log: str, backup: str) -> None:
    """The crash handler holds the log open. It would follow a renamed file, and Windows renames none such."""
    with suppress(FileNotFoundError):  # someone has deleted it
        shutil.copy(log, backup)
        os.truncate(log, 0)


def log_to_stderr() -> None:
    """Editors and agents keep a server's stderr in files of their own."""
    _install(logging.StreamHandler(), "pmb-lsp: %(message)s")


def _install(handler: logging.Handler, layout: str) -> None:
    handler.setFormatter(_RedactingFormatter(layout))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
