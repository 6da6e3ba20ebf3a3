import pytest

from pmb_lsp.exchange.lists import read_list
from pmb_lsp.exchange.rules_files.front_matter import activation_of
from pmb_lsp.exchange.rules_files.reader import read_rules

GUIDE = """\
# Guide

This file gives guidance to agents, who should read it first. Ledgerly is a small bookkeeping service.

Amounts cross many systems. Never use float for
money. It loses cents.

## Layout

- `ledgerly/` - the package
- Tests are in `tests/`

## Setup

1. Clone the repository
2. Run `make install`

Run the tests with:

```sh
make test
```

```python
# Never import this example
x = 1
```

| Command | Use it to |
|---|---|
| `make` | Build the package |

## Code style

- **Imports**: absolute, sorted by ruff
- Keep `**/*.py` under
  200 lines
- Errors
  - Raise `LedgerError` for bad input

### Don't

- Commit generated files

## Tests

When writing a test:

- one behaviour for each

<!-- Always hidden -->
<!-- pmb-lsp:begin -->
- Always call `prepare` first
<!-- pmb-lsp:end -->

Prefer fakes to mocks
Avoid sleeping
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_rules_are_taken_and_each_keeps_its_sense(line_end):
    assert read_rules(GUIDE.replace("\n", line_end)).texts == (
        "Amounts cross many systems. Never use float for money. It loses cents.",
        "Setup: Run the tests with: `make test`",
        "Code style: Imports: absolute, sorted by ruff",
        "Code style: Keep `**/*.py` under 200 lines",
        "Code style: Errors: Raise `LedgerError` for bad input",
        "Code style: Don't: Commit generated files",
        "Tests: When writing a test: one behaviour for each",
        "Tests: Prefer fakes to mocks",
        "Tests: Avoid sleeping",
    )


@pytest.mark.parametrize(
    ("front", "globs"),
    [
        ("globs: *.ts,src/**/*.{js,jsx}\nalwaysApply: false", ("*.ts", "src/**/*.{js,jsx}")),
        ('globs: ["*.ts", "app/[id]/*"]', ("*.ts", "app/[id]/*")),
        ("paths:\n  - 'a/*.py'\n  - b/**", ("a/*.py", "b/**")),
        ("globs: *.ts\nalwaysApply: true", ()),
        ("globs:\ndescription: Always read this", ()),
    ],
)
def test_front_matter_limits_rules_to_files(front, globs):
    text = f"---\n{front}\n---\n- Never use any\n"
    assert (read_rules(text).texts, activation_of("a.mdc", text).globs) == (("Never use any",), globs)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("## Never\n\n### In handlers\n\n- Use eval", "Never: In handlers: Use eval"),
        ("## Anti-patterns\n\nSeen often:\n\n- Use globals", "Anti-patterns: Seen often: Use globals"),
        ("## Never\n\n### In handlers\n\n## Money\n\n- Use cents", "Money: Use cents"),
        ("# Banned\n\n## Money\n\n- Use floats", "Banned: Money: Use floats"),
        ("# AGENTS.md\n\n## Off the table\n\n- Use floats", "Off the table: Use floats"),
        ("# Rules\n\n- Use cents", "Use cents"),
        ("## Yasak\n\n- Use floats", "Yasak: Use floats"),
        ("## 🚫\n\n- Use floats", "🚫: Use floats"),
        ("Kielletty\n---\n\n- Use floats", "Kielletty: Use floats"),
        ("**Zakázáno**\n\n- Use floats", "Zakázáno: Use floats"),
        ("하지 말 것：\n\n- Use floats", "하지 말 것: Use floats"),
        ("These got us fired.\n\n- Use floats", "These got us fired: Use floats"),
        ("- Verboten:\n  - Use floats", "Verboten: Use floats"),
        ("- Verboten:\n- Use floats", "Verboten: Use floats"),
        ("<off_limits>\n- Use floats\n</off_limits>", "off_limits: Use floats"),
        ("## Money\n\n- ~~Use floats~~\n- Use ~~dollars~~ cents", "Money: Use cents"),
        ("## ~~Money~~\n\n- Use floats\n\n## Time\n\n- Use UTC", "Time: Use UTC"),
    ],
)
def test_an_item_keeps_all_that_stands_above_it_in_any_language(text, meant):
    assert read_rules(text).texts == (meant,)
    assert [(item.kind, item.text) for item in read_list(text)] == [("lesson", meant)]


def test_a_list_that_goes_on_keeps_the_lead_in_of_the_one_before():
    rules = read_rules("You may not:\n\n- Use floats\n\nNor these:\n\n- Use globals")
    assert rules.texts == ("You may not: Use floats", 'Nor these (after "You may not"): Use globals')


def test_prose_keeps_its_heading_too():
    rules = read_rules("## Tabu\n\nUse float for money. Do not log addresses.")
    assert rules.texts == ("Tabu: Use float for money. Do not log addresses.",)


def test_a_list_between_two_horizontal_rules_is_no_front_matter():
    items = read_list("---\n- Pay on Fridays\n- Bill on Mondays\n---\n- Audit in May\n")
    assert [item.text for item in items] == ["Pay on Fridays", "Bill on Mondays", "Audit in May"]
