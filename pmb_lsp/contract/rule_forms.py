"""The forms of rule in plain words. Every editor and the dashboard build their questions from this."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from pmb_lsp.domain.rule import FORMS, Form


class RuleField(TypedDict):
    key: str  # in the rule
    label: str
    example: str
    optional: bool
    value: str  # in the present rule, or empty


class RuleChoice(TypedDict):
    """With what is typed for each field, it makes a rule. One with no fields removes the rule."""

    label: str
    example: str  # a lesson that it suits
    current: bool
    fields: list[RuleField]


class _Words(NamedTuple):
    label: str
    example: str


_CHOICES: dict[Form, _Words] = {
    "never_run": _Words("Never run a command", "Use uv, never pip"),
    "run": _Words("Run a command after editing", "Run make lint before you commit"),
    "never_edit": _Words("Never edit certain files", "Leave the generated code to its generator"),
    "also_change": _Words("Also change another file", "Note each change in the changelog"),
    "never_write": _Words("Never write certain text", "No TODO without a ticket"),
    "pattern": _Words("Never write a shape of code", "Never use float for money"),
}
_FIELDS = {
    "never_run": _Words("The start of the forbidden command", "pip install"),
    "instead": _Words("The command to run instead", "uv add"),
    "run": _Words("The start of the command to run", "make lint"),
    "before": _Words("The command that it must precede, if not the turn's end", "git commit"),
    "never_edit": _Words("The files, as a path or glob", "generated/**"),
    "also_change": _Words("The file that must change too, as a path or glob", "CHANGELOG.md"),
    "never_write": _Words("The text, as a regular expression", "TODO|FIXME"),
    "pattern": _Words("The code, as an ast-grep pattern", "float($X)"),
    "language": _Words("Its language, if the lesson's file does not tell", "python"),
}


def rule_choices(present: Mapping[str, str | None]) -> list[RuleChoice]:
    """The form of the present rule comes first, and its removal last."""
    choices = [_choice(form, present) for form in sorted(_CHOICES, key=lambda form: form not in present)]
    removal = RuleChoice(label="Remove the rule", example="", current=False, fields=[])
    return [*choices, removal] if present else choices


def _choice(form: Form, present: Mapping[str, str | None]) -> RuleChoice:
    fields = [
        RuleField(
            key=key,
            label=_FIELDS[key].label,
            example=_FIELDS[key].example,
            optional=key != form,
            value=present.get(key) or "",
        )
        for key in filter(None, (form, FORMS[form]))
    ]
    label, example = _CHOICES[form]
    return RuleChoice(label=label, example=example, current=form in present, fields=fields)
