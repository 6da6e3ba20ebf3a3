"""What can be put into an agent's file: the command that runs pmb-lsp, and the entries that name it.

Each kind of part edits text, and knows nothing of disks.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.dialect import Attempts, Subscription
from pmb_lsp.agents.payloads import given
from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.hook_lines import GUARD, REFUSAL_GUARD, spelled
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.workspace.home import child_environment, home_folder
from pmb_lsp.workspace.launcher import launcher_path
from pmb_lsp.workspace.processes import find_program

SERVER_NAME = "pmb"
RULES = """\
## Project memory (pmb-lsp)

If you have the tools of the `pmb` MCP server:

- Call `prepare` with the user's request before you start a task, unless its notes came with the request.
- When the user corrects you, or a mistake costs you an attempt, record a short lesson with `record_batch`.
  Give it the `commands` that it concerns, and a few `when` phrases."""

Role = Literal["tools", "hooks", "rules"]
Entry = dict[str, Any]
PROGRAM = "pmb-lsp"
# What earlier wiring may lack, other than an event.
ATTEMPTS = "the check before commands and edits"
QUOTING = "the quotes that PowerShell needs"
GUARD_NAMES = {
    GUARD: "the guard against a missing pmb-lsp",
    REFUSAL_GUARD: "the guard that passes on only a refusal, in every shell",
}
# For each of our folders: our variable, the platform's, and where it is on Linux without either.
_FOLDERS = (
    ("PMB_LSP_HOME", "XDG_DATA_HOME", ".local/share/pmb-lsp"),
    ("PMB_LSP_CACHE", "XDG_CACHE_HOME", ".cache/pmb-lsp"),
)
FOLDER_VARIABLES = [variable for folder in _FOLDERS for variable in folder[:2]]

_OUR_PROGRAM = r"""(?:^|[/\\\s"'])pmb[-_]lsp(?:\.exe|\.cmd)?"""


@dataclass(frozen=True, slots=True)
class Invocation:
    program: str
    environment: dict[str, str] = field(default_factory=dict, hash=False)

    def shell_line(self, *arguments: str) -> str:
        """The arguments are plain words."""
        return " ".join([spelled(self.program, self.environment), *arguments])


SHARED = Invocation(PROGRAM)


def personal() -> Invocation:
    """For a file that only this user has. Some agents strip the environment, so moved folders are named."""
    folders = child_environment()
    moved = {
        ours: folders[ours]
        for ours, platforms, usual in _FOLDERS
        if (os.environ.get(ours) or os.environ.get(platforms))
        and not (sys.platform == "linux" and Path(folders[ours]) == Path.home() / usual)
    }
    return Invocation(str(launcher_path(home_folder())), moved)


def is_home_moved() -> bool:
    return "PMB_LSP_HOME" in personal().environment


def program_on_path() -> str | None:
    return find_program(PROGRAM)


def _runs_our_hook(line: object) -> bool:
    return isinstance(line, str) and bool(re.search(_OUR_PROGRAM + r"""["']?\s+hook\s""", line))


class Part(Protocol):
    @property
    def role(self) -> Role: ...
    def is_in(self, text: str) -> bool: ...
    def add(self, text: str, how: Invocation) -> str: ...
    def remove(self, text: str) -> str: ...


@dataclass(frozen=True, slots=True)
class ConfigFile:
    """One of an agent's files, and the part that goes into it."""

    part: Part
    path: str  # from the checkout's root, unless it is the user's
    before: tuple[str, ...] = ()  # of `before`, `path` and `after`, the first that exists is used
    after: tuple[str, ...] = ()
    private: bool = False  # by the agent's custom, it is never committed
    plain: bool = False  # the agent ignores the file if it has a comment
    unmarked: bool = False  # ...or a byte order mark


def plain_server(how: Invocation) -> Entry:
    return given(command=how.program, args=["mcp"], env=how.environment)


def stdio_server(how: Invocation) -> Entry:
    return {"type": "stdio", **plain_server(how)}


def editor_server(how: Invocation) -> Entry:
    """An editor does not always start its servers in the project."""
    return stdio_server(how) | {"args": ["mcp", "--workspace", "${workspaceFolder}"]}


def command_hook(subscription: Subscription, line: str) -> Entry:
    return {"type": "command", "command": line, "timeout": subscription.timeout_seconds}


def grouped_hook(subscription: Subscription, line: str) -> Entry:
    return given(matcher=subscription.matcher, hooks=[command_hook(subscription, line)])


class _Syntax(Protocol):
    def get(self, text: str, keys: tuple[str, ...]) -> Any: ...
    def put(self, text: str, keys: tuple[str, ...], value: Any) -> str: ...
    def remove(self, text: str, keys: tuple[str, ...]) -> str: ...


@dataclass(frozen=True, slots=True)
class Server:
    """The MCP server's entry. Settings that the user has added to it are kept."""

    table: str
    entry: Callable[[Invocation], Entry] = plain_server
    syntax: _Syntax = jsonc
    schema: str = ""  # which the agent writes into any file that lacks it, ours too
    role: ClassVar[Role] = "tools"

    def is_in(self, text: str) -> bool:
        return is_our_server(self._found(text))

    def is_taken(self, text: str) -> bool:
        return self._found(text) is not None and not self.is_in(text)

    def add(self, text: str, how: Invocation) -> str:
        if self.is_taken(text):
            raise RefusedError(
                f'it has another MCP server named "{SERVER_NAME}" (pmb-ai uses that name too). '
                "Rename or remove that entry, then connect again"
            )
        found = self._found(text)
        wanted = _merged(found, self.entry(how))
        return text if wanted == found else self.syntax.put(text, (self.table, SERVER_NAME), wanted)

    def remove(self, text: str) -> str:
        if not self.is_in(text):
            return text
        text = self.syntax.remove(text, (self.table, SERVER_NAME))
        return _without_lone(text, "$schema", self.schema) if self.schema else text

    def is_exactly(self, text: str, how: Invocation) -> bool:
        return bool(self._found(text) == self.entry(how))

    def _found(self, text: str) -> Any:
        return self.syntax.get(text, (self.table, SERVER_NAME))


@dataclass(frozen=True, slots=True)
class Hooks:
    """Our entries in lists of hooks by event, which other tools share."""

    agent: str
    subscriptions: tuple[Subscription, ...]
    entry: Callable[[Subscription, str], Entry] = grouped_hook
    under: tuple[str, ...] = ("hooks",)
    version: int | None = None
    guarded: tuple[str, ...] = ()  # events
    guard: str = GUARD
    role: ClassVar[Role] = "hooks"

    @classmethod
    def of(
        cls, agent: Agent, entry: Callable[[Subscription, str], Entry] = grouped_hook, **layout: Any
    ) -> Self:
        assert agent.dialect
        subscriptions, guarded = agent.dialect.subscriptions, agent.dialect.fails_closed
        return cls(agent.name, subscriptions, entry, guarded=guarded, **layout)

    def is_in(self, text: str) -> bool:
        return any(self._ours(text))

    def add(self, text: str, how: Invocation) -> str:
        text, line = self.updated(text), how.shell_line("hook", self.agent)
        wanted = [(each.event, self._entry(each, line)) for each in self.subscriptions]
        found = [(event, entry) for event, _, entry in self._ours(text)]
        if len(found) == len(wanted) and all(each in found for each in wanted):
            return text
        text = self.remove(text)
        if self.version and "version" not in jsonc.load(text):
            text = jsonc.put(text, ["version"], self.version)
        return self._append(text, self.subscriptions, line)

    def lacks(self, text: str) -> list[str]:
        names = [ATTEMPTS if isinstance(each, Attempts) else each.event for each in self._missing(text)]
        return [*dict.fromkeys(names), *([GUARD_NAMES[self.guard]] if any(self._unguarded(text)) else [])]

    def updated(self, text: str) -> str:
        """New entries get the others' command. No entry moves, as Codex trusts a hook by its place."""
        for keys, line in list(self._unguarded(text)):
            text = jsonc.put(text, keys, line + self.guard)
        for _, _, line in self.commands(text):
            return self._append(text, self._missing(text), line.removesuffix(self.guard))
        return text

    def commands(self, text: str) -> Iterator[tuple[str, tuple[int | str, ...], str]]:
        """Each of ours, with its event and its hook's position in that event's list."""
        for event, position, entry in self._ours(text):
            if len(position) == 1 and isinstance(group := entry.get("hooks"), list):
                yield from ((event, (*position, "hooks", n), each["command"]) for n, each in enumerate(group))
            else:
                yield event, position, _as_list(entry.get("hooks", entry))[0]["command"]

    def remove(self, text: str) -> str:
        ours = list(self._ours(text))
        for event, position, _ in reversed(ours):
            text = jsonc.remove(text, (*self.under, event, *position))
        return _without_lone(text, "version", self.version) if ours and self.version else text

    def _missing(self, text: str) -> list[Subscription]:
        matchers: dict[str, set[str]] = {}
        for event, _, entry in self._ours(text):
            matchers.setdefault(event, set()).update(str(entry.get("matcher") or "*").split("|"))

        def is_sent(each: Subscription) -> bool:
            if (found := matchers.get(each.event)) and isinstance(each, Attempts):
                return bool(found & {"*", ".*"}) or found >= set(each.tools)
            return bool(found)

        return [each for each in self.subscriptions if not is_sent(each)]

    def _unguarded(self, text: str) -> Iterator[tuple[tuple[int | str, ...], str]]:
        for event, position, line in self.commands(text):
            if event in self.guarded and not line.endswith(self.guard):
                yield (*self.under, event, *position, "command"), line

    def _entry(self, subscription: Subscription, line: str) -> Entry:
        return self.entry(subscription, line + self.guard if subscription.event in self.guarded else line)

    def _append(self, text: str, subscriptions: Iterable[Subscription], line: str) -> str:
        for each in subscriptions:
            others = _as_list(jsonc.get(text, (*self.under, each.event)))
            text = jsonc.put(text, (*self.under, each.event, len(others)), self._entry(each, line))
        return text

    def _ours(self, text: str) -> Iterator[tuple[str, tuple[int | str, ...], Entry]]:
        """Each with its event, and its position in that event's list."""
        events = jsonc.get(text, self.under)
        for event, entries in events.items() if isinstance(events, dict) else ():
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                group = _as_list(entry.get("hooks", entry)) if isinstance(entry, dict) else []
                ours = [isinstance(each, dict) and _runs_our_hook(each.get("command")) for each in group]
                if ours and all(ours):
                    yield event, (index,), entry
                else:  # the user has put hooks of their own beside ours
                    for inner in (inner for inner, is_ours in enumerate(ours) if is_ours):
                        yield event, (index, "hooks", inner), entry | {"hooks": [group[inner]]}


@dataclass(frozen=True, slots=True)
class OwnFile:
    """A file that is named after us and holds nothing else."""

    role: Role
    content: Callable[[Invocation], str]
    # What an earlier version's lacks, each with words that show it in the content.
    additions: Mapping[str, str] = field(default_factory=dict, hash=False)
    guard: str = ""  # after some of the hooks' commands in it

    def lacks(self, text: str) -> list[str]:
        missing = [name for name, words in self.additions.items() if words not in text]
        return missing if self.guard in text else [*missing, GUARD_NAMES[self.guard]]

    def is_in(self, text: str) -> bool:
        return "pmb-lsp" in text

    def add(self, text: str, how: Invocation) -> str:
        if text.strip() and not self.is_in(text):
            raise RefusedError("it is not pmb-lsp's. Rename it, then connect again")
        return self.content(how)

    def remove(self, text: str) -> str:
        return "" if self.is_in(text) else text


@dataclass(frozen=True, slots=True)
class Block:
    """Lines between two marks, at the end of a file that is otherwise the user's."""

    body: str
    begin: str = "<!-- pmb-lsp:begin -->"
    end: str = "<!-- pmb-lsp:end -->"
    role: ClassVar[Role] = "rules"

    def is_in(self, text: str) -> bool:
        return self._match(text) is not None

    def lines_in(self, text: str) -> list[str]:
        return found["body"].strip().splitlines() if (found := self._match(text)) else []

    def add(self, text: str, how: Invocation) -> str:
        if found := self._match(text):
            return f"{text[: found.start('body')]}\n{self.body}\n{text[found.end('body') :]}"
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return f"{text}{gap}{self.begin}\n{self.body}\n{self.end}\n"

    def remove(self, text: str) -> str:
        return text[: found.start()] + text[found.end() :] if (found := self._match(text)) else text

    def _match(self, text: str) -> re.Match[str] | None:
        begin, end = re.escape(self.begin), re.escape(self.end)
        marks = re.findall(rf"^(?:{begin}|{end})(?=\r?$)", text, re.MULTILINE)
        if marks not in ([], [self.begin, self.end]):
            raise InvalidInputError(f"it must have one line {self.begin} and then one line {self.end}")
        return re.search(rf"(?ms)(?:^\n)?^{begin}(?P<body>\r?\n.*?)^{end}\r?$\n?", text)


def own_rules_file(front_matter: str) -> OwnFile:
    return OwnFile("rules", lambda how: Block(RULES).add(f"---\n{front_matter}\n---\n", how))


def is_our_server(entry: Any) -> bool:
    """Directly, or through uvx, `python -m` or the like. pmb-ai's command may name a folder like us."""
    words = _as_list(entry.get("command")) + _as_list(entry.get("args")) if isinstance(entry, dict) else []
    program, *arguments = [*map(str, words)] or [""]
    if re.search(_OUR_PROGRAM + "$", program):
        return True
    is_peer = re.search(r"(?:^|[/\\])pmb(?:-mcp|-ai)?(?:\.exe)?$", program)
    return not is_peer and bool(re.search(_OUR_PROGRAM + r"\s+mcp\b", " ".join([program, *arguments])))


def _without_lone(text: str, key: str, value: object) -> str:
    """A file that holds only a formality is as good as empty, unless it has a comment."""
    return (jsonc.remove(text, [key]) and text) if jsonc.load(text) == {key: value} else text


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _merged(found: Any, wanted: Any) -> Any:
    if not (isinstance(found, dict) and isinstance(wanted, dict)):
        return wanted
    return found | {key: _merged(found.get(key), value) for key, value in wanted.items()}
