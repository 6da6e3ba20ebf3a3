"""What the diagnostics of a rules file find, and what they leave alone."""

import json
import subprocess

import pytest

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.engine.checkout.request import PATIENTLY
from pmb_lsp.engine.rules_files.problems import problems_in
from tests.support.machine import eventually
from tests.support.requests import request_in

FILES = {
    "Makefile": "lint:\n\ttrue\ntest-unit:\n\ttrue\n",
    "docs/Makefile": "html:\n",
    "docs/guide.md": "",
    "web/package.json": json.dumps({"scripts": {"build": "vite build"}, "devDependencies": {"eslint": "1"}}),
    "web/src/app.ts": "",
    "scripts/release.sh": "",
    ".gitignore": "reports/\n",
}
NAMES = """\
# Guide
Money is in `ledgerly/money.py`, and invoices are in `ledgerly/bills.py`. 😀 See docs/gone.md.
Read [the guide](docs/guide.md#top), [the rest](docs/rest.md) and [a site](https://example.com/a/b.md).
`money.py` and `src/app.ts` are tails, like `web/src/app`.
Mind `rounding.py`.

## Tasks
| Task | Command |
|---|---|
| Check | `make -j4 lint fmt V=1` |
| Unit | `make test-units`, `make html` |
| Docs | `make html` |

```
ledgerly-checkout/
├── ledgerly/
│   ├── money.py   # amounts
│   └── app.ts
└── docs/
```

```sh
cd web && pnpm build && pnpm eslint . && pnpm install
yarn storybook   # as in docs/stories.md
./scripts/publish.sh > docs/log.txt
```

```python
open("docs/in_code.md")
```
<!--
`docs/in_a_comment.md`
-->
Create `docs/next.md`, e.g. `docs/other.md`. `docs/legacy.md` was removed. There is no `ledgerly/utils.py`.
Leave `reports/today.md`, `dist/app.js`, `net/http`, `os.path`, `docs/<name>.md`, Node.js and/or `~/.netrc`.
React/Next.js pages import `@/lib/utils.ts`. Files are in kebab-case (`user-card.ts`).

```
make lint      Check the style
make sure it works
```
"""


@pytest.fixture
def check(project):
    for path, text in FILES.items():
        project.write(path, text)
    request = request_in(project)

    def check(text, path="AGENTS.md"):
        request().tracker.names.poll()
        return problems_in(request(), Source(path, text), PATIENTLY)

    return check


def marked(text, problems):
    lines = text.split("\n")
    return [(p["kind"], lines[p["range"][0]][p["range"][1] : p["range"][3]]) for p in problems]


def commit(project):
    project.git("add", "-A")
    project.git("commit", "-qm", "Change")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_marks_each_name_that_is_gone_wherever_it_stands_in_unsaved_text(check, ending):
    assert marked(NAMES, check(NAMES.replace("\n", ending))) == [
        *(("file", each) for each in ("ledgerly/bills.py", "docs/gone.md", "docs/rest.md", "rounding.py")),
        *(("task", each) for each in ("fmt", "test-units", "html")),
        ("file", "app.ts"),
        ("task", "storybook"),
        *(("file", each) for each in ("docs/stories.md", "./scripts/publish.sh")),
    ]


def test_it_names_a_near_match(check):
    found = check("Run `make test-units` and `scripts/releases.sh`, and read [this](guide.md).")
    assert [each["replacement"] for each in found] == ["test-unit", "scripts/release.sh", None]
    assert found[0]["message"] == "This project has no `make test-units`. Did you mean `test-unit`?"
    assert check("See `ledgerly/guide.md`")[0]["replacement"] == "docs/guide.md"


def test_a_path_may_start_at_the_files_own_folder(check):
    text = "See [the app](src/app.ts), `../docs/guide.md` and `../docs/gone.md`."
    assert marked(text, check(text, "web/AGENTS.md")) == [("file", "../docs/gone.md")]


def test_a_section_about_some_other_tree_is_left_alone(check):
    assert check("## What `init` makes\n\n```\nsite/\n├── a.py\n├── pages/\n└── main.py\n```\n") == []


def test_a_file_or_target_that_goes_or_comes_back_is_noticed_and_announced(project, check):
    text, changes = (
        "Release with `scripts/release.sh`, after `make lint`.",
        request_in(project)().engine.changes,
    )
    assert check(text) == []
    count = changes.wait(-1, 0)
    (project.root / "scripts/release.sh").unlink()
    project.write("Makefile", "style:\n")
    assert marked(text, check(text)) == [("file", "scripts/release.sh"), ("task", "lint")]
    assert changes.wait(count, 0) != count
    for path, content in FILES.items():
        project.write(path, content)
    assert check(text) == []


def test_git_tells_a_lost_file_from_its_namesake_and_a_lost_target_in_an_open_makefile(project, check):
    project.write("guide.md", "")
    project.write("Makefile", "include $(TOOLS)/rules\nlint:\n")
    commit(project)
    project.git("rm", "-q", "guide.md")
    project.write("Makefile", "include $(TOOLS)/rules\n")
    commit(project)
    text = "Read `guide.md`. Run `make lint` and `make included`."
    assert marked(text, check(text)) == [("file", "guide.md"), ("task", "lint")]


def test_a_symbol_is_gone_only_if_the_code_once_defined_it(project, check):
    project.write("a.py", "def old_total():\n    json_loads()\n")
    commit(project)
    project.write("a.py", "")
    text = "Call `old_total()`, `json_loads` and `web/src/app.ts::main`."
    eventually(lambda: marked(text, check(text)) == [("symbol", "old_total")])
    project.write("a.py", "def old_total(): pass\n")
    eventually(lambda: check(text) == [])


def test_typing_asks_git_nothing(project, check, monkeypatch):
    commit(project)
    text, run, commands = "- Never edit `docs/gone.md`, and run `make gone`\n", subprocess.Popen.__init__, []
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: commands.append(a[1]) or run(*a, **k))

    def type_a_name():
        check(text)
        commands.clear()
        found = [check(f"{text}- Read `docs/{name}.md`") for name in ("typ", "type", "typed")]
        return [*map(len, found)] == [3, 3, 3] and not commands

    eventually(type_a_name, lambda: commands)


def test_a_missing_include_and_a_glob_that_matches_nothing(check):
    text = "---\nglobs: web/**/*.ts, mobile/**, *.tsx\n---\n@docs/gone.md\n"
    assert marked(text, check(text, ".cursor/rules/a.mdc")) == [
        ("glob", "mobile/**"),
        ("include", "@docs/gone.md"),
    ]


def test_rules_conflict_within_a_file_and_with_those_for_the_same_code(project, check):
    project.write("CLAUDE.md", "# Rules\n\n- Run `bun test` before committing.\n")
    project.write("web/AGENTS.md", "- Use spaces for indentation.\n")
    text = "- Use tabs.\n- Run `yarn test` first.\n- Never commit secrets.\n- Do not commit secrets.\n"
    found = [each for each in check(text) if each["related"]]
    assert [(e["kind"], e["range"][0], e["related"]["path"], e["related"]["range"][0]) for e in found] == [
        ("contradiction", 1, "CLAUDE.md", 2),
        ("repeat", 3, "AGENTS.md", 2),
    ]


def test_a_copy_of_another_tools_file_or_a_link_to_it_repeats_nothing(project, check):
    text = "- Use tabs for indentation.\n- Never commit secrets.\n- Always write tests.\n"
    project.write("AGENTS.md", text)
    project.write("CLAUDE.md", f"{text}- Never push to main.\n")
    (project.root / "GEMINI.md").symlink_to("AGENTS.md")
    assert check(text) == check(text, "GEMINI.md") == []
