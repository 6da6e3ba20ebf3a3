"""Typed settings, from TOML files in the home. `settings_shared` adds those of the repository's file.

A fault in a file costs only the setting that it is in, and is reported in `Settings.problems`.
"""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from pmb_lsp.domain.errors import DamagedError, InvalidInputError
from pmb_lsp.domain.redaction import own_pattern, use_own_rules
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings_decisions import Decision, accepted_entries, read_decisions
from pmb_lsp.workspace.settings_file import Entry, read_entries, write_entry

Value = bool | int | str | tuple[str, ...]

PATTERNS, REPORTS = "secrets.patterns", "checks.reports"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WHOLE_NUMBER = re.compile(r"\d{1,18}")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


def _setting(default: Value, meaning: str, allowed: range | tuple[str, ...] | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "allowed": allowed})


@dataclass(frozen=True, slots=True)
class Settings:
    """A field's first underscore is its key's dot: `model_name` is `model.name`."""

    model_enabled: bool = _setting(True, "Search by meaning as well as by words; false downloads nothing")
    model_name: str = _setting(
        "ibm-granite/granite-embedding-107m-multilingual",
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
    prepare_max_lessons: int = _setting(3, "The most lessons that one prompt's words bring", range(21))
    inject_max_tokens: int = _setting(
        1_200,
        "About the most tokens in a hook's reply, beside standing lessons; 0 silences all but refusals",
        range(2_001),
    )
    inject_standing_tokens: int = _setting(
        800, "About the most tokens of lessons at a conversation's start; 0 gives none", range(2_001)
    )
    autowrite_enabled: bool = _setting(True, "Write a line about a turn of real work that left no memory")
    corrections_enabled: bool = _setting(True, "Keep your lasting corrections, or have the agent word them")
    vault_folder: str = _setting(
        "", "Keep an Obsidian vault current here: absolute, or from the root; {repository} is its name"
    )
    duplicates_merge: bool = _setting(True, "Merge plain restatements without asking")
    secrets_patterns: tuple[str, ...] = _setting(
        (), "Your own secrets, as regular expressions in RE2's syntax; a project's add to yours"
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
        300_000,
        "The most requests that the engine takes from one author in a minute",
        range(2_000, 10**9),  # fewer would refuse an editor in which someone types
    )

    # These are no settings.
    problems: tuple[str, ...] = ()  # what is wrong in the files, one sentence each
    decisions: tuple[Decision, ...] = ()  # on the repository's shared settings
    own_keys: frozenset[str] = field(default=frozenset(), compare=False)  # which the user's files set


SETTINGS: dict[str, Field[Any]] = {
    spec.name.replace("_", ".", 1): spec for spec in fields(Settings) if spec.metadata
}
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


class Problem(NamedTuple):
    key: str  # as the file spells it; empty if the fault is in no one setting
    message: str


@dataclass(slots=True)
class SavedSettings:
    """What one file sets."""

    path: Path
    values: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    rejected_patterns: list[str] = field(default_factory=list)
    is_readable: bool = True

    @property
    def warnings(self) -> list[str]:
        return [f"{self.path}: {problem.message}" for problem in self.problems]


def load_settings(store: StoreFolder, current: Settings | None = None) -> Settings:
    """From here on, this process also redacts by the user's own patterns, and those that they accepted."""
    settings = saved_settings(store, current)
    use_own_rules(settings.secrets_patterns, settings.secrets_allow)
    return settings


def saved_settings(store: StoreFolder, current: Settings | None = None) -> Settings:
    """While a file cannot be read at all, what it set in the `current` settings stays in force."""
    files = [read_settings(store.user_settings), read_settings(store.settings)]
    settings = merged(files)
    if current and not all(file.is_readable for file in files):
        settings = replace(current, problems=settings.problems)
    try:
        decisions, problems = read_decisions(store.decisions), settings.problems
    except DamagedError as error:
        decisions, problems = current.decisions if current else (), (*settings.problems, str(error))
    patterns = tuple(dict.fromkeys([*settings.secrets_patterns, *accepted_entries(decisions, PATTERNS)]))
    return replace(settings, secrets_patterns=patterns, decisions=decisions, problems=problems)


def merged(files: Sequence[SavedSettings]) -> Settings:
    """A later file wins, except that it never takes away an earlier one's secret patterns."""
    values = {key: value for file in files for key, value in file.values.items()}
    own_keys = frozenset(values)
    values[PATTERNS] = tuple(dict.fromkeys(each for file in files for each in file.values.get(PATTERNS, ())))
    return Settings(
        **{SETTINGS[key].name: value for key, value in values.items()},
        problems=tuple(warning for file in files for warning in file.warnings),
        own_keys=own_keys,
    )


def read_settings(path: Path) -> SavedSettings:
    """Never raises. A switch that cannot be read is off, as each lets something be fetched or changed."""
    saved = SavedSettings(path)
    switches = [key for key, spec in SETTINGS.items() if isinstance(spec.default, bool)]
    try:
        entries = read_entries(path)
    except (OSError, InvalidInputError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        problem = Problem("", f"it cannot be read ({cause}), so none of it is applied, not even {PATTERNS}")
        return SavedSettings(path, dict.fromkeys(switches, False), [problem], is_readable=False)
    for entry in entries:
        if entry.key.lower().endswith(("pattern", "patterns")):
            _keep_patterns(saved, entry)
        elif (fault := _fault_in(entry)) is None:
            saved.values[entry.key] = _checked(entry.key, entry.value)
        elif entry.key in switches:
            saved.values[entry.key] = False
            saved.problems.append(Problem(entry.key, f"{fault}. It is taken as false"))
        else:
            message = f"{fault}. It is ignored" if entry.key in SETTINGS else fault
            saved.problems.append(Problem(entry.key, message))
    return saved


def _fault_in(entry: Entry) -> str | None:
    if entry.error:
        return f"{entry.key or 'it'} is not valid TOML ({entry.error})"
    try:
        _checked(entry.key, entry.value)
    except InvalidInputError as error:
        return str(error)
    return None


def _keep_patterns(saved: SavedSettings, entry: Entry) -> None:
    """A dropped pattern lets secrets through, so each sound one counts, even on a broken or misspelt line."""
    kept: list[str] = []
    if fault := _fault_in(entry if entry.error else replace(entry, value=[])):
        saved.problems.append(Problem(entry.key, fault))
    for item in entry.value if isinstance(entry.value, list) else [entry.value]:
        try:
            kept += cast(tuple[str, ...], _checked(PATTERNS, [item]))
        except InvalidInputError as error:
            saved.rejected_patterns.append(str(item))
            saved.problems.append(Problem(entry.key, f"{error}. That one redacts nothing"))
    saved.values[PATTERNS] = (*saved.values.get(PATTERNS, ()), *kept)


def write_setting(path: Path, key: str, value: Value | None, checkout: Checkout) -> None:
    """Set one key, or remove it with None. A misspelt key that the file has can be removed too."""
    if value is not None and (obstacle := obstacle_to(key, value, checkout)):
        raise InvalidInputError(obstacle)
    if not key or all(entry.key != key for entry in read_entries(path)):
        require_key(key)
        if value is None:
            return
    write_entry(path, key, list(value) if isinstance(value, tuple) else value)


def obstacle_to(key: str, value: Value, checkout: Checkout) -> str | None:
    """Why a valid value cannot work on this machine, if it cannot."""
    try:
        if key == "model.name" and not _HUB_NAME.fullmatch(name := str(value)):
            if not Path(name).is_absolute():
                return f"{key} must be a name on the hub, such as owner/model, or an absolute path: {name}"
            if not Path(name).is_dir():
                return f"{key} must be a model's folder, and there is no folder {name}"
        if key == "vault.folder" and value:
            folder = checkout.root / Path(str(value)).expanduser()
            nearest = next((each for each in (folder, *folder.parents) if each.exists()), folder)
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                return f"{key} must be a folder that you may write in, and {nearest} is not one"
        for glob in cast(tuple[str, ...], value) if key == REPORTS else ():
            if Path(glob).anchor or ".." in glob:
                return f"{key} must be globs inside the project, from its root, and {glob} is not"
    except (OSError, RuntimeError) as error:  # the latter for ~ with an unknown user's name
        return f"{key} cannot be used: {error}"
    return None


def obstacles_in(saved: SavedSettings, checkout: Checkout) -> Iterator[Problem]:
    """For values that were typed into the file, or whose folders have changed since."""
    for key, value in saved.values.items():
        if obstacle := obstacle_to(key, value, checkout):
            yield Problem(key, obstacle)


def obstacle_warnings(files: Iterable[SavedSettings], checkout: Checkout) -> list[str]:
    return [f"{file.path}: {each.message}" for file in files for each in obstacles_in(file, checkout)]


def parse_value(key: str, text: str, *more: str) -> Value:
    """A value as typed on a command line. A list is one argument for each item, or is written as in TOML."""
    expected = type(require_key(key).default)
    if expected is tuple:
        return _checked(key, [text, *more] if more or not text.startswith("[") else _parse_list(key, text))
    if more:
        raise InvalidInputError(f"{key} takes one value; put quotes around one that has spaces")
    if expected is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    return _checked(key, text)


def parse_lines(key: str, text: str) -> Value:
    """A list as typed into a form, with one item on each line."""
    return _checked(key, [line for line in text.splitlines() if line.strip()])


def require_key(key: str) -> Field[Any]:
    if key in SETTINGS:
        return SETTINGS[key]
    close = difflib.get_close_matches(key, SETTINGS, n=1)
    hint = f"did you mean {close[0]}?" if close else "`pmb-lsp config` lists the settings"
    raise InvalidInputError(f"unknown setting {key!r}; {hint}")


def _parse_list(key: str, text: str) -> Any:
    try:
        return tomllib.loads(f"items = {text}")["items"]
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f'{key} must be a list such as ["one", "two"], not {text}') from error


def _checked(key: str, value: Any) -> Value:
    spec = require_key(key)
    if "\ufffd" in str(value):
        raise InvalidInputError(f"{key} has a letter that is not UTF-8 in {value!r}; save the file as UTF-8")
    if type(spec.default) is int and isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):
        value = int(value)
    if isinstance(spec.default, tuple):
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) and item.strip() for item in items):
            return tuple(_checked_pattern(item) if key == PATTERNS else item.strip() for item in items)
        raise InvalidInputError(f"{key} must be a list of texts, none of them empty, not {value!r}")
    if isinstance(value, str) and _CONTROL_CHARACTER.search(value):  # "C:\notes" has a line break in it
        raise InvalidInputError(
            f"{key} has a control character; put a text with backslashes in single quotes"
        )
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


def as_pattern(written: str) -> str:
    return written.strip().replace("\b", r"\b")  # in double quotes, TOML reads \b as a backspace


def _checked_pattern(written: str) -> str:
    pattern = as_pattern(written)
    try:
        own_pattern(pattern)
    except InvalidInputError as error:
        raise InvalidInputError(f"{PATTERNS}: {error}") from error
    return pattern
