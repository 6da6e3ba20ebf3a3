"""The `rule` of a shared file's or a vault page's front matter, as people type it."""

import re
from collections.abc import Mapping
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import FORMS, Rule, read_rule

_EXAMPLE = "`rule: {never_run: pip, instead: uv}`"
_MAX_QUOTED = 2_500  # no rule is longer, and the time to quote one grows faster than its length
_KEY = r"""['"]?[\w-]+['"]?[ \t]*:"""
_COMMENT = r"(?:[ \t]+#.*)?[ \t]*$"
# From `rule:` to the next field, unless a pattern follows it.
_MAPPING = r"(?im)^rule[ \t]*:(?=[ \t]*(?:\{|#|$)).*(?:\n(?:[ \t}#].*|$))*"
_VALUE = r"""('(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|[^\s'"].*?)"""
_IN_FLOW = rf"(?m)([{{,]\s*{_KEY})[ \t]*{_VALUE}(?=\s*+,\s*+{_KEY}\s|\s*+,?\s*+\}}{_COMMENT})"
_IN_BLOCK = rf"(?m)^(INDENT[\w-]+[ \t]*:)[ \t]+([^\s'\"#].*?){_COMMENT}"
# What YAML would not take as plain text. The start of a block of text is meant as YAML.
_NOT_PLAIN = r"(?![|>][+-]?$)(?:[*@!&%`{\[\]}|>,]|[-?] |.*:(?:\s|$))"
_A_LIST = r"\[[^\]]*, .*\]|\[[^\]]*[./][^\]]*\]"


class RuleFieldError(InvalidInputError):
    """It says which field is at fault, for the reader of a file to name its line."""

    def __init__(self, message: str, key: str = "rule") -> None:
        super().__init__(message)
        self.key = key.lower()


def with_rule_quoted(front_matter: str) -> str:
    """Globs and regular expressions are full of YAML's signs, and people do not quote them."""

    def quoted_mapping(mapping: re.Match[str]) -> str:
        if len(mapping[0]) > _MAX_QUOTED:
            return mapping[0]
        if re.match(r"[^:]*:\s*\{", mapping[0]):
            return re.sub(_IN_FLOW, _quoted_if_bare, mapping[0])
        indent = re.search(r"\n([ \t]*)[^\s#]|$", mapping[0])
        in_block = _IN_BLOCK.replace("INDENT", (indent and indent[1]) or " ")
        return re.sub(in_block, _quoted_if_needed, mapping[0])

    return re.sub(_MAPPING, quoted_mapping, front_matter)


def with_value_quoted(pair: re.Match[str]) -> str:
    return "{} '{}'".format(pair[1], pair[2].replace("'", "''"))


def advice_on(line: str) -> str:
    """To follow the message for a line that is not YAML."""
    if re.match(r"(?i)rule[ \t]*:[ \t]*[\w-]+:", line):
        return f". A rule goes in braces, as in {_EXAMPLE}, and a pattern with a colon in quotes"
    return ". Put text with backslashes in single quotes" if "\\" in line.partition('"')[2] else ""


def rule_in(fields: Mapping[str, Any]) -> str | Rule:
    """A pattern as it was written, which is empty if there is no rule, or else the mapping's rule."""
    written = fields.get("rule", "")
    if isinstance(written, list):
        raise RuleFieldError(f"a lesson has one rule and not a list, as in {_EXAMPLE}")
    rule = _read_mapping(written) if isinstance(written, dict) else written
    second_keys = [second for form, second in FORMS.items() if isinstance(rule, dict) and form in rule]
    for name in fields:
        key = _spelled(name)
        if key != "language" and (key in second_keys or (key in FORMS and ("_" in key or not rule))):
            meant = dict.fromkeys([*rule, key] if key in second_keys else [key])
            example = ", ".join(f"{each}: ..." for each in meant)
            raise RuleFieldError(f"`{name}` belongs inside the rule: write `rule: {{{example}}}`", name)
    return rule


def written_rule(rule: Rule) -> str | Rule:
    """As `rule_in` gives it."""
    return rule.get("pattern") or rule or ""


def _read_mapping(written: dict[str, Any]) -> Rule:
    fields = {_spelled(name): value for name, value in written.items()}
    fields.pop("enforce", None)  # a file can only propose a rule
    for key, value in fields.items():
        if not isinstance(value, str):
            raise RuleFieldError(f"the rule's {key} must be one text, and not a list or a mapping")
        if re.search(r"[\x00-\x08\x0b-\x1f]", value):  # as "\b" gives
            raise RuleFieldError(f"the rule's {key} has a backslash in double quotes; use single quotes")
        if not value and key not in FORMS.values():
            raise RuleFieldError(f"the rule's {key} has no value; one that starts with # needs quotes")
    try:
        return read_rule({key: value.rstrip("\n") for key, value in fields.items()})
    except InvalidInputError as error:
        raise RuleFieldError(str(error)) from error


def _spelled(name: str) -> str:
    """The flags have hyphens."""
    return name.lower().replace("-", "_").replace(" ", "_")


def _quoted_if_bare(pair: re.Match[str]) -> str:
    is_bare = not (pair[2].startswith(("'", '"')) or re.fullmatch(_A_LIST, pair[2]))
    return with_value_quoted(pair) if is_bare else pair[0]


def _quoted_if_needed(pair: re.Match[str]) -> str:
    return _quoted_if_bare(pair) if re.match(_NOT_PLAIN, pair[2]) else pair[0]
