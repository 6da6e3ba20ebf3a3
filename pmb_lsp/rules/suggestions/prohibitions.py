"""The rule for a clause that forbids a command, a piece of code, or editing some files."""

import keyword
import re
import sys
from collections.abc import Iterable

from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.suggestions import code
from pmb_lsp.rules.suggestions.circumstances import (
    files_of,
    holds_everywhere,
    is_own_purpose,
    kind_of_file,
    narrows,
)
from pmb_lsp.rules.suggestions.clauses import CHANGES, MEANS, PLACES, Clause, Phrase
from pmb_lsp.rules.suggestions.names import (
    LIBRARIES,
    PACKAGE_MANAGERS,
    glob_of,
    is_command,
    is_path,
    may_be_run,
    one_glob,
    start_of,
)
from pmb_lsp.rules.suggestions.reading import Reading, Suggestion

# What may stand beside a name without changing what is meant by it.
_BESIDE_A_NAME = re.compile(
    r"raw|bare|plain|direct|directly|native|global|built-?in|standard|stdlib|deprecated|legacy|old|manually"
    r"|typescript|node|go|[\w-]+'s|commands?|calls?|statements?|functions?|methods?|types?|typings?|keyword"
    r"|comments?|macros?|flags?|options?|library|crate|cli|binary|ever|yourself|itself|again|alone|etc|nor"
    r"|instead|behind|debug|debugging|either|anymore|usage|but|other|similar|directives?|casts?|annotations?"
)
_A_WHOLE_FILE = re.compile(r"it|them|those|that|there|(?:auto-?)?generated|vendored|output|directly|manually")
# A new one may still be written, which no glob can tell.
_NOT_NEW = re.compile(r"\b(?:existing|applied|old|other|merged|committed|released|published)\b")
_GIT_IN_PROSE = {
    r"force[- ]?push(?:es|ing)?": "git push --force",
    r"amend(?:ing)?(?: commits?)?": "git commit --amend",
    r"commit(?: or push)?|(?:create|make) commits": "git commit",
    r"push": "git push",
}
_FLAGS_OF_COMMIT = ("--no-verify", "--amend", "--no-gpg-sign")


def never_run(reading: Reading) -> Suggestion | None:
    instead = _command_instead(reading)
    forbidden = start_of(_forbidden_command(reading.clause, has_alternative=instead is not None) or "")
    if forbidden is None:
        return None
    for phrase in reading.modifiers:
        is_its_means = phrase.head in MEANS and (phrase.names or instead)
        # A package manager has one job, however that is described.
        is_its_job = re.fullmatch(PACKAGE_MANAGERS, forbidden) and any(map(is_own_purpose, phrase.words))
        if not (is_its_means or (is_its_job and phrase.head in ("for", "to")) or holds_everywhere(phrase)):
            return None
    rule = Rule(never_run=forbidden)
    return Suggestion(rule | Rule(instead=instead) if instead and instead != forbidden else rule)


def never_write(reading: Reading) -> Suggestion | None:
    clause = reading.clause
    names = clause.object.names or [each for each in clause.means if code.is_directive(each)]
    if not names or clause.verb in ("run", "start") or not _is_about_its_name(reading):
        return None
    files: list[str] = []
    for phrase in reading.modifiers:
        place = files_of(phrase) if phrase.head in (*PLACES, *CHANGES, "from") else None
        if place is None and not _leaves_no_other_use(phrase, names[0], reading):
            return None
        files += place or []
    if (rule := _rule_against(names, reading)) is None:
        return None
    replacement = next(filter(None, map(code.plain_name, reading.alternatives)), None)
    return _limited(Suggestion(rule, one_glob(files or _labelled_files(reading)), replacement))


def never_edit(reading: Reading) -> Suggestion | None:
    said, paths = reading.clause.object, reading.clause.object.names
    if _NOT_NEW.search(said.text) or (paths and _changes_the_meaning(_after_first_name(said))):
        return None
    parts = [each for each in said.words if not _A_WHOLE_FILE.fullmatch(each)]
    for phrase in reading.modifiers:
        # "The version in `package.json`" is only a part of it.
        if phrase.head in PLACES and phrase.names and not paths and not narrows(parts[-1:]):
            paths = phrase.names
        elif not holds_everywhere(phrase):
            return None
    is_a_folder = any(re.search("director|folder", each.text) for each in (said, *reading.modifiers))
    globs = [
        glob_of(each) for each in paths if is_path(each) or (is_a_folder and re.fullmatch(r"[\w.-]+", each))
    ]
    if not paths and not narrows(parts):
        globs = _files_spoken_of(reading)
    return Suggestion(Rule(never_edit=glob)) if (glob := one_glob(globs)) else None


def _command_instead(reading: Reading) -> str | None:
    """What is set against a command is one too, as in "use `fd`, not `find`"."""
    is_opposed = reading.clause.is_contrast and any(map(is_command, reading.clause.names))
    for name in reading.alternatives:
        if is_command(name) or (is_opposed and may_be_run(name) and not code.rule_against_code(name)):
            return start_of(name)
    return None


def _forbidden_command(clause: Clause, *, has_alternative: bool) -> str | None:
    said = clause.object.up_to("§").text.strip(" ,")
    in_prose = next((start for words, start in _GIT_IN_PROSE.items() if re.fullmatch(words, said)), None)
    name, *others = [*clause.object.names, *clause.means] or [""]
    if name.startswith("--"):
        command = in_prose or next(
            filter(is_command, others), "git commit" if name in _FLAGS_OF_COMMIT else ""
        )
        return f"{command} {name}" if command else None
    if not name:
        return in_prose
    has_own_verb = not clause.verb or clause.is_contrast or clause.means  # as in "never mock `git`"
    if clause.verb in ("import", "write") or _changes_the_meaning(_after_first_name(clause.object)):
        return None
    before = [
        each for each in _before_examples(clause.object) if clause.object.names or not is_own_purpose(each)
    ]
    if has_own_verb and not in_prose and _changes_the_meaning(before):
        return None
    is_run = clause.verb == "run" or (has_alternative and " " in name)
    if not (is_command(name) or (is_run and may_be_run(name))):
        return None
    if clause.means and clause.object.names:
        return f"{name} {clause.means[0]}" if clause.means[0].startswith("-") else None
    return name


def _is_about_its_name(reading: Reading) -> bool:
    """It forbids the name itself, and not one thing that may be done with it."""
    clause = reading.clause
    if not clause.object.names:
        return True
    if clause.is_contrast and not (reading.earlier[-1].is_order or reading.earlier[-1].means):
        return False  # "the field is `a`, not `b`" only tells what is so
    return not _changes_the_meaning([*_before_examples(clause.object), *_after_first_name(clause.object)])


def _leaves_no_other_use(phrase: Phrase, name: str, reading: Reading) -> bool:
    if phrase.head in MEANS:
        return name in phrase.names or phrase not in reading.clause.modifiers
    if phrase.head == "from":
        return phrase not in reading.clause.modifiers
    if phrase.head not in ("for", "to"):
        return holds_everywhere(phrase) or (reading.is_anchored and phrase.head in PLACES)
    # Where one function takes the place of another, a purpose says what both of them do.
    is_replaced = code.is_qualified(name) and any(map(code.rule_against_code, reading.alternatives))
    says_what_both_do = is_replaced and (phrase.head == "to" or phrase not in reading.clause.modifiers)
    return says_what_both_do or code.is_directive(name) or reading.is_anchored or holds_everywhere(phrase)


def _rule_against(names: list[str], reading: Reading) -> Rule | None:
    clause, name = reading.clause, names[0]
    is_called_a_module = re.search(r"§ (?:package|library|module|dependency)", clause.object.text)
    if clause.verb == "import" or is_called_a_module or re.fullmatch(LIBRARIES, name):
        return code.rule_against_imports(names) or code.rule_against_code(name)
    if is_command(name) or (is_path(name) and "/" not in name):
        return None
    if rule := code.rule_against_code(name):
        return rule
    # A plain word may be anything, such as a branch. What it is set against tells.
    others = [each for other in (*reading.earlier, *reading.later) for each in other.names]
    opposite = next(iter(reading.alternatives), "") if clause.is_contrast else ""
    is_like_a_module = re.search(r"\w:\w|^@", name) or (opposite and name in sys.stdlib_module_names)
    if clause.verb == "use" and (is_like_a_module or any(map(_is_an_interface, others))):
        return code.rule_against_imports(names)
    is_a_function = clause.verb == "call" or code.rule_against_code(opposite)
    return code.rule_against_code(f"{name}()") if is_a_function and not keyword.iskeyword(name) else None


def _is_an_interface(name: str) -> bool:
    """Such as `Bun.sql`, `bun:sqlite` or `WebSocket`."""
    return not is_path(name) and bool(
        code.is_qualified(name) or re.fullmatch(r"\w+:\w+|(?:[A-Z][a-z]+){2,}", name)
    )


def _limited(suggestion: Suggestion) -> Suggestion:
    """A pattern needs no anchor to keep to one language."""
    rule, suffix = suggestion.rule, re.fullmatch(r"\*\.\{?(\w+)(?:,\w+\})?", suggestion.files or "")
    language = language_of(f"x.{suffix[1]}") if suffix and "pattern" in rule else None
    if language is None:
        return suggestion
    return suggestion._replace(rule=Rule(pattern=rule["pattern"], language=language.name), files=None)


def _labelled_files(reading: Reading) -> list[str]:
    """Those of a heading or a label, as in "Tests: never sleep"."""
    labels = (each.object for each in reading.earlier if not each.is_order and len(each.object.words) <= 3)
    return [
        glob for each in labels for word in each.words if word[:4] == "test" and (glob := kind_of_file(word))
    ]


def _files_spoken_of(reading: Reading) -> list[str]:
    """What "it" is, in "`schema.ts` is generated. Never edit it"."""
    for statement in (each for each in reversed(reading.earlier) if not each.is_order):
        places = [name for each in statement.modifiers[:1] if each.head in PLACES for name in each.names]
        if paths := [each for each in statement.object.names or places if is_path(each)]:
            return [*map(glob_of, paths)]
    return [reading.own_files] if reading.own_files and reading.clause.object.words else []


def _changes_the_meaning(words: Iterable[str]) -> bool:
    return narrows(each for each in words if not _BESIDE_A_NAME.fullmatch(each))


def _before_examples(phrase: Phrase) -> list[str]:
    """The words before its first name, unless that is an example of them."""
    before = phrase.up_to("§")
    return [] if re.search(r"\b(?:like|such as|e\.g\.),? $", before.text) and phrase.head else before.words


def _after_first_name(phrase: Phrase) -> list[str]:
    rest = Phrase("", phrase.text.partition("§")[2])
    is_one_act = re.search(r"\b(?:together|parallel|twice|simultaneously)\b", rest.text)
    return (rest if is_one_act else rest.up_to(r",| or | and ")).words
