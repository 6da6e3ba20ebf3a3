"""The rule for a clause that asks for a command, or for a second change, after an edit."""

import re

from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.runners import find_runner
from pmb_lsp.rules.starts import unwrapped
from pmb_lsp.rules.suggestions.circumstances import changed_files, command_after, narrows
from pmb_lsp.rules.suggestions.clauses import CHANGES, PLACES
from pmb_lsp.rules.suggestions.names import glob_of, is_command, is_path, may_be_run, one_glob, start_of
from pmb_lsp.rules.suggestions.reading import Reading, Suggestion


def run(reading: Reading) -> Suggestion | None:
    """Of several commands it takes one, a check if there is one, as a lesson has one rule."""
    commands, files = _commands(reading), _changed_files(reading)
    deadlines = [command_after(each) for each in reading.times if each.head == "before"]
    is_after_a_change = any(each.head in CHANGES for each in reading.times)
    is_due = is_after_a_change or any(each is not None for each in deadlines) or _is_always_due(reading)
    if not commands or files is None or not is_due:
        return None
    rule = Rule(run=next(filter(_is_a_check, commands), commands[0]))
    if before := next(filter(None, deadlines), None):
        rule["before"] = before
    return Suggestion(rule, one_glob(files))


def also_change(reading: Reading) -> Suggestion | None:
    clause, files = reading.clause, _changed_files(reading)
    places = [name for each in clause.modifiers[:1] if each.head in ("to", *PLACES) for name in each.names]
    target = next(iter(clause.object.names or places), "")
    is_due = any(each.head in CHANGES for each in reading.times)
    if not is_path(target) or files is None or not is_due or glob_of(target) in files:
        return None
    return Suggestion(Rule(also_change=glob_of(target)), one_glob(files))


def _is_always_due(reading: Reading) -> bool:
    """A bare "always run `make lint`" can only mean after a change."""
    clause = reading.clause
    is_bare = not (
        reading.modifiers or clause.object.words or any(each.is_negative for each in reading.later)
    )
    return clause.is_habit and clause.verb == "run" and is_bare


def _commands(reading: Reading) -> list[str]:
    clause = reading.clause
    if clause.subject and narrows(clause.subject.words):
        return []  # something else runs it, such as a hook
    # "Run the linter before you push (`make lint`)" names it last.
    last = [
        name
        for each in clause.modifiers
        if each.head == "before" and re.search(r"\w §", each.text)
        for name in each.names
    ]
    names = clause.object.names or clause.means or (last if clause.verb == "run" else [])
    fits = may_be_run if clause.verb == "run" else is_command
    parts = (re.sub(r" (?:\.|-- .*)$", "", each.strip()) for name in names for each in name.split("&&"))
    return [start for each in parts if fits(each) and each[:3] != "cd " and (start := start_of(each))]


def _is_a_check(command: str) -> bool:
    found = find_runner(list(unwrapped(command).words))
    return bool(found and found[0].known_by == "command" and found[0].kind in ("lint", "test"))


def _changed_files(reading: Reading) -> list[str] | None:
    """None if it takes more than a change to some files to call for the order."""
    files: list[str] = []
    for phrase in (each for each in reading.times if each.head in CHANGES):
        found = changed_files(phrase)
        # An anchor says where "the schema" is.
        is_its_code = reading.is_anchored and re.match(r" (?:you )?(?:chang|edit|modif|touch)", phrase.text)
        if found is None and not is_its_code:
            return None
        files += found or []
    return files
