"""`connect` and `doctor` name a setting with which an agent turns sound wiring off."""

import json

import pytest

from pmb_lsp.agents.wiring.setup import connect
from tests.test_wiring import AGENTS, checkout, findings, user  # noqa: F401

# ruff: noqa: F811

LOCAL, SHARED, OWN = ".claude/settings.local.json", ".claude/settings.json", "~/.claude/settings.json"
MANAGED, GEMINI = "/managed-settings.json", ".gemini/settings.json"
PMB, DOCS = {"serverName": "pmb"}, {"serverName": "docs"}
CODEX_ENTRY = '[mcp_servers.pmb]\ncommand = "pmb-lsp"\nargs = ["mcp"]\n'
OPENCODE_ENTRY = {"type": "local", "command": ["pmb-lsp", "mcp"]}
KIRO_ENTRY = {"command": "pmb-lsp", "args": ["mcp"]}


@pytest.fixture
def warnings_with(project, checkout, user, monkeypatch):
    def warnings(agent, files, **options):
        managed = project.machine.folder / "managed"
        monkeypatch.setattr(AGENTS[agent], "managed_folder", str(managed), raising=False)
        for name, content in files.items():
            path = {"~": user, "/": managed}.get(name[0], project.root) / name.lstrip("~/")
            text = content if isinstance(content, str) else json.dumps(content)
            project.write(path, text.replace("ROOT", str(project.root)))
        return [each for each in connect(AGENTS[agent], checkout, **options)["warnings"] if " off " in each]

    return warnings


@pytest.mark.parametrize(
    ("agent", "file", "content", "what", "setting"),
    [
        ("claude-code", LOCAL, {"disableAllHooks": True}, "hooks", "disableAllHooks"),
        ("claude-code", OWN, '\ufeff{"disableAllHooks": true}\r\n', "hooks", "disableAllHooks"),
        ("claude-code", MANAGED, {"allowManagedHooksOnly": True}, "hooks", "allowManagedHooksOnly"),
        ("claude-code", "/managed-settings.d/1.json", {"disableAllHooks": True}, "hooks", "disableAllHooks"),
        ("claude-code", MANAGED, {"strictPluginOnlyCustomization": ["mcp"]}, "server", "Customization"),
        ("claude-code", SHARED, {"disabledMcpjsonServers": ["pmb"]}, "server", "disabledMcpjsonServers"),
        ("claude-code", OWN, {"deniedMcpServers": [PMB]}, "server", "deniedMcpServers"),
        ("claude-code", SHARED, {"allowedMcpServers": []}, "server", "allowedMcpServers"),
        (
            "claude-code",
            "~/.claude.json",
            {"projects": {"ROOT": {"disabledMcpServers": ["pmb"]}}},
            "server",
            "disabledMcpServers",
        ),
        ("codex", "~/.codex/config.toml", "[features]\nhooks = false", "hooks", "features.hooks"),
        ("codex", ".codex/config.toml", "[features]\ncodex_hooks = false", "hooks", "features.codex_hooks"),
        ("codex", "/requirements.toml", "allow_managed_hooks_only = true", "hooks", "managed_hooks_only"),
        ("codex", ".codex/config.toml", f"{CODEX_ENTRY}enabled = false", "server", "pmb.enabled"),
        ("gemini", GEMINI, {"hooksConfig": {"enabled": False}}, "hooks", "hooksConfig.enabled"),
        ("gemini", GEMINI, {"hooksConfig": {"disabled": ["pmb-lsp hook gemini"]}}, "hooks", "disabled"),
        ("gemini", GEMINI, {"mcp": {"allowed": ["docs"]}}, "server", "mcp.allowed"),
        ("gemini", "/settings.json", {"mcp": {"excluded": ["pmb"]}}, "server", "mcp.excluded"),
        ("gemini", "~/.gemini/mcp-server-enablement.json", {"pmb": {"enabled": False}}, "server", "enabled"),
        (
            "opencode",
            "opencode.json",
            {"mcp": {"pmb": OPENCODE_ENTRY | {"enabled": False}}},
            "server",
            "enabled",
        ),
        (
            "kiro",
            ".kiro/settings/mcp.json",
            {"mcpServers": {"pmb": KIRO_ENTRY | {"disabled": True}}},
            "server",
            "disabled",
        ),
    ],
)
def test_connect_names_the_file_and_the_switch(warnings_with, agent, file, content, what, setting):
    [warning] = warnings_with(agent, {file: content})

    path, _, rest = warning.partition(" turns ")
    assert path.endswith(file.lstrip("~"))
    assert what in rest
    assert rest.endswith(f"{setting}.")


@pytest.mark.parametrize(
    ("agent", "files", "for_user"),
    [
        ("claude-code", {OWN: {"disableAllHooks": True}, LOCAL: {"disableAllHooks": False}}, False),
        ("claude-code", {SHARED: {"allowManagedHooksOnly": True}}, False),
        ("claude-code", {SHARED: {"allowedMcpServers": [DOCS]}, OWN: {"allowedMcpServers": [PMB]}}, False),
        ("claude-code", {SHARED: {"disabledMcpjsonServers": ["pmb"]}}, True),
        ("claude-code", {SHARED: {"disabledMcpjsonServers": "pmb-ai", "deniedMcpServers": 5}}, False),
        ("claude-code", {SHARED: "{"}, False),
        ("gemini", {GEMINI: {"mcp": {"allowed": []}, "hooksConfig": {"disabled": ["lint"]}}}, False),
    ],
)
def test_a_switch_that_the_agent_would_not_apply_is_not_named(warnings_with, agent, files, for_user):
    assert warnings_with(agent, files, user=for_user) == []


def test_doctor_does_not_pass_wiring_that_is_turned_off(project, checkout):
    project.write(LOCAL, '{"disableAllHooks": true}')
    connect(AGENTS["claude-code"], checkout)

    assert findings(project, "claude-code") == [
        ("error", f"{project.root}/{LOCAL} turns pmb-lsp's hooks off for Claude Code, with disableAllHooks."),
        ("ok", f"{project.root}/.mcp.json: the MCP server answers"),
    ]


def test_gemini_is_not_connected_below_the_root_until_the_users_own_files_are(project, checkout):
    below = project.at("ledgerly")

    assert "only when started in" in below.ask("connect", "gemini")["steps"][0]
    [(level, detail)] = findings(below, "gemini")
    assert (level, "connect gemini --user" in detail) == ("warning", True)

    connect(AGENTS["gemini"], checkout, user=True)
    assert [level for level, _ in findings(below, "gemini")][:2] == ["ok", "ok"]
