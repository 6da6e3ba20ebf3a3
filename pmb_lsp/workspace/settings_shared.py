"""Which settings of a checkout's shared file apply, given what the person has accepted or declined.

Its `checks.*` are each checkout's own. A secret pattern that was accepted holds for the whole repository,
whatever becomes of the file, so `load_settings` has those already.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, find_store
from pmb_lsp.workspace.settings import (
    PATTERNS,
    REPORTS,
    SETTINGS,
    Settings,
    load_settings,
    merged,
    read_settings,
)
from pmb_lsp.workspace.settings_decisions import (
    Decision,
    Version,
    accepted_entries,
    change_decisions,
    in_order,
    is_same,
    with_decision,
)
from pmb_lsp.workspace.settings_shared_file import (
    FILE,
    SharedFile,
    read_shared_file,
    sound_entries,
    write_shared_entries,
)

ID_PREFIX = "settings-"

State = Literal["absent", "unreadable", "waiting", "accepted", "declined"]


@dataclass(frozen=True, slots=True)
class SharedSettings:
    file: SharedFile
    decisions: Sequence[Decision]

    @classmethod
    def of(cls, root: Path, settings: Settings) -> "SharedSettings":
        return cls(read_shared_file(root), settings.decisions)

    @property
    def state(self) -> State:
        if not (version := self.file.version):
            return "unreadable" if version is None else "absent"
        decision = next((each for each in self.decisions if is_same(each.version, version)), None)
        return "waiting" if decision is None else "accepted" if decision.is_accepted else "declined"

    @property
    def id(self) -> str:
        return id_of(self.file.version or {})

    @property
    def last_accepted(self) -> Version:
        return next((each.version for each in reversed(self.decisions) if each.is_accepted), {})

    @property
    def baseline(self) -> Version:
        """The file if it is accepted or absent. Otherwise the version that was accepted last."""
        return self.file.version or {} if self.state in ("accepted", "absent") else self.last_accepted

    @property
    def in_force(self) -> Version:
        version = self.baseline | {PATTERNS: accepted_entries(self.decisions, PATTERNS)}
        return {key: entries for key, entries in version.items() if entries}

    @property
    def warnings(self) -> list[str]:
        warnings = [f"{FILE}: {problem}" for problem in self.file.problems]
        if self.state == "waiting":
            warnings.append(f"{FILE} waits for you in `pmb-lsp review`, and applies once you accept it")
        if self.state in ("waiting", "unreadable") and self.last_accepted:
            warnings[-1] += ". Meanwhile, what you accepted last applies"
        return warnings

    @property
    def note(self) -> str | None:
        """Where the file stands, unless a warning says so or there is none."""
        notes = {
            "accepted": f"{FILE} is accepted",
            "declined": f"{FILE} is declined; `pmb-lsp undo {self.id}` puts it back in review",
        }
        return notes.get(self.state)

    def report_globs(self, settings: Settings) -> tuple[str, ...]:
        """The shared `checks.reports`, unless the person has set that key themselves."""
        return () if REPORTS in settings.own_keys else self.baseline.get(REPORTS, ())

    def under(self, settings: Settings) -> Settings:
        """Adds the shared `checks.*` to the person's settings, where they have not set that key."""
        checks: dict[str, Any] = {
            SETTINGS[key].name: entries
            for key, entries in self.baseline.items()
            if key.startswith("checks.") and key in SETTINGS and key not in settings.own_keys
        }
        return replace(settings, **checks)


def id_of(version: Version) -> str:
    """A digest of the contents, so that a person accepts exactly the version that they saw."""
    return ID_PREFIX + hashlib.blake2b(ascii(in_order(version)).encode(), digest_size=13).hexdigest()


def in_checkout(settings: Settings, root: Path) -> Settings:
    """With the checkout's shared `checks.*`."""
    return SharedSettings.of(root, settings).under(settings) if settings.decisions else settings


def settings_for(checkout: Checkout) -> Settings:
    """For a command that must not create a store."""
    if store := find_store(home_folder(), checkout):
        return in_checkout(load_settings(store), checkout.root)
    return merged([read_settings(home_folder() / "config.toml")])


def share_setting(
    store: StoreFolder, root: Path, key: str, entries: tuple[str, ...] | None, *, by_person: bool
) -> None:
    """A person's own change is accepted. What others changed in the file still waits."""
    if entries is not None and (problems := sound_entries(key, list(entries))[1]):
        raise InvalidInputError(f"{FILE}: {problems[0]}")

    def write(decisions: Sequence[Decision]) -> Sequence[Decision]:
        before = SharedSettings(read_shared_file(root), decisions)
        write_shared_entries(root, key, entries or None)
        if not by_person:
            return decisions
        version = {name: each for name, each in (before.baseline | {key: entries}).items() if each}
        if key == PATTERNS:  # the one way to drop a pattern is to forget the versions that had it
            kept = set(entries or ())
            decisions = [d for d in decisions if not d.is_accepted or kept >= set(d.version.get(key, ()))]
        return with_decision(decisions, version, True)

    change_decisions(store.decisions, write)
