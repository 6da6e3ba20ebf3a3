import json

import pytest

from tests.editors.dashboard.served import Served, api_of
from tests.support.machine import eventually

SECRET = "ACME-471108154242"


def transcript_with(project, text):
    line = {"type": "user", "uuid": "u1", "sessionId": "s1", "cwd": str(project.root)}
    line |= {"timestamp": "2026-03-04T10:00:00Z", "message": {"role": "user", "content": text}}
    (path := project.machine.folder / "s1.jsonl").write_text(json.dumps(line) + "\n")
    return str(path)


def files_with(machine, text):
    return [f.name for f in machine.home.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def test_a_new_pattern_names_the_memories_that_match_and_redact_cleans_every_copy(machine, project):
    live = project.remember(f"Deploy with {SECRET} only from CI")
    reworded = project.remember(f"The badge {SECRET} opens the lab")
    project.ask("edit", reworded, "--text", "A badge opens the lab")
    project.ask("remember", f"My licence is {SECRET}", "--scope", "user")
    clean = project.remember("Round refunds half up")
    api_of(project).evidence.report_command(
        command="pytest", cwd=str(project.root), exit_code=1, output=f"{SECRET}\n1 failed in 1s", source="run"
    )
    project.ask("import", transcript_with(project, f"the old badge was {SECRET}"))
    project.ask("backup")

    added = project.run("config", "set", "secrets.patterns", r"ACME-\d{12}", "--json", input="")

    assert json.loads(added.stdout)
    assert live in added.stderr
    assert reworded in added.stderr
    assert clean not in added.stderr
    assert "pmb-lsp redact --yes" in added.stderr
    assert SECRET not in added.stderr
    assert files_with(machine, SECRET)
    assert "only a person" in project.refusal("redact", "--yes", env={"CLAUDECODE": "1"})

    done = project.ask("redact", "--yes")

    assert len(done["memories"]) == 3
    assert done["other_records"] == 2
    assert not files_with(machine, SECRET.removeprefix("ACME-"))
    eventually(lambda: "Deploy with [REDACTED:own] only from CI" in project.contents())
    assert project.remember(f"Deploy with {SECRET} only from CI") == live
    assert project.ask("redact")["memories"] == []
    assert "[REDACTED:own]" in json.dumps(project.ask("search-history", "old badge"))


@pytest.mark.parametrize("prefix", ["ACME", "acme"])
def test_a_shared_lesson_stays_shared_and_its_file_loses_the_secret(machine, project, prefix):
    lesson = project.remember(f"Deploy with {prefix}-471108154242 only from CI")
    project.ask("share", lesson)
    project.run("config", "set", "secrets.patterns", rf"{prefix}-\d{{12}}", input="")
    project.ask("stop")  # the next engine reads the file again, and now finds a secret in it

    project.ask("redact", "--yes")

    [shared] = project.ask("share")["lessons"]
    [file] = (project.root / ".pmb-lsp" / "lessons").iterdir()
    assert (shared["id"], project.root / shared["file"]) == (lesson, file)
    assert "Deploy with [REDACTED:own] only from CI" in file.read_text()
    assert "4711" not in file.name
    assert not files_with(machine, "471108154242")


def test_a_files_old_name_goes_from_backups_too_and_after_its_lesson_became_user_wide(machine, project):
    shared, moved = (project.remember(f"{verb} with {SECRET} from CI") for verb in ("Deploy", "Migrate"))
    for lesson in (shared, moved):
        project.ask("share", lesson)
    project.ask("undo", moved)
    project.ask("edit", moved, "--scope", "user")
    project.ask("backup")
    project.run("config", "set", "secrets.patterns", r"ACME-\d{12}", input="")

    project.ask("redact", "--yes")

    assert not files_with(machine, SECRET.lower())


def test_the_dashboard_offers_it_when_a_pattern_is_saved(machine, project):
    lesson = project.remember(f"Deploy with {SECRET} only from CI")
    served = Served(project)

    saved = served.act("config", {"scope": "project", "key": "secrets.patterns", "text": r"ACME-\d{12}"})

    assert "1 memory" in saved["message"]
    assert lesson in served.page(saved["go"])
    served.act("redact", {})
    assert not files_with(machine, SECRET)
    assert "No stored text matches" in served.page("secrets")
