"""`pmb-lsp check`, on real repositories."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from wcmatch import glob

from pmb_lsp.code.anchors.globs import _flags, fault_of, matching
from pmb_lsp.exchange.shared_files import FOLDER
from tests.support.machine import REPOSITORY
from tests.support.team import commit, worktree_of

NO_FLOAT, NO_TODO, CHANGELOG = "float($X)", "{never_write: TODO}", "{also_change: CHANGELOG.md}"
CART = "class Cart:\n    def total(self):\n        return 1\n\n    def size(self):\n        return 2\n"


def give(project, rule, anchor="", text="Mind this", name="rule"):
    project.write(f"{FOLDER}/{name}.md", f"---\nrule: {rule}\nanchor: {anchor}\n---\n{text}\n")


def broken(project, *options, env=None):
    finished = project.run("check", "--format", "json", *options, env=env)
    assert finished.stderr == ""
    found = [(each["path"], each["line"]) for each in json.loads(finished.stdout)["breaches"]]
    assert finished.returncode == bool(found)
    return found


def error(project, *options):
    finished = project.run("check", *options)
    assert finished.returncode == 2
    return finished.stderr


def test_only_new_lines_break_a_rule(project):
    give(project, NO_FLOAT, text="Never use float for money")
    give(project, "{never_run: pip}", name="uv")
    project.write("a.py", "x = float(1)\ny = 2\n")
    commit(project)
    project.write("a.py", "y = 2\nif y:\n    x = float(1)\n")
    assert broken(project) == []

    project.write("a.py", "x = float(1)\n# float(2)\né = float(3)\n")
    assert project.run("check").stdout.splitlines() == [
        "a.py:3:5: Never use float for money",
        f"  It breaks the rule float($X) ({FOLDER}/rule.md)",
        "1 of 1 rule broken in 1 changed file. Left out: 1 rule about what an agent does.",
    ]


@pytest.mark.parametrize(("rule", "line"), [(NO_FLOAT, "x = float(1)\n"), (NO_TODO, "# TODO\n")])
def test_a_rename_or_a_move_is_not_new_but_a_copy_is(project, rule, line):
    give(project, rule)
    project.write("a.py", f"{CART}{line}")
    commit(project)

    (project.root / "a.py").rename(project.root / "b.py")
    assert broken(project) == []
    project.write("b.py", CART)
    project.write("c.py", line)
    assert broken(project) == []
    project.write("b.py", f"{CART}{line}")
    assert broken(project, "--json") == [("c.py", 1)]


def test_a_change_inside_a_call_of_several_lines_is_seen(project):
    give(project, "get($URL)")
    project.write("a.py", "get(\n    url,\n\n    timeout=5\n)\n")
    commit(project)
    project.write("a.py", "get(\n    url\n)\n")

    assert broken(project) == [("a.py", 1)]


@pytest.mark.parametrize(
    "anchor", ["", "app", "./app/", "app/[id]/cart.py", "*.py", "app/**/c*.py", "app/[id]/cart.py::size"]
)
def test_anchors_limit_a_rule_as_in_the_editor(project, anchor):
    paths = ["app/[id]/cart.py", "app/other.py", "top.py"]
    for path in paths:
        project.write(path, CART)
    give(project, NO_FLOAT, anchor)
    commit(project)
    for path in paths:
        project.write(path, CART.replace("1", "float(1)").replace("2", "float(2)"))

    editor, underlined = project.editor(), []
    for path in paths:
        editor.open(path)
        if anchor and not editor.titles(path):  # nothing is published for a file without the lesson
            continue
        while (found := editor.expect("textDocument/publishDiagnostics"))["uri"] != editor.uri(path):
            pass
        underlined += [(path, each["range"]["start"]["line"] + 1) for each in found["diagnostics"]]

    assert broken(project) == underlined != []


def test_an_anchor_follows_its_file_and_a_lost_symbol_is_named(project):
    project.write("a.py", CART)
    give(project, NO_FLOAT, "a.py::Cart.total")
    commit(project)
    project.git("mv", "a.py", "b.py")
    project.write("b.py", CART.replace("1", "float(1)"))
    assert broken(project) == [("b.py", 3)]

    project.write("b.py", CART.replace("1", "float(1)").replace("total", "sum"))
    finished = project.run("check")
    assert (finished.returncode, "a.py::Cart.total names no one symbol" in finished.stderr) == (0, True)


def test_deletions_and_binary_files_count_for_also_change_but_a_touch_does_not(project):
    give(project, CHANGELOG, "assets/**")
    project.write("assets/old.txt", "old\n")
    project.write("CHANGELOG.md", "One\n")
    commit(project)
    os.utime(project.root / "assets/old.txt", (0, 0))
    os.utime(project.root / "CHANGELOG.md", (0, 0))
    assert broken(project) == []

    (project.root / "assets/old.txt").unlink()
    assert broken(project) == [("assets/old.txt", None)]
    (project.root / "assets/logo.png").write_bytes(b"\x89PNG\0TODO")
    assert broken(project) == [("assets/logo.png", None)]
    project.write("CHANGELOG.md", "Two\n")
    assert broken(project) == []


def test_staged_reads_the_index_that_git_gives_its_hook(project):
    give(project, NO_TODO)
    commit(project)
    project.write("a.txt", "TODO\n")
    assert broken(project, "--staged") == []

    project.git("add", "a.txt")
    project.write("a.txt", "done\n")
    assert (broken(project, "--staged"), broken(project)) == ([("a.txt", 1)], [])

    (project.root / ".git/other").write_bytes((project.root / ".git/index").read_bytes())
    project.git("reset", "-q")
    assert broken(project, "--staged", env={"GIT_INDEX_FILE": ".git/other"}) == [("a.txt", 1)]


def test_a_branch_answers_only_for_its_own_lines(project):
    give(project, NO_TODO)
    project.write("old.txt", "TODO old\n")
    commit(project)
    project.git("branch", "trunk")
    topic = worktree_of(project, "topic")
    topic.write("deep/mine.txt", "TODO mine\n")
    commit(topic)
    project.git("checkout", "-q", "trunk")
    project.write("old.txt", "TODO theirs\n")
    commit(project)

    assert broken(topic.at("deep"), "--base", "trunk") == [("deep/mine.txt", 1)]
    topic.git("merge", "-q", "--no-commit", "trunk")
    assert broken(topic, "--staged") == broken(topic) == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_files_before_the_first_commit(machine):
    project = machine.project(git=False)
    project.git("init", "-q")
    give(project, "{never_write: 'TODO$'}", text="Never end a line in TODO")
    names = ["-a b.txt", "new\nline", 'é, "q": 5%.txt', os.fsdecode(b"\xff")]
    for name in names:
        (project.root / name).write_bytes(b"one\r\nTODO\r\n")
    (project.root / "wide.txt").write_text("one\nTODO\n", encoding="utf-16")
    (project.root / "link").symlink_to("wide.txt")
    wanted = sorted((name, 2) for name in [*names, "wide.txt"])

    assert broken(project) == wanted
    project.git("add", "-A")
    assert broken(project, "--staged") == wanted
    assert len(project.run("check").stdout.splitlines()) == 2 * len(wanted) + 1


def test_each_error_names_its_cause(project, machine):
    commit(project)
    project.git("tag", "first")
    project.write("a.txt", "a\n")
    commit(project)
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../shallow")

    assert "git knows no commit 'nowhere'" in error(project, "--base", "nowhere")
    assert "git knows no commit '--all'" in error(project, "--base=--all")
    assert "fetch-depth: 0" in error(project.at("../shallow"), "--base", "first")
    assert "not both" in error(project, "--staged", "--base", "first")
    assert "not in a git repository" in error(machine.project("plain", git=False))


@pytest.mark.parametrize(
    ("rule", "anchor", "cause"),
    [
        ("float(", "", "invalid pattern"),
        ("{never_write: '(a'}", "", "invalid never_write"),
        ("{also_change: ../x}", "", "leads outside"),
        (NO_FLOAT, "../a.py", "inside the repository"),
        ("{never_write: a, also_change: b}", "", "at line 2"),
    ],
)
def test_a_faulty_file_is_an_error_and_the_others_still_apply(project, rule, anchor, cause):
    give(project, rule, anchor, name="faulty")
    give(project, NO_TODO)
    project.write("a.txt", "TODO\n")

    finished = project.run("check")

    assert (finished.returncode, finished.stdout[:10]) == (2, "a.txt:1:1:")
    assert finished.stderr.startswith(f"Error: {FOLDER}/faulty.md: ")
    assert cause in finished.stderr


def test_annotations_and_sarif_keep_text_as_text(project):
    give(project, "{never_write: 'TO{1}DO'}", text="100% sure\n::error::no")
    project.write("a, b%.txt", "é TODO\n")

    annotation, _ = project.run("check", "--format", "github").stdout.splitlines()
    [run] = json.loads(project.run("check", "--format", "sarif").stdout)["runs"]

    place = "file=a%2C b%25.txt,line=1,endLine=1,col=3,endColumn=7,title=pmb-lsp"
    assert annotation.startswith(f"::error {place}::100%25 sure%0A::error::no%0AIt breaks")
    [result] = run["results"]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "rule"
    assert "TO{{1}}DO" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2C%20b%25.txt", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 1, "startColumn": 3, "endLine": 1, "endColumn": 7},
    }


@pytest.mark.skipif(sys.platform == "win32", reason="the traps are shell commands")
def test_the_hook_runs_nothing_writes_nothing_and_imports_little(project, tmp_path):
    give(project, NO_FLOAT, "**/*.py")
    give(project, CHANGELOG, name="log")
    project.write(".gitattributes", "* filter=trap diff=trap\n")
    project.write("a.py", "x = 1\n")
    commit(project)
    project.write("a.py", "x = float(1)\n")
    project.git("add", "a.py")
    os.utime(project.root / ".git/index", (1, 1))  # so that git doubts every file, and reads it
    home = tmp_path / "empty"
    for key in ("filter.trap.clean", "diff.trap.textconv", "diff.external", "core.fsmonitor"):
        project.git("config", key, f"mkdir {home}; cat")
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(REPOSITORY)}

    for arguments in (hook["entry"].split()[1:], ["check"]):
        command = [sys.executable, "-X", "importtime", "-m", "pmb_lsp", *arguments]
        finished = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)

        assert (finished.returncode, finished.stdout.count("a.py:")) == (1, 2)
        imported = {line.rpartition(" ")[2] for line in finished.stderr.splitlines()}
        slow = {"click", "numpy", "pydantic", "sqlite3", "dataclasses", "wcmatch", "pmb_lsp.domain.redaction"}
        assert imported & {"yaml", *slow} == {"yaml"}
    assert (home.exists(), (project.root / ".git/index").stat().st_mtime) == (False, 1)


def _paths(*names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=4).map("/".join)


@settings(max_examples=300)
@given(_paths("a", "b.c", "*", "**", "*.c", "a*", ".*", "*a*"), _paths("a", "b.c", ".c", "a.c", "ba", "A"))
def test_a_plain_glob_matches_as_wcmatch_has_it(pattern, path):
    assert fault_of(pattern) or matching(pattern, [path]) == glob.globfilter([path], pattern, flags=_flags())
