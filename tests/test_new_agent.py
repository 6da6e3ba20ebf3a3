"""An agent is added with one module and one line in the registry."""

import json

import pytest

from pmb_lsp import __version__
from tests.test_engine_lifecycle import install_of_version

pytestmark = pytest.mark.processes

MODULE = """
from pmb_lsp.agents.agent import Agent, TranscriptReader
from pmb_lsp.agents.dialect import SESSION, Dialect

class OtterDialect(Dialect):
    subscriptions = SESSION

class OtterTranscripts(TranscriptReader):
    folder, patterns = "${OTTER_HOME:-~/.otter}", ("*.jsonl",)

    def conversations_in(self, file):
        return [("", record["otter"]) for record in file.head() if "otter" in record][:1]

    def read(self, file, dialogue):
        return file.feed(lambda record: dialogue.say(None, "person", 1_700_000_000, record["text"]))

class Otter(Agent):
    title, programs, folders = "Otter", ("otter",), ()
    shell_variables, rules_files = ("IN_OTTER",), [("OTTER.md",)]
    dialect, transcripts = OtterDialect, OtterTranscripts()

    def config_files(self, user):
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks
        return [ConfigFile(Hooks(self.name, SESSION), ".otter.json")]
"""


def test_a_new_agent_is_connected_hooked_imported_and_credited(project, machine):
    install = install_of_version(machine, __version__).parent
    (install / "pmb_lsp/agents/otter.py").write_text(MODULE)
    registry = install / "pmb_lsp/agents/__init__.py"
    registry.write_text(registry.read_text().replace("_RECORDS = {", '_RECORDS = {"otter": "otter.Otter",'))
    machine.env |= {"PYTHONPATH": str(install), "PMB_LSP_HOOK_SECONDS": "60"}
    project.write("OTTER.md", "- Never use float for money\n")
    talk = machine.folder / "otter" / "talk.jsonl"
    project.write(talk, json.dumps({"otter": str(project.root), "text": "Why do refunds round down?"}))

    project.ask("connect", "otter")
    project.ask("import", env={"OTTER_HOME": str(talk.parent)})
    written = project.ask("remember", "Refunds are made in cents", env={"IN_OTTER": "1"})
    prompt = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "prompt": "refunds in cents, or float?",
    }
    told = project.run("hook", "otter", input=json.dumps(prompt)).stdout

    assert "pmb-lsp hook otter" in (project.root / ".otter.json").read_text()
    assert "refunds round down" in project.run("search-history", "refunds").stdout
    assert written["author"] == "agent:otter"
    assert "Never use float for money" in project.contents()
    assert "Refunds are made in cents" in told
    assert "Never use float" not in told  # it reads that file itself
