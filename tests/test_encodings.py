"""Bytes become text rightly, or are refused with the line and the cure."""

import json

import pytest

from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.formats import recognise
from pmb_lsp.exchange.json_files import feed
from pmb_lsp.exchange.vault.reader import read_pages
from pmb_lsp.workspace.files import read_source
from tests.test_hooks import hook, prompt

LEGACY = [
    ("cp1251", "Не храните деньги во float"),
    ("shift_jis", "金額に浮動小数点を使わない"),
    ("gbk", "不要用浮点数存金额"),
    ("cp1250", "Ask Paweł before a release"),
    ("cp1252", "Café orders are in cents"),
]


def imported(file):
    [(format_, part)] = recognise(file)
    return [item.text for item in format_.read(part).items]


@pytest.mark.parametrize(("encoding", "item"), LEGACY)
def test_a_list_in_a_legacy_encoding_is_refused_with_the_line_and_the_cure(tmp_path, encoding, item):
    (file := tmp_path / "notes.txt").write_text(f"- Use pnpm\n- {item}\n", encoding, newline="\r\n")

    with pytest.raises(InvalidInputError, match=r"notes\.txt: line 2 is not UTF-8; save the file as UTF-8"):
        imported(file)
    with pytest.raises(InvalidInputError, match="line 2 is not UTF-8"):
        shared_files.read(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("marks", [0, 1, 2])
def test_a_list_in_unicode_is_read_with_any_number_of_marks(tmp_path, encoding, marks):
    items = [item for _, item in LEGACY]
    (file := tmp_path / "notes.txt").write_text(
        "\ufeff" * marks + "".join(f"- {i}\n" for i in items), encoding
    )

    assert imported(file) == items


def test_reviews_in_a_legacy_encoding_are_refused_with_the_cause(project, tmp_path):
    review = {"id": 1, "pull_request_url": "", "user": {"login": "reviewer"}, "body": LEGACY[0][1]}
    (file := tmp_path / "reviews.json").write_text(json.dumps([review], ensure_ascii=False), "cp1251")

    assert "line 1 is not UTF-8" in project.refusal("import", str(file))


@pytest.mark.parametrize(("encoding", "torn"), [("utf-8", b'{"n": "\xe9"}\n'), ("utf-16", b"{")])
def test_a_line_of_a_transcript_that_is_not_text_costs_only_itself(tmp_path, encoding, torn):
    (file := tmp_path / "talk.jsonl").write_bytes('{"n": "é\ufffd"}\n'.encode(encoding) + torn)
    records = []

    assert recognise(file) == []
    assert (feed(file, records.append), records) == (1, [{"n": "é\ufffd"}])


def test_a_vaults_page_in_a_legacy_encoding_is_named_and_the_others_are_read(tmp_path):
    (tmp_path / "a.md").write_text(LEGACY[0][1], "cp1251")
    (tmp_path / "b.md").write_text(LEGACY[0][1], "utf-8")

    read = read_pages([(tmp_path / name, "lesson") for name in ("a.md", "b.md")])

    assert [record["content"] for record in read.sections["memories"]] == [LEGACY[0][1]]
    assert "a.md: line 1 is not UTF-8" in read.problems[0]


def test_a_stray_byte_in_code_spoils_no_other_letter(tmp_path):
    (file := tmp_path / "a.py").write_bytes(b"# caf\xe9\n" + "def größe(): ...\n".encode())

    assert read_source(file) == "# caf\ufffd\ndef größe(): ...\n"


def test_an_agents_file_that_could_not_be_written_back_as_it_was_is_refused(tmp_path):
    (file := tmp_path / "settings.json").write_text("\ufeff{}", "utf-16-be")

    with pytest.raises(InvalidInputError, match="save it as UTF-8"):
        TextFile.read(file)


def test_a_hook_reads_a_payload_with_two_marks(project):
    project.remember("Round refunds half up")
    payload = json.dumps(prompt("how do we round refunds"))

    assert b"Round refunds half up" in hook(project, f"\ufeff\ufeff{payload}".encode()).stdout
