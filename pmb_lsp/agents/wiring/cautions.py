"""What could keep wiring from working as its user expects, such as an agent's setting that turns it off."""

import json
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.parts import (
    PROGRAM,
    SERVER_NAME,
    SHARED,
    Role,
    Server,
    is_home_moved,
    program_on_path,
)
from pmb_lsp.agents.wiring.sites import Site, has_hooks, sites_of, sites_where, teams_sites, wired_sites
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import Checkout, git_refusal


def on_connecting(agent: Agent, checkout: Checkout, sites: list[Site], *, user: bool) -> Iterator[str]:
    yield from dict.fromkeys(problem for site in sites if (problem := unreadable(agent, site)))
    if not user and (refusal := git_refusal(checkout)):
        yield refusal
    for site in sites_where(_is_taken, agent, checkout if user else None):
        winner = "that one" if user else "pmb-lsp"
        yield f'{site.path} has another MCP server named "{SERVER_NAME}". In this project, {winner} is used.'
    if (found := obstacle(agent, checkout)) and found not in (agent.project_step, agent.user_step):
        yield found
    in_use = [*sites, *wired_sites(agent, checkout), *wired_sites(agent, None)]
    yield from (message for _, message in switched_off(agent, checkout, in_use))
    if left_out := agent.left_out(in_use):
        yield left_out
    if has_hooks(agent, checkout) and (user or has_hooks(agent, None)):
        yield twice(agent)
    elif not user and has_hooks(agent, None):
        yield f"{agent.title} runs our hooks in all your projects already, so none were added to this one."
    if user or all(site.how != SHARED for site in sites):
        return
    if not program_on_path():
        yield not_on_path(agent)
    elif is_home_moved():
        yield (
            "Your memory is not in its default folder, and a file that a team may commit cannot name yours. "
            f"Start {agent.title} with the same environment, or run `pmb-lsp connect {agent.name} --user`."
        )


def on_disconnecting(agent: Agent, checkout: Checkout, *, user: bool) -> Iterator[str]:
    for path in dict.fromkeys(site.path for site in ([] if user else teams_sites(agent, checkout))):
        yield (
            f"{path} stays, since git has it with pmb-lsp in it. "
            "To disconnect the whole team, take pmb-lsp out of that file and commit the change."
        )
    for site in sites_where(_is_taken, agent, None if user else checkout):
        yield f'The MCP server named "{SERVER_NAME}" in {site.path} is not pmb-lsp, so it stays.'
    if wired_sites(agent, checkout if user else None):
        where, flag = ("in this project", "") if user else ("for all your projects", " --user")
        yield f"{agent.title} is still connected {where}: `pmb-lsp disconnect {agent.name}{flag}` ends that."
    if agent.plugin(checkout):
        yield f"{agent.title} is still connected by our plugin, until you uninstall that."


def obstacle(agent: Agent, checkout: Checkout) -> str | None:
    try:
        return agent.obstacle(checkout)
    except PmbError:  # `doctor` reports an unreadable file by itself
        return None


def not_on_path(agent: Agent) -> str:
    return (
        f"`{PROGRAM}` is not on your PATH, so {agent.title} cannot start it: a file that a team may commit "
        f"has only that name. Put it on the PATH, or run `pmb-lsp connect {agent.name} --user`."
    )


def below_the_root(agent: Agent, checkout: Checkout) -> str:
    return (
        f"not connected in this folder: {agent.title} reads the project's settings only when started in "
        f"{checkout.root}. Start it there, or run `pmb-lsp connect {agent.name} --user`"
    )


def twice(agent: Agent) -> str:
    return (
        f"{agent.title} has our hooks in both your files and this project's, so it may run them twice. "
        f"`pmb-lsp disconnect {agent.name}` leaves only yours."
    )


def unreadable(agent: Agent, site: Site) -> str | None:
    """We keep a file as it was saved, even where its agent is less forgiving."""
    file = TextFile.read(site.path)
    if file.encoding != "utf-8":
        return (
            f"{site.path} is saved as {file.encoding.upper()}. Save it as UTF-8 for {agent.title} to read it."
        )
    if site.config.unmarked and file.mark:
        return f"{agent.title} ignores {site.path} for its byte order mark. Save it as UTF-8 without one."
    if site.config.plain and file.text and file.text.strip():
        try:
            json.loads(file.text)
        except json.JSONDecodeError as error:
            return f"{agent.title} ignores {site.path} for the comment or spare comma at line {error.lineno}."
    return None


def _is_taken(site: Site) -> bool:
    return isinstance(site.config.part, Server) and site.config.part.is_taken(site.text)


class Setting(NamedTuple):
    path: Path
    name: str
    value: Any

    @property
    def items(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else []

    @property
    def texts(self) -> list[str]:
        """Of a setting that is a text, or a list of them."""
        return [each for each in self.items or [self.value] if isinstance(each, str) and "\0" not in each]


# For each role, the settings that turn it off.
Switches = Iterable[tuple[Role, Iterable[Setting]]]


class Layers:
    """An agent's settings files, from the weakest to the strongest."""

    def __init__(self, *paths: Path) -> None:
        self.files = {path: _load(path) for path in paths}

    def each(self, *keys: str) -> Iterator[Setting]:
        for path, settings in self.files.items():
            value: Any = settings
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                yield Setting(path, ".".join(keys), value)

    def set_to(self, value: bool, *keys: str) -> list[Setting]:
        """The strongest file that has the setting decides."""
        return [setting for setting in list(self.each(*keys))[-1:] if setting.value is value]

    def listing(self, item: object, *keys: str) -> list[Setting]:
        """The lists of all files add up."""
        return [setting for setting in self.each(*keys) if item in setting.items]


def switched_off(agent: Agent, checkout: Checkout, sites: list[Site]) -> Iterator[tuple[Role, str]]:
    """Each role of these sites that is off, with the file and the setting that say so."""
    roles = {site.role for site in sites}
    for role, settings in (*agent.switches(checkout, sites), *_in_entry(agent, checkout)):
        what = "pmb-lsp's hooks" if role == "hooks" else f'the MCP server "{SERVER_NAME}"'
        for setting in settings if role in roles else ():
            yield role, f"{setting.path} turns {what} off for {agent.title}, with {setting.name}."


def _in_entry(agent: Agent, checkout: Checkout) -> Switches:
    """A switch that the user, or the agent's own menu, has added to our server's entry."""
    paths: dict[str, list[Path]] = {}
    for site in (*sites_of(agent, None), *sites_of(agent, checkout)) if agent.has_entry_switch else ():
        if isinstance(server := site.config.part, Server):
            paths.setdefault(server.table, []).extend(reversed(site.candidates))
    for table, files in paths.items():
        layers = Layers(*files)
        yield "tools", layers.set_to(False, table, SERVER_NAME, "enabled")
        yield "tools", layers.set_to(True, table, SERVER_NAME, "disabled")


def _load(path: Path) -> dict[str, Any]:
    try:
        text = TextFile.read(path).text or ""
        return tomllib.loads(text) if path.suffix == ".toml" else jsonc.load(text)
    except (PmbError, OSError, ValueError, RecursionError):  # the agent takes no switch from it either
        return {}
