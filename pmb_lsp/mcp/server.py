"""Serves the tools with the official SDK, over one of the engine's connections."""

import asyncio
import inspect
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Container
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from pmb_lsp import __version__
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.timings import Timings
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.text import clip, is_blank, well_formed
from pmb_lsp.mcp.result_size import fitted
from pmb_lsp.mcp.tools import DESTRUCTIVE_TOOLS, INSTRUCTIONS, READING_TOOLS, SLOW_TOOLS, WRITING_TOOLS, Tool
from pmb_lsp.rpc.dispatch import explained
from pmb_lsp.rpc.wire import MAX_MESSAGE_BYTES, MCP_KEY

_ERROR_LENGTH = 2_000
_CALL_ID = "claudecode/toolUseId"

# From a request's idempotency key, its author, and the id that the agent's hooks know the call by.
BindApi = Callable[[str | None, str, str | None], Api]
Context = ServerRequestContext[Any, Any]
_CallTool = Callable[[Context, types.CallToolRequestParams], Awaitable[types.CallToolResult]]


class _Untitled(GenerateJsonSchema):
    """Titles repeat the names, and every word of a schema costs the agent context."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _arguments_model(tool: Tool) -> type[BaseModel]:
    _, *parameters = inspect.signature(tool).parameters.values()
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(tool.__name__, **fields)


_TOOLS = {tool.__name__: (tool, _arguments_model(tool)) for tool in [*READING_TOOLS, *WRITING_TOOLS]}
LISTING = [
    types.Tool(
        name=name,
        description=" ".join((tool.__doc__ or "").split()),
        input_schema=model.model_json_schema(schema_generator=_Untitled),
        annotations=types.ToolAnnotations(
            read_only_hint=tool in READING_TOOLS,
            destructive_hint=tool in DESTRUCTIVE_TOOLS,
            open_world_hint=False,
        ),
    )
    for name, (tool, model) in _TOOLS.items()
]


def serve_connection(connection: socket.socket, bind: BindApi, timings: Timings) -> None:
    asyncio.run(_serve(connection.dup(), bind, timings))


async def _serve(connection: socket.socket, bind: BindApi, timings: Timings) -> None:
    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        client = context.session.client_params
        meta = cast(dict[str, Any], context.meta or {})
        author = agent(client.client_info.name if client else "")
        api = partial(bind, meta.get(MCP_KEY), author, meta.get(_CALL_ID))
        answer = partial(result_of, lambda: run_tool(api(), call.name, call.arguments or {}))
        with timings.timed(f"mcp.{call.name}") if call.name in _TOOLS else nullcontext():
            return await asyncio.to_thread(answer) if call.name in SLOW_TOOLS else answer()

    server = new_server(INSTRUCTIONS, lambda _: _TOOLS, call_tool)
    reader, writer = await asyncio.open_connection(sock=connection, limit=MAX_MESSAGE_BYTES)
    lines: Any = _SocketLines(reader, writer)
    try:
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* ConnectionError as gone:
        raise ConnectionError("the agent left") from gone
    finally:
        writer.close()


def new_server(instructions: str, offered: Callable[[Context], Container[str]], call: _CallTool) -> Server:
    async def listing(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool for tool in LISTING if tool.name in offered(context)])

    return Server(
        "pmb-lsp", version=__version__, instructions=instructions, on_list_tools=listing, on_call_tool=call
    )


def result_of(run: Callable[[], object]) -> types.CallToolResult:
    try:
        texts, failed = fitted(run()), False
    except Exception as error:  # noqa: BLE001 - a failure is contained to its call
        texts, failed = [well_formed(clip(str(explained(error)), _ERROR_LENGTH))], True
    return types.CallToolResult(content=[types.TextContent(text=each) for each in texts], is_error=failed)


def run_tool(api: Api, name: str, arguments: dict[str, Any]) -> object:
    if name not in _TOOLS:
        raise NotFoundError(f"unknown tool {name}; the tools are {', '.join(_TOOLS)}")
    tool, model = _TOOLS[name]
    optional = {key for key, spec in model.model_fields.items() if not spec.is_required()}
    filled = {key: value for key, value in arguments.items() if not (key in optional and is_blank(value))}
    try:
        checked = model.model_validate({key: value for key, value in filled.items() if value is not None})
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise InvalidInputError("; ".join(faults)) from error
    return tool(api, **dict(checked))


class _SocketLines:
    """A socket in the shape of the text files that the SDK's stdio transport reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()
