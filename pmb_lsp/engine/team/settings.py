"""The shared settings as a row of review, and a person's decision on them."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from pmb_lsp.contract.views import Action, Changed, ListedMemory, MemoryDetail, MemoryView, ReviewEntry
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.settings import PATTERNS
from pmb_lsp.workspace.settings_decisions import Version, change_decisions, with_decision
from pmb_lsp.workspace.settings_shared import ID_PREFIX, SharedSettings, id_of
from pmb_lsp.workspace.settings_shared_file import FILE, SHAREABLE, SharedFile, read_shared_file


class SettingsWatch:
    """Follows a checkout's file, for one `stat` a look."""

    def __init__(self, root: Path) -> None:
        self._root, self._path = root, str(root / FILE)
        self._stamp: tuple[int, ...] | None = None
        self._file = SharedFile({})

    def look(self, engine: Engine) -> SharedSettings:
        try:
            status = os.lstat(self._path)
        except OSError:  # it is absent, or reading it will name the fault
            stamp = None
        else:
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if stamp != self._stamp:
            self._stamp, self._file = stamp, read_shared_file(self._root)
            engine.changes.announce()  # review is drawn again
        return SharedSettings(self._file, engine.settings.decisions)


def is_settings_id(row_id: object) -> bool:
    return isinstance(row_id, str) and row_id.strip().lower().startswith(ID_PREFIX)


def waiting_settings(request: Request) -> list[ReviewEntry]:
    shared = _shared_settings(request)
    if shared.state != "waiting":
        return []
    reasons = _reasons(request, shared)
    return [{**_listed(request, shared), "reasons": reasons, "actions": _actions(shared, reasons)}]


def show(request: Request, memory_id: str, patient: bool = True) -> MemoryDetail:
    shared = _as_shown(request, memory_id)
    reasons, listed = _reasons(request, shared), _listed(request, shared)
    return {
        **listed,
        "actions": _actions(shared, reasons),
        "evidence": reasons,
        "shared": True,
        "subfacts": [],
    }


def accept(
    request: Request, memory_id: str, proposal: str | None = None, enforce: bool | None = None
) -> Changed:
    request.require_person("accept the project's settings")
    if enforce:
        raise InvalidInputError("only a lesson's rule can be enforced, and these are the project's settings")
    shared = _as_shown(request, memory_id)
    done = f"Accepted the settings in {FILE}."
    if set(_entries(shared.file.version, PATTERNS)) - set(request.engine.settings.secrets_patterns):
        done += " `pmb-lsp redact` finds stored secrets that match the new patterns."
    return _decide(request, shared, True, done)


def decline(request: Request, memory_id: str, revision: int | None = None) -> Changed:
    request.require_person("decline the project's settings")
    shared = _as_shown(request, memory_id)
    if shared.state == "accepted":
        raise InvalidInputError(f"they are accepted already; `pmb-lsp undo {shared.id}` takes that back")
    meanwhile = "What you accepted last still applies" if shared.last_accepted else "They do not apply"
    done = f"Declined the settings in {FILE}. {meanwhile}, and you are asked again when they change."
    return _decide(request, shared, False, done)


def undo(
    request: Request, memory_id: str | None, revision: int | None = None, change: str | None = None
) -> Changed:
    """The file may have changed since, so the version is looked for among the decisions."""
    request.require_person("take back a decision on the project's settings")
    wanted = (memory_id or "").strip().lower()
    decisions = _shared_settings(request).decisions
    if (decision := next((each for each in decisions if id_of(each.version) == wanted), None)) is None:
        raise InvalidInputError(f"you have neither accepted nor declined {wanted}")
    _record(request, decision.version, None)
    verb, command = ("accepted", "pmb.accept") if decision.is_accepted else ("declined", "pmb.confirm")
    is_here = _shared_settings(request).id == wanted
    done = f"Those settings are no longer {verb}." + (" They wait in review." if is_here else "")
    redo = _action("Undo", command, wanted) if is_here else None
    return {**_view(request, decision.version), "done": done, "undo": redo, "also": None}


def _shared_settings(request: Request) -> SharedSettings:
    request.engine.reload_settings()  # `config set --shared` decides without the engine
    return SharedSettings.of(request.checkout.root, request.engine.settings)


def _as_shown(request: Request, row_id: str) -> SharedSettings:
    shared = _shared_settings(request)
    if not shared.file.version or shared.id != row_id.strip().lower():
        raise NotFoundError(f"{FILE} has changed since it was shown as {row_id}; look at review again")
    return shared


def _decide(request: Request, shared: SharedSettings, accepted: bool, done: str) -> Changed:
    version, is_news = shared.file.version or {}, shared.state != ("accepted" if accepted else "declined")
    if is_news:
        _record(request, version, accepted)
    undo_it = _action("Undo", "pmb.undo", shared.id) if is_news else None
    return {**_view(request, version), "done": done, "undo": undo_it, "also": None}


def _record(request: Request, version: Version, accepted: bool | None) -> None:
    engine = request.engine
    change_decisions(engine.store.decisions, lambda decisions: with_decision(decisions, version, accepted))
    engine.reload_settings()


def _reasons(request: Request, shared: SharedSettings) -> list[str]:
    if shared.state != "waiting":
        status = f"you have {shared.state} them"
    elif shared.last_accepted:
        status = "they differ from those that you accepted last, which apply until you accept these"
    else:
        status = "anyone who commits can write them, so they apply only once you accept them"
    refusals = (f"ignored: {printable(problem)}" for problem in shared.file.problems)
    return [f"settings: {status}", *_differences(request, shared), *refusals]


def _actions(shared: SharedSettings, reasons: list[str]) -> list[Action]:
    if shared.state == "accepted":
        return [_action("Take back your acceptance", "pmb.undo", shared.id)]
    # An editor's list cuts a row short, so the confirmation repeats the differences in full.
    question = "\n".join([f"Accept the settings in {FILE}?", *reasons[1:]])
    accept_it: Action = {**_action("Accept the settings", "pmb.accept", shared.id), "confirm": question}
    if shared.state == "declined":
        return [accept_it]
    return [accept_it, _action("Decline them", "pmb.confirm", shared.id)]


def _differences(request: Request, shared: SharedSettings) -> Iterator[str]:
    """One line for each entry that differs from the version that was accepted last."""
    for key in SHAREABLE if shared.state != "accepted" else ():
        old, new = _entries(shared.last_accepted, key), _entries(shared.file.version, key)
        is_overridden = key != PATTERNS and key in request.engine.settings.own_keys
        added = f"adds to {key}" + (", where your own setting wins" if is_overridden else "")
        removed = f"removes from {key}" + (", but it goes on redacting for you" if key == PATTERNS else "")
        yield from (f"{added}: `{each}`" for each in new if each not in old)
        yield from (f"{removed}: `{each}`" for each in old if each not in new)


def _entries(version: Version | None, key: str) -> tuple[str, ...]:
    return (version or {}).get(key, ())


def _action(label: str, command: str, row_id: str) -> Action:
    return Action(label=label, command=command, argument={"id": row_id})


def _listed(request: Request, shared: SharedSettings) -> ListedMemory:
    return {
        **_view(request, shared.file.version or {}),
        "inferred_triggers": {"commands": [], "files": []},
        "rule_text": None,
        "enforced_earlier": None,
        "stale": None,
        "elsewhere": False,
        "enforced": False,
        "summary": None,
        "status": None,
        "trial": None,
    }


def _view(request: Request, version: Version) -> MemoryView:
    """In a memory's shape, so that every client can list it."""
    lines = (f"{key}: {', '.join(f'`{each}`' for each in entries)}" for key, entries in version.items())
    try:
        changed_at = (request.checkout.root / FILE).lstat().st_mtime
    except OSError:  # it has gone since
        changed_at = time.time()
    return {
        "id": id_of(version),
        "content": "\n".join([f"The project's settings in {FILE}:", *lines]),
        "kind": "settings",
        "author": "the repository",
        "corrected_by": None,
        "branch": None,
        "scope": "project",
        "state": "live",
        "anchor": None,
        "inferred": False,
        "pinned": False,
        "importance": 0.5,
        "session": None,
        "timestamp": changed_at,
        "parent_id": None,
        "details": {},
        "when": [],
        "commands": [],
        "always": False,
        "revision": 1,
    }
