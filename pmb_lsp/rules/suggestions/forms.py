"""The rule that one clause comes to, in each form."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.runners import find_runner
from pmb_lsp.rules.starts import unwrapped
from pmb_lsp.rules.suggestions.circumstances import (
    CHANGES,
    CONDITIONS,
    PLACES,
    command_after,
    files_of,
    is_a_change,
    kind_of_file,
    narrows,
)
from pmb_lsp.rules.suggestions.clauses import Clause, Phrase
from pmb_lsp.rules.suggestions.code import may_be_a_module, rule_against_code, rule_against_imports
from pmb_lsp.rules.suggestions.names import glob_of, is_command, is_path, may_be_run, one_glob, start_of

_MEANS = ("with", "via", "through", "using", "by")
# What may stand beside a name without changing what is meant by it.
_BESIDE_A_NAME = re.compile(
    r"raw|bare|plain|direct|directly|native|global|built-?in|standard|stdlib|deprecated|legacy|old|manual|manually"
    r"|typescript|python|node|go|\w+'s|commands?|calls?|statements?|functions?|methods?|types?|typings?|keyword"
    r"|comments?|macros?|flags?|options?|library|cli|binary|ever|yourself|itself|again|alone|etc|nor|instead|behind"
    r"|debug|debugging|either|anymore|usage|but|such|as|like|e|g|other|similar"
)
# What a tool is for anyway, so that "for ..." leaves no other use of it open.
_OWN_PURPOSE = re.compile(
    r"dependenc\w+|deps|manag\w+|install\w*|run\w*|execut\w+|scripts?|commands?|operations?|tasks?|tests?|testing"
    r"|log\w*|debug\w*|output|diagnostics?|structured|errors?|handling|format\w*|lint\w*|build\w*|stag\w+|bypass\w*"
    r"|skip\w*|git|pre-commit|hooks?|checks?|commit\w*|changes|add\w*|environments?|virtual|python|js|node|tooling"
)
_GIT_IN_PROSE = {
    r"force[- ]?push(?:es|ing)?": "git push --force",
    r"amend(?:ing)?(?: commits?)?": "git commit --amend",
    r"commit": "git commit",
    r"push": "git push",
}
_GIT_FLAGS = {"--no-verify": "git commit", "--amend": "git commit", "--no-gpg-sign": "git commit"}
_A_MODULE = re.compile(r"§ (?:package|library|module|crate|dependency)")


class Suggestion(NamedTuple):
    rule: Rule
    files: str | None = None  # the glob to anchor the lesson to, without which the rule would be wrong


class Reading(NamedTuple):
    """One clause, among the others of its lesson."""

    clause: Clause
    earlier: Sequence[Clause]
    later: Sequence[Clause]
    is_anchored: bool

    @property
    def modifiers(self) -> list[Phrase]:
        """Its own, and those that lead up to it in its sentence. A subject says where it holds."""
        clause = self.clause
        before = (each for each in self.earlier if each.sentence == clause.sentence)
        led = [each for other in before if self._is_led_by(other) for each in other.modifiers]
        subject = [Phrase("in", clause.subject.text, clause.subject.names)] if clause.subject else []
        return [each for each in (*led, *subject, *clause.modifiers) if each.head != "because"]

    @property
    def alternatives(self) -> list[str]:
        """What the lesson says to use, the nearest first."""
        nearby = [*self.earlier[-1:], *self.later[:1], *reversed(self.earlier[:-1]), *self.later[1:]]
        if self.clause.is_contrast and not self.earlier[-1].is_negative:
            return self.earlier[-1].names
        return [name for each in nearby if each.is_order and not each.is_negative for name in each.names]

    def _is_led_by(self, other: Clause) -> bool:
        if other.is_order:
            return not other.is_negative and (other.verb != "run" or self.clause.is_contrast)
        return not other.object.text.strip() or other.object is self.clause.subject


def suggestions_from(reading: Reading) -> Iterator[Suggestion]:
    clause = reading.clause
    if not clause.is_order or any(each.head in CONDITIONS for each in reading.modifiers):
        return
    if clause.is_negative:
        forms = [_never_edit] if clause.verb == "edit" else [_never_run, _never_write]
    else:
        forms = {"run": [_run], "edit": [_also_change], "write": [_also_change]}.get(clause.verb, [])
    yield from filter(None, (form(reading) for form in forms))


def _never_run(reading: Reading) -> Suggestion | None:
    clause = reading.clause
    instead = next((each for each in reading.alternatives if is_command(each)), None)
    forbidden = _forbidden_command(clause, has_alternative=instead is not None)
    if forbidden is None or not (start := start_of(forbidden)):
        return None
    for phrase in reading.modifiers:
        is_its_means = phrase.head in _MEANS and (phrase.names or instead)
        if not is_its_means and not _holds_everywhere(phrase):
            return None
    if instead and (alternative := start_of(instead)) and alternative != start:
        return Suggestion(Rule(never_run=start, instead=alternative))
    return Suggestion(Rule(never_run=start))


def _forbidden_command(clause: Clause, *, has_alternative: bool) -> str | None:
    said = clause.object.text.partition("§")[0].strip(" ,")
    in_prose = next((start for words, start in _GIT_IN_PROSE.items() if re.fullmatch(words, said)), None)
    means = [name for each in clause.modifiers if each.head in _MEANS for name in each.names]
    name, *others = [*clause.object.names, *means] or [""]
    if name.startswith("--"):
        command = in_prose or next(filter(is_command, others), None) or _GIT_FLAGS.get(name)
        return command and f"{command} {name}"
    if in_prose and not name:
        return in_prose
    if clause.verb in ("import", "write") or (not clause.verb and not in_prose and _narrows(said.split())):
        return None
    if _narrows(_words_after_names(clause.object)) or (means and _narrows(clause.object.words)):
        return None
    is_run = clause.verb == "run" or (has_alternative and not rule_against_code(name))
    if not (is_command(name) or (is_run and may_be_run(name))):
        return None
    if means and clause.object.names:
        return f"{name} {means[0]}" if means[0].startswith("-") else None
    return name


def _never_write(reading: Reading) -> Suggestion | None:
    clause = reading.clause
    names = clause.object.names
    is_a_statement = clause.is_contrast and not reading.earlier[-1].is_order
    if not names or clause.verb == "run" or is_a_statement or _narrows(clause.object.words):
        return None
    rule = _rule_against(reading)
    files = _labelled_files(reading)
    for phrase in reading.modifiers:
        place = files_of(phrase) if phrase.head in (*PLACES, *CHANGES, "from") else None
        if place is not None:
            files = place or files
        elif not (
            _holds_everywhere(phrase) or (reading.is_anchored and phrase.head in ("for", "to", *PLACES))
        ):
            return None
    return rule and Suggestion(rule, one_glob(files) if files else None)


def _rule_against(reading: Reading) -> Rule | None:
    clause, name = reading.clause, reading.clause.object.names[0]
    if clause.verb == "import" or _A_MODULE.search(clause.object.text):
        return rule_against_imports(clause.object.names)
    if is_command(name) or (is_path(name) and "/" not in name):
        return None
    if rule := rule_against_code(name):
        return rule
    # A plain word is taken for a library only beside other code.
    others = [each for other in (*reading.earlier, *reading.later) for each in other.names]
    is_among_code = any(
        rule_against_code(each) or re.search(r"\w[:-]\w|^@", each) for each in (name, *others)
    )
    is_a_library = clause.verb == "use" and may_be_a_module(name) and is_among_code
    return rule_against_imports(clause.object.names) if is_a_library else None


def _labelled_files(reading: Reading) -> list[str]:
    """Those of a label, as in "Tests: never sleep"."""
    labels = (each.object for each in reading.earlier if not each.is_order and len(each.object.words) <= 3)
    words = (re.sub(r"ing$", "", word) for label in labels for word in label.words)
    return [glob for word in words if word.startswith("test") and (glob := kind_of_file(word))]


def _never_edit(reading: Reading) -> Suggestion | None:
    clause, paths = reading.clause, reading.clause.object.names
    words = clause.object.words
    if {"existing", "applied", "old", "other", "merged", "committed", "released"} & set(words):
        return None
    for phrase in reading.modifiers:
        if phrase.head in PLACES and phrase.names and not paths and not _names_a_part(words):
            paths = phrase.names
        elif not (phrase.head == "to" or _holds_everywhere(phrase)):
            return None
    if not paths and not narrows(each for each in words if not _stands_for_a_file(each)):
        told = (each for each in reversed(reading.earlier) if not each.is_order)
        paths = next((named for each in told if (named := _subject_paths(each))), [])
    elif clause.object.names and _narrows(_words_after_names(clause.object)):
        return None
    if not paths or not all(is_path(each) or re.fullmatch(r"[\w.-]+", each) for each in paths):
        return None
    is_a_folder = any(
        "director" in each.text or "folder" in each.text for each in (clause.object, *clause.modifiers)
    )
    paths = [each for each in paths if is_path(each) or is_a_folder]
    return Suggestion(Rule(never_edit=one_glob([*map(glob_of, paths)]))) if paths else None


def _stands_for_a_file(word: str) -> bool:
    return word in ("it", "them", "those", "that", "generated", "directly", "manually", "there")


def _names_a_part(words: list[str]) -> bool:
    """As in "the version in `package.json`"."""
    return (
        bool(words) and narrows(words[-1:]) and not _stands_for_a_file(words[-1]) and "generated" not in words
    )


def _subject_paths(statement: Clause) -> list[str]:
    places = (name for each in statement.modifiers[:1] if each.head in PLACES for name in each.names)
    return [each for each in statement.object.names or places if is_path(each)]


def _run(reading: Reading) -> Suggestion | None:
    clause = reading.clause
    means = [name for each in clause.modifiers if each.head in _MEANS for name in each.names]
    commands = [each for name in clause.object.names or means for each in _commands_in(name)]
    checks = (each for each in commands if find_runner(list(unwrapped(each).words)))
    phrases = _times(reading)
    files = _changed_files(phrases, reading)
    deadlines = [command_after(each) for each in phrases if each.head == "before"]
    if not commands or files is None or not (deadlines or any(map(is_a_change, phrases))):
        return None
    rule = Rule(run=next(checks, commands[0]))
    if before := next(filter(None, deadlines), None):
        rule["before"] = before
    elif deadlines and "" not in deadlines and not any(map(is_a_change, phrases)):
        return None
    return Suggestion(rule, one_glob(files) if files else None)


def _commands_in(name: str) -> list[str]:
    parts = (re.sub(r" (?:\.|-- .*)$", "", each.strip()) for each in name.split("&&"))
    return [start for each in parts if may_be_run(each) and each[:3] != "cd " and (start := start_of(each))]


def _also_change(reading: Reading) -> Suggestion | None:
    clause, phrases = reading.clause, _times(reading)
    places = [name for each in clause.modifiers[:1] if each.head in ("to", *PLACES) for name in each.names]
    targets = [each for each in clause.object.names if is_path(each)] or places
    files = _changed_files(phrases, reading)
    if not targets or not is_path(targets[0]) or files is None or not any(map(is_a_change, phrases)):
        return None
    return Suggestion(Rule(also_change=glob_of(targets[0])), one_glob(files) if files else None)


def _times(reading: Reading) -> list[Phrase]:
    """With those of the orders after it, as in "run it and fix what it finds before you commit"."""
    sentence = reading.clause.sentence
    following = [
        each for other in reading.later[:1] if other.sentence == sentence for each in other.modifiers
    ]
    orders = [
        each
        for other in reading.earlier
        if other.sentence == sentence and other.verb == "run"
        for each in other.modifiers
    ]
    own = reading.modifiers
    return own if any(each.head in ("before", *CHANGES) for each in own) else [*own, *orders, *following]


def _changed_files(phrases: list[Phrase], reading: Reading) -> list[str] | None:
    """None if it takes more than a change to some files to call for the order."""
    files: list[str] = []
    for at, phrase in enumerate(phrases):
        if phrase.head == "because" and re.match(r" ?(?:affects?|changes?|adds?)", phrase.text):
            return None
        if phrase.head not in CHANGES:
            continue
        place = next((each for each in phrases[at + 1 : at + 2] if each.head in ("to", *PLACES)), None)
        found = files_of(phrase)
        if place and not found and (place.names or place.head != "to" or files_of(place) is not None):
            found = files_of(place) if found is not None or place.names else None
        if not is_a_change(phrase) or (found is None and not reading.is_anchored):
            return None
        files += found or []
    return files


def _holds_everywhere(phrase: Phrase) -> bool:
    if phrase.head in ("for", "to", "when") and not phrase.names:
        return not narrows(each for each in phrase.words if not _OWN_PURPOSE.fullmatch(each))
    return phrase.head in (*PLACES, "from", "on") and not phrase.names and not _narrows(phrase.words)


def _narrows(words: Sequence[str]) -> bool:
    return narrows(each for each in words if not _BESIDE_A_NAME.fullmatch(each))


def _words_after_names(phrase: Phrase) -> list[str]:
    """Up to the pause or the "or" that ends the first name's part."""
    return Phrase("", re.split(r",| or | and ", phrase.text.partition("§")[2])[0]).words
