"""Matches the commands that a rule names. It is stricter than a trigger, since it may refuse a call."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.shell import Program, simple_command
from pmb_lsp.rules.arguments import Arguments, read_arguments

_VERSIONED = re.compile(r"(pip|python)[\d.]+")
_ONLY_LOOKS = frozenset({"--help", "--dry-run"})


@dataclass(frozen=True, slots=True)
class Start:
    words: tuple[str, ...]  # its program, then its arguments that are not flags
    flags: frozenset[str]
    # For each word after the program, the flag whose value it may be.
    follows: tuple[str, ...] = field(compare=False)

    def fit(self, program: Program) -> tuple[int, int, bool] | None:
        """None if the program does not begin so. A greater fit is under fewer wrappers, or more exact."""
        if program.ignores_case and (name := self.words[0].lower()) != self.words[0]:
            return replace(self, words=(name, *self.words[1:])).fit(program)
        for depth, spelling in enumerate(program.spellings):
            # Nearly every command is another program's, and reading its arguments is most of the work.
            if self.words[0] in spelling[0] and self._begins(given := read_arguments(spelling)):
                return -depth, len(self.words) + len(self.flags), given.program == self.words[0]
        return None

    def is_done_by(self, program: Program) -> bool:
        """`git commit --dry-run` begins so, but commits nothing."""
        if self.fit(program) is None:
            return False
        given = read_arguments(program.words)
        others = given.flags - self.flags
        return not (others & _ONLY_LOOKS or ("--version" in others and program.words[-1] == "--version"))

    def _begins(self, given: Arguments) -> bool:
        versioned = _VERSIONED.fullmatch(given.program)  # `pip3` is `pip`
        if self.words[0] not in (given.program, versioned and versioned[1]):
            return False
        flags = given.flags | {f"{flag}={word}" for word, flag in given.operands if flag}
        if self.flags - flags:
            return False
        if given.says_run and self.words[1:] == ("run",):
            return True
        # A flag takes its value along, wherever it stands.
        pairs = zip(self.words[1:], self.follows, strict=True)
        wanted = [word for word, flag in pairs if f"{flag}={word}" not in flags]
        for word, flag in given.operands:
            if wanted[:1] == [word]:
                del wanted[0]
            elif not (flag or given.program == "make"):
                break  # it is no flag's value, and not one of several goals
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
    forbidden = _forbidden(rule)
    breach = forbidden.fit(program)
    kept = _fit_of_instead(rule["instead"], program) if "instead" in rule else None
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


def _fit_of_instead(text: str, program: Program) -> tuple[int, int, bool] | None:
    """More may stand between its wrapper and its program: `uv run python -m pytest` is `uv run pytest`."""
    if fit := as_written(text).fit(program):
        return fit
    spellings = _spellings(text)
    wrapper = spellings[0][: -len(spellings[-1])]
    return _start(wrapper).fit(program) if wrapper and unwrapped(text).fit(program) else None


@lru_cache(maxsize=4_096)
def _spellings(text: str) -> list[list[str]]:
    program = simple_command(text)
    return program.spellings if program else [text.split()]


def _start(spelling: list[str]) -> Start:
    read = read_arguments(spelling)
    words, follows = (each.word for each in read.operands), (each.follows for each in read.operands)
    return Start((read.program, *words), read.flags, tuple(follows))
