"""The two servers on stdio. Each owes its client a clean stream, and must not outlive it."""

import os
import sys
import threading
import time
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import click

from pmb_lsp.cli.common import command, connector_for, shell_author
from pmb_lsp.daemon.in_process import InProcessEngines
from pmb_lsp.domain.author import agent
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.processes import claim_stdin
from pmb_lsp.workspace.settings_shared import settings_for

_POLL_SECONDS = 0.5
_LAUNCHERS = ("uv", "uvx", "pipx", "pmb-lsp", "timeout")
_SHELLS = ("sh", "bash", "zsh", "dash", "cmd")


@command(with_json=False)
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients always pass it
def serve(workspace: Path) -> None:
    """Run the language server on stdio, for an editor.

    The editor's workspace folders are used; --workspace stands in when it names none.

    Example:
      pmb-lsp serve
    """
    streams = claim_stdio()
    exit_with(os.getppid())
    checkout = find_checkout(workspace)
    connector_for(checkout).wake()  # it starts while pygls is imported
    settings_for(checkout)  # for the secret patterns, which the log is redacted by
    from pmb_lsp.lsp.serve import serve as run_server

    connector_to = partial(connector_for, author=shell_author(), engines=InProcessEngines())
    run_server(streams, connector_to, workspace, exit_with)
    os._exit(0)  # a thread may be waiting for an engine or a download


def _numbers(_context: object, _option: object, text: str | None) -> list[int] | None:
    return None if text is None else [click.INT(number) for number in text.split(",") if number]


@command(with_json=False)
@click.option("--zed-worktrees", hidden=True, callback=_numbers)  # Zed's extension knows no folder
def mcp(workspace: Path, zed_worktrees: list[int] | None) -> None:
    """Run the MCP server on stdio, for an agent.

    Example:
      claude mcp add pmb -- pmb-lsp mcp
    """
    source, sink = claim_stdio()
    exit_with(os.getppid())
    from pmb_lsp.mcp.relay import Relay

    connector_to = partial(
        connector_for, author=agent(""), conversation=f"mcp-{os.urandom(8).hex()}", engines=InProcessEngines()
    )
    if zed_worktrees is None:
        checkout = find_checkout(workspace)
        settings_for(checkout)  # for the secret patterns, which the log is redacted by
        connect = partial(connector_to(checkout).connect, "mcp")
    else:
        from pmb_lsp.mcp.unbound import connect_when_known
        from pmb_lsp.workspace.zed_windows import checkout_of_window

        # Cached, so that a session never changes its repository.
        connect = partial(connect_when_known, cache(lambda: connector_to(checkout_of_window(zed_worktrees))))
    Relay(connect, sink).run(source)
    os._exit(0)


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Private copies of stdin and stdout. From now on, whatever prints, native code too, goes to stderr."""
    source, sink = claim_stdin(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return source, sink


def exit_with(pid: int) -> None:
    """Exit when a process does. End of input is not enough: another child may hold the pipe open."""
    threading.Thread(target=_watch, args=[pid], daemon=True).start()


def _watch(pid: int) -> None:
    import psutil

    try:
        watched = [psutil.Process(pid)]
    except psutil.NoSuchProcess:
        return  # an id from another machine or container
    try:
        # A launcher between us and the client would live on without it.
        while _only_launches(watched[-1].name(), watched[-1].cmdline()) and (parent := watched[-1].parent()):
            watched.append(parent)
        while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in watched):
            time.sleep(_POLL_SECONDS)
    except psutil.AccessDenied:
        return  # end of input still tells
    except psutil.NoSuchProcess:
        os._exit(0)
    os._exit(0)


def _only_launches(name: str, arguments: list[str]) -> bool:
    name = name.lower().removesuffix(".exe")
    if arguments[1:] == sys.orig_argv[1:]:  # a virtual environment's python.exe starts the real one
        return True
    return name in _LAUNCHERS or (name in _SHELLS and bool({"-c", "-lc", "/c"} & set(arguments)))
