"""A language model for Zed's agent, on loopback. It is also Zed's proxy, so Zed reaches nothing else."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.editors.zed.screen import PATIENCE


class Model(ThreadingHTTPServer):
    """Answers a prompt with the tool call in `call`, and keeps what the tool returned."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call = None
        self._results = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def result(self):
        return self._results.get(timeout=PATIENCE)

    def reply(self, request):
        last, tools = request["messages"][-1], [each["function"]["name"] for each in request.get("tools", [])]
        if not tools:  # Zed wants a title for the thread
            return {"content": "Lessons"}, "stop"
        if last["role"] == "tool":
            self._results.put(
                last["content"] if isinstance(last["content"], str) else last["content"][0]["text"]
            )
            return {"content": "Done."}, "stop"
        name, arguments = self.call
        if name not in tools:
            self._results.put(f"there is no tool {name}")
            return {"content": "I have no such tool."}, "stop"
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {
            "index": 0,
            "id": f"call_{len(request['messages'])}",
            "type": "function",
            "function": function,
        }
        return {"tool_calls": [call]}, "tool_calls"

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        delta, reason = self.server.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": delta}, {"delta": {}, "finish_reason": reason}):
            self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
