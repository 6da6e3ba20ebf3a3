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
SUBTASK = "Work on the subtask"  # a subagent's prompt
_SECONDS = 240
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


class ScriptedModel(ThreadingHTTPServer):
    """A call of None is a reply in words, after which the agent stops."""

    def __init__(self, prompt, calls, subagent_calls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prompt, self.calls, self.subagent_calls = prompt, list(calls), list(subagent_calls)
        self.requests, self.subagent_requests = [], []
        self.delegation, self.is_subagent_done = None, threading.Event()
        self.has_stopped, self.is_used_up = threading.Event(), threading.Event()

    def next_call(self, body):
        if self.prompt not in json.dumps(body):
            return self._next_of_subagent(body)
        if self.delegation and not self._is_in_background:  # Codex would go on without it
            self.is_subagent_done.wait(_SECONDS)
        self.requests.append(body)
        if not self.calls:
            self.is_used_up.set()
        call = self.calls.pop(0) if self.calls else None
        if call is None:
            self.has_stopped.set()
        elif SUBTASK in json.dumps(call):
            self.delegation = call
        return call

    def _next_of_subagent(self, body):
        if self._is_in_background:  # it works on after its parent
            self.has_stopped.wait(_SECONDS)
        self.subagent_requests.append(body)
        if not self.subagent_calls:
            self.is_subagent_done.set()
        return self.subagent_calls.pop(0) if self.subagent_calls else None

    @property
    def _is_in_background(self):
        return self.delegation["arguments"].get("run_in_background")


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
    model = ScriptedModel(plan["prompt"], plan.pop("calls"), plan.pop("subagent_calls"))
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
        requests = {"requests": model.requests, "subagent_requests": model.subagent_requests}
        print(json.dumps({"exit_code": agent.returncode, "output": output.read(), **requests}))


if __name__ == "__main__":
    main()
