"""A rule is neither turned around nor widened: by its reader, by its suggested rule, or when it is told."""

import pytest

from pmb_lsp.domain.memory import Draft
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.rules.suggestions import suggestion_for
from pmb_lsp.triggers.inference import TEST_FILES, inferred_triggers

REASON = f"It is {'very ' * 45}slow."


def texts(*blocks):
    return list(read_rules("\n\n".join(blocks)).texts)


def test_a_limit_ends_at_the_next_title_in_bold():
    *_, last = texts(
        "**1. Tool** → lower case",
        "Applies to: `cli/`",
        "- Start in lower case",
        "**2. Server** → upper case",
        "- Start in upper case",
    )
    assert last == "2. Server → upper case: Start in upper case"


@pytest.mark.parametrize(
    ("blocks", "last"),
    [
        (("**Backend**", "**Do:**", "- Use tabs", "**Don't:**", "- Use eval"), "Backend: Don't: Use eval"),
        (("**Backend**", "**Do:**", "- Use tabs", "**Docs**", "- Use prose"), "Docs: Use prose"),
        (("**Backend**", "**Do:**", "- Use tabs", "---", "Use prose."), "Use prose."),
        (("**Python:**", "It is old.", "Style:", "- Use tabs"), "Python: Style: Use tabs"),
        (("**When releasing**", "- Use a tag", "Never rebase."), "When releasing: Never rebase."),
        (("**Forbidden**", "- Use eval", "Use `json`."), "Use `json`."),
        (("**Never:**", "- Use eval", "**Also:**", "- Use exec"), 'Also (after "Never"): Use exec'),
        (("For the tests:", "- Use fakes", "Logging:", "- Use slog"), "Logging: Use slog"),
        (("End a review with:", "> Risk: low", "Check the docs."), "Check the docs."),
        (
            ("These rules apply to:", "- `a/`\n- `b/`", "Never print."),
            "These rules apply to: `a/`; `b/`: Never print.",
        ),
        (
            ("The API is old. These rules apply only there.", "Never print."),
            "The API is old. These rules apply only there: Never print.",
        ),
        (
            (f"On a fork, take care. {REASON} Check:", "- Never tag"),
            "On a fork, take care. Check: Never tag",
        ),
    ],
)
def test_what_stands_above_a_rule_lasts_as_far_as_it_does_in_the_file(blocks, last):
    assert texts(*blocks)[-1] == last


@pytest.mark.parametrize(
    ("text", "exception"),
    [
        ("- Avoid `sleep`. Instead:\n  - Use events\n  - Use queues\n  - Exception: timeouts", "timeouts"),
        ("- Never call `sleep`\n  - Use events\n  - Exception: timeouts", "timeouts"),
        ("- Never call `sleep`\n- Use tabs\n- Exception: `sleep` in demos", "demos"),
        ("- Never call `sleep`\n- Use tabs\n- `sleep` is fine in demos", "demos"),
        ("- Never call `sleep`\n- Use tabs\n- These rules do not apply to demos", "demos"),
        ("- Never call `sleep`\n- Use tabs\n\nThe rules above apply only to servers.", "servers"),
        ("Never call `sleep` unless:\n\n- You test a timeout\n- Keep a demo slow", "demo"),
        ("Never call `sleep`.\n\n> **Note:** this does not apply to demos.", "demos"),
        ("## Time\n\n- Never call `sleep`\n\n### Exceptions\n\n- Demos", "Demos"),
        ("- Never call `sleep`\n\n**Exceptions**\n\n- Demos", "Demos"),
        (f"Never call `sleep`. {'Keep the old service small. ' * 99}The exception is a demo.", "demo"),
    ],
)
def test_a_ban_keeps_its_exception_wherever_that_stands(text, exception):
    bans = [each for each in texts(text) if "Never call `sleep`" in each or "Avoid `sleep`" in each]
    assert bans
    assert all(exception in each for each in bans)


def test_a_section_about_raising_exceptions_limits_nothing():
    assert texts("## Time", "- Use UTC", "## Exceptions", "- Raise `ShopError`") == [
        "Time: Use UTC",
        "Exceptions: Raise `ShopError`",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "## Layout\n\nAcross modules, either:\n1. Create a workspace\n2. Rely on the links",
        "Do one of the following:\n- Create a workspace\n- Rely on the links",
        "Across modules:\n- Create a workspace, or\n- Rely on the links",
        "- Create a workspace\n- Or rely on the links",
        "Create a workspace.\n\nAlternatively, rely on the links.",
    ],
)
def test_alternatives_are_one_rule(text):
    [lesson] = texts(text)
    assert "workspace" in lesson
    assert "links" in lesson


def test_a_next_step_keeps_the_condition_of_the_step_before():
    assert texts("- If you copy a test, name its author\n- Also add a link") == [
        "If you copy a test, name its author. Also add a link"
    ]


def test_subheadings_that_give_their_own_bans_are_not_what_is_forbidden():
    advice = ("### 1. Use `Text` for long strings", "Set the type by hand.")
    ban = ("### 2. Do not use old names", "Look them up first.")
    assert (
        texts("## DO NOT DO THESE", *advice, *ban)[0]
        == "1. Use `Text` for long strings: Set the type by hand."
    )
    assert texts("## DO NOT DO THESE", *advice)[0].startswith("DO NOT DO THESE: 1. Use")


@pytest.mark.parametrize(
    "code",
    ["`f(**kwargs)`", "`a ** b ** c`", "`` `**a**` ``", "`cd ..; make`", "`~~a~~`", "`x[0](y)`", "`a. B`"],
)
@pytest.mark.parametrize(
    "form",
    [
        "- **Always use {}** here",
        "- **Always use\n  {}**",
        "## With **{}**\n\n- Use tabs",
        "Never write these:\n- {}\n- `b`",
        "| Don't | Do |\n|-|-|\n| {} | `b` |",
    ],
)
def test_code_is_never_altered(form, code):
    [lesson] = texts(form.format(code))
    assert code in lesson
    assert "**" not in lesson.replace(code, "")


@pytest.mark.parametrize(
    ("text", "folders"),
    [
        ("In `web/`:\n\n- Use tabs", ("web/",)),
        ("## Packages (`packages/*`)\n\n- Use tabs", ("packages/**",)),
        ("More rules are in `rules/`:\n\n- Use tabs", ()),
        ("## Handlers live in `api/`\n\n- Use tabs", ()),
        ("## Architecture\n\n### Core (`fs/`)\n\n- Every backend must implement `Fs`", ()),
        ("## Client (`web/`)\n\n- Regenerate it after changing `api/schema.json`", ()),
    ],
)
def test_a_rule_is_narrowed_only_where_that_is_plain(text, folders):
    assert [item.folders for item in read_rules(text).items] == [folders]


def test_a_form_after_a_label_is_a_rule_among_conventions():
    items = "- Classes: `PascalCase`\n- Example: `shop/cart.py`"
    assert texts("## Naming conventions", items) == ["Naming conventions: Classes: `PascalCase`"]
    assert texts("## Overview", items) == []


def imported(heading, words):
    return Draft(kind="lesson", content=f"{heading}: {words}", occurred_at=0, details={"heading": heading})


@pytest.mark.parametrize(
    "heading",
    [
        "Shop: Development: Errors and exceptions",
        "Shop: Optional dependencies",
        "Shop: Testing",
        "Shop: Before you finish",
        "Shop: When making changes",
        "Shop: Avoid global state",
        f"Shop: No `go.work` file is kept. {REASON * 5}",
    ],
)
def test_ordinary_headings_leave_a_suggestion_and_its_triggers(heading):
    lint = imported(heading, "Run `make lint` before each commit")
    assert suggestion_for(lint).rule == {"run": "make lint", "before": "git commit"}
    assert "make lint" in inferred_triggers(lint).commands
    assert suggestion_for(imported(heading, "Use pnpm, never npm")).rule == {
        "never_run": "npm",
        "instead": "pnpm",
    }


@pytest.mark.parametrize(
    ("heading", "words", "rule", "files"),
    [
        ("Shop: Before committing", "Run `make lint`", {"run": "make lint", "before": "git commit"}, None),
        ("Shop: Not allowed", "Run `git rebase`", {"never_run": "git rebase"}, None),
        ("Shop: Not allowed", "Use pnpm", {"never_run": "pnpm"}, None),
        ("Shop", "Never edit `docs/`. Edit `src/docs/`.", {"never_edit": "docs/**"}, None),
        ("Files you must not edit", "`go.sum`", {"never_edit": "go.sum"}, None),
        ("Shop: Testing", "Never call `time.sleep()`", None, TEST_FILES),
        ("Shop: Style", "In tests: never call `time.sleep()`", None, TEST_FILES),
        (
            "Shop",
            "Before each commit, run `make lint # style`",
            {"run": "make lint", "before": "git commit"},
            None,
        ),
    ],
)
def test_a_heading_completes_or_limits_a_suggestion(heading, words, rule, files):
    found = suggestion_for(imported(heading, words))
    assert found.files == files
    assert rule is None or found.rule == rule


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("Shop: On Windows", "Never run `make`"),
        ("Shop: Only on release branches", "Never edit `go.mod`"),
        ("Shop", "On Windows, never run `make`"),
        ("Shop: Never run `npm`", "Keep the lock file small"),
        ("Shop: Anti-patterns", "Use `eval()` instead of `json.loads()`"),
        ("Shop", "Don't do this: `if ready:` `start()`"),
        ("Shop", "After a change, update what [the guide](GUIDE.md) lists"),
        ("Shop", "Before each push, run `git diff origin/BRANCH --stat`"),
        ("Shop", "Use `input.x()`, not `input.x`"),
        ("Shop", "Never write outside `Storage.BasePath`"),
        ("Shop", "All commits must be signed off: `git commit -s`"),
        ("Shop", f"Read the template. {REASON} Do not commit or push merely because it is done."),
    ],
)
def test_no_suggestion_says_more_than_its_line(heading, words):
    assert suggestion_for(imported(heading, words)) is None


def test_an_agent_is_told_a_long_rule_with_its_exception(project, agent):
    rule = f"Never round an invoice. {'Größere Beträge fallen später auf. ' * 55}The exception is a refund."
    project.write("billing/invoice.py", "total = 1\n")
    project.write(".windsurfrules", f"{rule}\n")
    project.ask("import")

    [lesson] = agent.call("prepare", message="Round the invoice")["lessons"]

    assert (lesson["content"], "truncated" in lesson) == (rule, False)
    assert rule in project.hooked().start()
