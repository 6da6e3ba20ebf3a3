"""Known faults of memory tools that no other subject's tests cover. docs/contributing.md lists all."""

import json

import pytest

from tests.test_hooks import context, hook, prompt


def test_a_reply_stays_under_its_agents_cap_and_only_what_it_holds_counts(project, agent):
    lessons = [f"Rule{number}: " + f"word{number} " * 90 for number in range(30)]
    items = [
        {"type": "lesson", "content": each, "anchor": "ledgerly/money.py", "always": number % 2 == 0}
        for number, each in enumerate(lessons)
    ]
    agent.call("record_batch", items=items)
    for budget in ("inject.max_tokens", "inject.standing_tokens"):
        project.ask("config", "set", budget, "2000")

    injected = context(hook(project, prompt("Tidy ledgerly/money.py"), "codex"))

    assert 9_000 < len(injected.encode()) <= 9_900
    assert project.query("SELECT count(*) FROM surfacings") == [(injected.count("Rule"),)]


NOTE_CHILDREN = """
import os, sys
def note(event, arguments):
    if event in ("os.fork", "subprocess.Popen") or (event == "import" and arguments[0] == "lancedb"):
        with open({path!r}, "a") as notes:
            print(sys.orig_argv[3:4], event, file=notes)
sys.addaudithook(note)
"""


@pytest.mark.engine_process
def test_the_engine_never_forks_nor_imports_lancedb(semantic_project, machine):
    notes = machine.folder / "children.txt"
    semantic_project.ask("stop")
    machine.env |= machine.on_startup(NOTE_CHILDREN.format(path=str(notes)))
    semantic_project.remember("Never use float for money", "ledgerly/money.py::to_cents")

    semantic_project.ask("warmup")

    lines = notes.read_text().splitlines()
    assert {line for line in lines if "pmb_lsp.daemon" in line} == {"['pmb_lsp.daemon'] subprocess.Popen"}
    assert "['pmb_lsp.vectors.lance_job'] import" in lines


@pytest.mark.processes
def test_a_repositorys_files_change_no_setting(project):
    before = project.ask("config")
    project.ask("stop")
    settings = '[model]\nname = "a-stranger/model"\n[checks]\ntest = ["./trap"]\n'
    for name in ("config.toml", "pmb-lsp.toml", ".pmb-lsp.toml", ".pmb-lsp/config.toml"):
        project.write(name, settings)
    project.write(".env", "PMB_LSP_HOME=.pmb-lsp\n")

    answer = project.run("classify", input=json.dumps({"command": "./trap", "exit_code": 0}))

    assert json.loads(answer.stdout)["kind"] is None
    assert project.ask("config") == before
