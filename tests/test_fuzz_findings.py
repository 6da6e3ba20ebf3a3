"""Texts that crashed or stalled a parser. One that stalls again passes the test's deadline."""

import pytest

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import text_identity
from pmb_lsp.rules.lines import violations
from tests.support.parsers import PARSERS

MEGABYTE = 1_000_000


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_number_with_too_many_digits_is_refused():
    for parser, start in (("TOML", "a = "), ("exports", '{"n_events": ')):
        with pytest.raises(InvalidInputError, match=r"digits|too long"):
            PARSERS[parser].read(start + "1" * 5_000)


def test_json_that_cannot_be_read_is_explained():
    assert "nested too deeply" in PARSERS["transcripts"].read('{"a":' * 5_000)


def test_a_megabyte_of_blanks_in_a_comment_is_read():
    python, c = PARSERS["comments"].read(f"TODO: a{' ' * MEGABYTE}b{chr(10) * MEGABYTE}*/ int f();")

    assert [each.text.strip() for each in (*python.tagged, *c.tagged)] == ["a", "a"]


def test_a_megabyte_of_blanks_above_a_list_is_read():
    [batch] = PARSERS["lists and pages"].read(" " * MEGABYTE + "\n\nKeep cents whole.")

    assert [each.text for each in batch.items] == ["Keep cents whole."]


def test_code_too_deep_for_ast_grep_is_passed_over_and_ordinary_depth_is_not():
    def found(depth):
        side = "(" * depth + "a" + ")" * depth
        return len(violations({"pattern": "$A == $A", "language": None}, Source("a.py", f"{side} == {side}")))

    assert (found(500), found(100_000)) == (1, 0)


def test_accents_saved_apart_are_the_same_text():
    assert text_identity("Caf\u00e9") == text_identity("cafe\u0301") != text_identity("cafe")
