"""Commands about the code's structure."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, report, say, wait_for
from pmb_lsp.contract.views import Calls


@command()
def graph(workspace: Path) -> None:
    """Print the call graph.

    It waits until every call is resolved, which takes minutes for a large Python project.

    Example:
      pmb-lsp graph | grep 'to_cents$'
    """
    code = engine_api(workspace).code
    answer: Calls = wait_for("Resolving calls", " files", lambda last: code.graph(rescan=not last))
    lines = [f"{call['from']} -> {call['to']}" for call in answer["calls"]]
    report({"calls": answer["calls"]}, *lines or ["No calls between this repository's functions."])


@command()
@click.argument("path")
def outline(path: str, workspace: Path) -> None:
    """Print a file's symbols, as anchors name them.

    PATH is from the repository's root. With --json there are imports and docs too.

    Example:
      pmb-lsp outline shop/money.py
    """
    found = report(engine_api(workspace).code.outline(path=path))
    for symbol in found["symbols"]:
        bases = f" ({', '.join(symbol['bases'])})" if symbol["bases"] else ""
        say(f"{symbol['line']:5}  {symbol['kind']:9} {path}::{symbol['name']}{bases}")
    for comment in found["tagged"]:
        say(f"{comment['line']:5}  {comment['tag']:9} {comment['text']}")
