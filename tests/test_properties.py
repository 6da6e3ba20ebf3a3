"""What holds for any text: a lesson's place, an anchor through edits, and a move to another store."""

import json
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pygls.workspace import PositionCodec

from pmb_lsp.code.anchors.file_sets import OneFile
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.trail import first_trail
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.lsp.documents import Document
from pmb_lsp.workspace.checkout import Checkout
from tests.editors.dashboard.served import api_of
from tests.support.in_process import InProcessMachine
from tests.test_documents import CODECS

ODD = st.text("a é💸\t\x0c\u2028\x85", max_size=6)
ENDS = st.sampled_from(["\n", "\r\n", "\r"])
FUNCTIONS = {
    "to_cents": "def to_cents(amount):\n    total = Decimal(amount) * 100\n    return int(total)\n",
    "greet": "def greet(name):\n    print(f'Hello, {name}, and welcome')\n",
    "load": "def load(path):\n    with open(path) as file:\n        return json.load(file)\n",
    "retry": "def retry(job):\n    for attempt in range(3):\n        job(attempt)\n",
}


@given(
    st.lists(st.tuples(ODD, ENDS)),
    ODD,
    st.sampled_from(["f", "größe", "金額"]),
    st.sampled_from(sorted(CODECS)),
)
def test_a_symbols_range_holds_its_name_in_the_editors_own_units(above, before, name, encoding):
    text = "".join(f"/*{line}*/{end}" for line, end in above) + f"/*{before}*/ function {name}() {{}}"
    [symbol] = Source("a.js", text).symbols

    where = Document("file:///a.js", text, PositionCodec(encoding)).range(*symbol.span)

    codec, width = CODECS[encoding]
    line = re.split("\r\n|\r|\n", text)[where.start.line].encode(codec)
    assert line[where.start.character * width : where.end.character * width].decode(codec) == name


@given(
    st.sampled_from(sorted(FUNCTIONS)),
    st.lists(
        st.tuples(st.sampled_from(sorted(FUNCTIONS)), ODD, st.booleans()), unique_by=lambda each: each[0]
    ),
    ENDS,
)
def test_an_anchor_follows_its_function_or_is_not_found_but_never_lands_on_another(
    tmp_path_factory, worker, name, kept, end
):
    root, before = tmp_path_factory.getbasetemp(), Source("a.py", "".join(FUNCTIONS.values()))
    resolve = AnchorResolver(Checkout(root, root), lambda _: before, worker).resolve
    anchor = resolve(f"a.py::{name}")
    names = {each: f"renamed_{place}" if renamed else each for place, (each, _, renamed) in enumerate(kept)}
    after = "".join(
        f"# {comment}\n{FUNCTIONS[each].replace(each, names[each], 1)}" for each, comment, _ in kept
    )

    location, _ = follow(anchor, first_trail(anchor), OneFile(Source("a.py", after.replace("\n", end))))

    assert str(anchor) == f"a.py::{name}"
    assert (location.anchor.symbol if location.is_found else None) == names.get(name)


TEXT = st.text(st.characters(codec=None, exclude_categories=()), min_size=1, max_size=30) | ODD
ITEMS = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["lesson", "decision", "goal", "keyed_fact", "fact_tree", "milestone"]),
        **dict.fromkeys(["content", "title", "main", "subject", "attribute", "value", "chain_name"], TEXT),
        "subfacts": st.lists(TEXT, max_size=2),
    },
    optional={
        "pin": st.booleans(),
        "importance": st.floats(0, 1),
        "scope": st.just("user"),
        "session": TEXT,
        "timestamp": st.floats(1e9, 1.7e9),
        "anchor": st.sampled_from(["*.py", "ledgerly/money.py:7", "ledgerly/money.py::to_cents"]),
    },
)


def test_any_memories_survive_export_and_import(project, tmp_path):
    """The items are drawn first and moved at once, since each move takes a new store."""
    api, file, other = (
        api_of(project, "agent:a"),
        tmp_path / "memory.json",
        InProcessMachine(tmp_path / "other"),
    )

    @settings(max_examples=400, suppress_health_check=list(HealthCheck))
    @given(ITEMS, st.booleans())
    def record(item, forget):
        [memory_id] = api.memories.record(items=[item])["ids"]
        if memory_id and forget:
            api.corrections.forget(memory_id=memory_id)

    record()
    project.ask("export", "--out", file)
    elsewhere = other.project()
    try:
        added = elsewhere.ask("import", file)["added"]
        again = json.loads(elsewhere.run("export").stdout)["memories"]
    finally:
        other.close()

    def comparable(memories):
        return {each["id"]: each | {"trail": None} for each in memories}

    # Most draws are refused or repeat another.
    assert added == len(again) > 50
    assert comparable(again) == comparable(json.loads(file.read_text())["memories"])
