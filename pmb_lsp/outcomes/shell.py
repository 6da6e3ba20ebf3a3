"""The programs that a command line runs, each with what the line's exit code and output say about it."""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Literal

from pmb_lsp.outcomes.syntax import Command, Pipeline, ShellSyntaxError, parse
from pmb_lsp.outcomes.wrappers import Program, unwrap

_SHELL = re.compile(r"(?:ba|z|da|k|fi)?sh|pwsh|powershell")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c|-Command")
_LOOPS = ("for", "while", "until")
# These fail seldom, and say so when they do.
HARMLESS = ("cd", "pushd", "popd", "echo", "printf", "export", "unset", "source", ".", "set", "true", "pwd")
_READS_ALL = ("tail", "tee", "cat")


@dataclass(frozen=True, slots=True)
class Step:
    program: Program
    folder: str = ""  # where `cd` had led
    owns_success: bool = True  # if the line exited with 0, so did this
    owns_failure: bool = True  # if it did not, this is why, unless the shell complained
    alone: bool = True  # nothing else could have failed instead
    filters: tuple[list[str], ...] = ()  # the commands that its output is piped through
    stdout_file: str = ""
    stderr: Literal["shown", "with stdout", "dropped"] = "shown"
    background: bool = False
    repeated: bool = False
    shares_filters: bool = False  # its rounds go through one filter, which may drop some of them whole
    piped_into: bool = False
    owns_failure_if_started: bool = False  # it is the last that could fail in the `&&` chain that failed
    chain: int | None = None  # the later steps of this `&&` chain ran only if this one succeeded
    depth: int = 0  # of blocks around it
    in_chain: int | None = None
    ends_its_chain: bool = False  # and is all that could fail in it, so that a `$?` next is its own

    @property
    def name(self) -> str:
        return self.program.words[0]

    @property
    def text(self) -> str:
        return " ".join(self.program.words)


def steps(command_line: str) -> list[Step]:
    walk = _Walk()
    try:
        walk.block(parse(command_line), Step(Program([])))
    except (ShellSyntaxError, RecursionError):  # no shell ran this, or it is beyond us
        return []
    return walk.steps


class _Walk:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._pipefail = False
        self._folder = ""
        self._pushed: list[str] = []
        self._chains = 0

    def block(self, pipelines: list[Pipeline], outer: Step) -> None:
        """A chain is the pipelines that `&&` and `||` join."""
        chain: list[Pipeline] = []
        outer = replace(outer, depth=outer.depth + 1)
        for pipeline in pipelines:
            chain.append(pipeline)
            last = pipeline is pipelines[-1]
            if last or pipeline.then in (";", "&"):
                background = outer.background or pipeline.then == "&"
                self._chain(chain, _masked(replace(outer, background=background), not last or background))
                chain = []

    def _chain(self, chain: list[Pipeline], outer: Step) -> None:
        self._chains += 1
        number, joints = self._chains, [pipeline.then for pipeline in chain[:-1]]
        risky = [pipeline for pipeline in chain if not _is_harmless(pipeline)]
        last_risky = risky[-1] if risky else None
        last_or = max((at for at, joint in enumerate(joints) if joint == "||"), default=-2)
        for at, pipeline in enumerate(chain):
            step = replace(
                outer,
                owns_failure=outer.owns_failure and len(risky) == 1 and last_or < 0,
                owns_failure_if_started=outer.owns_failure and last_or < 0 and pipeline is last_risky,
                alone=outer.alone and len(chain) == 1,
                chain=number if at > last_or + 1 else None,
                in_chain=number,
                ends_its_chain=pipeline is chain[-1] and len(risky) == 1 and last_or < 0,
            )
            self._pipeline(pipeline.commands, _masked(step, at <= last_or + 1))

    def _pipeline(self, commands: list[Command], outer: Step) -> None:
        negated = commands[0].words[:1] == ["!"]
        for at, command in enumerate(commands):
            filters = tuple(later.words for later in commands[at + 1 :])
            step = replace(outer, filters=filters + outer.filters, piped_into=at > 0)
            if negated or (filters and not self._pipefail):
                step = replace(
                    _masked(step, True), chain=None, ends_its_chain=step.ends_its_chain and not negated
                )
            elif at or any("".join(words[:1]) not in _READS_ALL for words in filters):
                step = replace(step, owns_failure=False, owns_failure_if_started=False)
            self._command(command, _redirected(step, command))

    def _command(self, command: Command, step: Step) -> None:
        program = unwrap(command.words[1:] if command.words[:1] == ["!"] else command.words)
        name, *arguments = program.words or [""]
        script = next(
            (at + 1 for at, word in enumerate(arguments[:-1]) if _SCRIPT_FOLLOWS.fullmatch(word)), 0
        )
        program.timed |= step.program.timed
        step = replace(step, program=program, folder=posixpath.join(self._folder, program.folder))
        if program.repeated or command.opener in _LOOPS:
            step = replace(step, repeated=True, shares_filters=bool(step.filters or step.stdout_file))
        if command.opener in ("if", "case", *_LOOPS):
            self.block(command.body, _masked(step, True))
        elif command.opener == "{":
            self.block(command.body, step)
        elif command.opener or (script and _SHELL.fullmatch(name)):
            before, self._folder = (self._folder, self._pipefail), step.folder
            self._pipefail = (self._pipefail and bool(command.opener)) or "pipefail" in arguments[:script]
            self.block(command.body or parse("".join(arguments[script : script + 1])), step)
            self._folder, self._pipefail = before
        elif name:
            self._follow_builtin(name, arguments)
            self.steps.append(step)

    def _follow_builtin(self, name: str, arguments: list[str]) -> None:
        if name == "set" and "pipefail" in arguments:
            self._pipefail = arguments[0].startswith("-")
        elif name == "popd" or (name == "cd" and arguments == ["-"]):
            self._folder = self._pushed.pop() if self._pushed else "~"
        elif name in ("cd", "pushd"):
            self._pushed.append(self._folder)
            target = "".join(arguments[-1:]) or "~"
            self._folder = target if target.startswith(("~", "$")) else posixpath.join(self._folder, target)


def _masked(step: Step, masked: bool) -> Step:
    if not masked:
        return step
    return replace(step, owns_success=False, owns_failure=False, owns_failure_if_started=False)


def _is_harmless(pipeline: Pipeline) -> bool:
    words = pipeline.commands[0].words
    return len(pipeline.commands) == 1 and bool(words) and (words[0] in HARMLESS or "activate" in words[1:2])


def _redirected(step: Step, command: Command) -> Step:
    for operator, target in command.redirections:
        if operator in (">", ">>", ">|", "1>", "1>>", "&>", "&>>") and not target.startswith("/dev/std"):
            step = replace(step, stdout_file=target)
        if operator in ("2>", "2>>"):
            step = replace(step, stderr="dropped")
        elif operator.startswith("&") or (operator, target) == ("2>&", "1"):
            step = replace(step, stderr="with stdout")
    return step
