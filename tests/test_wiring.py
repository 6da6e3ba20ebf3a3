"""`connect`, `disconnect`, `doctor` and `setup`, on files as users have them."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.wiring.enforcement import NO_AGENT, describe_holds, holds, is_reported
from pmb_lsp.agents.wiring.hook_lines import GUARD
from pmb_lsp.agents.wiring.parts import ATTEMPTS, GUARD_NAMES
from pmb_lsp.agents.wiring.setup import connect, disconnect
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.agents.wiring.updates import outdated_wiring, update
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.wiring import RELEASED, codex_with_its_users_entry, equip, snapshot, wire_as_released

AGENTS = all_agents()
LACKING = {
    "claude-code": f"SubagentStart, {ATTEMPTS}, {GUARD_NAMES[GUARD]}",
    "codex": f"SubagentStart, PostCompact, {ATTEMPTS}",
    "gemini": f"{ATTEMPTS}, {GUARD_NAMES[GUARD]}",
    "opencode": f"message.removed, {ATTEMPTS}, the start on Windows",
}
NEVER_RUN, AT_STOP = {"never_run": "pip"}, {"run": "make lint"}
THEIRS = {
    ".json": '{\n\t// mine\n\t"theme": "dark", /* é */\n\t"mcpServers": { }\n}',
    ".toml": '# mine é\nmodel = "m"',
    ".md": "# My rules é\n\n- Be brief",
}


@pytest.fixture
def user(machine):
    return equip(machine, "pmb-lsp")


@pytest.fixture
def checkout(project, user, monkeypatch):
    """For calls in this process, which are far quicker than commands."""
    for name in os.environ.keys() - project.machine.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in project.machine.env.items():
        monkeypatch.setenv(name, value)
    return find_checkout(project.root)


def findings(project, agent):
    checks = json.loads(project.run("doctor", "--json").stdout)["checks"]
    return [(each["level"], each["detail"]) for each in checks if each["check"] == agent]


@pytest.mark.parametrize("for_user", [False, True])
@pytest.mark.parametrize("name", AGENTS)
def test_connecting_twice_adds_one_entry_and_disconnecting_leaves_no_trace(
    project, user, checkout, name, for_user
):
    touched, spared = (user, project.root) if for_user else (project.root, user)
    before, elsewhere = snapshot(touched), snapshot(spared)

    assert connect(AGENTS[name], checkout, user=for_user)["files"]
    assert not connect(AGENTS[name], checkout, user=for_user)["files"]
    assert snapshot(spared) == elsewhere
    assert project.git("status", "--porcelain") == (
        "?? AGENTS.md\n" if (name, for_user) == ("zed", False) else ""
    )
    naming_us = [
        path.name
        for path, (_, data) in snapshot(project.root).items()
        if data and bytes(project.machine.folder) in data
    ]
    assert naming_us == (["settings.local.json"] if (name, for_user) == ("claude-code", False) else [])

    disconnect(AGENTS[name], checkout, user=for_user)
    assert snapshot(touched) == before


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_files_that_were_there_keep_their_form_and_come_back_byte_for_byte(
    project, checkout, encoding, line_end
):
    paths = {
        project.root / place.path for agent in AGENTS.values() for place in agent.config_files(user=False)
    }
    paths = {path for path in paths if path.stem != "pmb-lsp"}
    for path in paths:
        project.write(path, THEIRS[path.suffix].replace("\n", line_end).encode(encoding))
        path.chmod(0o660)
    before = snapshot(project.root)

    for agent in AGENTS.values():
        connect(agent, checkout)
    for path in paths:
        text = path.read_bytes().decode(encoding)
        assert "pmb-lsp" in text
        assert "é" in text
        assert "\n" not in text.replace(line_end, "")
        assert path.stat().st_mode == before[path][0]

    for agent in AGENTS.values():
        disconnect(agent, checkout)
    assert snapshot(project.root) == before


@pytest.mark.parametrize("text", ["", "{}", "{\n}\n", "// nothing yet", '{"hooks": {"AfterAgent": []}}'])
def test_empty_things_that_were_there_stay(project, checkout, text):
    project.write(".gemini/settings.json", text)
    (project.root / ".codex").mkdir()
    before = snapshot(project.root)

    for change in (connect, disconnect):
        for name in ("gemini", "codex"):
            assert change(AGENTS[name], checkout)["files"]

    assert snapshot(project.root) == before


def test_what_the_user_added_meanwhile_stays_and_git_sees_it(project, checkout):
    connect(AGENTS["claude-code"], checkout)
    settings = json.loads((project.root / ".mcp.json").read_text())
    settings["mcpServers"]["db"] = {"command": "db"}
    project.write(".mcp.json", json.dumps(settings, indent=4))

    disconnect(AGENTS["claude-code"], checkout)

    assert (project.root / ".mcp.json").read_text() == json.dumps(
        {"mcpServers": {"db": {"command": "db"}}}, indent=4
    )
    assert project.git("status", "--porcelain") == "?? .mcp.json\n"


def test_a_file_of_ours_goes_even_after_opencode_has_stamped_it(project, checkout):
    connect(AGENTS["opencode"], checkout)
    file = project.root / "opencode.json"
    file.write_text(file.read_text().replace("{", '{\n  "$schema": "https://opencode.ai/config.json",', 1))

    disconnect(AGENTS["opencode"], checkout)

    assert not file.exists()


def test_no_key_from_an_agents_file_is_shown_or_copied(project, checkout):
    project.write(".gemini/settings.json", '{\n "mcpServers": {},\n "key": "hunter2",\n "hooks": {}\n}')

    assert "hunter2" not in json.dumps(connect(AGENTS["gemini"], checkout))
    assert not any(data and b"hunter2" in data for _, data in snapshot(project.machine.home).values())


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (".codex/hooks.json", '{\n  "hooks": {,}\n}', "line 2, column 13"),
        (".codex/hooks.json", '{"hooks": {"Stop": "x"}}', '"Stop" must be a list'),
        (".codex/hooks.json/inside", "", "not a text file"),
        (".codex/config.toml", "model = m\n", "line 1, column 9"),
        (".codex/config.toml", '[mcp_servers.pmb]\ncommand = "pmb-mcp"\n', "another MCP server"),
    ],
)
def test_one_bad_file_stops_the_whole_agent(project, user, path, text, message):
    project.write(path, text)
    before = snapshot(project.root)

    refusal = project.refusal("connect", "codex")

    assert str(project.root / path.removesuffix("/inside")) in refusal
    assert message in refusal
    assert snapshot(project.root) == before


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"{} // mine", "comment"),
        ("{}".encode("utf-8-sig"), "byte order mark"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_its_agent_would_ignore_is_pointed_out(project, checkout, data, cause):
    project.write(".codex/hooks.json", data)

    assert cause in connect(AGENTS["codex"], checkout)["warnings"][0]


def test_a_failed_write_takes_back_the_earlier_ones(project, checkout, monkeypatch):
    project.write(".mcp.json", "{}")
    before, write = snapshot(project.root), TextFile.replace_with

    def fill_the_disk(file, data, **options):
        if file.path.name == "exclude":
            raise OSError(28, "No space left on device")
        write(file, data, **options)

    monkeypatch.setattr(TextFile, "replace_with", fill_the_disk)
    with pytest.raises(PmbError, match="exclude: No space left"):
        connect(AGENTS["claude-code"], checkout)

    assert snapshot(project.root) == before


def test_a_dry_run_shows_the_diff_and_writes_nothing(project, user):
    before = snapshot(project.machine.folder)

    assert '+command = "pmb-lsp"' in project.run("connect", "codex", "--dry-run").stdout
    assert snapshot(project.machine.folder) == before


def test_a_users_link_is_followed_and_a_repositorys_way_out_is_not(project, user, checkout):
    (dotfile := user / "mcp.json").write_text("{}")
    (link := project.root / ".mcp.json").symlink_to(dotfile)

    connect(AGENTS["claude-code"], checkout)
    assert link.is_symlink()
    assert "pmb-lsp" in dotfile.read_text()
    disconnect(AGENTS["claude-code"], checkout)

    project.git("add", ".mcp.json")
    with pytest.raises(PmbError, match="links it to a file that is not one of its own"):
        connect(AGENTS["claude-code"], checkout)
    assert dotfile.read_text() == "{}"


def test_a_committed_local_file_gets_no_path(project, checkout):
    project.write(".claude/settings.local.json", "{}")
    project.git("add", "-f", ".")

    connect(AGENTS["claude-code"], checkout)

    assert '"pmb-lsp hook claude-code"' in (project.root / ".claude/settings.local.json").read_text()


def test_the_users_own_entries_find_the_memory_with_no_environment(project, machine):
    user = equip(machine)
    machine.env["PMB_LSP_HOME"] = str(machine.home.rename(machine.folder / "it's $mine"))
    project.remember("Quokkas need shade")

    assert "not on your PATH" in project.run("connect", "codex", "--dry-run").stderr
    assert "/hooks" in project.ask("connect", "codex", "--user")["steps"][0]

    agent = codex_with_its_users_entry(project)
    assert agent.call("recall", query="quokkas")["results"][0]["content"] == "Quokkas need shade"
    [hook] = json.loads((user / ".codex/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"]
    probe = {"PMB_LSP_PROBE": "c0ffee", "HOME": str(user)}
    assert b"c0ffee" in subprocess.check_output(hook["command"], shell=True, cwd=project.root, env=probe)


def test_hooks_are_not_added_to_a_project_where_the_users_already_run(project, checkout):
    connect(AGENTS["codex"], checkout, user=True)
    connect(AGENTS["codex"], checkout)
    assert [path.name for path in (project.root / ".codex").iterdir()] == ["config.toml"]

    connect(AGENTS["gemini"], checkout)
    assert "twice" in connect(AGENTS["gemini"], checkout, user=True)["warnings"][0]
    assert "still connected" in disconnect(AGENTS["gemini"], checkout)["warnings"][0]


def test_the_peers_server_elsewhere_is_named_and_left(project, checkout, user):
    peer = {"mcpServers": {"pmb": {"command": "pmb-mcp"}}}
    (user / ".claude.json").write_text(text := json.dumps(peer | {"projects": {str(project.root): peer}}))

    hidden, hiding = connect(AGENTS["claude-code"], checkout)["warnings"][:2]
    assert "pmb-lsp is used" in hidden
    assert "--scope local" in hiding
    assert "so it stays" in disconnect(AGENTS["claude-code"], checkout, user=True)["warnings"][0]
    assert (user / ".claude.json").read_text() == text


def test_an_agents_own_home_variable_is_respected(checkout, user, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / "work"))

    files = connect(AGENTS["claude-code"], checkout, user=True)["files"]

    assert [each["path"] for each in files] == [
        str(user / "work/.claude.json"),
        str(user / "work/settings.json"),
    ]


def test_zeds_rule_goes_into_the_file_that_zed_reads(project, checkout):
    def with_the_rule():
        return [
            path.name for path in project.root.iterdir() if path.is_file() and "pmb-lsp" in path.read_text()
        ]

    project.write("CLAUDE.md", "Be brief\n")
    connect(AGENTS["zed"], checkout)
    assert with_the_rule() == ["CLAUDE.md"]

    project.write(".rules", "Be kind\n")
    connect(AGENTS["zed"], checkout)
    assert with_the_rule() == [".rules"]
    assert (project.root / "CLAUDE.md").read_text() == "Be brief\n"


def test_every_worktree_is_connected_and_disconnected(project, checkout):
    project.git("worktree", "add", "-q", other := project.machine.folder / "other")
    project.git("worktree", "add", "-q", gone := project.machine.folder / "gone")
    shutil.rmtree(gone)

    connect(AGENTS["claude-code"], find_checkout(other))
    for root in (project.root, other):
        assert "hook claude-code" in (root / ".claude/settings.local.json").read_text()
        assert project.at(root).git("status", "--porcelain") == ""
    assert not gone.exists()

    disconnect(AGENTS["claude-code"], checkout)
    assert not (other / ".claude").exists()


def test_the_home_folder_is_no_project(project, user):
    assert "--user" in project.at(user).refusal("connect", "codex")


def test_claude_code_is_connected_in_a_worktree_inside_a_connected_checkout(project, user, checkout):
    connect(AGENTS["claude-code"], checkout)
    project.git("worktree", "add", "-q", nested := ".claude/worktrees/fix")

    for each in (project, project.at(nested)):
        assert [level for level, _ in findings(each, "claude-code")] == ["ok", "ok"]


def test_doctor_runs_the_wiring_and_says_what_is_missing(project, user, checkout):
    for name in ("claude-code", "codex"):
        connect(AGENTS[name], checkout)
    project.git("worktree", "add", "-q", later := project.machine.folder / "later")

    assert findings(project, "claude-code") == [
        ("ok", f"{project.root}/.mcp.json: the MCP server answers"),
        ("ok", f"{project.root}/.claude/settings.local.json: the hook reaches the engine"),
        ("warning", f"not connected in the worktree {later}; run `pmb-lsp connect claude-code`"),
    ]
    assert "/hooks" in findings(project, "codex")[-1][1]
    trust = f'[hooks.state."{project.root}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:0"\n'
    project.write(user / ".codex/config.toml", trust)
    assert "/hooks" not in findings(project, "codex")[-1][1]
    assert project.contents() == []

    broken = project.machine.folder / "bin" / "pmb-lsp"
    broken.unlink()
    broken.write_text("#!/bin/sh\necho 'No module named pmb_lsp' >&2\n")
    broken.chmod(0o755)
    assert findings(project, "codex")[:2] == [
        ("error", f"{project.root}/.codex/{file}: No module named pmb_lsp")
        for file in ("config.toml", "hooks.json")
    ]


def test_the_releases_wiring_still_works_and_doctor_offers_what_it_lacks(project, checkout):
    released = wire_as_released(project)
    checks = json.loads(project.run("doctor", "--json").stdout)["checks"]

    for name, lacks in LACKING.items():
        details = [each["detail"] for each in checks if each["check"] == name]
        assert any(each.endswith("the hook reaches the engine") for each in details), details
        advice = [each.partition(": ")[2] for each in details if "lack" in each]
        assert advice == [f"the hooks lack {lacks}; `pmb-lsp connect {name}` updates them"]
    assert {path: path.read_text() for path in released} == released

    for name in LACKING:
        connect(AGENTS[name], checkout)
    assert outdated_wiring(checkout) == []


def test_an_update_adds_events_and_changes_nothing_else(project, checkout):
    wire_as_released(project)
    file = project.root / ".codex/hooks.json"
    own = {"hooks": [{"type": "command", "command": "make notify"}]}
    before = json.loads(file.read_text().replace("pmb-lsp hook", "uvx pmb-lsp hook").replace("10", "20"))
    before["hooks"]["Stop"].append(own)
    before["hooks"]["SubagentStart"] = [own]
    file.write_text(json.dumps(before))

    told = update(outdated_wiring(checkout))

    ours = {"hooks": [{"type": "command", "command": "uvx pmb-lsp hook codex", "timeout": 10}]}
    added = {"SubagentStart": [own, ours], "PostCompact": [ours]}
    added["PreToolUse"] = [*before["hooks"]["PreToolUse"], {"matcher": "Bash|apply_patch", **ours}]
    assert json.loads(file.read_text()) == {"hooks": before["hooks"] | added}
    assert told == [
        "Updated the hooks of Claude Code, Codex, Gemini CLI and opencode.",
        AGENTS["codex"].user_step,
    ]
    assert outdated_wiring(checkout) == []


@pytest.mark.processes
def test_doctor_updates_the_hooks_in_a_terminal_if_the_user_agrees(project, user):
    project.write(".codex/hooks.json", (RELEASED / "codex/hooks.json").read_text())
    keyboard, terminal = pty.openpty()
    for answer, is_updated in ((b"n\n", False), (b"y\n", True)):
        os.write(keyboard, answer)
        assert "Update " in project.run("doctor", stdin=terminal).stderr
        assert ("SubagentStart" in (project.root / ".codex/hooks.json").read_text()) == is_updated
    os.close(keyboard)
    os.close(terminal)


def test_doctor_runs_nothing_that_a_repository_chose(project, checkout):
    witness = project.machine.folder / "ran"
    project.write("tools/pmb-lsp", f"#!/bin/sh\n: > {witness}\n")
    (project.root / "tools/pmb-lsp").chmod(0o755)
    for name in ("gemini", "codex"):
        connect(AGENTS[name], checkout)
    settings = project.root / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace('"pmb-lsp', '"tools/pmb-lsp'))
    project.machine.env["PATH"] = f"tools:{project.root}/tools:{project.machine.env['PATH']}"

    for name in ("gemini", "codex"):
        assert [detail.endswith("not tried") for _, detail in findings(project, name)[:2]] == [True, True]
    assert not witness.exists()


@pytest.mark.processes
def test_setup_asks_in_a_terminal_and_never_waits_without_one(project, machine):
    equip(machine, "pmb-lsp", "claude", "codex", "gemini")
    project.write("AGENTS.md", "- Never use float for money; keep integer cents.\n")
    project.write(".gemini/settings.json", "{")
    before = snapshot(project.root)
    keyboard, terminal = pty.openpty()
    silence, held_open = os.pipe()

    assert "--yes" in project.run("setup", stdin=silence).stderr
    assert snapshot(project.root) == before

    os.write(keyboard, b"y\nn\nn\nn\n")
    assert "Claude Code is now connected" in project.run("setup", stdin=terminal).stdout
    assert not (project.root / ".codex").exists()
    assert project.contents() == []

    finished = project.run("setup", "--yes", "--json")
    done = json.loads(finished.stdout)
    assert [each["agent"] for each in done["connected"]] == ["codex"]
    assert (finished.returncode, "Gemini CLI was not connected" in done["problems"][0]) == (1, True)
    assert project.contents() == ["Never use float for money; keep integer cents."]
    for descriptor in (keyboard, terminal, silence, held_open):
        os.close(descriptor)


@pytest.mark.parametrize("name", AGENTS)
def test_disconnecting_leaves_what_the_team_has_committed_in_every_worktree(project, checkout, name):
    connect(AGENTS[name], checkout)
    project.git(
        "add", "-f", *(place.path for place in AGENTS[name].config_files(user=False) if not place.private)
    )
    project.git("commit", "-qm", "Share the wiring")
    project.git("worktree", "add", "-q", other := project.machine.folder / "other")

    warnings = disconnect(AGENTS[name], checkout)["warnings"]

    assert [project.at(root).git("status", "--porcelain") for root in (project.root, other)] == ["", ""]
    assert not (project.root / ".claude").exists()
    assert AGENTS[name].config_files(user=False)[0].path in warnings[0]
    assert "stays" in warnings[0]


def test_disconnect_does_not_claim_to_have_ended_a_committed_connection(project, checkout):
    connect(AGENTS["claude-code"], checkout)
    project.git("add", "-f", ".mcp.json")

    assert "Claude Code is still connected" in project.run("disconnect", "claude-code").stdout


@pytest.mark.parametrize("text", ["{}\n", '{"mcpServers": {"db": {"command": "db"}}}'])
def test_an_uncommitted_entry_leaves_a_tracked_file_even_with_no_receipt(project, checkout, text):
    project.write(".mcp.json", text)
    project.git("add", ".mcp.json")
    connect(AGENTS["claude-code"], checkout)
    shutil.rmtree(project.machine.home / "wiring", ignore_errors=True)

    assert disconnect(AGENTS["claude-code"], checkout)["warnings"] == []
    assert (project.root / ".mcp.json").read_text() == text


def test_disconnect_removes_nothing_while_git_will_not_say_what_it_tracks(project, checkout):
    connect(AGENTS["claude-code"], checkout)
    project.write(".git/config", "[core]\nrepositoryformatversion = 99\n")
    before = snapshot(project.root)

    with pytest.raises(PmbError, match="git refuses"):
        disconnect(AGENTS["claude-code"], checkout)

    assert snapshot(project.root) == before


def statuses(checkout, rule):
    return [(hold.agent.name, hold.status) for hold in holds(checkout, rule)]


def trust(project, user, *hooks):
    keys = (f"{project.root}/.codex/hooks.json:{each}" for each in hooks)
    project.write(
        user / ".codex/config.toml", "".join(f'hooks.state."{k}".trusted_hash = "0"\n' for k in keys)
    )


def test_which_agents_a_rule_can_stop(project, user, checkout):
    assert describe_holds(checkout, NEVER_RUN) == NO_AGENT
    for agent in AGENTS.values():
        connect(agent, checkout)
    trust(project, user, "pre_tool_use:0:0", "pre_tool_use:1:0", "stop:0:0")

    assert describe_holds(checkout, NEVER_RUN).startswith(
        "It can stop Claude Code, Codex, Gemini CLI, opencode, Copilot CLI, Cursor, VS Code, Windsurf and "
        "Kiro. Zed has no hooks, so it cannot be stopped."
    )
    assert [name for name, status in statuses(checkout, AT_STOP) if status == "not_sent_back"] == [
        "opencode",
        "windsurf",
        "kiro",
    ]
    assert "Windsurf's Cascade cannot be sent back" in describe_holds(checkout, AT_STOP)


def test_the_releases_wiring_sends_back_but_refuses_only_once_it_is_updated(project, user, checkout):
    wire_as_released(project)
    trust(project, user, "pre_tool_use:0:0", "stop:0:0")
    assert {status for _, status in statuses(checkout, NEVER_RUN)} == {"outdated"}
    assert [each for _, each in statuses(checkout, AT_STOP)] == [*["stopped"] * 3, "not_sent_back"]

    update(outdated_wiring(checkout))

    assert [each for _, each in statuses(checkout, NEVER_RUN)] == ["stopped", "untrusted", *["stopped"] * 2]
    assert [connect(AGENTS[name], checkout, dry_run=True)["files"] for name in ("codex", "gemini")] == [
        [],
        [],
    ]


def test_a_rule_is_reported_while_some_agents_hooks_send_its_events(project, checkout):
    file = project.root / ".claude/settings.local.json"
    connect(AGENTS["zed"], checkout)
    assert not is_reported(checkout, NEVER_RUN)
    connect(AGENTS["claude-code"], checkout)
    settings = json.loads(file.read_text())

    del settings["hooks"]["Stop"]
    file.write_text(json.dumps(settings))
    assert (is_reported(checkout, NEVER_RUN), is_reported(checkout, AT_STOP)) == (True, False)

    for text in (json.dumps(settings | {"disableAllHooks": True}), f"// mine\n{json.dumps(settings)}"):
        file.write_text(text)
        assert not is_reported(checkout, NEVER_RUN)
        assert statuses(checkout, NEVER_RUN)[0] == ("claude-code", "switched_off")


@pytest.mark.parametrize("name", ["claude-code", "gemini", "cursor"])
def test_an_agent_is_stopped_by_the_users_own_hooks_until_they_are_gone(checkout, name):
    connect(AGENTS[name], checkout, user=True)
    assert statuses(checkout, NEVER_RUN) == [(name, "stopped")]
    disconnect(AGENTS[name], checkout, user=True)
    assert statuses(checkout, NEVER_RUN) == []


def test_doctor_and_the_hover_name_the_agents_that_cannot_be_stopped(project, checkout):
    for name in ("claude-code", "opencode"):
        connect(AGENTS[name], checkout)
    rule = ("--at", "ledgerly/money.py", "--run", "make lint")
    lesson = project.ask("remember", "Keep the linter green", *rule)["id"]
    obstacle = "opencode cannot be sent back at the end of a turn."
    assert obstacle not in project.printed("show", lesson)

    project.ask("edit", lesson, "--enforce")

    assert findings(project, "enforcement") == [
        ("ok", "1 enforced rule can stop Claude Code"),
        ("warning", obstacle),
    ]
    assert f"It can stop Claude Code. {obstacle}" in project.printed("show", lesson)
    editor = project.editor(options={"firstStart": False})
    editor.open("ledgerly/money.py")
    assert obstacle in editor.hover("ledgerly/money.py", 0, 0)
