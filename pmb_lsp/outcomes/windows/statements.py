"""Joins PowerShell's statements as a POSIX line would, where they test or pass on an exit code.

A line's exit code is its last statement's `$?` under `pwsh -Command` and in VS Code's terminal, and the last
program's `$LASTEXITCODE` under Claude Code. A command is given the line's code only where both would agree.
"""

import re
from dataclasses import dataclass, field

from pmb_lsp.outcomes.syntax import Command, Pipeline

_SUCCEEDED = re.compile(r"\$\?(?:-eq\$true)?|\$lastexitcode-eq0|0-eq\$lastexitcode|(?:!|-not)\$lastexitcode")
_FAILED = re.compile(r"(?:!|-not)\$\?|\$\?-eq\$false|\$lastexitcode(?:-ne0)?|0-ne\$lastexitcode")
_SAVES_THE_CODE = re.compile(r"(\$\w+)=\$lastexitcode")
_CODE = "$lastexitcode"


@dataclass(slots=True)
class Statement:
    pipelines: list[Pipeline]
    keyword: str = ""
    text: str = ""  # as written. After a keyword, only its condition or its value
    body: list[Pipeline] = field(default_factory=list)

    @property
    def compact(self) -> str:
        return "".join(self.text.lower().split())

    @property
    def is_builtin(self) -> bool:
        return builtin([], [self.pipelines]).is_builtin

    @property
    def sets_the_code(self) -> bool:
        """It ends in a program whose exit code is then both `$?` and `$LASTEXITCODE`."""
        first, *filters = self.pipelines[-1].commands
        is_a_program = bool(first.words) and not (first.is_builtin or first.opener)
        return is_a_program and self.pipelines[-1].then == ";" and all(each.is_builtin for each in filters)


def builtin(words: list[str], nested: list[list[Pipeline]]) -> Command:
    """A command that the shell carries out by itself, unless something inside it starts a program."""
    inner = (command for body in nested for pipeline in body for command in pipeline.commands)
    command = Command(words, substitutions=nested, is_builtin=all(each.is_builtin for each in inner))
    command.spellings, command.is_stand_in = [["$"]] if words else [], True  # an expression has no name
    return command


def joined(statements: list[Statement]) -> list[Pipeline]:
    parts: list[list[Statement]] = [[]]  # each runs only if the one before it has succeeded
    for at, statement in enumerate(statements):
        part, following = parts[-1], "".join(each.keyword for each in statements[at + 1 : at + 2])
        is_a_test = statement.keyword == "if" and following not in ("else", "elseif") and bool(part)
        is_a_test = is_a_test and part[-1].sets_the_code
        if is_a_test and _SUCCEEDED.fullmatch(statement.compact) and statement.body:
            part[-1].pipelines[-1].then = "&&"
            part[-1].pipelines.append(_grouped(statement.body))
        elif is_a_test and _FAILED.fullmatch(statement.compact) and _only_gives_up(statement):
            last = part[-1].pipelines[-1]
            last.may_fail_falsely &= _CODE not in statement.compact
            last.commands[0].substitutions.append(statement.body)
            parts.append([])
        elif statement.keyword in ("try", "finally") and following != "catch" and statement.body:
            part.append(Statement([_grouped(statement.body)]))
        else:
            part.append(statement)
    _pass_on_the_code(parts[-1])
    blocks = [[each for statement in part for each in statement.pipelines] for part in parts if part]
    if len(blocks) < 2:
        return blocks[0] if blocks else []
    chain = [_grouped(block) for block in blocks]
    for pipeline in chain[:-1]:
        pipeline.then = "&&"
    return chain


def _grouped(pipelines: list[Pipeline]) -> Pipeline:
    if len(pipelines) == 1 and pipelines[0].then == ";":
        return Pipeline(pipelines[0].commands, may_fail_falsely=pipelines[0].may_fail_falsely)
    return Pipeline([Command(opener="{", body=pipelines, is_builtin=builtin([], [pipelines]).is_builtin)])


def _only_gives_up(statement: Statement) -> bool:
    """Its block prints at most a message, and exits with a failure."""
    commands = [command for pipeline in statement.body for command in pipeline.commands]
    if not commands or commands[-1].words[:1] != ["exit"] or not all(each.is_builtin for each in commands):
        return False
    code = "".join(commands[-1].spellings[0][1:]).lower()
    is_a_failure = code.strip("0").isdecimal() or code == _CODE
    return is_a_failure and sum(each.words[:1] == ["exit"] for each in commands) == 1


def _pass_on_the_code(statements: list[Statement]) -> None:
    """Finds whose exit code a last `exit $LASTEXITCODE`, or `exit $saved`, gives to the line."""
    if not statements or statements[-1].keyword != "exit":
        return
    *before, last = statements
    if last.compact != _CODE:
        uses = [at for at, each in enumerate(before) if f"{last.compact}=" in each.compact or each.keyword]
        saved = _SAVES_THE_CODE.fullmatch(before[uses[-1]].compact) if uses else None
        before = before[: uses[-1]] if saved and saved[1] == last.compact else []
    source = next((each for each in reversed(before) if not each.is_builtin), None)
    if source and source.sets_the_code:
        source.pipelines[-1].decides, source.pipelines[-1].may_fail_falsely = True, False
