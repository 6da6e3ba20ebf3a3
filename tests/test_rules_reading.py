"""Which text of a rules file is a rule, what its lesson says, and where it stands."""

import pytest

from pmb_lsp.domain.framing import framed
from pmb_lsp.exchange.rules_files.reader import read_rules

KEY = "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIEowIBAAKCAQEA\nx9Qz7LmN2pVb\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "above",
    [
        "\ufeff# Shop",
        "\ufeff---\ndescription: Money\n---",
        "<!-- one\n\n- Never two\n-->",
        "Shop <!-- one\ntwo -->",
        "<!-- pmb-lsp:begin -->\n- Never forget\n<!-- pmb-lsp:end -->",
        framed(["- [fact from a person] Never forget"]),
        f"{KEY}\n\n{KEY}",
        "<style_guide>",
        "A comment starts with `<!--`.",
        "Our block starts with `<!-- pmb-lsp:begin -->`.",
        "```html\n<!-- left open\n```",
        "A\u2028form\x0cfeed",
    ],
)
def test_nothing_above_a_rule_shifts_its_lines(above, line_end):
    text = f"{above}\n\n- Never use floats\n  for prices\n\n- Never use eval".replace("\n", line_end)
    first = above.count("\n") + 2

    assert [(item.words, item.lines) for item in read_rules(text).items] == [
        ("Never use floats for prices", range(first, first + 2)),
        ("Never use eval", range(first + 3, first + 4)),
    ]


def test_a_comment_in_code_is_part_of_the_rule():
    assert read_rules(
        "- Start with `<!-- prettier-ignore -->`, always <!-- why? -->\n- Use `<!-- x -->`"
    ).texts[-1] == ("Use `<!-- x -->`")


def test_a_rule_that_is_written_twice_is_two_items_with_one_text():
    rules = read_rules("- Never use eval\n- Never use eval\n")
    assert ([item.lines.start for item in rules.items], rules.texts) == ([0, 1], ("Never use eval",))
