"""The tasks that a command asks of make, npm and their kin, and those that each one's files define."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pmb_lsp.code.anchors.globs import matching

_TASK = re.compile(r"\w[\w:./-]*")
_PLAIN_MAKEFILE = re.compile(r"(?:[\w*-]+/)*(?:[\w*.-]+\.mk|Makefile(?:\.\w+)?)")
_MAX_NESTING = 3
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--cwd", "--dir")
_PACKAGE_OPTIONS = ("--filter", "-F", "--workspace", "workspace")
_WORKSPACE_FLAGS = ("-r", "--recursive", "--workspaces", "-ws", "-w", "--workspace-root")
_FLAGS = (*_WORKSPACE_FLAGS, "--parallel", "--stream", "--silent", "-s", "--bun")
_SMALL_WORDS = frozenset({"sure", "a", "an", "the", "it", "to", "your", "and", "or"})
_FILE_OPTION = re.compile(r"-f|--\w*file")
# Any other word after pnpm, yarn or bun is a script. The shortest words are aliases of these.
_OWN_COMMANDS = re.compile(
    r"add|approve-builds|audit|autoclean|bin|cache|cat-\w+|check|ci|config|constraints|create|dedupe|deploy|dlx"
    r"|doctor|env|exec|explain|fetch|global|help|import|info|init|install(?:-test)?|licenses|link|list"
    r"|login|logout|node|npm|outdated|owner|pack|patch(?:-\w+)?|plugin|pm|prune|publish|rebuild|remove"
    r"|repl|root|run|search|self-update|server|set|setup|stage|store|tag|uninstall|unlink|unplug|update"
    r"|upgrade(?:-interactive)?|versions?|view|why|workspaces?|recursive|ignored-builds|sbom|get|tst|\w\w?|v?\d.*"
    r"|access|adduser|bugs|deprecate|dist-tag|docs|ping|pkg|prefix|repo|show|token|unpublish|whoami"  # npm's
)


class Defined(NamedTuple):
    names: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()  # of other names that it answers to
    is_open: bool = False  # it may have any other

    def has(self, task: str) -> bool:
        return task in self.names or any(re.fullmatch(each, task) for each in self.patterns)


class Runner(NamedTuple):
    manifests: str  # a glob
    usual_names: tuple[str, ...]
    parse: Callable[[str, Sequence[str]], Defined]  # given a manifest's text and the project's files

    def read(self, text: str | None, paths: Sequence[str]) -> Defined:
        try:
            return self.parse(text, paths) if text and text.strip() else Defined(is_open=True)
        except (ValueError, AttributeError, TypeError, RecursionError):  # a broken manifest may have any
            return Defined(is_open=True)


class Call(NamedTuple):
    runner: Runner
    command: str  # without options or other tasks
    task: str
    folder: str = ""  # that an option names
    is_anywhere: bool = False  # it is for other packages of the workspace


def _in_makefile(text: str, paths: Sequence[str]) -> Defined:
    text = text.replace("\\\n", " ")
    heads = _expanded(re.findall(r"(?m)^ *(?!\.PHONY)([^\s#:=][^#:=\n]*)::?(?![:=])", text), text)
    targets = {each for head in heads for each in head.split()}
    patterns = (
        ".*".join(map(re.escape, each.split("%")[:4])) for each in targets if "%" in each and each.strip("%")
    )
    # What `eval` makes of a `define` is among the heads, but not a rule that is written inside the call.
    takes_any = re.search(r"(?m)^\.DEFAULT\b(?!_)|^[^\t\n]*\$\(eval\b[^\n]*:(?!=)", text)
    is_open = takes_any or any(not each.strip("%") for each in targets)
    names = frozenset(each for each in targets if "%" not in each)
    return Defined(names, tuple(patterns), bool(is_open) or _includes_others(text, paths))


def _expanded(heads: list[str], makefile: str) -> list[str]:
    """With all the values that each variable is given. Any other becomes `%`, which stands for anything."""
    values: dict[str, str] = {}
    for name, sign, value in re.findall(r"(?m)^[ \t]*(?:\w+ +)?(\w+) *([:?+!]*)=([^#\n]*)", makefile):
        values[name] = f"{values.get(name, '')} {'%' if '!' in sign else value}".strip()
    heads = [re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], "%"), each) for each in heads]
    for _ in range(_MAX_NESTING):
        heads = [re.sub(r"\$[({][^(){}]*[)}]|\$\d", "%", each) for each in heads]
    return ["%" if "$" in each else each for each in heads]


def _includes_others(makefile: str, paths: Sequence[str]) -> bool:
    """Whether it may include a file with targets that is none of the project's own makefiles."""
    lines = re.findall(r"(?m)^ *-?s?include\s([^#\n]*)", makefile)
    names = (name for line in lines for name in re.sub(r"\$\(wildcard ([^$()]*)\)", r"\1", line).split())
    return any(
        not (name.startswith(".env") or (_PLAIN_MAKEFILE.fullmatch(name) and matching(name, paths)))
        for name in names
    )


def _in_package(text: str, _paths: Sequence[str]) -> Defined:
    """`yarn run` and its kin also run the programs of dependencies."""
    package = json.loads(text)
    scripts = package.get("scripts") or {}
    lists = (package.get(key) or {} for key in ("dependencies", "devDependencies"))
    programs = {part for each in lists for name in each for part in name.lstrip("@").split("/")}
    programs |= {re.sub(r"(?:js|s|-cli)$", "", each) for each in programs}  # `@changesets/cli` is `changeset`
    programs |= {word for each in scripts.values() for word in re.findall(r"(?:^|&& )([\w-]+)", each)}
    return Defined(frozenset(scripts), ("|".join(map(re.escape, programs - {"test", "build", "dev"})),))


def _in_mise(text: str, _paths: Sequence[str]) -> Defined:
    config = tomllib.loads(text)
    tasks = config.get("tasks", {})
    aliases = re.findall(
        r"'([^']+)'", str([each.get("alias") for each in tasks.values() if isinstance(each, dict)])
    )
    return Defined(frozenset([*tasks, *aliases]), is_open="includes" in config.get("task_config", {}))


def _in_justfile(text: str, _paths: Sequence[str]) -> Defined:
    names = re.findall(r"(?m)^(?:@|alias |mod\?? )?([\w-]+)", text)
    return Defined(
        frozenset(names), (r".*::.*",), is_open=bool(re.search(r"(?m)^(?:import|set fallback)\b", text))
    )


MAKE = Runner("{[Mm]akefile,GNUmakefile,*.mk,Makefile.*}", ("Makefile", "makefile"), _in_makefile)
PACKAGE = Runner("package.json", ("package.json",), _in_package)
MISE = Runner("{*mise*.toml,**/*mise/config.toml}", ("mise.toml",), _in_mise)
JUST = Runner("{[Jj]ustfile,.justfile}", ("justfile", "Justfile"), _in_justfile)


def calls_in(words: Sequence[str]) -> Iterator[Call]:
    if not words or words[0] not in ("make", "just", "mise", "npm", "pnpm", "yarn", "bun"):
        return
    program, (operands, options) = words[0], _split(words[0], words[1:])
    folder = next((posixpath.normpath(options[each]) for each in _FOLDER_OPTIONS if each in options), "")
    if folder.startswith(("..", "/", "~", "$")) or any(map(_FILE_OPTION.fullmatch, options)):
        return
    is_anywhere = not options.keys().isdisjoint({*_PACKAGE_OPTIONS, *_WORKSPACE_FLAGS})
    for runner, start, task in _tasks(program, operands):
        if _TASK.fullmatch(task) and "--if-present" not in options:
            yield Call(runner, f"{start} {task}", task, "" if folder == "." else folder, is_anywhere)


def _split(program: str, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    operands, options, rest = list[str](), dict[str, str](), iter(arguments)
    for word in rest:
        option, equals, value = word.partition("=")
        if word == "--":
            break
        if option in (*_FOLDER_OPTIONS, *_PACKAGE_OPTIONS) or (program, option) == ("npm", "-w"):
            options[option] = value if equals else next(rest, "")
        elif word.startswith("-") or equals:
            is_before_the_script = program != "make" and operands in ([], ["run"])
            if is_before_the_script and not equals and option not in _FLAGS:
                return [], {}  # the next word may be its value
            options[option] = value
        elif not word.isdigit():  # as after -j
            operands.append(word)
    return operands, options


def _tasks(program: str, operands: list[str]) -> list[tuple[Runner, str, str]]:
    first, second = [*operands, "", ""][:2]
    if program == "make":
        is_prose = not _SMALL_WORDS.isdisjoint(operands)
        return [] if is_prose else [(MAKE, program, each) for each in operands]
    if program == "just":
        return [(JUST, program, first)]
    if program == "mise":
        return [(MISE, f"mise {first}", second)] if first in ("run", "r") else []
    if first in ("run", "run-script"):
        return [(PACKAGE, f"{program} {first}", second)]
    is_own = bool(_OWN_COMMANDS.fullmatch(first)) and (program, first) != ("pnpm", "check")
    if program == "npm":
        is_own = first not in ("test", "start")
    return [] if is_own or (program == "bun" and first in ("test", "build")) else [(PACKAGE, program, first)]
