"""Settings with which an agent turns off hooks or a server that are wired correctly, and answer a probe."""

import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.parts import SERVER_NAME, Role, Server
from pmb_lsp.agents.wiring.sites import Site, sites_of
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import Checkout


class Setting(NamedTuple):
    path: Path
    name: str
    value: Any

    @property
    def items(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else []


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
    roles = {site.config.part.role for site in sites}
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
