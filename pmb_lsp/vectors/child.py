"""Shared by the child processes that fetch the model and use LanceDB."""

import os
import sys


def exit_with_parent() -> None:
    """Run this on a thread."""
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end closes
    os._exit(1)
