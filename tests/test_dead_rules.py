"""No rule dies silently: saving one shows what it catches, and review shows one that no longer can."""

import shutil
from pathlib import Path

import pytest

from pmb_lsp.rules.specimens import made_up_line, made_up_path
from tests.support.transcripts import Worked


def saved(project, *flags):
    return project.ask("remember", f"Keep to {' '.join(flags[1::2])}", *flags)


def reasons(project):
    return {each["id"]: " ".join(each["reasons"]) for each in project.ask("review")}


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        (r"\bconsole\.(log|debug)\(", "console.log("),
        (r"^\s*import .*\.css['\"]", " import x.css'"),
        (r"(?i)todo[^(]\d{2,}$", "todox11"),
        (r"[[:upper:]]+\p{Cyrillic}\Q.*\E\z", "AЖ.*"),
        (r"(?<name>a?)\x{41}\B", "xAx"),
        (r"a^b", None),
    ],
)
def test_a_line_is_made_up_for_an_expression_that_can_match(expression, line):
    assert made_up_line({"never_write": expression}) == line


def test_code_is_made_up_for_a_pattern_and_a_file_for_a_glob():
    assert made_up_line({"pattern": "$X.unwrap()", "language": "rust"}) == "x.unwrap()"
    assert made_up_line({"pattern": "shell=True", "language": None}) == "shell=True"
    assert made_up_path("gen/**/*_pb[23].{py,pyi}") == "gen/example_pb2.py"


def test_saving_a_rule_shows_what_it_catches(project):
    project.write("shop.py", "a = 1\ntotal = float(a)  # password = 'hunter2-Xk9!q'\n")
    project.write(".gitignore", "local.py\n")
    project.write("local.py", "eval(walrus)\n")
    agent = Worked(Path(project.machine.env["HOME"]), project.root, "one")
    agent.prompt("Go").ran("cd api && pip install six").ran("echo 'pip install'")
    project.printed("import")
    expected = {
        ("--rule", "float($X)", "--at", "shop.py"): "'[REDACTED:secret]'`, as at shop.py:2.",
        ("--never-write", r"eval\(\w+"): "It would catch a line such as `eval(x`.",
        ("--never-write", "a^b"): "Nothing was found that it catches",
        ("--never-run", "pip"): "`cd api && pip install six`, which an agent has run here. No agent's hooks",
        ("--never-run", "git push --force"): "It would catch `git push --force`.",
        ("--never-edit", "gen/**"): "an edit of gen/example. `gen/**` matches no file here.",
        ("--also-change", "README.md", "--at", "shop.py"): "It would catch an edit of shop.py alone.",
        (
            "--run",
            "tox",
            "--before",
            "git push",
            "--at",
            "shop.py",
        ): "`git push` after an edit of shop.py, with no",
    }
    for flags, words in expected.items():
        assert words in saved(project, *flags)["done"]


def test_an_edit_shows_it_only_if_the_rule_is_new_and_an_agent_is_shown_it_too(project):
    lesson = project.remember("Mind the installer")
    assert "It would catch `pip`." in project.ask("edit", lesson, "--never-run", "pip")["done"]
    assert "catch" not in project.ask("edit", lesson, "--when", "installing")["done"]
    agent = project.agent()
    assert (
        "It would catch `npm`."
        in agent.call("annotate_lesson", ulid=lesson, rule={"never_run": "npm"})["done"]
    )
    stored = agent.call(
        "record_batch", items=[{"type": "lesson", "content": "A", "rule": {"never_run": "sudo"}}]
    )
    assert stored["rules"] == {stored["ids"][0]: "It would catch `sudo`."}


def test_a_rule_whose_files_or_command_are_gone_comes_up_in_review(project):
    project.write("Makefile", "lint:\n")
    project.write("gen/a.py", "")
    files, task = saved(project, "--never-edit", "gen/**")["id"], saved(project, "--run", "make lint")["id"]
    saved(project, "--never-run", "nosuchprogram")
    saved(project, "--never-edit", "vendor/**", "--scope", "user")
    assert reasons(project) == {}
    project.write("Makefile", "check:\n")
    (project.root / "gen/a.py").unlink()
    assert reasons(project) == {
        files: "its rule no longer works: `gen/**` matches no file",
        task: "its rule no longer works: this project has no `make lint`",
    }
    editor = project.editor()
    for row in project.ask("review"):
        [removal] = [each for each in row["actions"] if each["label"] == "Remove its rule"]
        editor.command(removal["command"], **removal["argument"])
    assert reasons(project) == {}


def test_a_rule_that_no_hook_reports_to_any_more_comes_up_until_a_person_keeps_it(project):
    lesson = saved(project, "--never-run", "pip")["id"]
    saved(project, "--never-write", "TODO")
    assert reasons(project) == {}
    project.printed("connect", "claude-code")
    assert reasons(project) == {}
    (project.root / ".claude/settings.local.json").unlink()
    assert [*reasons(project)] == [lesson]
    assert "no agent's hooks report to it any more" in reasons(project)[lesson]
    project.printed("confirm", lesson)
    assert reasons(project) == {}


def test_a_program_that_a_rule_needs_is_missed_unless_the_project_installs_it(project):
    lesson = saved(project, "--run", "nosuchlinter .")["id"]
    assert reasons(project) == {lesson: "its rule cannot work here: `nosuchlinter` is not installed"}
    project.write("requirements-dev.txt", "nosuchlinter==1\n")
    project.ask("remember", "Mind the installer", "--never-run", "pip", "--instead", "nosuchinstaller")
    assert reasons(project) == {}


def test_hooks_that_someone_else_wired_are_missed_too(project):
    project.printed("connect", "claude-code")
    shutil.rmtree(project.machine.home / "hooked")
    lesson = saved(project, "--never-run", "pip")["id"]
    (project.root / ".claude/settings.local.json").unlink()
    assert "no agent's hooks report to it any more" in reasons(project)[lesson]


@pytest.mark.parametrize(
    ("makefile", "is_gone"),
    [
        ("include $(wildcard parts/*.mk)\n-include .env\n", True),
        ("BINARY := shop\n$(BINARY):\n", True),
        ("BINARY := $(shell pwd)/shop\n$(BINARY):\n", True),
        ("$(OUT)/a lint $(OUT)/b:\n", False),
        ("CHECKS = $(sort $(shell ls checks))\n$(CHECKS):\n", False),
        ("include $(SHARED)/go.mk\n", False),
        ("-include local.mk\n", False),
        ("CHECKS = fmt lint\n$(CHECKS):\n", False),
        ("CHECKS = fmt\nCHECKS += lint\n$(CHECKS):\n", False),
    ],
)
def test_a_makefile_is_read_with_its_own_parts_and_plain_variables(project, makefile, is_gone):
    project.write("parts/docs.mk", "docs:\n")
    project.write("Makefile", makefile)
    assert ("has no `make lint`" in saved(project, "--run", "make lint")["done"]) == is_gone


def test_nobody_is_advised_to_enforce_a_rule_that_cannot_be_kept(project):
    project.write("CLAUDE.md", "- Run `make lint` before committing.\n")
    project.write("Makefile", "check:\n")
    for name in "abc":
        agent = Worked(Path(project.machine.env["HOME"]), project.root, name)
        agent.prompt("Go").edit("a.py").ran("git commit")
    project.printed("import")
    [(lesson, reason)] = reasons(project).items()
    assert reason.endswith("But this project has no `make lint`")
    project.printed("accept", lesson)
    assert "`pmb-lsp audit` counts" in project.printed("impact")
    project.printed("audit")
    assert project.ask("impact")["next_steps"] == []
    project.write("Makefile", "lint:\n")
    assert [each["step"] for each in project.ask("impact")["next_steps"]] == ["enforce"]
