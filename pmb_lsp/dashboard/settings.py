"""Settings as the fields of a form. Like `config`, this writes the files, which the engine reloads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.text import well_formed
from pmb_lsp.rpc.api import Api
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import (
    ADVANCED,
    SETTINGS,
    Value,
    parse_value,
    read_settings,
    require_key,
    write_setting,
)

_SCOPES = ("user", "project")  # the later wins


@dataclass(frozen=True, slots=True)
class Field:
    key: str
    meaning: str
    text: str  # its value in this scope, or what it inherits
    choices: tuple[str, ...]
    numbers: range | None
    is_list: bool
    is_advanced: bool
    origin: str  # default, user or project
    overridden_by: str | None  # the project's value, when the user's is shown


def form(api: Api, scope: str) -> dict[str, Any]:
    files, problems = _files(api), []
    values: dict[str, dict[str, Any]] = {"default": {key: spec.default for key, spec in SETTINGS.items()}}
    for name, path in files.items():
        try:
            values[name] = read_settings(path)
        except (InvalidInputError, OSError) as error:
            values[name] = {}
            problems.append(str(error))
    path = files[require_choice(scope, "scope", _SCOPES)]
    fields = [_field(key, scope, values) for key in SETTINGS]
    return {"scope": scope, "path": str(path), "problems": problems, "fields": fields}


def change(api: Api, scope: str, key: str, text: str | None) -> str | None:
    """None removes it, as does an empty text unless it is a list. Returns its earlier text in this scope."""
    path, spec = _files(api)[require_choice(scope, "scope", _SCOPES)], require_key(key)
    before = read_settings(path).get(key)
    value: Value | None = None
    if text is not None and isinstance(spec.default, tuple):
        value = tuple(filter(None, map(str.strip, well_formed(text).splitlines())))
    elif text and text.strip():
        value = parse_value(key, well_formed(text).strip())
    write_setting(path, key, value)
    api.admin.status()  # which reloads them
    return None if before is None else _as_text(before)


def _files(api: Api) -> dict[str, Path]:
    store = StoreFolder(Path(api.admin.status()["store"]))
    return {"user": store.user_settings, "project": store.settings}


def _field(key: str, scope: str, values: dict[str, dict[str, Value]]) -> Field:
    spec, allowed = SETTINGS[key], SETTINGS[key].metadata["allowed"]
    origin = next(name for name in (scope, "user", "default") if key in values[name])
    choices = ("true", "false") if isinstance(spec.default, bool) else allowed
    override = values["project"].get(key) if scope == "user" else None
    return Field(
        key=key,
        meaning=spec.metadata["meaning"],
        text=_as_text(values[origin][key]),
        choices=choices if isinstance(choices, tuple) else (),
        numbers=allowed if isinstance(allowed, range) else None,
        is_list=isinstance(spec.default, tuple),
        is_advanced=key in ADVANCED,
        origin=origin,
        overridden_by=None if override is None else _as_text(override),
    )


def _as_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "\n".join(value) if isinstance(value, tuple) else str(value)
