"""An install that has left out a package with no wheel. tests/install runs a real one."""

import json

import pytest

from pmb_lsp.domain import features
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.rules.expressions import _compiled
from pmb_lsp.rules.patterns import _matcher
from tests.support.machine import eventually
from tests.support.team import commit


@pytest.fixture
def missing(monkeypatch):
    """The packages that are put into this set count as not installed."""
    packages = set()
    monkeypatch.setattr(features, "_is_installed", lambda package: package not in packages)
    for remembered in (_matcher, _compiled):
        remembered.cache_clear()
    return packages


def test_status_doctor_and_the_editor_say_once_what_is_missing_and_no_model_is_fetched(
    missing, machine, project
):
    missing |= {"onnxruntime", "lancedb", "ast-grep-py"}
    project.ask("config", "unset", "model.enabled")
    lesson = project.remember("Keep money in cents")

    assert project.ask("warmup")["model"] == "off"
    recalled = project.ask("recall", "money")
    assert (recalled["results"][0]["ulid"], "onnxruntime" in recalled["notice"]) == (lesson, True)
    first = project.editor()
    message = first.expect("window/showMessage")["message"]
    for said in (project.printed("status"), project.printed("doctor"), message):
        assert [said.count(each) for each in ("lacks onnxruntime", "lacks ast-grep-py", "lancedb")] == [
            1,
            1,
            0,
        ]
        assert "model.enabled" not in said

    eventually((machine.home / "told-missing").exists)
    second = project.editor(options={"display": {"noSuchSetting": 1}})
    second.notify("workspace/didChangeConfiguration", {"settings": {"pmb": {"display": {"norThis": 1}}}})
    assert all("lacks" not in second.expect("window/showMessage")["message"] for _ in range(2))


def test_without_lancedb_search_is_still_by_meaning(missing, semantic_project):
    missing.add("lancedb")
    project = semantic_project
    lesson = project.remember("Feed the cat every morning")

    status = project.ask("warmup")

    assert (status["search_notice"], "lacks lancedb" in status["missing"][0]) == (None, True)
    assert project.ask("recall", "кошка")["results"][0]["ulid"] == lesson
    project.ask("stop")
    assert not (project.store / "vectors").exists()


@pytest.mark.parametrize(("package", "option"), [("ast-grep-py", "--rule"), ("google-re2", "--never-write")])
def test_a_rule_that_cannot_be_checked_is_refused(missing, project, package, option):
    missing.add(package)

    assert f"lacks {package}" in project.refusal("remember", "Keep money in cents", option, "float")
    assert project.contents() == []


@pytest.mark.parametrize(
    ("package", "rule"), [("ast-grep-py", "float($X)"), ("google-re2", "{never_write: float}")]
)
def test_a_teammates_rule_stays_whole_but_is_not_judged(missing, project, package, rule):
    missing.add(package)
    project.write(f"{FOLDER}/money.md", f"---\nrule: {rule}\n---\nKeep money in cents\n")
    commit(project)
    [lesson] = project.ask("list")
    agent = project.hooked()

    def edit(text):
        agent.prompt("Round the money")
        agent.edit("cents.py", "", text)
        agent.stop()
        return project.query("SELECT count(*) FROM chances")[0][0]

    assert edit("cents = int(1)\n") == 0
    assert f"lacks {package}" in project.printed("review")
    assert f"lacks {package}" in project.refusal("edit", lesson["id"], "--enforce")
    project.ask("edit", lesson["id"], "--text", "Keep all money in cents")
    assert "float" in (project.root / FOLDER / "money.md").read_text()
    checked = project.run("check")
    assert (checked.returncode, f"lacks {package}" in checked.stderr) == (2, True)

    missing.clear()
    assert edit("cents = int(2)\n") > 0


def test_an_export_from_a_full_install_is_imported_with_its_rules(missing, machine, project, tmp_path):
    project.ask("remember", "Keep money in cents", "--rule", "float($X)")
    project.printed("export", "--out", str(tmp_path / "all.jsonl"))
    missing.add("ast-grep-py")
    other = machine.project("other")

    other.ask("import", str(tmp_path / "all.jsonl"))

    assert "float($X)" in json.dumps(other.ask("show", other.ask("list")[0]["id"]))


def test_a_persons_secret_pattern_redacts_without_re2(missing, project):
    missing.add("google-re2")

    project.ask("config", "set", "secrets.patterns", "till_[0-9]{9}")

    assert project.ask("remember", "Open it with till_123456789")["content"] == "Open it with [REDACTED:own]"
    assert "needs google-re2" in project.refusal("config", "set", "secrets.patterns", "till_[[:digit:]]+")
