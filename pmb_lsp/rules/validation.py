"""Gives a lesson a rule, once that is known to be one that can be broken."""

from contextlib import suppress

from pmb_lsp.code.anchors.globs import require_glob
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.domain.errors import InvalidInputError, MissingPackageError
from pmb_lsp.domain.features import why_unchecked
from pmb_lsp.domain.memory import Details, Draft
from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.domain.rule import Rule, form_of
from pmb_lsp.rules.expressions import require_expression
from pmb_lsp.rules.patterns import in_language_of, is_written_in, require_pattern
from pmb_lsp.rules.starts import require_starts


def with_rule(lesson: Draft, rule: Rule | None) -> Details:
    """The lesson's details with this rule. It is refused if this install cannot check it."""
    if rule and (reason := why_unchecked(rule)):
        raise MissingPackageError(reason)
    return with_existing_rule(lesson, rule)


def with_existing_rule(lesson: Draft, rule: Rule | None) -> Details:
    """For a rule that was made elsewhere, such as a teammate's. A pattern takes its anchor's language."""
    details = lesson.details.copy()
    details.pop("rule", None)
    details.pop("allowed", None)
    if rule is None:
        return details
    if not lesson.is_lesson:
        raise InvalidInputError(f"only a lesson can have a rule, not a {lesson.kind}")
    if "pattern" in rule:
        rule = in_language_of(rule, lesson.chosen_anchor.path if lesson.chosen_anchor else "")
    elif redact_value(rule) != rule:  # redacted, it would match something else
        raise InvalidInputError("the rule seems to hold a secret; describe its shape, as in AKIA[0-9A-Z]{16}")
    with suppress(MissingPackageError):  # it is kept whole, for the installs that can check it
        require_valid(rule)
    return lesson.details if lesson.details.get("rule") == rule else details | {"rule": rule}


def with_rule_moved(lesson: Draft) -> Details:
    """For a lesson with a new anchor. Left in its old language, a pattern would never match there."""
    rule = lesson.details.get("rule", {})
    language = language_of(lesson.anchor.path) if lesson.anchor else None
    if "pattern" not in rule or language is None or is_written_in(rule, language):
        return lesson.details
    return with_existing_rule(lesson, Rule(pattern=rule["pattern"], language=None))


def require_valid(rule: Rule) -> None:
    match form := form_of(rule):
        case "pattern":
            require_pattern(rule)
        case "never_write":
            require_expression(rule["never_write"])
        case "never_edit" | "also_change":
            require_glob(rule[form], form)
        case "never_run" | "run":
            require_starts(rule)
