"""Parses as much of PowerShell's grammar as decides what ran, and where its output and exit code went."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pmb_lsp.domain.shell import shell_named
from pmb_lsp.outcomes.syntax import MAX_DEPTH, MAX_TOKENS, Command, Pipeline, ShellSyntaxError
from pmb_lsp.outcomes.windows.cmdlets import WRITES_A_FILE, translated
from pmb_lsp.outcomes.windows.statements import Statement, builtin, joined

_PLAIN_QUOTES = str.maketrans("‘’‚‛“”„", "''''\"\"\"")  # PowerShell takes these for quotes
_BLANK = r"[^\S\n]|`\r?\n|<\#(?s:.*?)(?:\#>|\Z)|\#[^\n]*+"
_SPACE, _LINES, _GAP = (re.compile(rf"(?:{_BLANK}{more})*+") for more in ("", r"|\n", r"|[\n;]"))
_KEYWORD = re.compile(
    r"(?i)(?::\w+\s+)?(if|elseif|else|while|until|for|foreach|do|switch|try|catch|finally|trap|function|filter"
    r"|param|begin|process|end|class|enum|data|exit|return|throw|break|continue)(?![^\s;(){}\[$\"'])"
)
_NEXT_CLAUSE = re.compile(r"(?i)(?:else|elseif|catch|finally)\s*+[({\[]")
_JUMPS = ("exit", "return", "throw", "break", "continue")
_LOOPS = ("while", "until", "for", "foreach", "do")
_HEADING = re.compile(r"[^(){}\n;]*+")  # a function's name, the types to catch, or a switch's options
_LOOP_VARIABLE = re.compile(r"(?i)\s*+\$\S++\s++in\b")
_END_OF_COMMAND = re.compile(r"[\n;|&)}]|\Z")
_PIPE = re.compile(r"\s*+\|(?!\|)")
_JOINT = re.compile(r"&&|\|\||&")
_CALL = re.compile(r"&(?!&)|\.(?=[\s$({\"'])")
_EXPRESSION = re.compile(r"[$(\"'@\[{!,+-]|(?:0x[\da-fA-F]++|\d[\d.]*+)(?i:[kmgt]b)?(?![\w\\-]|/[A-Za-z])")
_ASSIGNS = re.compile(r"(?:[-+*/%]|\?\?)?=")
_REDIRECTION = re.compile(r"([1-6*]?)(?:>&([12])|(>>?))")
_VARIABLE = r"\$(?:\{[^{}]*+\}|\w++(?::(?:\w++|\?))?+)"
_STRING = re.compile(
    r"""@(?P<mark>['"])[^\S\n]*+\n(?P<here>(?s:.*?))(?:\r?\n|(?<=\n))(?P=mark)@|'(?P<single>(?:[^']++|'')*+)'"""
)
_IN_QUOTES = re.compile(rf'`(?P<escaped>(?s:.))|"(?P<doubled>")|(?P<variable>{_VARIABLE})|[^"`$]++|\$(?!\()')
_IN_A_WORD = re.compile(
    rf"""`(?P<escaped>[^\r\n])|(?P<variable>{_VARIABLE})|(?!@[({{'"])[^\s|&;(){{}},'"`$]++|\$(?!\()"""
)
_IN_AN_EXPRESSION = re.compile(rf"""{_VARIABLE}|[\w.:\\]++|(?![$@][({{'"])[^\s|&;(){{}}\[\]'"`>]""")
_OPENER = re.compile(r"[$@]?\(|@?\{")
_AWAITS_AN_OPERAND = re.compile(r"(?:[,*/%?:.]|(?<!\+)\+|(?<!-)-|\s-[a-zA-Z]+)\Z")
_VERBATIM = re.compile(r"--%([^\n|]*+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_LONGEST_PATH = 260
_PASSES_LINES_ON = re.compile(r'(?i)\s*(?:write-(?:host|output) )?"?\$_(?:\.tostring\(\))?"?\s*')
_REPLACES = re.compile(r"(?i)-[ci]?replace\b|\.replace\(")

Nested = list[list[Pipeline]]  # what runs inside a word or an expression


def parse_powershell(line: str) -> list[Pipeline]:
    return _Parser(line.translate(_PLAIN_QUOTES)).block("", prints=True)


class _Parser:
    """`prints` says whether an expression's value is printed, or else used by the code around it."""

    def __init__(self, line: str) -> None:
        self._line = line
        self._position = self._depth = self._tokens = 0
        self._constants: dict[str, str] = {}  # as after `$python = '.venv\python.exe'`

    def block(self, closer: str, *, prints: bool) -> list[Pipeline]:
        statements = []
        with self._deeper():
            while self._goes_on(closer):
                statements.append(self._statement(prints))
        return joined(statements)

    def _statement(self, prints: bool) -> Statement:
        self._count()
        if keyword := self._take(_KEYWORD):
            name = keyword[1].lower()
            return self._jump(name) if name in _JUMPS else self._compound(name, prints)
        start = self._position
        pipelines = self._pipeline(prints)
        while joint := self._take(_JOINT):
            pipelines[-1].then = joint[0]
            if joint[0] == "&":
                break
            self._take(_LINES)
            pipelines += self._pipeline(prints)
        return Statement(pipelines, text=self._since(start))

    def _jump(self, keyword: str) -> Statement:
        self._take(_SPACE)
        start, value = self._position, list[Pipeline]()
        if keyword in ("break", "continue"):
            self._take(_HEADING)
        elif not self._sees(_END_OF_COMMAND):
            with self._deeper():
                value = self._statement(prints=False).pipelines
        text = self._since(start)
        code = ["1"] if keyword == "throw" else [text] if keyword == "exit" and text.isdecimal() else []
        command = builtin(["exit", *code], [value])
        command.spellings = [["exit", *(code or ([text] if keyword == "exit" else []))]]
        return Statement([Pipeline([command])], keyword, text)

    def _compound(self, keyword: str, prints: bool) -> Statement:
        """Each clause, such as an `else` or a `catch`, is a statement of its own."""
        self._take(_LINES)
        heading, condition, body = self._text(_HEADING), list[Pipeline](), list[Pipeline]()
        self._take(_LINES)
        start = self._position
        if self._skips("("):
            self._take(_LOOP_VARIABLE)
            if keyword in ("param", "function"):
                self._enclosed(")")
            else:
                condition = self.block(")", prints=False)
        text = self._since(start)[1:-1]
        self._take(_LINES)
        if self._skips("{"):
            if keyword in ("switch", "class", "enum"):
                clauses = self._enclosed("}")
                body = [each for clause in clauses for each in clause] if keyword == "switch" else []
            else:
                body = self.block("}", prints=prints)
        elif keyword not in ("while", "until", "param"):
            raise ShellSyntaxError(f"{keyword} has no block")
        if keyword in ("function", "filter"):
            command = Command([heading.strip().lower().rpartition(":")[2]], opener="function", body=body)
        else:
            command = Command(opener="for" if keyword in _LOOPS else "if", body=[*condition, *body])
        return Statement([Pipeline([command])], keyword, text, body)

    def _pipeline(self, prints: bool) -> list[Pipeline]:
        """There are several only if a statement is assigned to a variable."""
        start, nested = self._position, Nested()
        if self._sees(_EXPRESSION):
            value = self._expression(nested)
            if self._take(_ASSIGNS):
                return self._assignment(value, nested)
            redirections = self._redirections(nested)
            is_printed = prints or redirections or self._sees(_PIPE)
            commands = _printing(self._line[start : self._position], value, nested) if is_printed else []
            commands = commands or [builtin([], nested)]
            commands[-1].redirections = redirections
        else:
            commands = [self._command()]
        while self._take(_PIPE):
            self._take(_LINES)
            commands.append(self._command(is_piped=True))
        if file := next((to for by, to in commands[-1].redirections if by == WRITES_A_FILE), None):
            for command in commands[:-1]:
                command.redirections.append((">", file))
        redirects_errors = any(by[0] in "2&" for each in commands for by, _ in each.redirections)
        # Before PowerShell 7.2, any text on a redirected stderr makes a command count as failed.
        return [Pipeline(commands, may_fail_falsely=redirects_errors)]

    def _assignment(self, target: str, nested: Nested) -> list[Pipeline]:
        name, is_plain = target.lower(), self._line[self._position - 2] not in "+-*/%?"
        self._take(_LINES)
        if self._skips("{"):  # it runs only when it is called
            return [Pipeline([Command([name], opener="function", body=self.block("}", prints=True))])]
        with self._deeper():
            value = self._statement(prints=False)
        self._constants.pop(name, None)
        constant = re.fullmatch(r"""'([^']*)'|"([^"$`]*)\"""", value.text)
        if constant and is_plain and self._depth == 1 and len(value.text) <= _LONGEST_PATH:
            self._constants[name] = value.text[1:-1]
        last = value.pipelines[-1].commands
        if last[0].words or last[0].opener or len(last) > 1:
            for command in last:  # the variable takes the output, as a file would
                command.redirections.append((">", name))
            return value.pipelines
        setting = f"{target[1:].rpartition(':')[2]}={value.text}"
        words = ["export" if name.startswith("$env:") else "set", setting]
        return [Pipeline([builtin(words, [*nested, value.pipelines])])]

    def _command(self, *, is_piped: bool = False) -> Command:
        is_called = bool(self._take(_CALL))
        nested, blocks, redirections = Nested(), Nested(), list[tuple[str, str]]()
        arguments: list[list[str]] = []  # each is an array, mostly of one word
        while True:
            redirections += self._redirections(nested)
            start = self._position
            if self._sees(_END_OF_COMMAND):
                break
            if verbatim := self._take(_VERBATIM):
                arguments += [[word.strip('"')] for word in re.findall(r'"[^"]*"|\S+', verbatim[1])]
            elif self._skips("{"):
                blocks.append(self.block("}", prints=True))
                arguments.append([self._since(start)[1:-1]])
                is_called &= len(arguments) == 1
            elif arguments and self._skips(","):
                self._take(_LINES)
                arguments[-1] += [] if self._sees(_END_OF_COMMAND) else [self._word(nested)]
            else:
                arguments.append([self._word(nested)])
                is_called &= len(arguments) > 1
        if not arguments:
            raise ShellSyntaxError("a command is missing")
        if is_called and blocks:  # `& { ... }` succeeds whatever fails in it
            return Command([], redirections, "if", blocks[0], nested)
        command = _with_blocks(translated(arguments, is_piped=is_piped), blocks, arguments[-1][0])
        command.redirections += redirections
        command.substitutions += nested
        command.is_builtin &= builtin([], command.substitutions).is_builtin
        return command

    def _redirections(self, nested: Nested) -> list[tuple[str, str]]:
        found = []
        while self._take(_SPACE) and (match := self._take(_REDIRECTION)):
            self._take(_SPACE)
            stream, target = match[1] or "1", match[2] or self._word(nested).replace("\\", "/")
            target = "/dev/null" if target.lower() in ("$null", "nul") else target
            if match[2]:
                found += [("2>&", "1")] if stream in "2*" else []
            elif stream in "12*":
                found.append(({"1": ">", "2": "2>", "*": "&>"}[stream], target))
        return found

    def _word(self, nested: Nested) -> str:
        """Without its quotes. What is computed stays as written, in `$(...)`."""
        self._count()
        start, pieces = self._position, list[str]()
        is_a_value = self._line.startswith(("$", "(", "@"), start)
        while True:
            at = self._position
            if (text := self._string(nested)) is not None:
                pieces.append(text)
                if at == start and not self._line.startswith(".", self._position):
                    break
                is_a_value |= at == start
            elif piece := self._take(_IN_A_WORD):
                pieces.append(self._unescaped(piece))
            elif (at == start or is_a_value or self._line.startswith("$(", at)) and self._group(nested):
                pieces.append("$" + self._since(at).removeprefix("$"))
            else:
                break
        if self._position == start or self._line[start] == "<":
            raise ShellSyntaxError("this is no PowerShell")
        return "".join(pieces)

    def _string(self, nested: Nested) -> str | None:
        if quoted := self._take(_STRING):
            if quoted["mark"] == '"' and "$(" in quoted["here"]:
                self._expand(quoted.start("here"), quoted.end("here"), nested)
                self._position = quoted.end()
            return quoted["here"] if quoted["mark"] else quoted["single"].replace("''", "'")
        if not self._skips('"'):
            return None
        pieces = []
        while True:
            start = self._position
            if piece := self._take(_IN_QUOTES):
                pieces.append(self._unescaped(piece))
            elif self._skips('"'):
                return "".join(pieces)
            elif self._group(nested):
                pieces.append(self._since(start))
            else:
                raise ShellSyntaxError("a quote is not closed")

    def _expand(self, start: int, end: int, nested: Nested) -> None:
        """Reads each `$(...)` of a here-string."""
        self._position = start
        while found := re.compile(r"(?<!`)\$\(").search(self._line, self._position, end):
            self._position = found.start()
            self._group(nested)

    def _unescaped(self, piece: re.Match[str]) -> str:
        if piece.lastgroup == "variable":
            return self._constants.get(piece[0].lower(), piece[0])
        return _ESCAPES.get(piece[piece.lastgroup], piece[piece.lastgroup]) if piece.lastgroup else piece[0]

    def _expression(self, nested: Nested) -> str:
        """Reads up to a pipe, a redirection, an assignment or the statement's end. A string is unquoted."""
        start = self._position
        text, end = self._string(nested), self._position
        while self._take(_SPACE):
            if self._line.startswith("\n", self._position) and _AWAITS_AN_OPERAND.search(
                self._line, max(start, end - 20), end
            ):
                self._take(_LINES)
            if any(map(self._sees, (_END_OF_COMMAND, _ASSIGNS, _REDIRECTION))):
                break
            self._operand(nested)
            text, end = None, self._position
        return self._line[start:end] if text is None else text

    def _operand(self, nested: Nested) -> None:
        if self._skips("["):
            nested += self._enclosed("]")
        elif not (self._string(nested) is not None or self._group(nested) or self._take(_IN_AN_EXPRESSION)):
            raise ShellSyntaxError("this is no PowerShell")

    def _group(self, nested: Nested) -> bool:
        """Reads what is in parentheses or braces, if that comes next."""
        follows_a_name = self._line[self._position - 1 : self._position].isalnum()
        if not (opener := self._text(_OPENER)):
            return False
        self._count()
        if opener == "(" and follows_a_name:  # a method's arguments, in which a bare word is no command
            nested += self._enclosed(")")
        elif opener == "@{":
            self._hash_table(nested)
        else:
            nested.append(self.block("}" if opener == "{" else ")", prints=False))
        return True

    def _hash_table(self, nested: Nested) -> None:
        with self._deeper():
            while self._goes_on("}"):
                if not self._sees(_NEXT_CLAUSE):  # of the value before it
                    self._expression(nested)
                    if not self._take(_ASSIGNS):
                        raise ShellSyntaxError("a key has no value")
                self._take(_LINES)
                nested.append(self._statement(prints=False).pipelines)

    def _enclosed(self, closer: str) -> Nested:
        nested = Nested()
        with self._deeper():
            while self._goes_on(closer):
                self._operand(nested)
        return nested

    def _goes_on(self, closer: str) -> bool:
        self._take(_GAP)
        if self._position == len(self._line) and closer:
            raise ShellSyntaxError(f"a {closer} is missing")
        return not (self._skips(closer) if closer else self._position == len(self._line))

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ShellSyntaxError("nested too deeply")
        yield
        self._depth -= 1

    def _count(self) -> None:
        self._tokens += 1
        if self._tokens > MAX_TOKENS:
            raise ShellSyntaxError("too long to be worth reading")

    def _since(self, start: int) -> str:
        return self._line[start : self._position].strip()

    def _sees(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._line, self._position))

    def _skips(self, text: str) -> bool:
        is_next = self._line.startswith(text, self._position)
        self._position += len(text) * is_next
        return is_next

    def _text(self, pattern: re.Pattern[str]) -> str:
        return match[0] if (match := self._take(pattern)) else ""

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._line, self._position):
            self._position = match.end()
        return match


def _printing(written: str, value: str, nested: Nested) -> list[Command]:
    """The commands that would print an expression. A variable is read as a file is."""
    if written.startswith("(") and nested:
        source = Command(opener="if", body=nested[0])
        if re.fullmatch(r"\([^()]*\)\s*", written):
            return [source]
        return [source, builtin(["echo"] if _REPLACES.search(written) else ["awk", "$_"], nested[1:])]
    if re.fullmatch(_VARIABLE, value) and value == written.strip() and value.lower() != "$lastexitcode":
        return [builtin(["cat", value.lower()], nested)]
    is_a_string = written.startswith(("'", '"', "@"))
    is_spelled_out = is_a_string or _REPLACES.search(written) or value.lower() == "$lastexitcode"
    return [builtin(["echo", value if is_spelled_out else f"$({value})"], nested)]


def _with_blocks(command: Command, blocks: Nested, last_argument: str) -> Command:
    if ["foreach-object"] in [words[:1] for words in command.spellings] and blocks:
        if len(blocks) == 1 and _PASSES_LINES_ON.fullmatch(last_argument):
            command.words = ["cat"]
        else:
            command.opener, command.body = "for", [each for block in blocks for each in block]
            command.is_builtin = builtin([], blocks).is_builtin
    elif shell_named(command.words[0]) != "powershell":  # which is given the block's text, as its script
        command.substitutions += blocks
    return command
