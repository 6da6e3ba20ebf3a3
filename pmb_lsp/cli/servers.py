"""The two servers on stdio."""

import os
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
    from pmb_lsp.lsp.serve import serve as run_server

    run_server(streams, connector_for, workspace, exit_with)
    os._exit(0)  # a thread may be waiting for an engine or a download


@click.command()
@workspace_option
def mcp(workspace: Path) -> None:
    """Run the MCP server on stdio, for an agent.

    \b
    Example:
      claude mcp add pmb -- pmb-lsp mcp
    """
    source, sink = claim_stdio()
    exit_with(os.getppid())
    from pmb_lsp.mcp.relay import Relay

    connector = connector_for(find_checkout(workspace), agent(""), conversation=f"mcp-{os.urandom(8).hex()}")
    Relay(lambda: connector.connect("mcp"), sink).run(source)
    os._exit(0)
