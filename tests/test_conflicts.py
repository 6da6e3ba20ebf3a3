"""Rules that contradict or repeat each other, and those that only seem to."""

import pytest

from pmb_lsp.rules.conflicts import contradicts, repeats, subjects_of

CONTRADICTIONS = [
    ("Run `bun test`.", "Run `yarn test`."),
    (
        "Acme: Commands: Run the tests with `bun test`",
        "Guide: Testing: Use `yarn test` before committing",
    ),
    ("Use tabs.", "Use spaces."),
    ("App: Code style: Indentation: Use tabs", "App: Git workflow: Use spaces for indentation"),
    ("App: Testing: Run `npm test`", "App: Before you commit: Always run `pnpm test`"),
    ("App: Git: Always rebase before merging", "App: Pull requests: Never rebase before merging"),
    ("Style: Indent with tabs", "Formatting: Use 4 spaces for indentation"),
    ("Use 2-space indentation", "Indent with 4 spaces"),
    ("Use tabs, not spaces", "Use spaces instead of tabs"),
    ("Always use semicolons.", "Never use semicolons."),
    ("Always squash commits before merging", "Do not squash commits before merging"),
    ("Use `fetch` instead of `axios`", "Use `axios`"),
    ("Prefer single quotes", "Use double quotes for strings"),
    ("Use pnpm as the package manager", "Use npm"),
    ("Never use npm", "Use npm to install dependencies"),
    ("Keep lines under 80 characters", "Keep lines under 120 characters"),
    ("Never use `print`", "Always use `print` for logging"),
    ("Prefer `interface` over `type`", "Prefer `type` over `interface`"),
    ("Never use default exports; use named exports.", "Use default exports."),
    ("Use absolute imports", "Use relative imports"),
    ("Do: Mock the database", "Don't: Mock the database"),
    ("Use camelCase for variables", "Use snake_case for variables"),
    ("You must commit the lock file", "You must not commit the lock file"),
]
REPEATS = [
    ("Never commit secrets.", "Do not commit secrets"),
    ("Style: Use tabs", "Reminders: Always use tabs."),
    ("Don't: Commit secrets", "Never commit secrets"),
    ("Run `make lint` before committing", "Before committing, run `make lint`."),
    ("Delete unused imports", "Remove unused imports"),
]
NEITHER = [
    ("App: Unit tests: Always mock the database", "App: Integration tests: Never mock the database"),
    ("App: Before a release: Always bump the version", "Never bump the version"),
    ("Python: Use spaces", "Go: Use tabs"),
    ("Use spaces", "Makefiles: Use tabs"),
    ("App: Models: Use plural names", "App: Tables: Use singular names"),
    ("Use tabs in Makefiles", "Use spaces in Python files"),
    ("Do: Use tabs", "Don't: Use spaces"),
    ("Use camelCase for variables", "Use PascalCase for classes"),
    ("Run `yarn test` in `web/`", "Run `bun test`"),
    ("Never run `yarn test`", "Run `bun test`"),
    ("Run `npm test` or `yarn test`", "Run `yarn test`"),
    ("Run `npm install -g pnpm`", "Run `pnpm install`"),
    ("Never use `any`, unless a library forces it", "Use `any`"),
    ("In tests, use `mock` instead of `httpx`", "Use `httpx`"),
    ("Never use `print` for logging", "Use `print` for prompts"),
    ("App: Setup: `npm install`", "App: Docs: `yarn install`"),
    ("Build: `make`", "Test: `make`"),
    ("Validate input", "Validate output"),
    ("Open port 80", "Open port 443"),
    ("Use `ruff`", "Use `mypy`"),
    ("Use pnpm, not npm", "Never use npm"),
    ("Retry if the token is not set", "Retry if the token is set"),
]


@pytest.mark.parametrize("pair", [*CONTRADICTIONS, *REPEATS, *NEITHER], ids=" / ".join)
def test_two_rules_contradict_or_repeat_each_other_only_where_that_is_plain(pair):
    for one, other in (pair, pair[::-1]):
        assert (contradicts(one, other), repeats(one, other)) == (pair in CONTRADICTIONS, pair in REPEATS)
    assert pair in NEITHER or {*subjects_of(pair[0])} & {*subjects_of(pair[1])}
