"""Notes for `doctor` that a hook got a payload of an unknown shape. Hooks run this, so paths are strings."""

import os

from pmb_lsp.workspace import projects


def note_of(agent: str) -> str:
    """It is not kept with a project, since such a payload may not say which it belongs to."""
    return os.path.join(projects.home(), "unknown-payloads", agent)


def note_unknown_payload(agent: str, fault: str) -> None:
    note = note_of(agent)
    for folder in (projects.home(), os.path.dirname(note)):
        os.makedirs(folder, 0o700, exist_ok=True)
    with open(note, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(fault)
