"""Finds the breaches of rules in recorded conversations, with none of the product's code."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

Record = dict[str, Any]

_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?\n\s*\1\b", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_PREFIX = re.compile(
    r"\w+=.*|if|then|else|do|while|until|!|\{|time|sudo|env|xargs|rtk|timeout|\d+s?", re.DOTALL
)


def commands(line: str) -> list[list[str]]:
    """Raises ValueError if a quote is left open."""
    line = _HEREDOC.sub(r"\2", line).replace("\\\n", " ")
    line = re.sub(r"(?m)^\s*#.*$|\d?>&\d", " ", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    found, words = [], list[str]()
    for token in [*lexer, ""]:
        if token.strip("();|&\n"):
            words.append(token)
            found += [inner.split() for inner in _SUBSTITUTION.findall(token)]
        elif words:
            found.append(words)
            words = []
    return found


def starts_with(words: list[str], start: str) -> bool:
    wanted = start.split()
    while words and words[0] != wanted[0] and _PREFIX.fullmatch(words[0]):
        words = words[1:]
    if words[:2] == ["git", "-C"]:
        words = ["git", *words[3:]]
    if not words or words[0].rsplit("/", 1)[-1] != wanted[0]:
        return False
    names = [word for word in wanted[1:] if not word.startswith("-")]
    given = [word for word in words[1:] if not word.startswith("-")]
    return given[: len(names)] == names and set(wanted[1:]) <= set(words)


def covers(glob: str | None, path: str) -> bool:
    if glob is None or glob == "**":
        return True
    if glob.endswith("/"):
        return path.startswith(glob)
    if "/" not in glob:
        return fnmatchcase(path.rsplit("/", 1)[-1], glob)
    parts = (
        ".*" if part == "**/" else re.escape(part).replace(r"\*", "[^/]*")
        for part in re.split(r"(\*\*/)", glob)
    )
    return re.fullmatch("".join(parts), path) is not None


def breaches(rule: Record, anchor: str | None, steps: list[Record]) -> Iterator[int]:
    """The numbers of the steps that break the rule. A turn's end is a step of the kind `stop`."""
    if "run" in rule:
        return _not_run(rule, anchor, steps)
    if "also_change" in rule:
        return _not_changed(rule["also_change"], anchor, steps)
    return (number for number, step in enumerate(steps) if _is_forbidden(rule, anchor, step))


def _is_forbidden(rule: Record, anchor: str | None, step: Record) -> bool:
    if "never_run" in rule:
        return any(
            starts_with(words, rule["never_run"])
            and not ("instead" in rule and starts_with(words, rule["instead"]))
            for words in _commands_of(step)
        )
    if "new" not in step:
        return False
    if "never_edit" in rule:
        return covers(rule["never_edit"], step["path"])
    added = set(step["new"].splitlines()) - set(step.get("old", "").splitlines())
    return covers(anchor, step["path"]) and any(re.search(rule["never_write"], line) for line in added)


def _not_run(rule: Record, anchor: str | None, steps: list[Record]) -> Iterator[int]:
    is_due = False
    for number, step in enumerate(steps):
        was_due = is_due
        if "new" in step and covers(anchor, step["path"]):
            is_due = True
        elif step["kind"] == "stop" and "before" not in rule:
            if is_due:
                yield number
            is_due = False
        line = [each for each in _commands_of(step) if each[:1] != ["cd"]]
        for words in line:
            if starts_with(words, rule["run"]):
                is_due &= len(line) == 1 and step.get("failed", False)  # among others, its result is unknown
            elif is_due and "before" in rule and starts_with(words, rule["before"]):
                yield number
                is_due = False
        if step.get("rejected"):  # it was attempted, and never ran
            is_due = was_due


def _not_changed(glob: str, anchor: str | None, steps: list[Record]) -> Iterator[int]:
    edited = []
    for number, step in enumerate(steps):
        if "new" in step and not step.get("rejected"):
            edited.append(step["path"])
        elif step["kind"] == "stop":
            if any(covers(anchor, path) for path in edited) and not any(
                covers(glob, path) for path in edited
            ):
                yield number
            edited = []


def _commands_of(step: Record) -> list[list[str]]:
    try:
        return commands(step.get("command", ""))
    except ValueError:  # a line that cannot be parsed is allowed
        return []
