import pytest
from click.testing import CliRunner

from pmb_lsp import __version__
from pmb_lsp.cli import command_line

MONEY = "ledgerly/money.py"


@pytest.mark.parametrize("name", command_line.list_commands(None))
def test_every_command_has_an_example_and_takes_a_workspace(name):
    text = CliRunner().invoke(command_line, [name, "--help"]).output

    assert "Example" in text
    assert ("--workspace DIR" in text) == (name != "shell-init")  # its script serves every folder
    assert ("--json" in text.split("Options:")[1]) == (
        name not in ("serve", "mcp", "hook", "host", "run", "shell-init", "pick")
    )


def test_the_help_lists_last_what_only_programs_run():
    last_section = CliRunner().invoke(command_line, ["--help"]).output.split("\n\n")[-1]

    assert {"hook", "classify", "pick"} <= {line.split()[0] for line in last_section.splitlines()}


def test_version(project):
    assert project.run("--version").stdout == f"pmb-lsp {__version__}\n"


def test_a_lesson_is_corrected_and_keeps_its_history(project):
    lesson = project.remember("Never use float", f"{MONEY}::to_cents")

    project.ask("edit", lesson, "--text", "Use Decimal", "--why", "Say what to do")
    project.ask("pin", lesson.lower())
    assert f"pmb-lsp restore {lesson}" in project.run("forget", lesson).stdout
    assert (project.contents(), project.ask("status")["memories"]) == ([], 0)
    assert [memory["id"] for memory in project.ask("list", "--forgotten")] == [lesson]
    project.ask("restore", lesson)
    project.ask("restore", lesson)

    history = project.ask("history", lesson)
    assert [each["action"] for each in history] == ["record", "edit", "pin", "forget", "restore"]
    assert [(each["content"], each["reason"]) for each in history[:2]] == [
        ("Never use float", None),
        ("Use Decimal", "Say what to do"),
    ]
    assert (
        project.run("list").stdout
        == f"{lesson}  lesson · person · {MONEY}::to_cents · pinned\n  Use Decimal\n"
    )


def test_a_command_from_an_agents_shell_is_the_agents(project):
    assert project.ask("remember", "By an agent", env={"CLAUDECODE": "1"})["author"] == "agent:claude-code"
    assert project.ask("remember", "By a person")["author"] == "person"


def test_bad_input_names_its_cause_and_changes_nothing(project):
    lesson = project.remember("Untouched")
    for arguments, cause in [
        (["remember", "  "], "the text is empty"),
        (["remember", "x" * 64_001], "the limit is 64,000"),
        (["remember", "x", "--at", "/etc/hosts"], "outside the repository"),
        (["remember", "x", "--at", f"{MONEY}:99"], "no line 99"),
        (["show", "nope"], "unknown id"),
        (["edit", lesson], "nothing to change"),
        (["edit", lesson, "--text", ""], "the text is empty"),
        (["list", "--workspace", "nowhere"], "does not exist"),
    ]:
        assert cause in project.refusal(*arguments)

    assert project.contents() == ["Untouched"]


def test_a_home_that_cannot_be_made_is_named(project):
    blocked = project.root / "pytest.ini" / "home"

    assert str(blocked.parent) in project.refusal("list", env={"PMB_LSP_HOME": str(blocked)})


@pytest.mark.processes
def test_a_memorys_text_cannot_steer_the_terminal(project, agent):
    lesson = agent.record("Title \x1b]0;owned\x07 and\rback 💸")
    agent.call("find_lessons")

    for arguments in (
        ["list"],
        ["show", lesson],
        ["history", lesson],
        ["recall", "title"],
        ["review"],
        ["impact"],
    ):
        output = project.run(*arguments, text=False, env={"PYTHONIOENCODING": "latin-1"}).stdout
        assert b"Title" in output
        assert not set(output) & set(b"\x1b\x07\r")


def test_settings_are_typed_layered_and_keep_comments(project, machine):
    file = machine.home / "config.toml"
    file.write_text("# mine\n" + file.read_text())

    project.ask("config", "set", "prepare.max_lessons", "5")
    project.ask("config", "set", "prepare.max_lessons", "1", "--project")

    assert project.run("config", "get", "prepare.max_lessons").stdout == "1\n"
    project.ask("config", "set", "vault.folder", "C:\\models")
    assert project.run("config", "get", "vault.folder").stdout == "C:\\models\n"
    assert machine.project("other").ask("config")["prepare.max_lessons"] == 5
    assert project.ask("config", "unset", "prepare.max_lessons", "--project") == {"prepare.max_lessons": 5}
    assert "a whole number from 0 to 20" in project.refusal("config", "set", "prepare.max_lessons", "many")
    assert "true or false" in project.refusal("config", "set", "model.enabled", "1")
    assert "did you mean model.backend?" in project.refusal("config", "set", "model.backnd", "onnx")
    assert file.read_text().startswith("# mine\n")
    assert project.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_the_same_however_they_were_saved(project, machine, encoding):
    space = " " if encoding == "cp1252" else "\xa0"
    (machine.home / "config.toml").write_bytes(
        f"# café\r\n\r\n[prepare]\r\nmax_lessons ={space}7\r\n".encode(encoding)
    )

    assert project.ask("config", "get", "prepare.max_lessons") == {"prepare.max_lessons": 7}


def test_a_broken_settings_file_is_named_and_a_running_engine_carries_on(project, machine):
    project.remember("Still here")
    (machine.home / "config.toml").write_text("[model]\nenabled = false\nenabld = true\n")

    assert "unknown setting 'model.enabld'" in project.ask("status")["notice"]
    assert project.contents() == ["Still here"]
    assert "config.toml" in project.run("doctor").stdout

    project.ask("config", "unset", "model.enabld")
    assert project.ask("doctor")["ok"]
