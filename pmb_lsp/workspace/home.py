"""The user's folders. Memory and models live apart, so a fresh home downloads nothing."""

import os
from pathlib import Path

from pmb_lsp.workspace import projects


def home_folder() -> Path:
    return Path(projects.home())


def cache_folder() -> Path:
    if override := os.environ.get("PMB_LSP_CACHE"):
        return Path(override).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("pmb-lsp", appauthor=False)


def child_environment() -> dict[str, str]:
    """This environment for a child in another folder, where a relative home would mean something else."""
    folders = {"PMB_LSP_HOME": str(home_folder()), "PMB_LSP_CACHE": str(cache_folder())}
    return {**os.environ, **folders, "PYTHONIOENCODING": "utf-8:replace"}  # as its parent reads it
