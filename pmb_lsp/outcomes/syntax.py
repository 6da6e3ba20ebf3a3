"""Parses as much of a shell's grammar as decides what ran, and where its output and exit code went."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_MAX_DEPTH = 20
_MAX_TOKENS = 2_000
_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\r?\n|\#[^\n]*)++
    |(?P<redirection>(?:\d|&)?(?:>>|>\||>&|>|<<<|<<-?|<&|<)(?!\())
    |(?P<operator>&&|\|\||\|&|;;|[|&;()\n])
    |(?P<word>(?:[$<>]\((?:[^()]|\([^()]*+\))*+\)|'[^']*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|\\.
        |[^ \t\r\n|&;()<>'"`\\])++)""",
    re.VERBOSE | re.DOTALL,
)
# A backslash before a letter stays, since it is more often part of a Windows path than an escape.
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\\n|\\([^\w.])""", re.DOTALL)
_CLOSERS = {"(": ")", "{": "}", "if": "fi", "for": "done", "while": "done", "until": "done"}


class ShellSyntaxError(ValueError):
    pass


@dataclass(slots=True)
class Command:
    """A program with its words, or a block: a subshell, a group, a loop or a condition."""

    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    opener: str = ""
    body: list["Pipeline"] = field(default_factory=list)


@dataclass(slots=True)
class Pipeline:
    commands: list[Command]
    then: str = ";"  # what joins it to the next: `;`, `&`, `&&` or `||`


def parse(line: str) -> list[Pipeline]:
    return _block(_tokens(line), "", 0)


def _block(tokens: Iterator[tuple[str, str]], closer: str, depth: int) -> list[Pipeline]:
    if depth > _MAX_DEPTH:
        raise ShellSyntaxError("nested too deeply")
    pipelines = [Pipeline([Command()])]
    for kind, text in tokens:
        command = pipelines[-1].commands[-1]
        at_start = not (command.words or command.opener)
        if text == closer and (at_start or command.opener or kind == "operator"):
            break
        if text in _CLOSERS and (at_start or kind == "operator"):
            command.opener, command.body = text, _block(tokens, _CLOSERS[text], depth + 1)
        elif kind == "redirection":
            command.redirections.append((text, _unquoted(next(tokens, ("", ""))[1])))
        elif kind == "word":
            if not (at_start and text in ("then", "else", "elif", "do", "time")):
                command.words.append(_unquoted(text))
        elif text in ("|", "|&"):
            pipelines[-1].commands.append(Command())
        elif not at_start:  # else a blank line, a line that goes on, or PowerShell's call operator
            pipelines[-1].then = text if text in ("&", "&&", "||") else ";"
            pipelines.append(Pipeline([Command()]))
    return [each for each in pipelines if each.commands[0].words or each.commands[0].opener]


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    """Each token's kind and text. Comments and the text of here-documents are left out."""
    position, previous, delimiters = 0, "", []
    for _ in range(_MAX_TOKENS):
        if position == len(line):
            return
        if not (token := _TOKEN.match(line, position)):
            raise ShellSyntaxError("a quote is not closed")
        position = token.end()
        if not token.lastgroup:
            continue
        if previous in ("<<", "<<-"):
            delimiters.append(_unquoted(token[0]))
        previous = token[0]
        yield token.lastgroup, token[0]
        while previous == "\n" and delimiters:
            end = re.compile(rf"^\t*{re.escape(delimiters.pop(0))}\r?$", re.MULTILINE).search(line, position)
            position = end.end() if end else len(line)
    raise ShellSyntaxError("too long to be worth reading")


def _unquoted(word: str) -> str:
    return _QUOTED.sub(
        lambda part: part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "") or part[3] or "", word
    )
