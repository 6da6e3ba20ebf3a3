"""What the headings that a lesson was imported with mean for its suggested rule."""

import re

from pmb_lsp.rules.suggestions.circumstances import A_CHANGE, places_in
from pmb_lsp.rules.suggestions.clauses import readings_of
from pmb_lsp.rules.suggestions.names import one_glob
from pmb_lsp.rules.suggestions.suggestion import Suggestion
from pmb_lsp.triggers.inference import TEST_FILES

_PARTS = re.compile(r"[:.] ")
# "Errors and exceptions" and "Optional dependencies" only name a topic.
_EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|other than|apart from|exempt)\b"
    r"|(?:^|: )\W*(?:optional|allowed|permitted|acceptable)\W*(?:$|: )|\((?:optional|if needed)\)"
)
_CONDITION = re.compile(
    r"(?i)[\W\d]*(?:only\b|(?:on|in|inside|within|under|if|when|while|during)"
    r" (?!general|short|addition|doubt))"
)
_EVERYDAY_WORK = re.compile(
    rf"(?i)[\W\d]*(?:when|while) (?:you(?:['’]re| are)? )?(?:{A_CHANGE}"
    r"|(?:install|commit|push|run|cod|develop|contribut|manag|build|creat)\w*)\b"
)
_MAX_LABEL_WORDS = 8  # a longer part is a sentence of its own
_BAN = re.compile(
    r"(?i)\b(?:never|(?:do|must|should|may|shall) \W?not|don['’]?ts?|avoid|not to do|anti-?patterns?)\b"
    r"|(?P<noun>\b(?:not (?:allowed|permitted)|forbidden|prohibited|banned|off limits)\b|❌)"
)
_DENIAL = re.compile(r"(?i)\W*(?:never|no|not|do not|don['’]t|avoid)\b")
_OCCASION = re.compile(r"(?i)\b(?:before|after|when|whenever|if)\b.*")
_RUN_OR_UPDATE = re.compile(r"(?i)(?:[\w ]{1,30}: )?`|(?:always |also )?(?:run|update)\b")
_NOT_ABOUT_FILES = re.compile(r"(?i)\b(?:commit|pr|pull request|branch) (?:title|message|description|nam)")
_TESTS = re.compile(r"(?i)[\W\d]*(?:(?:when )?\w+ )?test(?:s|ing)(?: \w+)?|[\W\d]*test \w+")


def has_exception(heading: str) -> bool:
    return bool(_EXCEPTION.search(heading))


def ban_on(words: str, heading: str) -> str:
    """The part, such as "Files you must not edit", that forbids what the words say."""
    for part in () if _DENIAL.match(words) else reversed(_PARTS.split(heading)):
        if len(part.split()) <= _MAX_LABEL_WORDS and (found := _BAN.search(part)):
            # "Avoid global state" is complete, unless what stands under it only names things.
            rest = part[found.end() :]
            is_complete = len(rest.split()) > 1 and not re.search(r"(?i)\b(?:these|this|following)\b", rest)
            if found["noun"] or not is_complete or words.startswith("`"):
                return "Never" if found["noun"] else part
    return ""


def has_its_own_ban(words: str) -> bool:
    """Under "Anti-patterns", "Use `a` instead of `b`" may be the mistake or the advice."""
    return bool(re.search(r"(?i)\b(?:never|not|instead of|rather than)\b", words))


def occasion_for(words: str, heading: str) -> str:
    """The part, such as "Before committing", that says when to run what the words name."""
    occasions = filter(None, map(_OCCASION.search, reversed(_PARTS.split(heading))))
    occasion = next((each[0] for each in occasions), "") if _RUN_OR_UPDATE.match(words) else ""
    return "" if occasion.lower().startswith("before") and "before" in words else occasion


def asks(suggestion: Suggestion) -> bool:
    return "run" in suggestion.rule or "also_change" in suggestion.rule


def within(heading: str, suggestion: Suggestion, *, is_anchored: bool) -> Suggestion | None:
    """Limited to the files that the heading names. None if it sets a condition that no rule can check."""
    parts, rule = _PARTS.split(heading), suggestion.rule
    is_about_code = "pattern" in rule or "never_write" in rule
    if is_about_code and _NOT_ABOUT_FILES.search(parts[-1]):
        return None
    files = [TEST_FILES] if is_about_code and _TESTS.fullmatch(parts[-1]) else []
    for part in filter(_CONDITION.match, parts):
        # Such a change is the occasion of a rule that asks for something, which has its files already.
        is_its_occasion = asks(suggestion) and re.search(rf"\b(?:{A_CHANGE})\b", part)
        if is_its_occasion or (_EVERYDAY_WORK.match(part) and not is_about_code):
            continue
        if (found := _files_of(part, is_anchored)) is None:
            return None
        files = found or files
    if not files or is_anchored or suggestion.files:
        return suggestion
    return None if "never_run" in rule else suggestion._replace(files=one_glob(files))


def _files_of(condition: str, is_anchored: bool) -> list[str] | None:
    if work := _EVERYDAY_WORK.match(condition):
        condition = "in " + re.sub(rf"\b(?:{A_CHANGE})\b", "", condition[work.end() :])
    elif re.match(r"(?i)[\W\d]*(?:when|while|only (?!in ))", condition):
        return None
    readings = readings_of(condition, is_anchored, None)
    return places_in(readings[0].clause.text, readings[0]) if readings else None
