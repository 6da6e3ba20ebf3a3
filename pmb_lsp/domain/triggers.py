"""The triggers that a lesson is given, as they are kept in its details: `when`, `commands` and `always`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, cast

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Draft
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import headline, is_blank, printable, require_text

ListKey = Literal["when", "commands"]

TRIGGER_KEYS = ("when", "commands", "always")
MAX_TRIGGERS: dict[ListKey, int] = {"when": 8, "commands": 16}
MAX_TRIGGER_LENGTH = 200

# The words of one simple command. The match ends at an operator, a substitution, a comment or an open quote.
_WORDS = re.compile(r"""(?:[^|&;()<>'"`\\#]|(?<=\S)#|\\.|'[^']*'|"(?:[^"`\\$]|\\.|\$(?!\())*")*""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_ASSIGNMENTS = re.compile(r"(?:\w+=\S*\s*)*")
_RESERVED_WORD = re.compile(r"[!{}]|if|then|elif|else|fi|case|esac|for|while|until|do|done|time")


class Triggers(TypedDict, total=False):
    """A key that is absent leaves that trigger alone. An empty list, or false, removes it."""

    when: list[str]
    commands: list[str]
    always: bool


class TriggerError(InvalidInputError):
    """It says which trigger is at fault, for the reader of a file to name its line."""

    def __init__(self, message: str, key: str, index: int | None = None) -> None:
        super().__init__(message)
        self.key, self.index = key, index


def read_triggers(fields: Mapping[str, Any]) -> Triggers:
    """The triggers among these fields. A lone text is a list of one, and a repeated entry is dropped."""
    triggers = Triggers()
    for key in MAX_TRIGGERS:
        if fields.get(key) is not None:
            triggers[key] = _read_list(key, fields[key])
    if (always := fields.get("always")) is not None:
        if not isinstance(always, bool):
            raise TriggerError("always must be true or false", "always")
        triggers["always"] = always
    return triggers


def read_yaml_triggers(fields: Mapping[str, Any]) -> Triggers:
    """From front matter, in which every value is text."""
    truths = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "": None}
    always = fields.get("always", "")
    return read_triggers({**fields, "always": truths.get(str(always).strip().lower(), always)})


def triggers_of(lesson: Draft) -> Triggers:
    """With every key."""
    details = lesson.details
    when, commands = details.get("when", []), details.get("commands", [])
    return Triggers(when=when, commands=commands, always=details.get("always", False))


def hashable(triggers: Triggers) -> dict[str, Any]:
    """With every key, and tuples for the lists."""
    lists: dict[str, Any] = {key: tuple(triggers.get(key, ())) for key in MAX_TRIGGERS}
    return lists | {"always": triggers.get("always", False)}


def own_triggers(lesson: Draft) -> Triggers:
    """Without those that an agent added as annotations."""
    triggers, annotated = triggers_of(lesson), lesson.details.get("annotated", {})
    for key in MAX_TRIGGERS:
        triggers[key] = absent_from(annotated.get(key, []), key, triggers[key])
    return triggers


def with_triggers(lesson: Draft, triggers: Triggers) -> Details:
    """The lesson's details with these triggers in place of all that it has of the same sort."""
    if not lesson.is_lesson and (given := [key for key, value in triggers.items() if value]):
        raise InvalidInputError(f"only a lesson can have `{given[0]}`, not a {lesson.kind}")
    annotated = {
        key: each for key, each in lesson.details.get("annotated", {}).items() if key not in triggers
    }
    return _without_empty({**lesson.details, **triggers, "annotated": annotated})


def with_own_triggers(lesson: Draft, triggers: Triggers) -> Details:
    """The same, but the annotations stay, as far as there is room for them."""
    annotated = lesson.details.get("annotated", {})
    kept = Triggers(when=annotated.get("when", []), commands=annotated.get("commands", []))
    return with_added(with_triggers(lesson, triggers), kept, as_annotation=True)


def with_added(details: Details, triggers: Triggers, *, as_annotation: bool = False) -> Details:
    """The details with as many of these triggers as fit. An annotation cannot add `always`."""
    added, annotated = details.copy(), details.get("annotated", {}).copy()
    for key, limit in MAX_TRIGGERS.items():
        present, given = details.get(key, []), triggers.get(key, [])
        new = absent_from(present, key, given)[: max(limit - len(present), 0)]
        added[key], marked = present + new, annotated.get(key, [])
        annotated[key] = marked + new if as_annotation else absent_from(given, key, marked)
    if triggers.get("always") and not as_annotation:
        added["always"] = True
    return _without_empty({**added, "annotated": {key: each for key, each in annotated.items() if each}})


def require_room(lesson: Draft, triggers: Triggers) -> None:
    for key, limit in MAX_TRIGGERS.items():
        present = lesson.details.get(key, [])
        if (total := len(present) + len(absent_from(present, key, triggers.get(key, [])))) > limit:
            raise InvalidInputError(
                f"{key} would have {total} entries with the {len(present)} that the lesson has already, "
                f"and the limit is {limit}"
            )


def absent_from(known: Iterable[str], key: ListKey, entries: Iterable[str]) -> list[str]:
    """The entries that are not known, each once. Case matters in a command, and not in a phrase."""
    folded = str.casefold if key == "when" else str
    seen, absent = {*map(folded, known)}, []
    for entry in entries:
        if folded(entry) not in seen:
            seen.add(folded(entry))
            absent.append(entry)
    return absent


def _without_empty(details: dict[str, Any]) -> Details:
    optional = (*TRIGGER_KEYS, "annotated")
    return cast(Details, {key: value for key, value in details.items() if value or key not in optional})


def _read_list(key: ListKey, written: object) -> list[str]:
    if isinstance(written, str):
        written = [] if is_blank(written) else [written]
    if not isinstance(written, list):
        raise TriggerError(f"{key} must be a list of texts, not {type(written).__name__}", key)
    if len(written) > (limit := MAX_TRIGGERS[key]):
        raise TriggerError(f"{key} has {len(written):,} entries, and the limit is {limit}", key)
    read, entries = _phrase if key == "when" else _command, []
    for index, entry in enumerate(written):
        try:
            entries.append(read(entry, f"{key}[{index}]"))
        except InvalidInputError as error:
            raise TriggerError(str(error), key, index) from error
    return absent_from((), key, entries)


def _text(written: object, name: str) -> str:
    """It is checked as it will be stored, so that an export of it can be read again."""
    return require_text(redact(require_text(written, name, MAX_TRIGGER_LENGTH)), name, MAX_TRIGGER_LENGTH)


def _phrase(written: object, name: str) -> str:
    return printable(" ".join(_text(written, name).split()))


def _command(written: object, name: str) -> str:
    command = _text(written, name)
    if problem := _problem_in(command):
        raise InvalidInputError(
            f"{name} must be the start of one command, such as `git commit`, "
            f"but “{headline(command, 60)}” {problem}"
        )
    return command


def _problem_in(command: str) -> str | None:
    if "\n" in command or printable(command) != command:
        return "has a line break or a control character"
    if rest := _WORDS.sub("", command, count=1):
        is_open = rest[0] == "\\" or (rest[0] in "'\"" and rest[0] not in rest[1:])
        if is_open:
            return "has a quote or an escape that is not closed"
        return f"has an operator, a redirection, a substitution or a comment at “{rest[:20]}”"
    bare = _QUOTED.sub(lambda quoted: "x" if quoted[0][1:-1].strip() else "", command)
    if ", " in bare:
        return "reads like several; give each as an entry of its own"
    program = _ASSIGNMENTS.sub("", bare, count=1).split()[:1]
    return "does not begin with a program" if not program or _RESERVED_WORD.fullmatch(program[0]) else None
