"""A conversation of Claude Code, as its hooks report it."""

import itertools
import json
import re
import time

from pmb_lsp.code.changes import CLOCK_TICK_SECONDS
from tests.support.jsonrpc import DEADLINE

_numbers = itertools.count()
RED = "E   AssertionError: lost a cent on 19.99\nFAILED tests/test_money.py::test_cents\n1 failed in 0.01s"
GREEN = "1 passed in 0.01s"


class Hooked:
    """Each event's method returns the text that was injected, or ""."""

    def __init__(self, project):
        self.project = project
        self.id = f"conversation-{next(_numbers)}"
        self.turn = self._has_looked_in = None
        self.sent = []
        self.reply = {}

    def start(self, source="startup"):
        return self.event("SessionStart", source=source)

    def prompt(self, text, turn=None):
        self.turn = turn or f"turn-{next(_numbers)}"
        return self.event("UserPromptSubmit", prompt=text)

    def read(self, path):
        return self.tool("Read", {"file_path": str(self.project.root / path)})

    def edit(self, path, old, new):
        if self._has_looked_in != self.turn:  # no real agent edits within milliseconds of the prompt
            self._has_looked_in = self.turn
            self.read("no-such-file")
        file = self.project.root / path
        text = file.read_text() if file.exists() else ""
        assert old in text
        self.project.write(path, text.replace(old, new, 1))
        time.sleep(CLOCK_TICK_SECONDS)  # as a real hook takes to start, so its lesson comes after the edit
        return self.tool("Edit", {"file_path": str(file)})

    def ran(self, command, output="", exit_code=0):
        if exit_code:
            return self.tool(
                "Bash", {"command": command}, "PostToolUseFailure", error=f"Exit code 1\n{output}"
            )
        return self.tool("Bash", {"command": command}, tool_response={"stdout": output})

    def tests(self, *, passed):
        return self.ran("pytest", GREEN if passed else RED, int(not passed))

    def stop(self):
        return self.event("Stop")

    def whole_turn(self, prompt, *, passed):
        """With `passed=None`, no check runs."""
        injected = self.prompt(prompt)
        if passed is not None:
            self.tests(passed=passed)
        self.stop()
        return injected

    def tool(self, name, given, event="PostToolUse", **fields):
        return self.event(
            event, tool_name=name, tool_input=given, tool_use_id=f"call-{next(_numbers)}", **fields
        )

    def event(self, name, **fields):
        base = {"session_id": self.id, "cwd": str(self.project.root), "hook_event_name": name}
        return self.send(base | ({"prompt_id": self.turn} if self.turn else {}) | fields)

    def send(self, payload):
        self.sent.append(payload)
        patient = {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}
        finished = self.project.run("hook", "claude-code", input=json.dumps(payload), env=patient)
        assert (finished.returncode, finished.stderr) == (0, "")
        self.reply = json.loads(finished.stdout or "{}")
        return self.reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def surface_id(injected, words=""):
    """Of the first lesson that has these words."""
    return int(re.search(rf"(?m)(?:surface_id |^)(\d+)[].].*{words}", injected)[1])
