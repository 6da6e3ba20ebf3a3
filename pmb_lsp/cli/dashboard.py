"""The `dashboard` command."""

import threading
import webbrowser
from pathlib import Path

import click

from pmb_lsp.cli.common import command, connector_for, report, shell_author, warn
from pmb_lsp.domain.author import is_agent
from pmb_lsp.workspace.checkout import find_checkout


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1; 0 takes a free one (default: 8765, or a free one if that is taken).",
)
@click.option("--no-open", is_flag=True, help="Print the address, but open no browser.")
def dashboard(port: int | None, no_open: bool, workspace: Path) -> None:
    """Browse, review and correct the memory in a browser.

    It runs until you press Ctrl+C. The address holds a token that is new each time.

    Examples:
      pmb-lsp dashboard
      pmb-lsp dashboard --no-open --port 9000
    """
    from pmb_lsp.dashboard.server import Dashboard

    author = shell_author()
    server = Dashboard(connector_for(find_checkout(workspace), author), port)
    report({"url": server.url}, f"The dashboard is at {server.url}", "Ctrl+C stops it.")
    if is_agent(author):
        warn(f"This shell is an agent's, so changes made in the dashboard count as those of {author}.")
    if not no_open:  # a browser in the terminal would block until it is closed
        threading.Thread(target=webbrowser.open, args=[server.url_for_one_visit], daemon=True).start()
    server.run()
