"""The offer to bring over a memory that may be this project's. Hooks run this, so paths are plain strings.

It waits in the store as one file for each place that can show it, and is shown by whoever removes that file.
"""

from __future__ import annotations

import os

from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict

    Audience = Literal["terminal", "editor", "hook"]

    class Offer(TypedDict):
        store: str
        message: str


OFFERS = "offers"
AUDIENCES: tuple[Audience, ...] = ("terminal", "editor", "hook")


def take_offer(store: str, audience: Audience) -> Offer | None:
    path = os.path.join(store, OFFERS, audience)
    try:
        with open(path, "rb") as file:
            offer: Offer = json.loads(file.read())
        os.remove(path)
    except (OSError, ValueError):  # there is none, or another process is showing it
        return None
    return offer


def withdraw_offer(store: str) -> None:
    for audience in AUDIENCES:
        take_offer(store, audience)
