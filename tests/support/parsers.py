"""The parsers that this project wrote, each as a function of a text, with samples to mangle.

Each works in the current folder. It may raise a `PmbError`; anything else is a bug.
"""

import io
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mcp import types

from pmb_lsp.agents import dialect_for, hooked_agents
from pmb_lsp.agents.wiring import jsonc, toml_tables
from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.worker import Worker
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.domain.framing import note_line, without_injections
from pmb_lsp.domain.items import read_item
from pmb_lsp.domain.redaction import redact
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.formats import recognise
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.vault.markup import escaped, unescaped
from pmb_lsp.exchange.vault.page import render
from pmb_lsp.mcp.relay import Relay
from pmb_lsp.outcomes.classify import checks_in, classify
from pmb_lsp.outcomes.junit.reader import read_report
from pmb_lsp.outcomes.output import signature
from pmb_lsp.recall.entities import named_code
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.words import terms
from pmb_lsp.workspace.checkout import Checkout
from tests.support.windows_lines import CMD_SAMPLES, POWERSHELL_SAMPLES

TESTS = Path(__file__).parents[1]
_worker = Worker()


class Parser(NamedTuple):
    read: Callable[[str], object]
    samples: list[str]


def _saved(name, text):
    Path(name).write_bytes(text.encode(errors="replace"))
    return Path(name).resolve()


def _here():
    return Checkout(Path.cwd(), Path.cwd())


def _anchor(text):
    _saved("a.py", "class Cart:\n    def total(self):\n        return 1\n")
    resolver = AnchorResolver(_here(), lambda path: saved_source(_here(), path), _worker)
    item = read_item({"type": "lesson", "content": "Text", "anchor": text}, resolver.resolve, None)
    return item.draft.anchor and covers(item.draft.anchor, "a.py")


def _command_line(text):
    return classify(text, 0, "1 passed in 0.1s"), classify(text, 1, None)


def _windows_line(shell, text):
    return checks_in(text, 0, "1 passed in 0.1s", shell=shell), classify(text, 1, None)


def _output(text):
    commands = ("pytest", "npm test", "make", "cargo test", "go test", "mvn test", "ruff check | grep -n a")
    return [classify(command, 1, text) for command in commands], signature(text)


def _prompt(text):
    query = Query.in_prompt(within_limit(text))
    return durable_note(text), query.weights, query.code


def _memory(text):
    text = redact(without_injections(text[:64_000]))
    return terms(text), named_code(text), note_line([], text), unescaped(escaped(text))


def _comments(text):
    return [read_outline(Source(name, f"{start} {text}")) for name, start in (("a.py", "#"), ("a.c", "/*"))]


def _import(name, text):
    file = _saved(name, text)
    return [format_.read(part) for format_, part in recognise(file)] or why_unreadable(file)


def _jsonc(text):
    jsonc.get(text, ["mcpServers", "pmb"])
    added = jsonc.put(text, ["mcpServers", "pmb"], {"args": ["mcp"]})
    assert jsonc.get(added, ["mcpServers", "pmb"]) == {"args": ["mcp"]}
    assert jsonc.get(jsonc.remove(added, ["mcpServers", "pmb"]), ["mcpServers", "pmb"]) is None


def _toml(text):
    keys = ("mcp_servers", "pmb")
    toml_tables.get(text, keys)
    assert toml_tables.get(toml_tables.remove(toml_tables.put(text, keys, {"a": 1}), keys), keys) is None


def _hook(text):
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        return  # the hook says so, and exits
    for agent in hooked_agents() if isinstance(payload, dict) else ():
        dialect = dialect_for(agent, payload)
        dialect.workspace()
        event = dialect.event(os.curdir) or {}
        assert all(isinstance(event.get(key, ""), str) for key in ("prompt", "command", "cwd", "turn"))
        assert isinstance(event.get("output"), str | None)
        assert isinstance(event.get("seconds"), int | float | None)


def _mcp(text):
    """A request that the relay lets through, the SDK must take for one, or nobody would answer it."""
    message = Relay(None, io.BytesIO())._parse(text.encode(errors="replace"))
    if message and message.get("method") and "id" in message:
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        assert isinstance(types.jsonrpc_message_adapter.validate_json(line), types.JSONRPCRequest)


def _texts(pattern):
    return [file.read_text(encoding="utf-8") for file in sorted(TESTS.glob(pattern))]


def _lines(pattern):
    return [line for text in _texts(pattern) for line in text.splitlines()]


_RUNS = [json.loads(line) for line in _lines("runs/tuning/*.jsonl")]
_RULES = (
    "---\nglobs: src/*.{ts,tsx}\n---\n# Rules\n\n- **Never** use `float`:\n  - it rounds\n1. Run:\n"
    "   ```sh\n   make\n   ```\n\n> Always test. It helps.\n\n## Goals\n\n| a |\n|---|\n<!-- b -->\n"
)
_FIELDS = {"id": "0" * 26, "created": "2026-01-02", "revision": 1, "anchor": "a.py:2", "rule": "f($X)"}
_PAGES = [
    render(_FIELDS | {"kind": "goal", "status": "pending", "progress": 5}, "Ship it"),
    render(_FIELDS | {"kind": "keyed_fact", "subject": "db", "attribute": "port"}, "db port: 1"),
]
_REVIEW = {
    "id": 1,
    "path": "a.py",
    "body": "Never use float",
    "user": {"login": "a"},
    "created_at": "2026-01-02",
}
_REPORT = (
    '<?xml version="1.0" encoding="utf-8"?><testsuite name="s" failures="1"><testcase name="a" time="1,0.5">'
    '<failure type="E" message="m"/></testcase><testcase name="b"><skipped/></testcase></testsuite>'
)
_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a", "arguments": {}}}
_PROSE = (
    "No, never use `float` in shop/money.py::to_cents, e.g. for https://a.example/b; use Decimal instead."
)

PARSERS = {
    "anchors": Parser(_anchor, ["a.py", "a.py:3", "a.py::Cart.total", "**/*.{py,js}", "[a-c].py", "./"]),
    "command lines": Parser(_command_line, sorted({run["command"] for run in _RUNS})),
    "PowerShell": Parser(partial(_windows_line, "powershell"), POWERSHELL_SAMPLES),
    "cmd": Parser(partial(_windows_line, "cmd"), CMD_SAMPLES),
    "output": Parser(_output, [run["output"][-1_500:] for run in _RUNS if run["output"]]),
    "JUnit": Parser(lambda text: read_report(text.encode(errors="replace")), [_REPORT]),
    "prompts": Parser(_prompt, [_PROSE]),
    "memories": Parser(_memory, [_PROSE]),
    "comments": Parser(_comments, ["TODO(a): b */\nint f() {}", 'NOTE a\ndef f():\n    """b"""']),
    "transcripts": Parser(
        partial(_import, "a.jsonl"), [*_texts("transcript_samples/*.jsonl"), json.dumps([_REVIEW])]
    ),
    "rules files": Parser(read_rules, [_RULES]),
    "lists and pages": Parser(partial(_import, "a.md"), [_RULES, "One.\nTwo.\n", *_PAGES]),
    "exports": Parser(partial(_import, "a.md"), _texts("peer_samples/*.json")),
    "shared files": Parser(
        lambda text: shared_files.read(_saved("a.md", text)), ["---\nauthor: a\nrule: 'f($X)'\n---\nText\n"]
    ),
    "JSONC": Parser(
        _jsonc, ['// a\n{\n  "a": [1, /* b */ "\\u00e9",],\n  "mcpServers": {"b": {}}, // c\n}', "{}"]
    ),
    "TOML": Parser(_toml, ['# a\nb = "c"\n[mcp_servers.d]\ne = [1]\n', "mcp_servers = {a = {b = 1}}"]),
    "hooks": Parser(_hook, _lines("hook_samples/*.jsonl")),
    "MCP": Parser(_mcp, [json.dumps(_CALL)]),
}
