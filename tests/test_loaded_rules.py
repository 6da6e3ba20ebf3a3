"""What an agent loads from rules files by itself, what it is told, and what that costs."""

import json

import pytest

from pmb_lsp.agents import agent_of_author
from pmb_lsp.agents.agent import Agent
from pmb_lsp.exchange.rules_files.audience import addressees
from pmb_lsp.exchange.rules_files.loading import Loader
from tests.support.hooked import Hooked

RULE = "Never skip the rounding of an invoice"
OTHER = "Always write dates in ISO form"
TASK = "Fix the rounding in billing/invoice.py"
LINT = "Never run `pip install`"
FILLER = "This line only takes up some room in the file.\n\n" * 700  # more than Codex loads


class Codex(Hooked):
    def send(self, payload):
        finished = self.project.run("hook", "codex", input=json.dumps(payload))
        assert (finished.returncode, finished.stderr) == (0, "")
        return json.loads(finished.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def imported(project, files):
    for path, text in {"billing/invoice.py": "total = 1\n", **files}.items():
        project.write(path, text)
    project.printed("import")
    return {each["content"]: each["id"] for each in project.ask("list")}


def why(project, lesson):
    return project.ask("told", lesson)["turns"][0]


ALWAYS, GLOBBED = "---\nalwaysApply: true\n---\n", "---\nglobs: *.py\n---\n"
CHAIN = {"CLAUDE.md": "@a.md", "GEMINI.md": "@a.md"} | {
    f"{a}.md": f"@{b}.md" for a, b in ("ab", "bc", "cd", "de")
}


@pytest.mark.parametrize(
    ("agent", "files", "loaded"),
    [
        ("claude-code", {}, "AGENTS.md"),
        ("claude-code", {"CLAUDE.local.md": ""}, "CLAUDE.local.md"),
        ("claude-code", {"../CLAUDE.md": ""}, ""),
        ("claude-code", {"CLAUDE.md": "@AGENTS.md @CLAUDE.md"}, "AGENTS.md CLAUDE.md"),
        ("claude-code", {"CLAUDE.md": f"`@AGENTS.md` (@AGENTS.md) @gone.md @{'é' * 200}"}, "CLAUDE.md"),
        ("claude-code", CHAIN | {"e.md": ""}, "CLAUDE.md a.md b.md c.md d.md"),
        ("claude-code", {".claude/settings.json": '{"claudeMdExcludes": ["**/AGENTS.md", 7]}'}, ""),
        ("claude-code", {".claude/rules/a.md": GLOBBED}, "AGENTS.md a.md"),
        ("gemini-cli", CHAIN | {"e.md": ""}, "GEMINI.md a.md b.md c.md d.md e.md"),
        ("gemini-cli", {"GEMINI.md": "Read @AGENTS.md."}, "GEMINI.md"),
        ("gemini-cli", {".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'}, "AGENTS.md"),
        ("gemini-cli", {".gemini/settings.json": "{"}, ""),
        ("codex", {"AGENTS.override.md": "@AGENTS.md"}, "AGENTS.override.md"),
        ("opencode", {"opencode.json": '{"instructions": ["a*.md"]}', "a.md": ""}, "AGENTS.md a.md"),
        ("opencode", {"CLAUDE.md": ""}, "AGENTS.md"),
        ("zed", {".cursorrules": ""}, ".cursorrules"),
        ("cursor", {".cursor/rules/a.mdc": ALWAYS, ".cursor/rules/b.md": ALWAYS}, "AGENTS.md a.mdc"),
        ("cursor", {".cursor/rules/a.mdc": GLOBBED, ".cursor/rules/b.mdc": "No front matter"}, "AGENTS.md"),
        ("kiro", {".kiro/steering/a.md": ""}, "AGENTS.md a.md"),
        ("something-new", {"CLAUDE.md": ""}, "AGENTS.md"),
    ],
)
@pytest.mark.usefixtures("machine")  # for its empty home
def test_which_files_an_agent_loads_at_its_start(tmp_path, agent, files, loaded):
    root = tmp_path / "project"
    for name, text in {"AGENTS.md": "", "web/AGENTS.md": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    loading = (agent_of_author(agent) or Agent(agent)).loading(root)

    found = Loader(loading, root, root).at_start()

    assert sorted(each.name for each in found if not each.waits) == loaded.split()


def test_codex_is_told_a_subfolders_rule_unless_it_started_there(project):
    imported(project, {"billing/AGENTS.md": f"- {RULE}\n"})

    assert RULE in Codex(project).prompt(TASK)
    inside = Codex(project)
    assert RULE not in inside.event(
        "UserPromptSubmit", prompt="Fix invoice.py", cwd=str(project.root / "billing")
    )


@pytest.mark.parametrize(
    ("path", "front"), [("billing/CLAUDE.md", ""), (".claude/rules/a.md", "---\npaths: billing/*.py\n---\n")]
)
def test_a_read_brings_claude_code_a_rule_until_it_compacts(project, path, front):
    lesson = imported(project, {path: f"{front}- {RULE}\n"})[RULE]
    talk = project.hooked()
    talk.prompt("Good morning")

    assert RULE not in talk.read("billing/invoice.py") + talk.prompt(TASK)
    assert project.impact_of(lesson)["times_shown"] == 1
    talk.start("compact")
    assert RULE in talk.prompt(TASK)


def test_lines_past_codexs_limit_are_told_and_a_setting_moves_it(project):
    imported(project, {"AGENTS.md": f"- {OTHER}\n\n{FILLER}- {RULE}\n"})

    told = Codex(project).start()
    project.write(".codex/config.toml", "project_doc_max_bytes = 65536\n")

    assert (RULE in told, OTHER in told) == (True, False)
    assert Codex(project).start() == ""


@pytest.mark.parametrize("restarts", [False, True])
def test_a_line_that_is_added_during_a_conversation_is_told(project, restarts):
    imported(project, {"CLAUDE.md": f"- {OTHER}\n"})
    talk = project.hooked()
    assert talk.start() + talk.prompt("Good morning") == ""

    imported(project, {"CLAUDE.md": f"- {OTHER}\n- {RULE}\n"})
    if restarts:
        project.ask("stop")
    told = talk.prompt(f"{TASK}, and write its dates in ISO form")

    assert (RULE in told, OTHER in told) == (True, False)
    assert RULE not in talk.start("compact")


def test_a_subagent_without_rules_files_is_told_their_lines(project):
    imported(project, {"CLAUDE.md": f"- {RULE}\n"})
    talk = project.hooked()
    talk.prompt("Good morning")

    assert RULE not in talk.event("SubagentStart", agent_id="a", agent_type="general-purpose")
    assert RULE in talk.event("SubagentStart", agent_id="b", agent_type="Explore")


def test_a_copy_a_link_and_the_exported_block_count_as_loaded(project):
    imported(project, {"AGENTS.md": f"- {RULE}\n- {OTHER}\n", "CLAUDE.md": f"{RULE}\n"})
    shared = project.ask("remember", LINT)["id"]
    project.ask("share", shared)
    project.printed("export", "--format", "rules", "--out", "CLAUDE.md")
    (project.root / "GEMINI.md").symlink_to("AGENTS.md")

    told = project.hooked().start()
    prepared = str(project.agent("gemini-cli").call("prepare", message=TASK))
    project.ask("edit", shared, "--text", "Never run `pip install` outside a venv")

    assert [each in told for each in (RULE, OTHER, LINT)] == [False, True, False]
    assert [each in prepared for each in (RULE, OTHER, LINT)] == [False, False, True]
    assert "outside a venv" in project.hooked().start()


def test_a_loaded_line_is_judged_and_is_told_only_after_a_breach(project):
    lesson = imported(project, {"CLAUDE.md": f"- {LINT}\n"})[LINT]
    project.ask("edit", lesson, "--never-run", "pip install")
    talk = project.hooked()

    assert talk.start() + talk.prompt("Please run pip install for the requests package") == ""
    before = why(project, lesson)
    assert "your command breaks it" in talk.ran("pip install requests")
    talk.stop()

    assert (before["told"], why(project, lesson)["told"]) == (False, True)
    assert "it loads this itself" in before["why"]
    assert project.query("SELECT outcome, told FROM chances") == [("broken", 1)]
    assert project.impact_of(lesson)["times_ignored"] == 1


def test_a_trial_leaves_out_an_agent_that_loads_the_line_or_may_yet(project):
    lessons = imported(project, {"CLAUDE.md": f"- {OTHER}\n", "billing/CLAUDE.md": f"- {RULE}\n"})
    for lesson in lessons.values():
        assert "leaves out" in project.printed("trial", "start", lesson)

    assert RULE in project.hooked().prompt(TASK)
    assert project.query("SELECT * FROM draws") == []
    Codex(project).prompt(TASK)
    assert len(project.query("SELECT * FROM draws")) == 2


def test_a_rule_that_the_agents_own_file_contradicts_is_withheld(project):
    yarn, nested = "Run the tests with `yarn test`", "Run the tests with `pnpm test`"
    files = {"CLAUDE.md": "- Run the tests with `bun test`\n", "AGENTS.md": f"- {yarn}\n- {RULE}\n"}
    lessons = imported(project, files | {"billing/AGENTS.md": f"- {nested}\n"})

    told = project.hooked().prompt("Run the tests of billing/invoice.py")

    assert [each in told for each in (yarn, nested, RULE)] == [False, True, True]
    assert "own CLAUDE.md contradicts it" in why(project, lessons[yarn])["why"]


def test_a_line_about_an_agents_file_or_tools_stays_with_that_agent(project):
    own = ["Update this GEMINI.md when the layout changes", "Always use `write_todos` to plan your work"]
    lessons = imported(project, {"GEMINI.md": "".join(f"- {each}\n" for each in (*own, RULE))})

    told = project.hooked().prompt("The layout changes: plan your work, and update the docs")

    assert [each in told for each in (*own, RULE)] == [False, False, True]
    assert "meant for Gemini CLI" in why(project, lessons[own[1]])["why"]


@pytest.mark.parametrize(
    ("line", "file", "meant"),
    [
        ("Claude should never commit", "CLAUDE.md", "claude-code"),
        ("Codex-specific: Never ask for approval", "AGENTS.md", "codex"),
        ("If you are Claude Code, plan first", "AGENTS.md", "claude-code"),
        ("Always edit with apply_patch", "AGENTS.md", "codex"),
        ("Cursor must be opaque to clients", "AGENTS.md", ""),
        ("Always call the Gemini API through our client", "GEMINI.md", ""),
        ("Claude Code guidelines: Never commit", "CLAUDE.md", ""),
    ],
)
def test_whom_a_line_addresses(line, file, meant):
    assert [each.name for each in addressees(line, file)] == meant.split()


def test_a_root_files_line_is_a_standing_lesson_whoever_committed_it(project):
    project.write("AGENTS.md", f"- {RULE}\n")
    project.write("CLAUDE.md", "")
    project.git("add", ".")
    project.git("commit", "-qm", "Add rules", "--author", "Claude <noreply@anthropic.com>")
    project.printed("import")
    notes = [f"Keep the widget number {each} away from the {each}th shelf of the store" for each in range(40)]
    project.agent().call(
        "record_batch", items=[{"type": "lesson", "content": n, "always": True} for n in notes]
    )
    project.ask("config", "set", "inject.standing_tokens", "200")

    assert RULE in project.hooked().start()


def costs(project, path, text=None):
    project.remember("The engine runs from here on")
    with project.channel() as channel:
        return channel.call("rules_files.overview", {"path": path, "text": text})["loading"]


def test_a_files_cost_is_what_each_agent_loads_of_it(project):
    project.write("CLAUDE.md", f"<!-- {'c' * 390} -->\n@docs/a.md\n")
    project.write("docs/a.md", "a" * 4_000)
    project.write("AGENTS.md", FILLER)

    copilot, claude, vscode = costs(project, "CLAUDE.md")
    *_, codex = costs(project, "AGENTS.md")

    assert copilot.startswith("Copilot CLI: about 1,103 tokens")  # it keeps the comment
    assert claude.startswith("Claude Code: about 1,003 tokens per conversation, of which 1,000 are in")
    assert vscode.endswith("about 103 tokens per conversation.")
    assert codex == "Codex: about 8,184 tokens per conversation. Nothing from line 1,365 on is loaded."
    assert "about 2 tokens" in costs(project, "AGENTS.md", "Unsaved\n")[0]


def test_a_subfolders_file_and_what_it_includes_cost_only_there(project):
    project.write("web/AGENTS.md", "@../docs/web.md\n")
    project.write("docs/web.md", "w" * 400)
    project.write(".cursor/rules/a.mdc", "---\ndescription: Releases\n---\n")

    assert costs(project, "docs/web.md") == [
        "Claude Code, Copilot CLI: about 100 tokens once the agent works on its files."
    ]
    assert costs(project, "web/AGENTS.md")[-1].endswith("per conversation that starts in its folder.")
    assert costs(project, ".cursor/rules/a.mdc") == ["Cursor: about 8 tokens when it is asked for."]
