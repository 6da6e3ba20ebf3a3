"""Infers whether a lesson with no rule was followed, from the rule that its words suggest.

Nobody has accepted that rule, so this says less than a rule would: doing nothing never counts as following.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.evidence import Follow
from pmb_lsp.domain.memory import Details, Draft
from pmb_lsp.domain.rule import ABOUT_LINES, Rule, form_of
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.lines import breaches_in
from pmb_lsp.rules.starts import breaks_or_keeps
from pmb_lsp.rules.suggestions import Suggestion
from pmb_lsp.rules.watch import Watch

_LOOKING = frozenset({"list", "show", "status"})


def infer_follow(
    lesson: Draft,
    suggestion: Suggestion,
    changes: Sequence[Change],
    commands: Sequence[CommandLine],
    scope: Callable[[Source], range],
) -> Follow | None:
    """`scope` gives the lines of a file that the suggestion covers."""

    def wrote(rule: Rule) -> bool:
        return bool(breaches_in(replace(lesson, details=Details(rule=rule)), changes, scope))

    rule = suggestion.rule
    if form_of(rule) in ABOUT_LINES:
        wanted = suggestion.replacement and Rule(pattern=suggestion.replacement, language=None)
        return "ignored" if wrote(rule) else "followed" if wanted and wrote(wanted) else None
    covered = {each.after.path for each in changes if each.touches(scope(each.after))}
    # A diff does not say when a file changed, nor whether by hand. So it can show no breach of `run`,
    # whose command may have come before the edit, or of `never_edit`.
    watch = Watch(rule, covered.__contains__, is_edited="run" in rule)
    found = watch.edit(each.after.path for each in changes) if "also_change" in rule else []
    acts = (line for line in commands if not _only_looks(rule, line))
    found += [*(each for line in acts for each in watch.command(line)), *watch.end_of_turn()]
    if any(not each.is_kept for each in found):
        return None if "run" in rule else "ignored"
    return "followed" if found else None


def is_broken_by(suggestion: Suggestion, line: CommandLine) -> bool:
    """Whatever came before the command."""
    found = (
        [] if _only_looks(suggestion.rule, line) else Watch(suggestion.rule, lambda _: False).command(line)
    )
    return not all(each.is_kept for each in found)


def _only_looks(rule: Rule, line: CommandLine) -> bool:
    """Whoever wrote "never run `git stash`" hardly meant `git stash list`."""
    if "never_run" not in rule:
        return False
    looking = _LOOKING - set(rule["never_run"].split())
    breaches = [each.program for each in line.steps if breaks_or_keeps(rule, each.program)]
    return bool(breaches) and all(looking.intersection(each.words[1:3]) for each in breaches)
