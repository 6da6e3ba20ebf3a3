"""The flags of `remember` and `edit` that give a lesson a rule."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from pmb_lsp.domain.rule import FORMS, Form, Rule, named_rule

_Command = Callable[..., None]
# By the key of the rule that each gives.
_OPTIONS = {
    "pattern": ("PATTERN", "An ast-grep pattern that must not appear in its code, or '' for no rule."),
    "language": ("NAME", "With --rule: its language, if the anchor does not tell."),
    "never_write": ("REGEX", "No line added to its files may match this."),
    "never_edit": ("GLOB", "Agents may not edit these files themselves."),
    "never_run": ("START", "Agents may not run a command that starts so."),
    "instead": ("START", "With --never-run: the command to run in its place."),
    "run": ("START", "Once its files are edited, this must succeed before the turn ends."),
    "before": ("START", "With --run: it is due before this command, not at the turn's end."),
    "also_change": ("GLOB", "When its files change, one of these must change too."),
}


def rule_options(command: _Command) -> _Command:
    """The command gets `enforce`, and a parameter for each key of a rule."""
    help_text = "Refuse an agent's call that would break its rule, or stop. For a person only."
    command = click.option("--enforce/--no-enforce", default=None, help=help_text)(command)
    for key, (metavar, text) in reversed(_OPTIONS.items()):
        command = click.option(_flag(key), key, metavar=metavar, help=text)(command)
    return command


def rule_from_flags(options: Mapping[str, str | None], present: Callable[[], Rule] | None = None) -> Any:
    """The `rule` for the engine: None without any flag. A form's second flag alone amends `present`."""
    given = {key: value for key, value in options.items() if value is not None}
    flag_by_form = {form: _flag(key) for key in _OPTIONS if key in given for form in [_form_with(key)]}
    if not given:
        return None
    if len(flag_by_form) > 1:
        first, second, *_ = (_flag(form) if form in given else flag for form, flag in flag_by_form.items())
        raise click.UsageError(f"{first} and {second} belong to different rules, and a lesson has only one")
    [(form, flag)] = flag_by_form.items()
    if given.keys() == {"pattern"}:
        return given["pattern"]  # as a string, it keeps the language that the rule has
    if given.get(form):
        return given
    if form in given:
        raise click.UsageError(f"{_flag(form)} is empty. To remove a rule, give only --rule ''")
    rule = present() if present else {}
    if form not in rule:
        has = f", and this lesson has {named_rule(rule) if rule else 'no rule'}" if present else ""
        raise click.UsageError(f"{flag} needs {_flag(form)}{has}")
    return {**rule, **given}


def _form_with(key: str) -> Form:
    return next(form for form, second in FORMS.items() if key in (form, second))


def _flag(key: str) -> str:
    return "--rule" if key == "pattern" else f"--{key.replace('_', '-')}"
