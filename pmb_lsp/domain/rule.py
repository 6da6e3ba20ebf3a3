"""A lesson's checkable rule, as it is kept in the lesson's details."""

import re
import zlib
from collections.abc import Callable, Mapping
from typing import Literal, TypedDict, cast

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import headline, require_text

_MAX_LENGTH = 1_000

Form = Literal["pattern", "never_write", "never_edit", "never_run", "run", "also_change"]
# Each form has a key of its own name, and some have a second that is optional.
FORMS: dict[Form, str | None] = {
    "pattern": "language",
    "never_write": None,
    "never_edit": None,
    "never_run": "instead",
    "run": "before",
    "also_change": None,
}
ABOUT_LINES: tuple[Form, ...] = ("pattern", "never_write")
_WITHOUT_FILES: tuple[Form, ...] = ("never_edit", "never_run")  # the lesson's anchor does not limit these
_ANOTHER_FORM = r"""[\s{'"]*(never_write|never_edit|never_run|also_change)['"]?\s*:"""


class Rule(TypedDict, total=False):
    pattern: str  # for ast-grep
    language: str | None  # None for every language in which the pattern parses
    never_write: str  # a regular expression
    never_edit: str  # a glob
    never_run: str  # the start of a command, as are the next three
    instead: str
    run: str
    before: str
    also_change: str  # a glob


def read_rule(written: object) -> Rule:
    """A pattern alone, or an object with the keys of one form."""
    fields = written if isinstance(written, Mapping) else {"pattern": written}
    given = {key: value for key, value in fields.items() if value not in (None, "")}
    forms = [form for form in FORMS if form in given] or [form for form in FORMS if form in fields]
    if len(forms) != 1:
        found = f"has both {' and '.join(forms[:2])}" if forms else "has none"
        raise InvalidInputError(f"a rule needs exactly one of {', '.join(FORMS)}, and this {found}")
    form, second = forms[0], FORMS[forms[0]]
    if unknown := [key for key in given if key not in (form, second)]:
        allowed = f"{form} and {second}" if second else form
        raise InvalidInputError(f"this rule has only {allowed}, not {headline(repr(unknown[0]), 40)}")
    if form == "pattern" and (meant := re.match(_ANOTHER_FORM, str(fields[form]))):
        raise InvalidInputError(
            f"the rule is text, which is read as code; give {meant[1]} as a key of a mapping"
        )
    keys = [form, second] if second in given else [form]
    rule = {key: _read_value(str(key), fields[key]) for key in keys}
    return cast(Rule, {"pattern": "", "language": None} | rule if form == "pattern" else rule)


def form_of(rule: Rule) -> Form:
    return next(form for form in FORMS if form in rule)


def has_files(rule: Rule) -> bool:
    """It concerns the files of its lesson's anchor, or without one all files."""
    return form_of(rule) not in _WITHOUT_FILES


def can_be_seen_kept(rule: Rule) -> bool:
    """Nothing shows that an agent refrained from a command or an edit."""
    return "never_edit" not in rule and ("never_run" not in rule or "instead" in rule)


def digest_of(rule: Rule, anchor: str = "") -> str:
    """Tells a lesson's rule from its earlier ones."""
    return f"{zlib.crc32((ascii(sorted(rule.items())) + anchor).encode()):08x}"


def in_backticks(text: str) -> str:
    return f"`{text}`"


def rule_text(rule: Rule) -> str:
    """For people and agents to read. A pattern stands alone."""
    return rule["pattern"] if "pattern" in rule else rule_in_words(rule)


def rule_in_words(rule: Rule, code: Callable[[str], str] = in_backticks) -> str:
    """`code` marks the parts that somebody typed."""
    match form_of(rule):
        case "pattern":
            language = f" in {rule['language']}" if rule.get("language") else ""
            return f"never write code that matches {code(rule['pattern'])}{language}"
        case "never_write":
            return f"never write a line that matches {code(rule['never_write'])}"
        case "never_edit":
            return f"never edit {code(rule['never_edit'])}"
        case "never_run":
            instead = f"; run {code(rule['instead'])} instead" if "instead" in rule else ""
            return f"never run {code(rule['never_run'])}{instead}"
        case "run":
            before = code(rule["before"]) if "before" in rule else "the turn ends"
            return f"after an edit, run {code(rule['run'])} before {before}"
        case "also_change":
            return f"also change {code(rule['also_change'])}"


def named_rule(rule: Rule) -> str:
    """As part of a sentence."""
    return f"the rule {rule['pattern']}" if "pattern" in rule else f"the rule “{rule_text(rule)}”"


def placed_rule(rule: Rule, anchor: object) -> str:
    """Likewise, with the files that it concerns."""
    return f"{named_rule(rule)} on {anchor or 'the whole project'}" if has_files(rule) else named_rule(rule)


def what_enforcing_does(rule: Rule) -> str:
    if "also_change" in rule or ("run" in rule and "before" not in rule):
        return "an agent's turn that breaks it is sent back once"
    return "an agent's call that would break it is refused"


def _read_value(key: str, value: object) -> str:
    text = require_text(value, f"the rule's {key}", 40 if key == "language" else _MAX_LENGTH)
    if key == "never_write":  # a space at either end is part of the expression
        return str(value)
    if key in ("never_edit", "also_change") and text.endswith("/"):  # a folder stands for its files
        return f"{text}**"
    return text.lower() if key == "language" else text
