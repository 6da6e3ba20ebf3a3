"""The triggers that a lesson is given, as they are kept in its details: `when`, `commands` and `always`."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Draft
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import headline, is_blank, printable, require_text

TRIGGER_KEYS = ("when", "commands", "always")
MAX_TRIGGERS = {"when": 8, "commands": 16}
MAX_TRIGGER_LENGTH = 200

# The words of one simple command. The match ends at an operator, a substitution, a comment or an open quote.
_WORDS = re.compile(
    r"""(?:[^|&;()<>'"`\\\n\#]|(?<=\S)\#|\\.|'[^'\n]*'|"(?:[^"`\\$\n]|\\.|\$(?!\())*")*""", re.VERBOSE
)
_ASSIGNMENTS = re.compile(r"""(?:\w+=(?:[^\s'"]|'[^']*'|"[^"]*")*\s*)*""")
_RESERVED_WORDS = "! { } if then elif else fi case esac for while until do done time"


class Triggers(TypedDict, total=False):
    """A key that is absent leaves that trigger alone. An empty list, or false, removes it."""

    when: list[str]
    commands: list[str]
    always: bool


def read_triggers(fields: Mapping[str, Any]) -> Triggers:
    """The triggers among these fields. A lone text is a list of one, and a repeated entry is dropped."""
    triggers = Triggers()
    if (phrases := fields.get("when")) is not None:
        entries = enumerate(_entries(phrases, "when"))
        triggers["when"] = _distinct("when", [_phrase(each, f"when[{index}]") for index, each in entries])
    if (commands := fields.get("commands")) is not None:
        entries = enumerate(_entries(commands, "commands"))
        starts = [_command(each, f"commands[{index}]") for index, each in entries]
        triggers["commands"] = _distinct("commands", starts)
    if (always := fields.get("always")) is not None:
        if not isinstance(always, bool):
            raise InvalidInputError("always must be true or false")
        triggers["always"] = always
    return triggers


def triggers_of(lesson: Draft) -> Triggers:
    """With every key, so that giving them to another lesson replaces all of its own."""
    details = lesson.details
    return Triggers(
        when=details.get("when", []),
        commands=details.get("commands", []),
        always=details.get("always", False),
    )


def with_triggers(lesson: Draft, triggers: Triggers) -> Details:
    """The lesson's details with these triggers in place of its own of the same sort."""
    if not lesson.is_lesson and (given := [key for key, value in triggers.items() if value]):
        raise InvalidInputError(f"only a lesson can have `{given[0]}`, not a {lesson.kind}")
    details: Any = {**lesson.details, **triggers}
    for key in TRIGGER_KEYS:
        if not details.get(key):
            details.pop(key, None)
    return Details(**details)


def _entries(written: object, key: str) -> list[object]:
    if isinstance(written, str):
        return [] if is_blank(written) else [written]
    if not isinstance(written, list):
        raise InvalidInputError(f"{key} must be a list of texts, not {type(written).__name__}")
    if len(written) > (limit := MAX_TRIGGERS[key]):
        raise InvalidInputError(f"{key} has {len(written):,} entries, and the limit is {limit}")
    return written


def _distinct(key: str, entries: list[str]) -> list[str]:
    """The first spelling of each. Case matters in a command, and not in a phrase."""
    firsts: dict[str, str] = {}
    for entry in entries:
        firsts.setdefault(entry.casefold() if key == "when" else entry, entry)
    return [*firsts.values()]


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
        return "has a quote or an escape that is not closed" if is_open else f"goes on with “{rest[:20]}”"
    program = _ASSIGNMENTS.sub("", command, count=1).split()[:1]
    if not program or not program[0].strip("'\"") or program[0] in _RESERVED_WORDS.split():
        return "does not begin with a program"
    return None
