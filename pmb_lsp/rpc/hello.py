"""The first message of a connection, which says what follows: API calls, an MCP session, or a stop."""

from typing import Literal, TypedDict

Purpose = Literal["api", "mcp", "stop"]


class Hello(TypedDict):
    token: str
    purpose: Purpose
    checkout: str
    author: str
    conversation: str | None
