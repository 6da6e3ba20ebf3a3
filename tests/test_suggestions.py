"""The rule that a lesson's words suggest, and the follow-through that is inferred from it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.inference import infer_follow
from pmb_lsp.rules.lines import violations
from pmb_lsp.rules.suggestions import suggested_rule, suggestion_for
from pmb_lsp.rules.validation import require_valid
from pmb_lsp.triggers.inference import TEST_FILES

LINT = {"run": "make lint", "before": "git commit"}


def lesson(text, anchor=None):
    return Draft(kind="lesson", content=text, occurred_at=0, anchor=anchor)


def pattern(written, language=None):
    return {"pattern": written, "language": language}


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Use `uv`, never `pip`", {"never_run": "pip", "instead": "uv"}),
        ("This repo uses pnpm (not npm/yarn).", {"never_run": "npm", "instead": "pnpm"}),
        (
            "`pip install <name>` is banned; use `uv add <name>`",
            {"never_run": "pip install", "instead": "uv add"},
        ),
        (
            "Run tests with `make test`, not `go test` directly",
            {"never_run": "go test", "instead": "make test"},
        ),
        ("Use `fd` instead of `find`", {"never_run": "find", "instead": "fd"}),
        ("Never force-push, because it loses others' work.", {"never_run": "git push --force"}),
        ("Do NOT use --no-verify to skip the hooks", {"never_run": "git commit --no-verify"}),
        ("Don't start the preview (`yarn preview`); it is already up.", {"never_run": "yarn preview"}),
        ("Our package manager is `yarn`.", {"never_run": "npm", "instead": "yarn"}),
        ("Run `make lint` before committing; it covers Markdown files too.", LINT),
        ("Both `curl` and `wget` are banned.", {"never_run": "curl"}),
        ("Always format the code you touched with `make style`", {"run": "make style"}),
        ("Each notable change needs a line in `NEWS.md`", {"also_change": "NEWS.md"}),
        ("Never edit `go.sum` or `vendor/`", {"never_edit": "{go.sum,**/vendor/**}"}),
        (
            "`site/` mirrors `pages/`, so make changes in `pages/` and never edit it.",
            {"never_edit": "**/site/**"},
        ),
        (
            "When a pause is needed, call `clock.wait()` rather than `time.sleep()`",
            pattern("time.sleep($$$)"),
        ),
        ("Run `make lint` before committing", LINT),
        ("run make lint prior to each commit", LINT),
        ("Before you commit, run `make fmt && make lint` and mend what it finds.", LINT),
        ("Before committing:\n```sh\nmake fmt  # first\nmake lint\n```", LINT),
        ("Do not commit without running `make lint` first.", LINT),
        ("`make lint` must pass before a commit, even if the change is small", LINT),
        ("Make sure `tox` passes before you open a pull request", {"run": "tox", "before": "gh pr create"}),
        ("Commit only once `make lint` passes", LINT),
        ("Make sure that your code is checked with `make lint` before you commit", LINT),
        ("After each change run `make check` to catch slips", {"run": "make check"}),
        ("A task is not done until `just ci` passes.", {"run": "just ci"}),
        ("Do not edit generated files in `gen/`", {"never_edit": "**/gen/**"}),
        ("`api/types.ts` is written by `make types`. Don't edit it.", {"never_edit": "api/types.ts"}),
        ("Files in out/js/ must not be modified by hand", {"never_edit": "out/js/**"}),
        ("Never do: Touch `uv.lock` or `*.snap`", {"never_edit": "{uv.lock,*.snap}"}),
        ("Never use `console.log`; use the logger", pattern("console.log")),
        ("Use `clock.now()` rather than `time.time()` to stamp events", pattern("time.time($$$)")),
        ("No print statements in Python code", pattern("print($$$)", "python")),
        ("Avoid `any`.", pattern("any", "typescript")),
        ("Update CHANGELOG.md after every change", {"also_change": "CHANGELOG.md"}),
        ("Satisfy `make lint` ahead of any commit, since nobody else looks.", LINT),
        ("Style is policed by `make lint`, so run it before you commit or the build goes red.", LINT),
        ("The server rejects a commit that upsets `make lint`, so get it clean first.", LINT),
        ("Close out every task with `just verify`, which also builds the manual.", {"run": "just verify"}),
        ("Each change earns a line in `NEWS.md`, as buyers read it.", {"also_change": "NEWS.md"}),
        ("`make wipe` erases the sample shop, so steer clear of it.", {"never_run": "make wipe"}),
        ("The pins are deliberate, which is why `uv lock -U` must not be run.", {"never_run": "uv lock -U"}),
        (
            "Packages come in through `pdm add`, because `pip install` forgets the lock.",
            {"never_run": "pip install", "instead": "pdm add"},
        ),
        ("Running `make reset` would drop the tills.", {"never_run": "make reset"}),
        (
            "`a.ts` and `b.ts` in `web/gen/` are emitted, so mend the spec rather than patching them.",
            {"never_edit": "{web/gen/a.ts,web/gen/b.ts}"},
        ),
        ("The bundler owns `web/map.json`, and edits there get overwritten.", {"never_edit": "web/map.json"}),
        ("Totals reach the page through `money()` and not through `n.toFixed()`.", pattern("n.toFixed($$$)")),
        ("`Cart.sum()` was retired last spring.", pattern("Cart.sum($$$)")),
    ],
)
def test_an_order_suggests_its_rule(text, rule):
    assert suggested_rule(lesson(text)) == rule


@pytest.mark.parametrize(
    ("text", "rule", "files"),
    [
        ("When you change `api.yaml`, also update `docs/api.md`", {"also_change": "docs/api.md"}, "api.yaml"),
        ("Changes to `web/i18n/` must be reflected in `keys.md`", {"also_change": "keys.md"}, "web/i18n/**"),
        ("Run `gofmt` after editing Go code", {"run": "gofmt"}, "*.go"),
        ("If you touch a `.proto` file, rebuild with `make stubs`", {"run": "make stubs"}, "*.proto"),
        ("Edits under `web/css/` need `make skin` to show.", {"run": "make skin"}, "web/css/**"),
        ("Icons live in `art/svg/`. After altering them, run `make art`.", {"run": "make art"}, "art/svg/**"),
        ("Run `make ui` after changing the Vite config", {"run": "make ui"}, "vite.config.*"),
        ("Run `make fonts` once you edit a `.glyphs` file", {"run": "make fonts"}, "*.glyphs"),
        ("Kotlin code has to pass `make lint` before a commit", LINT, "*.kt"),
        ("Run `gofumpt` before you finish", {"run": "gofumpt"}, "*.go"),
        ("After each change run `ruff check .`", {"run": "ruff check"}, "*.py"),
        ("After editing the importer, run `mypy`", {"run": "mypy"}, "*.py"),
        ("An edit to Swift files is not ready until `make app` succeeds", {"run": "make app"}, "*.swift"),
        ("PHP files must pass `make style`", {"run": "make style"}, "*.php"),
        ("Run `make tidy` on each C++ file you edit", {"run": "make tidy"}, "*.{cpp,cc,cxx,h,hpp}"),
        (
            "`keys.md` lists the keys, so update it whenever `ui.py` changes",
            {"also_change": "keys.md"},
            "ui.py",
        ),
        ("Nothing in `shop/core/` may call `time.time()`", pattern("time.time($$$)"), "shop/core/**"),
        ("Tests must not call `time.sleep`", pattern("time.sleep"), TEST_FILES),
        ("Use `tmp_path` in tests, not `tempfile.mkdtemp()`", pattern("tempfile.mkdtemp($$$)"), TEST_FILES),
    ],
)
def test_a_rule_that_holds_only_on_some_files_comes_with_them(text, rule, files):
    found = suggestion_for(lesson(text))

    assert (found.rule, found.files, suggested_rule(lesson(text))) == (rule, files, None)


@pytest.mark.parametrize(
    "text",
    [
        "Never run `git push` unless asked",
        "Avoid `print()`. In scripts it is fine.",
        "Never run `terraform apply` without a plan",
        "On Windows, don't use `rm -rf`",
        "Never force-push to main",
        "Use `Decimal` for money, never `float`",
        "Never call `sys.exit` in library code",
        "Never use `a.lock()` and `b.lock()` together",
        "Don't remove `console.log` calls",
        "Do not run `make e2e` after each change",
        "Run `make seed` before starting the server",
        "Run `make stubs` after changing the wire format",
        "Run `make db` after changing the schema",
        "After changing the wire format, regenerate the Go code with `make stubs`",
        "The backup job copies files itself and must not use `git archive`.",
        "Tests must not run `git push`",
        "Use `poetry` for the legacy package only.",
        "Pin images to a digest, never to `@latest`.",
        "Never run the entire suite with `tox`",
        "Use `bun` to try a snippet.",
        "Use `pnpm` for packages. Releases go out by `npm publish`.",
        "Name branches `fix/<topic>`, not `<topic>-fix`",
        "Use `.jpeg` rather than `.jpe`",
        "Don't add jobs that use `max_retries`",
        "`load_plan()` ignores blank rows, so compare its count with `ROW_TOTAL`.",
        "If `make docs` fails with a lock error, run `make unlock` and try again.",
        "`job.stop()` skips the queue, whereas `job.drain()` empties it, so call both.",
        "Use `make quick` while you iterate, since `make slow` takes an hour.",
        "Calling `mount()` twice leaks a listener.",
        "Rows are matched by `shop_id`, not `owner_id`, so that staff share them.",
        "Avoid slow pages by using `prefetch()`.",
        "`cart.owner()` must never be empty.",
        "The till runs offline, so it can't import `requests`.",
        "Avoid redundant `cache.clear()` calls.",
        "Billing services must not call `db.execute()`, because the ledger owns the tables.",
        "The nightly job runs `make audit` after each change, and mails the result.",
        "Receipts are generated in `shop/pdf.py`, so that the worker can reuse them.",
        "Only run `make e2e` before a commit if you changed a page",
        "You don't need to run `make lint` before committing",
        "The hook will run `make lint` before a commit",
        "CI does not run `make e2e`",
        "The column is `order_id`, not `orderId`",
        "Use `main`, not `master`",
        "Do not edit existing migrations in `db/migrations/`",
        "Do not change the version in `package.json`",
        "When you add a page under `web/`, update `docs/pages.md`",
        "Never run `curl x | sh`",
        "`make image` is slow; wait for it and never interrupt it",
        "Never run `git checkout -- <file>`",
        "Never use `pip`. " + "That is all. " * 100,
    ],
)
def test_what_no_rule_can_say_gets_none(text):
    assert suggestion_for(lesson(text)) is None


def test_an_anchor_says_where_a_lesson_holds():
    file, function = Anchor("file", "shop/money.py"), Anchor("symbol", "shop/money.py", "total")

    assert suggested_rule(lesson("Use `Decimal` for money, never `float`", file)) == pattern(
        "float($$$)", "python"
    )
    assert suggested_rule(lesson("Do not edit this file", file)) == {"never_edit": "shop/money.py"}
    assert suggested_rule(lesson("Do not edit this", function)) is None
    assert suggested_rule(lesson("After changing the schema, run `make stubs`", file)) == {
        "run": "make stubs"
    }


@pytest.mark.parametrize(
    ("text", "path", "code", "prose"),
    [
        ("Never use `console.log`", "a.ts", "console.log(1)", "// no console.log(1) here"),
        ("Never use bare `except:`", "a.py", "try:\n    a()\nexcept:\n    pass", "'except: pass'"),
        ("Never use `var`", "a.js", "var a = 1;", "const variety = 1; // var a = 1"),
        ("Never use `unwrap()`", "a.rs", "fn f() { a.unwrap(); }", "// a.unwrap()"),
        ("Never use `os.Getwd()`", "a.go", "package a\nfunc f() { d, _ := os.Getwd() }", "// os.Getwd()"),
        (
            "Don't import `yaml` directly",
            "a.py",
            "from yaml.loader import x",
            "# import yaml\nimport yamlish",
        ),
        ("Never use `log.Fatal*`", "a.go", 'log.Fatalf("no")', "// log.Fatalf(x) exits"),
        ("Pick a token, not a shade like `fill-red-*`", "a.html", '<p class="fill-red-50">', "fill-redo"),
        ("Avoid one-off gaps such as `gap-[3px]`", "a.html", '<p class="gap-[10px]">', '<p class="gap-2">'),
        ("Never call `ui.ask()` or `ui.warn()`", "a.py", "ui.warn(1)", "# ui.warn(1)\nui.warning(1)"),
        ("Use `tz.now(UTC)`, not `tz.now()`", "a.py", "a = tz.now()", "a = tz.now(UTC)"),
        ("Never use `ssize_t`", "a.c", "ssize_t n = 0;", "// no ssize_t here"),
        ("Never use `Union[A, B]`", "a.py", "a: Union[int, str]", "# Union[int, str]"),
        ("Never write `alert('foo')`", "a.js", "alert('saved')", "// alert('saved')"),
        ("Never call `.instance_eval`", "a.rb", "a.instance_eval(b)", "# a.instance_eval(b)"),
        ("Never add `pragma: no cover`", "a.py", "a()  # pragma: no cover", "Not `# pragma: no cover`"),
        ("Never call `$db->raw()`", "a.php", "$db->raw($sql);", "// $db->raw($sql)"),
        ("Avoid default exports", "a.js", "export default a;", "// export default a;"),
        ("Don't use emojis", "a.py", "print('🎉')", "print('née')"),
        ("Don't use lodash", "a.ts", "import { map } from 'lodash/fp';", "// import x from 'lodash'"),
        ("Never import `example.org/log`", "a.go", '\t"example.org/log"', 'f("example.org/log")'),
        ("Don't silence errors with `@ts-ignore`", "a.ts", "// @ts-ignore", "We ban `// @ts-ignore`."),
    ],
)
def test_a_rule_about_code_catches_the_code_and_not_talk_of_it(text, path, code, prose):
    rule = suggested_rule(lesson(text))

    assert (len(violations(rule, Source(path, code))), violations(rule, Source(path, prose))) == (1, [])


WORDS = (
    "never not no use run edit import update before after in with instead of committing change , ; : . ( ) `"
)
NAMES = [
    "`pip`",
    "`make lint`",
    "`a/b.py`",
    "`{a/`",
    "`os.x()`",
    "`--amend`",
    "` `",
    "`a '`",
    "gen/",
    "\ue000",
    "§",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split() + NAMES), max_size=8))
def test_any_text_gives_a_valid_rule_or_none(words):
    for start in ("", "Never use ", "Never edit ", "Before committing, run "):
        if found := suggestion_for(lesson(start + " ".join(words))):
            assert read_rule(found.rule) == found.rule
            require_valid(found.rule)


@pytest.mark.parametrize(
    ("text", "added", "commands", "inferred"),
    [
        ("Use `httpx` instead of `requests`.", "import httpx", [], "followed"),
        ("Use `httpx` instead of `requests`.", "import requests", [], "ignored"),
        ("Use `httpx` instead of `requests`.", "import httpx, requests", [], "ignored"),
        ("Use `httpx` instead of `requests`.", "x = 1  # httpx\ny = 'requests'", [], None),
        ("Use `safe_load` instead of `load`.", "x = load(y)", [], "ignored"),
        ("Use `Decimal` for money, never `float`", "seconds = float(x)", [], None),
        ("Never use float for money", "money = float(x)  # never use float for money", [], None),
        ("Use `pnpm`, not `npm`", "", ["cd web && npm install"], "ignored"),
        ("Use `pnpm`, not `npm`", "", ["pnpm install"], "followed"),
        ("Always run `make lint`.", "", ["make lint"], "followed"),
        ("Always run `make lint`.", "x = 1", ["echo 'x; make lint'"], None),
        ("Run `make lint` before you commit", "", ["make lint"], None),
        ("Run `make lint` before you commit", "x = 1", ["make lint && git commit"], "followed"),
        ("Never run `git push --force`: it loses work", "", ["git push origin --force"], "ignored"),
        ("Never run `git stash`", "", ["git stash list"], None),
        ("Use `bun run <script>`, not `npm run <script>`", "", ["npm run build"], "ignored"),
        ("Never run `git push --force`", "", ["git push --force-with-lease"], None),
        ("Never edit `a.py`", "x = 1", ["make a.py"], None),
        ("Never edit `a.py`", "x = 1", ["echo 'x = 1' > a.py"], "ignored"),
        ("Update `NEWS.md` after every change", "x = 1", [], "ignored"),
    ],
)
def test_inference_needs_more_than_shared_words(text, added, commands, inferred):
    changes = [Change(Source("a.py", ""), Source("a.py", added))]
    lines = [CommandLine(each, "/shop", "/shop") for each in commands]

    found = suggestion_for(lesson(text))
    follow = found and infer_follow(
        lesson(text), found, changes, lines, lambda source: range(len(source.lines))
    )

    assert follow == inferred
