"""Settings as the fields of a form. Like `config`, this writes the files, which the engine reloads."""

from pathlib import Path
from typing import Any

from pmb_lsp.contract.api import Api
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.text import count, well_formed
from pmb_lsp.workspace import settings
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import ADVANCED, PATTERNS, SETTINGS, SavedSettings, Value
from pmb_lsp.workspace.settings_shared import SharedSettings
from pmb_lsp.workspace.settings_shared_file import FILE

ARCHIVE_DAYS = "activity.archive_days"
_SCOPES = ("user", "project")  # the later wins


def form(api: Api, scope: str) -> dict[str, Any]:
    files, checkout = _read_files(api)
    shown = files[require_choice(scope, "scope", _SCOPES)]
    for file in files.values():
        file.problems += settings.obstacles_in(file, checkout)
    # Those that have no field here to stand beside.
    problems = [
        {"scope": name, "key": problem.key, "message": f"{file.path}: {problem.message}"}
        for name, file in files.items()
        for problem in file.problems
        if file is not shown or problem.key not in SETTINGS
    ]
    store = StoreFolder(files["project"].path.parent)
    shared = SharedSettings.of(checkout.root, settings.saved_settings(store))
    in_force = shared.in_force if scope == "project" else {}
    return {
        "scope": scope,
        "path": str(shown.path),
        "problems": problems,
        "fields": [_field(key, scope, files) | {"shared": in_force.get(key, ())} for key in SETTINGS],
        "shared": {"file": FILE, "id": shared.id, "state": shared.state, "problems": shared.file.problems},
    }


def parse(key: str, text: str | None) -> Value | None:
    """None removes the setting, as does an empty text unless it is a list."""
    if text is not None and isinstance(settings.require_key(key).default, tuple):
        return settings.parse_lines(key, well_formed(text))
    return settings.parse_value(key, well_formed(text).strip()) if text and text.strip() else None


def change(api: Api, scope: str, key: str, value: Value | None) -> str | None:
    """Returns its earlier text in this scope."""
    files, checkout = _read_files(api)
    file = files[require_choice(scope, "scope", _SCOPES)]
    settings.write_setting(file.path, key, value, checkout)
    api.admin.status()  # which reloads them
    return _as_text(file.values[key]) if key in file.values else None


def archived_by(api: Api, scope: str, days: Value | None) -> str | None:
    """What it would archive to set `activity.archive_days` so in this scope, in words."""
    saved = {name: file.values.get(ARCHIVE_DAYS) for name, file in _read_files(api)[0].items()}
    saved[scope] = days
    in_effect = saved["user"] if saved["project"] is None else saved["project"]
    due = api.insight.due_for_archive(days=in_effect) if isinstance(in_effect, int) else 0
    entries = count(due, "journal entry", "journal entries")
    if scope == "user" and days:
        return f"{entries} here, and the old ones of your other projects"
    return entries if due else None


def _read_files(api: Api) -> tuple[dict[str, SavedSettings], Checkout]:
    status = api.admin.status()
    store = StoreFolder(Path(status["store"]))
    paths = {"user": store.user_settings, "project": store.settings}
    files = {scope: settings.read_settings(path) for scope, path in paths.items()}
    return files, find_checkout(Path(status["workspace"]))


def _field(key: str, scope: str, files: dict[str, SavedSettings]) -> dict[str, Any]:
    """With its value in this scope, or what it inherits. The project's value overrides the user's."""
    spec, allowed = SETTINGS[key], SETTINGS[key].metadata["allowed"]
    origin = next((name for name in (scope, "user") if key in files[name].values), "default")
    value: Any = files[origin].values[key] if origin in files else spec.default
    choices = ("true", "false") if isinstance(spec.default, bool) else allowed
    override = files["project"].values.get(key) if scope == "user" and key != PATTERNS else None
    return {
        "key": key,
        "meaning": spec.metadata["meaning"],
        "text": _as_text((*value, *files[scope].rejected_patterns) if key == PATTERNS else value),
        "choices": choices if isinstance(choices, tuple) else (),
        "numbers": allowed if isinstance(allowed, range) else None,
        "is_list": isinstance(spec.default, tuple),
        "is_advanced": key in ADVANCED,
        "origin": origin,
        "overridden_by": None if override is None else _as_text(override),
        "problem": ". ".join(each.message for each in files[scope].problems if each.key == key),
    }


def _as_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "\n".join(value) if isinstance(value, tuple) else str(value)
