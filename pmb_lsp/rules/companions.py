"""The files that an `also_change` rule ties together."""

from collections.abc import Callable, Sequence

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.domain.rule import Rule
from pmb_lsp.exchange.shared_files import is_a_lesson


def own_and_companions(
    rule: Rule, covers: Callable[[str], bool], paths: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Of these changed files, those that call for a companion, and those that are one."""
    companions = matching(rule["also_change"], paths)
    others = set(paths).difference(companions)
    return sorted(path for path in others if covers(path) and not is_a_lesson(path)), companions


def missing_companion(rule: Rule) -> str:
    return f"no file that matches `{rule['also_change']}` has changed"
