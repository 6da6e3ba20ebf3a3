"""Which text of a rules file is a rule, what its lesson says, and where it stands."""

import json

import pytest

from bench import rules_files as benchmark
from pmb_lsp.domain.framing import framed
from pmb_lsp.exchange.rules_files.reader import read_rules

_BODY = "x9Qz7LmN2pVb4TfH" * 4
KEY = "-----BEGIN RSA PRIVATE " + f"KEY-----\n{_BODY}\n{_BODY}\n-----END RSA PRIVATE KEY-----"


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


NEGATION = """\
# Shop

## Style

- ✅ Use integer cents for prices
- ❌ Use floats for prices

## ❌ Wrong

- Store the session token in localStorage

## Common pitfalls

- Call `save()` inside the import loop

## Out of scope

- Add a second payment provider

## Things you must never do

- Commit straight to the release branch

## Off limits

- Edit the files under `generated/`

## Database

You may not:

- Run migrations against the shared staging database

**Don't:**

- Mock the clock in billing tests

More of the same:

- Delete rows from the audit table

## Retired

- ~~Use yarn for installs~~

## The agent must NOT

- Delete a teammate's branch

## Not allowed

- Commit the signing key

## Requires approval

- Update the lock file

## Nicht erlaubt

- Remove the rate limit
"""

SCOPES = """\
# Shop

## Frontend (web/)

- Use tabs for indentation
- Never use default exports

## Backend (api/)

- Use four spaces for indentation

## Only on release branches

- Never add a dependency

## Tests

- Never call the real payment gateway
"""

DANGLING = """\
# Shop

The `vendor/` folder is copied from upstream. Never edit it by hand.

Several SDKs accept a custom transport. You must pass the retrying transport to these clients.

Never call `print` in library code. The exception is `cli.py`, which owns the terminal.

Do not use the global HTTP client in the server.
(`net.py` is exempt.) In the browser bundle you should use it.
"""

JUNK = """\
# Shop

Helping out should be simple, whether you are:

- Filing a bug
- Fixing a typo

## Tools

- **Vitest**: Test runner with a watch mode

## Troubleshooting

- **Cause**: Mock signature differs from the real one

## Anti-patterns

### A1: Timer without cleanup

- **Severity**: High
- **Detection**: `setInterval` with no `clearInterval`

## Imports

- IMPORTANT: All imports go at the top of the file
- Type hints required everywhere
- Repositories are the only layer that touches the database
- Regenerate the client after changing the schema
"""


def test_no_lesson_orders_what_its_file_forbids():
    assert [text.removeprefix("Shop: ") for text in read_rules(NEGATION).texts] == [
        "Style: ✅ Use integer cents for prices",
        "Style: ❌ Use floats for prices",
        "❌ Wrong: Store the session token in localStorage",
        "Common pitfalls: Call `save()` inside the import loop",
        "Out of scope: Add a second payment provider",
        "Things you must never do: Commit straight to the release branch",
        "Off limits: Edit the files under `generated/`",
        "Database: You may not: Run migrations against the shared staging database",
        "Database: Don't: Mock the clock in billing tests",
        'Database: More of the same (after "Don\'t"): Delete rows from the audit table',
        "The agent must NOT: Delete a teammate's branch",
        "Not allowed: Commit the signing key",
        "Requires approval: Update the lock file",
        "Nicht erlaubt: Remove the rate limit",
    ]


def test_a_rule_keeps_its_heading_and_the_folder_that_it_names():
    assert [(item.text, item.folders) for item in read_rules(SCOPES).items] == [
        ("Shop: Frontend (web/): Use tabs for indentation", ("web/",)),
        ("Shop: Frontend (web/): Never use default exports", ("web/",)),
        ("Shop: Backend (api/): Use four spaces for indentation", ("api/",)),
        ("Shop: Only on release branches: Never add a dependency", ()),
        ("Shop: Tests: Never call the real payment gateway", ()),
    ]


def test_a_paragraph_stays_whole_with_its_subject_and_its_exception():
    _, *paragraphs = DANGLING.split("\n\n")
    assert read_rules(DANGLING).texts == tuple(f"Shop: {' '.join(each.split())}" for each in paragraphs)


def test_descriptions_are_left_and_plain_statements_among_rules_are_taken():
    assert read_rules(JUNK).texts == tuple(f"Shop: Imports: {line[2:]}" for line in JUNK.splitlines()[-4:])


@pytest.mark.parametrize(
    ("text", "lessons"),
    [
        (
            "| Rule | Instead |\n|---|---|\n| Do not log card numbers. | Log the last four digits. |\n"
            "| ~~Never round.~~ | Truncate. |\n| Never retry a refund. | Queue it for a person. |",
            [
                "Rule: Do not log card numbers. Instead: Log the last four digits.",
                "Rule: Never retry a refund. Instead: Queue it for a person.",
            ],
        ),
        ("| Don't | Do |\n|-|-|\n| `var` | `const` |", ["Don't: `var`; Do: `const`"]),
        ("Never do these:\n\n| Act |\n|-|\n| Use eval |", ["Never do these: Act: Use eval"]),
        ("Never run:\n\n```sh\ngit push \\\n  -f\ngit clean\n```", ["Never run: `git push -f`; `git clean`"]),
        ("## Before committing\n\n```sh\nmake lint\n```", ["Before committing: `make lint`"]),
        ("- Sign every commit.\n  ```sh\n  git commit -s\n  ```", ["Sign every commit. `git commit -s`"]),
        ("End a review with:\n\n> Risk: low", ["End a review with: Risk: low"]),
        (
            "Write tests like so:\n\n```py\n" + "x = 1\n" * 99 + "```",
            ["Write tests like so: (see the code in the rules file)"],
        ),
        ("**Bad**\n\n```py\neval(x)\n```\n\nUse `json` for input.", ["Use `json` for input."]),
        ("Never edit these files:\n- `a.py`\n- `b.py`", ["Never edit these files: `a.py`; `b.py`"]),
        ("- `gen/` is built.\n- Never edit it by hand.", ["`gen/` is built. Never edit it by hand."]),
        ("- Use tabs\n- Exceptions: never catch all", ["Use tabs", "Exceptions: never catch all"]),
        ("- Never print\n\nExceptions:\n\n- `a.py`\n- `b.py`", ["Never print. Exceptions: `a.py`; `b.py`"]),
        ("On a fork, the following applies.\n\nNever tag.", ["On a fork, the following applies: Never tag."]),
        ("# [Shop](https://example.com)\n\n- Use tabs", ["Shop: Use tabs"]),
        ("- Use tabs\n- Exception: YAML", ["Use tabs. Exception: YAML"]),
        ("- Never call `eval`\n  - unless sandboxed", ["Never call `eval`: unless sandboxed"]),
        ("Never print.\n\nThe exception is `cli.py`.", ["Never print. The exception is `cli.py`."]),
        (
            "- Never drop a flag\n- Never drop a key\n\nAn exception is a leak.",
            ["Never drop a flag. An exception is a leak.", "Never drop a key. An exception is a leak."],
        ),
        (
            "## Old\n\nThese rules apply to v1.\n\n### Style\n\n- Use tabs\n\n## New\n\n- Use spaces",
            ["Old: Style: These rules apply to v1: Use tabs", "New: Use spaces"],
        ),
        ("In tests the clock is frozen.\nUse `tick`.", ["In tests the clock is frozen. Use `tick`."]),
        (
            "Key Ideas\nWrite short code\nAvoid classes",
            ["Key Ideas: Write short code", "Key Ideas: Avoid classes"],
        ),
        ("## Never commit keys\n\nHistory lasts.", ["Never commit keys: History lasts."]),
        ("See docs/money.md for prices.\n\n- Never push", ["Never push"]),
        ("# Repository Guidelines\n\n## Style\n\n- Use tabs", ["Style: Use tabs"]),
        ("# Test Guidelines\n\n- Use fakes", ["Test Guidelines: Use fakes"]),
    ],
)
def test_a_rule_keeps_what_its_meaning_rests_on(text, lessons):
    assert list(read_rules(text).texts) == lessons


@pytest.mark.parametrize(
    "text",
    [
        "Frobnicate the widgets before a release.",
        "When a flag changes, bump the minor version.",
        "## Errors\n\nErrors are wrapped with %w.",
        "- No semicolons",
        "## Before committing\n\n- Lint: `make lint`",
        "## 规范\n\n### 命名\n\n- 变量名用驼峰",
        "## Konventionen\n\n- Tabs statt Leerzeichen",
        "提交前必须运行测试。",
        "Nunca uses `eval`.",
    ],
)
def test_a_rule_is_known_by_its_grammar_or_its_place(text):
    assert len(read_rules(text).items) == 1


@pytest.mark.parametrize(
    "text",
    [
        "- `make lint` - run the linters\n- Run one test: `pytest -k NAME`",
        "## Commands\n\n```sh\nmake test  # run the tests\n```",
        "| Folder | Purpose |\n|-|-|\n| `web/` | The shop |",
        "The script will:\n\n- Install the database\n- Start the server",
        "## Conventions\n\n**Benefits:**\n\n- No global state\n- Keep your own tools",
        "## Architecture\n\n1. Load the file\n2. Build the plan",
        "- [Guide](https://example.com/guide): read the rest",
        "Test files are large. The parser never fails.",
        "Update this GEMINI.md when the layout changes.",
    ],
)
def test_catalogues_and_descriptions_are_no_rules(text):
    assert read_rules(text).texts == ()


@pytest.mark.parametrize(
    ("heading", "folders"),
    [
        ("`web/`", ("web/",)),
        ("Rules for `src/**/*.ts`", ("src/**/*.ts",)),
        ("Apps (web/, ./mobile/)", ("web/", "mobile/")),
        ("Frontend (`apps/web`)", ("apps/web",)),
        ("Backend: api/\n### Models (api/models/)", ("api/models/",)),
        ("Backend: api/\n### Models (models/)", ("api/",)),
        ("CI/CD", ()),
        ("Outside web/", ()),
        ("Not in `web/`", ()),
        ("Frontend (see web/)", ()),
        ("Moving from old/ to new/", ()),
        ("Tests for `api/`", ()),
        ("Branches (`release/*`)", ()),
        ("Routes (`/api/`)", ()),
    ],
)
def test_only_a_heading_that_plainly_limits_its_section_gives_folders(heading, folders):
    assert [item.folders for item in read_rules(f"## {heading}\n\n- Use tabs").items] == [folders]


def test_a_rule_that_is_needed_outside_its_folder_is_not_limited_to_it():
    items = read_rules("## Docs (docs/)\n\n- Use short words\n- Add a page when a flag changes").items
    assert [item.folders for item in items] == [("docs/",), ()]


def test_a_long_reason_does_not_part_a_list_from_the_sentence_that_forbids_it():
    text = f"Never do the following. It is {'very ' * 40}slow:\n\n- Use eval"
    assert read_rules(text).items[-1].heading.startswith("Never do the following.")


def test_a_wall_of_text_is_cut_between_sentences_and_loses_none():
    sentences = [f"Keep part {number} of the old service small." for number in range(200)]
    items = read_rules(" ".join(sentences)).items
    assert len(items) > 1
    assert " ".join(item.words for item in items) == " ".join(sentences)


def test_the_benchmark_counts_missed_rules_and_wrong_lessons(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.md").write_text("Use tabs.\n\nThe sky is blue.\n\nUse cents.\n\nUse fakes.\n")
    (tmp_path / "a.labels.json").write_text(json.dumps({"rules": [[1, 1], [3, 3]], "unsure": [[5, 5]]}))
    monkeypatch.setattr("sys.argv", ["rules_files", str(tmp_path), "--show"])

    benchmark.main()

    missed, wrong, *_, total = capsys.readouterr().out.splitlines()
    assert (missed, wrong) == ("missed a:3 The sky is blue.", "no rule a:7 Use fakes.")
    assert total == "| All 1 | 1/2 (50%) | 1/3 (33%) |"


def test_an_import_gives_one_lesson_for_a_repeat_and_anchors_only_to_folders(project):
    project.write("apps/web/cart.js", "")
    sections = "\n## Shop (`apps/web`)\n\n- Use tabs\n\n## Calls (`net/http`)\n\n- Set a timeout\n"
    project.write("AGENTS.md", f"- Never use eval\n- Never use eval\n{sections}")

    project.ask("import")

    assert sorted((each["content"], each["anchor"]) for each in project.ask("list")) == [
        ("Calls (`net/http`): Set a timeout", None),
        ("Never use eval", None),
        ("Shop (`apps/web`): Use tabs", "apps/web/**"),
    ]


@pytest.mark.parametrize("include", ["@AGENTS.md", "See @AGENTS.md", "@AGENTS.md\n@docs/money.md"])
def test_an_include_is_no_heading_of_the_list_below_it(include):
    assert read_rules(f"{include}\n\n- Never push\n").texts == ("Never push",)


def test_the_code_after_a_bare_verb_is_its_object():
    text = "Before you push, run:\n\n```sh\nmake lint\n```\n"
    assert read_rules(text).texts == ("Before you push, run: `make lint`",)
