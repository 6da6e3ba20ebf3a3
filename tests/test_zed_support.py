"""What the server does for Zed's extension. tests/editors/zed has the same in the real editor."""

import json
import os
import shlex
from pathlib import Path

import pytest

from pmb_lsp import __version__
from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.lsp.zed import add_tasks, has_tasks
from tests.support.agent import BareAgent, ToolError
from tests.support.editor import Editor
from tests.support.machine import PMB_LSP, REPOSITORY, eventually

LAUNCHER = Path("/Application Support/pmb-lsp")
OWN_TASKS = '// Mine, café\n[\n\t{"label": "build", "command": "make"}, // slow\n]\n'


def zed_running(machine, worktrees, *, folder=".", editor_streams="/dev/null"):
    """A shell named zed, which starts an MCP server in a folder and a language server on a named pipe."""
    program = machine.folder / "zed"
    program.write_text(
        f"#!/bin/sh\n{PMB_LSP} serve <{editor_streams} >/dev/null &\n"
        f"(cd {folder} && exec {PMB_LSP} mcp --zed-worktrees={worktrees})\nexit\n"
    )
    program.chmod(0o700)
    return [program]


def tasks_in(path):
    return jsonc.load(f'{{"tasks": {TextFile.read(path).text}\n}}')["tasks"]


def test_the_agent_is_refused_until_the_language_server_names_its_worktree(machine):
    launched_from, project = machine.project("elsewhere"), machine.project()
    os.mkfifo(pipe := machine.folder / "pipe")
    agent = BareAgent(zed_running(machine, "7", editor_streams=pipe), machine.env, launched_from.root, "Zed")
    machine.clients.append(agent)

    assert "record_batch" in [tool["name"] for tool in agent.request("tools/list")["tools"]]
    with pytest.raises(ToolError, match="open a source file"):
        agent.record("Too early")

    options = {"zed": {"version": __version__, "worktree": 7}, "firstStart": False}
    greeting = {"capabilities": {}, "rootUri": project.root.as_uri(), "initializationOptions": options}
    with pipe.open("w") as editor:
        for message in (
            {"id": 1, "method": "initialize", "params": greeting},
            {"method": "initialized", "params": {}},
        ):
            body = json.dumps({"jsonrpc": "2.0", **message})
            print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", file=editor, flush=True)
        eventually(lambda: list(machine.home.glob("zed/worktrees/*-7")))
    agent.record("In time")

    assert [(each["content"], each["author"]) for each in project.ask("list")] == [("In time", "agent:zed")]
    assert launched_from.contents() == []


def test_the_folder_that_zed_chose_is_used_and_its_own_is_not(machine):
    launched_from, project = machine.project("elsewhere"), machine.project()
    for folder in (project.root, "."):
        command = zed_running(machine, "", folder=folder)
        machine.clients.append(BareAgent(command, machine.env, launched_from.root, "Zed"))
    bound, unbound = machine.clients

    bound.record("Here")

    with pytest.raises(ToolError, match="off and on"):
        unbound.record("Nowhere")
    assert (project.contents(), launched_from.contents()) == (["Here"], [])


class AgreeingEditor(Editor):
    def notify(self, method, params=None):
        self.answer = lambda asked, _: (
            {"title": "Add tasks"} if asked == "window/showMessageRequest" else None
        )
        super().notify(method, params)


def test_another_version_and_a_broken_tasks_file_each_give_one_message(project, machine):
    tasks = Path(machine.env["HOME"], ".config/zed/tasks.json")
    tasks.parent.mkdir(parents=True)
    tasks.write_text(broken := '[\n{"label": }]')
    options = {"zed": {"version": "0.0.1"}, "firstStart": False}
    machine.clients.append(AgreeingEditor([PMB_LSP, "serve"], machine.env, [project.root], options=options))

    mismatch, refusal = (machine.clients[0].expect("window/showMessage")["message"] for _ in range(2))

    assert f"server is version {__version__} and Zed's extension is 0.0.1" in mismatch
    assert "tasks.json: line 2, column 11" in refusal
    assert tasks.read_text() == broken


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tasks_join_the_users_own_however_those_were_saved(tmp_path, encoding, newline):
    path = tmp_path / "tasks.json"
    path.write_text(OWN_TASKS, encoding, newline=newline)

    add_tasks(TextFile.read(path), LAUNCHER)

    own, first, *_ = tasks_in(path)
    assert path.read_bytes().decode(encoding).startswith(OWN_TASKS.removesuffix("]\n").replace("\n", newline))
    assert (own["label"], shlex.split(first["command"])) == ("build", [str(LAUNCHER), "pick", "add"])
    assert has_tasks(TextFile.read(path))


@pytest.mark.parametrize("text", [None, "", "// none yet", "[]", "/* a */ [\n]\n// b"])
def test_tasks_start_a_list(tmp_path, text):
    path = tmp_path / "tasks.json"
    if text is not None:
        path.write_text(text)

    add_tasks(TextFile.read(path), LAUNCHER)

    assert len(tasks_in(path)) == 15


def test_tasks_are_not_added_to_what_is_no_list(tmp_path):
    (path := tmp_path / "tasks.json").write_text('{"version": "2.0.0"}')

    with pytest.raises(InvalidInputError, match="a list of tasks"):
        add_tasks(TextFile.read(path), LAUNCHER)


def test_the_extension_has_the_servers_version():
    for manifest in ("Cargo.toml", "extension.toml"):
        assert f'\nversion = "{__version__}"' in (REPOSITORY / "editors" / "zed" / manifest).read_text()
