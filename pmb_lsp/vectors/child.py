"""Shared by the child processes that fetch the model and use LanceDB."""

import os

from pmb_lsp.workspace.processes import claim_stdin


def exit_with_parent() -> None:
    """Run this on a thread."""
    with claim_stdin() as source:
        os.read(source.fileno(), 1)  # returns when the parent's end closes
    os._exit(1)
