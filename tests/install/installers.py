"""The variables under which an editor's test installs the real server."""

import sys
from pathlib import Path

import psutil

from tests.support.machine import REPOSITORY

PYTHON = str(Path(sys.executable).resolve())
# For a PATH that has uv and no Python. uv is shown one, in place of the one that it would download.
UV_ALONE = {
    "UV_PYTHON": PYTHON,
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_CACHE_DIR": str(REPOSITORY / ".cache/uv"),
}
# For a quick install that leaves out the dependencies: the server then borrows those of these tests.
BORROWED_DEPENDENCIES = {"PYTHONPATH": str(Path(psutil.__file__).parents[1])}
