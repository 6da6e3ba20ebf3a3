"""From an empty home to a first lens, in an editor and with no terminal."""

import json
import queue
from pathlib import Path

import pytest

from tests.support.jsonrpc import DEADLINE
from tests.support.machine import eventually
from tests.support.wiring import codex_with_its_users_entry, equip, snapshot, wire_as_released

QUESTION, NEWS = "window/showMessageRequest", "window/showMessage"
MONEY = "ledgerly/money.py"


class Person:
    """Sees each question, and takes their time over it."""

    def __init__(self, project, *others, **options):
        self.questions, self._answers = queue.Queue(), queue.Queue()
        self.editor = project.editor(*others, options={"firstStart": True, **options})
        self.editor.answer = self._answer

    def question(self):
        asked = self.questions.get(timeout=DEADLINE)
        return asked["message"], [action["title"] for action in asked["actions"]]

    def choose(self, title):
        self._answers.put(title and {"title": title})

    def _answer(self, method, params):
        if method == QUESTION:
            self.questions.put(params)
            return self._answers.get(timeout=DEADLINE)
        return None


def is_left_alone(project):
    """Folders are asked about in order, so a question about a second one shows that the first had none."""
    second = project.machine.project(f"second-{len(project.machine.clients)}")
    person = Person(project, second)
    message, _ = person.question()
    person.choose("Never")
    return second.root.name in message


@pytest.mark.parametrize("answer", ["Update", "Leave it"])
def test_the_editor_offers_once_to_update_the_releases_hooks(project, machine, answer):
    equip(machine, "pmb-lsp", "claude")
    released = wire_as_released(project)
    person = Person(project)

    message, choices = person.question()
    assert message.startswith("pmb-lsp: The hooks of Claude Code, Codex, Gemini CLI and opencode lack Sub")
    assert choices == ["Update", "Leave it"]
    person.choose(answer)
    if answer == "Update":
        assert "Updated the hooks" in person.editor.expect(NEWS)["message"]

    assert is_left_alone(project)
    changed = {path.name for path, text in released.items() if path.read_text() != text}
    updated = {"settings.local.json", "hooks.json", "settings.json", "pmb-lsp.js"}
    assert changed == (updated if answer == "Update" else set())


def test_a_private_install_goes_from_an_empty_home_to_a_first_lens(project, machine):
    user = equip(machine, "claude", "codex")
    project.write("AGENTS.md", "- Never use float for money; keep integer cents.\n")
    before = snapshot(project.root)
    person = Person(project)
    editor = person.editor
    editor.open(MONEY)

    assert person.question() == (
        "pmb-lsp: Connect Claude Code and Codex to the memory of ledgerly? "
        "This edits your own agent settings, for all projects. It can also import 1 rules file.",
        ["Connect and import", "Connect", "Not now", "Never"],
    )
    assert snapshot(user) == {}
    person.choose("Connect and import")
    while editor.expect("$/progress")["value"].get("title") != "Importing past conversations":
        pass
    news = editor.expect(NEWS)["message"]
    assert all(
        words in news for words in ("Connected Claude Code and Codex.", "/hooks", "Imported 1 lesson.")
    )
    assert "no past conversations to audit" in news
    assert snapshot(project.root) == before

    agent = codex_with_its_users_entry(project)
    assert "integer cents" in agent.call("recall", query="money")["results"][0]["content"]
    agent.record("Round half to even", anchor=f"{MONEY}::to_cents")
    assert editor.titles_once(MONEY, lambda titles: "Round half to even" in str(titles))


def test_an_install_on_the_path_connects_the_project_and_its_later_worktrees(project, machine):
    user = equip(machine, "pmb-lsp", "gemini", "code", "kiro")
    default_home = user / ".local/share/pmb-lsp"
    default_home.parent.mkdir(parents=True)
    Path(machine.env.pop("PMB_LSP_HOME")).rename(default_home)
    project.write(".kiro/settings/mcp.json", "{")
    person = Person(project, providesMcp="vscode")

    message, choices = person.question()
    assert ("this project's agent settings" in message, choices) == (True, ["Connect", "Not now", "Never"])
    person.choose("Connect")
    news = person.editor.expect(NEWS)["message"]
    assert "Connected Gemini CLI and VS Code." in news
    assert f"Kiro was not connected: {project.root}/.kiro/settings/mcp.json: line 1" in news
    assert (project.root / ".github/hooks/pmb-lsp.json").exists()
    assert not (project.root / ".vscode").exists()

    project.git("worktree", "add", "-q", later := machine.folder / "later")
    assert is_left_alone(project.at(later))
    assert (later / ".gemini/settings.json").read_text() == (
        project.root / ".gemini/settings.json"
    ).read_text()
    assert project.at(later).git("status", "--porcelain") == ""


def test_one_window_asks_until_it_is_answered_and_a_refusal_is_remembered(project, machine):
    user = equip(machine, "claude")
    record = project.store / "first_start.json"

    def be_asked_and_answer(title):
        person = Person(project)
        person.question()
        person.choose(title)
        eventually(lambda: record.exists() and json.loads(record.read_text())["at"])

    def let_time_pass():
        record.write_text(json.dumps(json.loads(record.read_text()) | {"at": 0}))

    first = Person(project)
    first.question()
    assert is_left_alone(project), "a second window asked as well"
    first.editor.close()
    first.choose(None)

    be_asked_and_answer("Not now")
    assert is_left_alone(project)
    let_time_pass()

    be_asked_and_answer("Never")
    let_time_pass()
    assert is_left_alone(project)
    assert snapshot(user) == {}


def test_nothing_is_asked_where_all_is_connected_or_outside_a_repository(project, machine):
    equip(machine, "pmb-lsp", "claude")
    project.ask("connect", "claude-code")

    assert is_left_alone(project)
    assert is_left_alone(machine.project("downloads", git=False))


def test_nothing_is_asked_where_no_agent_is_installed(project, machine):
    equip(machine)
    sentinel = machine.project("sentinel")
    sentinel.ask("connect", "kiro")
    sentinel.git("worktree", "add", "-q", later := machine.folder / "later")

    person = Person(project, sentinel.at(later))

    eventually((later / ".kiro").exists)  # so the first folder has had its turn
    assert person.questions.empty()
