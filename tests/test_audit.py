import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.transcripts import AGENTS, START, Worked, place_sample

MONEY = "ledgerly/money.py"
LINT = ("--run", "make lint", "--before", "git commit")
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def ruled(project, *flags, text=None):
    return project.ask("remember", text or f"Keep to {' '.join(flags[1::2])}", *flags)["id"]


def audited(project, lesson):
    [found] = project.ask("audit", lesson)["lessons"]
    return found


def counts(project, lesson, where="conversations"):
    tally = audited(project, lesson)[where]
    return tally and (tally["chances"], tally["broken"])


def home_of(project):
    return Path(project.machine.env["HOME"])


def worked(project, name="one", **options):
    return Worked(home_of(project), options.pop("folder", project.root), name, **options)


def commit(project, files):
    for path, text in files.items():
        (project.root / path).unlink() if text is None else project.write(path, text)
    project.git("add", "-A")
    project.git("commit", "-qm", "Change")


def as_the_release_imported(project):
    database = project.store / "memory.sqlite"
    project.printed("stop")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("DELETE FROM acts")
        connection.execute("UPDATE imports SET stamp = replace(stamp, 'acts:', '')")


@pytest.mark.parametrize("agent", AGENTS)
def test_each_agents_real_transcript_is_judged_after_the_agent_has_deleted_it(project, agent):
    transcript = place_sample(agent, home_of(project), project.root)
    project.printed("import")
    transcript.unlink()
    ruled(project, "--never-run", "echo hello")
    ruled(project, "--never-write", "x = 2", "--at", "*.py")
    ruled(project, "--never-write", "x = 1", "--at", "*.py")
    ruled(project, "--never-edit", "app.py")
    ruled(project, "--run", "pytest")
    found = {each["content"]: each["conversations"]["broken"] for each in project.ask("audit")["lessons"]}
    assert found == {
        "Keep to echo hello": 1,
        "Keep to x = 2 *.py": 1,
        "Keep to x = 1 *.py": 0,
        "Keep to app.py": 1,  # opencode's second edit failed
        "Keep to pytest": 1,
    }
    assert project.query("SELECT exit_code FROM acts WHERE subject LIKE 'echo partial%'") == [(3,)]


def test_a_commit_is_a_chance_only_after_a_new_edit_and_only_what_ran_counts(project):
    agent = worked(project).prompt("Fix it")
    agent.edit(MONEY).ran("make lint && git commit -m one").ran("git commit --amend")
    agent.edit(MONEY).ran("make lint", exit_code=2).ran(f"GH_TOKEN={TOKEN} git commit -m two")
    agent.edit(MONEY).refused("git commit -m three", "The user doesn't want to proceed with this tool use.")
    agent.refused("git commit -m three", "Lint first, please").ran("make lint | tail").ran("git commit")
    agent.edit("/elsewhere/notes.py").edit(MONEY, error="<tool_use_error>String not found").ran("git commit")
    project.printed("import")
    lesson = ruled(project, *LINT)
    found = audited(project, lesson)
    assert (found["conversations"], found["commits"]) == ({"chances": 3, "broken": 1}, None)
    assert [each["what"] for each in found["examples"]] == [
        "GH_TOKEN=[REDACTED:github-token] git commit -m two"
    ]
    assert "kept 2 of 3 times" in project.printed("audit")


def test_a_turn_ends_at_the_next_prompt_unless_it_was_interrupted(project):
    agent = worked(project).prompt("One").edit(MONEY).ran("pytest").prompt("Two").ran("ls")
    agent.prompt("Three").edit(MONEY).prompt("[Request interrupted by user]").prompt("Test it").ran("pytest")
    agent.prompt("Four").edit(MONEY).edit("CHANGELOG.md")
    project.printed("import")
    assert counts(project, ruled(project, "--run", "pytest")) == (3, 1)
    assert counts(project, ruled(project, "--also-change", "CHANGELOG.md", "--at", MONEY)) == (3, 2)


def test_a_result_that_comes_after_an_import_is_taken_by_the_next(project):
    agent = worked(project).prompt("Install it")
    call = agent.call("Bash", command="pip install six")
    project.printed("import")
    lesson = ruled(project, "--never-run", "pip")
    assert counts(project, lesson) == (1, 1)
    agent.result(call, "The user doesn't want to proceed with this tool use.", is_error=True)
    project.printed("import")
    assert counts(project, lesson) == (0, 0)
    assert project.query("SELECT * FROM chances") == []


def test_a_resumed_conversation_repeats_no_chance_but_owes_what_it_edited(project):
    first = worked(project).prompt("Go").ran("pip install six").edit(MONEY)
    first.resumed_as("two").prompt("Go on").ran("git commit").ran("uv add six")
    project.printed("import")
    assert counts(project, ruled(project, "--never-run", "pip", "--instead", "uv")) == (2, 1)
    assert counts(project, ruled(project, *LINT)) == (1, 1)
    assert counts(project, ruled(project, "--run", "pytest")) == (1, 1)


def test_conversations_that_only_number_their_calls_alike_are_not_repeats(project):
    for name in ("one", "two"):
        worked(project, name).prompt("Go").ran("pip install six")
    project.printed("import")
    assert counts(project, ruled(project, "--never-run", "pip")) == (2, 2)


def test_a_subagents_work_is_its_conversations(project):
    agent = worked(project).prompt("Go").edit(MONEY)
    with agent.subagent():
        agent.prompt("Lint it, and never say zebra").ran("make lint")
    agent.ran("git commit")
    project.printed("import")
    assert counts(project, ruled(project, *LINT)) == (1, 0)
    assert project.ask("search-history", "zebra")["results"] == []


def test_so_is_that_of_codexs_subagent_which_has_a_file_of_its_own(project):
    parent = place_sample("codex", home_of(project), project.root)
    child = parent.parent.with_name("03") / "rollout-later-child.jsonl"
    child.parent.mkdir()
    spawn = {"type": "CollabAgentToolCall", "id": "a", "receiver_thread_ids": ["child"]}
    command = {"type": "CommandExecution", "id": "b", "command": ["bash", "-lc", "pip install six"]}
    child.write_text(json.dumps({"type": "session_meta", "payload": {"source": {"subagent": {}}}}) + "\n")
    for path, item in ((parent, spawn), (child, command)):
        with path.open("a") as file:
            print(
                json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}),
                file=file,
            )
    assert project.ask("import")["conversations"] == 1
    assert counts(project, ruled(project, "--never-run", "pip")) == (1, 1)


def test_review_is_shown_the_past_anew_after_an_import(project):
    project.remember("Use `uv`, never `pip`")
    agent = worked(project).prompt("Go")
    for times in ("1 of 1", "2 of 2"):
        agent.ran("pip install six")
        project.printed("import")
        assert f"broken {times} time" in project.printed("review")


def test_edits_in_worktrees_count_even_when_those_are_gone(project):
    beside = project.root.with_name("beside")
    project.git("worktree", "add", "-q", str(beside))
    worked(project, folder=beside).prompt("Go").edit(MONEY).edit(f"{beside}-other/{MONEY}")
    worked(project, "two", folder=project.root / ".claude/worktrees/gone").prompt("Go").edit(MONEY)
    worked(project, "three", folder=project.root / "ledgerly").prompt("Go").edit("money.py")
    project.printed("import")
    project.git("worktree", "remove", str(beside))
    assert counts(project, ruled(project, "--never-edit", MONEY)) == (3, 3)


def test_a_rule_about_lines_counts_only_lines_that_an_edit_added_to_its_code(project):
    commit(
        project,
        {"shop.py": "def price(a):\n    total = a\n    return total\n\n\ndef tax(b):\n    return b\n"},
    )
    agent = worked(project).prompt("Go")
    agent.edit("shop.py", "    total = a", "    total = float(a)").edit(
        "shop.py", "return b", "return float(b)"
    )
    agent.edit("shop.py", "x = float(c)", "y = 1\nx = float(c)").edit("notes.md", "", "float(d)")
    project.printed("import")
    assert counts(project, ruled(project, "--rule", "float($X)")) == (3, 2)
    assert counts(project, ruled(project, "--never-write", r"float\(")) == (4, 3)
    assert counts(project, ruled(project, "--rule", "float($X)", "--at", "shop.py::price")) == (1, 1)


def test_what_the_release_imported_is_read_again_or_else_judged_in_outline(project):
    agent = worked(project).prompt("Go").edit(MONEY, "", "float(a)")
    agent.ran(f'git commit -m "{"long " * 60}"').refused(
        "pip install six", "Permission to use Bash was denied"
    )
    project.printed("import")
    as_the_release_imported(project)
    lint, pip = ruled(project, *LINT), ruled(project, "--never-run", "pip")
    assert (counts(project, lint), counts(project, pip)) == ((1, 1), (0, 0))
    kept = agent.path.rename(agent.path.with_suffix(".away"))
    assert counts(project, lint) == (1, 1)
    assert "only an outline is left" in project.printed("audit")
    kept.rename(agent.path)
    assert project.ask("import")["messages"] == 0
    agent.path.unlink()
    assert counts(project, ruled(project, "--never-write", "float")) == (1, 1)


def test_no_secret_ignored_file_or_erased_lesson_is_kept(project):
    commit(project, {".gitignore": "local.cfg\n"})
    early, late = "Deploy only from the walrus host", "Deploy only with the narwhal flag"
    project.printed("delete", project.remember(early), "--yes")
    lesson = project.remember(late)
    agent = worked(project).prompt("Go").edit("local.cfg", "", "plain pelican").edit(".env", "", "A=pelican")
    agent.edit(MONEY, "", f"key = '{TOKEN}'").edit("NOTES.md", "", f"- {early}\n- {late}\n")
    agent.edit("CLAUDE.md", "", late.replace(" the ", " the\n  ")).edit("prod.env", "", "A=pelican")
    agent.ran("cd api && cat > .env <<'EOF'\nA=pelican\nEOF\npip list").ran(
        "cat <<EOF | sh >log\npip list\nEOF"
    )
    project.printed("import")
    assert late in str(project.query("SELECT * FROM acts"))
    project.printed("delete", lesson, "--yes")
    kept = str(project.query("SELECT * FROM acts"))
    assert [word for word in ("pelican", TOKEN, "walrus", "narwhal") if word in kept] == []
    assert "EOF\\npip list" in kept
    assert "sh >log\\npip list" in kept


def test_what_it_finds_joins_the_evidence_once_and_never_beside_a_hooks_record(project):
    live = project.hooked()
    agent = worked(project, live.id).prompt("Earlier").ran("pip install a").ran("uv add b")
    lesson = ruled(project, "--never-run", "pip", "--instead", "uv")
    live.prompt("Now")
    live.ran("pip install c")
    agent.catch_up().prompt("Now").ran("pip install c").resumed_as("a-fork")
    live.stop()
    project.printed("import")
    for _ in range(2):
        assert counts(project, lesson) == (3, 2)
        rows = project.query("SELECT outcome, turn_id IS NULL, at FROM chances ORDER BY at")
        assert [row[:2] for row in rows] == [("broken", 1), ("kept", 1), ("broken", 0)]
        assert START < rows[0][2] < START + 60


def test_a_fork_that_ended_first_does_not_repeat_what_hooks_saw_in_its_parent(project):
    lesson = ruled(project, "--never-run", "pip")
    parent, fork = project.hooked(), project.hooked()
    parent.prompt("Go")
    # Its call is the second record, so it is dated now.
    first = worked(project, parent.id, start=time.time() - 2).prompt("Go").ran("pip install a")
    parent.ran("pip install a")
    parent.stop()
    fork.prompt("Again")
    first.resumed_as(fork.id).catch_up().prompt("Again").ran("pip install b")
    fork.ran("pip install b")
    fork.stop()
    first.catch_up().prompt("Thanks").prompt("Really").prompt("Bye").prompt("Bye now")
    project.printed("import")
    assert "In conversations: broken 2 times" in project.printed("audit")
    assert project.impact_of(lesson)["recurrence"]["broken"] == 2


def test_a_new_rule_is_tried_where_hooks_judged_the_old_one_which_keeps_its_count(project):
    lesson, live = ruled(project, "--never-run", "pip"), project.hooked()
    worked(project).prompt("Earlier").ran("pip install a")
    live.prompt("Go")
    live.ran("pip install b && npm ci")
    live.stop()
    worked(project, live.id).catch_up().prompt("Go").ran("pip install b && npm ci")
    project.printed("import")
    project.printed("audit")
    project.ask("edit", lesson, "--never-run", "npm")
    project.printed("audit")
    assert project.impact_of(lesson)["recurrence"]["broken"] == 1
    project.ask("edit", lesson, "--never-run", "pip")
    assert project.impact_of(lesson)["recurrence"]["broken"] == 2


def test_a_suggested_rule_is_tried_apart_and_stores_nothing(project):
    worked(project).prompt("Go").ran("pip install six")
    project.printed("import")
    found = audited(project, project.remember("Use `uv`, never `pip`"))
    assert (found["conversations"], found["commits"], found["missing"]) == (None, None, [])
    assert found["suggested"]["conversations"] == {"chances": 1, "broken": 1}
    assert "It has no rule. Suggested: " in project.printed("audit")
    assert project.query("SELECT * FROM chances") == []


def test_it_refuses_what_is_no_lesson_and_works_with_nothing_to_go_through(machine):
    project = machine.project(git=False)
    assert "no lessons" in project.printed("audit")
    assert "unknown id" in project.refusal("audit", "nothing")
    found = audited(project, ruled(project, "--never-write", "float", text="Keep `old_total` in `a/b.py`"))
    assert (found["conversations"], found["commits"], found["missing"]) == (
        {"chances": 0, "broken": 0},
        None,
        [],
    )


def test_a_commit_that_changes_a_rules_files_is_a_chance(project):
    commit(project, {"api/a.py": "x = float(a)\n", "CHANGELOG.md": "a\n"})
    project.git("checkout", "-qb", "side")
    commit(project, {"api/b é.py": "# float(b)\n", "api/logo.png": b"\0float("})
    project.git("checkout", "-q", "-")
    commit(project, {"api/a.py": None, "api/moved.py": "x = float(a)\n"})
    commit(project, {"other.py": "y = float(c)\n"})
    project.git("merge", "-q", "--no-ff", "side", "-m", "Merge")
    on_api = ("--at", "api/**")
    lessons = [
        ruled(project, "--rule", "float($X)", *on_api),
        ruled(project, "--never-write", r"float\(", *on_api),
        ruled(project, "--also-change", "CHANGELOG.md", *on_api),
    ]
    assert [counts(project, each, "commits") for each in lessons] == [(3, 1), (3, 2), (3, 2)]


def test_reading_history_runs_nothing_that_the_repository_names(project):
    mark = project.root.with_name("ran")
    commit(project, {".gitattributes": "* diff=own\n", "a.py": "def old_total(): pass\n"})
    commit(project, {"a.py": "x = 1\n"})
    for key in ("diff.own.textconv", "diff.own.command", "diff.external"):
        project.git("config", key, f"touch {mark}; cat")
    found = audited(project, ruled(project, "--never-write", "old_total", text="Call `old_total`"))
    assert (found["commits"]["broken"], found["missing"], mark.exists()) == (1, ["old_total"], False)


NAMED = {
    "Keep handlers in `ledgerly/handlers.py`.": ["ledgerly/handlers.py"],
    "See docs/old.md, and never edit `legacy/`.": ["docs/old.md", "legacy/"],
    "Call `old_total()` and not `to_cents`, `os.getcwd()` or `json_loads`.": ["old_total"],
    "Round in `ledgerly/money.py::round_down`.": ["ledgerly/money.py::round_down"],
    "Run `make lint && make fmt`, or `make test-unit`.": ["make fmt"],
    "Use `npm run build`, `npm run gone` and `npm install`.": ["npm run gone"],
    "Use `mise run ci`, `mise run db:seed` and `mise run gone`.": ["mise run gone"],
    "Use `just deploy`, as `just TASK` lists.": ["just deploy"],
    "Release with `bash scripts/release.sh --dry` or `./tools/ship.sh`.": [
        "scripts/release.sh",
        "tools/ship.sh",
    ],
    "Never create `ledgerly/utils.py`, or use `nosuchprogram --fast`.": [],
    "Read `ledgerly/built/out.js`, `money.py`, `net/http`, `~/.netrc`, `and/or` and Node.js docs.": [],
    "Run `make -C ../other docs`, and make sure of it.": [],
}


def test_it_names_what_a_text_mentions_and_is_gone(project):
    former = ("docs/old.md", "legacy/a.txt", "justfile")
    commit(project, dict.fromkeys(former, "deploy:\n") | {"a.py": "def old_total():\n    json_loads()\n"})
    manifests = {
        "a.py": "",
        "NOTES.md": "old_total\n",
        ".gitignore": "built/\n",
        "Makefile": ".PHONY: fmt\nlint:\n\techo fmt\ntest-%:\n",
        "web/package.json": json.dumps({"scripts": {"build": "tsc"}, "dependencies": {"esgone": "1"}}),
        "mise.toml": "[tasks.ci]\nrun = 'true'\n",
        "mise-tasks/db/seed": "",
    }
    commit(project, dict.fromkeys(former) | manifests)
    (project.root / "legacy").rmdir()
    project.agent().call("record_batch", items=[{"type": "lesson", "content": each} for each in NAMED])
    assert {each["content"]: each["missing"] for each in project.ask("audit")["lessons"]} == NAMED


def test_it_names_what_an_anchor_or_a_rule_needs_and_is_gone(project):
    commit(project, {"gen/a.py": "def build_it():\n    return 1\n", "b.py": "def tidy_up():\n    return 2\n"})
    expected = {
        project.remember("One", "gen/a.py"): ["gen/a.py"],
        project.remember("Two", "b.py::tidy_up"): ["b.py::tidy_up"],
        ruled(project, "--never-edit", "gen/**"): ["gen/**"],
        ruled(project, "--run", "nosuchprogram check"): ["nosuchprogram"],
        ruled(project, "--never-run", "nosuchprogram"): [],
    }
    shutil.rmtree(project.root / "gen")
    commit(project, {"b.py": "LIMIT = 'none'\n"})
    assert {each["id"]: each["missing"] for each in project.ask("audit")["lessons"]} == expected


def test_a_task_in_a_subfolder_is_judged_for_a_rules_file_outside_the_project(project, tmp_path):
    commit(project, {"Makefile": "lint:\n\ttrue\n", "web/Makefile": "bundle:\n\ttrue\n"})
    (file := tmp_path / "AGENTS.md").write_text("- In `web/`, always run `make lint` and `make absent`.\n")
    project.printed("import", str(file))
    [found] = project.ask("audit")["lessons"]
    assert found["missing"] == ["make absent"]
