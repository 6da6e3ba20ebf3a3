"""Works out from a lesson's text and rule which commands and files it concerns.

A wrong guess costs one needless note. A guess never limits a lesson or its rule, and is never stored.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, cast

from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.triggers import own_triggers

_MOST = 6
_READ = 2_000  # characters of a lesson
_RULES_COMMANDS, _RULES_FILES = ("never_run", "instead", "run", "before"), ("never_edit",)

_QUOTED = re.compile(r"`([^`\n]{1,200})`")
# Programs whose names are no ordinary word, and those that are.
_TOOLS = (
    "git|gh|npm|npx|pnpm|yarn|pip|pipx|uv|conda|pytest|tox|mypy|ruff|eslint|tsc|jest|vitest|golangci-lint"
    "|mvn|gradle|dotnet|docker|kubectl|terraform|gcloud|alembic|psql|sudo|rm|mise"
)
_PROGRAM = re.compile(rf"{_TOOLS}|go|cargo|make|just|task|rake|bundle|poetry|bun|deno|helm|aws|\.?\./\S+")
_TO_RUN = re.compile(r"(?i)\b(?:re-?)?(?:run|running|execute)(?: it| them)?(?: with| through| via)?:? $")
_NAME = re.compile(r"(?:\.?\./)?[a-z][\w./-]*")
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:-]*")
_GIT_VERBS = "add|commit|push|pull|merge|rebase|reset|checkout|switch|restore|stash|clean|tag|cherry-pick"
_UNQUOTED = re.compile(
    rf"(?<![\w./-])(?:git (?:{_GIT_VERBS})|(?<=[Rr]un )(?:make|go|cargo|bun) [a-z][\w:-]*"
    rf"|(?!git|rm|mise)(?:{_TOOLS}))(?![\w/-]|\.\w)"
)
_IN_PROSE = {
    "git commit": r"\b(?:before|after|when|never|not|don't|every|each) (?:\w+ )?commit(?:s|ting)?\b"
    r"|\bcommit messages?\b|\bpre-commit\b",
    "git push": r"\b(?:before|after|when|never|not|don't) (?:you )?push(?:ing)?\b|\bforce[- ]push",
    "gh pr": r"\b(?:open(?:ing)?|creat(?:e|ing)|every|each) (?:an? |the )?(?:pull request|PR)\b",
}
_PHRASES = {start: re.compile(pattern, re.IGNORECASE) for start, pattern in _IN_PROSE.items()}

_PATH = re.compile(r"(?<![\w./:@<>*-])(`?)((?:[\w.*-]+/)*[\w.*-]*)(`?)(?![\w(<])")
_FILE_NAME = re.compile(
    r"[\w*.-]*[\w*]\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|[ch]|[ch]pp|swift|lua|sh|sql|s?css|html|vue"
    r"|md|json|ya?ml|toml|xml|proto|tf|lock|txt|ini|cfg)|Dockerfile|Makefile"
)
_CODE = re.compile(r"(?=.*(?:[a-z][A-Z]|\w[._]\w))\w+(?:\.\w+)*")
_NAMED_FOLDER = re.compile(r"`([\w-]+)` (?:package|folder|directory|module|crate)\b")
TEST_FILES = "{test_*,*_test.*,*.test.*,*.spec.*,*_spec.*,*Test.*,*Tests.*}"
_KINDS_OF_FILE = {
    TEST_FILES: r"(?i:\b(?:in|each|every|of|writ(?:e|ing)|new) (?:[\w-]+ )?tests?\b"
    r"|\btest (?:function|file|case)|\bsubtests?\b|\bfixtures?\b|\bmock(?:s|ing)?\b)",
    "*.py": r"\bPython\b",
    "*.go": r"(?<=[a-z] )Go\b",
    "*.rs": r"\bRust\b",
    "*.java": r"\bJava\b",
    "*.{ts,tsx}": r"\bTypeScript\b",
    "*.{js,jsx}": r"\bJavaScript\b",
    "*.{jsx,tsx}": r"\b(?:React|JSX|Tailwind)\b",
    "*.{css,scss}": r"\b(?:CSS|Tailwind)\b",
    "**/migrations/**": r"(?i:\bmigrations?\b)",
}
_KINDS = {glob: re.compile(pattern) for glob, pattern in _KINDS_OF_FILE.items()}
_EVERY_STEP = re.compile(
    r"(?i)\b(?:every|each|any|all) (?:\w+ )?(?:command|commit|task|change|edit|turn|answer|response)s?\b"
)


class Inferred(NamedTuple):
    commands: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # globs
    every_step: bool = False  # such as "after each change", which no one file or command calls for


def inferred_triggers(lesson: Draft) -> Inferred:
    """Whoever anchored a lesson has said where it matters, so then only what it says to run is added."""
    if not lesson.is_lesson or lesson.details.get("on_request"):
        return Inferred()
    text, is_anchored = lesson.content[:_READ], bool(lesson.chosen_anchor)
    named = _quoted_commands(text, only_to_run=is_anchored), () if is_anchored else _commands_in_prose(text)
    commands = () if own_triggers(lesson)["commands"] else chain(*named)
    files = () if is_anchored else _files(text)
    rule = cast(dict[str, str], lesson.details.get("rule", {}))
    by_rule = ([rule[key] for key in keys if key in rule] for keys in (_RULES_COMMANDS, _RULES_FILES))
    both = (chain(*each) for each in zip(by_rule, (commands, files), strict=True))
    starts, globs = (tuple(dict.fromkeys(each))[:_MOST] for each in both)
    return Inferred(starts, globs, every_step=bool(_EVERY_STEP.search(text)))


def code_named_in(lesson: Draft) -> list[str]:
    """The quoted names that could not be ordinary words."""
    names = (re.split(r"[(*/]", each)[0] for each in _QUOTED.findall(lesson.content[:_READ]))
    return [each for each in names if _CODE.fullmatch(each) and not _FILE_NAME.fullmatch(each)]


def _quoted_commands(text: str, *, only_to_run: bool) -> Iterator[str]:
    for quoted in _QUOTED.finditer(text):
        is_run = _TO_RUN.search(text, max(0, quoted.start() - 24), quoted.start())
        if only_to_run and not is_run:
            continue
        for program, *rest in filter(None, map(str.split, re.split(r"&&|[;|]", quoted[1]))):
            has_flag = any(re.match(r"--[a-z]", word) for word in rest)
            if _PROGRAM.fullmatch(program) or (_NAME.fullmatch(program) and (is_run or has_flag)):
                yield _start_of(program, rest)


def _commands_in_prose(text: str) -> Iterator[str]:
    prose = _QUOTED.sub("`", text)
    yield from _UNQUOTED.findall(prose)
    yield from (start for start, phrase in _PHRASES.items() if phrase.search(prose))


def _start_of(program: str, arguments: list[str]) -> str:
    """Up to its subcommand, or to the task that it runs."""
    words = [program]
    for word in arguments:
        is_wanted = len(words) == 1 or words[-1] in ("run", "-m", "exec", "compose")
        if not is_wanted or not (word == "-m" or _SUBCOMMAND.fullmatch(word) or words[-1] == "-m"):
            break
        words.append(word)
    return " ".join(words)


def _files(text: str) -> Iterator[str]:
    for opened, written, closed in _PATH.findall(text):
        path = written.rstrip(".").removeprefix("./")
        path = path.removeprefix("**/")
        if ".." in path or path.count("*") > 4:
            continue
        name, is_quoted = path.rpartition("/")[2], opened and closed
        # Unquoted, "Node.js" is no file.
        if _FILE_NAME.fullmatch(name) and (is_quoted or "/" in path or not name.endswith(".js")):
            yield f"**/{path}" if "/" in path else path
        elif re.search(r"\w/$", path) or (is_quoted and re.fullmatch(r"[a-z_]+(?:/[a-z_-]+)+", path)):
            yield f"**/{path.rstrip('/')}/**"
    yield from (f"**/{folder}/**" for folder in _NAMED_FOLDER.findall(text))
    prose = _QUOTED.sub("`", text)
    yield from (glob for glob, phrase in _KINDS.items() if phrase.search(prose))
