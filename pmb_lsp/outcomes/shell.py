"""The programs that a command line runs, each with what the line's exit code and output say about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import dropwhile, pairwise, takewhile
from typing import Literal

from pmb_lsp.domain.shell import Shell, shell_named
from pmb_lsp.outcomes.folders import join
from pmb_lsp.outcomes.syntax import Command, Pipeline, ShellSyntaxError, parse
from pmb_lsp.outcomes.windows.cmd import parse_cmd
from pmb_lsp.outcomes.windows.powershell import parse_powershell
from pmb_lsp.outcomes.windows.programs import Script, script_of_cmd, script_of_powershell
from pmb_lsp.outcomes.windows.signs import guess_shell

# A wrapper's own words, and those of its options that take a value.
_UV = r"--(?:extra|group|only-group|with[\w-]*|python|package|from|env-file|index|project|directory)|-[pw]"
_COMPOSE = r"(?:docker|podman)[- ]compose(?: (?:-[fp]|--(?:file|profile|project-name|env-file))[ =]\S+)*"
_CONTAINER = r"-[euwvp]|--(?:env|env-file|user|workdir|volume|mount|name|network|platform|publish|entrypoint)"
_IN_A_PACKAGE = r"(?: (?:--filter|-F|workspace)[ =]\S+| -r)*"
_TOOLS = r"playwright|jest|vitest|mocha|tsc|eslint|prettier|pytest|python|ruff|mypy"  # not names of scripts
_WRAPPERS = [
    (re.compile(rf"(?:{words})(?= |$)"), re.compile(valued))
    for words, valued in {
        r"pmb-lsp run": r"--workspace",
        r"g?timeout": r"-[ks]|--kill-after|--signal",
        r"env|cross-env|time|nice|nohup|exec|sudo|stdbuf|unbuffer|xvfb-run|chronic|xargs": r"-[nuCIP]",
        r"command(?!(?: -p)? -p?[vV])|builtin|setsid": "",
        r"wsl": r"-[du]|--(?:distribution|user|cd)",
        r"uv run|uvx|uv tool run": _UV,
        r"(?:poetry|pipenv|pipx|rye|conda|mamba|micromamba) run|bundle exec": r"-[npC]|--name|--prefix",
        rf"(?:{_COMPOSE}|docker|podman) (?:exec|run)": _CONTAINER,
        r"rtk(?: test| err| proxy)?|php": r"-d",
        # Tools that set up an environment, and run what follows a mark.
        r"(?:mise (?:exec|x)|doppler|op|infisical|aws-vault|devbox|dotenvx?) (?:\S+ )*?--|mise (?:exec|x)"
        r"|asdf exec|direnv exec \S+|nix (?:develop|shell) (?:\S+ )*?(?:-c|--command)": "",
        r"coverage run": r"--(?:source|rcfile|include|omit|data-file)",
        rf"npx|bunx|bun x|c8|nyc|(?:npm|pnpm|yarn){_IN_A_PACKAGE} (?:exec|dlx)": r"-p|--package",
        rf"(?:pnpm|yarn|bun|pdm|hatch|pixi){_IN_A_PACKAGE}(?: run)?(?= (?:{_TOOLS})(?: |$))": "",
        r"node(?= (?:--[\w=-]+ )*\S*node_modules/)": "",
        r"py(?:thon|py)?[\d.]*(?!(?: -\S+)* -c?(?: |$))": r"-[WX]",
        r"(?:ba|z|da)?sh(?=(?: -[eux]+)* [^-])": "",
    }.items()
]
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_CHANGES_FOLDER = ("--workspace", "--directory", "-C")
# These go on to the next package after one has failed.
_IN_EACH_PACKAGE = re.compile(
    r"--workspaces|--?ws|--no-bail|--fail-never|-fn|-Dmaven\.test\.failure\.ignore(?:=true)?"
)
_OWN_SCRIPT = re.compile(r"(?:run[-_]?)?(?:tests?|build|lint|deploy)\.(?:bat|cmd)")  # known by its whole name
_MAX_WRAPPERS = 12
# Functions and `eval` can make a short line long, or endless.
_MAX_COMMANDS, _MAX_DEPTH = 2_000, 25

_PARSERS = {"posix": parse, "powershell": parse_powershell, "cmd": parse_cmd}
_SCRIPT_FOLLOWS = re.compile(r"-[a-mo-z]*c")  # with -n, a shell runs nothing
_LOOPS = ("for", "while", "until")
# These fail seldom, and say so when they do.
HARMLESS = ("cd", "pushd", "popd", "echo", "printf", "export", "unset", "source", ".", "set", "true", "pwd")
_READS_ALL = ("tail", "tee", "cat")


@dataclass(slots=True)
class Program:
    words: list[str]  # its bare name, then its arguments
    spellings: list[list[str]] = field(default_factory=list)  # the command as written, under each wrapper
    written: list[str] = field(default_factory=list)  # with its wrappers, and the variables before them
    variables: list[str] = field(default_factory=list)
    folder: str = ""
    timed: bool = False
    repeated: bool = False  # once for each of several inputs or packages
    ignores_case: bool = False  # in its name, as on Windows


def unwrap(words: list[str]) -> Program:
    """Finds the program under `timeout`, `uv run`, `python -m` and the like."""
    program = Program([], written=words)
    for _ in range(_MAX_WRAPPERS):
        first = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
        program.variables += words[:first]
        if not (words := words[first:]):  # a wrapper with nothing in it is the program
            break
        program.spellings.append(words)
        program.words = [bare_name(words[0]), *words[1:]]
        text = " ".join(program.words)
        found = next(((own[0], valued) for start, valued in _WRAPPERS if (own := start.match(text))), None)
        if found is None:
            break
        wrapper, valued = found
        words = _after_options(words[len(wrapper.split()) :], valued, program)
        if wrapper.endswith("timeout"):
            program.timed, words = True, words[1:]
        elif wrapper == "xargs":
            program.repeated = True
        elif package := re.search(r" (?:--filter|-F|workspace)[ =](\S+)", wrapper):
            program.variables.append(f"package={package[1]}")  # so that it clears no other package's failure
        elif wrapper.startswith(("docker", "podman")):
            words = words[1:]  # the container's name
        elif wrapper == "pmb-lsp run":  # which reports the same run, and sees only what follows it
            program.variables.clear()
    program.repeated |= any(map(_IN_EACH_PACKAGE.fullmatch, program.words))
    return program


def _after_options(words: list[str], valued: re.Pattern[str], program: Program) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        option, equals, value = words[at].partition("=")
        at += 1
        if valued.fullmatch(option) and not equals:
            value, at = "".join(words[at : at + 1]), at + 1
        if option in _CHANGES_FOLDER:
            program.folder = join(program.folder, value)
        elif option in ("--", "-m"):
            break
        elif option in ("--help", "--version"):
            return []
    return words[at:]


def bare_name(program: str) -> str:
    # A project's own bin/test, and not the system's.
    if script := re.fullmatch(r"(?!/usr/|/bin/)(?:.*/)?(bin/(?:doc)?test)", program):
        return script[1]
    name = re.split(r"[/\\]", program)[-1]
    if _OWN_SCRIPT.fullmatch(name):
        return name
    return re.sub(
        r"(?:\.(?:exe|cmd|bat)|(?:(?<=np[mx])|(?<=yarn))\.ps1|(?<=\w)@[\w.^~]+|(?<=jest)\.js|(?<=vitest)\.mjs)$",
        "",
        name,
    )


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
    shell: Shell = "posix"

    @property
    def name(self) -> str:
        return self.program.words[0]

    @property
    def text(self) -> str:
        return " ".join(self.program.words)


def simple_command(text: str) -> Program | None:
    """None unless the text is one program with its words."""
    try:
        [pipeline] = _parsed(text, None)[0]
        [command] = pipeline.commands
    except (ValueError, RecursionError):  # it does not parse, or has several
        return None
    words = [*dropwhile(_ASSIGNMENT.match, command.words)]
    if not any(words[:1]) or command.opener or command.redirections or command.substitutions:
        return None
    return _program_of(command, words)


def _program_of(command: Command, words: list[str]) -> Program:
    program = unwrap(words)
    program.spellings = command.spellings + ([] if command.is_stand_in else program.spellings)
    program.written = command.spellings[-1] if command.spellings else words
    return program


def _parsed(line: str, shell: Shell | None) -> tuple[list[Pipeline], Shell]:
    """A line that is not valid in PowerShell or cmd may have been for a POSIX shell after all."""
    shell = shell or guess_shell(line)
    try:
        return _PARSERS[shell](line), shell
    except ShellSyntaxError:
        if shell == "posix":
            raise
        return parse(line), "posix"


def steps(command_line: str, shell: Shell | None = None, *, with_nested: bool = False) -> list[Step]:
    """What `$(...)` or `find -exec` runs cannot show a check's result, so it is left out unless asked for."""
    walk = _Walk(with_nested)
    try:
        pipelines, shell = _parsed(command_line, shell)
        walk.block(pipelines, Step(Program([]), shell=shell))
    except (ShellSyntaxError, RecursionError):  # no shell ran this, or it is beyond us
        return []
    return walk.steps


class _Walk:
    def __init__(self, with_nested: bool) -> None:
        self._with_nested = with_nested
        self._functions: dict[str, list[Pipeline]] = {}
        self._commands = 0
        self.steps: list[Step] = []
        self._pipefail = False
        self._folder = ""
        self._pushed: list[str] = []
        self._chains = 0

    def block(self, pipelines: list[Pipeline], outer: Step) -> None:
        """A chain is the pipelines that `&&` and `||` join."""
        chain: list[Pipeline] = []
        outer = replace(outer, depth=outer.depth + 1)
        deciding = [each for each in pipelines if each.decides] or pipelines[-1:]
        # On Windows, a failure's exit code may outlast an `echo` or a `popd` after it.
        lasting = [each for each in pipelines if not (_is_harmless(each) and each.commands[0].is_builtin)]
        for pipeline in pipelines:
            chain.append(pipeline)
            if pipeline is pipelines[-1] or pipeline.then in (";", "&"):
                step = replace(outer, background=outer.background or pipeline.then == "&")
                if pipeline is not deciding[0] or step.background:
                    may_fail = lasting and pipeline is lasting[-1] and not deciding[0].decides
                    step = replace(step, owns_success=False) if may_fail else _masked(step)
                self._chain(chain, _masked(step, step.background))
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
            if pipeline.may_fail_falsely:
                step = replace(step, owns_failure=False, owns_failure_if_started=False)
            self._pipeline(pipeline.commands, _masked(step, at <= last_or + 1))

    def _pipeline(self, commands: list[Command], outer: Step) -> None:
        negated = commands[0].words[:1] == ["!"]
        for at, command in enumerate(commands):
            filters = tuple(later.words for later in commands[at + 1 :])
            step = replace(outer, filters=filters + outer.filters, piped_into=at > 0)
            keeps_code = outer.shell == "powershell" and all(each.is_builtin for each in commands[at + 1 :])
            if negated or (filters and not (self._pipefail or keeps_code)):
                can_be_echoed = step.ends_its_chain and not negated and outer.shell == "posix"
                step = replace(_masked(step), chain=None, ends_its_chain=can_be_echoed)
            elif at or any("".join(words[:1]) not in _READS_ALL for words in filters):
                step = replace(step, owns_failure=False, owns_failure_if_started=False)
            self._command(command, _redirected(step, command))

    def _command(self, command: Command, step: Step) -> None:
        self._commands += 1
        if self._commands > _MAX_COMMANDS or step.depth > _MAX_DEPTH:
            raise ShellSyntaxError("too long to be worth reading")
        for body in [*command.substitutions, *_run_by_find(command.words)] if self._with_nested else ():
            self._command(Command(opener="(", body=body), _masked(replace(step, filters=(), stdout_file="")))
        program = _program_of(command, command.words[1:] if command.words[:1] == ["!"] else command.words)
        program.timed |= step.program.timed
        program.ignores_case = step.shell != "posix"
        program.spellings[:0] = step.program.spellings  # `sudo sh -c` wraps each command of its script
        step = replace(step, program=program, folder=join(self._folder, program.folder))
        if program.repeated or command.opener in _LOOPS:
            step = replace(step, repeated=True, shares_filters=bool(step.filters or step.stdout_file))
        self._enter(command, step)

    def _enter(self, command: Command, step: Step) -> None:
        """Walks the commands that this one holds. If it holds none, it is a step."""
        name, *arguments = step.program.words or [""]
        script = _script_of(name, arguments, command.here_text)
        called = _masked(step, step.shell == "powershell")  # where a call succeeds whatever fails in it
        if command.opener in ("if", "case", *_LOOPS):
            self.block(command.body, _masked(step))
        elif command.opener == "{":
            self.block(command.body, step)
        elif command.opener == "function":
            self._functions[name] = command.body
        elif command.words and (body := self._functions.get(command.words[0])):
            self.block(body, called)
        elif name == "eval" and step.shell == "posix":
            self.block(parse(" ".join(arguments)), step)
        elif name == "eval":
            self.steps.append(called)
            self.block(_parsed(" ".join(arguments), step.shell)[0], called)
        elif command.opener or script is not None:
            before, self._folder = (self._folder, self._pipefail), step.folder
            self._pipefail = (self._pipefail and bool(command.opener)) or "pipefail" in arguments
            body, shell = command.body, step.shell
            if script and not body:
                body, shell = _parsed(script.text, shell_named(name))
                self._folder = join(self._folder, script.folder) if script.folder else self._folder
            self.block(body, replace(step, shell=shell))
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
            self._folder = target if target.startswith(("~", "$")) else join(self._folder, target)


def _script_of(name: str, arguments: list[str], here_text: list[str]) -> Script | None:
    """What a shell is given to run, if that is in the line."""
    match shell_named(name):
        case "posix":
            given = (Script(text) for flag, text in pairwise(arguments) if _SCRIPT_FOLLOWS.fullmatch(flag))
            script = next(given, None)
        case "powershell":
            script = script_of_powershell(name.lower(), arguments)
        case "cmd":
            script = script_of_cmd(arguments)
        case None:
            return None
    return script or (Script("".join(here_text)) if here_text and "-n" not in arguments else None)


def _run_by_find(words: list[str]) -> Iterator[list[Pipeline]]:
    for at, word in enumerate(words if words[:1] == ["find"] else (), 1):
        if word in ("-exec", "-execdir"):
            yield [Pipeline([Command([*takewhile(lambda each: each not in (";", "+"), words[at:])])])]


def _masked(step: Step, masked: bool = True) -> Step:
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
