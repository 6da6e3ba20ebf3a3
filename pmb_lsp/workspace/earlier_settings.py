"""Brings a project's settings over from its earlier store."""

from collections.abc import Iterator

from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import PATTERNS, obstacle_to, read_settings, write_setting


def bring_settings(
    earlier: StoreFolder, store: StoreFolder, checkout: Checkout, *, dry_run: bool
) -> Iterator[str]:
    """Those that are not set here, and all secret patterns. It yields what to tell the user."""
    if earlier.path.parent != store.path.resolve().parent:
        return  # another person's settings could let secrets through, or choose where files are written
    theirs, ours = read_settings(earlier.settings), read_settings(store.settings).values
    yield from theirs.warnings
    for key, value in theirs.values.items():
        if key == PATTERNS:
            value = tuple(dict.fromkeys([*ours.get(key, ()), *value]))
            if set(value) == set(ours.get(key, ())):
                continue
        elif key in ours:
            continue
        if obstacle := obstacle_to(key, value, checkout):
            yield f"Left out a setting: {obstacle}"
        elif dry_run:
            yield f"Would bring over the setting {key}."
        else:
            write_setting(store.settings, key, value, checkout)
            yield f"Brought over the setting {key}."
