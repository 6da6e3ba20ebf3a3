"""Finds the programs in a command line, under their wrappers."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from pathlib import PureWindowsPath

_OPERATOR = re.compile(r"[|&;()\n]+")
_REDIRECTION = re.compile(r"(?<!\S)(?:\d*|&)>>?(?:&\d+|\s*[^\s|&;]+)")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_SHELL = re.compile(r"(?:ba|z|da|fi)?sh")
_WRAPPER = re.compile(
    r"(?:pmb-lsp run|env|time|nice|npx|uvx|timeout \S+|(?:uv|poetry|pdm|hatch|pipenv|coverage) run|pnpm exec"
    r"|py(?:thon[\d.]*)?)(?: (?:--(?:extra|group|with|python|package|from)|-[WX]) \S+| -\S+)* "
)


@dataclass(frozen=True, slots=True)
class Step:
    command: str  # the program's bare name and its arguments
    folder: str  # where an earlier `cd` led
    variables: list[str]  # set for this command alone
    exit_code_is_own: bool  # false before a pipe, `||` or `;`
    alone: bool  # nothing else in the line could have failed instead


def steps(command_line: str) -> list[Step]:
    lexer = shlex.shlex(_REDIRECTION.sub("", command_line.strip()), posix=True, punctuation_chars="|&;()\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote: no shell ran this
        return []
    commands: list[list[str]] = [[]]
    operators = []
    for token in tokens:
        if _OPERATOR.fullmatch(token):
            commands.append([])
            operators.append(token)
        else:
            commands[-1].append(token)
    found, folder = [], ""
    for position, words in enumerate(commands):
        if words[:1] == ["cd"]:
            folder = posixpath.join(folder, " ".join(words[1:]) or "~")
        elif len(commands) == 1 and len(words) > 2 and _is_shell_script(words):
            return steps(words[2])
        elif words:
            own = "||" not in operators and all(operator == "&&" for operator in operators[position:])
            variables = [word for word in words if re.match(r"[A-Z_]+=", word)]
            found.append(Step(_unwrapped(words), folder, variables, own, len(commands) == 1))
    return found


def _is_shell_script(words: list[str]) -> bool:
    return bool(_SHELL.fullmatch(_bare_name(words[0])) and re.fullmatch(r"-\w*c", words[1]))


def _unwrapped(words: list[str]) -> str:
    while words:
        if _ASSIGNMENT.fullmatch(words[0]):
            words = words[1:]
            continue
        command = " ".join([_bare_name(words[0]), *words[1:]])
        if not (wrapper := _WRAPPER.match(command)):
            return command
        words = command[wrapper.end() :].split()
    return ""


def _bare_name(program: str) -> str:
    return PureWindowsPath(program).name.removesuffix(".exe").removesuffix(".cmd")
