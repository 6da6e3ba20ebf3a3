"""Parses as much of cmd's grammar as decides what ran, and where its output and exit code went."""

import re

from pmb_lsp.domain.shell import shell_named
from pmb_lsp.outcomes.syntax import MAX_DEPTH, MAX_TOKENS, Command, Pipeline, ShellSyntaxError
from pmb_lsp.outcomes.windows.programs import program, with_slashes

_QUOTED = r'"[^"\n]*+"?'  # a quote ends with its line
_WORD = rf"(?:{_QUOTED}|\^(?s:.)|[^\s&|<>\"^)])++"
_OPERAND = rf"(?:{_QUOTED}|[^\s\"=])++"
_SPACE = re.compile(r"(?:[^\S\n]|[@,;]|\^\n)*+")
_NO_COMMAND = re.compile(r"(?i)\n|(?:rem(?![^\s.:/])|:)[^\n]*+")  # a comment or a label
_IF = re.compile(
    r"(?i)if\s++(?:/i\s++)?(?:not\s++)?"
    rf"(?:(?:exist|defined|errorlevel)\s++|{_OPERAND}(?:\s*+==\s*+|\s++(?:equ|neq|[lg]eq|lss|gtr)\s++))"
    rf"(?:{_QUOTED}|[^\s\"])++"
)
_ELSE = re.compile(r"(?i)[^\S\n]*+else\b")
_FOR = re.compile(
    rf"(?i)for\s(?P<options>(?:{_QUOTED}|[^\"(\n])*+)\(\s*+"
    rf"(?:(?P<mark>['`])(?P<run>[^\n]*?)(?P=mark)|(?:{_QUOTED}|\^.|[^\")^])*+)\s*+\)\s*+do\b"
)
_JOINT = re.compile(r"&&|\|\||[&|]")
_PIECE = re.compile(
    rf"(?P<by>(?:(?<![^\s)])\d)?(?:>>?|<))(?:&(?P<stream>\d)|[^\S\n]*+(?P<file>{_WORD}))"
    rf"|\^\n?(?P<escaped>(?s:.)?)|{_QUOTED}|[^\s&|<>\"^)]++|[^\S\n]++"
)
_CLOSER, _OPENER = re.compile(r"\)"), re.compile(r"\(")
_ARGUMENT = re.compile(r'(?:\\"|"(?:\\"(?!$)|[^"])*+"?|[^\s"])++')
_BUILTIN = re.compile(
    r"(?is)(?:call\s++(?!:))?(?:(cd|chdir|pushd|popd|echo|set|exit|goto|type|dir|del|erase|rd|rmdir|copy|move"
    r"|start|setlocal|endlocal)(?:(?=[\s/\\\"]|\Z)|(?<=cd)(?=\.)|(?<=echo)[.:(]|(?<=goto):))?\s*+(.*)"
)
_POSIX_NAMES = {"type": "cat", "dir": "ls", "copy": "cp", "move": "mv", "setlocal": "set", "endlocal": "set"}
_POSIX_NAMES |= dict.fromkeys(("del", "erase", "rd", "rmdir"), "rm")
_REMOVING = {"/s": "-r", "/q": "-f", "/f": "-f"}
_VARIABLE = re.compile(r"%(\w+)%|!(\w+)!|%%?(~\w+|[a-zA-Z\d]\b)")


def parse_cmd(line: str) -> list[Pipeline]:
    return _Parser(line.replace("\r", "")).block(0)


class _Parser:
    def __init__(self, line: str) -> None:
        self._line = line
        self._position = self._tokens = self._parentheses = 0

    def block(self, depth: int) -> list[Pipeline]:
        pipelines = []
        while self._take(_SPACE) and self._position < len(self._line):
            if self._parentheses and self._take(_CLOSER):
                break
            if not self._take(_NO_COMMAND):
                pipelines += self._chain(depth)
        return pipelines

    def _chain(self, depth: int) -> list[Pipeline]:
        """To the end of the line, or of the parentheses."""
        pipelines = [Pipeline([self._command(depth)])]
        while joint := self._take(_JOINT):
            command = self._command(depth)
            if joint[0] == "|":
                pipelines[-1].commands.append(command)
            else:
                pipelines[-1].then = ";" if joint[0] == "&" else joint[0]
                pipelines.append(Pipeline([command]))
        return [each for each in pipelines if each.commands[0].words or each.commands[0].opener]

    def _command(self, depth: int) -> Command:
        self._tokens += 1
        if depth > MAX_DEPTH or self._tokens > MAX_TOKENS:
            raise ShellSyntaxError("too long to be worth reading")
        self._take(_SPACE)
        if not self._line.startswith("\n", self._position) and self._take(_NO_COMMAND):
            return Command()
        if self._take(_IF):
            body = self._chain(depth + 1)
            return Command(opener="if", body=body + (self._chain(depth + 1) if self._take(_ELSE) else []))
        if loop := self._take(_FOR):
            runs = loop["run"] and (loop["mark"] == "`") == ("usebackq" in loop["options"].lower())
            inner = [_Parser(re.sub(r"\^(.)", r"\1", loop["run"])).block(depth + 1)] if runs else []
            return Command(opener="for", body=self._chain(depth + 1), substitutions=inner)
        if self._take(_OPENER):
            self._parentheses += 1
            body = self.block(depth + 1)
            self._parentheses -= 1
            has_else = _ELSE.match(self._line, self._position)
            return Command(opener="{", body=body, redirections=[] if has_else else self._text()[1])
        text, redirections = self._text()
        command = _translated(text)
        command.redirections = redirections
        return command

    def _text(self) -> tuple[str, list[tuple[str, str]]]:
        """A command with its quotes, and apart from it the redirections, which may stand anywhere in it."""
        pieces, redirections = [], []
        while piece := self._take(_PIECE) or (None if self._parentheses else self._take(_CLOSER)):
            if piece.lastgroup == "stream":
                redirections.append((f"{piece['by']}&", piece["stream"]))
            elif piece.lastgroup == "file":
                file = _path(piece["file"])
                redirections.append((piece["by"], "/dev/null" if file.lower() == "nul" else file))
            else:
                pieces.append(piece[piece.lastgroup or 0])
        if self._line.startswith(("<", ">"), self._position):
            raise ShellSyntaxError("a redirection has no file")
        return "".join(pieces).strip(), redirections

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._line, self._position):
            self._position = match.end()
        return match


def _translated(text: str) -> Command:
    """cmd's own commands get the words of the POSIX commands that do the same."""
    match = _BUILTIN.match(text)
    name, rest = ((match[1] or "").lower(), match[2]) if match else ("", text)
    arguments = _arguments(rest)
    if not name:
        return _program(rest, arguments) if arguments else Command()
    command = Command(spellings=[[name, *(each.lower() if each[:1] == "/" else each for each in arguments)]])
    switches = [each.lower() for word in arguments if word[:1] == "/" for each in re.findall(r"/\w", word)]
    operands = [each for each in arguments if not re.fullmatch(r"(?:/[\w:-]{1,5})+", each)]
    match name:
        case "cd" | "chdir" | "pushd":
            folder = _path(re.sub(r"(?i)^/d\b\s*", "", rest))
            command.words = ["pushd" if name == "pushd" else "cd", folder] if folder else ["pwd"]
        case "echo" | "set":
            command.words, command.is_builtin = [name, rest], True
        case "exit" | "goto":  # `%errorlevel%` has its value from before the line began
            command.words = ["exit", *(each for each in operands if each.isdecimal() and name == "exit")]
        case "start":
            titled = re.sub(r'(?i)^(?:/d\s*(?:"[^"]*"|\S+)\s*|/\w+\s+|"[^"]*"\s+(?=\S))', "", rest)
            started = re.sub(r'(?i)^(?:/d\s*(?:"[^"]*"|\S+)\s*|/\w+\s+|""\s+)*', "", titled)
            command.words = ["start"]
            command.substitutions = [[Pipeline([_program(started, _arguments(started))])]] if started else []
        case _:
            posix = _POSIX_NAMES.get(name, name)
            flags = [_REMOVING[each] for each in switches if each in _REMOVING and posix == "rm"]
            command.words, command.is_stand_in = (
                [posix, *flags, *map(_path, operands)],
                name in ("type", "dir"),
            )
    return command


def _program(text: str, words: list[str]) -> Command:
    if shell_named(words[0]) == "cmd" and (script := re.search(r"(?is)\s/[ck]\s*+(.*)", text)):
        return Command(["cmd", "/c", script[1]])  # it reads its own quotes
    if words[0].lower() == "find":
        words = ["findstr", *words[1:]]
    return program([with_slashes(words[0]), *words[1:]])


def _arguments(text: str) -> list[str]:
    """As a program splits its command line."""
    return [re.sub(r'\\(")(?!$)|"', r"\1", word) for word in _ARGUMENT.findall(text)]


def _path(text: str) -> str:
    """A variable is written as in POSIX, which marks the path as one that only the shell knows."""
    path = text.replace('"', "").replace("\\", "/").strip()
    return _VARIABLE.sub(lambda variable: f"${{{variable[variable.lastindex or 0]}}}", path)
