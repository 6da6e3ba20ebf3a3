"""What a clause says of where and when it holds: some files, a moment, or a condition that no rule can check."""

import re
from collections.abc import Iterable

from pmb_lsp.rules.suggestions.clauses import Phrase
from pmb_lsp.rules.suggestions.names import glob_of, is_command, is_path, start_of
from pmb_lsp.triggers.inference import TEST_FILES

PLACES = ("in", "inside", "within", "under", "across", "throughout")
CHANGES = ("after", "when", "whenever", "if", "once", "while")
CONDITIONS = ("until", "during", "without", "outside")

_KINDS_OF_FILE = {
    "test": TEST_FILES,
    "python": "*.py",
    "go": "*.go",
    "golang": "*.go",
    "rust": "*.rs",
    "java": "*.java",
    "kotlin": "*.kt",
    "swift": "*.swift",
    "dart": "*.dart",
    "ruby": "*.rb",
    "typescript": "*.{ts,tsx}",
    "ts": "*.{ts,tsx}",
    "javascript": "*.{js,jsx}",
    "js": "*.{js,jsx}",
    "css": "*.{css,scss}",
    "markdown": "*.md",
    "proto": "*.proto",
    "protobuf": "*.proto",
}
# Words that narrow nothing, since they speak of the whole project or of any change to it.
_ANYWHERE = re.compile(
    r"a|an|the|this|these|our|your|any|all|each|every|and|or|of|single|new|whole|entire|you|you've|you're|we|i|have"
    r"|are|is|agents?|claude|contributors?|anywhere|everywhere|anything|everything|here|project|repo|repository"
    r"|monorepo|workspace|codebase|code|source|files?|folders?|director(?:y|ies)|packages?|modules?|committed"
    r"|root|contents?|always|first|also|unit"
)
_A_CHANGE = re.compile(
    r"(?:chang|updat|mak|writ|complet)(?:e[sd]?|ing)|made|modif\w+|(?:edit|touch|finish|work|add|implement)\w*"
    r"|done|tasks?|set|series|batch|round|features?|implementations?"
)
_HANDING_IN = {
    "git commit": r"commit(?:s|ting|ted)?|check(?:ing)?-?in",
    "git push": r"push(?:es|ing|ed)?",
    "gh pr create": r"prs?|pull",
    "": r"finish\w*|done|complet\w+|finaliz\w+|conclud\w+|hand\w*|end(?:ing)?|stop(?:ping)?|wrap\w*|submit\w*"
    r"|respond\w*|return\w*|report\w*|claim\w*|declar\w+|consider\w*",
}


def narrows(words: Iterable[str]) -> bool:
    return not all(_ANYWHERE.fullmatch(each) for each in words)


def kind_of_file(word: str) -> str | None:
    return _KINDS_OF_FILE.get(word) or _KINDS_OF_FILE.get(word.removesuffix("s"))


def files_of(phrase: Phrase) -> list[str] | None:
    """Globs, or none for all files. None if it speaks of something that no glob can stand for."""
    words = [each for each in phrase.words if not _A_CHANGE.fullmatch(each)]
    if phrase.names:
        is_folder = re.search(r"§ (?:package|folder|directory)", phrase.text)
        return [*map(glob_of, phrase.names)] if is_folder or all(map(is_path, phrase.names)) else None
    if narrows(each for each in words if not kind_of_file(each)):
        return None
    kinds = [glob for each in words if (glob := kind_of_file(each))]
    return [TEST_FILES] if TEST_FILES in kinds else kinds


def is_a_change(phrase: Phrase) -> bool:
    """Such as "after you edit it". To add a file is not just any change to one."""
    said = [each for each in phrase.words if _A_CHANGE.fullmatch(each)]
    return phrase.head in CHANGES and not all(each.startswith("add") for each in said)


def command_after(phrase: Phrase) -> str | None:
    """What "before ..." comes before: a command, or "" for the end of the turn. None if it is neither."""
    if phrase.names and is_command(phrase.names[0]):
        return start_of(phrase.names[0])
    said = (
        start for start, verb in _HANDING_IN.items() if any(re.fullmatch(verb, each) for each in phrase.words)
    )
    return None if "merging" in phrase.words[:1] else next(said, None)
