"""Parses as much of a POSIX shell's grammar as decides what ran, and where its output and exit code went.

tree-sitter-bash does not serve here. After a pipeline of three commands it can take the next line for more
arguments, without an error, and it rejects common forms of here-documents.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_DEPTH = 20
MAX_TOKENS = 2_000
_ARITHMETIC = r"\(\((?:[^()]++|\([^()]*+\))*+\)\)"
_BETWEEN_WORDS = re.compile(
    rf"""(?:[ \t\r]|\\\r?\n|\#[^\n]*)++
    |(?P<redirection>(?:\d|&)?(?:>>|>\||>&|>|<<<|<<-?|<&|<)(?!\())
    |(?P<operator>&&|\|\||\|&|;;|(?!{_ARITHMETIC})[|&;()\n])""",
    re.VERBOSE,
)
# A backslash before a letter stays, since it is more often part of a Windows path than an escape.
_OUTSIDE_QUOTES = re.compile(
    rf"""(?P<expansion>\$?{_ARITHMETIC}|\$\{{[^{{}}()]*+\}})
    |\$'(?P<with_escapes>(?:[^'\\]++|\\.)*+)'
    |(?P<quote>")|(?P<nested>[$<>=@]\()|'(?P<quoted>[^']*+)'|\\\n|\\(?P<escaped>[^\w.])
    |`(?P<ticked>[^`]*+)`|(?P<plain>(?:[^ \t\r\n|&;()<>'"`\\$=@]++|[$=@](?![({{'"])|\\[\w.])++|[$=@])""",
    re.VERBOSE,
)
_INSIDE_QUOTES = re.compile(
    r"""(?P<quote>")|(?P<nested>\$\()|\\(?P<escaped>["\\$`])|(?P<plain>[^"\\$]++|[\\$])"""
)
_CLOSERS = {"(": ")", "{": "}", "if": "fi", "case": "esac", "for": "done", "while": "done", "until": "done"}
_BEFORE_A_COMMAND = ("then", "else", "elif", "do", "time")


class ShellSyntaxError(ValueError):
    pass


@dataclass(slots=True)
class Command:
    """A program with its words, or a block: a subshell, a group, a loop, a condition or a function."""

    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    opener: str = ""
    body: list["Pipeline"] = field(default_factory=list)
    substitutions: list[list["Pipeline"]] = field(default_factory=list)  # what `$(...)` runs in its words
    here_text: list[str] = field(default_factory=list)  # its input, from a here-document or `<<<`
    # PowerShell's and cmd's own commands have the `words` of the POSIX commands that do the same.
    spellings: list[list[str]] = field(default_factory=list)  # its words before that
    is_stand_in: bool = False  # its `words` only show what becomes of output, so no rule is about them
    is_builtin: bool = False  # it starts no program, and so leaves the last program's exit code standing


@dataclass(slots=True)
class Pipeline:
    commands: list[Command]
    then: str = ";"  # what joins it to the next: `;`, `&`, `&&` or `||`
    decides: bool = False  # its block ends with its exit code, whatever follows it
    may_fail_falsely: bool = False  # the shell may report a failure where its program had none


class _Token(NamedTuple):
    kind: str
    text: str
    unquoted: str = ""
    substitutions: Sequence[list[Pipeline]] = ()
    here_text: list[str] | None = None  # a here-document's is filled in at the end of the line


def parse(line: str) -> list[Pipeline]:
    return _block(_Lexer(line).tokens(0), "", 0)


def _block(tokens: Iterator[_Token], opener: str, depth: int) -> list[Pipeline]:
    if depth > MAX_DEPTH:
        raise ShellSyntaxError("nested too deeply")
    pipelines = [Pipeline([Command()])]
    for kind, text, unquoted, substitutions, _ in tokens:
        command = pipelines[-1].commands[-1]
        at_start = not (command.words or command.opener)
        if text == _CLOSERS.get(opener) and (at_start or command.opener or text in (")", "}")):
            break
        if command.words[:1] == ["[["] and command.words[-1] != "]]":  # its `||` and `(` are its own
            command.words.append(text)
            command.substitutions += substitutions
        elif text in _CLOSERS and (at_start or text == "(" or (text == "{" and _takes_a_block(command))):
            _open(pipelines, text, _block(tokens, text, depth + 1))
        elif kind == "redirection":
            _redirect(command, text, next(tokens, _Token("", "")))
        elif kind == "word":
            command.substitutions += substitutions
            command.words += [] if at_start and text in _BEFORE_A_COMMAND else [unquoted]
        elif text in ("|", "|&"):
            pipelines[-1].commands.append(Command())
        # Else it is a blank line, or a line that goes on.
        elif not (at_start or _names_a_function(command)):
            pipelines[-1].then = text if text in ("&", "&&", "||", ")") else ";"
            pipelines.append(Pipeline([Command()]))
    return _without_headers(pipelines, opener)


def _without_headers(pipelines: list[Pipeline], opener: str) -> list[Pipeline]:
    """The header `each in a b` is no command, and nor is a pattern of a `case`, which ends in `)`."""
    if opener in ("for", "case"):
        pipelines[0] = Pipeline([Command(substitutions=pipelines[0].commands[0].substitutions)])
    return [each for each in pipelines if each.then != ")" and not _is_empty(each.commands[0])]


def _redirect(command: Command, operator: str, target: _Token) -> None:
    command.redirections.append((operator, target.unquoted))
    command.substitutions += target.substitutions
    if operator.startswith("<<"):
        command.here_text = [target.unquoted] if target.here_text is None else target.here_text


def _is_empty(command: Command) -> bool:
    return not (command.words or command.opener or command.substitutions)


def _names_a_function(command: Command) -> bool:
    """`name()` or `function name`, whose body is to come."""
    if command.words[:1] == ["function"]:
        return len(command.words) == 2
    return len(command.words) == 1 and command.opener == "(" and not command.body


def _takes_a_block(command: Command) -> bool:
    return bool(command.opener) or _names_a_function(command)


def _open(pipelines: list[Pipeline], opener: str, body: list[Pipeline]) -> None:
    """Gives the last command its block."""
    command = pipelines[-1].commands[-1]
    if body and _names_a_function(command):
        command.words, command.opener, command.body = command.words[-1:], "function", body
    elif command.opener or (command.words and opener == "{"):  # a second block, which may not run
        pipelines.append(Pipeline([Command(opener="if", body=body)]))
    else:
        command.opener, command.body = opener, body


def _ticked(text: str, depth: int) -> list[Pipeline]:
    try:
        return _block(_Lexer(text).tokens(depth), "", depth)
    except ShellSyntaxError:  # the rest of the line still runs
        return []


class _Lexer:
    def __init__(self, line: str) -> None:
        self._line = line
        self._position = 0

    def tokens(self, depth: int) -> Iterator[_Token]:
        """Comments are left out."""
        previous, documents = "", list[tuple[str, list[str]]]()
        for _ in range(MAX_TOKENS):
            if self._position == len(self._line):
                return
            if not (mark := self._take(_BETWEEN_WORDS)):
                token = self._word(depth)
            elif mark.lastgroup:
                token = _Token(mark.lastgroup, mark[0])
            else:
                continue
            if previous in ("<<", "<<-"):
                documents.append((token.unquoted, []))
                token = token._replace(here_text=documents[-1][1])
            previous = token.text
            yield token
            while previous == "\n" and documents:
                delimiter, text = documents.pop(0)
                text.append(self._here_document(delimiter))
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
                substitutions += [] if piece[0] in ("=(", "@(") else [body]  # an array, or a glob
                unquoted += self._line[piece.start() : self._position]
            elif piece.lastgroup == "ticked":
                substitutions.append(_ticked(piece["ticked"], depth + 1))
                unquoted += piece[0]
            elif piece.lastgroup:
                unquoted += piece[piece.lastgroup]
        if in_quotes or self._position == start:
            raise ShellSyntaxError("a quote is not closed")
        return _Token("word", self._line[start : self._position], unquoted, substitutions)

    def _here_document(self, delimiter: str) -> str:
        last_line = re.compile(rf"^\t*{re.escape(delimiter)}\r?$", re.MULTILINE)
        end = last_line.search(self._line, self._position)
        text = self._line[self._position : end.start() if end else None]
        self._position = end.end() if end else len(self._line)
        return text

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._line, self._position):
            self._position = match.end()
        return match
