"""Runs git so that it only reads, and starts nothing that a repository names."""

import io
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pmb_lsp.workspace.processes import find_program


def run_git(
    root: Path, arguments: Sequence[str], given: bytes = b"", index: str | None = None
) -> subprocess.CompletedProcess[bytes] | None:
    """None if git is not installed. `index` is a file to read in place of the checkout's own index."""
    if not (program := find_program("git")):
        return None
    # GIT_DIR and its kin, set inside git's hooks, would point at another repository. The user's own
    # configuration stays, since containers give `safe.directory` that way.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    # A repository's config must not be able to start a file monitor or a fetch.
    safely = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--literal-pathspecs"]
    return subprocess.run(
        [program, *safely, "-C", root, *arguments],
        input=given,
        capture_output=True,
        env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
    )


def blobs_in(batch: bytes, count: int) -> list[bytes | None]:
    """From the output of `cat-file --batch`. None for what is missing, or is no blob."""
    output, contents = io.BytesIO(batch), []
    for _ in range(count):
        found = re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", output.readline())
        content = output.read(int(found[2]) + 1)[:-1] if found else None
        contents.append(content if found and found[1] == b"blob" else None)
    return contents
