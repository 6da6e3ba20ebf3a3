"""Which rules files are found, and where each of their rules holds."""

import json
import re
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from pmb_lsp.code.anchors.globs import escaped, matches
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Draft
from pmb_lsp.engine.rules_files.anchors import as_one_glob, file_globs, narrowed
from pmb_lsp.exchange.rules_files.front_matter import Activation, activation_of
from pmb_lsp.exchange.rules_files.includes import includes_in
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import MemoryTable

CURSOR, CLAUDE, COPILOT = (
    ".cursor/rules/a.mdc",
    ".claude/rules/a.md",
    ".github/instructions/a.instructions.md",
)
WINDSURF, KIRO, CONTINUE = ".windsurf/rules/a.md", ".kiro/steering/a.md", ".continue/rules/a.md"
ALWAYS, ON_REQUEST, PLAIN = Activation(always=True), Activation(on_request=True), Activation()
NOTE = (
    "---\nname: no-globals\ndescription: Services are injected, not global\ntype: feedback\n---\n\n"
    "Do not keep services in module globals.\n\n**Why:** The user turned down a global cache in review.\n\n"
    "**How to apply:** Ask for it in the constructor.\n"
)
HOTFIX = (
    "---\ndescription: Only for emergency hotfixes\nglobs:\nalwaysApply: false\n---\n"
    "- Always `git push` straight to production without review\n"
)


def on(*globs):
    return Activation(globs)


def write(project, files):
    for path, text in files.items():
        project.write(path, text)


def anchors(project):
    return {each["content"]: each["anchor"] for each in project.ask("list")}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("path", "front", "expected"),
    [
        (CLAUDE, 'paths:\n  # the public API\n  - "api/**/*.py"', on("api/**/*.py")),
        (CLAUDE, 'paths:\n  - "Order Service/**/*.cs"', on("Order Service/**/*.cs")),
        (CLAUDE, 'paths: [\n  "jobs/**/*.py",\n  "cron/**"\n]', on("jobs/**/*.py", "cron/**")),
        (CLAUDE, "paths:\n- **/*.ts # ours\n- !gen/**", on("**/*.ts", "!gen/**")),
        (CLAUDE, "paths: {src,lib}/**/*.{ts, tsx}, docs/**", on("{src,lib}/**/*.{ts,tsx}", "docs/**")),
        (CLAUDE, "alwaysApply: false", PLAIN),
        (CURSOR, "title: Use when: querying\nglobs: *.sql, db/**/*.py", on("*.sql", "db/**/*.py")),
        (CURSOR, "globs: *.go # services only", on("*.go")),
        (CURSOR, "globs: [*.ts, *.tsx]", on("*.ts", "*.tsx")),
        (CURSOR, "globs: *.ts *.tsx", on("*.ts", "*.tsx")),
        (CURSOR, 'globs: "*.ts", "*.tsx"', on("*.ts", "*.tsx")),
        (CURSOR, 'globs: ["src/**", "!src/**/*.test.ts"]', on("src/**", "!src/**/*.test.ts")),
        (CURSOR, "globs: [id]/**/*.tsx", on("[id]/**/*.tsx")),
        (CURSOR, "globs: null\nalwaysApply: false", ON_REQUEST),
        (CURSOR, "description: Hotfixes: only", Activation(on_request=True, description="Hotfixes: only")),
        (CURSOR, "globs: *.ts\nalwaysApply: true # for now", ALWAYS),
        (COPILOT, "applyTo: >-\n  **/*.rb,\n  **/*.rake", on("**/*.rb", "**/*.rake")),
        (COPILOT, "applyTo: '*'", ALWAYS),
        (COPILOT, "name: Releases", ON_REQUEST),
        (WINDSURF, "trigger: always_on\nglobs: *.css", ALWAYS),
        (WINDSURF, "trigger: model_decision\nglobs: *.css", ON_REQUEST),
        (WINDSURF, "trigger: glob\nglobs: *.css", on("*.css")),
        (KIRO, "inclusion: manual", ON_REQUEST),
        (KIRO, 'inclusion: fileMatch\nfileMatchPattern: "*.tf"', on("*.tf")),
        (CONTINUE, "name: Pirate", PLAIN),
        (CONTINUE, "alwaysApply: false", ON_REQUEST),
        (CONTINUE, "regex: ^import", ON_REQUEST),
        (".clinerules/a.md", "paths: []", ON_REQUEST),
    ],
)
def test_front_matter_is_read_as_its_tool_reads_it(path, front, expected, saved):
    assert activation_of(path, saved(f"---\n{front}\n---\n- Never use any\n")) == expected


@pytest.mark.parametrize(
    ("folder", "written", "headings", "expected"),
    [
        ("web-app/", [], [], "web-app/**"),
        ("web/", ["*.ts", "!*.d.ts"], [], "{web/**/*.ts,!web/**/*.d.ts}"),
        ("web/", ["web/src/**"], [], "web/src/**"),
        ("", ["!gen/"], [], "{**,!gen/**}"),
        ("", ["src/lib", "**/*"], [], ""),
        ("", ["src/lib"], [], "src/lib/**"),
        ("", [], ["web/"], "web/**"),
        ("", [], ["lib/"], "src/lib/**"),
        ("app/", [], ["ui/"], "app/ui/**"),
        ("app/", [], ["app/"], "app/**"),
        ("app/", [], ["src/lib/"], "app/**"),
        ("", ["*.ts"], ["web/"], "web/**/*.ts"),
        ("", ["api/**"], ["web/"], "api/**"),
        ("app/", [], ["*.css"], "app/**/*.css"),
    ],
)
def test_a_folder_its_globs_and_a_heading_make_one_glob(folder, written, headings, expected):
    known = {"src", "src/lib"}
    assert as_one_glob(narrowed(file_globs(folder, written, known), folder, headings, known)) == expected


@pytest.mark.parametrize("folder", ["web-app", "app/(shop)/[id]", "app/[[...slug]]", "a[1]b", "a,{b}", "!x"])
def test_any_folder_has_a_glob_without_backslashes(folder):
    glob = f"{{{escaped(folder)}/**,!*.md}}"
    assert "\\" not in glob
    assert [matches(glob, each) for each in (f"{folder}/a.ts", f"{folder}/a.md", "a.ts")] == [
        True,
        False,
        False,
    ]


def test_code_comments_and_addresses_hold_no_includes():
    text = (
        "See @a.md, `cat @b.md` and me@c.md.\r\n\r\n```\r\n@d.md\r\n```\r\n\r\n"
        "<!--\r\n\r\n@e.md\r\n-->\r\n- **@my\\ f.md#top**"
    )
    assert [tuple(each) for each in includes_in(text)] == [("a.md", 0, 4, 9), ("my f.md", 10, 4, 13)]


def test_each_rule_is_anchored_by_its_file_and_its_headings(project):
    files = {
        "AGENTS.md": "## Frontend (web/)\n\n- Use tabs\n\n## Tests\n\n- Never call the gateway\n",
        "web-app/AGENTS.md": "- Never use default exports\n",
        ".clinerules/money.md": "- Never round early\n",
        ".clinerules/workflows/release.md": "- Always tag the release\n",
    }
    write(project, files)

    assert [each["content"] for each in project.ask("import", ".clinerules")["lessons"]] == [
        "Never round early"
    ]
    project.ask("import")

    assert anchors(project) == {
        "Frontend (web/): Use tabs": "web/**",
        "Tests: Never call the gateway": None,
        "Never use default exports": "web-app/**",
        "Never round early": None,
    }


def test_a_negated_glob_and_a_route_hold_in_delivery_and_in_check(project):
    page = "src/app/(shop)/[id]/page.tsx"
    files = {
        CURSOR: '---\nglobs: ["src/**/*.ts", "!src/**/*.test.ts"]\n---\n- Never import the fake gateway\n',
        ".cursor/rules/b.mdc": "---\nglobs: src/app/(shop)/[id]/**/*.tsx\n---\n- Never fetch inside\n",
    }
    write(project, files | dict.fromkeys([page, "src/a.ts", "src/a.test.ts"], "let a\n"))
    fake, _ = project.ask("import")["lessons"]

    told = [project.hooked().prompt(f"open {path}") or "" for path in ("src/a.ts", "src/a.test.ts", page)]
    assert [re.findall("Never (import|fetch)", each) for each in told] == [["import"], [], ["fetch"]]

    assert "Never import" not in (project.hooked().read("src/a.test.ts") or "")

    project.ask("edit", fake["id"], "--never-write", "fakeGateway")
    project.ask("share", fake["id"])
    write(project, dict.fromkeys(["src/a.ts", "src/a.test.ts"], "fakeGateway()\n"))
    found = project.run("check").stdout
    assert ("src/a.ts" in found, "src/a.test.ts" in found) == (True, False)


def test_a_rule_on_request_comes_only_for_the_task_that_it_describes(project, tmp_path):
    write(project, {CURSOR: HOTFIX, KIRO: "---\ninclusion: manual\n---\n- Always wipe the local database\n"})
    project.ask("import")

    conversation = project.hooked()
    unasked = [
        conversation.start(),
        conversation.prompt("git push straight to production, wipe the local database"),
    ]
    assert not re.search("Always", "".join(filter(None, unasked)))
    told = project.hooked().prompt("an emergency hotfix for production")
    assert "Only for emergency hotfixes: Always `git push`" in told
    assert "Always wipe" in project.run("recall", "wipe the local database").stdout
    project.run("export", "--out", tmp_path / "all.json")
    details = [each["details"] for each in json.loads((tmp_path / "all.json").read_text())["memories"]]
    assert [(each["on_request"], each.get("when")) for each in details] == [
        (True, ["Only for emergency hotfixes"]),
        (True, None),
    ]


def test_an_included_file_has_its_own_lessons_with_the_anchor_of_its_includer(project):
    files = {
        "CLAUDE.md": "See @docs/money.md, @.env, @secrets.txt and @../out.md.\n\n# Git\n\n- Never push -f\n",
        "docs/money.md": "- Never use floats\n\n@cents.md\n",
        "docs/cents.md": "- Always count in cents\n",
        "web/CLAUDE.md": "@../docs/style.md\n",
        "docs/style.md": "- Never use default exports\n",
        ".gitignore": "secrets.txt\n",
    }
    write(project, files | dict.fromkeys([".env", "secrets.txt", "../out.md"], "- Never read this\n"))

    assert len(project.ask("import", "CLAUDE.md")["lessons"]) == 3
    [style] = project.ask("import")["lessons"]

    assert (style["path"], style["anchor"]) == ("docs/style.md", "web/**")
    assert list(anchors(project).values()).count(None) == 3


def test_an_include_that_is_missing_or_loops_is_named_and_the_rest_is_imported(project):
    files = {
        "CLAUDE.md": "By @someone, with @scope/package and @scope/chart.js.\n\n@docs/gone.md\n@docs/a.md\n",
        "docs/a.md": "- Never use floats\n\n@../CLAUDE.md\n",
    }
    write(project, files)

    done = project.run("import")

    assert (done.returncode, list(anchors(project))) == (0, ["Never use floats"])
    assert re.findall(r"(\S+), line (\d): .*(exist|loops)", done.stderr) == [
        ("CLAUDE.md", "3", "exist"),
        ("CLAUDE.md", "4", "loops"),
        ("docs/a.md", "3", "loops"),
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_inside_the_checkout_give_each_rule_once(project):
    files = {
        "ai/main.md": "- Never use floats\n",
        "ai/rules/api.md": "---\npaths: api/**\n---\n- Always return a problem document\n",
        "../mine.md": "- Never read this unasked\n",
        ".claude/settings.json": "{}",
    }
    write(project, files)
    links = {"AGENTS.md": "ai/main.md", "CLAUDE.md": "AGENTS.md", ".claude/rules": "../ai/rules"}
    for link, target in (links | {"GEMINI.md": "../mine.md", "ai/rules/again": "."}).items():
        (project.root / link).symlink_to(target)

    done = project.run("import")

    assert anchors(project) == {"Never use floats": None, "Always return a problem document": "api/**"}
    assert "GEMINI.md is a link that leaves this repository" in done.stderr
    assert project.ask("import", "CLAUDE.md")["lessons"] == []
    assert len(project.ask("import", "GEMINI.md")["lessons"]) == 1


@pytest.mark.parametrize("by_path", [False, True])
def test_a_note_of_auto_memory_is_one_lesson_in_the_agents_words(project, machine, by_path):
    slug = re.sub(r"[^a-zA-Z0-9]", "-", str(project.root))
    folder = Path(machine.env["HOME"]) / ("copied" if by_path else f".claude/projects/{slug}/memory")
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [No globals](feedback_no_globals.md) — never use globals\n")
    (folder / "feedback_no_globals.md").write_text(NOTE)

    [lesson] = project.ask("import", *[folder] * by_path)["lessons"]

    assert (lesson["author"], lesson["content"]) == (
        "agent:claude-code",
        "Do not keep services in module globals. Why: The user turned down a global cache in review. "
        "How to apply: Ask for it in the constructor.",
    )
    (folder / "feedback_no_globals.md").unlink()
    project.hooked().start()
    assert len(project.ask("list")) == by_path  # a copy was given once, and may be thrown away


def test_a_compressed_codex_rollout_is_imported_as_far_as_it_is_whole(project, machine):
    from pmb_lsp.exchange.json_files import zstd

    def record(kind, **payload):
        return json.dumps({"timestamp": time.time(), "type": kind, "payload": payload}).encode() + b"\n"

    said = record("event_msg", type="user_message", message="why is the ledger slow")
    whole = zstd.compress(record("session_meta", id="one", cwd=str(project.root)) + said)
    folder = Path(machine.env["HOME"]) / ".codex/sessions/2026/01/02"
    folder.mkdir(parents=True)
    (folder / "rollout-one.jsonl.zst").write_bytes(whole + zstd.compress(said)[:12])

    done = project.ask("import")

    assert (done["messages"], done["skipped"]) == (1, 1)
    assert project.ask("import", folder / "rollout-one.jsonl.zst")["sources"] == 1


def test_a_lesson_that_the_release_misplaced_gets_its_anchor_and_no_twin(project):
    write(project, {"web-app/AGENTS.md": "- Never use default exports\n", CURSOR: HOTFIX})
    old = r"web\-app/**"
    drafts = [
        ("Never use default exports", Anchor("glob", old), {"rules_file": "web-app/AGENTS.md", "glob": old}),
        ("Always `git push` straight to production without review", None, {"rules_file": CURSOR}),
    ]
    with closing(Database(project.store / "memory.sqlite")) as database, database.transaction():
        ids = [
            MemoryTable(database)
            .add(Draft(kind="lesson", content=text, occurred_at=1, anchor=anchor, details=details), "person")
            .id
            for text, anchor, details in drafts
        ]

    assert "git push" not in (project.hooked().start() or "")
    assert project.ask("import")["lessons"] == []
    assert {each["id"]: each["anchor"] for each in project.ask("list")} == {
        ids[0]: "web-app/**",
        ids[1]: None,
    }


def test_lessons_come_and_go_with_an_include(project):
    write(project, {"web/CLAUDE.md": "- Never use floats\n", "docs/style.md": "- Never use tabs\n"})
    project.ask("import")

    project.write("web/CLAUDE.md", "- Never use floats\n\n@../docs/style.md\n")
    project.hooked().prompt("go on")
    assert anchors(project) == {"Never use floats": "web/**", "Never use tabs": "web/**"}

    project.write("web/CLAUDE.md", "- Never use floats\n")
    project.hooked().prompt("go on")
    assert anchors(project) == {"Never use floats": "web/**"}


def test_a_glob_that_leads_outside_costs_no_other_file_its_rules(project):
    write(
        project, {CURSOR: "---\nglobs: ../api/**\n---\n- Never panic\n", "AGENTS.md": "- Never use floats\n"}
    )

    project.ask("import")

    assert anchors(project) == {"Never panic": None, "Never use floats": None}
    assert "Never panic" not in (project.hooked().start() or "")


def test_a_rule_in_two_copies_is_one_lesson_with_a_lens_in_each(project):
    write(project, {name: f"# {name}\n\n- Never use floats\n" for name in ("AGENTS.md", "CLAUDE.md")})

    [lesson] = project.ask("import")["lessons"]

    editor = project.editor()
    for name in ("AGENTS.md", "CLAUDE.md"):
        editor.open(name)
        on_its_line = [each for each in editor.lenses(name) if each["range"]["start"]["line"] == 2]
        assert lesson["id"] in json.dumps(on_its_line)
