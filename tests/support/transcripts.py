"""Puts conversations where each agent keeps them."""

import json
import sqlite3
from contextlib import closing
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
