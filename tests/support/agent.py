"""MCP clients: the official SDK's, and a bare one for what the SDK hides."""

import json
from contextlib import ExitStack

from tests.support.jsonrpc import DEADLINE, RpcProcess


class ToolError(Exception):
    pass


class _Tools:
    def call(self, tool, **arguments):
        result = self._call(tool, arguments)
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return json.loads(result["content"][0]["text"])

    def record(self, content, type="lesson", **fields):  # noqa: A002
        result = self.call("record_batch", items=[{"type": type, "content": content, **fields}])
        assert result["ok"], result
        return result["ids"][0]


class SdkAgent(_Tools):
    def __init__(self, command, env, cwd, name, mode="auto"):
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters
        from mcp.types import Implementation

        server = StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=cwd)
        identity = Implementation(name=name, version="1")
        client = Client(server, client_info=identity, mode=mode, read_timeout_seconds=DEADLINE)
        self._stack = ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        self.client = self._stack.enter_context(self.portal.wrap_async_context_manager(client))

    def close(self):
        self._stack.close()

    def _call(self, tool, arguments):
        return self.portal.call(self.client.call_tool, tool, arguments).model_dump(by_alias=True)


class BareAgent(RpcProcess, _Tools):
    def __init__(self, command, env, cwd, name, stderr=None):
        super().__init__(command, env=env, cwd=cwd, framed=False, stderr=stderr)
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": name, "version": "1"},
        }
        self.request("initialize", hello)
        self.notify("notifications/initialized")

    def _call(self, tool, arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})
