"""Which versions of a repository's shared settings a person has accepted or declined.

They are in a file of the store's folder, since a hook must redact by them without the database.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.errors import DamagedError
from pmb_lsp.workspace.files import once_free, write_atomically

Version = dict[str, tuple[str, ...]]  # each key's entries


class Decision(NamedTuple):
    version: Version
    is_accepted: bool


def is_same(one: Version, other: Version) -> bool:
    """The order of keys and entries is no change."""
    return in_order(one) == in_order(other)


def in_order(version: Version) -> list[tuple[str, list[str]]]:
    return sorted((key, sorted(entries)) for key, entries in version.items() if entries)


def accepted_entries(decisions: Iterable[Decision], key: str) -> tuple[str, ...]:
    """Of every version that was accepted, the oldest first."""
    versions = (each.version for each in decisions if each.is_accepted)
    return tuple(dict.fromkeys(entry for version in versions for entry in version.get(key, ())))


def read_decisions(path: Path) -> tuple[Decision, ...]:
    """Oldest first, with one for each version."""
    try:
        return tuple(
            Decision({key: _texts(entries) for key, entries in each["settings"].items()}, each["accepted"])
            for each in json.loads(once_free(path.read_bytes))
        )
    except FileNotFoundError:
        return ()
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise DamagedError(
            f"{path} cannot be read ({cause}), so the shared settings that you accepted are not known. "
            "Remove it, and accept them again in review"
        ) from error


def change_decisions(path: Path, change: Callable[[Sequence[Decision]], Iterable[Decision]]) -> None:
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock"), mode=0o600):
        changed = change(read_decisions(path))
        records = [{"accepted": each.is_accepted, "settings": each.version} for each in changed]
        write_atomically(path, json.dumps(records, indent=2) + "\n")


def with_decision(decisions: Iterable[Decision], version: Version, accepted: bool | None) -> list[Decision]:
    """None takes the decision on that version back."""
    others = [each for each in decisions if not is_same(each.version, version)]
    return others if accepted is None else [*others, Decision(version, accepted)]


def _texts(entries: object) -> tuple[str, ...]:
    if not (isinstance(entries, list) and all(isinstance(each, str) for each in entries)):
        raise TypeError("expected a list of texts")
    return tuple(entries)
