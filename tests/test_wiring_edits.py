"""The editors of agents' files, without a process."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmb_lsp.agents.codex import CodexDialect
from pmb_lsp.agents.wiring import jsonc, toml_tables
from pmb_lsp.agents.wiring.parts import SHARED, Block, Hooks, Invocation, Server, plain_server
from pmb_lsp.domain.errors import InvalidInputError, RefusedError

SERVER = Server("mcpServers")
TOML_SERVER = Server("mcp_servers", syntax=toml_tables)
HOOKS = Hooks("codex", CodexDialect.subscriptions)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n\t"a": 1 // why\n}', '{\n\t"a": 1, // why\n\t"b": {\n\t\t"c": 2\n\t}\n}'),
        ('{\n "a": 1,\n // "z": 0\n}', '{\n "a": 1,\n "b": {\n  "c": 2\n },\n // "z": 0\n}'),
        ('{"a": "//", "b": {"x": 1}}', '{"a": "//", "b": {"x": 1, "c": 2}}'),
        ('{\n  "b": { // none\n  }\n}', '{\n  "b": { // none\n    "c": 2\n  }\n}'),
        ('{\n "b": {"x": 1 /* x */} /* b */\n}', '{\n "b": {"x": 1, "c": 2 /* x */} /* b */\n}'),
        ('{\n "b": {"x": 1},\n "b": {"y": 1}\n}', '{\n "b": {"x": 1},\n "b": {"y": 1, "c": 2}\n}'),
    ],
)
def test_a_json_value_goes_in_and_out_in_the_files_own_style(before, after):
    assert jsonc.put(before, ["b", "c"], 2) == after
    assert jsonc.remove(after, ["b", "c"]) == before


def test_removing_a_value_never_joins_what_follows_to_a_comment():
    text = '{"a": 1, // why\n "b": 2, "c": 3}'

    assert jsonc.load(jsonc.remove(text, ["b"])) == {"a": 1, "c": 3}


@st.composite
def commented_objects(draw, depth=2):
    def gap():
        return draw(st.sampled_from(["", " ", "\n", "\n\t", " /* , } */", ' // "x",\n', "\r\n  "]))

    keys = draw(st.lists(st.sampled_from(["a", "é", "mcpServers"]), unique=True))
    members = [
        f'{gap()}"{key}"{gap()}:{gap()}{draw(commented_objects(depth - 1)) if depth else "[1]"}{gap()}'
        for key in keys
    ]
    return "{" + ",".join(members) + (draw(st.sampled_from(["", ","])) if members else "") + gap() + "}"


@given(commented_objects())
def test_any_layout_keeps_its_meaning_and_its_comments(text):
    before = jsonc.load(text)
    connected = HOOKS.add(SERVER.add(text, SHARED), SHARED)
    stripped = HOOKS.remove(SERVER.remove(connected))

    assert jsonc.load(connected)["mcpServers"] == before.get("mcpServers", {}) | {"pmb": plain_server(SHARED)}
    assert {"mcpServers": {}} | jsonc.load(stripped) == {"mcpServers": {}} | before
    assert connected.count("/*") == text.count("/*")
    assert connected.count("//") == text.count("//")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: expected a comma"),
        ('{"a": [1', "the file ends"),
        ("[]", "expected an object"),
        ("{} {}", "more text"),
        ('{"a": "C:\\dir"}', "bad escape"),
        ('{"mcpServers": []}', '"mcpServers" must be an object'),
        ('{"a":' * 5000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_broken_json_is_refused_with_its_place(text, message):
    with pytest.raises(InvalidInputError, match=message):
        SERVER.add(text, SHARED)


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x" # why\n\n# last\n[tui]\n',
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\n',
    ],
)
def test_toml_keeps_its_other_servers_however_they_are_written(text):
    connected = TOML_SERVER.add(text, Invocation("/a b/pmb-lsp", {"PMB_LSP_HOME": 'C:\\"x"'}))
    servers = tomllib.loads(connected)["mcp_servers"]

    assert (servers["other"], servers["pmb"]["env"]) == ({"command": "x"}, {"PMB_LSP_HOME": 'C:\\"x"'})
    assert tomllib.loads(TOML_SERVER.remove(connected)) == tomllib.loads(text)


def test_a_comment_after_our_toml_table_stays():
    later = "\n# My colours\n[tui]\ntheme = 1\n"

    assert TOML_SERVER.remove(TOML_SERVER.add("a = 1\n", SHARED) + later) == "a = 1\n" + later


@pytest.mark.parametrize(
    ("entry", "is_ours"),
    [
        ({"command": "C:\\Tools\\pmb-lsp.exe", "args": ["mcp"]}, True),
        ({"command": "python", "args": ["-m", "pmb_lsp", "mcp"]}, True),
        ({"command": "/src/pmb-lsp/.venv/bin/pmb", "args": ["mcp"]}, False),
        ({"command": "pmb-mcp", "args": ["--project", "/src/pmb-lsp"]}, False),
        ({"url": "http://localhost:8765/mcp"}, False),
    ],
)
def test_only_our_own_server_is_replaced_or_removed(entry, is_ours):
    text = json.dumps({"mcpServers": {"pmb": entry | {"disabled": True}}})

    assert SERVER.remove(text) == ("" if is_ours else text)
    if is_ours:
        assert jsonc.get(SERVER.add(text, SHARED), ["mcpServers", "pmb"]) == plain_server(SHARED) | {
            "disabled": True
        }
    else:
        with pytest.raises(RefusedError, match="another MCP server"):
            SERVER.add(text, SHARED)


def test_other_hooks_survive_even_inside_our_group():
    theirs = {"type": "command", "command": "pmb hook stop"}
    connected = jsonc.put(
        HOOKS.add("", Invocation("/old one/pmb-lsp")), ["hooks", "Stop", 0, "hooks", 1], theirs
    )
    moved = HOOKS.add(connected, SHARED)

    assert "old one" not in moved
    assert jsonc.load(HOOKS.remove(moved)) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


def test_a_block_that_has_lost_its_end_takes_no_text_with_it():
    with pytest.raises(InvalidInputError, match="pmb-lsp:end"):
        Block("rule").remove("<!-- pmb-lsp:begin -->\nrule\n\nMy own rules\n")
