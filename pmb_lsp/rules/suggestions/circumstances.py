"""What a clause says of where and when it holds: some files, a moment, or what no rule can check."""

import re
from collections.abc import Iterable

from pmb_lsp.rules.suggestions.clauses import PLACES, Phrase
from pmb_lsp.rules.suggestions.names import glob_of, is_command, is_path, start_of
from pmb_lsp.triggers.inference import TEST_FILES

_KINDS_OF_FILE = {
    "tests?|testing": TEST_FILES,
    "python": "*.py",
    "go|golang": "*.go",
    "rust": "*.rs",
    "java": "*.java",
    "kotlin": "*.kt",
    "swift": "*.swift",
    "dart": "*.dart",
    "ruby": "*.rb",
    "typescript|ts": "*.{ts,tsx}",
    "javascript|js": "*.{js,jsx}",
    "css": "*.{css,scss}",
    "markdown": "*.md",
    "protos?|protobuf": "*.proto",
}
# Words that narrow nothing, since they speak of the whole project, or of anyone who works on it.
_ANYWHERE = re.compile(
    r"an?|the|this|these|our|your|any|all|each|every|and|or|of|to|in|under|single|new|whole|entire|always"
    r"|you|you've|you're|we|i|have|are|is|agents?|claude|contributors?|(?:any|every)(?:where|thing)|here"
    r"|projects?|repo|repository|monorepo|workspace|codebase|code|source|files?|folders?|director(?:y|ies)"
    r"|packages?|modules?|committed|root|contents?|first|also|unit|please"
)
_A_CHANGE = re.compile(
    r"(?:chang|updat|mak|writ|complet)(?:e[sd]?|ing)|made|modif\w+|(?:edit|touch|finish|work|add|perform)\w*"
    r"|implement\w*|done|tasks?|set|series|batch|round|features?"
)
# What a tool is for anyway, so that "for ..." leaves no other use of it open.
_OWN_PURPOSE = re.compile(
    r"(?:dependenc|manag|install|run|execut|script|command|operation|task|test|log|debug|output|diagnostic"
    r"|structured|error|handl|format|lint|build|stag|bypass|skip|hook|check|commit|change|add|environment"
    r"|virtual|tool|search)\w*|deps|git|pre-commit"
)
_HANDING_IN = {
    "git commit": r"commit(?:s|ting|ted)?",
    "git push": r"push(?:es|ing|ed)?",
    "gh pr create": r"prs?|pull",
    "": r"(?:finish|complet|finaliz|conclud|hand|wrap|submit|respond|report|claim|declar|consider)\w*"
    r"|done|end(?:ing)?|stop(?:ping)?",
}


def narrows(words: Iterable[str]) -> bool:
    return not all(_ANYWHERE.fullmatch(each) for each in words)


def kind_of_file(word: str) -> str | None:
    return next((glob for kind, glob in _KINDS_OF_FILE.items() if re.fullmatch(kind, word)), None)


def files_of(phrase: Phrase) -> list[str] | None:
    """Globs, or none for all files. None if it speaks of something that no glob stands for."""
    others = [each for each in phrase.words if not (_A_CHANGE.fullmatch(each) or kind_of_file(each))]
    if not phrase.names or phrase.names == ["python"]:
        kinds = [glob for each in (*phrase.words, *phrase.names) if (glob := kind_of_file(each))]
        return None if narrows(others) else [TEST_FILES] if TEST_FILES in kinds else kinds
    if not (re.search(r"§ (?:package|folder|directory)", phrase.text) or all(map(is_path, phrase.names))):
        return None
    globs = [*map(glob_of, phrase.names)]
    # Other words say what a folder holds, but they pick out a part of a file.
    return globs if all("*" in each for each in globs) or not narrows(others) else None


def changed_files(phrase: Phrase) -> list[str] | None:
    """Those of "after you change ...". To add a file is not just any change to one."""
    if all(each.startswith("add") for each in phrase.words if _A_CHANGE.fullmatch(each)):
        return None
    # Of several occasions, the first is enough, if it is whole by itself.
    first = phrase.up_to(r",| and | or ")
    is_whole = re.search(r"§|\b(?:each|every|any|all|changes|edits|code|files)\b", first.text)
    whole = files_of(phrase)
    return files_of(first) if whole is None and is_whole else whole


def command_after(phrase: Phrase) -> str | None:
    """What "before ..." comes before: a command, or "" for the end of the turn. None if it is neither."""
    if re.match(r" (?:(?:you|run|running|any|each|every|a) )*§", phrase.text):
        return start_of(phrase.names[0]) if is_command(phrase.names[0]) else None
    words = [] if phrase.words[:1] == ["merging"] else phrase.words
    starts = (start for start, verb in _HANDING_IN.items() if any(re.fullmatch(verb, each) for each in words))
    return next(starts, None)


def is_own_purpose(word: str) -> bool:
    return bool(_OWN_PURPOSE.fullmatch(word))


def holds_everywhere(phrase: Phrase) -> bool:
    """Such as "in this project", or "to install packages"."""
    words = [each for each in phrase.words if each == "test" or not kind_of_file(each)]
    are_examples = phrase.head == "for" and phrase.words and all(map(is_command, phrase.names))
    if set(phrase.names) - {"python", "node", "git"} and not are_examples:
        return False
    if phrase.head in ("for", "to", "when", "whenever"):
        return not narrows(each for each in words if not is_own_purpose(each))
    return phrase.head in (*PLACES, "from", "on") and not narrows(words) and "tests" not in phrase.words
