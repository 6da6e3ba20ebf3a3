"""Runs one agent against a scripted model, in a process of its own so that both can be cut off the network.

It reads a plan on stdin, and prints the agent's output and the requests that reached the model.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.agents.model_apis import APIS

URL = "{URL}"  # in a plan, stands for the model's address
SUBTASK = "Work on the subtask"  # the prompt by which a subagent is known
_SECONDS = 240
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


class ScriptedModel(ThreadingHTTPServer):
    """A call of None is a reply in words, after which the agent stops."""

    def __init__(self, calls, subagent_calls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.subagent_calls = list(calls), iter(subagent_calls)
        self.requests = []
        self.has_stopped, self.is_used_up = threading.Event(), threading.Event()

    def next_call(self, body):
        if SUBTASK in json.dumps(body.get("messages", [])[:1]):
            self.has_stopped.wait(_SECONDS)  # a subagent works on after its parent
            return next(self.subagent_calls, None)
        self.requests.append(body)
        if not self.calls:
            self.is_used_up.set()
        call = self.calls.pop(0) if self.calls else None
        if call is None:
            self.has_stopped.set()
        return call


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        call = (
            self.server.next_call(body) if body.get("tools") else None
        )  # else it wants a title or a summary
        reply = api(call, os.urandom(4).hex()).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def main():
    plan = json.load(sys.stdin)
    if plan["isolated"]:
        with socket.socket() as control:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    model = ScriptedModel(plan.pop("calls"), plan.pop("subagent_calls"))
    threading.Thread(target=model.serve_forever, daemon=True).start()
    plan = json.loads(json.dumps(plan).replace(URL, f"http://127.0.0.1:{model.server_port}"))
    for path, text in plan["files"].items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    with tempfile.TemporaryFile("w+") as output:
        agent = subprocess.Popen(
            plan["command"],
            cwd=plan["cwd"],
            env=plan["env"],
            stdin=subprocess.PIPE if plan["input"] else subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        if plan["input"]:  # the session lasts for as long as its input is open
            with agent.stdin:
                os.write(agent.stdin.fileno(), plan["input"].encode())
                model.is_used_up.wait(_SECONDS)
        with suppress(subprocess.TimeoutExpired):  # told by the missing exit code
            agent.wait(_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(agent.pid, signal.SIGKILL)
        output.seek(0)
        print(
            json.dumps({"exit_code": agent.returncode, "output": output.read(), "requests": model.requests})
        )


if __name__ == "__main__":
    main()
