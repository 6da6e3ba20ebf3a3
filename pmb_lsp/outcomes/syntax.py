"""Parses as much of a shell's grammar as decides what ran, and where its output and exit code went.

tree-sitter-bash does not serve here. After a pipeline of three commands it can take the next line for more
arguments, without an error, and it rejects common forms of here-documents and PowerShell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_MAX_DEPTH = 20
_MAX_TOKENS = 2_000
_BETWEEN_WORDS = re.compile(
    r"""(?:[ \t\r]|\\\r?\n|\#[^\n]*)++
    |(?P<redirection>(?:\d|&)?(?:>>|>\||>&|>|<<<|<<-?|<&|<)(?!\())
    |(?P<operator>&&|\|\||\|&|;;|[|&;()\n])""",
    re.VERBOSE,
)
# A backslash before a letter stays, since it is more often part of a Windows path than an escape.
_OUTSIDE_QUOTES = re.compile(
    r"""(?P<quote>")|(?P<nested>[$<>=]\()|'(?P<quoted>[^']*+)'|\\\n|\\(?P<escaped>[^\w.])
    |`(?P<ticked>[^`]*+)`|(?P<plain>(?:[^ \t\r\n|&;()<>'"`\\$=]++|[$=](?!\()|\\[\w.])++)""",
    re.VERBOSE,
)
_INSIDE_QUOTES = re.compile(
    r"""(?P<quote>")|(?P<nested>\$\()|\\(?P<escaped>["\\$`])|(?P<plain>[^"\\$]++|[\\$])"""
)
_CLOSERS = {"(": ")", "{": "}", "if": "fi", "case": "esac", "for": "done", "while": "done", "until": "done"}


class ShellSyntaxError(ValueError):
    pass


@dataclass(slots=True)
class Command:
    """A program with its words, or a block: a subshell, a group, a loop or a condition."""

    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    opener: str = ""
    body: list["Pipeline"] = field(default_factory=list)
    substitutions: list[list["Pipeline"]] = field(default_factory=list)  # what `$(...)` runs in its words


@dataclass(slots=True)
class Pipeline:
    commands: list[Command]
    then: str = ";"  # what joins it to the next: `;`, `&`, `&&` or `||`


class _Token(NamedTuple):
    kind: str
    text: str
    unquoted: str = ""
    substitutions: Sequence[list[Pipeline]] = ()


def parse(line: str) -> list[Pipeline]:
    return _block(_Lexer(line).tokens(0), "", 0)


def _block(tokens: Iterator[_Token], opener: str, depth: int) -> list[Pipeline]:
    if depth > _MAX_DEPTH:
        raise ShellSyntaxError("nested too deeply")
    pipelines = [Pipeline([Command()])]
    for kind, text, unquoted, substitutions in tokens:
        command = pipelines[-1].commands[-1]
        at_start = not (command.words or command.opener)
        if text == _CLOSERS.get(opener) and (at_start or command.opener or kind == "operator"):
            break
        if text in _CLOSERS and (at_start or kind == "operator"):
            command.opener, command.body = text, _block(tokens, text, depth + 1)
        elif kind == "redirection":
            command.redirections.append((text, next(tokens, _Token("", "")).unquoted))
        elif kind == "word":
            command.substitutions += substitutions
            if not (at_start and text in ("then", "else", "elif", "do", "time")):
                command.words.append(unquoted)
        elif text in ("|", "|&"):
            pipelines[-1].commands.append(Command())
        elif not at_start:  # else a blank line, a line that goes on, or PowerShell's call operator
            pipelines[-1].then = text if text in ("&", "&&", "||", ")") else ";"
            pipelines.append(Pipeline([Command()]))
    # The header `each in a b` is no command, and nor is a pattern of a `case`, which ends in `)`.
    body = pipelines[1:] if opener in ("for", "case") else pipelines
    return [each for each in body if each.then != ")" and (each.commands[0].words or each.commands[0].opener)]


def _ticked(text: str, depth: int) -> list[Pipeline]:
    try:
        return _block(_Lexer(text).tokens(depth), "", depth)
    except ShellSyntaxError:  # in PowerShell, a backtick is an escape
        return []


class _Lexer:
    def __init__(self, line: str) -> None:
        self._line = line
        self._position = 0

    def tokens(self, depth: int) -> Iterator[_Token]:
        """Comments and the text of here-documents are left out."""
        previous, delimiters = "", []
        for _ in range(_MAX_TOKENS):
            if self._position == len(self._line):
                return
            if not (mark := self._take(_BETWEEN_WORDS)):
                token = self._word(depth)
            elif mark.lastgroup:
                token = _Token(mark.lastgroup, mark[0])
            else:
                continue
            if previous in ("<<", "<<-"):
                delimiters.append(token.unquoted)
            previous = token.text
            yield token
            while previous == "\n" and delimiters:
                self._skip_here_document(delimiters.pop(0))
        raise ShellSyntaxError("too long to be worth reading")

    def _word(self, depth: int) -> _Token:
        """A substitution stays in the word as written."""
        start, unquoted, in_quotes = self._position, "", False
        substitutions = []
        while piece := self._take(_INSIDE_QUOTES if in_quotes else _OUTSIDE_QUOTES):
            if piece.lastgroup == "quote":
                in_quotes = not in_quotes
            elif piece.lastgroup == "nested":
                body = _block(self.tokens(depth + 1), "(", depth + 1)
                substitutions += [] if piece[0] == "=(" else [body]  # which is an array
                unquoted += self._line[piece.start() : self._position]
            elif piece.lastgroup == "ticked":
                substitutions.append(_ticked(piece["ticked"], depth + 1))
                unquoted += piece[0]
            elif piece.lastgroup:
                unquoted += piece[piece.lastgroup]
        if in_quotes or self._position == start:
            raise ShellSyntaxError("a quote is not closed")
        return _Token("word", self._line[start : self._position], unquoted, substitutions)

    def _skip_here_document(self, delimiter: str) -> None:
        last_line = re.compile(rf"^\t*{re.escape(delimiter)}\r?$", re.MULTILINE)
        end = last_line.search(self._line, self._position)
        self._position = end.end() if end else len(self._line)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._line, self._position):
            self._position = match.end()
        return match
