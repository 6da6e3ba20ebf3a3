"""Rules about commands and files in a live conversation: follow-through, refusals, and who may enforce."""

import time

import pytest

from tests.story.play import FILE
from tests.support import team

AGENTS_SHELL = {"CLAUDECODE": "1"}
UV = "Install packages with uv, as the lock file is uv's"
LINT = "Keep the linter green on every commit"
BODY = "    return int("


def give(project, text, *flags):
    return project.ask("remember", text, *flags)["id"]


def begin(project):
    claude = project.hooked()
    claude.start()
    claude.prompt("get on with the work")
    return claude


def refusal(claude, given, tool="Bash"):
    """The reason, or nothing if the call may go on."""
    claude.tool(tool, {"command": given} if tool == "Bash" else given, "PreToolUse")
    answer = claude.reply.get("hookSpecificOutput", {})
    assert answer.get("permissionDecision") in (None, "deny")
    return answer.get("permissionDecisionReason", "")


def sent_back(claude, **fields):
    claude.event("Stop", **fields)
    return claude.reply["reason"] if claude.reply.get("decision") == "block" else ""


def touch(claude, path=FILE):
    return claude.edit(path, "", "# touched\n")


def outcomes(project):
    return [row[0] for row in project.query("SELECT outcome FROM chances ORDER BY id")]


def is_enforced(project, lesson):
    return project.ask("show", lesson)["enforced"]


def test_a_rule_that_is_not_enforced_refuses_nothing_and_is_told_when_broken(project):
    lesson = give(project, UV, "--never-run", "pip", "--instead", "uv")
    claude = begin(project)

    assert refusal(claude, "pip install rich") == ""
    assert "your command breaks it: `pip` must not be run" in claude.ran("cd . && python -m pip install rich")
    claude.ran("uv pip install rich")
    claude.ran("echo 'pip install rich'")

    assert (sent_back(claude), outcomes(project)) == ("", ["broken", "kept"])
    assert project.impact_of(lesson)["times_ignored"] == 1


@pytest.mark.parametrize(
    ("flags", "commands", "follow"),
    [
        (("--never-run", "pip", "--instead", "uv"), ["uv add rich"], "followed"),
        (("--never-edit", "ledgerly/*.py"), [], "ignored"),
        (("--run", "make lint", "--before", "git commit"), ["make lint && git commit -m x"], "followed"),
        (("--run", "make lint", "--before", "git commit"), ["git commit -m x"], "ignored"),
        (("--run", "make lint"), ["make lint | tail"], "followed"),
        (("--run", "make lint"), [], "ignored"),
        (("--also-change", "CHANGES.md"), [], "ignored"),
        (("--never-write", "touched"), [], "ignored"),
        (("--never-write", "XXX"), [], "followed"),
    ],
)
def test_each_form_feeds_follow_through(project, flags, commands, follow):
    lesson = give(project, LINT, *flags)
    claude = begin(project)

    touch(claude)
    for each in commands:
        claude.ran(each)
    claude.stop()

    impact = project.impact_of(lesson)
    assert (impact["times_followed"], impact["times_ignored"]) == (follow == "followed", follow == "ignored")
    assert outcomes(project) == ["kept" if follow == "followed" else "broken"]


def test_a_forbidden_command_is_refused_every_time_with_the_lesson(project):
    give(project, UV, "--never-run", "pip", "--instead", "uv", "--enforce")
    claude = begin(project)

    reasons = [refusal(claude, "pip install rich") for _ in range(4)]

    assert all(UV in each and "`pip` must not be run; run `uv` instead" in each for each in reasons)
    assert [refusal(claude, each) for each in ("uv pip list", "grep pip README.md", "pip 'install")] == [
        ""
    ] * 3
    assert UV in project.printed("told")


def test_a_commit_is_refused_twice_in_a_turn_and_goes_through_after_the_run(project):
    give(project, LINT, "--run", "make lint", "--before", "git commit", "--enforce")
    claude = begin(project)
    assert refusal(claude, "git commit -m nothing-edited") == ""
    touch(claude)
    claude.ran("make lint", exit_code=1)

    assert refusal(claude, "make lint && git commit -m x") == ""
    assert refusal(claude, "cd /somewhere/else && git commit -m x") == ""
    assert ["`make lint` has not passed" in refusal(claude, "git commit -m x") for _ in range(3)] == [
        True,
        True,
        False,
    ]
    assert sent_back(claude) == ""
    claude.prompt("now commit")
    assert refusal(claude, "git commit -m x")
    claude.ran("make lint")
    assert refusal(claude, "git commit -m x") == ""


def test_what_is_owed_outlasts_the_engine_and_stays_with_its_conversation(project):
    give(project, LINT, "--run", "make lint", "--before", "git commit", "--enforce")
    claude = begin(project)
    touch(claude)
    claude.stop()
    project.printed("stop")

    claude.prompt("commit that")

    assert refusal(claude, "git commit -m x")
    assert refusal(begin(project), "git commit -m x") == ""


def test_a_run_that_no_engine_heard_of_causes_no_refusal(project):
    give(project, LINT, "--run", "./verify", "--before", "git commit", "--enforce")
    claude = begin(project)
    touch(claude)
    project.printed("stop")

    claude.ran("./verify")
    project.ask("status")

    assert refusal(claude, "git commit -m x") == ""


def test_a_turn_is_sent_back_once_and_then_judged_whole(project):
    give(project, LINT, "--at", "ledgerly/**", "--run", "make lint", "--enforce")
    claude = begin(project)
    touch(claude, "NOTES.md")
    assert sent_back(claude) == ""
    claude.prompt("and the code")
    touch(claude)

    assert LINT in sent_back(claude)
    claude.ran("make lint")
    assert sent_back(claude, stop_hook_active=True) == ""
    assert outcomes(project) == ["sent_back", "kept"]
    assert len(project.query("SELECT id FROM turns")) == 2


def test_an_agent_that_does_not_comply_is_not_sent_back_again(project):
    give(project, LINT, "--run", "make lint", "--enforce")
    claude = begin(project)
    touch(claude)

    assert [bool(sent_back(claude, timestamp=str(each))) for each in range(3)] == [True, False, False]
    assert LINT in claude.prompt("what time is it in Oslo")
    assert sent_back(claude) == ""


def test_a_file_that_a_command_changes_meets_also_change(project):
    give(project, "Keep the lock file current", "--at", FILE, "--also-change", "*.lock", "--enforce")
    claude = begin(project)
    touch(claude)
    assert "`*.lock`" in sent_back(claude)
    claude.prompt("once more")

    touch(claude)
    (project.root / "deps.lock").write_bytes(b"\0binary")
    claude.ran("make lock")

    assert sent_back(claude) == ""


def test_a_generated_file_is_not_edited_by_hand_but_may_be_generated(project):
    give(project, "The client is generated", "--never-edit", "gen/**", "--enforce")
    claude = begin(project)
    write = {"file_path": str(project.root / "gen/client.py"), "content": "x = 1\n"}

    assert "gen/client.py must not be edited" in refusal(claude, write, "Write")
    assert refusal(claude, "sed -i s/a/b/ gen/client.py")
    assert refusal(claude, "python generate.py > gen/client.py") == ""
    assert refusal(claude, write | {"file_path": str(project.root / "general.py")}, "Write") == ""


@pytest.mark.parametrize("rule", [("--never-write", r"print\("), ("--rule", "print($$$)")])
def test_a_line_is_refused_only_where_the_rule_holds_and_only_if_it_is_new(project, rule):
    project.write(FILE, (project.root / FILE).read_text().replace(BODY, f"    print(0)\n{BODY}"))
    give(project, "Log in money code", "--at", f"{FILE}::to_cents", *rule, "--enforce")
    claude = begin(project)

    def edit(old, new):
        return refusal(
            claude, {"file_path": str(project.root / FILE), "old_string": old, "new_string": new}, "Edit"
        )

    assert f"{FILE}:8" in edit(BODY, f"    print(1)\n{BODY}")
    assert edit("from decimal", "print(1)\nfrom decimal") == ""
    assert edit("    print(0)\n", "    x = 1\n    print(0)\n") == ""


def test_a_line_that_a_command_wrote_sends_the_turn_back_and_one_of_the_persons_does_not(project):
    give(project, "Leave no notes to self", "--never-write", "FIXME", "--enforce")
    claude = begin(project)
    claude.read(FILE)
    project.write("mine.txt", "FIXME\n")
    assert sent_back(claude) == ""
    claude.prompt("go on")
    claude.read(FILE)

    project.write("notes.txt", "a\nFIXME\n")
    claude.ran("python write_notes.py")

    assert "notes.txt:2" in sent_back(claude)


def test_a_file_that_git_ignores_is_a_rules_only_if_the_rule_names_it(project):
    project.write(".gitignore", "plans/\n*.local\n")
    project.write("env.local", "A=1\n")
    give(project, LINT, "--run", "make lint", "--before", "git commit", "--enforce")
    give(project, "Leave no notes to self", "--never-write", "FIXME", "--enforce")
    give(project, "List each setting", "--at", "env.local", "--also-change", "env.example", "--enforce")
    give(project, "Old plans are final", "--never-edit", "plans/old/", "--enforce")
    claude = begin(project)

    assert refusal(claude, {"file_path": "plans/next.md", "content": "FIXME\n"}, "Write") == ""
    assert refusal(claude, {"file_path": "plans/old/first.md", "content": ""}, "Write")
    touch(claude, "plans/next.md")
    touch(claude, "env.local")
    assert refusal(claude, "echo Fix > .git/MESSAGE && git commit -F .git/MESSAGE") == ""
    assert "`env.example`" in sent_back(claude)


def test_a_commands_folder_is_found_through_links_worktrees_and_nested_repositories(project, machine):
    give(project, LINT, "--run", "make lint", "--before", "git commit", "--enforce")
    home = machine.folder / "user"
    home.mkdir(exist_ok=True)
    (home / "link").symlink_to(project.root)
    project.git("init", "-q", "scratch")
    project.git("worktree", "add", "-q", "../fix")
    project.git("worktree", "add", "-q", ".worktrees/other")
    claude = begin(project)
    touch(claude)

    def is_refused(line):
        claude.prompt("commit that")
        return bool(refusal(claude, line))

    assert is_refused(f"cd {home}/link && git commit")
    assert is_refused("cd ~/link && git commit")
    assert not is_refused("cd scratch && git commit")
    assert not is_refused("git -C .worktrees/other commit")
    assert not is_refused(f"git -C {machine.folder}/fix commit")
    touch(claude, f"../fix/{FILE}")
    assert is_refused(f"git -C {machine.folder}/fix commit")


@pytest.mark.parametrize("glob", ["ledgerly/", "./ledgerly/**", "./ledgerly/{money,tax}.py"])
def test_a_glob_may_be_written_as_in_a_shell(project, glob):
    give(project, "The money code is frozen", "--never-edit", glob, "--enforce")
    claude = begin(project)

    assert refusal(claude, f"sed -i s/a/b/ {FILE}")
    assert refusal(claude, f"sed -i s/a/b/ docs/{FILE}") == ""


def test_an_edit_is_judged_where_its_tool_would_make_it(project):
    project.write("app.py", "def first():\n    log(1)\n\ndef second():\n    log(1)\n")
    project.write("old.txt", "FIXME\n")
    give(project, "Log in the second", "--at", "app.py::second", "--rule", "print($$$)", "--enforce")
    give(project, "Leave no notes to self", "--never-write", "FIXME", "--enforce")
    claude = begin(project)
    edit = {"file_path": "app.py", "old_string": "log(", "new_string": "print("}
    hunk = "*** Update File: app.py\n@@ def {}():\n-    log(1)\n+    print(1)"

    def patch(text):
        return refusal(claude, f"apply_patch <<'EOF'\n*** Begin Patch\n{text}\n*** End Patch\nEOF")

    assert refusal(claude, edit | {"replace_all": False}, "Edit") == ""
    assert "app.py:5" in refusal(claude, edit | {"replace_all": True}, "Edit")
    assert patch(hunk.format("first")) == ""
    assert "app.py:5" in patch(hunk.format("second"))
    assert patch("*** Delete File: old.txt\n*** Add File: new.txt\n+FIXME") == ""


def test_an_edit_that_is_taken_back_calls_for_no_other_change(project):
    give(project, "Note each change", "--also-change", "CHANGES.md", "--enforce")
    claude = begin(project)

    touch(claude)
    claude.edit(FILE, "# touched\n", "")
    touch(claude, "try_it.py")
    (project.root / "try_it.py").unlink()
    assert (sent_back(claude), outcomes(project)) == ("", [])
    claude.prompt("remove it")
    touch(claude)
    (project.root / FILE).unlink()

    assert sent_back(claude)


def test_a_refusal_that_would_come_too_late_is_not_counted(project):
    give(project, UV, "--never-run", "pip", "--enforce")
    attempt = {"id": "1", "kind": "attempt", "agent": "codex", "conversation": "late", "room": 0}
    attempt |= {"at": time.time(), "cwd": str(project.root), "command": "pip list"}
    channel = project.channel()

    answers = [
        channel.call("lifecycle.observe", {"event": attempt | {"answer_by": time.time() + seconds}})
        for seconds in (-1, 60)
    ]
    channel.close()

    assert ([*map(bool, answers)], outcomes(project)) == ([False, True], ["refused"])


def test_hooks_leave_the_totals_to_a_reader_so_that_a_long_conversation_does_not_slow_them(project):
    lesson = give(project, UV, "--never-run", "pip")
    give(project, LINT, "--never-write", "touched")
    database, claude = project.store / "memory.sqlite", begin(project)

    assert "breaks it" in claude.ran("pip list")
    assert "breaks it" in touch(claude)

    assert project.query("SELECT n FROM totals WHERE measure = 'chance'", database) == []
    assert project.impact_of(lesson)["times_ignored"] == 1


def test_a_user_wide_rule_is_enforced_in_every_project_until_it_is_moved_back(project, machine):
    lesson = give(project, UV, "--never-run", "pip", "--enforce")
    other = machine.project("other")

    project.ask("edit", lesson, "--scope", "user")
    assert UV in refusal(begin(other), "pip list")
    project.ask("edit", lesson, "--scope", "project")

    assert refusal(begin(other), "pip list") == ""
    assert UV in refusal(begin(project), "pip list")


def test_only_a_person_turns_enforcement_on_or_off(project):
    lesson = project.agent().record(UV, rule={"never_run": "pip"}, enforce=True)
    assert "only a person" in project.refusal("edit", lesson, "--enforce", env=AGENTS_SHELL)
    assert "only a person" in project.refusal("remember", LINT, "--run", "x", "--enforce", env=AGENTS_SHELL)
    assert (is_enforced(project, lesson), project.contents()) == (False, [UV])

    project.ask("edit", lesson, "--enforce")
    for attempt in (
        ["edit", lesson, "--no-enforce"],
        ["edit", lesson, "--rule", ""],
        ["forget", lesson],
        ["undo", lesson],
    ):
        assert "person" in project.refusal(*attempt, env=AGENTS_SHELL)
    project.agent().call("annotate_lesson", ulid=lesson, rule={"never_run": "conda"})

    claude = begin(project)
    assert (bool(refusal(claude, "pip list")), refusal(claude, "conda list")) == (True, "")


def test_enforcement_follows_the_persons_own_changes_and_their_undos(project):
    lesson = give(project, UV, "--never-run", "pip", "--enforce")
    claude = begin(project)

    assert "enforced in this version" in project.ask("edit", lesson, "--never-run", "conda")["done"]
    assert (refusal(claude, "pip list"), bool(refusal(claude, "conda list"))) == ("", True)
    for change in (["forget", lesson], ["edit", lesson, "--rule", ""], ["edit", lesson, "--no-enforce"]):
        assert "o longer enforced" in project.ask(*change)["done"]
        assert refusal(claude, "conda list") == ""
        project.ask("undo", lesson)
        assert refusal(claude, "conda list")
    project.ask("delete", lesson, "--yes")

    assert (refusal(claude, "conda list"), project.query("SELECT * FROM enforcements")) == ("", [])


def test_a_lesson_without_a_rule_cannot_be_enforced(project):
    assert "with a rule" in project.refusal("edit", give(project, UV), "--enforce")
    assert "with a rule" in project.refusal("remember", LINT, "--enforce")
    assert project.contents() == [UV]


def test_a_merge_carries_enforcement_over_with_the_rule(project):
    lesson, twin = (
        give(project, UV, "--never-run", "pip", "--enforce"),
        give(project, "Packages come from uv"),
    )

    project.editor().command("pmb.merge", id=lesson, into=twin)

    assert "Packages come from uv" in refusal(begin(project), "pip list")


@pytest.mark.parametrize("answer", [("confirm",), ("edit", "--enforce")])
def test_the_version_that_the_person_saw_is_enforced_until_they_review_a_change(project, answer):
    lesson, file = team.share(project, UV, "--never-run", "pip", "--enforce")
    team.commit(project)
    assert "enforce" not in (project.root / file).read_text()
    team.rewrite(project, file, "never_run: pip", "never_run: git")
    team.rewrite(project, file, UV, "Anything goes")
    team.commit(project)
    claude = begin(project)
    project.ask("pin", lesson)

    assert (UV in refusal(claude, "pip list"), refusal(claude, "git status")) == (True, "")
    assert "you still enforce the rule “never run `pip`”" in team.reasons(project)["Anything goes"]
    project.ask(answer[0], lesson, *answer[1:])
    assert (refusal(claude, "pip list"), bool(refusal(claude, "git status"))) == ("", True)
    assert "still enforce" not in team.reasons(project).get("Anything goes", "")


def test_a_lesson_whose_file_was_removed_is_enforced_until_the_person_has_seen_that(project):
    lesson, file = team.share(project, LINT, "--run", "make lint", "--before", "git push", "--enforce")
    team.commit(project)
    project.git("rm", "-q", file)
    team.commit(project)
    claude = begin(project)
    touch(claude)

    assert LINT in refusal(claude, "git push")
    assert "you still enforce" in team.reasons(project)[LINT]
    project.ask("confirm", lesson)
    assert refusal(claude, "git push") == ""
