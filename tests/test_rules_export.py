"""`export --format rules`: the block of shared lessons in a rules file, and reading it back."""

import codecs
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pmb_lsp.exchange.rules_files.block import BEGIN, END, Entry, find_block, one_line, with_block
from pmb_lsp.exchange.rules_files.includes import includes_in
from tests.support.team import commit, rewrite, share, write_lesson

EXPORT = ("export", "--format", "rules", "--out", "AGENTS.md")
MONEY, LINT = "Never use float for money", "Lint what you have changed"


def written(project):
    return (project.root / "AGENTS.md").read_text()


def is_current(project):
    return {0: True, 1: False}[project.run(*EXPORT, "--check").returncode]


def test_the_block_has_the_shared_lessons_with_what_they_concern_and_nothing_private(project):
    project.remember("My own note on rounding")
    project.ask("remember", "I like short answers", "--scope", "user")
    project.agent().call("record_batch", items=[{"type": "lesson", "content": "An agent's guess"}])
    write_lesson(project, "a.md", MONEY, anchor="shop/**")
    write_lesson(project, "b.md", LINT, commands="[git push, git commit]")
    write_lesson(project, "c.md", "Use uv", rule="{never_run: pip, instead: uv}")

    project.printed(*EXPORT)

    assert written(project).partition("## Team lessons\n\n")[2].splitlines() == [
        "- Use uv _(Rule: never run `pip`; run `uv` instead)_",
        "- When you run `git commit` or `git push`:",
        f"  - {LINT}",
        "- In `shop/**`:",
        f"  - {MONEY}",
        "",
        END,
    ]


def test_check_needs_only_a_clone_and_writes_nothing(project, request):
    _, file = share(project, MONEY)
    assert not is_current(project)
    assert not (project.root / "AGENTS.md").exists()
    project.printed(*EXPORT)
    commit(project)
    clone = request.getfixturevalue("elsewhere")

    assert is_current(clone)
    rewrite(clone, file, "float", "doubles")
    assert not is_current(clone)
    assert written(clone) == written(project)
    assert not list(clone.machine.home.rglob("*.sqlite"))


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_rest_of_the_file_stays_byte_for_byte(project, mark, encoding):
    above, below = mark + "# Café\r\n\r\nText  ".encode(encoding), "\nmixed\rends".encode(encoding)
    project.write("docs/real.md", above)
    (real := project.root / "docs/real.md").chmod(0o640)
    (project.root / "AGENTS.md").symlink_to("docs/real.md")
    write_lesson(project, "a.md", MONEY)
    project.printed(*EXPORT)
    real.write_bytes(real.read_bytes() + below)
    write_lesson(project, "b.md", LINT)

    project.printed(*EXPORT)

    data = real.read_bytes()
    assert (data.startswith(above), data.endswith(below)) == (True, True)
    assert f"\r\n- {LINT}\r\n- {MONEY}\r\n" in data.decode(encoding)
    assert ((project.root / "AGENTS.md").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert is_current(project)


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ([BEGIN, "- Mine"], "line 2 begins a block"),
        (["- Mine", END], "line 3 ends a block"),
        ([BEGIN, BEGIN, END], "line 3 has a marker too many"),
        ([BEGIN, END, BEGIN, END], "line 4 has a marker too many"),
        ([BEGIN.removesuffix(" -->"), END], "line 2 is damaged"),
        ([BEGIN, "<<<<<<< HEAD", "- A", "=======", "- B", ">>>>>>> theirs", END], "markers at line 3"),
        (["```sh", "make"], "fence at line 2 is never closed"),
    ],
)
def test_damaged_markers_are_refused_with_their_line(project, lines, fault):
    project.write("AGENTS.md", text := "\n".join(["# Rules", *lines, ""]))
    write_lesson(project, "a.md", MONEY)

    assert fault in project.refusal(*EXPORT)
    assert written(project) == text


def test_a_long_heading_is_written_once_and_read_back_with_each_lesson():
    heading = "Contributing to the shop: What is never allowed"
    entries = {Entry(f"{heading}: {words}", "web/**") for words in ("Tabs", "# Titles", "`a: b`")}

    text = with_block("", entries)

    assert f"- In `web/**`:\n  - {heading}:\n    - \\# Titles\n    - Tabs\n    - `a: b`\n" in text
    assert set(find_block(text).entries.values()) == entries


def test_quoted_markers_are_no_markers():
    text = f"```md\n{BEGIN}\n{END}\n```\n\nThe block starts at `{BEGIN}`.\n"

    assert with_block(text, [Entry(MONEY)]).startswith(f"{text}\n{BEGIN}\n")


def test_a_broken_shared_file_stops_the_export(project):
    write_lesson(project, "a.md", MONEY, anchor="../outside.py")

    assert "lessons/a.md must be mended first" in project.refusal(*EXPORT)
    assert not (project.root / "AGENTS.md").exists()


PIECES = [BEGIN, END, "<!-- pmb-lsp:end -->", "-->", "<!--", "# ", "\n", " ", "@docs/a.md", "`", "```", "~~~"]
PIECES += [
    "- ",
    "1. ",
    "> ",
    "\\",
    "&lt;",
    "<b>",
    "word",
    "---",
    "[a]: b",
    " _(Rule: x)_",
    "In `a`:",
    "pmb-lsp:lessons",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), max_size=3))
@settings(max_examples=300, derandomize=True, deadline=None)
def test_a_lessons_text_cannot_break_out_of_its_item(texts):
    entries = {Entry(one_line(each), "web/**" * (n % 2)) for n, each in enumerate(texts) if each.strip()}

    text = with_block("", entries)

    assert set(find_block(text).entries.values()) == entries
    kinds = [token.type for token in MarkdownIt().parse(text)]
    assert (kinds.count("heading_open"), kinds.count("html_block"), text.count("-->")) == (1, 3, 3)
    assert kinds.count("paragraph_open") == len(entries) + any(each.anchor for each in entries)
    assert not includes_in(text)


def test_the_block_outlives_connect_and_disconnect(project):
    project.write("AGENTS.md", "# Shop\n")
    write_lesson(project, "a.md", MONEY)
    project.printed("connect", "zed")
    project.printed(*EXPORT)
    assert "<!-- pmb-lsp:begin -->" in written(project)

    for step in ("disconnect", "connect", "disconnect"):
        project.printed(step, "zed")
        assert is_current(project)
    assert "<!-- pmb-lsp:begin -->" not in written(project)


def test_a_lesson_that_the_file_states_is_not_written_twice(project):
    project.write("AGENTS.md", f"## Money\n\n- {MONEY}.\n")
    write_lesson(project, "a.md", MONEY)
    write_lesson(project, "b.md", LINT)

    assert project.ask(*EXPORT)["stated_outside"] == 1
    assert (written(project).count(MONEY), written(project).count(LINT)) == (1, 1)


def test_a_hand_edit_is_printed_when_it_is_replaced(project):
    write_lesson(project, "a.md", MONEY)
    project.printed(*EXPORT)
    rewrite(project, "AGENTS.md", MONEY, f"{MONEY}, except in reports")
    assert not is_current(project)

    assert f"6: - {MONEY}, except in reports" in project.run(*EXPORT).stderr
    assert is_current(project)


@pytest.mark.parametrize("form", ["markdown", "json"])
def test_another_format_into_a_rules_file_gets_a_hint(project, form):
    assert " ".join(EXPORT) in project.refusal("export", "--format", form, "--out", "AGENTS.md")
    assert not (project.root / "AGENTS.md").exists()


def test_reading_the_block_back_makes_no_duplicate_even_when_it_is_stale(project, request):
    project.write("AGENTS.md", "- Always write tests first\n")
    _, file = share(project, MONEY, "--at", "**/*.py")
    project.printed(*EXPORT)
    commit(project)
    rewrite(project, file, "float", "doubles")
    commit(project)

    for each in (project, request.getfixturevalue("elsewhere")):
        each.ask("import")
        assert sorted(each.contents()) == ["Always write tests first", "Never use doubles for money"]


@pytest.mark.parametrize("where", ["same store", "another repository"])
def test_a_block_with_no_shared_files_behind_it_is_imported(project, machine, where):
    share(project, MONEY, "--at", "**/*.py")
    share(project, "The <Cart> owns\n@shop/prices")
    project.printed(*EXPORT)
    commit(project)
    if where == "same store":
        shutil.rmtree(project.root / ".pmb-lsp")
        commit(target := project)
    else:
        (target := machine.project("other")).write("AGENTS.md", written(project))
        write_lesson(target, "own.md", LINT)

    target.ask("import")

    found = {
        one_line(each["content"]): each["anchor"] for each in target.ask("list") if each["content"] != LINT
    }
    assert found == {MONEY: "**/*.py", "The <Cart> owns @shop/prices": None}
    assert target.ask("import")["lessons"] == []
