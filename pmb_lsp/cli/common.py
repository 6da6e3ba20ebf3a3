"""What the commands share: their options, their way to the engine, and their output."""

import inspect
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from pmb_lsp.agents.shells import author_of_shell
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.sentences import on_branch
from pmb_lsp.contract.views import Changed, MemoryView, Progress
from pmb_lsp.daemon.in_process import InProcessEngines
from pmb_lsp.domain.author import PERSON, is_agent
from pmb_lsp.domain.text import headline, printable
from pmb_lsp.rpc.client import Client, until_complete
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, open_store
from pmb_lsp.workspace.settings_shared import settings_for

_Data = TypeVar("_Data")
_Step = TypeVar("_Step", bound=Progress)

_workspace_option = click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="A folder of the repository (default: this one).",
)
id_argument = click.argument("memory_id", metavar="ID")


def command(
    name: str | None = None, *, with_json: bool = True, **settings: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """`click.command`, with --workspace and --json after the command's own options."""

    def note_json(context: click.Context, _: object, wanted: bool) -> None:
        context.meta["json"] = wanted

    def declare(function: Callable[..., None]) -> click.Command:
        # Click would reflow the examples, unless their paragraph begins with a backspace.
        text = inspect.cleandoc(function.__doc__ or "").replace("\nExample", "\n\b\nExample")
        declared: click.Command = _workspace_option(click.command(name, help=text, **settings)(function))
        json_option = click.option(
            "--json", is_flag=True, expose_value=False, callback=note_json, help="Print JSON."
        )
        return json_option(declared) if with_json else declared

    return declare


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def store_of(checkout: Checkout) -> StoreFolder:
    return open_store(home_folder(), checkout)


def shell_author() -> str:
    return author_of_shell(os.environ)


def connector_for(
    checkout: Checkout,
    author: str = PERSON,
    conversation: str | None = None,
    engines: InProcessEngines | None = None,
) -> Connector:
    """A server that makes several connectors gives them the same `engines`."""
    return Connector(checkout, (engines or InProcessEngines()).connect, author, conversation)


def engine_api(workspace: Path) -> Api:
    connector = connector_for(find_checkout(workspace), shell_author())
    for problem in settings_for(connector.checkout).problems:
        warn(f"Warning: {problem}")
    if not is_agent(connector.author):  # which could not take the offer up
        click.get_current_context().call_on_close(lambda: _make_offer(connector))
    return Client(lambda: connector.connect("api")).api


def report(data: _Data, *lines: str) -> _Data:
    """A command's answer: the data with --json, and otherwise these lines and what it goes on to `say`."""
    if wants_json():
        click.echo(json.dumps(data, indent=2))
    say(*lines)
    return data


def say(*lines: str) -> None:
    for line in () if wants_json() else lines:
        click.echo(printable(line))


def warn(message: str) -> None:
    click.secho(printable(message), err=True, fg="yellow")


def one_line(text: str, indent: int = 2, heading: str | None = None) -> str:
    width = max(40, shutil.get_terminal_size((160, 24)).columns - indent)
    return " " * indent + headline(text, width, heading)


def credit(memory: MemoryView) -> str:
    return memory["author"] + (f", corrected by {memory['corrected_by']}" if memory["corrected_by"] else "")


def entry(memory: MemoryView, *remarks: object) -> list[str]:
    anchor = f"{memory['anchor']} (inferred)" if memory["inferred"] else memory["anchor"]
    traits = [memory["kind"], memory.get("standing"), credit(memory), anchor, memory["pinned"] and "pinned"]
    traits += [memory["scope"] == "user" and "user-wide", memory["state"] != "live" and memory["state"]]
    traits += [on_branch(memory["branch"])]
    return [
        f"{memory['id']}  {' · '.join(str(trait) for trait in [*traits, *remarks] if trait)}",
        one_line(memory["content"], heading=memory["details"].get("heading")),
    ]


def report_change(changed: Changed) -> None:
    report(changed, changed["done"], entry(changed)[0])
    if undo := changed["undo"]:
        say(f"To undo: pmb-lsp {undo['command'].removeprefix('pmb.')} {changed['id']}")


@contextmanager
def progress_bar(title: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr if that is a terminal, which appears only once there is something to wait for."""
    from tqdm import tqdm

    with tqdm(desc=title, unit=unit, unit_scale=unit == "B", delay=0.5, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            if done > bar.n:
                bar.update(done - bar.n)

        yield show


def wait_for(title: str, unit: str, step: Callable[[_Step | None], _Step]) -> _Step:
    with progress_bar(title, unit) as show:
        return until_complete(step, show)


def _make_offer(connector: Connector) -> None:
    if offer := connector.take_offer("terminal"):
        warn(offer["message"])
