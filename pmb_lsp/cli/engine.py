"""Commands about the engine and its indexes."""

import time
from pathlib import Path

from pmb_lsp.cli.common import command, connector_for, engine_api, progress_bar, report, say, wait_for
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.views import Status
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.vectors.model import Model
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import load_settings

_POLL_SECONDS = 0.05


@command()
def status(workspace: Path) -> None:
    """Show the engine, the store and the state of search.

    Example:
      pmb-lsp status --json
    """
    _report(engine_api(workspace).admin.status())


@command()
def warmup(workspace: Path) -> None:
    """Get the model, and wait until the memories and the code are indexed.

    The first run downloads about 220 MB, once for all your repositories.

    Example:
      pmb-lsp warmup
    """
    api = engine_api(workspace)
    wait_for("Indexing the code", " files", lambda _: api.code.settle())
    _fetch_model(api)
    _report(_await_index(api))


@command()
def reindex(workspace: Path) -> None:
    """Rebuild the vector index from the store. Search answers meanwhile.

    Example:
      pmb-lsp reindex
    """
    api = engine_api(workspace)
    _fetch_model(api)
    api.admin.reindex()
    _report(_await_index(api))


@command()
def stop(workspace: Path) -> None:
    """Stop the engine. It starts again when it is next needed.

    Example:
      pmb-lsp stop
    """
    stopped = connector_for(find_checkout(workspace)).stop_engine()
    report({"stopped": stopped}, "Stopped." if stopped else "No engine was running.")


def _report(status: Status) -> None:
    engine = "inside this command" if status["in_process"] else f"process {status['pid']}"
    backlog = f" ({status['unindexed']:,} still to index)" if status["unindexed"] else ""
    report(status, f"Workspace  {status['workspace']}")
    say(f"Store      {status['store']}")
    say(f"Engine     {engine}, version {status['version']}")
    say(f"Memories   {status['memories']:,}")
    say(f"Search     {f'by words and meaning{backlog}' if status['semantic'] else 'by words'}")
    for notice in dict.fromkeys(filter(None, [status["search_notice"], *status["missing"]])):
        say(notice)


def _fetch_model(api: Api) -> None:
    """Here rather than in the engine, which may have been started without this shell's proxies."""
    if model := Model.chosen_in(load_settings(StoreFolder(Path(api.admin.status()["store"])))):
        try:
            with progress_bar("Downloading the model", "B") as show:
                model.fetch(show)
        except UnavailableError as error:
            means = "with the former default model" if model.or_stand_in() != model else "by words only"
            raise UnavailableError(f"{error}. Everything still works, searching {means}.") from error


def _await_index(api: Api) -> Status:
    api.admin.warm()
    most = 0
    with progress_bar("Indexing", " memories") as show:
        while True:
            status = api.admin.status()
            if status["model"] == "failed":
                raise UnavailableError(status["search_notice"])
            if status["model"] == "off" or (status["semantic"] and not status["unindexed"]):
                show(most, most)
                return status
            if status["model"] == "idle":  # a new engine has taken over
                api.admin.warm()
            most = max(most, status["unindexed"])
            show(most - status["unindexed"], most)
            time.sleep(_POLL_SECONDS)
