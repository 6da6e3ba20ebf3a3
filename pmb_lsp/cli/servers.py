"""The two servers on stdio."""

import os
from functools import cache, partial
from pathlib import Path

import click

from pmb_lsp.cli.common import connector_for, workspace_option
from pmb_lsp.cli.stdio import claim_stdio, exit_with
from pmb_lsp.domain.author import agent
from pmb_lsp.workspace.checkout import find_checkout


@click.command()
@workspace_option
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients always pass it
def serve(workspace: Path) -> None:
    """Run the language server on stdio, for an editor.

    The editor's workspace folders are used; --workspace stands in when it names none.

    \b
    Example:
      pmb-lsp serve
    """
    streams = claim_stdio()
    exit_with(os.getppid())
    connector_for(find_checkout(workspace)).wake()  # it starts while pygls is imported
    from pmb_lsp.lsp.serve import serve as run_server

    run_server(streams, connector_for, workspace, exit_with)
    os._exit(0)  # a thread may be waiting for an engine or a download


def _numbers(_context: object, _option: object, text: str | None) -> list[int] | None:
    return None if text is None else [click.INT(number) for number in text.split(",") if number]


@click.command()
@workspace_option
@click.option("--zed-worktrees", hidden=True, callback=_numbers)  # Zed's extension knows no folder
def mcp(workspace: Path, zed_worktrees: list[int] | None) -> None:
    """Run the MCP server on stdio, for an agent.

    \b
    Example:
      claude mcp add pmb -- pmb-lsp mcp
    """
    source, sink = claim_stdio()
    exit_with(os.getppid())
    from pmb_lsp.mcp.relay import Relay

    connector_to = partial(connector_for, author=agent(""), conversation=f"mcp-{os.urandom(8).hex()}")
    if zed_worktrees is None:
        connect = partial(connector_to(find_checkout(workspace)).connect, "mcp")
    else:
        from pmb_lsp.mcp.unbound import connect_when_known
        from pmb_lsp.workspace.zed_windows import checkout_of_window

        # Cached, so that a session never changes its repository.
        connect = partial(connect_when_known, cache(lambda: connector_to(checkout_of_window(zed_worktrees))))
    Relay(connect, sink).run(source)
    os._exit(0)
