"""The rule for a clause that asks for a command, or for a second change, after an edit."""

import re

from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.runners import find_runner
from pmb_lsp.rules.starts import unwrapped
from pmb_lsp.rules.suggestions.circumstances import A_CHANGE, changed_files, command_after
from pmb_lsp.rules.suggestions.clauses import Reading
from pmb_lsp.rules.suggestions.file_kinds import files_of_language, files_of_linters
from pmb_lsp.rules.suggestions.names import (
    MARK,
    NAMES,
    glob_of,
    is_command,
    is_path,
    may_be_run,
    one_glob,
    start_of,
)
from pmb_lsp.rules.suggestions.suggestion import Suggestion

_NEEDS = r"(?:needs?|requires?|must|should|ha(?:s|ve) to|means|calls? for|gets?|go(?:es)?|is|are|isn't)\b"
# Up to a pause that is not in a list, or to the order itself.
_PHRASE = (
    rf"(?:{NAMES}|(?!\b(?:before|(?:re-?)?run|then|also|always|with|to \w+ (?:for|that|it)|to (?:confirm"
    r"|verify|check|catch|keep|ensure)|and (?:fix|commit))\b)[^,])*"
)
_WHERE = rf"(?: there| here| (?:to|in|under) (?:{NAMES}|[a-z ]+?(?= with| by|,|$)))?"
_YOUR_FILES = rf"(?:(?:files?|code) you(?:'ve)? (?:{A_CHANGE})|(?:changed|modified|edited) (?:\w+ )?files)"
_ALWAYS = rf"always (?:run|(?:format|lint) (?:\w+ )?(?:code )?with) {NAMES}"
_DEADLINE = re.compile(r"\bbefore (?=([^,]*))")
_OCCASIONS = (
    re.compile(rf"\b(?:after|when|whenever|if|once|following|having) ({_PHRASE})"),
    re.compile(
        rf"^((?:\S+ ){{0,4}}?(?:chang(?:es?|ing)|edit(?:s|ing)?|modif\w+"
        rf"|touch(?:ing)?)\b[^,]*?) (?:also )?{_NEEDS}"
    ),
    re.compile(rf"\b((?:each|every|any|all) (?:\S+ )?(?:change|edit|task)s?\b{_WHERE})"),
    re.compile(
        r"^(?:always )?(?:check|verify|validate|test|lint|format|finish|follow) ((?:\S+ ){0,2}"
        rf"(?:(?:change|edit|task)s?\b{_WHERE}|{_YOUR_FILES}))"
    ),
    re.compile(rf"\brun {NAMES} on ((?:\S+ ){{0,2}}{_YOUR_FILES})"),
)
_NOT_ASKED = re.compile(
    r"\b(?:never|avoid|no need|not need|needn't|only (?:run|if|when)|will|can|could|may)\b|^(?:i|it|only) "
    r"|^(?!(?:always )?run ).*automatically|\b(?:start|runs|ran|executes|triggers|calls(?! for)|invokes)\b"
)
_ALSO = re.compile(
    r"\b(?:updat|mirror|reflect|sync|bump|match|record|document|entry|line|current|up to date|not(?:e"
    r"|ed)\b|add|list|too\b|also|as well|same)"
)


def run(reading: Reading) -> Suggestion | None:
    """Of several commands it takes one, a check if there is one, as a lesson has one rule."""
    text = _order(reading)
    deadlines = [command_after(each, reading) for each in _DEADLINE.findall(text)] or _gate(reading)
    occasions, files = _occasions(text, reading)
    if re.search(r"\b(?:if|when|only)\b", text) and not occasions:
        return None
    is_always_due = re.fullmatch(_ALWAYS, text) and not reading.later
    if not (occasions or is_always_due or any(each is not None for each in deadlines)):
        return None
    before = next(filter(None, deadlines), None)
    commands = [each for each in _commands(text, reading) if not f"{each} ".startswith(f"{before} ")]
    if not commands:
        return None
    rule = Rule(run=next(filter(_is_a_check, commands), commands[0]))
    if files == []:
        said = " ".join([text, *(each.text for each in reading.earlier)])  # what follows is mostly an aside
        said = " ".join([said, *reading.named(said)])
        files = files_of_language(said) or files_of_linters(said)
    # Whatever part of the code the lesson means, a linter is worth running on its own language.
    elif files is None and not (files := files_of_linters(rule["run"])):
        return None
    return Suggestion(rule | Rule(before=before) if before else rule, one_glob(files))


def also_change(reading: Reading) -> Suggestion | None:
    text = _order(reading)
    occasions, files = _occasions(text, reading)
    for each in occasions:
        text = text.replace(each, "")
    if occasions and not reading.named(text) and re.match(r"(?:record|note|log|list|document) ", text):
        # In "record each change in `NEWS.md`", the place is that of the record.
        text, files = text + occasions[0], []
    if re.search(r"\b(?:there|it|they|them)\b", text) and not reading.named(text):
        text += reading.antecedent(is_path)
    target = next(filter(is_path, reading.named(text)), None)
    if not (target and occasions and _ALSO.search(text)) or files is None or glob_of(target) in files:
        return None
    if any(map(is_command, reading.named(text))) and not is_command(target):
        return None
    return Suggestion(Rule(also_change=glob_of(target)), one_glob(files))


def _order(reading: Reading) -> str:
    """The clause with its opener, and with a list that it announces. Empty if it asks for nothing."""
    clause = reading.clause
    listed = [each.text for each in reading.later[:1] if re.match(rf"(?:run )?{NAMES}$", each.text)]
    text = " ".join([clause.opener.replace(":", ","), clause.text, *(f", run {it}" for it in listed)]).strip()
    text = re.split(r",? (?:not|rather than|instead of) (?!done|\w+ed)|, never", text)[0]
    return "" if clause.is_reason or _NOT_ASKED.search(text) else text


def _occasions(text: str, reading: Reading) -> tuple[list[str], list[str] | None]:
    """The changes that call for the order, and their files. Those are None if it takes more than a change."""
    for pattern in _OCCASIONS:
        if found := pattern.search(text):
            commands = (mark for mark in re.findall(MARK, found[1]) if " " in reading.named(mark)[0])
            change = found[1].partition(next(commands, "\n"))[0]
            if change and (pattern is not _OCCASIONS[0] or re.search(rf"\b(?:{A_CHANGE})\b", change)):
                return [change], changed_files(change, reading)
            return [], None
    return [], []


def _gate(reading: Reading) -> list[str | None]:
    """In "a hook checks each commit, so run it first", the deadline stands in an earlier clause."""
    if not re.search(r"\b(?:first|beforehand)\b", reading.clause.text):
        return []
    said = " ".join(each.text for each in reading.clauses if each.sentence == reading.clause.sentence)
    return [command_after(" ".join(re.findall(r"commit|push", said)), reading)]


def _commands(text: str, reading: Reading) -> list[str]:
    names = reading.named(text)
    if not any(map(is_command, names)) and re.search(r"\b(?:run|get) (?:it|them|both|all|th[eo]se)\b", text):
        names = reading.named(reading.antecedent(is_command))
    said_to_be_run = reading.named("".join(re.findall(rf"run(?:ning)? {NAMES}|{NAMES} (?:must )?pass", text)))
    fitting = [each for each in names if (may_be_run(each) if each in said_to_be_run else is_command(each))]
    changed = reading.named("".join(_occasions(text, reading)[0]))
    parts = (
        re.sub(r" (?:\.|-- .*)$", "", each.strip())
        for name in fitting
        if name not in changed
        for each in name.split("&&")
    )
    return [start for each in parts if each[:3] != "cd " and (start := start_of(each))]


def _is_a_check(command: str) -> bool:
    found = find_runner(list(unwrapped(command).words))
    return bool(found and found[0].known_by == "command" and found[0].kind in ("lint", "test"))
