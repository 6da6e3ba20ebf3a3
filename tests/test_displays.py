"""What the language server draws for each client, and the switches that turn it off."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support.editor import REFRESH, Editor
from tests.support.machine import PMB_LSP

MONEY = "ledgerly/money.py"
TO_CENTS = f"{MONEY}::to_cents"
DIAGNOSTICS = "textDocument/publishDiagnostics"
ZED_GREETING = json.loads((Path(__file__).parent / "editors" / "zed" / "initialize.json").read_text())


class Zed(Editor):
    """Says in `initialize` what the real one says."""

    def request(self, method, params=None):
        return super().request(method, params | ZED_GREETING if method == "initialize" else params)


@pytest.fixture
def zed(project):
    zed = Zed([PMB_LSP, "serve"], project.machine.env, [project.root])
    zed.open(MONEY)
    yield zed
    zed.close()


def configure(editor, **display):
    editor.notify("workspace/didChangeConfiguration", {"settings": {"pmb": {"display": display}}})


def inlay_hints(editor, first=0, last=99):
    lines = {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}
    found = editor.request(
        "textDocument/inlayHint", {"textDocument": {"uri": editor.uri(MONEY)}, "range": lines}
    )
    return [(hint["position"]["line"], hint["position"]["character"], hint["label"]) for hint in found]


def underlines_once(editor, condition):
    while not condition(found := editor.expect(DIAGNOSTICS)["diagnostics"]):
        pass
    return found


def test_zed_gets_a_hint_underline_and_inline_text(project, zed):
    title, line = "💡 Mind the cents · not shown yet", (project.root / MONEY).read_text().splitlines()[5]
    zed.command("pmb.remember", text="Mind the cents", anchor=TO_CENTS)

    [hint] = underlines_once(zed, bool)

    assert (hint["message"], hint["severity"]) == (title, 4)
    assert hint["range"] == {"start": {"line": 5, "character": 4}, "end": {"line": 5, "character": 12}}
    assert inlay_hints(zed) == [(5, len(line), title)]
    assert zed.lenses(MONEY) == inlay_hints(zed, 0, 5) == inlay_hints(zed, 6, 99) == []
    configure(zed, hints=False, inlayHints=False)
    zed.expect("workspace/inlayHint/refresh")
    assert underlines_once(zed, lambda found: not found) == inlay_hints(zed) == []


@pytest.mark.parametrize("version", ["0.234.0+preview.1bb4", "1.6.3+stable.306.601e"])
def test_a_zed_that_draws_lenses_gets_them_in_place_of_inline_text(project, monkeypatch, request, version):
    monkeypatch.setitem(ZED_GREETING["clientInfo"], "version", version)
    project.remember("Mind the cents", TO_CENTS)
    zed = request.getfixturevalue("zed")
    [hint] = underlines_once(zed, bool)
    assert len(inlay_hints(zed)) == 1  # it asks for no lenses until its user turns them on

    assert zed.titles(MONEY) == [(5, hint["message"])]

    assert inlay_hints(zed) == []
    configure(zed, inlayHints=True)
    assert len(inlay_hints(zed)) == len(zed.lenses(MONEY)) == 1


def test_each_display_turns_off_and_on_again(project):
    project.ask("remember", "No floats", "--at", TO_CENTS, "--rule", "float($X)")
    editor = project.editor(options={"display": {"lenses": False}})
    editor.open(MONEY)
    assert [each["severity"] for each in underlines_once(editor, bool)] == [2]
    assert editor.lenses(MONEY) == inlay_hints(editor) == []
    assert "No floats" in editor.hover(MONEY, 5, 5)

    configure(editor, lenses=True, hovers=False, rules=False)

    editor.expect(REFRESH)
    underlines_once(editor, lambda found: not found)
    assert (len(editor.lenses(MONEY)), editor.hover(MONEY, 5, 5), editor.actions(MONEY, 6)) == (1, None, [])
    configure(editor)
    assert editor.lenses(MONEY) == []
    assert "No floats" in editor.hover(MONEY, 5, 5)


def test_a_mistaken_setting_is_named_once_and_the_others_hold(project):
    project.remember("Mind the cents", TO_CENTS)
    editor = project.editor()
    editor.open(MONEY)

    for _ in range(2):
        configure(editor, lens=False, rules="no", hovers=False)

    assert (len(editor.lenses(MONEY)), editor.hover(MONEY, 5, 5)) == (1, None)
    unknown, mistyped = (
        m["params"]["message"] for m in editor.drain() if m["method"] == "window/showMessage"
    )
    assert "no setting display.lens; there are lenses" in unknown
    assert "display.rules must be true or false" in mistyped


def test_a_hover_ends_with_commands_only_for_a_client_that_asks(project):
    lesson = project.remember("[Forget](command:evil)", TO_CENTS)
    plain, linking = project.editor(), project.editor(options={"hoverCommands": True})
    for editor in (plain, linking):
        editor.open(MONEY)

    last_line = linking.hover(MONEY, 5, 5).splitlines()[-1]

    links = {label: rest for label, *rest in re.findall(r"\[(.+?)]\(command:([\w.]+)\?([^)]+)\)", last_line)}
    offered = linking.command("pmb.show", id=lesson)["actions"]
    assert list(links) == [each["label"] for each in offered if each.get("asks", "text") == "text"]
    assert "command:pmb" not in plain.hover(MONEY, 5, 5)
    name, arguments = links["Pin"]
    pinned = linking.execute({"command": name, "arguments": json.loads(unquote(arguments))})
    assert (pinned["id"], pinned["pinned"]) == (lesson, True)


def test_lessons_on_a_file_or_glob_share_one_lens(project):
    editor = project.editor()
    editor.open(MONEY)
    ids = [
        editor.command("pmb.remember", text=text, anchor=anchor)["id"]
        for text, anchor in [("Whole file", MONEY), ("All code", "**/*.py"), ("First line", f"{MONEY}:1")]
    ]

    shared, own = (lens["command"] for lens in editor.lenses(MONEY))

    assert shared["title"] == "💡 Whole file · not shown yet · +1 more on this file"
    assert (shared["arguments"][0]["ids"], own["arguments"][0]["id"]) == (ids[:2], ids[2])
