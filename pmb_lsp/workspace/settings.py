"""Typed settings, from TOML files in the home. A repository's own files can set nothing."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, cast

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import own_pattern, use_own_rules
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import decode, write_atomically
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, find_store

Value = bool | int | str | tuple[str, ...]


def _setting(default: Value, meaning: str, allowed: range | tuple[str, ...] | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "allowed": allowed})


@dataclass(frozen=True, slots=True)
class Settings:
    """A field's first underscore is its key's dot: `model_name` is `model.name`."""

    model_enabled: bool = _setting(True, "Search by meaning as well as by words; false downloads nothing")
    model_name: str = _setting(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "The embedding model: a name on the Hugging Face hub, or a folder's absolute path",
    )
    model_backend: str = _setting(
        "onnx", "What runs the model: onnx, or torch, which needs the torch extra", ("onnx", "torch")
    )
    recall_fusion: str = _setting(
        "scores",
        "How recall joins words, meaning and links: scores, or ranks for reciprocal rank fusion",
        ("scores", "ranks"),
    )
    recall_rerank: bool = _setting(
        False,
        "Reorder recall's best results with a cross-encoder: slower, English only, and a 90 MB download",
    )
    activity_archive_days: int = _setting(
        0, "Age at which unpinned activity is archived; 0 archives none", range(36_501)
    )
    prepare_max_lessons: int = _setting(3, "The most lessons that one `prepare` gives an agent", range(21))
    inject_max_tokens: int = _setting(
        600, "About the most tokens that a hook adds to a prompt; 0 adds none", range(2_001)
    )
    autowrite_enabled: bool = _setting(True, "Write a line about a turn of real work that left no memory")
    corrections_enabled: bool = _setting(True, "Keep a lasting correction that you give an agent as a lesson")
    vault_folder: str = _setting(
        "", "Keep an Obsidian vault current here: absolute, or from the root; {repository} is its name"
    )
    duplicates_merge: bool = _setting(True, "Merge plain restatements without asking")
    secrets_patterns: tuple[str, ...] = _setting(
        (), "Your own secrets, as regular expressions in RE2's syntax"
    )
    secrets_allow: tuple[str, ...] = _setting((), "Exact texts that look like secrets and are none")
    checks_test: tuple[str, ...] = _setting((), "Your own test commands: how each starts, or a glob")
    checks_build: tuple[str, ...] = _setting((), "Your own build commands")
    checks_lint: tuple[str, ...] = _setting((), "Your own lint commands")
    checks_deploy: tuple[str, ...] = _setting((), "Your own deploy commands")
    checks_reports: tuple[str, ...] = _setting((), "Globs for JUnit XML reports outside the usual places")
    turn_idle_seconds: int = _setting(
        1800, "Quiet time after which an agent's turn takes no more outcomes", range(1, 86_401)
    )
    engine_idle_seconds: int = _setting(
        600, "Time with no client and no job after which the engine exits", range(1, 604_801)
    )
    engine_requests_per_minute: int = _setting(
        300_000, "The most requests that the engine takes from one author in a minute", range(10, 10**9)
    )


SETTINGS: dict[str, Field[Any]] = {spec.name.replace("_", ".", 1): spec for spec in fields(Settings)}
# Few users need these, so they are listed apart.
ADVANCED = (
    "model.name",
    "model.backend",
    "recall.fusion",
    "recall.rerank",
    "checks.reports",
    "turn.idle_seconds",
    "engine.idle_seconds",
    "engine.requests_per_minute",
)


def load_settings(store: StoreFolder) -> Settings:
    """From here on, this process also redacts by the user's own patterns."""
    settings = _merged(store.user_settings, store.settings)
    use_own_rules(settings.secrets_patterns, settings.secrets_allow)
    return settings


def settings_for(checkout: Checkout) -> Settings:
    """For a command that must not create a store."""
    store = find_store(home_folder(), checkout)
    return load_settings(store) if store else _merged(home_folder() / "config.toml")


def _merged(*paths: Path) -> Settings:
    values = {key: value for path in paths for key, value in read_settings(path).items()}
    return Settings(**{SETTINGS[key].name: value for key, value in values.items()})


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return {key: _checked(key, value) for key, value in _flatten(tomllib.loads(_read_toml(path)))}
    except (ValueError, RecursionError, InvalidInputError) as error:
        raise InvalidInputError(f"{path}: {error}") from error


def write_setting(path: Path, key: str, value: Value | None) -> None:
    """Set one key, or remove it with None, keeping the file's comments."""
    import tomlkit

    try:
        document = tomlkit.parse(_read_toml(path))
    except tomlkit.exceptions.TOMLKitError as error:
        raise InvalidInputError(f"{path}: {error}") from error
    section, _, name = key.partition(".")
    table = document.get(section, {})
    if not isinstance(table, Mapping):
        raise InvalidInputError(f"{path}: {section} must be a table, written [{section}]")
    if value is not None:
        document.setdefault(section, tomlkit.table())[name] = (
            list(value) if isinstance(value, tuple) else value
        )
    elif name in table:
        del document[section][name]
    else:
        require_key(key)
    write_atomically(path, tomlkit.dumps(document))


def parse_value(key: str, text: str, *more: str) -> Value:
    """A value as typed on a command line. A list is one argument for each item, or is written as in TOML."""
    expected = type(require_key(key).default)
    if expected is tuple:
        return _checked(key, [text, *more] if more or not text.startswith("[") else _parse_list(key, text))
    if more:
        raise InvalidInputError(f"{key} takes one value; put quotes around one that has spaces")
    if expected is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    return _checked(key, int(text) if expected is int and text.isdecimal() else text)


def require_key(key: str) -> Field[Any]:
    if key in SETTINGS:
        return SETTINGS[key]
    close = difflib.get_close_matches(key, SETTINGS, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(SETTINGS)}"
    raise InvalidInputError(f"unknown setting {key!r}; {hint}")


def _parse_list(key: str, text: str) -> Any:
    try:
        return tomllib.loads(f"items = {text}")["items"]
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f'{key} must be a list such as ["one", "two"], not {text}') from error


def _checked(key: str, value: Any) -> Value:
    spec = require_key(key)
    if isinstance(spec.default, tuple):
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) and item.strip() for item in items):
            for pattern in items if key == "secrets.patterns" else ():
                own_pattern(pattern.strip())
            return tuple(item.strip() for item in items)
        raise InvalidInputError(f"{key} must be a list of texts, none of them empty, not {value!r}")
    allowed = spec.metadata["allowed"]
    if (
        type(value) is type(spec.default)
        and (value != "" or spec.default == "")
        and (allowed is None or value in allowed)
    ):
        return cast(Value, value)
    if isinstance(allowed, range):
        expected = f"a whole number from {allowed.start} to {allowed[-1]}"
    elif allowed:
        expected = " or ".join(allowed)
    else:
        expected = "true or false" if isinstance(spec.default, bool) else "text"
    raise InvalidInputError(f"{key} must be {expected}, not {value!r}")


def _read_toml(path: Path) -> str:
    text = decode(path.read_bytes()) if path.exists() else ""
    # Text pasted from a page may have no-break spaces, which look right and are not TOML.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
