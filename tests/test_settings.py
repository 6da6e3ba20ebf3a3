"""A fault in a settings file costs one setting, is named everywhere, and can be mended where it was typed."""

import json
import tomllib
from dataclasses import replace

import pytest

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import use_own_rules
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import Settings, load_settings, merged, read_settings, write_setting
from tests.editors.dashboard.served import Served
from tests.support.jsonrpc import DEADLINE

SOUND = "# mine\n[prepare]\nmax_lessons = 7\n"
FAULTS = [
    ("[inject]\nmax_token = 500", "inject.max_token", "did you mean inject.max_tokens?"),
    ("[inject]\nmax_tokens = 'many'", "inject.max_tokens", "a whole number"),
    ("[inject]\nmax_tokens = 9999", "inject.max_tokens", "from 0 to 2000"),
    ("[inject]\nmax_tokens = 1 000", "inject.max_tokens", "line 5"),
    ("[inject]\nmax_tokens: 500", "inject.max_tokens", "line 5"),
    ("[inject]\nmax_tokens = " + "9" * 5_000, "inject.max_tokens", "line 5"),
    ("[engine]\nrequests_per_minute = 10", "engine.requests_per_minute", "from 2000"),
    ('[vault]\nfolder = "C:\\Users\\me"', "vault.folder", "single quotes"),
    ('[vault]\nfolder = "C:\\notes\\team"', "vault.folder", "single quotes"),
    ("[checks]\ntest = [\n  'a'\n  'b',\n]", "checks.test", "line 5"),
    ("[checks]\ntest = " + "[" * 5_000, "checks.test", "line 5"),
    ("[[checks]]\ntest = 'a'", "checks", "unknown setting"),
    ("[a.b]\nc = 1", "a.b.c", "unknown setting"),
]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.toml"


def settings_in(file, text=None):
    if text is not None:
        file.write_text(text)
    return merged([read_settings(file)])


def write(file, key, value):
    write_setting(file, key, value, Checkout(file.parent, file.parent))


@pytest.mark.parametrize(("text", "key", "cause"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_costs_one_setting_and_is_mended_by_unsetting_it(file, text, key, cause):
    settings = settings_in(file, f"{SOUND}{text}\n[turn]\nidle_seconds = 60\n")

    [problem] = settings.problems
    assert all(each in problem for each in (str(file), key, cause))
    assert replace(settings, problems=()) == Settings(prepare_max_lessons=7, turn_idle_seconds=60)

    write(file, "prepare.max_lessons", 2)
    write(file, "model.enabled", False)
    assert text in file.read_text()
    write(file, key, None)
    assert settings_in(file) == Settings(prepare_max_lessons=2, turn_idle_seconds=60, model_enabled=False)
    assert file.read_text().startswith("# mine\n")


@pytest.mark.parametrize(
    "text",
    [
        "[inject]\nmax_tokens = five",
        "[inject]\nmax_tokens = 1\nmax_tokens = 2",
        "inject.max_tokens = five",
        "inject = 5",
        "[inject]\n[inject.max_tokens]\nof = 1",
    ],
)
def test_setting_a_key_replaces_whatever_stood_in_its_place(file, text):
    assert settings_in(file, text).problems

    write(file, "inject.max_tokens", 500)

    assert tomllib.loads(file.read_text()) == {"inject": {"max_tokens": 500}}


@pytest.mark.parametrize(
    "text",
    [
        r"""[secrets]|patterns = ['ACME-\d+', '*.corp.example', 5, '', '\w+', 'ZED-\d+']""",
        r"""[secrets]|patterns = ["ACME-\d+", "ZED-\\d+"]""",
        r"""[secrets]|patterns = [|  'ACME-\d+'  # it's ours|  'ZED-\d+',|[turn]|idle_seconds = 60""",
        r"""[secrets]|patterns = [“ACME-\d+”, “ZED-\d+”]""",
        r"""[secrets|patterns = ['ACME-\d+', 'ZED-\d+']""",
        r"""[secret]|pattern = ['ACME-\d+', 'ZED-\d+']""",
        r"""[secrets]|<<<<<<< HEAD|patterns = ['ACME-\d+']|=======|patterns = ['ZED-\d+']|>>>>>>> theirs""",
        r"""[secrets]|patterns = ['ACME-\d+']|[secrets]|patterns = ['ZED-\d+']""",
    ],
)
def test_every_sound_secret_pattern_outlasts_a_fault_beside_it(file, text):
    settings = settings_in(file, text.replace("|", "\n"))

    assert settings.secrets_patterns == (r"ACME-\d+", r"ZED-\d+")
    assert settings.problems


def test_a_projects_patterns_add_to_the_users_and_a_word_boundary_survives_double_quotes(file, tmp_path):
    file.write_text('[secrets]\npatterns = ["\\bACME-1"]')
    (project := tmp_path / "project.toml").write_text("[secrets]\npatterns = ['ZED-1']")

    assert merged([read_settings(file), read_settings(project)]).secrets_patterns == (r"\bACME-1", "ZED-1")


@pytest.mark.parametrize("value", ["False", "'false'", "no", "0"])
def test_a_switch_that_cannot_be_read_is_off(file, value):
    settings = settings_in(file, f"[model]\nenabled = {value}")

    assert not settings.model_enabled
    assert "taken as false" in settings.problems[0]


def test_a_file_that_cannot_be_opened_changes_no_running_engine_and_turns_nothing_on(tmp_path):
    store = StoreFolder(tmp_path / "stores" / "one")
    store.user_settings.mkdir()
    running = Settings(secrets_patterns=("ACME-1",))

    kept, fresh = load_settings(store, running), load_settings(store)
    use_own_rules((), ())

    assert kept == replace(running, problems=fresh.problems)
    assert "cannot be read" in fresh.problems[0]
    assert (fresh.model_enabled, fresh.corrections_enabled) == (False, False)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("vault.folder", "config.toml", "is not one"),
        ("vault.folder", "config.toml/{repository}", "is not one"),
        ("vault.folder", "~nobody-by-this-name/notes", "cannot be used"),
        ("model.name", "{here}/missing", "there is no folder"),
        ("model.name", "~/models/mine", "absolute path"),
    ],
)
def test_a_value_that_cannot_work_here_is_refused(file, key, value, cause):
    file.write_text(SOUND)

    with pytest.raises(InvalidInputError, match=cause):
        write(file, key, value.replace("{here}", str(file.parent)))

    assert file.read_text() == SOUND


def test_a_fault_is_named_in_every_front_end_and_the_rest_works(project, machine):
    file = machine.home / "config.toml"
    file.write_text(file.read_text() + '[inject]\nmax_token = 500\n[secrets]\npatterns = ["ACME-\\d+"]\n')
    warning = f"{file}: unknown setting 'inject.max_token'; did you mean inject.max_tokens?"

    def hook(name, **fields):
        event = {"session_id": "one", "cwd": str(project.root), "hook_event_name": name, **fields}
        patient = {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}
        return project.run("hook", "claude-code", input=json.dumps(event), env=patient)

    assert hook("Stop").stderr.count(warning) == 1  # with no engine yet
    remembered = project.run("remember", "Deploy with the ticket ACME-1234")
    assert (remembered.returncode, remembered.stderr.count(warning)) == (0, 1)
    prompted = hook("UserPromptSubmit", prompt="how do I deploy with the ticket")
    assert prompted.stderr.count(warning) == 1
    assert "ticket [REDACTED:own]" in prompted.stdout
    doctor = project.ask("doctor")
    assert doctor["ok"]
    assert {"check": "settings", "level": "warning", "detail": warning} in doctor["checks"]
    editor = project.editor()
    editor.open("ledgerly/money.py")
    assert warning in editor.expect("window/showMessage")["message"]
    assert "inject.max_token" in Served(project).page("lessons")


def test_the_dashboard_refuses_harmful_values_and_mends_a_faulty_file(project, machine):
    file = machine.home / "config.toml"
    sound = file.read_text()
    served = Served(project)

    def save(key, text=None, status=200):
        return served.act("config", {"scope": "user", "key": key, "text": text}, status)["message"]

    assert "RE2" in save("secrets.patterns", "*.corp.example", 400)
    assert "must be a folder" in save("vault.folder", "pytest.ini", 400)
    assert "no folder" in save("model.name", str(project.root / "missing"), 400)
    assert "from 2000" in save("engine.requests_per_minute", "10", 400)
    assert file.read_text() == sound

    file.write_text(f"{sound}enabld = yes\n[secrets]\npatterns = ['ACME-1', '*.corp.example']\n")
    page = served.page("settings?scope=user")
    assert "ACME-1\n*.corp.example</textarea>" in page
    assert "Remove model.enabld" in page
    save("secrets.patterns", "ACME-1\n.*\\.corp\\.example")
    save("model.enabld")
    assert settings_in(file) == Settings(
        model_enabled=False, secrets_patterns=("ACME-1", r".*\.corp\.example")
    )


def test_a_pattern_that_matches_the_stores_own_words_mangles_none_of_them(project):
    project.ask("config", "set", "secrets.patterns", "[a-z]{8,}", "user", "symbol", "forgot", "zebra")
    project.remember("Cats nap in a warehouse", "ledgerly/money.py::to_cents")
    project.ask("remember", "zebra", "--scope", "user")
    project.agent().call("record_batch", items=[{"type": "preference", "content": "Dogs dig"}])
    project.ask("forget", project.remember("Owls hoot"))
    project.ask("stop")

    assert {(each["kind"], each["content"]) for each in project.ask("list")} == {
        ("lesson", "Cats nap in a [REDACTED:own]"),
        ("lesson", "[REDACTED:own]"),
        ("preference", "Dogs dig"),
    }
    assert project.query("SELECT count(*) FROM revisions WHERE state = 'forgotten'") == [(1,)]


def test_a_letter_in_a_legacy_encoding_is_named_and_outlasts_a_change_of_another_setting(file):
    saved = "# café\n[secrets]\npatterns = ['clé-1', 'ZED-1']\n[vault]\nfolder = 'café'\n".encode("cp1252")
    file.write_bytes(saved)

    write(file, "prepare.max_lessons", 2)

    settings = settings_in(file)
    assert file.read_bytes().startswith(saved)
    assert replace(settings, problems=()) == Settings(prepare_max_lessons=2, secrets_patterns=("ZED-1",))
    assert ["UTF-8" in problem for problem in settings.problems] == [True, True]


def test_a_number_in_quotes_is_a_number(file):
    assert settings_in(file, '[inject]\nmax_tokens = "500"') == Settings(inject_max_tokens=500)


@pytest.mark.parametrize("glob", ["/tmp/reports/*.xml", "../reports/*.xml"])
def test_a_report_glob_that_would_never_be_searched_is_refused(file, glob):
    with pytest.raises(InvalidInputError, match="inside the project"):
        write(file, "checks.reports", ("out/*.xml", glob))


@pytest.mark.parametrize("text", ["[inject]\nmax_tokens = 1\n[inject]\nmax_tokens = 2", "[inject\n"])
def test_setting_a_key_works_under_a_repeated_or_broken_header(file, text):
    file.write_text(text)

    write(file, "inject.max_tokens", 500)

    assert settings_in(file).inject_max_tokens == 500
