"""Settings that move with a memory: in an export, or from an earlier store."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import (
    PATTERNS,
    SETTINGS,
    Settings,
    merged,
    obstacle_to,
    read_settings,
    saved_settings,
    write_setting,
)
from pmb_lsp.workspace.settings_decisions import Version
from pmb_lsp.workspace.settings_shared_file import SHAREABLE, sound_entries


def settings_to_export(settings: Settings) -> Version:
    """The shared file's `checks.*` are not among them, since they travel in the repository."""
    return {key: entries for key in SHAREABLE if (entries := getattr(settings, SETTINGS[key].name))}


def take_exported_settings(
    exported: Mapping[str, Any], store: StoreFolder, checkout: Checkout, *, is_own: bool, dry_run: bool
) -> Iterator[str]:
    """Anyone can put a name to an export, so it may set no more than a shared file. Yields what to say."""
    sound: Version = {}
    for key, value in exported.items():
        entries, problems = sound_entries(key, value)
        sound |= {key: entries} if entries else {}
        yield from (f"Left out a setting: {problem}" for problem in problems)
    if is_own:
        yield from _bring(sound, store, checkout, dry_run)
        return
    for key, value in _news(sound, store).items():
        command = shlex.join(["pmb-lsp", "config", "set", "--project", "--", key, *value])
        yield f"Left out the setting {key}, since the export is not signed as yours. To take it: {command}"


def bring_settings(
    earlier: StoreFolder, store: StoreFolder, checkout: Checkout, *, dry_run: bool
) -> Iterator[str]:
    """Yields what to tell the user."""
    if earlier.path.parent != store.path.resolve().parent:
        return  # another person's settings could let secrets through, or choose where files are written
    theirs = read_settings(earlier.settings)
    yield from theirs.warnings
    values = theirs.values | {PATTERNS: saved_settings(earlier).secrets_patterns}
    yield from _bring(values, store, checkout, dry_run)


def _bring(values: Mapping[str, Any], store: StoreFolder, checkout: Checkout, dry_run: bool) -> Iterator[str]:
    for key, value in _news(values, store).items():
        if obstacle := obstacle_to(key, value, checkout):
            yield f"Left out a setting: {obstacle}"
        elif dry_run:
            yield f"Would bring over the setting {key}."
        else:
            write_setting(store.settings, key, value, checkout)
            yield f"Brought over the setting {key}."


def _news(values: Mapping[str, Any], store: StoreFolder) -> dict[str, Any]:
    """For the project's file: the settings that it lacks, and its secret patterns with the new ones."""
    project = read_settings(store.settings)
    news = {key: value for key, value in values.items() if key not in (*project.values, PATTERNS)}
    known = saved_settings(store).secrets_patterns
    if added := [each for each in values.get(PATTERNS, ()) if each not in known]:
        news[PATTERNS] = (*merged([project]).secrets_patterns, *added)
    return news
