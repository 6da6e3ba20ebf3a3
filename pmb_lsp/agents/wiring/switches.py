"""Settings with which an agent turns off hooks or a server that are wired correctly, and answer a probe."""

import os
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.parts import SERVER_NAME, Role, Server
from pmb_lsp.agents.wiring.sites import Site
from pmb_lsp.agents.wiring.table import Agent, user_path
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import Checkout

# Where an administrator's settings are.
MANAGED_FOLDERS = {
    "darwin": {
        "claude-code": "/Library/Application Support/ClaudeCode",
        "codex": "/etc/codex",
        "gemini": "/Library/Application Support/GeminiCli",
    },
    "win32": {
        "claude-code": r"C:\Program Files\ClaudeCode",
        "codex": r"C:\ProgramData\OpenAI\Codex",
        "gemini": r"C:\ProgramData\gemini-cli",
    },
}.get(sys.platform, {"claude-code": "/etc/claude-code", "codex": "/etc/codex", "gemini": "/etc/gemini-cli"})


class Setting(NamedTuple):
    path: Path
    name: str
    value: Any

    @property
    def items(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else []


_Culprits = Iterator[tuple[Role, Iterable[Setting]]]


@dataclass(frozen=True, slots=True)
class _Layers:
    """An agent's settings files, from the weakest to the strongest."""

    files: dict[Path, dict[str, Any]]

    @classmethod
    def read(cls, *paths: Path) -> "_Layers":
        return cls({path: _load(path) for path in paths})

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
    look = {"claude-code": _in_claude, "codex": _in_codex, "gemini": _in_gemini}.get(agent.name, _in_entry)
    roles = {site.place.part.role for site in sites}
    for role, settings in look(agent, checkout, sites):
        what = "pmb-lsp's hooks" if role == "hooks" else f'the MCP server "{SERVER_NAME}"'
        for setting in settings if role in roles else ():
            yield role, f"{setting.path} turns {what} off for {agent.title}, with {setting.name}."


def _in_claude(agent: Agent, checkout: Checkout, sites: list[Site]) -> _Culprits:
    folder = Path(MANAGED_FOLDERS[agent.name])
    additions = sorted(folder.glob("managed-settings.d/*.json"))
    managed = _Layers.read(folder / "managed-settings.json", *additions)
    own = [checkout.root / ".claude" / name for name in ("settings.json", "settings.local.json")]
    layers = _Layers.read(user_path("claude/settings.json"), *own, *managed.files)
    state, project = _Layers.read(user_path("claude-state/.claude.json")), checkout.repository.as_posix()

    yield "hooks", layers.set_to(True, "disableAllHooks")
    yield "hooks", managed.set_to(True, "allowManagedHooksOnly")
    lock = "strictPluginOnlyCustomization"
    yield "hooks", managed.set_to(True, lock) + managed.listing("hooks", lock)
    yield "tools", managed.set_to(True, lock) + managed.listing("mcp", lock)

    by_name = {"serverName": SERVER_NAME}
    yield "tools", layers.listing(by_name, "deniedMcpServers")
    yield "tools", state.listing(SERVER_NAME, "projects", project, "disabledMcpServers")
    servers = [site for site in sites if site.place.part.role == "tools"]
    if all(site.checkout for site in servers):  # these concern only .mcp.json
        yield "tools", layers.listing(SERVER_NAME, "disabledMcpjsonServers")
        yield "tools", state.listing(SERVER_NAME, "projects", project, "disabledMcpjsonServers")
    deciding = managed if managed.set_to(True, "allowManagedMcpServersOnly") else layers
    ours = [by_name, *({"serverCommand": [site.how.program, "mcp"]} for site in servers)]
    if not any(deciding.listing(each, "allowedMcpServers") for each in ours):
        yield "tools", deciding.each("allowedMcpServers")


def _in_codex(agent: Agent, checkout: Checkout, sites: list[Site]) -> _Culprits:
    folder = Path(MANAGED_FOLDERS[agent.name])
    own = (user_path("codex/config.toml"), checkout.root / ".codex/config.toml")
    layers = _Layers.read(folder / "config.toml", *own, folder / "managed_config.toml")
    name = "hooks" if any(layers.each("features", "hooks")) else "codex_hooks"  # its earlier name
    yield "hooks", layers.set_to(False, "features", name)
    required = _Layers.read(folder / "requirements.toml")
    yield "hooks", required.set_to(True, "allow_managed_hooks_only")
    yield "hooks", required.set_to(False, "features", "hooks")
    yield from _in_entry(agent, checkout, sites)


def _in_gemini(agent: Agent, checkout: Checkout, sites: list[Site]) -> _Culprits:
    system = _moved("GEMINI_CLI_SYSTEM_SETTINGS_PATH", Path(MANAGED_FOLDERS[agent.name], "settings.json"))
    defaults = _moved("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system.parent / "system-defaults.json")
    layers = _Layers.read(
        defaults, user_path("gemini/settings.json"), checkout.root / ".gemini/settings.json", system
    )
    yield "hooks", layers.set_to(False, "hooksConfig", "enabled")
    for line in {site.how.shell_line("hook", agent.name) for site in sites}:
        yield "hooks", layers.listing(line, "hooksConfig", "disabled")

    yield "tools", layers.listing(SERVER_NAME, "mcp", "excluded")
    allowed = list(layers.each("mcp", "allowed"))
    if all(each.items for each in allowed):  # an empty list allows every server
        yield "tools", [each for each in allowed if SERVER_NAME not in each.items]
    toggles = _Layers.read(user_path("gemini/mcp-server-enablement.json"))
    yield "tools", toggles.set_to(False, SERVER_NAME, "enabled")


def _in_entry(agent: Agent, checkout: Checkout, _: list[Site]) -> _Culprits:
    """A switch that the user, or the agent's own menu, has added to our server's entry."""
    for server in {place.part for place in agent.user if isinstance(place.part, Server)}:
        layers = _Layers.read(
            *(
                folder(name)
                for folder, places in ((user_path, agent.user), (checkout.root.joinpath, agent.project))
                for place in places
                if place.part == server
                for name in reversed(place.candidates)
            )
        )
        yield "tools", layers.set_to(False, server.table, SERVER_NAME, "enabled")
        yield "tools", layers.set_to(True, server.table, SERVER_NAME, "disabled")


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _load(path: Path) -> dict[str, Any]:
    try:
        text = TextFile.read(path).text or ""
        return tomllib.loads(text) if path.suffix == ".toml" else jsonc.load(text)
    except (PmbError, OSError, ValueError, RecursionError):  # the agent takes no switch from it either
        return {}
