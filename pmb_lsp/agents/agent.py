"""The record of an agent: all that the rest of pmb-lsp knows about it.

A path of the user's starts with `~`, or with `${VARIABLE:-DEFAULT}` where the agent lets its folder be moved.
"""

from __future__ import annotations

import os

from pmb_lsp.domain.quick_imports import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from pathlib import Path
    from typing import Any, Literal, Protocol

    from pmb_lsp.agents.dialect import Dialect
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.cautions import Switches
    from pmb_lsp.agents.wiring.parts import ConfigFile
    from pmb_lsp.agents.wiring.sites import Site
    from pmb_lsp.workspace.checkout import Checkout

    Record = dict[str, Any]
    Voice = Literal["person", "agent", "tool"]

    # What a transcript reader is handed. `exchange` implements and documents these.
    class TranscriptFile(Protocol):
        path: Path

        def head(self) -> Iterator[Record]: ...
        def feed(self, take: Callable[[Record], None], path: Path | None = None) -> int: ...
        def tables(self) -> set[str]: ...
        def select(self, sql: str, *values: object) -> list[Any]: ...
        def feed_rows(self, take: Callable[[Any], None], sql: str, *values: object) -> int: ...

    class ActLog(Protocol):
        cwd: str

        def prompt(self, call: object, at: object) -> None: ...
        def interrupt(self) -> None: ...
        def command(
            self, call: object, at: object, line: str, *, folder: str = "", entry: object = ""
        ) -> None: ...
        def edit(
            self, call: object, at: object, path: str, old: str, new: str | None, *, entry: object = ""
        ) -> None: ...
        def result(
            self, call: object, *, has_run: bool, exit_code: object = None, old: object = None
        ) -> None: ...

    class Dialogue(Protocol):
        conversation: str

        @property
        def acts(self) -> ActLog: ...

        def is_empty(self) -> bool: ...
        def say(self, key: object, speaker: Voice, at: object, text: str) -> object: ...
        def call(self, key: object, at: object, tool: str, arguments: Any) -> None: ...
        def overhear(self, value: object) -> None: ...


XDG_CONFIG = "${XDG_CONFIG_HOME:-~/.config}"
XDG_OR_APPDATA = "${APPDATA:-~}" if os.name == "nt" else XDG_CONFIG
_MOVABLE = r"\$\{(\w+):-(.*?)\}"


def user_path(path: str, homes: Mapping[str, str] | None = None) -> Path:
    """`homes` stands in for the environment: an engine is given its caller's variables and `HOME`."""
    from pathlib import Path

    path = re.sub(_MOVABLE, lambda found: (homes or os.environ).get(found[1]) or found[2], path)
    if homes:
        path = re.sub(r"\A~(?=/|\Z)", lambda _: homes["HOME"], path)
    return Path(path).expanduser().absolute()


def variables_in(path: str) -> list[str]:
    return [variable for variable, _ in re.findall(_MOVABLE, path)]


class TranscriptReader:
    """Reads an agent's own record of its conversations."""

    folder: str  # where the agent keeps them
    patterns: tuple[str, ...]  # globs in that folder
    is_one_file = False  # for all conversations, so its hooks name no transcript
    rejection_mark = b""  # in each line that holds the note with which a person rejected a tool call

    def conversations_in(self, file: TranscriptFile) -> list[tuple[str, str | None]]:
        """Each one's name, which is empty if it has the file to itself, and the folder that it worked in.

        There are none in a file of another format.
        """
        raise NotImplementedError

    def read(self, file: TranscriptFile, dialogue: Dialogue) -> int:
        """Fills in the dialogue, and returns how many records were skipped."""
        raise NotImplementedError

    def take(self, record: Record, dialogue: Dialogue) -> None:
        """Adds what was said in one line. Only a reader with a `rejection_mark` needs it."""
        raise NotImplementedError

    def stamp(self, file: TranscriptFile, conversation: str) -> str | None:
        """Changes when the conversation does. None if the file's size and time tell."""
        return None


class Agent:
    title: str
    aliases: tuple[str, ...] = ()  # other names that its MCP client gives
    shell_variables: tuple[str, ...] = ()  # it sets one of these in the shells that it runs
    commit_address = ""  # a pattern for the e-mail address that it signs commits with
    # Of each group, it loads the first that exists. A name that ends in a slash is a folder of rules.
    rules_files: Sequence[tuple[str, ...]] = [("AGENTS.md",)]
    addressed_as: tuple[str, ...] = ()  # in a rules file, beside its title
    own_tools: tuple[str, ...] = ()  # that other agents lack, as a rules file would name them
    dialect: type[Dialect] | None = None
    not_sent_back = ""  # the title of a second agent under this name, whose turns cannot be sent back
    transcripts: TranscriptReader | None = None
    # What runs its hooks. On Windows: of each group, the first that is installed.
    unix_shell = "sh"
    windows_shells: Sequence[tuple[str, ...]] = [("pwsh", "powershell")]

    programs: tuple[str, ...]
    folders: tuple[str, ...]  # any of these, or of the programs, shows that it is installed
    project_step = ""  # what only the user can do, once it is connected
    user_step = ""
    only_at_root = False  # started in a subfolder, it does not read the project's files
    reads_above = False  # in a worktree inside the main checkout, it reads the main checkout's files
    has_extension = False  # of ours, which can offer the MCP server with no entry in a file
    has_entry_switch = True  # `enabled` or `disabled` in the MCP server's entry turns that off

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def author(self) -> str:
        """Its name as the author of memories."""
        return self.name

    def sender(self, payload: dict[str, Any]) -> str:
        """The agent that sent a payload to this one's hook."""
        return self.name

    def loading(self, root: Path) -> Loading:
        """How it loads rules files in a checkout, given its settings."""
        from pmb_lsp.agents.loading import Loading

        return Loading(self.rules_files)

    def config_files(self, user: bool) -> Sequence[ConfigFile]:
        """What `connect` writes: for all the user's projects, or for one."""
        raise NotImplementedError

    def plugin(self, checkout: Checkout) -> Path | None:
        """The manifest of our plugin, if that is on here. It holds what the user's own files would."""
        return None

    def switches(self, checkout: Checkout, sites: list[Site]) -> Switches:
        """The settings that turn off the hooks of these sites, and then those for their server."""
        return ()

    def distrusts(self, site: Site, event: str) -> bool:
        """Whether it skips one of our hooks for this event until the user has approved it."""
        return False

    def left_out(self, sites: list[Site]) -> str | None:
        """Says which of its programs reads none of these sites, and what to do about it."""
        return None

    def obstacle(self, checkout: Checkout) -> str | None:
        """What else in its own state makes it pass over correct wiring without a word."""
        return None
