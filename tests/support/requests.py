"""Requests for calling a use case directly, on the engine of an `InProcessMachine`."""

from functools import partial

from pmb_lsp.workspace.checkout import find_checkout


def request_in(project):
    """A function that makes a person's request in the project."""
    project.remember("This starts the engine")
    host = project.machine._engines[-1]._daemon.host
    return partial(host._request, -1, find_checkout(project.root), "person", None)
