"""Long files get the same answers as short ones, by less work."""

import random
import threading

import pytest
from tree_sitter import QueryCursor

from pmb_lsp.code.anchors.comparison import resembling
from pmb_lsp.code.anchors.regions import MAX_FEATURES, Sketch, regions
from pmb_lsp.code.syntax.languages import query
from pmb_lsp.code.syntax.outline import TaggedComment, read_outline
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.engine.views import lenses
from pmb_lsp.rules.patterns import matches_in
from tests.story.play import FILE, LINE
from tests.support.jsonrpc import DEADLINE

RUN = "# a comment\n" * 150


def comment_nodes(source):
    return sum("comment" in match for match in source.matches("details"))


def places(source):
    return [(each.name, each.span.line, each.last_line) for each in source.symbols]


def test_a_long_run_of_comments_is_read_as_one_and_keeps_its_lines_and_tags():
    text = f'def f():\n    return 1\n{RUN}\n# TODO: say """why\n{RUN}def g():\n    return 2\n'
    source = Source("a.py", text)
    assert comment_nodes(source) == 1
    assert places(source) == [("f", 0, 1), ("g", 304, 305)]
    assert read_outline(source).tagged == [TaggedComment("TODO", 153, 'say """why')]


def test_comments_that_are_indented_less_stay_outside_the_function():
    inside = RUN.replace("#", "    #")
    assert places(Source("a.py", f"def f():\n    return 1\n{inside}{RUN}x = 1\n"))[0] == ("f", 0, 151)


def test_lines_in_a_string_are_not_taken_for_comments():
    source = Source("a.py", f'x = """\n{RUN}# the end"""\n{RUN}def g():\n    return 2\n')
    assert not source.has_syntax_errors
    assert places(source) == [("x", 0, 151), ("g", 302, 303)]


def test_a_pattern_is_found_at_its_place_below_a_long_run_of_comments():
    run = RUN.replace("# a comment", "    # float(old)")
    assert matches_in("float($X)", Source("a.py", f"def f(x):\n{run}    return float(x)\n")) == [
        (151, 11, 151, 19)
    ]


def test_a_long_file_that_is_parsed_again_in_pieces_keeps_its_names_and_places():
    whole = "".join(f'def größe_{n}(数):\n    return "{"数" * (n % 7)}"\n' for n in range(2_000))
    source = Source("a.py", whole)
    assert len(source.symbols) == 2_000
    for text in (whole.replace("return", "(return", 1), whole, f"x = 1\n{whole}"):
        source = Source("a.py", text, source)
        assert source.has_syntax_errors == ("(return" in text)
        assert source.has_syntax_errors or source.symbols == Source("a.py", text).symbols


def test_typing_can_break_up_a_run_of_comments_and_join_it_again():
    joined, broken = f"x = 1\n{RUN}{RUN}y = 2\n", f"x = 1\n{RUN}z = 3\n{RUN}y = 2\n"
    source = None
    for text in (joined, broken, joined, "x = 1\ny = 2\n", broken):
        source = Source("a.py", text, source)
        assert places(source) == places(Source("a.py", text))
        assert len(source.symbols) == text.count("=")


@pytest.mark.parametrize(
    ("path", "start"),
    [("a.py", "def f():\n    pass\n"), ("a.c", "int f() {}\n"), ("a.js", "function f() {}\n")],
)
def test_definitions_beside_thousands_of_unclosed_brackets_are_found_once(path, start):
    assert [each.name for each in Source(path, start + "(\n" * 2_000).symbols] == ["f"]


@pytest.mark.parametrize("stray", ["(", "]", "* ", "else "])
def test_what_is_around_stray_tokens_is_matched_as_one_cursor_would(stray):
    source = Source("a.js", f"const a = 1;\nfunction f() {{ g(); {stray * 600} }}\nconst b = h();\n")
    sections = ("definitions", "calls")
    plain = QueryCursor(query(source.language, *sections)).matches(source.tree.root_node)
    assert plain
    assert sorted(map(str, source.matches(*sections))) == sorted(str(captures) for _, captures in plain)


def functions(chance, count):
    def line():
        return f"    v{chance.randrange(40)} = w{chance.randrange(200)}(a)\n"

    bodies = [[line() for _ in range(chance.choice([1, 3, 20, 300]))] for _ in range(count // 5)]
    edited = ([each for each in body if chance.random() < 0.8] for body in bodies for _ in range(5))
    return "".join(f"def f{number}(a):\n{''.join(body)}    pass\n" for number, body in enumerate(edited))


def test_the_index_of_a_file_finds_all_that_comparing_each_function_does():
    source = Source("a.py", functions(random.Random(1), 80))
    every = regions(source, "symbol")
    assert any(len(each.sketch.body) == MAX_FEATURES for each in every)
    for sought in every:
        alike = [(each, sought.sketch.likeness(each.sketch)) for each in every]
        assert resembling(source, "symbol", sought.sketch, 0.5) == [each for each in alike if each[1] >= 0.5]


def test_a_function_is_compared_only_with_those_that_share_its_words(monkeypatch):
    source = Source("a.py", "".join(f"def f{n}():\n    g{n}(h{n}, i{n})\n" for n in range(500)))
    compared, likeness = [], Sketch.likeness
    monkeypatch.setattr(Sketch, "likeness", lambda one, other: compared.append(other) or likeness(one, other))
    [(found, _)] = resembling(source, "symbol", regions(source, "symbol")[7].sketch, 0.5)
    assert (found.name, len(compared)) == ("f7", 1)


def test_a_hover_does_not_wait_for_a_long_file_and_each_editor_keeps_its_own_text(project, monkeypatch):
    project.write("long.py", "def f():\n    return 1\n" + RUN * 60)
    project.remember("Keep f short", "long.py::f")
    project.remember("Never use float for money", f"{FILE}::to_cents")
    editor, other = project.editor(), project.editor()
    for each, path in ((editor, FILE), (editor, "long.py"), (other, "long.py")):
        each.open(path)
        assert each.lenses(path)
    other.type("long.py", "\n\n", (0, 0))
    assert [each["range"]["start"]["line"] for each in other.lenses("long.py")] == [2]
    may_answer, real = threading.Event(), lenses.memories_on

    def slowly(request, source):
        assert source.path == FILE or may_answer.wait(DEADLINE)
        return real(request, source)

    monkeypatch.setattr(lenses, "memories_on", slowly)
    asked = editor.begin("textDocument/codeLens", {"textDocument": {"uri": editor.uri("long.py")}})
    assert editor.hover(FILE, LINE, 6)
    may_answer.set()
    assert [each["range"]["start"]["line"] for each in editor.result(asked)] == [0]
