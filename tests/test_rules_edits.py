"""A rules file stays the truth: its lessons follow each saved change, with no import."""

import random

import pytest

from pmb_lsp.rules.meaning import heading_holds, words_hold
from tests.support.hooked import surface_id
from tests.support.machine import eventually
from tests.support.team import commit, worktree_of
from tests.test_enforcement import begin, refusal

MONEY = "Never use float for invoice rounding"
LINT = "Run `make lint` before each commit"
LOGS = "Never log card numbers"
PIP = "Never run `pip` in this repository"
AGENT = "agent:claude-code"


def save(project, *lines, file="GEMINI.md"):
    """Claude Code, whose hooks these tests send, does not load this file by itself."""
    project.write(file, "".join(f"\n{each}\n\n" if each.startswith("#") else f"- {each}\n" for each in lines))
    return listed(project)


def listed(project):
    return {each["content"]: each["id"] for each in project.ask("list")}


def imported(project, *lines, file="GEMINI.md"):
    save(project, *lines, file=file)
    return [each["id"] for each in project.ask("import")["lessons"]]


def earn_evidence(project):
    told = (conversation := project.hooked()).prompt("fix invoice rounding with float")
    project.agent().call("mark_lesson_followed", surface_id=surface_id(told, MONEY), followed=True)
    conversation.tests(passed=True)
    conversation.stop()


def evidence(project, lesson):
    return project.impact_of(lesson)["n_followed"]


def reasons(project):
    return {row["id"]: row["reasons"] for row in project.ask("review")}


def retired(project):
    return [each["content"] for each in project.ask("list", "--forgotten")]


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("Never recieve money as a float", "Never receive money as a float", True),
        ("Run teh linter before each comit", "Run the linter before each commit", True),
        ("Run make lint before each commit", "Run `make lint` before each commit.", True),
        ("Never log card numbers", "*Never* log card numbers!", True),
        ("Never log card numbers", "Do not log card numbers", True),
        ("Run the tests before a commit", "Before a commit, run the tests", True),
        ("Never log card numbers", "Always log card numbers", False),
        ("Never log card numbers", "Never log card numbers, except in tests", False),
        ("Run `make lint` first", "Run `make lnit` first", False),
        ("Keep lines under 100 characters", "Keep lines under 120 characters", False),
        ("Install with npm", "Install with pnpm", False),
        ("Fetch over http", "Fetch over https", False),
        ("Format with black", "Format with block", False),
        ("Ignore `*.py` and `*.js`", "Ignore `.py` and `.js`", False),
    ],
)
def test_which_edits_keep_the_meaning(old, new, holds):
    assert (words_hold(old, new), words_hold(new, old)) == (holds, holds)


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("Testing", "Code style", True),
        ("", "Money & time", True),
        ("Don't: Money", "Don't: Billing", True),
        ("2. Git", "3. Git", True),
        ("Allowed", "Not allowed", False),
        ("Money", "Anti-patterns", False),
        ("Don't: Money", "Money", False),
        ("Money", "In tests", False),
        ("Before a release", "After a release", False),
        ("Money", "🚫", False),
    ],
)
def test_which_headings_turn_a_rule(old, new, holds):
    assert (heading_holds(old, new), heading_holds(new, old)) == (holds, holds)


def test_a_lesson_follows_its_line_with_evidence_where_the_meaning_held(project):
    money, lint, logs = imported(project, MONEY, LINT, LOGS)
    earn_evidence(project)

    for line, earned in [
        ("Never use float for invoice ruonding.", 1),
        ("Do not use `float` for invoice rounding", 1),
        ("Always use float for invoice rounding", 0),
        ("Never use Decimal for invoice rounding", 0),
        (f"{MONEY}.", 1),
    ]:
        assert save(project, LOGS, line, LINT) == {line: money, LINT: lint, LOGS: logs}
        assert evidence(project, money) == earned


def test_an_unrelated_line_in_its_place_is_a_new_lesson_and_a_line_that_returns_gets_its_own_back(project):
    _, money, _ = imported(project, LINT, MONEY, LOGS)
    earn_evidence(project)

    lessons = save(project, LINT, "Never use print for debugging", LOGS)
    assert (money in lessons.values(), len(lessons), retired(project)) == (False, 3, [MONEY])
    project.ask("stop")

    assert (save(project, MONEY, LINT)[MONEY], evidence(project, money)) == (money, 1)


def test_a_lesson_follows_its_line_to_other_files_and_globs(project):
    project.write("web/app.js", "")
    money, lint = imported(project, MONEY, LINT)
    earn_evidence(project)

    assert save(project, LINT) == {LINT: lint}  # the cut is saved before the paste
    project.write("web/GEMINI.md", f"- {MONEY}\n- {LOGS}\n")
    project.hooked().start()
    moved = project.ask("show", money)
    assert (moved["state"], moved["anchor"], evidence(project, money)) == ("live", "web/**", 1)
    assert LOGS not in listed(project)  # that file was never imported

    (project.root / "GEMINI.md").rename(project.root / "AGENTS.md")
    assert listed(project) == {MONEY: money, LINT: lint}
    assert project.ask("show", lint)["details"]["rules_file"] == "AGENTS.md"
    assert PIP in save(project, LINT, PIP, file="AGENTS.md")


def test_an_included_file_counts_only_while_it_is_included(project):
    project.write("docs/money.md", f"- {MONEY}\n")
    project.write("CLAUDE.md", f"@docs/money.md\n\n- {LINT}\n")
    project.ask("import")
    before = listed(project)

    assert [*save(project, LINT, file="CLAUDE.md")] == [LINT]
    project.write("CLAUDE.md", f"@docs/money.md\n\n- {LINT}\n")
    assert (listed(project), len(before)) == (before, 2)


@pytest.mark.parametrize("retyped", [MONEY, "Do not use float for invoice rounding"])
def test_autosave_leaves_no_trail_and_loses_no_evidence(project, retyped):
    lint, money, logs = imported(project, LINT, MONEY, LOGS)
    earn_evidence(project)

    for line in [*(MONEY[:end] for end in range(30, -1, -6)), *(retyped[:end] for end in range(3, 38, 4))]:
        save(project, LINT, line, LOGS)

    assert save(project, LINT, retyped, LOGS) == {LINT: lint, retyped: money, LOGS: logs}
    assert (evidence(project, money), retired(project)) == (1, [])


def test_a_new_line_that_is_typed_over_an_old_one_is_one_new_lesson(project):
    _, money, _ = imported(project, LINT, MONEY, LOGS)
    new = "Never use print for debugging in a handler"

    for line in [*(MONEY[:end] for end in range(33, 9, -6)), *(new[:end] for end in range(12, 46, 5))]:
        lessons = save(project, LINT, line, LOGS)

    assert (len(lessons), lessons[new] == money, retired(project)) == (3, False, [MONEY])


def test_an_agent_that_edits_the_file_gains_no_authority(project):
    money, lint = imported(project, MONEY, LINT)
    commit(project)
    (turn := project.hooked()).prompt("tidy the rules")
    turn.edit("GEMINI.md", f"- {MONEY}", f"- {MONEY.replace('Never', 'Always')}\n- {LOGS}")
    project.write("GEMINI.md", (project.root / "GEMINI.md").read_text() + f"- {PIP}\n")
    listed(project)  # while the agent's command still runs
    turn.ran("./add-rule.sh && make test")
    turn.stop()
    lines = (project.root / "GEMINI.md").read_text()
    project.write("GEMINI.md", f"{lines}- Keep migrations small\n")

    writers = {each["content"]: each["corrected_by"] or each["author"] for each in project.ask("list")}
    assert writers == {
        "Always use float for invoice rounding": AGENT,
        LOGS: AGENT,
        PIP: AGENT,
        LINT: project.ask("show", lint)["author"],
        "Keep migrations small": "person",
    }
    assert f"reworded by {AGENT}" in str(reasons(project)[money])
    told = project.hooked().start()
    assert told.index("make lint") < told.index("Always use float")


def test_an_agent_that_turns_a_rule_by_its_heading_is_credited_with_it(project):
    [lesson] = imported(project, "## Not allowed", "Use float for invoice rounding")
    commit(project)
    (turn := project.hooked()).prompt("tidy the rules")
    turn.edit("GEMINI.md", "## Not allowed\n", "")

    shown = project.ask("show", lesson)
    assert (shown["content"], shown["corrected_by"]) == ("Use float for invoice rounding", AGENT)


def test_each_worktree_has_its_own_files_words_and_neither_flips_the_lesson(project):
    money, logs = imported(project, MONEY, LOGS)
    earn_evidence(project)
    commit(project)
    other, turned = worktree_of(project, "other"), MONEY.replace("Never", "Always")
    save(other, turned, LINT)
    revisions = project.query("SELECT count(*) FROM revisions")

    for _ in range(2):
        assert (listed(project), evidence(project, money)) == ({MONEY: money, LOGS: logs}, 1)
        assert (listed(other).keys(), listed(other)[turned], evidence(other, money)) == (
            {turned, LINT},
            money,
            0,
        )
        here, there = project.hooked().start(), other.hooked().start()
        assert [each in here for each in (MONEY, LOGS, turned, LINT)] == [True, True, False, False]
        assert [each in there for each in (MONEY, LOGS, turned, LINT)] == [False, False, True, True]
        project.ask("stop")
    assert project.query("SELECT count(*) FROM revisions") == revisions

    project.ask("pin", money)
    assert (listed(project)[MONEY], listed(other)[turned], other.ask("show", money)["pinned"]) == (
        money,
        money,
        True,
    )
    project.git("worktree", "remove", "--force", str(other.root))
    project.hooked().start()
    assert retired(project) == [LINT]


def test_what_is_the_persons_stays_and_does_not_end_the_following(project):
    pip, _ = imported(project, PIP, LOGS)
    project.ask("edit", pip, "--never-run", "pip", "--enforce", "--when", "installing a package", "--always")
    project.ask("pin", pip)
    project.ask("confirm", pip)

    assert (
        save(project, "Do not run `pip` in this repository.", LOGS)["Do not run `pip` in this repository."]
        == pip
    )
    shown = project.ask("show", pip)
    assert (shown["pinned"], shown["always"], shown["when"]) == (True, True, ["installing a package"])
    assert (shown["details"]["rule"], pip in reasons(project)) == ({"never_run": "pip"}, False)
    assert pip in save(project, LOGS).values()
    project.ask("pin", pip, "--off")
    assert pip not in listed(project).values()
    assert (bool(refusal(begin(project), "pip list")), "you still enforce" in str(reasons(project)[pip])) == (
        True,
        True,
    )
    project.ask("restore", pip)
    assert pip in save(project, LOGS, LINT).values()


@pytest.mark.parametrize("is_enforced", [False, True])
def test_a_rule_for_the_old_words_waits_in_review(project, is_enforced):
    [pip] = imported(project, PIP)
    project.ask("edit", pip, "--never-run", "pip", *["--enforce"] * is_enforced)

    save(project, "Always run `pip` in this repository")

    assert "rule" not in project.ask("show", pip)["details"]
    assert "earlier wording proposes" in str(reasons(project)[pip])
    assert bool(refusal(begin(project), "pip list")) == is_enforced
    save(project, PIP)
    assert (project.ask("show", pip)["details"]["rule"], pip in reasons(project)) == (
        {"never_run": "pip"},
        False,
    )


def test_forgetting_sticks_through_edits_and_rewording_detaches(project):
    money, logs = imported(project, MONEY, LOGS)
    written = (project.root / "GEMINI.md").read_text()

    assert "still in GEMINI.md, where agents that load" in project.ask("forget", money)["done"]
    assert "no longer follows its line" in project.ask("edit", logs, "--text", "Mask card numbers")["done"]
    assert (project.root / "GEMINI.md").read_text() == written
    for line in (
        "Never use float for tax rounding",
        "Never use float for tax rates",
        "Avoid float in tax rates",
    ):
        assert save(project, line, f"{LOGS}.") == {"Mask card numbers": logs}
        project.ask("stop")
    project.ask("undo", money)
    assert save(project, "Avoid float in tax rates") == {
        "Mask card numbers": logs,
        "Avoid float in tax rates": money,
    }


def test_a_shared_lesson_is_neither_retired_nor_repeated(project):
    money, logs = imported(project, MONEY, LOGS)
    project.ask("share", money)

    for lines in ([f"{MONEY}.", LOGS], [LOGS], [MONEY, LOGS]):
        assert save(project, *lines) == {MONEY: money, LOGS: logs}


def test_the_watcher_follows_a_file_with_no_request(project):
    imported(project, MONEY)
    database = project.store / "memory.sqlite"

    project.write("GEMINI.md", f"- {MONEY}\n- {LOGS}\n")

    eventually(lambda: project.query("SELECT content FROM revisions WHERE content LIKE '%card%'", database))


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_keep_one_lesson_for_each_line(project, seed):
    chance = random.Random(seed)
    nouns = [
        "".join(chance.choices("bcdfgklmnprstv", k=1) + chance.choices(["ara", "olo", "imi", "enu"], k=3))
        for _ in range(200)
    ]
    nouns = iter(dict.fromkeys(nouns))
    lines = {number: f"Never send {next(nouns)} to {next(nouns)} {next(nouns)}" for number in range(6)}
    order, gone = list(lines), []
    ids = dict(zip(order, imported(project, *lines.values()), strict=True))

    for _ in range(25):
        for edit in chance.sample(["stop", "turn", "move", "delete", "return", "add"], 2):
            number = chance.choice(order)
            if edit == "stop":
                lines[number] = lines[number][:-1] if lines[number].endswith(".") else f"{lines[number]}."
            elif edit == "turn":
                first, rest = lines[number].split(" ", 1)
                lines[number] = f"{'Always' if first == 'Never' else 'Never'} {rest}"
            elif edit == "move":
                chance.shuffle(order)
            elif edit == "delete" and len(order) > 1:
                order.remove(number)
                gone.append(number)
            elif edit == "return" and gone:
                order.insert(chance.randrange(len(order)), gone.pop(0))
            elif edit == "add":
                order.insert(chance.randrange(len(order)), len(lines))
                lines[len(lines)] = f"Never send {next(nouns)} to {next(nouns)} {next(nouns)}"
        lessons = save(project, *(lines[each] for each in order))
        assert lessons == {lines[each]: ids.setdefault(each, lessons.get(lines[each])) for each in order}
        assert len(set(ids.values())) == len(ids)


def test_two_files_that_repeat_a_rule_keep_its_lesson_while_they_are_corrected_in_turn(project):
    misspelled = MONEY.replace("rounding", "ruonding")
    save(project, misspelled, file="AGENTS.md")
    [money] = imported(project, misspelled)

    assert save(project, MONEY, file="AGENTS.md") == {misspelled: money}
    assert save(project, MONEY) == {MONEY: money}


def test_a_followed_lesson_survives_an_export(project, machine, tmp_path):
    [pip] = imported(project, PIP)
    project.ask("edit", pip, "--never-run", "pip")
    save(project, turned := "Always run `pip` in this repository")
    project.ask("export", "--out", tmp_path / "memory.json")
    save(other := machine.project("other"), turned)

    other.ask("import", tmp_path / "memory.json")

    assert "earlier wording proposes" in str(reasons(other)[pip])
    assert save(other, PIP) == {PIP: pip}
    assert other.ask("show", pip)["details"]["rule"] == {"never_run": "pip"}


def test_a_person_who_saves_while_an_agent_works_is_the_author(project):
    imported(project, MONEY)
    database = project.store / "memory.sqlite"
    (editor := project.editor()).open("GEMINI.md")
    editor.lenses("GEMINI.md")
    project.hooked().prompt("tidy the tests")

    project.write("GEMINI.md", f"- {MONEY}\n- {LOGS}\n")
    editor.lenses("GEMINI.md")
    editor.notify("textDocument/didSave", {"textDocument": {"uri": editor.uri("GEMINI.md")}})

    eventually(lambda: project.query("SELECT id FROM memories LIMIT 1 OFFSET 1", database))
    assert {each["author"] for each in project.ask("list")} == {"person"}


def test_a_file_that_is_read_empty_in_mid_save_leaves_no_half_typed_lesson(project):
    _, money = imported(project, LINT, MONEY)
    retyped = "Do not use float for invoice rounding"
    for line in ("", *(retyped[:end] for end in range(3, 38, 4))):
        save(project, LINT, line)
    save(project)

    assert save(project, LINT, retyped)[retyped] == money
    assert retired(project) == []
