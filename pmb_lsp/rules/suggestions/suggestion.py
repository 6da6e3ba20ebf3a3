"""A proposed rule, with what accepting it takes."""

from typing import NamedTuple

from pmb_lsp.domain.rule import Rule


class Suggestion(NamedTuple):
    rule: Rule
    files: str | None = None  # the glob to anchor the lesson to, without which the rule would be wrong
    replacement: str | None = None  # the name to write in place of the code that it forbids
