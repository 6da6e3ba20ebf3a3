"""Weak signs of a lasting correction add up, and a rejected tool call's note is read as a prompt."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pmb_lsp.domain.corrections import remarks_in
from tests.support.transcripts import place_sample

REJECTED = "The user rejected permission to use this specific tool call with the following feedback: "
RULE = "Never use float for money; use Decimal."


@pytest.mark.parametrize(
    ("one_sign", "several"),
    [
        ("timestamps are in the second column", "timestamps are stored as UTC, not as local time"),
        ("it belongs in the vault", "that's a secret, it belongs in the vault"),
        ("it should pass", "the tests should not depend on each other"),
    ],
)
def test_weak_signs_count_only_together(one_sign, several):
    assert (remarks_in(one_sign), remarks_in(several)) == ([], [several])


@pytest.mark.parametrize("passing", ["I guess {}", "it looks like {}", "check that {}"])
def test_a_guess_a_report_and_a_task_count_against(passing):
    statement = "each worker uses the helpers"

    assert (remarks_in(statement), remarks_in(passing.format(statement))) == ([statement], [])


def test_the_opening_of_a_sentence_counts_but_is_left_out():
    assert remarks_in("the port is 8081") == []
    assert remarks_in("Remember: the port is 8081") == ["the port is 8081"]


@pytest.mark.parametrize(
    ("field", "text", "kept"),
    [("error", REJECTED + RULE, [RULE]), ("error", RULE, []), ("output", REJECTED + RULE, [])],
)
def test_import_keeps_the_note_of_a_rejection_in_opencode_but_no_words_of_a_tool(project, field, text, kept):
    path = place_sample("opencode", Path(project.machine.env["HOME"]), project.root)
    with closing(sqlite3.connect(path)) as database, database:
        change = "UPDATE part SET data = json_set(data, ?, ?) WHERE json_extract(data, '$.callID') = 'call_6'"
        assert database.execute(change, (f"$.state.{field}", text)).rowcount == 1

    assert [each["content"] for each in project.ask("import")["lessons"]] == kept
