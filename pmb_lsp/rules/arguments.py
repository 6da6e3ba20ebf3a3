"""Reads a command's words as flags and operands, so that two spellings of one command compare equal."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pmb_lsp.outcomes.shell import bare_name

# Little is known of programs, and only of those that rules mostly name. Of others, any flag may take a value.
_TAKE_A_VALUE = {
    "git": ("-C", "-c", "--git-dir", "--work-tree", "--namespace"),  # all that do
    "git commit": ("-m", "--message", "-F", "--file"),
    "make": ("-C", "--directory", "-f", "--file"),
    "npm": ("--prefix", "-w", "--workspace"),
    "pnpm": ("-C", "--dir", "-F", "--filter"),
    "yarn": ("--cwd",),
    "bun": ("--cwd", "-F", "--filter"),
}
_LONG_NAMES = {
    "git push": {"-f": "--force", "-n": "--dry-run", "-d": "--delete"},
    "git commit": {"-n": "--no-verify", "-a": "--all", "-m": "--message"},
    "git add": {"-A": "--all", "-f": "--force", "-n": "--dry-run"},
    "git clean": {"-f": "--force", "-n": "--dry-run"},
    "rm": {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
    "sed": {"-i": "--in-place"},
    "make": {"-n": "--dry-run"},
    "npm install": {"-g": "--global"},
}
_WITHOUT_CLUSTERS = ("go", "find", "terraform", "java")  # `-race` is one flag
_CLUSTER = re.compile(r"-([A-Za-z]{1,4})([\d.].*)?")  # `-rf`, `-j4` or `-i.bak`
# `run` may be left out before a script, unless the package manager has a command of that name.
_SHARED_COMMANDS = ("install", "add", "remove", "update", "upgrade", "publish", "pack", "link", "audit", "ci")
_OWN_COMMANDS = dict.fromkeys(("npm", "pnpm", "yarn"), _SHARED_COMMANDS) | {
    "bun": (*_SHARED_COMMANDS, "test", "build")
}
_SHORT_COMMANDS = {"i": "install", "t": "test"}


class Operand(NamedTuple):
    word: str
    follows: str  # the flag whose value it may be, or ""


class Arguments(NamedTuple):
    program: str
    operands: list[Operand]
    flags: frozenset[str]  # `--target=x` is that, and `--target`
    own_options: list[str]  # as `name=value`, those before its subcommand
    says_run: bool  # before a script, where `operands` leave it out


def read_arguments(words: Sequence[str]) -> Arguments:
    program, rest = bare_name(words[0]), iter(words[1:])
    operands, flags, own_options, last_flag = list[Operand](), list[str](), [], ""
    if program == "docker-compose":
        program, operands = "docker", [Operand("compose", "")]
    for word in rest:
        if word == "--":
            operands += [Operand(_usual_path(each), "") for each in rest]
        elif not re.match(r"-[^\s=]+(?:=|$)", word):  # with a space, it is a quoted text
            operands.append(Operand(_usual_path(word), last_flag))
            last_flag = ""
        else:
            command = f"git {operands[0].word}" if program == "git" and operands else program
            found = [*_flags_in(word, program, _TAKE_A_VALUE.get(command, ()), rest)]
            flags += found
            own_options += [] if operands else [each for each in found if "=" in each]
            last_flag = "" if "=" in found[-1] or command == "git" else found[-1]
    says_run = program in _OWN_COMMANDS and [each.word for each in operands[:1]] == ["run"]
    if program in _OWN_COMMANDS and operands:
        operands = _usual_subcommand(program, operands)
    subcommand = operands[0].word if operands else ""
    long_names = _LONG_NAMES.get(program) or _LONG_NAMES.get(f"{program} {subcommand}", {})
    parts = (each.partition("=") for each in flags)
    usual = frozenset(long_names.get(name, name) + equals + value for name, equals, value in parts)
    return Arguments(program, operands, usual, own_options, says_run)


def _flags_in(word: str, program: str, valued: Sequence[str], rest: Iterator[str]) -> Iterator[str]:
    """A flag that is known to take a value takes it from `rest`, if it has none attached."""
    name, equals, _ = word.partition("=")
    if word[:2] in valued and len(word) > 2:
        yield from (word[:2], f"{word[:2]}={word[2:]}")
    elif equals:
        yield from (name, word)
    else:
        cluster = None if program in _WITHOUT_CLUSTERS else _CLUSTER.fullmatch(word)
        names = [f"-{letter}" for letter in cluster[1]] if cluster else [word]
        yield from names
        if cluster and cluster[2]:
            yield f"{names[-1]}={cluster[2]}"
        elif names[-1] in valued and (value := next(rest, None)) is not None:
            yield f"{names[-1]}={_usual_path(value)}"


def _usual_path(word: str) -> str:
    """`./tests/` is `tests`."""
    return posixpath.normpath(word) if word else word


def _usual_subcommand(program: str, operands: list[Operand]) -> list[Operand]:
    first, *others = operands
    if first.word == "run" and others and others[0].word not in _OWN_COMMANDS[program]:
        return [Operand(others[0].word, ""), *others[1:]]
    is_known = first.word in ("run", *_OWN_COMMANDS[program])  # so it is no flag's value
    return [Operand(_SHORT_COMMANDS.get(first.word, first.word), "" if is_known else first.follows), *others]
