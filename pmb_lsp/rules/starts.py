"""Matches the commands that a rule names. It is stricter than a trigger, since it may refuse a call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.shell import Program, bare_name, simple_command
from pmb_lsp.triggers.commands import flags_among, usual_spelling

_VERSIONED = re.compile(r"(pip|python)[\d.]+")
_ONLY_LOOKS = frozenset({"--help", "--dry-run", "--version"})
# Of git's own flags, only these take the next word. Elsewhere any flag may.
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")


@dataclass(frozen=True, slots=True)
class Start:
    words: tuple[str, ...]  # its program, then its arguments that are not flags
    flags: frozenset[str]

    def fit(self, program: Program) -> tuple[int, int, bool] | None:
        """None if the program does not begin so. A greater fit is under fewer wrappers, or more exact."""
        for depth, (name, *arguments) in enumerate(program.spellings):
            words = usual_spelling([bare_name(name), *arguments])
            if self._begins(words):
                return -depth, len(self.words) + len(self.flags), words[0] == self.words[0]
        return None

    def is_done_by(self, program: Program) -> bool:
        """`git commit --dry-run` begins so, but commits nothing."""
        return self.fit(program) is not None and not (flags_among(program.words) - self.flags) & _ONLY_LOOKS

    def _begins(self, words: Sequence[str]) -> bool:
        versioned = _VERSIONED.fullmatch(words[0])  # `pip3` is `pip`
        if self.words[0] not in (words[0], versioned and versioned[1]) or self.flags - flags_among(words):
            return False
        wanted, may_be_a_value = list(self.words[1:]), False
        for word in words[1:]:
            if not wanted:
                break
            is_gits_own = words[0] == "git" and len(wanted) == len(self.words) - 1
            if word.removeprefix("./") == wanted[0] and not (is_gits_own and may_be_a_value):
                del wanted[0]
            elif not (word.startswith("-") or may_be_a_value or words[0] == "make"):
                return False  # it is no flag, no flag's value, and not one of several goals
            may_be_a_value = word in _GIT_VALUED if is_gits_own else word.startswith("-") and "=" not in word
        return not wanted


@lru_cache(maxsize=4_096)
def as_written(text: str) -> Start:
    """`npx jest` is not `jest`. A wrapper alone, such as `sudo` or `uv run`, is a start too."""
    return _start(_spellings(text)[0])


@lru_cache(maxsize=4_096)
def unwrapped(text: str) -> Start:
    """`uv run pytest` is `pytest`."""
    return _start(_spellings(text)[-1])


def breaks_or_keeps(rule: Rule, program: Program) -> bool | None:
    """Of `never_run`: true if the program breaks it, false if it keeps it, and None if it is another.

    Where it begins with both commands, as `uv run pytest` may, the better fit decides.
    """
    forbidden, instead = _forbidden(rule), as_written(rule["instead"]) if "instead" in rule else None
    breach, kept = forbidden.fit(program), instead.fit(program) if instead else None
    if breach is None or (len(forbidden.words) > 1 and not forbidden.is_done_by(program)):
        return None if kept is None else False
    return kept is None or breach > kept


def require_starts(rule: Rule) -> None:
    for key, text in rule.items():
        if simple_command(str(text)) is None:
            raise InvalidInputError(
                f"invalid {key}: it must be the start of one command, such as `git push --force`, "
                "with no `&&`, pipe or open quote"
            )
    if "instead" in rule and as_written(rule["instead"]) == as_written(rule["never_run"]):
        raise InvalidInputError("invalid instead: it is the command that is forbidden")
    if "before" in rule and unwrapped(rule["before"]) == unwrapped(rule["run"]):
        raise InvalidInputError("invalid before: it is the command that must be run")


def _forbidden(rule: Rule) -> Start:
    """`python -m pip` is `pip`, unless the rule is to tell the two apart."""
    written, bare = as_written(rule["never_run"]), unwrapped(rule["never_run"])
    is_a_module = written.words[0].startswith("python") and "-m" in written.flags
    return bare if is_a_module and ("instead" not in rule or unwrapped(rule["instead"]) != bare) else written


def _spellings(text: str) -> list[list[str]]:
    program = simple_command(text)
    return program.spellings if program else [text.split()]


def _start(spelling: list[str]) -> Start:
    program, *arguments = usual_spelling([bare_name(spelling[0]), *spelling[1:]])
    words = (each.removeprefix("./") for each in arguments if not each.startswith("-"))
    return Start((program, *words), flags_among(arguments))
