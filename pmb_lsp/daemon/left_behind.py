"""Looks for memories that may be this project's, though that cannot be known. None is ever taken."""

import json
import logging
import shlex
from collections.abc import Iterator

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import printable
from pmb_lsp.store.foreign import snapshot
from pmb_lsp.store.outbound import count_memories
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import private_folder, write_atomically
from pmb_lsp.workspace.offers import AUDIENCES, OFFERS
from pmb_lsp.workspace.registry import Label, StoreFolder, stores_left_behind

log = logging.getLogger(__name__)


def memories_left_behind(store: StoreFolder, checkout: Checkout) -> Iterator[Label]:
    for label in stores_left_behind(store.home, checkout):
        try:
            with snapshot(StoreFolder(label.store).database) as other:
                is_empty = not count_memories([other])
        except PmbError as error:
            log.warning("a store that may be this project's cannot be offered: %s", error)
        else:
            if not is_empty or StoreFolder(label.store).settings.exists():
                yield label


def describe_offer(label: Label) -> str:
    return printable(
        f"A project that was at {label.repository} has a memory of its own. If this is that project, "
        f"or the two were one, bring it over with `pmb-lsp import {shlex.quote(str(label.store))}`."
    )


def prepare_offer(store: StoreFolder, checkout: Checkout) -> None:
    """Each other store is offered once, and of several that turn up together only the likeliest."""
    folder = store.path / OFFERS
    try:
        found = memories_left_behind(store, checkout)
        if new := [label for label in found if not (folder / label.store.name).exists()]:
            offer = json.dumps({"store": str(new[0].store), "message": describe_offer(new[0])})
            for audience in AUDIENCES:
                write_atomically(private_folder(folder) / audience, offer)
            for label in new:
                (folder / label.store.name).touch(mode=0o600)
    except OSError as error:  # a full disk, say, must not keep the client from reading
        log.warning("no offer of an earlier memory could be prepared: %s", error)
