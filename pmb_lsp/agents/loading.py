"""How an agent loads rules files by itself. What is left out here counts as not loaded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.agents.events import EventKind


class Loading(NamedTuple):
    # Which files:
    names: Sequence[tuple[str, ...]]  # `Agent.rules_files`, as its settings change them
    names_on_the_way: Sequence[tuple[str, ...]] = ()  # where they differ, between the root and its start
    fallbacks: tuple[str, ...] = ()  # hidden by any other of its files in the starting folder or above
    other_files: tuple[Path, ...] = ()  # the user's own, and those that its settings list
    excluded: tuple[str, ...] = ()  # globs for absolute paths
    suffixes: Mapping[str, str] = {}  # of the files in each folder of rules, where that is not `.md`
    only_field: str = ""  # of their front matter, if it heeds no other than this one with globs
    needs_front_matter: bool = False  # without any, a file in a folder of rules waits to be asked for

    # When:
    walks_up: bool = False  # from its starting folder to the root
    walks_down: bool = False  # to the folders of the files that it works on
    loads_on: tuple[EventKind, ...] = ()  # these bring a subfolder's files, and rules with globs
    shell_readers: tuple[str, ...] = ()  # commands that count as a read
    reloads_on: tuple[EventKind, ...] = ()  # at these, it reads its files anew
    bare_subagents: tuple[str, ...] = ()  # the kinds that are given no rules files
    only_subagents: tuple[str, ...] = ()  # if any, all other kinds are given none

    # How much:
    include_depth: int = 0  # of `@FILE`
    includes_need_spaces: bool = False  # on both sides, so not `**@FILE**` or `@FILE.`
    no_includes_in: tuple[str, ...] = ()  # names of files
    stays_in_start: bool = False  # it follows no include or linked rule out of its starting folder
    strips_comments: bool = False  # and front matter
    max_bytes: int | None = None  # for all the project's files together
    max_rule_bytes: int | None = None  # for each file in a folder of rules

    def is_bare(self, subagent_kind: str) -> bool:
        is_left_out = bool(self.only_subagents) and subagent_kind not in self.only_subagents
        return is_left_out or subagent_kind in self.bare_subagents
