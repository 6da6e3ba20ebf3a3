"""How each agent spells an MCP server, a hook and a rule."""

import json
from collections.abc import Callable

from pmb_lsp.agents.hooks.subscriptions import SUBSCRIPTIONS, Subscription, opencode_plugin
from pmb_lsp.agents.wiring.invocation import FOLDER_VARIABLES, SHARED, Invocation
from pmb_lsp.agents.wiring.parts import Entry

RULES = """\
## Project memory (pmb-lsp)

If you have the tools of the `pmb` MCP server:

- Call `prepare` with the user's request before you start a task, unless its notes came with the request.
- When the user corrects you, or a mistake costs you an attempt, record a short lesson with `record_batch`."""


def server(how: Invocation) -> Entry:
    return _given(command=how.program, args=["mcp"], env=how.environment)


def stdio_server(how: Invocation) -> Entry:
    return {"type": "stdio", **server(how)}


def editor_server(how: Invocation) -> Entry:
    """An editor does not always start its servers in the project."""
    return stdio_server(how) | {"args": ["mcp", "--workspace", "${workspaceFolder}"]}


def codex_server(how: Invocation) -> Entry:
    """Codex strips its servers' environment, but passes on the variables that an entry names."""
    return server(how) | _given(env_vars=how == SHARED and FOLDER_VARIABLES)


def opencode_server(how: Invocation) -> Entry:
    # Its own limit, 5 s, is too short for an engine's first start on a busy machine.
    return _given(type="local", command=[how.program, "mcp"], environment=how.environment, timeout=30_000)


def command_hook(subscription: Subscription, line: str) -> Entry:
    return {"type": "command", "command": line, "timeout": subscription.timeout_seconds}


def grouped_hook(subscription: Subscription, line: str) -> Entry:
    return _given(matcher=subscription.matcher, hooks=[command_hook(subscription, line)])


def gemini_hook(subscription: Subscription, line: str) -> Entry:
    in_milliseconds = {"timeout": subscription.timeout_seconds * 1000}
    return _given(matcher=subscription.matcher, hooks=[command_hook(subscription, line) | in_milliseconds])


def cursor_hook(subscription: Subscription, line: str) -> Entry:
    return _given(command=line, matcher=subscription.matcher, timeout=subscription.timeout_seconds)


def cascade_hook(_: Subscription, line: str) -> Entry:
    return {"command": line, "show_output": False}


def kiro_file(how: Invocation) -> str:
    action = {"type": "command", "command": how.shell_line("hook", "kiro")}
    hooks = [
        {
            "name": f"pmb-lsp {each.event}",
            "trigger": each.event,
            "action": action,
            "timeout": each.timeout_seconds,
        }
        for each in SUBSCRIPTIONS["kiro"]
    ]
    return json.dumps({"version": "v1", "hooks": hooks}, indent=2) + "\n"


def opencode_file(how: Invocation) -> str:
    return opencode_plugin([how.program, "hook", "opencode"])


def rules_file(front_matter: str) -> Callable[[Invocation], str]:
    return lambda _: f"---\n{front_matter}\n---\n\n<!-- pmb-lsp:begin -->\n{RULES}\n<!-- pmb-lsp:end -->\n"


def _given(**fields: object) -> Entry:
    return {name: value for name, value in fields.items() if value}
