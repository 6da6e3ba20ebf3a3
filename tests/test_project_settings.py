"""The settings in a repository's own file: a stranger's data, until a person accepts what they were shown."""

import json

import pytest

from pmb_lsp.outcomes.junit.finder import ReportFinder
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import saved_settings
from pmb_lsp.workspace.settings_shared_file import FILE, read_shared_file
from tests.editors.dashboard.served import Served
from tests.support.machine import eventually

FIRST = "[checks]\ntest = ['./ci/verify']\n\n[secrets]\npatterns = ['ACME-[0-9]{12}']\n"
SECOND = "[checks]\ntest = ['./ci/all']\n"
VERSION = {"checks.test": ("./ci/verify",), "secrets.patterns": ("ACME-[0-9]{12}",)}
SECRET = "ACME-123456789012"
AS_AGENT = {"CLAUDECODE": "1"}


def waiting(project):
    return [row for row in project.ask("review") if row["kind"] == "settings"]


def accept(project, text):
    project.write(FILE, text)
    [row] = waiting(project)
    return project.ask("accept", row["id"])


def value(project, key="checks.test"):
    return project.ask("config", "get", key)[key]


def redacts(project):
    return SECRET not in project.ask("remember", f"The build uses {SECRET} today")["content"]


def doctors_word(project):
    return [each for each in project.ask("doctor")["checks"] if each["check"] == "settings"]


def read(root, data):
    (root / FILE).parent.mkdir(exist_ok=True)
    (root / FILE).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_shared_file(root)


def test_they_apply_only_once_a_person_has_accepted_them(project):
    project.write(FILE, FIRST + "allow = ['hunter2']\n[inject]\nmax_tokens = 0\n")
    [row] = waiting(project)
    assert row["reasons"][1:3] == [
        "adds to checks.test: `./ci/verify`",
        "adds to secrets.patterns: `ACME-[0-9]{12}`",
    ]
    assert "'secrets.allow' cannot be set" in row["reasons"][3]
    assert all(reason in row["actions"][0]["confirm"] for reason in row["reasons"][1:])
    assert "waits for you" in doctors_word(project)[-1]["detail"]
    for command in ("accept", "confirm", "undo"):
        assert "only a person" in project.refusal(command, row["id"], env=AS_AGENT)
    assert (value(project), redacts(project)) == ([], False)
    assert "./ci/verify" in project.printed("show", row["id"])

    assert "pmb-lsp redact" in project.ask("accept", row["id"])["done"]
    assert (value(project), redacts(project), waiting(project)) == (["./ci/verify"], True, [])
    assert (value(project, "inject.max_tokens"), value(project, "secrets.allow")) == (1200, [])
    assert 'checks.test = ["./ci/verify"]  # shared' in project.printed("config")

    assert project.ask("undo", row["id"])["undo"]["command"] == "pmb.accept"
    assert (value(project), value(project, "secrets.patterns"), len(waiting(project))) == ([], [], 1)


def test_what_is_accepted_is_what_was_shown(project):
    project.write(FILE, FIRST)
    [row] = waiting(project)
    project.write(FILE, SECOND)
    assert "has changed since it was shown" in project.refusal("accept", row["id"])
    assert value(project) == []


def test_a_change_waits_while_the_last_version_holds_and_no_pattern_is_ever_lost(project):
    accept(project, FIRST)
    project.write(FILE, "# Ours\nsecrets.patterns=[ 'ACME-[0-9]{12}' ]\nchecks.test = \"./ci/verify\"")
    assert not waiting(project)

    project.write(FILE, SECOND)
    [row] = waiting(project)
    assert row["reasons"][1:] == [
        "adds to checks.test: `./ci/all`",
        "removes from checks.test: `./ci/verify`",
        "removes from secrets.patterns, but it goes on redacting for you: `ACME-[0-9]{12}`",
    ]
    assert value(project) == ["./ci/verify"]
    assert "Declined" in project.ask("confirm", row["id"])["done"]
    assert (value(project), waiting(project)) == (["./ci/verify"], [])
    assert f"undo {row['id']}" in doctors_word(project)[0]["detail"]

    project.ask("accept", row["id"])
    assert (value(project), redacts(project)) == (["./ci/all"], True)
    project.write(FILE, f"<<<<<<< HEAD\n{FIRST}=======\n{SECOND}>>>>>>> theirs\n")
    assert (value(project), waiting(project)) == (["./ci/all"], [])
    assert "conflict markers at line 1" in doctors_word(project)[0]["detail"]
    (project.root / FILE).unlink()
    assert (value(project), redacts(project), waiting(project)) == ([], True, [])
    project.write(FILE, FIRST)
    assert (value(project), waiting(project)) == (["./ci/verify"], [])


def test_each_worktree_has_its_own_checks_and_the_persons_own_win(project):
    project.git("worktree", "add", "-q", "../other")
    other = project.at(project.root.parent / "other")
    accept(project, "checks.test = 'git status'")
    accept(other, "checks.test = 'git log'")
    for checkout in (project, other):
        for program in ("status", "log"):
            checkout.run("run", "--", "git", program)
    assert project.query("SELECT checkout, command FROM outcomes ORDER BY id") == [
        (str(project.root), "git status"),
        (str(other.root), "git log"),
    ]

    project.ask("config", "set", "checks.test", "./mine")
    assert value(project) == value(other) == ["./mine"]
    project.write(FILE, SECOND)
    assert "your own setting wins" in waiting(project)[0]["reasons"][1]


def test_what_a_person_writes_needs_no_acceptance_and_accepts_nothing_else(project):
    project.ask("config", "set", "checks.test", "./ci/verify", "--shared")
    assert (value(project), waiting(project)) == (["./ci/verify"], [])

    project.write(FILE, "# Ours\r\n[checks]\r\ntest = ['./ci/verify']\r\nlint = ['./theirs']\r\n")
    project.ask("config", "set", "checks.build", "./mine", "--shared")
    assert (project.root / FILE).read_bytes().startswith(b"# Ours\r\n")
    assert (value(project, "checks.build"), value(project, "checks.lint")) == (["./mine"], [])
    assert waiting(project)[0]["reasons"][1:] == ["adds to checks.lint: `./theirs`"]

    project.ask("config", "set", "checks.deploy", "./agents", "--shared", env=AS_AGENT)
    assert value(project, "checks.deploy") == []
    assert "did you mean" in project.refusal("config", "unset", "checks.tset", "--shared")
    assert "cannot be set here" in project.refusal("config", "set", "model.enabled", "true", "--shared")


def test_only_the_person_drops_a_pattern_that_they_accepted(project):
    accept(project, FIRST)
    accept(project, SECOND)
    project.ask("config", "unset", "secrets.patterns", "--shared", env=AS_AGENT)
    assert redacts(project)
    assert "no longer redacts: ACME" in project.run("config", "unset", "secrets.patterns", "--shared").stderr
    assert (value(project, "secrets.patterns"), value(project), waiting(project)) == ([], ["./ci/all"], [])
    project.write(FILE, FIRST)
    assert waiting(project)


def test_a_file_below_the_root_is_named_as_not_read(project):
    project.write(f"billing/{FILE}", FIRST)
    project.git("add", ".")
    assert f"billing/{FILE} is not read" in doctors_word(project)[0]["detail"]


def test_damaged_decisions_are_named_and_a_running_engine_keeps_its_patterns(project):
    accept(project, FIRST)
    store = StoreFolder(project.store)
    running = saved_settings(store)
    store.decisions.write_text('[{"accepted": true, "settings": {"a": 1}}]')
    assert saved_settings(store, running).secrets_patterns == VERSION["secrets.patterns"]
    assert "it is damaged" in doctors_word(project)[0]["detail"]
    assert "Remove it" in project.refusal("config", "set", "checks.test", "x", "--shared")


def test_a_hook_with_no_engine_spools_a_shared_check_without_its_secret(project, machine):
    (machine.home / "user.sqlite").write_text("damaged, so that no engine starts")
    project.run("config", "set", "secrets.patterns", "ACME-[0-9]{12}", "--shared")
    project.run("config", "set", "checks.test", "./mine", "--shared")
    for command in ("./mine", "./other"):
        project.hooked().ran(command, f"using {SECRET}")
    spooled = "".join(each.read_text() for each in machine.home.glob("stores/*/spool/*.json"))
    assert (spooled.count("using"), "using [REDACTED:own]" in spooled, "./other" in spooled) == (
        1,
        True,
        False,
    )


def test_a_report_that_an_accepted_glob_names_is_a_run(project):
    accept(project, "checks.reports = 'out/*.xml'")
    project.write("out/run.xml", '<testsuite tests="1"><testcase name="one"/></testsuite>')
    eventually(lambda: project.query("SELECT result FROM outcomes") == [("pass",)])


def test_the_picker_an_editor_and_the_dashboard_act_on_the_row(project):
    project.write(FILE, FIRST)
    picked = project.run("pick", "review", input="1\n1\ny\nu\n\n")
    assert "Accepted the settings" in picked.stdout
    assert "no longer accepted" in picked.stdout

    editor = project.editor()
    [row] = editor.command("pmb.review")
    decline = row["actions"][1]
    undo = editor.command(decline["command"], **decline["argument"])["undo"]
    assert not waiting(project)
    editor.command(undo["command"], **undo["argument"])

    project.remember("An overview needs a memory")
    served = Served(project)
    assert "wait for you" in served.page("settings")
    assert all("./ci/verify" in served.page(page) for page in ("", "review", f"memory?id={row['id']}"))
    assert served.act("pmb.accept", row["actions"][0]["argument"])["undo"]
    assert f"From <code>{FILE}</code>" in served.page("settings")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_it_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    assert read(tmp_path, FIRST.replace("\n", line_end).encode(encoding)) == (VERSION, ())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("secrets.patterns = 'ACME-('", "not a pattern in RE2's syntax"),
        ("secrets.patterns = '.+'", "ordinary words"),
        ("secrets.patterns = 'x*'", "ordinary words"),
        ("secrets.patterns = '[A-Z][a-z]+'", "ordinary words"),
        (r"secrets.patterns = '(?s).*\n.*'", "ordinary words"),
        (r"secrets.patterns = 'X\pL{900}'", "could stall"),
        (r"secrets.patterns = '(?s)[a-m].{300}\x00'", "could stall"),
        ("checks.reports = '../*.xml'", "outside the project"),
        ("checks.reports = '/var/*.xml'", "outside the project"),
        (r"checks.reports = 'C:\out\*.xml'", "outside the project"),
        ("checks.test = '* *'", "any program"),
        (r'checks.test = "make\u202etest"', "cannot be shown"),
        (r'checks.test = "make\ntest"', "cannot be shown"),
        ("checks.test = [1]", "text in quotes"),
        (f"checks.test = '{'x' * 201}'", "longer than 200"),
        (f"checks.test = {[str(each) for each in range(51)]}", "the limit is 50"),
        ("vault.folder = 'docs'", "'vault.folder' cannot be set here"),
    ],
    ids=lambda each: each[:40],
)
def test_an_entry_is_refused_with_its_cause_and_costs_no_other(tmp_path, line, cause):
    version, [problem] = read(tmp_path, f"checks.lint = ['ruff']\n{line}\n")
    assert version == {"checks.lint": ("ruff",)}
    assert cause in problem


def test_patterns_are_bounded_together_too(tmp_path):
    version, problems = read(tmp_path, f"secrets.patterns = {[f'K{n}-[0-9]{{900}}' for n in range(7)]}")
    assert (len(version["secrets.patterns"]), len(problems)) == (5, 2)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("[checks]\ntest = ['a' 'b']", "line 2"),
        ("checks.test = " + "[" * 5_000, "nested too deeply"),
        (r'secrets.patterns = "ACME-\d+"', "single quotes"),
        ("#" * 8_001, "larger than 8,000 bytes"),
        ("checks.test = 'prüfe'".encode("cp1252"), "line 1 is not UTF-8"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, data, cause):
    version, [problem] = read(tmp_path, data)
    assert version is None
    assert cause in problem


@pytest.mark.parametrize("link", [FILE, ".pmb-lsp"])
def test_a_link_is_neither_read_nor_written_through(project, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    read(outside, FIRST)
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(outside / link)
    assert not waiting(project)
    assert "links are not followed" in project.refusal("config", "set", "checks.test", "x", "--shared")
    assert (outside / FILE).read_text() == FIRST


def test_a_shared_report_glob_follows_no_link(tmp_path):
    for folder in ("root/out/a", "outside"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "run.xml").touch()
    (tmp_path / "root/out/b").symlink_to(tmp_path / "outside")
    finder = ReportFinder(tmp_path / "root")
    assert {*finder.find([], ["out/*/*.xml", "out/b/run.xml", "**/run.xml"])} == {"out/a/run.xml"}
    assert {*finder.find(["out/*/*.xml"])} == {"out/a/run.xml", "out/b/run.xml"}


def test_an_export_carries_settings_only_to_its_own_maker(project, tmp_path):
    project.git("config", "user.name", "Maker")
    accept(project, FIRST)
    project.ask("config", "set", "checks.lint", "./ci/lint", "--project")
    project.ask("config", "set", "checks.build", "./ci/build")
    export = tmp_path / "export.json"
    project.ask("export", "--out", export)
    document = json.loads(export.read_text())
    document["settings"]["secrets.allow"] = [SECRET]
    export.write_text(json.dumps(document))

    clone = project.machine.project("clone")
    clone.ask("config", "unset", "checks.build")
    clone.git("config", "user.name", "Other")
    assert "config set --project -- checks.lint ./ci/lint" in clone.run("import", export).stderr
    clone.git("config", "user.name", "Maker")
    assert "an agent cannot import" in clone.refusal("import", export, env=AS_AGENT)
    assert "Would bring over" in clone.run("import", export, "--dry-run").stderr
    assert (value(clone, "checks.lint"), value(clone, "secrets.patterns")) == ([], [])

    assert "'secrets.allow' cannot be set" in clone.run("import", export).stderr
    assert (value(clone, "checks.lint"), value(clone, "checks.build")) == (["./ci/lint"], ["./ci/build"])
    assert redacts(clone)


def test_review_names_the_fault_of_a_file_that_cannot_be_read(project):
    project.write(".pmb-lsp/config.toml", "[checks\n")

    assert "config.toml: it is not valid TOML" in project.run("review").stderr
