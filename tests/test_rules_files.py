import pytest

from pmb_lsp.domain.memory import Memory
from pmb_lsp.exchange.lists import read_list
from pmb_lsp.exchange.rules_files.front_matter import activation_of
from pmb_lsp.exchange.rules_files.loading import LoadedRules, is_loaded_by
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
| `make` | Always build |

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
        "Guide: Never use float for money. It loses cents.",
        "Guide: Setup: Run the tests with: `make test`",
        "Guide: Code style: Imports: absolute, sorted by ruff",
        "Guide: Code style: Keep `**/*.py` under 200 lines",
        "Guide: Code style: Errors: Raise `LedgerError` for bad input",
        "Guide: Code style: Don't: Commit generated files",
        "Guide: Tests: When writing a test: one behaviour for each",
        "Guide: Tests: Prefer fakes to mocks",
        "Guide: Tests: Avoid sleeping",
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
    ("files", "agent", "path", "loaded"),
    [
        ({}, "claude-code", "AGENTS.md", True),
        ({"CLAUDE.md": ""}, "claude-code", "AGENTS.md", False),
        ({"CLAUDE.md": "@docs/a.md", "docs/a.md": "@../AGENTS.md @a.md"}, "claude-code", "AGENTS.md", True),
        ({"CLAUDE.md": ""}, "opencode", "CLAUDE.md", False),
        ({"AGENTS.override.md": ""}, "codex", "AGENTS.md", False),
        ({}, "gemini-cli", "AGENTS.md", False),
        ({".cursorrules": ""}, "zed", "AGENTS.md", False),
        ({".cursorrules": ""}, "zed", ".cursorrules", True),
        ({".cursor/rules/a.mdc": ""}, "cursor", ".cursor/rules/a.mdc", True),
        ({".cursor/rules/a.mdc": ""}, "codex", ".cursor/rules/a.mdc", False),
        ({"web/AGENTS.md": ""}, "codex", "web/AGENTS.md", True),
        ({}, "something-new", "AGENTS.md", True),
        ({}, "claude-code", "CLAUDE.md", False),
    ],
)
def test_which_agent_loads_which_file(tmp_path, files, agent, path, loaded):
    for name, text in {"AGENTS.md": "", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert is_loaded_by(agent, path, tmp_path) is loaded


def test_an_agent_already_has_a_rule_that_its_own_file_repeats_or_links_to(tmp_path):
    (tmp_path / "AGENTS.md").write_text("- Never use eval\n- Never use exec\n")
    (tmp_path / "CLAUDE.md").write_text("Never use eval")
    (tmp_path / "GEMINI.md").symlink_to("AGENTS.md")

    def has(agent, content, **fields):
        stored = {"id": "1", "author": "person", "revised_by": "person", "revised_at": 0, "occurred_at": 0}
        lesson = Memory(
            kind="lesson", content=content, details={"rules_file": "AGENTS.md"}, **stored, **fields
        )
        return LoadedRules(agent, tmp_path).has(lesson)

    assert has("claude-code", "Never use eval")
    assert not has("claude-code", "Never use exec")
    assert has("gemini-cli", "Never use exec")
    assert not has("codex", "Never use exec, as a person reworded it", wording=2)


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
    assert rules.texts == ("Tabu: Use float for money.", "Tabu: Do not log addresses.")


def test_a_list_between_two_horizontal_rules_is_no_front_matter():
    items = read_list("---\n- Pay on Fridays\n- Bill on Mondays\n---\n- Audit in May\n")
    assert [item.text for item in items] == ["Pay on Fridays", "Bill on Mondays", "Audit in May"]
