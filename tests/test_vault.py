"""The memory as an Obsidian vault."""

import re
from pathlib import Path
from typing import get_args

import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pmb_lsp.domain.memory import Kind
from pmb_lsp.domain.text import printable
from pmb_lsp.exchange.vault.markup import escaped, name_for, unescaped
from pmb_lsp.exchange.vault.page import Page, render
from pmb_lsp.workspace.files import decode
from tests.support.machine import eventually

MONEY = "Never use float for money"
CENTS = "ledgerly/money.py::to_cents"
HOSTILE = "../../x [[Nowhere]] ![](http://example.invalid/a.png)\n---\nid: 1\n<script>`$= run()` #tag C:\\*"
AGENT_SHELL = {"CLAUDECODE": "1"}
STORABLE = st.characters(codec="utf-8")  # half a surrogate pair is replaced on its way in
MARKUP = st.lists(st.sampled_from([*"\\`[]<>*_#$%=-+|~&;:.!1a \n", "[[", "```", "\n\n"]) | STORABLE)


def pages(vault):
    return {file.relative_to(vault).as_posix(): decode(file.read_bytes()) for file in vault.rglob("*.md")}


def page_of(vault, memory_id):
    return next((vault / path for path, text in pages(vault).items() if f"id: {memory_id}" in text), None)


def rewrite(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(new.join(text.rsplit(old, 1)), "utf-8")


@given(MARKUP.map("".join))
@example(HOSTILE)
def test_any_text_stays_text_and_reads_back(text):
    body = escaped(text)
    page = Page.parse(Path("x.md"), render({"anchor": text}, body))
    blocks = MarkdownIt().disable("code").parse(body)

    assert unescaped(body) == page.text == printable(text).strip()
    assert page.is_intact
    assert page.fields["anchor"] == text
    assert "[[" not in page.front + page.body
    assert {each.type for each in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    inline = {child.type for each in blocks for child in each.children or ()}
    assert inline <= {"text", "code_inline", "softbreak", "hardbreak"}
    assert re.fullmatch(r"[^./\\:*?\"<>|#^\[\]\n]{1,80}", name_for(text, "0" * 26))


def test_a_vault_holds_every_kind_and_the_code_and_reads_into_another_store(machine, project, agent):
    project.write(
        ".ci/[odd]#.py", "from ledgerly.money import to_cents\n\n# TODO: [[drop]] it\nto_cents(1)\n"
    )
    lesson = project.remember(MONEY, CENTS)
    key = {"subject": "db", "attribute": "port", "value": 1, "chain_name": "tests"}
    items = [{"type": kind, "content": f"A {kind}", "title": f"A {kind}", **key} for kind in get_args(Kind)]
    agent.call("record_batch", items=[*items, {"type": "fact_tree", "main": HOSTILE, "subfacts": ["A part"]}])
    status = project.git("status", "--porcelain")

    vault = Path(project.ask("export", "--format", "markdown")["path"])

    written = pages(vault)
    assert vault == project.root / ".agent-memory"
    assert project.git("status", "--porcelain") == status
    assert {path.split("/")[0] for path in written} == {
        *("Index.md", "Lessons", "Decisions", "Facts", "Goals", "Sessions", "Code")
    }
    targets = {target for text in written.values() for target in re.findall(r"\[\[([^\]|]*)", text)}
    assert {f"{target}.md" for target in targets} == written.keys()  # all resolve, and none is an orphan
    fronts = [yaml.safe_load(text.split("\n---\n")[0]) for text in written.values()]
    assert {front["kind"] for front in fronts if "id" in front} == set(get_args(Kind))
    assert "[[Code/ledgerly/money.py]]" in page_of(vault, lesson).read_text()
    assert re.search(
        r"to_cents\*\* function.*\n +- called by \[\[Code/_ci", written["Code/ledgerly/money.py.md"]
    )
    assert any("TODO, line 3" in text for text in written.values())

    other = machine.project("other")
    assert "another repository" in other.refusal("export", "--format", "markdown", "--out", vault)
    other.ask("import", vault)
    traits = ("id", "kind", "content", "author", "anchor", "stale")
    there, here = ({tuple(map(m.get, traits)) for m in each.ask("list")} for each in (other, project))
    assert there == here
    (other.root / ".agent-memory").symlink_to(machine.folder)
    assert "leads out of the repository" in other.refusal("export", "--format", "markdown")


def test_a_persons_edits_are_never_overwritten_and_are_imported(project, tmp_path):
    vault = tmp_path / "vault"
    texts = [MONEY, "Pin me", "Changed on both sides", "Merged badly", "Untouched"]
    edited, pinned, both, conflicted, untouched = ids = [project.remember(text) for text in texts]

    def export():
        return project.ask("export", "--format", "markdown", "--out", vault)["kept"]

    export()
    files = {each: page_of(vault, each) for each in ids}
    rewrite(files[edited], MONEY, "Use Decimal for money")
    rewrite(files[pinned], "pinned: false", "pinned: true\ntags:\n  - mine")
    rewrite(files[both], "both sides", "the page")
    rewrite(files[conflicted], "Merged badly", "<<<<<<< HEAD\nOne\n=======\nTwo\n>>>>>>> theirs")
    (vault / "Decisions").mkdir()
    (vault / "Decisions" / "Mine.md").write_text("# Storage\r\n\r\nChose Postgres\r\n", "utf-16")
    project.ask("edit", both, "--text", "Changed in the store")
    project.ask("edit", untouched, "--text", "Reworded")
    theirs = {files[each]: files[each].read_bytes() for each in ids[:4]}

    assert len(export()) == 4
    assert {file: file.read_bytes() for file in theirs} == theirs
    assert page_of(vault, untouched).name.startswith("Reworded")

    assert "an agent cannot import an edit" in project.run("import", files[edited], env=AGENT_SHELL).stdout
    assert f"{files[conflicted]}: it has git's conflict markers" in project.refusal("import", vault)
    listed = {memory["content"]: memory for memory in project.ask("list")}
    assert listed.keys() == {
        *(
            "Use Decimal for money",
            "Pin me",
            "Changed in the store",
            "Merged badly",
            "Reworded",
            "Chose Postgres",
        )
    }
    assert (listed["Pin me"]["pinned"], listed["Chose Postgres"]["kind"]) == (True, "decision")

    project.ask("undo", edited)
    assert "Nothing new" in project.run("import", vault).stdout
    assert len(export()) == 3  # the reworded page is in the history now, but the tags are not
    assert page_of(vault, edited).read_text().endswith(f"{MONEY}\n")
    assert "mine" in files[pinned].read_text()
    assert list((vault / "Decisions").iterdir()) == [vault / "Decisions" / "Mine.md"]

    rewrite(files[pinned], "pinned: true", "pinned: [true")
    assert re.search(r"Pin me .*md:\d+: broken front matter", project.refusal("import", vault))


def test_the_setting_keeps_a_vault_current(project, tmp_path):
    vault = tmp_path / "notes" / "ledgerly"
    project.ask("config", "set", "vault.folder", str(tmp_path / "notes" / "{repository}"))
    forgotten, deleted = project.remember(MONEY, CENTS), project.remember("The word is marmalade")

    def everything():
        try:
            return str(pages(vault))
        except FileNotFoundError:  # removed while it was read
            return everything()

    eventually(lambda: all(each in everything() for each in (deleted, "[[Code/ledgerly/money.py]]")))
    project.ask("forget", forgotten)
    project.ask("delete", deleted, "--yes")
    eventually(lambda: not re.search(f"marmalade|{MONEY}", everything()))
    assert (vault / "Index.md").exists()
