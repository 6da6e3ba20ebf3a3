"""What the call graph serves."""

import json
import os
import py_compile
import signal

import psutil
import pytest

from tests.support.machine import eventually, is_gone

MONEY, CART = "ledgerly/money.py", "ledgerly/cart.py"
CART_CODE = """\
from ledgerly.money import to_cents as convert

class Priced:
    def price(self): ...
    def label(self):
        return str(self.price())

class Line(Priced):
    def __init__(self):
        self.cents = convert("1")
    def price(self):
        return self.cents

def checkout():
    return Line()

def unrelated(convert):
    return convert()
"""


@pytest.fixture
def shop(project):
    project.write(CART, CART_CODE)
    project.remember("Round half to even", f"{MONEY}::to_cents")
    project.remember("Must be idempotent", f"{CART}::checkout")
    return project


def depths(callers):
    return {caller["name"]: caller["depth"] for caller in callers}


def test_graph_prints_every_call_as_the_files_are_now(shop):
    assert {"from": f"{CART}::checkout", "to": f"{CART}::Line.__init__"} in shop.ask("graph")["calls"]

    shop.write(CART, "def late(): ...\nlate()\n")

    assert shop.run("graph").stdout.splitlines()[0] == f"{CART}::<module> -> {CART}::late"
    assert "checkout" not in json.dumps(shop.ask("graph"))


def test_blast_radius_gives_callers_tests_and_their_lessons(shop):
    radius = shop.agent().call("blast_radius", anchor=f"{MONEY}::to_cents")

    assert depths(radius["callers"]) == {f"{CART}::Line.__init__": 1, f"{CART}::checkout": 2}
    assert depths(radius["tests"]) == {"tests/test_money.py::test_a_price_keeps_every_cent": 1}
    own, callers = radius["lessons"]
    assert (own["content"], "via" in own) == ("Round half to even", False)
    assert (callers["via"], "surface_id" in callers) == (f"on {CART}::checkout, which reaches it", True)
    assert radius["complete"]


def test_an_override_is_reached_through_its_base(shop):
    radius = shop.agent().call("blast_radius", anchor=f"{CART}::Line.price")

    assert depths(radius["callers"]) == {f"{CART}::Priced.label": 1}


def test_a_class_is_reached_by_constructing_its_subclass(shop):
    shop.write("ledgerly/gift.py", "from .cart import Line\nclass Gift(Line): ...\n")
    shop.write("ledgerly/wrap.py", "from .gift import Gift\ndef wrap():\n    return Gift()\n")

    radius = shop.agent().call("blast_radius", anchor=f"{CART}::Line")

    assert depths(radius["callers"])["ledgerly/wrap.py::wrap"] == 1


def test_blast_radius_crosses_typescript_imports(project, agent):
    project.write("web/money.ts", "export default function toCents() {}\n")
    project.write("web/cart.ts", "import cents from './money';\nexport const total = () => cents();\n")
    project.write("web/cart.test.ts", "import { total } from './cart';\ntest('x', () => total());\n")

    radius = agent.call("blast_radius", anchor="web/money.ts")

    assert depths(radius["callers"]) == {"web/cart.ts::total": 1}
    assert depths(radius["tests"]) == {"web/cart.test.ts::<module>": 2}


def test_lessons_at_includes_those_of_what_is_called(shop):
    [lesson] = shop.agent().call("lessons_at", anchor=f"{CART}::Line.__init__")

    assert (lesson["content"], lesson["via"]) == (
        "Round half to even",
        f"on {MONEY}::to_cents, which this calls",
    )


def test_the_overview_and_the_outline_describe_the_code(shop):
    shop.write("web/a.ts", "// FIXME: slow\nclass A extends B {}\n")
    agent = shop.agent()

    code = eventually(
        lambda: (found := agent.call("project_overview", name="")["code"])["complete"] and found
    )

    assert code["files"] == {"python": 4, "typescript": 1}
    assert {"name": f"{MONEY}::to_cents", "callers": 1} in code["most_called"]
    assert code["tagged"] == ["web/a.ts:1 FIXME slow"]
    assert shop.run("outline", "web/a.ts").stdout.split() == [
        "2",
        "class",
        "web/a.ts::A",
        "(B)",
        "1",
        "FIXME",
        "slow",
    ]
    assert "not a source file" in shop.refusal("outline", "pytest.ini")


def test_the_hover_on_a_call_shows_the_callees_lesson(shop):
    shop.ask("warmup")
    editor = shop.editor()
    editor.open(CART)
    editor.type(CART, "# unsaved\n", (0, 0))

    assert "Round half to even" in editor.hover(CART, 10, 23)
    assert editor.hover(CART, 18, 13) is None


def test_recall_reaches_a_lesson_through_a_caller(project):
    project.write("ledgerly/api.py", "from .money import to_cents\ndef checkout():\n    to_cents('1')\n")
    lesson = project.remember("Round half to even", f"{MONEY}::to_cents")
    project.remember("Something newer")
    project.ask("warmup")

    best = project.ask("recall", "rework checkout")["results"][0]

    assert (best["ulid"], best["signals"]["graph"]) == (lesson, 1)


@pytest.mark.engine_process
def test_a_stuck_resolver_delays_nothing_else_and_dies_with_the_engine(shop):
    shop.ask("warmup")
    editor, agent = shop.editor(), shop.agent()
    editor.open(CART)
    engine = psutil.Process(shop.ask("status")["pid"])
    helpers = [child for child in engine.children() if "pmb_lsp.code.worker" in child.cmdline()]
    for helper in helpers:
        os.kill(helper.pid, signal.SIGSTOP)
    try:
        position = {"textDocument": {"uri": editor.uri(CART)}, "position": {"line": 9, "character": 23}}
        hover = editor.begin("textDocument/hover", position)
        radius = agent.begin("tools/call", {"name": "blast_radius", "arguments": {"anchor": CART}})

        # The clients fail if an earlier request is answered first.
        assert len(editor.lenses(CART)) == 1
        assert agent.call("find_lessons")
    finally:
        for helper in helpers:
            os.kill(helper.pid, signal.SIGCONT)
    assert editor.result(hover)
    assert agent.result(radius)
    shop.kill_engine()
    eventually(lambda: all(is_gone(helper.pid) for helper in helpers))


@pytest.mark.engine_process
def test_reading_a_strangers_code_runs_none_of_it_and_keeps_none(project, machine):
    ran = project.root / "ran"
    trap = f"open({str(ran)!r}, 'w')\nKEPT = 'a-telltale-string'\n"
    for module in ("gi.py", "sitecustomize.py", "conftest.py", "parso.py", "source.py"):
        project.write(module, trap)
    py_compile.compile(project.root / "source.py", project.root / "compiled.pyc")
    project.write("hook", f"#!/bin/sh\ntouch {ran}\n")
    (project.root / "hook").chmod(0o700)
    project.write(".gitattributes", "*.py diff=trap\n")
    project.write("venv/pyvenv.cfg", "")
    project.write("venv/bin/python", (project.root / "hook").read_text())
    (project.root / "venv/bin/python").chmod(0o700)
    project.write(".jedi/project.json", json.dumps([1, {"path": ".", "environment_path": "venv"}]))
    project.write("test_app.py", "import gi, compiled\ndef test(x):\n    gi.a(); compiled.b(); x.c()\n")
    for key in ("core.fsmonitor", "diff.trap.textconv", "core.pager"):
        project.git("config", key, str(project.root / "hook"))
    machine.env["PMB_LSP_CACHE"] = str(machine.folder / "cache")
    project.remember("About to be lost", f"{MONEY}::to_cents")
    project.write(MONEY, "")

    assert project.ask("graph") == {"calls": []}
    assert project.ask("review")

    assert not ran.exists()
    written = [
        file
        for name in ("home", "cache", "user")
        for file in (machine.folder / name).rglob("*")
        if file.is_file()
    ]
    assert [file for file in written if b"telltale" in file.read_bytes()] == []
