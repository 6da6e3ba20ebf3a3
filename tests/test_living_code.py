"""Anchors through the real engine: editors, commits, branches and restarts."""

import pytest

from tests.support.machine import Project, eventually

MONEY, PRICES = "ledgerly/money.py", "ledgerly/prices.py"
FUNCTION = "def to_cents(amount: str) -> int:\n    return int(float(amount) * 100)\n"
TITLE = "💡 Mind the cents · not shown yet"


@pytest.fixture
def lesson(project):
    return project.remember("Mind the cents", f"{MONEY}::to_cents")


def rewrite(project, new):
    project.write(MONEY, (project.root / MONEY).read_text().replace(FUNCTION, new))


def standing(project, memory_id):
    shown = project.ask("show", memory_id)
    return shown["anchor"], shown["stale"]


def given(agent):
    return agent.call("prepare", message="mind the cents")["lessons"]


def test_a_lens_follows_an_unsaved_rename_and_an_unsaved_move(project, lesson):
    editor = project.editor()
    editor.open(MONEY)
    editor.open(PRICES, "\n")
    editor.type(MONEY, "pence", (5, 7), (5, 12))
    assert editor.titles(MONEY) == [(5, TITLE)]

    editor.type(MONEY, "", (5, 0), (7, 0))
    assert editor.titles(MONEY) == [(0, f"{TITLE} · stale")]
    editor.type(PRICES, FUNCTION.replace("to_cents", "to_pence"), (1, 0))

    assert editor.titles_once(PRICES, bool) == [(1, TITLE)]
    assert editor.titles(MONEY) == []
    editor.close()
    assert standing(project, lesson) == (f"{MONEY}::to_cents", None)


@pytest.mark.engine_process
def test_the_engine_notices_a_move_with_no_client_and_remembers_it(project, lesson):
    project.ask("warmup")
    database = project.store / "memory.sqlite"

    project.write(PRICES, FUNCTION.replace("to_cents", "as_pence"))
    rewrite(project, "")

    eventually(lambda: PRICES in str(project.query("SELECT sightings FROM trails", database)))
    project.kill_engine()
    agent = project.agent()
    assert given(agent)[0]["anchor"] == f"{PRICES}::as_pence"
    assert agent.call("recall", query="as_pence")["results"][0]["score"] > 0
    assert agent.record("Mind the cents", anchor=f"{PRICES}::as_pence") == lesson


@pytest.mark.engine_process
def test_a_move_made_while_no_engine_ran_is_followed(project, lesson):
    project.kill_engine()

    project.git("mv", MONEY, PRICES)
    project.git("commit", "-qm", "Rename")

    assert standing(project, lesson) == (f"{PRICES}::to_cents", None)


def test_rewritten_code_is_marked_until_a_person_says_still_true(project, agent, lesson):
    rewrite(
        project,
        "def to_cents(amount):\n    reply = service.post(URL, amount).json()\n    return reply['c']\n",
    )
    editor = project.editor()
    editor.open(MONEY)

    assert editor.titles(MONEY) == [(5, f"{TITLE} · stale")]
    assert "changed a lot" in given(agent)[0]["stale"]
    assert "changed a lot" in project.ask("review")[0]["reasons"][0]

    editor.execute(editor.action(MONEY, 5, "Still true"))

    assert project.ask("review") == []
    assert "stale" not in given(agent)[0]


def test_a_lesson_on_deleted_code_is_withheld_and_reviewed(project, agent, lesson):
    project.git("branch", "old-work")
    rewrite(project, "")
    project.git("commit", "-qam", "Delete")

    # First, as a person's question waits for the search to end, and an agent's only briefly.
    assert project.ask("review")[0]["reasons"] == ["stale: to_cents is gone"]
    assert given(agent) == agent.call("session_brief")["lessons"] == []
    assert agent.call("recall", query="cents")["results"][0]["stale"] == "to_cents is gone"

    editor = project.editor()
    editor.open(MONEY)
    editor.execute(editor.action(MONEY, 7, "Re-anchor here"))

    assert given(agent)[0]["anchor"] == f"{MONEY}::format_cents"


def test_still_true_of_deleted_code_makes_the_lesson_project_wide(project, agent, lesson):
    rewrite(project, "")

    assert project.ask("confirm", lesson)["anchor"] is None
    assert len(given(agent)) == 1


def test_an_ambiguous_move_names_the_candidates_and_needs_a_person(project, lesson):
    rewrite(project, "")
    project.write("one.py", FUNCTION)
    project.write("two.py", FUNCTION)

    assert {"one.py:1", "two.py:1"} <= set(standing(project, lesson)[1].replace(",", "").split())
    assert "Give it a new anchor" in project.refusal("confirm", lesson)


def test_code_on_another_branch_is_elsewhere_not_gone(project, agent):
    project.git("switch", "-qc", "feature")
    project.write(MONEY, (project.root / MONEY).read_text() + "def refund(order):\n    return -order.total\n")
    project.git("commit", "-qam", "Add refunds")
    project.remember("Mind the cents", f"{MONEY}::refund")

    project.git("switch", "-q", "-")

    editor = project.editor()
    editor.open(MONEY)
    assert project.ask("review") == editor.titles(MONEY) == given(agent) == []
    assert agent.call("recall", query="cents")["results"] == []
    assert "on another branch" in project.run("list").stdout
    project.git("switch", "-q", "-")
    assert len(given(agent)) == 1
    project.git("switch", "-q", "-")
    project.git("branch", "-qD", "feature")
    assert project.ask("review")[0]["reasons"] == ["stale: refund is gone"]


def test_uncommitted_code_in_another_worktree_is_elsewhere(project):
    project.git("worktree", "add", "-q", "../feature")
    feature = Project(project.machine, project.machine.folder / "feature")
    feature.write("draft.py", "def sketch(): ...\n")

    feature.remember("Mind the cents", "draft.py::sketch")

    assert project.ask("review") == given(project.agent()) == []
    assert len(given(feature.agent())) == 1

    feature.write("draft.py", "")  # which changes no file of the first checkout, and no ref
    assert len(project.ask("review")) == 1


def test_each_branch_has_the_lesson_where_its_code_is(project, lesson):
    project.git("switch", "-qc", "moved")
    project.git("mv", MONEY, PRICES)
    project.git("commit", "-qm", "Move")

    for path in (PRICES, MONEY, PRICES):
        assert standing(project, lesson) == (f"{path}::to_cents", None)
        project.git("switch", "-q", "-")


def test_a_lesson_that_names_its_code_gets_an_inferred_home_until_detached(project):
    lesson = project.remember("to_cents must round half to even")
    editor = project.editor()
    editor.open(MONEY)

    assert editor.titles_once(MONEY, bool) == [
        (5, "💡 to_cents must round half to even · not shown yet · inferred")
    ]
    assert project.remember("to_cents must round half to even") == lesson

    project.ask("edit", lesson, "--at", "")
    project.ask("warmup")
    assert standing(project, lesson) == (None, None)


def test_an_inferred_home_does_not_make_an_agents_lesson_a_persons(project, agent):
    lesson = agent.record("to_cents must round half to even")
    project.ask("warmup")

    assert [(each["inferred"], each["reasons"]) for each in project.ask("review")] == [
        (True, ["new from agent:test-agent"])
    ]
    assert agent.call("forget", ulid=lesson)["ok"]


def test_still_true_does_not_turn_an_inferred_home_into_the_limit_of_a_rule(project):
    lesson = project.ask("remember", "As to_cents showed, never use float", "--rule", "float($X)")["id"]
    project.ask("warmup")
    project.write(PRICES, "float(1)\n")

    project.ask("confirm", lesson)

    editor = project.editor()
    editor.open(PRICES)
    assert editor.action(PRICES, 0, "Open the lesson")["arguments"][0]["id"] == lesson


def test_a_kept_correction_is_still_new_once_its_home_is_inferred(project):
    claude, correction = project.hooked(), "Never use float in to_cents"
    claude.prompt(correction)
    project.ask("warmup")

    assert [(each["inferred"], each["reasons"]) for each in project.ask("review")] == [
        (True, ["new, kept from a correction"])
    ]
    assert claude.read(MONEY) == ""


def test_the_editor_is_shown_the_progress_of_a_long_indexing(project, lesson):
    editor = project.editor()
    editor.open(MONEY)
    editor.lenses(MONEY)

    for number in range(400):
        project.write(f"bulk/m{number}.py", f"def f{number}(x):\n    return [x + {number}]\n" * 300)

    begun = editor.expect("$/progress")["value"]
    assert (begun["kind"], begun["title"]) == ("begin", "Indexing the code")
    eventually(lambda: editor.expect("$/progress")["value"]["kind"] == "end")


def test_another_branchs_lookalike_does_not_take_the_lesson(project):
    migration = "def up(db):\n    db.begin()\n    db.execute('create table {} (id int)')\n    db.commit()\n"
    start = project.git("rev-parse", "HEAD").strip()
    for name in ("users", "orders"):
        project.git("switch", "-qc", name, start)
        project.write(f"{name}.py", migration.format(name))
        project.git("add", ".")
        project.git("commit", "-qm", name)
        if name == "users":
            lesson = project.remember("Mind the cents", "users.py::up")

    assert project.ask("show", lesson)["elsewhere"]
    project.git("merge", "-q", "--no-edit", "users")
    assert standing(project, lesson) == ("users.py::up", None)


def test_code_in_any_stash_is_elsewhere(project):
    rewrite(project, FUNCTION.replace("    return", "    check(amount)\n    return"))
    project.remember("Mind the cents", f"{MONEY}:7")

    project.git("stash", "-q")
    project.write("pytest.ini", "")
    project.git("stash", "-q")

    assert project.ask("review") == []


def test_after_a_committed_deletion_only_the_same_code_gets_the_lesson_back(project, lesson):
    rewrite(project, "")
    project.git("commit", "-qam", "Delete")
    assert "is gone" in standing(project, lesson)[1]

    project.write(PRICES, FUNCTION.replace("100", "1000"))
    assert "is gone" in standing(project, lesson)[1]

    project.write(PRICES, FUNCTION)
    assert standing(project, lesson) == (f"{PRICES}::to_cents", None)


def test_a_committed_twin_is_known_even_if_the_code_goes_at_once(project, agent):
    project.write(PRICES, FUNCTION)
    project.git("add", ".")
    project.git("commit", "-qm", "Twin")

    lesson = agent.record("Mind the cents", anchor=f"{MONEY}::to_cents")
    rewrite(project, "")
    project.write(PRICES, FUNCTION + "# touched\n")

    assert standing(project, lesson)[1] == f"to_cents is gone, though a copy was seen at {PRICES}::to_cents"


def test_a_glob_that_no_longer_matches_comes_up_for_review(project):
    project.remember("Mind the cents", "ledgerly/")

    project.git("mv", "ledgerly", "core")

    assert project.ask("review")[0]["reasons"] == ["stale: its glob matches no file"]
