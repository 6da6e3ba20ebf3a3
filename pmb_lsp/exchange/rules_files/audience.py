"""Which lines of a rules file make sense only to some agents."""

import re
from functools import cache, lru_cache
from pathlib import PurePath

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent

_COMMON_FILE = "AGENTS.md"
_THIS_FILE = re.compile(r"\b(?:update|edit|keep|change|modify|maintain|add\b.{0,60}?\bto) this file\b", re.I)


@lru_cache(maxsize=4_096)
def files_named(text: str, own_file: str) -> frozenset[str]:
    """The names of the rules files that a line is about. "This file" is the one that it stands in."""
    own = [PurePath(own_file).name] if _THIS_FILE.search(text) else []
    return frozenset([*_file_names().findall(text), *own])


@lru_cache(maxsize=4_096)
def addressees(text: str, own_file: str) -> tuple[Agent, ...]:
    """The agents that a line speaks to, by name or by a tool that only they have. None if it is for all."""
    agents = all_agents().values()
    return tuple(each for each in agents if _address(each, _is_own_file(each, own_file)).search(text))


def _is_own_file(agent: Agent, path: str) -> bool:
    names = (name for group in agent.rules_files for name in group if name != _COMMON_FILE)
    return any(f"/{name}" in f"/{path}" for name in names)


@cache
def _file_names() -> re.Pattern[str]:
    groups = (group for agent in all_agents().values() for group in agent.rules_files)
    names = {PurePath(name).name for group in groups for name in group if not name.endswith("/")}
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, sorted(names)))})(?![\w-])")


@cache
def _address(agent: Agent, is_own_file: bool) -> re.Pattern[str]:
    """A name alone is not enough: a project may call the Gemini API, or have a class named Cursor."""
    name = f"(?:{'|'.join(map(re.escape, (agent.title, *agent.addressed_as)))})"
    forms = [
        rf"\b{name}[- ](?i:only\b(?! \w)|specific\b)",
        rf"\b(?i:if you are|if you're|when running (?:as|in)) {name}(?=[,:)])",
    ]
    if is_own_file:
        forms += [rf"(?:^|: )(?:{name}(?:,| should| must)|(?i:for|in|when using) {name}[,:]) "]
    if agent.own_tools:
        forms += [rf"\b(?i:use|using|with|via) (?:the )?`?(?:{'|'.join(agent.own_tools)})\b"]
    return re.compile("|".join(forms))
