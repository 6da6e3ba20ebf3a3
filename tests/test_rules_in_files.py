"""The forms of rule in shared files, exports, the vault and MCP. None of these can enforce one."""

import json
from pathlib import Path

import pytest

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.shared_files import FOLDER, parse
from tests.support.agent import ToolError
from tests.support.team import clone_of, commit

UV = {"never_run": "pip", "instead": "uv"}
RULES = [
    {"pattern": "float($X)", "language": None},
    {"never_write": r"password\s*="},
    {"never_write": "AKIA[0-9A-Z]{16}"},
    {"never_write": "password=[A-Za-z0-9]{8,} # [[:alpha:]] "},
    {"never_edit": "*.lock"},
    UV,
    {"run": "make lint", "before": "git commit"},
    {"also_change": "**/CHANGELOG.md"},
]


def record_all(agent):
    items = [{"type": "lesson", "content": f"Lesson {n}", "rule": rule} for n, rule in enumerate(RULES)]
    return agent.call("record_batch", items=[each | {"enforce": True} for each in items])["ids"]


def rules_of(project):
    lessons = sorted(project.ask("list"), key=lambda each: each["content"])
    assert not any(each.get("enforced") for each in lessons)
    return [each["details"].get("rule") for each in lessons]


def enforced_lesson(project):
    return project.ask("remember", "Use uv", "--never-run", "pip", "--instead", "uv", "--enforce")["id"]


def enforced_rules(project):
    versions = project.query("SELECT version FROM enforcements")
    return [json.loads(version)["details"]["rule"] for (version,) in versions]


@pytest.mark.parametrize(
    ("front", "rule"),
    [
        ("rule: {never_run: pip, instead: uv}", UV),
        ("rule:\n  instead: uv\n  never_run: pip  # it ignores the lock\nauthor: A", UV),
        ("Rule: { Never-Run: 'pip', instead: \"uv\", enforce: true }  # why", UV),
        ("rule: {\n  never_run: pip,\n  instead: uv,\n}", UV),
        ('rule: {"never_run": "pip", "instead": "uv"}', UV),
        ("rule:\n    never_edit: *.lock", {"never_edit": "*.lock"}),
        ("rule: {never_edit: **/*.{js,css}}", {"never_edit": "**/*.{js,css}"}),
        ("rule:\n  also_change: {docs,man}/*", {"also_change": "{docs,man}/*"}),
        ("rule: {never_write: AKIA[0-9A-Z]{16}}", {"never_write": "AKIA[0-9A-Z]{16}"}),
        ("rule: {never_write: foo, bar}", {"never_write": "foo, bar"}),
        ("rule: {never_write: 'a, b: c'}", {"never_write": "a, b: c"}),
        ("rule:\n  never_write: [Tt]odo: it's", {"never_write": "[Tt]odo: it's"}),
        ("rule:\n  never_write: !important", {"never_write": "!important"}),
        ("rule:\n  never_write: |\n    type: *ignore", {"never_write": "type: *ignore"}),
        ("rule: {pattern: 'f($A, $B)', language: Python}", {"pattern": "f($A, $B)", "language": "python"}),
        ("rule:\n  pattern: f($A, $B)\nlanguage: go", {"pattern": "f($A, $B)", "language": "go"}),
    ],
)
def test_a_rule_is_read_as_people_type_it(front, rule):
    assert parse(f"---\n{front}\n---\nText")[0].whole_rule == rule


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ("never_run: pip", "line 3, `never_run` belongs inside the rule: write `rule: {never_run: ...}`"),
        ("never_edit: *.lock", "line 3, `never_edit` belongs inside the rule"),
        ("rule:\nnever-write: x", "line 4, `never-write` belongs inside"),
        ("rule:\n  run: make\nbefore: git commit", "line 5, .* `rule: {run: ..., before: ...}`"),
        ("rule: never_run: pip", "line 3: .* A rule goes in braces"),
        ("rules: {never_run: pip}", "`rules`, where `rule` is probably meant"),
        ("rule:\n  - never_run: pip", "line 3, a lesson has one rule"),
        ("rule: {never_run: pip, insted: uv}", "line 3, .* only never_run and instead, not 'insted'"),
        ("rule: {also_change: [a.md, b.md]}", "line 3, .* must be one text"),
        ("rule:\n  never_write: # noqa", "line 3, .* needs quotes"),
        ('rule:\n  never_write: "\\bprint\\b"', "line 3, .* single quotes"),
        ('rule:\n  never_write: "\\d+"', "line 4: .* single quotes"),
        ("rule: 'never_run: pip'", "give never_run as a key"),
    ],
)
def test_a_near_miss_is_refused_with_its_line_and_the_right_form(front, message):
    with pytest.raises(InvalidInputError, match=message):
        assert parse(f"---\nauthor: A\n{front}\n---\nText")[0].whole_rule


def test_a_file_with_a_pattern_keeps_its_version():
    assert parse("---\nrule: float($X)\nlanguage: Python\n---\nText")[0].version == "6c16a1590c92b315"


def test_each_form_reaches_a_teammate(project, agent):
    project.ask("share", *record_all(agent))
    commit(project)

    assert rules_of(project) == rules_of(clone_of(project)) == RULES


@pytest.mark.parametrize("kind", ["json", "markdown"])
def test_each_form_survives_an_export(project, agent, elsewhere, kind):
    record_all(agent)
    out = str(project.machine.folder / "out")
    project.ask("export", "--format", kind, "--out", out)

    elsewhere.ask("import", out)

    assert rules_of(elsewhere) == RULES
    assert project.ask("import", out)["unchanged"] == len(RULES)


def test_a_rule_that_holds_a_secret_is_refused(agent):
    item = {"type": "lesson", "content": "No key", "rule": {"never_write": "password=hunter22x"}}

    assert "describe its shape" in agent.call("record_batch", items=[item])["errors"][0]["error"]


def test_chances_travel_once_with_an_export(project, elsewhere):
    lesson = enforced_lesson(project)
    export = json.loads(project.run("export").stdout)
    chance = {"memory_id": lesson, "wording": 1, "rule": "0a1b2c3d", "turn": None, "at": 1e9}
    chances = [chance | {"outcome": each, "told": None} for each in ("broken", "kept", "kept")]
    conversation = {"id": "c", "turns": [], "showings": [], "catches": [], "draws": [], "chances": chances}
    export["memories"][0] |= {"enforce": True}
    export["memories"][0]["details"]["rule"] |= {"enforce": True}
    elsewhere.write("all.json", json.dumps(export | {"conversations": [conversation]}))

    assert [elsewhere.ask("import", "all.json")["evidence"] for _ in range(2)] == [1, 0]
    assert json.loads(elsewhere.run("export").stdout)["conversations"] == [conversation]
    assert rules_of(elsewhere) == [UV]


def test_a_shared_file_neither_starts_nor_changes_enforcement(project):
    project.write(f"{FOLDER}/a.md", "---\nrule: {never_edit: a.lock}\nenforce: true\n---\nLeave the lock")
    assert rules_of(project) == [{"never_edit": "a.lock"}]
    file = project.ask("share", enforced_lesson(project))["file"]
    commit(project)

    project.write(
        file,
        (project.root / file).read_text().replace("pip\n", "conda\n").replace("id:", "enforce: false\nid:"),
    )
    commit(project)
    assert "conda" in str(project.ask("list"))
    assert enforced_rules(project) == [UV]

    project.git("rm", "-q", file)
    commit(project)
    assert project.contents() == ["Leave the lock"]
    assert enforced_rules(project) == [UV]


@pytest.mark.parametrize(
    ("change", "updated"), [("edit --never-run conda", 1), ("forget", 1), ("edit --scope user", 0)]
)
def test_an_import_leaves_the_enforced_version(project, elsewhere, change, updated):
    lesson, out = enforced_lesson(project), str(project.machine.folder / "all.json")
    elsewhere.ask("import", project.ask("export", "--out", out)["path"])
    elsewhere.ask(*change.split(), lesson)

    assert project.ask("import", elsewhere.ask("export", "--out", f"{out}2")["path"])["updated"] == updated
    assert enforced_rules(project) == [UV]


def test_enforcement_stays_when_my_export_replaces_what_a_shared_file_gave(project, elsewhere):
    lesson = project.ask("remember", "Use uv", "--never-run", "pip", "--instead", "uv")["id"]
    file = project.ask("share", lesson)["file"]
    elsewhere.write(file, (project.root / file).read_text().replace(f"id: {lesson}\n", ""))
    [from_the_file] = elsewhere.ask("list")
    elsewhere.ask("edit", from_the_file["id"], "--enforce")

    elsewhere.ask("import", project.ask("export", "--out", "../all.json")["path"])

    assert [(each["id"], each["enforced"]) for each in elsewhere.ask("list")] == [(lesson, True)]


def test_an_edit_in_the_vault_leaves_the_enforced_version(project):
    enforced_lesson(project)
    before, vault = project.query("SELECT * FROM enforcements"), project.machine.folder / "vault"
    project.ask("export", "--format", "markdown", "--out", str(vault))
    [page] = Path(vault, "Lessons").iterdir()
    page.write_text(page.read_text().replace('"pip"', '"conda"').replace("Use uv", "Use anything"))

    assert project.ask("import", str(vault))["updated"] == 1
    assert project.query("SELECT * FROM enforcements") == before


def test_an_agent_gives_and_removes_the_rule_of_its_own_lesson(project, agent):
    lesson = agent.record("Use uv")

    agent.call("annotate_lesson", ulid=lesson, rule=json.dumps(UV))
    agent.call("annotate_lesson", ulid=lesson, when=["adding a package"], rule="")
    assert agent.call("find_lessons")[0]["rule"] == "never run `pip`; run `uv` instead"

    agent.call("annotate_lesson", ulid=lesson, rule="none")
    assert rules_of(project) == [None]


def test_an_agent_cannot_remove_a_persons_rule(project, agent):
    with pytest.raises(ToolError, match="a person wrote"):
        agent.call("annotate_lesson", ulid=enforced_lesson(project), rule="none")

    assert enforced_rules(project) == [UV]
