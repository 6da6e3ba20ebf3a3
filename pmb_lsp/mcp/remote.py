"""What a teammate's agent may do over HTTP: use the project's memory, and nothing of the host's own."""

from collections.abc import Iterator
from typing import Any

from pmb_lsp.contract.api import Api
from pmb_lsp.domain.errors import NotFoundError, RefusedError
from pmb_lsp.mcp.server import run_tool
from pmb_lsp.mcp.tools import READING_TOOLS, WRITING_TOOLS
from pmb_lsp.workspace.tokens import Token

# The host's conversations and evidence stay with the host. A new tool is not offered until it is named here.
_OFFERED = {
    "prepare", "recall", "find_lessons", "lessons_at", "keyed_fact_as_of", "list_goals", "session_brief",
    "project_overview", "record_batch", "record_keyed_fact", "update_goal", "forget", "propose",
}  # fmt: skip
_FOR_LESSONS = {"prepare", "recall", "find_lessons", "lessons_at"}
_ID_KEYS = ("ulid", "goal_ulid")


def tools_for(token: Token) -> set[str]:
    if token.shared_only:
        return _FOR_LESSONS
    return _OFFERED & {tool.__name__ for tool in READING_TOOLS + WRITING_TOOLS * token.can_write}


def run_remotely(api: Api, token: Token, name: str, arguments: dict[str, Any]) -> object:
    if name not in tools_for(token):
        limit = "this token is held to shared lessons" if token.shared_only else "this token can only read"
        reason = limit if name in _OFFERED else "it is not offered over HTTP"
        raise RefusedError(f"{name[:40]} was refused: {reason}")
    items = arguments.get("items", [])
    if not isinstance(items, list) or any(
        isinstance(each, dict) and each.get("scope") == "user" for each in items
    ):
        raise RefusedError("items must be a list, and over HTTP none can have the scope user")
    if api.team.hidden(ids=list(_ids_in(arguments))):
        raise NotFoundError("unknown id: no memory has it")
    result = run_tool(api, name, arguments)
    # Searches pass hidden memories over before they rank. This holds for whatever else a tool returns.
    return _without(result, set(api.team.hidden(ids=list(_ids_in(result)))))


def _ids_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (value[key] for key in _ID_KEYS if isinstance(value.get(key), str))
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _ids_in(inner)


def _without(value: Any, private: set[str]) -> Any:
    if isinstance(value, list):
        return [
            _without(each, private)
            for each in value
            if not (isinstance(each, dict) and each.get("ulid") in private)
        ]
    if isinstance(value, dict):
        return {
            key: None if value.get("ulid") in private else _without(inner, private)
            for key, inner in value.items()
        }
    return value
