"""Puts conversations where each agent keeps them."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "transcript_samples"
START = 1_750_000_000
_PLACES = {
    "claude-code": ".claude/projects/{name}/{name}.jsonl",
    "codex": ".codex/sessions/2026/01/02/rollout-{name}.jsonl",
    "gemini-cli": ".gemini/tmp/{name}/chats/session-{name}.jsonl",
    "opencode": ".local/share/opencode/opencode.db",
}
AGENTS = tuple(_PLACES)


def place_sample(agent, home, folder, name="sample"):
    """The agent's real transcript, as if it had worked in `folder`."""
    path = home / _PLACES[agent].format(name=name)
    path.parent.mkdir(parents=True, exist_ok=True)
    [sample] = SAMPLES.glob(f"{agent}.*")
    text = sample.read_text().replace("/home/dev/project", str(folder))
    if agent == "opencode":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(text)
    else:
        path.write_text(text)
    if agent == "gemini-cli":
        (path.parent.parent / ".project_root").write_text(str(folder))
    return path


def converse(home, folder, name, *said, start=START):
    """Adds to a conversation with Claude Code. The person and the agent take turns, a minute apart."""
    path = home / _PLACES["claude-code"].format(name=name)
    path.parent.mkdir(parents=True, exist_ok=True)
    known = len(path.read_bytes().splitlines()) if path.exists() else 0
    with path.open("a") as file:
        for number, content in enumerate(said, known):
            role = "assistant" if number % 2 else "user"
            record = {
                "type": role,
                "uuid": f"{name}-{number}",
                "sessionId": name,
                "cwd": str(folder),
                "timestamp": datetime.fromtimestamp(start + 60 * number, UTC).isoformat(),
                "message": {"role": role, "content": content},
            }
            file.write(json.dumps(record) + "\n")
    return path


class Worked:
    """Writes a transcript of Claude Code at work. Each record is a second after the last."""

    def __init__(self, home, folder, name, start=START):
        self.path = home / _PLACES["claude-code"].format(name=name)
        self._home, self._folder, self._name = home, Path(folder), name
        self._file, self._at, self._number = self.path, start, 0

    def prompt(self, text):
        return self._write("user", text)

    def ran(self, command, output="", exit_code=0):
        told = f"Exit code {exit_code}\n{output}" if exit_code else output
        return self.result(self.call("Bash", command=command), told, is_error=bool(exit_code))

    def refused(self, command, reason):
        return self.result(self.call("Bash", command=command), reason, is_error=True)

    def edit(self, path, old="a", new="b", error=""):
        """With `old=None`, it writes the whole file."""
        given = {"content": new} if old is None else {"old_string": old, "new_string": new}
        call = self.call("Write" if old is None else "Edit", file_path=str(self._folder / path), **given)
        return self.result(call, error or "Done", is_error=bool(error))

    def call(self, tool, **given):
        call = f"toolu_{self._number}"
        self._write("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}])
        return call

    def result(self, call, text, *, is_error=False):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error}
        return self._write("user", [block])

    def catch_up(self):
        """What follows happens now."""
        self._at = time.time()
        return self

    def resumed_as(self, name):
        """Another conversation, whose transcript begins with all of this one."""
        other = Worked(self._home, self._folder, name, self._at)
        other.path.parent.mkdir(parents=True, exist_ok=True)
        records = (json.loads(line) | {"sessionId": name} for line in self.path.read_text().splitlines())
        other.path.write_text("".join(json.dumps(each) + "\n" for each in records))
        return other

    @contextmanager
    def subagent(self):
        self._file = self.path.with_suffix("") / "subagents" / f"agent-{self._number}.jsonl"
        yield
        self._file = self.path

    def _write(self, role, content):
        self._number, self._at = self._number + 1, self._at + 1
        record = {
            "type": role,
            "uuid": f"{self._name}-{self._number}",
            "sessionId": self._name,
            "version": "2.1.358",
            "isSidechain": self._file != self.path,
            "cwd": str(self._folder),
            "timestamp": datetime.fromtimestamp(self._at, UTC).isoformat(),
            "message": {"role": role, "content": content},
        }
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a") as file:
            file.write(json.dumps(record) + "\n")
        return self
