"""A strict JSON-RPC client of a server on stdio. Any byte on its stdout that is not protocol fails it."""

import itertools
import json
import os
import queue
import re
import subprocess
import threading
from contextlib import suppress

DEADLINE = 60


class RpcError(Exception):
    pass


class ServerThread(threading.Thread):
    """Runs `serve(source, sink)` between two pipes, in place of a child process."""

    def __init__(self, serve):
        super().__init__(daemon=True)
        self._serve = serve
        self._source, self.stdin = _pipe()
        self.stdout, self._sink = _pipe()
        self.start()

    def run(self):
        with self._source, self._sink:
            self._serve(self._source, self._sink)


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


class RpcProcess:
    def __init__(self, command, *, env, cwd, framed, stderr=None):
        """`command` is a command line, or a function for a `ServerThread`."""
        if callable(command):
            self.process = ServerThread(command)
        else:
            self.process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
            )
        self.heard = queue.Queue()  # the server's own requests and notifications
        self.answer = lambda method, params: None
        self._framed = framed
        self._replies = queue.Queue()
        self._ids = itertools.count(1)
        self._sending = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def request(self, method, params=None):
        return self.result(self.begin(method, params))

    def begin(self, method, params=None):
        request_id = next(self._ids)
        self._send({"id": request_id, "method": method, "params": params})
        return request_id

    def result(self, request_id):
        reply = self._replies.get(timeout=DEADLINE)
        if isinstance(reply, Exception):
            raise reply
        assert reply["id"] == request_id, reply
        if "error" in reply:
            raise RpcError(reply["error"]["message"])
        return reply["result"]

    def notify(self, method, params=None):
        self._send({"method": method, "params": params})

    def write(self, *chunks):
        """No answer to one of the server's own requests gets between them."""
        with self._sending:
            self.process.stdin.writelines(chunks)
            self.process.stdin.flush()

    def expect(self, method):
        """The parameters of the server's next message of this method."""
        while (message := self.heard.get(timeout=DEADLINE))["method"] != method:
            pass
        return message.get("params")

    def drain(self):
        return [self.heard.get() for _ in range(self.heard.qsize())]

    def close(self):
        with suppress(BrokenPipeError):  # it was killed
            self.process.stdin.close()
        if isinstance(self.process, ServerThread):
            self.process.join(DEADLINE)
            assert not self.process.is_alive(), "the server outlived its input"
            return
        try:
            self.process.wait(DEADLINE)
        finally:
            self.process.kill()

    def _send(self, message):
        fields = {"jsonrpc": "2.0"} | {
            name: v for name, v in message.items() if v is not None or name == "result"
        }
        body = json.dumps(fields).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) if self._framed else body + b"\n")

    def _read(self):
        try:
            while line := self.process.stdout.readline():
                message = json.loads(self._body(line) if self._framed else line)
                if "method" not in message:
                    self._replies.put(message)
                    continue
                if "id" in message and not self.process.stdin.closed:
                    self._send(
                        {"id": message["id"], "result": self.answer(message["method"], message.get("params"))}
                    )
                self.heard.put(message)
            raise EOFError("the server closed its output")
        except (EOFError, ValueError, OSError) as error:
            self._replies.put(error)
            self.process.stdout.close()

    def _body(self, line):
        if not (header := re.fullmatch(rb"Content-Length: (\d+)\r\n", line)):
            raise ValueError(f"stray output: {line!r}")
        while self.process.stdout.readline().strip():
            pass
        return self.process.stdout.read(int(header[1]))
