import pytest

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.rules.lines import violations
from pmb_lsp.rules.patterns import may_differ
from pmb_lsp.rules.validation import with_rule

MONEY = "ledgerly/money.py"
PUBLISH = "textDocument/publishDiagnostics"


def saved(rule):
    return with_rule(Draft(kind="lesson", content="x", occurred_at=0), read_rule(rule))["rule"]


def underlined(editor, lines):
    """Wait until exactly these lines are underlined."""
    while True:
        diagnostics = editor.expect(PUBLISH)["diagnostics"]
        if [each["range"]["start"]["line"] for each in diagnostics] == lines:
            return diagnostics


@pytest.mark.parametrize(
    ("path", "pattern", "code"),
    [
        ("a.py", "float($X)", "# float(a)\n'float(b)'\nx = float( «\n  c)\nfloat(a, b)\nmy.float(d)"),
        ("a.py", "print($$$)", "print() «\nprint(a, b) «\npprint(a)"),
        ("a.py", "$A == None", "a == None «\na is None"),
        ("a.py", "$A == $A", "a == a «\na == b"),
        ("a.py", "except: $$$", "try: a\nexcept E: b\ntry: a\nexcept: b «"),
        ("a.py", "from $M import *", "from a import * «\nfrom a import b"),
        ("a.py", "shell=True", "f(a, shell=True) «\nf(a, shell=False)"),
        ("a.ts", "any", "let a: any; «\nlet many = 1;"),
        ("a.ts", "catch ($E) {}", "try { a() } catch (e) {} «\ntry { a() } finally { b() }"),
        ("a.tsx", "dangerouslySetInnerHTML={$X}", "<p dangerouslySetInnerHTML={a} />; «\n<p id={a} />;"),
        ("A.java", "throw new Error($$$)", "class A { void f() {\nthrow new Error(); «\n} }"),
        ("A.java", "@Autowired", "class A {\n@Autowired B b; «\n@Inject B c; }"),
        ("a.rs", "let _ = $X", "fn f() {\nlet _ = a(); «\nlet b = a();\n}"),
        ("a.c", "goto $L", "void f() {\ngoto end; «\n}"),
        ("a.go", "interface{}", "package a\nfunc f(a interface{}) {} «"),
        ("a.ts", "$X as any", "f(a as any); «\nf(a as B); // a as any"),
        ("a.tsx", "<img $$$ />", "const a = <img src='x' />; «\nconst b = <a />;"),
        ("a.js", "console.log($$$)", "console.log(1, 2); «\n`console.log(3)`"),
        ("a.js", "var $X = $Y", "var a = 1; «\nlet b = 2;"),
        ("a.go", "fmt.Println($$$)", "package a\nfunc f() {\nfmt.Println(1) «\nlog.Println(1)\n}"),
        ("a.go", "panic($X)", "package a\nfunc f() {\npanic(err) «\n}"),
        ("a.rs", "$X.unwrap()", "fn f() {\nlet a = b().unwrap(); «\nc.unwrap_or(1);\n}"),
        ("A.java", "System.out.println($$$)", "class A { void f() {\nSystem.out.println(1); «\n} }"),
        ("a.c", "strcpy($A, $B)", "void f() {\nif (strcpy(a, b)) {} «\nstrncpy(a, b, 1);\n}"),
        ("a.c", "gets($A)", "void f() {\ngets(a); «\n/* gets(b) */\n}"),
        ("a.cpp", "new $T($$$)", "void f() {\nauto a = new A(1); «\n}"),
        ("a.lua", "print($$$)", "print(1) «\n-- print(2)"),
    ],
)
def test_a_pattern_matches_code_and_not_comments_or_strings(path, pattern, code):
    marked = [number for number, line in enumerate(code.split("\n")) if line.endswith("«")]

    found = violations(saved(pattern), Source(path, code.replace(" «", "")))

    assert [each.line for each in found] == marked


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("float(", "does not parse"),
        ({"pattern": "a()\nb()", "language": "python"}, "one complete expression or statement in python"),
        ({"pattern": "$X === $Y", "language": "python"}, "does not parse"),
        ("$X", "would match everything"),
        ("f($$$A, $$$B, $$$C, $$$D)", "at most 3"),
        (" ", "is empty"),
        ("x" * 1_001, "too long"),
        ({"pattern": "x", "language": "cobol"}, "unknown language"),
        ({"pattern": "x", "fix": "rm -rf"}, "only pattern and language"),
    ],
)
def test_an_invalid_rule_is_refused_with_the_reason(rule, reason):
    with pytest.raises(InvalidInputError, match=reason):
        saved(rule)


def test_a_broken_rule_is_underlined_as_the_user_types_within_its_scope(project, agent):
    editor = project.editor()
    editor.open(MONEY)

    lesson = agent.record("Never use float for money", anchor=f"{MONEY}::to_cents", rule="float($X)")

    [diagnostic] = underlined(editor, [6])
    assert "Never use float for money" in diagnostic["message"]
    editor.type(MONEY, "    float(cents)\n", (10, 0))
    editor.type(MONEY, "    '💸', float(1)\n", (6, 0))
    assert underlined(editor, [6, 7])[0]["range"] == {
        "start": {"line": 6, "character": 10},
        "end": {"line": 6, "character": 18},
    }
    project.ask("forget", lesson)
    assert underlined(editor, []) == []


def test_one_case_can_be_allowed_and_the_lesson_opened(project):
    lesson = project.ask("remember", "No floats", "--rule", "float($X)", "--language", "python")["id"]
    editor = project.editor()
    editor.open(MONEY)
    editor.type(MONEY, "    float(cents)\n", (10, 0))
    underlined(editor, [6, 10])
    assert editor.action(MONEY, 6, "Open the lesson")["arguments"][0]["id"] == lesson

    editor.execute(editor.action(MONEY, 6, "Allow this case"))

    underlined(editor, [10])
    editor.type(MONEY, "\n", (0, 0))
    underlined(editor, [11])
    assert project.git("status", "--porcelain") == ""


def test_a_rule_is_attached_changed_and_removed(project, agent):
    own, persons = agent.record("No prints", anchor="*.py"), project.remember("No floats")

    assert agent.record("No prints", anchor="*.py", rule="print($$$)") == own
    assert project.ask("show", own)["details"]["rule"] == {"pattern": "print($$$)", "language": "python"}
    items = [
        {"type": "lesson", "content": "No floats", "rule": "x"},
        {"type": "fact", "content": "F", "rule": "x"},
    ]
    errors = [each["error"] for each in agent.call("record_batch", items=items)["errors"]]
    assert "cannot change its rule" in errors[0]
    assert "only a lesson can have a rule" in errors[1]
    assert "does not parse" in project.refusal("edit", persons, "--rule", "float(")
    assert "rule" not in project.ask("edit", own, "--rule", "")["details"]


def test_a_new_pattern_keeps_the_rules_language_unless_a_new_anchor_has_one(project):
    lesson = project.ask("remember", "No eval", "--rule", "eval($X)", "--language", "python")["id"]
    project.write("web/total.ts", "export const total = 1;\n")

    edited = [
        project.editor().command("pmb.edit", id=lesson, rule="exec($X)"),
        project.ask("edit", lesson, "--rule", "run($X)", "--at", "ledgerly/**"),
        project.ask("edit", lesson, "--rule", "eval($X)", "--at", "web/total.ts"),
    ]

    assert [each["details"]["rule"]["language"] for each in edited] == ["python", "python", "typescript"]


def test_a_rule_moves_with_its_lesson_into_another_language_or_the_move_is_refused(project):
    project.write("web/total.ts", "export const total = 1;\n")
    portable = project.ask("remember", "No eval", "--at", MONEY, "--rule", "eval($X)")["id"]
    pythonic = project.ask("remember", "No star imports", "--at", MONEY, "--rule", "from $M import *")["id"]

    assert (
        project.ask("edit", portable, "--at", "web/total.ts")["details"]["rule"]["language"] == "typescript"
    )
    assert "in typescript" in project.refusal("edit", pythonic, "--at", "web/total.ts")
    assert project.ask("show", pythonic)["anchor"] == MONEY


@pytest.mark.parametrize(
    ("path", "pattern", "code", "may_match"),
    [
        ("a.py", "float($X)", "def f(a: float) -> float: return to_float(a), floats(a)", False),
        ("a.py", "$A == None", "x == NoneType", False),
        ("a.py", "float($X)", "x = float \\\n (a)", True),
        ("a.py", "$A.run($$$)", "(shell\n .run  # now\n ())", True),
        ("a.js", "$Element.hide()", "$Element.hide ()", True),
    ],
)
def test_a_change_is_parsed_only_if_it_has_a_patterns_words_as_that_uses_them(path, pattern, code, may_match):
    assert may_differ(pattern, Source(path, ""), Source(path, code)) == may_match
