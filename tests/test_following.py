"""Each case reads: the files before, the files after, and where the lesson is.

`<<` marks the anchored line before, and the lesson's line after. With no mark after, it must not be shown.
"""

import time
from dataclasses import replace

import pytest

from pmb_lsp.code.anchors.file_sets import CheckoutFiles
from pmb_lsp.code.anchors.regions import region_kind
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.survey import survey
from pmb_lsp.code.anchors.trail import first_trail
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import Indexer
from pmb_lsp.workspace.checkout import find_checkout

BODY = """
    total = Decimal(amount) * rate.multiplier
    if total < 0:
        raise ValueError("negative amount")
    return int(total.quantize(ONE))
"""
OTHER = "def greet(name):\n    print(f'Hello, {name}, and welcome')\n"


def function(name="to_cents", mark="", body=BODY):
    return f"def {name}(amount, rate):{mark}{body}"


def method(owner, name="save", mark=""):
    return f"class {owner}:\n" + "".join(f"    {line}\n" for line in function(name, mark).splitlines())


BEFORE = {"a.py": function(mark=" <<") + OTHER, "b.py": ""}


@pytest.fixture
def check(tmp_path, worker):
    checkout = find_checkout(tmp_path)
    indexer = Indexer(checkout, worker)

    def write(files, old):
        for path in old.keys() - files.keys():
            (tmp_path / path).unlink()
        for path, text in files.items():
            if text.replace(" <<", "") != old.get(path, "\0").replace(" <<", ""):
                (tmp_path / path).parent.mkdir(exist_ok=True)
                (tmp_path / path).write_text(text.replace(" <<", ""))
        marks = [
            (path, n)
            for path, text in files.items()
            for n, line in enumerate(text.split("\n"))
            if " <<" in line
        ]
        return indexer.refresh(), marks

    def check(before, after, state="here", *, written=None, surveyed=True):
        index, marks = write(before, {})
        time.sleep(0.02)  # so that these files are older than the anchor, on a coarse clock too
        resolver = AnchorResolver(checkout, lambda path: saved_source(checkout, path), worker)
        anchor = resolver.resolve(written or f"{marks[0][0]}:{marks[0][1] + 1}")
        trail = first_trail(anchor)
        if surveyed:
            trail = (survey(checkout, index, worker, trail[0], region_kind(anchor), {})[0],)
        index, expected = write(after, before)

        location, _ = follow(anchor, trail, CheckoutFiles(checkout, index))

        assert [(location.anchor.path, span.line) for span in location.spans[:1]] == expected
        assert location.state == state
        assert (location.stale is None) == (state == "here")

    return check


REFORMATTED = """def to_cents( <<
    amount,
    rate,
):
    '''Now documented, at some length, with words that were not there before.'''
    total = (
        Decimal(amount)
        * rate.multiplier
    )
    if total < 0: raise ValueError('negative amount')
    return int(total.quantize(ONE))
"""


@pytest.mark.parametrize("surveyed", [True, False])
@pytest.mark.parametrize(
    "after",
    [
        {"a.py": OTHER + function(mark=" <<")},
        {"a.py": REFORMATTED},
        {"a.py": function("as_cents", " <<") + OTHER},
        {"a.py": function("as_cents", " <<", BODY.replace("negative", "bad") + "    log()\n")},
        {"a.py": OTHER, "b.py": function(mark=" <<")},
        {"a.py": OTHER, "b.py": function("as_cents", " <<")},
        {"a.py": OTHER, "b.py": method("Money", "to_cents", " <<")},
        {"pkg/c.py": function(mark=" <<") + OTHER},
        {"a.py": "def to_cents(*args):\n    return b.to_cents(*args)\n", "b.py": function(mark=" <<")},
        {"a.py": OTHER.replace("greet", "to_cents") + function("greet", " <<")},
        {"a.py": function(mark=" <<"), "b.py": function()},
        {"a.py": function(mark=" <<", body=BODY + "".join(f"    step_{n}({n})\n" for n in range(40)))},
    ],
    ids=[
        *("shifted", "reformatted", "renamed", "renamed+edited", "moved", "moved+renamed", "into-class"),
        *("file-renamed", "shim", "swapped", "copied", "grown"),
    ],
)
def test_a_lesson_follows_its_function(check, after, surveyed):
    check(BEFORE, after, surveyed=surveyed)


def test_a_rewritten_function_keeps_its_lesson_but_stale(check):
    rewritten = "\n    reply = requests.post(SERVICE, json={'v': amount})\n    return reply.json()['cents']\n"

    check(BEFORE, {"a.py": function(mark=" <<", body=rewritten)}, "changed")


@pytest.mark.parametrize("after", [{"a.py": OTHER}, {}, {"a.py": f'"""\n{function()}"""\n'}])
def test_deleted_code_is_gone(check, after):
    check(BEFORE, after, "gone")


@pytest.mark.parametrize("surveyed", [True, False])
@pytest.mark.parametrize("twin", [("a.py", "to_pence"), ("b.py", "to_cents"), ("b.py", "to_pence")])
def test_a_deletion_never_sends_the_lesson_to_a_twin(check, twin, surveyed):
    path, name = twin
    after = {"a.py": "", "b.py": "", path: function(name)}

    check(after | {"a.py": function(mark=" <<") + after["a.py"]}, after, "gone", surveyed=surveyed)


def test_a_twin_whose_file_was_edited_since_is_still_a_twin(check):
    check(
        {"a.py": function(mark=" <<"), "b.py": function()}, {"a.py": "", "b.py": OTHER + function()}, "gone"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (BEFORE, {"a.py": function("one") + function("two")}),
        (BEFORE, {"b.py": function(), "c.py": function()}),
        ({"a.py": function(mark=" <<") + function("to_pence")}, {"a.py": function("convert")}),
    ],
)
def test_between_candidates_that_are_alike_it_does_not_guess(check, before, after):
    check(before, after, "ambiguous")


def test_twins_do_not_stop_a_plain_rename(check):
    twins = {"x/a.py": method("Cart", mark=" <<") + method("Order")}

    check(twins, {"x/a.py": method("Basket", mark=" <<") + method("Order")})


def test_twins_do_not_stop_a_folders_rename(check):
    files = {"a.py": function(mark=" <<") + function("to_pence"), "b.py": function()}

    check(
        {f"x/{path}": text for path, text in files.items()},
        {f"y/{path}": text for path, text in files.items()},
    )


@pytest.mark.parametrize(
    ("path", "template"),
    [
        (
            "a.ts",
            "export const NAME = (amount: number) => { <<\n  return round(amount * RATE) + FEE;\n};\n",
        ),
        (
            "a.tsx",
            "function NAME({ title }: Props) { <<\n  return <h1 className='big'>{title.trim()}</h1>;\n}\n",
        ),
        ("a.js", "class Cart {\n  NAME(amount) { <<\n    return Math.round(amount * this.rate);\n  }\n}\n"),
        (
            "a.go",
            "package a\n\nfunc (c *Cart) NAME(amount int) int { <<\n\treturn round(amount * c.rate)\n}\n",
        ),
        (
            "a.rs",
            "impl Cart {\n    fn NAME(&self, n: i64) -> i64 { <<\n        round(n * self.rate)\n    }\n}\n",
        ),
        ("A.java", "class A {\n  int NAME(int amount) { <<\n    return round(amount * this.rate);\n  }\n}\n"),
        ("a.c", "static int *NAME(int amount) { <<\n  return lookup(amount * RATE, table);\n}\n"),
        ("a.cpp", "int Cart::NAME(int amount) const { <<\n  return std::round(amount * rate);\n}\n"),
        ("a.lua", "function M.NAME(amount) <<\n  return math.floor(amount * M.rate)\nend\n"),
    ],
)
def test_every_language_follows_a_rename_and_a_move(check, path, template):
    check(
        {path: template.replace("NAME", "toCents")},
        {f"moved/{path}": "\n" + template.replace("NAME", "cents")},
    )


def test_an_overload_is_not_taken_for_another(check):
    first, second = (
        "  int pay(int cents) { <<\n return ledger.add(cents, now()); }\n",
        "  int pay(Card c) { c.charge(); }\n",
    )

    check({"A.java": f"class A {{\n{first}{second}}}"}, {"A.java": f"class A {{\n{second}{first}}}"})


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.py",
            method("Cart", mark=" <<"),
            method("Cart", mark=" <<").replace(":\n", ":\n    def new(self, (\n", 1),
        ),
        ("a.py", method("Cart", mark=" <<"), "class Cart:\n    def save(amount, rate=[ <<\n"),
        ("a.py", function(mark=" <<"), 'x = """\n' + function(mark=" <<")),
        (
            "a.ts",
            "function pay(n) { <<\n  return n;\n}\n",
            "const x = `\nfunction pay(n) { <<\n  return n;\n}\n",
        ),
        (
            "a.c",
            "int pay(int n) { <<\n  return n;\n}\n",
            "int half(int {{ (\nint pay(int n) { <<\n  return n;\n}\n",
        ),
    ],
)
def test_half_typed_code_keeps_its_lesson(check, path, before, after):
    check({path: before}, {path: after})


MARKED = BODY.replace('amount")', 'amount") <<')


@pytest.mark.parametrize(
    ("after", "state"),
    [
        ({"b.py": function("as_cents", body=MARKED)}, "here"),
        (
            {"a.py": function(body=MARKED.replace('("negative amount") <<', "( <<\n 'negative amount',\n)"))},
            "here",
        ),
        ({"a.py": function(body=MARKED.replace("negative", "a negative"))}, "here"),
        (
            {"a.py": function(mark=" <<", body=BODY.replace('raise ValueError("negative amount")', "pass"))},
            "changed",
        ),
    ],
)
def test_a_line_travels_with_its_function(check, after, state):
    check({"a.py": function(body=MARKED)}, after, state)


def test_a_line_with_twins_never_lands_on_another(check):
    check(
        {"a.py": "def f():\n    go()\n    stop()\n    wait()\n    stop() <<\n"},
        {"a.py": "def f(): <<\n    go()\n    stop()\n    wait()\n"},
        "changed",
    )


PASSAGE = "Deploy only from a tagged commit, <<\nand never on a Friday afternoon.\n"


@pytest.mark.parametrize(
    ("after", "state"),
    [
        ({"ops.md": f"New.\n\nMore.\n{PASSAGE}"}, "here"),
        (
            {"ops.md": "Deploy only from a <<\ntagged commit, and never on a Friday\nafternoon or so.\n"},
            "here",
        ),
        ({"ops.md": "# Ops\n", "release.md": f"# Release\n\n{PASSAGE}"}, "here"),
        ({"ops.md": "# Ops\n\nRoll back with the script.\n"}, "gone"),
    ],
)
def test_a_passage_of_plain_text_is_followed(check, after, state):
    check({"ops.md": f"# Ops\n\n{PASSAGE}"}, after, state)


def test_a_file_is_followed_when_it_is_renamed(check):
    text = "name: build <<\non: push\njobs:\n  test:\n    runs-on: linux\n"

    check({"ci.yml": text}, {"flows/build.yml": text + "    timeout: 5\n"}, written="ci.yml")


def test_a_deleted_overload_is_gone_though_its_name_remains(check):
    impl = "impl {} for A {{\n  fn fmt(&self, f: &mut Formatter) -> Result {{{}\n    write!(f, {}) }}\n}}\n"
    display, debug = (
        impl.format("Display", " <<", '"{}", self.0'),
        impl.format("Debug", "", '"A({:?})", self.0'),
    )

    check({"a.rs": display + debug}, {"a.rs": debug}, "gone")


SETTINGS = "cache:\n  size: 10\n{}\ndb:\n  host: local\n{}  pool: 5\n"


@pytest.mark.parametrize(
    ("after", "state"),
    [
        (SETTINGS.format("  timeout: 30\n", "  timeout: 60 <<\n"), "here"),
        (SETTINGS.format("  timeout: 30\n", "").replace("db:", "db: <<"), "changed"),
    ],
)
def test_a_setting_keeps_its_lesson_when_edited_and_never_gives_it_to_another(check, after, state):
    check({"a.yml": SETTINGS.format("", "  timeout: 30 <<\n")}, {"a.yml": after}, state)


def test_one_of_two_equal_lines_survives_a_new_neighbour(check):
    code = "def f():\n    a()\n    commit() <<\n{}    b()\n    commit()\n"

    check({"a.py": code.format("")}, {"a.py": code.format("    # why\n")})


def test_a_file_is_searched_for_twins_again_only_once_its_text_differs(tmp_path, worker):
    checkout = find_checkout(tmp_path)
    indexer = Indexer(checkout, worker)
    (tmp_path / "a.py").write_text(function())
    (tmp_path / "b.py").write_text(function("to_pence"))
    anchor = AnchorResolver(checkout, lambda path: saved_source(checkout, path), worker).resolve("a.py:1")

    def twins(searched):
        sighting = replace(first_trail(anchor)[0], since=time.time() + 1)  # so that no copy is fresh
        surveyed, searched = survey(checkout, indexer.refresh(), worker, sighting, "symbol", searched)
        return [twin.key for twin in surveyed.twins], searched

    found, searched = twins({})
    assert (found, twins(searched)[0]) == (["to_pence"], [])
    (tmp_path / "b.py").write_text(function("to_paise") + OTHER)
    assert twins(searched)[0] == ["to_paise"]
