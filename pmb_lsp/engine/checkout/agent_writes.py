"""Keeps track of the files that agents write, so that importing one makes no person's words of it."""

from collections.abc import Iterable
from pathlib import Path

from pmb_lsp.agents.events import Event
from pmb_lsp.code.files import stamp_of
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.checkout import Checkout, find_git_checkout, git

_HOOK_DELAY_SECONDS = 3  # from a command's end to the start of its hook


def note_event(engine: Engine, event: Event, turn: Turn) -> None:
    """Call it in a commit. A command of unknown length may have run since its turn began."""
    writes, at = engine.records.agent_writes, event["at"]
    if event["kind"] == "edit":
        for path in (each for each in event.get("paths", []) if "\0" not in event["cwd"] + each):
            writes.note_edit(Path(event["cwd"], path), turn.actor, at)
    elif event["kind"] == "command":
        latest_start = at - event["seconds"] if "seconds" in event else turn.started_at
        start = min(latest_start, max(turn.started_at, latest_start - _HOOK_DELAY_SECONDS))
        writes.note_command(turn.actor, start, at)


def note_changes(engine: Engine, checkout: Checkout, paths: Iterable[str]) -> None:
    """Notes those that commands wrote as edits, before a later save hides when they changed."""
    writes = engine.records.agent_writes
    moments = {path: stamp.changed_at for path in paths if (stamp := stamp_of(checkout, path))}
    with engine.locked():
        written = [(path, actor, at) for path, at in moments.items() if (actor := writes.running_at(at))]

    def write() -> None:
        for path, actor, at in written:
            writes.note_edit(checkout.root / path, actor, at)

    if written:
        engine.commit(None, write, durable=False)


def last_writer(engine: Engine, file: Path) -> str | None:
    """The agent that made the file's latest change, if one did."""
    if not file.exists():
        return None
    status, writes = file.stat(), engine.records.agent_writes
    with engine.locked():
        return (
            writes.editor_since(file, status.st_mtime)
            or writes.running_at(status.st_mtime)
            or writes.running_at(status.st_ctime)  # a file that is moved into place keeps its mtime
        )


def editing_agent(engine: Engine, file: Path, imported_at: float = 0) -> str | None:
    """The agent that has written in the file since it was last committed or imported."""
    checkout = find_git_checkout(file.parent)
    log = checkout and git(checkout, "log", "-1", "--no-show-signature", "--format=%ct", "--", str(file))
    committed_at = int(log) + 1 if log else 0  # git rounds down to a second
    with engine.locked():
        editor = engine.records.agent_writes.editor_since(file, max(committed_at, imported_at))
    return editor or last_writer(engine, file)
